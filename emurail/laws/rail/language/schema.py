"""The couples and blocks that the rail laws add to the file language, and the readers of their values."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from lark import Token

from emurail.language import units, values
from emurail.language.diagnostics import Source
from emurail.language.parser import BadValue
from emurail.language.schema import Entry, Field, Label, couple_name
from emurail.language.world_fields import ABILITIES, ACTIVE, DESCRIBED, DUE, NAMED, TICK, Additions, part_form
from emurail.laws.rail.kernel.records import MOST_COVERED, Order, TrainState
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.line_layout import DIRECTIONS, MOST_BLOCKS, MOST_PLATFORMS, MOST_TRACKS
from emurail.laws.rail.model.parts import VERBS
from emurail.laws.rail.model.passengers import TOTALS
from emurail.laws.rail.model.timetable import DEFAULT_FACTORS, NAMED_FACTORS, PORT_RULES, PORT_SWITCHES, RULES
from emurail.world.clock import Clock, parse_time

OPEN_ENDS, UNREACHABLE_TARGETS = "open-ends", "unreachable-targets"
STATES = {state.name.lower().replace("_", "-"): state for state in TrainState}
SWITCHES = (*PORT_SWITCHES, "deadlock_ends", "run_to_time")
POSITION = re.compile(r"(?:(.+)\.)?([0-9]{1,9}),([0-9]{1,9})")
LATEST = 10**9  # Seconds in a SERVICE, and ticks in an OPERATION.
LONGEST_OPERATION, LARGEST_COST = 10**7, 10**12
LARGEST_GROUP, MOST_IN_A_TICK = 10**6, 10**4  # Passengers.
LARGEST_COUNT = 10**9
LONGEST_BOARDING = 1000  # Ticks, for one passenger.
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


def cell_position(atoms: Sequence[Token], source: Source) -> Position | str:
    """Read `row,column`, or on described lines `station/platform` or `line/track/block`."""
    return values.reference(atoms, source) if len(atoms) == 1 and "/" in atoms[0] else position(atoms, source)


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


def coordinates(atoms: Sequence[Token], source: Source) -> tuple[float, float]:
    if len(atoms) != 2 or not all(map(values.NUMBER.fullmatch, atoms)):
        raise BadValue("takes latitude,longitude", "Write them in degrees with a decimal point: 52.52,-1.47.")
    latitude, longitude = (float(Fraction(atom)) if "/" not in atom else math.inf for atom in atoms)
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise BadValue(f"cannot be {','.join(atoms)}", "The latitude comes first, up to 90. A longitude is up to 180.")
    return latitude, longitude


@dataclass(frozen=True)
class BookedTime:
    """A time in a `SERVICE`, in seconds. It is rounded to a tick only once a trip's departure has been added."""

    seconds: Fraction
    is_clock_time: bool
    text: str

    def __str__(self) -> str:
        return self.text

    def time_of_day(self, clock: Clock, first: Fraction | None = None) -> Fraction:
        """As seconds since midnight. A duration counts from the clock's start or, with a +, from `first`."""
        if self.text.startswith("+") and first is not None:
            return first + self.seconds
        return self.seconds if self.is_clock_time else clock.start + self.seconds

    def after(self, first: Fraction) -> Fraction:
        """As seconds after the departure of a service's first trip."""
        return self.seconds - first if self.is_clock_time else self.seconds


def _booked_time(atoms: Sequence[Token], source: Source, is_length: bool = False) -> BookedTime:
    """Read a time of a `SERVICE`. A bare number is refused: it could be meant as minutes, as ticks or as 0605."""
    said = values.line(atoms, source)
    amount = said.removeprefix("+")
    is_length |= amount != said
    if amount == "0" and is_length:
        return BookedTime(Fraction(0), False, said)
    time = parse_time(amount)
    if time is None or time.seconds > LATEST:
        raise BadValue(f"takes a time, not {said[:40]}", units.TIME_SPELLING)
    return BookedTime(time.seconds, time.is_clock_time and not is_length, said.replace(" ", ""))


def _boarding(atoms: Sequence[Token], source: Source, clock: Clock | None) -> units.Quantity:
    """Read the ticks that one passenger needs, which may be a fraction. With a clock it is a duration such as 0.5s."""
    said = values.line(atoms[:1], source)
    if clock is None or said == "0":
        return units.Quantity(Fraction(str(values.fraction(0, LONGEST_BOARDING)(atoms, source))), said)
    time = parse_time(said)
    if time is None or time.is_clock_time or len(atoms) > 1 or time.seconds > LONGEST_BOARDING * clock.tick:
        raise BadValue(f"takes the time for one passenger, not {','.join(atoms)[:40]}", "Write it as 2s or 0.25s.")
    return units.Quantity(time.seconds / clock.tick, said.replace(" ", ""))


def boarding_of(entry: Entry) -> Fraction:
    """The ticks that one passenger needs to board or alight, by a STOCK or a TRAIN."""
    return Fraction(entry["BOARDING"].value if "BOARDING" in entry else 0)


def _places(name: str, required: bool = False) -> Field:
    exact = [Field("CELL", position_or_part, required=True, repeats=True), Field("HEADING", heading)]
    return Field(name, position_or_part, exact, required=required, repeats=True)


_SPEED = values.fraction(0, 1, above=True)
_RATE = units.rate(100)
_LENGTHS = [Field("SHORTEST", units.duration(1, 10**9)), Field("LONGEST", units.duration(1, 10**9))]
_DWELL = Field("DWELL", units.duration(0, 10**9))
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
_CAPACITY = Field("CAPACITY", values.integer(0, LARGEST_COUNT))
_BOARDING = Field("BOARDING", units.ClockReader(_boarding))
_LOAD = [
    Field("STOPS-PASSED", values.integer()),
    Field("OPEN", values.flag),
    Field("BUSY-UNTIL", values.fraction(0, 2 * values.LAST_TICK)),
    Field("KEEP", values.integer()),
    Field("WAIVE", values.integer()),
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
    Field("DISPATCHED", fields=[Field("ORDER", values.choice(*VERBS), required=True), Field("AT", position_or_part)]),
    Field("POINTS", values.choice("left", "right")),
    Field("DRIVER", values.reference),
    Field("BOARDED-AT", values.reference),
    Field("RETURNING", values.flag),
    Field("SHIFT", values.integer(0, 3 * values.LAST_TICK)),
    Field("STOPS-PASSED", values.integer()),
    Field("VISIT", fields=_VISIT, repeats=True),
    Field("TIMES", values.list_of(values.integer(-1, 2 * values.LAST_TICK))),
    Field(
        "LOST", fields=[Field("CAUSE", values.line, required=True), Field("TICKS", DUE, required=True)], repeats=True
    ),
    Field("LOAD", fields=_LOAD),
    Field("JOURNEYS", DUE),
    Field("ON-TIME", DUE),
    Field("SCORE", values.fraction(-(10**30), 10**30)),
    Field("LAST-REWARD", values.fraction(-(10**30), 10**30)),
]
_TRAIN_NOW = [
    Field(
        "BODY",
        fields=[Field("CELL", position_or_part, required=True), Field("HEADING", heading, required=True)],
        repeats=True,
    ),
    Field(
        "REFUSED", fields=[Field("WAY", heading), Field("EXIT", values.integer()), Field("TIMES", DUE, required=True)]
    ),
    # For a train that has operations.
    Field("RUN", DUE),
    Field("ROUTE", values.list_of(values.integer(1))),
    Field("STARTED", values.list_of(values.integer())),
    Field("TURNS", values.list_of(values.integer(-1))),
]
_TRIP_NOW = [
    *(each for each in _NOW if each.name not in ("HEADING", "SPEED", "PROGRESS", "POINTS", "RETURNING", "VISIT")),
    Field("HEADING", values.choice(*DIRECTIONS)),
    Field("SPEED", values.fraction(0, 10**9)),
    Field("PROGRESS", values.fraction(0, 10**9)),
    Field("REFUSED", fields=[Field("EXIT", values.integer()), Field("TIMES", DUE, required=True)]),
    Field("NEXT", values.reference),
    Field(
        "BODY",
        fields=[
            Field("CELL", position_or_part, required=True),
            Field("HEADING", values.choice(*DIRECTIONS), required=True),
        ],
        repeats=True,
    ),
]
_LINE_SPEED = units.quantity(units.METRES_A_SECOND, "1km/h", "1000km/h")
_SPEED_CHANGE = units.quantity(units.ACCELERATIONS, "0.01m/s2", "10m/s2")
_LINE = [
    Field("FROM", values.reference, required=True),
    Field("TO", values.reference, required=True),
    Field("LENGTH", units.quantity(units.METRES, "1m", "5000km"), required=True),
    Field("SPEED", _LINE_SPEED, required=True),
    Field("TRACKS", values.integer(1, MOST_TRACKS)),
    Field("BLOCKS", values.integer(1, MOST_BLOCKS)),
    Field("HEADWAY", units.duration(0, 10**6, needs_unit=True)),
]
_STOCK = [
    *DESCRIBED[:2],
    Field("SPEED", _LINE_SPEED),
    Field("LENGTH", units.quantity(units.METRES, "0m", "10km")),
    Field("TURNAROUND", units.duration(0, 10**9, needs_unit=True)),
    Field("ACCELERATION", _SPEED_CHANGE),
    Field("BRAKING", _SPEED_CHANGE),
    _CAPACITY,
    _BOARDING,
]
_CALL = [
    Field("AT", values.reference, required=True),
    Field("ARRIVE", _booked_time),
    Field("DEPART", _booked_time),
    _DWELL,
    Field("PICK-UP", values.flag),
    Field("SET-DOWN", values.flag),
]
_SERVICE = [
    *DESCRIBED,
    Field("STOCK", values.word),
    Field("FIRST", _booked_time, required=True),
    Field("EVERY", partial(_booked_time, is_length=True)),
    Field("LAST", _booked_time),
    Field(
        "EXCEPT",
        values.list_of(_booked_time),
    ),
    Field("START", values.reference, required=True),
    Field("STOP", values.reference, _CALL, repeats=True),
    Field("TARGET", values.reference, required=True),
    Field("ARRIVE", _booked_time),
    Field("FORMS", values.words),
    Field("PRIORITY", values.fraction(0, 1000, above=True)),
    _CAPACITY,
    *ABILITIES,
]
_DEMAND = [
    *DESCRIBED[:2],
    Field("FROM", values.reference),
    Field("TO", values.reference),
    Field("AT", TICK),
    Field("COUNT", values.integer(0, LARGEST_GROUP)),
    Field("PER-HOUR", values.fraction(0, LARGEST_COUNT)),
    Field("RATE", units.rate(MOST_IN_A_TICK)),
    Field("FIRST", TICK),
    Field("LAST", TICK),
    Field("TABLE", values.drawing),
]
_CONNECTION = [
    *DESCRIBED[:2],
    Field("FROM", values.list_of(values.reference), required=True),
    Field("TO", values.list_of(values.reference), required=True),
    Field("AT", values.reference, required=True),
    Field("WAIT", units.duration(0, 10**9, needs_unit=True)),
]
_PASSENGERS = [
    *(Field(couple_name(name), values.integer(0, 2**60)) for name in TOTALS),
    Field("GROUPS", values.drawing),
]
_REWARDS = [Field(couple_name(name), values.fraction(0, 10**9)) for name in (*DEFAULT_FACTORS, "passenger_delay")]
_RUN = [Field("FROM", position_or_part, required=True), Field("TO", position_or_part, required=True)]
_WORKS = [
    *DESCRIBED[:2],
    Field("ON", position_or_part, _RUN, required=True, repeats=True),
    Field("TRACK", values.integer(1, MOST_TRACKS)),
    Field("PLATFORM", values.integer(1, MOST_PLATFORMS)),
    Field("FROM", TICK),
    Field("TO", TICK, required=True),
    Field("SPEED", _LINE_SPEED),
    Field("SLOWNESS", values.integer(2, 10**6)),
]
_AMOUNT = values.fraction(0, LARGEST_COST)
_OPERATION = [
    Field("USES", values.list_of(values.reference)),
    Field("DURATION", units.duration(0, LONGEST_OPERATION)),
    Field("EARLIEST", units.instant(0, LATEST)),
    Field("LATEST", units.instant(0, LATEST)),
    Field("RELEASE", units.duration(0, LONGEST_OPERATION), repeats=True),
    Field("NEXT", values.words),
    Field("COST", fields=[Field("FROM", TICK), Field("RATE", _AMOUNT), Field("ONCE", _AMOUNT)], repeats=True),
]
_RESOURCE = [*NAMED, Field("FAILED-UNTIL", DUE), Field("RELEASED-AT", DUE), Field("RELEASED-BY", values.reference)]

ADDITIONS: Additions = {
    "WORLD": [
        Field("RULES", values.choice(RULES, PORT_RULES)),
        Field("ALLOW", values.list_of(values.choice(OPEN_ENDS, UNREACHABLE_TARGETS))),
        Field("BREAKDOWNS", fields=[Field("RATE", _RATE, required=True), *_LENGTHS]),
        Field("DEPARTURE-DELAYS", fields=[Field("RATE", _RATE, required=True), *_LENGTHS, Field("FROM", TICK)]),
        Field("FAILURES", fields=[Field("RATE", _RATE), Field("SWITCH-RATE", _RATE), *_LENGTHS]),
        *(Field(couple_name(name), values.flag) for name in SWITCHES),
        _DWELL,
        Field("REVERSING", units.duration(1, 10**9)),
        Field("ACCELERATION", values.fraction(0, 1)),
        Field("BRAKING", values.fraction(0, 1)),
        Field("SCORING", values.choice(*NAMED_FACTORS)),
        Field("REWARDS", fields=_REWARDS),
        Field("STRANDED", units.duration(0, 10**9, needs_unit=True)),
        Field("REPEAT", values.flag),
        Field("PATIENCE", units.duration(1)),
        Field("MARGIN", units.duration()),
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
            Field("AT", cell_position, required=True),
            Field("TILE", tile),
            Field("BRIDGE", values.flag),
            Field("FAILED-UNTIL", DUE),
            Field("RELEASED-AT", DUE),
        ),
        part_form(
            "SEAT",
            Field("TRAINS", values.list_of(values.reference), required=True),
            Field("HELD-BY", values.reference),
            *ACTIVE,
        ),
        part_form(
            "STATION",
            Field("PLATFORM", position_or_part, repeats=True),
            Field("PLATFORMS", values.integer(1, MOST_PLATFORMS)),
            Field("AT", coordinates),
            Field("LENGTH", values.list_of(units.quantity(units.METRES, "1m", "100km"))),
            Field("TRANSFER", units.duration(0, 10**9, needs_unit=True)),
        ),
        part_form("LINE", *_LINE),
        Field("RESOURCE", fields=_RESOURCE, repeats=True, label=Label.REQUIRED),
        Field("STOCK", fields=_STOCK, repeats=True, label=Label.REQUIRED),
        Field("SERVICE", fields=_SERVICE, repeats=True, label=Label.REQUIRED),
        Field(
            "TRIP",
            fields=[*NAMED, Field("HANDLE", values.integer()), Field("NOW", fields=_TRIP_NOW), *ACTIVE],
            repeats=True,
            label=Label.REQUIRED,
        ),
        Field("WORKS", fields=_WORKS, repeats=True, label=Label.OPTIONAL),
        Field("DEMAND", fields=_DEMAND, repeats=True, label=Label.OPTIONAL),
        Field("CONNECTION", fields=_CONNECTION, repeats=True, label=Label.OPTIONAL),
        Field("PASSENGERS", fields=_PASSENGERS, repeats=True),
        part_form(
            "TRAIN",
            Field("HANDLE", values.integer()),
            Field("START", position_or_part),
            *_JOURNEY,
            Field("OPERATION", fields=_OPERATION, repeats=True, label=Label.OPTIONAL),
            Field("SPEED", _SPEED),
            Field("LENGTH", values.integer(1, MOST_COVERED)),
            _CAPACITY,
            _BOARDING,
            Field("PERIOD", units.duration(1)),
            Field("RETURN", fields=[Field("START", position_or_part), *_JOURNEY]),
            Field("NOW", fields=[*_NOW, *_TRAIN_NOW]),
            *ACTIVE,
        ),
    ],
}
