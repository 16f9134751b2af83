"""The couples that every world may have. Laws add their own through a `Dialect`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from emurail.language import values
from emurail.language.schema import Field, Label

FORMAT = 1
LARGEST_SEED = 10**30 - 1
IDENTIFIER = values.integer(0, 10**15)
TICK = values.integer()

Additions = Mapping[str, Sequence[Field]]  # More fields, by the name of the block that takes them.

NAMED = [Field("ID", IDENTIFIER), Field("NAME", values.line), Field("DESCRIPTION", values.text)]
ACTIVE = [
    Field("CONTROL", values.line),
    Field("PERCEIVES", values.words),
    Field("BUSY-UNTIL", TICK),
    Field(
        "PERCEIVED",
        fields=[Field("CHANNEL", values.word, required=True), Field("TEXT", values.text, required=True)],
        repeats=True,
    ),
]
# The name of each field of an action.
ARGUMENTS = {"by": "BY", "on": "ON", "to": "TO", "duration": "FOR", "text": "TEXT"}


def part_form(name: str, *fields: Field) -> Field:
    return Field(name, fields=[*NAMED, *fields], repeats=True, label=Label.OPTIONAL)


WORLD = [
    Field("NAME", values.line),
    Field("DESCRIPTION", values.text),
    Field("FORMAT", values.integer(1)),
    Field("LAWS", values.words),
    Field("SEED", values.integer(0, LARGEST_SEED)),
    Field("LIMIT", values.integer(1)),
    Field("ENTRANCE", values.reference),
    Field("TICK", TICK),
]
PARTS = [
    part_form("ROOM"),
    part_form(
        "EXIT",
        Field("FROM", values.reference, required=True),
        Field("TO", values.reference, required=True),
        Field("BACK", values.line),
        Field("LENGTH", values.integer(1)),
    ),
    part_form(
        "ELEMENT",
        Field("LOCATION", values.reference),
        Field("CAPACITY", values.integer()),
        Field("FIXED", values.flag),
        Field("VISITOR", values.flag),
        *ACTIVE,
    ),
    Field(
        "SCHEDULE",
        fields=[
            Field("AT", values.integer(1), required=True),
            Field("DO", values.word, required=True),
            Field("BY", values.reference),
            Field("ON", values.reference),
            Field("TO", values.reference),
            Field("FOR", values.integer(1, values.LAST_TICK // 1000)),
            Field("TEXT", values.line),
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
]


def file_form(additions: Iterable[Additions]) -> list[Field]:
    """What a file may hold under some laws. Their new kinds of part are additions to `PARTS`."""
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
