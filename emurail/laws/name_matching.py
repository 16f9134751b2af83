"""Finding the part that someone means by the words that they typed. Every command that takes a name uses this.

A name is a label, an identifier, a whole title, or some of a title's words or their beginnings. An ordinal before it
chooses among several: `second ticket`, `2nd ticket`, `last ticket`. Quotes keep the words of a name together.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import TypeVar

from emurail.errors import EmurailError
from emurail.laws import format1
from emurail.laws.text import ARTICLES, listed
from emurail.world.actions import Refusal
from emurail.world.part_registry import NoSuchPart, PartRegistry, folded
from emurail.world.parts import Part

P = TypeVar("P", bound=Part)
A = TypeVar("A")
B = TypeVar("B")

MOST_SPLITS = 20  # Ways to divide one line that are tried, so that a long line cannot hold the server up.
MOST_OFFERED = 8
ORDINALS = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth", "eleventh"),
    *("twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth", "seventeenth", "eighteenth", "nineteenth"),
    "twentieth",
)
_NUMBERED = re.compile(r"([1-9][0-9]{0,6})(?:st|nd|rd|th)")
_WORD = re.compile(r'"[^"]+"(?!\S)|\S+')
_BRACKETED_PAIR = re.compile(r"[(\[] ?([0-9]+ ?, ?[0-9]+) ?[)\]]")  # A cell, written as (3, 7).
_PUNCTUATION = '"“”,.;:!?()'


class Match(IntEnum):
    """How closely some words fit a part's name."""

    NONE = 0
    PREFIXES = 1  # "bra la" for "a brass lamp".
    WORDS = 2  # "lamp".
    WHOLE = 3  # "brass lamp", or its label.


def name_key(name: str) -> str:
    """A name in the form in which names are compared: without case, character width or invisible characters."""
    visible = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def unquoted(said: str) -> str:
    """The text without the pair of quotes around it, if it has one."""
    return said[1:-1] if len(said) > 1 and said[0] == said[-1] == '"' and said.count('"') == 2 else said


def without_article(said: str) -> str:
    """The typed words after a leading article, for quoting them in a refusal."""
    return " ".join(_after_article(tuple(said.split())))


def pick(said: str, parts: Sequence[P]) -> P | None:
    """The part that is meant: the first, if several have the same title. Raises `Refusal` if different titles fit."""
    found = best_matches(said, parts)
    if len(found) > 1:
        titles = list({name_key(part.title): part.title for part in found}.values())
        if len(titles) > 1:
            ending = "?" if len(titles) <= MOST_OFFERED else ", among others?"
            raise Refusal(f"Which do you mean: {listed(titles[:MOST_OFFERED], 'or')}{ending}")
    return found[0] if found else None


def best_matches(said: str, parts: Sequence[P], near: Container[Part] = ()) -> list[P]:
    """The parts that fit the words best. An ordinal counts those that are `near` before the others."""
    return _look_up(said, parts, near)[1]


def closeness(said: str, parts: Sequence[Part]) -> Match:
    """How closely the words fit the part that they fit best."""
    return _look_up(said, parts, ())[0]


def referenced(structure: PartRegistry, said: str) -> Part | None:
    """The part anywhere in the world that has this label, `zone.label`, identifier, or `row,column` in any brackets."""
    said = unquoted(said)
    if pair := _BRACKETED_PAIR.fullmatch(said):
        said = pair[1]
    try:
        return structure.find(re.sub(r" ?, ?", ",", said))
    except NoSuchPart:
        return None


def _look_up(said: str, parts: Sequence[P], near: Container[Part]) -> tuple[Match, list[P]]:
    """Return the closest kind of match, and the parts that have it."""
    if format1.has_loose_names():
        found = format1.loose_matches(said, parts)
        return (Match.WHOLE if found else Match.NONE), found
    said = unquoted(said.strip())
    if not (reference := folded(said)):
        return Match.NONE, []
    if found := [part for part in parts if reference in (part.label, str(part.id))]:
        return Match.WHOLE, found
    key, words = _parsed(said)
    if found := [part for part in parts if _parsed(part.title)[0] == key]:
        return Match.WHOLE, found

    matches = _matches(words, parts)
    best = max(matches.values(), default=Match.NONE)
    index = _ordinal_index(words[0]) if len(words) > 1 else None
    if index is not None and best is not Match.WHOLE:
        counted = _matches(_after_article(words[1:]), parts)
        # Counting by identifier gives the same order in every command, wherever the things are.
        ordered = sorted(counted, key=lambda part: (part not in near, -counted[part], part.id))
        namesakes = [part for part in ordered if counted[part] is Match.WHOLE]
        if index < 0 and len(namesakes) > 1:
            ordered = namesakes
        # "second ticket" is "a second class ticket", unless that would leave the second of two tickets without a name.
        if -len(ordered) <= index < len(ordered) and (not matches or len(namesakes) > max(index, 1)):
            return counted[ordered[index]], [ordered[index]]
    return best, [part for part, match in matches.items() if match is best]


@lru_cache(4096)
def _parsed(name: str) -> tuple[str, tuple[str, ...]]:
    """A name's key, and its words without punctuation or a leading article."""
    key = name_key(name).replace("’", "'")
    words = (word.strip(_PUNCTUATION) for word in key.split())
    return key, _after_article(tuple(filter(None, words)))


def _after_article(words: tuple[str, ...]) -> tuple[str, ...]:
    return words[1:] if len(words) > 1 and words[0].casefold() in ARTICLES else words


def _ordinal_index(word: str) -> int | None:
    """0 for "first" or "1st", and -1 for "last"."""
    if word in ORDINALS:
        return ORDINALS.index(word)
    if numbered := _NUMBERED.fullmatch(word):
        return int(numbered[1]) - 1
    return -1 if word == "last" else None


def _matches(words: tuple[str, ...], parts: Sequence[P]) -> dict[P, Match]:
    return {part: match for part in parts if (match := _match(words, part))} if words else {}


def _match(words: tuple[str, ...], part: Part) -> Match:
    """Return how closely the words fit a part. Each has to use up a different word of the title, or the label."""
    own = _parsed(part.title)[1]
    if words == own:
        return Match.WHOLE
    if all(word in ARTICLES for word in words):
        return Match.NONE
    unused = [*own] if part.label in own else [*own, part.label]
    match = Match.WORDS
    typed = [*(word for word in words[:-1] if word not in ARTICLES), words[-1]]
    for word in sorted(typed, key=len, reverse=True):  # A short prefix must not use up the word of a longer one.
        if word in unused:
            unused.remove(word)
            continue
        begun = next((each for each in unused if each.startswith(word)), None)
        if begun is None or word.isdecimal():  # "victim 1" is never victim 10.
            return Match.NONE
        unused.remove(begun)
        match = Match.PREFIXES
    return match


def has_ordinal(said: str) -> bool:
    """Whether the words start with an ordinal, as "the second ticket" does."""
    words = _parsed(said)[1]
    return len(words) > 1 and _ordinal_index(words[0]) is not None


def split_words(said: str) -> list[str]:
    """The words of a line. A name in quotes is one word, and keeps its quotes."""
    return _WORD.findall(said)


def splits(said: str, separators: Collection[str] = ()) -> list[tuple[str, str]]:
    """The ways to divide a line in two, from left to right: at each of the separators, or else after each word."""
    words = split_words(said)
    if separators:
        cuts = [(index, index + 1) for index, word in enumerate(words) if index and word.casefold() in separators]
    else:
        cuts = [(index, index) for index in range(1, len(words) + 1)]
    most = 1 if separators and format1.has_loose_names() else MOST_SPLITS
    return [(" ".join(words[:end]), " ".join(words[start:])) for end, start in cuts[:most]]


def likeliest_first(divided: Iterable[tuple[str, str]], fit: Callable[[str], Match]) -> list[tuple[str, str]]:
    """The splits that start with a name, for a line in which any text may follow it.

    A closer fit goes first, and then a longer name. Prefixes take as few words as they can, since the next word of
    the text may happen to be one too.
    """
    ranked = []
    for name, rest in divided:
        if match := fit(name):
            ranked.append((-match, len(name) if match is Match.PREFIXES else -len(name), name, rest))
    return [(name, rest) for _, _, name, rest in sorted(ranked)]


def read_pair(divided: Sequence[tuple[str, str]], first: Callable[[str], A], second: Callable[[str], B]) -> tuple[A, B]:
    """Read a line that has two arguments, given the ways to divide it, of which there is at least one.

    `first` and `second` each read a half, or raise `EmurailError`. Of the splits that both accept, the one whose names
    fit most closely is taken, and of equals the last. If there is none, the error is that of the best attempt.
    """
    readings: list[tuple[int, int, A, B]] = []
    first_errors: list[EmurailError] = []
    second_errors: list[EmurailError] = []
    for left, right in divided:
        errors = first_errors
        try:
            one = first(left)
            errors = second_errors
            other = second(right)
        except EmurailError as error:
            errors.append(error)
        else:
            readings.append((_fit(left, one) + _fit(right, other), len(readings), one, other))
    if not readings:
        raise second_errors[-1] if second_errors else first_errors[0]
    _, _, one, other = max(readings, key=lambda reading: reading[:2])
    return one, other


def _fit(said: str, meant: object) -> Match:
    """How closely the words fit what they were taken for. Anything that they do not describe was named exactly."""
    if not isinstance(meant, Part):
        return Match.WHOLE
    if match := closeness(said, [meant]):
        return match
    if has_ordinal(said):
        return _match(_after_article(_parsed(said)[1][1:]), meant)
    return Match.WHOLE


def without_preposition(said: str, prepositions: Container[str], parts: Sequence[Part]) -> str:
    """The words after a leading "at" or the like, unless that word is part of a whole name, as in "In Tray"."""
    first, _, rest = said.partition(" ")
    if rest and first.casefold() in prepositions:
        is_name = closeness(said, parts) is Match.WHOLE and not format1.has_loose_names()
        return said if is_name else rest.strip()
    return said
