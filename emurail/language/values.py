"""Readers for the usual types of value, to give to a `Field`.

A reader takes a couple's atoms (the items between its commas) and their file, and returns the value or raises
`BadValue`. `integer`, `fraction`, `choice` and `list_of` make readers: `Field("WHEELS", values.integer(2, 8))`.
"""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction

from lark import Token

from emurail.errors import suggestion
from emurail.language.diagnostics import Source
from emurail.language.lookalike_characters import INVISIBLE, OTHER_COMMAS, OTHER_QUOTES
from emurail.language.parser import BadValue, Drawing, unquote
from emurail.world import scheduler
from emurail.world.part_registry import folded
from emurail.world.perception import UNPRINTABLE

Reader = Callable[[Sequence[Token], Source], object]

LAST_TICK = scheduler.LAST_TICK
# Short enough that no number is costly to work with.
NUMBER = re.compile(r"[+-]?([0-9]{1,30}/[0-9]{1,30}|([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2})?)")
GROUPED = re.compile(r"[1-9][0-9]{0,2}\.000")  # Thousands, in much of Europe.
COMMA_IN_NUMBER = re.compile(r"[-+]?[0-9][0-9.]*,[0-9]+(?![0-9,.])")
NO_COMMAS = "Write numbers without commas, as 0.5 or 1000, and lists with a space after each comma."
NOT_IN_LABEL = re.compile(r"[!-,./:-@\[-^`{-~]")


def single(atoms: Sequence[Token]) -> Token:
    """The only atom of a value. Raises `BadValue` for a list or an expression."""
    if atoms[0].type == "EXPRESSION":
        is_plain = NUMBER.fullmatch(inner := atoms[0][1:-1].strip()) or not re.search(r"[\s+*/%(]|^[0-9]", inner)
        hint = "Remove the brackets." if is_plain else "Only rules can calculate. Work it out, and write the result."
        raise BadValue("takes a plain value, not an expression", hint)
    if len(atoms) > 1:
        raise BadValue("takes one value, not a list", "Couples are not separated by commas.")
    return atoms[0]


def drawing(atoms: Sequence[Token], source: Source) -> Drawing:
    """Read a map as its lines and their location. Invisible characters are removed, so that they take no cell."""
    atom = single(atoms)
    return unquote(atom.update(value=INVISIBLE.sub("", atom)), source)


def text(atoms: Sequence[Token], source: Source) -> str:
    """Read a word, a string or a block in triple quotes. The text may have several lines."""
    atom = single(atoms)
    said = str(atom) if atom.type == "WORD" else "\n".join(unquote(atom, source).lines)
    if found := UNPRINTABLE.search(said):
        raise BadValue(f"holds the control character U+{ord(found[0]):04X}", "Remove it.")
    check_quotes(atoms[0])
    return said


def check_quotes(atom: Token) -> None:
    """Raise `BadValue` for a word in single or curly quotes, which would become part of the value."""
    if atom.startswith(("'", "`", *OTHER_QUOTES)):
        sort = "single quotes" if atom.startswith("'") else "quotes that make no string"
        raise BadValue(f"is in {sort}", 'Use double quotes: "like this".')


def check_commas(atom: Token) -> None:
    """Raise `BadValue` for a word with another script's comma in it, which looks like a list but is not."""
    if atom.type == "WORD" and any(comma in atom for comma in OTHER_COMMAS):
        raise BadValue("has a comma that makes no list", 'If this is one text, put it in "quotes".')


def line(atoms: Sequence[Token], source: Source) -> str:
    """Read a text, and put it on one line with single spaces."""
    return " ".join(text(atoms, source).split())


def word(atoms: Sequence[Token], source: Source) -> str:
    """Read a text, collapse its whitespace to single spaces, and put it in lower case."""
    return folded(line(atoms, source))


def words(atoms: Sequence[Token], source: Source) -> list[str]:
    """Read a list, each item as `word` does."""
    for atom in atoms:
        check_commas(atom)
    return [word([atom], source) for atom in atoms]


def label(token: Token) -> str:
    """Validate a block's label and return it in lower case. It takes one token, so it cannot be a `Field`'s reader."""
    if NOT_IN_LABEL.search(token) or UNPRINTABLE.search(token) or INVISIBLE.search(token) or len(token) > 100:
        raise BadValue(f"{token[:100]} cannot be a label", "Use up to 100 letters, digits, hyphens and underscores.")
    return folded(token)


def _number(atoms: Sequence[Token], wanted: str) -> Fraction:
    if len(atoms) == 2 and all(atom.isdigit() for atom in atoms):
        raise BadValue(f"takes {wanted}, not a list", "Write numbers without commas: 0.5, 1/2, 1000.")
    atom = single(atoms)
    if not NUMBER.fullmatch(atom):
        raise BadValue(f"takes {wanted}, not {atom[:40]}")
    try:
        return Fraction(atom)
    except ZeroDivisionError:
        raise BadValue("divides by zero") from None


def integer(least: int = 0, most: int = LAST_TICK) -> Reader:
    """Make a reader of a whole number from `least` to `most`."""

    def read(atoms: Sequence[Token], source: Source) -> int:
        digits = atoms[0]
        is_plain = len(atoms) == 1 and digits.isascii() and digits.isdigit() and len(digits) <= 30
        if is_plain and least <= (number := int(digits)) <= most:  # The usual case needs no slow Fraction.
            return number
        value = _number(atoms, "a whole number")
        if GROUPED.fullmatch(atoms[0]):
            raise BadValue(f"takes a whole number, not {atoms[0]}", "Write it without a point: 1, or 1000.")
        if value.denominator != 1:
            raise BadValue(f"takes a whole number, not {atoms[0]}")
        if not least <= value <= most:
            raise BadValue(f"must be at {f'least {least}' if value < least else f'most {most}'}, not {atoms[0]}")
        return int(value)

    return read


def fraction(least: int, most: int, *, above: bool = False) -> Reader:
    """Make a reader of an exact number, such as 0.5 or 1/3, from `least` to `most`. `above` excludes `least`."""

    def read(atoms: Sequence[Token], source: Source) -> Fraction:
        value = _number(atoms, "a number or a fraction")
        if not least <= value <= most or (above and value == least):
            raise BadValue(f"must be {'above' if above else 'at least'} {least} and at most {most}, not {atoms[0]}")
        return value

    return read


def choice(*options: str) -> Reader:
    """Make a reader of one of some words, which are given in lower case."""

    def read(atoms: Sequence[Token], source: Source) -> str:
        chosen = word(atoms, source)
        if chosen not in options:
            raise BadValue(f"cannot be {chosen[:40]}", suggestion(chosen, options))
        return chosen

    return read


def list_of(reader: Reader) -> Reader:
    """Make a reader of a list, whose items are each read by `reader`."""
    return lambda atoms, source: [reader([atom], source) for atom in atoms]


def flag(atoms: Sequence[Token], source: Source) -> bool:
    """Read yes, on or true as True, and no, off or false as False."""
    said = word(atoms, source)
    if said not in ("yes", "on", "true", "no", "off", "false"):
        raise BadValue(f"takes yes or no, not {said[:40]}")
    return said in ("yes", "on", "true")


def reference(atoms: Sequence[Token], source: Source) -> str:
    """Read a label, `zone.label`, `row,column` or an identifier as text. `Reading.resolve` finds the part."""
    if len(atoms) == 2 and re.fullmatch(r"(.+\.)?[0-9]+,[0-9]+", position := ",".join(atoms)):
        return position
    return line(atoms, source)
