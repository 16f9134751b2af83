"""Cells, stations and trains as parts. Cells and trains are views of the railway's arrays."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from emurail.laws.arrays import Record
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.tiles import HEADINGS
from emurail.laws.rail.timetable import Service
from emurail.laws.rail.track import CELL_KIND, ROW, End, heading_of
from emurail.world.parts import NUMBERS, Element, Exit, Locus, Part, State, identifier, kind_of, zone_of

if TYPE_CHECKING:
    from emurail.laws.rail.railway import Railway

CAB_SEATS = 4
VERBS_WITH_PLACE = ("siding", "route")
VERBS = ("run", "hold", *VERBS_WITH_PLACE, "auto")  # Of a dispatcher.


class Cell(Locus):
    """A square of track. Only those with a label, a name or attributes are kept; the rest are made when asked for."""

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
        index = self.railway.track.cell(self.id)
        assert index is not None
        return index

    @property
    def title(self) -> str:
        return self.name or self.label or "{},{}".format(*self.position)

    @property
    def elements(self) -> Sequence[Element]:
        """People stand beside the line, and are in no train's way."""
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


def track_part(railway: "Railway", part_id: int) -> Part | None:
    """The cell or transition with this identifier."""
    kind = kind_of(part_id)
    index = railway.track.cell(part_id + (CELL_KIND - kind) * NUMBERS)
    if index is not None and kind == CELL_KIND:
        return railway.cell(index)
    if index is not None and 0 <= kind - Transition.kind < 4:
        return railway.cell(index).transition(kind - Transition.kind)
    return None


class Join(Part):
    """An exit that carries track from one cell to another, both ways."""

    kind = 7
    noun = "track exit"
    ends: tuple[End, End]


class Station(Locus):
    kind = 5
    noun = "station"
    is_landmark = True
    platforms: tuple[int, ...] = ()  # Cells, by index.

    @property
    def cells(self) -> tuple[int, ...]:
        return self.platforms

    def state(self) -> State:
        return super().state() | {"platforms": self.platforms}


class Instruction(NamedTuple):
    """A dispatcher's order."""

    verb: str
    place: "Cell | Station | None" = None

    def __str__(self) -> str:
        return f"{self.verb} {self.place.title}" if self.place else self.verb


RUN = Instruction("run")
AUTO = Instruction("auto")  # The train obeys its own controller again.


class Train(Element):
    """What changes every tick is in its `record`; what changes once a journey is here."""

    kind = 6
    noun = "train"
    fixed = True
    railway: "Railway"
    handle: int
    service: Service
    working = 0  # Which of the service's workings it is on.
    shift = 0  # By how much that working's times are moved.
    desk: "Desk | None" = None
    boarded_at: Locus | None = None  # Where its driver came from.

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
    def is_done(self) -> bool:
        return self.has_arrived

    @property
    def viewpoint(self) -> int:
        return self["start"] if self["place"] == NOWHERE else self["place"]

    @property
    def cell_index(self) -> int:
        """The cell that it is in, or in which it starts."""
        return self.railway.network.cell_of(self.viewpoint)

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
        """Where its driver came from, unless that was within something that is gone."""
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
        """As legs."""
        return [leg for leg in range(self["first_leg"], self["last_leg"]) if not self.railway.is_served(leg)]

    @property
    def wanted(self) -> int | None:
        """The place that it is trying to enter, and has been refused."""
        return self["wanted"] if self["refusals"] else None

    @property
    def slowness(self) -> int:
        """Its own, or that of the track under it."""
        resource = self.railway.network.places["resource"][self.viewpoint]
        return max(self["slowness"], int(self.railway.resources["slowness"][resource]))

    @property
    def downtime(self) -> int:
        """For how many of the coming ticks it will be broken."""
        return max(0, self["broken_until"] - self.railway.world.tick - 1)

    def state(self) -> State:
        service = self.service
        workings = [
            (
                working.start,
                working.departure,
                [(leg.places, leg.deadline, leg.departure, leg.dwell) for leg in working.legs],
            )
            for working in service.workings
        ]
        fields = ("state", "order", "points", "broken_until", "held_until", "entered", "waited")
        order = self.railway.order_of(self)
        return (
            super().state()
            | {field: self[field] for field in fields}
            | {
                "handle": self.handle,
                "service": (str(service.speed), workings, service.period),
                "journey": (self.working, self.shift, self.journeys, self.on_time),
                "boarded_at": self.way_back.id if self.way_back else None,
                "instruction": order and (order.verb, order.place and order.place.id),
                "place": self["place"] + 1,
                "leg": self["leg"] - self["first_leg"],
                "motion": (str(self.speed), str(self.progress)),
                "calls": self.railway.calls_of(self.handle).tolist(),
            }
        )


class Desk(Element):
    """A dispatcher's seat. Whoever holds it gives its trains their orders."""

    kind = 8
    noun = "seat"
    fixed = True
    trains: Sequence[Train] = ()

    def state(self) -> State:
        return super().state() | {"trains": [train.id for train in self.trains]}
