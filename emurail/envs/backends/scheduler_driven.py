"""Worlds that run under their schedulers, so that all their laws hold."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from emurail.control.controller_registry import Choice
from emurail.control.simulation import Simulation
from emurail.envs.backends.base import Backend, check_memory
from emurail.envs.worlds import EnvWorld
from emurail.laws.arrays import Flags, Outcomes
from emurail.laws.written.laws import WrittenLaws
from emurail.world.world import World

SMALLEST_RUN = 2**16  # Bytes, roughly, that a world takes under its scheduler, however small it is.


class Simulations:
    """A simulation for each world, in which `controller` has the agents."""

    def __init__(self, env_worlds: Sequence[EnvWorld], controller: Choice, size: int) -> None:
        check_memory(f"{size:,} of these worlds", size * SMALLEST_RUN)
        self._sources, self._controller = [each.map for each in env_worlds], controller
        self._runs: dict[int, tuple[int, Simulation]] = {}

    def __getitem__(self, world: int) -> Simulation:
        return self._runs[world][1]

    def start(self, world: int, map_index: int, seed: int) -> None:
        source = self._sources[map_index]
        if world in self._runs and self._runs[world][0] == map_index and not source.generator:
            self[world].finish()
            self[world].reset(seed)
        else:
            source = source.for_episode(seed)
            choices = dict.fromkeys(map(str, source.agent_ids), self._controller)
            self._runs[world] = map_index, Simulation(source.blueprint, seed, choices)

    def drop_learners(self) -> None:
        """Have the next episodes start with controllers that have learnt only what the world's files give them."""
        self._runs = {world: run for world, run in self._runs.items() if not run[1].runtime.pool.learners}

    def snapshot(self) -> dict[int, tuple[int, Simulation]]:
        return deepcopy(self._runs)

    def restore(self, snapshot: dict[int, tuple[int, Simulation]]) -> None:
        self._runs = deepcopy(snapshot)


def metric_names(env_worlds: Sequence[EnvWorld]) -> list[str]:
    """Return the names of the metrics that are known before an episode. A written one may have no value yet."""
    names: dict[str, None] = {}
    for world in (each.world for each in env_worlds):
        for laws in world.laws.values():
            names |= dict.fromkeys(laws.metric_names if isinstance(laws, WrittenLaws) else laws.metrics())
    return list(names)


def record_outcome(outcomes: Outcomes, index: int, world: World, finished: Flags) -> bool:
    """Fill in one world's terminated, truncated and ended flags, and return whether its episode is over."""
    outcomes.terminated[index] = finished | bool(world.outcome())
    ended = outcomes.ended[index] = bool(world.ending()) or bool(finished.all())
    outcomes.truncated[index] = ended & ~outcomes.terminated[index]
    return ended


class ScheduledBackend(Backend):
    """A mixin that runs a compiled backend's worlds under their schedulers. List it before that backend.

    After each tick a world is copied into the batch's arrays, so that the same observers can read it.
    """

    is_compiled = False
    runs: Simulations

    def _copy_to_arrays(self, world: int) -> None:
        raise NotImplementedError

    def start(self, world: int, map_index: int, seed: int) -> None:
        super().start(world, map_index, seed)
        self.runs.start(world, map_index, seed)
        self._copy_to_arrays(world)

    def forget(self) -> None:
        self.runs.drop_learners()

    def metrics(self, world: int) -> dict[str, float]:
        return self.runs[world].metrics()

    def snapshot(self) -> Any:
        return super().snapshot(), self.runs.snapshot()

    def restore(self, snapshot: Any) -> None:
        super().restore(snapshot[0])
        self.runs.restore(snapshot[1])
