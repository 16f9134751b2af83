"""The planner's objective: an estimate of the penalties that a route will incur, and of its risk of not arriving."""

from emurail.rail import NEVER, NOWHERE, UNREACHABLE, Record, Records, at, lean, operation_cost, subroutine

from .passenger_costs import passenger_cost
from .records import Plan
from .travel_times import SUBTICKS, earliest_arrival, is_at_stop

TICK_COST = 0.01  # The cost of arriving a tick later, however early that is.
UNTIMED_TICK_COST = 0.2  # The same on described lines, for a trip that has no time to keep.
DELAY_SHARE = 0.15  # The share of its remaining time that a train may well lose to delays,
WORST_DELAY_SHARE = 0.35  # and that it may lose at worst.
FAILURE_SHARE = 1.2  # The cost of not arriving, besides the world's penalty, as a share of the limit.
UNLIMITED_FAILURE_COST = 10**6  # The cost of not arriving, in a world without a limit.
LONG_WAIT = 100  # After so many ticks, a tick more of waiting costs as much as one of lateness.
LONG_OVERDUE = 3600  # Missing a latest start by so many ticks costs half as much again as just missing it.


@lean
def _failure_cost(plan: Plan) -> float:
    """Return the cost of not arriving. It is more than the world charges, as the planner gives up no train."""
    header = plan.header[0]
    return float(
        (UNLIMITED_FAILURE_COST if header.limit == NEVER else header.limit * FAILURE_SHARE) + header.not_reached
    )


@lean
def arrival_cost(plan: Plan, route: Record, arrival: int) -> float:
    """Return the cost of arriving at this tick. It starts to rise before the deadline, to leave a margin for delays."""
    header, deadline = plan.header[0], plan.legs[route.last_leg].deadline
    margin, wide = 1 + DELAY_SHARE * (arrival - header.tick), 1 + WORST_DELAY_SHARE * (arrival - header.tick)
    lateness = _expected_overrun(arrival - deadline, margin)
    risk = min(1.0, _expected_overrun(arrival - header.limit, wide) / wide + (arrival > header.limit))
    # With no limit, another train would always gain more. Waiting adds weight, so no train starves.
    urgency = (route.waited / LONG_WAIT) ** 2 if header.limit == NEVER else 0.0
    return float(lateness + _failure_cost(plan) * risk + (TICK_COST + urgency) * (arrival - header.tick))


@lean
def _expected_overrun(excess: int, margin: float) -> float:
    """Return the expected lateness, given `excess` ticks now and a random delay of up to `margin`, usually small."""
    if excess >= 0:
        return excess + margin / 3
    share = max(0.0, 1 + excess / margin)
    return margin * share * share * share / 3


@lean
def late_call_cost(plan: Plan, leg: int, arrival: int) -> float:
    """Return what the world charges for calling at a stop at this tick. If missing it costs less, it is skipped."""
    return float(plan.header[0].stop_late * max(0, arrival - plan.legs[leg].deadline))


@lean
def _call_cost(plan: Plan, route: Record, leg: int, arrival: int) -> float:
    """Return the cost of ending a leg at this tick on described lines: by its trip's priority, and for passengers."""
    own = plan.legs[leg]
    weight = own.weight * plan.stakes[leg].own_share if len(plan.stakes) else own.weight
    if leg < route.last_leg and own.forms == NOWHERE:
        cost = weight * late_call_cost(plan, leg, arrival)
    elif own.deadline == NEVER:
        cost = weight * UNTIMED_TICK_COST * (arrival - plan.header[0].tick)
    else:
        cost = weight * max(0, arrival - own.deadline)
    return float(cost + passenger_cost(plan, leg, arrival))


@lean
def cost_on_lines(plan: Plan, route: Record, visits: Records) -> float:
    """Return the cost of some visits as a train's route on described lines: its lateness at every call to come."""
    cost = _call_cost(plan, route, route.last_leg, visits[-1].enter)
    for visit in visits[int(route.on_map) :]:
        if visit.stop != NOWHERE:
            cost += _call_cost(plan, route, visit.stop, visit.enter)
    return cost


@lean
def start_cost(plan: Plan, place: int, time: int) -> float:
    """Return the cost of starting an operation at a time in subticks."""
    operation, tick = at(plan.operations, place), time // SUBTICKS
    cost, overdue = operation_cost(operation, plan.costs, tick), max(0, tick - operation.latest)
    return float(cost + plan.header[0].missed_bound * (1 + overdue / (overdue + LONG_OVERDUE))) if overdue else cost


@lean
def cost_of_operations(plan: Plan, route: Record, visits: Records) -> float:
    """Return the cost of some visits as a train's route on a routed railway, from its next operation on."""
    cost = 0.0
    for visit in visits[int(route.on_map) :]:
        cost += start_cost(plan, visit.place, visit.enter)
    return cost


@lean
def least_cost(plan: Plan, train: int) -> float:
    """Estimate the cost of a train's route if there were no other trains."""
    route, arrival = plan.routes[train], earliest_arrival(plan, train)
    if not plan.header[0].is_described:
        return arrival_cost(plan, route, arrival)
    cost = 0.0
    for leg in range(route.leg + is_at_stop(plan, route), route.last_leg + 1):
        cost += _call_cost(plan, route, leg, plan.leg_bounds[leg].floor)
    return cost


@subroutine
def route_cost(plan: Plan, train: int) -> float:
    """Return the cost of a train's reserved route: its arrival, and its lateness at stops."""
    route = plan.routes[train]
    if route.first == route.end or route.parked:
        return unrouted_cost(plan, route)
    if plan.header[0].is_routed:
        return cost_of_operations(plan, route, plan.visits[route.first : route.end])
    if plan.header[0].is_described:
        return cost_on_lines(plan, route, plan.visits[route.first : route.end])
    arrival = plan.visits[route.end - 1].enter
    cost = arrival_cost(plan, route, arrival) + passenger_cost(plan, route.last_leg, arrival)
    for index in range(route.first + 1, route.end if route.leg < route.last_leg else 0):
        visit = plan.visits[index]
        if visit.stop != NOWHERE:
            cost += min(late_call_cost(plan, visit.stop, visit.enter), plan.header[0].stop_missed)
            cost += passenger_cost(plan, visit.stop, visit.enter)
    return cost


@subroutine
def compute_costs(plan: Plan) -> None:
    """Set each route's `cost` and `least_cost`."""
    for train in range(len(plan.routes)):
        route = plan.routes[train]
        route.cost = route.least_cost = 0
        if route.active and route.mine and not route.parked:
            route.cost = route_cost(plan, train)
            if route.cost and not plan.header[0].is_routed:
                route.least_cost = min(route.cost, least_cost(plan, train))


@subroutine
def total_cost(plan: Plan) -> float:
    cost = 0.0
    for train in range(len(plan.routes)):
        cost += route_cost(plan, train) if plan.routes[train].active else 0.0
    return cost


@lean
def unrouted_cost(plan: Plan, route: Record) -> float:
    """Return the cost of a train that has no route to its target."""
    if plan.header[0].is_routed:
        return float(2 * plan.header[0].missed_bound * len(plan.found))  # More than if it missed every bound.
    cells = plan.distances[plan.legs[route.last_leg].goal, route.origin] % UNREACHABLE
    header, ticks = plan.header[0], cells * route.pace
    charge = ticks if route.on_map else header.cancellation * (ticks + header.cancellation_buffer)
    for leg in range(route.leg, route.last_leg + 1 if len(plan.stakes) else 0):
        charge += passenger_cost(plan, leg, header.tick + int(_failure_cost(plan)))
    return float(_failure_cost(plan) + charge + TICK_COST * ticks)


@lean
def latest_arrival(plan: Plan, route: Record, cost: float) -> int:
    """Return the latest arrival that costs at most `cost`. For a train off the map, it is never after the limit."""
    header = plan.header[0]
    if header.is_described:  # The cost is spread over many calls.
        return NEVER
    low, high = header.tick, header.tick + 2**40 if route.on_map else min(header.tick + 2**40, header.limit)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if arrival_cost(plan, route, middle) <= cost else (low, middle - 1)
    return int(low)
