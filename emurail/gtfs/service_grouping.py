"""Grouping a feed's trips into services at regular intervals, and joining them by the feed's vehicle blocks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from emurail.gtfs.trips import FeedCall, FeedTrip, Route
from emurail.laws.rail.model.turnaround_matching import Arrival, match_trips
from emurail.world.clock import HOUR, MINUTE

TICK = 10  # Seconds.
LONGEST_LAYOVER = HOUR  # A train that has longer between two trips is taken to leave the line.
LONGEST_TURNAROUND = 5 * MINUTE
INTERVALS_TRIED = 12


@dataclass(eq=False)
class FeedService:
    """Trips with one pattern at a regular interval. `forms` are the services that their trains go on as."""

    trips: list[FeedTrip]
    forms: list["FeedService"] = field(default_factory=list)

    @property
    def route(self) -> Route:
        return self.trips[0].row.route

    @property
    def calls(self) -> list[FeedCall]:
        """Its start, its stops and its target. Between two calls at one station, what it passes has to count too."""
        calls, passed = list[FeedCall](), list[FeedCall]()
        for call in self.trips[0].calls:
            if call.is_passing:
                passed.append(call)
            else:
                calls += [*passed, call] if calls and calls[-1].station == call.station else [call]
                passed = []
        return calls


def _next_trips(trips: Sequence[FeedTrip]) -> dict[int, int]:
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
    """Group trips, given with their departures, at equal intervals: the earliest unused one starts its longest run."""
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
    """A day's trips, grouped into services. The trips are given in order of departure.

    `turnarounds` are in seconds, by mode. `next_trip` maps the index of a trip to that of the one which it forms.
    """

    def __init__(self, trips: Sequence[FeedTrip]) -> None:
        self.trips, self.turnarounds = trips, {trip.row.route.mode: LONGEST_TURNAROUND for trip in trips}
        following = _next_trips(trips)
        for one, other in following.items():
            mode, layover = trips[one].row.route.mode, ticks_in(trips[other].departure) - ticks_in(trips[one].arrival)
            self.turnarounds[mode] = min(self.turnarounds[mode], layover * TICK)
        # FORMS picks the first trip that a train can make, so services are split until that is its block's next trip.
        kinds: list[object] = [None] * len(trips)
        self._group(following, kinds)
        if self.next_trip != following:
            followers = set(following.values())
            kinds = [(index in followers, index in following) for index in range(len(trips))]
            self._group(following, kinds)
        for is_last_try in (False, False, True):
            if wrong := [one for one, other in following.items() if self.next_trip.get(one) != other]:
                for one in following if is_last_try else wrong:
                    kinds[one], kinds[following[one]] = one, following[one]
                self._group(following, kinds)

    def _group(self, following: Mapping[int, int], kinds: Sequence[object]) -> None:
        """Make the services. Trips share one only if they have the same entry in `kinds`."""
        groups = defaultdict(list)
        for index, trip in enumerate(self.trips):
            groups[trip.row.route, trip.calls, kinds[index]].append((trip.departure, index))
        runs = sorted(run for departures in groups.values() for run in _regular_runs(departures))
        self.services = [FeedService([self.trips[index] for index in run]) for run in runs]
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
        self.next_trip = match_trips(arrivals, departures)
