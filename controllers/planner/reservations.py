"""The reservation table: reserving and cancelling routes, and finding conflicts between them."""

from emurail.rail import NEVER, NOWHERE, Record, Records, at, compiled, lean

from .interlock_constraints import mark_opponents, note_use
from .records import Plan
from .timeline_storage import gap_at, insert, pack, slots_for
from .travel_times import release_after

LARGEST_GROUP = 16  # The most routes that are reserved between two checks for room.
SLOTS_A_VISIT = 6  # Packed slots then fill at most a quarter, leaving room to move timelines and to pack again.


@lean
def _visits_for(length: int) -> int:
    """Return the capacity to allocate for a route. It has room to grow, so that it is seldom moved."""
    return length + length // 4 + 8


@lean
def room_needed(plan: Plan) -> tuple[int, int]:
    """Return the visits and slots needed for `LARGEST_GROUP` more routes and every train's minimal route."""
    visits = (
        plan.header[0].visits_used + LARGEST_GROUP * _visits_for(len(plan.found)) + _visits_for(1) * len(plan.routes)
    )
    return visits, SLOTS_A_VISIT * visits + 8 * len(plan.timelines)


@lean
def has_room(plan: Plan) -> bool:
    visits, slots = room_needed(plan)
    return visits <= len(plan.visits) and slots <= len(plan.slots)


@compiled
def reserve(plan: Plan, train: int, route: Records) -> None:
    """Reserve this route for a train, in place of its old one."""
    cancel(plan, train)
    header, own = plan.header[0], plan.routes[train]
    if len(route) > own.room:
        own.base, own.room = header.visits_used, _visits_for(len(route))
        header.visits_used += own.room
    own.first = own.end = own.base
    needed = 0
    for visit in route:
        needed += slots_for(plan.timelines[visit.resource])
    if header.slots_used + needed > len(plan.slots) * 3 // 4:
        pack(plan.timelines, plan.slots, header)
    own.end += len(route)
    own.parked = len(route) == 1 and route[0].leave == NEVER
    for step in range(len(route)):
        plan.visits[own.first + step] = route[step]
        # On described lines a block is empty between two trains, so none can swap.
        onward = route[step + 1].resource if step + 1 < len(route) and not header.is_described else NOWHERE
        if header.interlock:
            note_use(plan, route[step])
        insert(plan.timelines[route[step].resource], plan.slots, header, route[step], own.first + step, onward)


@lean
def slot_of(plan: Plan, index: int) -> int:
    visit = plan.visits[index]
    return gap_at(plan.slots, plan.timelines[visit.resource], visit.enter) - 1


@lean
def release_visit(plan: Plan, index: int) -> None:
    """Remove a visit from its resource's timeline."""
    timeline, slots = plan.timelines[plan.visits[index].resource], plan.slots
    slot = timeline.end - 1
    while at(slots, slot).visit != index:
        slot -= 1
    timeline.end -= 1
    for later in range(slot, timeline.end):
        slots[later] = at(slots, later + 1)


@compiled
def cancel(plan: Plan, train: int) -> None:
    """Release all of a train's reservations."""
    route = plan.routes[train]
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
    visit.release = release_after(plan, route.origin, route.leg)
    return int(route.on_map)


@lean
def would_swap(slot: Record, resource: int, tick: int) -> bool:
    """Return whether a slot's train moves into `resource` at `tick`, and so would swap cells with one coming out."""
    return bool((slot.leave == tick) & (slot.onward == resource))


@compiled
def mark_conflicts(plan: Plan, route: Records, delay: int) -> None:
    """Mark exactly those trains whose reservations conflict with a route that runs `delay` ticks later."""
    for other in plan.routes:
        other.marked = False
    for step in range(len(route)):
        enter, timeline = route[step].enter + delay, plan.timelines[route[step].resource]
        last = gap_at(plan.slots, timeline, route[step].leave + delay + route[step].release - 1) - 1
        for index in range(last, timeline.first - 1, -1):
            slot = plan.slots[index]
            if slot.leave < enter:
                break
            if slot.leave > enter or (step > 0 and would_swap(slot, route[step - 1].resource, enter)):
                plan.routes[plan.visits[slot.visit].train].marked = True
    if len(route):
        if plan.header[0].interlock:
            mark_opponents(plan, route, delay)
        plan.routes[route[0].train].marked = False
