"""Writing the lines, services and trips of a described railway, and any railway's works, as world-file text."""

from collections.abc import Iterator
from fractions import Fraction

from emurail.language.expressions import Expression
from emurail.language.parser import Drawing
from emurail.language.schema import Entry
from emurail.language.value_formatting import (
    active_rows,
    block,
    couple,
    described_rows,
    instant_text,
    part_block,
    quoted,
    row,
    text_block,
    value_text,
)
from emurail.laws.rail.kernel.records import METRE, NOWHERE, TrainState
from emurail.laws.rail.language.passenger_state import load_row
from emurail.laws.rail.language.schema import STATES
from emurail.laws.rail.language.serializer import (
    log_rows,
    standing_rows,
    ticks_text,
    totals_row,
    transfer_couple,
    waiting_rows,
)
from emurail.laws.rail.model.line_layout import DIRECTIONS, direction_of
from emurail.laws.rail.model.line_railway import Line, LineRailway, LineTrain
from emurail.laws.rail.model.parts import Cell, Station
from emurail.laws.rail.model.timetable import DEFAULT_CONTROL
from emurail.world.parts import Part, Zone
from emurail.world.world import World

PROSE = ("NAME", "DESCRIPTION", "CONTROL")
DURATIONS = ("TURNAROUND", "DWELL", "WAIT")
INSTANTS = ("FROM", "TO", "AT", "FIRST", "LAST")


def _duration(world: World, ticks: int) -> str:
    return ticks_text(ticks, world.clock.tick if world.clock else 0)


def entry_text(world: World, entry: Entry) -> str:
    """A block that makes no part, such as a SERVICE, as it was read. These do not change while a world runs."""

    def text(name: str, value: object) -> str:
        if isinstance(value, Entry):
            return entry_text(world, value)
        if isinstance(value, Expression):
            return f"{name} {value.text}"
        if isinstance(value, Drawing):
            return couple(name, text_block(value.lines))
        if isinstance(value, str):
            return couple(name, quoted(value) if name in PROSE or " " in value else value)
        if isinstance(value, int) and name in DURATIONS:
            return couple(name, _duration(world, value))
        if isinstance(value, int) and name in INSTANTS:
            return couple(name, instant_text(world, value))
        return couple(name, value_text(value) if isinstance(value, list | bool) else str(value))

    return block(entry.name, *(text(name, item.value) for name, item in entry.in_order()), label=entry.label)


def definitions(railway: LineRailway) -> Iterator[tuple[Zone, str, str]]:
    """Yield the zone, the file section and the text of each station, line, trip and cell that needs one."""
    parts, unreleased = railway.world.parts, railway.unreleased()
    used = [cell for cell in railway.cells_in_use() if cell.label or cell.name or cell.description or cell.attributes]
    cells = [railway.cell(index) for index in sorted({*(cell.index for cell in used), *railway.failures, *unreleased})]
    sections = {"spaces": [*railway.stations_by_index, *railway.lines, *cells], "elements": railway.fleet}
    for section, members in sections.items():
        for member in members:
            yield parts.zone(member), section, definition(railway, member)


def definition(railway: LineRailway, part: Part) -> str:
    """The text that defines one station, line, cell or trip. It is empty for any other part."""
    world, zone = railway.world, railway.world.parts.zone(part)
    if isinstance(part, Station):
        at = part.coordinates and "{!r},{!r}".format(*part.coordinates)
        platforms = couple("PLATFORMS", len(part.platforms)), couple("LENGTH", [*map(str, part.lengths)], [])
        return part_block("STATION", part, row(*platforms, couple("AT", at), transfer_couple(railway, part)))
    if isinstance(part, Line):
        ends = (
            couple(name, world.parts.reference(end, zone)) for name, end in zip(("FROM", "TO"), part.ends, strict=True)
        )
        track = couple("LENGTH", part.length.text), couple("TRACKS", part.tracks), couple("SPEED", part.speed.text)
        headway = couple("HEADWAY", _duration(world, part.headway) if part.headway else None)
        return part_block("LINE", part, row(*ends, *track, couple("BLOCKS", part.blocks), headway))
    if isinstance(part, Cell):
        release = int(railway.restrictions["free_from"][part.index])
        facts = row(
            couple("AT", railway.cell_reference(part.index, zone)),
            couple("FAILED-UNTIL", railway.failures.get(part.index)),
            couple("RELEASED-AT", release if release > world.tick + 1 else None),
        )
        return block("CELL", facts, couple("NAME", quoted(part.name)), *described_rows(part), label=part.label)
    if not isinstance(part, LineTrain):
        return ""
    now = [*filter(None, _now(part, zone))]
    is_untouched = now == ["STATE waiting"] and part["departure"] >= world.tick
    rows = couple("HANDLE", part.handle), *active_rows(world, part, DEFAULT_CONTROL)
    return part_block("TRIP", part, *rows, "" if is_untouched else block("NOW", *now))


def _metres(micrometres: int) -> str | None:
    whole, rest = divmod(Fraction(micrometres), METRE)
    return f"{whole}.{int(rest):06}".rstrip("0").removesuffix(".") if micrometres else None


def _now(train: LineTrain, zone: Zone) -> Iterator[str]:
    """Yield the rows of a trip's `NOW` block, which holds its current state."""
    railway, is_placed = train.railway, train["place"] != NOWHERE
    yield row(
        couple("STATE", list(STATES)[train["state"]]),
        couple("CELL", railway.cell_reference(train.cell_index, zone) if is_placed else None),
        couple("HEADING", train.heading if is_placed else None),
        couple("SPEED", _metres(train["speed"])),
        couple("PROGRESS", _metres(train["progress"])),
    )
    for place in train.body:
        cell = railway.cell_reference(railway.network.cell_of(place), zone)
        yield block("BODY", couple("CELL", cell), couple("HEADING", DIRECTIONS[direction_of(place)]))
    yield from waiting_rows(train, zone)
    if train.wanted is not None:
        number = railway.network.successors[train.viewpoint].tolist().index(train.wanted)
        yield block("REFUSED", couple("EXIT", number), couple("TIMES", train["refusals"]))
    yield from standing_rows(train, zone)
    if is_placed and train["state"] != TrainState.DONE:
        yield couple(
            "NEXT",
            railway.world.parts.reference(railway.stations_by_index[railway.legs["station"][train["leg"]]], zone),
        )
    yield from log_rows(train)
    yield load_row(train)
    yield totals_row(train)
