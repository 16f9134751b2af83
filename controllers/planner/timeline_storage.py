"""Storage for the timelines. All share one array of slots, in which each has a contiguous range sorted by time."""

from emurail.rail import Record, Records, at, lean


@lean
def gap_at(slots: Records, timeline: Record, tick: int) -> int:
    """Return the index of a timeline's first slot that begins after `tick`, by binary search."""
    low, count = timeline.first, timeline.end - timeline.first
    while count > 1:
        half = count >> 1
        low += half * (at(slots, low + half - 1).enter <= tick)
        count -= half
    return int(low + (count == 1 and at(slots, low).enter <= tick))


@lean
def slots_for(timeline: Record) -> int:
    """Return the capacity that a timeline gets when it outgrows its range."""
    return int(2 * (timeline.end - timeline.first) + 4)


@lean
def _move(timeline: Record, slots: Records, header: Record, room: int) -> None:
    """Move a timeline to the free end of the array, with capacity `room`."""
    count, first = timeline.end - timeline.first, header.slots_used
    for index in range(count):
        slots[first + index] = slots[timeline.first + index]
    timeline.first, timeline.end, timeline.room = first, first + count, first + room - 1
    header.slots_used += room


@lean
def pack(timelines: Records, slots: Records, header: Record) -> None:
    """Compact all timelines, using the free end of the array as scratch space."""
    for start in (header.slots_used, 0):
        header.slots_used = start
        for each in timelines:
            _move(each, slots, header, each.end - each.first + 1)


@lean
def insert(timeline: Record, slots: Records, header: Record, time: int) -> int:
    """Add a slot to a timeline, after all that begin by `time`. Return its index, for the caller to fill it in."""
    if timeline.end == timeline.room:
        _move(timeline, slots, header, slots_for(timeline))
    place = timeline.end
    while place > timeline.first and at(slots, place - 1).enter > time:
        slots[place] = at(slots, place - 1)
        place -= 1
    timeline.end += 1
    slots[place].enter = time
    return int(place)
