"""Turning a standing train round, in a world with REVERSING."""

from emurail.laws.arrays import Record, Records
from emurail.laws.compiling import lean
from emurail.laws.rail.kernel.records import NOWHERE, Move, TrainState


@lean
def is_free_to_reverse(train: Record, tick: int) -> bool:
    """Whether a train stands on the line in this tick, and is neither broken nor held."""
    return bool(train.state == TrainState.STOPPED and not train.broken_until and train.held_until <= tick)


@lean
def can_reverse(train: Record, places: Records, tick: int) -> bool:
    """Whether a train is free to reverse in this tick, and has track to go back on."""
    return bool(is_free_to_reverse(train, tick) and places[train.place].back != NOWHERE)


@lean
def reverse_train(train: Record, places: Records, tick: int, duration: int) -> None:
    """Turn round a train that can reverse, and hold it for `duration` ticks."""
    train.place, train.progress, train.waited, train.points = places[train.place].back, 0, 0, Move.NOTHING
    train.held_until, train.refusals = tick + duration, 0
