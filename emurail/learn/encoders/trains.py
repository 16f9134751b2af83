"""The encoder for railways. Its features are computed in `emurail.learn.kernel`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from emurail.envs import Batch
from emurail.errors import ControllerError
from emurail.laws.arrays import Flags
from emurail.laws.rail.model.tiles import OFFSETS, transition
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
from emurail.rail import NEVER, NOWHERE, QUEUED, Floats, Integers, Panel, Records, TrainState

ONLY_DRAWN = "mappo drives trains only on drawn maps, and this railway is described by lines"
STANDING = 0.005  # The penalty for a tick of standing on the line. An arrival earns 1.


class TrainEncoder(Encoder):
    """Encodes trains, which choose only where it matters: before departing, and at each switch or crossing.

    A train can wait, or take one of up to two ways to its target. Between those points it follows its route.
    """

    name, headline = "rail", "arrived_share"
    features, choices, overview = FEATURES, 1 + WAYS, OVERVIEW

    def __init__(self) -> None:
        self._panel: Panel | None = None
        self._routes: Integers | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Keep only the routes, so that a copy binds to the arrays of its own world."""
        return {"_panel": None, "_routes": self._routes}

    def begin(self, batch: Batch) -> None:
        state, self._routes = batch.state, None
        traits = np.stack([_place_traits(*each) for each in zip(state.places, state.squares, state.codes, strict=True)])
        by_world = state.tick, state.limit, state.map, state.trains, state.holders
        self._set_inputs(RailInputs(*by_world, traits, state.legs, state.places, state.distances))

    def _set_inputs(self, railways: RailInputs) -> None:
        """Bind to the railways' arrays, and allocate the kernel's working memory."""
        shape, places = railways.trains.shape, railways.places.shape[1]
        if self._routes is None or not _are_routes(self._routes, shape, railways.places):
            self._routes = np.full((*shape, ROUTE_LENGTH), NOWHERE, np.int32)
        self._railways = railways
        self._state = EncoderState(
            self._routes,
            np.zeros((*shape, WAYS), WAY),
            np.zeros(railways.holders.shape[1], np.int32),
            np.zeros(shape[1], np.int32),
            np.zeros(places, MARK),
            np.zeros(places, LABEL),
            np.zeros(3 * SEARCH_LIMIT + 1, QUEUED),
            np.zeros(1, np.int64),
        )
        self._features, self._masks = np.zeros((*shape, FEATURES), np.float32), np.ones((*shape, self.choices), bool)

    def look(self, batch: Batch, active: Flags) -> EncodedStep:
        return self._encode_step(active.copy())

    def _encode_step(self, asked: Flags) -> EncodedStep:
        overviews = np.zeros((len(asked), OVERVIEW), np.float32)
        show_choices(self._railways, self._state, asked, self._features, self._masks, overviews)
        return EncodedStep(asked, self._features, self._masks, overviews)

    def actions(self, choices: Choices) -> Integers:
        moves = np.empty(choices.shape, np.int8)
        make_moves(self._railways, self._state, choices, moves)
        return moves

    def rewards(self, batch: Batch, given: Floats) -> Floats:
        state = batch.state.trains["state"]
        rewards: Floats = (state == TrainState.DONE.value) - STANDING * (state == TrainState.STOPPED.value)
        return rewards

    def metrics(self, metrics: Mapping[str, Floats]) -> dict[str, Floats]:
        return {self.headline: metrics["arrived"] / metrics["trains"], **metrics}

    def perceive(self, percept: object) -> EncodedStep:
        if not isinstance(percept, Panel):
            raise ControllerError("this policy drives trains, and was given something else to control")
        if percept.is_described:
            raise ControllerError(ONLY_DRAWN)
        if percept is not self._panel:
            self._panel, traits = percept, _place_traits(percept.places, percept.track.squares, percept.track.codes)
            arrays = (
                percept.trains,
                percept.resources["holder"],
                traits,
                percept.legs,
                percept.places,
                percept.distances,
            )
            self._set_inputs(RailInputs(*np.zeros((3, 1), np.int64), *(array[None] for array in arrays)))
        self._railways.tick[0], self._railways.limit[0] = percept.tick, percept.limit or NEVER
        return self._encode_step(percept.mine[None].copy())

    def save_state(self) -> dict[str, Any]:
        return {} if self._routes is None else {"routes": self._routes}

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._panel, self._routes = None, state.get("routes")


def _are_routes(routes: object, shape: tuple[int, ...], places: Records) -> bool:
    """Whether saved routes are valid on this track, which may have been edited since."""
    if not (isinstance(routes, np.ndarray) and routes.shape == (*shape, ROUTE_LENGTH) and routes.dtype == np.int32):
        return False
    if routes.min() < NOWHERE or routes.max() >= places.shape[1]:
        return False
    here, after = places[0][routes[..., :-1]], routes[..., 1:]
    return bool(np.any([after == NOWHERE, *(after == here[move] for move in ("left", "forward", "right"))], 0).all())


def _place_traits(places: Records, squares: Integers, codes: Integers) -> Records:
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
    return traits
