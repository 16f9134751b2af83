"""The view that draws rooms and exits, on the web page and in images."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from functools import cached_property

from emurail.laws.drawing_helpers import about, colour_in, figure_of, gathered
from emurail.laws.rooms.floorplan import floorplan
from emurail.laws.text import sentence, some, truncated, width
from emurail.world.parts import Element, Exit, Locus
from emurail.world.view import (
    BLUE,
    GREEN,
    GREY,
    RED,
    WHITE,
    Details,
    Figure,
    Key,
    Label,
    Moment,
    Scenery,
    Shape,
    Style,
    View,
    box,
    outline,
)
from emurail.world.world import World

HALF_WIDTH, HALF_HEIGHT = 3.0, 2.0  # The size of a room, from its centre.
ACROSS, DOWN = 9.0, 6.0  # The distance between the centres of adjacent rooms.
ROWS, ROW_HEIGHT = 4, 0.72  # The rows in a room's list of contents, and the height of each.
NAME_COLUMNS, NAME_HEIGHT = 20, 0.62  # The characters in a line of a room's name, and the height of a line.
EXIT_COLUMNS, EXIT_HEIGHT = 13, 0.45  # The same for the name of an exit.
MOST_LINES = 3  # Of a name.
LEGEND = (Key("token", GREEN, "a person"), Key("token", BLUE, "has a controller"), Key("cross", RED, "a closed exit"))

Point = tuple[float, float]


class RoomsView(View):
    """Draws rooms as boxes that list their contents, and exits as lines between them."""

    def __init__(self, world: World, rooms: Sequence[Locus]) -> None:
        self.world, self._rooms = world, rooms
        self.is_minor = len(rooms) < 2

    @cached_property
    def _centres(self) -> dict[Locus, Point]:
        return {room: (column * ACROSS, row * DOWN) for room, (column, row) in floorplan(self._rooms).items()}

    @cached_property
    def _names(self) -> dict[Locus, list[str]]:
        """The lines of each room's name."""
        return {room: _wrapped(sentence(room.title), NAME_COLUMNS) for room in self._rooms}

    @cached_property
    def _exits(self) -> dict[Exit, tuple[Point, Point, Point]]:
        """The curve of each exit: its start, its control point and its end."""
        ways = (way for room in self._rooms for way in room.exits if way.destination is not room)
        return {way: self._curve(way) for way in ways if way.destination in self._centres}

    def _curve(self, way: Exit) -> tuple[Point, Point, Point]:
        start, end = self._centres[way.origin], self._centres[way.destination]
        (x, y), (far_x, far_y) = sorted([start, end])
        across, down = far_x - x, far_y - y
        # A long exit curves, or it would seem to pass through the rooms in between.
        bow = 0 if across <= ACROSS and abs(down) <= DOWN else 0.9 * DOWN / math.hypot(across, down)
        bend = x + across / 2 - 1.5 * bow * down, y + down / 2 + bow * across
        return _on_wall(start, bend), bend, _on_wall(end, bend)

    def scenery(self) -> Scenery:
        centres, exits = self._centres, self._exits
        floors: dict[str, list[tuple[float, float, str]]] = {}
        for room, (x, y) in centres.items():
            floor = box(x - HALF_WIDTH, y - HALF_HEIGHT, x + HALF_WIDTH, y + HALF_HEIGHT, 0.3)
            floors.setdefault(colour_in(room.attributes) or WHITE, []).append((x, y, floor))
        lines = ((*start, outline("M", *start, "Q", *bend, *end)) for start, bend, end in exits.values())
        joined = {(way.origin, way.destination) for way in exits}
        arrows = (_arrow(*curve[1:]) for way, curve in exits.items() if (way.destination, way.origin) not in joined)
        shapes = [
            Shape(gathered(lines), [Style("#aab2ba", 0.08, 1.2)]),
            Shape(gathered(arrows), [Style(GREY)]),
            *(
                Shape(gathered(pieces), [Style(WHITE), Style(colour, opacity=0.3), Style(GREY, 0.04, 1)])
                for colour, pieces in floors.items()
            ),
        ]
        labels = [label for room, centre in centres.items() for label in _name_labels(self._names[room], *centre)]
        labels += [label for way, (start, bend, _) in exits.items() for label in _exit_labels(way, start, bend)]
        xs, ys = (
            zip(*centres.values(), *(_middle(*curve) for curve in exits.values()), strict=True)
            if centres
            else ([0], [0])
        )
        bounds = (
            min(xs) - HALF_WIDTH - 0.5,
            min(ys) - HALF_HEIGHT - 0.5,
            max(xs) + HALF_WIDTH + 0.5,
            max(ys) + HALF_HEIGHT + 0.5,
        )
        return Scenery("Rooms", bounds, shapes, labels, stride=4 * ACROSS, closest=50)

    def _listed(self, room: Locus) -> Iterator[tuple[str, Figure]]:
        """Yield the figures that list a room's contents. Hidden elements come last, so omitting them leaves no gap."""
        present = sorted(room.elements, key=lambda each: (each.hidden, not each.visitor, not each.is_alive))
        seen = sum(not each.hidden for each in present)
        x, top = self._centres[room][0] - HALF_WIDTH + 0.55, self._centres[room][1] - HALF_HEIGHT + 1.3
        more_lines = len(self._names[room]) - 1  # Each further line of the name takes the place of a row.
        top, room_for = top + more_lines * NAME_HEIGHT, ROWS - more_lines
        rows = room_for - 1 if seen > room_for else room_for  # The last row may be needed for "and N more".
        for row, element in enumerate(present[:rows]):
            people = [each.title for each in element.contents if each.visitor and not each.hidden]
            caption = f"{element.title} ({some(people, 2)})" if people else element.title
            figure = figure_of(self.world, element, x, top + row * ROW_HEIGHT, 0.48)
            yield str(element.id), figure._replace(glyph="token", caption=caption)
        if seen > room_for:
            more = f"and {seen - rows:,} more"
            yield f"more {room.id}", Figure(x, top + rows * ROW_HEIGHT, 0, "token", 0.2, GREY, caption=more)

    def moment(self) -> Moment:
        figures = {key: figure for room in self._rooms if room.contents for key, figure in self._listed(room)}
        for way, (start, _, _) in self._exits.items():
            if way.is_closed:
                figures[f"closed {way.id}"] = Figure(*start, 0, "cross", 0.5, RED)
        return Moment(figures, legend=LEGEND)

    def details(self, element: Element) -> Details | None:
        if element.held_by not in self._centres or element.held_by is None:
            return None
        return Details([f"In {element.held_by.title}.", *about(self.world, element)])


def _on_wall(centre: Point, toward: Point) -> Point:
    """Return where a line from a room's centre toward a point crosses the room's wall."""
    across, down = toward[0] - centre[0], toward[1] - centre[1]
    share = 1 / max(abs(across) / HALF_WIDTH, abs(down) / HALF_HEIGHT)
    return centre[0] + share * across, centre[1] + share * down


def _middle(start: Point, bend: Point, end: Point) -> Point:
    """Return the point halfway along a quadratic curve."""
    return (start[0] + 2 * bend[0] + end[0]) / 4, (start[1] + 2 * bend[1] + end[1]) / 4


def _step(start: Point, toward: Point) -> Point:
    """Return the unit vector from one point toward another."""
    length = math.dist(start, toward)
    return (toward[0] - start[0]) / length, (toward[1] - start[1]) / length


def _arrow(bend: Point, tip: Point) -> tuple[float, float, str]:
    (x, y), (across, down) = tip, _step(tip, bend)
    corners = [(x + 0.5 * across + side * down, y + 0.5 * down - side * across) for side in (0.2, -0.2)]
    return x, y, outline("M", x, y, "L", *corners[0], "L", *corners[1], "Z")


def _wrapped(text: str, columns: int) -> list[str]:
    """Break a name into at most `MOST_LINES` lines. They are up to half as long again as `columns` if need be."""
    text = truncated(text, 2 * MOST_LINES * columns)
    per_column = len(text) / max(1, width(text))  # Some characters take two columns.
    for most in range(columns, columns * 3 // 2 + 1):
        lines = textwrap.wrap(text, max(1, int(most * per_column)))
        if len(lines) <= MOST_LINES:
            return lines or [""]
    return [*lines[: MOST_LINES - 1], f"{lines[MOST_LINES - 1]}…"]


def _span(line: str, lines: Sequence[str], span: float, columns: int = 1) -> float:
    """The span that gives a line the same size of letters as the others. `span` is to hold at least `columns`."""
    widest = max(columns, *map(width, lines))
    return round(span * max(1, len(line)) / widest, 3)


def _name_labels(lines: Sequence[str], x: float, y: float) -> Iterator[Label]:
    """Yield the labels of a room's name, at the top of the room whose centre is `x`, `y`."""
    columns = 16 if len(lines) > 1 else 13  # With fewer, the letters would be too tall for their lines.
    for row, line in enumerate(lines):
        yield Label(x, y - HALF_HEIGHT + 0.55 + row * NAME_HEIGHT, line, 15, span=_span(line, lines, 5.6, columns))


def _exit_labels(way: Exit, start: Point, bend: Point) -> Iterator[Label]:
    """Yield the labels of an exit's name. They are beside the line, on the other side from those of the exit back."""
    across, down = _step(start, bend)
    lines = _wrapped(way.name if way.length == 1 else f"{way.name} ({way.length})", EXIT_COLUMNS)
    span, more = min(2.7, 0.3 * max(map(width, lines))), (len(lines) - 1) * EXIT_HEIGHT / 2
    reach = 1.4 if abs(across) > 0.9 else 0.55 + more + abs(across)
    x = start[0] + reach * across + (0.15 + span / 2) * (down if abs(across) > 0.9 else math.copysign(1, down))
    y = start[1] + reach * down - (0.32 + more) * across
    for row, line in enumerate(lines):
        yield Label(x, y - more + row * EXIT_HEIGHT, line, 11, GREY, span=_span(line, lines, span))
