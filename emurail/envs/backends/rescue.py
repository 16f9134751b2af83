"""Search and rescue as the worlds of an environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail.envs.backends.base import Backend, Bounds, Observer, check_memory
from emurail.envs.backends.scheduler_driven import ScheduledBackend, Simulations, metric_names, record_outcome
from emurail.envs.worlds import EnvWorld
from emurail.errors import EmurailError
from emurail.language.load_context import NO_CONTROL
from emurail.laws.arrays import Flags, Floats, Integers, Records, bytes_by_row, read_only, stacked
from emurail.laws.rescue.arena import metrics_of, rescue_key
from emurail.laws.rescue.kernel.episodes import step_worlds
from emurail.laws.rescue.kernel.observations import observe_worlds
from emurail.laws.rescue.kernel.random_draws import scatter
from emurail.laws.rescue.kernel.records import AXES, PUSHES, WAYS, Arenas
from emurail.laws.rescue.laws import arena_of
from emurail.laws.rescue.observation_features import features_of

PAIR_COST = 8  # Nanoseconds, roughly, for a rescuer to move or look with regard to one other thing.
SHOWN = {
    "rescuers": ["x", "y", "vx", "vy", "energy", "score"],
    "victims": ["x", "y", "vx", "vy", "type", "saved", "leader"],
    **{name: ["x", "y"] for name in ("zones", "trees", "chargers")},
}


@dataclass(frozen=True, eq=False)
class RescueState:
    """`Batch.state` for search and rescue: read-only array views, which every step updates.

    Attributes:
        tick: `[world]`: the last tick that has passed.
        limit: `[world]`: the last tick of the episode.
        map: `[world]`: the index of its map, in the list that the batch was given.
        is_new: `[world]`: whether no step has been taken in its episode yet.
        rewards: `[world, rescuer]`: the world's own rewards for the last tick.
        rescuers: `[world, rescuer]`: records of `x`, `y`, `vx`, `vy`, `energy` and `score`.
        victims: `[world, victim]`: records of `x`, `y`, `vx`, `vy`, `type`, `saved` and `leader`, which is a rescuer's
            index or -1.
        zones: `[world, zone]`: records of `x` and `y`, padded to the most that any world has.
        trees: `[world, tree]`: likewise.
        chargers: `[world, charger]`: likewise.
        zone_count: `[world]`: how many of `zones` are not padding.
        tree_count: `[world]`: likewise for `trees`.
        charger_count: `[world]`: likewise for `chargers`.
        covered: `[world, row, column]`: the cells that count towards `coverage`, from the south-west.
    """

    tick: Integers
    limit: Integers
    map: Integers
    is_new: Flags
    rewards: Floats
    rescuers: Records
    victims: Records
    zones: Records
    trees: Records
    chargers: Records
    zone_count: Integers
    tree_count: Integers
    charger_count: Integers
    covered: Flags


class RescueBackend(Backend, Observer):
    """Steps rescues in compiled code, without a scheduler. Every world is a row of the same arrays."""

    def __init__(self, env_worlds: Sequence[EnvWorld], agents: Sequence[str], size: int, threads: int) -> None:
        super().__init__(size, agents)
        self.sources = [each.map for each in env_worlds]
        maps = [arena_of(env_world.world) for env_world in env_worlds]
        if len({(each.feature_names, each.settings.actions) for each in maps}) > 1:
            raise EmurailError("the rescuers of these worlds differ in what they observe or do, so they make no batch")
        by_kind = zip(*(each.arrays for each in maps), strict=True)
        self._starts = Arenas(*(stacked([array[0, ...].copy() for array in arrays]) for arrays in by_kind))
        self._starts.episodes["map"] = range(len(maps))
        check_memory(f"{size:,} of these worlds", size * sum(array[0].nbytes for array in self._starts))
        self.arenas = Arenas(*(np.zeros((size, *array.shape[1:]), array.dtype) for array in self._starts))
        self.is_continuous = maps[0].settings.is_continuous
        self.actions = [AXES if self.is_continuous else WAYS] * len(agents)
        self.metric_names = list(metrics_of(self._starts, 0))
        self.threads, self.cost = threads, PAIR_COST * len(agents) * len(maps[0].things)
        self._features = features_of(self._starts)
        self.shape = (len(self._features),)
        self._pushes = np.zeros((size, len(agents), len(AXES)))  # What the codes of a step stand for.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_rows"}

    @cached_property
    def state(self) -> RescueState:
        arenas = self.arenas
        arrays = {
            **{name: arenas.episodes[name] for name in ("tick", "limit", "map")},
            **{name: getattr(arenas, name)[fields] for name, fields in SHOWN.items()},
            **{f"{name}_count": arenas.rules[f"{name}s"] for name in ("zone", "tree", "charger")},
            **{"rewards": arenas.rescuers["reward"], "covered": arenas.covered, "is_new": self.is_new},
        }
        return RescueState(**{name: read_only(array) for name, array in arrays.items()})

    @cached_property
    def _rows(self) -> list[tuple[Integers, Integers]]:
        """Each array as bytes, by world, with that of the starts, by map."""
        return [(bytes_by_row(now), bytes_by_row(first)) for now, first in zip(self.arenas, self._starts, strict=True)]

    def observer(self, observation: object) -> Observer:
        if observation != "default":
            raise EmurailError(f'rescuers have one observation, "default", besides functions. Not {observation!r}')
        return self

    def bounds(self, agent: int) -> Bounds:
        return Bounds(*np.array([(each.low, each.high) for each in self._features], np.float32).T)

    def names(self, agent: int) -> tuple[str, ...]:
        return tuple(each.name for each in self._features)

    def observe(self, worlds: Integers, out: Floats, thread: int) -> None:
        observe_worlds(self.arenas, worlds, out)

    def start(self, world: int, map_index: int, seed: int) -> None:
        for now, first in self._rows:
            now[world] = first[map_index]
        self.arenas.episodes["luck"][world] = rescue_key(seed)
        scatter(self.arenas, world)

    def pushes(self, actions: NDArray[Any], first: int, end: int) -> Floats:
        if self.is_continuous:
            return actions
        self._pushes[first:end] = np.take(PUSHES, actions[first:end], axis=0)
        return self._pushes

    def step(self, actions: NDArray[Any], thread: int, first: int, end: int) -> None:
        step_worlds(self.arenas, self.pushes(actions, first, end), self.outcomes, first, end)

    def active(self, world: int) -> Flags:
        return np.full(len(self.agents), not self.arenas.victims["saved"][world].all())

    def scores(self, world: int) -> Floats:
        scores: Floats = self.arenas.rescuers["score"][world]
        return scores

    def metrics(self, world: int) -> dict[str, float]:
        return metrics_of(self.arenas, world)

    def mask(self, out: Flags) -> None:
        out[:] = True

    def overview(self, world: int) -> Floats:
        records = (getattr(self.state, name)[world].tolist() for name in SHOWN)
        values = (value for kind in records for record in kind for value in record)
        return np.array([self.state.tick[world], *values], np.float32)

    def snapshot(self) -> Any:
        return [now.copy() for now, _ in self._rows]

    def restore(self, snapshot: Any) -> None:
        for (now, _), kept in zip(self._rows, snapshot, strict=True):
            now[...] = kept


class ScheduledRescueBackend(ScheduledBackend, RescueBackend):
    """Steps rescues under their schedulers, so that written rules and other controllers run too."""

    def __init__(self, env_worlds: Sequence[EnvWorld], agents: Sequence[str], size: int) -> None:
        self.runs = Simulations(env_worlds, NO_CONTROL, size)
        super().__init__(env_worlds, agents, size, threads=1)
        self.metric_names = metric_names(env_worlds)

    def _copy_to_arrays(self, world: int) -> None:
        map_index = self.arenas.episodes["map"][world]
        for (now, _), own in zip(self._rows, map(bytes_by_row, arena_of(self.runs[world].world).arrays), strict=True):
            now[world, : own.size] = own[0]
        self.arenas.episodes["map"][world] = map_index

    def _set_pushes(self, world: int, pushes: list[Any]) -> None:
        arena = arena_of(self.runs[world].world)
        arena.pushes |= zip(arena.rescuers, map(tuple, pushes), strict=True)

    def step(self, actions: NDArray[Any], thread: int, first: int, end: int) -> None:
        for world, pushes in enumerate(self.pushes(actions, first, end)[first:end].tolist(), first):
            simulation, before = self.runs[world], self.scores(world).copy()
            if not simulation.ended:
                simulation.run_tick(partial(self._set_pushes, world, pushes))
                self._copy_to_arrays(world)
            self.outcomes.rewards[world] = self.arenas.rescuers["reward"][world] = self.scores(world) - before
            record_outcome(self.outcomes, world, simulation.world, ~self.active(world))

    def active(self, world: int) -> Flags:
        return np.array([not rescuer.finished for rescuer in arena_of(self.runs[world].world).rescuers])
