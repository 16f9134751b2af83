"""When the next tick is due."""

import asyncio
import time
from collections.abc import Callable


class Clock:
    def __init__(self, pace: float, is_paused: bool) -> None:
        self.pace = pace  # Seconds to a tick.
        self.is_paused = is_paused
        self.is_stopped = False
        self.on_stop: Callable[[], object] = lambda: None
        self.steps = 0  # Ticks to run at once, paused or not.
        self.missed = 0  # Ticks for which there was no time. They are not made up.
        self.began = self.running_since = time.monotonic()  # When the last tick was due; when the last pause ended.
        self._wakeup: asyncio.Future[None] | None = None

    def wake(self) -> None:
        """Something has changed that `nap` may be waiting for."""
        if self._wakeup and not self._wakeup.done():
            self._wakeup.set_result(None)

    async def sleep(self, seconds: float | None) -> None:
        loop = asyncio.get_running_loop()
        self._wakeup = loop.create_future()
        timer = None if seconds is None else loop.call_later(seconds, self.wake)
        await self._wakeup
        if timer:
            timer.cancel()

    def set(self, pace: float, is_paused: bool) -> None:
        self.began = time.monotonic()
        if self.is_paused and not is_paused:
            self.running_since = self.began
        self.pace, self.is_paused, self.steps = pace, is_paused, 0
        self.wake()

    def stop(self) -> None:
        self.is_stopped = True
        self.on_stop()
        self.wake()

    async def is_due(self, pace: float) -> bool:
        """Wait for the next tick. False if something else came first."""
        if self.steps:
            self.began = time.monotonic()
            return True
        if self.is_paused or time.monotonic() < self.began + pace:
            await self.sleep(None if self.is_paused else self.began + pace - time.monotonic())
            return False
        passed = int((time.monotonic() - self.began) / pace) or 1
        self.missed += passed - 1
        self.began += passed * pace
        return True
