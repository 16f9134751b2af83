"""The maps of a batch of railways: how their episodes start, and room for those that come later."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emurail.envs.backends.base import uncompilable_features
from emurail.envs.worlds import EnvMap, EnvWorld
from emurail.errors import EmurailError
from emurail.laws.arrays import Integers
from emurail.laws.rail.language.railway_writer import GeneratedRailway
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model.arrays import RailArrays, measure_goals
from emurail.laws.rail.model.batch import BatchMaps, EpisodeStart, Incident
from emurail.laws.rail.model.parts import TrackLocus, Train
from emurail.laws.rail.model.timetable import RailSettings
from emurail.laws.rail.operations.metrics import Seats, seats_of
from emurail.world.parts import Part
from emurail.world.world import World

FAULTS, REPAIRS = ("breakdown", "failure"), ("repair", "repair-track")  # The queued actions that a batch can run.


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
    if railway.passengers and railway.settings.repeat:
        raise EmurailError("an environment cannot run passengers or connections under REPEAT. Leave out that setting.")
    if railway.passengers:
        railway.passengers.prepare()
    train_ids = [train.id for train in railway.fleet]
    return EpisodeStart(railway, world.tick, world.limit, train_ids, incidents, seats_of(railway))


def start_of_generated(railway: GeneratedRailway) -> EpisodeStart:
    """What `start_of` would give for the world that a generated railway's text describes."""
    arrays = RailArrays(
        railway.settings, railway.track, railway.services, *measure_goals(railway.track, railway.services)
    )
    return EpisodeStart(arrays, 0, railway.limit, railway.train_ids())


@dataclass(frozen=True, eq=False)
class RailMap:
    """One railway, as a batch can take it in: the map `index` of `maps`, and what its metrics and experts need.

    Its world is `source.for_episode(seed)`.
    """

    maps: BatchMaps
    index: int
    settings: RailSettings
    seats: Seats
    source: EnvMap
    seed: int = 0

    @classmethod
    def alone(cls, start: EpisodeStart, source: EnvMap, seed: int = 0) -> "RailMap":
        return cls(BatchMaps([start]), 0, start.rail_arrays.settings, start.seats, source, seed)


class MapTable:
    """Which railway is at each index of a batch's maps.

    Those that the batch was given come first, and stay. A later one takes the place of one that no world uses now.
    """

    def __init__(self, env_worlds: Sequence[EnvWorld]) -> None:
        starts = [start_of(each.world) for each in env_worlds]
        self.arrays, self.given = BatchMaps(starts), len(starts)
        self.maps = [
            RailMap(self.arrays, index, start.rail_arrays.settings, start.seats, each.map)
            for index, (start, each) in enumerate(zip(starts, env_worlds, strict=True))
        ]
        self._by_text = {each.blueprint.fingerprint: index for index, each in enumerate(env_worlds)}

    def index_of(self, rail_map: RailMap) -> int | None:
        """Return where a railway is, or None if it is not here."""
        if (
            not rail_map.source.generator
            and (index := self._by_text.get(rail_map.source.blueprint.fingerprint)) is not None
        ):
            return index
        return self.maps.index(rail_map) if rail_map in self.maps else None

    def add(self, rail_map: RailMap, in_use: Integers) -> tuple[int, bool]:
        """Put a railway at an index that is not `in_use`. Returns that, and whether the arrays have been replaced."""
        users = np.bincount(in_use, minlength=len(self.maps) + 1)  # By index, and one more, which is free.
        index = self.given + int(users[self.given :].argmin())
        has_grown = self.arrays.put(index, rail_map.maps, rail_map.index)
        self.maps[index : index + 1] = [rail_map]  # It replaces one, or is appended.
        return index, has_grown
