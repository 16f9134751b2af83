"""Reading the stations and lines of a railway that is described and not drawn."""

from fractions import Fraction

from emurail.language.load_context import Reading
from emurail.language.schema import Entry, Item, couple_name
from emurail.laws.rail.model.line_layout import (
    MOST_BLOCKS,
    MOST_LINES,
    MOST_STATIONS,
    LineGraph,
    LineTrack,
    StationTrack,
)
from emurail.laws.rail.model.line_railway import Line, LineRailway
from emurail.laws.rail.model.parts import Cell, Station, TrackLocus
from emurail.laws.rail.model.timetable import RULES, RailSettings
from emurail.laws.text import counted
from emurail.world.clock import Clock
from emurail.world.parts import NUMBERS, Zone

USUAL_BLOCK = 2000  # Metres.
MOST_TRACK_ENDS = 100  # At one station. Each needs an action of its own, and actions are bytes.
ONLY_DRAWN = {
    "ACCELERATION": "Give it to a STOCK, as in ACCELERATION 0.8m/s2.",
    "BRAKING": "Give it to a STOCK, as in BRAKING 0.6m/s2.",
    "REVERSING": "A train can leave a platform in either direction. Its STOCK's TURNAROUND is the time between trips.",
    "ALLOW": "Remove it.",
}


def is_described(reading: Reading) -> bool:
    """Whether a world's railway is described by stations and lines."""
    has_platforms = any("PLATFORMS" in entry for _, entry in reading.definitions["STATION"])
    return has_platforms or any(reading.definitions[name] for name in ("LINE", "SERVICE", "TRIP", "STOCK"))


def refuse_what_is_drawn(reading: Reading, settings: RailSettings) -> None:
    """Report the couples that mean something only on a drawn map."""
    problems, world, why = (
        reading.problems,
        reading.settings,
        "is for drawn maps, and this railway is described by lines",
    )
    for name, hint in ONLY_DRAWN.items():
        if name in world:
            problems.add(world.where(name), f"{name} {why}", hint)
    for name in ("in_turn", "keep_right", "limit_by_size"):
        if getattr(settings, name) and couple_name(name) in world:
            problems.add(world.where(couple_name(name)), f"{couple_name(name)} {why}", "Remove it.")
    if settings.rules != RULES:
        problems.add(world.where("RULES"), f"RULES {settings.rules} {why}", "Remove it.")
    if not world.get("INTERLOCK", True):
        problems.add(world.where("INTERLOCK"), "described lines always have an interlock", "Remove this.")
    for entry in reading.zones.values():
        if "MAP" in entry:
            problems.add(entry.where("MAP"), f"a MAP of track {why}", "A world has one kind of railway. Keep one.")
    for _, entry in reading.definitions["TRAIN"]:
        problems.add(entry.spot, f"TRAIN {why}", "Write a SERVICE. Without EVERY it is one trip.")
    for name, couples in (("STATION", ["PLATFORM"]), ("CELL", ["TILE", "BRIDGE"]), ("EXIT", ["HEADING"])):
        for _, entry in reading.definitions[name]:
            for couple in filter(entry.__contains__, couples):
                hint = "Give their number, as in PLATFORMS 2." if couple == "PLATFORM" else "Remove it."
                problems.add(entry.where(couple), f"{couple} {why}", hint)
    if reading.world.clock is None:
        hint = "Add CLOCK { START 06:00  TICK 10s } to the WORLD block."
        problems.add(world.spot, "a railway that is described by lines needs a CLOCK", hint)


class LineReader:
    """Makes a world's `Station` and `Line` parts, and the graph of the lines that are without errors."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.problems = reading, reading.problems
        self.clock = reading.world.clock or Clock()
        entries = {reading.declare(Station, zone, entry): entry for zone, entry in reading.definitions["STATION"]}
        self.stations = sorted(entries, key=lambda station: station.id)
        self.index = {station: index for index, station in enumerate(self.stations)}
        lines = (self._line(zone, entry) for zone, entry in reading.definitions["LINE"])
        tracks = dict(sorted(filter(None, lines), key=lambda pair: pair[0].id))
        self.lines, self.graph = list(tracks), LineGraph(list(tracks.values()))
        self.is_whole = len(tracks) == len(reading.definitions["LINE"])  # Or a missing way may follow from an error.
        self.platforms = [self._station(station, entries[station]) for station in self.stations]

    def _station(self, station: Station, entry: Entry) -> StationTrack:
        station.coordinates = entry.get("AT")
        tracks = [self.graph.lines[each.line].tracks for each in self.graph.leaving[self.index[station]]]
        if sum(tracks) > MOST_TRACK_ENDS:
            self.problems.add(entry.spot, f"at most {MOST_TRACK_ENDS} tracks may end at a station", "Make two of it.")
        self._check_number(station, entry, MOST_STATIONS)
        platforms = entry.get("PLATFORMS", max(tracks, default=1))
        station.lengths, station.transfer = entry.get("LENGTH", ()), entry.get("TRANSFER", 0)
        metres = [int(length.value) for length in station.lengths]
        if len(metres) not in (0, 1, platforms):
            message = f"{station.title} has {counted(platforms, 'platform')}, and this gives {len(metres)} lengths"
            self.problems.add(entry.where("LENGTH"), message, "Give one length for all of them, or one for each.")
        return StationTrack(station.id, platforms, tuple((metres * platforms)[:platforms]))

    def _check_number(self, part: TrackLocus, entry: Entry, most: int) -> None:
        if part.id % NUMBERS > most:
            self.problems.add(entry.spot, f"a zone may have at most {most:,} {part.noun}s", "Split it into zones.")
            self.problems.raise_any()

    def _line(self, zone: Zone, entry: Entry) -> tuple[Line, LineTrack] | None:
        line = self.reading.declare(Line, zone, entry)
        self._check_number(line, entry, MOST_LINES)
        origin, destination = (
            self.reading.resolve(entry.item(name), zone, Station) if name in entry else None for name in ("FROM", "TO")
        )
        if origin and origin is destination:
            self.problems.add(entry.where("TO"), "a LINE cannot end where it starts", "Put a station on the way.")
        if entry.flawed or origin is None or destination is None or origin is destination:
            line.name = line.label or "a line"
            return None
        line.ends, line.length, line.speed = (origin, destination), entry["LENGTH"], entry["SPEED"]
        line.tracks, line.blocks, line.headway = entry.get("TRACKS", 1), entry.get("BLOCKS"), entry.get("HEADWAY", 0)
        metres, speed = int(line.length.value), line.speed.value
        ticks = metres / speed / self.clock.tick
        if line.blocks and line.blocks > metres:
            self.problems.add(entry.where("BLOCKS"), "a block is at least a metre long", "Give fewer BLOCKS.")
            return None
        if (line.blocks or 1) > max(1, ticks):
            message = f"each block takes a train at least a tick, so {line.blocks} of them slow this line down"
            self.problems.warn(entry.where("BLOCKS"), message, "Give fewer BLOCKS, or the CLOCK a shorter TICK.")
        blocks = line.blocks or max(1, min(round(Fraction(metres, USUAL_BLOCK)), int(ticks) // 2, MOST_BLOCKS))
        ends = self.index[origin], self.index[destination]
        return line, LineTrack(line.id, ends, metres, speed, line.tracks, blocks, line.headway)


def find_cells(reading: Reading, item: Item, zone: Zone) -> tuple[int, ...]:
    """The cells of the station, line, platform or block that a value names. Empty, with a problem noted, for none."""
    name = str(item.value)
    if "/" in name and "." not in name and reading.world.parts.labelled(name.partition("/")[0].casefold(), zone):
        name = f"{zone.label}.{name}"
    part = reading.resolve(Item(name, item.spot), zone, TrackLocus, "station, line, platform or block")
    return part.cells if part else ()


def read_cells(reading: Reading, railway: LineRailway) -> None:
    """Read the `CELL` blocks, which give one block or platform a name, attributes, or its state in a save."""
    for zone, entry in reading.definitions["CELL"]:
        cells = () if entry.flawed else find_cells(reading, entry.item("AT"), zone)
        if len(cells) > 1:
            hint = f"Name one, such as {railway.cell_reference(cells[0])}."
            reading.problems.add(entry.where("AT"), f"{entry['AT']} has several blocks or platforms", hint)
        elif cells:
            cell: Cell = railway.cell(cells[0])
            if cell.id in reading.spots:
                hint = f"The first is at {reading.spots[cell.id]}. Keep one."
                reading.problems.add(entry.spot, f"the cell {entry['AT']} is defined twice", hint)
            elif entry.label or any(name in entry for name in ("NAME", "DESCRIPTION", "ATTRIBUTES")):
                reading.register(cell, reading.world.parts.zone(cell), entry)
            reading.spots[cell.id] = entry.spot
            railway.restrictions["free_from"][cells[0]] = entry.get("RELEASED-AT", 0)
