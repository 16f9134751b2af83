"""All that the learner has learnt, and its form in a save. Compiled code trusts what is let in here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .records import ANY, CHILDREN, FIRST_VALUE, MOST_CLASSIFIERS, RULE, STRANGE, TALLY
from .vocabulary import MOST_FEATURES, MOST_WORDS, Facts, Situation, Vocabulary, facts_of

FORMAT = 1
MOST_SCENES = 1_000  # That are kept ready.
LONGEST_LIFE = 2**60  # Steps.
LARGEST = 1e200  # Sums of such figures stay finite.


class LearnedRules:
    def __init__(self, population: int) -> None:
        self.vocabulary = Vocabulary()
        self.rules = np.zeros(population + CHILDREN, RULE)
        self.conditions = np.zeros((0, len(self.rules)), np.int32)
        self.tallies = np.zeros(1, TALLY)
        self._scenes: dict[object, Situation] = {}

    def scene_of(self, senses: Mapping[str, Any], commands: tuple[str, ...], frozen: bool) -> Situation:
        """Most have been seen before, and coding one takes longer than learning from it."""
        key = repr(senses), commands
        if (scene := self._scenes.get(key)) is None:
            if frozen:  # It takes note of nothing.
                return self.vocabulary.scene(facts_of(senses), commands)
            if len(self._scenes) >= MOST_SCENES:
                self._scenes.clear()
            scene = self.noted(facts_of(senses), commands)
            self._scenes[key] = scene
        return scene

    def noted(self, facts: Facts, commands: Sequence[str]) -> Situation:
        try:
            self.vocabulary.note(facts, commands)
        finally:  # A server goes on after a fault, and compiled code must find a row for each feature.
            self._widen()
        return self.vocabulary.scene(facts, commands)

    def _widen(self) -> None:
        """Older rules do not care about features that were first seen later."""
        if more := len(self.vocabulary.features) - len(self.conditions):
            self.conditions = np.pad(self.conditions, ((0, more), (0, 0)), constant_values=ANY)
            self._scenes.clear()

    def saved(self) -> dict[str, Any]:
        tally, vocabulary = self.tallies[0], self.vocabulary
        rules = self.rules[: tally["rules"]]
        return {
            "format": FORMAT,
            **{name: list(getattr(vocabulary, name)) for name in ("features", "values", "commands")},
            **{name: tally[name].item() for name in ("steps", "age", "scale")},
            **{name: rules[name].copy() for name in RULE.names or ()},
            "conditions": self.conditions[:, : len(rules)].T.copy(),
        }

    @classmethod
    def loaded(cls, learning: Mapping[str, Any], population: int = 0) -> "LearnedRules":
        if learning.get("format") != FORMAT:
            raise ValueError(f"it is not in format {FORMAT}, which is the one that this xcs reads")
        features = _words(learning, "features", MOST_FEATURES)
        values, commands = (_words(learning, name, MOST_WORDS) for name in ("values", "commands"))
        count = np.size(learning.get("numerosity", ()))
        ranges = {
            "numerosity": (1, MOST_CLASSIFIERS),
            "command": (0, len(commands) - 1),
            "experience": (0, LONGEST_LIFE),
            "bred": (0, LONGEST_LIFE),
            "prediction": (-LARGEST, LARGEST),
            "error": (0, LARGEST),
            "fitness": (0, 2),
            "niche": (0, 2 * MOST_CLASSIFIERS),
        }
        columns = {name: _numbers(learning, name, RULE[name], (count,), *ranges[name]) for name in ranges}
        if (classifiers := columns["numerosity"].sum()) > MOST_CLASSIFIERS:
            raise _damage("numerosity")
        shape, last_code = (count, len(features)), FIRST_VALUE + len(values) - 1
        conditions = _numbers(learning, "conditions", np.dtype(np.int32), shape, ANY, last_code)
        if (conditions == STRANGE).any():
            raise _damage("conditions")
        memory = cls(max(population, count))
        memory.vocabulary = Vocabulary(features, values, commands)
        memory._widen()
        memory.conditions[:, :count] = conditions.T
        for name, column in columns.items():
            memory.rules[name][:count] = column
        memory.tallies["rules"], memory.tallies["classifiers"] = count, classifiers
        for name, most in (("steps", LONGEST_LIFE), ("age", LONGEST_LIFE), ("scale", LARGEST)):
            memory.tallies[name] = _numbers(learning, name, TALLY[name], (), 0, most)
        return memory


def _damage(name: str) -> ValueError:
    return ValueError(f'it is damaged: "{name}" is missing, or is not as xcs writes it')


def are_words(words: object) -> bool:
    return isinstance(words, list | tuple) and all(isinstance(word, str) for word in words)


def _words(learning: Mapping[str, Any], name: str, most: int) -> list[str]:
    words: Any = learning.get(name)
    if not (are_words(words) and len(set(words)) == len(words) <= most):
        raise _damage(name)
    return list(words)


def _numbers(
    learning: Mapping[str, Any], name: str, like: np.dtype[Any], shape: tuple[int, ...], least: float, most: float
) -> NDArray[Any]:
    given = learning.get(name)
    numbers = np.asarray(given if isinstance(given, np.ndarray | int | float) else None)
    if numbers.dtype != like or numbers.shape != shape or not ((least <= numbers) & (numbers <= most)).all():
        raise _damage(name)
    return numbers
