"""Grouping a feed's trips into services at regular intervals, and joining them by the feed's vehicle blocks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from emurail.gtfs.trips import Call, Route, Trip
from emurail.world.clock import HOUR, MINUTE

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


def group_trips(trips: Sequence[Trip]) -> tuple[list[Service], dict[str, int]]:
    """Return the services of some trips that are in order of departure, and each mode's turnaround in seconds."""
    following, turnarounds, groups = _next_trips(trips), dict[str, int](), defaultdict(list)
    formed = set(following.values())
    for index, trip in enumerate(trips):
        groups[trip.row.route, trip.calls, index in formed, index in following].append((trip.departure, index))
    runs = sorted(run for departures in groups.values() for run in _regular_runs(departures))
    services = [Service([trips[index] for index in run]) for run in runs]
    service_of = {index: service for run, service in zip(runs, services, strict=True) for index in run}
    for one, other in following.items():
        if service_of[other] not in service_of[one].forms:
            service_of[one].forms.append(service_of[other])
        mode, layover = trips[one].row.route.mode, trips[other].departure - trips[one].arrival
        turnarounds[mode] = min(turnarounds.get(mode, LONGEST_TURNAROUND), layover)
    return services, turnarounds
