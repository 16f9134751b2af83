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
from emurail.laws.rail.model.railway import Railway, Train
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
    """On a routed railway a train is booked at its start, and wherever being late has a cost."""
    railway, cell_of = train.railway, train.railway.network.cell_of
    calls = [Call(cell_of(train["start"]), NOWHERE, train["departure"])]
    for place in railway.route(railway.distances[0], train["start"]):
        operation = railway.operations[place]
        if len(costs := railway.costs[operation["first_cost"] : operation["end_cost"]]):
            calls.append(Call(cell_of(place), int(costs["threshold"].min()), NOWHERE))
    return calls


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
        states, log = columns["state"], railway.movements
        is_out = (states >= TrainState.MOVING.value) & (states != TrainState.DONE.value)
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
        for handle, awaited in awaited_trains(railway).items():
            log.waits[handle][awaited] += 1
        self._note_closures()

    def _begin_journey(self, train: Train) -> None:
        number = self.journey_of[train.handle] = next(self._numbers)
        journey = Journey(train.handle, booked_calls(train), self.railway.plan_of(train), last_tick=NEVER)
        journey.plan = None if journey.plan is None else journey.plan.copy()  # A view would keep all trains' plans.
        self.railway.movements.journeys[number] = journey

    def _take_recorded_plans(self) -> None:
        """A replay has no controllers, and gets each journey's plan from the recording."""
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
