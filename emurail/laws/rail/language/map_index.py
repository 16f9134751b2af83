"""The cells that a world's maps draw, and how the files refer to them."""

import re

import numpy as np

from emurail.language.diagnostics import MapPosition, SourceLocation
from emurail.language.load_context import Reading, indefinite
from emurail.language.parser import Drawing
from emurail.language.schema import Item
from emurail.laws.rail.language.schema import Position
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import LARGEST_SIDE, ROW, cell_id, find_cells
from emurail.laws.rail.model.parts import Cell, Station
from emurail.world.part_registry import NoSuchPart
from emurail.world.parts import NUMBERS, Part, Zone, zone_of

MOST_CELLS = 2**21
BLANKS = ". \xa0"
DRAWN = re.compile(f"[^{BLANKS}]")


class MapIndex:
    """The cells in the `MAP`s of a world that is being loaded. It resolves references to them, and locates errors."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.problems = reading.problems
        self.drawings: dict[int, Drawing] = {}  # By zone number.
        self.sizes: dict[int, tuple[int, int]] = {}
        self.unread: set[int] = set()  # Zones whose map has a fault, which would only be reported over and over.
        self._count_cells()
        ids: list[int] = []
        self.characters: list[str] = []
        for zone in sorted(reading.zones, key=lambda zone: zone.id):
            entry = reading.zones[zone]
            if "MAP" in entry:
                self._read(zone, entry["MAP"], ids)
            elif entry.flawed:
                self.unread.add(zone.number)
        self.ids = np.array(ids, np.int64)

    def _count_cells(self) -> None:
        """Refuse a world with too many cells, before any time is spent on reading them."""
        cells = 0
        for drawing in (entry["MAP"] for entry in self.reading.zones.values() if "MAP" in entry):
            for row, line in enumerate(drawing.lines[:LARGEST_SIDE]):
                cells += min(len(line) - sum(map(line.count, BLANKS)), LARGEST_SIDE)
                if cells > MOST_CELLS:
                    self.problems.add(drawing.at(row, 0), f"a world may have at most {MOST_CELLS:,} cells of track")
                    self.problems.raise_any()

    def _read(self, zone: Zone, drawing: Drawing, ids: list[int]) -> None:
        rows, columns = len(drawing.lines), max(map(len, drawing.lines), default=0)
        if max(rows, columns) > LARGEST_SIDE:
            message = f"this map is {rows} by {columns}, and a side may be at most {LARGEST_SIDE}"
            self.problems.add(drawing.spot, message, "Split it into zones.")
            self.unread.add(zone.number)
            return
        self.drawings[zone.number], self.sizes[zone.number] = drawing, (rows, columns)
        for row, line in enumerate(drawing.lines):
            first = cell_id(zone.number, row, 0)
            for found in DRAWN.finditer(line):
                if found[0] in tiles.CODES or found[0] in tiles.KEYBOARD:
                    ids.append(first + found.start())
                    self.characters.append(found[0])
                else:
                    self._reject(found[0], drawing.at(row, found.start()), drawing.pin(row, found.start()))
                    self.unread.add(zone.number)

    def _reject(self, character: str, spot: SourceLocation, pin: MapPosition) -> None:
        if character == "\t":
            self.problems.add(spot, "a tab inside a map has no fixed width", "Use dots or spaces for empty cells.", pin)
        else:
            hint = "Draw with - | + or the exact track characters, and with dots or spaces for empty cells."
            self.problems.add(spot, f"{character!r} is not a track character", hint, pin)

    def index(self, part_id: int) -> int:
        return int(find_cells(self.ids, np.array([part_id]))[0])

    def zone(self, cell: int) -> int:
        return zone_of(int(self.ids[cell]))

    def position(self, cell: int) -> Position:
        return Position("", *divmod(int(self.ids[cell]) % NUMBERS, ROW))

    def spot(self, cell: int) -> SourceLocation:
        """Where a cell's character is in the source file."""
        return self.drawings[self.zone(cell)].at(*self.position(cell)[1:])

    def pin(self, cell: int) -> MapPosition:
        """A cell's position on its map, for an error message to show."""
        return self.drawings[self.zone(cell)].pin(*self.position(cell)[1:])

    def cell(self, item: Item, home: Zone) -> int | None:
        """The one cell that a value stands for; None, with a problem noted, if it stands for none."""
        cells = self.cells(item, home)
        if len(cells) > 1:
            self.problems.add(item.spot, f"{item.value} has several platforms", "Give one cell, as row,column.")
        return cells[0] if len(cells) == 1 else None

    def cells(self, item: Item, home: Zone) -> tuple[int, ...]:
        """The cells that a position, a cell's label or a station's label stands for."""
        if isinstance(item.value, Position):
            return self._at(item.value, item.spot, home)
        if str(item.value).isdecimal() and len(item.value) < 19 and (index := self.index(int(item.value))) >= 0:
            return (index,)
        part = self.reading.resolve(item, home, Part, "station or cell")
        if isinstance(part, Station):
            return part.platforms
        if isinstance(part, Cell):
            return (index,) if (index := self.index(part.id)) >= 0 else ()
        if part:
            self.problems.add(item.spot, f"{item.value} is {indefinite(part.noun)}, not a station or a cell")
        return ()

    def _at(self, position: Position, spot: SourceLocation, home: Zone) -> tuple[int, ...]:
        number = home.number
        if position.zone:
            try:
                number = self.reading.world.parts.find_zone(position.zone).number
            except NoSuchPart as error:
                self.problems.add(spot, error.problem, error.hint())
                return ()
        elif number not in self.sizes and len(self.sizes) == 1 and number not in self.unread:
            number = next(iter(self.sizes))
        if number not in self.sizes:
            if number not in self.unread:
                hint = "Draw one, or name the zone that has the cell: valley.3,14."
                self.problems.add(spot, f"zone {self.reading.world.parts.zones[number].label} has no MAP", hint)
            return ()
        (rows, columns), (_, row, column) = self.sizes[number], position
        inside = row < rows and column < columns
        if inside and (index := self.index(cell_id(number, row, column))) >= 0:
            return (index,)
        if number not in self.unread:
            hint = f"Cells are row,column, from 0,0 to {rows - 1},{columns - 1}."
            if max(row, column) < LARGEST_SIDE and self.index(cell_id(number, column, row)) >= 0:
                hint += f" Did you mean {column},{row}?"
            if inside:
                self.problems.add(
                    spot, f"there is no track at {position}", hint, self.drawings[number].pin(row, column)
                )
            else:
                self.problems.add(spot, f"{position} is off the map", hint)
        return ()
