"""Turning a standing train round, in a world with REVERSING. A long one changes ends, and stays on the same track."""

from enum import IntEnum

from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import RailwayView
from emurail.laws.rail.kernel.bodies import reversed_head, turn_body
from emurail.laws.rail.kernel.movement import leave_cell
from emurail.laws.rail.kernel.records import NOWHERE, Move, TrainState


class Reversal(IntEnum):
    """Whether a train can reverse, or why it cannot."""

    POSSIBLE = 0
    FORBIDDEN = 1  # The world has no REVERSING.
    NOT_FREE = 2  # It is off the map, moving, broken or held.
    NO_WAY_BACK = 3


@lean
def check_reversal(view: RailwayView, handle: int, tick: int) -> int:
    """The `Reversal` for a train in this tick."""
    train = view.trains[handle]
    if not view.rules[0].reversing:
        return Reversal.FORBIDDEN.value
    if train.state != TrainState.STOPPED or train.broken_until or train.held_until > tick:
        return Reversal.NOT_FREE.value
    return Reversal.NO_WAY_BACK.value if reversed_head(view, handle) == NOWHERE else Reversal.POSSIBLE.value


@lean
def try_to_reverse(view: RailwayView, handle: int, tick: int) -> int:
    """Turn a train round if it can reverse, and hold it for the world's REVERSING. Returns the `Reversal`."""
    train, outcome = view.trains[handle], check_reversal(view, handle, tick)
    if outcome != Reversal.POSSIBLE:
        return outcome
    train.next_place, train.has_left = reversed_head(view, handle), False
    if len(view.bodies) and view.bodies[handle].count:
        leave_cell(train, view.legs, view.calls, view.rules[0], tick)
        turn_body(view, handle, train.place)
        train.held, train.entered = view.places[train.next_place].resource, tick
    train.place, train.progress, train.waited, train.points = train.next_place, 0, 0, Move.NOTHING
    train.held_until, train.refusals = tick + view.rules[0].reversing, 0
    return outcome
