"""The search by which Flatland's sparse generator routes a line between two cities.

It is A* over squares, in which a square keeps the first parent that reaches it. Many routes are equally long, so the
order in which neighbours are tried and ties leave the heap decides the map. Both have to stay as they are.
"""

import numpy as np

from emurail.laws.arrays import Flags, Integers, Records
from emurail.laws.jit import compiled, lean
from emurail.laws.rail.kernel.priority_queue import QUEUED, push
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.tiles import Square

NEIGHBOURS = ((0, -1), (0, 1), (-1, 0), (1, 0))
UNSEEN = -2


def find_line(grid: Integers, in_city: Flags, start: Square, end: Square) -> list[Square]:
    """Return the squares of a line from `start` to `end` that enters no city, or none if there is no such line."""
    width = grid.shape[1]
    queue = np.empty(grid.size + 1, QUEUED)
    found = _search(grid, in_city, start[0] * width + start[1], end[0] * width + end[1], queue)
    return [divmod(square, width) for square in found.tolist()]


@compiled
def _search(grid: Integers, in_city: Flags, start: int, end: int, queue: Records) -> Integers:
    """Squares are numbered row by row here. One that has track already looks one square further from the end."""
    height, width = grid.shape
    parents, lengths = np.full(grid.size, UNSEEN, np.int32), np.zeros(grid.size, np.int32)
    parents[start], size = NOWHERE, 1
    push(queue, 0, 0.0, start)
    while size and parents[end] == UNSEEN:
        size -= 1
        square = _pop_as_heapq(queue, size)
        for down, across in NEIGHBOURS:
            row, column = square // width + down, square % width + across
            after = row * width + column
            if not (0 <= row < height and 0 <= column < width) or parents[after] != UNSEEN:
                continue
            if after == end or not in_city[row, column]:
                parents[after], lengths[after] = square, lengths[square] + 1
                left = abs(row - end // width) + abs(column - end % width) + (grid[row, column] != 0)
                push(queue, size, float(lengths[after] + left), after)
                size += 1
    line = np.empty(0 if parents[end] == UNSEEN else lengths[end] + 1, np.int64)
    for index in range(len(line) - 1, -1, -1):
        line[index], end = end, parents[end]
    return line


@lean
def _pop_as_heapq(queue: Records, size: int) -> int:
    """Like the kernel's `pop`, but equal keys leave in the order that Python's `heapq` gives them."""
    best, key, node = queue[0].node, queue[size].key, queue[size].node
    hole, child = 0, 1
    while child < size:
        child += child + 1 < size and queue[child + 1].key <= queue[child].key
        queue[hole] = queue[child]
        hole, child = child, 2 * child + 1
    push(queue, hole, key, node)
    return int(best)
