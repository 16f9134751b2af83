"""The encoders for railways. Their features are computed in `emurail.learn.safe_kernel` and `.kernel`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emurail.envs import Batch, RailState
from emurail.errors import ControllerError
from emurail.laws.arrays import Flags
from emurail.laws.rail.model.tiles import OFFSETS, transition
from emurail.laws.text import some
from emurail.learn.encoders.base import Choices, EncodedStep, Encoder
from emurail.learn.kernel.encode_and_decode_choices import make_moves, show_choices
from emurail.learn.kernel.features import FEATURES, OVERVIEW
from emurail.learn.kernel.records import (
    LABEL,
    MARK,
    PLACE_TRAITS,
    ROUTE_LENGTH,
    SEARCH_LIMIT,
    WAY,
    WAYS,
    EncoderState,
    RailInputs,
)
from emurail.learn.safe_kernel import features as safe_features
from emurail.learn.safe_kernel import records as safe
from emurail.learn.safe_kernel import step as safe_step
from emurail.rail import NEVER, NOWHERE, QUEUED, UNREACHABLE, Floats, Integers, Panel, Records, TrainState

ONLY_DRAWN = "mappo drives trains only on drawn maps, and this railway is described by lines"
LONGEST_ROUTE = 2048  # Places. A longer route is found piece by piece.
# Rewards, where an arrival earns 1.
PROGRESS = 0.5  # The part of that which is paid on the way.
STANDING = 0.004  # The penalty for a tick of standing on the line.
LEGACY_STANDING = 0.005  # The same for `LegacyTrainEncoder`.
PENALTIES = 0.3  # The weight of the world's own penalties, for lateness and missed stops, as a share of the limit.


def length_refusal(labels: Sequence[str], trains: Records, legs: Records) -> str:
    """Say why the encoders cannot drive a drawn railway if it has long trains, and else return nothing.

    Their route search and their test for deadlocks take each train to cover one cell.
    """
    long = [labels[handle] for handle in np.flatnonzero(legs["train_length"][trains["leg"]] > 1).tolist()]
    return f"mappo drives only trains of one cell, and this railway gives a LENGTH to {some(long)}" if long else ""


class TrainEncoder(Encoder):
    """What the two encoders of trains share.

    Trains choose only where it matters: before departing, and at each switch or crossing. A train can wait, or take one
    of up to two ways to its target. Between those points it follows its route.
    """

    headline, choices, overview = "arrived_share", 1 + WAYS, OVERVIEW

    def __init__(self) -> None:
        self._panel: Panel | None = None
        self._routes: Integers | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Keep only the routes, so that a copy binds to the arrays of its own world."""
        return {"_panel": None, "_routes": self._routes}

    def begin(self, batch: Batch) -> None:
        state, self._routes = batch.state, None
        by_map = zip(state.places, state.squares, state.codes, state.distances, strict=True)
        traits = np.stack([_place_traits(*each) for each in by_map])
        by_world = state.tick, state.limit, state.map, state.trains, state.calls, state.holders
        self._set_inputs(RailInputs(*by_world, traits, state.legs, state.places, state.distances))

    def _set_inputs(self, railways: RailInputs) -> None:
        """Bind to the railways' arrays, and allocate the kernel's memory."""
        shape, length = railways.trains.shape, self._route_length(railways)
        if self._routes is None or not _are_routes(self._routes, (*shape, length), railways.places):
            self._routes = np.full((*shape, length), NOWHERE, np.int32)
        self._railways = railways
        self._allocate(self._routes, railways.places.shape[1], railways.holders.shape[1])
        self._features = np.zeros((*shape, self.features), np.float32)
        self._masks = np.ones((*shape, self.choices), bool)

    def _route_length(self, railways: RailInputs) -> int:
        """Return the most places that a route may have."""
        raise NotImplementedError

    def _allocate(self, routes: Integers, places: int, resources: int) -> None:
        """Make the kernel's state around the trains' routes."""
        raise NotImplementedError

    def _show_choices(self, asked: Flags, overviews: Floats) -> None:
        raise NotImplementedError

    def look(self, batch: Batch, active: Flags) -> EncodedStep:
        return self._encode_step(active.copy())

    def _encode_step(self, asked: Flags) -> EncodedStep:
        overviews = np.zeros((len(asked), OVERVIEW), np.float32)
        self._show_choices(asked, overviews)
        return EncodedStep(asked, self._features, self._masks, overviews)

    def metrics(self, metrics: Mapping[str, Floats]) -> dict[str, Floats]:
        return {self.headline: metrics["arrived"] / metrics["trains"], **metrics}

    def perceive(self, percept: object) -> EncodedStep:
        if not isinstance(percept, Panel):
            raise ControllerError("this policy drives trains, and was given something else to control")
        if percept.is_described:
            raise ControllerError(ONLY_DRAWN)
        if percept is not self._panel:
            if refusal := length_refusal(percept.labels, percept.trains, percept.legs):
                raise ControllerError(f"{refusal}. Use the planner.")
            self._panel, track = percept, percept.track
            traits = _place_traits(percept.places, track.squares, track.codes, percept.distances)
            by_world = percept.trains, percept.calls, percept.resources["holder"]
            arrays = *by_world, traits, percept.legs, percept.places, percept.distances
            self._set_inputs(RailInputs(*np.zeros((3, 1), np.int64), *(array[None] for array in arrays)))
        self._railways.tick[0], self._railways.limit[0] = percept.tick, percept.limit or NEVER
        return self._encode_step(percept.mine[None].copy())

    def save_state(self) -> dict[str, Any]:
        return {} if self._routes is None else {"routes": self._routes}

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._panel, self._routes = None, state.get("routes")


class SafeTrainEncoder(TrainEncoder):
    """The encoder with which trains are trained. It offers only ways that lead into no deadlock, and calls at stops."""

    name, features = "rail-safe", safe_features.FEATURES
    _saved_stuck = 0  # The `tolerated_stuck` that the kernel's next state starts with.

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_saved_stuck": self._tolerated_stuck()}

    def _tolerated_stuck(self) -> int:
        return int(self._state.tolerated_stuck[0]) if self._panel else self._saved_stuck

    def save_state(self) -> dict[str, Any]:
        return super().save_state() | {"tolerated_stuck": self._tolerated_stuck()}

    def load_state(self, state: Mapping[str, Any]) -> None:
        super().load_state(state)
        self._saved_stuck = int(state.get("tolerated_stuck", 0))

    def _route_length(self, railways: RailInputs) -> int:
        longest = int(railways.distances.max(initial=0, where=railways.distances != UNREACHABLE))
        legs = int((railways.trains["last_leg"] - railways.trains["first_leg"]).max()) + 1
        return min((legs + 1) * longest + 32, LONGEST_ROUTE)

    def _allocate(self, routes: Integers, places: int, resources: int) -> None:
        worlds, trains, length = routes.shape
        self._state = safe.SafeState(
            routes,
            tolerated_stuck=np.full(worlds, self._saved_stuck, np.int64),
            way_routes=np.full((worlds, trains, WAYS, length), NOWHERE, np.int32),
            ways=np.zeros((worlds, trains, WAYS), safe.WAY),
            cursors=np.zeros(trains, safe.CURSOR),
            holders=np.zeros(resources, np.int32),
            traffic=np.zeros(places, safe.TRAFFIC),
            labels=np.zeros(places, safe.LABEL),
            queue=np.zeros(3 * safe.SEARCH_LIMIT + 1, QUEUED),
            searches=np.zeros(1, np.int64),
            test_cursors=np.zeros(trains, safe.CURSOR),
            test_holders=np.full(resources, NOWHERE, np.int32),
            test_trains=np.zeros(trains, np.int32),
            routes_by_place=np.zeros(places, np.int32),
            routes_by_resource=np.zeros(resources, np.int32),
            free_from=np.zeros(resources, np.float32),
            forecasts=np.zeros(2, safe.FORECAST),
            spare_way=np.zeros(1, safe.WAY),
        )

    def _show_choices(self, asked: Flags, overviews: Floats) -> None:
        safe_step.show_choices(self._railways, self._state, asked, self._features, self._masks, overviews)

    def actions(self, choices: Choices) -> Integers:
        moves = np.empty(choices.shape, np.int8)
        safe_step.make_moves(self._railways, self._state, choices, moves)
        return moves

    def begin(self, batch: Batch) -> None:
        self._saved_stuck = 0
        super().begin(batch)
        self._journeys = batch.state.distances_to_target().clip(1)
        self._credit = self._credit_now(batch.state)

    def _credit_now(self, state: RailState) -> Floats:
        """Return what each train has earned by its position. At the limit, only an arrival keeps its worth."""
        covered = (1 - state.distances_to_target() / self._journeys).clip(-1) * (state.tick < state.limit)[:, None]
        return np.where(state.trains["state"] == TrainState.DONE.value, 1, PROGRESS * covered)

    def rewards(self, batch: Batch, given: Floats) -> Floats:
        state, before = batch.state, self._credit
        self._credit = self._credit_now(state)
        penalties = PENALTIES * (given / state.limit[:, None]).clip(-1)
        rewards: Floats = (
            self._credit - before + penalties - STANDING * (state.trains["state"] == TrainState.STOPPED.value)
        )
        return rewards


class LegacyTrainEncoder(TrainEncoder):
    """The encoder of the policies that version 0.1 trained. It prevents only simple deadlocks, and ignores stops."""

    name, features = "rail", FEATURES

    def _route_length(self, railways: RailInputs) -> int:
        return ROUTE_LENGTH

    def _allocate(self, routes: Integers, places: int, resources: int) -> None:
        self._state = EncoderState(
            routes,
            np.zeros((*routes.shape[:2], WAYS), WAY),
            np.zeros(resources, np.int32),
            np.zeros(routes.shape[1], np.int32),
            np.zeros(places, MARK),
            np.zeros(places, LABEL),
            np.zeros(3 * SEARCH_LIMIT + 1, QUEUED),
            np.zeros(1, np.int64),
        )

    def _show_choices(self, asked: Flags, overviews: Floats) -> None:
        show_choices(self._railways, self._state, asked, self._features, self._masks, overviews)

    def actions(self, choices: Choices) -> Integers:
        moves = np.empty(choices.shape, np.int8)
        make_moves(self._railways, self._state, choices, moves)
        return moves

    def rewards(self, batch: Batch, given: Floats) -> Floats:
        state = batch.state.trains["state"]
        rewards: Floats = (state == TrainState.DONE.value) - LEGACY_STANDING * (state == TrainState.STOPPED.value)
        return rewards


def _are_routes(routes: object, shape: tuple[int, ...], places: Records) -> bool:
    """Whether saved routes are valid on this track, which may have been edited since."""
    if not (isinstance(routes, np.ndarray) and routes.shape == shape and routes.dtype == np.int32):
        return False
    if routes.min() < NOWHERE or routes.max() >= places.shape[1]:
        return False
    routes = np.where(
        np.logical_or.accumulate(routes == NOWHERE, axis=-1), NOWHERE, routes
    )  # Old places follow its end.
    here, after = places[0][routes[..., :-1]], routes[..., 1:]
    return bool(np.any([after == NOWHERE, *(after == here[move] for move in ("left", "forward", "right"))], 0).all())


def _place_traits(places: Records, squares: Integers, codes: Integers, distances: Integers) -> Records:
    """Compute the `PLACE_TRAITS` record of every place on one map."""
    traits, index = np.zeros(len(places), PLACE_TRAITS), np.arange(len(places))
    cell, heading = np.divmod(index, 4)
    leads = np.array([[transition(one, side) for side in range(4)] for one in range(4)])  # [heading, side]
    exits = codes[:, None, None] & leads != 0
    traits["junction"] = (exits.any(axis=2).sum(axis=1) > 2)[cell]
    by_choice = (exits & (exits.sum(axis=2, keepdims=True) > 1)).any(axis=1)  # [cell, side]
    traits["escape"] = by_choice[cell, (heading + 2) % 4]
    sheet = np.zeros(squares.max(axis=0) + 2, np.int64)  # Its last row and column are empty, and so are those at -1.
    np.bitwise_or.at(sheet, tuple(squares.T), codes)
    to_the_right = sheet[tuple((squares[cell] + np.array(OFFSETS)[(heading + 1) % 4]).T)]
    traits["wrong_side"] = to_the_right & leads[heading, heading] != 0
    traits["has_signal"] = traits["junction"] | (distances == 0).any(axis=0).reshape(-1, 4).any(axis=1)[cell]
    return traits
