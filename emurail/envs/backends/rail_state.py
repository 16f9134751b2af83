"""`RailState`, the arrays that users' observation and reward functions see of a batch of railways."""

from dataclasses import dataclass, field

import numpy as np

from emurail.envs.rail_observations import Tree, rail_observer
from emurail.laws.arrays import Flags, Floats, Integers, Records, read_only
from emurail.laws.rail.kernel.array_bundles import Railways
from emurail.laws.rail.kernel.passenger_observation import find_next_risks
from emurail.laws.rail.kernel.passenger_records import RISK
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.arrays import viewpoints
from emurail.laws.rail.model.batch import BatchMaps, risk_scratch
from emurail.laws.rail.operations.team_interface import SHOWN


@dataclass(frozen=True, eq=False)
class RailState:
    """`Batch.state` for railways: read-only array views, which every step updates.

    The records are those of `emurail.rail.Panel`. A place is a cell and a heading, and a leg is the part of a journey
    up to the next stop or the target. Index an array that is by map with `map`.

    Attributes:
        tick: `[world]`: the last tick that has passed.
        limit: `[world]`: the last tick of the episode.
        map: `[world]`: the index of its map, in the list that the batch was given. Maps that are generated or copied
            in come after those.
        is_new: `[world]`: whether no step has been taken in its episode yet.
        agents: `[agent]`: the handle of each agent's train.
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
        bodies: `[world, train]`: the `count` and the `places` that each train covers behind its head. Empty if no train
            has a length.
        loads: `[world, train]`: the passengers `aboard`, the `capacity`, and the next `stop`, as an index into
            `stop_times`. This and the next two are empty without passengers and connections.
        stations: `[world, station]`: the passengers who are `waiting` there, and its `transfer` time.
        stop_times: `[map, stop time]`: a record for each call of each trip.
    """

    tick: Integers
    limit: Integers
    map: Integers
    is_new: Flags
    agents: Integers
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
    bodies: Records
    loads: Records
    stations: Records
    stop_times: Records
    _maps: BatchMaps = field(repr=False)
    _railways: Railways = field(repr=False)

    @classmethod
    def of(cls, maps: BatchMaps, railways: Railways, is_new: Flags, agents: Integers) -> "RailState":
        episodes = railways.episodes
        arrays = {
            **{name: episodes[name] for name in ("tick", "limit", "map")},
            **{name: getattr(railways, name) for name in ("calls", "legs", "places", "distances", "blocks", "exits")},
            **{name: getattr(railways, name) for name in ("bodies", "loads", "stop_times")},
            "stations": railways.stations[["waiting", "transfer"]],
            "is_new": is_new,
            "agents": agents,
            "train_count": episodes["trains"],
            "trains": railways.trains[SHOWN],
            "rewards": railways.trains["reward"],
            "holders": railways.resources["holder"],
            "squares": np.zeros((0, 0, 2), np.int32) if maps.is_described else maps.squares,
            "codes": np.zeros((0, 0), np.int64) if maps.is_described else maps.codes,
        }
        return cls(**{name: read_only(array) for name, array in arrays.items()}, _maps=maps, _railways=railways)

    def tree(self, depth: int = 2, normalised: bool = True, horizon: int = 30) -> Floats:
        """Return `[world, agent, value]`: the tree observation, as a `Tree` with these arguments gives it."""
        observer = rail_observer(Tree(depth, normalised, horizon), self._maps, np.array(self.agents), 1)
        observer.bind(self._maps, self._railways)
        trees = np.empty((len(self.tick), len(self.agents), *observer.shape), np.float32)
        observer.observe(np.arange(len(self.tick)), trees, 0)
        return trees

    def endangered_connections(self) -> Records:
        """Return `[world, train]`: the endangered connection that each train observes at its next stop.

        The records are those of `Panel.endangered_connections`. Of several, it is the one with the greatest loss among
        those that the train may wait for, or else among all. Where there is none, `train` is -1 and the rest is 0.
        """
        found = np.zeros(self.trains.shape, RISK)
        found["train"] = NOWHERE
        if self.loads.size:
            find_next_risks(self._railways, risk_scratch(self._railways), found)
        return found

    def viewpoints(self) -> Integers:
        """Return `[world, train]`: each train's place, or its start if it has no place yet."""
        return viewpoints(self.trains)

    def targets(self) -> Records:
        """Return `[world, train]`: the record of each train's last leg."""
        return np.asarray(self.legs[self.map[:, None], self.trains["last_leg"]])

    def distances_to_target(self) -> Integers:
        """Return `[world, train]`: the fewest moves to each train's target, or `UNREACHABLE`."""
        return np.asarray(self.distances[self.map[:, None], self.targets()["goal"], self.viewpoints()])
