"""Flatland's malfunction generators, which reproduce its random sequence of breakdowns."""

import math
import os
from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.flatland.io.reader import checked_parameters, read_scenario
from emurail.flatland.io.scenario import GeneratorState, MalfunctionParameters, MalfunctionStream, Scenario
from emurail.laws.rail.language.railway_writer import ScheduledBreakdown

POOL = 1_000_000  # Flatland draws this many numbers once, and goes round them.
MOST_BREAKDOWNS = 1_000_000


def generator_in(state: GeneratorState) -> RandomState:
    """Return a `RandomState` in a saved state. Raise `EmurailError` if the state is damaged."""
    generator = RandomState()
    try:
        if not 0 <= state[2] <= len(state[1]):
            raise ValueError(state[2])
        generator.set_state(state)
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise EmurailError("its random state is damaged. Import it with --random-breakdowns.") from error
    return generator


class ParamMalfunctionGen:
    """Generates random breakdowns from `MalfunctionParameters`, with the same random numbers as Flatland.

    A pool of numbers is drawn once. Each train takes the next one in each step, and the position in the pool carries
    over from one episode to the next.
    """

    def __init__(self, parameters: Any) -> None:
        self.MFP = checked_parameters(*parameters)
        self._pool_state: GeneratorState | None = None
        self._hits: list[int] = []  # The numbers in the pool that mean a breakdown.
        self._drawn = 0

    @classmethod
    def resuming(cls, stream: MalfunctionStream) -> "ParamMalfunctionGen":
        """Return a generator that continues from a snapshot."""
        resumed = ParamMalfunctionGen(stream.parameters)
        resumed._drawn = stream.drawn % POOL
        if stream.pool_state:
            resumed._fill_pool(generator_in(stream.pool_state))
        return resumed

    def get_process_data(self) -> MalfunctionParameters:
        return self.MFP

    def snapshot(self, generator: RandomState) -> MalfunctionStream:
        """Return the state that decides future breakdowns, given the environment's random generator."""
        return MalfunctionStream(self.MFP, tuple(generator.get_state()), self._pool_state, self._drawn)

    def _fill_pool(self, generator: RandomState) -> None:
        self._pool_state = tuple(generator.get_state())
        chance, piece = 1 - math.exp(-self.MFP.malfunction_rate), POOL // 100  # Pieces that stay in the cache.
        self._hits = np.flatnonzero([generator.rand(piece) < chance for _ in range(0, POOL, piece)]).tolist()

    def draw(self, count: int, generator: RandomState) -> list[tuple[int, int]]:
        """Take the next `count` numbers from the pool. Return `(index, duration)` for each that causes a breakdown."""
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
    """A malfunction generator that never breaks a train down."""

    def __init__(self) -> None:
        super().__init__(MalfunctionParameters())


class FileMalfunctionGen(ParamMalfunctionGen):
    """A malfunction generator with the parameters in a Flatland file."""

    def __init__(self, filename: str | os.PathLike[str]) -> None:
        super().__init__(read_scenario(filename).malfunction_stream.parameters)


def malfunction_from_params(parameters: Any) -> tuple[ParamMalfunctionGen, MalfunctionParameters]:
    """Return a generator and its parameters, for `RailEnv`'s `malfunction_generator_and_process_data`."""
    stream = ParamMalfunctionGen(parameters)
    return stream, stream.MFP


def no_malfunction_generator() -> tuple[ParamMalfunctionGen, MalfunctionParameters]:
    """Return a value for `RailEnv`'s `malfunction_generator_and_process_data` that causes no breakdowns."""
    return malfunction_from_params(MalfunctionParameters())


def fixed_breakdowns(scenario: Scenario, steps: int) -> list[ScheduledBreakdown]:
    """Return the breakdowns that a scenario's random state would cause in its first `steps` steps."""
    stream, trains = scenario.malfunction_stream, len(scenario.agents)
    if steps * trains * max(-math.expm1(-stream.parameters.malfunction_rate), 1 / POOL) > MOST_BREAKDOWNS:
        raise EmurailError(f"it has more than {MOST_BREAKDOWNS:,} breakdowns. Import it with --random-breakdowns.")
    breakdowns, repaired_at = [], [0] * trains
    for draw, duration in ParamMalfunctionGen.resuming(stream).draw(steps * trains, generator_in(stream.state or ())):
        step, handle = draw // trains + 1, draw % trains
        if step >= repaired_at[handle]:
            repaired_at[handle] = step + duration
            breakdowns.append(ScheduledBreakdown(step, handle, duration))
    return breakdowns
