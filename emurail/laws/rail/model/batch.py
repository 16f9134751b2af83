"""Stacking railways into the arrays of a batch, with the tables that their observations need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from emurail.errors import EmurailError
from emurail.laws.arrays import NEVER, Integers, Records, aligned_zeros, bytes_by_row, enlarged, stacked, write_padded
from emurail.laws.rail.kernel.array_bundles import BY_WORLD, Railways, Workspace
from emurail.laws.rail.kernel.deadlocks import WAIT
from emurail.laws.rail.kernel.observations import ObservationScratch
from emurail.laws.rail.kernel.occupancy_forecast import OCCUPANCY, VISIT
from emurail.laws.rail.kernel.passenger_records import RISK
from emurail.laws.rail.kernel.records import EPISODE, EVENT, INCIDENT, MOST_COVERED, NOWHERE, UNREACHABLE, TrainState
from emurail.laws.rail.kernel.tick import MOST_EVENTS
from emurail.laws.rail.kernel.train_status import Status
from emurail.laws.rail.kernel.tree_observation import NODE, OFF_THE_TRACK, WAY
from emurail.laws.rail.model.arrays import RailArrays, no_restrictions
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.passengers import PASSENGER_ARRAYS
from emurail.laws.rail.model.tiles import CROSSING
from emurail.world import chance

# Other arrays are padded with 0.
PADDING: dict[str, Any] = {
    "distances": UNREACHABLE,
    "destinations": UNREACHABLE,
    "sheets": NOWHERE,
    "restrictions": no_restrictions(1)[0],
}
# Arrays that are empty on some maps. If any map has one, all need an item of it for each item of the second array.
OPTIONAL = {"bodies": "trains", "loads": "trains", "restrictions": "resources", "failed_until": "cells"}
TABLES = ("ways", "sheets", "squares", "codes")  # Those that `BatchMaps` builds at first use.
MIXED = "the railways of a batch are all drawn, or all described by lines with one length of TICK, or all routed"


class Incident(NamedTuple):
    """A scheduled fault of a train or a cell. Without a duration it is a repair."""

    tick: int
    duration: int
    subject: int  # A train's handle, or a cell's index.
    is_track: bool


@dataclass(frozen=True)
class EpisodeStart:
    """The initial state of the episodes on one map."""

    rail_arrays: RailArrays
    tick: int = 0
    limit: int | None = None
    train_ids: Sequence[int] = ()
    incidents: Sequence[Incident] = ()  # In order.
    seats: Mapping[str, Sequence[int]] = field(default_factory=dict)  # The handles of each dispatcher's trains.
    is_scheduled: bool = False  # Faults and repairs come from a world's scheduler.

    @property
    def can_fail(self) -> bool:
        """Whether any of its track has failed, or may."""
        failures = self.rail_arrays.settings.failures
        is_random = failures.rate or failures.switch_rate
        is_known = any(incident.is_track for incident in self.incidents) or self.rail_arrays.failed_until.any()
        return bool(self.is_scheduled or is_random or is_known)


def breakdown_key(seed: int) -> int:
    """The random key for breakdowns. A draw depends on this, the train and the tick."""
    return chance.key(seed, "breakdown", 0)


def failure_key(seed: int) -> int:
    """The random key for track failures. A draw depends on this, the cell and the tick."""
    return chance.key(seed, "failure", 0)


def demand_key(seed: int) -> int:
    """The random key for flows of passengers. A draw depends on this, the flow and the tick."""
    return chance.key(seed, "demand", 0)


def workspace_for(railways: Railways, keeps_events: bool = False) -> Workspace:
    """The scratch arrays with which one thread can step these railways."""
    trains, places = railways.trains.shape[1], railways.places.shape[1]
    return Workspace(
        every_handle=np.arange(trains, dtype=np.uint32),
        handles=np.zeros(trains, np.uint32),
        lists=np.zeros((3, trains), np.uint32),
        routes=route_scratch(places),
        events=np.zeros(MOST_EVENTS * trains if keeps_events else 0, EVENT),
        requests=np.zeros(1, np.int32),
    )


def route_scratch(places: int) -> Integers:
    """The scratch array for working out ordered routes on a network with so many places."""
    return np.zeros((3, 2 * places), np.int32)


def deadlock_scratch(railways: Railways) -> tuple[Records, Integers]:
    """The two scratch arrays of `find_deadlocks`, with no train marked as held by its controller."""
    waits = np.zeros(railways.trains.shape[1], WAIT)
    waits["held_for"] = NOWHERE
    sections = 2 * railways.resources.shape[1] if railways.rules["interlock"].any() else 0
    return waits, np.full((2, sections), NOWHERE, np.int32)


def risk_scratch(railways: Railways) -> Records:
    """The scratch array for the endangered connections to any one stop time."""
    return np.zeros(1 + railways.connections.shape[1], RISK)


def status_for(railways: Railways, worlds: int) -> Status:
    """Allocate the trains' flags for so many worlds, and one thread's scratch arrays."""
    trains = railways.trains.shape[1]
    action_required, deadlocked, late = np.zeros((3, worlds, trains), bool)
    idle_until, standing = np.zeros((worlds, trains), np.int64), np.zeros(trains, np.int32)
    waking_moves = np.zeros((worlds, trains), np.int8)
    return Status(action_required, deadlocked, late, idle_until, waking_moves, *deadlock_scratch(railways), standing)


def mark_absent(trains: Records) -> None:
    """Make some records the padding behind a map's last train, which counts as trains that have arrived."""
    trains["state"], trains["place"], trains["unit"], trains["top_speed"] = TrainState.DONE, NOWHERE, 1, 1


def bytes_by_world(railways: Railways) -> list[Integers]:
    """Views of the arrays that change, as bytes. The groups come last, if there are any."""
    return [bytes_by_row(array) for name in BY_WORLD if (array := getattr(railways, name)).size]


def groups_in_use(tallies: Records) -> int:
    """The most group records that any of some worlds uses. The rest are written before they are read."""
    return int(tallies["groups"].max(initial=0))


def _completed(railways: Railways) -> Railways:
    """Return the arrays with each of the `OPTIONAL` ones either empty or of its full length."""
    arrays = railways._asdict()
    for name, whole in OPTIONAL.items():
        if arrays[name].size:
            arrays[name] = enlarged(arrays[name], arrays[whole].shape, PADDING.get(name, 0))
    return Railways(**arrays)


class BatchMaps:
    """The constant data of each map in a batch. Tables that only observations need are built at first use."""

    def __init__(self, starts: Sequence[EpisodeStart]) -> None:
        by_map = [start.rail_arrays for start in starts]
        if len({(each.settings.is_routed, each.is_described and each.settings.tick_seconds) for each in by_map}) > 1:
            raise EmurailError(MIXED)
        self.is_routed = by_map[0].settings.is_routed
        self.is_described, self.tick_seconds = by_map[0].is_described, by_map[0].settings.tick_seconds
        self.tracks = [rail_arrays.track for rail_arrays in by_map if not self.is_described]
        self.most_exits = max(int(rail_arrays.network.successors.shape[1]) for rail_arrays in by_map)  # Of any place.
        self._can_fail = any(start.can_fail for start in starts)
        episodes = np.zeros(len(starts), EPISODE)
        episodes["map"] = np.arange(len(starts))
        episodes["tick"] = [start.tick for start in starts]
        episodes["limit"] = [NEVER if start.limit is None else start.limit for start in starts]
        episodes["trains"] = [len(rail_arrays.trains) for rail_arrays in by_map]
        episodes["cells"] = [len(rail_arrays.network.cells) for rail_arrays in by_map]
        episodes["is_scheduled"] = [start.is_scheduled for start in starts]
        episodes["arrived"] = [(rail_arrays.trains["state"] == TrainState.DONE.value).sum() for rail_arrays in by_map]
        # One world on each map, as it starts. With one map, these share memory with its `RailArrays`.
        firsts = Railways(
            episodes,
            trains=stacked([rail_arrays.trains for rail_arrays in by_map]),
            bodies=stacked([rail_arrays.bodies for rail_arrays in by_map]),
            calls=stacked([rail_arrays.calls for rail_arrays in by_map]),
            resources=stacked([rail_arrays.resources for rail_arrays in by_map]),
            restrictions=stacked([rail_arrays.restrictions for rail_arrays in by_map], PADDING["restrictions"]),
            failed_until=stacked(
                [rail_arrays.failed_until if self._can_fail else rail_arrays.failed_until[:0] for rail_arrays in by_map]
            ),
            starts=stacked([rail_arrays.starts for rail_arrays in by_map]),
            legs=stacked([rail_arrays.legs for rail_arrays in by_map]),
            cells=stacked([rail_arrays.network.cells for rail_arrays in by_map]),
            places=stacked([rail_arrays.network.places for rail_arrays in by_map]),
            distances=stacked([rail_arrays.distances for rail_arrays in by_map], UNREACHABLE),
            destinations=stacked([rail_arrays.destinations for rail_arrays in by_map], UNREACHABLE),
            rules=stacked([rail_arrays.rules for rail_arrays in by_map]),
            blocks=stacked([rail_arrays.network.blocks for rail_arrays in by_map]),
            exits=stacked([rail_arrays.network.exits for rail_arrays in by_map]),
            operations=stacked([rail_arrays.operations for rail_arrays in by_map]),
            uses=stacked([rail_arrays.uses for rail_arrays in by_map]),
            costs=stacked([rail_arrays.costs for rail_arrays in by_map]),
            works=stacked([rail_arrays.works for rail_arrays in by_map]),
            incidents=stacked([np.array([*start.incidents, (NEVER, 0, 0, False)], INCIDENT) for start in starts]),
            train_ids=stacked([np.array(start.train_ids, np.int64) for start in starts]),
            **{
                name: stacked([getattr(rail_arrays.passenger_arrays, name) for rail_arrays in by_map])
                for name in PASSENGER_ARRAYS
            },
        )
        self.starts = _completed(firsts)
        for trains, rail_arrays in zip(self.starts.trains, by_map, strict=True):
            mark_absent(trains[len(rail_arrays.trains) :])

    def __len__(self) -> int:
        return len(self.starts.episodes)

    def __getstate__(self) -> dict[str, object]:
        """Leave out the views, since a copy needs views of its own arrays."""
        return {name: value for name, value in vars(self).items() if name != "_start_bytes"}

    def put(self, index: int, other: "BatchMaps", source: int) -> bool:
        """Make the map `source` of another batch the map `index` of this one, which may be the next that is unused.

        Returns whether arrays had to be replaced by larger ones.
        """
        if (self.is_routed, self.is_described and self.tick_seconds) != (
            other.is_routed,
            other.is_described and other.tick_seconds,
        ):
            raise EmurailError(MIXED)
        count = len(self) if index < len(self) else 2 * len(self)
        built = [name for name in TABLES if name in vars(self)]
        arrays = self.starts._asdict() | {name: getattr(self, name) for name in built}
        has_grown = False
        for name, stack in arrays.items():
            row = getattr(other if name in TABLES else other.starts, name)[source, ...]
            arrays[name] = enlarged(stack, (count, *row.shape), PADDING.get(name, 0))
            write_padded(arrays[name][index, ...], row, PADDING.get(name, 0))
            has_grown |= arrays[name] is not stack
        vars(self).update({name: arrays.pop(name) for name in built})
        self.starts = _completed(Railways(**arrays))
        self.starts.episodes["map"][index] = index
        for each in range(count) if has_grown else [index]:
            mark_absent(self.starts.trains[each, self.starts.episodes["trains"][each] :])
        if self.tracks:
            self.tracks += self.tracks[:1] * (count - len(self.tracks))
            self.tracks[index] = other.tracks[source]
        self.most_exits, self._can_fail = max(self.most_exits, other.most_exits), self._can_fail or other._can_fail
        if has_grown:
            vars(self).pop("_start_bytes", None)
        return has_grown

    def refitted(self, railways: Railways) -> Railways:
        """Return a batch's arrays as they have to be once `put` has enlarged the maps'."""
        arrays = {name: getattr(railways, name) for name in BY_WORLD}
        larger = self.starts._replace(
            **{
                name: enlarged(array, (len(array), *getattr(self.starts, name).shape[1:]), PADDING.get(name, 0))
                for name, array in arrays.items()
            }
        )
        mark_absent(larger.trains[:, railways.trains.shape[1] :])
        return larger

    @property
    def most_trains(self) -> int:
        return int(self.starts.trains.shape[1])

    def has_long_trains(self, index: int | slice = slice(None)) -> bool:
        """Whether one map, or any, has a train of more than a cell or, on described lines, longer than a platform."""
        if not self.starts.bodies.size:
            return False
        lengths, blocks = self.starts.legs["train_length"][index].max(axis=-1, initial=0), self.starts.blocks[index]
        if not self.is_described:
            return bool((lengths > 1).any())
        return bool((blocks["is_platform"] & (blocks["room"] < lengths[..., None])).any())

    def has_passengers(self, index: int | slice = slice(None)) -> bool:
        """Whether one map, or any, has passengers or connections."""
        return bool(self.starts.tallies["is_used"][index].any())

    def room_for(self, worlds: int) -> Railways:
        """Allocate the arrays for a batch of this many worlds. Each has to be started with `start`."""
        firsts = {name: getattr(self.starts, name) for name in BY_WORLD}
        return self.starts._replace(
            **{name: aligned_zeros((worlds, *a.shape[1:]), a.dtype) for name, a in firsts.items()}
        )

    @cached_property
    def _start_bytes(self) -> list[Integers]:
        return bytes_by_world(self.starts)

    def start(self, railways: Railways, world: int, map_index: int, seed: int) -> None:
        """Reset one world of a batch to the start of an episode on the map with the index `map_index`."""
        rows = list(zip(bytes_by_world(railways), self._start_bytes, strict=True))
        if railways.groups.size:
            changing, first = rows.pop()
            used = groups_in_use(self.starts.tallies[map_index]) * railways.groups.itemsize
            changing[world, :used] = first[map_index, :used]
        for changing, first in rows:
            changing[world] = first[map_index]
        railways.episodes["breakdown_key"][world] = breakdown_key(seed)
        if self._can_fail:
            railways.episodes["failure_key"][world] = failure_key(seed)
        if railways.demand.size:
            railways.episodes["demand_key"][world] = demand_key(seed)

    def observation_scratch(self, horizon: int = 0, nodes: int = 0) -> ObservationScratch:
        """Allocate one thread's scratch arrays for observations, given the prediction horizon and the tree nodes."""
        visits = np.zeros(1 + self.most_trains * (horizon + 1) + self.starts.bodies.shape[1] * MOST_COVERED, VISIT)
        return ObservationScratch(np.zeros(self.starts.cells.shape[1], OCCUPANCY), visits, np.zeros(nodes, NODE))

    @cached_property
    def ways(self) -> Records:
        return stacked([ways_of(track) for track in self.tracks])

    @cached_property
    def sheets(self) -> Integers:
        """`[map, row, column]`: the cell there, or NOWHERE."""
        return stacked([track.sheet for track in self.tracks], NOWHERE)

    @cached_property
    def squares(self) -> Integers:
        """`[map, cell]`: its row and column."""
        return stacked([track.squares for track in self.tracks])

    @cached_property
    def codes(self) -> Integers:
        return stacked([track.codes for track in self.tracks])


def ways_of(track: GridLayout) -> Records:
    """Build the `WAY` record of each place, by which the tree observation walks the track."""
    index = np.arange(len(track.network.places))
    beyond = np.where(track.has_exit & (track.exits == NOWHERE), OFF_THE_TRACK, track.exits)
    lone = track.has_exit.sum(axis=1) == 1
    transitions = track.has_exit.reshape(-1, 16).sum(axis=1).repeat(4)

    ways = np.zeros(len(index), WAY)
    sides = (index[:, None] + np.arange(-1, 3)) % 4
    branches = np.argsort(~np.take_along_axis(track.has_exit, sides, axis=1), kind="stable")
    ways["starts"] = np.take_along_axis(beyond, np.take_along_axis(sides, branches, axis=1), axis=1)
    ways["branches"], ways["exits"] = np.where(lone[:, None], 1, branches), track.has_exit.sum(axis=1)
    ways["forks"] = ~lone | (transitions == 1)
    is_unusable = lone & (transitions > 2) & (track.codes != CROSSING).repeat(4)

    # Each round doubles the steps. After more than there are places, a walk is at its end, which is the last index,
    # or is going round a loop.
    onward = ways["starts"][:, 0]
    reached = np.append(np.where(ways["forks"] | (onward < 0), len(index), onward), len(index))
    to_unusable = np.append(np.where(is_unusable, 1, np.inf), np.inf)
    for doubling in range(len(index).bit_length()):
        to_unusable, reached = np.minimum(to_unusable, 2**doubling + to_unusable[reached]), reached[reached]
    ways["to_unusable"] = to_unusable[:-1]
    ways["on_loop"][reached[reached < len(index)]] = True
    return ways
