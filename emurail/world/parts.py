"""What a world is made of: spaces (zones and loci), exits and elements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

# An identifier reads, in decimal, as zone, two digits of kind and seven of number.
NUMBERS = 10**7
KINDS = 100
INSIDE = 50  # The locus within an element has the element's number, and its kind plus this.

COMMON = "common"  # The skill that stands for every command that is not special.

CLOSED = "closed"  # An attribute of an exit or a container.
AWAY_SINCE = "away-since"  # An attribute of a visitor who is not connected: the tick when they left.

State = dict[str, object]


@dataclass(frozen=True)
class Ref:
    """A reference to a part, as an attribute stores it. It may outlive the part, as identifiers are never reused."""

    id: int


Stored = bool | int | float | str | Ref | tuple["Stored", ...] | None


def identifier(zone: int, kind: int, number: int) -> int:
    """The identifier of a part, from its zone's number, its class's `kind` and its own number."""
    return (zone * KINDS + kind) * NUMBERS + number


def zone_of(part_id: int) -> int:
    """The number of the zone in an identifier."""
    return part_id // (KINDS * NUMBERS)


def kind_of(part_id: int) -> int:
    """The `Part.kind` in an identifier."""
    return part_id // NUMBERS % KINDS


class Part:
    """The base class of everything in a world that has an identifier: zones, loci, exits and elements.

    After changing a part, call `world.parts.touch(part)`, so that digests and checkpoints see the change.

    Attributes:
        kind: The two digits that stand for its class in identifiers.
        noun: What messages call a part of this class.
        is_view: Whether its laws make it on demand, as they do a cell of a grid. Such a part counts in the digest only
            while it has some state.
        attributes: Its ATTRIBUTES. Copies share the mapping, so use `World.set_attribute` and never change it in place.
        id: Its identifier. In decimal, that is the zone's number, two digits of kind and seven of its own.
        label: The word by which files refer to it, unique within its zone. It may be empty.
        name: Its NAME.
        description: Its DESCRIPTION.
    """

    kind: ClassVar[int]
    noun: ClassVar[str] = "part"
    is_view: ClassVar[bool] = False
    attributes: Mapping[str, Stored] = {}

    def __init__(self, part_id: int, label: str = "", name: str = "", description: str = "") -> None:
        self.id = part_id
        self.label = label
        self.name = name
        self.description = description

    @property
    def title(self) -> str:
        """What messages call it: its name, or else its label, or else its noun and identifier."""
        return self.name or self.label or f"{self.noun} {self.id}"

    @property
    def is_closed(self) -> bool:
        """Whether its attribute `closed` is set. Nothing passes a closed exit or leaves a closed container."""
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
    """A group of parts with its own labels and identifiers. Zone 0, the void, has whatever is in no other."""

    kind = 0
    noun = "zone"

    @property
    def number(self) -> int:
        """The number with which the identifiers of its parts begin."""
        return zone_of(self.id)


class Locus(Part):
    """A place that holds elements, such as a room, a station, a cell or the inside of a container.

    Attributes:
        open_to_all: Whether any element may enter it. False where only its own laws put elements in it.
        has_standing_room: Whether a file may place an element in it though it is not open to all.
        is_landmark: Whether lists of the world's places include it though it is no plain room.
        container: The element that it lies within, if any.
        capacity: The most that the sizes of its elements may add up to. None is no limit.
        load: The sum of its elements' sizes.
        positions: The named positions that an element can have in it.
        contents: Its elements by identifier. Use `world.parts.move` to change them.
        ways_out: The exits that start here, by identifier.
    """

    kind = 1
    noun = "room"
    open_to_all = True
    has_standing_room = False
    is_landmark = False
    container: "Element | None" = None
    capacity: int | None = None
    load = 0
    positions: tuple[str, ...] = ()

    def __init__(self, part_id: int, label: str = "", name: str = "", description: str = "") -> None:
        super().__init__(part_id, label, name, description)
        self.contents: dict[int, Element] = {}
        self.ways_out: dict[int, Exit] = {}

    @property
    def elements(self) -> "Sequence[Element]":
        """The elements in it, in order of identifier and not of arrival."""
        contents = self.contents
        return [contents[key] for key in sorted(contents)] if len(contents) > 1 else [*contents.values()]

    @property
    def exits(self) -> "Sequence[Exit]":
        """The exits that start here, in order of identifier."""
        return [self.ways_out[key] for key in sorted(self.ways_out)]

    @property
    def outermost(self) -> "Locus":
        """The locus where the outermost container around this one stands, or this one if it is in none."""
        locus = self
        while locus.container and locus.container.location:
            locus = locus.container.location
        return locus

    def has_room_for(self, element: "Element") -> bool:
        """Whether an element is here already, or would fit within the capacity."""
        return self.capacity is None or element.held_by is self or self.load + element.size <= self.capacity

    def state(self) -> State:
        """The state of any part, and its container, capacity and positions."""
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
    """A one-way path from one locus to another. Two of them can be the sides of one door.

    Attributes:
        origin: Where it starts.
        destination: Where it leads.
        length: How many ticks it takes to walk.
        other_side: The exit back, if the two are one door.
    """

    kind = 2
    noun = "exit"
    origin: Locus
    destination: Locus
    length = 1
    other_side: "Exit | None" = None

    @property
    def sides(self) -> "tuple[Exit, ...]":
        """Both sides of the door in order of identifier, or this exit alone if it is one-way."""
        other = self.other_side
        if other is None:
            return (self,)
        return (self, other) if self.id < other.id else (other, self)

    def state(self) -> State:
        """The state of any part, and its ends and length."""
        return super().state() | {"from": self.origin.id, "to": self.destination.id, "length": self.length}


class Element(Part):
    """An object or an agent, such as a lamp, a person or a train. One with an `inside` is a container.

    Attributes:
        inside: The locus that holds its contents, if it has a capacity.
        rooms: Further loci that lie WITHIN it.
        template: The label of the template that it was made from, if any.
        capacity: The most that the sizes of its contents may add up to.
        size: How much of a locus's capacity it takes.
        position: Its named position within its locus, if any.
        fixed: Whether it cannot be taken.
        hidden: Whether descriptions leave it out.
        enterable: Whether others can go inside it.
        skills: The verbs of the commands that it may give. `common` stands for all that are not special.
        finished: Whether it gives no more commands in this trial.
        parameters: The PARAMETERS for its controller.
        visitor: Whether it stands for a person who connects to a server.
        channels: The channels and senses that it PERCEIVES.
        control: The name of its controller. Empty if it has none.
        busy_until: It can give no command before this tick has passed.
        held_by: The locus that has it among its `contents`, if any.
    """

    kind = 3
    noun = "element"
    inside: Inside | None = None
    rooms: tuple[Locus, ...] = ()
    template = ""
    capacity = 0
    size = 1
    position = ""
    fixed = False
    hidden = False
    enterable = False
    skills = frozenset({COMMON})
    finished = False
    parameters: Mapping[str, Stored] = {}
    _score: float = 0
    visitor = False
    channels: frozenset[str] = frozenset()
    control = ""
    busy_until = 0
    held_by: Locus | None = None

    @property
    def location(self) -> Locus | None:
        """Where it is, or None if it is nowhere. Subclasses may work this out without `held_by`."""
        return self.held_by

    @property
    def contents(self) -> "Sequence[Element]":
        """The elements inside it, in order of identifier."""
        return self.inside.elements if self.inside else []

    @property
    def visible_contents(self) -> "list[Element]":
        """Its contents that are not hidden. Empty while it is closed."""
        return [] if self.is_closed else [thing for thing in self.contents if not thing.hidden]

    @property
    def score(self) -> float:
        """Its total reward in this trial so far. It can be set."""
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
        """Whether it is a visitor or has a controller."""
        return self.visitor or bool(self.control)

    @property
    def is_away(self) -> bool:
        """Whether it is a visitor who is not connected."""
        return self.visitor and AWAY_SINCE in self.attributes

    @property
    def spaces(self) -> tuple[Locus, ...]:
        """All the loci within it: its inside, and its rooms."""
        return (self.inside, *self.rooms) if self.inside else self.rooms

    def make_container(self, capacity: int) -> None:
        """Give it a new, empty inside with this capacity."""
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
        """The state of any part, and its location, abilities and score. Its controller is left out."""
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
    """The container if the part is an inside, and otherwise the part. Files, rules and builders name no insides."""
    return part.container if isinstance(part, Inside) else part
