"""Railways as the worlds of an environment: starting, stepping and copying them."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from emurail.envs.backends.base import Backend, Observer, check_memory
from emurail.envs.backends.rail_maps import MapTable, RailMap, beyond_the_kernel, start_of, start_of_generated
from emurail.envs.backends.rail_state import RailState
from emurail.envs.backends.scheduler_driven import ScheduledBackend, Simulations, metric_names, record_outcome
from emurail.envs.rail_observations import RailObserver, rail_observer
from emurail.envs.worlds import EnvWorld, is_fleet
from emurail.errors import EmurailError
from emurail.language.load_context import NO_CONTROL
from emurail.laws.arrays import NEVER, Flags, Floats, Integers, Records, write_padded
from emurail.laws.jit import SpecializedOnFirstCall
from emurail.laws.rail.kernel.array_bundles import BY_WORLD
from emurail.laws.rail.kernel.batch_episodes import METRICS, measure_episode, step_worlds
from emurail.laws.rail.kernel.line_observation import open_exits
from emurail.laws.rail.kernel.observations import open_moves
from emurail.laws.rail.kernel.records import UNREACHABLE, Move, TrainState
from emurail.laws.rail.kernel.routed_observation import open_operations
from emurail.laws.rail.kernel.train_status import renew_status
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model.batch import (
    PADDING,
    BatchMaps,
    bytes_by_world,
    groups_in_use,
    mark_absent,
    status_for,
    workspace_for,
)
from emurail.laws.rail.model.grid_layout import heading_of
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.operations.metrics import closing_rewards, named_metrics
from emurail.laws.rail.operations.passenger_reports import PASSENGER_METRICS, passenger_metrics
from emurail.laws.rail.operations.punctuality import DELAY_METRICS, delay_metrics
from emurail.laws.text import some
from emurail.world import chance

MOVES = tuple(move.name.lower() for move in Move)
FLAGS = ("action_required", "deadlocked", "late")
TRAIN_STEP_COST = 25  # Nanoseconds, roughly.
FAR_OFF = 10**6  # In an overview, in place of a deadline that a train does not have.
NOT_COMPILED = "rail_only=True to run its trains alone, or scheduled=True to run all of it, more slowly"


class RailSnapshot(NamedTuple):
    """Some worlds of a batch at one moment: the map of each, and their rows of the arrays that change."""

    maps: list[RailMap]
    rows: Sequence[Records]  # In the order of `BY_WORLD`.


class RailBackend(Backend):
    """Steps railways in compiled code, without a scheduler. Every world is a row of the same arrays.

    With `is_lenient`, a map that comes later may have what only a scheduler can run, which is left out.
    """

    def __init__(
        self, env_worlds: Sequence[EnvWorld], agents: Sequence[str], size: int, threads: int, is_lenient: bool
    ) -> None:
        super().__init__(size, agents)
        self._table, self.threads, self._is_lenient = MapTable(env_worlds), threads, is_lenient
        self.maps, self.sources = self._table.arrays, [each.map for each in env_worlds]
        self._is_whole_fleet, self.handles = all(map(is_fleet, env_worlds)), _handles(env_worlds)
        can_reverse = any(each.settings.reversing for each in self._table.maps)
        actions = (*MOVES, "reverse") if can_reverse or self.maps.is_described else MOVES
        exits = [f"exit{number}" for number in range(self.maps.most_exits)] if self.maps.is_described else []
        self.actions = [(*actions, *exits)] * len(agents)
        self.cost = TRAIN_STEP_COST * len(agents)
        self._check_memory(self.maps)
        self._shows_tails, self._shows_loads = self.maps.has_long_trains(), self.maps.has_passengers()  # In overviews.
        self.railways = self.maps.room_for(size)
        self._observers: list[RailObserver] = []
        self._status = status_for(self.railways, size)
        self._allocate_scratch()
        blank, trains = [0] * len(METRICS), self.maps.starts.trains[0]
        names = (
            name
            for each in self._table.maps
            for name in named_metrics(blank, each.settings, trains, each.seats, trains["score"])
        )
        has_margin = any(each.settings.margin is not None for each in self._table.maps)
        self.metric_names = [*dict.fromkeys(names), *(DELAY_METRICS if has_margin else ())]
        self.metric_names += PASSENGER_METRICS if self._has_demand else ()

    @property
    def _has_demand(self) -> bool:
        """Whether any map has demand, or passengers from a save."""
        return bool(self.railways.demand.size or self.maps.starts.tallies["passengers"].any())

    def _check_memory(self, maps: BatchMaps) -> None:
        each = sum(rows[0].nbytes for rows in bytes_by_world(maps.starts))
        check_memory(f"{self.size:,} of these worlds", self.size * each)

    def _allocate_scratch(self) -> None:
        self._step_worlds = SpecializedOnFirstCall(step_worlds)
        self._flags = {name: getattr(self._status, name) for name in FLAGS}
        shared = {name: getattr(self._status, name) for name in (*FLAGS, "idle_until", "waking_moves")}
        self._statuses = [status_for(self.railways, 0)._replace(**shared) for _ in range(self.threads)]
        self._workspaces, self._status = [workspace_for(self.railways) for _ in range(self.threads)], self._statuses[0]

    @cached_property
    def state(self) -> RailState:
        return RailState.of(self.maps, self.railways, self.is_new, self.handles)

    def copied_state(self) -> RailState:
        railways = self.railways._replace(**dict(zip(BY_WORLD, self._rows(np.arange(self.size)), strict=True)))
        return RailState.of(self.maps, railways, self.is_new.copy(), self.handles)

    def observer(self, observation: object) -> Observer:
        observer = rail_observer(observation, self.maps, self.handles, self.threads)
        observer.bind(self.maps, self.railways)
        self._observers.append(observer)
        return observer

    def map_of(self, world: int) -> RailMap:
        return self._table.maps[int(self.railways.episodes["map"][world])]

    def start(self, world: int, map_index: int, seed: int) -> None:
        if generator := self.sources[map_index].generator:
            if self.is_compiled and (railway := generator.plain_railway(seed)):
                rail_map = RailMap.alone(start_of_generated(railway), self.sources[map_index], seed)
            else:
                rail_map = self.rail_map_of(generator.env_world(seed))
            map_index = self._install(rail_map, [world])
        self.maps.start(self.railways, world, map_index, seed)

    def start_all(self, worlds: Integers) -> None:
        super().start_all(worlds)
        renew_status(self.railways, worlds, self._status)

    def rail_map_of(self, env_world: EnvWorld) -> RailMap:
        """Make a map of a world that the batch was not made with. Raises `EmurailError` if it cannot run here."""
        if self._is_whole_fleet != is_fleet(env_world) or not (
            self._is_whole_fleet or np.array_equal(_handles([env_world]), self.handles)
        ):
            raise EmurailError(f"the agents of {env_world.name} are not the same trains as those of the first world")
        if not self._is_lenient and (extras := beyond_the_kernel(env_world.world)):
            raise EmurailError(
                f"{env_world.name} has {some(extras)}, which a compiled batch cannot run. Give {NOT_COMPILED}."
            )
        return RailMap.alone(start_of(env_world.world), env_world.map)

    def _install(self, rail_map: RailMap, worlds: Sequence[int] | Integers) -> int:
        """Return the index of a map that some worlds are about to take up, adding it if it is new."""
        if (index := self._table.index_of(rail_map)) is not None:
            return index
        self._check_fit(rail_map)
        index, has_grown = self._table.add(rail_map, np.delete(self.railways.episodes["map"], worlds))
        if has_grown:
            self.railways = self.maps.refitted(self.railways)
            if self._status.late.shape != self.railways.trains.shape:
                self._status = status_for(self.railways, self.size)
            self._allocate_scratch()
            for observer in self._observers:
                observer.bind(self.maps, self.railways)
            if "state" in vars(self):  # Users may hold on to it.
                vars(self.state).update(vars(RailState.of(self.maps, self.railways, self.is_new, self.handles)))
        return index

    def _check_fit(self, rail_map: RailMap) -> None:
        if self._is_whole_fleet and rail_map.maps.most_trains > len(self.agents):
            raise EmurailError(
                f"a later world has {rail_map.maps.most_trains:,} trains, and the environment has room for "
                f"{len(self.agents):,}. Give a list that has one of the largest worlds, or a generator for each size."
            )
        has_more_exits = self.maps.is_described and rail_map.maps.most_exits > self.maps.most_exits
        if has_more_exits or (rail_map.settings.reversing and "reverse" not in self.actions[0]):
            raise EmurailError("the trains of a later world have actions that those of the first world do not have")
        for observer in self._observers:
            observer.check_fit(rail_map.maps, rail_map.index)
        self._check_memory(rail_map.maps)

    def step(self, actions: Integers, thread: int, first: int, end: int) -> None:
        scratch = self._statuses[thread], self._workspaces[thread]
        self._step_worlds(self.railways, actions, self.outcomes, *scratch, first, end)

    def _by_agent(self, by_train: Records) -> Records:
        return by_train if self._is_whole_fleet else by_train[..., self.handles]

    def active(self, world: int) -> Flags:
        active: Flags = self._by_agent(self.railways.trains["state"][world]) != TrainState.DONE.value
        return active

    def flags(self) -> dict[str, Flags]:
        return self._flags if self._is_whole_fleet else {name: self._by_agent(a) for name, a in self._flags.items()}

    def details(self, world: int) -> list[dict[str, Any]]:
        columns = [flags[world].tolist() for flags in self.flags().values()]
        final = {"final_metrics": self.metrics(world)} if self.outcomes.ended[world] else {}
        return [dict(zip(FLAGS, values, strict=True)) | final for values in zip(*columns, strict=True)]

    def tick(self, world: int) -> int:
        return int(self.railways.episodes["tick"][world])

    def scores(self, world: int) -> Floats:
        return self._by_agent(self.railways.trains["score"][world])

    def metrics(self, world: int) -> dict[str, float]:
        episode, rail_map = self.railways.episodes[world], self.map_of(world)
        tick, limit, map_index, count = (int(episode[name]) for name in ("tick", "limit", "map", "trains"))
        trains, scratch = self.railways.trains[world], (self._status.waits, self._status.sections)
        values = measure_episode(
            self.railways, world, *scratch, trains["score"].copy(), tick if limit == NEVER else limit
        )
        legs, distances = self.railways.legs[map_index], self.railways.distances[map_index]
        delays = delay_metrics(rail_map.settings, trains[:count], legs, distances, tick)
        found = named_metrics(values, rail_map.settings, trains, rail_map.seats, trains["score"]) | delays
        if self._has_demand:
            tally, groups = self.railways.tallies[world, 0], self.railways.groups[world]
            found |= passenger_metrics(rail_map.settings, tally, groups, tick)
        return found

    def mask(self, out: Flags) -> None:
        write = open_operations if self.maps.is_routed else open_exits if self.maps.is_described else open_moves
        by_train = out if self._is_whole_fleet else np.zeros((*self.railways.trains.shape, out.shape[2]), bool)
        write(self.railways, by_train)
        if by_train is not out:
            out[:] = by_train[:, self.handles]

    def overview(self, world: int) -> Floats:
        state = self.state
        trains, tick, place = state.trains[world], state.tick[world], state.viewpoints()[world]
        distance = state.distances_to_target()[world]
        columns = [
            trains["state"],
            *self._positions(world, place),
            *(trains[field] / trains["unit"] for field in ("speed", "progress")),
            np.maximum(0, trains["broken_until"] - tick - 1),
            np.where(distance == UNREACHABLE, -1, distance),
            np.minimum(state.targets()["deadline"][world] - tick, FAR_OFF),
        ]
        if self._shows_tails:
            bodies = state.bodies[world]
            tail = np.where(bodies["count"], bodies["places"][np.arange(len(bodies)), bodies["count"] - 1], place)
            columns += [state.targets()["train_length"][world], *self._positions(world, tail)]
        if self._shows_loads:
            columns.append(state.loads["aboard"][world])
        return np.append(tick, np.stack(columns, axis=1)).astype(np.float32)

    def _positions(self, world: int, places: Integers) -> list[Integers]:
        """Return some places' rows, columns and headings. On described lines: their cells, stations and directions."""
        state, map_index = self.state, self.state.map[world]
        cells = state.places["cell"][map_index, places]
        if self.maps.is_described:
            return [cells, state.blocks["station"][map_index, places], places % 2]
        return [*state.squares[map_index, cells].T, heading_of(places)]

    def _rows(self, worlds: Integers) -> list[Records]:
        """Copy some worlds' rows, less the group records that are unused."""
        arrays = {name: getattr(self.railways, name) for name in BY_WORLD}
        arrays["groups"] = arrays["groups"][:, : groups_in_use(self.railways.tallies[worlds])]
        return [_as_bytes(array)[worlds].view(array.dtype) for array in arrays.values()]

    def worlds(self, chosen: Integers) -> RailSnapshot:
        """Return a copy of some of the worlds."""
        maps = self._table.maps
        return RailSnapshot(
            [maps[index] for index in self.railways.episodes["map"][chosen].tolist()], self._rows(chosen)
        )

    def _overwrite(self, worlds: Integers, source: RailSnapshot) -> None:
        """Give some worlds the state of as many others, or all of them that of one."""
        indices, waiting = self.railways.episodes["map"], np.zeros(self.size, bool)
        waiting[worlds] = True
        by_map: dict[RailMap, list[int]] = {}
        for world, rail_map in zip(worlds.tolist(), source.maps * (len(worlds) // len(source.maps)), strict=True):
            by_map.setdefault(rail_map, []).append(world)
        for rail_map, users in by_map.items():
            indices[users], waiting[users] = self._install(rail_map, waiting.nonzero()[0]), False
        indices = indices.copy()
        for name, rows in zip(BY_WORLD, source.rows, strict=True):
            array = getattr(self.railways, name)
            if name == "groups":
                used = groups_in_use(source.rows[BY_WORLD.index("tallies")])
                array, rows = array[:, :used], rows[:, :used]
            if rows.shape[1:] != array.shape[1:]:  # One batch has padded its rows further than the other.
                rows, shorter = np.zeros((len(rows), *array.shape[1:]), array.dtype), rows[:, : array.shape[1]]
                write_padded(rows, shorter, PADDING.get(name, 0))
                if name == "trains":
                    mark_absent(rows[:, shorter.shape[1] :])
            _as_bytes(array)[worlds] = _as_bytes(rows)
        self.railways.episodes["map"] = indices
        renew_status(self.railways, worlds, self._status)

    def copy_into(self, worlds: Integers, source: RailSnapshot, seeds: Sequence[int]) -> None:
        """Make some worlds copies of one, with the faults and flows that their seeds draw, and no scheduled faults."""
        self._overwrite(worlds, source)
        episodes = self.railways.episodes
        # The old key goes into the new, so that no seed can give a copy the true future.
        for name in ("breakdown_key", "failure_key", "demand_key"):
            old = episodes[name].item(worlds[0])
            episodes[name][worlds] = [chance.key(seed, name, old) for seed in seeds]
        # A map's scheduled incidents end with one that is never due. The copies go straight to that.
        episodes["incident"][worlds] = self.railways.incidents["tick"][episodes["map"][worlds[0]]].argmax()

    def snapshot(self) -> Any:
        return self.worlds(np.arange(self.size))

    def restore(self, snapshot: Any) -> None:
        self._overwrite(np.arange(self.size), snapshot)


def _as_bytes(array: Records) -> Records:
    """View each item as plain bytes. NumPy copies those at once, and records field by field."""
    return array.view(f"V{array.itemsize}")


def _handles(env_worlds: Sequence[EnvWorld]) -> Integers:
    """Return the handle of each agent's train."""
    found = {tuple(agent.handle for agent in each.agents if isinstance(agent, Train)) for each in env_worlds}
    if len(found) > 1 and not all(map(is_fleet, env_worlds)):
        raise EmurailError("the agents have to be the same trains, in the order of the files, in all of the worlds")
    return np.array(max(found, key=len), np.int64)


class ScheduledRailBackend(ScheduledBackend, RailBackend):
    """Steps railways under their schedulers, so that written rules and other controllers run too.

    The agents may be only some of the trains.
    """

    def __init__(self, env_worlds: Sequence[EnvWorld], agents: Sequence[str], size: int) -> None:
        self.runs = Simulations(env_worlds, NO_CONTROL, size)
        super().__init__(env_worlds, agents, size, threads=1, is_lenient=True)
        self.metric_names = metric_names(env_worlds)

    def _copy_to_arrays(self, world: int) -> None:
        railway, episode = railway_of(self.runs[world].world), self.railways.episodes[world]
        episode["tick"], episode["arrived"] = railway.world.tick, railway.arrived
        arrays = railway.changing_arrays()
        arrays["groups"] = arrays["groups"][: groups_in_use(arrays["tallies"])]
        for name, own in arrays.items():
            row = getattr(self.railways, name)[world]
            row[: len(own)].view(np.uint8)[:] = own[: len(row)].view(np.uint8)

    def _set_moves(self, world: int, moves: Integers) -> None:
        trains = railway_of(self.runs[world].world).trains
        is_there = self.handles < len(trains)
        trains["move"][self.handles[is_there]] = moves[is_there]

    def step(self, actions: Integers, thread: int, first: int, end: int) -> None:
        for world in range(first, end):
            simulation, trains = self.runs[world], self.railways.trains[world]
            railway, before = railway_of(simulation.world), trains["score"].copy()
            is_running = not (simulation.tick and (simulation.ended or not self.active(world).any()))
            if is_running:
                simulation.run_tick(partial(self._set_moves, world, actions[world]))
                self._copy_to_arrays(world)
            if record_outcome(self.outcomes, world, simulation.world, ~self.active(world)) and is_running:
                trains["score"][: len(railway.trains)] += closing_rewards(railway)
            trains["reward"] = trains["score"] - before
            self.outcomes.rewards[world] = self._by_agent(trains["reward"])
        renew_status(self.railways, np.arange(first, end), self._status)
