"""Batches: many worlds that step together, with their results in arrays."""

import math
import pickle
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emurail.control.simulation import checked_seed
from emurail.envs.backends.base import ActionError, Backend, check_room
from emurail.envs.backends.factory import WorldSource, backend_of, env_world_of
from emurail.envs.thread_pool import cores, share
from emurail.errors import EmurailError
from emurail.language.world_fields import LARGEST_SEED
from emurail.laws.arrays import A, Flags, Floats, Integers

Function = Callable[[Any], ArrayLike]  # Takes a batch's state.


def picklable(value: Any) -> Any:
    """The value itself, unless it is a lambda or a nested function, which pickle cannot find by its name."""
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
    """`size` copies of a world, or of a list of worlds in turn, that step together and start again by themselves.

    `observation` is "tree" (the default for trains), "raw-tree", "global" or "window"; a `Tree` or a `Window`;
    "senses" for other agents; None; or, like `reward`, a function of the batch's `state`.
    With `copy=False`, the batch returns the same arrays from every call and overwrites them, which is faster.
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
        engine = backend_of(maps, int(size), min(int(threads or cores()), int(size)), scheduled, rail_only)
        return Batch(engine, fingerprints, observation, reward, first, copy)
    except MemoryError:
        raise EmurailError(f"there is not enough memory for {size:,} of these worlds. Use fewer.") from None


@dataclass(frozen=True)
class Snapshot:
    """A batch at one moment. It can be restored any number of times."""

    kind: tuple[object, ...]
    worlds: Any
    seeds: list[int]
    episodes: list[int]
    is_over: Flags


class Batch:
    """Worlds that step together. What it returns is the caller's to keep, unless it was made with `copy=False`."""

    def __init__(
        self,
        engine: Backend,
        maps: Sequence[int],
        observation: object,
        reward: Function | None,
        seed: Seeds,
        copy: bool,
    ) -> None:
        if not (reward is None or callable(reward)):
            raise EmurailError(f"reward is a function of the batch's state, not {reward!r:.80}")
        self._engine, self._reward, self._copy = engine, picklable(reward), copy
        self._maps = tuple(maps)  # The fingerprint of each.
        self.size, self.agents = engine.size, engine.agents
        self.action_names = dict(zip(self.agents, engine.actions, strict=True))
        shape = (self.size, len(self.agents))
        self._counts = np.array([len(names) for names in engine.actions])
        self._fewest = int(self._counts.min())
        self.is_continuous = engine.is_continuous
        self._actions: NDArray[Any] = np.zeros(shape, np.int8 if self._counts.max() < 128 else np.int32)
        if self.is_continuous:
            self._actions = np.zeros((*shape, self._fewest))
        self._masks = np.zeros((*shape, self._counts.max()), bool)
        self._rewards = np.zeros(shape, np.float32) if reward else engine.outcomes.rewards
        self._all = np.arange(self.size)
        self._is_over = np.zeros(self.size, bool)  # By world: its episode has ended, and no other has begun.
        is_function = callable(observation) and not isinstance(observation, type)
        self._own_observation: Function | None = picklable(observation) if is_function else None
        self.observer = None if observation is None or self._own_observation else engine.observer(observation)
        self._cost = engine.cost + (self.observer.cost if self.observer else 0)
        self.observations: Any = None
        self.info: dict[str, Any] = {
            "active": np.zeros(shape, bool),
            "ended": engine.outcomes.ended,
            "final_observation": None,
            "final_score": np.zeros(shape),
            "final_tick": np.zeros(self.size, np.int64),
            "final_metrics": {name: np.zeros(self.size) for name in engine.metric_names},
        }
        if self.observer:
            self._make_room((*shape, *self.observer.shape), np.float32)
        self._set_seeds(seed)
        self._has_begun = False

    def __len__(self) -> int:
        return self.size

    @property
    def state(self) -> Any:
        """Read-only arrays that follow the worlds."""
        return self._engine.state

    @property
    def feature_names(self) -> dict[str, tuple[str, ...]]:
        """By agent: what the values along the last axis of its observation are."""
        return {agent: self.observer.names(index) if self.observer else () for index, agent in enumerate(self.agents)}

    @property
    def seeds(self) -> list[int]:
        """The world seeds of the episodes under way."""
        return [self._seed(world) for world in range(self.size)]

    def _set_seeds(self, seed: Seeds) -> None:
        if isinstance(seed, Sequence | np.ndarray) and not isinstance(seed, str):
            if len(seed) != self.size:
                raise EmurailError(f"give one seed, or one for each of the {self.size} worlds, not {len(seed)}")
            self._first_seeds = [checked_seed(each) or 0 for each in seed]
        else:
            first = checked_seed(seed) or 0
            self._first_seeds = list(range(first, first + self.size))
        self._episodes = [-1] * self.size  # How many each world has had before this one.

    def _seed(self, world: int) -> int:
        return (self._first_seeds[world] + max(0, self._episodes[world]) * self.size) % (LARGEST_SEED + 1)

    def _make_room(self, shape: tuple[int, ...], dtype: Any) -> None:
        needed = math.prod(shape) * np.dtype(dtype).itemsize
        check_room(f"observations of the shape {shape}", needed, "Use fewer worlds, or a smaller observation.")
        self.observations, self.info["final_observation"] = np.zeros(shape, dtype), np.zeros(shape, dtype)

    def _result(self, array: A) -> A:
        """One of the batch's own arrays, as it is handed to the caller."""
        return array.copy() if self._copy else array

    def _renew_observations(self) -> None:
        """Before every world is observed: leave the last array to the caller. That is quicker than copying it."""
        if self._copy and self.observations is not None:
            self.observations = np.empty_like(self.observations)

    def _renew_final_info(self) -> None:
        """Leave the last step's results of ended episodes to the caller."""
        info = self.info
        for name in ("final_observation", "final_score", "final_tick"):
            if info[name] is not None:
                info[name] = np.zeros(info[name].shape, info[name].dtype)
        info["final_metrics"] = {name: np.zeros(self.size) for name in info["final_metrics"]}

    def _start(self, worlds: Integers) -> None:
        """With more maps than worlds, they take turns. Otherwise each world keeps its own."""
        for world in worlds.tolist():
            episode = self._episodes[world] = self._episodes[world] + 1
            turn = world + episode * self.size * (len(self._maps) > self.size)
            self._engine.start(world, turn % len(self._maps), self._seed(world))
        self._is_over[worlds] = False
        self._take_stock(worlds)

    def _take_stock(self, worlds: Integers) -> None:
        for world in worlds.tolist():
            self.info["active"][world] = self._engine.active(world)
        self._observe(worlds)

    def _observe(self, worlds: Integers) -> None:
        if observer := self.observer:

            def see(thread: int, first: int, end: int) -> None:
                observer.see(worlds[first:end], self.observations, thread)

            share(see, len(worlds), observer.cost, self._engine.threads)
        elif self._own_observation:
            if isinstance(given := self._own_observation(self.state), tuple | dict):
                raise EmurailError(f"the observation function must give one array, not a {type(given).__name__}")
            seen = np.asarray(given)
            if self.observations is None and seen.shape[:1] == (self.size,):
                self._make_room(seen.shape, seen.dtype)
            if self.observations is None or seen.shape != self.observations.shape:
                wanted = f"({self.size}, ...)" if self.observations is None else self.observations.shape
                raise EmurailError(
                    f"the observation function must give an array of the shape {wanted}, not {seen.shape}"
                )
            if not np.can_cast(seen.dtype, self.observations.dtype, "same_kind"):
                raise EmurailError(f"the observation function gave {self.observations.dtype}, and now {seen.dtype}")
            self.observations[worlds] = seen[worlds]

    def reset(self, seed: Seeds = None) -> Any:
        """Begin every world's next episode or, given a seed, its first. Returns the observations."""
        return self.begin_episodes(seed, forget=seed is not None)

    def begin_episodes(self, seed: Seeds, forget: bool) -> Any:
        """As `reset`. With `forget`, the controllers of other elements lose what they learnt in earlier episodes."""
        if seed is not None:
            self._set_seeds(seed)
        if forget:
            self._engine.forget()
        self._renew_observations()
        self._engine.outcomes.ended[:] = False
        self._start(self._all)
        self._has_begun = True
        return self.observations

    def step(self, actions: ArrayLike) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        """`actions[world, agent]` are codes or, if they are continuous, a number for each axis.

        Returns observations, rewards, terminated, truncated and info.
        """
        rewards = self.advance(actions)
        engine, info, outcomes = self._engine, self.info, self._engine.outcomes
        if self._copy:
            self._renew_final_info()
        if len(ended := outcomes.ended.nonzero()[0]):
            for world in ended.tolist():
                info["final_score"][world], info["final_tick"][world] = engine.scores(world), self.state.tick[world]
                self._note_metrics(world)
                if self.observations is not None:
                    info["final_observation"][world] = self.observations[world]
            self._start(ended)
        if self._copy:
            info = info | {name: info[name].copy() for name in ("active", "ended", "final_metrics")}
        return self.observations, rewards, self._result(outcomes.terminated), self._result(outcomes.truncated), info

    def _note_metrics(self, world: int) -> None:
        columns = self.info["final_metrics"]
        for name, value in self._engine.metrics(world).items():
            if name not in columns:
                columns[name] = np.zeros(self.size)
            columns[name][world] = value

    def advance(self, actions: ArrayLike) -> Floats:
        """A step that starts no world again: one that has ended stays as it is. Returns the rewards."""
        self._check_begun()
        self._read(actions)
        self._renew_observations()
        was_active = self.info["active"] & ~self._is_over[:, None] if self._reward else None
        share(self._step_some, self.size, self._cost, self._engine.threads)
        np.logical_not(self._engine.outcomes.terminated, out=self.info["active"])
        self._is_over[:] = self._engine.outcomes.ended
        if self._reward and was_active is not None:
            if (given := np.asarray(self._reward(self.state))).shape != self._rewards.shape:
                wanted = self._rewards.shape
                raise EmurailError(f"the reward function must give an array of the shape {wanted}, not {given.shape}")
            self._rewards[...] = np.where(was_active, given, 0)
        if self._own_observation:
            self._observe(self._all)
        return self._result(self._rewards)

    def _step_some(self, thread: int, first: int, end: int) -> None:
        self._engine.step(self._actions, thread, first, end)
        if self.observer:
            self.observer.see(self._all[first:end], self.observations, thread)

    def _check_begun(self) -> None:
        if not self._has_begun:
            raise EmurailError("call reset first")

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
        # Read without a sign, a code below 0 is a very large one.
        unsigned = codes.view(codes.dtype.str.replace("i", "u"))
        if unsigned.max() >= self._fewest and (wrong := np.argwhere(unsigned >= self._counts)).size:
            world, agent = wrong[0]
            raise ActionError(
                f"{self.agents[agent]} in world {world} has the actions 0 to {self._counts[agent] - 1}, "
                f"not {codes[world, agent]}"
            )

    def action_masks(self) -> Flags:
        """`[world, agent, code]`: the actions that are open. Code 0 always is, and so is every continuous axis."""
        self._check_begun()
        self._engine.mask(self._masks)
        return self._result(self._masks)

    def snapshot(self) -> Snapshot:
        self._check_begun()
        seeds, episodes = list(self._first_seeds), list(self._episodes)
        return Snapshot(self._kind(), self._engine.snapshot(), seeds, episodes, self._is_over.copy())

    def restore(self, snapshot: Snapshot) -> Any:
        """Go back to a snapshot of this batch, or of one like it. Returns the observations."""
        if not isinstance(snapshot, Snapshot) or snapshot.kind != self._kind():
            raise EmurailError("this is no snapshot of a batch of this size and of these worlds")
        self._engine.restore(snapshot.worlds)
        self._first_seeds, self._episodes, self._has_begun = list(snapshot.seeds), list(snapshot.episodes), True
        self._engine.outcomes.ended[:], self._is_over[:] = False, snapshot.is_over
        self._renew_observations()
        self._take_stock(self._all)
        return self.observations

    def _kind(self) -> tuple[object, ...]:
        return type(self._engine).__name__, self.size, self._maps
