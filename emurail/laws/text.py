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
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(items: Iterable[str], last: str = "and") -> str:
    *most, final = items
    return f"{', '.join(most)} {last} {final}" if most else final


def some(items: Sequence[str], most: int = 8, last: str = "and") -> str:
    """A list that is cut short if it is long."""
    return listed(items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"], last)


def figure(value: float) -> str:
    return f"{value:.0f}" if value == int(value) else f"{value:.4f}".rstrip("0").removesuffix(".")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table, aligned on a screen. A column that is empty below its first row is left out."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:] or column)]
    widths = [max(map(width, column)) for column in columns]
    return ["  ".join(map(padded, cells, widths)).rstrip() for cells in zip(*columns, strict=True)]


def spelt_out(said: str, choices: Container[str]) -> str | None:
    """The choice that was said, in full or as the short form of a way: ne for northeast."""
    said = folded(said.strip())
    return next((word for word in (said, SHORT_WAYS.get(said)) if word and word in choices), None)


def word_for(part: Part) -> str:
    """The word that names a part beyond doubt in any command."""
    return part.label or str(part.id)


def in_words(value: object) -> str:
    """A value as a text shows it."""
    if isinstance(value, Part):
        return value.title
    if isinstance(value, tuple):
        return listed(map(in_words, value)) if value else "nothing"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "nothing" if value is None else ("no", "yes")[value] if isinstance(value, bool) else str(value)
