"""Observations of some of an agent's senses, or of its senses as one integer."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from emurail.envs.backends.base import Bounds, Observer
from emurail.errors import EmurailError, suggestion
from emurail.laws.arrays import Floats, Integers

DISCRETE = "discrete"
MOST_VALUES = 2**62


class DiscreteSenses:
    """An observation that is one whole number, with a `Discrete` space, for tabular methods such as Q-learning.

    Each named sense needs `AMONG`, and counts as the index of its value in that list. The indices are the digits of the
    number, and the first sense is the most significant. Without names, it is all that the agent `PERCEIVES`, in
    alphabetical order.
    """

    def __init__(self, *names: str) -> None:
        self.names = names


def _unknown(name: object, known: Sequence[str]) -> EmurailError:
    return EmurailError(f"an agent has no sense called {name}. {suggestion(str(name), known)}".strip())


class ChosenSenses(Observer):
    """The features of some senses, in the order in which they were named."""

    def __init__(
        self, names: Sequence[object], features: Sequence[Sequence[str]], bounds: Sequence[Bounds], senses: Floats
    ) -> None:
        self._features, self._bounds, self._senses, self._columns = features, bounds, senses, list[list[int]]()
        if not names:
            raise EmurailError("name at least one sense to observe")
        for own in features:
            owners = [re.split(r"[=#[]", feature)[0] for feature in own]
            if missing := [name for name in names if name not in owners]:
                raise _unknown(missing[0], owners)
            self._columns.append([column for name in names for column, owner in enumerate(owners) if owner == name])
        self.shape = (max(map(len, self._columns)),)

    def bounds(self, agent: int) -> Bounds:
        return Bounds(*(limits[self._columns[agent]] for limits in self._bounds[agent]))

    def names(self, agent: int) -> tuple[str, ...]:
        return tuple(self._features[agent][column] for column in self._columns[agent])

    def observe(self, worlds: Integers, out: Floats, thread: int) -> None:
        out[worlds] = 0
        for agent, columns in enumerate(self._columns):
            out[worlds, agent, : len(columns)] = self._senses[worlds, agent][:, columns]


class DiscreteObserver(Observer):
    """Computes `DiscreteSenses`. `among` gives, by agent, the values of each of its senses, or None without AMONG."""

    shape, dtype = (), np.int64

    def __init__(
        self,
        agents: Sequence[str],
        among: Sequence[Mapping[str, Sequence[object] | None]],
        names: Sequence[str],
        sensed: Sequence[Sequence[Mapping[str, object]]],
    ) -> None:
        self._sensed = sensed
        self._indices = [{name: _value_indices(name, own) for name in names or sorted(own)} for own in among]
        self.space_sizes = [math.prod(map(len, by_sense.values())) for by_sense in self._indices]
        for agent, by_sense, count in zip(agents, self._indices, self.space_sizes, strict=True):
            if not by_sense or count > MOST_VALUES:
                problem = "too many values to number" if by_sense else "no SENSE"
                raise EmurailError(f"{agent} perceives {problem}, so its observation cannot be discrete")

    def names(self, agent: int) -> tuple[str, ...]:
        return tuple(self._indices[agent])

    def weights(self, agent: int) -> dict[str, int]:
        """What one step in each sense's index adds to an agent's observation."""
        sizes = [len(indices) for indices in self._indices[agent].values()]
        return {name: math.prod(sizes[place + 1 :]) for place, name in enumerate(self._indices[agent])}

    def observe(self, worlds: Integers, out: Floats, thread: int) -> None:
        out[worlds] = 0
        for world in worlds.tolist():
            for agent, senses in enumerate(self._sensed[world]):
                if senses:
                    out[world, agent] = self._number(self._indices[agent], senses)

    def _number(self, by_sense: Mapping[str, Mapping[object, int]], senses: Mapping[str, object]) -> int:
        number = 0
        for name, indices in by_sense.items():
            if senses[name] not in indices:
                is_list = isinstance(senses[name], tuple)
                problem = "but a discrete observation takes no list" if is_list else "which its AMONG does not list"
                raise EmurailError(f"the sense {name} is {senses[name]!r:.80}, {problem}")
            number = number * len(indices) + indices[senses[name]]
        return number


def _value_indices(name: str, among: Mapping[str, Sequence[object] | None]) -> dict[object, int]:
    """The index of each of a sense's values."""
    if name not in among:
        raise _unknown(name, list(among))
    if not (words := among[name]):
        raise EmurailError(f"a discrete observation needs all the values of the sense {name}. Give the SENSE an AMONG.")
    return {word: index for index, word in enumerate(dict.fromkeys(words))}
