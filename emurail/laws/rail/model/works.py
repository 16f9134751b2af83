"""Planned works: track that is closed or slowed between two ticks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import Records
from emurail.laws.rail.kernel.records import WORKS
from emurail.laws.rail.model.network import Network


class Works(NamedTuple):
    """One `WORKS` block. Both ticks are included. With neither a limit nor a slowness, the cells are closed."""

    cells: tuple[int, ...]
    start: int
    end: int
    limit: int = 0  # In micrometres a tick.
    slowness: int = 0


def works_records(network: Network, works: Sequence[Works]) -> Records:
    """The kernel's `WORKS` records, sorted by resource and then by start."""
    resources = network.places["resource"]
    rows = [
        (each.start, each.end, each.limit, each.slowness, resource)
        for each in works
        for resource in {resources.item(place) for cell in each.cells for place in network.places_in(cell)}
    ]
    return np.array(sorted(rows, key=lambda row: (row[4], row)), WORKS)
