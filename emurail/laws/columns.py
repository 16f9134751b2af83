"""Measuring text in the columns that it takes on a screen. A Chinese character takes two, and an accent none."""

import wcwidth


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
