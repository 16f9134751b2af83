"""Railways as the worlds of an environment: their state, and stepping them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from emurail.envs.backends.base import Backend, Observer, beyond_any_kernel, check_room
from emurail.envs.backends.scheduled import EnvWorld, ScheduledBackend, Simulations, metric_names, report
from emurail.envs.rail_observations import rail_observer
from emurail.language.load_context import NO_CONTROL
from emurail.laws.arrays import NEVER, Flags, Floats, Integers, Records, read_only
from emurail.laws.rail.kernel.episodes import METRICS, measure_episode, step_worlds
from emurail.laws.rail.kernel.observations import open_moves
from emurail.laws.rail.kernel.records import UNREACHABLE, Move, TrainState
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model.arrays import viewpoints
from emurail.laws.rail.model.batch import (
    BatchMaps,
    EpisodeStart,
    Incident,
    bytes_by_world,
    deadlock_scratch,
    workspace_for,
)
from emurail.laws.rail.model.grid import heading_of
from emurail.laws.rail.model.railway import Cell, Train
from emurail.laws.rail.operations.metrics import closing_rewards, named_metrics, seats_of
from emurail.laws.rail.operations.panel import SHOWN
from emurail.world.parts import Element, Part
from emurail.world.world import World

MOVES = tuple(move.name.lower() for move in Move)
FAULTS, REPAIRS = ("breakdown", "failure"), ("repair", "repair-track")  # The queued actions that a batch can run.
TRAIN_STEP = 25  # Nanoseconds, roughly.
FAR_OFF = 10**6  # In an overview, in place of a deadline that a train does not have.


@dataclass(frozen=True, eq=False)
class RailState:
    """Read-only views that follow a batch of railways. The manual's page on environments says what they hold."""

    tick: Integers
    limit: Integers
    map: Integers
    train_count: Integers
    trains: Records
    calls: Records
    holders: Integers
    rewards: Floats
    legs: Records
    places: Records
    distances: Integers
    squares: Integers
    codes: Integers

    def viewpoints(self) -> Integers:
        """`[world, train]`: its place, or its start until it has one."""
        return viewpoints(self.trains)

    def targets(self) -> Records:
        """`[world, train]`: the record of its last leg."""
        return np.asarray(self.legs[self.map[:, None], self.trains["last_leg"]])

    def distances_to_target(self) -> Integers:
        """`[world, train]`: the fewest moves, or `UNREACHABLE`."""
        return np.asarray(self.distances[self.map[:, None], self.targets()["goal"], self.viewpoints()])


def fleet_of(world: World) -> list[Element]:
    return sorted(world.parts.of_type(Train), key=lambda train: train.handle)  # type: ignore[attr-defined]


def is_fleet(stage: EnvWorld) -> bool:
    """Whether the agents are the world's trains, all of them."""
    return list(stage.agents) == fleet_of(stage.world)


def beyond_the_kernel(world: World) -> list[str]:
    """What a railway has that only the scheduler can run, by name."""
    railway = railway_of(world)
    extras = beyond_any_kernel(world, railway.fleet, {*FAULTS, *REPAIRS, "turn-round"})
    return [*extras, "DEADLOCK-ENDS"] if railway.settings.deadlock_ends else extras


def start_of(world: World) -> EpisodeStart:
    """How a world's episodes begin, with the faults and repairs in its queue."""
    railway, incidents = railway_of(world), []
    for queued in world.queue():
        action = queued.action
        if action.verb not in (*FAULTS, *REPAIRS):
            continue
        subject = world.part(action.on, Part)
        if isinstance(subject, Train):
            index, is_track, repaired_at = subject.handle, False, subject["broken_until"]
        else:
            index = world.part(action.on, Cell).index
            is_track, repaired_at = True, railway.failures.get(index, 0)
        if action.verb in FAULTS:
            incidents.append(Incident(queued.due, action.duration or 1, index, is_track))
        elif queued.due != repaired_at:  # The kernel ends a fault by itself, unless it has been repaired early.
            incidents.append(Incident(queued.due, 0, index, is_track))
    train_ids = [train.id for train in railway.fleet]
    return EpisodeStart(railway, world.tick, world.limit, train_ids, incidents, seats_of(railway))


class RailBackend(Backend):
    """Without a scheduler: every world is a row of the same arrays."""

    def __init__(self, starts: Sequence[EpisodeStart], agents: Sequence[str], size: int, threads: int) -> None:
        super().__init__(size, agents)
        can_reverse = any(start.stock.settings.reversing for start in starts)
        self.actions = [(*MOVES, "reverse") if can_reverse else MOVES] * len(agents)
        self.maps, self.threads = BatchMaps(starts), threads
        self.cost = TRAIN_STEP * len(agents)
        check_room(f"{size:,} of these worlds", size * sum(rows[0].nbytes for rows in bytes_by_world(self.maps.starts)))
        self.railways = self.maps.room_for(size)
        self._workspaces = [workspace_for(self.railways) for _ in range(threads)]
        self._deadlock_scratch = deadlock_scratch(self.railways)
        self._scoring = [(start.stock.settings, start.seats) for start in starts]  # By map.
        blank, trains = [0] * len(METRICS), self.maps.starts.trains[0]
        names = (name for settings, seats in self._scoring for name in named_metrics(blank, settings, trains, seats))
        self.metric_names = list(dict.fromkeys(names))

    @cached_property
    def state(self) -> RailState:
        railways, episodes = self.railways, self.railways.episodes
        arrays = {
            **{name: episodes[name] for name in ("tick", "limit", "map")},
            **{name: getattr(railways, name) for name in ("calls", "legs", "places", "distances")},
            "train_count": episodes["trains"],
            "trains": railways.trains[SHOWN],
            "rewards": railways.trains["reward"],
            "holders": railways.resources["holder"],
            "squares": self.maps.squares,
            "codes": self.maps.codes,
        }
        return RailState(**{name: read_only(array) for name, array in arrays.items()})

    def observer(self, observation: object) -> Observer:
        return rail_observer(observation, self.maps, self.railways, self.threads)

    def start(self, world: int, on: int, seed: int) -> None:
        self.maps.start(self.railways, world, on, seed)

    def step(self, actions: Integers, thread: int, first: int, end: int) -> None:
        step_worlds(self.railways, actions, self.outcomes, self._workspaces[thread], first, end)

    def active(self, world: int) -> Flags:
        active: Flags = self.railways.trains["state"][world] != TrainState.DONE.value
        return active

    def scores(self, world: int) -> Floats:
        scores: Floats = self.railways.trains["score"][world]
        return scores

    def metrics(self, world: int) -> dict[str, float]:
        tick, limit = self.state.tick.item(world), self.state.limit.item(world)
        horizon, (settings, seats) = tick if limit == NEVER else limit, self._scoring[self.state.map.item(world)]
        values = measure_episode(self.railways, world, *self._deadlock_scratch, self.scores(world).copy(), horizon)
        return named_metrics(values, settings, self.railways.trains[world], seats)

    def mask(self, out: Flags) -> None:
        open_moves(self.railways, out)

    def overview(self, world: int) -> Floats:
        state = self.state
        trains, tick, place = state.trains[world], state.tick[world], state.viewpoints()[world]
        distance = state.distances_to_target()[world]
        columns = [
            trains["state"],
            *state.squares[state.map[world], state.places["cell"][state.map[world], place]].T,
            heading_of(place),
            *(trains[field] / trains["unit"] for field in ("speed", "progress")),
            np.maximum(0, trains["broken_until"] - tick - 1),
            np.where(distance == UNREACHABLE, -1, distance),
            np.minimum(state.targets()["deadline"][world] - tick, FAR_OFF),
        ]
        return np.append(tick, np.stack(columns, axis=1)).astype(np.float32)

    def snapshot(self) -> Any:
        return [array.copy() for array in bytes_by_world(self.railways)]

    def restore(self, snapshot: Any) -> None:
        for array, kept in zip(bytes_by_world(self.railways), snapshot, strict=True):
            array[...] = kept


class ScheduledRailBackend(ScheduledBackend, RailBackend):
    def __init__(self, stages: Sequence[EnvWorld], agents: Sequence[str], size: int) -> None:
        self.runs = Simulations(stages, NO_CONTROL, size)
        super().__init__([start_of(each.world) for each in stages], agents, size, threads=1)
        self.metric_names = metric_names(stages)

    def _mirror(self, world: int) -> None:
        railway = railway_of(self.runs[world].world)
        self.railways.episodes["tick"][world] = railway.world.tick
        for name in ("trains", "calls", "resources"):
            own = getattr(railway, name)
            getattr(self.railways, name)[world, : len(own)].view(np.uint8)[:] = own.view(np.uint8)

    def _set_moves(self, world: int, moves: Integers) -> None:
        trains = railway_of(self.runs[world].world).trains
        trains["move"] = moves[: len(trains)]

    def step(self, actions: Integers, thread: int, first: int, end: int) -> None:
        for world in range(first, end):
            simulation, before = self.runs[world], self.scores(world).copy()
            railway = railway_of(simulation.world)
            if simulation.tick and simulation.ended:
                self.outcomes.rewards[world] = self.railways.trains["reward"][world] = 0
                report(self.outcomes, world, simulation.world, ~self.active(world))
                continue
            simulation.run_tick(partial(self._set_moves, world, actions[world]))
            self._mirror(world)
            if report(self.outcomes, world, simulation.world, ~self.active(world)):
                self.scores(world)[: len(railway.trains)] += closing_rewards(railway)
            self.outcomes.rewards[world] = self.railways.trains["reward"][world] = self.scores(world) - before
