"""Inferring the fewest tracks, blocks and platforms on which a timetable can be kept.

Each trip is traced through the lines as `RUN-TO-TIME` will run it, and the track is sized so that none has to wait.
Times here are in ticks.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from emurail.gtfs.line_inference import paced_arrival
from emurail.gtfs.service_grouping import TICK, FeedService, Timetable, ticks_in
from emurail.laws.rail.model.line_layout import DOWN, MOST_BLOCKS, MOST_PLATFORMS, MOST_TRACKS, UP, LineGraph, LineTrack

SHORTEST_BLOCK = 100  # Metres.
SLACK = 1e-6  # For the rounding of floats.
PLATFORM_MARGIN = 2  # From a train's departure until the next can be at its platform.


class Run(NamedTuple):
    """When a train is on a line."""

    enter: float
    leave: float


class Trace(NamedTuple):
    """Where the trips of a service are, by the ticks since their departure."""

    runs: list[tuple[int, int, Run]]  # With the line and the direction.
    stands: list[tuple[int, float, float]]  # The station, the arrival and the departure. Passing counts too.
    turns: set[int]  # The stations at which it goes back the way it came.


def _trace(service: FeedService, graph: LineGraph) -> Trace:
    trace, now, calls = Trace([], [], set()), 0.0, service.calls
    for before, call in pairwise(calls):
        route = graph.route(before.station, call.station) or []
        if route and trace.runs and trace.runs[-1][0] == route[0].line:
            trace.turns.add(before.station)
        least = [max(2, graph.lines[each.line].seconds / TICK) for each in route]
        stretch = max(1, (ticks_in(paced_arrival(call, call is calls[-1])) - now) / (sum(least) or 1))
        for each, ticks in zip(route, least, strict=True):
            trace.runs.append((*each, Run(now, now + ticks * stretch)))
            now += ticks * stretch
            arrival = math.ceil(now - SLACK)
            if each is route[-1]:
                now = max(arrival, ticks_in(call.departure))
            trace.stands.append((graph.end_of(each), arrival, max(arrival, now)))
    return trace


class Capacity:
    """The least track that a timetable needs: `lines` with their tracks and blocks, and `platforms` by station."""

    def __init__(self, graph: LineGraph, timetable: Timetable) -> None:
        self._runs: list[tuple[list[Run], list[Run]]] = [([], []) for _ in graph.lines]  # By line and direction.
        self._stands: defaultdict[int, list[tuple[float, float]]] = defaultdict(list)  # By station.
        self._turning, self._depots = set[int](), set[int]()  # Where trains turn round, and where they come or go.
        self._trace_all(graph, timetable)
        self.lines = [_sized(line, *map(sorted, runs)) for line, runs in zip(graph.lines, self._runs, strict=True)]
        self.platforms = {station: self._platforms(graph, station) for station in list(graph.leaving)}

    def _trace_all(self, graph: LineGraph, timetable: Timetable) -> None:
        trips, has_previous = timetable.trips, set(timetable.next_trip.values())
        traces = {service: _trace(service, graph) for service in timetable.services}
        for index, trip in enumerate(trips):
            start, (runs, stands, turns) = ticks_in(trip.departure), traces[timetable.service_of[index]]
            for line, direction, run in runs:
                self._runs[line][direction].append(Run(start + run.enter, start + run.leave))
            for station, arrival, departure in stands[:-1]:
                self._stands[station].append((start + arrival, start + departure))
            self._turning |= turns
            if index not in has_previous:
                self._stands[trip.calls[0].station].append((start + 1, start + 1))
                self._depots.add(trip.calls[0].station)
            target, arrival, _ = stands[-1]
            following = timetable.next_trip.get(index)
            leaves = 0 if following is None else ticks_in(trips[following].departure)
            self._stands[target].append((start + arrival, max(start + arrival, leaves)))
            (self._depots if following is None else self._turning).add(target)

    def _platforms(self, graph: LineGraph, station: int) -> int:
        stands = self._stands[station]
        changes = sorted([*((first, 1) for first, _ in stands), *((last + PLATFORM_MARGIN, -1) for _, last in stands)])
        needed = max(accumulate(change for _, change in changes), default=1)
        # A station with one platform joins its single tracks into one section, which must not hold anyone up.
        tracks = [self.lines[each.line].tracks for each in graph.leaving[station]]
        uses = (station in self._turning) + (station in self._depots)
        is_halt = max(tracks) == 1 and len(tracks) + uses <= 2
        return min(MOST_PLATFORMS, max(needed, 1 if is_halt else 2))


def _can_follow(leader: Run, follower: Run, blocks: int) -> bool:
    """Whether a train finds every block of a line clear behind another. The first and the last block decide."""
    clears_first = leader.enter + (leader.leave - leader.enter) / blocks
    needs_last = follower.leave - (follower.leave - follower.enter) / blocks
    return follower.enter >= clears_first + 1 and needs_last >= leader.leave + 1


def _tracks_for(runs: Sequence[Run], blocks: int) -> int:
    """The tracks that the trains of one direction need. Each takes the first on which it can follow the last."""
    last: list[Run] = []
    for run in runs:
        track = next((track for track, leader in enumerate(last) if _can_follow(leader, run, blocks)), len(last))
        last[track : track + 1] = [run]
        if len(last) > MOST_TRACKS:
            break
    return len(last)


def _ever_meet(down: Sequence[Run], up: Sequence[Run]) -> bool:
    clear = [-math.inf, -math.inf]  # By direction: when its trains so far have left.
    for run, direction in sorted([*((run, DOWN) for run in down), *((run, UP) for run in up)]):
        if run.enter < clear[1 - direction] - SLACK:
            return True
        clear[direction] = max(clear[direction], run.leave)
    return False


def _sized(line: LineTrack, down: Sequence[Run], up: Sequence[Run]) -> LineTrack:
    """A line with the fewest tracks for its trains, and on those the fewest blocks."""
    least = 2 if _ever_meet(down, up) else 1

    def tracks(blocks: int) -> int:
        downs, ups = _tracks_for(down, blocks), _tracks_for(up, blocks)
        return least if max(downs, ups) <= 1 else min(MOST_TRACKS, max(2 * downs - 1, 2 * ups))

    most_blocks = max(1, min(int(line.seconds / TICK) - 1, line.metres // SHORTEST_BLOCK, MOST_BLOCKS))
    fewest = tracks(most_blocks)
    blocks = next(blocks for blocks in range(1, most_blocks + 1) if tracks(blocks) <= fewest)
    return line._replace(tracks=fewest, blocks=blocks)
