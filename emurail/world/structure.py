"""The register of a world's parts: their numbers, labels and whereabouts."""

import hashlib
import json
import unicodedata
from collections.abc import Callable, Iterator
from typing import TypeVar

from emurail.errors import EmurailError, suggestion
from emurail.world.parts import NUMBERS, Element, Exit, Inside, Locus, Part, Zone, identifier, zone_of

P = TypeVar("P", bound=Part)


class NoSuchPart(EmurailError, LookupError):
    """Its hint is worked out only when it is read, since that searches every label."""

    def __init__(self, problem: str, hint: Callable[[], str] = str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.problem}. {self.hint()}".strip()


def folded(word: str) -> str:
    """The one spelling of a label or word, however it was typed."""
    return unicodedata.normalize("NFC", word.casefold())


def fingerprint(data: object) -> int:
    """A hash of plain data that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(json.dumps(data, sort_keys=True).encode(), digest_size=16).digest())


class Structure:
    def __init__(self) -> None:
        self.zones: dict[int, Zone] = {}
        self.last_numbers: dict[int, int] = {}  # The highest identifier ever given, by zone and kind.
        self.views: list[Callable[[int], Part | None]] = []  # Laws may make parts on demand.
        self.named_views: list[Callable[[str], Part | None]] = []
        self._parts: dict[int, Part] = {}
        self._labels: dict[str, dict[int, Part]] = {}
        self._zone_labels: dict[str, Zone] = {}
        self._fingerprints: dict[int, int] = {}
        self._changed: set[int] = set()
        self._total = 0
        self.void = self.add(Zone(0, "void"))

    def __iter__(self) -> Iterator[Part]:
        return (self._parts[key] for key in sorted(self._parts))

    def __getitem__(self, part_id: int) -> Part:
        if part := self.get(part_id):
            return part
        raise NoSuchPart(f"no part has the identifier {part_id}")

    def get(self, part_id: int) -> Part | None:
        return self._parts.get(part_id) or next(filter(None, (view(part_id) for view in self.views)), None)

    def of_type(self, kind: type[P]) -> list[P]:
        return [part for part in self if isinstance(part, kind)]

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
            raise NoSuchPart(f"several zones have a part called {label}", lambda: f"Write {options}.")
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
        zone = self.zone(part)
        plain = zone is home if home else len(self._labels[part.label]) == 1
        return part.label if plain else f"{zone.label}.{part.label}"

    def new_id(self, zone: Zone, kind: type[Part]) -> int:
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
        self.touch(part)
        return part

    def connect(self, way: Exit, origin: Locus, destination: Locus) -> None:
        way.origin, way.destination = origin, destination
        origin.ways_out[way.id] = way
        self.touch(way)

    def move(self, element: Element, destination: Locus | None) -> None:
        if element.held_by:
            del element.held_by.contents[element.id]
        element.held_by = destination
        if destination:
            destination.contents[element.id] = element
        self.touch(element)

    def remove(self, element: Element) -> None:
        """Take an element out of the world. What it held stays behind."""
        for held in element.contents:
            self.move(held, element.held_by)
        self.move(element, None)
        del self._parts[element.id]
        if element.label:
            del self._labels[element.label][zone_of(element.id)]
            if not self._labels[element.label]:
                del self._labels[element.label]
        self._changed.discard(element.id)
        self._total ^= self._fingerprints.pop(element.id, 0)

    def touch(self, part: Part) -> None:
        """Note that a part's state has changed."""
        self._changed.add(part.id)

    def fingerprint(self) -> int:
        """A hash of all parts, at the cost of those that have changed since the last one."""
        for part_id in self._changed:
            state = {key: value for key, value in self._parts[part_id].state().items() if value}
            new = fingerprint([part_id, state])
            self._total ^= self._fingerprints.get(part_id, 0) ^ new
            self._fingerprints[part_id] = new
        self._changed.clear()
        return self._total
