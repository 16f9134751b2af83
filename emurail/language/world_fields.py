"""The couples that every world may have. Laws add their own through a `Dialect`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lark import Token

from emurail.language import expressions, units, values
from emurail.language.diagnostics import Source
from emurail.language.parser import BadValue
from emurail.language.schema import Entry, Field, Label
from emurail.world.clock import DAY, HOUR, Clock

FORMAT = 3
OLD_DRAWS, NEW_DRAWS = "old", "new"
LARGEST_SEED = 10**30 - 1
LAST_ZONE = 999_999
IDENTIFIER = values.integer(0, 10**15)
TICK = units.instant()
DUE = units.instant(0, 2 * values.LAST_TICK)  # A run ends at the last tick, but may leave something due after it.

Additions = Mapping[str, Sequence[Field]]  # More fields, by the name of the block that takes them.


def score(atoms: Sequence[Token], source: Source) -> object:
    """Read a score, as an int if it is whole and otherwise as a float."""
    exact: Any = values.fraction(-(10**30), 10**30)(atoms, source)
    return int(exact) if exact.denominator == 1 else float(exact)


def values_form(name: str) -> Field:
    """A block of named values, in which the author chooses the names."""
    return Field(name, fields=[], others=expressions.constant)


DESCRIBED = [Field("NAME", values.line), Field("DESCRIPTION", values.text), values_form("ATTRIBUTES")]
NAMED = [Field("ID", IDENTIFIER), *DESCRIBED]
ABILITIES = [
    Field("CONTROL", values.line),
    values_form("PARAMETERS"),
    Field("PERCEIVES", values.words),
    Field("SKILLS", values.words),
]
BODY = [
    Field("CAPACITY", values.integer()),
    Field("SIZE", values.integer()),
    *(Field(name, values.flag) for name in ("FIXED", "HIDDEN", "ENTERABLE")),
]
ACTIVE = [
    *ABILITIES,
    Field("BUSY-UNTIL", DUE),
    Field(
        "PERCEIVED",
        fields=[Field("CHANNEL", values.word, required=True), Field("TEXT", values.text, required=True)],
        repeats=True,
    ),
]
FLAGS = ("FIXED", "HIDDEN", "ENTERABLE", "VISITOR", "FINISHED")  # Of an element, under the same names.
# The name of each field of an action.
ARGUMENTS = {"by": "BY", "on": "ON", "to": "TO", "duration": "FOR", "text": "TEXT", "values": "WITH"}


def part_form(name: str, *fields: Field) -> Field:
    """The field for a kind of part, with ID, NAME, DESCRIPTION and ATTRIBUTES before its own `fields`."""
    return Field(name, fields=[*NAMED, *fields], repeats=True, label=Label.OPTIONAL)


def _whole_seconds(least: int, most: int, wanted: str) -> values.Reader:
    def read(atoms: Sequence[Token], source: Source) -> int:
        seconds = units.time(atoms, source).seconds
        if seconds.denominator != 1 or not least <= seconds <= most:
            raise BadValue(f"takes {wanted}, not {atoms[0]}")
        return int(seconds)

    return read


CLOCK = [
    Field("START", _whole_seconds(0, 2 * DAY, "a time from 00:00 to 48:00")),
    Field("TICK", _whole_seconds(1, HOUR, "a whole number of seconds, from 1s to 1h")),
]
WORLD = [
    Field("NAME", values.line),
    Field("DESCRIPTION", values.text),
    Field("FORMAT", values.integer(1)),
    Field("LAWS", values.words),
    Field("SEED", values.integer(0, LARGEST_SEED)),
    Field("CLOCK", fields=CLOCK),
    Field("LIMIT", units.instant(1)),
    Field("SIMULTANEOUS", values.flag),
    Field("DRAWS", values.choice(OLD_DRAWS, NEW_DRAWS)),
    Field("WAIT-ACTION", values.flag),
    Field("ENTRANCE", values.reference),
    Field("PLAYER", values.reference),
    Field("VISITORS", values.word),
    values_form("ATTRIBUTES"),
    Field("TICK", TICK),
    Field("SET-UP", values.flag),
    Field("ENDED", values.text),
]
PARTS = [
    part_form(
        "ROOM", Field("CAPACITY", values.integer()), Field("POSITIONS", values.words), Field("WITHIN", values.reference)
    ),
    Field("TEMPLATE", fields=[*DESCRIBED, *BODY, *ABILITIES], repeats=True, label=Label.REQUIRED),
    Field("PROFICIENCY", fields=[Field("SKILLS", values.words, required=True)], repeats=True, label=Label.REQUIRED),
    part_form(
        "EXIT",
        Field("FROM", values.reference, required=True),
        Field("TO", values.reference, required=True),
        Field("BACK", values.line),
        Field("BACK-OF", values.reference),
        Field("LENGTH", units.duration(1)),
    ),
    part_form(
        "ELEMENT",
        Field("LOCATION", values.reference),
        Field("POSITION", values.word),
        Field("LIKE", values.word),
        *BODY,
        *ACTIVE,
        Field("MADE-LIKE", values.word),
        Field("VISITOR", values.flag),
        Field("PLAYED-BY", values.reference),
        Field("FINISHED", values.flag),
        Field("SCORE", score),
    ),
    Field(
        "SCHEDULE",
        fields=[
            Field("AT", units.instant(1, 2 * values.LAST_TICK), required=True),
            Field("DO", values.word, required=True),
            Field("BY", values.reference),
            Field("ON", values.reference),
            Field("TO", values.reference),
            Field("FOR", units.duration(1, values.LAST_TICK // 1000)),
            Field("TEXT", values.line),
            values_form("WITH"),
        ],
        repeats=True,
    ),
]
ZONE = [*NAMED, Field("USED-ID", IDENTIFIER, repeats=True)]
CONTROLLER = [
    Field("CONTROL", values.line, required=True),
    Field("OF", values.word, required=True),
    Field("STATE", values.text),
    Field("ARRAYS", values.line),
    Field("KNOWN-SCORE", score),
    Field("HISTORY", values.line),
]


def has_old_draws(settings: Entry) -> bool:
    """Whether a checked WORLD block keeps the random numbers of formats 1 and 2, as a save in those formats does."""
    is_old_save = settings.get("FORMAT", FORMAT) < 3 and "TICK" in settings
    return bool(settings.get("DRAWS", OLD_DRAWS if is_old_save else NEW_DRAWS) == OLD_DRAWS)


def clock_of(settings: Entry) -> Clock | None:
    """The clock of a checked WORLD block, or None if it has none."""
    if "CLOCK" not in settings:
        return None
    return Clock(settings["CLOCK"].get("START", Clock().start), settings["CLOCK"].get("TICK", Clock().tick))


def file_form(additions: Iterable[Additions]) -> list[Field]:
    """The outermost fields of a file, given each dialect's additions. New kinds of part are additions to `PARTS`."""
    additions = list(additions)

    def extended(name: str, fields: Sequence[Field]) -> list[Field]:
        more = [each for addition in additions for each in addition.get(name, ())]
        return list({each.name: each for each in (*fields, *more)}.values())

    parts = [replace(each, fields=extended(each.name, each.fields or ())) for each in extended("PARTS", PARTS)]
    return [
        Field("WORLD", fields=extended("WORLD", WORLD), repeats=True),
        Field("ZONE", fields=[*extended("ZONE", ZONE), *parts], repeats=True, label=Label.REQUIRED),
        *parts,
        Field("CONTROLLER", fields=CONTROLLER, repeats=True),
    ]
