"""Flatland's `RailEnv`, over a world with the rail laws."""

import os
from collections.abc import Hashable, Iterable, Mapping
from enum import IntEnum
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail.errors import EmurailError
from emurail.flatland.importing import ZONE_NUMBER, world_texts
from emurail.flatland.scenario import Cell, read_scenario
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, TrainState
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.metrics import closing_rewards
from emurail.laws.rail.parts import Train
from emurail.laws.rail.railway import Railway
from emurail.world.world import World


class RailEnvActions(IntEnum):
    DO_NOTHING = 0
    MOVE_LEFT = 1
    MOVE_FORWARD = 2
    MOVE_RIGHT = 3
    STOP_MOVING = 4


# Every spelling that Flatland takes for an action. It takes anything else for DO_NOTHING.
_CODES: dict[Hashable, int] = {
    spelling: action.value
    for action in RailEnvActions
    for spelling in (action.value, str(action.value), action.name, f"RailEnvActions.{action.name}")
}


class EnvAgent:
    def __init__(self, train: Train, remove_at_target: bool) -> None:
        self.handle = train.handle
        self._train = train
        self._remove_at_target = remove_at_target

    @property
    def state(self) -> TrainState:
        return TrainState(self._train["state"])

    @property
    def current_configuration(self) -> tuple[Cell, int] | None:
        """`((row, column), heading)`, or None off the map."""
        train = self._train
        if train["place"] == NOWHERE or (train.has_arrived and self._remove_at_target):
            return None
        return train.railway.track.position(train["place"] // 4), train["place"] % 4


class DistanceMap:
    def __init__(self, railway: Railway) -> None:
        self._railway = railway

    def get(self) -> NDArray[np.float64]:
        """`[train, row, column, heading]`: the fewest moves to the train's target."""
        railway, track = self._railway, self._railway.track
        distances = railway.distances[railway.legs["goal"][railway.trains["last_leg"]]]
        rows, columns = np.array([track.position(cell) for cell in range(len(track.ids))], int).reshape(-1, 2).T
        table = np.full((len(railway.fleet), *track.sizes[ZONE_NUMBER], 4), np.inf)
        table[:, rows, columns] = np.where(distances == UNREACHABLE, np.inf, distances).reshape(
            len(table), len(rows), 4
        )
        return table


class RailEnv:
    """One episode of a Flatland file. Make one with `load`."""

    def __init__(self, *, world: World, remove_agents_at_target: bool = True) -> None:
        self._world = world
        self._railway = railway_of(world)
        self.height, self.width = self._railway.track.sizes[ZONE_NUMBER]
        self.agents = [EnvAgent(train, remove_agents_at_target) for train in self._railway.fleet]
        self.distance_map = DistanceMap(self._railway)
        self.dones: dict[int | str, bool] = dict.fromkeys([*range(len(self.agents)), "__all__"], False)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        breakdowns: Iterable[tuple[int, int, int]] | None = None,
        obs_builder_object: None = None,
        acceleration_delta: Fraction | float = 1,
        braking_delta: Fraction | float = -1,
        remove_agents_at_target: bool = True,
    ) -> "RailEnv":
        """An environment at step 0. `breakdowns`, each `(step, handle, duration)`, replace the file's own."""
        if obs_builder_object is not None:
            raise EmurailError("emurail.flatland.RailEnv takes no observation builder")
        texts = world_texts(read_scenario(Path(path)), "Flatland", breakdowns)
        settings = {"acceleration": min(acceleration_delta, 1), "braking": min(-braking_delta, 1)}
        world = Blueprint.from_texts(texts, settings).build()
        world.begin()
        return cls(world=world, remove_agents_at_target=remove_agents_at_target)

    def step(
        self, action_dict: Mapping[Any, Any]
    ) -> tuple[dict[int, None], dict[int, float], dict[int | str, bool], dict[str, dict[int, Any]]]:
        """Returns observations, rewards, dones and info, each by handle."""
        if self.dones["__all__"]:
            raise EmurailError("the episode has ended, so there is no further step")
        trains, handles = self._railway.trains, range(len(self.agents))
        trains["move"] = [_CODES.get(action_dict.get(handle), 0) for handle in handles]
        self._world.act()

        ended = self._world.ending() is not None
        rewards = trains["reward"] + (closing_rewards(self._railway) if ended else 0)
        self.dones |= enumerate(((trains["state"] == TrainState.DONE.value) | ended).tolist())
        self.dones["__all__"] = ended
        return dict.fromkeys(handles), dict(enumerate(rewards.tolist())), self.dones, self._info()

    def _info(self) -> dict[str, dict[int, Any]]:
        fleet = self._railway.fleet
        return {
            "state": {agent.handle: agent.state for agent in self.agents},
            "speed": {train.handle: train.speed for train in fleet},
            "malfunction": {train.handle: train.downtime for train in fleet},
            "action_required": {
                train.handle: train["state"] == TrainState.READY_TO_DEPART
                or (train.is_on_map and train["progress"] + train["top_speed"] >= train["unit"])
                for train in fleet
            },
        }
