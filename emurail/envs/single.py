"""A world with one agent as a Gymnasium environment."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from emurail.control.simulation import checked_seed
from emurail.envs.backends.factory import WorldSource
from emurail.envs.batch import picklable
from emurail.envs.parallel import WorldEnv, draw_seed, parallel_env
from emurail.errors import EmurailError
from emurail.laws.arrays import Flags, Floats

ID, ENTRY_POINT = "emurail/World-v0", f"{__name__}:AgentEnv"

gymnasium.register(ID, ENTRY_POINT)


def gym_env(world: WorldSource, observation: object = "default", seed: int | None = None, **options: Any) -> "AgentEnv":
    """The arguments are those of `parallel_env`. In a world with several agents, `agents=[label]` picks one."""
    env = AgentEnv(world, observation, seed, **options)
    given = {"world": world, "observation": observation, "seed": seed, **options}
    env.spec = EnvSpec(ID, ENTRY_POINT, kwargs=given)
    return env


class _Whole(int):
    """A vector environment that meets a plain integer makes an array that cannot take another world's None or 0.5."""


class AgentEnv(gymnasium.Env[Any, Any]):
    metadata = WorldEnv.metadata

    def __init__(
        self, world: WorldSource, observation: object = "default", seed: int | None = None, **options: Any
    ) -> None:
        self._env = env = parallel_env(world, observation, seed, **options)
        if len(env.possible_agents) != 1:
            raise EmurailError(
                f"this world has {len(env.possible_agents)} agents, and Gymnasium takes one. "
                f'Use parallel_env, or pick one: agents=["{env.possible_agents[0]}"]'
            )
        (self.agent,) = env.possible_agents
        self.render_mode, self.action_names = env.render_mode, env.action_names[self.agent]
        self.observation_space, self.action_space = env.observation_space(self.agent), env.action_space(self.agent)
        self.feature_names = env.feature_names[self.agent]
        self._mask = np.ones(len(self.action_names), bool)
        self._first_seed = seed

    def __getstate__(self) -> dict[str, Any]:
        """The spec holds the arguments, and so the user's functions."""
        if self.spec is None:
            return vars(self)
        arguments = {name: picklable(value) for name, value in self.spec.kwargs.items()}
        return vars(self) | {"spec": replace(self.spec, kwargs=arguments)}

    @property
    def episode_seed(self) -> int | None:
        """The world seed of the episode that was begun last; None before the first."""
        return self._env.episode_seed

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        """Begin an episode with this world seed, or else with one drawn from `np_random`."""
        is_first = self.episode_seed is None
        seed = checked_seed(self._first_seed if seed is None and is_first else seed)
        super().reset(seed=seed)
        world_seed = draw_seed(self.np_random) if seed is None else seed
        observations, infos = self._env.begin_episode(world_seed, forget=is_first or seed is not None)
        return observations[self.agent], self._noted(infos[self.agent])

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self._env.step({self.agent: action})
        agent = self.agent
        return observations[agent], rewards[agent], terminated[agent], truncated[agent], self._noted(infos[agent])

    def _noted(self, info: dict[str, Any]) -> dict[str, Any]:
        self._mask = info.get("action_mask", self._mask).astype(bool)
        if senses := info.get("senses"):
            info["senses"] = {name: _Whole(each) if type(each) is int else each for name, each in senses.items()}
        return info

    def action_masks(self) -> Flags:
        return self._mask.copy()

    def render(self) -> Any:
        return self._env.render()
