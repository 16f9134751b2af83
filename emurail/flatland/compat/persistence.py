"""Flatland's `RailEnvPersister`, which saves environments to files and loads them."""

import warnings
from pathlib import Path
from typing import Any, NoReturn

from emurail.control.simulation import FilePath
from emurail.errors import EmurailError
from emurail.flatland.compat.generators import (
    line_from_file,
    rail_from_file,
)
from emurail.flatland.compat.observations import (
    DummyObservationBuilder,
    ShortestPathPredictorForRailEnv,
    TreeObsForRailEnv,
)
from emurail.flatland.compat.rail_env import RailEnv, differing_rules, scenario_in
from emurail.flatland.io.pickle_writer import pickled
from emurail.flatland.io.reader import scenario_from
from emurail.flatland.io.scenario import Scenario
from emurail.language.atomic_writes import write_file
from emurail.laws.text import listed, some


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
