"""Track like the course's: no cities, only lines all over the map, and a dead end for each start and target."""

import numpy as np
from numpy.random import RandomState

from emurail.flatland.actions import get_new_position
from emurail.flatland.scenario import Cell
from emurail.generator.lines import PLAIN_TILES
from emurail.laws.arrays import Integers
from emurail.laws.rail.model import tiles

STRAIGHTS = {tiles.joining(tiles.NORTH, tiles.SOUTH): tiles.NORTH, tiles.joining(tiles.EAST, tiles.WEST): tiles.EAST}
LONGEST_SPUR = 3
TRIES = 20  # For each cell that is wanted.

Pieces = list[tuple[Cell, int]]  # Each square of a line, and the code that the line alone would give it.


def lay_track(side: int, cells: int, ends: int, draws: RandomState) -> Integers:
    """Rings, each of which runs along an earlier one for a while, and then spurs. There may be no room for all."""
    longest, codes, spurs = max(7, side // 2), dict[Cell, int](), 0
    straights = [(side // 2, side // 2)]
    for _ in range(TRIES * cells):
        square = straights[draws.randint(len(straights))]
        if codes and codes[square] not in STRAIGHTS:
            continue
        heading = (STRAIGHTS[codes[square]] if codes else tiles.EAST) + 2 * draws.randint(2)
        is_spur = len(codes) >= cells - 2 * ends
        pieces = _spur(square, heading, draws) if is_spur else _ring(square, heading, longest, draws)
        laid = {square: codes.get(square, 0) | piece for square, piece in pieces}
        is_on_map = all(0 <= row < side and 0 <= column < side for row, column in laid)
        if is_on_map and PLAIN_TILES.issuperset(laid.values()) and not (is_spur and pieces[-1][0] in codes):
            straights += [square for square, code in laid.items() if square not in codes and code in STRAIGHTS]
            codes |= laid
            spurs += is_spur
            if spurs == ends:
                break
    grid = np.zeros((side, side), np.uint16)
    for square, code in codes.items():
        grid[square] = code
    return grid


def _ring(square: Cell, heading: int, longest: int, draws: RandomState) -> Pieces:
    """A rectangle that runs straight through a square."""
    along, across, turn = draws.randint(2, longest), draws.randint(1, longest), 1 + 2 * draws.randint(2)
    lengths = [(first := draws.randint(1, along)), across, along, across, along - first]
    return _line(
        square, heading, [(heading + leg * turn) % 4 for leg, count in enumerate(lengths) for _ in range(count)]
    )


def _spur(square: Cell, heading: int, draws: RandomState) -> Pieces:
    side = (heading + 1 + 2 * draws.randint(2)) % 4
    return _line(square, heading, [side] * draws.randint(1, LONGEST_SPUR + 1) + [tiles.opposite(side)])


def _line(square: Cell, heading: int, sides: list[int]) -> Pieces:
    """From a square that is entered with a heading, leaving each square by the next of these sides."""
    pieces = []
    for side in sides:
        pieces.append((square, tiles.joining(*{tiles.opposite(heading), side})))
        square, heading = get_new_position(square, side), side
    return pieces
