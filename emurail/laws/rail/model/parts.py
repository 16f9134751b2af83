"""A railway's cells, stations, trains and seats as parts of the world, and the orders that trains can have.

Cells and trains are views of the arrays that the kernel works on.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from emurail.language.units import Quantity
from emurail.laws.arrays import NEVER, Record
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.model.grid_layout import CELL_KIND, ROW, CellSide, heading_of
from emurail.laws.rail.model.tiles import HEADINGS
from emurail.laws.rail.model.timetable import Service
from emurail.world.parts import NUMBERS, Element, Exit, Locus, Part, State, Zone, identifier, zone_of

if TYPE_CHECKING:
    from emurail.laws.rail.model.railway import Railway

CAB_SEATS = 4
VERBS_WITH_PLACE = ("siding", "route")
VERBS = ("run", "hold", *VERBS_WITH_PLACE, "auto")  # Of a dispatcher.


def only_given(**facts: object) -> State:
    """Those of some facts that are not None, 0 or empty. Facts that few worlds have then leave other digests alone."""
    return {name: fact for name, fact in facts.items() if fact}


class TrackLocus(Locus):
    """The base class of the parts that are made of track: cells, stations and lines."""

    noun = "cell, station or line"

    @property
    def cells(self) -> tuple[int, ...]:
        """Its cells, by index."""
        raise NotImplementedError

    @property
    def failing_cells(self) -> tuple[int, ...]:
        """The cells that a failure of the whole part is on."""
        return self.cells


class Cell(TrackLocus):
    """A square of track, as a part of the world.

    Only cells with a label, a name or attributes are stored. The rest are made on demand.
    """

    kind = CELL_KIND
    noun = "cell"
    open_to_all = False
    has_standing_room = True
    is_view = True
    railway: "Railway"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cell) and other.id == self.id

    def __hash__(self) -> int:
        return self.id

    @property
    def position(self) -> tuple[int, int]:
        return divmod(self.id % NUMBERS, ROW)

    @property
    def index(self) -> int:
        index = self.railway.layout.cell(self.id)
        assert index is not None
        return index

    @property
    def title(self) -> str:
        return self.name or self.label or "{},{}".format(*self.position)

    @property
    def elements(self) -> Sequence[Element]:
        """The people who stand beside the line here, and the trains on it. People block no train."""
        return [*super().elements, *self.trains]

    @property
    def cells(self) -> tuple[int, ...]:
        return (self.index,)

    @property
    def trains(self) -> "Sequence[Train]":
        holders = {self.railway.holder(place) for place in self.railway.network.places_in(self.index)}
        return sorted((train for train in holders if train), key=lambda train: train.id)

    @property
    def exits(self) -> "Sequence[Transition]":
        ways = (self.transition(side) for side in range(4))
        return [way for way in ways if way]

    def transition(self, side: int) -> "Transition | None":
        """The way out of this cell by one side, or None if no track leaves there."""
        exits = self.railway.track.exits[self.railway.network.place_range(self.index), side].tolist()
        if max(exits) == NOWHERE:
            return None
        way = Transition(identifier(zone_of(self.id), Transition.kind + side, self.id % NUMBERS), name=HEADINGS[side])
        way.origin, way.destination = self, self.railway.cell(self.railway.network.cell_of(max(exits)))
        way.headings = tuple(HEADINGS[heading] for heading, place in enumerate(exits) if place != NOWHERE)
        return way


class Transition(Exit):
    """The way out of a cell by one side, for trains with certain headings."""

    kind = 10  # And the next three: one kind for each side.
    noun = "transition"
    headings: tuple[str, ...]


class TrackExit(Part):
    """An exit that carries track from one cell to another, both ways."""

    kind = 7
    noun = "track exit"
    ends: tuple[CellSide, CellSide]


class Station(TrackLocus):
    """A location whose platforms are cells of track."""

    kind = 5
    noun = "station"
    is_landmark = True
    platforms: tuple[int, ...] = ()  # Cells, by index.
    coordinates: tuple[float, float] | None = None  # Latitude and longitude.
    lengths: Sequence[Quantity] = ()  # On described lines: one for all of its platforms, or one for each.
    transfer: int = 0  # The ticks that passengers need to change trains.

    @property
    def cells(self) -> tuple[int, ...]:
        return self.platforms

    def state(self) -> State:
        return (
            super().state() | {"platforms": self.platforms, "at": self.coordinates} | only_given(transfer=self.transfer)
        )


class DispatchOrder(NamedTuple):
    """A dispatcher's order."""

    verb: str
    place: TrackLocus | None = None

    def __str__(self) -> str:
        return f"{self.verb} {self.place.title}" if self.place else self.verb


ALL = "all"  # In place of a train: all of a seat's, or of a railway's.
RUN = DispatchOrder("run")
AUTO = DispatchOrder("auto")  # The train obeys its own controller again.


class Train(Element):
    """A train, as an element of the world.

    The state that changes every tick is in its `record`, whose fields `train["name"]` reads and writes. The state that
    changes once a journey is in ordinary attributes.
    """

    kind = 6
    noun = "train"
    fixed = True
    railway: "Railway"
    handle: int
    service: Service
    trip_index = 0  # Which of the service's trips it is on.
    shift = 0  # The ticks by which that trip's times are delayed.
    seat: "DispatcherSeat | None" = None
    boarded_at: Locus | None = None  # Where its driver came from.

    def make_cab(self) -> None:
        self.make_container(CAB_SEATS)
        assert self.inside
        self.inside.name = f"the cab of {self.title}"

    @property
    def record(self) -> Record:
        return self.railway.trains[self.handle]

    def __getitem__(self, field: str) -> int:
        return int(self.railway.columns[field].item(self.handle))

    def __setitem__(self, field: str, value: int) -> None:
        self.railway.columns[field][self.handle] = value

    @property
    def is_on_map(self) -> bool:
        return TrainState.MOVING <= self["state"] <= TrainState.MALFUNCTION

    @property
    def has_arrived(self) -> bool:
        return self["state"] == TrainState.DONE

    @property
    def is_cancelled(self) -> bool:
        """Whether it has ended short of its target. On a drawn map it cannot."""
        return False

    @property
    def is_done(self) -> bool:
        return self.has_arrived

    @property
    def viewpoint(self) -> int:
        """Its place, or its starting place if it has not departed."""
        return self["start"] if self["place"] == NOWHERE else self["place"]

    @property
    def cell_index(self) -> int:
        """The cell that it is in, or in which it starts."""
        return self.railway.network.cell_of(self.viewpoint)

    @property
    def body(self) -> list[int]:
        """The places that it covers behind its head, the nearest first."""
        return self.railway.body_of(self.handle)

    @property
    def covered_cells(self) -> list[int]:
        """The cells under it, from its head to its tail. Empty unless it is on the map."""
        return self.railway.network.cells_of([self["place"], *self.body]).tolist() if self.is_on_map else []

    def is_at(self, cells: Sequence[int]) -> bool:
        """Whether it is on the map, in one of some cells."""
        return self.is_on_map and self.cell_index in cells

    @property
    def is_standing(self) -> bool:
        """Whether it is on the map, and stopped or broken."""
        return self.is_on_map and self["state"] != TrainState.MOVING

    @property
    def journeys(self) -> int:
        """How many journeys it has finished."""
        return self["journeys"]

    @property
    def on_time(self) -> int:
        """How many journeys it has finished by their deadlines."""
        return self["on_time"]

    @property
    def location(self) -> Cell | None:
        return self.railway.cell(self.cell_index) if self.is_on_map else None

    @property
    def way_back(self) -> Locus | None:
        """Where its driver boarded from, or None if that was inside something that no longer exists."""
        container = self.boarded_at.container if self.boarded_at else None
        return self.boarded_at if container is None or self.railway.world.parts.holds(container) else None

    @property
    def heading(self) -> str:
        return HEADINGS[heading_of(self.viewpoint)]

    @property
    def speed(self) -> Fraction:
        return Fraction(self["speed"], self["unit"])

    @property
    def progress(self) -> Fraction:
        return Fraction(self["progress"], self["unit"])

    @property
    def score(self) -> float:
        return float(self.record["score"])

    @score.setter
    def score(self, score: float) -> None:
        self.record["score"] = score

    @property
    def deadline(self) -> int:
        return int(self.railway.legs["deadline"][self["last_leg"]])

    @property
    def lateness(self) -> int:
        return max(0, (self["entered"] if self.has_arrived else self.railway.world.tick) - self.deadline)

    @property
    def unserved_stops(self) -> list[int]:
        """The legs of this journey at whose stops it has not halted."""
        return [leg for leg in range(self["first_leg"], self["last_leg"]) if not self.railway.is_served(leg)]

    @property
    def wanted(self) -> int | None:
        """The place that it is trying to enter and has been refused, or None."""
        return self["wanted"] if self["refusals"] else None

    @property
    def slowness(self) -> int:
        """Its own slowness or that of the track under it, whichever is higher."""
        resource = self.railway.network.places["resource"][self.viewpoint]
        return max(self["slowness"], int(self.railway.resources["slowness"][resource]))

    @property
    def downtime(self) -> int:
        """For how many of the coming ticks it will be broken."""
        return max(0, self["broken_until"] - self.railway.world.tick - 1)

    def calls(self) -> list[tuple[str, int, int, int, int]]:
        """Each station of its journey, with the booked and the actual arrival and departure, or NOWHERE for none."""
        railway, log, last = self.railway, self.railway.log, self["last_leg"]
        rows = [(railway.place_name(self["start"]), NOWHERE, NOWHERE, self["departure"], log.starts.item(self.handle))]
        for leg, booked in enumerate(self.service.trips[self.trip_index].legs, self["first_leg"]):
            due = NOWHERE if booked.deadline == NEVER else booked.deadline + self.shift
            if leg == last:
                arrival = self["entered"] if self.has_arrived and not self.is_cancelled else NOWHERE
                rows.append((railway.leg_name(leg), due, arrival, NOWHERE, NOWHERE))
            else:
                out = booked.departure + self.shift if booked.departure else NOWHERE
                rows.append((railway.leg_name(leg), due, log.stops.item(leg, 0), out, log.stops.item(leg, 1)))
        return rows

    def timetable_state(self) -> object:
        """Its timetable as plain data, for the digest."""
        service = self.service
        trips = [
            (
                trip.start,
                trip.departure,
                [(leg.places, leg.deadline, leg.departure, leg.dwell) for leg in trip.legs],
            )
            for trip in service.trips
        ]
        return str(service.speed), trips, service.period

    def state(self) -> State:
        fields = ("state", "order", "points", "broken_until", "held_until", "entered", "waited")
        order, service = self.railway.order_of(self), self.service
        return (
            super().state()
            | {field: self[field] for field in fields}
            | {
                "handle": self.handle,
                "service": self.timetable_state(),
                "journey": (self.trip_index, self.shift, self.journeys, self.on_time),
                "boarded_at": self.way_back.id if self.way_back else None,
                "instruction": order and (order.verb, order.place and order.place.id),
                "place": self["place"] + 1,
                "leg": self["leg"] - self["first_leg"],
                "motion": (str(self.speed), str(self.progress)),
                "calls": self.railway.calls_of(self.handle).tolist(),
            }
            | only_given(
                length=service.length - 1,
                body=self.railway.lasting_body_of(self.handle),
                capacity=service.capacity is not None and [service.capacity],
                boarding=service.boarding and str(service.boarding),
            )
        )


class DispatcherSeat(Element):
    """A dispatcher's seat. Whoever holds it gives its trains their orders."""

    kind = 8
    noun = "seat"
    fixed = True
    trains: Sequence[Train] = ()
    services: Sequence[str] = ()  # On described lines: the labels of those whose trips it has, or `ALL`.

    def names(self, home: Zone | None = None) -> list[str]:
        """Its trains as a file lists them. A service stands for its trips."""
        singles = (train for train in self.trains if not {ALL, train.label.rpartition("-")[0]} & {*self.services})
        return [*self.services, *(train.railway.world.parts.reference(train, home) for train in singles)]

    def state(self) -> State:
        return super().state() | {"trains": [train.id for train in self.trains]}
