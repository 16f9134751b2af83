"""What a world is made of: spaces (zones and loci), exits and elements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

# An identifier reads, in decimal, as zone, two digits of kind and seven of number.
NUMBERS = 10**7
KINDS = 100
INSIDE = 50  # The locus within an element has the element's number, and its kind plus this.

COMMON = "common"  # As a skill: every command that is not special.

CLOSED = "closed"  # An attribute of an exit or a container.
AWAY_SINCE = "away-since"  # An attribute of a visitor who is not connected: the tick.

State = dict[str, object]


@dataclass(frozen=True)
class Ref:
    """A part, as a value that is kept. It outlives the part, whose identifier is never given again."""

    id: int


Stored = bool | int | float | str | Ref | tuple["Stored", ...] | None


def identifier(zone: int, kind: int, number: int) -> int:
    return (zone * KINDS + kind) * NUMBERS + number


def zone_of(part_id: int) -> int:
    return part_id // (KINDS * NUMBERS)


def kind_of(part_id: int) -> int:
    return part_id // NUMBERS % KINDS


class Part:
    kind: ClassVar[int]
    noun: ClassVar[str] = "part"
    is_view: ClassVar[bool] = False  # Its laws make it on demand, and it counts only while it has some state.
    attributes: Mapping[str, Stored] = {}  # Replaced, never changed, so that copies can share it.

    def __init__(self, part_id: int, label: str = "", name: str = "", description: str = "") -> None:
        self.id = part_id
        self.label = label
        self.name = name
        self.description = description

    @property
    def title(self) -> str:
        """What prose calls it."""
        return self.name or self.label or f"{self.noun} {self.id}"

    @property
    def is_closed(self) -> bool:
        """Nothing passes a closed exit, or the wall of a closed container."""
        return bool(self.attributes.get(CLOSED))

    @property
    def sides(self) -> "tuple[Part, ...]":
        """The parts that share this one's attributes, itself included, in order of identifier. A door has two."""
        return (self,)

    def state(self) -> State:
        """Everything that the digest covers, as plain data. Empty values count as absent."""
        return {"label": self.label, "name": self.name, "description": self.description, "attributes": self.attributes}

    def __repr__(self) -> str:
        return f"<{self.noun} {self.label or self.id}>"


class Zone(Part):
    """A space that groups others. Zone 0 is the void, which holds the rest."""

    kind = 0
    noun = "zone"

    @property
    def number(self) -> int:
        return zone_of(self.id)


class Locus(Part):
    """A space that holds elements."""

    kind = 1
    noun = "room"
    open_to_all = True  # False where only its own laws put elements in it.
    has_standing_room = False  # Though it is not open to all, an element may be there from the start.
    is_landmark = False  # Whether a list of the world's places has it, though it is no plain room.
    container: "Element | None" = None  # The element that it lies within.
    capacity: int | None = None  # For the sum of its elements' sizes.
    load = 0
    positions: tuple[str, ...] = ()

    def __init__(self, part_id: int, label: str = "", name: str = "", description: str = "") -> None:
        super().__init__(part_id, label, name, description)
        self.contents: dict[int, Element] = {}
        self.ways_out: dict[int, Exit] = {}

    @property
    def elements(self) -> "Sequence[Element]":
        """In order of identifier, so that the order of their coming leaves no trace."""
        return [self.contents[key] for key in sorted(self.contents)]

    @property
    def exits(self) -> "Sequence[Exit]":
        return [self.ways_out[key] for key in sorted(self.ways_out)]

    @property
    def outermost(self) -> "Locus":
        """This one, or the one where the containers around it lie."""
        locus = self
        while locus.container and locus.container.location:
            locus = locus.container.location
        return locus

    def has_room_for(self, element: "Element") -> bool:
        return self.capacity is None or element.held_by is self or self.load + element.size <= self.capacity

    def state(self) -> State:
        container = self.container.id if self.container else None
        return super().state() | {
            "within": container,
            "capacity": [self.capacity] if self.capacity is not None else None,
            "positions": self.positions,
        }


class Inside(Locus):
    """The locus within a container."""

    noun = "inside"
    container: "Element"

    def __init__(self, container: "Element") -> None:
        super().__init__(container.id + INSIDE * NUMBERS, name=container.title)
        self.container = container
        self.capacity = container.capacity


class Exit(Part):
    """A path from one locus to another, `length` ticks long."""

    kind = 2
    noun = "exit"
    origin: Locus
    destination: Locus
    length = 1
    other_side: "Exit | None" = None  # The exit back, if the two are one door.

    @property
    def sides(self) -> "tuple[Exit, ...]":
        other = self.other_side
        if other is None:
            return (self,)
        return (self, other) if self.id < other.id else (other, self)

    def state(self) -> State:
        return super().state() | {"from": self.origin.id, "to": self.destination.id, "length": self.length}


class Element(Part):
    """A thing, active or not. One with an `inside` is a container."""

    kind = 3
    noun = "element"
    inside: Inside | None = None
    rooms: tuple[Locus, ...] = ()  # Further spaces within it.
    template = ""  # What it was made like.
    capacity = 0
    size = 1
    position = ""  # Within its locus.
    fixed = False
    hidden = False
    enterable = False
    skills = frozenset({COMMON})
    finished = False  # It gives no more commands in this trial.
    parameters: Mapping[str, Stored] = {}  # For its controller.
    _score: float = 0
    visitor = False
    channels: frozenset[str] = frozenset()
    control = ""  # The name of its controller.
    busy_until = 0  # It can give no command before this tick has passed.
    held_by: Locus | None = None

    @property
    def location(self) -> Locus | None:
        return self.held_by

    @property
    def contents(self) -> "Sequence[Element]":
        return self.inside.elements if self.inside else []

    @property
    def visible_contents(self) -> "list[Element]":
        return [] if self.is_closed else [thing for thing in self.contents if not thing.hidden]

    @property
    def score(self) -> float:
        return self._score

    @score.setter
    def score(self, score: float) -> None:
        self._score = score

    @property
    def is_done(self) -> bool:
        """Whether it has nothing left to decide, so that its controller need not be asked."""
        return self.finished

    @property
    def is_alive(self) -> bool:
        return self.visitor or bool(self.control)

    @property
    def is_away(self) -> bool:
        return self.visitor and AWAY_SINCE in self.attributes

    @property
    def spaces(self) -> tuple[Locus, ...]:
        return (self.inside, *self.rooms) if self.inside else self.rooms

    def make_container(self, capacity: int) -> None:
        self.capacity = capacity
        self.inside = Inside(self)

    def encloses(self, other: "Element") -> bool:
        """Whether `other` is this element or lies within it, at any depth."""
        while other is not self:
            if other.held_by is None or other.held_by.container is None:
                return False
            other = other.held_by.container
        return True

    def state(self) -> State:
        return super().state() | {
            "location": self.held_by.id if self.held_by else None,
            "capacity": self.capacity,
            "fixed": self.fixed,
            "visitor": self.visitor,
            "channels": sorted(self.channels),
            "busy_until": self.busy_until,
            "template": self.template,
            "size": self.size - 1,
            "position": self.position,
            "hidden": self.hidden,
            "enterable": self.enterable,
            "skills": self.skills != Element.skills and sorted(self.skills or ["wait"]),
            "finished": self.finished,
            "score": self.score,
        }


def outward(part: Part) -> Part:
    """Files, rules and builders know an inside only as its container."""
    return part.container if isinstance(part, Inside) else part
