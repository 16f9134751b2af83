"""Helpers for text that people read: counts, lists, sentences, and tables that line up on a screen."""

from collections.abc import Container, Iterable, Sequence

import wcwidth

from emurail.world.part_registry import folded
from emurail.world.parts import Part


def width(text: str) -> int:
    """How many columns one line of text takes."""
    return len(text) if text.isascii() and text.isprintable() else wcwidth.width(text)


def padded(text: str, columns: int) -> str:
    """The text, followed by spaces up to that many columns."""
    return text + " " * (columns - width(text))


def characters(text: str) -> list[str]:
    """The characters as a reader sees them: a letter keeps its accents, and a compound emoji stays whole."""
    return list(text) if text.isascii() else list(wcwidth.iter_graphemes(text))


def truncated(text: str, columns: int, ending: str = "") -> str:
    """As many whole characters as fit that many columns. If some are left out, `ending` takes the last columns."""
    if width(text) <= columns:
        return text
    kept, room = "", columns - width(ending)
    for character in characters(text):
        room -= width(character)
        if room < 0:
            break
        kept += character
    return kept + ending


ARTICLES = ("a", "an", "the")
SHORT_WAYS = {
    **{way[0]: way for way in ("north", "east", "south", "west", "up", "down")},
    **{first[0] + second[0]: first + second for first in ("north", "south") for second in ("east", "west")},
}


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 train" or "1,200 trains"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def letters(number: int) -> str:
    """Return the name for a number from 0: A, B, ... Z, AA, AB, ..."""
    return (letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)


def listed(items: Iterable[str], last: str = "and") -> str:
    """Join one or more items as in "a, b and c"."""
    *most, final = items
    return f"{', '.join(most)} {last} {final}" if most else final


def some(items: Sequence[str], most: int = 8, last: str = "and") -> str:
    """Join items like `listed`, but cut a long list short, as in "a, b and 5 more"."""
    return listed(items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"], last)


def figure(value: float) -> str:
    """Format a number with at most four decimals and no trailing zeros."""
    return f"{value:.0f}" if value == int(value) else f"{value:.4f}".rstrip("0").removesuffix(".")


def sentence(text: str) -> str:
    """Capitalise the first letter, and leave the rest as it is."""
    return text[:1].upper() + text[1:]


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table, aligned on a screen. A column that is empty below its first row is left out."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:] or column)]
    widths = [max(map(width, column)) for column in columns]
    return ["  ".join(map(padded, cells, widths)).rstrip() for cells in zip(*columns, strict=True)]


def spelt_out(said: str, choices: Container[str]) -> str | None:
    """Return the choice that was typed, in full or as a short direction (`ne` for `northeast`), or None."""
    said = folded(said.strip())
    return next((word for word in (said, SHORT_WAYS.get(said)) if word and word in choices), None)


def word_for(part: Part) -> str:
    """Return the word that names a part unambiguously in any command: its label, or else its identifier."""
    return part.label or str(part.id)


def in_words(value: object) -> str:
    """Format a value for people: a part by its title, a flag as yes or no, and None as "nothing"."""
    if type(value) is str:
        return value
    if isinstance(value, Part):
        return value.title
    if isinstance(value, tuple):
        return listed(map(in_words, value)) if value else "nothing"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "nothing" if value is None else str(value)
