"""Flatland's `env_generator`, which makes an environment from a few numbers."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from numpy.random import RandomState

from emurail.flatland.compat.generators import (
    sparse_line_generator,
    sparse_rail_generator,
)
from emurail.flatland.compat.malfunctions import ParamMalfunctionGen
from emurail.flatland.compat.observations import (
    ShortestPathPredictorForRailEnv,
    TreeObsForRailEnv,
)
from emurail.flatland.compat.rail_env import Info, RailEnv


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
