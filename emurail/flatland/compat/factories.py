"""Creating, saving and loading environments, and converting them to worlds."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import Any

from emurail.errors import EmurailError
from emurail.flatland.compat.generators import sparse_line_generator, sparse_rail_generator
from emurail.flatland.compat.malfunctions import ParamMalfunctionGen
from emurail.flatland.compat.observations import (
    DummyObservationBuilder,
    ShortestPathPredictorForRailEnv,
    TreeObsForRailEnv,
)
from emurail.flatland.compat.rail_env import Info, RailEnv, changes_of_speed, differing_rules, scenario_in
from emurail.flatland.compat.rewards import factors_of, has_default_rules
from emurail.flatland.io.importer import blueprint_of, losses_of_import
from emurail.flatland.io.pickle_writer import pickled
from emurail.flatland.io.reader import read_scenario
from emurail.flatland.io.scenario import short_fraction
from emurail.language.atomic_writes import write_file
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.model.timetable import RailSettings
from emurail.laws.text import listed, some

FilePath = str | os.PathLike[str]


class RailEnvPersister:
    """Saves and loads environments as Flatland's `.pkl` files. Loading runs no code from the file."""

    @staticmethod
    def save(env: RailEnv, filename: FilePath, save_distance_maps: bool = False) -> None:
        """Write a `.pkl` file that flatland-rl can load too, and warn about anything that the format cannot hold.

        `save_distance_maps` is ignored, since both libraries recompute distances.
        """
        if Path(filename).suffix != ".pkl":
            raise EmurailError(f"Flatland 4.3 saves pickles only, so {filename} must end in .pkl")
        scenario, losses = scenario_in(env), []
        write_file(Path(filename), pickled(scenario))
        if called := [str(handle) for handle, agent in enumerate(scenario.agents) if agent.has_reached_a_stop]:
            losses.append(f"the stops that have been made by agents {some(called)}")
        if scenario.script is not None:
            losses.append("the list of breakdowns")
        losses += [*scenario.effects, *differing_rules(env, RailEnv(1, 1))]
        if losses:
            message = f"A Flatland file cannot hold {listed(losses)}. To keep everything, pickle the environment."
            warnings.warn(message, stacklevel=2)

    @staticmethod
    def load(env: RailEnv, filename: FilePath, obs_builder: Any = None) -> None:
        """Load a file into an existing environment, and replace its observation builder."""
        env.obs_builder = obs_builder or DummyObservationBuilder()
        env.load_scenario(read_scenario(filename))

    @staticmethod
    def load_new(filename: FilePath, *, obs_builder: Any = None, **settings: Any) -> tuple[RailEnv, dict[str, Any]]:
        """Load a file as a new environment. Return it, and a dict of the file's main entries."""
        env = RailEnv.load(filename, obs_builder_object=obs_builder, **settings)
        assert env.rail
        entries = {"grid": env.rail.grid.tolist(), "agents": env.agents, "malfunction": env.malfunction_process_data}
        return env, entries | {"max_episode_steps": env._max_episode_steps, "elapsed_steps": env._elapsed_steps}


def env_generator(
    n_agents: int = 7,
    x_dim: int = 30,
    y_dim: int = 30,
    n_cities: int = 2,
    max_rail_pairs_in_city: int = 4,
    grid_mode: bool = False,
    max_rails_between_cities: int = 2,
    p_level_free: float = 0,
    malfunction_duration_min: int = 20,
    malfunction_duration_max: int = 50,
    malfunction_interval: float | None = 540,
    speed_ratios: Mapping[Any, float] | None = None,
    line_length: int = 2,
    seed: int | None = None,
    post_seed: int | None = None,
    obs_builder_object: Any = None,
    **settings: Any,
) -> tuple[RailEnv, dict[int, Any], Info]:
    """Generate a random environment and reset it. Return `(env, observations, info)`.

    `malfunction_interval` is the mean number of steps between one train's breakdowns, or None for no breakdowns. With
    `post_seed`, the environment is reset again with that seed, keeping its map and trains. `settings` go to `RailEnv`.
    """
    rate = 1 / malfunction_interval if malfunction_interval else 0
    env = RailEnv(
        x_dim,
        y_dim,
        sparse_rail_generator(
            n_cities, grid_mode, max_rails_between_cities, max_rail_pairs_in_city, None, p_level_free
        ),
        sparse_line_generator(speed_ratios or dict.fromkeys([1, 1 / 2, 1 / 3, 1 / 4], 0.25), None, line_length),
        n_agents,
        obs_builder_object or TreeObsForRailEnv(3, ShortestPathPredictorForRailEnv(50)),
        malfunction_generator=ParamMalfunctionGen((rate, malfunction_duration_min, malfunction_duration_max)),
        random_seed=seed,
        **settings,
    )
    observations, info = env.reset()
    if post_seed is not None:
        observations, info = env.reset(False, False, random_seed=post_seed)
    return env, observations, info


def world_of(source: Any, random_breakdowns: bool = True) -> Blueprint:
    """Convert a Flatland file or a live environment to a world, for `emurail.load` or `emurail.batch_env`.

    The world starts at the beginning of the episode, as with `emurail import`. With `random_breakdowns=False`, it
    schedules the breakdowns that the source's random state would produce. Warns about anything that is left out.
    """
    is_file = isinstance(source, str | os.PathLike)
    scenario = read_scenario(source) if is_file else scenario_in(source)
    settings, losses = RailSettings(), losses_of_import(scenario, str(source) if is_file else "The environment")
    if not is_file:
        acceleration, braking = changes_of_speed(source)
        settings = replace(settings, acceleration=acceleration, braking=braking)
        if has_default_rules(source.rewards):
            factors = {name: short_fraction(float(factor)) for name, factor in factors_of(source.rewards).items()}
            settings = replace(settings, factors=factors)
        else:
            losses.append(f"{type(source.rewards).__name__} is left out. The world has the default rewards.")
    for loss in losses:
        warnings.warn(loss, stacklevel=2)
    return blueprint_of(scenario, Path(source).stem if is_file else "Flatland", random_breakdowns, settings)


class AgentRenderVariant(IntEnum):
    """The options of Flatland's renderer. They exist so that imports work, and have no effect."""

    BOX_ONLY = 0
    ONE_STEP_BEHIND = 1
    AGENT_SHOWS_OPTIONS = 2
    ONE_STEP_BEHIND_AND_BOX = 3
    AGENT_SHOWS_OPTIONS_AND_BOX = 4


class RenderTool:
    """A placeholder for Flatland's renderer, so that imports work. Creating one raises `EmurailError`."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        raise EmurailError(
            "Flatland's renderer is not covered. emurail.load(world_of(env)).draw('map.png') draws the railway."
        )
