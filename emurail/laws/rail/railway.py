"""One world's track and trains, as parts over the arrays that the kernel works on."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import count
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from emurail.laws.arrays import Integers, Records
from emurail.laws.format1 import OldRule
from emurail.laws.rail.batching import Maps, Start
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, Dispatch, TrainState
from emurail.laws.rail.kernel.state import Railways, RailwayView
from emurail.laws.rail.parts import AUTO, RUN, Cell, Desk, Instruction, Station, Train, track_part
from emurail.laws.rail.stock import Goals, Stock, set_times
from emurail.laws.rail.timetable import Settings
from emurail.laws.rail.track import ROW, GridLayout, cell_id
from emurail.world.parts import Element, Zone
from emurail.world.world import World

if TYPE_CHECKING:
    from emurail.laws.rail.outlook import Route


class Journey(NamedTuple):
    """A train's next journey, under repetition."""

    working: int
    shift: int  # By how much the working's times are moved.
    held_until: int  # The tick at which its turnaround is over.
    start: int
    departure: int
    first_leg: int
    legs: Records  # A copy, with this journey's times.


class Railway(Stock):
    """A world's track and trains, with their orders and failures."""

    def __init__(
        self,
        world: World,
        settings: Settings,
        track: GridLayout,
        fleet: Sequence[Train],
        goals: Goals,
        distances: Integers,
    ) -> None:
        super().__init__(settings, track, [train.service for train in fleet], goals, distances)
        self.world = world
        self.fleet = fleet  # By handle.
        self.desks = world.parts.of_type(Desk)
        self.orders: dict[Train, Instruction] = {}
        self.automatic: set[Train] = set()  # Those that obey their own controllers, though their seat is held.
        self.failures: dict[int, int] = {}  # The entries of `failed_until` that are not 0.
        self._destination_rows: dict[tuple[int, ...], int] = {}  # In `destinations`, by the places that they lead to.
        self._distances_to = lru_cache(256)(lambda places: self.network.distances([places])[0])
        self._batch: Railways | None = None
        self.routes: dict[object, Route] = {}  # What `look_ahead` remembers.
        self.columns = {field: self.trains[field] for field in self.trains.dtype.names or ()}  # Quicker to index.
        self._holders, self._resource_of = self.resources["holder"], self.network.places["resource"]
        self.arrived = 0  # How many trains are done.
        self.stations = {cell: station for station in world.parts.of_type(Station) for cell in station.platforms}
        # One object for each cell while anything refers to it, so that no change to it is lost.
        self._cells = WeakValueDictionary({cell.id: cell for cell in world.parts.of_type(Cell)})
        for cell in self._cells.values():
            cell.railway = self
        world.parts.views.append(partial(track_part, self))
        world.parts.named_views.append(self._cell_called)

        # By handle: the train for which its controller holds it. Saves keep this, and the digest leaves it out.
        self.waits_for = np.full(len(fleet), NOWHERE, np.int32)
        for handle, train in enumerate(fleet):
            train.railway, train.handle = self, handle
            world.parts.touch(train)

    def as_batch(self) -> Railways:
        """This railway's own arrays as a batch of one, for the kernel, with its clock set to the world's."""
        if self._batch is None:
            self._batch = Maps([Start(self, is_scheduled=True)]).starts
        self._batch.episodes["tick"] = self.world.tick
        return self._batch

    def as_view(self) -> RailwayView:
        """The same arrays, for the kernel's functions that work on one world."""
        batch = self.as_batch()
        arrays = (getattr(batch, name)[0] for name in RailwayView._fields[1:])
        return RailwayView(batch.episodes, *arrays)

    def assign(self, train: Train, working_index: int, shift: int) -> None:
        """Take a train off the map, to wait for the start of a working."""
        self.arrived -= train.has_arrived
        train.working, train.shift = working_index, shift
        self.prepare(train.handle, working_index, shift)
        self.waits_for[train.handle] = NOWHERE
        if train in self.orders and self.orders[train].place:
            self.give_order(train, RUN)
        self.world.parts.touch(train)

    def next_journey(self, train: Train, arrival: int, place: int) -> Journey:
        """What follows a journey that ends at this tick and place. `place` is NOWHERE if the train was hauled off."""
        service, held_until = train.service, 0
        working = service.workings[(train.working + 1) % len(service.workings)]
        if len(service.workings) > 1 and place != NOWHERE and not OldRule.INSTANT_TURNAROUND.holds_in(self.world):
            held_until = arrival + self.settings.turnaround(self.track.reverses_between(place, working.start))
        free = max(self.world.tick, arrival + (place != NOWHERE), held_until - 1)
        index, shift = service.after(train.working, train.shift, free)
        first = self.first_leg_of(train.handle, index)
        legs = self.legs[first : first + len(working.legs)].copy()
        set_times(legs, working, shift)
        held_until *= held_until > arrival + 1  # It takes that long to come back onto the map in any case.
        return Journey(index, shift, held_until, working.start, working.departure + shift, first, legs)

    def put(self, train: Train, state: int, place: int) -> None:
        self.stand(train.handle, state, place)
        self.arrived += train.has_arrived

    def holder(self, place: int) -> Train | None:
        """The train that keeps others out of a place."""
        handle = self._holders.item(self._resource_of.item(place))
        return None if handle == NOWHERE else self.fleet[handle]

    def cell(self, index: int) -> Cell:
        part_id = int(self.track.ids[index])
        if (cell := self._cells.get(part_id)) is None:
            cell = self._cells[part_id] = Cell(part_id)
            cell.railway = self
        return cell

    def cells_in_use(self) -> list[Cell]:
        """Among them are all that have a name or an attribute."""
        return list(self._cells.values())

    def is_closed(self, place: int) -> bool:
        return bool(self.resources["closed"][self.network.places["resource"][place]])

    def _cell_called(self, text: str) -> Cell | None:
        """The cell that `cell_reference` gives this text for."""
        found = re.fullmatch(r"(?:(.+)\.)?([0-9]{1,4}),([0-9]{1,4})", text)
        if not found or not (found[1] or len(self.track.sizes) == 1) or max(int(found[2]), int(found[3])) >= ROW:
            return None
        zone = self.world.parts.find_zone(found[1]).number if found[1] else min(self.track.sizes)
        index = self.track.cell(cell_id(zone, int(found[2]), int(found[3])))
        return None if index is None else self.cell(index)

    def train_of(self, element: Element) -> Train | None:
        """The train that an element is, or sits in."""
        container = element if isinstance(element, Train) else getattr(element.held_by, "container", None)
        return container if isinstance(container, Train) else None

    def driver(self, train: Train) -> Element | None:
        return self.world.operators.get(train)

    def holder_of(self, desk: Desk | None) -> Element | None:
        """The person in a seat, or else the seat itself if it has a controller."""
        return desk and (self.world.operators.get(desk) or (desk if desk.control else None))

    def in_charge(self, train: Train) -> Element | None:
        """Its driver, or else whoever holds its seat."""
        return self.driver(train) or self.holder_of(train.desk)

    def give_order(self, train: Train, order: Instruction | None) -> None:
        """Replace a train's order. None takes it away, and so does `auto`, which also lasts while its seat is held."""
        before = self.order_of(train)
        self.automatic.discard(train)
        if order and order != AUTO:
            self.orders[train] = order
        else:
            self.orders.pop(train, None)
        if order == AUTO and self.holder_of(train.desk):
            self.automatic.add(train)
        order = self.orders.get(train)
        train["dispatch"] = Dispatch[order.verb.upper()] if order else Dispatch.NONE
        train["destination"] = self._destination_row(train, order.place) if order and order.place else NOWHERE
        if self.order_of(train) != before:
            self.world.parts.touch(train)

    def _useful_places(self, train: Train, destination: Cell | Station) -> tuple[int, ...]:
        """The places at a destination from which a train could go on to its target."""
        places = (place for cell in destination.cells for place in self.network.places_in(cell))
        return tuple(place for place in places if self.distance(train["last_leg"], place) != UNREACHABLE)

    def distances_to(self, train: Train, destination: Cell | Station) -> Integers:
        """By place: the fewest moves to where an order would send a train."""
        distances: Integers = self._distances_to(self._useful_places(train, destination))
        return distances

    def _destination_row(self, train: Train, destination: Cell | Station) -> int:
        """The row of `destinations` for an order. A new one takes a row that no train uses, or enlarges the table."""
        places = self._useful_places(train, destination)
        if places not in self._destination_rows:
            in_use = set(self.trains["destination"].tolist())
            self._destination_rows = {key: row for key, row in self._destination_rows.items() if row in in_use}
            row = next(row for row in count() if row not in in_use)
            if row == len(self.destinations):
                self.destinations = np.resize(self.destinations, (2 * row + 1, len(self.network.places)))
                self._batch = None
            self.destinations[row], self._destination_rows[places] = self._distances_to(places), row
        return self._destination_rows[places]

    def order_of(self, train: Train) -> Instruction | None:
        return AUTO if train in self.automatic else self.orders.get(train)

    def held_for(self, train: Train) -> Train | None:
        """The train for which a controller says that it holds this one."""
        handle = int(self.waits_for[train.handle])
        is_held = train["state"] not in (TrainState.MOVING, TrainState.DONE) and not train["refusals"]
        obeys_controller = train not in self.orders and not self.driver(train)
        if is_held and obeys_controller and 0 <= handle < len(self.fleet) and handle != train.handle:
            return self.fleet[handle]
        return None

    def taken(self) -> list[int]:
        """The handles of the trains that obey a driver or a dispatcher, and not their team."""
        return [train.handle for train in (*self.world.operators, *self.orders) if isinstance(train, Train)]

    def cell_name(self, cell: int) -> str:
        """A cell as prose calls it: by its station, its name, or its row and column."""
        if cell in self.stations:
            return self.stations[cell].title
        part = self.cell(cell)
        if part.name or part.label or len(self.track.sizes) == 1:
            return part.title
        return f"{part.title} in {self.world.parts.zone(part).title}"

    def place_name(self, place: int) -> str:
        """The name of the cell that a place lies in."""
        return self.cell_name(self.network.cell_of(place))

    def station_at(self, place: int) -> Station | None:
        """The station that has a platform at a place."""
        return self.stations.get(self.network.cell_of(place))

    def cells_of_leg(self, leg: int) -> list[int]:
        """The cells at which a leg may end."""
        return list(dict.fromkeys(self.network.cells_of(self.calls_in(leg)["place"]).tolist()))

    def cell_reference(self, cell: int, home: Zone | None = None) -> str:
        """A cell as files give it: `row,column`, after its zone unless that is `home` or has the only map."""
        zone = self.world.parts.zones[self.track.zone(cell)]
        prefix = "" if zone is home or len(self.track.sizes) == 1 else f"{zone.label}."
        return "{}{},{}".format(prefix, *self.track.position(cell))

    def leg_name(self, leg: int) -> str:
        places = self.calls_in(leg)["place"]
        return self.place_name(int(places[0])) if len(places) else "nowhere"
