"""What a search pays for pushing: for going ahead of another train in a gap that is too short, and so delaying it.

A delay is free up to the other train's *slack*, which is the time that it would wait further on, or has in hand, before
it or a train that waits for it costs more. This is an estimate. `propagation` finds the true cost once the route is
reserved.
"""

from emurail.rail import NEVER, NOWHERE, Record, at, lean, subroutine

from .costs import DELAY_SHARE
from .queries import Pushing
from .records import Plan
from .reservations import slot_of, timeline_of, train_in, uses_of
from .travel_times import FAR_OFF, SUBTICKS, cross

KNOCK_ON_DEPTH = 2
DEPTHS = KNOCK_ON_DEPTH + 1
# Where knock-on delays are not followed, each tick of a push costs this much, even within the slack.
KNOCK_ON_COST, KNOCK_ON_COST_ON_LINES = 1.0, 0.05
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


@lean
def _depth(plan: Plan) -> int:
    """Return through how many further trains a delay is followed. Only routed railways have routes short enough."""
    return KNOCK_ON_DEPTH if plan.header[0].is_routed else 0


@lean
def _is_measured(plan: Plan, index: int, depth: int) -> bool:
    return bool(at(plan.visits, index).measured >= plan.header[0].search * DEPTHS + depth)


@lean
def _planned_wait(plan: Plan, route: Record, visit: Record) -> int:
    """Return by how much a visit lasts longer than it has to."""
    needed = cross(plan, route, visit)[0] - visit.enter
    if visit.stop != NOWHERE:
        needed = min(needed, plan.legs[visit.stop].dwell + 1 + route.whole_ticks)
    return int(max(0, visit.leave - visit.enter - needed))


@lean
def _take_from_followers(plan: Plan, index: int, depth: int, reach: int) -> int:
    """Lower a visit's `latest` to that of the trains which wait for it. Return a visit to measure first, or NOWHERE."""
    visit, ended = at(plan.visits, index), at(plan.visits, index - 1)
    for use in uses_of(plan, ended.place):
        own = slot_of(plan, index - 1, use)
        if own + 1 < timeline_of(plan, ended, use).end and train_in(plan, own + 1) != visit.train:
            slot, released = at(plan.slots, own + 1), at(plan.slots, own).leave
            if slot.enter - released < min(visit.latest - visit.enter, reach):
                if not _is_measured(plan, slot.visit, depth - 1):
                    return int(slot.visit)
                follower = at(plan.visits, slot.visit)
                latest = max(visit.enter, follower.latest - (released - visit.enter))
                if latest < visit.latest:
                    visit.latest, visit.rate = latest, follower.rate
    return NOWHERE


@subroutine
def _measure_slack(plan: Plan, index: int, reach: int) -> None:
    """Set the `latest` and the `rate` of a visit, and before that those of the visits which it would delay."""
    header, stack, top = plan.header[0], plan.pending, 0  # Nothing is pending during a search. `key` is the depth.
    stack[0].node, stack[0].key = index, _depth(plan)
    while top >= 0:
        index, depth = at(stack, top).node + 0, int(at(stack, top).key)
        visit = at(plan.visits, index)
        route = at(plan.routes, visit.train)
        is_last = index == route.end - 1
        wait = NEVER if is_last else _planned_wait(plan, route, visit)
        if wait < reach and not _is_measured(plan, index + 1, depth):
            top += 1
            at(stack, top).node, at(stack, top).key = index + 1, depth
            continue
        visit.latest, visit.rate = FAR_OFF, 1
        if wait < reach:
            after = at(plan.visits, index + 1)
            visit.latest, visit.rate = visit.enter + wait + after.latest - after.enter, after.rate
        if header.is_routed:
            _operation_slack(plan, visit)
        else:
            _call_slack(plan, route, visit, is_last)
        other = _take_from_followers(plan, index, depth, reach) if depth and index > route.first else NOWHERE
        if other == NOWHERE:
            visit.measured, top = header.search * DEPTHS + depth, top - 1
            header.steps += (index - route.first) % 3 == 0  # This takes a third as long as a step of the search.
        else:
            top += 1
            at(stack, top).node, at(stack, top).key = other, depth - 1


@lean
def _pushed_visit(plan: Plan, slot: int, reach: int) -> Record:
    index = at(plan.slots, slot).visit
    if not _is_measured(plan, index, _depth(plan)):
        _measure_slack(plan, index, reach)
    return at(plan.visits, index)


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
def _makes_way(plan: Plan, train: int) -> bool:
    """On described lines the signals can hold any train. Elsewhere only the planner's own wait when they could go."""
    return bool(at(plan.routes, train).mine or (plan.header[0].is_described and not plan.header[0].is_routed))


@lean
def push_limit(plan: Plan, pushing: Pushing, node: Record, slot: int) -> int:
    """Return the latest time to which a node may push a slot, within its reach and what is left of its budget."""
    enter, index = at(plan.slots, slot).enter, at(plan.slots, slot).visit
    if not (pushing.reach and can_be_moved(plan, index) and _makes_way(plan, train_in(plan, slot))):
        return int(enter)
    visit, unit = _pushed_visit(plan, slot, pushing.reach), SUBTICKS if plan.header[0].is_routed else 1
    # The last push may have been of the same train, and then counts towards this one.
    left = pushing.budget - node.cost + (0.0 if node.push == NOWHERE else at(plan.pushes, node.push).cost)
    affordable = max(0.0, left) / (visit.rate * pushing.weight) * unit
    return int(min(enter + pushing.reach, visit.latest + int(min(affordable, pushing.reach))))


@lean
def pay_for_push(plan: Plan, pushing: Pushing, node: Record, slot: int, time: int) -> None:
    """Add to a node the cost of pushing a slot to a later time. A route pays only for its worst push of each train."""
    header, visit = plan.header[0], _pushed_visit(plan, slot, pushing.reach)
    if header.is_routed:
        cost = visit.rate * max(0, time // SUBTICKS - visit.latest // SUBTICKS)
    else:
        knock_on = KNOCK_ON_COST_ON_LINES if header.is_described else KNOCK_ON_COST
        cost = visit.rate * max(0, time - visit.latest) + knock_on * (time - visit.enter)
    paid, cost = node.push, cost * pushing.weight
    while cost and paid != NOWHERE and at(plan.pushes, paid).train != visit.train:
        paid = at(plan.pushes, paid).previous
    extra = cost - (at(plan.pushes, paid).cost if cost and paid != NOWHERE else 0.0)
    if extra > 0 and header.pushes < len(plan.pushes):
        new = at(plan.pushes, header.pushes)
        new.cost, new.train, new.previous = cost, visit.train, node.push
        node.cost, node.push, header.pushes = node.cost + extra, header.pushes, header.pushes + 1
