"""Helpers that all compiled laws share: array types, the results of a tick, and keyed random bits."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from emurail.laws.jit import lean

Records = NDArray[Any]
Record = Any  # One row of such an array, whose fields compiled code reads as attributes.
Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

A = TypeVar("A", bound=NDArray[Any])

CACHE_LINE = 64  # Bytes.
NEVER = 2**62  # A tick that is never reached.


def record_of(**fields: Any) -> np.dtype[Any]:
    """Return an aligned NumPy record type with these fields."""
    return np.dtype(list(fields.items()), align=True)


def read_only(array: A) -> A:
    view = array.view()
    view.flags.writeable = False
    return view


def stacked(arrays: Sequence[NDArray[Any]], padding: int = 0) -> NDArray[Any]:
    """Stack arrays along a new first axis, padding them to a common shape. A single array is not copied."""
    if len(arrays) == 1:
        return arrays[0][None]
    stack = np.zeros((len(arrays), *map(max, *(array.shape for array in arrays))), arrays[0].dtype)
    for layer, array in enumerate(arrays):
        write_padded(stack[layer, ...], array, padding)
    return stack


def enlarged(array: NDArray[Any], shape: Sequence[int], padding: int = 0) -> NDArray[Any]:
    """Return an array with room for `shape` too: the same one if it has that, or else a padded copy."""
    if all(needed <= length for needed, length in zip(shape, array.shape, strict=True)):
        return array
    larger = aligned_zeros(tuple(map(max, shape, array.shape)), array.dtype)
    write_padded(larger, array, padding)
    return larger


def write_padded(target: NDArray[Any], source: NDArray[Any], padding: int = 0) -> None:
    """Copy an array into the corner of one that is at least as large, and fill the rest."""
    if target.shape != source.shape:
        target[...] = padding
    target[tuple(slice(length) for length in source.shape)] = source


def as_unsigned(codes: Integers) -> Integers:
    """View integers without a sign. One below 0 then is very large, so a single comparison checks both bounds."""
    return codes.view(_unsigned(codes.dtype))


@cache
def _unsigned(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(dtype.str.replace("i", "u"))


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """As `np.zeros`, but starting on a cache line, so that the first fields of a record are fetched together."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def bytes_by_row(array: NDArray[Any]) -> Integers:
    """View an array as rows of bytes, for fast copying. NumPy copies records field by field, but bytes at once."""
    return array.reshape(len(array), array[0].size).view(np.uint8)


class Outcomes(NamedTuple):
    """The rewards and episode-end flags of the last tick of a batch, indexed by `[world, agent]`."""

    rewards: Floats
    terminated: Flags
    truncated: Flags
    ended: Flags  # Indexed by world only.


def outcomes_for(worlds: int, agents: int) -> Outcomes:
    shape = (worlds, agents)
    return Outcomes(np.zeros(shape, np.float32), np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(worlds, bool))


@lean
def scramble(bits: np.uint64) -> np.uint64:
    """Hash 64 bits with the finaliser of SplitMix64."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@lean
def draw_bits(rng_key: int, part_id: int, tick: int) -> np.uint64:
    """Return 64 pseudo-random bits that depend only on the key, the part and the tick."""
    key = np.uint64(rng_key) + np.uint64(part_id) * np.uint64(0xD1B54A32D192ED03)
    return scramble(key + np.uint64(tick) * np.uint64(0x9E3779B97F4A7C15))
