"""Large-neighbourhood search: reroute a late train together with some trains in its way, and keep improvements."""

import math
from typing import NamedTuple

import numpy as np

from emurail.rail import NEVER, NOWHERE, Integers, Records, lean, subroutine

from .costs import TICK_COST, compute_costs, cost_on_lines, latest_arrival
from .plan_arrays import with_room
from .propagation import (
    added_cost,
    begin_change,
    defer_pending,
    place,
    propagate,
    propagate_deferred,
    undo_change,
    withdraw,
)
from .push_costs import can_push
from .queries import NO_PUSHING, Pushing
from .random_numbers import draw_within, uniform
from .records import VISIT, Plan
from .reservations import LARGEST_GROUP, has_room, mark_conflicts, minimal_route, reserve, uses_of
from .safe_interval_search import search

MOST_DELAY_SAMPLES = 12  # Delays tried for a train's unobstructed route, to find one that meets few trains.
TOLERANCE = 0.03  # To escape local optima, accept results worse by up to this share of the possible gain.
HALVING_TRIES, HALVING_TICKS = 20, 100  # The failed tries, or ticks to departure, that halve a train's weight.
LARGEST_TOLERANCE = 6.0
KEEP_GAPS_SHARES = (0.1, 0.5)  # Of the tries on a routed railway: with no train on the line, and with one.
# Of the tries: those with at most three trains. That often does after a delay, and a day's route is slow to search.
QUICK_SHARE, QUICK_SHARE_ON_LINES = 0.15, 0.4
PUSHING_SHARE = 0.7  # Of the tries for a train that has failed very often.
PLAIN_TRIES_ON_LINES = 30  # Before any that pushes. On a busy line a push moves many trains for the rest of the day.
REACH, REACH_ON_LINES = 20, 600  # The longest push, in ticks.
TRIES_A_TICK = 10  # The fewest tries that a train gets for each tick that it could gain, up to `patience`.


class Group(NamedTuple):
    """A neighbourhood: the trains that are rerouted together, and their old routes in case the result is rejected."""

    trains: Integers
    routes: Records
    lengths: Integers


def empty_group(plan: Plan) -> Group:
    trains, lengths = np.zeros((2, LARGEST_GROUP), np.int64)
    return Group(trains, np.empty((LARGEST_GROUP, len(plan.found)), VISIT), lengths)


def improve(plan: Plan, steps: int, patience: int) -> tuple[Plan, bool]:
    """Run the search for `steps` steps. Return the plan, and whether any train is worth another try.

    `patience` is the number of tries after which a train is given up.
    """
    group, end, may_improve = empty_group(plan), int(plan.header["steps"][0]) + steps, True
    compute_costs(plan)
    while may_improve and plan.header["steps"][0] < end:
        plan = with_room(plan)
        may_improve = _improve(plan, group, end, patience)
    return plan, may_improve


@subroutine
def _improve(plan: Plan, group: Group, end: int, patience: int) -> bool:
    """Search until the step count reaches `end` or the arrays must grow. Return False if nothing is left to try."""
    header = plan.header[0]
    while header.steps < end and has_room(plan):
        train = _pick_train(plan.routes, plan.header, patience)
        if train == NOWHERE:
            return False
        route = plan.routes[train]
        route.tries += 1
        header.steps += len(plan.routes) // 8
        if not _mark_obstacles(plan, train):
            route.tries = patience
            if header.is_described:
                continue
        size = _choose_group(plan.routes, plan.header, train, group.trains)
        allowance = min(TOLERANCE * (route.cost - route.least_cost), LARGEST_TOLERANCE) * uniform(plan.header)
        gainer = train if uniform(plan.header) < 0.5 else NOWHERE
        reroute(plan, group, size, gainer, allowance, _draw_reach(plan, route.tries), 1 + uniform(plan.header))
    return True


@lean
def _draw_reach(plan: Plan, tries: int) -> int:
    """Draw how far a try may push other trains, or 0. That takes longer, so it is for a train that often fails."""
    tries = max(0, tries - PLAIN_TRIES_ON_LINES) if plan.header[0].is_described else tries
    if not can_push(plan) or uniform(plan.header) > PUSHING_SHARE * tries / (tries + HALVING_TRIES):
        return 0
    longest = REACH_ON_LINES if plan.header[0].is_described else REACH
    return int(draw_within(plan.header, longest / 4, longest))


@lean
def _pick_train(routes: Records, header: Records, patience: int) -> int:
    """Draw a train to improve, or NOWHERE. It favours large possible gains, early departures and few tries so far."""
    picked, total = NOWHERE, 0.0
    for train in range(len(routes)):
        gain = routes[train].cost - routes[train].least_cost
        if routes[train].tries + 1 <= min(patience, gain * max(TRIES_A_TICK, patience / 100)):
            wait = max(0, routes[train].ready - header[0].tick)
            weight = math.sqrt(gain) / (1 + routes[train].tries / HALVING_TRIES) / (1 + wait / HALVING_TICKS)
            total += weight
            picked = train if uniform(header) * total < weight else picked
    return picked


@lean
def _mark_obstacles(plan: Plan, train: int) -> bool:
    """Mark the trains that this one would meet on its unobstructed route. Return whether that is worth having.

    Several random delays are compared, and the one with the fewest conflicts is used.
    """
    route = plan.routes[train]
    arrival = plan.visits[route.end - 1].enter if route.first < route.end else plan.header[0].limit
    way = plan.found[: search(plan, train, 0, NEVER, True, False, NO_PUSHING)]
    if len(way) and plan.header[0].is_described and cost_on_lines(plan, route, way) >= route.cost:
        return False
    leeway = max(0, min(arrival - way[-1].enter, 10**6)) if len(way) else 0
    fewest, quietest = len(plan.routes), 0
    for _ in range(int(uniform(plan.header) * MOST_DELAY_SAMPLES) + 1):
        delay, count = int(uniform(plan.header) * uniform(plan.header) * leeway), 0
        mark_conflicts(plan, way, delay)
        plan.header[0].steps += len(way) // 4
        for other in plan.routes:
            count += other.marked
        if count < fewest:
            fewest, quietest = count, delay
    mark_conflicts(plan, way, quietest)
    return len(way) > 0


@lean
def _choose_group(routes: Records, header: Records, train: int, group: Integers) -> int:
    """Fill `group` with a train and a random sample of the marked trains, in routing order. Return the group's size."""
    is_quick = uniform(header) < (QUICK_SHARE_ON_LINES if header[0].is_described else QUICK_SHARE)
    most, seen = int(uniform(header) * (3 if is_quick else LARGEST_GROUP)), 0
    group[0] = train
    for other in range(len(routes)):
        if routes[other].marked and routes[other].mine and not routes[other].parked:
            seen += 1
            place = 1 + int(uniform(header) * seen)
            if seen <= most:
                group[seen] = group[place]
            if place <= most:
                group[place] = other
    size, first = 1 + min(seen, most), int(uniform(header) >= 0.15)  # Mostly, the train itself stays the first.
    for index in range(first + 1, size):
        while index > first and _goes_before(routes, group[index], group[index - 1], index > 1):
            group[index], group[index - 1] = group[index - 1], group[index]
            index -= 1
    return size


@lean
def _goes_before(routes: Records, one: int, other: int, by_pace: bool) -> bool:
    """Return whether `one` is routed first. A train on the map has fewer options, and a slow one needs longer gaps."""
    if routes[one].on_map != routes[other].on_map:
        return bool(routes[one].on_map)
    return bool(by_pace and routes[one].pace > routes[other].pace)


@lean
def _may_reverse(plan: Plan, train: int) -> bool:
    """Decide whether a train's search may reverse: half the time, if it waits for closed track or already reverses."""
    route = plan.routes[train]
    if plan.header[0].reversing == NOWHERE or not route.on_map:
        return False
    for visit in plan.visits[route.first : route.end]:
        if visit.reverses or plan.timelines[visit.resource].opens >= visit.enter > plan.header[0].tick:
            return uniform(plan.header) < 0.5
    return False


@lean
def _search_for(plan: Plan, train: int, horizon: int, may_reverse: bool, pushing: Pushing) -> int:
    """Search for a group's member. On a drawn map a push delays many, so it is tried only if no gap is good enough."""
    length = 0
    if pushing.reach and not plan.header[0].is_described:
        length = search(plan, train, 0, horizon, False, may_reverse, NO_PUSHING)
    return length or search(plan, train, 0, horizon, False, may_reverse, pushing)


@lean
def _keep_gaps_share(plan: Plan, trains: Integers) -> float:
    for train in trains:
        if plan.routes[train].on_map and len(uses_of(plan, plan.routes[train].origin)):
            return KEEP_GAPS_SHARES[1]
    return KEEP_GAPS_SHARES[0]


@subroutine
def reroute(plan: Plan, group: Group, size: int, gainer: int, allowance: float, reach: int, weight: float) -> bool:
    """Reroute a group in order, and keep the result if the cost rises by at most `allowance`. Return whether it did.

    Unless `gainer` is NOWHERE, that train's own cost must fall too. `reach` and `weight` are those of a `Pushing`.
    """
    header = plan.header[0]
    reverser = group.trains[0] if _may_reverse(plan, group.trains[0]) else NOWHERE
    # If the others move up at once, the gain is seen early, but a train on the line may be shut out of its old order.
    keeps_gaps = header.is_routed and uniform(plan.header) < _keep_gaps_share(plan, group.trains[:size])
    begin_change(plan)
    for member in range(size):
        route = plan.routes[group.trains[member]]
        group.lengths[member] = route.end - route.first
        for step in range(route.end - route.first):
            group.routes[member, step] = plan.visits[route.first + step]
    for member in range(size):
        train = group.trains[member]
        withdraw(plan, train)
        # Holding a place only briefly lets another train of the group go first.
        until = 0 if header.is_routed and uniform(plan.header) < 0.5 else group.routes[member, 0].leave
        reserve(plan, train, plan.found[: minimal_route(plan, train, until)])
    for train in group.trains[:size]:
        route = plan.routes[train]
        withdraw(plan, train)
        if keeps_gaps:
            defer_pending(plan)
        is_kept = propagate(plan)
        spare = allowance - added_cost(plan)
        most = min(route.least_cost + spare, route.old_cost - TICK_COST if train == gainer else np.inf)
        pushing = Pushing(reach, weight * (most + TICK_COST if header.is_routed else spare), weight)
        length = _search_for(plan, train, latest_arrival(plan, route, most), train == reverser, pushing)
        is_kept &= length > 0 or not (route.on_map or train == gainer or header.is_routed)
        is_kept = is_kept and place(plan, train, plan.found[:length])
        if is_kept and keeps_gaps and train == group.trains[size - 1]:
            is_kept = propagate_deferred(plan)
        if not (is_kept and added_cost(plan) <= allowance):
            undo_change(plan)
            for member in range(size):
                reserve(plan, group.trains[member], group.routes[member, : group.lengths[member]])
            return False
    for train in plan.touched[: header.touched]:
        plan.routes[train].changed |= plan.routes[train].cost != plan.routes[train].old_cost
    return True
