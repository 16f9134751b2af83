"""Large-neighbourhood search: route a late train and some in its way again, and keep what is better."""

import numpy as np
from numpy.typing import NDArray

from emurail.rail import NEVER, NOWHERE, Integers, Records, compiled, lean, scramble

from .bookings import book, cancel, foothold, mark_conflicts
from .costs import arrival_cost, earliest_arrival, latest_arrival, route_cost
from .records import Plan
from .search import search

LARGEST_GROUP = 16
WORTH_A_TRY = 1.0  # By how much a route must cost more than the least.


@lean
def _chance(plan: Plan) -> float:
    """From 0 up to 1."""
    plan.terms[0].luck += np.uint64(0x9E3779B97F4A7C15)
    return float(scramble(plan.terms[0].luck) >> np.uint64(11)) / 2**53


@compiled
def improve(plan: Plan, steps: int, patience: int) -> bool:
    """For so many steps of search. Returns whether a train is left that has not had `patience` tries in vain."""
    terms, group = plan.terms[0], np.zeros(LARGEST_GROUP, np.int64)
    marked, kept = np.zeros(len(plan.routes), np.bool_), np.empty((LARGEST_GROUP, terms.stride), plan.visits.dtype)
    for train in range(len(plan.routes)):
        route = plan.routes[train]
        route.cost = route.least_cost = 0
        if route.active and route.mine and not route.parked:
            route.cost = route_cost(plan, train)
            route.least_cost = min(route.cost, arrival_cost(plan, route, earliest_arrival(plan, route)))
    end = terms.steps + steps
    terms.tune[5] = terms.tune[14]
    while terms.steps < end:
        train = _pick(plan, patience)
        if train == NOWHERE:
            terms.tune[5] = 1e9
            return False
        plan.routes[train].tries += 1
        terms.steps += len(plan.routes) // 8
        _mark_obstacles(plan, train, marked)
        size = _gather(plan, train, marked, group)
        _reroute(plan, group[:size], kept, -terms.tune[8] * np.log(1 - _chance(plan)))
    terms.tune[5] = 1e9
    return True


@lean
def _pick(plan: Plan, patience: int) -> int:
    """The more a train could gain, the likelier it is."""
    picked, total = NOWHERE, 0.0
    for train in range(len(plan.routes)):
        route = plan.routes[train]
        gain = route.cost - route.least_cost - plan.terms[0].tune[7] * _time_lost(plan, train)
        if gain >= WORTH_A_TRY and route.tries < patience:
            weight = gain ** plan.terms[0].tune[9]
            total += weight
            picked = train if _chance(plan) * total < weight else picked
    return picked


@lean
def _time_lost(plan: Plan, train: int) -> int:
    return 0


@compiled
def _mark_obstacles(plan: Plan, train: int, marked: NDArray[np.bool_]) -> None:
    """Those that it would meet on a way of its own, at the quietest of a few times that are earlier than its route."""
    route, tune = plan.routes[train], plan.terms[0].tune
    arrival = plan.visits[route.end - 1].enter if route.first < route.end else plan.terms[0].limit
    way = plan.found[: search(plan, train, 0, NEVER, True, False)]
    leeway = max(0, min(arrival - way[-1].enter, 10**6)) if len(way) else 0
    others, fewest, delay = np.zeros_like(marked), len(marked) + 1, 0
    for _ in range(1 + int(_chance(plan) * tune[11])):
        shift = int(_chance(plan) ** tune[10] * leeway) - delay
        for visit in way:
            visit.enter, visit.leave = visit.enter + shift, visit.leave + shift
        others[:], delay = False, delay + shift
        mark_conflicts(plan, way, others)
        others[train] = False
        plan.terms[0].steps += len(way) // 2
        if others.sum() < fewest:
            marked[:], fewest = others, others.sum()


@lean
def _gather(plan: Plan, train: int, marked: NDArray[np.bool_], group: Integers) -> int:
    """A train and a sample of the marked ones, in the order in which they are to be routed. Returns how many."""
    tune = plan.terms[0].tune
    most, seen = 1 + int(_chance(plan) * tune[12]), 0
    group[0] = train
    for other in range(len(marked)):
        if marked[other] and plan.routes[other].mine and not plan.routes[other].parked:
            seen += 1
            place = 1 + int(_chance(plan) * seen)
            if seen <= most:
                group[seen] = group[place]
            if place <= most:
                group[place] = other
    size = 1 + min(seen, most)
    if _chance(plan) < tune[15]:
        for index in range(1, size):
            while index > 1 and plan.routes[group[index - 1]].pace < plan.routes[group[index]].pace:
                group[index], group[index - 1] = group[index - 1], group[index]
                index -= 1
    first = 0 if _chance(plan) < tune[13] else 1
    for index in range(first, size):
        if plan.routes[group[index]].on_map:
            while index > first and not plan.routes[group[index - 1]].on_map:
                group[index], group[index - 1] = group[index - 1], group[index]
                index -= 1
    return size


@compiled
def _reroute(plan: Plan, group: Integers, kept: Records, allowance: float) -> None:
    """Route a group again, in this order, and keep the result unless it costs more than the allowance more."""
    lengths = np.zeros(len(group), np.int64)
    for member in range(len(group)):
        route = plan.routes[group[member]]
        lengths[member] = route.end - route.first
        for step in range(lengths[member]):
            kept[member, step] = plan.visits[route.first + step]
        allowance += route.cost - route.least_cost
        plan.terms[0].steps += lengths[member]
        book(plan, group[member], plan.found[: foothold(plan, group[member], kept[member, 0].leave)])
    for train in group:
        route = plan.routes[train]
        cancel(plan, train)
        length = search(plan, train, 0, latest_arrival(plan, route, route.least_cost + allowance), False, False)
        book(plan, train, plan.found[:length])
        allowance -= route_cost(plan, train) - route.least_cost
        if allowance < 0 or (route.on_map and not length):
            for each in group:
                cancel(plan, each)
            for member in range(len(group)):
                book(plan, group[member], kept[member, : lengths[member]])
            return
    for member in range(len(group)):
        route, cost = plan.routes[group[member]], route_cost(plan, group[member])
        route.changed |= cost != route.cost
        route.cost = cost
