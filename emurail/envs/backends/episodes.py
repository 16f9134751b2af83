"""The seeds and maps of the episodes that the worlds of a batch play, one after another."""

from collections.abc import Sequence

import numpy as np

from emurail.language.world_fields import LARGEST_SEED
from emurail.world.chance import SEED_HALF


class Episodes:
    """Which episode each world of a batch is in. Its arrays are changed in place, as compiled code reads them.

    Attributes:
        first_seeds: `[world, 2]`: the quotient and the remainder of the seed of its first episode, by `SEED_HALF`.
        counts: By world: how many episodes it has had before this one. It is -1 before the first.
        map_count: How many maps there are. The batch sets it.
        seed_picks_map: Whether an episode's map follows from its seed alone, and not from its turn.
    """

    def __init__(self, size: int) -> None:
        self.first_seeds = np.zeros((size, 2), np.int64)
        self.counts = np.full(size, -1, np.int64)
        self.map_count, self.seed_picks_map = 1, False

    def restart(self, seeds: Sequence[int]) -> None:
        """Give each world the seed of its next episode."""
        self.first_seeds[:] = [divmod(seed, SEED_HALF) for seed in seeds]
        self.counts[:] = -1

    def seed(self, world: int) -> int:
        """Each episode's seed is that of the one before, plus the number of worlds."""
        quotient, remainder = self.first_seeds[world].tolist()
        increase = max(0, int(self.counts[world])) * len(self.counts)
        return int(quotient * SEED_HALF + remainder + increase) % (LARGEST_SEED + 1)

    def map_index(self, world: int) -> int:
        """With more maps than worlds, the maps take turns."""
        if self.seed_picks_map:
            return self.seed(world) % self.map_count
        size = len(self.counts)
        return (world + int(self.counts[world]) * size if self.map_count > size else world) % self.map_count
