"""Building a `GridLayout` from the maps' characters, the `CELL` blocks and the exits that join track."""

import numpy as np

from emurail.language.load_context import Definition
from emurail.language.schema import Entry, Item
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.language.map_index import MapIndex
from emurail.laws.rail.language.schema import OPEN_ENDS, Position
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import CellSide, GridLayout, neighbours
from emurail.laws.rail.model.parts import Cell, TrackExit
from emurail.world.part_registry import NoSuchPart
from emurail.world.parts import Zone, kind_of

SIDES = np.arange(4)
# The tile that a keyboard character becomes, by the set of sides on which it is met, as bits.
KEYBOARD_TILES = np.array(
    [tiles.joining(*(side for side in range(4) if met >> side & 1)) for met in range(15)] + [tiles.CROSSING]
)


class TrackReader:
    """Reads the track in two steps, `read_cells` and `lay`.

    Stations are declared between the two, because they may name cells, and exits may name both.
    """

    def __init__(self, map_index: MapIndex) -> None:
        self.map_index = map_index
        self.reading = map_index.reading
        self.problems = map_index.problems
        # A keyboard character has the code 0 until its neighbours settle it.
        self.codes = np.array([tiles.CODES.get(character, 0) for character in map_index.characters], np.int64)
        self.bridges = np.array([character == tiles.BRIDGE for character in map_index.characters], bool)
        self.faulty = False

    def read_cells(self) -> None:
        for zone, entry in self.reading.definitions["CELL"]:
            cell = self.map_index.cell(entry.item("AT"), zone) if "AT" in entry else None
            part_id = (
                self.reading.world.parts.new_id(zone, TrackExit) if cell is None else int(self.map_index.ids[cell])
            )
            if part_id in self.reading.spots:
                hint = f"The first is at {self.reading.spots[part_id]}. Keep one."
                self.problems.add(entry.spot, f"the cell {entry['AT']} is defined twice", hint)
                continue
            if cell is not None and self.map_index.zone(cell) != zone.number:
                zone = self.reading.world.parts.zones[self.map_index.zone(cell)]
            if cell is None:  # Its fault has been noted, and attributes such as closed need track to act on.
                entry = Entry(entry.name, entry.spot, entry.label)
            if entry.label or any(name in entry for name in ("NAME", "DESCRIPTION", "ATTRIBUTES")):
                self.reading.register(Cell(part_id), zone, entry)
            self.reading.spots[part_id] = entry.spot
            if cell is not None and "TILE" in entry:
                self.codes[cell], self.bridges[cell] = entry["TILE"]
            if cell is not None and "BRIDGE" in entry:
                self.bridges[cell] = entry["BRIDGE"]

    def lay(self, allow_open_ends: bool) -> GridLayout:
        """Work out the tile of each `-`, `|` and `+` from its neighbours, join the exits, and build the layout."""
        reach = self._reach()
        beside = neighbours(self.map_index.ids)
        met = reach & (beside != NOWHERE) & reach[beside, (SIDES + 2) % 4]
        joins = [join for zone, entry in self._take_track_exits() if (join := self._join(zone, entry, reach, met))]

        for cell in np.flatnonzero(self.codes == 0).tolist():
            self._check_keyboard_cell(cell, met[cell].tolist(), beside[cell].tolist())
        codes = np.where(self.codes == 0, KEYBOARD_TILES[met @ (1 << SIDES)], self.codes)
        track = GridLayout(self.map_index.ids, codes, self.bridges, joins, self.map_index.sizes)
        if allow_open_ends:
            return track
        for cell, side in track.open_ends():
            hint = f"Continue it, end it with a dead end, join it with an EXIT, or write ALLOW {OPEN_ENDS} in WORLD."
            self._fault(cell, f"leads nowhere to the {tiles.HEADINGS[side]}", hint)
        return track

    def _fault(self, cell: int, what: str, hint: str) -> None:
        self.faulty = True
        if self.map_index.zone(cell) not in self.map_index.unread:
            message = f"the track at {self.map_index.position(cell)} {what}"
            self.problems.add(self.map_index.spot(cell), message, hint, self.map_index.pin(cell))

    def _reach(self) -> np.typing.NDArray[np.bool_]:
        """`[cell, side]`: whether a cell could meet a neighbour on that side."""
        drawn = list(zip(self.codes.tolist(), self.map_index.characters, strict=True))
        sides = {(code, key): tiles.arms(code) if code else tiles.KEYBOARD[key] for code, key in set(drawn)}
        flags = {key: [side in reached for side in range(4)] for key, reached in sides.items()}
        return np.array([flags[key] for key in drawn], bool).reshape(-1, 4)

    def _check_keyboard_cell(self, cell: int, met: list[bool], beside: list[int]) -> None:
        character = self.map_index.characters[cell]
        if not any(met):
            self._fault(cell, "leads nowhere: it meets no other track", "Lines meet end to end, or at a +.")
        elif character == "+" and sum(met) == 1:
            self._fault(cell, "leads nowhere: a + needs two neighbours", "End a line with - or |.")
        elif character != "+" and sum(met) == 1 and beside[tiles.opposite(met.index(True))] != NOWHERE:
            message = f"the track at {self.map_index.position(cell)} is a dead end, though it touches other track"
            hint = "To join the two, draw a + where they meet."
            self.problems.warn(self.map_index.spot(cell), message, hint, self.map_index.pin(cell))

    def _take_track_exits(self) -> list[Definition]:
        """Remove the exits that have a cell at either end from the world's ordinary exits, and return them."""
        taken: list[Definition] = []
        walked: list[Definition] = []
        for zone, entry in self.reading.definitions["EXIT"]:
            is_track = any(self._is_cell(item, zone) for item in (*entry.all("FROM"), *entry.all("TO")))
            (taken if is_track else walked).append(Definition(zone, entry))
            if not is_track and "HEADING" in entry:
                self.problems.add(entry.where("HEADING"), "only an exit between two cells takes a HEADING")
        self.reading.definitions["EXIT"] = walked
        return taken

    def _is_cell(self, item: Item, zone: Zone) -> bool:
        if isinstance(item.value, Position):
            return True
        try:
            return isinstance(self.reading.world.parts.find(item.value, zone), Cell)
        except NoSuchPart:
            return bool(item.value.isdecimal() and len(item.value) < 19 and kind_of(int(item.value)) == Cell.kind)

    def _join(
        self, zone: Zone, entry: Entry, reach: np.typing.NDArray[np.bool_], met: np.typing.NDArray[np.bool_]
    ) -> tuple[CellSide, CellSide] | None:
        if entry.get("LENGTH", 1) != 1:
            self.problems.add(entry.where("LENGTH"), "a track exit has the length 1", "Draw more track to lengthen it.")
        ends: list[CellSide] = []
        for name in ("FROM", "TO"):
            cell = self.map_index.cell(entry.item(name), zone) if name in entry else None
            if cell is None:
                self.faulty = True
                return None
            wanted = tiles.opposite(ends[0].side) if ends else entry.get("HEADING")
            side = self._open_side(entry, name, cell, np.flatnonzero(reach[cell] & ~met[cell]).tolist(), wanted)
            if side is None:
                self.faulty = True
                return None
            ends.append(CellSide(cell, side))
        if ends[0].cell == ends[1].cell:
            self.problems.add(entry.where("TO"), "a track exit cannot join a cell to itself")
            return None
        met[ends[0]] = met[ends[1]] = True
        join = self.reading.declare(TrackExit, zone, entry)
        join.ends = ends[0], ends[1]
        return join.ends

    def _open_side(self, entry: Entry, name: str, cell: int, sides: list[int], wanted: int | None) -> int | None:
        if wanted in sides:
            return wanted
        if len(sides) == 1 and (name == "TO" or wanted is None):
            return sides[0]
        subject = f"the track at {self.map_index.position(cell)}"
        if not sides:
            hint = "A track exit starts and ends where a line stops short: at a straight or a curve, not a dead end."
            self.problems.add(entry.where(name), f"{subject} has no open end", hint, self.map_index.pin(cell))
        else:
            options = " and ".join(tiles.HEADINGS[side] for side in sides)
            hint = "Give the HEADING with which a train leaves FROM, or draw one more cell of straight track."
            self.problems.add(entry.where(name), f"{subject} is open to the {options}", hint, self.map_index.pin(cell))
        return None
