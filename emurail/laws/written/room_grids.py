"""Grids of rooms. The squares are parts; the exits between them are made when they are asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from emurail.laws.drawing_helpers import COMPASS, STEPS, symbol_in
from emurail.laws.text import padded
from emurail.world.part_registry import fingerprint
from emurail.world.parts import NUMBERS, Element, Exit, Locus, Part, State, Stored, Zone, identifier, kind_of, zone_of

PLAIN = "."
SPACE = " "


@dataclass
class SquareAppearance:
    """A LEGEND entry: what one character of the map stands for."""

    name: str = ""
    description: str = ""
    attributes: Mapping[str, Stored] = field(default_factory=dict)
    wall: bool = False
    holds: Sequence[str] = ()  # Templates, or the labels of elements.


class GridExit(Exit):
    """An exit from a square to its neighbour. It is made on demand, and is not stored in the part registry."""

    kind = 20  # And the next seven: one kind for each direction.
    noun = "way between squares"


class Square(Locus):
    """One cell of a grid: a room whose label is `row,column`. `key` is its character on the map."""

    kind = 8
    noun = "square"

    def __init__(self, grid: "Grid", row: int, column: int) -> None:
        self.grid, self.row, self.column, self.key = grid, row, column, grid.lines[row][column]
        look = grid.legend[self.key]
        number = row * grid.columns + column + 1
        super().__init__(
            identifier(grid.zone.number, self.kind, number), f"{row},{column}", look.name, look.description
        )
        self.wall = look.wall
        self.open_to_all = not look.wall

    @cached_property
    def around(self) -> "dict[str, Square | None]":
        """The adjacent squares by direction, clockwise from the north. It includes walls, and None past an edge."""
        steps = ((way, *STEPS[way]) for way in self.grid.directions)
        return {way: self.grid.at(self.row + down, self.column + across) for way, across, down in steps}

    @cached_property
    def beyond(self) -> "dict[str, Square]":
        """The adjacent squares that can be walked to, by direction."""
        return {way: square for way, square in self.around.items() if square and not (square.wall or self.wall)}

    @cached_property
    def ways(self) -> list[GridExit]:
        ways = []
        for direction, square in self.beyond.items():
            ways.append(
                GridExit(self.id + (GridExit.kind + COMPASS.index(direction) - self.kind) * NUMBERS, name=direction)
            )
            ways[-1].origin, ways[-1].destination = self, square
        return ways

    @property
    def exits(self) -> Sequence[Exit]:
        return [*self.ways, *super().exits] if self.ways_out else self.ways


class Grid:
    """A rectangle of squares in one zone, with four or eight neighbours each, and edges that may wrap around."""

    def __init__(
        self, zone: Zone, lines: Sequence[str], legend: dict[str, SquareAppearance], neighbours: int, wraps: bool
    ) -> None:
        self.zone, self.lines, self.legend, self.wraps = zone, lines, legend, wraps
        self.rows, self.columns = len(lines), len(lines[0])
        self.directions = COMPASS[:: 8 // neighbours]
        self.squares = [Square(self, row, column) for row in range(self.rows) for column in range(self.columns)]

    def at(self, row: int, column: int) -> Square | None:
        if self.wraps:
            row, column = row % self.rows, column % self.columns
        return (
            self.squares[row * self.columns + column] if 0 <= row < self.rows and 0 <= column < self.columns else None
        )

    def steps_between(self, one: Square, other: Square) -> int:
        """The fewest steps from one square to another if there were no walls."""
        down, across = abs(one.row - other.row), abs(one.column - other.column)
        if self.wraps:
            down, across = min(down, self.rows - down), min(across, self.columns - across)
        return down + across if len(self.directions) == 4 else max(down, across)

    def way(self, part_id: int) -> Part | None:
        """Return the `GridExit` with this identifier, or None if this grid has none."""
        index = part_id % NUMBERS - 1
        if (
            zone_of(part_id) != self.zone.number
            or kind_of(part_id) < GridExit.kind
            or not 0 <= index < len(self.squares)
        ):
            return None
        return next((way for way in self.squares[index].ways if way.id == part_id), None)

    def state(self) -> State:
        """Return the facts for the digest that the squares' own states do not cover."""
        walls = sorted(key for key, look in self.legend.items() if look.wall)
        return {"map": fingerprint(self.lines), "walls": walls, "ways": len(self.directions), "wraps": self.wraps}

    def picture(
        self, viewer: Element | None = None, rows: int = NUMBERS, columns: int = NUMBERS, shows_hidden: bool = True
    ) -> list[str]:
        """Draw the grid as lines of text, with a legend.

        With a viewer, draw `rows` by `columns` squares around it and leave out hidden elements. By default, draw the
        whole grid with everything on it, or with all but hidden elements unless `shows_hidden`.
        """
        centre = viewer.held_by if viewer and isinstance(viewer.held_by, Square) else self.squares[0]
        meanings: dict[str, str] = {}
        lines = [
            "".join(
                padded(self._symbol(square, viewer, shows_hidden and not viewer, meanings), 2) for square in row
            ).removesuffix(" ")
            for row in self.window(centre, rows, columns)
        ]
        key = "   ".join(f"{symbol} {meaning}" for symbol, meaning in meanings.items() if meaning)
        return [*lines, "", key] if key else lines

    def window(self, centre: Square, rows: int, columns: int) -> list[list[Square]]:
        """Return at most `rows` by `columns` squares, row by row, with `centre` as near their middle as can be."""
        top = max(0, min(centre.row - rows // 2, self.rows - rows))
        left = max(0, min(centre.column - columns // 2, self.columns - columns))
        return [self._row(row)[left : left + columns] for row in range(top, min(top + rows, self.rows))]

    def _row(self, row: int) -> list[Square]:
        return self.squares[row * self.columns : (row + 1) * self.columns]

    def _symbol(self, square: Square, viewer: Element | None, shows_hidden: bool, meanings: dict[str, str]) -> str:
        if viewer and viewer.held_by is square:
            symbol, meaning = "@", "you"
        elif element := drawn_element(square, shows_hidden):
            symbol, meaning = self._symbol_of(element), element.title
        else:
            symbol = self.bare_key(square.key)
            meaning = "" if symbol == self.floor_key else square.name
        meanings.setdefault(symbol, meaning)
        return symbol

    @property
    def floor_key(self) -> str:
        """The key of a plain square: a space if the map has spaces, and otherwise a dot."""
        return SPACE if SPACE in self.legend else PLAIN

    def bare_key(self, key: str) -> str:
        """The key by which a square is drawn without what it holds: one that has the same look, or the floor's."""
        own = self.legend[key]
        if not own.holds:
            return key
        if own.attributes != self.legend[self.floor_key].attributes:
            for other, look in self.legend.items():
                if not (look.holds or look.wall) and (look.name, look.attributes) == (own.name, own.attributes):
                    return other
        return self.floor_key

    def _symbol_of(self, element: Element) -> str:
        keys = (
            key for key, look in self.legend.items() if element.template in look.holds or element.label in look.holds
        )
        own = symbol_in(element.attributes)
        return own or (next(keys, "") or (element.label or element.template or element.title).upper())[0]


def drawn_element(square: Square, shows_hidden: bool = False) -> Element | None:
    """Return the element that a map draws on a square: an agent or a visitor, before any other."""
    seen = (each for each in square.elements if shows_hidden or not each.hidden)
    return max(seen, key=lambda each: bool(each.control or each.visitor), default=None)
