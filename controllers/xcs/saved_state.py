"""The learned rules, and saving and loading them. Compiled code checks nothing, so loading validates everything."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .feature_codes import MOST_FEATURES, MOST_WORDS, Facts, Situation, Vocabulary, facts_of
from .records import ANY, CHILDREN, COUNTERS, FIRST_VALUE, MOST_CLASSIFIERS, RULE, UNSEEN

FORMAT = 1
MOST_CACHED_SITUATIONS = 1_000  # Encoded situations.
MOST_STEPS = 2**60  # Steps.
LARGEST = 1e200  # The bound on loaded numbers, so that their sums stay finite.


class LearnedRules:
    """Everything that XCS has learned: its rules, its counters, and the vocabulary that defines its codes."""

    def __init__(self, population: int) -> None:
        self.vocabulary = Vocabulary()
        self.rules = np.zeros(population + CHILDREN, RULE)
        self.conditions = np.zeros((0, len(self.rules)), np.int32)
        self.counter_array = np.zeros(1, COUNTERS)
        self._situations: dict[object, Situation] = {}

    def situation_of(self, senses: Mapping[str, Any], commands: tuple[str, ...], frozen: bool) -> Situation:
        """Encode senses and commands. Results are cached, since encoding takes longer than a learning step."""
        key = repr(senses), commands
        if (situation := self._situations.get(key)) is None:
            if frozen:  # A frozen learner does not extend its vocabulary.
                return self.vocabulary.encode(facts_of(senses), commands)
            if len(self._situations) >= MOST_CACHED_SITUATIONS:
                self._situations.clear()
            situation = self.register_and_encode(facts_of(senses), commands)
            self._situations[key] = situation
        return situation

    def register_and_encode(self, facts: Facts, commands: Sequence[str]) -> Situation:
        """Add any new features, values and commands to the vocabulary, and return the encoded situation."""
        try:
            self.vocabulary.register(facts, commands)
        finally:  # A server goes on after a fault, and compiled code must find a row for each feature.
            self._widen()
        return self.vocabulary.encode(facts, commands)

    def _widen(self) -> None:
        """Add a row of conditions for each new feature. Existing rules get a wildcard for it."""
        if more := len(self.vocabulary.features) - len(self.conditions):
            self.conditions = np.pad(self.conditions, ((0, more), (0, 0)), constant_values=ANY)
            self._situations.clear()

    def saved(self) -> dict[str, Any]:
        counters, vocabulary = self.counter_array[0], self.vocabulary
        rules = self.rules[: counters["rules"]]
        return {
            "format": FORMAT,
            **{name: list(getattr(vocabulary, name)) for name in ("features", "values", "commands")},
            **{name: counters[name].item() for name in ("steps", "age", "scale")},
            **{name: rules[name].copy() for name in RULE.names or ()},
            "conditions": self.conditions[:, : len(rules)].T.copy(),
        }

    @classmethod
    def loaded(cls, learning: Mapping[str, Any], population: int = 0) -> "LearnedRules":
        """Rebuild what `saved` returned, with room for `population` rules. Raise `ValueError` if it is damaged."""
        if learning.get("format") != FORMAT:
            raise ValueError(f"it is not in format {FORMAT}, which is the one that this xcs reads")
        features = _words(learning, "features", MOST_FEATURES)
        values, commands = (_words(learning, name, MOST_WORDS) for name in ("values", "commands"))
        count = np.size(learning.get("numerosity", ()))
        ranges = {
            "numerosity": (1, MOST_CLASSIFIERS),
            "command": (0, len(commands) - 1),
            "experience": (0, MOST_STEPS),
            "bred": (0, MOST_STEPS),
            "prediction": (-LARGEST, LARGEST),
            "error": (0, LARGEST),
            "fitness": (0, 2),
            "niche": (0, 2 * MOST_CLASSIFIERS),
        }
        columns = {name: _numbers(learning, name, RULE[name], (count,), *ranges[name]) for name in ranges}
        if (classifiers := columns["numerosity"].sum()) > MOST_CLASSIFIERS:
            raise _damaged_error("numerosity")
        shape, last_code = (count, len(features)), FIRST_VALUE + len(values) - 1
        conditions = _numbers(learning, "conditions", np.dtype(np.int32), shape, ANY, last_code)
        if (conditions == UNSEEN).any():
            raise _damaged_error("conditions")
        learned = cls(max(population, count))
        learned.vocabulary = Vocabulary(features, values, commands)
        learned._widen()
        learned.conditions[:, :count] = conditions.T
        for name, column in columns.items():
            learned.rules[name][:count] = column
        learned.counter_array["rules"], learned.counter_array["classifiers"] = count, classifiers
        for name, most in (("steps", MOST_STEPS), ("age", MOST_STEPS), ("scale", LARGEST)):
            learned.counter_array[name] = _numbers(learning, name, COUNTERS[name], (), 0, most)
        return learned


def _damaged_error(name: str) -> ValueError:
    return ValueError(f'it is damaged: "{name}" is missing, or is not as xcs writes it')


def are_strings(words: object) -> bool:
    return isinstance(words, list | tuple) and all(isinstance(word, str) for word in words)


def _words(learning: Mapping[str, Any], name: str, most: int) -> list[str]:
    words: Any = learning.get(name)
    if not (are_strings(words) and len(set(words)) == len(words) <= most):
        raise _damaged_error(name)
    return list(words)


def _numbers(
    learning: Mapping[str, Any], name: str, like: np.dtype[Any], shape: tuple[int, ...], least: float, most: float
) -> NDArray[Any]:
    given = learning.get(name)
    numbers = np.asarray(given if isinstance(given, np.ndarray | int | float) else None)
    if numbers.dtype != like or numbers.shape != shape or not ((least <= numbers) & (numbers <= most)).all():
        raise _damaged_error(name)
    return numbers
