"""Forecasting deadlocks and long waits, by running a copy of the railway in which nothing new breaks."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from emurail.laws.arrays import Records
from emurail.laws.jit import specialized
from emurail.laws.rail.kernel.array_bundles import Railways
from emurail.laws.rail.kernel.deadlocks import find_deadlocks
from emurail.laws.rail.kernel.records import NOWHERE, Dispatch, Move, Order
from emurail.laws.rail.kernel.tick import tick_railway
from emurail.laws.rail.model.batch import deadlock_scratch, workspace_for
from emurail.laws.rail.model.parts import RUN, DispatchOrder, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.automatic_run_forecast import copy_without_faults
from emurail.laws.rail.roles.shared import ticks_of

STRIDE = 3  # Ticks between two looks at who waits for whom.

# The tick and the search for deadlocks, compiled for the types of a railway's copies.
_kernels: WeakKeyDictionary[Railway, tuple[Callable[..., int], Callable[..., int]]] = WeakKeyDictionary()


def horizon(railway: Railway) -> int:
    """For how many ticks ahead conflicts are looked for."""
    return ticks_of(railway, minutes=60, ticks=120)


def long_wait(railway: Railway) -> int:
    """The ticks for which one train must keep another waiting for that to be a conflict."""
    return max(2 * STRIDE, ticks_of(railway, minutes=5, ticks=30))


class ConflictKey(NamedTuple):
    """What tells one conflict from another, from forecast to forecast."""

    is_deadlock: bool
    trains: frozenset[Train]


class Conflict(NamedTuple):
    """A deadlock, or a long wait of one train for another.

    Attributes:
        trains: The ring of a deadlock. For a wait, the train that waits and then the one in its way.
        places: Where each of them is when it begins.
        tick: When it begins.
        wait: For how many ticks the train waits, or None for a deadlock.
    """

    trains: tuple[Train, ...]
    places: tuple[int, ...]
    tick: int
    wait: int | None = None

    @property
    def is_deadlock(self) -> bool:
        return self.wait is None

    @property
    def key(self) -> ConflictKey:
        return ConflictKey(self.is_deadlock, frozenset(self.trains))

    @property
    def causes(self) -> tuple[Train, ...]:
        """The trains that could avoid it by giving way."""
        return self.trains if self.is_deadlock else self.trains[1:]


class Step(NamedTuple):
    """A train's coming into a place."""

    tick: int
    place: int


class TentativeOrder(NamedTuple):
    """An order to try in a forecast, which is given after one tick and may give way to `run` after another."""

    train: Train
    order: DispatchOrder
    given_at: int
    ends_at: int | None = None


class Forecast:
    """What happens if the orders stay in force, every other train goes on as soon as it can, and nothing new breaks.

    It knows the faults that have begun, with their ends, and the planned works. It knows no passengers.

    Attributes:
        conflicts: Those that are found, the earliest first.
        steps: By handle, the steps of each train that moves.
    """

    def __init__(self, railway: Railway, until: int, tentative: TentativeOrder | None = None) -> None:
        """Forecast up to the tick `until`, perhaps with one more order."""
        self._railway, self.made_at, self.until = railway, railway.world.tick, until
        self.steps = defaultdict[int, list[Step]](list)
        self._deadlocks: dict[frozenset[int], Conflict] = {}
        self._waits: dict[tuple[int, int], Conflict] = {}
        last = railway.world.last_tick
        self._run(until if last is None else min(until, last), tentative)
        waits = (each for each in self._waits.values() if (each.wait or 0) >= long_wait(railway))
        self.conflicts = sorted([*self._deadlocks.values(), *waits], key=lambda each: each.tick)

    def _run(self, until: int, tentative: TentativeOrder | None) -> None:
        railway, railways = self._railway, _copy_for(self._railway, tentative)
        trains, workspace = railways.trains[0], workspace_for(railways, keeps_events=True)
        waits, sections = deadlock_scratch(railways)
        if railway not in _kernels:  # Finding the arguments' types takes far longer than a forecast.
            search = specialized(find_deadlocks, railways, 0, waits, sections)
            _kernels[railway] = specialized(tick_railway, railways, 0, workspace), search
        tick_kernel, search = _kernels[railway]
        moves, places, refusals = trains["move"], trains["place"], trains["refusals"]
        before, is_described = places.copy(), railway.is_described
        for tick in range(self.made_at + 1, until + 1):
            if tentative and tick - 1 in (tentative.given_at, tentative.ends_at):
                order = tentative.order if tick - 1 == tentative.given_at else RUN
                trains["dispatch"][tentative.train.handle] = Dispatch[order.verb.upper()]
                trains["destination"][tentative.train.handle] = (
                    railways.destinations.shape[1] - 1 if order.place else NOWHERE
                )
            if is_described:
                moves[:] = Move.FORWARD.value
            tick_kernel(railways, 0, workspace)
            for handle in (places != before).nonzero()[0].tolist():
                before[handle] = place = places.item(handle)
                self.steps[handle].append(Step(tick, place))
            if tick % STRIDE == 0 and len(refused := refusals.nonzero()[0]):
                if search(railways, 0, waits, sections):
                    self._note_deadlocks(trains, waits, tick)
                for handle in refused.tolist():
                    self._note_wait(trains, waits, handle, tick)

    def _conflict(self, trains: Records, handles: list[int], tick: int, wait: int | None) -> Conflict:
        places = np.where(trains["place"][handles] == NOWHERE, trains["start"][handles], trains["place"][handles])
        return Conflict(tuple(self._railway.fleet[each] for each in handles), tuple(places.tolist()), tick, wait)

    def _note_deadlocks(self, trains: Records, waits: Records, tick: int) -> None:
        awaited = waits["awaited"].item
        for lowest in set(waits["ring"][waits["in_ring"] & waits["is_deadlocked"]].tolist()):
            ring = [lowest]
            while awaited(ring[-1]) != lowest:
                ring.append(awaited(ring[-1]))
            if frozenset(ring) not in self._deadlocks:
                self._deadlocks[frozenset(ring)] = self._conflict(trains, ring, tick, None)

    def _note_wait(self, trains: Records, waits: Records, handle: int, tick: int) -> None:
        if waits["is_deadlocked"].item(handle) or not waits["ways"].item(handle):
            return
        other = waits["blocker"].item(handle, 0)
        if other not in (NOWHERE, handle):
            known = self._waits.get((handle, other)) or self._conflict(trains, [handle, other], tick, 0)
            self._waits[handle, other] = known._replace(wait=(known.wait or 0) + STRIDE)

    def holds(self) -> bool:
        """Whether every train that was to move, or is on the line, is where this forecast has it now."""
        railway = self._railway
        places, entered, now = railway.columns["place"].item, railway.columns["entered"].item, railway.world.tick
        for handle in {*self.steps, *railway.are_on_map().nonzero()[0].tolist()}:
            made = [step for step in self.steps.get(handle, ()) if step.tick <= now]
            if places(handle) != made[-1].place if made else entered(handle) > self.made_at:
                return False
        return True


def _copy_for(railway: Railway, tentative: TentativeOrder | None) -> Railways:
    """A copy in which no train waits for a driver. Its last row of `destinations` is for the tentative order."""
    railways = copy_without_faults(railway)
    trains, rows = railways.trains[0], railways.destinations
    trains["order"] = Order.NONE
    if not railway.is_described:
        trains["dispatch"][trains["dispatch"] == Dispatch.NONE.value] = Dispatch.RUN
    extended = np.zeros((1, rows.shape[1] + 1, len(railway.network.places)), rows.dtype)
    extended[:, :-1, : rows.shape[2]] = rows
    if tentative and tentative.order.place:
        extended[0, -1] = railway.distances_to(tentative.train, tentative.order.place)
    return railways._replace(destinations=extended)
