"""A railway's passengers: the arrays that the kernel moves them in, and what has to be done to those between ticks."""

import hashlib
import math
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from emurail.errors import EmurailError
from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.rail.kernel.array_bundles import PassengerView
from emurail.laws.rail.kernel.connections import list_risks
from emurail.laws.rail.kernel.journeys import scan_journeys
from emurail.laws.rail.kernel.load_forecast import forecast_loads
from emurail.laws.rail.kernel.passenger_records import (
    ANY_NUMBER,
    CONNECTION,
    DEMAND,
    FORECAST,
    GROUP,
    JOURNEY,
    LOAD,
    MICROTICKS,
    RISK,
    STATION,
    STOP_TIME,
    TALLY,
    Decision,
    GroupState,
)
from emurail.laws.rail.kernel.passengers import plan_again_for, set_down
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.passenger_timetable import ConnectionRule, PassengerTimetable
from emurail.world.parts import State

if TYPE_CHECKING:
    from emurail.laws.rail.model.railway import Railway

TOTALS = (
    "passengers",
    "delivered",
    "stranded",
    "left_behind",
    "missed_connections",
    "delay",
    "last_group",
    "counted_until",
)
MOST_GROUPS = 5_000_000
MOST_JOURNEYS = 100_000_000  # Destinations times stop times.
DEVIATIONS = 8  # There is room for so many standard deviations more groups than the flows bring on average.


class TooManyPassengers(EmurailError):
    """The arrays of a world's passengers would be too large."""


class PassengerArrays:
    """The passengers' arrays, under their names in `Railways`. In this base class they are empty."""

    def __init__(self) -> None:
        self.tallies, self.loads, self.stations = np.zeros(0, TALLY), np.zeros(0, LOAD), np.zeros(0, STATION)
        self.groups, self.stop_times = np.zeros(0, GROUP), np.zeros(0, STOP_TIME)
        self.departures, self.journeys = np.zeros(0, np.int32), np.zeros((0, 0), JOURNEY)
        self.demand, self.connections = np.zeros(0, DEMAND), np.zeros(0, CONNECTION)


PASSENGER_ARRAYS = tuple(vars(PassengerArrays()))


def _most_groups(demand: Records, flows: int) -> int:
    """How many groups some demand may bring in all."""
    mean = float(((demand["last"] - demand["first"])[:flows] * -np.expm1(-demand["rate"][:flows])).sum())
    return len(demand) - flows + math.ceil(mean + DEVIATIONS * (math.sqrt(mean) + bool(flows) * DEVIATIONS))


class Passengers(PassengerArrays):
    """The passengers of a world that has demand or connections.

    `demand` has the flows first, and then the groups. `destinations` are any stations that it does not lead to, and
    that passengers from a save are going to.

    Attributes:
        station_parts: The stations, by index.
        displaced: How many passengers from a save had to be moved or stranded, because the world has been edited.
        keeps_journeys: Whether groups are remembered when their journeys have ended. Under `REPEAT` they are not.
    """

    def __init__(
        self,
        railway: "Railway",
        stations: Sequence[Station],
        demand: Records,
        rules: Sequence[ConnectionRule],
        destinations: Collection[int] = (),
    ) -> None:
        self._railway, self.station_parts, self.demand = railway, stations, demand
        self.index_of = {station: index for index, station in enumerate(stations)}
        self.displaced = 0
        self.keeps_journeys = not railway.settings.repeat
        self.stations = np.zeros(len(stations), STATION)
        self.stations["transfer"] = [station.transfer for station in stations]
        self.timetable = timetable = PassengerTimetable(railway, stations, self.stations["transfer"], rules)
        self.stop_times, self.departures = timetable.stop_times, timetable.departures
        self.connections = timetable.connections
        self.stations["first_departure"], self.stations["end_departure"] = timetable.bounds[:-1], timetable.bounds[1:]
        self.stations["first"] = self.stations["last"] = self.stations["row"] = NOWHERE
        self._allocate_journeys(np.union1d(demand["destination"], list(destinations)).astype(np.intp))
        self.loads = np.zeros(len(railway.fleet), LOAD)
        for train in railway.fleet:
            self._reset_load(train)
        flows = int((demand["rate"] > 0).sum())
        self.tallies = np.zeros(1, TALLY)
        sizes = {"flows": flows, "demand": len(demand), "stop_times": len(self.stop_times), "stations": len(stations)}
        for name, value in {"is_used": True, "last_demand": demand["last"].max(initial=0), **sizes}.items():
            self.tallies[name] = value
        # Under REPEAT room is made for a tick at a time. A full train splits one group at most.
        self._spare = len(self.stop_times) + 1
        self._spare += 3 * len(demand) if railway.settings.repeat else _most_groups(demand, flows)
        if self._spare > MOST_GROUPS + len(self.stop_times):
            raise TooManyPassengers(
                f"this demand brings about {self._spare:,} groups of passengers. A run may have {MOST_GROUPS:,}."
            )
        self.groups = np.zeros(self._spare * (1 + railway.settings.repeat), GROUP)
        self._fingerprint = self._hash_demand()

    def _allocate_journeys(self, destinations: Integers) -> None:
        if len(destinations) * len(self.stop_times) > MOST_JOURNEYS:
            raise TooManyPassengers(
                f"{len(destinations):,} destinations and {len(self.stop_times):,} calls are too many for passengers. "
                f"The product of the two may be at most {MOST_JOURNEYS:,}."
            )
        self.stations["row"][destinations] = np.arange(len(destinations))
        self.journeys, self._is_scanned = np.zeros((len(destinations), len(self.stop_times)), JOURNEY), False

    def _reset_load(self, train: Train) -> None:
        """Make a train's load that of one which is still to start its present journey."""
        service, stops = train.service, self.timetable.journey_of(train)
        self.loads[train.handle] = 0
        load = self.loads[train.handle]
        load["capacity"] = ANY_NUMBER if service.capacity is None else service.capacity
        load["start"], load["stop"], load["target"] = stops[0], stops[0], stops[-1]
        load["first"] = load["last"] = load["decided_stop"] = NOWHERE
        load["boarding"] = round(service.boarding * MICROTICKS)

    @property
    def tally(self) -> Record:
        return self.tallies[0]

    @property
    def has_demand(self) -> bool:
        return bool(len(self.demand) or self.tally["passengers"])

    def view(self) -> PassengerView:
        """The arrays for the kernel's functions, with the journeys scanned."""
        batch = self._railway.as_batch()
        view = PassengerView(batch.episodes, *(getattr(batch, name)[0] for name in PassengerView._fields[1:]))
        if not self._is_scanned:
            scan_journeys(view, self.timetable.latest_first())
            self._is_scanned = True
        return view

    def prepare(self) -> None:
        """Make ready for the kernel's next tick."""
        if not self._is_scanned:
            self.view()
        if self._railway.settings.repeat and self.tallies["groups"].item() + self._spare > len(self.groups):
            self.replace_groups(self.kept_groups())

    def queue(self, owner: Record) -> Iterator[int]:
        """Yield the indices of the groups in the queue of a station or a train, given its record."""
        index, following = int(owner["first"]), self.groups["next"].item
        while index != NOWHERE:
            yield index
            index = following(index)

    def travelling(self) -> Records:
        """The groups that wait or ride, queue by queue."""
        owners = [each for array in (self.stations, self.loads) for each in array[array["first"] != NOWHERE]]
        return self.groups[[index for owner in owners for index in self.queue(owner)]]

    def kept_groups(self) -> Records:
        """The groups that a save keeps: any whose journeys are remembered, and then those that are `travelling`."""
        used = self.groups[: self.tally["groups"]]
        ended = used[(used["state"] > GroupState.RIDING.value) & self.keeps_journeys]
        return np.concatenate([ended[np.argsort(ended["number"], kind="stable")], self.travelling()]).astype(GROUP)

    def replace_groups(self, groups: Records) -> None:
        """Make these all of the groups. Those that wait or ride form their queues in this order."""
        if len(groups) + 2 * self._spare > len(self.groups):
            is_growing = self._railway.settings.repeat
            self.groups = np.zeros((len(groups) + self._spare) * (1 + is_growing), GROUP)
            self._railway.forget_batch()
        own = self.groups[: len(groups)]
        own[:], self.tallies["groups"] = groups, len(groups)
        waiting, riding = (np.flatnonzero(own["state"] == state) for state in (GroupState.WAITING, GroupState.RIDING))
        self.stations["waiting"] = self._link(self.stations, waiting, own["station"][waiting])
        self.loads["aboard"] = self._link(self.loads, riding, self.stop_times["train"][own["stop"][riding]])
        self.tallies["has_unplanned"] = (own["stop"][waiting] == NOWHERE).any()

    def _link(self, owners: Records, indices: Integers, keys: Integers) -> Integers:
        """Put each of some groups into the queue of its owner. Returns the passengers in each queue."""
        order = np.argsort(keys, kind="stable")
        indices, keys = indices[order], keys[order]
        is_first, is_last = np.diff(keys, prepend=NOWHERE) != 0, np.diff(keys, append=NOWHERE) != 0
        owners["first"] = owners["last"] = NOWHERE
        owners["first"][keys[is_first]], owners["last"][keys[is_last]] = indices[is_first], indices[is_last]
        self.groups["next"][indices] = np.where(is_last, NOWHERE, np.roll(indices, -1))
        return np.bincount(keys, self.groups["count"][indices], len(owners)).astype(np.int64)

    def begin_journeys(self, trains: Sequence[Train]) -> None:
        """Take note that some trains have been sent to the starts of journeys. Anyone aboard is put off."""
        view, old = self.view(), self.loads.copy()
        for train in trains:
            self._reset_load(train)
        if self._railway.settings.repeat:
            self.timetable.retime(trains)
            scan_journeys(view, self.timetable.latest_first())
        for train in trains:  # Only now, as they may take the same train again.
            load, last = self.loads[train.handle], old[train.handle]
            load["first"], load["last"] = last["first"], last["last"]
            set_down(view, train.handle, int(min(last["stop"] - (not last["is_open"]), last["target"])))
            plan_again_for(view, train.handle)
        if not self._railway.settings.repeat:  # They call at their stops again, and may split more groups.
            self.replace_groups(self.kept_groups())

    def risks(self, until: int) -> Records:
        """A `RISK` for each endangered connection to a train that is booked out by a tick."""
        found = np.zeros(len(self.connections) + len(self.loads), RISK)
        return found[: list_risks(self.view(), until, found)]

    def forecast(self, until: int) -> Records:
        """A `FORECAST` for each stop time, of the passengers who will have come by a tick."""
        found = np.zeros(len(self.stop_times), FORECAST)
        forecast_loads(self.view(), until, found)
        return found

    def decide(self, stop: int, decision: Decision) -> None:
        """Make a train keep or drop its connections at a stop time, in place of any earlier decision for it."""
        load = self.loads[self.stop_times["train"][stop]]
        load["decision"], load["decided_stop"] = decision, NOWHERE if decision == Decision.NONE else stop

    def _hash_demand(self) -> str:
        columns = [self.demand[name].astype("<i8") for name in ("first", "last", "origin", "destination", "count")]
        facts = b"".join(column.tobytes() for column in (*columns, self.demand["rate"].astype("<f8")))
        return hashlib.blake2b(facts + repr([*map(tuple, self.timetable.rules)]).encode(), digest_size=16).hexdigest()

    def state(self) -> State:
        """What the digest has of the passengers. Ended journeys count only in the totals."""
        groups = self.travelling()
        fields = ("number", "destination", "count", "planned", "ready", "charged", "station", "stop", "state")
        columns = [groups[name] for name in (*fields, "is_changing", "is_left_behind")]
        columns += [self.loads[name] for name in ("stop", "is_open", "busy_until", "decision", "decided_stop")]
        queues = hashlib.blake2b(np.concatenate(columns).astype("<i8").tobytes(), digest_size=16).hexdigest()
        return {"demand": self._fingerprint, "totals": [int(self.tally[name]) for name in TOTALS], "queues": queues}
