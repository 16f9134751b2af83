"""Flatland's malfunction generators, which reproduce its random sequence of breakdowns."""

import math
import os
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.flatland.io.reader import checked_parameters, scenario_from
from emurail.flatland.io.scenario import GeneratorState, MalfunctionParameters, MalfunctionStream, Scenario, Script
from emurail.laws.rail.language.railway_writer import ScheduledBreakdown

POOL = 1_000_000  # Flatland draws this many numbers once, and goes round them.
MOST_BREAKDOWNS = 1_000_000


class Malfunction(NamedTuple):
    """A generator's answer for one train in one step."""

    num_broken_steps: int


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
        if self._pool_state is None:  # Even at the rate 0, since the next map depends on what has been drawn.
            self._fill_pool(generator)
        hits, last = self._hits, self._drawn
        self._drawn = (last + count) % POOL
        return [
            (lap + hit - last - 1, int(generator.randint(self.MFP.min_duration, self.MFP.max_duration + 1)) + 1)
            for lap in range(0, last + count + 1, POOL)
            for hit in hits[bisect_right(hits, last - lap) : bisect_right(hits, last + count - lap)]
        ]

    def generate(self, np_random: RandomState) -> Malfunction | None:
        """Draw for one train in one step."""
        return next((Malfunction(duration) for _, duration in self.draw(1, np_random)), None)


class _UnpooledMalfunctionGen(ParamMalfunctionGen):
    """Flatland's older generator, which draws each number as it is needed, and adds no step to a duration."""

    def draw(self, count: int, generator: RandomState) -> list[tuple[int, int]]:
        rate, least, most = self.MFP
        hits = (index for index in range(count) if generator.rand() < -math.expm1(-rate))
        return [(index, int(generator.randint(least, most + 1))) for index in hits]

    def __call__(self, np_random: RandomState, reset: bool = False) -> Malfunction:
        return (None if reset else self.generate(np_random)) or Malfunction(0)


class _SilentMalfunctionGen(_UnpooledMalfunctionGen):
    """Flatland's older generator of no breakdowns, which draws nothing."""

    def draw(self, count: int, generator: RandomState) -> list[tuple[int, int]]:
        return []


class OwnMalfunctionGen(ParamMalfunctionGen):
    """Stands in for a script's own generator, which is asked once for each train in each step."""

    def __init__(self, own: Any) -> None:
        super().__init__(MalfunctionParameters())
        self.own, self._ask = own, getattr(own, "generate", own)
        if not callable(self._ask):
            raise EmurailError(f"a malfunction generator is a function or has a generate method, unlike {own!r:.80}")

    def draw(self, count: int, generator: RandomState) -> list[tuple[int, int]]:
        answers = ((index, self._ask(generator)) for index in range(count))
        return [(index, int(each.num_broken_steps)) for index, each in answers if each and each.num_broken_steps]


def usable_generator(given: Any) -> ParamMalfunctionGen:
    """Return the generator that an environment draws from, for the one that it was given."""
    if given is None:
        return NoMalfunctionGen()
    if isinstance(given, ParamMalfunctionGen) and type(given).generate is ParamMalfunctionGen.generate:
        return given
    if type(given).__module__ == "flatland.envs.malfunction_generators":
        return ParamMalfunctionGen(given.get_process_data())
    return OwnMalfunctionGen(given)


class NoMalfunctionGen(ParamMalfunctionGen):
    """A malfunction generator that never breaks a train down."""

    def __init__(self) -> None:
        super().__init__(MalfunctionParameters())


class FileMalfunctionGen(ParamMalfunctionGen):
    """A malfunction generator with the parameters in a Flatland file."""

    def __init__(self, filename: Any = None, load_from_package: str | None = None, env_dict: Any = None) -> None:
        super().__init__(scenario_from(filename, load_from_package, env_dict).malfunction_stream.parameters)


def malfunction_from_params(parameters: Any) -> tuple[ParamMalfunctionGen, MalfunctionParameters]:
    """Return a generator and its parameters, for `RailEnv`'s `malfunction_generator_and_process_data`."""
    stream = _UnpooledMalfunctionGen(parameters)
    return stream, stream.MFP


def malfunction_from_file(
    filename: str | os.PathLike[str], load_from_package: str | None = None
) -> tuple[ParamMalfunctionGen, MalfunctionParameters]:
    """Like `malfunction_from_params`, with the parameters in a Flatland file."""
    return malfunction_from_params(scenario_from(filename, load_from_package).malfunction_stream.parameters)


def no_malfunction_generator() -> tuple[ParamMalfunctionGen, MalfunctionParameters]:
    """Return a value for `RailEnv`'s `malfunction_generator_and_process_data` that causes no breakdowns."""
    return _SilentMalfunctionGen(MalfunctionParameters()), MalfunctionParameters()


def script_of(breakdowns: Iterable[tuple[int, int, int]]) -> Script:
    """Group breakdowns, each `(step, handle, duration)`, by step."""
    script: dict[int, list[tuple[int, int]]] = {}
    for step, handle, duration in breakdowns:
        script.setdefault(step, []).append((handle, duration))
    return script


def fixed_breakdowns(scenario: Scenario, last_step: int) -> list[ScheduledBreakdown]:
    """Return the breakdowns that a scenario's random state would cause from its present step up to `last_step`."""
    stream, trains, steps = scenario.malfunction_stream, len(scenario.agents), max(0, last_step - scenario.step)
    if steps * trains * max(-math.expm1(-stream.parameters.malfunction_rate), 1 / POOL) > MOST_BREAKDOWNS:
        raise EmurailError(f"it has more than {MOST_BREAKDOWNS:,} breakdowns. Import it with --random-breakdowns.")
    breakdowns = []
    repaired_at = [scenario.step + 1 + (agent.status.downtime if agent.status else 0) for agent in scenario.agents]
    for draw, duration in ParamMalfunctionGen.resuming(stream).draw(steps * trains, generator_in(stream.state or ())):
        step, handle = scenario.step + draw // trains + 1, draw % trains
        if step >= repaired_at[handle]:
            repaired_at[handle] = step + duration
            breakdowns.append(ScheduledBreakdown(step, handle, duration))
    return breakdowns
