"""The geometry for drawing a railway: where each zone lies, and the outlines of its track."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from emurail.laws.drawing_helpers import gathered
from emurail.laws.rail.display.courses import Course
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import ROW, CellSide, GridLayout, heading_of
from emurail.world.parts import NUMBERS
from emurail.world.view import box, outline

GAP = 3  # Rows between two zones that do not meet.
STEPS = tuple((column / 2, row / 2) for row, column in tiles.OFFSETS)  # From a cell's centre to each side.
BUFFER = 0.6  # How far past the centre a dead end goes, in those steps.
LINK = 7  # How far the curve of a link is drawn out from each of its ends, in those steps.

Piece = tuple[float, float, str]  # A point, and an outline near it.
Box = tuple[int, int, int, int]  # Left, top, right and bottom.


@cache
def _pairs(code: int) -> frozenset[tuple[int, int]]:
    """The sides that a tile joins, the lesser first. A dead end joins a side to itself."""
    ways = ((tiles.opposite(h), side) for h in range(4) for side in range(4) if code & tiles.transition(h, side))
    return frozenset((min(way), max(way)) for way in ways)


def _overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def _arranged(track: GridLayout) -> dict[int, Box]:
    """Lay the zones out: each next to one that it is joined to if there is room, and otherwise below the rest."""
    ends: dict[int, list[tuple[CellSide, CellSide]]] = {zone: [] for zone in track.sizes}
    for join in track.joins:
        for here, there in (join, join[::-1]):
            ends[track.zone(here.cell)].append((here, there))
    boxes: dict[int, Box] = {}

    def put(zone: int, left: int, top: int) -> bool:
        rows, columns = track.sizes[zone]
        wanted = left, top, left + columns, top + rows
        is_free = not any(_overlap(wanted, each) for each in boxes.values())
        return is_free and bool(boxes.setdefault(zone, wanted))

    for first in (zone for zone in sorted(track.sizes) if zone not in boxes):
        put(first, 0, max((each[3] + GAP for each in boxes.values()), default=0))
        reached = deque([first])
        while reached:
            zone = reached.popleft()
            for here, there in ends[zone]:
                (row, column), (down, across) = track.position(here.cell), tiles.OFFSETS[here.side]
                other, (other_row, other_column) = track.zone(there.cell), track.position(there.cell)
                left, top = boxes[zone][0] + column + across - other_column, boxes[zone][1] + row + down - other_row
                if other not in boxes and there.side == tiles.opposite(here.side) and put(other, left, top):
                    reached.append(other)
    return boxes


class TrackGeometry:
    """The coordinates and outlines of a railway's track, in cells, with y down."""

    def __init__(self, track: GridLayout) -> None:
        self.track = track
        self.zones = _arranged(track)
        rows, columns = np.divmod(track.ids % NUMBERS, ROW)
        self.centres = np.stack([columns, rows], axis=1) + 0.5  # [cell]: x and y.
        for zone, (left, top, _, _) in self.zones.items():
            cells = track.cells_in_zone(zone)
            self.centres[cells.start : cells.stop] += left, top

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The bounding box of the track itself, since a map may have wide empty margins."""
        points = self.centres if len(self.centres) else np.zeros((1, 2))
        (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return left - 1, top - 1.5, right + 1, bottom + 1

    def centre(self, cell: int) -> tuple[float, float]:
        x, y = self.centres[cell].tolist()
        return x, y

    def name_position(self, zone: int) -> tuple[float, float]:
        """Where to write a zone's name: the point along its top or bottom that is furthest from the track."""
        (left, top, right, bottom), cells = self.zones[zone], self.track.cells_in_zone(zone)
        inset = min(7, (right - left) / 2)
        spots = np.array([(x, y) for y in (top + 1, bottom - 1) for x in np.linspace(left + inset, right - inset, 5)])
        gaps = np.abs(spots[:, None] - self.centres[cells.start : cells.stop]) / (5, 1)
        x, y = spots[gaps.max(axis=2).min(axis=1, initial=3).argmax()].tolist()
        return x, y

    @cached_property
    def _points(self) -> set[tuple[float, float]]:
        return {(x, y) for x, y in self.centres.tolist()}

    def beside(self, cells: Sequence[int]) -> tuple[float, float, bool]:
        """Where to label some cells: x, y, and whether that is above them. It takes the side with less track."""
        xs, ys = self.centres[list(cells)].T.tolist()
        middle = sum(xs) / len(xs)

        def crowding(y: float, step: int) -> int:
            around = ((middle // 1 + 0.5 + across, y + step * rows) for across in range(-3, 4) for rows in (1, 2))
            return sum(point in self._points for point in around)

        is_above = crowding(min(ys), -1) <= crowding(max(ys), 1)
        return middle, min(ys) - 0.6 if is_above else max(ys) + 0.6, is_above

    def _edge(self, end: CellSide, reach: float = 1) -> tuple[float, float]:
        (x, y), (across, down) = self.centre(end.cell), STEPS[end.side]
        return x + reach * across, y + reach * down

    def rails(self) -> list[str]:
        return gathered([*self._straights(tiles.NORTH), *self._straights(tiles.EAST), *self._bends()])

    def _straights(self, side: int) -> Iterator[Piece]:
        """Yield one line for each run of straight track along the axis of `side`."""
        codes = [code for code in set(self.track.codes.tolist()) if (side, side + 2) in _pairs(code)]
        points = self.centres[np.isin(self.track.codes, codes)]
        along = np.abs(STEPS[side])
        points = points[np.lexsort(points.T if side == tiles.EAST else points.T[::-1])]
        starts = np.flatnonzero((np.diff(points, axis=0) != 2 * along).any(axis=1)) + 1
        for run in np.split(points, starts) if len(points) else ():
            (x, y), last = (run[0] - along).tolist(), (run[-1] + along).tolist()
            yield x, y, outline("M", x, y, "L", *last)

    def _ways(self) -> Iterator[tuple[CellSide, CellSide]]:
        """Yield the two ends of each curve and dead end."""
        plain = np.isin(self.track.codes, [tiles.CODES["─"], tiles.CODES["│"], tiles.CROSSING])
        for cell in np.flatnonzero(~plain).tolist():
            pairs = sorted(_pairs(int(self.track.codes[cell])))
            yield from ((CellSide(cell, one), CellSide(cell, other)) for one, other in pairs if other - one != 2)

    def _bends(self) -> Iterator[Piece]:
        for one, other in self._ways():
            centre = self.centre(one.cell)
            onward = ("L", *self._edge(one, -BUFFER)) if one == other else ("Q", *centre, *self._edge(other))
            yield *centre, outline("M", *self._edge(one), *onward)

    def buffers(self) -> list[str]:
        pieces = []
        for end, other in self._ways():
            if end == other:
                (x, y), (down, across) = self._edge(end, -BUFFER), np.multiply(STEPS[end.side], 0.6).tolist()
                pieces.append((x, y, outline("M", x - across, y - down, "L", x + across, y + down)))
        return gathered(pieces)

    def links(self) -> list[str]:
        """The curves that connect track exits whose ends are not drawn next to each other."""
        return [
            outline("M", *self._edge(one), "C", *self._edge(one, LINK), *self._edge(other, LINK), *self._edge(other))
            for one, other in self.track.joins
            if self._edge(one) != self._edge(other)
        ]

    def link_course(self, one: CellSide, other: CellSide) -> Course:
        """The points along the link from one cell to the next. There are none if the two are drawn side by side."""
        if self._edge(one) == self._edge(other):
            return []
        ends = self._edge(one), self._edge(one, LINK), self._edge(other, LINK), self._edge(other)
        a, b, c, d = (complex(*each) for each in ends)
        shares = (step / 12 for step in range(13))
        return [(1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d for t in shares]

    def cell_course(self, start: CellSide, side: int, first: float, last: float) -> Course:
        """The points along a cell's track from `start` to another side, between two shares of the way."""
        a, b, c = (
            complex(*each)
            for each in (self._edge(start), self.centre(start.cell), self._edge(start._replace(side=side)))
        )
        steps = 1 if side == tiles.opposite(start.side) else 4
        shares = (first + (last - first) * step / steps for step in range(steps + 1))
        return [(1 - t) ** 2 * a + 2 * t * (1 - t) * b + t**2 * c for t in shares]

    def bridges(self) -> tuple[list[str], list[str], list[str]]:
        """The outlines of the bridges' decks, their parapets, and their upper lines, which run east and west."""
        decks, parapets, lines = [], [], []
        for x, y in self.centres[self.track.bridges].tolist():
            decks.append((x, y, box(x - 0.5, y - 0.36, x + 0.5, y + 0.36)))
            lines.append((x, y, outline("M", x - 0.5, y, "L", x + 0.5, y)))
            for edge, wing in ((y - 0.36, y - 0.54), (y + 0.36, y + 0.54)):
                steps = "M", x - 0.68, wing, "L", x - 0.5, edge, "L", x + 0.5, edge, "L", x + 0.68, wing
                parapets.append((x, y, outline(*steps)))
        return gathered(decks), gathered(parapets), gathered(lines)

    def platform(self, cell: int) -> Piece:
        """The outline of a platform. It lies along the track, and is longer than a cell."""
        x, y = self.centre(cell)
        pairs = _pairs(int(self.track.codes[cell]))
        is_upright, is_level = (all(side % 2 == axis for pair in pairs for side in pair) for axis in (0, 1))
        wide, high = 0.95 if is_level else 0.48, 0.95 if is_upright else 0.48
        return x, y, box(x - wide, y - high, x + wide, y + high, 0.15)

    def route(self, places: Sequence[int]) -> str:
        """The outline of a route, from the centre of its first place to the centre of its last."""
        steps: list[str | float] = []
        is_joined = False
        for place, following in zip(places, [*places[1:], NOWHERE], strict=True):
            cell, exits = self.track.network.cell_of(place), self.track.exits[place].tolist()
            entry = CellSide(cell, tiles.opposite(heading_of(place)))
            steps += ["M", *(self._edge(entry) if is_joined else self.centre(cell))]
            is_joined = following != NOWHERE and following in exits  # A long train that changes ends skips some.
            if not is_joined:
                steps += ["L", *self.centre(cell)]
            else:
                steps += ["Q", *self.centre(cell), *self._edge(CellSide(cell, exits.index(following)))]
        return outline(*steps)
