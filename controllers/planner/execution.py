"""Executing a plan. Times may slip, but trains enter each resource in the planned order, so they cannot deadlock."""

from emurail.rail import (
    FIRST_EXIT,
    MOST_TURNS,
    NOWHERE,
    REVERSE,
    UNREACHABLE,
    Integers,
    Move,
    Record,
    Records,
    TrainState,
    cells_run,
    halt_ticks,
    halts_at_once,
    is_on_map,
    is_served,
    lean,
    move_within,
    next_speed,
    place_after,
    subroutine,
)

from .closed_track import after_works
from .costs import late_call_cost
from .described_line_execution import hand_on_routes, move_on_line, read_trip
from .interlock_constraints import opponent_before
from .long_trains import read_body
from .records import Plan
from .reservations import cancel, follow_body, release_behind, slot_of
from .travel_times import after_motion, is_at_stop, slowness_at


@subroutine
def follow(plan: Plan, trains: Records, bodies: Records) -> bool:
    """Advance the routes to the trains' positions. Return whether any train is behind its planned times."""
    is_described = plan.header[0].is_described
    if is_described:
        hand_on_routes(plan, trains)
    for handle in range(len(trains)):
        train, route = trains[handle], plan.routes[handle]
        route.slowness = max(1, train.slowness)
        if is_described:
            read_trip(plan, route, trains, handle)
        else:
            _read_train(plan, route, train)
        if len(bodies):
            read_body(plan, handle, train, bodies[handle])
        if is_on_map(train):
            _catch_up(plan, route, train.place)
            if route.is_long and not route.off_route:
                route.off_route = not follow_body(plan, handle)
        elif route.on_map or train.state == TrainState.DONE:
            cancel(plan, handle)
            route.off_route = train.state != TrainState.DONE  # It was hauled off the line.
        route.on_map = is_on_map(train)
        route.origin = train.place if route.on_map else train.start
        route.active = route.on_map or (route.mine and train.state != TrainState.DONE and not train.awaits_train)

    is_late, tolerance = False, 1 if is_described else 0  # On lines the planned times are estimates.
    for route in plan.routes[: len(trains)]:
        if route.first < route.end and not route.off_route:
            visit = plan.visits[route.first]
            route.off_route = route.on_map and plan.slots[plan.timelines[visit.resource].first].visit != route.first
            is_late |= route.ready > (visit.leave if route.on_map else visit.enter) + tolerance
        elif is_described and route.active and route.mine:  # As when the trip that was to form it is cancelled.
            is_late = True
    if not is_described:
        for handle in range(len(trains)):
            plan.routes[handle].committed = _committed_cells(plan, plan.routes[handle], trains[handle])
    return is_late


@lean
def _read_train(plan: Plan, route: Record, train: Record) -> None:
    """Set a route's speed, legs and earliest move from its train on a drawn map."""
    route.speed, route.pace = train.top_speed, train.unit / train.top_speed
    route.whole_ticks, route.remainder = divmod(train.unit, train.top_speed)
    route.progress = (train.progress - train.unit) % train.top_speed if is_on_map(train) else 0
    route.leg, route.last_leg = _next_leg(plan, train), train.last_leg
    route.waited = train.waited if is_on_map(train) else max(0, plan.header[0].tick - train.departure)
    route.ready = _earliest_move(plan, route, train)


@lean
def _braking_distance(plan: Plan, route: Record, train: Record) -> int:
    """Return how many cells a train enters if it brakes now. A train off the map enters it at full speed."""
    if halts_at_once(train):
        return 0
    turns = _turns(plan, route, train)
    return cells_run(train, train.speed if turns & 1 else max(0, train.speed + train.braking), turns)


@lean
def _committed_cells(plan: Plan, route: Record, train: Record) -> int:
    """Return how many cells a train cannot avoid entering, up to the first in which another train is due before it."""
    if train.state != TrainState.MOVING or route.off_route or not route.mine:
        return 0
    free = _free_cells(plan, route, _braking_distance(plan, route, train))
    for cells in range(min(free, route.end - route.first - 1)):
        index = route.first + cells + 1
        if plan.slots[plan.timelines[plan.visits[index].resource].first].visit != index:
            return cells
    return free


@lean
def _catch_up(plan: Plan, route: Record, place: int) -> None:
    """Advance a route to the train's place and release the visit behind it, or flag the train as off its route."""
    following = route.first + route.on_map
    if following < route.end and plan.visits[following].place == place:
        route.off_route |= plan.header[0].interlock and opponent_before(plan, following) != NOWHERE
        if route.on_map:
            release_behind(plan, route.first)
        route.first = following
    elif not route.on_map or route.first == route.end:
        route.off_route = True
    elif plan.visits[route.first].place != place:
        visit = plan.visits[route.first]
        if visit.reverses and plan.places[visit.place].back == place:
            visit.place, visit.reverses = place, False
        else:
            route.off_route = True


@lean
def _next_leg(plan: Plan, train: Record) -> int:
    """Return the leg to plan from. The train's own `leg` lags if it bypassed a stop and has since served later ones."""
    for leg in range(train.last_leg - 1, train.leg, -1):
        if is_served(plan.legs[leg], plan.calls) and _has_called_before(plan, train, leg):
            return int(leg + (plan.distances[plan.legs[leg].goal, train.place] != 0))
    return int(train.leg)


@lean
def _has_called_before(plan: Plan, train: Record, leg: int) -> bool:
    """Return whether every stop before this leg's has been served or is out of reach."""
    behind = True
    for earlier in plan.legs[train.leg : leg]:
        behind &= is_served(earlier, plan.calls) or plan.distances[earlier.goal, train.place] == UNREACHABLE
    return behind


@lean
def _earliest_move(plan: Plan, route: Record, train: Record) -> int:
    """Return the first tick at which a train can enter another place."""
    start = max(plan.header[0].tick + 1, train.broken_until, train.held_until)
    if not is_on_map(train):
        waiting = train.state == TrainState.WAITING
        return int(max(start + (waiting and not train.broken_until), train.departure + 1))
    leg, ticks = plan.legs[route.leg], -((train.progress - train.unit) // train.top_speed)
    slowness = slowness_at(plan, route, plan.places[train.place].resource)
    if route.leg == route.last_leg or plan.distances[leg.goal, train.place]:
        return after_motion(start - 1, ticks, slowness)
    halt = 0 if is_served(leg, plan.calls) else halt_ticks(leg)
    return max(after_motion(start - 1 + halt, ticks, slowness), after_motion(leg.departure - 1, 1, slowness))


@lean
def choose_moves(plan: Plan, trains: Records, moves: Integers, waits_for: Integers) -> None:
    """Write each train's move into `moves`. For a train that is held, write the train it waits for into `waits_for`."""
    for handle in range(len(trains)):
        route, train = plan.routes[handle], trains[handle]
        moves[handle] = Move.STOP if route.on_map else Move.NOTHING
        if not route.mine:
            continue
        waits_for[handle] = _next_on_the_line(plan, route.origin) if _is_shut_in(plan, route) else NOWHERE
        if route.first == route.end or route.parked:
            continue
        if plan.header[0].is_described:
            following = route.first + route.on_map
            if following < route.end and plan.header[0].tick >= max(train.departure, train.held_until - 1):
                moves[handle] = move_on_line(plan, route, train, _has_turn(plan, following))
                if moves[handle] < FIRST_EXIT:
                    waits_for[handle] = _train_before(plan, following)
            continue
        if route.on_map and plan.visits[route.first].reverses:
            stop, start = plan.visits[route.first].stop, train.held_until
            if route.is_long and stop != NOWHERE:  # Its head leaves the stop as it changes ends.
                start = max(start, plan.legs[stop].departure)
            if train.state == TrainState.STOPPED and start <= plan.header[0].tick + 1:
                moves[handle] = REVERSE
            continue
        if route.on_map:
            moves[handle] = _drive(plan, trains, handle)
        elif _may_depart(plan, trains, handle):
            moves[handle] = _move_along(plan, route)
        is_held = moves[handle] == (Move.STOP if route.on_map else Move.NOTHING)
        other = _awaited(plan, route, train) if is_held and train.state != TrainState.WAITING else NOWHERE
        if other != NOWHERE:
            waits_for[handle] = other % len(trains)


@lean
def _may_depart(plan: Plan, trains: Records, handle: int) -> bool:
    """Return whether a train is due to leave, and it is its turn at its start and over its braking distance."""
    route = plan.routes[handle]
    if plan.header[0].tick + 1 < plan.visits[route.first].enter or not _has_turn(plan, route.first):
        return False
    cells = _braking_distance(plan, route, trains[handle])
    return _free_cells(plan, route, cells) == cells or _waits_for_itself(plan, trains, handle)


@lean
def _is_shut_in(plan: Plan, route: Record) -> bool:
    """Return whether a train is parked because of other trains, and not because no track leads to its target."""
    return bool(route.parked and plan.distances[plan.legs[route.last_leg].goal, route.origin] != UNREACHABLE)


@lean
def _next_on_the_line(plan: Plan, place: int) -> int:
    """Return the first train that stands ahead of a place, up to the next switch, or NOWHERE."""
    for _ in range(len(plan.places)):
        place = plan.places[place].forward
        if place == NOWHERE:
            break
        timeline = plan.timelines[plan.places[place].resource]
        if timeline.first < timeline.end:
            index = plan.slots[timeline.first].visit
            route = plan.routes[plan.visits[index].train]
            if route.on_map and index <= route.first:
                return int(plan.visits[index].train)
        if plan.places[place].switch:
            break
    return NOWHERE


@lean
def _drive(plan: Plan, trains: Records, handle: int) -> int:
    """Return the move of a train on the map: the fastest that lets it halt at its stops and wherever it must wait."""
    route, train = plan.routes[handle], trains[handle]
    present, turns = plan.visits[route.first], _turns(plan, route, train)
    # The halt may have counted for another call at this station, so it is not tried twice.
    is_due = present.stop != NOWHERE and not is_served(plan.legs[present.stop], plan.calls) and not train.waited
    if is_due and late_call_cost(plan, present.stop, train.entered) <= plan.header[0].stop_missed:
        return Move.STOP.value
    reach, move = cells_run(train, next_speed(train), turns), _move_along(plan, route)
    to_halt, free = _cells_to_next_halt(plan, route, reach), _free_cells(plan, route, reach)
    # A standing train must start some time, even if it will then overrun the cell where it should halt.
    if train.state != TrainState.MOVING and min(to_halt, free) > 0:
        return move if free == reach or _waits_for_itself(plan, trains, handle) else Move.STOP.value
    return move_within(train, move, min(to_halt, free), turns)


@lean
def _turns(plan: Plan, route: Record, train: Record) -> int:
    """Return a bit mask of the next steps of a route, with a 1 for each that does not go straight on."""
    turns = 0
    for bit in range(0 if halts_at_once(train) else min(MOST_TURNS, route.end - route.first - 1)):
        here, after = plan.visits[route.first + bit].place, plan.visits[route.first + bit + 1].place
        turns |= (plan.places[here].forward != after) << bit
    return turns


@lean
def _cells_to_next_halt(plan: Plan, route: Record, most: int) -> int:
    for cells in range(min(most, route.end - route.first - 1)):
        visit = plan.visits[route.first + cells]
        is_over = visit.stop == NOWHERE or (cells == 0 and plan.header[0].tick + 1 >= plan.legs[visit.stop].departure)
        if visit.reverses or not is_over:
            return cells
    return most


@lean
def _free_cells(plan: Plan, route: Record, most: int) -> int:
    """Return how many of the next cells, up to `most`, it is this train's turn to enter."""
    for cells in range(min(most, route.end - route.first - 1)):
        if not _has_turn(plan, route.first + cells + 1):
            return cells
    return most


@lean
def _waits_for_itself(plan: Plan, trains: Records, handle: int) -> bool:
    """Return whether the chain of trains that this one waits for leads back to it."""
    other = handle
    for _ in range(len(trains)):
        other = _awaited(plan, plan.routes[other], trains[other])
        if other == handle or not 0 <= other < len(trains):
            break
    return other == handle


@lean
def _has_turn(plan: Plan, index: int) -> bool:
    """Return whether a visit may begin: it is the first at its resource, or the second and the first is under way.

    In the second case the movement rules make the train wait until the cell is free, so it does not count where trains
    keep clear.
    """
    if plan.header[0].interlock and opponent_before(plan, index) != NOWHERE:
        return False
    if len(plan.works) and _is_shut_by_works(plan, index):
        return False
    first = plan.timelines[plan.visits[index].resource].first
    earliest = plan.slots[first].visit
    route = plan.routes[plan.visits[earliest].train]
    is_own_body = route.is_long and plan.visits[earliest].train == plan.visits[index].train
    if earliest == index or (plan.header[0].keeps_clear and not is_own_body):
        return bool(earliest == index)
    return bool((is_own_body or (route.on_map and earliest <= route.first)) and plan.slots[first + 1].visit == index)


@lean
def _is_shut_by_works(plan: Plan, index: int) -> bool:
    """Return whether works would keep a train from beginning a visit in the next tick."""
    visit, tick = plan.visits[index], plan.header[0].tick + 1
    route = plan.routes[visit.train]
    origin = plan.visits[index - 1].place if index > route.first else NOWHERE
    return bool(after_works(plan, origin, visit.place, route.leg + is_at_stop(plan, route), tick) > tick)


@lean
def _train_before(plan: Plan, index: int) -> int:
    """Return the train whose turn comes before a visit's, in its section or at its resource, or NOWHERE."""
    opponent, slot = opponent_before(plan, index), slot_of(plan, index, 0)
    if opponent != NOWHERE or slot == plan.timelines[plan.visits[index].resource].first:
        return opponent
    return int(plan.visits[plan.slots[slot - 1].visit].train)


@lean
def _awaited(plan: Plan, route: Record, train: Record) -> int:
    """Return the train that this one waits for, or NOWHERE.

    That is the train whose turn comes first, or else one that the route is timed to let by further on. The second kind
    counts only if it moves sooner, since deadlock detection would mistake a cycle of such waits for a deadlock.
    """
    following = route.first + route.on_map
    if route.on_map:
        needed = following + max(1, cells_run(train, next_speed(train), _turns(plan, route, train)))
    else:
        needed = following + 1 + _braking_distance(plan, route, train)
    for index in range(following, route.end):
        visit, slot = plan.visits[index], slot_of(plan, index, 0)
        opponent = opponent_before(plan, index) if plan.header[0].interlock and index < needed else NOWHERE
        if opponent != NOWHERE:
            return opponent
        if slot == plan.timelines[visit.resource].first:
            continue
        other = plan.visits[plan.slots[slot - 1].visit].train
        if route.is_long and other == visit.train:
            continue
        if index < needed and (index == following or not _has_turn(plan, index)):
            return int(other)
        if plan.slots[slot - 1].leave >= visit.enter and _next_move(plan, other) < plan.visits[following].enter:
            return int(other)
    return NOWHERE


@lean
def _next_move(plan: Plan, train: int) -> int:
    route = plan.routes[train]
    return int(plan.visits[route.first].leave if route.on_map else plan.visits[route.first].enter)


@lean
def _move_along(plan: Plan, route: Record) -> int:
    here = plan.places[plan.visits[route.first].place]
    if route.first + 1 < route.end:
        for move in (Move.FORWARD.value, Move.LEFT.value, Move.RIGHT.value):
            if place_after(here, move) == plan.visits[route.first + 1].place:
                return move
    # It starts on its target, or reverses there, and any move that is valid will do.
    return Move.LEFT.value if here.left != NOWHERE else Move.RIGHT.value
