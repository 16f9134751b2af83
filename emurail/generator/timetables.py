"""Generating the trains' journeys and their timetables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import ceil

import numpy as np
from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.timetable import Leg, Trip

ROUNDS = 12  # Attempts at drawing a journey that can be made and that passes enough stations.
SLACK = 1.3  # A train is allowed this multiple of its running time, plus SHARE_OF_MEAN of the mean.
SHARE_OF_MEAN = 0.2
LIMIT_FACTOR = 1.5  # The episode's limit is this multiple of the longest running time, plus the same share.
LAST_SHARE = 0.95  # All trains are due within this share of the limit.
HALT = 2  # Ticks that a stop costs.


def _follow(track: GridLayout, distances: Integers, goals: Integers, places: Integers) -> Iterator[Integers]:
    """Move many trains along shortest routes, yielding their places after each move. One with no route stays put."""
    places = places.copy()
    while len(going := np.flatnonzero(distances[goals, places] % UNREACHABLE)):
        ahead = track.exits[places[going]]
        left = np.where(ahead == NOWHERE, UNREACHABLE, distances[goals[going, None], ahead])
        places[going] = ahead[np.arange(len(going)), left.argmin(axis=1)]
        yield places


def draw_journeys(
    track: GridLayout, stations: Sequence[Sequence[int]], count: int, stops: int, exact: bool, rng: RandomState
) -> list[Trip]:
    """Draw `count` journeys between stations, without times. Each station is a list of cells.

    A journey has up to `stops` stops, at stations on its shortest route. If `exact`, its target is one platform.
    """
    if len(stations) < 2:
        raise EmurailError("trains need at least two stations to run between")
    sizes = np.array([len(cells) for cells in stations])
    platforms, firsts = np.concatenate(stations), np.cumsum(sizes) - sizes
    station_at = np.full(len(track.ids), NOWHERE)
    station_at[platforms] = np.repeat(np.arange(len(stations)), sizes)
    whole = [tuple(place for cell in sorted(cells) for place in track.network.places_in(cell)) for cells in stations]
    targets = [tuple(track.network.places_in(cell)) for cell in platforms.tolist()] if exact else whole
    distances = track.network.distances(targets)

    best: dict[int, Trip] = {}
    wanted = list(range(count))
    for _ in range(ROUNDS):
        origins = rng.randint(len(stations), size=len(wanted))
        ends = (origins + rng.randint(1, len(stations), size=len(wanted))) % len(stations)
        cells = platforms[firsts[origins] + rng.randint(sizes[origins])]
        goals = firsts[ends] + rng.randint(sizes[ends]) if exact else ends
        starts = 4 * cells + distances[goals[:, None], 4 * cells[:, None] + np.arange(4)].argmin(axis=1)
        passed: list[list[int]] = [[] for _ in wanted]
        if stops:
            for places in _follow(track, distances, goals, starts):
                here = station_at[places // 4]
                for index in np.flatnonzero((here != NOWHERE) & (here != origins) & (here != ends)).tolist():
                    passed[index].append(int(here[index]))
        for handle, start, goal, on_the_way in zip(wanted, starts.tolist(), goals.tolist(), passed, strict=True):
            calls = [whole[station] for station in _sample(list(dict.fromkeys(on_the_way)), stops, rng)]
            if distances[goal, start] != UNREACHABLE and (handle not in best or len(calls) >= len(best[handle].legs)):
                best[handle] = Trip(start, 0, tuple(map(Leg, [*calls, targets[goal]])))
        if not (wanted := [each for each in wanted if each not in best or len(best[each].legs) <= stops]):
            break
    if len(best) < count:
        raise EmurailError("too few of the stations can be reached from one another")
    return [best[handle] for handle in range(count)]


def _sample(stations: list[int], count: int, rng: RandomState) -> list[int]:
    """Choose up to `count` of the stations at random, keeping their order."""
    if len(stations) <= count:
        return stations
    return [stations[index] for index in sorted(rng.permutation(len(stations))[:count])]


def _lengths(track: GridLayout, trips: Sequence[Trip]) -> list[list[int]]:
    """Return the length in cells of each leg of each trip, or 0 for a leg that cannot be made."""
    rows = {places: row for row, places in enumerate({leg.places: 0 for each in trips for leg in each.legs})}
    distances = track.network.distances(list(rows))
    places = np.array([trip.start for trip in trips])
    lengths: list[list[int]] = [[] for _ in trips]
    for leg in range(max((len(trip.legs) for trip in trips), default=0)):
        handles = np.array([handle for handle, trip in enumerate(trips) if leg < len(trip.legs)])
        goals = np.array([rows[trips[handle].legs[leg].places] for handle in handles])
        for handle, length in zip(handles, distances[goals, places[handles]].tolist(), strict=True):
            lengths[handle].append(length % UNREACHABLE)
        stopping = np.array([leg + 1 < len(trips[handle].legs) for handle in handles])
        for reached in _follow(track, distances, goals[stopping], places[handles[stopping]]):
            places[handles[stopping]] = reached
    return lengths


def draw_timetable(
    track: GridLayout, trips: Sequence[Trip], speeds: Sequence[Fraction], rng: RandomState
) -> tuple[list[Trip], int]:
    """Return the trips with times that each train could keep alone on the line, and the episode's tick limit."""
    # A train that is due out at tick 0 is on the map at tick 2.
    reached = [
        [2 + ceil(sum(legs[: leg + 1]) / speed) + leg * (HALT + ceil(1 / speed)) for leg in range(len(legs))]
        for legs, speed in zip(_lengths(track, trips), speeds, strict=True)
    ]
    running = [times[-1] for times in reached] or [1]
    spare = SHARE_OF_MEAN * sum(running) / len(running)
    limit = ceil(LIMIT_FACTOR * max(running) + spare)
    timed = []
    for trip, times in zip(trips, reached, strict=True):
        allowed = [ceil(SLACK * time + spare) for time in times]
        departure = int(rng.randint(max(1, int(LAST_SHARE * limit) - allowed[-1])))
        legs = [
            Leg(leg.places, departure + most, departure + least)
            for leg, least, most in zip(trip.legs, times, allowed, strict=True)
        ]
        timed.append(Trip(trip.start, departure, (*legs[:-1], replace(legs[-1], departure=0))))
    return timed, limit
