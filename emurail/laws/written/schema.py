"""The schema of written laws: the keywords that each definition and effect takes."""

from collections.abc import Sequence

from lark import Token

from emurail.language import expressions, units, values
from emurail.language.diagnostics import Source
from emurail.language.expressions import Expression
from emurail.language.schema import Field, Label
from emurail.language.world_fields import DESCRIBED, Additions, values_form

EXITS, CONTAINERS = "exits", "containers"
THING, EXIT, NUMBER, TEXT = "thing", "exit", "number", "text"


def command(atoms: Sequence[Token], source: Source) -> Expression:
    """Read a command. A single bare word is the command itself; anything else is an expression."""
    if atoms[0].type == "WORD" and len(atoms) == 1:
        return expressions.constant(atoms, source)
    return expressions.expression(atoms, source)


def choices(atoms: Sequence[Token], source: Source) -> Expression:
    """Read AMONG: a plain list such as `north, south`, in which a bare word is a text, or else an expression."""
    return expressions.constant(atoms, source) if len(atoms) > 1 else expressions.expression(atoms, source)


def _value(name: str, required: bool = False) -> Field:
    return Field(name, expressions.expression, required=required)


def _effect(name: str, *fields: Field, short: values.Reader | None = None, label: Label = Label.NONE) -> Field:
    """Declare an effect. `short` reads its form without a block, whose value stands for the first field."""
    return Field(name, short, list(fields) or None, repeats=True, label=label)


def _definition(name: str, *fields: Field, label: Label = Label.REQUIRED) -> Field:
    return Field(name, fields=list(fields), repeats=True, label=label)


_SET = _effect("SET", short=expressions.assignment)
_SKILLS = [Field("SKILLS", values.words, required=True), _value("WHO")]
_ELSE: list[Field] = []
_NESTING = [
    _effect("IF", _value("THAT", True), Field("ELSE", fields=_ELSE)),
    _effect("EACH", _value("OF", True), label=Label.REQUIRED),
    _effect("THEN", _value("AFTER")),
]
EFFECTS = [
    _effect("REQUIRE", _value("THAT", True), _value("ELSE"), short=expressions.expression),
    _effect("LET", short=expressions.assignment),
    _SET,
    _effect("TEMPORARILY", _value("FOR", True), Field("SET", expressions.assignment, required=True, repeats=True)),
    _effect("MOVE", _value("TO", True), _value("WHAT"), _value("POSITION")),
    _effect("CREATE", _value("LIKE", True), _value("IN"), _value("POSITION"), label=Label.OPTIONAL),
    _effect("DESTROY", short=expressions.expression),
    _effect("TELL", _value("TEXT", True), _value("WHO"), short=expressions.expression),
    _effect(
        "EMIT",
        _value("TEXT", True),
        Field("CHANNEL", values.word, required=True),
        *map(_value, ("AT", "RANGE", "PASSES", "FAR", "EXCEPT")),
        Field("THROUGH", values.list_of(values.choice(EXITS, CONTAINERS))),
    ),
    _effect("REWARD", _value("AMOUNT", True), _value("WHO"), short=expressions.expression),
    _effect("DO", Field("COMMAND", command, required=True), _value("WHO"), short=command),
    _effect("LEARN", *_SKILLS, short=values.words),
    _effect("FORGET", *_SKILLS, short=values.words),
    _effect("FINISH", short=expressions.expression),
    _effect("END", short=expressions.expression),
    *_NESTING,
]
for _fields in (_ELSE, *(each.fields for each in _NESTING)):  # These blocks contain effects themselves.
    assert isinstance(_fields, list)
    _fields += EFFECTS

_LEGEND = [
    Field("KEY", values.text, required=True),
    *DESCRIBED,
    Field("WALL", values.flag),
    Field("HOLDS", values.words),
]

RULES = [
    _definition(
        "ACTION",
        Field("HELP", values.line),
        Field("ALIAS", values.words),
        Field("SPECIAL", values.flag),
        _value("DELAY"),
        _definition(
            "ARGUMENT",
            Field("AMONG", choices),
            Field("TAKES", values.choice(THING, EXIT, NUMBER, TEXT)),
            Field("AFTER", values.word),
            _value("ELSE"),
        ),
        *EFFECTS,
    ),
    _definition(
        "REACTION",
        Field("ON", values.word),
        Field("EVERY", units.duration(1)),
        *map(_value, ("WHO", "WHEN", "AFTER")),
        *EFFECTS,
    ),
    _definition("SETUP", *EFFECTS, label=Label.NONE),
    _definition("CHANNEL"),
    _definition(
        "SENSE",
        _value("VALUE", True),
        _value("TEXT"),
        _value("CARRIED"),
        Field("DISCRETE", values.flag),
        Field("AMONG", choices),
        Field("LENGTH", values.integer(1, 100_000)),
    ),
    _definition("METRIC", _value("VALUE", True)),
    _definition("ENDING", _value("WHEN", True), _value("TEXT", True), label=Label.NONE),
    _definition(
        "BEHAVIOUR",
        values_form("MEMORY"),
        _definition("RULE", _value("WHEN"), Field("DO", command), _SET, label=Label.OPTIONAL),
    ),
]
GRID = _definition(
    "GRID",
    *DESCRIBED,
    Field("MAP", values.drawing),
    *map(_value, ("ROWS", "COLUMNS")),
    Field("NEIGHBOURS", values.choice("4", "8")),
    Field("WRAP", values.flag),
    _definition("LEGEND", *_LEGEND, label=Label.NONE),
    _definition("SQUARE", Field("AT", values.reference, required=True), *DESCRIBED, label=Label.NONE),
    Field("FILLED", values.flag),
    label=Label.NONE,
)

ADDITIONS: Additions = {
    "WORLD": [Field("BUDGET", values.integer(1, 10**9)), Field("GONE", values.words)],
    "PARTS": [*RULES, GRID],
}
