"""The couples and blocks that the rail laws add to the file language, and the readers of their values."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lark import Token

from emurail.language import values
from emurail.language.diagnostics import Source
from emurail.language.parser import BadValue
from emurail.language.schema import Field, couple_name
from emurail.language.world_fields import ACTIVE, DUE, TICK, Additions, part_form
from emurail.laws.rail.kernel.records import Order, TrainState
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.railway import VERBS
from emurail.laws.rail.model.timetable import DEFAULT_FACTORS, PORT_RULES, PORT_SWITCHES, RULES

OPEN_ENDS, UNREACHABLE_TARGETS = "open-ends", "unreachable-targets"
STATES = {state.name.lower().replace("_", "-"): state for state in TrainState}
SWITCHES = (*PORT_SWITCHES, "deadlock_ends")
POSITION = re.compile(r"(?:(.+)\.)?([0-9]{1,9}),([0-9]{1,9})")
ORDERS = {order.name.lower(): order for order in Order}


class Position(NamedTuple):
    """`row,column`, or `zone.row,column`."""

    zone: str
    row: int
    column: int

    def __str__(self) -> str:
        prefix = f"{self.zone}." if self.zone else ""
        return f"{prefix}{self.row},{self.column}"


def position(atoms: Sequence[Token], source: Source) -> Position:
    if len(atoms) == 2 and (found := POSITION.fullmatch(",".join(atoms))):
        return Position(found[1] or "", int(found[2]), int(found[3]))
    hint = "Count from 0, as in 3,14. For several cells, repeat the couple."
    raise BadValue(f"takes a cell as row,column, not {','.join(atoms)[:40]}", hint)


def position_or_part(atoms: Sequence[Token], source: Source) -> Position | str:
    return values.reference(atoms, source) if len(atoms) == 1 else position(atoms, source)


def heading(atoms: Sequence[Token], source: Source) -> int:
    said = values.word(atoms, source)
    for index, name in enumerate(tiles.HEADINGS):
        if said == name[0]:
            return index
    return tiles.HEADINGS.index(str(values.choice(*tiles.HEADINGS)(atoms, source)))


def tile(atoms: Sequence[Token], source: Source) -> tuple[int, bool]:
    """Read a tile's character or hexadecimal code. Returns the code, and whether it is drawn as a bridge."""
    said = values.line(atoms, source)
    if said in tiles.CODES:
        return tiles.CODES[said], said == tiles.BRIDGE
    if re.fullmatch("[0-9a-fA-F]{4}", said) and int(said, 16):
        return int(said, 16), False
    raise BadValue(f"cannot be {said[:40]}", 'Give an exact track character, such as "┵", or a code, such as 0C11.')


def _places(name: str, required: bool = False) -> Field:
    exact = [Field("CELL", position_or_part, required=True, repeats=True), Field("HEADING", heading)]
    return Field(name, position_or_part, exact, required=required, repeats=True)


_SPEED = values.fraction(0, 1, above=True)
_RATE = values.fraction(0, 100)
_LENGTHS = [Field("SHORTEST", values.integer(1, 10**9)), Field("LONGEST", values.integer(1, 10**9))]
_DWELL = Field("DWELL", values.integer(0, 10**9))
_TIMES = [Field("DEADLINE", TICK), Field("DEPART", TICK)]
_STOP = Field("STOP", position_or_part, [_places("AT"), *_TIMES, _DWELL], repeats=True)
_JOURNEY = [Field("HEADING", heading), _places("TARGET"), _STOP, *_TIMES]
_VISIT = [
    Field("STOP", values.integer(1), required=True),
    Field("CELL", position_or_part, required=True),
    Field("HEADING", heading, required=True),
    Field("SERVED", values.flag),
    Field("LEFT", values.flag),
    Field("LATE", TICK),
    Field("EARLY", values.integer(0, 4 * values.LAST_TICK)),
]
_NOW = [
    Field("STATE", values.choice(*STATES)),
    Field("CELL", position_or_part),
    Field("HEADING", heading),
    Field("SPEED", values.fraction(0, 1)),
    Field("PROGRESS", values.fraction(0, 1)),
    Field("ENTERED", TICK),
    Field("WAITED", DUE),
    Field("BROKEN-UNTIL", DUE),
    Field("ORDER", values.choice(*ORDERS)),
    Field("HELD-UNTIL", DUE),
    Field("WAITS-FOR", values.reference),
    Field("REFUSED", fields=[Field("WAY", heading), Field("TIMES", DUE, required=True)]),
    Field("DISPATCHED", fields=[Field("ORDER", values.choice(*VERBS), required=True), Field("AT", position_or_part)]),
    Field("POINTS", values.choice("left", "right")),
    Field("DRIVER", values.reference),
    Field("BOARDED-AT", values.reference),
    Field("RETURNING", values.flag),
    Field("SHIFT", values.integer(0, 3 * values.LAST_TICK)),
    Field("STOPS-PASSED", values.integer()),
    Field("VISIT", fields=_VISIT, repeats=True),
    Field("JOURNEYS", DUE),
    Field("ON-TIME", DUE),
    Field("SCORE", values.fraction(-(10**30), 10**30)),
    Field("LAST-REWARD", values.fraction(-(10**30), 10**30)),
]

ADDITIONS: Additions = {
    "WORLD": [
        Field("RULES", values.choice(RULES, PORT_RULES)),
        Field("ALLOW", values.list_of(values.choice(OPEN_ENDS, UNREACHABLE_TARGETS))),
        Field("BREAKDOWNS", fields=[Field("RATE", _RATE, required=True), *_LENGTHS]),
        Field("FAILURES", fields=[Field("RATE", _RATE), Field("SWITCH-RATE", _RATE), *_LENGTHS]),
        *(Field(couple_name(name), values.flag) for name in SWITCHES),
        _DWELL,
        Field("REVERSING", values.integer(1, 10**9)),
        Field("ACCELERATION", values.fraction(0, 1)),
        Field("BRAKING", values.fraction(0, 1)),
        Field("REWARDS", fields=[Field(couple_name(name), values.fraction(0, 10**9)) for name in DEFAULT_FACTORS]),
        Field("REPEAT", values.flag),
        Field("PATIENCE", values.integer(1)),
    ],
    "ZONE": [Field("MAP", values.drawing)],
    "EXIT": [
        Field("FROM", position_or_part, required=True),
        Field("TO", position_or_part, required=True),
        Field("HEADING", heading),
    ],
    "PARTS": [
        part_form(
            "CELL",
            Field("AT", position, required=True),
            Field("TILE", tile),
            Field("BRIDGE", values.flag),
            Field("FAILED-UNTIL", DUE),
        ),
        part_form(
            "SEAT",
            Field("TRAINS", values.list_of(values.reference), required=True),
            Field("HELD-BY", values.reference),
            *ACTIVE,
        ),
        part_form("STATION", Field("PLATFORM", position_or_part, required=True, repeats=True)),
        part_form(
            "TRAIN",
            Field("HANDLE", values.integer()),
            Field("START", position_or_part, required=True),
            *_JOURNEY,
            Field("SPEED", _SPEED),
            Field("PERIOD", values.integer(1)),
            Field("RETURN", fields=[Field("START", position_or_part), *_JOURNEY]),
            Field("NOW", fields=_NOW),
            *ACTIVE,
        ),
    ],
}
