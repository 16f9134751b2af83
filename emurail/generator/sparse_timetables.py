"""The journeys and timetables of Flatland's sparse generators, with the same random draws as flatland-rl 4.3.0."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, pairwise

from numpy.random import RandomState

from emurail.generator.timetables import LIMIT_FACTOR, SHARE_OF_MEAN, SLACK
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.tiles import NORTH, opposite
from emurail.laws.rail.model.timetable import Leg, Trip

END_SHARE = 0.05  # No train is due in this last share of the episode.


class CellDistances:
    """The fewest moves from any place to each of some cells, with any heading."""

    def __init__(self, track: GridLayout, cells: Sequence[int]) -> None:
        self._rows = {cell: row for row, cell in enumerate(dict.fromkeys(cells))}
        self._table = track.network.distances([track.network.places_in(cell) for cell in self._rows])

    def __call__(self, place: int, cell: int) -> int:
        return int(self._table.item(self._rows[cell], place))


def draw_sparse_journeys(
    track: GridLayout,
    stations: Sequence[Sequence[int]],
    headings: Sequence[int],
    distance: CellDistances,
    count: int,
    line_length: int,
    rng: RandomState,
) -> list[Trip]:
    """Draw `count` journeys, without times. Each calls at `line_length` cities, and every second one runs back.

    `stations` has the cells of each city's platforms, and `headings` the direction in which they lie.
    """
    journeys, cities = [], list[int]()
    for handle in range(count):
        cities = cities[::-1] if handle % 2 else rng.permutation(len(stations))[:line_length].tolist()
        starts = []
        for city, after in pairwise(cities):
            cell = stations[city][2 * rng.randint(10) % len(stations[city])]
            target = stations[after][(2 * rng.randint(10) + 1) % len(stations[after])]
            places = [4 * cell + heading for heading in (headings[city], opposite(headings[city]))]
            useful = [place for place in places if distance(place, target) != UNREACHABLE]
            starts.append(useful[rng.randint(len(useful))] if useful else 4 * cell + NORTH)  # Even across the track.
        if line_length == 2:
            ends = [tuple(track.network.places_in(target))]
        else:
            ends = _reachable_ends(track, starts[0], [*(place // 4 for place in starts[1:]), target])
        journeys.append(Trip(starts[0], 0, tuple(map(Leg, ends or [tuple(track.network.places_in(target))]))))
    return journeys


def _reachable_ends(track: GridLayout, start: int, cells: Sequence[int]) -> list[tuple[int, ...]]:
    """Return, for each of the cells in turn, the places by which a train can enter it. It ends where none can be."""
    ends: list[tuple[int, ...]] = []
    successors: list[list[int]] = track.exits.tolist()
    for cell in cells:
        frontier = list(ends[-1] if ends else [start])
        seen = {NOWHERE, *frontier}
        for place in frontier:
            if place // 4 != cell:
                frontier += (new := [after for after in successors[place] if after not in seen])
                seen.update(new)
        if not (entries := tuple(place for place in track.network.places_in(cell) if place in seen)):
            break
        ends.append(entries)
    return ends


def leg_lengths(trip: Trip, distance: CellDistances) -> list[int]:
    """Return the cells in each leg, both ends counted, or 0 for one that cannot be made from its first place."""
    origins = [trip.start, *(leg.places[0] for leg in trip.legs)]
    moves = (distance(origin, end // 4) for origin, end in pairwise(origins))
    return [0 if count == UNREACHABLE else count + 1 for count in moves]


def draw_sparse_timetable(
    track: GridLayout,
    trips: Sequence[Trip],
    speeds: Sequence[Fraction],
    distance: CellDistances,
    cities: int,
    rng: RandomState,
) -> tuple[list[Trip], int]:
    """Return the trips with their times, and the episode's tick limit.

    A stop's times allow one tick for a cell, whatever the train's speed. So a slow train cannot keep them all.
    """
    # Where the first train's journey had to be cut short, Flatland times only as many legs of the others.
    lengths = [leg_lengths(trip, distance)[: len(trips[0].legs)] for trip in trips]
    running = [sum(legs) / speed for legs, speed in zip(lengths, speeds, strict=True)]
    spare = float(sum(running) / len(running)) * SHARE_OF_MEAN
    by_size = 3 * int(8 * (sum(track.sheet.shape) + len(trips) / cities))
    limit = min(int(math.ceil(float(max(running)) * LIMIT_FACTOR) + spare), by_size)
    last_deadline = limit - int(limit * END_SHARE)
    timed = []
    for trip, legs, time in zip(trips, lengths, running, strict=True):
        allowed = math.ceil(float(time) * SLACK + spare)
        departure = int(rng.randint(max(1, last_deadline - allowed)))
        stops = [
            Leg(leg.places, departure + allowed - sum(legs) + covered, departure + covered)
            for leg, covered in zip(trip.legs, accumulate(legs[:-1]), strict=False)
        ]
        target = Leg(trip.legs[-1].places, departure + allowed)
        timed.append(Trip(trip.start, departure, (*stops, *trip.legs[len(stops) : -1], target)))
    return timed, limit
