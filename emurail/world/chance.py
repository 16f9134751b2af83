"""Draws. Each is keyed by seed, purpose, part and tick, so that no draw shifts another."""

from hashlib import blake2b
from random import Random
from typing import Any

from emurail.world.structure import fingerprint


def key(seed: int, purpose: str, part_id: int) -> int:
    """63 bits that stand for one part's luck in one matter."""
    return fingerprint([seed, purpose, part_id]) >> 65


def generator(seed: int, purpose: str, part_id: int, tick: int) -> Random:
    return _Draws(f"{seed} {purpose} {part_id} {tick}")


class _Draws(Random):
    """Hashes its key and a count. Most generators give one or two numbers, and the usual one is slow to seed."""

    def __init__(self, seed: object = 0) -> None:
        self._key, self._count, self.gauss_next = seed, 0, None

    def seed(self, a: object = 0, version: int = 2) -> None:
        self.setstate((a, 0))

    def getstate(self) -> tuple[Any, ...]:
        return self._key, self._count

    def setstate(self, state: tuple[Any, ...]) -> None:
        (self._key, self._count), self.gauss_next = state, None

    def getrandbits(self, k: int, /) -> int:
        if k > 512:
            return self.getrandbits(k - 512) << 512 | self.getrandbits(512)
        self._count += 1
        return int.from_bytes(blake2b(f"{self._key} {self._count}".encode()).digest()) >> 512 - k

    def random(self) -> float:
        return self.getrandbits(53) / 2**53
