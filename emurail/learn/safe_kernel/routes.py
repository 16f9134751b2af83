"""Each train's route by way of its stops, from an A* search that estimates its waits for the other trains."""

import numpy as np

from emurail.laws.rail.kernel.routes import FORWARD_FIRST, next_place
from emurail.learn.kernel.intended_routes import exit_of, pace
from emurail.rail import (
    NOWHERE,
    UNREACHABLE,
    Integers,
    Record,
    TrainState,
    at,
    is_on_map,
    is_served,
    lean,
    pop,
    push,
    subroutine,
)

from .records import SEARCH_LIMIT, SafeInputs
from .safety_check import length_of

# Costs in ticks, for each cell: with a parallel track on the right, and for each route the other way.
WRONG_SIDE_COST, OPPOSING_COST = 0.8, 0.5
CAUTIOUS_OPPOSING_COST = 8.0  # The cost of an opposing route in a search that goes far out of its way to avoid them.
ONCOMING_COST = 10.0  # For a cell in which a train stands that faces the other way.
URGENT = 20  # The spare ticks at which a train's urgency is a half.
DEPARTURE_LOOKAHEAD = 20  # A train's route counts from so many ticks before its departure.
LONGEST_STAND = 30  # A standing train is expected to stay for half the ticks that it has stood, up to so many.


@lean
def ticks_held(inputs: SafeInputs, handle: int) -> float:
    """Return for how long a train is expected to stay where it is."""
    train = inputs.trains[handle]
    return float(max(train.broken_until - inputs.tick, min(train.waited, LONGEST_STAND) / 2))


@lean
def urgency(inputs: SafeInputs, train: Record, cells: int) -> float:
    """Return how little time a train has to spare before the limit: near 1 for none, and 0 if it cannot arrive."""
    spare = inputs.limit - max(inputs.tick, train.departure, train.broken_until) - cells * pace(train)
    return float(URGENT / (URGENT + max(0, spare)) if spare > -pace(train) else 0)


@lean
def is_due_soon(inputs: SafeInputs, train: Record) -> bool:
    return bool(train.state < TrainState.MOVING and train.departure <= inputs.tick + DEPARTURE_LOOKAHEAD)


@lean
def _opposing_place(place: int, after: int) -> int:
    """Return the place by which an oncoming train enters a cell that is left for `after`."""
    return place - place % 4 + (after + 2) % 4


@lean
def mark_traffic(inputs: SafeInputs) -> None:
    """Fill in `TRAFFIC` from the routes of the trains on the map, and of those that are due to depart."""
    inputs.state.traffic.view(np.uint8)[:] = 0
    for handle in range(len(inputs.trains)):
        route, train = inputs.routes[handle], inputs.trains[handle]
        is_waiting, step = is_due_soon(inputs, train), pace(train)
        length = length_of(route) if is_waiting else inputs.state.cursors[handle].end
        time, need = ticks_held(inputs, handle) - train.progress / train.top_speed, urgency(inputs, train, length - 1)
        for index in range(length - 1):
            here = at(inputs.state.traffic, route[index])
            facing = at(inputs.state.traffic, _opposing_place(route[index], route[index + 1]))
            facing.urgency_against = max(facing.urgency_against, need)
            if index:
                here.urgency_along = max(here.urgency_along, need)
            if is_waiting:
                here.waiting_along, facing.waiting_against = here.waiting_along + 1, facing.waiting_against + 1
                continue
            facing.first_against = min(facing.first_against, time) if facing.against else time
            time += step
            facing.against, facing.last_against = facing.against + 1, max(facing.last_against, time)
            here.along, here.last_along = here.along + 1, max(here.last_along, time)
            if index:
                here.speed_along = max(here.speed_along, 1 / step)


@lean
def entry_time(inputs: SafeInputs, handle: int, place: int, time: float) -> float:
    """Estimate when a train can enter a place that it reaches at `time`."""
    traffic, other = at(inputs.state.traffic, place), at(inputs.state.holders, at(inputs.places, place).resource)
    if traffic.against and time + 2 * pace(inputs.trains[handle]) > traffic.first_against:
        time = max(time, traffic.last_against)
    if other != NOWHERE and other != handle:
        time = max(time, ticks_held(inputs, other) + pace(inputs.trains[other]))
    return time


@lean
def _place_penalty(inputs: SafeInputs, handle: int, place: int, opposed: float) -> float:
    against, other = (
        at(inputs.state.traffic, place).against,
        at(inputs.state.holders, at(inputs.places, place).resource),
    )
    penalty = WRONG_SIDE_COST * at(inputs.traits, place).wrong_side + opposed * min(2, against)
    is_oncoming = against and other != NOWHERE and other != handle and at(inputs.trains, other).place != place
    return float(penalty + ONCOMING_COST * is_oncoming)


@subroutine
def find_route(inputs: SafeInputs, handle: int, first: int, opposed: float, route: Integers, way: Record) -> None:
    """Fill `route` with a cheap route from the place `first` to a train's target, and `way` with its cost and time.

    It calls at the stops that are still to come, unless the train could then not arrive within the limit. `opposed`
    is the cost of a cell that another route uses the other way.
    """
    train = inputs.trains[handle]
    first_leg = next_leg(inputs, train)
    for skips_stops in (False, True):
        route[0], length = first, 1
        way.arrival = entry_time(inputs, handle, first, 0.0)
        way.cost = way.arrival + _place_penalty(inputs, handle, first, opposed)
        for leg in range(train.last_leg if skips_stops else first_leg, train.last_leg + 1):
            to_goal = inputs.distances[inputs.legs[leg].goal]
            if at(to_goal, route[length - 1]) != UNREACHABLE:
                length = _extend(inputs, handle, to_goal, opposed, route, length, way)
        to_target = inputs.distances[inputs.legs[train.last_leg].goal]
        is_in_time = inputs.tick + length * pace(train) < inputs.limit and to_target[route[length - 1]] != UNREACHABLE
        if first_leg == train.last_leg or is_in_time:
            break
    for index in range(length):  # It leaves the map wherever it first comes to its target.
        if at(to_target, route[index]) == 0:
            length = index + 1
            break
    if length < len(route):
        route[length] = NOWHERE


@lean
def next_leg(inputs: SafeInputs, train: Record) -> int:
    """Return the leg after the last stop that a train has made, or is standing at."""
    leg = train.leg
    for later in range(train.leg, train.last_leg):
        is_here = is_on_map(train) and later == leg and inputs.distances[inputs.legs[later].goal, train.place] == 0
        if is_here or is_served(inputs.legs[later], inputs.calls):
            leg = later + 1
    return int(leg)


@lean
def _extend(
    inputs: SafeInputs, handle: int, to_goal: Integers, opposed: float, route: Integers, length: int, way: Record
) -> int:
    """Continue a route from its last place to a goal, as far as it has room. Returns its new length."""
    labels, step = inputs.state.labels, pace(inputs.trains[handle])
    place = _search(inputs, handle, to_goal, opposed, route[length - 1], len(route) - length, way)
    label = at(labels, place)
    way.cost, way.arrival = label.cost + step * to_goal[place], label.time + step * to_goal[place]
    length += label.depth
    for back in range(label.depth):
        route[length - 1 - back], place = place, at(labels, place).before
    while length < len(route):
        route[length] = next_place(inputs.places, to_goal, route[length - 1], FORWARD_FIRST)
        if route[length] == NOWHERE:
            break
        length += 1
    return int(length)


@lean
def _search(
    inputs: SafeInputs, handle: int, to_goal: Integers, opposed: float, place: int, room: int, way: Record
) -> int:
    """Run A* from a place that is entered at the time and cost in `way`. Returns the place at which it ends."""
    state, step, size = inputs.state, pace(inputs.trains[handle]), 0
    state.searches[0] += 1
    _label(inputs, place, NOWHERE, 0, way.cost, way.arrival)
    for _ in range(SEARCH_LIMIT):
        label = at(state.labels, place)
        if at(to_goal, place) == 0 or label.depth == room:
            break
        for number in range(3):
            after = exit_of(at(inputs.places, place), number)
            if after != NOWHERE and at(to_goal, after) != UNREACHABLE and not at(inputs.places, after).no_entry:
                time = entry_time(inputs, handle, after, label.time + step)
                cost = label.cost + time - label.time + _place_penalty(inputs, handle, after, opposed)
                if _label(inputs, after, place, label.depth + 1, cost, time):
                    push(state.queue, size, cost + step * at(to_goal, after), after)
                    size += 1
        if not size:
            break
        size -= 1
        place = pop(state.queue, size)
    return place


@lean
def _label(inputs: SafeInputs, place: int, before: int, depth: int, cost: float, time: float) -> bool:
    """Record a way to a place. Returns False, recording nothing, if one as cheap is already known."""
    label, search = at(inputs.state.labels, place), inputs.state.searches[0]
    if label.search == search and label.cost <= cost + 0.01:  # The margin is for rounding.
        return False
    label.search, label.before, label.depth, label.cost, label.time = search, before, depth, cost, time
    return True


@lean
def price_route(inputs: SafeInputs, handle: int, route: Integers, way: Record) -> None:
    """Give `way` the cost and the time of a route, as the usual search counts them."""
    time, tolls, step = 0.0, 0.0, pace(inputs.trains[handle])
    for place in route[: length_of(route)]:
        time = entry_time(inputs, handle, place, time) + step
        tolls += _place_penalty(inputs, handle, place, OPPOSING_COST)
    way.arrival, way.cost = time - step, time - step + tolls


@lean
def copy_route(route: Integers, to: Integers) -> None:
    for index in range(len(to)):
        to[index] = route[index] if index < len(route) else NOWHERE
        if to[index] == NOWHERE:
            break


@lean
def is_same_route(one: Integers, other: Integers) -> bool:
    for index in range(min(len(one), len(other))):
        if one[index] != other[index] or one[index] == NOWHERE:
            return bool(one[index] == other[index])
    return True
