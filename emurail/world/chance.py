"""Reproducible random numbers.

Each stream is keyed by the world's seed, a purpose such as "breakdown", a part and a tick. Drawing more or fewer
numbers from one stream therefore never changes another, and a save needs no generator's state.

Written rules use `KeyedDraws`, which compiled worlds can compute too. Python controllers and laws use `generator`.
"""

from functools import lru_cache
from hashlib import blake2b
from random import Random
from typing import Any, Protocol

from emurail.world.part_registry import fingerprint

SEED_HALF = 10**15  # A seed has up to 30 digits, so compiled code holds it as a quotient and a remainder by this.
_WORD = 2**64 - 1


def key(seed: int, purpose: str, part_id: int) -> int:
    """A 63-bit key for one part and one purpose, from which compiled code can derive its own random numbers."""
    return fingerprint([seed, purpose, part_id]) >> 65


def generator(seed: int, purpose: str, part_id: int, tick: int) -> Random:
    """A random generator for one part, purpose and tick. The same arguments always give the same numbers."""
    return _HashedRandom(f"{seed} {purpose} {part_id} {tick}")


class Draws(Protocol):
    """The methods of `Random` that rules use."""

    def random(self) -> float: ...

    def randrange(self, count: int, /) -> int: ...


class KeyedDraws:
    """The random numbers of one run of a rule. Compiled worlds compute the same ones.

    `count` tells apart the runs that have the same purpose, part and tick.
    """

    __slots__ = ("_drawn", "_key")

    def __init__(self, seed: int, purpose: str, count: int, part_id: int, tick: int) -> None:
        self._key = _mixed(_rule_key(seed, purpose, count), part_id, tick)
        self._drawn = 0

    def _bits(self) -> int:
        self._drawn += 1
        return _mixed(self._key, 0, self._drawn)

    def random(self) -> float:
        """A number from 0 up to 1."""
        return (self._bits() >> 10) / 2**53

    def randrange(self, count: int, /) -> int:
        """A whole number from 0 up to `count`. Bits that would favour the low numbers are drawn again."""
        while True:
            bits = self._bits()
            if bits - bits % count + count <= 2**63:
                return bits % count


@lru_cache(4096)
def purpose_key(purpose: str) -> int:
    """The number that stands for a purpose in `KeyedDraws`. It is never 0."""
    return fingerprint(purpose) >> 66 | 1


@lru_cache(1024)
def _rule_key(seed: int, purpose: str, count: int) -> int:
    return _mixed(_mixed(0, *divmod(seed, SEED_HALF)), purpose_key(purpose), count)


def _mixed(key: int, first: int, second: int) -> int:
    """63 random bits that depend only on three numbers, by the finaliser of SplitMix64."""
    bits = key + first * 0xD1B54A32D192ED03 + second * 0x9E3779B97F4A7C15 & _WORD
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _WORD
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _WORD
    return (bits ^ bits >> 31) >> 1


class _HashedRandom(Random):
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
