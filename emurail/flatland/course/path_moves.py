"""Converting the next cell of a path to a train's move, as the course's evaluator does."""

from emurail.flatland.io.scenario import Cell
from emurail.laws.rail.kernel.records import Move
from emurail.laws.rail.model.tiles import EAST, NORTH, SOUTH, WEST

TURNS = (Move.FORWARD, Move.RIGHT, Move.FORWARD, Move.LEFT)  # Forward takes a train out of a dead end too.


def side_toward(cell: Cell, wanted: Cell) -> int | None:
    """Return the direction that the evaluator takes towards a cell, or None.

    It needs only the row, or else the column, to differ by 1, so it may head for a cell that is far away.
    """
    by_row = {-1: NORTH, 1: SOUTH}.get(wanted[0] - cell[0])
    return {-1: WEST, 1: EAST}.get(wanted[1] - cell[1]) if by_row is None else by_row


def move_toward(cell: Cell, heading: int, wanted: Cell) -> Move | None:
    """Return the move towards the next cell of a path, or None if the evaluator finds no direction to it."""
    if cell == wanted:
        return Move.STOP
    side = side_toward(cell, wanted)
    return None if side is None else TURNS[(side - heading) % 4]
