"""Inferring a feed's lines: which stations are neighbours, how far apart they are, and how fast trains run."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise, repeat

from emurail.gtfs import shapes
from emurail.gtfs.stations import Stations, metres_between
from emurail.gtfs.trips import FeedCall, FeedTrip, Route, by_pattern
from emurail.laws.arrays import Floats
from emurail.laws.rail.model.line_layout import DOWN, LineGraph, LineTrack, Traversal
from emurail.laws.rail.model.timetable import SHORTEST_CALL

# How much longer than the straight way a way through other stations may be, if an express is to be taken to use it:
STOPPING_DETOUR = 2.0  # when some trip calls at stations between the two,
SAME_ROUTE_DETOUR = 1.3  # when its own route runs on all of that way,
SAME_MODE_DETOUR = 1.05  # and when only other routes of its mode do.
BESIDE, NEARBY = 150, 600  # Metres from a shape, for a station that it passes for certain, and one that it may.
PLAUSIBLE_SPEEDS = {"train": 160, "metro": 100, "tram": 70}  # In km/h. Rounded times may ask for more.
ROUNDING = 30  # Seconds by which a run may be slower than booked, to keep to a plausible speed.
SHORTEST_RUN = 20  # Seconds.
KMH = Fraction(1000, 3600)
SPEED_STEP, TOP_SPEED, MOST_METRES = 5, 1000, 5_000_000  # In km/h, km/h and metres.

Pair = tuple[int, int]  # Two stations, the lower first.


@dataclass
class Hop:
    """Two stations at which some trip calls one after the other."""

    metres: float  # In a straight line.
    routes: set[Route] = field(default_factory=set)
    seconds: float = math.inf  # The least time that is booked,
    time_to_run: float = math.inf  # and the least that is left when trains also stand at their stops.
    course: Floats | None = None  # From a shape.
    course_metres: float = math.inf
    has_stops_between: bool = False  # On another trip.


def _pair(one: int, other: int) -> Pair:
    return (one, other) if one < other else (other, one)


def paced_arrival(call: FeedCall, is_last: bool) -> int:
    """When a train that runs to time reaches a call."""
    return call.arrival if is_last else min(call.arrival, call.departure - SHORTEST_CALL)


class LineFinder:
    """Works out the lines of some trips. An express that skips stations runs on the lines between them."""

    def __init__(self, trips: Sequence[FeedTrip], stations: Stations, shapes_by_id: Mapping[str, Floats]) -> None:
        self._points = [stations.point(station) for station in range(len(stations.names))]
        self._hops: dict[Pair, Hop] = {}
        patterns = by_pattern(trips)
        for route, calls in patterns:
            self._add_hops(route, calls)
        # Each order of stations, the longest first, with the shape of one trip that has it.
        orders = {tuple(call.station for call in calls): group[0].row.shape for (_, calls), group in patterns.items()}
        self._orders = sorted(orders, key=len, reverse=True)
        self._note_stops_between()
        cut = set[tuple[Pair, str]]()
        for order in self._orders:
            pairs, shape = [_pair(*each) for each in pairwise(order)], orders[order]
            if shape in shapes_by_id and not cut.issuperset(zip(pairs, repeat(shape))):
                cut.update(zip(pairs, repeat(shape)))
                self._add_courses(pairs, shapes.courses(shapes_by_id[shape], [self._points[each] for each in order]))

    def _add_courses(self, pairs: Sequence[Pair], courses: Sequence[Floats | None]) -> None:
        """Keep each hop's shortest course. A trip may have been given the shape of another that goes further round."""
        for pair, course in zip(pairs, courses, strict=True):
            hop = self._hops[pair]
            if course is not None and (length := shapes.length_of(course)) < hop.course_metres:
                hop.course, hop.course_metres = course, length

    def _add_hops(self, route: Route, calls: Sequence[FeedCall]) -> None:
        for before, call in pairwise(calls):
            if (pair := _pair(before.station, call.station)) not in self._hops:
                self._hops[pair] = Hop(max(10, metres_between(*(self._points[each] for each in pair))))
            hop = self._hops[pair]
            hop.routes.add(route)
            hop.seconds = min(hop.seconds, call.arrival - before.departure)
            hop.time_to_run = min(hop.time_to_run, paced_arrival(call, call is calls[-1]) - before.departure)

    def _note_stops_between(self) -> None:
        partners = defaultdict(list)
        for one, other in self._hops:
            partners[one].append(other)
        for order in self._orders:
            positions = defaultdict(list)
            for index, station in enumerate(order):
                positions[station].append(index)
            for station, indices in positions.items():
                for other in filter(positions.__contains__, partners[station]):
                    if all(abs(here - there) > 1 for here in indices for there in positions[other]):
                        self._hops[station, other].has_stops_between = True

    def graph(self, routes_at: Mapping[int, set[Route]]) -> LineGraph:
        """The lines, with their lengths and speeds, in the order in which the longest trips run along them.

        `routes_at` gives the routes that call at each station on any date.
        """
        straight, ways = self._choose_lines()
        lines = [line._replace(metres=self._length(self._hops[line.ends])) for line in straight.lines]
        speeds, routes = [SPEED_STEP] * len(lines), [set[Route]() for _ in lines]
        for pair, way in ways.items():
            speed = _speed_for(self._hops[pair], sum(lines[each.line].metres for each in way))
            for each in way:
                speeds[each.line] = max(speeds[each.line], speed)
                routes[each.line] |= self._hops[pair].routes
        ordered: list[LineTrack] = []
        unserved = {station: own for station, own in routes_at.items() if station not in straight.leaving}
        for index, direction in self._directions(ways).items():
            ends = lines[index].ends[direction], lines[index].ends[1 - direction]
            ordered += self._split(lines[index]._replace(ends=ends, speed=speeds[index] * KMH), routes[index], unserved)
        return _with_direct_lines_quickest(ordered)

    def _choose_lines(self) -> tuple[LineGraph, dict[Pair, list[Traversal]]]:
        """Return the hops that are lines, and each hop's way along them.

        The lines are straight and have a speed of 1 m/s, so the quickest way is the shortest and seconds are metres.
        """
        straight, ways = LineGraph([]), dict[Pair, list[Traversal]]()
        for pair, hop in sorted(self._hops.items(), key=lambda item: (item[1].has_stops_between, item[1].metres)):
            way = straight.search(*pair, most_seconds=STOPPING_DETOUR * hop.metres)
            if not (way and self._runs_along(hop, way, straight)):
                way = [Traversal(len(straight.lines), DOWN)]
                straight.add(LineTrack(0, pair, round(hop.metres), Fraction(1)))
            ways[pair] = way
        return straight, ways

    def _split(self, line: LineTrack, routes: set[Route], unserved: dict[int, set[Route]]) -> Iterator[LineTrack]:
        """Cut a line at the stations on it that its routes call at only on other dates. Those leave `unserved`."""
        start, end = (self._points[station] for station in line.ends)
        cuts = {0: line.ends[0], line.metres: line.ends[1]}  # By the metres from its start.
        for station in [each for each, own in unserved.items() if not own.isdisjoint(routes)]:
            before, after = (metres_between(self._points[station], point) for point in (start, end))
            if min(before, after) > NEARBY and before + after <= SAME_MODE_DETOUR * metres_between(start, end):
                cuts.setdefault(int(round(line.metres * before / (before + after), -1)), station)
                del unserved[station]
        for near, far in pairwise(sorted(cuts)):
            yield line._replace(ends=(cuts[near], cuts[far]), metres=far - near)

    def _runs_along(self, hop: Hop, way: Sequence[Traversal], straight: LineGraph) -> bool:
        """Whether the trains of a hop take a way through other stations, and have no line of their own."""
        others = [self._hops[straight.lines[each.line].ends] for each in way]
        detour, modes = sum(each.metres for each in others) / hop.metres, {route.mode for route in hop.routes}
        if not all(any(route.mode in modes for route in each.routes) for each in others):
            return False
        is_same_route = all(each.routes & hop.routes for each in others)
        most_detour = SAME_ROUTE_DETOUR if is_same_route else SAME_MODE_DETOUR
        is_likely = hop.has_stops_between or detour <= most_detour
        if hop.course is None:
            return is_likely
        miss = max(shapes.distance_from(hop.course, self._points[straight.end_of(each)]) for each in way[:-1])
        return miss <= (NEARBY if is_likely else BESIDE)

    def _length(self, hop: Hop) -> int:
        """A line's length, to 10 m: along its shape, unless that is implausible."""
        is_plausible = hop.metres < hop.course_metres < 3 * hop.metres
        return min(MOST_METRES, int(round(hop.course_metres if is_plausible else hop.metres, -1)))

    def _directions(self, ways: Mapping[Pair, list[Traversal]]) -> dict[int, int]:
        """Choose the direction of each line that is to count as down, so that few trips change theirs on the way."""
        directions: dict[int, int] = {}
        waiting = [[*self._traversals(order, ways)] for order in self._orders]
        while waiting := [run for run in waiting if any(line not in directions for line, _ in run)]:
            run = next((run for run in waiting if any(line in directions for line, _ in run)), waiting[0])
            is_reversed = next((directions[line] != way for line, way in run if line in directions), False)
            for line, direction in run[::-1] if is_reversed else run:
                directions.setdefault(line, direction ^ is_reversed)
        return directions

    def _traversals(self, order: Sequence[int], ways: Mapping[Pair, list[Traversal]]) -> Iterator[Traversal]:
        for one, other in pairwise(order):
            way = ways[_pair(one, other)]
            yield from way if one < other else (Traversal(line, 1 - direction) for line, direction in reversed(way))


def _speed_for(hop: Hop, metres: int) -> int:
    """The speed in km/h at which the fastest train of a hop keeps its time."""
    plausible = metres / float(max(PLAUSIBLE_SPEEDS[route.mode] for route in hop.routes) * KMH)
    rounding = ROUNDING if hop.seconds < 3 * ROUNDING else 0  # On a longer run, a high speed is real.
    excused = min(plausible, hop.seconds + rounding)  # The time that it may take although less is booked.
    return _rounded_up(metres / max(hop.time_to_run, excused, SHORTEST_RUN))


def _rounded_up(metres_a_second: float) -> int:
    return min(TOP_SPEED, math.ceil(metres_a_second / KMH / SPEED_STEP) * SPEED_STEP)


def _with_direct_lines_quickest(lines: list[LineTrack]) -> LineGraph:
    """Speed up each line that a way round would beat, since a train takes the quickest way to its next stop."""
    for _ in range(5):
        graph, lines = LineGraph(lines), list(lines)
        for index, line in enumerate(graph.lines):
            way = graph.search(*line.ends, most_seconds=line.seconds + SHORTEST_RUN / 4, without=index)
            if way:
                seconds = sum(graph.lines[each.line].seconds for each in way)
                lines[index] = line._replace(speed=_rounded_up(line.metres / max(1, seconds - SHORTEST_RUN / 2)) * KMH)
        if lines == graph.lines:
            break
    return LineGraph(lines)
