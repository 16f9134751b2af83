"""Grouping a feed's trips into services at regular intervals, and joining them by the feed's vehicle blocks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from emurail.gtfs.trips import Call, Route, Trip
from emurail.laws.rail.model.formations import Arrival, match_trips
from emurail.world.clock import HOUR, MINUTE

TICK = 10  # Seconds.
LONGEST_LAYOVER = HOUR  # A train that has longer between two trips is taken to leave the line.
LONGEST_TURNAROUND = 5 * MINUTE
INTERVALS_TRIED = 12


@dataclass(eq=False)
class Service:
    """Trips with one pattern at a regular interval. `forms` are the services that their trains go on as."""

    trips: list[Trip]
    forms: list["Service"] = field(default_factory=list)

    @property
    def route(self) -> Route:
        return self.trips[0].row.route

    @property
    def calls(self) -> list[Call]:
        """Its start, its stops and its target."""
        return [call for call in self.trips[0].calls if not call.is_passing]


def _next_trips(trips: Sequence[Trip]) -> dict[int, int]:
    """By index: the next trip of each trip's block, if that leaves soon after it, from where it arrives."""
    blocks = defaultdict(list)
    for index, trip in enumerate(trips):
        if trip.row.block:
            blocks[trip.row.block].append(index)
    return {
        one: other
        for block in blocks.values()
        for one, other in pairwise(block)
        if trips[one].calls[-1].station == trips[other].calls[0].station
        and 0 <= trips[other].departure - trips[one].arrival <= LONGEST_LAYOVER
    }


def _regular_runs(departures: Sequence[tuple[int, int]]) -> Iterator[list[int]]:
    """Split pairs of a departure and a trip into runs at equal intervals. Each is the longest from the first left."""
    left = defaultdict(list)  # The trips at each time.
    for time, trip in departures:
        left[time].append(trip)
    times = sorted(left)
    for position, first in enumerate(times):
        while left[first]:
            best = range(first, first + 1)
            for second in times[position + 1 : position + 1 + INTERVALS_TRIED]:
                end = second
                while left.get(end):
                    end += second - first
                best = max(best, range(first, end, second - first), key=len)
            yield [left[time].pop(0) for time in best]


def ticks_in(seconds: int) -> int:
    return -(-seconds // TICK)


class Timetable:
    """The `services` of some trips that are in order of departure, and each mode's `turnarounds` in seconds.

    `formed` gives, by index, the trip that each trip forms under the rule of `FORMS`.
    """

    def __init__(self, trips: Sequence[Trip]) -> None:
        self.trips, self.turnarounds = trips, {trip.row.route.mode: LONGEST_TURNAROUND for trip in trips}
        following = _next_trips(trips)
        for one, other in following.items():
            mode = trips[one].row.route.mode
            self.turnarounds[mode] = min(self.turnarounds[mode], trips[other].departure - trips[one].arrival)
        self._group(following, keep_apart={})
        if self.formed != following:  # The trips that begin or end a block need services of their own.
            self._group(following, keep_apart=following)

    def _group(self, following: Mapping[int, int], keep_apart: Mapping[int, int]) -> None:
        groups, formed = defaultdict(list), set(keep_apart.values())
        for index, trip in enumerate(self.trips):
            groups[trip.row.route, trip.calls, index in formed, index in keep_apart].append((trip.departure, index))
        runs = sorted(run for departures in groups.values() for run in _regular_runs(departures))
        self.services = [Service([self.trips[index] for index in run]) for run in runs]
        self.service_of = {index: service for run, service in zip(runs, self.services, strict=True) for index in run}
        for one, other in following.items():
            if self.service_of[other] not in self.service_of[one].forms:
                self.service_of[one].forms.append(self.service_of[other])
        departures: dict[object, list[tuple[int, int]]] = {service: [] for service in self.services}
        arrivals = []
        for index, service in self.service_of.items():
            departures[service].append((ticks_in(self.trips[index].departure), index))
            ready = ticks_in(self.trips[index].arrival) + ticks_in(self.turnarounds[service.route.mode])
            arrivals.append(Arrival(ready, index, service.forms))
        self.formed = match_trips(arrivals, departures)
