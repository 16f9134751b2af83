"""The builder's commands `lay`, `lift` and the like, which change a zone's drawn track."""

import re
from collections.abc import Sequence
from itertools import pairwise

from emurail.errors import EmurailError
from emurail.language.editable_world import Clause, WorldDraft
from emurail.language.editing_hooks import Edit
from emurail.language.value_formatting import text_block
from emurail.laws.rail.language.schema import POSITION
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import LARGEST_SIDE, cell_id
from emurail.laws.rail.model.parts import TrackExit
from emurail.laws.rail.model.tiles import Square, arms, beside, joining, opposite, towards
from emurail.laws.text import counted
from emurail.world.part_registry import folded
from emurail.world.parts import Zone, zone_of


def _with_arm(code: int, side: int, toe: int | None = None) -> int:
    """A tile with one more arm, which leads straight on if it can, or else to `toe`. 0 if no tile is like that."""
    there = arms(code)
    if side in there:
        return code
    if len(there) < 2:
        return joining(side, *there)
    liked = (opposite(side), toe, tiles.WEST, tiles.NORTH, tiles.EAST, tiles.SOUTH)
    options = (code | joining(side, other) for other in liked if other is not None and other in there)
    return next((option for option in options if option in tiles.CHARACTERS), 0)


def _with_way(code: int, one: int, other: int) -> int:
    """A tile on which a train can also pass between two sides. 0 if no tile is like that."""
    if len(there := arms(code)) == 1:
        return _with_arm(joining(one, other), there[0])
    wider = code | joining(one, other)
    return wider if wider == code or wider in tiles.CHARACTERS else 0


def _without_arm(code: int, side: int) -> int:
    """A tile with its arm on one side removed. 0 if nothing is left."""
    left = [arm for arm in arms(code) if arm != side]
    code &= ~joining(side)
    for arm in left:
        code &= ~joining(side, arm)
    for arm in left:  # One that led only to the lost side has to lead somewhere else.
        code = _with_arm(code, arm)
    return code


class EditableMap:
    """A zone's map as a dict of tiles that can be changed, and then written back into the zone's definition.

    An *arm* is a side of a tile that track reaches.
    """

    def __init__(self, zone: Clause) -> None:
        self.zone = zone
        self.lines = zone.value("MAP").strip('"').split()  # A save draws every square, and with no spaces.
        self.cells = {cell.value("AT"): cell for cell in zone.all("CELL")}
        self.codes: dict[Square, int] = {}
        self.bridges: set[Square] = set()
        for row, line in enumerate(self.lines):
            for column, character in enumerate(line):
                if character != tiles.EMPTY:
                    self.codes[row, column] = tiles.CODES.get(character) or int(
                        self.cells[f"{row},{column}"].value("TILE"), 16
                    )
                if character == tiles.BRIDGE:
                    self.bridges.add((row, column))
        self.before, self._bridges_before = dict(self.codes), set(self.bridges)

    def changed(self) -> list[Square]:
        squares = {square for square, _ in self.codes.items() ^ self.before.items()}
        return sorted(squares | (self.bridges ^ self._bridges_before))

    def character(self, square: Square) -> str:
        return tiles.character(self.codes[square], square in self.bridges) if square in self.codes else tiles.EMPTY

    def has_arm(self, square: Square, side: int) -> bool:
        return side in arms(self.codes.get(square, 0))

    def is_open(self, square: Square, side: int) -> bool:
        """Whether a square has an arm on this side that its neighbour does not meet."""
        return self.has_arm(square, side) and not self.has_arm(beside(square, side), opposite(side))

    def lay(self, run: Sequence[Square]) -> None:
        """Lay track along a run of adjacent squares, making switches where it meets other track."""
        steps = [towards(*pair) for pair in pairwise(run)]
        if not steps:
            raise EmurailError("A run of track has at least two cells.")
        for square, (before, after) in zip(run[1:], pairwise(steps), strict=False):
            self._put(square, _with_way(self.codes.get(square, 0), opposite(before), after))
        # A branch leaves a line in the direction in which it goes on, as a loop or a siding does.
        for square, away in ((run[0], steps), (run[-1], [opposite(step) for step in reversed(steps)])):
            toe = next((opposite(step) for step in away if step != away[0]), None)
            self._put(square, _with_arm(self.codes.get(square, 0), away[0], toe))

    def set_tile(self, square: Square, code: int, bridge: bool) -> None:
        """Set one tile, and add or remove its neighbours' arms to match. An empty neighbour becomes a dead end."""
        was = arms(self.codes.get(square, 0))
        self.codes[square] = code
        self.bridges = self.bridges | {square} if bridge else self.bridges - {square}
        for side in range(4):
            other = beside(square, side)
            if side not in was and self.is_open(square, side) and min(other) >= 0:
                self._put(other, _with_arm(self.codes.get(other, 0), opposite(side)))
            elif side in was and not self.has_arm(square, side):
                self.cut(other, opposite(side))

    def lift(self, run: Sequence[Square]) -> None:
        """Remove the track along a run of squares. Where other track meets the run, only the run's own arms go."""
        along: dict[Square, set[int]] = {square: set() for square in run}
        for one, other in pairwise(run):
            along[one].add(towards(one, other))
            along[other].add(towards(other, one))
        loose = []
        for square, sides in along.items():
            there = set(arms(self.codes.get(square, 0)))
            is_shared = sides and (len(there) > 2 or not sides & there)
            loose += [(square, side) for side in sorted(sides & there if is_shared else there)]
        for square, side in loose:
            self.cut(square, side)
            self.cut(beside(square, side), opposite(side))

    def open(self, square: Square) -> None:
        """Make a dead end a straight."""
        if len(there := arms(self.codes.get(square, 0))) == 1:
            self.codes[square] = joining(there[0], opposite(there[0]))

    def cut(self, square: Square, side: int) -> None:
        """Remove a square's arm on one side, if it has one."""
        if self.has_arm(square, side):
            self.bridges.discard(square)
            if code := _without_arm(self.codes.pop(square), side):
                self.codes[square] = code

    def _put(self, square: Square, code: int) -> None:
        if not code:
            hint = "Meet it from another side, or at another cell."
            raise EmurailError(
                "No tile joins that to the {} at {},{}. {}".format(self.character(square), *square, hint)
            )
        if code != self.codes.get(square):
            self.bridges.discard(square)
        self.codes[square] = code

    def write(self) -> None:
        """Put the map back into its zone, as large as it needs to be."""
        changed = self.changed()
        rows = max([len(self.lines), *(row + 1 for row, _ in changed)])
        columns = max([*map(len, self.lines), *(column + 1 for _, column in changed)], default=0)
        grid = [list(line.ljust(columns, tiles.EMPTY)) for line in [*self.lines, *[""] * (rows - len(self.lines))]]
        for row, column in changed:
            grid[row][column] = self.character((row, column))
            if cell := self.cells.get(f"{row},{column}"):
                cell.unset("TILE", "BRIDGE")
        if changed:
            self.zone.set("MAP", text_block(map("".join, grid)))


LAY = "lay ROW,COLUMN to ROW,COLUMN [to ...] | lay ROW,COLUMN TILE"
LIFT = "lift ROW,COLUMN [to ROW,COLUMN ...]"
TILES = {**tiles.CODES, "-": tiles.CODES["─"], "|": tiles.CODES["│"], "+": tiles.CROSSING, "bridge": tiles.CROSSING}


def _lay(draft: WorldDraft, home: Zone, said: str) -> None:
    zone_map, corners, rest = _read(draft, home, said, LAY)
    if len(corners) == 1 and len(rest) == 1:
        zone_map.set_tile(corners[0], _tile(rest[0]), rest[0] in (tiles.BRIDGE, "bridge"))
    elif len(corners) > 1 and not rest:
        zone_map.lay(_run(corners))
    else:
        raise EmurailError(f"Give two or more cells, or one cell and a tile: {LAY}")
    _finish(draft, zone_map, "That track is there already.")


def _lift(draft: WorldDraft, home: Zone, said: str) -> None:
    zone_map, corners, rest = _read(draft, home, said, LIFT)
    if rest:
        raise EmurailError(f"{rest[0][:40]} is no cell. Type {LIFT}")
    zone_map.lift(_run(corners))
    _finish(draft, zone_map, "There is no track there.")


def _read(draft: WorldDraft, home: Zone, said: str, usage: str) -> tuple[EditableMap, list[Square], list[str]]:
    """Parse a command's arguments into the map that is meant, the cells, and any other words."""
    if railway_of(draft.world).is_described:
        hint = "create LINE { FROM a  TO b  LENGTH 5km  SPEED 80km/h }, change LINE TRACKS 2, or destroy LINE"
        raise EmurailError(f"That is for drawn maps, and this railway is described by lines. Type {hint}.")
    words = [
        word
        for word in re.sub(r" *, *", ",", said).casefold().split()
        if word not in ("track", "from", "to", "via", "at", "tile")
    ]
    cells = [found for word in words if (found := POSITION.fullmatch(word))]
    if not cells:
        raise EmurailError(f"Say where, counting from 0: {usage}")
    parts, sizes = draft.world.parts, railway_of(draft.world).track.sizes
    named = {parts.find_zone(found[1]) for found in cells if found[1]}
    if len(named) > 1:
        raise EmurailError("A run of track lies in one zone. An EXIT joins the track of two.")
    if named:
        (home,) = named
    elif home.number not in sizes and len(sizes) == 1:
        home = parts.zones[min(sizes)]
    elif home.number not in sizes and sizes:
        raise EmurailError(f"Zone {home.label} has no map. Name the zone that you mean: {home.label}.{cells[0][0]}")
    corners = [(int(found[2]), int(found[3])) for found in cells]
    if max(map(max, corners)) >= LARGEST_SIDE:
        raise EmurailError(f"Rows and columns go up to {LARGEST_SIDE - 1}.")
    return (
        EditableMap(draft.zones[home.label]),
        corners,
        [word.strip('"') for word in words if not POSITION.fullmatch(word)],
    )


def _tile(word: str) -> int:
    code = TILES.get(word) or (int(word, 16) if re.fullmatch("[0-9a-f]{4}", word) else 0)
    if code not in tiles.CHARACTERS:
        raise EmurailError(f"{word[:40]} is no tile. Give a track character such as ┵, a code such as 0C11, or bridge.")
    return code


def _run(corners: list[Square]) -> list[Square]:
    """Every square from the first corner to the last."""
    run = corners[:1]
    for (row, column), end in pairwise(corners):
        if row != end[0] and column != end[1]:
            hint = f"Give the corner between them, such as {row},{end[1]}."
            raise EmurailError(f"{row},{column} and {end[0]},{end[1]} share no row or column. {hint}")
        while run[-1] != end:
            side = tiles.OFFSETS.index(((end[0] > row) - (end[0] < row), (end[1] > column) - (end[1] < column)))
            run.append(beside(run[-1], side))
            if run[-3:-2] == run[-1:]:
                raise EmurailError("Track cannot double back at {},{}.".format(*run[-2]))
    return run


def _finish(draft: WorldDraft, zone_map: EditableMap, unchanged: str) -> None:
    """Check that no lifted cell is in use, write the map back, and tell the builder what has changed."""
    changed, railway = zone_map.changed(), railway_of(draft.world)
    if not changed:
        raise EmurailError(unchanged)
    gone = [square for square in changed if square not in zone_map.codes]
    for row, column in gone:
        cell = railway.track.cell(cell_id(zone_of(zone_map.zone.id or 0), row, column))
        if cell is not None and (trains := railway.cell(cell).trains):
            raise EmurailError(f"The track at {row},{column} cannot be lifted while {trains[0].title} stands on it.")
        if cell in railway.stations:
            station = railway.stations[cell].title
            raise EmurailError(f"{row},{column} is a platform of {station}. Change or destroy the station first.")
        for join in draft.world.parts.of_type(TrackExit):
            if any(end.cell == cell for end in join.ends):
                raise EmurailError(f"An exit joins {row},{column} to other track. Type destroy {join.id} first.")
    zone_map.write()
    new = sum(square not in zone_map.before for square in changed)
    counts = {"laid": new, "lifted": len(gone), "altered": len(changed) - new - len(gone)}
    done = ", ".join(f"{counted(count, 'cell')} {verb}" for verb, count in counts.items() if count)
    draft.notes.append(f"Track in {zone_map.zone.label}: {done}.")
    switches = [square for square in changed if len(tiles.arms(zone_map.codes.get(square, 0))) > 2]
    draft.notes += ["{},{} is now {}.".format(*square, zone_map.character(square)) for square in switches]


def open_ends(draft: WorldDraft) -> None:
    """Take away the buffers at the dead ends that a builder's new exit joins."""
    mapped = [zone for zone in draft.zones.values() if zone.get("MAP")]
    for home, way in draft.definitions("EXIT"):
        for end in way.all("FROM", "TO"):
            if end.spots and (found := POSITION.fullmatch(folded(",".join(end.atoms)))):
                zone = draft.zones.get(found[1]) if found[1] else mapped[0] if len(mapped) == 1 else home
                if zone and zone.get("MAP") and not zone.all("MAP")[0].spots:
                    zone_map = EditableMap(zone)
                    zone_map.open((int(found[2]), int(found[3])))
                    zone_map.write()


def close_ends(draft: WorldDraft, zone: Clause) -> bool:
    """Make dead ends where a zone's track exits have been removed. Returns whether it changed anything."""
    track, zone_map = railway_of(draft.world).track, EditableMap(zone)
    joined = {way.value(end) for _, way in draft.definitions("EXIT") for end in ("FROM", "TO")}
    for join in draft.world.parts.of_type(TrackExit):
        for cell, side in join.ends:
            square = track.position(cell)
            at = "{}.{},{}".format(zone.label, *square)
            if track.zone(cell) == zone_of(zone.id or 0) and at not in joined and zone_map.is_open(square, side):
                zone_map.cut(square, side)
                draft.notes.append(f"Closed the line at {at}, which led nowhere.")
    zone_map.write()
    return bool(zone_map.changed())


EDITS = [
    Edit("lay", LAY, "Lay a run of track, or set one tile.", _lay),
    Edit("lift", LIFT, "Take up track, and mend the ends.", _lift),
]
