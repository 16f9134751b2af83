"""The features that describe a train and its ways to the policy. Nearly all lie between -1 and 1."""

from emurail.learn.kernel.features import OVERVIEW, squash
from emurail.learn.kernel.intended_routes import pace
from emurail.rail import NOWHERE, Floats, Integers, Record, at, is_on_map, lean, subroutine, viewpoint

from .forecast import forecast
from .records import WAYS, SafeInputs
from .routes import next_leg, ticks_held, urgency
from .safety_check import length_of

# The features of each group, in the order in which they are written. Trained policies depend on that order.
OF_TRAIN = [
    "is_on_map",
    "speed",
    "cells_to_go",
    "ticks_needed",
    "spare_to_limit",
    "spare_to_deadline",
    "waited",
    "share_of_time_needed",
    "on_junction",
    "on_switch",
    "routes_through_here",
    "routes_against_here",
    "due_along_here",
    "due_against_here",
    "has_stop_ahead",
    "junction_ahead",
    "urgency",
    "urgency_along",
    "urgency_against",
    "speed_along",
    "forecast_total",
    "forecast_stuck",
]
OF_EFFECT = [
    "added_time",
    "added_time_coarse",
    "change_of_arrivals",
    "change_of_lateness",
    "change_of_stuck",
    "own_delay",
    "own_delay_coarse",
    "own_spare_to_limit",
    "own_spare_to_deadline",
]
OF_WAY = [
    "is_open",
    "detour",
    "estimated_wait",
    "penalties",
    "cost_over_cheapest",
    "spare_if_alone",
    "spare_to_limit",
    "spare_to_deadline",
    "check_rounds",
    "own_check_round",
]
OF_TRAFFIC = [
    "oncoming_nearness",
    "oncoming_speed",
    "other_nearness",
    "other_speed",
    "opposed_cells",
    "standing_trains",
    "wrong_side",
    "cells_to_junction",
    "mean_against",
    "mean_along",
    "mean_due_along",
    "mean_due_against",
    "most_urgency_against",
    "mean_urgency_against",
    "mean_urgency_along",
    "mean_speed_along",
    "wait_behind",
]
OF_STRETCH = ["length", "trains", "longest_stand", "most_against", "lead", "wait"]

# A route is split into stretches that alternate: opposed by other routes, then unopposed. The first may be empty.
STRETCHES, STRETCH = 4, len(OF_STRETCH)
EFFECTS, TRAFFIC_START, WAY_AS_A_WHOLE = len(OF_EFFECT), len(OF_WAY), len(OF_WAY) + len(OF_TRAFFIC)
OWN, WAY_FEATURES = len(OF_TRAIN) + EFFECTS, EFFECTS + WAY_AS_A_WHOLE + STRETCHES * STRETCH
FEATURES = OVERVIEW + OWN + WAYS * WAY_FEATURES
NEAR = 10  # Cells.
HOLD = 6.0  # The ticks for which a train that waits is forecast to stand.


@subroutine
def describe(inputs: SafeInputs, handle: int, overview: Floats, out: Floats) -> None:
    """Write one train's features: the whole railway's, its own, and then those of each of its ways."""
    out[:] = 0
    for index in range(OVERVIEW):
        out[index] = overview[index]
    _describe_train(inputs, handle, out[OVERVIEW:])
    if is_on_map(inputs.trains[handle]):
        _describe_effects(inputs, handle, inputs.routes[handle], HOLD, out[OVERVIEW + OWN - EFFECTS :])
    for number in range(WAYS):
        way, own = inputs.ways[handle, number], out[OVERVIEW + OWN + number * WAY_FEATURES :]
        if way.is_open:
            route = inputs.way_routes[handle, number]
            _describe_effects(inputs, handle, route, 0.0, own)
            own = own[EFFECTS:]
            _describe_way(inputs, handle, way, length_of(route), own)
            _describe_traffic(inputs, handle, route[: length_of(route)], own[TRAFFIC_START:])
            _describe_stretches(inputs, handle, route[: length_of(route)], own[WAY_AS_A_WHOLE:])


@lean
def _describe_effects(inputs: SafeInputs, handle: int, route: Integers, hold: float, out: Floats) -> None:
    """Write `OF_EFFECT`: how the forecast changes if a train takes a route, or else stands for `hold` ticks."""
    train, before, after = inputs.trains[handle], inputs.state.forecasts[0], inputs.state.forecasts[1]
    forecast(inputs, handle, route, hold, after)
    target = inputs.legs[train.last_leg]
    running = inputs.distances[target.goal, viewpoint(train)] * pace(train)
    added = after.total - before.total - (0 if is_on_map(train) else after.own_arrival)
    out[0], out[1], out[2] = squash(added, 8), squash(added, 80), squash(after.arrivals - before.arrivals, 0.3)
    out[3], out[4] = squash(after.lateness - before.lateness, 30), squash(after.stuck - before.stuck, 3)
    out[5], out[6] = squash(after.own_arrival - running, 15), squash(after.own_arrival - running, 80)
    out[7] = squash(inputs.limit - inputs.tick - after.own_arrival, 10)
    out[8] = squash(target.deadline - inputs.tick - after.own_arrival, 30)


@lean
def _routes_through(inputs: SafeInputs, place: int) -> int:
    routes = 0
    for side in range(4):
        routes += at(inputs.state.traffic, place & ~3 | side).along
    return routes


@lean
def _describe_train(inputs: SafeInputs, handle: int, out: Floats) -> None:
    """Write `OF_TRAIN`. "Along" and "against" are about other routes, and "due" about trains yet to depart."""
    train, here = inputs.trains[handle], viewpoint(inputs.trains[handle])
    target, traffic = inputs.legs[train.last_leg], at(inputs.state.traffic, here)
    cells, left = inputs.distances[target.goal, here], inputs.limit - inputs.tick
    needed = cells * pace(train)
    out[0], out[1], out[2], out[3] = is_on_map(train), 1 / pace(train), squash(cells, 20), squash(needed, 50)
    out[4], out[5] = squash(left - needed, 30), squash(target.deadline - inputs.tick - needed, 30)
    out[6], out[7] = squash(train.waited, 10), min(1.5, needed / max(1, left))
    out[8], out[9] = at(inputs.traits, here).junction, at(inputs.places, here).switch
    # How much it obstructs others by standing here.
    out[10], out[11] = squash(_routes_through(inputs, here) - is_on_map(train), 2), squash(traffic.against, 1)
    out[12], out[13] = squash(traffic.waiting_along, 3), squash(traffic.waiting_against, 3)
    out[14] = next_leg(inputs, train) < train.last_leg
    out[15] = at(inputs.places, here).forward != NOWHERE and at(inputs.traits, inputs.places[here].forward).junction
    out[16], out[17] = urgency(inputs, train, cells), traffic.urgency_along
    out[18], out[19] = traffic.urgency_against, traffic.speed_along
    out[20], out[21] = squash(inputs.state.forecasts[0].total, 1000), squash(inputs.state.forecasts[0].stuck, 3)


@lean
def _describe_way(inputs: SafeInputs, handle: int, way: Record, length: int, out: Floats) -> None:
    """Write `OF_WAY`: a way's length and times, and how hard the deadlock test found it."""
    train = inputs.trains[handle]
    target, running = inputs.legs[train.last_leg], length * pace(train)
    out[0], out[1] = 1, squash(length - inputs.distances[target.goal, viewpoint(train)], NEAR)
    out[2], out[3] = squash(way.arrival - running, 20), squash(way.cost - way.arrival, 20)
    out[4], out[5] = squash(way.cost - inputs.ways[handle, 0].cost, 10), squash(inputs.limit - inputs.tick - running, 5)
    out[6] = squash(inputs.limit - inputs.tick - way.arrival, 20)
    out[7] = squash(target.deadline - inputs.tick - way.arrival, 30)
    out[8], out[9] = squash(way.rounds, 12), squash(way.own_round, 6)


@lean
def _describe_traffic(inputs: SafeInputs, handle: int, route: Integers, out: Floats) -> None:
    """Write `OF_TRAFFIC`: what other trains there are on a route, or will be."""
    opposed = standing = wrong_side = plain = against = along = 0
    waiting_along = waiting_against = 0.0
    for index, place in enumerate(route):
        traffic, other = at(inputs.state.traffic, place), at(inputs.state.holders, at(inputs.places, place).resource)
        if other != NOWHERE and other != handle:
            met: Record = inputs.trains[other]
            kind = 0 if traffic.against and met.place != place else 2
            if not out[kind]:  # The nearest oncoming train, and the nearest other.
                out[kind], out[kind + 1] = 1 - squash(index, NEAR), 1 / pace(met)
            standing += met.waited > 0
        opposed, against, along = opposed + (traffic.against > 0), against + traffic.against, along + traffic.along
        waiting_along, waiting_against = (
            waiting_along + traffic.waiting_along,
            waiting_against + traffic.waiting_against,
        )
        out[12], out[13] = max(out[12], traffic.urgency_against), out[13] + traffic.urgency_against / len(route)
        out[14] += traffic.urgency_along / len(route)
        out[15] += traffic.speed_along / len(route)
        out[16] = max(out[16], traffic.last_along - (index + 1) * pace(inputs.trains[handle]))
        wrong_side += index < NEAR and at(inputs.traits, place).wrong_side
        plain += index == plain + 1 and not at(inputs.traits, place).junction
    out[4], out[5], out[6], out[7] = squash(opposed, NEAR), squash(standing, 2), wrong_side / NEAR, squash(plain, 4)
    out[16] = squash(out[16], 20)
    out[8], out[9] = squash(against / len(route), 1), squash(along / len(route), 2)
    out[10], out[11] = squash(waiting_along / len(route), 3), squash(waiting_against / len(route), 3)


@lean
def _describe_stretches(inputs: SafeInputs, handle: int, route: Integers, out: Floats) -> None:
    """Write `OF_STRETCH` for each stretch of a route.

    They are: its length; the number of trains in it; the longest that one of them is expected to stand; the most routes
    against it; by how many ticks this train would be ahead of the first train on those; and how long it would have to
    wait for the last.
    """
    stretch, time = 0, 0.0
    for place in route:
        traffic, other = at(inputs.state.traffic, place), at(inputs.state.holders, at(inputs.places, place).resource)
        stretch += (traffic.against > 0) != (stretch % 2 == 0)
        if stretch == STRETCHES:
            break
        own = out[stretch * STRETCH :]
        if other != NOWHERE and other != handle:
            own[1], own[2] = own[1] + 1, max(own[2], ticks_held(inputs, other))
        if traffic.against:
            own[3], own[5] = max(own[3], traffic.against), max(own[5], traffic.last_against - time)
            own[4] = min(own[4] if own[0] else 1e9, traffic.first_against - time - pace(inputs.trains[handle]))
        own[0], time = own[0] + 1, time + pace(inputs.trains[handle])
    for stretch in range(STRETCHES):
        own = out[stretch * STRETCH :]
        own[0], own[1], own[2] = squash(own[0], 4), squash(own[1], 2), squash(own[2], NEAR)
        own[3], own[4], own[5] = squash(own[3], 2), squash(own[4], NEAR), squash(own[5], 2 * NEAR)
