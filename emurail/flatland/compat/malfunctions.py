"""Flatland's random stream of breakdowns."""

import math
import os
from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.flatland.io.reader import checked_law, read_scenario
from emurail.flatland.io.scenario import GeneratorState, MalfunctionParameters, MalfunctionStream, Scenario
from emurail.laws.rail.language.generated_railway import ScheduledBreakdown

POOL = 1_000_000  # Flatland draws this many numbers once, and goes round them.
MOST_BREAKDOWNS = 1_000_000


def generator_in(state: GeneratorState) -> RandomState:
    generator = RandomState()
    try:
        if not 0 <= state[2] <= len(state[1]):
            raise ValueError(state[2])
        generator.set_state(state)
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise EmurailError("its random state is damaged. Import it with --random-breakdowns.") from error
    return generator


class ParamMalfunctionGen:
    """Each train, in each step, takes the next number of the pool. It carries on from one episode to the next."""

    def __init__(self, parameters: Any) -> None:
        self.MFP = checked_law(*parameters)
        self._pool_state: GeneratorState | None = None
        self._hits: list[int] = []  # The numbers in the pool that mean a breakdown.
        self._drawn = 0

    @classmethod
    def resuming(cls, luck: MalfunctionStream) -> "ParamMalfunctionGen":
        stream = ParamMalfunctionGen(luck.law)
        stream._drawn = luck.drawn % POOL
        if luck.pool_state:
            stream._fill_pool(generator_in(luck.pool_state))
        return stream

    def get_process_data(self) -> MalfunctionParameters:
        return self.MFP

    def luck(self, generator: RandomState) -> MalfunctionStream:
        return MalfunctionStream(self.MFP, tuple(generator.get_state()), self._pool_state, self._drawn)

    def _fill_pool(self, generator: RandomState) -> None:
        self._pool_state = tuple(generator.get_state())
        chance, piece = 1 - math.exp(-self.MFP.malfunction_rate), POOL // 100  # Pieces that stay in the cache.
        self._hits = np.flatnonzero([generator.rand(piece) < chance for _ in range(0, POOL, piece)]).tolist()

    def draw(self, count: int, generator: RandomState) -> list[tuple[int, int]]:
        """Which of the next so many draws are breakdowns, and how long each lasts."""
        if self.MFP.malfunction_rate <= 0:
            return []
        if self._pool_state is None:
            self._fill_pool(generator)
        hits, last = self._hits, self._drawn
        self._drawn = (last + count) % POOL
        return [
            (lap + hit - last - 1, int(generator.randint(self.MFP.min_duration, self.MFP.max_duration + 1)) + 1)
            for lap in range(0, last + count + 1, POOL)
            for hit in hits[bisect_right(hits, last - lap) : bisect_right(hits, last + count - lap)]
        ]


class NoMalfunctionGen(ParamMalfunctionGen):
    def __init__(self) -> None:
        super().__init__(MalfunctionParameters())


class FileMalfunctionGen(ParamMalfunctionGen):
    def __init__(self, filename: str | os.PathLike[str]) -> None:
        super().__init__(read_scenario(filename).luck.law)


def malfunction_from_params(parameters: Any) -> tuple[ParamMalfunctionGen, MalfunctionParameters]:
    """For `malfunction_generator_and_process_data`."""
    stream = ParamMalfunctionGen(parameters)
    return stream, stream.MFP


def no_malfunction_generator() -> tuple[ParamMalfunctionGen, MalfunctionParameters]:
    return malfunction_from_params(MalfunctionParameters())


def fixed_breakdowns(scenario: Scenario, steps: int) -> list[ScheduledBreakdown]:
    """Those that take effect in the first `steps` steps."""
    luck, trains = scenario.luck, len(scenario.agents)
    if steps * trains * max(-math.expm1(-luck.law.malfunction_rate), 1 / POOL) > MOST_BREAKDOWNS:
        raise EmurailError(f"it has more than {MOST_BREAKDOWNS:,} breakdowns. Import it with --random-breakdowns.")
    breakdowns, sound_from = [], [0] * trains
    for draw, duration in ParamMalfunctionGen.resuming(luck).draw(steps * trains, generator_in(luck.state or ())):
        step, handle = draw // trains + 1, draw % trains
        if step >= sound_from[handle]:
            sound_from[handle] = step + duration
            breakdowns.append(ScheduledBreakdown(step, handle, duration))
    return breakdowns
