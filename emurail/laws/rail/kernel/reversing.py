"""Turning a standing train round, in a world with REVERSING."""

from enum import IntEnum

from emurail.laws.arrays import Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.records import NOWHERE, Move, TrainState


class Reversal(IntEnum):
    """Whether a train can reverse, or why it cannot."""

    POSSIBLE = 0
    FORBIDDEN = 1  # The world has no REVERSING.
    NOT_FREE = 2  # It is off the map, moving, broken or held.
    NO_WAY_BACK = 3


@lean
def check_reversal(train: Record, places: Records, tick: int, duration: int) -> int:
    """The `Reversal` for a train in this tick. `duration` is the world's time for reversing, or 0."""
    if not duration:
        return Reversal.FORBIDDEN.value
    if train.state != TrainState.STOPPED or train.broken_until or train.held_until > tick:
        return Reversal.NOT_FREE.value
    return Reversal.NO_WAY_BACK.value if places[train.place].back == NOWHERE else Reversal.POSSIBLE.value


@lean
def try_to_reverse(train: Record, places: Records, tick: int, duration: int) -> int:
    """Turn a train round if it can reverse, and hold it for `duration` ticks. Returns the `Reversal`."""
    outcome = check_reversal(train, places, tick, duration)
    if outcome == Reversal.POSSIBLE:
        train.place, train.progress, train.waited, train.points = places[train.place].back, 0, 0, Move.NOTHING
        train.held_until, train.refusals = tick + duration, 0
    return outcome
