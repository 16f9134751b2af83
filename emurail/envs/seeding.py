"""The world seeds of a Gymnasium or PettingZoo environment's episodes, by Gymnasium's contract.

A seed that is given is the world seed of that episode. It also seeds a generator, and each later episode takes that
generator's next number. So copies with the seeds 0 and 1 never play the same episode. Until a seed is given, the
generator is seeded by the operating system.
"""

import numpy as np


def draw_seed(generator: np.random.Generator) -> int:
    """The world seed of the next episode."""
    return int(generator.integers(2**62))
