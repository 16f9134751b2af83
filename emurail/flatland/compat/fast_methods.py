"""Flatland's `fast_methods`: what NumPy does, for short tuples."""

from collections.abc import Iterable, Sequence
from typing import Any

from emurail.flatland.io.scenario import Cell

Vector = Sequence[Any]  # Of two numbers.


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
