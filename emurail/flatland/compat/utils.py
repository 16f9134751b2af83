"""Flatland's package `utils`: an ordered set, seeding, and reading a flag."""

import secrets
from collections.abc import Hashable, Iterable, Iterator, MutableSet
from typing import Any

import numpy as np
from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.generator.sparse_track import flatland_random_state


def str2bool(v: str) -> bool:
    """Read a command-line flag's value. "yes", "true", "t" and "1" are true, in any case."""
    return v.lower() in {"1", "t", "true", "yes"}


class OrderedSet(MutableSet[Any]):
    """A set that keeps the order in which its items were first added."""

    def __init__(self, items: Iterable[Hashable] = ()) -> None:
        self._items = dict.fromkeys(items)

    def __contains__(self, item: object) -> bool:
        return item in self._items

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return f"OrderedSet({list(self)})"

    def add(self, value: Hashable) -> None:
        self._items[value] = None

    def discard(self, value: Hashable) -> None:
        self._items.pop(value, None)

    def update(self, *others: Iterable[Hashable]) -> None:
        for other in others:
            self._items |= dict.fromkeys(other)

    def copy(self) -> "OrderedSet":
        return OrderedSet(self)

    def keys(self) -> Iterable[Any]:
        return self._items.keys()

    union, intersection, difference = MutableSet.__or__, MutableSet.__and__, MutableSet.__sub__
    symmetric_difference, issubset, issuperset = MutableSet.__xor__, MutableSet.__le__, MutableSet.__ge__
    difference_update, intersection_update = MutableSet.__isub__, MutableSet.__iand__


def np_random(seed: int | None = None) -> tuple[RandomState, int]:
    """Return Flatland's random generator for a seed, and the seed. Without one, the operating system gives it."""
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise EmurailError(f"a seed is a whole number from 0 up, not {seed!r}")
    seed = secrets.randbits(64) if seed is None else int(seed) % 2**64
    return flatland_random_state(seed), seed


def random_state_to_hashablestate(s: RandomState) -> tuple[Any, ...]:
    """Return a generator's state as nested tuples, which can be compared."""
    return tuple(tuple(each.tolist()) if isinstance(each, np.ndarray) else each for each in s.get_state())


def random_state_from_hashablestate(state: Any) -> RandomState:
    (generator := RandomState()).set_state(state)
    return generator
