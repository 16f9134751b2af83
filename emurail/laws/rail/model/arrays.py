"""The arrays that hold a railway's state, built from its track and timetable. They do not depend on a `World`."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np

from emurail.errors import EmurailError
from emurail.laws.arrays import NEVER, Integers, Record, Records
from emurail.laws.rail.kernel.array_bundles import PASSENGERS, TRAFFIC
from emurail.laws.rail.kernel.records import (
    BODY,
    CALL,
    COST,
    LEG,
    METRE,
    NOWHERE,
    OPERATION,
    RESOURCE,
    RESTRICTION,
    RULES,
    START,
    TRAIN,
    USE,
    Move,
    Order,
    TrainState,
)
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.network import Layout
from emurail.laws.rail.model.passengers import PassengerArrays
from emurail.laws.rail.model.timetable import SHORTEST_CALL, Breakdowns, RailSettings, Service, Trip
from emurail.laws.rail.model.works import Works, works_records

Goals = dict[tuple[int, ...], int]  # The row in the table of distances of each set of places.


def fault_rate(rate: Fraction, lengths: Breakdowns) -> tuple[int, int, int]:
    """Convert a rate and the range of durations to the fields of a `FAULT_RATE` record."""
    return int(-math.expm1(-rate) * 2**53), lengths.shortest, lengths.longest


def measure_goals(track: GridLayout, services: Sequence[Service]) -> tuple[Goals, Integers]:
    """Build the table of distances to the end of every leg. Returns each goal's row, and the table."""
    ends = {leg.places: None for service in services for trip in service.trips for leg in trip.legs}
    return {places: row for row, places in enumerate(ends)}, track.network.distances(list(ends))


def without_repeated_calls(legs: Records) -> Records:
    """A copy of the legs in which one halt serves every call at a station, as in Flatland."""
    legs = legs.copy()
    legs["repeats"], legs["is_repeated"] = 0, False
    return legs


def set_times(legs: Records, trip: Trip, shift: int) -> None:
    """Copy a trip's deadlines and departures, delayed by `shift`, into the first records of `legs`."""
    own = legs[: len(trip.legs)]
    own["deadline"] = [min(leg.deadline + shift, NEVER) for leg in trip.legs]
    own["departure"] = [leg.departure + shift for leg in trip.legs]


def no_restrictions(count: int) -> Records:
    """So many `RESTRICTION` records that restrict nothing."""
    restrictions = np.zeros(count, RESTRICTION)
    restrictions["closed_since"] = NOWHERE
    return restrictions


class RailArrays:
    """The records of one railway's trains, legs, calls and resources, as the kernel uses them.

    Each train starts off the map, waiting for its first trip.
    """

    def __init__(
        self, settings: RailSettings, layout: Layout, services: Sequence[Service], goals: Goals, distances: Integers
    ) -> None:
        self.layout, self.network = layout, layout.network
        self.is_described = not isinstance(layout, GridLayout)
        self.adopt(settings)
        self.services = list(services)  # By handle.
        self.distances = distances
        self.resources = np.zeros(self.network.resource_count, RESOURCE)
        self.resources["holder"] = self.resources["winner"] = NOWHERE
        self.reopening = np.zeros(len(self.resources), np.int64)  # The tick, for one that is closed; or NEVER.
        self.trains = np.zeros(len(services), TRAIN)
        self.trains["claim"] = self.trains["held"] = self.trains["destination"] = NOWHERE
        has_lengths = any(each.stock.length if each.stock else each.length > 1 for each in services)
        self.bodies = np.zeros(len(services) if has_lengths else 0, BODY)
        self.passenger_arrays = PassengerArrays()
        self.failed_until = np.zeros(len(self.network.cells), np.int64)  # By cell: the tick of its repair, or 0.
        self.destinations = np.zeros((0, len(self.network.places)), np.int32)  # Distances, for orders with a place.
        self.restrictions = no_restrictions(len(self.resources) if self.is_described else 0)
        self.plan_works([])
        # A routed railway replaces these.
        self.operations, self.uses, self.costs = np.zeros(0, OPERATION), np.zeros(0, USE), np.zeros(0, COST)
        self.starts, self.requests = np.zeros(0, START), np.zeros(1, np.int32)
        self.formed_by = np.full(len(services), NOWHERE, np.int32)  # By handle: the trip whose train it takes over.
        for handle, service in enumerate(services):
            if service.forms is not None:
                self.formed_by[service.forms] = handle
        self._lay_out_legs(goals)
        for handle in range(len(services)):
            self.prepare(handle, 0, 0)

    @property
    def track(self) -> GridLayout:
        """The drawn track. Raises `EmurailError` on described lines."""
        if not isinstance(self.layout, GridLayout):
            raise EmurailError("this needs a railway that is drawn on a grid, and this one is not")
        return self.layout

    def plan_works(self, works: Sequence[Works]) -> None:
        """Set the planned works. That has to be done before anything slows the track."""
        self.planned_works, self.works = works, works_records(self.network, works)
        if works and not len(self.restrictions):
            self.restrictions = no_restrictions(len(self.resources))

    def adopt(self, settings: RailSettings) -> None:
        """Switch to new settings. A train's acceleration and braking change only at its next `set_motion`."""
        self.settings, self.rules = settings, np.zeros(1, RULES)
        fields = {
            "is_described": self.is_described,
            "is_routed": settings.is_routed,
            "in_turn": settings.in_turn,
            "interlock": settings.interlock,
            "reversing": settings.reversing or 0,
            "breakdowns": fault_rate(settings.breakdowns.rate, settings.breakdowns),
            "departure_delays": fault_rate(settings.departure_delays.rate, settings.departure_delays),
            "first_departure_delay": settings.departure_delays.first,
            "failures": fault_rate(settings.failures.rate, settings.failures),
            "switch_failures": fault_rate(settings.failures.switch_rate, settings.failures),
            "passenger_delay": float(settings.passenger_delay),
            "stranded": settings.stranded_ticks,
            "repeats": settings.repeat,
            "daily_tick": settings.tick_seconds if settings.repeat and self.is_described else 0,
            **{name: float(factor) for name, factor in settings.factors.items()},
        }
        for name, value in fields.items():
            self.rules[name] = value

    def in_order_of_running(self) -> list[int]:
        """The handles, in an order in which each trip comes straight after the one that forms it."""
        order = []
        for first in np.flatnonzero(self.formed_by == NOWHERE).tolist():
            order.append(first)
            while (following := self.services[order[-1]].forms) is not None:
                order.append(following)
        return order

    def _lay_out_legs(self, goals: Goals) -> None:
        """Allocate records for the legs of all trips, so that nothing has to move when a train changes trip."""
        handles = self.in_order_of_running()
        services = [self.services[handle] for handle in handles]
        legs = [leg for service in services for trip in service.trips for leg in trip.legs]
        counts = [sum(len(trip.legs) for trip in service.trips) for service in services]
        self._first_legs = dict(zip(handles, accumulate(counts, initial=0), strict=False))
        self.legs = np.zeros(len(legs), LEG)
        self.legs["goal"] = [goals[leg.places] for leg in legs]
        self.legs["dwell"] = [self.settings.dwell if leg.dwell is None else leg.dwell for leg in legs]
        self.legs["weight"] = np.repeat([service.priority for service in services], counts)
        self.legs["train_length"] = np.repeat([service.length for service in services], counts)
        self.legs["forms"] = NOWHERE
        ends = [leg.places[:1] if self.is_described else leg.places for leg in legs]  # Any platform serves one call.
        bounds = list(accumulate(map(len, ends), initial=0))
        self.legs["first_call"], self.legs["end_call"] = bounds[:-1], bounds[1:]
        self.calls = np.zeros(bounds[-1], CALL)
        self.calls["place"] = [place for places in ends for place in places]
        if self.is_described and not self.settings.is_routed:
            self._describe_legs(services)
            return
        first = 0
        for trip in (trip for service in services for trip in service.trips):
            if len(trip.legs) > 2:
                self._link_repeated_calls(trip, first)
            first += len(trip.legs)

    def _describe_legs(self, services: Sequence[Service]) -> None:
        """Fill in the fields of the legs that only described lines use."""
        rows, settings = [], self.settings
        for service in services:
            (trip,), stock = service.trips, service.stock
            departure: int | None = trip.departure
            for leg in trip.legs:
                assert stock and leg.run
                station, places, distance, ticks, lost, slowest = leg.run
                is_last, early, stretch = leg is trip.legs[-1], 0, 0.0
                if settings.run_to_time and departure is not None and leg.deadline != NEVER:
                    early = (
                        0 if is_last else max(0, SHORTEST_CALL // settings.tick_seconds - leg.departure + leg.deadline)
                    )
                    stretch = max(slowest, (leg.deadline - early - lost - departure) / distance)
                forms = service.forms if is_last and service.forms is not None else NOWHERE
                route = station, forms, places, distance, early, stretch
                rows.append((*route, stock.length, stock.top_speed, ticks / distance, lost))
                departure = leg.departure or None
        names = (
            "station",
            "forms",
            "places",
            "distance",
            "early",
            "stretch",
            "train_length",
            "top_speed",
            "pace",
            "lost",
        )
        for name, column in zip(names, zip(*rows, strict=True), strict=False):
            self.legs[name] = column

    def _link_repeated_calls(self, trip: Trip, first: int) -> None:
        """Mark the legs of a trip that call at the same station more than once."""
        last_call: dict[int, int] = {}  # The latest leg so far that can end at each place.
        for index, leg in enumerate(trip.legs[:-1], start=first):
            if earlier := {last_call[place] for place in leg.places if place in last_call}:
                self.legs["repeats"][index] = index - max(earlier)
                self.legs["is_repeated"][list(earlier)] = True
            last_call |= dict.fromkeys(leg.places, index)

    def first_leg_of(self, handle: int, trip_index: int) -> int:
        earlier = self.services[handle].trips[:trip_index]
        return self._first_legs[handle] + sum(len(trip.legs) for trip in earlier)

    def prepare(self, handle: int, trip_index: int, shift: int) -> None:
        """Take a train off the map, to wait for the start of a trip whose times are delayed by `shift`."""
        service, record = self.services[handle], self.trains[handle]
        self._hold(handle, NOWHERE)
        trip, first = service.trips[trip_index], self.first_leg_of(handle, trip_index)
        record["first_leg"], record["leg"], record["last_leg"] = first, first, first + len(trip.legs) - 1
        record["start"] = trip.start
        self._set_times(record, trip, shift)
        record["state"], record["place"], record["entered"], record["waited"] = TrainState.WAITING, NOWHERE, 0, 0
        record["order"], record["points"], record["held_until"] = Order.NONE, Move.NOTHING, 0
        record["refusals"], record["awaits_train"] = 0, self.formed_by[handle] != NOWHERE
        self.set_motion(handle, Fraction(0) if self.is_described else service.speed, Fraction(0))
        if len(trip.legs) > 1:
            for field in ("served", "visited", "late", "early"):
                self.calls_of(handle)[field] = 0

    def _set_times(self, record: Record, trip: Trip, shift: int) -> None:
        record["departure"] = trip.departure + shift
        set_times(self.legs[record["first_leg"] :], trip, shift)

    def retime(self, handle: int, service: Service) -> None:
        """Replace the service of a train on its first trip with one that differs only in its times."""
        self.services[handle] = service
        self._set_times(self.trains[handle], service.trips[0], 0)

    def set_motion(self, handle: int, speed: Fraction, progress: Fraction) -> None:
        """Set a train's speed and its progress through its cell, choosing a `unit` in which all are whole numbers."""
        settings, top, record = self.settings, self.services[handle].speed, self.trains[handle]
        if stock := self.services[handle].stock:
            record["unit"], record["speed"], record["progress"] = METRE, int(speed * METRE), int(progress * METRE)
            record["top_speed"], record["acceleration"], record["braking"] = *stock[:2], -stock.braking
            return
        unit = record["unit"] = settings.unit(top, speed, progress)
        record["jammed"] = False  # With another acceleration it might creep on.
        amounts = {"top_speed": top, "acceleration": settings.acceleration, "braking": -settings.braking}
        for field, amount in (amounts | {"speed": speed, "progress": progress}).items():
            record[field] = amount.numerator * unit // amount.denominator

    def stand(self, handle: int, state: int, place: int) -> None:
        """Give a train that is off the map any state and place."""
        self.trains[handle]["state"], self.trains[handle]["place"] = state, place
        self._hold(handle, handle)

    def _hold(self, handle: int, holder: int) -> None:
        record = self.trains[handle]
        if TrainState(record["state"]).is_on_map_state():
            resource = self.network.places["resource"][record["place"]]
            self.resources["holder"][resource], record["held"] = holder, NOWHERE if holder == NOWHERE else resource
        if holder == NOWHERE and (body := self.body_of(handle)):
            self.resources["holder"][self.network.places["resource"][body]] = NOWHERE
            self.bodies["count"][handle] = 0

    def lay_body(self, handle: int, places: Sequence[int]) -> None:
        """Put the body of a train that is on the map onto some empty places."""
        self.bodies["count"][handle], self.bodies["places"][handle, : len(places)] = len(places), places
        self.resources["holder"][self.network.places["resource"][list(places)]] = handle

    def body_of(self, handle: int) -> list[int]:
        """The places that a train covers behind its head, the nearest first."""
        count = self.bodies["count"].item(handle) if len(self.bodies) else 0
        return self.bodies["places"][handle, :count].tolist() if count else []

    def needed_body(self, handle: int, body: Sequence[int], under_head: int) -> list[int]:
        """As much of a body as a train needs, if its head's place holds `under_head` cells or metres of it."""
        rooms = self.network.blocks["room"][list(body)].tolist() if self.is_described else [1] * len(body)
        length, covered = self.legs["train_length"][self.trains["leg"][handle]], accumulate(rooms, initial=under_head)
        return [place for place, ahead in zip(body, covered, strict=False) if ahead < length]

    def lasting_body_of(self, handle: int) -> list[int]:
        """The part of a train's body that it keeps until it enters another place, as `lasting_count` has it."""
        if (body := self.body_of(handle)) and self.is_described:
            return self.needed_body(handle, body, int(self.network.blocks["room"][self.trains["place"][handle]]))
        return body

    def calls_of(self, handle: int) -> Records:
        """The `CALL` records of the stops on a train's current trip."""
        record, firsts = self.trains[handle], self.legs["first_call"]
        return self.calls[firsts[record["first_leg"]] : firsts[record["last_leg"]]]

    def calls_in(self, leg: int) -> Records:
        """The `CALL` records of the places at which a leg may end."""
        return self.calls[self.legs[leg]["first_call"] : self.legs[leg]["end_call"]]

    def is_served(self, leg: int) -> bool:
        """Whether its train has halted at the stop that a leg ends at."""
        return bool(self.calls_in(leg)["served"].any())

    def changing_arrays(self) -> dict[str, Records]:
        """The arrays that a batch has a row of for each world, by their names there."""
        passengers = {name: getattr(self.passenger_arrays, name) for name in PASSENGERS}
        return {name: getattr(self, name) for name in TRAFFIC} | passengers

    def viewpoints(self) -> Integers:
        return viewpoints(self.trains)

    def due_out(self) -> Integers:
        """The handles of the trains that have not departed, the next to go first."""
        waiting = np.flatnonzero(self.trains["state"] < TrainState.MOVING.value)
        return waiting[np.argsort(self.trains["departure"][waiting], kind="stable")]

    def distance(self, leg: int, place: int) -> int:
        """The distance from a place to the end of a leg, or UNREACHABLE."""
        return int(self.distances[self.legs[leg]["goal"], place])


def viewpoints(trains: Records) -> Integers:
    """Each train's place, or its start until it has one."""
    return np.where(trains["place"] == NOWHERE, trains["start"], trains["place"])
