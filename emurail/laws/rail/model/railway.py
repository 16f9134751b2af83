"""One world's railway: its track and trains, with their orders, plans and failures."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from emurail.language.load_context import Definition
from emurail.laws.arrays import Flags, Integers, Records
from emurail.laws.format1 import OldRule
from emurail.laws.rail.kernel.array_bundles import Railways, RailwayView
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, Dispatch, TrainState
from emurail.laws.rail.model.actual_times_log import TripLog
from emurail.laws.rail.model.arrays import Goals, RailArrays, set_times
from emurail.laws.rail.model.batch import BatchMaps, EpisodeStart, demand_key
from emurail.laws.rail.model.grid_layout import CELL_KIND, ROW, cell_id
from emurail.laws.rail.model.movement_log import MovementLog
from emurail.laws.rail.model.network import Layout
from emurail.laws.rail.model.offered_plans import OfferedPlans
from emurail.laws.rail.model.parts import (
    AUTO,
    RUN,
    Cell,
    DispatcherSeat,
    DispatchOrder,
    Station,
    TrackLocus,
    Train,
    Transition,
)
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.platforms import stopping_places
from emurail.laws.rail.model.timetable import RailSettings
from emurail.laws.rail.model.works import Works
from emurail.world.parts import NUMBERS, Element, Part, Zone, kind_of
from emurail.world.world import World


class NextJourney(NamedTuple):
    """A train's next journey, in a world with `REPEAT`."""

    trip_index: int
    shift: int  # The ticks by which the trip's times are delayed.
    held_until: int  # The tick at which its turnaround is over.
    start: int
    departure: int
    first_leg: int
    legs: Records  # A copy, with this journey's times.


class Railway(RailArrays):
    """A world's track and trains, with their orders and failures. This class names places as on a drawn map."""

    cell_class = Cell

    def __init__(
        self,
        world: World,
        settings: RailSettings,
        layout: Layout,
        fleet: Sequence[Train],
        goals: Goals,
        distances: Integers,
    ) -> None:
        super().__init__(settings, layout, [train.service for train in fleet], goals, distances)
        self.world = world
        self.fleet = fleet  # By handle.
        self.seats: Sequence[DispatcherSeat] = []
        self.passengers: Passengers | None = None  # Only a world with demand or connections has them.
        self.orders: dict[Train, DispatchOrder] = {}
        self.automatic: set[Train] = set()  # Those that obey their own controllers, though their seat is held.
        self.failures: dict[int, int] = {}  # The entries of `failed_until` that are not 0.
        self._destination_rows: dict[tuple[int, ...], int] = {}  # In `destinations`, by the places that they lead to.
        self._distances_to = lru_cache(256)(lambda places: self.network.distances([places])[0])
        self._batch: Railways | None = None
        self.routes: dict[object, Any] = {}  # The cache of `look_ahead`.
        self.columns = {field: self.trains[field] for field in self.trains.dtype.names or ()}  # Quicker to index.
        self._holders, self._resource_of = self.resources["holder"], self.network.places["resource"]
        self.arrived = 0  # How many trains are done.
        self.stations = {cell: station for station in world.parts.of_type(Station) for cell in station.platforms}
        self.owners: dict[int, TrackLocus] = dict(self.stations)  # By cell: its station or its line.
        self.definitions: list[Definition] = []  # The blocks that make no parts: STOCK, SERVICE, WORKS and so on.
        self.log = TripLog(len(fleet), len(self.legs))
        self.movements = MovementLog()
        # One object for each cell while anything refers to it, so that no change to it is lost.
        self._cells = WeakValueDictionary({cell.id: cell for cell in world.parts.of_type(Cell)})
        for cell in self._cells.values():
            cell.railway = self
        world.parts.views.append(self._part_by_id)
        world.parts.named_views.append(self._find_cell)

        self.plans = OfferedPlans(len(fleet))
        # By handle: the train for which its controller holds it. Saves keep this, and the digest leaves it out.
        self.waits_for = np.full(len(fleet), NOWHERE, np.int32)
        for handle, train in enumerate(fleet):
            train.railway, train.handle = self, handle
            world.parts.touch(train)

    def as_batch(self, tick: int | None = None) -> Railways:
        """This railway's own arrays as a batch of one, for the kernel. Its clock is the world's, unless given."""
        if self._batch is None:
            self._batch = BatchMaps([EpisodeStart(self, is_scheduled=True)]).starts
            self._batch_clock = self._batch.episodes["tick"]
            self._batch.episodes["demand_key"] = demand_key(self.world.seed)
        self._batch_clock[0] = self.world.tick if tick is None else tick
        return self._batch

    def forget_batch(self) -> None:
        """Have `as_batch` take the arrays anew, after one of them has been replaced."""
        self._batch = None

    def carry(self, passengers: Passengers) -> None:
        """Give the railway its passengers."""
        self.passengers = self.passenger_arrays = passengers
        self.forget_batch()

    def as_view(self) -> RailwayView:
        """The same arrays, for the kernel's functions that work on one world."""
        batch = self.as_batch()
        arrays = (getattr(batch, name)[0] for name in RailwayView._fields[1:])
        return RailwayView(batch.episodes, *arrays)

    def assign(self, train: Train, trip_index: int, shift: int) -> None:
        """Take a train off the map, to wait for the start of a trip whose times are delayed by `shift`."""
        self.arrived -= train.has_arrived
        train.trip_index, train.shift = trip_index, shift
        self.prepare(train.handle, trip_index, shift)
        self.log.clear(train.handle, train["first_leg"], train["last_leg"])
        self.movements.waits.pop(train.handle, None)
        self.waits_for[train.handle] = NOWHERE
        self.plans.withdraw(train.handle)
        if train in self.orders and self.orders[train].place:
            self.give_order(train, RUN)
        self.world.parts.touch(train)

    def next_journey(self, train: Train, arrival: int, place: int) -> NextJourney:
        """The journey after one that ends at this tick and place. `place` is NOWHERE if the train was withdrawn."""
        service, held_until = train.service, 0
        trip = service.trips[(train.trip_index + 1) % len(service.trips)]
        if len(service.trips) > 1 and place != NOWHERE and not OldRule.INSTANT_TURNAROUND.holds_in(self.world):
            held_until = arrival + self.settings.turnaround(self.track.reverses_between(place, trip.start))
        free = max(self.world.tick, arrival + (place != NOWHERE), held_until - 1)
        index, shift = service.after(train.trip_index, train.shift, free)
        first = self.first_leg_of(train.handle, index)
        legs = self.legs[first : first + len(trip.legs)].copy()
        set_times(legs, trip, shift)
        if held_until <= arrival + 1:  # It takes that long to come back onto the map in any case.
            held_until = 0
        return NextJourney(index, shift, held_until, trip.start, trip.departure + shift, first, legs)

    def put(self, train: Train, state: int, place: int) -> None:
        """Give a train that is off the map any state and place, and keep the count of arrivals right."""
        self.stand(train.handle, state, place)
        self.arrived += train.has_arrived

    def take_off(self, train: Train) -> None:
        """End a train's journey where it is, and free its track."""
        self._hold(train.handle, NOWHERE)
        self.put(train, TrainState.DONE, train["place"])

    def route(self, distances: Integers, place: int) -> list[int]:
        """The places of the usual quickest route from `place` to a goal, or as far as any leads towards it."""
        way = [place]
        while distances[way[-1]] and (after := self.network.next_place(distances, way[-1])) != NOWHERE:
            way.append(after)
        return way

    def are_on_map(self) -> Flags:
        """By handle: whether a train has departed and has not arrived."""
        states = self.columns["state"]
        flags: Flags = (states >= TrainState.MOVING.value) & (states != TrainState.DONE.value)
        return flags

    def on_the_line(self) -> list[Train]:
        """The trains that have departed and have not arrived."""
        return [self.fleet[handle] for handle in np.flatnonzero(self.columns["held"] != NOWHERE).tolist()]

    def holder(self, place: int) -> Train | None:
        """The train that occupies a place's resource, or None."""
        handle = self._holders.item(self._resource_of.item(place))
        return None if handle == NOWHERE else self.fleet[handle]

    def cell(self, index: int) -> Cell:
        part_id = int(self.layout.ids[index])
        if (cell := self._cells.get(part_id)) is None:
            cell = self._cells[part_id] = self.cell_class(part_id)
            cell.railway = self
        return cell

    def cells_in_use(self) -> list[Cell]:
        """The `Cell` objects that exist now. They include every cell with a name or an attribute."""
        return list(self._cells.values())

    def closed_cell(self, place: int) -> int | None:
        """The cell that keeps trains out of a place by being closed, or None."""
        return self.network.cell_of(place) if self.are_closed(self._resource_of[place]) else None

    def is_closed(self, place: int) -> bool:
        return self.closed_cell(place) is not None

    def are_closed(self, resources: Integers) -> Flags:
        """Whether each of these resources is closed, has failed, or is closed by works."""
        closed: Flags = self.resources["closed"][resources]
        return closed | (self.restrictions["closed_since"][resources] != NOWHERE) if len(self.works) else closed

    def closing_works(self, cell: int) -> Works | None:
        """The works that close a cell now."""
        now = (each for each in self.planned_works if each.start <= self.world.tick <= each.end and cell in each.cells)
        return max((each for each in now if not (each.limit or each.slowness)), key=lambda each: each.end, default=None)

    def _part_by_id(self, part_id: int) -> Part | None:
        """The cell or transition with this identifier."""
        kind = kind_of(part_id)
        index = self.track.cell(part_id + (CELL_KIND - kind) * NUMBERS)
        if index is not None and kind == CELL_KIND:
            return self.cell(index)
        if index is not None and 0 <= kind - Transition.kind < 4:
            return self.cell(index).transition(kind - Transition.kind)
        return None

    def _find_cell(self, text: str) -> Cell | None:
        """The cell that a text such as `3,14` or `valley.3,14` refers to, or None. The inverse of `cell_reference`."""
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
        return self.world.drivers.get(train)

    def holder_of(self, seat: DispatcherSeat | None) -> Element | None:
        """The person in a seat, or else the seat itself if it has a controller."""
        return seat and (self.world.drivers.get(seat) or (seat if seat.control else None))

    def in_charge(self, train: Train) -> Element | None:
        """A train's driver, or else whoever holds its dispatcher's seat, or None."""
        return self.driver(train) or self.holder_of(train.seat)

    def give_order(self, train: Train, order: DispatchOrder | None) -> None:
        """Replace a train's dispatcher's order.

        None and `AUTO` both remove it. `AUTO` also keeps a held seat from giving the train its default order, `run`.
        """
        before = self.order_of(train)
        self.automatic.discard(train)
        if order and order != AUTO:
            self.orders[train] = order
        else:
            self.orders.pop(train, None)
        if order == AUTO and self.holder_of(train.seat):
            self.automatic.add(train)
        order = self.orders.get(train)
        train["dispatch"] = Dispatch[order.verb.upper()] if order else Dispatch.NONE
        train["destination"] = self._destination_row(train, order.place) if order and order.place else NOWHERE
        if self.order_of(train) != before:
            self.world.parts.touch(train)

    def _useful_places(self, train: Train, destination: TrackLocus) -> tuple[int, ...]:
        """The places at a destination from which a train could go on to its target."""
        places = [place for cell in destination.cells for place in self.network.places_in(cell)]
        places = stopping_places(self.network, places, train.service.length)
        return tuple(place for place in places if self.distance(train["last_leg"], place) != UNREACHABLE)

    def distances_to(self, train: Train, destination: TrackLocus) -> Integers:
        """By place: the distance to where an order would send a train."""
        distances: Integers = self._distances_to(self._useful_places(train, destination))
        return distances

    def _destination_row(self, train: Train, destination: TrackLocus) -> int:
        """The row of `destinations` for an order. A new one takes a row that no train uses, or enlarges the table."""
        places = self._useful_places(train, destination)
        if places not in self._destination_rows:
            in_use = set(self.trains["destination"].tolist())
            self._destination_rows = {key: row for key, row in self._destination_rows.items() if row in in_use}
            row = next(row for row in count() if row not in in_use)
            if row == len(self.destinations):
                self.destinations = np.resize(self.destinations, (2 * row + 1, len(self.network.places)))
                self.forget_batch()
            self.destinations[row], self._destination_rows[places] = self._distances_to(places), row
        return self._destination_rows[places]

    def order_of(self, train: Train) -> DispatchOrder | None:
        return AUTO if train in self.automatic else self.orders.get(train)

    def held_for(self, train: Train) -> Train | None:
        """The train for which this one's controller is holding it, by `waits_for`, or None."""
        handle = int(self.waits_for[train.handle])
        is_held = train["state"] not in (TrainState.MOVING, TrainState.DONE) and not train["refusals"]
        obeys_controller = train not in self.orders and not self.driver(train)
        if is_held and obeys_controller and 0 <= handle < len(self.fleet) and handle != train.handle:
            return self.fleet[handle]
        return None

    def plan_of(self, train: Train) -> Records | None:
        """What is left of the route that a train's controller has offered for it, from where the train is.

        It is empty if the controller has no route for the train, and None if there is no plan that the train follows.
        """
        if train in self.orders or self.driver(train) or train.has_arrived:
            return None
        return self.plans.ahead(train.handle, train["place"], self.world.tick)

    def planned_way(self, train: Train) -> list[int]:
        plan = self.plan_of(train)
        return [] if plan is None else plan["place"].tolist()

    def taken(self) -> list[int]:
        """The handles of the trains that obey a driver or a dispatcher, and not their team."""
        return [train.handle for train in (*self.world.drivers, *self.orders) if isinstance(train, Train)]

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

    def where(self, place: int) -> str:
        """A place with its preposition, as in "at Ashby"."""
        return f"at {self.place_name(place)}"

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
        """The name of the station or cell at which a leg ends."""
        places = self.calls_in(leg)["place"]
        return self.place_name(int(places[0])) if len(places) else "nowhere"
