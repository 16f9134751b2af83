"""The discrete clock and its queue of delayed actions."""

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

from emurail.world.actions import Action


class Queued(NamedTuple):
    """Actions run by tick, then by phase, then in the order in which they were scheduled."""

    due: int
    phase: int
    serial: int
    action: Action


class Scheduler:
    def __init__(self, tick: int = 0) -> None:
        self._tick = tick
        self._queue: list[Queued] = []
        self._serial = 0

    @property
    def tick(self) -> int:
        """The tick under way, or the last one that has passed."""
        return self._tick

    def schedule(self, action: Action, delay: int, phase: int) -> None:
        if delay < 1:
            raise ValueError(f"{action.verb} needs a delay of at least one tick, not {delay}")
        self._serial += 1
        heapq.heappush(self._queue, Queued(self._tick + delay, phase, self._serial, action))

    def pending(self) -> list[Queued]:
        """All waiting actions, in the order in which they will run."""
        return sorted(self._queue)

    def cancel(self, unwanted: Callable[[Queued], bool]) -> None:
        self._queue[:] = [queued for queued in self._queue if not unwanted(queued)]
        heapq.heapify(self._queue)

    def advance(self) -> Iterator[Action]:
        """Begin the next tick and give out its actions."""
        self._tick += 1
        while self._queue and self._queue[0].due <= self._tick:
            yield heapq.heappop(self._queue).action
