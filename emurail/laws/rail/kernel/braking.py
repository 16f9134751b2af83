"""Speed control for halting in a given cell, when braking takes more than one tick.

`turns` is a bit mask of the route ahead: bit n is set if the route leaves the cell n cells ahead by a left or right
turn at a switch. A braking train goes straight on, so it has to coast out of such a cell.
"""

from emurail.laws.arrays import Record
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.records import Move, TrainState

MOST_TURNS = 62  # The cells that `turns` has bits for.
LONGEST_BRAKING = 2000  # Ticks that are worked out in advance.


@lean
def halts_at_once(train: Record) -> bool:
    """Return whether one tick of braking stops a train even from its top speed."""
    return bool(train.top_speed <= -train.braking)


@lean
def _has_to_coast(train: Record, progress: int, speed: int, turns: int) -> bool:
    return bool(turns & 1 and progress + max(0, speed + train.braking) >= train.unit)


@lean
def cells_run(train: Record, speed: int, turns: int) -> int:
    """Return how many more cells a train enters if it runs at `speed` for one tick and then brakes to a halt.

    Bit n of `turns` is set if its route turns left or right at a switch n cells ahead. The train has to coast out of
    such a cell, since a braking train goes straight on. Pass 0 for a route without turns.
    """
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
    """Return a train's speed in the coming tick if it accelerates, in `unit`ths of a cell per tick."""
    return int(min(train.top_speed, train.speed + train.acceleration))


@lean
def move_within(train: Record, move: int, cells: int, turns: int) -> int:
    """Return a move after which a train can still halt without entering more than `cells` further cells.

    That is `move` itself if it is safe, and otherwise a move that coasts or brakes. `turns` is as in `cells_run`.
    """
    if cells_run(train, next_speed(train), turns) <= cells:
        return move
    if train.state != TrainState.MOVING:
        return Move.STOP.value
    # It coasts up to its last cell. If it halted short of that, it might be too fast for it when it started again.
    may_coast = cells > 0 and cells_run(train, train.speed, turns) <= cells
    if may_coast or _has_to_coast(train, train.progress, train.speed, turns):
        return Move.NOTHING.value if move == Move.FORWARD else move
    return Move.STOP.value
