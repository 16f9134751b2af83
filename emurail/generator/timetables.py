"""Where the trains go, and when."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import ceil

import numpy as np
from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE
from emurail.laws.rail.model.grid import GridLayout
from emurail.laws.rail.model.timetable import Leg, Trip

ROUNDS = 12  # Of drawing again those journeys that cannot be made, or that pass too few stations.
SLACK = 1.3  # A train is given so many times its running time, and a share of the mean running time on top.
SHARE_OF_MEAN = 0.2
LONGEST_TIMES = 1.5  # The limit is so many times the longest running time, with the same on top.
LAST_SHARE = 0.95  # Of the limit, by which all trains are due.
HALT = 2  # Ticks that a stop costs.


def _follow(track: GridLayout, distances: Integers, goals: Integers, places: Integers) -> Iterator[Integers]:
    """Where each of many trains is after every move on a shortest route. Those with none stay where they are."""
    places = places.copy()
    while len(going := np.flatnonzero(distances[goals, places] % UNREACHABLE)):
        ahead = track.exits[places[going]]
        left = np.where(ahead == NOWHERE, UNREACHABLE, distances[goals[going, None], ahead])
        places[going] = ahead[np.arange(len(going)), left.argmin(axis=1)]
        yield places


def draw_journeys(
    track: GridLayout, stations: Sequence[Sequence[int]], count: int, stops: int, exact: bool, draws: RandomState
) -> list[Trip]:
    """Journeys without times between stations, which are lists of cells. Stops are at stations on the way."""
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
        origins = draws.randint(len(stations), size=len(wanted))
        ends = (origins + draws.randint(1, len(stations), size=len(wanted))) % len(stations)
        cells = platforms[firsts[origins] + draws.randint(sizes[origins])]
        goals = firsts[ends] + draws.randint(sizes[ends]) if exact else ends
        starts = 4 * cells + distances[goals[:, None], 4 * cells[:, None] + np.arange(4)].argmin(axis=1)
        passed: list[list[int]] = [[] for _ in wanted]
        for places in _follow(track, distances, goals, starts) if stops else ():
            here = station_at[places // 4]
            for index in np.flatnonzero((here != NOWHERE) & (here != origins) & (here != ends)).tolist():
                passed[index].append(int(here[index]))
        for handle, start, goal, on_the_way in zip(wanted, starts.tolist(), goals.tolist(), passed, strict=True):
            calls = [whole[station] for station in _some(list(dict.fromkeys(on_the_way)), stops, draws)]
            if distances[goal, start] != UNREACHABLE and (handle not in best or len(calls) >= len(best[handle].legs)):
                best[handle] = Trip(start, 0, tuple(map(Leg, [*calls, targets[goal]])))
        if not (wanted := [each for each in wanted if each not in best or len(best[each].legs) <= stops]):
            break
    if len(best) < count:
        raise EmurailError("too few of the stations can be reached from one another")
    return [best[handle] for handle in range(count)]


def _some(stations: list[int], count: int, draws: RandomState) -> list[int]:
    if len(stations) <= count:
        return stations
    return [stations[index] for index in sorted(draws.permutation(len(stations))[:count])]


def _lengths(track: GridLayout, workings: Sequence[Trip]) -> list[list[int]]:
    """How many cells each leg is long, from where the one before it ends. 0 if it cannot be made."""
    rows = {places: row for row, places in enumerate({leg.places: 0 for each in workings for leg in each.legs})}
    distances = track.network.distances(list(rows))
    places = np.array([working.start for working in workings])
    lengths: list[list[int]] = [[] for _ in workings]
    for leg in range(max((len(working.legs) for working in workings), default=0)):
        handles = np.array([handle for handle, working in enumerate(workings) if leg < len(working.legs)])
        goals = np.array([rows[workings[handle].legs[leg].places] for handle in handles])
        for handle, length in zip(handles, distances[goals, places[handles]].tolist(), strict=True):
            lengths[handle].append(length % UNREACHABLE)
        stopping = np.array([leg + 1 < len(workings[handle].legs) for handle in handles])
        for reached in _follow(track, distances, goals[stopping], places[handles[stopping]]):
            places[handles[stopping]] = reached
    return lengths


def draw_timetable(
    track: GridLayout, workings: Sequence[Trip], speeds: Sequence[Fraction], draws: RandomState
) -> tuple[list[Trip], int]:
    """The workings with times that each train could keep alone on the line, and a limit for the episode."""
    # A train that is due out at tick 0 is on the map at tick 2.
    reached = [
        [2 + ceil(sum(legs[: leg + 1]) / speed) + leg * (HALT + ceil(1 / speed)) for leg in range(len(legs))]
        for legs, speed in zip(_lengths(track, workings), speeds, strict=True)
    ]
    running = [times[-1] for times in reached] or [1]
    spare = SHARE_OF_MEAN * sum(running) / len(running)
    limit = ceil(LONGEST_TIMES * max(running) + spare)
    timed = []
    for working, times in zip(workings, reached, strict=True):
        allowed = [ceil(SLACK * time + spare) for time in times]
        departure = int(draws.randint(max(1, int(LAST_SHARE * limit) - allowed[-1])))
        legs = [
            Leg(leg.places, departure + most, departure + least)
            for leg, least, most in zip(working.legs, times, allowed, strict=True)
        ]
        timed.append(Trip(working.start, departure, (*legs[:-1], replace(legs[-1], departure=0))))
    return timed, limit
