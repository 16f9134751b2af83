"""Fitting text to a window, to plain characters, or to a screen reader."""

import re
import textwrap
import unicodedata
from contextlib import suppress
from functools import lru_cache

from wcwidth import wrap

from emurail.laws.text import characters, padded, width

COLUMN_GAP = re.compile(r"(?<=\S)  +")
LOOK_ALIKES = str.maketrans(
    {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "ß": "ss", "ø": "o", "æ": "ae"}
)


@lru_cache(1024)  # Many visitors are sent the same line.
def _wrapped(line: str, columns: int) -> str:
    """Wrap one line. A table row continues under its last column, if that leaves enough room."""
    margin = len(line) - len(line.lstrip())
    column = max((width(line[: gap.end()]) for gap in COLUMN_GAP.finditer(line)), default=margin)
    indent = column if column <= columns // 2 else min(margin + 4, columns // 2)
    fold = textwrap.wrap if line.isascii() else wrap
    return "\n".join(fold(line, columns, subsequent_indent=" " * indent))


def wrapped(text: str, width: int) -> str:
    """Wrap text to `width` columns. Coloured lines are left alone: they are maps, which are drawn to fit."""
    lines = text.split("\n")
    fits = (len(line) <= (width if line.isascii() else width // 2) or "\x1b" in line for line in lines)
    return "\n".join(line if fit else _wrapped(line, width) for line, fit in zip(lines, fits, strict=True))


def in_charset(text: str, encoding: str) -> str:
    """The text in the characters that an encoding has, with the columns of its tables still aligned."""
    if text.isascii() or encoding.casefold() == "utf-8":
        return text
    return "\n".join(_line_in_charset(line, encoding) for line in text.split("\n"))


def _line_in_charset(line: str, encoding: str) -> str:
    """Convert one line. A cell that grows, as Straße does, takes the space from the gap after it."""
    done, start = "", 0
    for gap in COLUMN_GAP.finditer(line):
        done += _substituted(line[start : gap.start()], encoding)
        done, start = padded(f"{done} ", width(line[: gap.end()])), gap.end()
    return done + _substituted(line[start:], encoding)


def _substituted(text: str, encoding: str) -> str:
    return "".join(_substitute(character, encoding) for character in characters(text))


@lru_cache(4096)
def _substitute(character: str, encoding: str) -> str:
    """The character if the encoding has it, or else one that looks like it, or else a ? for each of its columns."""
    decomposed = unicodedata.normalize("NFKD", character.translate(LOOK_ALIKES))
    bare = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    for candidate in (unicodedata.normalize("NFC", character), bare):
        with suppress(UnicodeEncodeError):
            return candidate.encode(encoding).decode(encoding)
    return "?" * width(character)


def spoken(text: str) -> str:
    """Adapt text for a screen reader: each gap between columns becomes a comma."""
    return "\n".join(COLUMN_GAP.sub(", ", line.strip()) for line in text.split("\n"))
