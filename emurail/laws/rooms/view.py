"""The view that draws rooms and exits, on the web page and in images."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

from emurail.laws.drawing_helpers import STEPS, about, colour_in, figure_of, gathered
from emurail.laws.text import sentence, some, width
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
        labels = [
            Label(x, y - HALF_HEIGHT + 0.55, sentence(room.title), 15, span=5.6) for room, (x, y) in centres.items()
        ]
        labels += [_exit_label(way, start, bend) for way, (start, bend, _) in exits.items()]
        xs, ys = (
            zip(*centres.values(), *(bend for _, bend, _ in exits.values()), strict=True) if centres else ([0], [0])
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
        rows = ROWS - 1 if seen > ROWS else ROWS  # The last row may be needed for "and N more".
        for row, element in enumerate(present[:rows]):
            people = [each.title for each in element.contents if each.visitor and not each.hidden]
            caption = f"{element.title} ({some(people, 2)})" if people else element.title
            figure = figure_of(self.world, element, x, top + row * ROW_HEIGHT, 0.48)
            yield str(element.id), figure._replace(glyph="token", caption=caption)
        if seen > ROWS:
            more = f"and {seen - ROWS + 1:,} more"
            yield f"more {room.id}", Figure(x, top + (ROWS - 1) * ROW_HEIGHT, 0, "token", 0.2, GREY, caption=more)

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


def _step(start: Point, toward: Point) -> Point:
    """Return the unit vector from one point toward another."""
    length = math.dist(start, toward)
    return (toward[0] - start[0]) / length, (toward[1] - start[1]) / length


def _arrow(bend: Point, tip: Point) -> tuple[float, float, str]:
    (x, y), (across, down) = tip, _step(tip, bend)
    corners = [(x + 0.5 * across + side * down, y + 0.5 * down - side * across) for side in (0.2, -0.2)]
    return x, y, outline("M", x, y, "L", *corners[0], "L", *corners[1], "Z")


def _exit_label(way: Exit, start: Point, bend: Point) -> Label:
    """Return an exit's label. It is beside the line, on the other side from the label of the exit back."""
    across, down = _step(start, bend)
    reach = 1.4 if abs(across) > 0.9 else 0.55
    text = way.name if way.length == 1 else f"{way.name} ({way.length})"
    aside = min(1.45, 0.15 + 0.15 * width(text)) * down
    return Label(
        start[0] + reach * across + aside,
        start[1] + reach * down - 0.32 * across,
        text,
        11,
        GREY,
        span=min(2.7, 0.3 * width(text)),
    )


Slot = tuple[int, int]  # Column and row.

DIRECTIONS = STEPS | {"up": STEPS["north"], "down": STEPS["south"]}


def _nearby(slot: Slot) -> Iterator[Slot]:
    """Yield all other slots without end, the nearest first. Of equally near ones, those in the same row come first."""
    for reach in count(1):
        sides = range(-reach, reach + 1)
        ring = {step for along in sides for end in (reach, -reach) for step in ((end, along), (along, end))}
        for across, down in sorted(ring, key=lambda step: (math.hypot(*step), abs(step[1]), -step[0], -step[1])):
            yield slot[0] + across, slot[1] + down


def _connected_layout(first: Locus, ways: dict[Locus, list[tuple[Locus, Slot | None]]]) -> dict[Locus, Slot]:
    """Lay out the rooms that are connected to `first`, breadth first, with the top left corner at (0, 0)."""
    slots, taken, reached = {first: (0, 0)}, {(0, 0)}, deque([first])
    while reached:
        room = reached.popleft()
        (column, row), free = slots[room], (slot for slot in _nearby(slots[room]) if slot not in taken)
        for other, step in sorted(ways[room], key=lambda way: way[1] is None):
            if other not in slots:
                wanted = step and (column + step[0], row + step[1])
                slots[other] = wanted if wanted and wanted not in taken else next(free)
                taken.add(slots[other])
                reached.append(other)
    left, top = (min(axis) for axis in zip(*taken, strict=True))
    return {room: (column - left, row - top) for room, (column, row) in slots.items()}


def floorplan(rooms: Sequence[Locus]) -> dict[Locus, Slot]:
    """Give each room a slot. Groups of rooms that no exit connects are set side by side, in rows."""
    ways: dict[Locus, list[tuple[Locus, Slot | None]]] = {room: [] for room in rooms}
    for way in (way for room in rooms for way in room.exits if way.destination in ways):
        step = DIRECTIONS.get(way.name)
        ways[way.origin].append((way.destination, step))
        ways[way.destination].append((way.origin, step and (-step[0], -step[1])))
    slots: dict[Locus, Slot] = {}
    widest, left, top, bottom = math.ceil(math.sqrt(1.5 * len(rooms))), 0, 0, 0
    for first in (room for room in rooms if room not in slots):
        group = _connected_layout(first, ways)
        columns, rows = (max(axis) + 1 for axis in zip(*group.values(), strict=True))
        if left and left + columns > widest:
            left, top = 0, bottom
        slots |= {room: (left + column, top + row) for room, (column, row) in group.items()}
        left, bottom = left + columns, max(bottom, top + rows)
    return slots
