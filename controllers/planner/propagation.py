"""Changing a plan so that it can be changed back: rerouting trains, and moving only the visits that this affects.

The order of the trains on each resource stays as it is. A visit that may have to move is *pending*. When it does move,
so are its train's next visit, and those that follow the visit which it ends.
"""

from emurail.rail import NOWHERE, Records, at, lean, pop, push, subroutine

from .costs import route_cost
from .interlock_constraints import cells_of, enters, opposite
from .long_trains import cleared, is_cleared_with, up_to
from .push_costs import can_be_moved
from .records import Plan
from .reservations import cancel, reserve_in_order, slot_of, timeline_of, train_in, uses_of, write_slots
from .retiming import clear_from, own_time, set_enter


@lean
def begin_change(plan: Plan) -> None:
    header = plan.header[0]
    for train in plan.touched[: header.touched]:
        plan.routes[train].is_rerouted = False
    header.change += 1
    header.moved = header.touched = header.deferred = 0


@lean
def _touch(plan: Plan, train: int) -> None:
    header, route = plan.header[0], at(plan.routes, train)
    if route.change != header.change:
        route.change, route.old_cost, plan.touched[header.touched] = header.change, route.cost, train
        header.touched += 1


@lean
def added_cost(plan: Plan) -> float:
    """Return by how much the change so far has raised the plan's cost."""
    added = 0.0
    for train in plan.touched[: plan.header[0].touched]:
        added += plan.routes[train].cost - plan.routes[train].old_cost
    return added


@lean
def _make_pending(plan: Plan, index: int) -> None:
    header, visit = plan.header[0], at(plan.visits, index)
    if not visit.is_pending and header.pending < len(plan.pending):
        visit.is_pending = True
        push(plan.pending, header.pending, float(visit.enter), index)
        header.pending += 1


@lean
def _make_followers_pending(plan: Plan, index: int, is_earlier: bool) -> None:
    """Note the visits that follow one on its resources: those that it touches, or all if it now ends earlier."""
    visit, is_routed = at(plan.visits, index), plan.header[0].is_routed
    for use in uses_of(plan, visit.place):
        own, end = slot_of(plan, index, use), timeline_of(plan, visit, use).end
        slot = own + 1
        while is_routed and slot < end and train_in(plan, slot) == visit.train:
            slot += 1
        if slot < end and (is_earlier or at(plan.slots, slot).enter <= at(plan.slots, own).leave):
            _make_pending(plan, at(plan.slots, slot).visit)


@subroutine
def withdraw(plan: Plan, train: int) -> None:
    """Cancel a train's route, as part of a change. On a routed railway, those who waited for it may then go sooner."""
    route = plan.routes[train]
    _touch(plan, train)
    for index in range(route.first, route.end if plan.header[0].is_routed else 0):
        _make_followers_pending(plan, index, False)
    plan.header[0].steps += route.end - route.first
    cancel(plan, train)
    route.cost, route.is_rerouted = route.least_cost, True


@subroutine
def defer_pending(plan: Plan) -> None:
    """Leave the pending visits where they are until `propagate_deferred`."""
    header = plan.header[0]
    for entry in plan.pending[: header.pending]:
        plan.visits[entry.node].is_pending, plan.deferred[header.deferred] = False, entry.node
        header.deferred += 1
    header.pending = 0


@lean
def propagate_deferred(plan: Plan) -> bool:
    for index in plan.deferred[: plan.header[0].deferred]:
        _make_pending(plan, index)
    return propagate(plan)


@subroutine
def place(plan: Plan, train: int, route: Records) -> bool:
    """Reserve a route that a search has found, and push the visits in its way. Return whether they could all move."""
    header, own = plan.header[0], plan.routes[train]
    _touch(plan, train)
    for visit in route:
        visit.propagation, visit.is_pending, visit.least = header.propagation + 1, False, 0
    reserve_in_order(plan, train, route)
    own.is_moved = own.is_rerouted = True
    for index in range(own.base, own.end):
        _make_followers_pending(plan, index, False)
    return propagate(plan)


@subroutine
def postpone(plan: Plan, index: int, tick: int) -> bool:
    """Begin a visit no sooner than a tick, as part of a change. Return whether all that it affects could move."""
    plan.visits[index].least = tick
    _make_pending(plan, index)
    return propagate(plan)


@subroutine
def propagate(plan: Plan) -> bool:
    """Move the pending visits, and those that they affect, and update the costs. Return whether they could all move.

    On a routed railway a visit gets its earliest time. Elsewhere it only ever becomes later, until the next retiming.
    """
    header, is_possible = plan.header[0], True
    header.propagation += 1
    while header.pending:
        header.pending -= 1
        index = pop(plan.pending, header.pending)
        visit = at(plan.visits, index)
        route, least = at(plan.routes, visit.train), visit.least
        visit.is_pending, visit.least = False, 0
        if is_possible and route.first + route.on_map <= index < route.end:
            header.steps += 1
            progress = visit.progress
            time = own_time(plan, index, max(clear_from(plan, index), least, 0 if header.is_routed else visit.enter))
            if time != visit.enter:
                is_possible = can_be_moved(plan, index)
                _move(plan, index, time, progress)
            else:
                visit.progress = progress
    for train in plan.touched[: header.touched]:
        route = plan.routes[train]
        if route.is_moved and route.mine:
            route.cost = route_cost(plan, train)
            header.steps += (route.end - route.first) // 16
        route.is_moved = False
    return is_possible


@lean
def _move(plan: Plan, index: int, time: int, old_progress: int) -> None:
    header, visit = plan.header[0], at(plan.visits, index)
    route, old_enter = at(plan.routes, visit.train), visit.enter
    _touch(plan, visit.train)
    if visit.change != header.change and not route.is_rerouted:
        old = at(plan.moved, header.moved)
        old.visit, old.train = index, visit.train
        old.enter, old.leave, old.progress = old_enter, visit.leave, old_progress
        visit.change, header.moved = header.change, header.moved + 1
    if visit.propagation != header.propagation:
        visit.propagation, visit.order = header.propagation, old_enter
    route.is_moved, route.is_best = True, False
    set_enter(plan, index, time)
    if index < route.end - 1:
        _make_pending(plan, index + 1)
    for ended in range(max(route.first, index - 1), index + (index == route.end - 1)):
        for earlier in up_to(plan.visits, ended):
            if is_cleared_with(plan.visits, earlier, ended):
                _make_followers_pending(plan, earlier, time < old_enter)
                if header.interlock:
                    _lock_out_opponents(plan, earlier)


@lean
def _order_of(plan: Plan, index: int) -> int:
    """Return a visit's time before this propagation. The slots of a timeline are sorted by that throughout."""
    visit = at(plan.visits, index)
    return int(visit.order if visit.propagation == plan.header[0].propagation else visit.enter)


@subroutine
def _lock_out_opponents(plan: Plan, index: int) -> None:
    """If a visit is its train's last in a section, make the opposing trains that come after it wait until it ends."""
    visit, leave = plan.visits[index], cleared(plan.visits, index)
    section, route = plan.places[visit.place].section, plan.routes[visit.train]
    goes_on = index + 1 < route.end and plan.places[plan.visits[index + 1].place].section == section
    goes_on &= not route.is_long  # It may change ends, and then clears its places in another order.
    if section == NOWHERE or goes_on or not plan.sections[opposite(plan, section)].is_used:
        return
    for cell in cells_of(plan, opposite(plan, section)):
        timeline = at(plan.timelines, plan.section_resources[cell])
        first, end = timeline.first, timeline.end
        while first < end:
            middle = (first + end) // 2
            is_later = _order_of(plan, at(plan.slots, middle).visit) > _order_of(plan, index)
            first, end = (first, middle) if is_later else (middle + 1, end)
        for slot in plan.slots[first : timeline.end]:
            if _order_of(plan, slot.visit) > leave:
                break
            is_own = route.is_long and plan.visits[slot.visit].train == visit.train
            if slot.enter <= leave and not is_own and enters(plan, slot.visit, opposite(plan, section)):
                plan.visits[slot.visit].least = max(plan.visits[slot.visit].least, leave + 1)
                _make_pending(plan, slot.visit)


@subroutine
def undo_change(plan: Plan) -> None:
    """Give the moved visits and all costs their old values, and cancel the new routes. The caller reserves the old."""
    header = plan.header[0]
    for train in plan.touched[: header.touched]:
        route = plan.routes[train]
        route.cost = route.old_cost
        if route.is_rerouted:
            cancel(plan, train)
    for old in plan.moved[: header.moved]:
        visit, route = at(plan.visits, old.visit), at(plan.routes, old.train)
        if not route.is_rerouted:
            visit.enter, visit.progress = old.enter, old.progress
            visit.leave = old.leave if old.visit == route.end - 1 else visit.leave
            write_slots(plan, old.visit)
            if old.visit > route.first:
                plan.visits[old.visit - 1].leave = old.enter
                write_slots(plan, old.visit - 1)
    header.steps += header.moved // 4
