"""Railways as the worlds of an environment: their state, and stepping them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from emurail.envs.backends.base import Backend, Observer, check_memory, uncompilable_features
from emurail.envs.backends.scheduler_driven import EnvWorld, ScheduledBackend, Simulations, metric_names, record_outcome
from emurail.envs.rail_observations import rail_observer
from emurail.language.load_context import NO_CONTROL
from emurail.laws.arrays import NEVER, Flags, Floats, Integers, Records, read_only
from emurail.laws.rail.kernel.batch_episodes import METRICS, measure_episode, step_worlds
from emurail.laws.rail.kernel.line_observation import open_exits
from emurail.laws.rail.kernel.observations import open_moves
from emurail.laws.rail.kernel.records import UNREACHABLE, Move, TrainState
from emurail.laws.rail.kernel.routed_observation import open_operations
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
from emurail.laws.rail.model.grid_layout import heading_of
from emurail.laws.rail.model.railway import TrackLocus, Train
from emurail.laws.rail.operations.metrics import closing_rewards, named_metrics, seats_of
from emurail.laws.rail.operations.punctuality import DELAY_METRICS, delay_metrics
from emurail.laws.rail.operations.team_interface import SHOWN
from emurail.world.parts import Element, Part
from emurail.world.world import World

MOVES = tuple(move.name.lower() for move in Move)
FAULTS, REPAIRS = ("breakdown", "failure"), ("repair", "repair-track")  # The queued actions that a batch can run.
TRAIN_STEP_COST = 25  # Nanoseconds, roughly.
FAR_OFF = 10**6  # In an overview, in place of a deadline that a train does not have.


@dataclass(frozen=True, eq=False)
class RailState:
    """`Batch.state` for railways: read-only array views, which every step updates.

    The records are those of `emurail.rail.Panel`. A place is a cell and a heading, and a leg is the part of a journey
    up to the next stop or the target. Index an array that is by map with `map`.

    Attributes:
        tick: `[world]`: the last tick that has passed.
        limit: `[world]`: the last tick of the episode.
        map: `[world]`: the index of its map, in the list that the batch was given.
        train_count: `[world]`: how many trains its map has.
        trains: `[world, train]`: each train's record.
        calls: `[world, call]`: records of the places at which legs can end.
        holders: `[world, resource]`: the handle of the train that occupies that piece of track, or -1.
        rewards: `[world, train]`: the world's own rewards for the last tick.
        legs: `[map, leg]`: each leg's record.
        places: `[map, place]`: each place's record, with where the moves from it lead.
        distances: `[map, goal, place]`: the fewest moves to the goal, or `UNREACHABLE`.
        squares: `[map, cell]`: the cell's row and column. Empty on described lines.
        codes: `[map, cell]`: the cell's tile. Empty on described lines.
        blocks: `[map, place]`: on described lines, each place's length, speed limit and range in `exits`.
        exits: `[map, exit]`: on described lines, the places that exits lead to.
    """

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
    blocks: Records
    exits: Integers

    def viewpoints(self) -> Integers:
        """Return `[world, train]`: each train's place, or its start if it has no place yet."""
        return viewpoints(self.trains)

    def targets(self) -> Records:
        """Return `[world, train]`: the record of each train's last leg."""
        return np.asarray(self.legs[self.map[:, None], self.trains["last_leg"]])

    def distances_to_target(self) -> Integers:
        """Return `[world, train]`: the fewest moves to each train's target, or `UNREACHABLE`."""
        return np.asarray(self.distances[self.map[:, None], self.targets()["goal"], self.viewpoints()])


def fleet_of(world: World) -> list[Element]:
    return sorted(world.parts.of_type(Train), key=lambda train: train.handle)  # type: ignore[attr-defined]


def is_fleet(env_world: EnvWorld) -> bool:
    """Whether the agents are the world's trains, all of them."""
    return list(env_world.agents) == fleet_of(env_world.world)


def beyond_the_kernel(world: World) -> list[str]:
    """What a railway has that only the scheduler can run, by name."""
    railway = railway_of(world)
    extras = uncompilable_features(world, railway.fleet, {*FAULTS, *REPAIRS, "turn-round"})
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
            repairs = {subject.handle: subject["broken_until"]}
        else:
            track = world.part(action.on, TrackLocus)
            cells = track.failing_cells if action.verb in FAULTS else track.cells
            repairs = {cell: railway.failures.get(cell, 0) for cell in cells}
        for index, repaired_at in repairs.items():
            if action.verb in FAULTS:
                incidents.append(Incident(queued.due, action.duration or 1, index, not isinstance(subject, Train)))
            elif queued.due != repaired_at:  # The kernel ends a fault by itself, unless it has been repaired early.
                incidents.append(Incident(queued.due, 0, index, not isinstance(subject, Train)))
    train_ids = [train.id for train in railway.fleet]
    return EpisodeStart(railway, world.tick, world.limit, train_ids, incidents, seats_of(railway))


class RailBackend(Backend):
    """Steps railways in compiled code, without a scheduler. Every world is a row of the same arrays."""

    def __init__(self, starts: Sequence[EpisodeStart], agents: Sequence[str], size: int, threads: int) -> None:
        super().__init__(size, agents)
        can_reverse = any(start.rail_arrays.settings.reversing for start in starts)
        self.maps, self.threads = BatchMaps(starts), threads
        actions = (*MOVES, "reverse") if can_reverse or self.maps.is_described else MOVES
        exits = [f"exit{number}" for number in range(self.maps.most_exits)] if self.maps.is_described else []
        self.actions = [(*actions, *exits)] * len(agents)
        self.cost = TRAIN_STEP_COST * len(agents)
        check_memory(
            f"{size:,} of these worlds", size * sum(rows[0].nbytes for rows in bytes_by_world(self.maps.starts))
        )
        self.railways = self.maps.room_for(size)
        self._workspaces = [workspace_for(self.railways) for _ in range(threads)]
        self._deadlock_scratch = deadlock_scratch(self.railways)
        self._scoring = [(start.rail_arrays.settings, start.seats) for start in starts]  # By map.
        blank, trains = [0] * len(METRICS), self.maps.starts.trains[0]
        names = (
            name
            for settings, seats in self._scoring
            for name in named_metrics(blank, settings, trains, seats, trains["score"])
        )
        has_margin = any(settings.margin is not None for settings, _ in self._scoring)
        self.metric_names = [*dict.fromkeys(names), *(DELAY_METRICS if has_margin else ())]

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
            "blocks": railways.blocks,
            "exits": railways.exits,
            "squares": np.zeros((0, 0, 2), np.int32) if self.maps.is_described else self.maps.squares,
            "codes": np.zeros((0, 0), np.int64) if self.maps.is_described else self.maps.codes,
        }
        return RailState(**{name: read_only(array) for name, array in arrays.items()})

    def observer(self, observation: object) -> Observer:
        return rail_observer(observation, self.maps, self.railways, self.threads)

    def start(self, world: int, map_index: int, seed: int) -> None:
        self.maps.start(self.railways, world, map_index, seed)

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
        map_index, trains = self.state.map.item(world), self.railways.trains[world, : self.state.train_count[world]]
        delays = delay_metrics(
            settings, trains, self.railways.legs[map_index], self.railways.distances[map_index], tick
        )
        return named_metrics(values, settings, self.railways.trains[world], seats, self.scores(world)) | delays

    def mask(self, out: Flags) -> None:
        write = open_operations if self.maps.is_routed else open_exits if self.maps.is_described else open_moves
        write(self.railways, out)

    def overview(self, world: int) -> Floats:
        state = self.state
        trains, tick, place = state.trains[world], state.tick[world], state.viewpoints()[world]
        distance = state.distances_to_target()[world]
        cells = state.places["cell"][state.map[world], place]
        if self.maps.is_described:
            position = [cells, state.blocks["station"][state.map[world], place], place % 2]
        else:
            position = [*state.squares[state.map[world], cells].T, heading_of(place)]
        columns = [
            trains["state"],
            *position,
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
    """Steps railways under their schedulers, so that written rules and other controllers run too."""

    def __init__(self, env_worlds: Sequence[EnvWorld], agents: Sequence[str], size: int) -> None:
        self.runs = Simulations(env_worlds, NO_CONTROL, size)
        super().__init__([start_of(each.world) for each in env_worlds], agents, size, threads=1)
        self.metric_names = metric_names(env_worlds)

    def _copy_to_arrays(self, world: int) -> None:
        railway = railway_of(self.runs[world].world)
        self.railways.episodes["tick"][world] = railway.world.tick
        for name in ("trains", "calls", "resources", "restrictions"):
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
                record_outcome(self.outcomes, world, simulation.world, ~self.active(world))
                continue
            simulation.run_tick(partial(self._set_moves, world, actions[world]))
            self._copy_to_arrays(world)
            if record_outcome(self.outcomes, world, simulation.world, ~self.active(world)):
                self.scores(world)[: len(railway.trains)] += closing_rewards(railway)
            self.outcomes.rewards[world] = self.railways.trains["reward"][world] = self.scores(world) - before
