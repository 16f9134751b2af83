"""Draws. Each is keyed by seed, purpose, part and tick, so that no draw shifts another."""

from hashlib import blake2b
from random import Random
from typing import Any

from emurail.world.part_registry import fingerprint


def key(seed: int, purpose: str, part_id: int) -> int:
    """63 bits that stand for one part's luck in one matter."""
    return fingerprint([seed, purpose, part_id]) >> 65


def generator(seed: int, purpose: str, part_id: int, tick: int) -> Random:
    return _Draws(f"{seed} {purpose} {part_id} {tick}")


class _Draws(Random):
    """Hashes its key and a count. Most generators give one or two numbers, and the usual one is slow to seed."""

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
