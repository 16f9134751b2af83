"""Describing learned rules as text, with the names of the world's senses and commands."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .feature_codes import BIT, sense_of
from .records import ABSENT, ANY
from .saved_state import LearnedRules


def described(learned: LearnedRules) -> Iterator[dict[str, Any]]:
    """Yield a row for each rule, fittest first. Fitness reflects both a rule's accuracy and its numerosity."""
    vocabulary, rules = learned.vocabulary, learned.rules[: learned.counter_array[0]["rules"]]
    features, commands = list(vocabulary.features), list(vocabulary.commands)
    words = {ABSENT: "absent"} | {code: value or '""' for value, code in vocabulary.values.items()}
    for index in np.lexsort((-rules["numerosity"], -rules["fitness"])):
        rule = rules[index]
        yield {
            "if": _condition(features, learned.conditions[:, index].tolist(), words),
            "do": commands[rule["command"]],
            **{name: rule[name].item() for name in ("prediction", "error", "fitness", "numerosity", "experience")},
        }


def _condition(features: Sequence[str], codes: Sequence[int], words: dict[int, str]) -> str:
    """Format a condition, grouped by sense. A sense's bits form one string, with # for any and - for absent."""
    asked: dict[str, dict[str, str]] = {sense_of(feature): {} for feature in features}
    bits: dict[str, str] = {}
    for feature, code in zip(features, codes, strict=True):
        name, is_bit, _ = feature.partition(BIT)
        if is_bit:
            bits[name] = bits.get(name, "") + ("#" if code == ANY else "-" if code == ABSENT else words[code])
        elif code != ANY:
            asked[sense_of(name)][name] = words[code]
    for name, text in bits.items():
        if text.strip("#"):
            asked[sense_of(name)][name] = text
    for sense, terms in asked.items():
        if len(terms) > 1 and terms.get(sense) == words[ABSENT]:  # Implied, since the sense has items.
            del terms[sense]
    return " ".join(f"{name}={value}" for terms in asked.values() for name, value in terms.items()) or "anything"
