"""Minimum running times: when a train would reach each stop if it were alone on the line and nothing broke down."""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import Flags, Integers
from emurail.laws.rail.kernel.braking import MOST_TURNS, move_within
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, Move, TrainState
from emurail.laws.rail.kernel.tick import tick_railway
from emurail.laws.rail.model.arrays import Goals, RailArrays
from emurail.laws.rail.model.batch import BatchMaps, EpisodeStart, workspace_for
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.timetable import Leg, RailSettings, Service, Trip

DETOUR = 8  # By how many cells a way by another platform may be longer, and still be tried.
LONGEST_DRIVE = 100_000  # Ticks for which a train that gathers or loses speed slowly is followed.

Way = Sequence[int]  # Places, from the one that a train is in.


class TimedRun(NamedTuple):
    """A train's journey so far, which has brought it to the end of a leg."""

    arrivals: tuple[int, ...]  # By leg.
    ways: tuple[Way, ...]
    place: int
    progress: int  # With which it came into that place.
    overruns: bool = False  # It cannot brake in time for the stop of the next leg.


class RunningTimes:
    """Computes minimum running times on one railway. `slowness` and `closed` are indexed by resource."""

    def __init__(
        self,
        settings: RailSettings,
        track: GridLayout,
        goals: Goals,
        distances: Integers,
        slowness: Integers,
        closed: Flags,
    ) -> None:
        self.settings, self.track, self.goals, self.distances = settings, track, goals, distances
        self._by_resource = slowness
        self._slowness = np.maximum(1, slowness)[track.network.places["resource"]]
        self._is_barred = closed[track.network.places["resource"]] | track.network.places["no_entry"]
        self._closed = closed[track.network.places["resource"]]
        self._is_uniform = not (closed.any() or (slowness > 1).any())
        self._known_ways: dict[tuple[int, int, int, int, bool, bool], list[Way]] = {}

    def opened(self) -> "RunningTimes":
        """The same railway with no track closed."""
        nothing = np.zeros(len(self._by_resource), bool)
        return RunningTimes(self.settings, self.track, self.goals, self.distances, self._by_resource, nothing)

    def run(self, service: Service, trip: Trip, slowness: int, entry: int) -> TimedRun:
        """The fastest run of a trip, entering the map at the tick `entry`. It lacks the legs that cannot be made."""
        is_gradual = min(self.settings.acceleration, self.settings.braking) < service.speed
        runs = [TimedRun((), (), trip.start, 0)]
        legs = () if self._closed[trip.start] else trip.legs
        for index, leg in enumerate(legs):
            onward: dict[int, TimedRun] = {}
            for run in runs:
                for way in self._ways(run.place, trip.legs, index, is_gradual):
                    longer = self._extended(run, way, service, trip, slowness, entry)
                    onward[longer.place] = min(longer, onward.get(longer.place, longer), key=_last_arrival)
            if not onward:
                break
            runs = [run for run in onward.values() if run.arrivals[-1] <= leg.deadline] or list(onward.values())
        best = min(runs, key=_last_arrival)
        if is_gradual and len(best.ways) == len(trip.legs):
            return self._driven(best, replace(service, trips=(trip,), length=1), slowness, entry)
        return best

    def _ways(self, origin: int, legs: Sequence[Leg], index: int, in_full: bool) -> list[Way]:
        """The candidate routes from `origin` for leg `index`.

        If `in_full` is false, the last leg may get a dummy route, which has the right length and ends at the goal.
        """
        goal, target = self.goals[legs[index].places], self.goals[legs[-1].places]
        if index == len(legs) - 1 and self._is_uniform and not in_full and not self.settings.reversing:
            cells = int(self.distances[goal, origin])  # Then only its length and its end count.
            return [] if cells == UNREACHABLE else [[origin] * cells + [legs[index].places[0]]]
        following = self.goals[legs[min(index + 1, len(legs) - 1)].places]
        key = origin, goal, following, target, index == 0, index == len(legs) - 1
        if key not in self._known_ways:
            self._known_ways[key] = self._search(*key)
        return self._known_ways[key]

    def _search(self, origin: int, goal: int, following: int, target: int, is_first: bool, is_last: bool) -> list[Way]:
        """The quickest way to each platform of a goal that is worth trying. None of them passes the target."""
        to_goal, to_following, to_target = (self.distances[row].item for row in (goal, following, target))
        exits = [self.track.network.places[move].item for move in ("forward", "left", "right")]
        queue, before = [(to_goal(origin), 0, origin, NOWHERE)], dict[int, int]()
        ends, longest = list[int](), UNREACHABLE - 1
        leaving = {NOWHERE}  # A second call at a station counts only when the train has left it in between.
        while queue and queue[0][0] <= longest:
            _, negated_cost, place, previous = heapq.heappop(queue)  # Negated, so that ties go to the longer way.
            if place in before:
                continue
            before[place] = previous
            if not is_first and to_goal(place) == 0 and previous in leaving:
                leaving.add(place)
            if to_goal(place) == 0 and place not in leaving:
                if to_following(place) != UNREACHABLE and (to_target(place) or is_last):
                    ends.append(place)
                    allowance = 0 if is_last else to_following(place) + DETOUR
                    longest = min(longest, allowance - negated_cost)
            elif to_target(place):
                cost = self._slowness.item(place) - negated_cost
                for after in {each(place) for each in exits} - {NOWHERE}:
                    if not self._is_barred.item(after):
                        heapq.heappush(queue, (cost + to_goal(after), -cost, after, place))
        return [_traced_back(end, before) for end in ends]

    def _extended(self, run: TimedRun, way: Way, service: Service, trip: Trip, slowness: int, entry: int) -> TimedRun:
        """Extend a run by one leg, assuming that the train starts and halts instantly."""
        speed, unit = service.speed.numerator, service.speed.denominator
        tick, progress, departure = entry, run.progress, 0
        if run.arrivals:
            stop = trip.legs[len(run.arrivals) - 1]
            tick = run.arrivals[-1] + max(1, self.settings.dwell if stop.dwell is None else stop.dwell)
            departure = stop.departure
        is_even = self._is_uniform and slowness <= 1
        # On even track all the cells after the first can be timed together.
        together = [(way[0], 1), (way[0], len(way) - 2)][: len(way) - 1]
        for place, cells in together if is_even else [(place, 1) for place in way[:-1]]:
            moves, period = -((progress - cells * unit) // speed), max(slowness, self._slowness.item(place))
            tick = max(tick // period + moves, -(-departure // period)) * period
            progress += moves * speed - cells * unit
        return TimedRun((*run.arrivals, tick), (*run.ways, way), way[-1], progress)

    def _driven(self, run: TimedRun, service: Service, slowness: int, entry: int) -> TimedRun:
        """Time a run's routes again with the kernel itself, for a train that accelerates or brakes gradually."""
        rail_arrays = RailArrays(self.settings, self.track, [service], self.goals, self.distances)
        railways = BatchMaps([EpisodeStart(rail_arrays, entry - 2, is_scheduled=True)]).starts
        train, places, workspace = rail_arrays.trains[0], rail_arrays.network.places, workspace_for(railways)
        rail_arrays.resources["slowness"], train["slowness"], train["departure"] = (
            self._by_resource,
            slowness,
            entry - 1,
        )
        way = [service.trips[0].start, *(place for each in run.ways for place in each[1:])]
        ends = np.cumsum([len(each) - 1 for each in run.ways]).tolist()  # By leg, as indices into the way.
        moves = [_move_between(places[here], after) for here, after in pairwise(way)] + [Move.FORWARD]
        turns = sum((move != Move.FORWARD) << bit for bit, move in enumerate(moves))
        at, arrivals = -1, list[int]()
        for tick in range(entry - 1, entry + LONGEST_DRIVE):
            leg, move = max(0, len(arrivals) - 1), moves[max(at, 0)]
            is_calling = bool(arrivals) and at == ends[leg]
            if is_calling and not rail_arrays.is_served(leg):
                move = Move.STOP
            elif at >= 0:
                cells = 0 if is_calling and tick < rail_arrays.legs["departure"][leg] else ends[len(arrivals)] - at
                is_free = cells and (train["state"] != TrainState.MOVING or len(arrivals) == len(ends) - 1)
                move = move if is_free else Move(move_within(train, move, cells, (turns >> at) % 2**MOST_TURNS))
            train["move"] = move
            tick_railway(railways, 0, workspace)
            if train["entered"] == tick and train["place"] != NOWHERE:
                if is_calling and not rail_arrays.is_served(leg):
                    return run._replace(arrivals=tuple(arrivals[:-1]), overruns=True)
                at += 1
                arrivals += [tick] * ends.count(at)
                if len(arrivals) == len(ends):
                    break
        return run._replace(arrivals=tuple(arrivals))


def _last_arrival(run: TimedRun) -> tuple[int, ...]:
    return (*run.arrivals[-1:], -run.progress)


def _traced_back(place: int, before: dict[int, int]) -> Way:
    way = [place]
    while (place := before[place]) != NOWHERE:
        way.append(place)
    return way[::-1]


def _move_between(here: np.void, after: int) -> Move:
    return Move.FORWARD if here["forward"] == after else Move.LEFT if here["left"] == after else Move.RIGHT
