"""From the next cell of a path to a train's move, as the course's evaluator reads it."""

from emurail.flatland.io.scenario import Cell
from emurail.laws.rail.kernel.records import Move
from emurail.laws.rail.model.tiles import EAST, NORTH, SOUTH, WEST

TURNS = (Move.FORWARD, Move.RIGHT, Move.FORWARD, Move.LEFT)  # Forward takes a train out of a dead end too.


def side_toward(cell: Cell, wanted: Cell) -> int | None:
    """The evaluator heeds the row alone if that is one away, so it sets out even for a cell that is far off."""
    by_row = {-1: NORTH, 1: SOUTH}.get(wanted[0] - cell[0])
    return {-1: WEST, 1: EAST}.get(wanted[1] - cell[1]) if by_row is None else by_row


def move_toward(cell: Cell, heading: int, wanted: Cell) -> Move | None:
    """None if the evaluator can make nothing of the step."""
    if cell == wanted:
        return Move.STOP
    side = side_toward(cell, wanted)
    return None if side is None else TURNS[(side - heading) % 4]
