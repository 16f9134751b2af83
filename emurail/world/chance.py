"""Reproducible random numbers.

Each stream is keyed by the world's seed, a purpose such as "breakdown", a part and a tick. Drawing more or fewer
numbers from one stream therefore never changes another, and a save needs no generator's state.
"""

from hashlib import blake2b
from random import Random
from typing import Any

from emurail.world.part_registry import fingerprint


def key(seed: int, purpose: str, part_id: int) -> int:
    """A 63-bit key for one part and one purpose, from which compiled code can derive its own random numbers."""
    return fingerprint([seed, purpose, part_id]) >> 65


def generator(seed: int, purpose: str, part_id: int, tick: int) -> Random:
    """A random generator for one part, purpose and tick. The same arguments always give the same numbers."""
    return _Draws(f"{seed} {purpose} {part_id} {tick}")


class _Draws(Random):
    """A generator that hashes its key and a counter. Most give only a number or two, and `Random` is slow to seed."""

    gauss_next = None
    _hashes = _bits = _left = 0  # How many hashes it has made; what is unused of them, and how many bits that is.

    def __init__(self, seed: object = 0) -> None:
        self._key = seed

    def seed(self, a: object = 0, version: int = 2) -> None:
        self.setstate((a, 0, 0, 0, None))

    def getstate(self) -> tuple[Any, ...]:
        return self._key, self._hashes, self._bits, self._left, self.gauss_next

    def setstate(self, state: tuple[Any, ...]) -> None:
        self._key, self._hashes, self._bits, self._left, self.gauss_next = state

    def getrandbits(self, k: int, /) -> int:
        bits, left = self._bits, self._left
        while left < k:
            self._hashes += 1
            bits |= int.from_bytes(blake2b(f"{self._key} {self._hashes}".encode()).digest()) << left
            left += 512
        self._bits, self._left = bits >> k, left - k
        return bits & (1 << k) - 1

    def random(self) -> float:
        return self.getrandbits(53) / 2**53
