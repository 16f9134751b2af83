"""The track of a routed railway: its resources, and each train's graph of operations as places of one network."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import NEVER
from emurail.laws.rail.kernel.records import BLOCK, CELL, COST, NOWHERE, OPERATION, PLACE, USE
from emurail.laws.rail.model.network import Layout, Network
from emurail.world.parts import zone_of

MOST_SUCCESSORS = 100  # Each needs an action of its own, and actions are bytes.
LONGEST_ROUTE = 5 * 10**7  # In ticks. Distances have to fit into 32 bits.
DISTANCE_A_TICK = 10  # An operation adds 1 more to a distance, so that only a goal has the distance 0.


class Cost(NamedTuple):
    """A charge for starting an operation at `threshold` or later: `once`, and `rate` for each tick after that."""

    threshold: int
    rate: float
    once: float


class Operation(NamedTuple):
    """One step of a train's routes. Times are in ticks."""

    label: str
    duration: int
    earliest: int
    latest: int
    uses: Sequence[tuple[int, int]]  # The index of each resource, and its release time.
    successors: Sequence[int]  # Indices into the train's operations, which all come after this one.
    costs: Sequence[Cost]


def time_bounds(route: Sequence[Operation]) -> list[tuple[int, int]]:
    """For each operation of a train, the `rest` and the `floor` of its `OPERATION` record."""
    bounds = [(0, route[-1].earliest)] * len(route)
    for index in range(len(route) - 2, -1, -1):
        operation = route[index]
        rests, floors = zip(*(bounds[each] for each in operation.successors), strict=True)
        rest = operation.duration + min(rests)
        bounds[index] = rest, max(operation.earliest + rest, min(floors))
    return bounds


def _cells_along(route: Sequence[Operation]) -> list[int]:
    """The resource at which each operation is shown: its first, or else the nearest along its routes."""
    cells = [operation.uses[0][0] if operation.uses else NOWHERE for operation in route]
    for index in range(len(route) - 2, -1, -1):
        if cells[index] == NOWHERE:
            cells[index] = cells[route[index].successors[0]]
    for index, operation in enumerate(route):
        cells[index] = max(0, cells[index])
        for after in operation.successors:
            if cells[after] == NOWHERE:
                cells[after] = cells[index]
    return cells


class RoutedLayout(Layout):
    """A cell is a resource. Its places are one that belongs to no train, and then the operations that are shown at it.

    Attributes:
        routes: By handle: the train's operations.
        places_of: By handle: the place of each of those.
        numbers: By place: the index of the operation among its train's.
    """

    def __init__(self, ids: Sequence[int], routes: Sequence[Sequence[Operation]]) -> None:
        self.ids, self.routes = np.array(ids, np.int64), routes
        self.zones = sorted(set(map(zone_of, ids)))
        shown_at = np.array([*range(len(ids)), *(cell for route in routes for cell in _cells_along(route))], np.int32)
        order = np.argsort(shown_at, kind="stable")
        place_numbers = np.argsort(order).tolist()
        firsts = list(accumulate(map(len, routes), initial=len(ids)))
        self.places_of = [
            place_numbers[first : first + len(route)] for first, route in zip(firsts, routes, strict=False)
        ]

        idle = [(NOWHERE, 0, Operation("", 0, 0, NEVER, [(cell, 0)], (), ()), (0, 0)) for cell in range(len(ids))]
        owned = [
            (handle, number, *each)
            for handle, route in enumerate(routes)
            for number, each in enumerate(zip(route, time_bounds(route), strict=True))
        ]
        listed = idle + owned
        handles, self.numbers, operations, bounds = zip(*map(listed.__getitem__, order.tolist()), strict=True)
        self._write_records(handles, operations, bounds)
        self.network = self._network(shown_at[order], handles, operations)

    def _write_records(
        self, handles: Sequence[int], operations: Sequence[Operation], bounds: Sequence[tuple[int, int]]
    ) -> None:
        records = self.operations = np.zeros(len(operations), OPERATION)
        records["train"], (records["rest"], records["floor"]) = handles, np.array(bounds).T
        for name in ("duration", "earliest", "latest"):
            records[name] = [getattr(each, name) for each in operations]
        for name in ("use", "cost"):
            ends = list(accumulate((len(getattr(each, f"{name}s")) for each in operations), initial=0))
            records[f"first_{name}"], records[f"end_{name}"] = ends[:-1], ends[1:]
        self.uses = np.array([use for each in operations for use in each.uses], USE)
        self.costs = np.array([tuple(cost) for each in operations for cost in each.costs], COST)

    def _network(self, cell_of: np.ndarray, handles: Sequence[int], operations: Sequence[Operation]) -> Network:
        counts = [len(each.successors) for each in operations]
        successors = np.full((len(operations), max(1, *counts)), NOWHERE, np.int32)
        successors[np.arange(successors.shape[1]) < np.array(counts)[:, None]] = [
            self.places_of[handle][after]
            for handle, each in zip(handles, operations, strict=True)
            for after in each.successors
        ]
        places, blocks = np.zeros(len(operations), PLACE), np.zeros(len(operations), BLOCK)
        places["cell"] = places["resource"] = cell_of
        places["left"] = places["forward"] = places["right"] = successors[:, 0]
        places["back"] = places["section"] = blocks["instead_of"] = NOWHERE
        places["switch"] = np.array(counts) > 1
        blocks["end_exit"] = blocks["unusual_exit"] = np.cumsum(counts)
        blocks["first_exit"] = blocks["end_exit"] - counts
        blocks["cost"] = DISTANCE_A_TICK * self.operations["duration"] + 1
        cells, edges = np.zeros(len(self.ids), CELL), np.searchsorted(cell_of, np.arange(len(self.ids) + 1))
        cells["id"], cells["first_place"], cells["end_place"] = self.ids, edges[:-1], edges[1:]
        return Network(cells, places, successors, np.ones(len(places), bool), blocks)

    @cached_property
    def links(self) -> list[tuple[int, int]]:
        """The pairs of resources that a train can hold one after the other."""
        links = set[tuple[int, int]]()
        for route in self.routes:
            for operation in route:
                held = [cell for cell, _ in operation.uses]
                links.update(pairwise(held))
                for after in operation.successors if held else ():
                    taken = [cell for cell, _ in route[after].uses if cell not in held]
                    links.update((held[-1], cell) for cell in taken[:1])
        return sorted({(min(link), max(link)) for link in links})

    def operation_at(self, place: int) -> Operation:
        return self.routes[int(self.operations["train"].item(place))][int(self.numbers[place])]

    @cached_property
    def fingerprint(self) -> str:
        unlabelled = [[operation[1:] for operation in route] for route in self.routes]
        return hashlib.sha256(repr((self.ids.tolist(), unlabelled)).encode()).hexdigest()[:32]
