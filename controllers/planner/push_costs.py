"""What a search pays for pushing: for going ahead of another train in a gap that is too short, and so delaying it.

A delay is free up to the other train's *slack*, which is the time that it would wait further on, or has in hand. This
is an estimate. `propagation` finds the true cost once the route is reserved.
"""

from emurail.rail import NEVER, NOWHERE, Record, at, lean, subroutine

from .costs import DELAY_SHARE
from .records import Plan
from .travel_times import FAR_OFF, SUBTICKS, cross

SLACK_COST = 0.05  # On a drawn map or on lines: the cost of a tick of delay within a train's slack.
STEP_TICKS = 60  # A cost that is charged once counts as if it were spread over so many ticks.


@lean
def _operation_slack(plan: Plan, visit: Record) -> None:
    """Lower a visit's `latest` to where its own operation begins to cost more."""
    operation = at(plan.operations, visit.place)
    if operation.latest != NEVER:
        _limit(visit, (operation.latest + 1) * SUBTICKS - 1, plan.header[0].missed_bound)
    for cost in plan.costs[operation.first_cost : operation.end_cost]:
        if cost.rate:
            _limit(visit, (max(cost.threshold, visit.enter // SUBTICKS) + 1) * SUBTICKS - 1, cost.rate)
        if cost.once and visit.enter < cost.threshold * SUBTICKS:
            _limit(visit, cost.threshold * SUBTICKS - 1, cost.once / STEP_TICKS)


@lean
def _call_slack(plan: Plan, route: Record, visit: Record, is_last: bool) -> None:
    """Lower a visit's `latest` to where it is late for a stop or a target."""
    if is_last or visit.stop != NOWHERE:
        header, leg = plan.header[0], plan.legs[route.last_leg if is_last else visit.stop]
        due = min(leg.deadline, header.limit)
        if is_last and not header.is_described:
            due -= int(DELAY_SHARE * (visit.enter - header.tick))
        _limit(visit, due, leg.weight * (1.0 if is_last or leg.forms != NOWHERE else header.stop_late))


@lean
def _limit(visit: Record, latest: int, rate: float) -> None:
    if rate and max(latest, visit.enter) <= visit.latest:
        is_as_tight = max(latest, visit.enter) == visit.latest
        visit.latest, visit.rate = max(latest, visit.enter), rate + is_as_tight * visit.rate


@subroutine
def _measure_slack(plan: Plan, train: int) -> None:
    """Set the `latest` and the `rate` of each visit of a route, from its end back."""
    route = plan.routes[train]
    for index in range(route.end - 1, route.first - 1, -1):
        visit, is_last = at(plan.visits, index), index == route.end - 1
        visit.latest, visit.rate = FAR_OFF, 1
        if not is_last:
            after = at(plan.visits, index + 1)
            needed = cross(plan, route, visit)[0] - visit.enter
            if visit.stop != NOWHERE:
                needed = min(needed, plan.legs[visit.stop].dwell + 1 + route.whole_ticks)
            visit.latest, visit.rate = max(visit.enter, after.latest - needed), after.rate
        if plan.header[0].is_routed:
            _operation_slack(plan, visit)
        else:
            _call_slack(plan, route, visit, is_last)
    route.has_slack = True
    plan.header[0].steps += (route.end - route.first) // 8


@lean
def _pushed_visit(plan: Plan, slot: int) -> Record:
    visit = at(plan.visits, at(plan.slots, slot).visit)
    if not at(plan.routes, visit.train).has_slack:
        _measure_slack(plan, visit.train)
    return visit


@lean
def can_push(plan: Plan) -> bool:
    """Return whether this railway's plans can be pushed. Propagation does not follow reversals within sections."""
    return bool(not (plan.header[0].interlock and plan.header[0].reversing != NOWHERE))


@lean
def can_be_moved(plan: Plan, index: int) -> bool:
    """Return whether a visit can be put off. On a drawn map a train may be too fast to halt, or not obey the plan."""
    route = at(plan.routes, at(plan.visits, index).train)
    if plan.header[0].is_described:
        return index > route.first or not route.on_map
    return bool(route.mine and (index > route.first + route.committed or not route.on_map))


@lean
def push_limit(plan: Plan, slot: int, reach: int, budget: float) -> int:
    """Return the latest time to which a slot may be pushed: by at most `reach`, and for a cost of at most `budget`."""
    enter = at(plan.slots, slot).enter
    if not (reach and can_be_moved(plan, at(plan.slots, slot).visit)):
        return int(enter)
    visit, unit = _pushed_visit(plan, slot), SUBTICKS if plan.header[0].is_routed else 1
    return int(min(enter + reach, visit.latest + int(min(max(0.0, budget) / visit.rate * unit, reach))))


@lean
def last_paid(plan: Plan, node: Record) -> float:
    """Return what a node has last paid for a push. Pushing that train again costs so much less."""
    return 0.0 if node.push == NOWHERE else float(at(plan.pushes, node.push).cost)


@lean
def pay_for_push(plan: Plan, node: Record, slot: int, time: int) -> None:
    """Add to a node the cost of pushing a slot to a later time. A route pays for each train once, for its worst push."""
    header, visit = plan.header[0], _pushed_visit(plan, slot)
    if header.is_routed:
        cost = visit.rate * max(0, time // SUBTICKS - visit.latest // SUBTICKS)
    else:
        cost = visit.rate * max(0, time - visit.latest) + SLACK_COST * (time - visit.enter)
    paid = node.push
    while cost and paid != NOWHERE and at(plan.pushes, paid).train != visit.train:
        paid = at(plan.pushes, paid).previous
    extra = cost - (at(plan.pushes, paid).cost if cost and paid != NOWHERE else 0.0)
    if extra > 0 and header.pushes < len(plan.pushes):
        new = at(plan.pushes, header.pushes)
        new.cost, new.train, new.previous = cost, visit.train, node.push
        node.cost, node.push, header.pushes = node.cost + extra, header.pushes, header.pushes + 1
