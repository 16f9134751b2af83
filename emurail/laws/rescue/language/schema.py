"""The couples that the rescue laws add."""

import re
from collections.abc import Sequence

from lark import Token

from emurail.language import values
from emurail.language.diagnostics import Source
from emurail.language.parser import BadValue
from emurail.language.schema import Field, couple_name
from emurail.language.world_fields import ACTIVE, Additions, part_form, score
from emurail.laws.rescue.kernel.records import CELLS, FASTEST, TALLIES, WALL, WEIGHTS
from emurail.laws.rescue.parts import CONTINUOUS, DISCRETE, Charger, Rescuer, SafeZone, Thing, Tree, Victim

BLOCKS: dict[type[Thing], str] = {
    **{Rescuer: "RESCUER", Victim: "VICTIM", Tree: "TREE"},
    **{SafeZone: "SAFE-ZONE", Charger: "CHARGER"},
}
NEEDED = (Rescuer, Victim, SafeZone)  # A world has at least one of each.
MOST = 1_000  # Of each kind.
SWITCHES = ("energy", "see_chargers", "fixed_zones", "fixed_chargers")
COVERED, UNCOVERED = "x", "."
DECIMAL = re.compile(r"[+-]?[0-9]{1,30}(\.[0-9]{1,30})?(e[+-]?[0-9]{1,3})?")


def number(least: float, most: float) -> values.Reader:
    """Make a reader for a bounded float. It reads even tiny values exactly, as a velocity decays without reaching 0."""

    def read(atoms: Sequence[Token], source: Source) -> float:
        is_decimal = len(atoms) == 1 and DECIMAL.fullmatch(atoms[0])
        value = float(atoms[0] if is_decimal else str(score(atoms, source)))
        if not least <= value <= most:
            raise BadValue(f"must be at least {least:g} and at most {most:g}, not {atoms[0]}")
        return value

    return read


def pair(bound: float) -> values.Reader:
    """Make a reader for an x and a y, each within `bound` of 0."""

    def read(atoms: Sequence[Token], source: Source) -> tuple[object, ...]:
        if len(atoms) != 2:
            raise BadValue("takes two numbers, x and y", "Put a comma between them: 0.5, -0.25.")
        return tuple(number(-bound, bound)([atom], source) for atom in atoms)

    return read


def coverage(atoms: Sequence[Token], source: Source) -> list[list[bool]]:
    """Read the coverage grid. It is written with north at the top, and returned with the southern row first."""
    rows = values.word(atoms, source).split()
    if len(rows) != CELLS or any(len(row) != CELLS or row.strip(COVERED + UNCOVERED) for row in rows):
        raise BadValue(f"takes {CELLS} rows of {CELLS} cells", f"Each is {COVERED} or {UNCOVERED}")
    return [[cell == COVERED for cell in row] for row in reversed(rows)]


AT = Field("AT", pair(WALL))

ADDITIONS: Additions = {
    "WORLD": [
        *(Field(f"{name}S", values.integer(int(kind in NEEDED), MOST)) for kind, name in BLOCKS.items()),
        Field("VISION", number(0, 3)),
        Field("LANDMARKS", values.integer(0, 2 * MOST)),
        Field("ACTIONS", values.choice(CONTINUOUS, DISCRETE)),
        *(Field(couple_name(name), values.flag) for name in SWITCHES),
        Field("REWARDS", fields=[Field(couple_name(name), number(-1e6, 1e6)) for name in WEIGHTS]),
        Field(
            "SO-FAR",
            fields=[
                *(Field(couple_name(name), values.integer(0, 10**18)) for name in TALLIES),
                Field("COVERED", coverage),
            ],
        ),
    ],
    "PARTS": [
        part_form(
            "RESCUER",
            AT,
            Field("VELOCITY", pair(FASTEST)),
            Field("ENERGY", number(0, 1)),
            Field("COURSE", pair(1)),
            Field("SCORE", number(-1e30, 1e30)),
            Field("FINISHED", values.flag),
            Field("GUIDED-BY", values.reference),
            *ACTIVE,
        ),
        part_form(
            "VICTIM",
            AT,
            Field("VELOCITY", pair(1)),
            Field("TYPE", values.integer(0, MOST)),
            Field("LEADER", values.reference),
            Field("SAVED", values.flag),
        ),
        *(part_form(BLOCKS[kind], AT) for kind in (Tree, SafeZone, Charger)),
    ],
}
