"""From values to the text of couples."""

import json
import math
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping
from fractions import Fraction

from emurail.language.load_context import NO_CONTROL
from emurail.world.clock import DAY, clock_text
from emurail.world.parts import Element, Part, Ref, Stored
from emurail.world.world import World

WIDTH = 110
_UNESCAPED = json.JSONEncoder(ensure_ascii=False)


def quoted(text: str) -> str | None:
    """A text in double quotes, escaped so that it reads back the same. None if it is empty, which `couple` omits."""
    if not text:
        return None
    # Files are normalised as they are read, and only escapes come through that unchanged.
    return _UNESCAPED.encode(text) if unicodedata.is_normalized("NFC", text) else json.dumps(text)


def text_block(lines: Iterable[str]) -> str:
    """Lines as a block in triple quotes."""
    return '"""\n' + "".join(f"  {line}\n" for line in lines) + '"""'


def value_text(value: object) -> str:
    """A flag, number, word or list as a file spells it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and math.isfinite(value):
        short = Fraction(value).limit_denominator(1000)  # As 1/3, which no decimal spells.
        return str(short if float(short) == value and len(str(value)) > 12 else value)
    if isinstance(value, list | tuple):
        return ", ".join(map(value_text, value))
    return str(value)


def couple(name: str, value: object, default: object = None) -> str:
    """The text of one couple, such as `SPEED 1/2`. Empty if the value is None or equals `default`.

    A flag is written as yes or no, and a list with commas. A string is written as it is, so pass prose through
    `quoted`.
    """
    return "" if value is None or value == default else f"{name} {value_text(value)}"


def instant_text(world: World, tick: int) -> str:
    """A tick as a file spells it: as a clock time if the world has a clock, unless it is over a year ahead."""
    if world.clock and (seconds := world.clock.seconds_at(tick)) <= 366 * DAY:
        return clock_text(seconds)
    return str(tick)


def row(*couples: str) -> str:
    """Join couples on one line, leaving out the empty ones."""
    return "  ".join(filter(None, couples))


def block(name: str, *rows: str, label: str = "", tall: bool = False) -> str:
    """The text of a block, `NAME label { rows }`, leaving out empty rows.

    It is on one line if it fits and is not `tall`. Otherwise each row has an indented line of its own.
    """
    opening = f"{name} {label}".strip()
    short = f"{opening} {{ {row(*rows)} }}"
    if len(short) <= WIDTH and "\n" not in short and not tall:
        return short
    return f"{opening} {{\n" + textwrap.indent("\n".join(filter(None, rows)), "  ") + "\n}"


def _stored_text(value: Stored, within: bool = False) -> str:
    """`within` an expression, a part needs no brackets of its own and a brace is doubled."""
    if isinstance(value, Ref):
        return f"part({value.id})" if within else f"(part({value.id}))"
    if isinstance(value, tuple):
        if len(value) > 1:
            return ", ".join(map(_stored_text, value))
        return f"([{''.join(_stored_text(item, within=True) for item in value)}])"
    if isinstance(value, str):
        return quoted(value.replace("{", "{{").replace("}", "}}") if within else value) or '""'
    return str(value).lower()


def values_block(name: str, values: Mapping[str, Stored] | None) -> str:
    """A block of named values, such as ATTRIBUTES. Empty if there are none."""
    rows = [f"{key} {_stored_text(value)}" for key, value in sorted((values or {}).items())]
    return block(name, *rows) if rows else ""


def described_rows(part: Part) -> list[str]:
    return [couple("DESCRIPTION", quoted(part.description)), values_block("ATTRIBUTES", part.attributes)]


def part_block(name: str, part: Part, *rows: str) -> str:
    """The definition of a part: its ID, NAME, DESCRIPTION and ATTRIBUTES, and then `rows`."""
    naming = row(couple("ID", part.id), couple("NAME", quoted(part.name)))
    return block(name, naming, *described_rows(part), *rows, label=part.label)


def active_rows(world: World, element: Element, default_control: str = "") -> list[str]:
    """The couples that any element may have, whatever its kind."""
    control = element.control or (NO_CONTROL if default_control else "")
    events = world.perceptions.inboxes.get(element, ())
    return [
        row(
            couple("CONTROL", control if control.replace("-", "_").isidentifier() else quoted(control)),
            couple("PERCEIVES", sorted(element.channels), []),
            couple("SKILLS", sorted(element.skills) or ["wait"], sorted(Element.skills)),
            couple("BUSY-UNTIL", element.busy_until, 0),
        ),
        values_block("PARAMETERS", element.parameters),
        *(block("PERCEIVED", couple("CHANNEL", event.channel), couple("TEXT", quoted(event.text))) for event in events),
    ]
