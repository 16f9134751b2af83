"""The registry of a world's parts: their identifiers, labels and locations."""

import hashlib
import json
import unicodedata
from collections.abc import Callable, Iterator
from typing import TypeVar

from emurail.errors import EmurailError, suggestion
from emurail.world.parts import NUMBERS, Element, Exit, Inside, Locus, Part, Zone, identifier, zone_of

P = TypeVar("P", bound=Part)

_JSON = json.JSONEncoder(sort_keys=True, default=vars, check_circular=False)


class NoSuchPart(EmurailError, LookupError):
    """Raised when a reference names no part. The hint is a function, since finding one searches every label."""

    def __init__(self, problem: str, hint: Callable[[], str] = str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.problem}. {self.hint()}".strip()


class SeveralParts(NoSuchPart):
    """Raised when a label without a zone names parts in more than one zone."""


def folded(word: str) -> str:
    """Normalise the case and the Unicode form of a label or word, for comparison."""
    return unicodedata.normalize("NFC", word.casefold())


def fingerprint(data: object) -> int:
    """A hash of plain data that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(_JSON.encode(data).encode(), digest_size=16).digest())


class PartRegistry:
    """All the parts of a world. It finds them, gives them identifiers, moves them and tracks their changes."""

    def __init__(self) -> None:
        self.zones: dict[int, Zone] = {}
        self.last_numbers: dict[int, int] = {}  # The highest identifier ever given, by zone and kind.
        self.views: list[Callable[[int], Part | None]] = []  # Laws may make parts on demand.
        self.named_views: list[Callable[[str], Part | None]] = []
        self.made_like: dict[str, dict[int, Element]] = {}  # By template.
        self.perceivers: dict[int, Element] = {}  # The elements that have any channel.
        self.journal: set[int] | None = None  # If set, it collects the identifier of each part that changes.
        # The controlled elements that were added or removed. The reader clears it.
        self.controlled_changes: list[Element] = []
        self._rooms: dict[Zone | None, tuple[Locus, ...]] = {}
        self._parts: dict[int, Part] = {}
        self._labels: dict[str, dict[int, Part]] = {}
        self._zone_labels: dict[str, Zone] = {}
        self._fingerprints: dict[int, int] = {}
        self._changed: set[int] = set()
        self._total = 0
        self.changes = 0  # It grows whenever a part changes, comes or goes.
        self.void = self.add(Zone(0, "void"))

    def __iter__(self) -> Iterator[Part]:
        return (self._parts[key] for key in sorted(self._parts))

    def __getitem__(self, part_id: int) -> Part:
        if part := self.get(part_id):
            return part
        raise NoSuchPart(f"no part has the identifier {part_id}")

    def get(self, part_id: int) -> Part | None:
        """The part with an identifier, which may be one that laws make on demand. None if there is none."""
        return self._parts.get(part_id) or next(filter(None, (view(part_id) for view in self.views)), None)

    def holds(self, part: Part) -> bool:
        """Whether a part is registered: False once it is removed, and for one that is only made on demand."""
        return self._parts.get(part.id) is part

    def of_type(self, kind: type[P]) -> list[P]:
        return [part for part in self if isinstance(part, kind)]

    def alike(self, template: str) -> list[Element]:
        """The elements that were made like a template, without the visitors who are away."""
        made = self.made_like.get(template, {})
        return [made[key] for key in sorted(made) if not made[key].is_away]

    def rooms(self, zone: Zone | None = None) -> tuple[Locus, ...]:
        """The loci that any element may be in: those of one zone, or all."""
        if zone not in self._rooms:
            loci = (locus for locus in self.of_type(Locus) if locus.open_to_all)
            self._rooms[zone] = tuple(locus for locus in loci if zone is None or self.zone(locus) is zone)
        return self._rooms[zone]

    def zone(self, part: Part) -> Zone:
        return self.zones[zone_of(part.id)]

    def labelled(self, label: str, zone: Zone) -> Part | None:
        return self._labels.get(label, {}).get(zone.number)

    def find_zone(self, label: str) -> Zone:
        if zone := self._zone_labels.get(folded(label)):
            return zone
        known = [zone.label for zone in self.zones.values() if zone is not self.void]
        raise NoSuchPart(f"there is no zone called {label}", lambda: suggestion(label, known))

    def find(self, reference: str | int, home: Zone | None = None, kind: type[Part] = Part) -> Part:
        """The part meant by an identifier, `zone.label`, or a label that is in `home` or in one zone only."""
        text = folded(str(reference))
        zone_label, _, label = text.rpartition(".")
        matches = self._labels.get(label, {})
        if zone_label:
            number = self.find_zone(zone_label).number
            matches = {number: matches[number]} if number in matches else {}
        if home and home.number in matches:
            return matches[home.number]
        if len(matches) == 1:
            return next(iter(matches.values()))
        if matches:
            options = " or ".join(f"{self.zones[number].label}.{label}" for number in matches)
            raise SeveralParts(f"several zones have a part called {label}", lambda: f"Write {options}.")
        if text in self._zone_labels:
            return self._zone_labels[text]
        if text.isascii() and text.isdigit() and len(text) < 20:
            return self[int(text)]
        if viewed := next(filter(None, (view(text) for view in self.named_views)), None):
            return viewed
        raise NoSuchPart(f"there is no {kind.noun} called {reference}", lambda: self._suggest(text, home, kind))

    def _suggest(self, text: str, home: Zone | None, kind: type[Part]) -> str:
        labelled = (part for parts in self._labels.values() for part in parts.values())
        return suggestion(text, (self.reference(part, home) for part in labelled if isinstance(part, kind)))

    def reference(self, part: Part, home: Zone | None = None) -> str:
        """The shortest text that `find` takes for this part. From `home`, other zones are always named."""
        if isinstance(part, Inside):
            return self.reference(part.container, home)
        if not part.label or isinstance(part, Zone):
            return str(part.id)
        if not home and len(self.zones) == 1:
            return part.label
        zone = self.zone(part)
        plain = zone is home if home else self._labels.get(part.label, {}).keys() <= {zone.number}
        return part.label if plain else f"{zone.label}.{part.label}"

    def new_id(self, zone: Zone, kind: type[Part]) -> int:
        """An identifier that has never been used, for a part of this class in a zone."""
        first = identifier(zone.number, kind.kind, 0)
        part_id = self.last_numbers.get(first, first) + 1
        if part_id - first >= NUMBERS:
            raise EmurailError(f"zone {zone.label} has used all {NUMBERS - 1:,} numbers for a {kind.noun}")
        self.reserve(part_id)
        return part_id

    def reserve(self, part_id: int) -> None:
        """See that `new_id` never gives this identifier."""
        first = part_id - part_id % NUMBERS
        self.last_numbers[first] = max(part_id, self.last_numbers.get(first, 0))

    def add(self, part: P) -> P:
        self._parts[part.id] = part
        if isinstance(part, Zone):
            self.zones[part.number] = self._zone_labels[part.label] = part
        elif part.label:
            self._labels.setdefault(part.label, {})[zone_of(part.id)] = part
        if isinstance(part, Element):
            if part.template:
                self.made_like.setdefault(part.template, {})[part.id] = part
            if part.channels:
                self.perceivers[part.id] = part
        elif isinstance(part, Locus) and part.open_to_all:
            self._rooms.clear()
        self.touch(part)
        return part

    def connect(self, way: Exit, origin: Locus, destination: Locus) -> None:
        way.origin, way.destination = origin, destination
        origin.ways_out[way.id] = way
        self.touch(way)

    def move(self, element: Element, destination: Locus | None, position: str = "") -> None:
        """Put an element into a locus, or nowhere. Capacity is not checked, and no event is sent."""
        if element.held_by:
            del element.held_by.contents[element.id]
            element.held_by.load -= element.size
        element.held_by, element.position = destination, position
        if destination:
            destination.load += element.size
            destination.contents[element.id] = element
        self.touch(element)

    def remove(self, element: Element) -> None:
        """Take an element out of the world. What it held stays behind."""
        for held in element.contents:
            self.move(held, element.held_by, element.position)
        self.move(element, None)
        del self._parts[element.id]
        if element.label:
            del self._labels[element.label][zone_of(element.id)]
            if not self._labels[element.label]:
                del self._labels[element.label]
        self.made_like.get(element.template, {}).pop(element.id, None)
        self.perceivers.pop(element.id, None)
        self._changed.discard(element.id)
        self._total ^= self._fingerprints.pop(element.id, 0)

    def touch(self, part: Part) -> None:
        """Note that a part's state has changed."""
        self._changed.add(part.id)
        self.changes += 1
        if self.journal is not None:
            self.journal.add(part.id)

    def fingerprint(self) -> int:
        """A hash of all parts, at the cost of those that have changed since the last one."""
        for part_id in self._changed:
            part = self._parts[part_id]
            state = {key: value for key, value in part.state().items() if value}
            new = fingerprint([part_id, state]) if state or not part.is_view else 0
            self._total ^= self._fingerprints.get(part_id, 0) ^ new
            self._fingerprints[part_id] = new
        self._changed.clear()
        return self._total
