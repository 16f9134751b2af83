"""Batches: many worlds that step together, with their results in arrays."""

import math
import pickle
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emurail.control.simulation import checked_seed
from emurail.envs.backends.base import ActionError, Backend, check_memory
from emurail.envs.backends.factory import WorldSource, backend_of, env_world_of
from emurail.envs.thread_pool import cores, run_in_threads
from emurail.errors import EmurailError
from emurail.laws.arrays import A, Flags, Floats, Integers, as_unsigned

Function = Callable[[Any], ArrayLike]  # Takes a batch's state.


def picklable(value: Any) -> Any:
    """Wrap a lambda or nested function so that it can be pickled. Any other value is returned as it is."""
    return _PickledByValue(value) if "<" in getattr(value, "__qualname__", "") else value


class _PickledByValue:
    """A function whose code goes into the pickle."""

    def __init__(self, function: Function) -> None:
        self._function = function

    def __call__(self, state: Any) -> ArrayLike:
        return self._function(state)

    def __deepcopy__(self, memo: object) -> "_PickledByValue":
        return self  # As `copy` treats any function.

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(self._function),)


def _unpickled(data: bytes) -> _PickledByValue:
    return _PickledByValue(pickle.loads(data))


Seeds = int | Sequence[int] | None

MOST_AGENTS = 2**26  # In all worlds together.


def batch_env(
    world: WorldSource | Sequence[WorldSource],
    size: int,
    observation: object = "default",
    seed: Seeds = None,
    *,
    reward: Function | None = None,
    settings: Mapping[str, object] | None = None,
    agents: Sequence[str] | None = None,
    rail_only: bool = False,
    scheduled: bool = False,
    threads: int | None = None,
    copy: bool = True,
) -> "Batch":
    """Make a vectorised environment: many worlds that step together, and reset themselves when their episodes end.

    Trains, rescuers and written laws run in compiled code on several cores. A world whose written laws do not compile
    runs under its scheduler, on one, and `emurail check` says why.

    Args:
        world: A path, a bundled name, a save, or what `emurail.generate` or `emurail.flatland.world_of` returns. With a
            list of these, world `i` runs the `i`th, counting round. If the list is longer than `size`, its maps take
            turns from one episode to the next.
        size: The number of worlds.
        observation: For trains: `"tree"` (the default), `"raw-tree"`, `"global"`, `"window"`, or a `Tree`, `Global` or
            `Window`. For rescuers: `"default"`. For other agents: `"senses"`. It can also be None, or a function that
            takes `Batch.state` and returns an array `[world, ...]`.
        seed: World `i` starts with `seed + i`, and each later episode adds `size`. It can also be a list with a seed
            for each world. By default, the first world's `SEED`.
        reward: A function that takes `Batch.state` and returns `[world, agent]`, in place of the world's rewards.
        settings: Values that replace those in the files, as for `--set`.
        agents: The labels of the elements that are agents. Other elements keep their controllers. By default, the
            `PLAYER`; or else the trains or rescuers; or else the elements that have a `CONTROL` and are not hidden.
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
    sources = list(world) if isinstance(world, list | tuple | Iterator) else [world]
    for name, count in {"size": size, "threads": 1 if threads is None else threads}.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise EmurailError(f"{name} must be a whole number from 1 up, not {count!r}")
    if not sources:
        raise EmurailError("a batch needs at least one world")
    maps = [env_world_of(source, settings, agents) for source in sources]  # type: ignore[arg-type]
    if (total := int(size) * max(len(each.agents) for each in maps)) > MOST_AGENTS:
        raise EmurailError(f"a batch may have {MOST_AGENTS:,} agents in all, and this one would have {total:,}")
    fingerprints, first = [each.blueprint.fingerprint for each in maps], maps[0].world.seed if seed is None else seed
    try:
        backend = backend_of(maps, int(size), min(int(threads or cores()), int(size)), scheduled, rail_only)
        return Batch(backend, fingerprints, observation, reward, first, copy)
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
        maps: Sequence[int],
        observation: object,
        reward: Function | None,
        seed: Seeds,
        copy: bool,
    ) -> None:
        if not (reward is None or callable(reward)):
            raise EmurailError(f"reward is a function of the batch's state, not {reward!r:.80}")
        self._backend, self._reward, self._copy = backend, picklable(reward), copy
        self._maps = tuple(maps)  # The fingerprint of each.
        self._episodes = backend.episodes
        self._episodes.map_count = len(maps)
        self.size, self.agents = backend.size, backend.agents
        self.action_names = dict(zip(self.agents, backend.actions, strict=True))
        shape = (self.size, len(self.agents))
        self._counts = np.array([len(names) for names in backend.actions])
        self._fewest = int(self._counts.min())
        self.is_continuous, self.is_compiled = backend.is_continuous, backend.is_compiled
        self._actions: NDArray[Any] = np.zeros(shape, np.int8 if self._counts.max() < 128 else np.int32)
        if self.is_continuous:
            self._actions = np.zeros((*shape, self._fewest))
        self._masks = np.zeros((*shape, self._counts.max()), bool)
        self._rewards = np.zeros(shape, np.float32) if reward else backend.outcomes.rewards
        self._all = np.arange(self.size)
        self._is_over = np.zeros(self.size, bool)  # By world: its episode has ended, and no other has begun.
        is_function = callable(observation) and not isinstance(observation, type)
        self._own_observation: Function | None = picklable(observation) if is_function else None
        self.observer = None if observation is None or self._own_observation else backend.observer(observation)
        self._restarts_itself = backend.can_restart and self.observer is cast(object, backend) and not reward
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
        self._has_begun = False
        self._has_failed = False  # Whether a step ended in an error, and so left some worlds behind the others.

    def __len__(self) -> int:
        return self.size

    @property
    def state(self) -> Any:
        """Read-only views of the worlds, which every step updates: a `RailState`, `RescueState` or `SenseState`."""
        return self._backend.state

    @property
    def feature_names(self) -> dict[str, tuple[str, ...]]:
        """By agent: the name of each value along the last axis of its observation. A function's have no names."""
        return {agent: self.observer.names(index) if self.observer else () for index, agent in enumerate(self.agents)}

    @property
    def seeds(self) -> list[int]:
        """The seed of each world's current episode."""
        return [self._episodes.seed(world) for world in range(self.size)]

    def _set_seeds(self, seed: Seeds) -> None:
        if isinstance(seed, Sequence | np.ndarray) and not isinstance(seed, str):
            if len(seed) != self.size:
                raise EmurailError(f"give one seed, or one for each of the {self.size} worlds, not {len(seed)}")
            self._episodes.restart([checked_seed(each) or 0 for each in seed])
        else:
            first = checked_seed(seed) or 0
            self._episodes.restart(range(first, first + self.size))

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
        """Allocate new arrays for the `final_` entries of `info`, so that the caller can keep the last."""
        info = self.info
        for name in ("final_observation", "final_score", "final_tick"):
            if info[name] is not None:
                info[name] = np.zeros(info[name].shape, info[name].dtype)
        info["final_metrics"] = {name: np.zeros(self.size) for name in info["final_metrics"]}

    def _start(self, worlds: Integers) -> None:
        """Begin these worlds' next episodes."""
        self._episodes.counts[worlds] += 1
        self._backend.start_all(worlds)
        self._is_over[:] = False
        self._refresh(worlds)

    def _refresh(self, worlds: Integers) -> None:
        self._backend.write_active(worlds, self.info["active"])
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
        if self._copy:
            self._renew_final_info()
        if len(ended := outcomes.ended.nonzero()[0]):
            backend.write_results(ended, info)
            if self.observations is not None:
                info["final_observation"][ended] = self.observations.take(ended, axis=0)
            self._start(ended)
        if self._copy:
            info = info | {name: info[name].copy() for name in ("active", "ended", "final_metrics")}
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
        self._is_over[:] = False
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
        try:
            run_in_threads(self._step_some, self.size, self._cost, self._backend.threads)
        except EmurailError:
            self._has_failed = True
            raise
        np.logical_not(self._backend.outcomes.terminated, out=self.info["active"])
        self._is_over[:] = self._backend.outcomes.ended
        if self._reward and was_active is not None:
            if (given := np.asarray(self._reward(self.state))).shape != self._rewards.shape:
                wanted = self._rewards.shape
                raise EmurailError(f"the reward function must give an array of the shape {wanted}, not {given.shape}")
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
        try:
            given: NDArray[Any] = np.asarray(actions)
        except ValueError:
            raise ActionError(f"actions must be an array, not {reprlib.repr(actions)}") from None
        (self._check_numbers if self.is_continuous else self._check_codes)(given)
        np.copyto(self._actions, given, casting="unsafe")

    def _check_numbers(self, numbers: NDArray[Any]) -> None:
        if numbers.shape != self._actions.shape or numbers.dtype.kind not in "fiu":
            raise ActionError(
                f"actions must be numbers in the shape {self._actions.shape}, not {numbers.dtype} in {numbers.shape}"
            )
        if not (finite := np.isfinite(numbers)).all():
            world, agent, axis = np.argwhere(~finite)[0]
            raise ActionError(
                f"{self.agents[agent]} in world {world} takes numbers from -1 to 1, not {numbers[world, agent, axis]}"
            )

    def _check_codes(self, codes: NDArray[Any]) -> None:
        if codes.shape != self._actions.shape or codes.dtype.kind not in "iu":
            raise ActionError(
                f"actions must be integers in the shape {self._actions.shape}, not {codes.dtype} in {codes.shape}"
            )
        unsigned = as_unsigned(codes)
        if unsigned.max() >= self._fewest and (wrong := np.argwhere(unsigned >= self._counts)).size:
            world, agent = wrong[0]
            raise ActionError(
                f"{self.agents[agent]} in world {world} has the actions 0 to {self._counts[agent] - 1}, "
                f"not {codes[world, agent]}"
            )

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
        return Snapshot(self._kind(), self._backend.snapshot(), seeds, episodes, self._is_over.copy())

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
        self._renew_observations()
        self._refresh(self._all)
        return self.observations

    def _kind(self) -> tuple[object, ...]:
        return type(self._backend).__name__, self.size, self._maps, self.agents
