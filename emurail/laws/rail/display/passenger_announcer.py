"""Messages about passengers: who alights and boards, for cabs, and endangered connections, for those who decide."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from emurail.laws.rail.display import passenger_text
from emurail.laws.rail.kernel.passenger_records import Decision, GroupState
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.endangered_connections import endangered
from emurail.laws.text import counted
from emurail.world.parts import Element


class _Before(NamedTuple):
    """A train's load before a tick."""

    stop: int
    is_open: bool
    aboard: int
    waiting: list[int]  # The groups that wait for it where it stands, if it could be too small for them.


class PassengerAnnouncer:
    """Compares the passengers before and after a tick, for the trains and people that listen."""

    def __init__(self, railway: Railway, passengers: Passengers) -> None:
        self.railway, self.world, self.passengers = railway, railway.world, passengers
        self._before: dict[Train, _Before] = {}
        self._groups_before = 0
        self._told: dict[tuple[Element, int, Train | None], int] = {}  # By person, stop time and feeder: its shift.

    def note_loads(self, trains: Iterable[Train]) -> None:
        """Record the loads of some trains, before the trains move."""
        self.passengers.prepare()  # It may renumber the groups.
        self._before = {train: self._load_of(train) for train in trains if passenger_text.carries_passengers(train)}
        self._groups_before = int(self.passengers.tally["groups"])

    def _load_of(self, train: Train) -> _Before:
        passengers, waiting = self.passengers, []
        stop, is_open, aboard = (passengers.loads[name].item(train.handle) for name in ("stop", "is_open", "aboard"))
        if is_open and train.service.capacity and (station := passengers.stop_times["station"][stop]) != NOWHERE:
            awaited = passengers.groups["stop"].item
            waiting = [index for index in passengers.queue(passengers.stations[station]) if awaited(index) == stop]
        return _Before(stop, is_open, aboard, waiting)

    def cab_lines(self, train: Train) -> Iterator[str]:
        """What to tell a cab of the passengers of a station that it has left in this tick, or has come to."""
        if (before := self._before.get(train)) is None:
            return
        load, stations = self.passengers.loads[train.handle], self.passengers.stop_times["station"]
        if before.is_open and load["stop"] != before.stop and stations[before.stop] != NOWHERE:
            yield from self._departure(train, before)
        if train.has_arrived and before.aboard:
            yield f"{counted(before.aboard, 'passenger')} {'alights' if before.aboard == 1 else 'alight'}."
        elif load["is_open"] and (load["stop"], True) != before[:2] and stations[load["stop"]] != NOWHERE:
            yield self._call(train, before)
            if load["decision"] == Decision.KEEP and load["decided_stop"] == load["stop"]:
                yield "The train is ordered to wait here for its connections."

    def _call(self, train: Train, before: _Before) -> str:
        passengers, load = self.passengers, self.passengers.loads[train.handle]
        riders = passengers.groups[list(passengers.queue(load))]
        earlier = np.flatnonzero(riders["station"] != passengers.stop_times["station"][load["stop"]])
        boarded = int(riders["count"][earlier.max(initial=-1) + 1 :].sum())
        alighted = max(0, before.aboard + boarded - int(load["aboard"]))
        return f"Passengers: {alighted:,} off, {boarded:,} on. Now {passenger_text.aboard_text(train, passengers)}."

    def _departure(self, train: Train, before: _Before) -> Iterator[str]:
        passengers, aboard = self.passengers, self.passengers.loads["aboard"].item(train.handle)
        if train.has_arrived or passengers.loads["is_open"][train.handle]:  # The load is another station's by now.
            return
        left = 0
        if aboard == train.service.capacity:
            groups = passengers.groups[[*before.waiting, *range(self._groups_before, passengers.tally["groups"])]]
            is_there = groups["station"] == passengers.stop_times["station"][before.stop]
            is_left = is_there & groups["is_left_behind"] & (groups["state"] != GroupState.RIDING.value)
            left = int(groups["count"][is_left].sum())
        behind = f" The train is full, and leaves {left:,} behind." if left else ""
        yield f"You leave with {counted(aboard, 'passenger')}.{behind}"

    def warn_of_connections(self) -> None:
        """Tell each person, once, of each connection that they could keep. Controllers have their senses instead."""
        if not any(person.visitor for person in self.world.drivers.values()):
            self._told.clear()
            return
        passengers, stop_times = self.passengers, self.passengers.stop_times
        for each in filter(passenger_text.needs_decision, endangered(self.railway)):
            person = self.railway.in_charge(each.train)
            if (
                person
                and person.visitor
                and self._told.get(key := (person, each.stop, each.feeder)) != each.train.shift
            ):
                self._told[key] = each.train.shift
                aboard = passengers.loads["aboard"].item(each.train.handle)
                facts = passenger_text.endangered_text(each) + (f" It has {aboard:,} aboard." if aboard else "")
                self.world.perceptions.tell(person, f"{facts} {passenger_text.how_to_decide(each, passengers)}")
        for key, shift in list(self._told.items()):
            train = self.railway.fleet[stop_times["train"].item(key[1])]
            if train.has_arrived or train.shift != shift:
                del self._told[key]
