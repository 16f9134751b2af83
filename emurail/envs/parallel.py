"""The world seeds of a Gymnasium or PettingZoo environment's episodes, by Gymnasium's contract.

A seed that is given is the world seed of that episode. It also seeds a generator, and each later episode takes that
generator's next number. So copies with the seeds 0 and 1 never play the same episode. Until a seed is given, the
generator is seeded by the operating system.
"""

import operator
import reprlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from emurail.control.simulation import checked_seed
from emurail.envs.backends.base import ActionError
from emurail.envs.backends.elements import ElementBackend
from emurail.envs.backends.factory import WorldSource, backend_of, env_world_of, needs_scheduler
from emurail.envs.backends.scheduled import ScheduledBackend
from emurail.envs.batch import Batch, Function
from emurail.envs.rail_observations import LARGEST
from emurail.errors import EmurailError, suggestion
from emurail.laws.arrays import Floats
from emurail.laws.text import listed
from emurail.world.actions import Screen

if TYPE_CHECKING:
    from emurail.views.images import Animator


def draw_seed(generator: np.random.Generator) -> int:
    """The world seed of the next episode."""
    return int(generator.integers(2**62))


Observations = dict[str, Floats]
Infos = dict[str, dict[str, Any]]


def parallel_env(
    world: WorldSource,
    observation: object = "default",
    seed: int | None = None,
    *,
    reward: Function | None = None,
    settings: Mapping[str, object] | None = None,
    agents: Sequence[str] | None = None,
    keep_finished: bool = False,
    render_mode: str | None = None,
) -> "WorldEnv":
    """A world for PettingZoo. The arguments are those of `batch_env`.

    With `keep_finished`, an agent that has finished stays until the episode ends, with one action and no reward.
    """
    return WorldEnv(world, observation, seed, reward, settings, agents, keep_finished, render_mode)


class WorldEnv(ParallelEnv):  # type: ignore[misc]
    metadata: ClassVar[dict[str, Any]] = {"name": "emurail", "render_modes": ["ansi", "rgb_array"], "render_fps": 4}

    def __init__(
        self,
        world: WorldSource,
        observation: object,
        seed: int | None,
        reward: Function | None,
        settings: Mapping[str, object] | None,
        agents: Sequence[str] | None,
        keep_finished: bool,
        render_mode: str | None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise EmurailError(f'the render mode is "ansi", "rgb_array" or None, not {render_mode!r}')
        if observation is None:
            raise EmurailError("PettingZoo's agents need an observation. Only a batch can do without.")
        self.render_mode, self._keep_finished = render_mode, keep_finished
        stage = env_world_of(world, settings, agents)
        scheduled = bool(render_mode or needs_scheduler(stage))
        self._engine = backend_of([stage], 1, 1, scheduled)
        self._first_seed, self._has_begun = checked_seed(seed), False
        self._seeds: np.random.Generator | None = None  # Made at the first reset, so that copies made before it differ.
        self._batch = batch = Batch(self._engine, [0], observation, reward, stage.world.seed, copy=False)
        self.possible_agents, self.agents = list(batch.agents), list[str]()
        self.action_names = batch.action_names
        self._index = {agent: index for index, agent in enumerate(batch.agents)}

        batch.reset()  # To learn the shapes. The first episode is still to come.
        self.observation_spaces = {agent: self._space(index) for agent, index in self._index.items()}
        self.action_spaces = {agent: self._action_space(len(names)) for agent, names in self.action_names.items()}
        self.state_space = spaces.Box(-LARGEST, LARGEST, self.state().shape, np.float32)

    def _action_space(self, count: int) -> spaces.Space[Any]:
        return spaces.Box(-1, 1, (count,), np.float32) if self._batch.is_continuous else spaces.Discrete(count)

    def _space(self, index: int) -> spaces.Box:
        if observer := self._batch.observer:
            return spaces.Box(*observer.bounds(index), dtype=np.float32)
        shape = self._batch.observations.shape
        if len(shape) < 3 or shape[1] != len(self.possible_agents):
            raise EmurailError(f"the observation function must give an array [world, agent, ...], not {shape}")
        return spaces.Box(-np.inf, np.inf, shape[2:], np.float32)

    @property
    def feature_names(self) -> dict[str, tuple[str, ...]]:
        return self._batch.feature_names

    @property
    def episode_seed(self) -> int | None:
        """The world seed of the episode that was begun last; None before the first."""
        return self._batch.seeds[0] if self._has_begun else None

    def _known(self, agent: object) -> int:
        if not isinstance(agent, str) or agent not in self._index:
            raise ActionError(f"there is no agent {agent!r}. {suggestion(str(agent), self._index)}".strip())
        return self._index[agent]

    def observation_space(self, agent: str) -> spaces.Box:
        self._known(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        self._known(agent)
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Observations, Infos]:
        """Begin an episode with this world seed, or else with one drawn from the last that was given."""
        seed = checked_seed(self._first_seed if seed is None and not self._has_begun else seed)
        is_new_series = seed is not None or not self._has_begun
        if is_new_series or self._seeds is None:
            self._seeds = np.random.default_rng(seed)
        return self.begin_episode(draw_seed(self._seeds) if seed is None else seed, forget=is_new_series)

    def begin_episode(self, seed: int, forget: bool) -> tuple[Observations, Infos]:
        """As `Batch.begin_episodes`."""
        self._batch.begin_episodes(seed, forget)
        self._has_begun = True
        active = self._batch.info["active"][0]
        self.agents = [agent for agent in self.possible_agents if self._keep_finished or active[self._index[agent]]]
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """An agent that is given no action does nothing."""
        if not self.agents:
            raise EmurailError("no episode is under way. Call reset.")
        if not isinstance(actions, Mapping):
            raise ActionError(f"actions must be a dict by agent, not {reprlib.repr(actions)}")
        read, shape = (
            self._numbers if self._batch.is_continuous else self._code,
            self.action_space(self.agents[0]).shape,
        )
        given = np.zeros((1, len(self.possible_agents), *(shape or ())), float if shape else np.int64)
        for agent, action in actions.items():
            given[0, self._known(agent)] = read(agent, action)
        was_active = self._batch.info["active"][0].copy()
        rewards = np.where(was_active, self._batch.advance(given)[0], 0)

        outcomes = self._engine.outcomes
        is_told = outcomes.ended[0] or not self._keep_finished
        terminated, truncated = self._by_agent(outcomes.terminated[0] & is_told), self._by_agent(outcomes.truncated[0])
        result = self._observations(), self._by_agent(rewards), terminated, truncated, self._infos()
        self.agents = [agent for agent in self.agents if not (terminated[agent] or truncated[agent])]
        return result

    def _code(self, agent: str, action: Any) -> int:
        count = len(self.action_names[self.possible_agents[self._known(agent)]])
        try:
            code = -1 if isinstance(action, bool | np.bool_) else operator.index(action)
        except TypeError:
            code = -1
        if not 0 <= code < count:
            raise ActionError(f"{agent} has the actions 0 to {count - 1}, not {reprlib.repr(action)}")
        return code

    def _numbers(self, agent: str, action: Any) -> Floats:
        shape = self.action_space(agent).shape
        with suppress(ValueError):
            numbers = np.asarray(action)
            if numbers.shape == shape and numbers.dtype.kind in "fiu" and np.isfinite(numbers).all():
                return numbers
        axes = listed(self.action_names[agent])
        raise ActionError(f"{agent} takes numbers from -1 to 1 for {axes}, not {reprlib.repr(action)}")

    def _by_agent(self, values: np.typing.NDArray[Any]) -> dict[str, Any]:
        plain = values.tolist()
        return {agent: plain[self._index[agent]] for agent in self.agents}

    def _observations(self) -> Observations:
        seen = self._batch.observations[0].astype(np.float32)
        return {agent: seen[self._index[agent], : self.observation_spaces[agent].shape[0]] for agent in self.agents}

    def _infos(self) -> Infos:
        masks, infos = self._batch.action_masks()[0].astype(np.int8), {}
        for agent in self.agents:
            index = self._index[agent]
            mask = {} if self._batch.is_continuous else {"action_mask": masks[index, : len(self.action_names[agent])]}
            infos[agent] = {**mask, **self._engine.details(0, index)}
        return infos

    def state(self) -> Floats:
        return self._engine.overview(0)

    @cached_property
    def _projector(self) -> "Animator":
        from emurail.views.images import Animator

        return Animator()

    def render(self) -> str | np.typing.NDArray[np.uint8] | None:
        if not self.render_mode:
            return None
        assert isinstance(self._engine, ElementBackend | ScheduledBackend)
        world = self._engine.runs[0].world
        if self.render_mode == "rgb_array":
            return self._projector.shoot(world)
        return "\n".join([f"Tick {world.tick}", *world.picture(Screen())]).rstrip()
