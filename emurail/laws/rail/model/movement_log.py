"""Where each train was in each tick, and for whom it waited. Time-distance diagrams and the page are made from it."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import Integers, Records
from emurail.laws.rail.kernel.records import NOWHERE

MOST_POSITIONS, MOST_TICKS = 1_000_000, 20_000
WHOLE = 10_000  # The parts into which the way through a place is divided.
TICK, JOURNEY, PLACE, PROGRESS, IS_BROKEN = range(5)  # The columns of a table of positions.


class Call(NamedTuple):
    """A booked call at a cell. A time that the timetable does not give is NOWHERE."""

    cell: int
    arrival: int
    departure: int


@dataclass
class Journey:
    """One run of a train, from its departure until it leaves the line."""

    handle: int
    calls: list[Call]
    plan: Records | None = None  # As it stood when the train set out.
    last_tick: int = 0  # In which it has been seen.


class Closure(NamedTuple):
    """The ticks for which a cell was closed. One that has failed is a failure, and any other counts as works."""

    cell: int
    is_failure: bool
    first: int
    last: int


@dataclass
class MovementLog:
    """The positions, journeys and closures of recent ticks.

    It is filled only where someone may look at it. Saves and digests leave it out.
    """

    tick: int = NOWHERE  # The last that has been added.
    journeys: dict[int, Journey] = field(default_factory=dict)  # By a number that counts up.
    closures: list[Closure] = field(default_factory=list)  # Those that are over.
    # By handle: the ticks of its present journey that it has lost to each cause, which is a train's handle or a text.
    waits: defaultdict[int, Counter[int | str]] = field(default_factory=lambda: defaultdict(Counter))
    _ticks: deque[int] = field(default_factory=deque)
    _positions: deque[Integers] = field(default_factory=deque)
    _count: int = 0

    @property
    def first_tick(self) -> int:
        return self._ticks[0] if self._ticks else 0

    def add(self, tick: int, positions: Integers, keeps_all: bool) -> None:
        """Add a tick's table of positions, whose column `TICK` is left for `between` to fill in."""
        self.tick, self._count = tick, self._count + len(positions)
        self._ticks.append(tick)
        self._positions.append(positions)
        if not keeps_all and (self._count > MOST_POSITIONS or len(self._ticks) > MOST_TICKS):
            self._drop_oldest(max(1, len(self._ticks) // 10))

    def _drop_oldest(self, ticks: int) -> None:
        for _ in range(ticks):
            last = self._ticks.popleft()
            self._count -= len(self._positions.popleft())
        self.journeys = {number: each for number, each in self.journeys.items() if each.last_tick > last}
        self.closures = [each for each in self.closures if each.last > last]

    def between(self, first: int, last: int) -> Integers:
        """Return the positions from one tick to another as one table, sorted by journey and then by tick."""
        ticks = np.array(self._ticks, np.int64)
        start, end = np.searchsorted(ticks, [first, last + 1]).tolist()
        tables = list(islice(self._positions, start, end))
        rows = np.concatenate([np.zeros((0, IS_BROKEN + 1), np.int64), *tables])
        rows[:, TICK] = ticks[start:end].repeat([len(table) for table in tables])
        return rows[np.argsort(rows[:, JOURNEY], kind="stable")]
