"""A world with one agent as a Gymnasium environment."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from emurail.control.controller_registry import Choice
from emurail.control.simulation import FilePath, checked_seed
from emurail.envs.batch import Batch
from emurail.envs.experts import EnvExpert
from emurail.envs.functions import picklable
from emurail.envs.parallel import NO_EPISODE, WorldEnv, draw_seed, parallel_env
from emurail.envs.spaces import boxed_integers
from emurail.envs.worlds import WorldSources
from emurail.errors import EmurailError
from emurail.laws.arrays import Flags, Floats

ID, ENTRY_POINT = "emurail/World-v0", f"{__name__}:AgentEnv"

gymnasium.register(ID, ENTRY_POINT)


def gym_env(
    world: WorldSources, observation: object = "default", seed: int | None = None, **options: Any
) -> "AgentEnv":
    """Make a Gymnasium environment of a world that has one agent.

    Args:
        world: As for `parallel_env`.
        observation: As for `parallel_env`.
        seed: The seed of the first `reset`, if that is given none. By default, one is drawn at random.
        **options: `reward`, `settings`, `agents`, `keep_finished`, `render_mode`, `scheduled` and `moves`, as for
            `parallel_env`. Among several agents, `agents=[label]` picks one, and the rest keep their controllers.

    Returns:
        An `AgentEnv`, which is a `gymnasium.Env`.

    Raises:
        EmurailError: An argument or the world is invalid, or there are several agents.
    """
    env = AgentEnv(world, observation, seed, **options)
    given = {"world": world, "observation": observation, "seed": seed, **options}
    env.spec = EnvSpec(ID, ENTRY_POINT, kwargs=given)
    return env


class AgentEnv(gymnasium.Env[Any, Any]):
    """A Gymnasium environment with one agent. Make one with `emurail.gym_env`. It can be copied and pickled.

    Attributes:
        agent: The agent's label.
        action_names: The name of each action code, or of each axis of a continuous action.
        feature_names: The name of each value along the last axis of an observation.
        is_compiled: Whether the world runs in compiled code, and not under its scheduler.
    """

    metadata = WorldEnv.metadata

    def __init__(
        self, world: WorldSources, observation: object = "default", seed: int | None = None, **options: Any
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
        self._first_seed, self._episode_seed = seed, cast(int | None, None)
        self.is_compiled, self._sole_agent = env.is_compiled, env.sole_agent()

    def __getstate__(self) -> dict[str, Any]:
        """Make the user's functions picklable, since the spec holds them among its arguments."""
        if self.spec is None:
            return vars(self)
        arguments = {name: picklable(value) for name, value in self.spec.kwargs.items()}
        return vars(self) | {"spec": replace(self.spec, kwargs=arguments)}

    @property
    def episode_seed(self) -> int | None:
        """The world seed of the episode that was begun last; None before the first."""
        return self._episode_seed

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        """Begin an episode.

        Args:
            seed: The episode's world seed. It also seeds `np_random`, from which a `reset` without one draws.
            options: Ignored.

        Returns:
            The observation and the info.
        """
        is_first = self.episode_seed is None
        seed = checked_seed(self._first_seed if seed is None and is_first else seed)
        super().reset(seed=seed)
        world_seed = draw_seed(self.np_random) if seed is None else seed
        self._episode_seed = world_seed
        forget = is_first or seed is not None
        if self._sole_agent:
            return self._sole_agent.reset(world_seed, forget)
        observations, infos = self._env.begin_episode(world_seed, forget)
        return observations[self.agent], self._process_info(infos[self.agent])

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Run one tick.

        Args:
            action: An action's code, name or command; or, if actions are continuous, a number for each axis.

        Returns:
            `(observation, reward, terminated, truncated, info)`. The info is as in `WorldEnv.step`.

        Raises:
            ActionError: The action is invalid. The world has not changed.
        """
        if sole_agent := self._sole_agent:
            if not sole_agent.is_playing:
                raise EmurailError(NO_EPISODE)
            is_plain = type(action) is int and 0 <= action < len(self.action_names)
            return sole_agent.step(
                action if is_plain else self._env.checked_code(self.agent, action, sole_agent.commands)
            )
        observations, rewards, terminated, truncated, infos = self._env.step({self.agent: action})
        agent = self.agent
        return (
            observations[agent],
            rewards[agent],
            terminated[agent],
            truncated[agent],
            self._process_info(infos[agent]),
        )

    def _process_info(self, info: dict[str, Any]) -> dict[str, Any]:
        self._mask = info.get("action_mask", self._mask).astype(bool)
        if senses := info.get("senses"):
            info["senses"] = boxed_integers(senses)
        return info

    @property
    def batch(self) -> Batch:
        """As `WorldEnv.batch`."""
        return self._env.batch

    def expert(
        self,
        controller: Choice = "planner",
        parameters: Mapping[str, object] | None = None,
        learnt: FilePath | None = None,
    ) -> EnvExpert:
        """Return an expert, whose `act` gives a controller's action for the next `step`. See `Batch.expert`.

        If the agent observes senses, call this before `reset`.
        """
        self._sole_agent = None  # That way of stepping would pass the expert by.
        expert = self._env.expert(controller, parameters, learnt)
        return EnvExpert(expert.of_batch, lambda actions: expert.shaped(actions)[self.agent])

    def action_masks(self) -> Flags:
        """Return which actions are available now, as a boolean for each code."""
        return (self._sole_agent.mask if self._sole_agent else self._mask).astype(bool)

    def render(self) -> Any:
        """Return the world as text for `"ansi"`, as an image for `"rgb_array"`, or None without a render mode."""
        return self._env.render()
