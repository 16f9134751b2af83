"""Carrying a plan out. Times may slip, but each resource sees its visitors in the planned order, so none deadlock."""

from emurail.rail import (
    NOWHERE,
    REVERSE,
    Integers,
    Move,
    Record,
    Records,
    TrainState,
    cells_to_halt,
    compiled,
    is_on_map,
    lean,
    place_after,
)

from .bookings import cancel, slot_of, strike
from .records import Plan


@compiled
def follow(plan: Plan, trains: Records) -> bool:
    """Bring the routes up to where the trains are. Returns whether a train is behind its planned times."""
    for handle in range(len(trains)):
        train, route = trains[handle], plan.routes[handle]
        route.pace, route.slowness = -(-train.unit // train.top_speed), max(1, train.slowness)
        route.ready, route.leg, route.last_leg = _ready(plan, train), train.leg, train.last_leg
        if is_on_map(train):
            _catch_up(plan, route, train.place)
        elif route.on_map or train.state == TrainState.DONE:
            cancel(plan, handle)
            route.astray = train.state != TrainState.DONE  # It was hauled off the line.
        route.on_map = is_on_map(train)
        route.origin = train.place if route.on_map else train.start
        route.active = route.on_map or (route.mine and train.state != TrainState.DONE)

    is_late = False
    for route in plan.routes:
        if route.first < route.end and not route.astray:
            visit = plan.visits[route.first]
            route.astray = route.on_map and plan.slots[plan.books[visit.resource].first].visit != route.first
            is_late |= route.ready > (visit.leave if route.on_map else visit.enter)
    return is_late


@lean
def _catch_up(plan: Plan, route: Record, place: int) -> None:
    following = route.first + route.on_map
    if following < route.end and plan.visits[following].place == place:
        if route.on_map:
            strike(plan, route.first)
        route.first = following
    elif not route.on_map or route.first == route.end:
        route.astray = True
    elif plan.visits[route.first].place != place:
        visit = plan.visits[route.first]
        if visit.reverses and plan.places[visit.place].back == place:
            visit.place, visit.reverses = place, False
        else:
            route.astray = True


@lean
def _is_served(plan: Plan, leg: Record) -> bool:
    served = False
    for call in range(leg.first_call, leg.end_call):
        served |= plan.calls[call].served
    return served


@lean
def _ready(plan: Plan, train: Record) -> int:
    start = max(plan.terms[0].tick + 1, train.broken_until, train.held_until)
    if not is_on_map(train):
        waiting = train.state == TrainState.WAITING
        return int(max(start + (waiting and not train.broken_until), train.departure + 1))
    ready = start - 1 - (train.progress - train.unit) // train.top_speed
    leg = plan.legs[train.leg]
    if train.leg < train.last_leg and plan.distances[leg.goal, train.place] == 0:
        ready = max(ready + (0 if _is_served(plan, leg) else max(1, leg.dwell)), leg.departure)
    return int(ready)


@lean
def choose_moves(plan: Plan, trains: Records, moves: Integers, waits_for: Integers) -> None:
    """Also notes, for each train that is held, the first other one that its route has to let by."""
    for handle in range(len(trains)):
        route = plan.routes[handle]
        has_way, awaited = route.first < route.end and not route.parked, NOWHERE
        moves[handle] = Move.STOP if route.on_map else Move.NOTHING
        if has_way and route.on_map and plan.visits[route.first].reverses:
            if trains[handle].state == TrainState.STOPPED and trains[handle].held_until <= plan.terms[0].tick + 1:
                moves[handle] = REVERSE
        elif has_way and _may_go(plan, route, trains[handle]):
            moves[handle] = _move_along(plan, route)
        elif has_way and trains[handle].state != TrainState.WAITING:
            awaited = _awaited(plan, route)
        if route.mine:
            waits_for[handle] = awaited


@lean
def _may_go(plan: Plan, route: Record, train: Record) -> bool:
    tick, present = plan.terms[0].tick, plan.visits[route.first]
    if not route.on_map:
        return tick + 1 >= present.enter and _has_turn(plan, route.first)
    if present.stop != NOWHERE and not _is_served(plan, plan.legs[present.stop]):
        return False
    for index in range(route.first, min(route.first + cells_to_halt(train), route.end - 1)):
        stop = plan.visits[index].stop
        is_due = stop == NOWHERE or (index == route.first and tick + 1 >= plan.legs[stop].departure)
        if not is_due or plan.visits[index].reverses or not _has_turn(plan, index + 1):
            return False
    return True


@lean
def _has_turn(plan: Plan, index: int) -> bool:
    """If the last visitor before it is there already, the rules themselves make a train wait."""
    first = plan.books[plan.visits[index].resource].first
    earliest = plan.slots[first].visit
    if earliest == index:
        return True
    route = plan.routes[plan.visits[earliest].train]
    return bool(route.on_map and route.first == earliest and plan.slots[first + 1].visit == index)


@lean
def _awaited(plan: Plan, route: Record) -> int:
    for index in range(route.first + route.on_map, route.end):
        visit, slot = plan.visits[index], slot_of(plan, index)
        if slot > plan.books[visit.resource].first:
            earlier = plan.slots[slot - 1]
            if (route.on_map and index == route.first + 1) or earlier.leave >= visit.enter:
                return int(plan.visits[earlier.visit].train)
    return NOWHERE


@lean
def _move_along(plan: Plan, route: Record) -> int:
    here = plan.places[plan.visits[route.first].place]
    if route.first + 1 < route.end:
        for move in (Move.FORWARD.value, Move.LEFT.value, Move.RIGHT.value):
            if place_after(here, move) == plan.visits[route.first + 1].place:
                return move
    # It starts on its target, or reverses there, and any move that is valid will do.
    return Move.LEFT.value if here.left != NOWHERE else Move.RIGHT.value
