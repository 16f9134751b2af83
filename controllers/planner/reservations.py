"""The reservation table: reserving and cancelling routes, and finding conflicts between them."""

from emurail.rail import NEVER, NOWHERE, Record, Records, at, lean, subroutine

from .interlock_constraints import mark_opponents, mark_opponents_of_body, note_use
from .long_trains import cleared, is_cleared_with, match_body, up_to, vacated_by, with_body
from .records import Plan
from .timeline_storage import gap_at, insert, pack, slots_for
from .travel_times import after_ticks, release_after

LARGEST_GROUP = 16  # The most routes that are reserved between two checks for room.
SLOTS_A_VISIT = 6  # Packed slots then fill at most a quarter, leaving room to move timelines and to pack again.


@lean
def _visits_for(length: int) -> int:
    """Return the capacity to allocate for a route. It has room to grow, so that it is seldom moved."""
    return length + length // 4 + 8


@lean
def room_needed(plan: Plan) -> tuple[int, int]:
    """Return the visits and slots needed for `LARGEST_GROUP` more routes and every train's minimal route."""
    longest, minimal = _visits_for(len(plan.laid)), _visits_for(1 + plan.node_bodies.shape[1])
    visits = plan.header[0].visits_used + LARGEST_GROUP * longest + minimal * len(plan.routes)
    return visits, SLOTS_A_VISIT * max(visits, len(plan.uses)) + 8 * len(plan.timelines)


@lean
def has_room(plan: Plan) -> bool:
    visits, slots = room_needed(plan)
    return visits <= len(plan.visits) and slots <= len(plan.slots)


@lean
def uses_of(plan: Plan, place: int) -> range:
    """Return a number for each resource that a visit to a place reserves. On a routed railway they index `uses`."""
    if plan.header[0].is_routed:
        return range(at(plan.operations, place).first_use + 0, at(plan.operations, place).end_use + 0)
    return range(0, 1)


@lean
def timeline_of(plan: Plan, visit: Record, use: int) -> Record:
    return at(plan.timelines, at(plan.uses, use).resource if plan.header[0].is_routed else visit.resource)


@lean
def released(plan: Plan, visits: Records, index: int, use: int) -> int:
    """Return the first time at which the next train may enter one of a visit's resources."""
    visit = at(visits, index)
    if plan.header[0].is_routed:
        return after_ticks(visit.leave, at(plan.uses, use).release)
    return int(cleared(visits, index) + visit.release)


@lean
def slot_of(plan: Plan, index: int, use: int) -> int:
    """Return the slot of a reserved visit on one of its resources. It is looked for around where it last was."""
    timeline, hint = timeline_of(plan, at(plan.visits, index), use), use if plan.header[0].is_routed else index
    below = above = min(timeline.first + at(plan.slot_hints, hint), timeline.end - 1)
    while at(plan.slots, below).visit != index and at(plan.slots, above).visit != index:
        below, above = max(timeline.first, below - 1), min(timeline.end - 1, above + 1)
    slot = below if at(plan.slots, below).visit == index else above
    plan.slot_hints[hint] = slot - timeline.first
    return int(slot)


@lean
def write_slots(plan: Plan, index: int) -> None:
    """Copy a visit's times to its slots, and to those of the places that a long train clears as it leaves this one."""
    _write_own_slots(plan, index)
    for earlier in range(index - at(plan.visits, index).trail, index):
        if is_cleared_with(plan.visits, earlier, index):
            _write_own_slots(plan, earlier)


@lean
def _write_own_slots(plan: Plan, index: int) -> None:
    visit = at(plan.visits, index)
    for use in uses_of(plan, visit.place):
        slot = at(plan.slots, slot_of(plan, index, use))
        slot.enter, slot.leave = visit.enter, released(plan, plan.visits, index, use)


@lean
def train_in(plan: Plan, slot: int) -> int:
    return int(at(plan.visits, at(plan.slots, slot).visit).train)


@lean
def free_before(plan: Plan, timeline: Record, gap: int, train: int) -> int:
    """Return the first time at which a train may enter a gap, by the slots before that.

    On a routed railway a train never waits for its own release, and another's may be longest at any of its last visits.
    """
    if gap == timeline.first:
        return 0
    time, other = at(plan.slots, gap - 1).leave, train_in(plan, gap - 1)
    if not plan.header[0].is_routed:
        return int(time)
    while gap - 1 > timeline.first and train_in(plan, gap - 2) == other:
        time, gap = max(time, at(plan.slots, gap - 2).leave), gap - 1
    return 0 if other == train else int(time)


@subroutine
def reserve(plan: Plan, train: int, route: Records) -> None:
    """Reserve this route for a train, in place of its old one."""
    for visit in route:
        visit.order = visit.enter
    reserve_in_order(plan, train, route)


@subroutine
def reserve_in_order(plan: Plan, train: int, route: Records) -> None:
    """Reserve a route, each visit at the place in the timelines that its `order` gives. It may overlap those after."""
    cancel(plan, train)
    header, own = plan.header[0], plan.routes[train]
    visits = plan.laid[: with_body(plan, train, route)] if own.is_long else route
    if len(visits) > own.room:
        own.base, own.room = header.visits_used, _visits_for(len(visits))
        header.visits_used += own.room
    own.first = own.end = own.base + len(visits) - len(route)
    needed = 0
    for visit in visits:
        for use in uses_of(plan, visit.place):
            needed += slots_for(timeline_of(plan, visit, use))
    if header.slots_used + needed > len(plan.slots) * 3 // 4:
        pack(plan.timelines, plan.slots, header)
    own.end += len(route)
    own.parked = len(route) == 1 and route[0].leave == NEVER and (own.on_map or not header.is_routed)
    own.is_best = False
    for step in range(len(visits)):
        index, visit, after = own.base + step, visits[step], step + visits[step].holds + 1
        plan.visits[index] = visit
        # On described lines a block is empty between two trains, so none can swap.
        onward = visits[after].resource if after < len(visits) and not header.is_described else NOWHERE
        if header.interlock:
            note_use(plan, visit)
        for use in uses_of(plan, visit.place):
            timeline = timeline_of(plan, visit, use)
            slot = insert(timeline, plan.slots, header, visit.order)
            at(plan.slots, slot).visit, at(plan.slots, slot).onward = index, onward
            plan.slot_hints[use if header.is_routed else index] = slot - timeline.first
    for index in range(own.base, own.end):
        _write_own_slots(plan, index)


@lean
def release_visit(plan: Plan, index: int) -> None:
    """Remove a visit from the timelines."""
    for use in uses_of(plan, plan.visits[index].place):
        timeline, slot = timeline_of(plan, plan.visits[index], use), slot_of(plan, index, use)
        timeline.end -= 1
        for later in range(slot, timeline.end):
            plan.slots[later] = at(plan.slots, later + 1)


@lean
def release_behind(plan: Plan, index: int) -> None:
    """Remove from the timelines what a train clears as its head leaves a visit."""
    for earlier in up_to(plan.visits, index):
        if is_cleared_with(plan.visits, earlier, index):
            release_visit(plan, earlier)


@subroutine
def follow_body(plan: Plan, train: int) -> bool:
    """Bring the reservations under a long train's body up to date. Return whether its route has it where it is."""
    held = plan.deferred  # No change is under way.
    count = match_body(plan, train, held)
    for index in held[: max(0, count)]:
        _write_own_slots(plan, index + 0)
        if plan.header[0].interlock:
            note_use(plan, plan.visits[index])
    return count != NOWHERE


@subroutine
def _release_body(plan: Plan, route: Record) -> None:
    """Remove from the timelines the places that a long train holds behind its head."""
    for index in range(route.first - plan.visits[route.first].trail, route.first):
        if index + plan.visits[index].holds >= route.first:
            release_visit(plan, index)


@subroutine
def cancel(plan: Plan, train: int) -> None:
    """Release all of a train's reservations."""
    route = plan.routes[train]
    if route.is_long and route.first < route.end:
        _release_body(plan, route)
    for index in range(route.first, route.end):
        release_visit(plan, index)
    route.end, route.parked = route.first, False


@lean
def minimal_route(plan: Plan, train: int, until: int) -> int:
    """Write into `plan.found` a route that only holds the train's place. Return its length: 1, or 0 off the map.

    The place is held until the tick `until`, or until the train can leave if that is later.
    """
    route, visit = plan.routes[train], plan.found[0]
    visit.enter, visit.leave, visit.stop, visit.reverses = plan.header[0].tick, max(until, route.ready), NOWHERE, False
    visit.place, visit.resource, visit.train = route.origin, plan.places[route.origin].resource, train
    visit.release, visit.leg = release_after(plan, route.origin, route.leg), route.leg
    return int(route.on_map)


@lean
def would_swap(slot: Record, resource: int, tick: int) -> bool:
    """Return whether a slot's train moves into `resource` at `tick`, and so would swap cells with one coming out."""
    return bool((slot.leave == tick) & (slot.onward == resource) & (resource != NOWHERE))


@subroutine
def mark_conflicts(plan: Plan, route: Records, delay: int) -> None:
    """Mark exactly those trains whose reservations conflict with a route that runs `delay` ticks later."""
    for other in plan.routes:
        other.marked = False
    if not len(route):
        return
    train, is_long = route[0].train + 0, plan.routes[route[0].train].is_long
    visits = plan.laid[: with_body(plan, train, route)] if is_long else route
    behind = len(visits) - len(route)
    for step in range(len(visits)):
        visit, enter = visits[step], visits[step].enter + delay
        left = at(visits, step - 1).resource + 0 if step > behind else NOWHERE
        if is_long and step > behind:
            left = vacated_by(visits, step - 1)
        for use in uses_of(plan, visit.place):
            timeline = timeline_of(plan, visit, use)
            last = gap_at(plan.slots, timeline, released(plan, visits, step, use) + delay - 1) - 1
            for index in range(last, timeline.first - 1, -1):
                slot = plan.slots[index]
                if slot.leave < enter:
                    break
                if slot.leave > enter or would_swap(slot, left, enter):
                    plan.routes[train_in(plan, index)].marked = True
    if plan.header[0].interlock:
        mark_opponents(plan, route, delay)
        if is_long:
            mark_opponents_of_body(plan, visits, delay)
    plan.routes[train].marked = False
