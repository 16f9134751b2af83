"""Creating, saving and loading environments, and converting them to worlds."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.flatland.compat.generators import (
    line_from_file,
    rail_from_file,
    sparse_line_generator,
    sparse_rail_generator,
)
from emurail.flatland.compat.malfunctions import ParamMalfunctionGen
from emurail.flatland.compat.observations import (
    DummyObservationBuilder,
    ShortestPathPredictorForRailEnv,
    TreeObsForRailEnv,
)
from emurail.flatland.compat.rail_env import Info, RailEnv, changes_of_speed, differing_rules, scenario_in
from emurail.flatland.compat.rewards import factors_of, has_default_rules
from emurail.flatland.io.importer import blueprint_of, losses_of_import, resumed_blueprint
from emurail.flatland.io.pickle_writer import pickled
from emurail.flatland.io.reader import read_scenario, scenario_from
from emurail.flatland.io.scenario import Scenario, short_fraction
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
    def load(
        env: RailEnv,
        filename: FilePath | None = None,
        env_dict: Any = None,
        load_from_package: str | None = None,
        obs_builder: Any = None,
    ) -> None:
        """Load a file into an existing environment, and replace its observation builder."""
        scenario = scenario_from(filename, load_from_package, env_dict)
        env.obs_builder = obs_builder or DummyObservationBuilder()
        env.load_scenario(scenario)

    @staticmethod
    def load_new(
        filename: FilePath,
        load_from_package: str | None = None,
        obs_builder: Any = None,
        rewards: Any = None,
        effects_generator: Any = None,
        **settings: Any,
    ) -> tuple[RailEnv, dict[str, Any]]:
        """Load a file as a new environment. Return it, and a dict of the file's main entries.

        As in Flatland, an `effects_generator` replaces the file's breakdowns.
        """
        scenario = scenario_from(filename, load_from_package)
        env = RailEnv.load(scenario, obs_builder_object=obs_builder, rewards=rewards, **settings)
        env.effects_generator = effects_generator or env.effects_generator
        return env, _entries(env, scenario)

    @classmethod
    def load_env_dict(cls, filename: FilePath, load_from_package: str | None = None) -> dict[str, Any]:
        """Return a file's main entries. The dict can be given as `env_dict`, but changes to it have no effect."""
        return cls.load_new(filename, load_from_package)[1]

    @classmethod
    def load_resource(cls, package: str, resource: str) -> tuple[RailEnv, dict[str, Any]]:
        return cls.load_new(resource, package)

    @staticmethod
    def get_full_state(env: RailEnv) -> dict[str, Any]:
        """Return an environment's present state, as `load_env_dict` does for a file."""
        return _entries(env, scenario_in(env))

    @staticmethod
    def set_full_state(env: RailEnv, env_dict: dict[str, Any]) -> None:
        env.load_scenario(scenario_from(None, None, env_dict))

    @staticmethod
    def save_episode(env: RailEnv, filename: FilePath) -> NoReturn:
        raise EmurailError("emurail leaves out save_episode. Record a Trajectory with PolicyRunner.")


def _entries(env: RailEnv, scenario: Scenario) -> dict[str, Any]:
    return {
        "grid": scenario.grid.tolist(),
        "level_free_positions": set(scenario.bridges),
        "agents": env.agents,
        "malfunction": scenario.malfunction_stream.parameters,
        "max_episode_steps": scenario.limit,
        "elapsed_steps": scenario.step,
        "scenario": scenario,
    }


def load_flatland_environment_from_file(
    file_name: FilePath,
    load_from_package: str | None = None,
    obs_builder_object: Any = None,
    record_steps: bool = False,
) -> RailEnv:
    """Return an environment with a file's map and lines, which draws a new timetable at each reset."""
    scenario = scenario_from(file_name, load_from_package)
    builder = obs_builder_object or TreeObsForRailEnv(2, ShortestPathPredictorForRailEnv(10), mend_conflicts=False)
    return RailEnv(1, 1, rail_from_file(scenario), line_from_file(scenario), 1, builder, record_steps=record_steps)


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
    rail_seed: int | None = None,
    **settings: Any,
) -> tuple[RailEnv, dict[int, Any], Info]:
    """Generate a random environment and reset it. Return `(env, observations, info)`.

    `malfunction_interval` is the mean number of steps between one train's breakdowns, or None for no breakdowns. With
    `post_seed`, the environment is reset again with that seed, keeping its map and trains. With `rail_seed`, the
    map comes from NumPy's generator for that seed. `settings` go to `RailEnv`.
    """
    rate = 1 / malfunction_interval if malfunction_interval else 0
    rails = sparse_rail_generator(
        n_cities, grid_mode, max_rails_between_cities, max_rail_pairs_in_city, None, p_level_free
    )
    env = RailEnv(
        x_dim,
        y_dim,
        rails if rail_seed is None else partial(_with_own_seed, rails, rail_seed),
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


def _with_own_seed(rails: Any, seed: int, width: int, height: int, trains: int, resets: int, unused: object) -> Any:
    return rails(width, height, trains, resets, RandomState(seed))


def env_generator_legacy(*arguments: Any, **named: Any) -> tuple[RailEnv, dict[int, Any], Info]:
    """`env_generator` as it was in older releases of Flatland, when the map had a random generator of its own."""
    named["rail_seed"] = named.get("seed")
    return env_generator(*arguments, **named)


def world_of(source: Any, random_breakdowns: bool = True, from_start: bool = False) -> Blueprint:
    """Convert a Flatland file or a live environment to a world, for `emurail.load` or `emurail.batch_env`.

    The world goes on from the source's present step or, with `from_start`, begins its episode again. It draws its own
    breakdowns. With `random_breakdowns=False`, it schedules those that the source's random state would produce. Warns
    about anything that is left out.
    """
    is_file = isinstance(source, str | os.PathLike)
    scenario = read_scenario(source) if is_file else scenario_in(source)
    settings, losses = RailSettings(), losses_of_import(replace(scenario, under_way=False), "")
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
    convert = resumed_blueprint if scenario.under_way and not from_start else blueprint_of
    return convert(scenario, Path(source).stem if is_file else "Flatland", random_breakdowns, settings)
