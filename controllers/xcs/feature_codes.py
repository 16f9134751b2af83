"""Senses as features, and the codes that rules have for features, values and commands."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from emurail.rail import Integers

from .records import ABSENT, FIRST_VALUE, NONE, UNSEEN

Facts = dict[str, str]  # Each feature's value.

BIT = "#"  # Between a sense's name and the number of one of its bits.
MOST_FEATURES = 1_024
MOST_WORDS = 100_000  # Values, and also commands.


class Situation(NamedTuple):
    """What is sensed and what can be done, in words and in codes."""

    facts: Facts
    commands: Sequence[str]
    codes: Integers
    offered: Integers


def facts_of(senses: Mapping[str, Any]) -> Facts:
    """Flatten senses into features: one for each item of a list, each bit of a string of 0s and 1s, or other value."""
    facts: Facts = {}
    for name, value in senses.items():
        if isinstance(value, tuple | list):
            facts |= facts_of({f"{name}[{place}]": item for place, item in enumerate(value, start=1)})
        elif isinstance(value, str) and value and not value.strip("01"):
            facts.update(zip(_bit_names(name, len(value)), value, strict=True))
        else:
            facts[name] = _word(value)
    return facts


def sense_of(feature: str) -> str:
    return feature.partition(BIT)[0].partition("[")[0]


@lru_cache(256)
def _bit_names(name: str, count: int) -> tuple[str, ...]:
    return tuple(f"{name}{BIT}{place}" for place in range(1, count + 1))


def _word(value: object) -> str:
    """Return a value as world files spell it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "none" if value is None else str(getattr(value, "name", value))


class Vocabulary:
    """The codes of features, values and commands. It only grows, so a rule keeps its meaning in any world."""

    def __init__(self, features: Iterable[str] = (), values: Iterable[str] = (), commands: Iterable[str] = ()) -> None:
        self.features = dict.fromkeys(features)
        self.values = {value: code for code, value in enumerate(values, start=FIRST_VALUE)}
        self.commands = {command: code for code, command in enumerate(commands)}

    def register(self, facts: Facts, commands: Sequence[str]) -> None:
        """Give codes to new features, values and commands. Raise `ValueError` if there are too many."""
        for feature, value in facts.items():
            if feature not in self.features:
                _check_room(self.features, MOST_FEATURES, "bits, items and other features", feature)
                self.features[feature] = None
            if value not in self.values:
                _check_room(self.values, MOST_WORDS, "different values", feature)
                self.values[value] = FIRST_VALUE + len(self.values)
        for command in commands:
            if command not in self.commands:
                if len(self.commands) >= MOST_WORDS:
                    raise ValueError(f"it can tell {MOST_WORDS:,} commands apart, and {command} is one too many")
                self.commands[command] = len(self.commands)

    def encode(self, facts: Facts, commands: Sequence[str]) -> Situation:
        codes = [self.values.get(facts[each], UNSEEN) if each in facts else ABSENT for each in self.features]
        offered = [self.commands.get(command, NONE) for command in commands]
        return Situation(facts, commands, np.array(codes, np.int32), np.array(offered, np.int64))


def _check_room(words: Mapping[str, object], most: int, what: str, feature: str) -> None:
    if len(words) >= most:
        raise ValueError(f"the sense {sense_of(feature)} takes it past {most:,} {what}. Give that sense DISCRETE no")
