"""Driving so that a train can halt in a given cell, where braking takes more than a tick.

`turns` has a bit for each cell from the train's own on, which is set where its way leaves a switch to the left or the
right. A train that brakes goes straight on, so it has to coast out of such a cell.
"""

from emurail.laws.arrays import Record
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.records import Move, TrainState

MOST_TURNS = 62  # The cells that `turns` has bits for.
LONGEST_BRAKING = 2000  # Ticks that are worked out in advance.


@lean
def halts_at_once(train: Record) -> bool:
    """Whether one tick of braking stops a train at any speed."""
    return bool(train.top_speed <= -train.braking)


@lean
def _has_to_coast(train: Record, progress: int, speed: int, turns: int) -> bool:
    return bool(turns & 1 and progress + max(0, speed + train.braking) >= train.unit)


@lean
def cells_run(train: Record, speed: int, turns: int) -> int:
    """How many more cells a train enters if it has this speed in the coming tick, and then brakes."""
    progress, cells = train.progress, 0
    for _ in range(LONGEST_BRAKING if train.braking else 1):
        progress += speed
        if progress >= train.unit:
            progress, cells, turns = progress - train.unit, cells + 1, turns >> 1
        if not _has_to_coast(train, progress, speed, turns):
            speed += train.braking
        if speed <= 0:
            break
    return cells


@lean
def next_speed(train: Record) -> int:
    """The most that a train can have in the coming tick."""
    return int(min(train.top_speed, train.speed + train.acceleration))


@lean
def move_within(train: Record, move: int, cells: int, turns: int) -> int:
    """`move` if the train can then still halt within so many more cells; or else one that coasts, or that brakes."""
    if cells_run(train, next_speed(train), turns) <= cells:
        return move
    if train.state != TrainState.MOVING:
        return Move.STOP.value
    # It coasts up to its last cell. If it halted short of that, it might be too fast for it when it started again.
    may_coast = cells > 0 and cells_run(train, train.speed, turns) <= cells
    if may_coast or _has_to_coast(train, train.progress, train.speed, turns):
        return Move.NOTHING.value if move == Move.FORWARD else move
    return Move.STOP.value
