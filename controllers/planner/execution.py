"""Carrying a plan out. Times may slip, but each resource sees its visitors in the planned order, so none deadlock."""

import numpy as np
from numpy.typing import NDArray

from emurail.rail import NOWHERE, Integers, Move, Record, Records, TrainState, compiled, is_on_map, place_after

from .bookings import cancel, unchain
from .search import earliest_leave

SLACK = 3  # How many ticks ahead of its times a train may get before they are worth revising.


@compiled
def follow(
    routes: Records,
    visits: Records,
    heads: Integers,
    trains: Records,
    legs: Records,
    calls: Records,
    tick: int,
) -> bool:
    """Bring the routes up to where the trains are. Returns whether a train is off its planned times."""
    off_time = False
    for handle in range(len(trains)):
        train, route = trains[handle], routes[handle]
        route.pace = -(-train.unit // train.top_speed)
        route.ready = _ready(train, legs, calls, tick)
        following = route.first + route.on_map
        if not is_on_map(train):
            if route.on_map or train.state == TrainState.DONE:
                cancel(routes, visits, heads, handle)
                route.astray = train.state != TrainState.DONE  # It was hauled off the line.
        elif following < route.end and visits[following].place == train.place:
            if route.on_map:
                unchain(visits, heads, visits[route.first])
            route.first = following
            off_time |= visits[following].enter > tick + SLACK
        elif not route.on_map or route.first == route.end or visits[route.first].place != train.place:
            route.astray = True
        route.on_map = is_on_map(train)

    for handle in range(len(trains)):
        route = routes[handle]
        if route.first < route.end and not route.astray:
            visit = visits[route.first]
            route.astray = route.on_map and visit.earlier != NOWHERE
            off_time |= route.ready > (visit.leave if route.on_map else visit.enter)
    return off_time


@compiled
def _is_served(leg: Record, calls: Records) -> bool:
    served = False
    for call in range(leg.first_call, leg.end_call):
        served |= calls[call].served
    return served


@compiled
def _ready(train: Record, legs: Records, calls: Records, tick: int) -> int:
    start = max(tick + 1, train.broken_until)
    if not is_on_map(train):
        waiting = train.state == TrainState.WAITING
        return int(max(start + (waiting and not train.broken_until), train.departure + 1))
    ready = start - 1 - (train.progress - train.unit) // train.top_speed
    leg = legs[train.leg]
    for call in range(leg.first_call, leg.end_call if train.leg < train.last_leg else 0):
        if calls[call].place == train.place:
            ready = max(ready + (not _is_served(leg, calls)), leg.departure)
    return int(ready)


@compiled
def choose_moves(
    routes: Records, visits: Records, trains: Records, legs: Records, calls: Records, places: Records, tick: int
) -> NDArray[np.int8]:
    moves = np.empty(len(trains), np.int8)
    for handle in range(len(trains)):
        train, route = trains[handle], routes[handle]
        moves[handle] = Move.STOP if route.on_map else Move.NOTHING
        if route.first == route.end or route.parked:
            continue
        if route.on_map:
            ahead = min(route.first + _cells_to_halt(train), route.end - 1)
            clear = not _must_halt(visits[route.first], legs, calls)
            for index in range(route.first, ahead):
                stop = visits[index].stop
                due = stop == NOWHERE or (index == route.first and tick + 1 >= legs[stop].departure)
                clear = clear and due and _has_turn(routes, visits, index + 1)
        else:
            clear = tick + 1 >= visits[route.first].enter and _has_turn(routes, visits, route.first)
        if clear:
            moves[handle] = _move_along(visits, places, route)
    return moves


@compiled
def name_awaited(routes: Records, visits: Records, moves: Integers, mine: NDArray[np.bool_], out: Integers) -> None:
    """For each train that is held, the first other one that its route has to let by."""
    for handle in range(len(routes)):
        route, awaited = routes[handle], NOWHERE
        if moves[handle] == Move.STOP or moves[handle] == Move.NOTHING:
            for index in range(route.first + route.on_map, route.end):
                earlier = visits[index].earlier
                is_next = index == route.first + route.on_map
                if earlier != NOWHERE and (is_next or visits[earlier].leave >= visits[index].enter):
                    awaited = visits[earlier].train
                    break
        if mine[handle]:
            out[handle] = awaited


@compiled
def _must_halt(visit: Record, legs: Records, calls: Records) -> bool:
    return bool(visit.stop != NOWHERE and not _is_served(legs[visit.stop], calls))


@compiled
def _cells_to_halt(train: Record) -> int:
    """How many more cells a train would enter if it went for one tick and then braked."""
    speed = min(train.top_speed, train.speed + train.acceleration)
    crossings, progress = divmod(train.progress + speed, train.unit)
    if speed <= -train.braking or train.braking == 0:
        return int(crossings)
    return int(crossings + (progress + speed / -train.braking * speed / 2) / train.unit)


@compiled
def _has_turn(routes: Records, visits: Records, index: int) -> bool:
    """If the last visitor before it is there already, the rules themselves make a train wait."""
    earlier = visits[index].earlier
    if earlier == NOWHERE:
        return True
    route = routes[visits[earlier].train]
    return bool(route.on_map and route.first == earlier)


@compiled
def _move_along(visits: Records, places: Records, route: Record) -> int:
    if route.first + 1 < route.end:
        for move in (Move.FORWARD.value, Move.LEFT.value, Move.RIGHT.value):
            if place_after(places[visits[route.first].place], move) == visits[route.first + 1].place:
                return move
    # It starts on its target, and any move that is valid there will do.
    return Move.LEFT.value if places[visits[route.first].place].left != NOWHERE else Move.RIGHT.value


@compiled
def retime(routes: Records, visits: Records, legs: Records, order: Integers, tick: int) -> None:
    """Give every visit the earliest time that the planned order allows. `order` lists them by their old times."""
    start = 0
    while start < len(order):
        end = start
        while end < len(order) and visits[order[end]].enter == visits[order[start]].enter:
            end += 1
        # Visits that began in the same tick may wait for each other, as in a queue or a ring.
        for at in range(start, end):
            _set_enter(routes, visits, order[at], _own_time(routes, visits, legs, order[at], tick))
        settled = False
        while not settled:
            settled = True
            for at in range(start, end):
                visit = visits[order[at]]
                if visit.earlier != NOWHERE and visits[visit.earlier].leave > visit.enter:
                    _set_enter(routes, visits, order[at], visits[visit.earlier].leave)
                    settled = False
        start = end


@compiled
def _own_time(routes: Records, visits: Records, legs: Records, index: int, tick: int) -> int:
    route = routes[visits[index].train]
    if index == route.first:
        return tick if route.on_map else int(max(visits[index].enter, route.ready))
    if index == route.first + 1 and route.on_map:
        return int(route.ready)
    return earliest_leave(visits[index - 1].enter, visits[index - 1].stop, legs, route.pace)


@compiled
def _set_enter(routes: Records, visits: Records, index: int, enter: int) -> None:
    route = routes[visits[index].train]
    visits[index].enter = enter
    if index > route.first:
        visits[index - 1].leave = enter
    if index == route.end - 1 and not route.parked:
        visits[index].leave = enter + 1
