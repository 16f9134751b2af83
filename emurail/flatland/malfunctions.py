"""Flatland's random stream, expanded into the breakdowns that it brings."""

import math
from typing import Any, NamedTuple

import numpy as np

from emurail.errors import EmurailError
from emurail.flatland.scenario import Scenario

POOL = 1_000_000  # Flatland draws this many numbers once, and goes round them.
MOST_BREAKDOWNS = 1_000_000


class Breakdown(NamedTuple):
    step: int
    handle: int
    duration: int


def fixed_breakdowns(scenario: Scenario, steps: int) -> list[Breakdown]:
    """The breakdowns that take effect in the first `steps` steps."""
    law, trains = scenario.malfunctions, len(scenario.agents)
    generator = np.random.RandomState()
    try:
        state: Any = tuple(scenario.random_state or ())
        _, keys, position, *_ = state
        if not 0 <= position <= len(keys):
            raise ValueError(position)
        generator.set_state(state)
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise EmurailError("its random state is damaged. Import it with --random-breakdowns.") from error
    hits = np.flatnonzero(np.roll(generator.rand(POOL), -1) < 1 - math.exp(-law.rate)).tolist()
    draws = steps * trains
    if draws / POOL * len(hits) > MOST_BREAKDOWNS:
        raise EmurailError(f"it has more than {MOST_BREAKDOWNS:,} breakdowns. Import it with --random-breakdowns.")

    breakdowns, sound_from = [], [0] * trains
    for draw in (lap + hit for lap in range(0, draws if hits else 0, POOL) for hit in hits if lap + hit < draws):
        step, handle = draw // trains + 1, draw % trains
        # The duration is drawn even for a breakdown that is lost.
        duration = int(generator.randint(law.min_duration, law.max_duration + 1)) + 1
        if step >= sound_from[handle]:
            sound_from[handle] = step + duration
            breakdowns.append(Breakdown(step, handle, duration))
    return breakdowns
