"""Filling a railway's `MovementLog`, tick by tick."""

from itertools import count

import numpy as np

from emurail.laws.arrays import NEVER, Integers
from emurail.laws.rail.kernel.records import METRE, NOWHERE, TrainEvent, TrainState
from emurail.laws.rail.model.movement_log import (
    IS_BROKEN,
    JOURNEY,
    PLACE,
    PROGRESS,
    WHOLE,
    Call,
    Closure,
    Journey,
    MovementLog,
)
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.lookahead import closure_ahead, is_at_stop, is_early_at_stop, stands_as_ordered
from emurail.laws.rail.operations.passenger_waits import held_for_passengers, passenger_wait
from emurail.laws.rail.operations.wait_graph import awaited_trains


def booked_calls(train: Train) -> list[Call]:
    """Return the calls of a train's present journey, from its start to its target."""
    railway = train.railway
    if railway.settings.is_routed:
        return _booked_operations(train)
    cell_of, legs = railway.network.cell_of, train.service.trips[train.trip_index].legs
    calls = [Call(cell_of(train["start"]), NOWHERE, train["departure"])]
    for leg in legs:
        arrival = NOWHERE if leg.deadline == NEVER else leg.deadline + train.shift
        departure = leg.departure + train.shift if leg.departure and leg is not legs[-1] else NOWHERE
        if leg.places:
            calls.append(Call(cell_of(leg.places[0]), arrival, departure))
    return calls


def _booked_operations(train: Train) -> list[Call]:
    """Return the calls of a train on a routed railway: its start, and each place where being late has a cost."""
    railway, cell_of = train.railway, train.railway.network.cell_of
    calls = [Call(cell_of(train["start"]), NOWHERE, train["departure"])]
    for place in railway.route(railway.distances[0], train["start"]):
        operation = railway.operations[place]
        if len(costs := railway.costs[operation["first_cost"] : operation["end_cost"]]):
            calls.append(Call(cell_of(place), int(costs["threshold"].min()), NOWHERE))
    return calls


def _own_cause(train: Train) -> str | None:
    """What keeps a train standing that waits for no other. None if it is at a stop before its time."""
    railway = train.railway
    if train["broken_until"]:
        return "a breakdown"
    if wait := passenger_wait(train, railway.world.tick):
        return "boarding" if wait.is_boarding else "a connection"
    if stands_as_ordered(train):
        return "an order"
    if is_early_at_stop(train) or (is_at_stop(train) and train["has_called"]):
        return None
    if train.is_on_map and closure_ahead(train) is not None:
        return "closed track"
    return "its driver" if railway.driver(train) else "its controller"


class MovementRecorder:
    """Adds a railway's state after a tick to its log. The railway is not changed otherwise."""

    def __init__(self, railway: Railway) -> None:
        self.railway = railway
        self.journey_of = np.full(len(railway.fleet), NOWHERE)  # By handle: the number of the journey under way.
        self._numbers = count()
        self._closed_since: dict[tuple[int, bool], int] = {}  # By cell, and whether it has failed.

    def record(self, keeps_all: bool) -> None:
        railway, tick, columns = self.railway, self.railway.world.tick, self.railway.columns
        if tick == railway.movements.tick:
            return
        if tick < railway.movements.tick:
            railway.movements, self.journey_of[:], self._closed_since = MovementLog(), NOWHERE, {}
        is_out, log = railway.are_on_map(), railway.movements
        has_arrived = (columns["event"] == TrainEvent.ARRIVED.value) & (self.journey_of != NOWHERE)
        handles = np.flatnonzero(is_out | has_arrived)
        for handle in handles[self.journey_of[handles] == NOWHERE].tolist():
            self._begin_journey(railway.fleet[handle])
        self._take_recorded_plans()
        positions = np.zeros((len(handles), IS_BROKEN + 1), np.int32)
        positions[:, JOURNEY], positions[:, PLACE] = self.journey_of[handles], columns["place"][handles]
        positions[:, PROGRESS] = WHOLE * self._shares_run(handles) * is_out[handles]
        positions[:, IS_BROKEN] = (columns["broken_until"][handles] != 0) & is_out[handles]
        for handle in np.flatnonzero(~is_out & (self.journey_of != NOWHERE)).tolist():
            log.journeys[self.journey_of.item(handle)].last_tick, self.journey_of[handle] = tick, NOWHERE
        log.add(tick, positions, keeps_all)
        if railway.settings.margin is None:  # Otherwise the railway keeps a fuller account itself.
            self._note_waits()
        self._note_closures()

    def carry_over(self, earlier: "MovementRecorder") -> None:
        """Go on with the log of an earlier version of the railway, if that has the same track and no other trains."""
        railway, old = self.railway, earlier.railway
        is_kept_up = bool(old.movements.journeys) and old.movements.tick >= railway.world.tick - 1
        if not is_kept_up or old.layout.fingerprint != railway.layout.fingerprint:
            return
        if [train.id for train in old.fleet] == [train.id for train in railway.fleet[: len(old.fleet)]]:
            railway.movements, self.journey_of[: len(old.fleet)] = old.movements, earlier.journey_of
            self._numbers, self._closed_since = earlier._numbers, earlier._closed_since

    def _begin_journey(self, train: Train) -> None:
        number = self.journey_of[train.handle] = next(self._numbers)
        if (plan := self.railway.plan_of(train)) is not None:
            plan = plan.copy()  # A view would keep all trains' plans.
        self.railway.movements.journeys[number] = Journey(train.handle, booked_calls(train), plan, last_tick=NEVER)

    def _take_recorded_plans(self) -> None:
        """Give journeys the plans that a recording has for them, since a replay has no controllers."""
        while self.railway.plans.recorded:
            handle, plan = self.railway.plans.recorded.popitem()
            if journey := self.railway.movements.journeys.get(self.journey_of.item(handle)):
                journey.plan = plan

    def _shares_run(self, handles: Integers) -> np.ndarray:
        """How much of the way through its place each of some trains has come, from 0 to 1."""
        railway, columns = self.railway, self.railway.columns
        if railway.settings.is_routed:
            whole = railway.operations["duration"][columns["place"][handles]]
        elif railway.is_described:
            whole = railway.network.blocks["length"][columns["place"][handles]] * float(METRE)
        else:
            whole = columns["unit"][handles]
        shares: np.ndarray = np.minimum(1, columns["progress"][handles] / np.maximum(1, whole))
        return shares

    def _note_waits(self) -> None:
        """Count a tick against its cause for each train that stands when it should be running."""
        railway, columns, tick = self.railway, self.railway.columns, self.railway.world.tick
        awaited, is_due = awaited_trains(railway), columns["departure"] < tick
        is_idle = (columns["state"] != TrainState.MOVING.value) & (columns["state"] != TrainState.DONE.value)
        is_free = (columns["held_until"] <= tick) | (columns["broken_until"] != 0)
        if railway.passengers:
            is_free |= held_for_passengers(railway, railway.passengers, np.arange(len(is_free)))
        for handle in np.flatnonzero(is_due & is_idle & is_free).tolist():
            cause = awaited[handle] if handle in awaited else _own_cause(railway.fleet[handle])
            if cause is not None:
                railway.movements.waits[handle][cause] += 1

    def _note_closures(self) -> None:
        railway, tick = self.railway, self.railway.world.tick
        closed = np.flatnonzero(railway.resources["closed"][: len(railway.layout.ids)]).tolist()
        now = {(cell, cell in railway.failures): tick for cell in closed}
        for (cell, is_failure), first in self._closed_since.items():
            if (cell, is_failure) in now:
                now[cell, is_failure] = first
            else:
                railway.movements.closures.append(Closure(cell, is_failure, first, tick))
        self._closed_since = now

    def closures(self) -> list[Closure]:
        """Return all closures so far. One that is under way lasts until its repair, if that is known."""
        railway = self.railway
        under_way = (
            Closure(cell, is_failure, first, railway.failures.get(cell, railway.world.tick))
            for (cell, is_failure), first in self._closed_since.items()
        )
        return [*railway.movements.closures, *under_way]
