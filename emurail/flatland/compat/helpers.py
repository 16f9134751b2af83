"""Flatland's small helpers for positions, directions, lists and seeds."""

import math
import secrets
from collections.abc import Hashable, Iterable, Iterator, MutableSet, Sequence
from typing import Any

import numpy as np
from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.flatland.compat.actions import Grid4TransitionsEnum
from emurail.flatland.io.scenario import Cell
from emurail.generator.sparse_track import direction_to, flatland_random_state
from emurail.laws.rail.model.tiles import OFFSETS, opposite

MOVEMENT_ARRAY = list(OFFSETS)
Vector = Sequence[Any]  # Of two numbers.


def get_new_position(position: Cell, movement: int) -> Cell:
    """Return the `(row, column)` next to `position` in the direction `movement`."""
    return position[0] + OFFSETS[movement][0], position[1] + OFFSETS[movement][1]


def get_old_position(position: Cell, movement: int) -> Cell:
    """Return the `(row, column)` from which a move in the direction `movement` leads to `position`."""
    return get_new_position(position, opposite(movement))


def is_neighbor_cell(pos1: Cell, pos2: Cell) -> bool:
    return bool(Vec2dOperations.get_manhattan_distance(pos1, pos2) == 1)


def mirror(direction: int) -> int:
    """Return the opposite direction."""
    return opposite(direction)


def get_direction(position: Sequence[int], towards: Sequence[int]) -> Grid4TransitionsEnum:
    """Return the direction from one cell towards another: north or south if their rows differ, else east or west."""
    down, across = towards[0] - position[0], towards[1] - position[1]
    if not (down or across):
        raise EmurailError(f"no direction leads from {position} to itself")
    if down:
        return Grid4TransitionsEnum.SOUTH if down > 0 else Grid4TransitionsEnum.NORTH
    return Grid4TransitionsEnum.EAST if across > 0 else Grid4TransitionsEnum.WEST


def direction_to_point(pos1: Sequence[int], pos2: Sequence[int]) -> Grid4TransitionsEnum:
    """Return the direction that leads most directly from one cell to another."""
    return Grid4TransitionsEnum(direction_to(pos1, pos2))


def coordinate_to_position(depth: int, coords: Sequence[Sequence[int]]) -> list[int]:
    """Convert each `(row, column)` to the index `column * depth + row`, or to -1 if its row is NaN."""
    return [-1 if math.isnan(row) else int(column * depth + row) for row, column in coords]


def position_to_coordinate(depth: int, positions: Iterable[int]) -> tuple[Cell, ...]:
    """Undo `coordinate_to_position`."""
    return tuple((int(index) % depth, int(index) // depth) for index in positions)


def distance_on_rail(pos1: Vector, pos2: Vector, metric: str = "Euclidean") -> Any:
    """Return the "Euclidean" or "Manhattan" distance between two cells. Despite its name, it ignores the track."""
    if metric not in ("Euclidean", "Manhattan"):
        raise EmurailError(f'the metric is "Euclidean" or "Manhattan", not {metric!r}')
    return getattr(Vec2dOperations, f"get_{metric.lower()}_distance")(pos1, pos2)


class Vec2dOperations:
    """Arithmetic on pairs of numbers. Results that are pairs are tuples."""

    @staticmethod
    def is_equal(node_a: Vector, node_b: Vector) -> bool:
        return bool(node_a[0] == node_b[0] and node_a[1] == node_b[1])

    @staticmethod
    def add(node_a: Vector, node_b: Vector) -> Vector:
        return node_a[0] + node_b[0], node_a[1] + node_b[1]

    @staticmethod
    def subtract(node_a: Vector, node_b: Vector) -> Vector:
        return node_a[0] - node_b[0], node_a[1] - node_b[1]

    @staticmethod
    def scale(node: Vector, scale: float) -> Vector:
        return node[0] * scale, node[1] * scale

    @staticmethod
    def make_orthogonal(node: Vector) -> Vector:
        return node[1], -node[0]

    @staticmethod
    def rotate(node: Vector, rot_in_degree: float) -> Vector:
        turned = complex(*node) * np.exp(1j * math.radians(rot_in_degree))
        return turned.real, turned.imag

    @staticmethod
    def get_norm(node: Vector) -> float:
        return math.sqrt(node[0] ** 2 + node[1] ** 2)

    @classmethod
    def normalize(cls, node: Vector) -> Vector:
        return cls.scale(node, 1 / (cls.get_norm(node) or math.inf))

    @classmethod
    def get_euclidean_distance(cls, node_a: Vector, node_b: Vector) -> float:
        return cls.get_norm(cls.subtract(node_a, node_b))

    @classmethod
    def get_manhattan_distance(cls, node_a: Vector, node_b: Vector) -> Any:
        return sum(map(abs, cls.subtract(node_a, node_b)))

    @classmethod
    def get_chebyshev_distance(cls, node_a: Vector, node_b: Vector) -> Any:
        return max(map(abs, cls.subtract(node_a, node_b)))

    @staticmethod
    def round(node: Vector) -> Vector:
        return tuple(int(round(each)) for each in node)  # noqa: RUF046  NumPy's floats round to floats.

    @staticmethod
    def ceil(node: Vector) -> Vector:
        return tuple(map(math.ceil, node))

    @staticmethod
    def floor(node: Vector) -> Vector:
        return tuple(map(math.floor, node))

    @staticmethod
    def bound(node: Vector, min_value: float, max_value: float) -> Vector:
        return fast_clip(node, (min_value, min_value), (max_value, max_value))


def fast_clip(position: Vector, min_value: Vector, max_value: Vector) -> Vector:
    """Return the pair nearest to `position` that lies between two others."""
    return tuple(max(low, min(each, high)) for each, low, high in zip(position, min_value, max_value, strict=True))


def fast_isclose(a: float, b: float, rtol: float) -> bool:
    """Return whether `a` is less than `b + rtol`. Flatland's function looks at this side only."""
    return a < b + abs(rtol)


def fast_count_nonzero(possible_transitions: Sequence[int]) -> int:
    """Return the number of exits in a result of `get_transitions`."""
    return sum(possible_transitions)


def fast_argmax(possible_transitions: Sequence[int]) -> int:
    """Return the first direction with an exit in a result of `get_transitions`, or 3 if there is none."""
    return next((side for side in range(3) if possible_transitions[side]), 3)


def fast_position_equal(pos_1: Cell | None, pos_2: Cell | None) -> bool:
    """Return whether two positions are the same. Either may be None."""
    return pos_1 is pos_2 if pos_1 is None or pos_2 is None else tuple(pos_1) == tuple(pos_2)


def fast_delete(lis: Sequence[Any], index: int) -> list[Any]:
    """Return a copy of a list without one of its items."""
    del (rest := list(lis))[index]
    return rest


def fast_where(binary_iterable: Iterable[Any]) -> list[int]:
    """Return the indices of the items that are not zero."""
    return [index for index, item in enumerate(binary_iterable) if item]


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
