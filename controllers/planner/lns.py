"""Large-neighbourhood search: route a late train and some in its way again, and keep what is better."""

import math
from typing import NamedTuple

import numpy as np

from emurail.rail import NEVER, NOWHERE, Integers, Records, compiled, lean, scramble

from .costs import EARLINESS, arrival_cost, latest_arrival, route_cost
from .plan import with_room
from .records import VISIT, Plan
from .reservations import LARGEST_GROUP, book, cancel, foothold, has_room, mark_conflicts
from .search import search
from .timing import earliest_arrival

LOOKS = 12  # At most so many times are compared for a train's way, to find the one with the fewest trains on it.
HEAT = 0.03  # A result may be worse by this share of what the train could gain, lest the search stick.
FRESH, SOON = 20, 100  # The tries in vain, and the ticks to its departure, that halve a train's chance.
LARGEST_HEAT = 6.0
TRIES_A_TICK = 10  # A train gets at least so many for each tick that it could gain, until its patience is used up.


class Group(NamedTuple):
    """The trains that are routed again together, and their old routes."""

    trains: Integers
    routes: Records
    lengths: Integers


def improve(plan: Plan, steps: int, patience: int) -> tuple[Plan, bool]:
    """Search for so many steps. Returns the plan, and whether a train is left that is worth another try."""
    trains, lengths = np.zeros((2, LARGEST_GROUP), np.int64)
    group = Group(trains, np.empty((LARGEST_GROUP, len(plan.found)), VISIT), lengths)
    end, is_hopeful = int(plan.terms["steps"][0]) + steps, True
    _assess(plan)
    while is_hopeful and plan.terms["steps"][0] < end:
        plan = with_room(plan)
        is_hopeful = _improve(plan, group, end, patience)
    return plan, is_hopeful


@lean
def _chance(terms: Records) -> float:
    """From 0 up to 1."""
    terms[0].luck += np.uint64(0x9E3779B97F4A7C15)
    return float(scramble(terms[0].luck) >> np.uint64(11)) / 9007199254740992.0


@compiled
def _assess(plan: Plan) -> None:
    for train in range(len(plan.routes)):
        route = plan.routes[train]
        route.cost = route.least_cost = 0
        if route.active and route.mine and not route.parked:
            route.cost = route_cost(plan, train)
            route.least_cost = min(route.cost, arrival_cost(plan, route, earliest_arrival(plan, train)))


@compiled
def _improve(plan: Plan, group: Group, end: int, patience: int) -> bool:
    """Until the count of steps comes to `end`, or the plan needs more room. Returns False if nothing is left to try."""
    terms = plan.terms[0]
    while terms.steps < end and has_room(plan):
        train = _pick(plan.routes, plan.terms, patience)
        if train == NOWHERE:
            return False
        route = plan.routes[train]
        route.tries += 1
        terms.steps += len(plan.routes) // 8
        if not _mark_obstacles(plan, train):
            route.tries = patience
        size = _gather(plan.routes, plan.terms, train, group.trains)
        allowance = min(HEAT * (route.cost - route.least_cost), LARGEST_HEAT) * _chance(plan.terms)
        _reroute(plan, group, size, train if _chance(plan.terms) < 0.5 else NOWHERE, allowance)
    return True


@lean
def _pick(routes: Records, terms: Records, patience: int) -> int:
    """A train is the likelier the more it could gain, the sooner it is due, and the fewer tries it has had."""
    picked, total = NOWHERE, 0.0
    for train in range(len(routes)):
        gain = routes[train].cost - routes[train].least_cost
        if routes[train].tries + 1 <= min(patience, gain * max(TRIES_A_TICK, patience / 100)):
            wait = max(0, routes[train].ready - terms[0].tick)
            weight = math.sqrt(gain) / (1 + routes[train].tries / FRESH) / (1 + wait / SOON)
            total += weight
            picked = train if _chance(terms) * total < weight else picked
    return picked


@lean
def _mark_obstacles(plan: Plan, train: int) -> bool:
    """Those that it would meet on a way of its own, at a quiet time. Returns whether it has such a way."""
    route = plan.routes[train]
    arrival = plan.visits[route.end - 1].enter if route.first < route.end else plan.terms[0].limit
    way = plan.found[: search(plan, train, 0, NEVER, True, False)]
    leeway = max(0, min(arrival - way[-1].enter, 10**6)) if len(way) else 0
    fewest, quietest = len(plan.routes), 0
    for _ in range(int(_chance(plan.terms) * LOOKS) + 1):
        delay, count = int(_chance(plan.terms) * _chance(plan.terms) * leeway), 0
        mark_conflicts(plan, way, delay)
        plan.terms[0].steps += len(way) // 4
        for other in plan.routes:
            count += other.marked
        if count < fewest:
            fewest, quietest = count, delay
    mark_conflicts(plan, way, quietest)
    return len(way) > 0


@lean
def _gather(routes: Records, terms: Records, train: int, group: Integers) -> int:
    """A train and a sample of the marked ones, in the order in which they are to be routed. Returns how many."""
    is_quick = _chance(terms) < 0.4  # After a delay, a train often needs no more than to be routed again.
    most, seen = int(_chance(terms) * (3 if is_quick else LARGEST_GROUP)), 0
    group[0] = train
    for other in range(len(routes)):
        if routes[other].marked and routes[other].mine and not routes[other].parked:
            seen += 1
            place = 1 + int(_chance(terms) * seen)
            if seen <= most:
                group[seen] = group[place]
            if place <= most:
                group[place] = other
    size, first = 1 + min(seen, most), int(_chance(terms) >= 0.15)  # Mostly, the train itself stays the first.
    for index in range(first + 1, size):
        while index > first and _goes_before(routes, group[index], group[index - 1], index > 1):
            group[index], group[index - 1] = group[index - 1], group[index]
            index -= 1
    return size


@lean
def _goes_before(routes: Records, one: int, other: int, by_pace: bool) -> bool:
    """A train on the map has fewer ways left, and a slow one needs longer gaps."""
    if routes[one].on_map != routes[other].on_map:
        return bool(routes[one].on_map)
    return bool(by_pace and routes[one].pace > routes[other].pace)


@lean
def _may_reverse(plan: Plan, train: int) -> bool:
    """Where trains can, one on the map is tried backwards too if it would wait for closed track, or reverses anyway."""
    route = plan.routes[train]
    if plan.terms[0].reversing == NOWHERE or not route.on_map:
        return False
    for visit in plan.visits[route.first : route.end]:
        if visit.reverses or plan.books[visit.resource].opens >= visit.enter > plan.terms[0].tick:
            return _chance(plan.terms) < 0.5
    return False


@lean
def _reroute(plan: Plan, group: Group, size: int, gainer: int, allowance: float) -> None:
    """Route a group again, in its order, and keep the result unless it costs more than the allowance more.

    If there is a `gainer`, that train has to be the better for it.
    """
    reverser = group.trains[0] if _may_reverse(plan, group.trains[0]) else NOWHERE
    for member in range(size):
        train = group.trains[member]
        route = plan.routes[train]
        group.lengths[member] = route.end - route.first
        for step in range(route.end - route.first):
            group.routes[member, step] = plan.visits[route.first + step]
        allowance += route.cost - route.least_cost
        plan.terms[0].steps += route.end - route.first
        book(plan, train, plan.found[: foothold(plan, train, group.routes[member, 0].leave)])
    for train in group.trains[:size]:
        route = plan.routes[train]
        cancel(plan, train)
        most = min(route.least_cost + allowance, route.cost - EARLINESS if train == gainer else np.inf)
        length = search(plan, train, 0, latest_arrival(plan, route, most), False, train == reverser)
        book(plan, train, plan.found[:length])
        allowance -= route_cost(plan, train) - route.least_cost
        if allowance < 0 or (not length and (route.on_map or train == gainer)):
            for member in range(size):
                cancel(plan, group.trains[member])
            for member in range(size):
                book(plan, group.trains[member], group.routes[member, : group.lengths[member]])
            return
    for train in group.trains[:size]:
        route, cost = plan.routes[train], route_cost(plan, train)
        route.changed |= cost != route.cost
        route.cost = cost
