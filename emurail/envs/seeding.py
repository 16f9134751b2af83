"""The world seeds of an environment's episodes, by Gymnasium's contract.

A seed that is given is the world seed of the first episode. It also seeds the generator that Gymnasium would make of
it, and each later episode takes that generator's next number. So copies with the seeds 0 and 1 never meet.
"""

import secrets
from collections.abc import Sequence

import numpy as np

from emurail.control.simulation import checked_seed
from emurail.errors import EmurailError
from emurail.language.forms import LARGEST_SEED

Seeds = int | Sequence[int] | None


def random_seed() -> int:
    """From the operating system, so that forked processes get different ones."""
    return secrets.randbits(63)


def draw_seed(bits: np.random.BitGenerator) -> int:
    return int(bits.random_raw()) >> 1  # It fits a signed 64-bit integer.


def episode_seed(first: int, episode: int) -> int:
    """The world seed of an episode, counted from 0, of a world that was given the seed `first`."""
    return draw_seed(np.random.PCG64(first).advance(episode - 1)) if episode else first


def first_seeds(seed: int | Sequence[int], size: int) -> list[int]:
    """One for each world of a batch. A single seed counts up from world to world, as in a vector environment."""
    if isinstance(seed, Sequence | np.ndarray) and not isinstance(seed, str):
        if len(seed) != size:
            raise EmurailError(f"give one seed, or one for each of the {size} worlds, not {len(seed)}")
        return [random_seed() if (given := checked_seed(each)) is None else given for each in seed]
    first = checked_seed(seed) or 0
    return [(first + world) % (LARGEST_SEED + 1) for world in range(size)]
