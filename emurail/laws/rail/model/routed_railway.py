"""A routed railway, in which each train has a graph of operations of its own: its resources and trains as parts."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import NEVER, Flags
from emurail.laws.rail.kernel.records import NOWHERE, START, UNREACHABLE, TrainState
from emurail.laws.rail.model.arrays import Goals
from emurail.laws.rail.model.parts import Cell, TrackLocus, Train, Transition
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.routed_layout import DISTANCE_A_TICK, Operation, RoutedLayout
from emurail.laws.rail.model.timetable import Leg, RailSettings, Service, Trip
from emurail.world.parts import State
from emurail.world.world import World


class Resource(Cell):
    """A piece of track that one train at a time can hold."""

    noun = "resource"
    is_view = False

    @property
    def title(self) -> str:
        return self.name or self.label

    @property
    def exits(self) -> Sequence[Transition]:
        return []

    @property
    def trains(self) -> Sequence[Train]:
        handle = self.railway.resources["holder"].item(self.index)
        return [] if handle == NOWHERE else [self.railway.fleet[handle]]


class Start(NamedTuple):
    """The start of an operation that a train has made. Starts at one time were made in the order of their turns."""

    time: int
    turn: int
    handle: int
    place: int


class RoutedTrain(Train):
    """A train that has operations."""

    railway: "RoutedRailway"

    @property
    def heading(self) -> str:
        return ""

    @property
    def operation(self) -> Operation:
        """The one that it is in, or else its first."""
        return self.railway.layout.operation_at(self.viewpoint)

    @property
    def time_left(self) -> int:
        """For how many more ticks it has to run in its operation."""
        return 0 if self["place"] == NOWHERE else self.operation.duration - self["progress"]

    @property
    def is_cancelled(self) -> bool:
        return self.has_arrived and bool(self.operation.successors)

    def is_at(self, cells: Sequence[int]) -> bool:
        return self.is_on_map and any(cell in cells for cell, _ in self.operation.uses)

    def starts(self) -> list[Start]:
        """The operations that it has started so far."""
        places = self.railway.layout.places_of[self.handle]
        made = zip(self.railway.starts[places].tolist(), places, strict=True)
        return [Start(time, turn, self.handle, place) for (time, turn), place in made if time != NOWHERE]

    def calls(self) -> list[tuple[str, int, int, int, int]]:
        """A row for each operation on track that it has started, and for those of its planned or quickest way on."""
        railway, made = self.railway, self.starts()
        times = [*(start.time for start in made), NOWHERE]
        way = railway.planned_way(self) or railway.route(railway.distances[0], self.viewpoint)
        ahead = [] if self.has_arrived else way[bool(made) :]
        rows = []
        for index, place in enumerate([*(start.place for start in made), *ahead]):
            operation = railway.layout.operation_at(place)
            if operation.uses or operation.costs:
                due = min((cost.threshold for cost in operation.costs), default=operation.earliest or NOWHERE)
                start, end = times[index : index + 2] if index < len(made) else (NOWHERE, NOWHERE)
                rows.append((railway.place_name(place), due, start, NOWHERE, end))
        return rows

    def timetable_state(self) -> object:
        return None  # The layout's fingerprint has it.

    def state(self) -> State:
        return super().state() | {"starts": [start[:2] + start[3:] for start in self.starts()]}


def _departure(route: Sequence[Operation]) -> int:
    """The earliest time at which a train can take a resource, or 0 if it uses none."""
    starts, departure = {0: route[0].earliest}, NEVER
    for number, operation in enumerate(route):
        if number in starts and operation.uses:
            departure = min(departure, starts[number])
        elif number in starts:
            for following in operation.successors:
                start = max(starts[number] + operation.duration, route[following].earliest)
                starts[following] = min(starts.get(following, NEVER), start)
    return 0 if departure == NEVER else departure


def service_of(layout: RoutedLayout, handle: int) -> Service:
    """A train's operations as a journey of one leg. It is due, and weighted, by the costs of its last operation."""
    route, places = layout.routes[handle], layout.places_of[handle]
    departure = _departure(route)
    deadline = min((cost.threshold for cost in route[-1].costs), default=NEVER)
    priority = sum(cost.rate for cost in route[-1].costs) or 1.0
    return Service(Fraction(1), (Trip(places[0], departure, (Leg((places[-1],), deadline),)),), priority=priority)


class RoutedRailway(Railway):
    """A world's resources, and the trains that have operations on them."""

    layout: RoutedLayout
    fleet: Sequence[RoutedTrain]
    cell_class = Resource

    def __init__(
        self, world: World, settings: RailSettings, layout: RoutedLayout, fleet: Sequence[RoutedTrain]
    ) -> None:
        ends = [places[-1] for places in layout.places_of]
        for handle, train in enumerate(fleet):
            train.service = service_of(layout, handle)
        goals: Goals = {
            (end,): 0 for end in ends
        }  # No two trains share a place, so one row of distances serves them all.
        super().__init__(world, settings, layout, fleet, goals, layout.network.distances([ends]))
        self.operations, self.uses, self.costs = layout.operations, layout.uses, layout.costs
        self.starts = np.full(len(layout.operations), NOWHERE, START)
        self.requests = np.zeros(1 + len(layout.operations), np.int32)
        self.legs["pace"] = 1 / DISTANCE_A_TICK
        self.trains["speed"] = 0

    def _hold(self, handle: int, holder: int) -> None:
        record = self.trains[handle]
        if TrainState(record["state"]).is_on_map_state():
            cells = [cell for cell, _ in self.layout.operation_at(record["place"]).uses]
            self.resources["holder"][cells] = holder
            record["held"] = cells[0] if cells and holder != NOWHERE else NOWHERE

    @cached_property
    def uses_track(self) -> Flags:
        """By place: whether the operation holds any resource."""
        flags: Flags = self.operations["first_use"] < self.operations["end_use"]
        return flags

    def holder(self, place: int) -> Train | None:
        """The first train that holds any of an operation's resources, other than the operation's own."""
        record = self.operations[place]
        holders = self.resources["holder"][self.uses["resource"][record["first_use"] : record["end_use"]]].tolist()
        return next((self.fleet[each] for each in holders if each not in (NOWHERE, record["train"])), None)

    def closed_cell(self, place: int) -> int | None:
        uses = self.layout.operation_at(place).uses
        return next((cell for cell, _ in uses if self.resources["closed"].item(cell)), None)

    def on_the_line(self) -> list[Train]:
        return [train for train in self.fleet if train.is_on_map]

    def all_starts(self) -> list[Start]:
        """Every start that has been made, in order."""
        return sorted(start for train in self.fleet for start in train.starts())

    def unreleased(self) -> dict[int, tuple[int, int]]:
        """The resources that are still closed behind a train, each with the time of its release and that train."""
        cells = np.flatnonzero(self.restrictions["free_from"] > self.world.tick)
        return dict(zip(cells.tolist(), self.restrictions[["free_from", "released_by"]][cells].tolist(), strict=True))

    def _useful_places(self, train: Train, destination: TrackLocus) -> tuple[int, ...]:
        own = zip(self.layout.places_of[train.handle], self.layout.routes[train.handle], strict=True)
        places = (place for place, operation in own if any(cell in destination.cells for cell, _ in operation.uses))
        return tuple(place for place in places if self.distance(train["last_leg"], place) != UNREACHABLE)

    def _part_by_id(self, part_id: int) -> None:
        return None  # Every resource is a part of its own.

    def _find_cell(self, text: str) -> None:
        return None

    def cell_reference(self, cell: int, home: object = None) -> str:
        return self.world.parts.reference(self.cell(cell))

    def cell_name(self, cell: int) -> str:
        return self.cell(cell).title
