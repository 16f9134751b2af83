"""What a route costs: roughly what the rewards would take, and more if it may not arrive at all."""

from emurail.rail import NEVER, NOWHERE, UNREACHABLE, Record, lean

from .records import Plan

EARLINESS = 0.01  # The cost of arriving a tick later, however early that is.
STOP_LATENESS = 0.2
CAUTION = 0.07  # The share of its remaining time that a train may lose to delays.
FAILURE = 0.8  # The cost of not arriving, as a share of the limit.
HOPELESS = 10**6  # The cost of not arriving, in a world without a limit.
LONG_WAIT = 100  # After so many ticks, a tick more of waiting costs as much as one of lateness.


@lean
def _failure(plan: Plan) -> float:
    return float(HOPELESS if plan.terms[0].limit == NEVER else plan.terms[0].limit * FAILURE)


@lean
def arrival_cost(plan: Plan, route: Record, arrival: int) -> float:
    """It rises with the arrival, and begins to do so early enough to leave time for delays."""
    terms, deadline = plan.terms[0], plan.legs[route.last_leg].deadline
    margin = 1 + CAUTION * (arrival - terms.tick)
    lateness = _expected(arrival - deadline, margin)
    risk = min(1.0, _expected(arrival - terms.limit, margin) / margin + (arrival > terms.limit))
    # Where trains repeat for ever, some other would always have more to gain, so a train's wait adds to its weight.
    urgency = (route.waited / LONG_WAIT) ** 2 if terms.limit == NEVER else 0.0
    return float(lateness + _failure(plan) * risk + (EARLINESS + urgency) * (arrival - terms.tick))


@lean
def _expected(excess: int, margin: float) -> float:
    """By how much a time is overrun, if a delay of up to `margin` is added, and mostly a small one."""
    if excess >= 0:
        return excess + margin / 3
    share = max(0.0, 1 + excess / margin)
    return margin * share * share * share / 3


@lean
def route_cost(plan: Plan, train: int) -> float:
    route = plan.routes[train]
    if route.first == route.end or route.parked:
        return absence_cost(plan, route)
    cost = arrival_cost(plan, route, plan.visits[route.end - 1].enter)
    for index in range(route.first + 1, route.end if route.leg < route.last_leg else 0):
        visit = plan.visits[index]
        if visit.stop != NOWHERE:
            cost += STOP_LATENESS * max(0, visit.enter - plan.legs[visit.stop].deadline)
    return cost


@lean
def absence_cost(plan: Plan, route: Record) -> float:
    """Of a train that has no route."""
    cells = plan.distances[plan.legs[route.last_leg].goal, route.origin] % UNREACHABLE
    return float(_failure(plan) + cells * route.pace * (1 + EARLINESS))


@lean
def latest_arrival(plan: Plan, route: Record, cost: float) -> int:
    """The last that costs no more than this. A train that has not left is not sent out to miss the limit."""
    terms = plan.terms[0]
    low, high = terms.tick, terms.tick + 2**40 if route.on_map else min(terms.tick + 2**40, terms.limit)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if arrival_cost(plan, route, middle) <= cost else (low, middle - 1)
    return int(low)
