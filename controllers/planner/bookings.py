"""Keeping each resource's book of visits."""

from emurail.rail import NEVER, NOWHERE, Record, Records, at, compiled, lean

from .records import Plan


@lean
def gap_at(slots: Records, book: Record, tick: int) -> int:
    """The first slot that begins after a tick."""
    low, count = book.first, book.end - book.first
    while count > 1:
        half = count >> 1
        low += half * (at(slots, low + half - 1).enter <= tick)
        count -= half
    return int(low + (count == 1 and at(slots, low).enter <= tick))


@compiled
def book(plan: Plan, train: int, route: Records) -> None:
    """Give a train this route in place of its old one."""
    cancel(plan, train)
    terms, own = plan.terms[0], plan.routes[train]
    own.first = own.end = train * terms.stride
    needed = 0
    for visit in route:
        needed += _room_for(plan.books[visit.resource])
    if terms.slots_used + needed > len(plan.slots) * 3 // 4:
        _pack(plan.books, plan.slots, terms)
    own.end += len(route)
    own.parked = len(route) == 1 and route[0].leave == NEVER
    for step in range(len(route)):
        plan.visits[own.first + step] = route[step]
        onward = route[step + 1].resource if step + 1 < len(route) else NOWHERE
        _enter(plan.books[route[step].resource], plan.slots, terms, route[step], own.first + step, onward)


@lean
def _room_for(book: Record) -> int:
    return int(2 * (book.end - book.first) + 4)


@lean
def _move(book: Record, slots: Records, terms: Record, room: int) -> None:
    """To the free end of the slots."""
    count, first = book.end - book.first, terms.slots_used
    for index in range(count):
        slots[first + index] = slots[book.first + index]
    book.first, book.end, book.room = first, first + count, first + room - 1
    terms.slots_used += room


@lean
def _pack(books: Records, slots: Records, terms: Record) -> None:
    """By way of the far end of the slots, which is kept free for this."""
    for start in (terms.slots_used, 0):
        terms.slots_used = start
        for each in books:
            _move(each, slots, terms, each.end - each.first + 1)


@lean
def _enter(book: Record, slots: Records, terms: Record, visit: Record, index: int, onward: int) -> None:
    if book.end == book.room:
        _move(book, slots, terms, _room_for(book))
    place = book.end
    while place > book.first and at(slots, place - 1).enter > visit.enter:
        slots[place] = at(slots, place - 1)
        place -= 1
    book.end += 1
    slot = slots[place]
    slot.enter, slot.leave, slot.visit, slot.onward = visit.enter, visit.leave + terms.headway, index, onward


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
        plan.routes[route[0].train].marked = False
