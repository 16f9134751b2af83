"""The state of one load, which the loader shares with each dialect."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple, TypeVar

from emurail.errors import suggestion
from emurail.language.diagnostics import Problems, SourceLocation
from emurail.language.schema import Entry, Item
from emurail.world.part_registry import NoSuchPart, folded
from emurail.world.parts import NUMBERS, Element, Locus, Part, Zone, identifier
from emurail.world.perception import Event
from emurail.world.world import World

P = TypeVar("P", bound=Part)

NO_CONTROL = "none"
MOST_HINTS = 20  # In a large world each takes a while.


class Definition(NamedTuple):
    """A checked block, and the zone that it is defined in."""

    zone: Zone
    entry: Entry


class Reading:
    """A world while it is being loaded, with the checked blocks of its files. It is passed to each `Dialect`.

    Its methods do not raise for a mistake in the files. They add it to `problems`, so that one load reports them all.

    Attributes:
        world: The world so far.
        settings: The WORLD block.
        problems: Collects errors and warnings.
        controllers: The names that CONTROL may give. None allows any.
        zones: Each zone's own couples.
        definitions: The blocks of each name, such as ROOM, in the order of the files' paths and then of their lines.
        spots: Where each part is defined, by identifier.
        templates: A model element for each TEMPLATE, by label. These are not in the world.
        attributed: The parts whose ATTRIBUTES and PARAMETERS are to be read once all parts exist.
    """

    def __init__(self, world: World, settings: Entry, problems: Problems, controllers: Collection[str] | None) -> None:
        self.world = world
        self.settings = settings
        self.problems = problems
        self.controllers = controllers
        self.zones: dict[Zone, Entry] = {}
        self.definitions: defaultdict[str, list[Definition]] = defaultdict(list)
        self.spots: dict[int, SourceLocation] = {}
        self.templates: dict[str, Element] = {}
        self.attributed: list[tuple[Part, Zone | None, Entry]] = []
        self._labelled: dict[str, dict[str, Entry]] = {}

    def labelled(self, name: str) -> dict[str, Entry]:
        """The blocks of one name, such as TEMPLATE, by label. A label may be used only once in the whole world."""
        if name not in self._labelled:
            entries = self._labelled[name] = {}
            for _, entry in self.definitions[name]:
                if entry.label and (first := entries.setdefault(entry.label, entry)) is not entry:
                    hint = f"The first is at {first.spot}. Rename one."
                    self.problems.add(entry.spot, f"{name} {entry.label} is defined twice", hint)
        return self._labelled[name]

    @cached_property
    def proficiencies(self) -> dict[str, frozenset[str]]:
        """The skills that each PROFICIENCY stands for, by label. One may include those defined above it."""
        skills: dict[str, frozenset[str]] = {}
        for label, entry in self.labelled("PROFICIENCY").items():
            skills[label] = frozenset().union(*(skills.get(word, {word}) for word in entry.get("SKILLS", ())))
            if later := skills[label] & self.labelled("PROFICIENCY").keys() - {label}:
                self.problems.add(entry.where("SKILLS"), f"{min(later)} is defined below {label}", "Move it up.")
        return skills

    def skills(self, words: Iterable[str]) -> frozenset[str]:
        """The skills that the words of a SKILLS couple stand for, with each proficiency expanded."""
        return frozenset().union(*(self.proficiencies.get(word, {word}) for word in words))

    def template(self, item: Item) -> Element | None:
        """The model element of the template that a value names. None, with a problem added, if there is none."""
        if item.value not in self.templates:
            hint = suggestion(item.value, self.templates) or f"Define it: TEMPLATE {item.value} {{ ... }}."
            self.problems.add(item.spot, f"there is no template called {item.value}", hint)
        return self.templates.get(item.value)

    def new_id(self, kind: type[Part], zone: Zone, entry: Entry) -> int:
        """The identifier that the entry gives, or else the next free one."""
        if "ID" in entry:
            part_id: int = entry["ID"]
            first = identifier(zone.number, kind.kind, 0)
            hint = "Remove the ID, and the part gets a new one."
            if not first < part_id < first + NUMBERS:
                self.problems.add(entry.where("ID"), f"{part_id} is no ID for a {kind.noun} of {zone.label}", hint)
            elif part_id in self.spots:
                self.problems.add(entry.where("ID"), f"{part_id} is the ID of the part at {self.spots[part_id]}", hint)
            else:
                return part_id
        return self.world.parts.new_id(zone, kind)

    def declare(self, kind: type[P], zone: Zone, entry: Entry) -> P:
        """Make a part of a class, with the entry's ID or a new one, and `register` it."""
        return self.register(kind(self.new_id(kind, zone, entry)), zone, entry)

    def register(self, part: P, zone: Zone, entry: Entry) -> P:
        """Give a part the label, name and description of its entry, and add it to the world."""
        if twin := self.world.parts.labelled(entry.label, zone):
            hint = f"The first is at {self.spots[twin.id]}. Rename one."
            self.problems.add(entry.spot, f"the label {entry.label} is used twice in zone {zone.label}", hint)
        else:
            part.label = entry.label
        part.name, part.description = entry.get("NAME", ""), entry.get("DESCRIPTION", "")
        self.spots[part.id] = entry.spot
        if "ATTRIBUTES" in entry or "PARAMETERS" in entry:
            self.attributed.append((part, zone, entry))
        return self.world.parts.add(part)

    def resolve(self, item: Item, zone: Zone | None, kind: type[P], wanted: str = "") -> P | None:
        """The part that a value refers to. None, with a problem added, if there is none of that `kind`.

        A label is looked for in `zone` first. `wanted` is what the message calls the part, in place of `kind.noun`.
        """
        try:
            part = self.world.parts.find(item.value, zone, kind)
        except NoSuchPart as error:
            problem = error.problem.replace(f"no {kind.noun} called", f"no {wanted or kind.noun} called")
            self.problems.add(item.spot, problem, error.hint() if len(self.problems.errors) < MOST_HINTS else "")
            return None
        if isinstance(part, kind):
            return part
        self.problems.add(item.spot, f"{item.value} is {indefinite(part.noun)}, not {indefinite(wanted or kind.noun)}")
        return None

    def resolve_locus(self, item: Item, zone: Zone | None) -> Locus | None:
        """As `resolve`, for a place where an element can be put. A container stands for its inside."""
        part = self.resolve(item, zone, Part, "place")
        if isinstance(part, Element) and part.inside:
            return part.inside
        if isinstance(part, Locus) and (part.open_to_all or part.has_standing_room):
            return part
        if part:
            hint = "Give it a CAPACITY to make it a container." if isinstance(part, Element) else "Name a room."
            self.problems.add(item.spot, f"{item.value} is {indefinite(part.noun)}, which holds no elements", hint)
        return None

    def activate(self, element: Element, entry: Entry, control: str = "") -> None:
        """Read the couples that an element of any class may have: PERCEIVES, SKILLS, BUSY-UNTIL, CONTROL and PERCEIVED.

        `control` is the controller that it gets if the entry names none.
        """
        element.channels = frozenset(entry.get("PERCEIVES", ()))
        if self.world.parts.holds(element):
            self.world.parts.add(element)  # Now that it has its channels.
        if "SKILLS" in entry:
            element.skills = self.skills(entry["SKILLS"])
        element.busy_until = entry.get("BUSY-UNTIL", 0)
        control = entry.get("CONTROL", control)
        if ":" not in control:  # With a colon it records a class given from outside, and loads nothing.
            control = folded(control)
            own = self.labelled("BEHAVIOUR")
            if (
                self.controllers is not None
                and control not in own
                and control not in ("", NO_CONTROL, *self.controllers)
            ):
                hint = suggestion(control, [*own, *self.controllers, NO_CONTROL])
                self.problems.add(entry.where("CONTROL"), f"no controller is registered as {control}", hint)
        element.control = "" if control == NO_CONTROL else control
        for perceived, _ in entry.all("PERCEIVED"):
            if not perceived.flawed:
                self.world.perceptions.listen(element)
                self.world.perceptions.inboxes[element].append(Event(perceived["CHANNEL"], perceived["TEXT"]))


def indefinite(noun: str) -> str:
    """A noun with "a" or "an" before it."""
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
