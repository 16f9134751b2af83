"""A world as a PettingZoo parallel environment.

Seeding follows Gymnasium's contract. A seed that is given is the world seed of that episode. It also seeds a generator,
from which each later episode's seed is drawn, so copies with the seeds 0 and 1 play different episodes. Until a seed is
given, the operating system seeds the generator.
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

from emurail.control.controller_registry import Choice
from emurail.control.simulation import FilePath, checked_seed
from emurail.envs.action_names import code_of
from emurail.envs.backends.base import ActionError
from emurail.envs.backends.factory import backend_of, needs_scheduler
from emurail.envs.backends.generic import ElementBackend
from emurail.envs.backends.rail import RailBackend
from emurail.envs.backends.scheduler_driven import ScheduledBackend
from emurail.envs.batch import Batch
from emurail.envs.experts import EnvExpert
from emurail.envs.functions import Function
from emurail.envs.rail_observations import LARGEST, is_for_trains
from emurail.envs.sole_agent import SoleAgent
from emurail.envs.worlds import WorldSources, env_worlds_of
from emurail.errors import EmurailError, suggestion
from emurail.laws.arrays import Floats
from emurail.laws.text import listed
from emurail.world.actions import Screen

if TYPE_CHECKING:
    from emurail.envs.camera import AgentCamera


def draw_seed(generator: np.random.Generator) -> int:
    """Draw the world seed of the next episode."""
    return int(generator.integers(2**62))


NO_EPISODE = "no episode is under way. Call reset."

Observations = dict[str, Floats]
Infos = dict[str, dict[str, Any]]


def parallel_env(
    world: WorldSources,
    observation: object = "default",
    seed: int | None = None,
    *,
    reward: Function | None = None,
    settings: Mapping[str, object] | None = None,
    agents: Sequence[str] | None = None,
    keep_finished: bool = False,
    render_mode: str | None = None,
    scheduled: bool = False,
    moves: bool = False,
) -> "WorldEnv":
    """Make a PettingZoo parallel environment of a world.

    Args:
        world: As for `batch_env`. Of a list of `n` worlds, an episode with the seed `s` plays the one at `s % n`.
        observation: As for `batch_env`, but not None. A function must return `[world, agent, ...]` for one world.
        seed: The seed of the first `reset`, if that is given none. By default, one is drawn at random.
        reward: A function of the state, in place of the world's rewards, as for `batch_env`.
        settings: Values that replace those in the files, as for `--set`.
        keep_finished: Keep a finished agent until the episode ends, with one available action. It gets no reward, other
            than a penalty for passengers whom it has left behind.
        keep_finished: Keep a finished agent until the episode ends, with one available action and no reward.
        render_mode: `"ansi"`, `"rgb_array"` or None. Rendering implies `scheduled`.
        scheduled: Run the world under its scheduler and the interpreter, and not in compiled code. That is slower.
        moves: As for `batch_env`.

    Returns:
        A `WorldEnv`, which is a `pettingzoo.ParallelEnv`.

    Raises:
        EmurailError: An argument or the world is invalid.
    """
    return WorldEnv(world, observation, seed, reward, settings, agents, keep_finished, render_mode, scheduled, moves)


class WorldEnv(ParallelEnv):  # type: ignore[misc]
    """A PettingZoo parallel environment. Make one with `emurail.parallel_env`. It can be copied and pickled.

    Attributes:
        possible_agents: The labels of all the agents.
        agents: Those that are still in the current episode.
        action_names: By agent: the name of each action code, or of each axis of a continuous action.
        is_compiled: Whether the world runs in compiled code, and not under its scheduler.
        state_space: The space of what `state` returns.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "emurail", "render_modes": ["ansi", "rgb_array"], "render_fps": 4}

    def __init__(
        self,
        world: WorldSources,
        observation: object,
        seed: int | None,
        reward: Function | None,
        settings: Mapping[str, object] | None,
        agents: Sequence[str] | None,
        keep_finished: bool,
        render_mode: str | None,
        scheduled: bool = False,
        moves: bool = False,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise EmurailError(f'the render mode is "ansi", "rgb_array" or None, not {render_mode!r}')
        if observation is None:
            raise EmurailError("PettingZoo's agents need an observation. Only a batch can do without.")
        self.render_mode, self._keep_finished = render_mode, keep_finished
        maps = env_worlds_of(world, settings, agents)
        scheduled = bool(scheduled or render_mode or any(map(needs_scheduler, maps)))
        self._backend = backend_of(maps, 1, 1, scheduled, moves=moves or is_for_trains(observation))
        self._aliases = {word: command.verb for word, command in maps[0].world.commands.items()}
        self._backend.episodes.seed_picks_map = len(maps) > 1
        self._first_seed, self._has_begun = checked_seed(seed), False
        self._seeds: np.random.Generator | None = None  # Made at the first reset, so that copies made before it differ.
        self._batch = batch = Batch(self._backend, observation, reward, maps[0].world.seed, copy=False)
        self.possible_agents, self.agents = list(batch.agents), list[str]()
        self.action_names, self.is_compiled = batch.action_names, batch.is_compiled
        self._index = {agent: index for index, agent in enumerate(batch.agents)}

        batch.reset()  # To learn the shapes. The first episode is still to come.
        self.observation_spaces = {agent: self._space(index) for agent, index in self._index.items()}
        # Agents' observations are padded to the longest along their first axis.
        self._lengths = {agent: next(iter(space.shape or ()), 0) for agent, space in self.observation_spaces.items()}
        self.action_spaces = {agent: self._action_space(len(names)) for agent, names in self.action_names.items()}
        self.state_space = spaces.Box(-LARGEST, LARGEST, self.state().shape, np.float32)

    def _action_space(self, count: int) -> spaces.Space[Any]:
        return spaces.Box(-1, 1, (count,), np.float32) if self._batch.is_continuous else spaces.Discrete(count)

    def _space(self, index: int) -> spaces.Space[Any]:
        if observer := self._batch.observer:
            if observer.space_sizes:
                return spaces.Discrete(observer.space_sizes[index])
            return spaces.Box(*observer.bounds(index), dtype=np.float32)
        shape = self._batch.observations.shape
        if len(shape) < 3 or shape[1] != len(self.possible_agents):
            raise EmurailError(f"the observation function must give an array [world, agent, ...], not {shape}")
        return spaces.Box(-np.inf, np.inf, shape[2:], np.float32)

    @property
    def feature_names(self) -> dict[str, tuple[str, ...]]:
        """By agent: the name of each value along the last axis of its observation."""
        return self._batch.feature_names

    @property
    def episode_seed(self) -> int | None:
        """The world seed of the episode that was begun last; None before the first."""
        return self._batch.seeds[0] if self._has_begun else None

    def _index_of(self, agent: object) -> int:
        if not isinstance(agent, str) or agent not in self._index:
            raise ActionError(f"there is no agent {agent!r}. {suggestion(str(agent), self._index)}".strip())
        return self._index[agent]

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return the space of an agent's observations: a `Box`, or `Discrete` if that was asked for."""
        self._index_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return an agent's `Discrete` space or, if actions are continuous, a `Box` from -1 to 1."""
        self._index_of(agent)
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Observations, Infos]:
        """Begin an episode.

        Args:
            seed: The episode's world seed. It also seeds the generator from which a `reset` without one draws.
            options: Ignored.

        Returns:
            The observations and the infos, each a dict by agent.
        """
        seed = checked_seed(self._first_seed if seed is None and not self._has_begun else seed)
        is_new_series = seed is not None or not self._has_begun
        if is_new_series or self._seeds is None:
            self._seeds = np.random.default_rng(seed)
        return self.begin_episode(draw_seed(self._seeds) if seed is None else seed, forget=is_new_series)

    def begin_episode(self, seed: int, forget: bool) -> tuple[Observations, Infos]:
        """Begin an episode with this seed, and return what `reset` does. `forget` is as for `Batch.begin_episodes`."""
        self._batch.begin_episodes(seed, forget)
        self._has_begun = True
        active = self._batch.info["active"][0]
        self.agents = [agent for agent in self.possible_agents if self._keep_finished or active[self._index[agent]]]
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Run one tick.

        Args:
            actions: An action for each agent: a code, its name or its command; or numbers, if actions are continuous.
                An agent that is left out does nothing, if the world allows that.

        Returns:
            Observations, rewards, terminations, truncations and infos, each a dict by agent. An info has `action_mask`
            if actions are codes. For an agent with senses it also has `senses`, and `commands`, the command that each
            code stands for now. For a train it has `action_required`, `deadlocked` and `late` and, in the episode's
            last step, `final_metrics`.

        Raises:
            ActionError: An agent or an action is invalid. The world has not changed.
        """
        if not self.agents:
            raise EmurailError(NO_EPISODE)
        if not isinstance(actions, Mapping):
            raise ActionError(f"actions must be a dict by agent, not {reprlib.repr(actions)}")
        read, shape = (
            self._numbers if self._batch.is_continuous else self.checked_code,
            self.action_space(self.agents[0]).shape,
        )
        given = np.zeros((1, len(self.possible_agents), *(shape or ())), float if shape else np.int64)
        if not self._backend.has_wait_action and (idle := [each for each in self.agents if each not in actions]):
            raise ActionError(f"{idle[0]} needs an action, since this world has WAIT-ACTION no")
        for agent, action in actions.items():
            given[0, self._index_of(agent)] = read(agent, action)
        # A train that has left a stop early is penalised when its passengers come, which can be after it has arrived.
        has_passengers = isinstance(self._backend, RailBackend) and bool(self._backend.railways.loads.size)
        is_rewarded = self._batch.info["active"][0] | has_passengers
        rewards = np.where(is_rewarded, self._batch.advance(given)[0], 0)

        outcomes = self._backend.outcomes
        reports_termination = outcomes.ended[0] or not self._keep_finished
        terminated, truncated = (
            self._by_agent(outcomes.terminated[0] & reports_termination),
            self._by_agent(outcomes.truncated[0]),
        )
        result = self._observations(), self._by_agent(rewards), terminated, truncated, self._infos()
        self.agents = [agent for agent in self.agents if not (terminated[agent] or truncated[agent])]
        return result

    def checked_code(self, agent: str, action: Any, commands: Sequence[str] | None = None) -> int:
        """Return the code of an agent's action, which is a code, a name or a command. Raises `ActionError` if none.

        `commands` are those that the codes stand for now, if the caller knows them.
        """
        index = self._index_of(agent)
        count = len(self.action_names[agent])
        if isinstance(action, str):
            commands = self._backend.details(0)[index].get("commands", ()) if commands is None else commands
            return code_of(agent, action, self.action_names[agent], commands, self._aliases)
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
        if self._batch.observer and self._batch.observer.space_sizes:
            return {agent: self._batch.observations[0, self._index[agent]] for agent in self.agents}
        seen = self._batch.observations[0].astype(np.float32)
        return {agent: seen[self._index[agent], : self._lengths[agent]] for agent in self.agents}

    def _infos(self) -> Infos:
        masks, details, infos = self._batch.action_masks()[0].astype(np.int8), self._backend.details(0), {}
        for agent in self.agents:
            index = self._index[agent]
            mask = {} if self._batch.is_continuous else {"action_mask": masks[index, : len(self.action_names[agent])]}
            infos[agent] = {**mask, **details[index]}
        return infos

    @property
    def batch(self) -> Batch:
        """The batch of one world that is behind it. It is there to be read, by `state` or `copy_from`, not stepped."""
        return self._batch

    def expert(
        self,
        controller: Choice = "planner",
        parameters: Mapping[str, object] | None = None,
        learnt: FilePath | None = None,
    ) -> EnvExpert:
        """Return an expert, whose `act` gives a controller's actions for the next `step`. See `Batch.expert`."""

        def by_agent(actions: Any) -> dict[str, Any]:
            if not self.agents:
                raise EmurailError(NO_EPISODE)
            own = actions.astype(np.float32) if self._batch.is_continuous else actions.tolist()
            return {agent: own[self._index[agent]] for agent in self.agents}

        return EnvExpert(self._batch.expert(controller, parameters, learnt), by_agent)

    def sole_agent(self) -> SoleAgent | None:
        """For `AgentEnv`: a quicker way to step the one agent, if it observes senses and has the world's rewards."""
        backend, observer = self._backend, self._batch.observer
        if (
            isinstance(backend, ElementBackend)
            and observer
            and not self._batch.has_own_reward
            and len(backend.sources) == 1
        ):
            return SoleAgent(backend, observer)
        return None

    def state(self) -> Floats:
        """Return the whole world as one vector, for a centralised critic. Its first value is the tick."""
        return self._backend.overview(0)

    @cached_property
    def _camera(self) -> "AgentCamera":
        from emurail.envs.camera import AgentCamera

        return AgentCamera()

    def render(self) -> str | np.typing.NDArray[np.uint8] | None:
        """Return the world as text for `"ansi"`, as an image for `"rgb_array"`, or None without a render mode.

        Hidden elements are left out.
        """
        if not self.render_mode:
            return None
        assert isinstance(self._backend, ElementBackend | ScheduledBackend)
        world = self._backend.runs[0].world
        if self.render_mode == "rgb_array":
            return self._camera.shoot(world)
        return "\n".join([world.when().capitalize(), *world.picture(Screen(shows_hidden=False))]).rstrip()
