"""Keeping each resource's book of visits."""

from emurail.rail import NEVER, NOWHERE, Record, Records, at, compiled, lean

from .interlock import mark_opponents
from .records import Plan
from .slots import gap_at, insert, pack, slots_for

LARGEST_GROUP = 16  # Of routes that are booked anew between two checks for room.
SLOTS_A_VISIT = 6  # Packed, they fill at most a quarter. So there is room to move a route's books, and to pack again.


@lean
def _visits_for(length: int) -> int:
    """A route gets room to grow, or it would be moved too often."""
    return length + length // 4 + 8


@lean
def room_needed(plan: Plan) -> tuple[int, int]:
    """How many visits and slots a plan must have, to book any `LARGEST_GROUP` routes and every train's foothold."""
    visits = (
        plan.terms[0].visits_used + LARGEST_GROUP * _visits_for(len(plan.found)) + _visits_for(1) * len(plan.routes)
    )
    return visits, SLOTS_A_VISIT * visits + 8 * len(plan.books)


@lean
def has_room(plan: Plan) -> bool:
    visits, slots = room_needed(plan)
    return visits <= len(plan.visits) and slots <= len(plan.slots)


@compiled
def book(plan: Plan, train: int, route: Records) -> None:
    """Give a train this route in place of its old one."""
    cancel(plan, train)
    terms, own = plan.terms[0], plan.routes[train]
    if len(route) > own.room:
        own.base, own.room = terms.visits_used, _visits_for(len(route))
        terms.visits_used += own.room
    own.first = own.end = own.base
    needed = 0
    for visit in route:
        needed += slots_for(plan.books[visit.resource])
    if terms.slots_used + needed > len(plan.slots) * 3 // 4:
        pack(plan.books, plan.slots, terms)
    own.end += len(route)
    own.parked = len(route) == 1 and route[0].leave == NEVER
    for step in range(len(route)):
        plan.visits[own.first + step] = route[step]
        onward = route[step + 1].resource if step + 1 < len(route) else NOWHERE
        insert(plan.books[route[step].resource], plan.slots, terms, route[step], own.first + step, onward)


@lean
def slot_of(plan: Plan, index: int) -> int:
    visit = plan.visits[index]
    return gap_at(plan.slots, plan.books[visit.resource], visit.enter) - 1


@lean
def strike(plan: Plan, index: int) -> None:
    """Take a visit out of its book."""
    book, slots = plan.books[plan.visits[index].resource], plan.slots
    slot = book.end - 1
    while at(slots, slot).visit != index:
        slot -= 1
    book.end -= 1
    for later in range(slot, book.end):
        slots[later] = at(slots, later + 1)


@compiled
def cancel(plan: Plan, train: int) -> None:
    route = plan.routes[train]
    for index in range(route.first, route.end):
        strike(plan, index)
    route.end, route.parked = route.first, False


@lean
def foothold(plan: Plan, train: int, until: int) -> int:
    """Write into `found` the least that a train needs, and return its length. Off the map it needs nothing."""
    route, visit = plan.routes[train], plan.found[0]
    visit.enter, visit.leave, visit.stop, visit.reverses = plan.terms[0].tick, max(until, route.ready), NOWHERE, False
    visit.place, visit.resource, visit.train = route.origin, plan.places[route.origin].resource, train
    return int(route.on_map)


@lean
def would_swap(slot: Record, resource: int, tick: int) -> bool:
    """Whether a slot's train goes on into `resource` at the tick at which another would come out of it."""
    return bool((slot.leave == tick) & (slot.onward == resource))


@compiled
def mark_conflicts(plan: Plan, route: Records, delay: int) -> None:
    """Mark the trains whose bookings would clash with a route if that ran so much later, and no others."""
    for other in plan.routes:
        other.marked = False
    for step in range(len(route)):
        enter, book = route[step].enter + delay, plan.books[route[step].resource]
        last = gap_at(plan.slots, book, route[step].leave + delay + plan.terms[0].headway - 1) - 1
        for index in range(last, book.first - 1, -1):
            slot = plan.slots[index]
            if slot.leave < enter:
                break
            if slot.leave > enter or (step > 0 and would_swap(slot, route[step - 1].resource, enter)):
                plan.routes[plan.visits[slot.visit].train].marked = True
    if len(route):
        if plan.terms[0].interlock:
            mark_opponents(plan, route, delay)
        plan.routes[route[0].train].marked = False
