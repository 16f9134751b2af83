"""The geometry for drawing described lines: where the stations lie, and the course of each track and platform.

Points are complex numbers, with x to the right and y down, in the cells of a `View`.
"""

import cmath
import math
import statistics
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import count

from emurail.laws.rail.display.courses import Course, along, unit
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.line_layout import DOWN, LineGraph, direction_of, place_of
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.world.view import outline

SPACING = 9  # The usual distance between two stations.
ROW = 7  # Between the rows of a schematic diagram.
GAP = 0.7  # Between two tracks or platforms.
PLATFORM, THROAT = 0.8, 1.0  # From the middle of a platform to its end, and from there to the line.


def _farthest(graph: LineGraph, start: int, placed: Collection[int]) -> list[int]:
    """The longest of the shortest chains of stations from `start` through those that are not placed."""
    before, reached = {start: NOWHERE}, [start]
    for station in reached:  # The loop appends to this list.
        for onward in map(graph.end_of, graph.leaving[station]):
            if onward not in before and onward not in placed:
                before[onward] = station
                reached.append(onward)
    chain = [reached[-1]]
    while chain[-1] != start:
        chain.append(before[chain[-1]])
    return chain[::-1]


def _schematic(graph: LineGraph, stations: int, points: dict[int, complex]) -> None:
    """Place the stations that are not in `points`: a long chain of each network on a row, its branches on others."""
    taken = defaultdict[float, list[tuple[float, float]]](list)  # By row: the left and the right end of each chain.
    left_edge = min((point.real for point in points.values()), default=0)
    bottom = max((point.imag for point in points.values()), default=0)

    def put(chain: list[int], origin: complex, step: int, rows: Iterable[float]) -> None:
        nonlocal bottom
        left, right = sorted((origin.real, origin.real + step * SPACING * len(chain)))
        y = next(y for y in rows if not any(left <= end and start <= right for start, end in taken[y]))
        taken[y].append((left, right))
        bottom = max(bottom, y)
        points.update({each: complex(origin.real + step * SPACING * (at + 1), y) for at, each in enumerate(chain)})

    junctions = list(points)
    for first in range(stations + 1):
        for junction in junctions:  # The loop appends to this list.
            while len(chain := _farthest(graph, junction, points)) > 1:
                here = points[junction]
                leaving = next(each for each in graph.leaving[junction] if graph.end_of(each) == chain[1])
                alike = (each for each in graph.leaving[junction] if graph.side(each) == graph.side(leaving))
                beside = next((points[end] for each in alike if (end := graph.end_of(each)) in points), here + 1)
                rows = (here.imag + ROW * sign * away for away in count(1) for sign in (1, -1))
                put(chain[1:], here, 1 if beside.real >= here.real else -1, rows)
                junctions += chain[1:]
        if first < stations and first not in points:
            terminus = first if len(graph.leaving[first]) == 1 else _farthest(graph, first, points)[-1]
            junctions = _farthest(graph, terminus, points)
            put(junctions[:: 1 if junctions[0] < junctions[-1] else -1], complex(left_edge), 1, [bottom + 2 * ROW])
        else:
            junctions = []


def _projected(graph: LineGraph, coordinates: dict[int, tuple[float, float]]) -> dict[int, complex]:
    """Project latitudes and longitudes, and put the stations that lack them between those that have them."""
    if len(set(coordinates.values())) < 2:
        return {}
    squeeze = math.cos(math.radians(statistics.fmean(latitude for latitude, _ in coordinates.values())))
    _, reference = next(iter(coordinates.values()))
    points = {
        station: complex(((longitude - reference + 180) % 360 - 180) * squeeze, -latitude)
        for station, (latitude, longitude) in coordinates.items()
    }
    spans = [abs(points[a] - points[b]) for a, b in (line.ends for line in graph.lines) if a in points and b in points]
    some = next(iter(points.values()))
    usual = statistics.median([span for span in spans if span] or [max(abs(p - some) for p in points.values()) / 2])
    points = {station: (point - some) * SPACING / usual for station, point in points.items()}
    for known in list(points):
        for first in graph.leaving[known]:
            chain, taken = [graph.end_of(first)], first.line
            while chain[-1] not in points and len(leaving := graph.leaving[chain[-1]]) == 2:
                onward = next(each for each in leaving if each.line != taken)
                chain, taken = [*chain, graph.end_of(onward)], onward.line
            if chain[-1] in points and chain[-1] != known:
                step = (points[chain[-1]] - points[known]) / len(chain)
                points |= {station: points[known] + step * number for number, station in enumerate(chain[:-1], 1)}
    return points


def _path(course: Course) -> str:
    return outline("M", *[step for point in course for step in ("L", point.real, point.imag)][1:])


class LineGeometry:
    """Stations are placed by their coordinates where they have any, and otherwise schematically."""

    def __init__(self, railway: LineRailway) -> None:
        self.layout = layout = railway.layout
        self.graph, stations = layout.graph, railway.stations_by_index
        known = {index: each.coordinates for index, each in enumerate(stations) if each.coordinates}
        self.points = _projected(self.graph, known)
        _schematic(self.graph, len(stations), self.points)
        self.axes = [self._axis(station) for station in range(len(stations))]
        # A station is drawn smaller where the next is close.
        self.sizes = [min(1, max(0.15, min(self._spans(each), default=SPACING) / 5)) for each in range(len(stations))]
        self._rows = defaultdict[float, list[float]](list)  # By y: the stations' x, in order.
        for point in sorted(self.points.values(), key=lambda point: point.real):
            self._rows[point.imag].append(point.real)
        pairs = Counter[frozenset[int]]()
        self.tracks = [self._tracks(index, pairs) for index in range(len(layout.lines))]  # By line, then by track.

    def _spans(self, station: int) -> list[float]:
        return [
            abs(self.points[self.graph.end_of(each)] - self.points[station]) for each in self.graph.leaving[station]
        ]

    def _axis(self, station: int) -> complex:
        """The direction in which trains that come in at a station's end 0 run along its platforms."""
        leaving, here = self.graph.leaving[station], self.points[station]
        ways = [unit(self.points[self.graph.end_of(each)] - here) for each in leaving]
        is_level = any(way.imag == 0 for way in ways)
        axis = 1 if is_level or not ways else unit(cmath.sqrt(sum(way * way for way in ways)))
        onward = sum((way if self.graph.side(each) else -way) for way, each in zip(ways, leaving, strict=True))
        return axis if (onward * axis.conjugate()).real >= 0 else -axis

    def _end(self, station: int, towards: complex) -> complex:
        """The direction from a station's middle to the end of its platforms that faces a point."""
        axis = self.axes[station]
        return axis if ((towards - self.points[station]) * axis.conjugate()).real >= 0 else -axis

    def platform(self, station: int, number: int) -> complex:
        """The middle of a platform's track. Platform 1 is on the left for trains that come in at end 0."""
        across = (number - (self.layout.stations[station].platforms - 1) / 2) * GAP * self.sizes[station]
        return self.points[station] + self.axes[station] * 1j * across

    def _tracks(self, index: int, pairs: Counter[frozenset[int]]) -> list[Course]:
        """The course of each track of a line. One that would lie on another line or on a station is bent aside."""
        line = self.layout.lines[index]
        start, end = (self.points[station] for station in line.ends)
        ways = self._end(line.ends[0], end), self._end(line.ends[1], start)
        middle = [
            self.points[each] + way * (PLATFORM + THROAT) * self.sizes[each]
            for each, way in zip(line.ends, ways, strict=True)
        ]
        left, right = sorted((start.real, end.real))
        row = self._rows[start.imag] if start.imag == end.imag else []
        is_crossing = bisect_right(row, left) < bisect_left(row, right)
        if bend := pairs[frozenset(line.ends)] + is_crossing:
            direction = unit(end - start)
            aside = -1j * direction * 2.5 * bend
            middle[1:1] = middle[0] + aside + direction, middle[1] + aside - direction
        pairs[frozenset(line.ends)] += 1
        gap = GAP * min(self.sizes[station] for station in line.ends)
        normals = [ways[0], *[unit(end - start)] * (len(middle) - 2), -ways[1]]
        return [
            [
                point + normal * 1j * (track - (line.tracks - 1) / 2) * gap
                for point, normal in zip(middle, normals, strict=True)
            ]
            for track in range(line.tracks)
        ]

    def platform_course(self, station: int, number: int) -> Course:
        half = self.axes[station] * PLATFORM * self.sizes[station]
        return [self.platform(station, number) - half, self.platform(station, number) + half]

    def rails(self) -> list[tuple[float, float, str]]:
        """Every track, platform and throat as an outline, with a point on it."""
        courses = [course for tracks in self.tracks for course in tracks]
        for station, track in enumerate(self.layout.stations):
            platforms = [self.platform_course(station, number) for number in range(track.platforms)]
            courses += platforms
            for line, direction in self.graph.leaving[station]:
                mouths = [course[0 if direction == DOWN else -1] for course in self.tracks[line]]
                ends = [min(course, key=lambda point: abs(point - mouths[0])) for course in platforms]
                courses += [[end, min(mouths, key=lambda mouth: abs(mouth - end))] for end in ends]
                courses += [[mouth, min(ends, key=lambda end: abs(mouth - end))] for mouth in mouths]
        return [(course[0].real, course[0].imag, _path(course)) for course in courses]

    def station_outline(self, station: int) -> tuple[float, float, str]:
        """The x and y of one corner of the area around a station's platforms, and its SVG path."""
        first, last = (self.platform_course(station, each) for each in (0, self.layout.stations[station].platforms - 1))
        edge = self.axes[station] * 1j * 0.6 * GAP * self.sizes[station]
        corners = [first[0] - edge, first[1] - edge, last[1] + edge, last[0] + edge]
        return corners[0].real, corners[0].imag, f"{_path(corners)} Z"

    def pose(self, place: int, share: float = 0.5) -> tuple[complex, complex]:
        """Where a train is that has covered a share of its place, and the direction in which it faces."""
        owner, direction = self.layout.owners[self.layout.network.cell_of(place)], direction_of(place)
        sign = 1 if direction == DOWN else -1
        if owner.line == NOWHERE:
            return self.platform(owner.station, owner.track), sign * self.axes[owner.station]
        covered = (owner.block + (share if direction == DOWN else 1 - share)) / self.layout.lines[owner.line].blocks
        point, way = along(self.tracks[owner.line][owner.track], covered)
        return point, sign * way

    def centre(self, cell: int) -> tuple[float, float]:
        point, _ = self.pose(place_of(cell, DOWN))
        return point.real, point.imag

    def route(self, places: Sequence[int]) -> str:
        """An outline along some places."""
        return _path([self.pose(place, share)[0] for place in places for share in (0, 1)])

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        points = [*self.points.values(), *(point for tracks in self.tracks for point in tracks[0])] or [0j]
        xs, ys = [point.real for point in points], [point.imag for point in points]
        return min(xs) - 4, min(ys) - 3, max(xs) + 4, max(ys) + 3
