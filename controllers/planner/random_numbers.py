"""Random numbers for compiled code, from the generator in a plan's header."""

import numpy as np

from emurail.rail import Records, lean, scramble


@lean
def uniform(header: Records) -> float:
    """Draw a number in [0, 1) by SplitMix64."""
    header[0].rng_state += np.uint64(0x9E3779B97F4A7C15)
    return float(scramble(header[0].rng_state) >> np.uint64(11)) / 9007199254740992.0


@lean
def draw_within(header: Records, least: float, most: float) -> float:
    """Draw a number whose logarithm is uniform between those of two bounds."""
    return float(least * (most / least) ** uniform(header))
