"""Turnarounds: which trip the train of each arriving trip becomes."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple


class Arrival(NamedTuple):
    """A trip whose train can go on at the time `ready`, as a trip of one of some services."""

    ready: int
    trip: int
    services: Sequence[Hashable]


def match_trips(
    arrivals: Iterable[Arrival], departures: Mapping[Hashable, Sequence[tuple[int, int]]]
) -> dict[int, int]:
    """Map each arriving trip to the one that it forms: the first that it can make, and that no earlier arrival forms.

    `departures` gives each service's trips in order, as pairs of a time and a trip.
    """
    forms: dict[int, int] = {}
    next_free: dict[Hashable, int] = {}  # Arrivals come in order, so a service's trips are taken in order too.
    for ready, trip, services in sorted(arrivals, key=lambda arrival: arrival[:2]):
        firsts = {each: bisect_left(departures[each], (ready, -1), next_free.get(each, 0)) for each in services}
        options = [each for each, index in firsts.items() if index < len(departures[each])]
        if options:
            service = min(options, key=lambda each: departures[each][firsts[each]])
            forms[trip], next_free[service] = departures[service][firsts[service]][1], firsts[service] + 1
    return forms
