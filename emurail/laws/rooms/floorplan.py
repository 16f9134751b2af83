"""Lays rooms out on a grid for drawing. An exit that is named for a direction leads that way, if the slot is free."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count

from emurail.laws.appearance import STEPS
from emurail.world.parts import Locus

Slot = tuple[int, int]  # Column and row.

DIRECTIONS = STEPS | {"up": STEPS["north"], "down": STEPS["south"]}


def _nearby(slot: Slot) -> Iterator[Slot]:
    """Yield all other slots without end, the nearest first. Of equally near ones, those in the same row come first."""
    for reach in count(1):
        sides = range(-reach, reach + 1)
        ring = {step for along in sides for end in (reach, -reach) for step in ((end, along), (along, end))}
        for across, down in sorted(ring, key=lambda step: (math.hypot(*step), abs(step[1]), -step[0], -step[1])):
            yield slot[0] + across, slot[1] + down


def _connected_layout(first: Locus, ways: dict[Locus, list[tuple[Locus, Slot | None]]]) -> dict[Locus, Slot]:
    """Lay out the rooms that are connected to `first`, breadth first, with the top left corner at (0, 0)."""
    slots, taken, reached = {first: (0, 0)}, {(0, 0)}, deque([first])
    while reached:
        room = reached.popleft()
        (column, row), free = slots[room], (slot for slot in _nearby(slots[room]) if slot not in taken)
        for other, step in sorted(ways[room], key=lambda way: way[1] is None):
            if other not in slots:
                wanted = step and (column + step[0], row + step[1])
                slots[other] = wanted if wanted and wanted not in taken else next(free)
                taken.add(slots[other])
                reached.append(other)
    left, top = (min(axis) for axis in zip(*taken, strict=True))
    return {room: (column - left, row - top) for room, (column, row) in slots.items()}


def floorplan(rooms: Sequence[Locus]) -> dict[Locus, Slot]:
    """Give each room a slot. Groups of rooms that no exit connects are set side by side, in rows."""
    ways: dict[Locus, list[tuple[Locus, Slot | None]]] = {room: [] for room in rooms}
    for way in (way for room in rooms for way in room.exits if way.destination in ways):
        step = DIRECTIONS.get(way.name)
        ways[way.origin].append((way.destination, step))
        ways[way.destination].append((way.origin, step and (-step[0], -step[1])))
    slots: dict[Locus, Slot] = {}
    widest, left, top, bottom = math.ceil(math.sqrt(1.5 * len(rooms))), 0, 0, 0
    for first in (room for room in rooms if room not in slots):
        group = _connected_layout(first, ways)
        columns, rows = (max(axis) + 1 for axis in zip(*group.values(), strict=True))
        if left and left + columns > widest:
            left, top = 0, bottom
        slots |= {room: (left + column, top + row) for room, (column, row) in group.items()}
        left, bottom = left + columns, max(bottom, top + rows)
    return slots
