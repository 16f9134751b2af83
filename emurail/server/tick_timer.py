"""The wall clock that decides when the next tick is due."""

import asyncio
import time
from collections.abc import Callable


class Clock:
    """Paces ticks in real time. It can be paused, stepped and stopped."""

    def __init__(self, pace: float, is_paused: bool) -> None:
        self.pace = pace  # Seconds per tick.
        self.is_paused = is_paused
        self.is_stopped = False
        self.on_stop: Callable[[], object] = lambda: None
        self.steps = 0  # Ticks that `step` has asked for. They run at once, even during a pause.
        self.missed = 0  # Ticks skipped because the server fell behind. They are not made up later.
        self.began = self.running_since = time.monotonic()  # When the last tick was due; when the last pause ended.
        self._wakeup: asyncio.Future[None] | None = None

    def wake(self) -> None:
        """End the current `sleep` early, because something that it may be waiting for has changed."""
        if self._wakeup and not self._wakeup.done():
            self._wakeup.set_result(None)

    async def sleep(self, seconds: float | None) -> None:
        """Wait for `seconds`, or until `wake` is called. With None, only `wake` ends the wait."""
        loop = asyncio.get_running_loop()
        self._wakeup = loop.create_future()
        timer = None if seconds is None else loop.call_later(seconds, self.wake)
        await self._wakeup
        if timer:
            timer.cancel()

    def set(self, pace: float, is_paused: bool) -> None:
        """Change the tick length and the paused state. This restarts the current tick and cancels any steps."""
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
        """Wait for the next tick. Returns True if one is due now, and False after any wait, so call it in a loop."""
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
