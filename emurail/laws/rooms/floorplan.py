"""Lays rooms out on a grid of slots, by the directions of their exits.

Rooms are placed in the order in which they were made, so a new room moves none of those that it is connected to.
"""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from emurail.laws.drawing_helpers import STEPS
from emurail.world.parts import Locus

Slot = tuple[int, int]  # Column and row.

SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))
CORNERS = ((1, 1), (-1, 1), (1, -1), (-1, -1))
# Other floors are drawn at a slant, which leaves the slots above and below a room for north and south.
SLANTS = {"up": (1, -1), "down": (-1, 1)}


class Link(NamedTuple):
    """How a room lies from its `neighbour`. `step` is None if the name of the exit between them does not say."""

    neighbour: Locus
    step: Slot | None
    is_compass: bool
    exit_id: int


Links = Mapping[Locus, Sequence[Link]]


def _links(rooms: Sequence[Locus]) -> Links:
    """Each room's links, by the exits in both directions. Those that say most come first, and then the oldest."""
    links: dict[Locus, list[Link]] = {room: [] for room in rooms}
    for way in (way for room in rooms for way in room.exits if way.destination in links):
        step, is_compass = STEPS.get(way.name) or SLANTS.get(way.name), way.name in STEPS
        links[way.destination].append(Link(way.origin, step, is_compass, way.id))
        links[way.origin].append(Link(way.destination, step and (-step[0], -step[1]), is_compass, way.id))
    for each in links.values():
        each.sort(key=lambda link: (not link.is_compass, link.step is None, link.exit_id))
    return links


def _joined_by_compass(first: Locus, links: Links) -> set[Locus]:
    """The rooms that can be reached from one by compass directions alone."""
    reached, pending = {first}, [first]
    while pending:
        new = {link.neighbour for link in links[pending.pop()] if link.is_compass} - reached
        reached |= new
        pending += new
    return reached


def _moved(slot: Slot, step: Slot, times: int = 1) -> Slot:
    return slot[0] + times * step[0], slot[1] + times * step[1]


def _further_out(slot: Slot) -> Iterator[Slot]:
    """Yield the slots that do not touch one, without end, the nearest first."""
    for reach in count(2):
        sides = range(-reach, reach + 1)
        ring = {step for along in sides for end in (reach, -reach) for step in ((end, along), (along, end))}
        for step in sorted(ring, key=lambda step: (math.hypot(*step), abs(step[1]), -step[0], -step[1])):
            yield _moved(slot, step)


class _Group:
    """The layout of the rooms that are connected to `first`, which is at (0, 0)."""

    def __init__(self, first: Locus, links: Links) -> None:
        self.slots: dict[Locus, Slot] = {}
        self._links, self._taken = links, set[Slot]()
        self._bound = set[Locus]()  # Rooms that compass directions join to one that is placed.
        self._next: list[tuple[int, int, Locus]] = []  # A heap of the rooms beside those that are placed.
        self._ages: dict[Locus, int] = {}
        self._outskirts: dict[Slot, Iterator[Slot]] = {}  # Kept, so that a room with many exits is searched once.
        self._place(first, (0, 0))
        while self._next:
            *_, room = heapq.heappop(self._next)
            if room not in self.slots:
                link = next(link for link in links[room] if link.neighbour in self.slots)
                if link.is_compass or room not in self._bound:  # Otherwise a compass direction will place it later.
                    self._place(room, self._free_slot(self.slots[link.neighbour], link.step))

    def _place(self, room: Locus, slot: Slot) -> None:
        self.slots[room] = slot
        self._taken.add(slot)
        if room not in self._bound:
            self._bound |= _joined_by_compass(room, self._links)
        for link in self._links[room]:
            if link.neighbour not in self.slots:
                heapq.heappush(self._next, (self._age(link.neighbour), link.neighbour.id, link.neighbour))

    def _age(self, room: Locus) -> int:
        """A room's oldest exit. Identifiers of rooms would not do, as any room's is lower than a station's."""
        if room not in self._ages:
            self._ages[room] = min(link.exit_id for link in self._links[room])
        return self._ages[room]

    def _free_slot(self, start: Slot, step: Slot | None) -> Slot:
        """The nearest free slot in the direction `step` or, without one, in any direction."""
        if step:
            return next(slot for times in count(1) if (slot := _moved(start, step, times)) not in self._taken)
        for steps in (SIDES, CORNERS):
            if free := [slot for each in steps if (slot := _moved(start, each)) not in self._taken]:
                return min(free, key=self._rooms_beside)  # It should not take the north of some other room.
        outskirts = self._outskirts.setdefault(start, _further_out(start))
        return next(slot for slot in outskirts if slot not in self._taken)

    def _rooms_beside(self, slot: Slot) -> int:
        return sum(_moved(slot, side) in self._taken for side in SIDES)


def floorplan(rooms: Sequence[Locus]) -> dict[Locus, Slot]:
    """Give each room a slot, the oldest (0, 0). Groups of rooms that no exit connects are set side by side, in rows."""
    links, slots = _links(rooms), dict[Locus, Slot]()
    widest, left, top, bottom = math.ceil(math.sqrt(1.5 * len(rooms))), 0, 0, 0
    for first in (room for room in sorted(rooms, key=lambda room: room.id) if room not in slots):
        group = _Group(first, links).slots
        columns, rows = (range(min(axis), max(axis) + 1) for axis in zip(*group.values(), strict=True))
        if left and left + len(columns) > widest:
            left, top = 0, bottom
        slots |= {room: _moved(slot, (left - columns.start, top - rows.start)) for room, slot in group.items()}
        left, bottom = left + len(columns), max(bottom, top + len(rows))
    origin = next(iter(slots.values()), (0, 0))
    return {room: _moved(slot, origin, -1) for room, slot in slots.items()}
