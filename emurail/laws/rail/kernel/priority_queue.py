"""A binary min-heap in an array of records. Numba's own heap is a list, which is several times slower."""

import numpy as np

from emurail.laws.arrays import Records, record_of
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.records import at

QUEUED = record_of(key=np.float64, node=np.int64)


@lean
def push(queue: Records, size: int, key: float, node: int) -> None:
    """Add `node` with the priority `key` to a min-heap, which is an array of `QUEUED` records.

    `size` is the number of entries before the call. The caller keeps that count, and must see that there is room.
    """
    while size and at(queue, (size - 1) >> 1).key > key:
        queue[size] = at(queue, (size - 1) >> 1)
        size = (size - 1) >> 1
    at(queue, size).key, at(queue, size).node = key, node


@lean
def pop(queue: Records, size: int) -> int:
    """Remove the entry with the lowest key from a min-heap of `QUEUED` records, and return its node.

    `size` is the number of entries *after* the call, so subtract 1 from your count first.
    """
    best, last, hole, child = at(queue, 0).node, at(queue, size), 0, 1
    while child < size:
        child += at(queue, child + 1).key < at(queue, child).key
        if at(queue, child).key >= last.key:
            break
        queue[hole] = at(queue, child)
        hole, child = child, 2 * child + 1
    queue[hole] = last
    return int(best)
