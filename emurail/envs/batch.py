"""Batches: many worlds that step together, with their results in arrays."""

import math
import operator
import reprlib
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emurail.control.controller_registry import Choice
from emurail.control.simulation import FilePath, checked_seed
from emurail.envs.action_checks import ActionChecker
from emurail.envs.backends.base import Backend, check_memory
from emurail.envs.backends.factory import backend_of
from emurail.envs.backends.rail import RailBackend, RailSnapshot
from emurail.envs.experts import Expert, expert_for
from emurail.envs.functions import Function, picklable, takes_previous_state
from emurail.envs.rail_observations import is_for_trains
from emurail.envs.thread_pool import cores, run_in_threads
from emurail.envs.worlds import WorldSources, env_world_of, env_worlds_of
from emurail.errors import EmurailError
from emurail.laws.arrays import A, Flags, Floats, Integers
from emurail.laws.rail.kernel.array_bundles import BY_WORLD

Seeds = int | Sequence[int] | None

MOST_AGENTS = 2**26  # In all worlds together.


def batch_env(
    world: WorldSources,
    size: int,
    observation: object = "default",
    seed: Seeds = None,
    *,
    reward: Function | None = None,
    settings: Mapping[str, object] | None = None,
    agents: Sequence[str] | None = None,
    moves: bool = False,
    rail_only: bool = False,
    scheduled: bool = False,
    threads: int | None = None,
    copy: bool = True,
) -> "Batch":
    """Make a vectorised environment: many worlds that step together, and reset themselves when their episodes end.

    Trains, rescuers and written laws run in compiled code on several cores. A world whose written laws do not compile
    runs under its scheduler, on one, and `emurail check` says why.

    Args:
        world: A path, a bundled name, a save, a Flatland file, or what `emurail.generate` or
            `emurail.flatland.world_of` returns. `generate` without a seed gives a new railway for each episode, and so
            does a function that takes the episode's seed and returns one of these. With a list, or a folder of Flatland
            files, world `i` runs the `i`th, counting round. If the list is longer than `size`, its maps take turns from
            one episode to the next.
        size: The number of worlds.
        observation: For trains: `"tree"` (the default), `"raw-tree"`, `"global"`, `"window"`, or a `Tree`, `Global` or
            `Window`. For rescuers: `"default"`. For other agents: `"senses"`. It can also be None, or a function that
            takes `Batch.state` and returns an array `[world, ...]`.
        seed: World `i` starts with `seed + i`, and each later episode adds `size`. It can also be a list with a seed
            for each world. By default, the first world's `SEED`.
        reward: A function that takes `Batch.state` and returns `[world, agent]`, in place of the world's rewards. If
            it has a second argument, that gets the state before the step.
        settings: Values that replace those in the files, as for `--set`.
        agents: The labels of the elements that are agents. Other elements keep their controllers. By default, the
            `PLAYER`; or else the trains or rescuers; or else the elements that have a `CONTROL` and are not hidden.
        moves: Give agents that are some of a railway's trains the moves and the state of trains, in place of skills
            and senses. An observation for trains implies it.
        rail_only: Run a railway's trains alone, leaving out the rules and controllers that compiled code cannot run.
        scheduled: Run the worlds under their schedulers, which is slower but runs everything in a railway or a rescue.
        threads: The most threads to use. By default, one for each core. The results do not depend on it.
        copy: If False, every call returns the same arrays and overwrites them, which is faster.

    Returns:
        A `Batch`. Call its `reset` before the first `step`.

    Raises:
        EmurailError: An argument or a world is invalid, the batch is too large, or a world has something that compiled
            code cannot run and neither `rail_only` nor `scheduled` allows for it.
    """
    for name, count in {"size": size, "threads": 1 if threads is None else threads}.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise EmurailError(f"{name} must be a whole number from 1 up, not {count!r}")
    maps = env_worlds_of(world, settings, agents)
    if (total := int(size) * max(len(each.agents) for each in maps)) > MOST_AGENTS:
        raise EmurailError(f"a batch may have {MOST_AGENTS:,} agents in all, and this one would have {total:,}")
    used, moves = min(int(threads or cores()), int(size)), moves or is_for_trains(observation)
    try:
        backend = backend_of(maps, int(size), used, scheduled, rail_only, moves)
        return Batch(backend, observation, reward, maps[0].world.seed if seed is None else seed, copy)
    except MemoryError:
        raise EmurailError(f"there is not enough memory for {size:,} of these worlds. Use fewer.") from None


@dataclass(frozen=True)
class Snapshot:
    """The state of a batch at one moment, from `Batch.snapshot`. Its fields are for `Batch.restore` alone."""

    kind: tuple[object, ...]
    worlds: Any
    seeds: Integers
    episodes: Integers
    is_over: Flags
    is_new: Flags


class Batch:
    """Worlds that step together, as a vectorised environment. Make one with `emurail.batch_env`.

    Arrays are indexed `[world, agent, ...]`. Those that the methods return are the caller's to keep, unless the batch
    was made with `copy=False`.

    Attributes:
        size: The number of worlds, which is also `len(batch)`.
        agents: The agents' labels, in the order of the agent axis.
        action_names: By agent: the name of each action code, or of each axis of a continuous action.
        is_continuous: Whether an action is a number from -1 to 1 for each axis, instead of a code.
        is_compiled: Whether the worlds run in compiled code, and not under their schedulers.
        observations: The latest observations, or None if there are none.
        observer: What computes a built-in observation. It is None for a function, or for no observation.
        info: The batch's own dict, from which `step` makes the `info` that it returns.
    """

    def __init__(
        self,
        backend: Backend,
        observation: object,
        reward: Function | None,
        seed: Seeds,
        copy: bool,
    ) -> None:
        if not (reward is None or callable(reward)):
            raise EmurailError(f"reward is a function of the batch's state, not {reward!r:.80}")
        self._backend, self._reward, self._copy = backend, picklable(reward), copy
        self._needs_previous = reward is not None and takes_previous_state(reward)
        self._maps = tuple((each.blueprint.fingerprint, bool(each.generator)) for each in backend.sources)
        self._experts: list[weakref.ref[Expert]] = []
        self._episodes = backend.episodes
        self._episodes.map_count = len(self._maps)
        self.size, self.agents = backend.size, backend.agents
        self.action_names = dict(zip(self.agents, backend.actions, strict=True))
        shape = (self.size, len(self.agents))
        counts = np.array([len(names) for names in backend.actions])
        self.is_continuous, self.is_compiled = backend.is_continuous, backend.is_compiled
        self._actions: NDArray[Any] = np.zeros(shape, np.int8 if counts.max() < 128 else np.int32)
        if self.is_continuous:
            self._actions = np.zeros((*shape, counts.min()))
        self._checker = ActionChecker(self.agents, counts, self._actions.shape, self.is_continuous)
        self._masks = np.zeros((*shape, counts.max()), bool)
        self._rewards = np.zeros(shape, np.float32) if reward else backend.outcomes.rewards
        self._all = np.arange(self.size)
        self._is_over = np.zeros(self.size, bool)  # By world: its episode has ended, and no other has begun.
        is_function = callable(observation) and not isinstance(observation, type)
        self._own_observation: Function | None = picklable(observation) if is_function else None
        self.observer = None if observation is None or self._own_observation else backend.observer(observation)
        backend_observes = self.observer is cast(object, backend)
        self._restarts_itself = backend.can_restart and backend_observes and not reward
        self._cost = backend.cost + (self.observer.cost if self.observer else 0)
        self.observations: Any = None
        self.info: dict[str, Any] = {
            "active": np.zeros(shape, bool),
            "ended": backend.outcomes.ended,
            "final_observation": None,
            "final_score": np.zeros(shape),
            "final_tick": np.zeros(self.size, np.int64),
            "final_metrics": {name: np.zeros(self.size) for name in backend.metric_names},
        }
        if self.observer:
            self._allocate_observations((*shape, *self.observer.shape), self.observer.dtype)
        self._set_seeds(seed)
        self._has_begun = self._has_final_info = False
        self._has_failed = False  # Whether a step ended in an error, and so left some worlds behind the others.

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the experts, which stay with the original."""
        return vars(self) | {"_experts": []}

    def __len__(self) -> int:
        return self.size

    @property
    def state(self) -> Any:
        """Read-only views of the worlds, which every step updates: a `RailState`, `RescueState` or `SenseState`."""
        return self._backend.state

    @property
    def has_own_reward(self) -> bool:
        """Whether a function of the user's gives the rewards."""
        return self._reward is not None

    @property
    def feature_names(self) -> dict[str, tuple[str, ...]]:
        """By agent: the name of each value along the last axis of its observation. A function's have no names."""
        return {agent: self.observer.names(index) if self.observer else () for index, agent in enumerate(self.agents)}

    @property
    def seeds(self) -> list[int]:
        """The seed of each world's current episode."""
        return [self._episodes.seed(world) for world in range(self.size)]

    def _set_seeds(self, seed: Seeds) -> None:
        self._episodes.restart(_seeds_for(seed, self.size))

    def _allocate_observations(self, shape: tuple[int, ...], dtype: Any) -> None:
        needed = math.prod(shape) * np.dtype(dtype).itemsize
        check_memory(f"observations of the shape {shape}", needed, "Use fewer worlds, or a smaller observation.")
        self.observations, self.info["final_observation"] = np.zeros(shape, dtype), np.zeros(shape, dtype)

    def _result(self, array: A) -> A:
        """Return one of the batch's arrays to the caller: a copy, unless the batch was made with `copy=False`."""
        return array.copy() if self._copy else array

    def _renew_observations(self) -> None:
        """Allocate a new observation array, so that the caller can keep the last. That is quicker than a copy."""
        if self._copy and self.observations is not None:
            self.observations = np.empty_like(self.observations)

    def _renew_final_info(self) -> None:
        """Allocate new arrays for the `final_` entries of `info`, since the caller may have kept the last."""
        info = self.info
        for name in ("final_observation", "final_score", "final_tick"):
            if info[name] is not None:
                info[name] = np.zeros(info[name].shape, info[name].dtype)
        info["final_metrics"] = {name: np.zeros(self.size) for name in info["final_metrics"]}

    def _start(self, worlds: Integers) -> None:
        """Begin these worlds' next episodes."""
        self._episodes.counts[worlds] += 1
        try:
            self._backend.start_all(worlds)
        except BaseException:  # Generating a map can fail.
            self._has_failed = True
            raise
        self._is_over[:], self._backend.is_new[worlds] = False, True
        self._refresh(worlds)

    def _live_experts(self) -> list[Expert]:
        return [expert for reference in self._experts if (expert := reference())]

    def _refresh(self, worlds: Integers) -> None:
        """Bring all up to date for some worlds that have been started, restored or copied into."""
        for expert in self._live_experts():
            expert.on_state_replaced(worlds)
        self._backend.write_active(worlds, self.info["active"])
        self.info.update(self._backend.flags())
        self._observe(worlds)

    def _observe(self, worlds: Integers) -> None:
        if observer := self.observer:

            def observe(thread: int, first: int, end: int) -> None:
                observer.observe(worlds[first:end], self.observations, thread)

            run_in_threads(observe, len(worlds), observer.cost, self._backend.threads)
        elif self._own_observation:
            if isinstance(given := self._own_observation(self.state), tuple | dict):
                raise EmurailError(f"the observation function must give one array, not a {type(given).__name__}")
            seen = np.asarray(given)
            if self.observations is None and seen.shape[:1] == (self.size,):
                self._allocate_observations(seen.shape, seen.dtype)
            if self.observations is None or seen.shape != self.observations.shape:
                wanted = f"({self.size}, ...)" if self.observations is None else self.observations.shape
                raise EmurailError(
                    f"the observation function must give an array of the shape {wanted}, not {seen.shape}"
                )
            if not np.can_cast(seen.dtype, self.observations.dtype, "same_kind"):
                raise EmurailError(f"the observation function gave {self.observations.dtype}, and now {seen.dtype}")
            self.observations[worlds] = seen[worlds]

    def reset(self, seed: Seeds = None) -> Any:
        """Begin a new episode in every world.

        Args:
            seed: A seed or a list of seeds, as for `batch_env`. It restarts the sequence of episodes, and makes other
                elements' learning controllers start afresh. Without it, each world begins its next episode.

        Returns:
            The first observations.
        """
        return self.begin_episodes(seed, forget=seed is not None)

    def begin_episodes(self, seed: Seeds, forget: bool) -> Any:
        """Begin a new episode in every world, as `reset` does, but choose whether learning is dropped.

        Args:
            seed: As for `reset`.
            forget: Whether other elements' controllers lose what they learnt in earlier episodes.

        Returns:
            The first observations.
        """
        if seed is not None:
            self._set_seeds(seed)
        if forget:
            self._backend.forget()
        self._renew_observations()
        self._backend.outcomes.ended[:] = False
        self._start(self._all)
        self._has_begun, self._has_failed = True, False
        return self.observations

    def step(self, actions: ArrayLike) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        """Run one tick in every world. A world whose episode ends begins its next within the same call.

        Args:
            actions: Integer codes `[world, agent]` or, if actions are continuous, numbers `[world, agent, axis]`.

        Returns:
            A tuple `(observations, rewards, terminated, truncated, info)`. Where an episode ended, the observations are
            the first of the next. `terminated` marks the agents that finished in this step or before, and `truncated`
            those that had not when the episode reached its limit. `info` has:

            - `active`, `[world, agent]`: the agents that have not finished, in the episode that is observed.
            - For trains, likewise: `action_required`, as in Flatland; `deadlocked`; and `late`, past its deadline.
            - `ended`, `[world]`: whether an episode ended in this step. The rest are valid only where one did.
            - `final_observation` and `final_tick`: the ended episode's last observations and last tick.
            - `final_score`, `[world, agent]`: the sum of the world's own rewards in it.
            - `final_metrics`: a dict with an array `[world]` for each of its metrics.

        Raises:
            ActionError: The actions have the wrong shape or type, or one is invalid. No world has changed.
        """
        if self._restarts_itself:
            return self._step_and_restart(actions)
        rewards = self.advance(actions)
        backend, info, outcomes = self._backend, self.info, self._backend.outcomes
        ended = outcomes.ended.nonzero()[0]
        if self._copy and (len(ended) or self._has_final_info):  # Steps in which nothing ends can share their zeros.
            self._renew_final_info()
        self._has_final_info = len(ended) > 0
        if len(ended):
            backend.write_results(ended, info)
            if self.observations is not None:
                info["final_observation"][ended] = self.observations.take(ended, axis=0)
            self._start(ended)
        if self._copy:
            info = info.copy()
            for name in ("active", "ended", "final_metrics", *backend.flags()):
                info[name] = info[name].copy()
        return self.observations, rewards, self._result(outcomes.terminated), self._result(outcomes.truncated), info

    def _step_and_restart(self, actions: ArrayLike) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        """Do what `step` does, with a backend that begins the next episodes itself."""
        self._check_begun()
        self._read(actions)
        try:
            after = self._backend.step_and_restart(self._actions)
        except EmurailError:
            self._has_failed = True
            raise
        info, names = self.info, self._backend.metric_names
        rewards, terminated, truncated, ended = self._backend.outcomes
        self._is_over[:], self._backend.is_new[:] = False, ended
        for expert in self._live_experts():
            expert.on_step(self._actions)
            expert.on_state_replaced(ended.nonzero()[0])
        np.logical_not(after.finished, out=info["active"])
        if not self._copy:
            self.observations[:], info["final_observation"][:] = after.observations, after.senses
            info["final_score"][:], info["final_tick"][:] = after.scores, after.ticks
            for index, name in enumerate(names):
                info["final_metrics"][name][:] = after.metrics[:, index]
            return self.observations, rewards, terminated, truncated, info
        self.observations, info["final_observation"] = after.observations.copy(), after.senses.copy()
        info["final_score"], info["final_tick"] = after.scores.copy(), after.ticks.copy()
        info["final_metrics"] = {name: after.metrics[:, index].copy() for index, name in enumerate(names)}
        info = info | {"active": info["active"].copy(), "ended": ended.copy()}
        return self.observations, rewards.copy(), terminated.copy(), truncated.copy(), info

    def advance(self, actions: ArrayLike) -> Floats:
        """Run one tick like `step`, but reset no world. One whose episode has ended stays as it is.

        Args:
            actions: As for `step`.

        Returns:
            The rewards, `[world, agent]`. The new observations are in `observations`.
        """
        self._check_begun()
        self._read(actions)
        self._renew_observations()
        was_active = self.info["active"] & ~self._is_over[:, None] if self._reward else None
        previous = [self._backend.copied_state()] if self._needs_previous else []
        try:
            run_in_threads(self._step_some, self.size, self._cost, self._backend.threads)
        except EmurailError:
            self._has_failed = True
            raise
        np.logical_not(self._backend.outcomes.terminated, out=self.info["active"])
        self._is_over[:], self._backend.is_new[:] = self._backend.outcomes.ended, False
        self.info.update(self._backend.flags())
        for expert in self._live_experts():
            expert.on_step(self._actions)
        if self._reward and was_active is not None:
            if (given := np.asarray(self._reward(self.state, *previous))).shape != self._rewards.shape:
                wanted = self._rewards.shape
                hint = ". Pick the agents' trains with [:, state.agents]." * isinstance(self._backend, RailBackend)
                raise EmurailError(
                    f"the reward function must give an array of the shape {wanted}, not {given.shape}{hint}"
                )
            self._rewards[...] = np.where(was_active, given, 0)
        if self._own_observation:
            self._observe(self._all)
        return self._result(self._rewards)

    def _step_some(self, thread: int, first: int, end: int) -> None:
        self._backend.step(self._actions, thread, first, end)
        if self.observer:
            self.observer.observe(self._all[first:end], self.observations, thread)

    def _check_begun(self) -> None:
        if not self._has_begun:
            raise EmurailError("call reset first")
        if self._has_failed:
            raise EmurailError("the last step failed part of the way through. Call reset or restore.")

    def _read(self, actions: ArrayLike) -> None:
        np.copyto(self._actions, self._checker.checked(actions), casting="unsafe")

    def action_masks(self) -> Flags:
        """Return which actions are available now, as booleans `[world, agent, code]`.

        Code 0, which does nothing, is always available. So is every axis of a continuous action.
        """
        self._check_begun()
        self._backend.mask(self._masks)
        return self._result(self._masks)

    def snapshot(self) -> Snapshot:
        """Return a `Snapshot` of all the worlds, to which `restore` can return any number of times."""
        self._check_begun()
        seeds, episodes = self._episodes.first_seeds.copy(), self._episodes.counts.copy()
        return Snapshot(
            self._kind(), self._backend.snapshot(), seeds, episodes, self._is_over.copy(), self._backend.is_new.copy()
        )

    def restore(self, snapshot: Snapshot) -> Any:
        """Put every world back as it was in a snapshot.

        Args:
            snapshot: A snapshot of this batch, or of another with the same size and worlds.

        Returns:
            The observations at that moment.
        """
        if not isinstance(snapshot, Snapshot) or snapshot.kind != self._kind():
            raise EmurailError("this is no snapshot of a batch of this size and of these worlds")
        self._backend.restore(snapshot.worlds)
        self._episodes.first_seeds[:], self._episodes.counts[:] = snapshot.seeds, snapshot.episodes
        self._has_begun, self._has_failed = True, False
        self._backend.outcomes.ended[:], self._is_over[:] = False, snapshot.is_over
        self._backend.is_new[:] = snapshot.is_new
        self._renew_observations()
        self._refresh(self._all)
        return self.observations

    def copy_from(self, source: Any, world: int = 0, into: ArrayLike | None = None, seed: Seeds = None) -> Any:
        """Make worlds of this batch copies of one railway as it is now, each with a future of its own.

        The copies draw their breakdowns, failures and flows of passengers anew, and have no scheduled faults. Those
        under way go on. So a search that plays them out knows no more than a dispatcher could.

        Args:
            source: A batch, which may be this one, or a snapshot of one; a PettingZoo or Gymnasium environment; or any
                world, such as a save or `emurail.flatland.world_of(env)`.
            world: Which of the source's worlds to copy.
            into: The indices of the worlds that become copies. By default, all.
            seed: What decides the copies' futures: a list with a seed for each, or the first of consecutive seeds. By
                default, each world's next seed. Copies of one state with the same seed have the same future.

        Returns:
            The observations of all the worlds.
        """
        backend = self._backend
        if not (isinstance(backend, RailBackend) and backend.is_compiled):
            raise EmurailError(
                "only a compiled batch of railways takes copies. For other worlds there are snapshot and restore, and "
                "emurail.search_problem."
            )
        worlds = self._all if into is None else _world_indices(into, self.size)
        if not self._has_begun and len(worlds) < self.size:
            raise EmurailError("call reset first, or copy into all the worlds")
        original, is_new = _railway_in(source, world, backend)
        seeds = None if seed is None else _seeds_for(seed, len(worlds))
        if len(worlds):
            self._episodes.counts[worlds] += 1
            backend.copy_into(worlds, original, seeds or [self._episodes.seed(each) for each in worlds.tolist()])
            self._has_begun, self._has_failed = True, self._has_failed and len(worlds) < self.size
            backend.outcomes.ended[worlds] = False
            self._is_over[worlds] = backend.state.tick[worlds] >= backend.state.limit[worlds]
            backend.is_new[worlds] = is_new
            if self._copy and self.observations is not None:
                self.observations = self.observations.copy()
            self._refresh(worlds)
        return self.observations

    def expert(
        self,
        controller: Choice = "planner",
        parameters: Mapping[str, object] | None = None,
        learnt: FilePath | None = None,
    ) -> Expert:
        """Return an `Expert`, whose `act` says what a controller would do now in each world.

        The arguments are as for `emurail.load`. The batch may be stepped with the expert's actions, or with others.
        """
        expert = expert_for(self._backend, controller, parameters, learnt, self._check_begun)
        self._experts = [weakref.ref(each) for each in (*self._live_experts(), expert)]
        return expert

    def _kind(self) -> tuple[object, ...]:
        return type(self._backend).__name__, self.size, self._maps, self.agents


def _world_indices(given: ArrayLike, size: int) -> Integers:
    """Return the checked indices of some of `size` worlds, given as indices or as a mask."""
    indices = np.atleast_1d(given)
    if indices.dtype == bool and indices.shape == (size,):
        return indices.nonzero()[0]
    is_valid = indices.ndim == 1 and indices.dtype.kind in "iu" and ((indices >= 0) & (indices < size)).all()
    if indices.size and not (is_valid and len(np.unique(indices)) == len(indices)):
        raise EmurailError(f"worlds are different whole numbers from 0 to {size - 1}, not {reprlib.repr(given)}")
    return indices.astype(np.int64)


def _seeds_for(seed: Seeds, count: int) -> Sequence[int]:
    """Return a seed for each of `count` worlds, given a list of them or the first."""
    if isinstance(seed, np.ndarray):
        seed = seed.tolist()
    if isinstance(seed, Sequence) and not isinstance(seed, str):
        if len(seed) != count:
            raise EmurailError(f"give one seed, or one for each of the {count} worlds, not {len(seed)}")
        return [checked_seed(each) or 0 for each in seed]
    first = checked_seed(seed) or 0
    return range(first, first + count)


def _railway_in(source: Any, world: int, target: RailBackend) -> tuple[RailSnapshot, bool]:
    """Return the one world that `Batch.copy_from` is to copy, and whether its episode has had no step yet."""
    source = getattr(getattr(source, "unwrapped", source), "batch", source)
    if isinstance(source, Batch | Snapshot):
        chosen = _world_indices(
            operator.index(world), len(source.is_new) if isinstance(source, Snapshot) else len(source)
        )
        if isinstance(source, Batch) and isinstance(source._backend, RailBackend):
            source._check_begun()
            return source._backend.worlds(chosen), bool(source._backend.is_new[world])
        if isinstance(source, Snapshot) and isinstance(source.worlds, RailSnapshot):
            maps, rows = source.worlds
            return RailSnapshot([maps[world]], [each[chosen] for each in rows]), bool(source.is_new[world])
        raise EmurailError("copy_from takes a railway whose agents act by moves, or a snapshot of a compiled one")
    rail_map = target.rail_map_of(env_world_of(source, None, None))
    return RailSnapshot([rail_map], [getattr(rail_map.maps.starts, name) for name in BY_WORLD]), True
