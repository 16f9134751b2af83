"""Executing a plan on a routed railway: each operation starts as soon as it is due and its train's turn has come."""

from emurail.rail import NEVER, NOWHERE, Integers, Record, Records, TrainState, is_on_map, lean, subroutine

from .records import Plan
from .reservations import cancel, release_visit, slot_of, timeline_of, train_in, uses_of
from .travel_times import SUBTICKS, after_motion, operation_opens, operation_slowness


@subroutine
def follow_operations(plan: Plan, trains: Records) -> bool:
    """Advance the routes to the trains' operations. Return whether any train is off its planned times."""
    for handle in range(len(trains)):
        train, route = trains[handle], plan.routes[handle]
        route.active = train.state != TrainState.DONE and (route.mine or is_on_map(train))
        if train.state == TrainState.DONE:
            cancel(plan, handle)
            route.on_map = False
            continue
        if train.place != NOWHERE and (route.active or route.first < route.end):
            _catch_up(plan, route, train.place)
        route.on_map, route.origin = train.place != NOWHERE, train.start if train.place == NOWHERE else train.place
        route.leg, route.last_leg, route.slowness = train.leg, train.last_leg, max(1, train.slowness)
        start = max(plan.header[0].tick // SUBTICKS, train.broken_until - 1)
        left = plan.operations[train.place].duration - train.progress if route.on_map else 0
        end = after_motion(start, left, operation_slowness(plan, route, route.origin)) if left else start
        route.ready = max(end * SUBTICKS, plan.header[0].tick + 1)

    is_off_time = False
    for route in plan.routes:
        if route.first < route.end and not route.off_route:
            visit = plan.visits[route.first]
            route.off_route = route.on_map and _train_before(plan, route.first) != NOWHERE
            is_off_time |= route.ready // SUBTICKS > (visit.leave if route.on_map else visit.enter) // SUBTICKS
    return is_off_time


@lean
def _catch_up(plan: Plan, route: Record, place: int) -> None:
    """Advance a route to the train's operation and release the visits behind it, or flag the train as off its route."""
    index = route.first
    while index < route.end and plan.visits[index].place != place:
        index += 1
    if index == route.end:
        route.off_route = True
        return
    for passed in range(route.first, index):
        release_visit(plan, passed)
    route.first = route.reached = index


@lean
def _train_before(plan: Plan, index: int) -> int:
    """Return another train that is planned before a visit on one of its resources, or NOWHERE."""
    visit = plan.visits[index]
    for use in uses_of(plan, visit.place):
        for slot in range(slot_of(plan, index, use) - 1, timeline_of(plan, visit, use).first - 1, -1):
            if train_in(plan, slot) != visit.train:
                return train_in(plan, slot)
    return NOWHERE


@lean
def _awaited(plan: Plan, index: int) -> int:
    """Return a train that a visit has to wait for even after this tick's requests so far, or NOWHERE."""
    visit = plan.visits[index]
    for use in uses_of(plan, visit.place):
        for slot in range(timeline_of(plan, visit, use).first, slot_of(plan, index, use)):
            other, before = train_in(plan, slot), plan.slots[slot]
            is_released_at_once = before.leave == plan.visits[before.visit].leave + 1
            if other != visit.train and not (before.visit < plan.routes[other].reached and is_released_at_once):
                return other
    return NOWHERE


@lean
def _is_due(plan: Plan, route: Record, index: int) -> bool:
    """Return whether a train could begin a visit in this tick, but for other trains."""
    next_tick = plan.header[0].tick + SUBTICKS
    if index == route.first + route.on_map:
        is_ready = route.ready < next_tick
    else:
        is_ready = plan.operations[plan.visits[index - 1].place].duration == 0
    return bool(is_ready and operation_opens(plan, plan.visits[index].place) < next_tick)


@subroutine
def choose_operations(plan: Plan, places: Integers, waits_for: Integers) -> tuple[int, int]:
    """Write the operations that are to start in this tick into `places`, in order, and each train's wait.

    Return how many there are, and the next tick at which any is planned to start.
    """
    count, before, next_tick = 0, NOWHERE, NEVER
    for route in plan.routes:
        route.reached = route.first + route.on_map - 1
    while count > before:
        before = count
        for route in plan.routes:
            while route.mine and route.reached + 1 < route.end and _is_due(plan, route, route.reached + 1):
                if _awaited(plan, route.reached + 1) != NOWHERE:
                    break
                route.reached += 1
                places[count] = plan.visits[route.reached].place
                count += 1
    for handle in range(len(plan.routes)):
        route = plan.routes[handle]
        if route.mine:
            waits_for[handle] = NOWHERE
            if route.reached + 1 < route.end:
                next_tick = min(next_tick, plan.visits[route.reached + 1].enter // SUBTICKS)
                waits_for[handle] = _first_holder(plan, route.reached + 1)
    return count, next_tick


@lean
def _first_holder(plan: Plan, index: int) -> int:
    """Return a train that has yet to leave one of a visit's resources before it, or NOWHERE."""
    visit = plan.visits[index]
    for use in uses_of(plan, visit.place):
        slot = slot_of(plan, index, use) - 1
        other = train_in(plan, slot) if slot >= timeline_of(plan, visit, use).first else visit.train + 0
        if other != visit.train and plan.slots[slot].visit >= plan.routes[other].reached:
            return other
    return NOWHERE
