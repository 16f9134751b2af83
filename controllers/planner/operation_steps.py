"""The steps of the search on a routed railway: from an operation into each interval in which the next one is free.

An operation has several resources, so its interval is where their gaps overlap. A node's `order` picks the gap of each.
`order` must be less than the node's `until`, the first event that the train goes ahead of. The train then waits
only for events that come before all that wait for it, and so the plan has no deadlock.
"""

import numpy as np

from emurail.rail import NEVER, NOWHERE, Record, at, earliest_end, lean, scramble

from .costs import start_cost
from .push_costs import pay_for_push, push_limit
from .queries import Query
from .records import Plan
from .reservations import free_before
from .timeline_storage import gap_at
from .travel_times import FAR_OFF, SUBTICKS, after_ticks, operation_end, operation_opens

# These only break ties: for ending a tick later, for each tick that is still to run, and at random for a resource.
END_WEIGHT, REST_WEIGHT, NOISE = 1e-4, 1e-6, 1e-7


@lean
def _noise(plan: Plan, place: int) -> float:
    """Return a random number in [0, 1) for an operation's first resource, which is the same throughout a search."""
    return (
        float(scramble(plan.header[0].rng_state + np.uint64(at(plan.places, place).resource)) >> np.uint64(54)) / 1024
    )


@lean
def _least_end_cost(plan: Plan, route: Record, place: int, enter: int) -> float:
    """Return the least that a train's last operation can cost, if it starts an earlier one at this time."""
    last = plan.calls[plan.legs[route.last_leg].first_call].place
    end = earliest_end(at(plan.operations, place), enter // SUBTICKS)
    return 0.0 if place == last else start_cost(plan, last, end * SUBTICKS)


@lean
def operation_key(plan: Plan, query: Query, node: Record) -> float:
    """Return a node's priority in the queue. The lowest is expanded first."""
    operation = at(plan.operations, node.place)
    end = earliest_end(operation, node.enter // SUBTICKS) - plan.header[0].tick // SUBTICKS
    least = node.cost + _least_end_cost(plan, query.route, node.place, node.enter)
    return float(least + END_WEIGHT * end + REST_WEIGHT * operation.rest + node.toll)


@lean
def first_interval_end(plan: Plan, place: int) -> int:
    """Return when the first other train is due on a resource of the operation that a train is in."""
    until = NEVER
    for use in range(plan.operations[place].first_use, plan.operations[place].end_use):
        timeline = plan.timelines[plan.uses[use].resource]
        until = min(until, plan.slots[timeline.first].enter) if timeline.first < timeline.end else until
    return until


@lean
def expand_operation(plan: Plan, query: Query, index: int, count: int) -> int:
    """Append a node's successors at index `count`. Return the new number of nodes."""
    route, node = query.route, at(plan.nodes, index)
    ready = operation_end(plan, route, node.place, node.enter) if index else query.ready
    block, ordered = at(plan.blocks, node.place), route.way_first + node.step + 1
    is_placed = route.on_map or index > 0
    only = int(plan.ways[ordered] if ordered < route.way_end else at(plan.forced, node.place) if is_placed else NOWHERE)
    for way in range(block.first_exit, block.end_exit if is_placed else block.first_exit + 1):
        place = at(plan.exits, way) if is_placed else route.origin
        if only in (NOWHERE, place + 0):
            count = _enter_intervals(plan, query, index, place, max(ready, operation_opens(plan, place)), count)
    return count


@lean
def _earliest_order(plan: Plan, query: Query, parent: Record, place: int, enter: int) -> int:
    """Return the `order` that puts a train behind all visits that it could not afford to push out of an operation."""
    operation, order, leave = at(plan.operations, place), parent.order, operation_end(plan, query.route, place, enter)
    for use in range(operation.first_use, operation.end_use):
        timeline = at(plan.timelines, at(plan.uses, use).resource)
        gap = gap_at(plan.slots, timeline, enter)
        while gap > timeline.first and at(plan.slots, gap - 1).enter > order:
            if push_limit(plan, query.pushing, parent, gap - 1) < leave:
                order = at(plan.slots, gap - 1).enter
            gap -= 1
    return int(order)


@lean
def _find_interval(plan: Plan, new: Record) -> None:
    """Raise a node's `order` and `enter` to the first interval in which its resources are free. Set its `until`."""
    operation, is_settled = at(plan.operations, new.place), False
    while not is_settled:
        is_settled, new.until = True, NEVER
        for use in range(operation.first_use, operation.end_use):
            timeline = at(plan.timelines, at(plan.uses, use).resource)
            gap, order = gap_at(plan.slots, timeline, new.order), new.order
            if gap > timeline.first:
                new.order = max(order, at(plan.visits, at(plan.slots, gap - 1).visit).leave)
                while gap < timeline.end and at(plan.slots, gap).enter <= new.order:  # That train stays on.
                    new.order, gap = at(plan.visits, at(plan.slots, gap).visit).leave, gap + 1
                new.enter = max(new.enter, free_before(plan, timeline, gap, operation.train))
                is_settled &= new.order == order or use == operation.first_use
            new.until = min(new.until, at(plan.slots, gap).enter) if gap < timeline.end else new.until


@lean
def _pay_for_leaving(plan: Plan, query: Query, parent: Record, new: Record) -> None:
    """Add to a node the cost of pushing the visits that follow its parent's."""
    operation = at(plan.operations, parent.place)
    for use in range(operation.first_use, operation.end_use if parent.until != NEVER else 0):
        released = after_ticks(new.enter, at(plan.uses, use).release)
        if released > parent.until:
            timeline = at(plan.timelines, at(plan.uses, use).resource)
            gap = gap_at(plan.slots, timeline, parent.order)
            if gap < timeline.end and released > at(plan.slots, gap).enter:
                pay_for_push(plan, query.pushing, new, gap, released)


@lean
def _enter_intervals(plan: Plan, query: Query, index: int, place: int, enter: int, count: int) -> int:
    """Append a node for each interval in which a train can start an operation. Return the new number of nodes."""
    parent, block = at(plan.nodes, index), at(plan.blocks, place)
    order = parent.order if query.alone else _earliest_order(plan, query, parent, place, enter)
    while count < len(plan.nodes):
        new = at(plan.nodes, count)
        new.place, new.order, new.enter, new.until = place, order, enter, NEVER
        if not query.alone:
            _find_interval(plan, new)
        if new.order >= parent.until or new.enter >= FAR_OFF:
            break
        new.cost, new.push = parent.cost + start_cost(plan, place, new.enter), parent.push
        _pay_for_leaving(plan, query, parent, new)
        if new.cost + _least_end_cost(plan, query.route, place, new.enter) > query.pushing.budget:
            break
        new.arrives = block.first_exit == block.end_exit
        if not (_is_dominated(plan, new, count) or (new.arrives and new.until != NEVER)):  # The last never ends.
            new.parent, new.step, new.toll = index, parent.step + 1, parent.toll + NOISE * _noise(plan, place)
            new.leg, new.stop, new.progress, new.reversed = parent.leg, NOWHERE, 0, False
            plan.newest[place] = count
            count += 1
        if new.until == NEVER:
            break
        order = new.until
    return count


@lean
def _is_dominated(plan: Plan, new: Record, count: int) -> bool:
    """Return whether a node for the same interval is no later and no dearer. Link the new one to the others."""
    index = plan.newest[new.place]
    new.sibling = index = index if 0 < index < count and at(plan.nodes, index).place == new.place else NOWHERE
    while index != NOWHERE:
        node = at(plan.nodes, index)
        if node.until == new.until and node.enter <= new.enter and node.cost <= new.cost and node.order <= new.order:
            return True
        index = node.sibling
    return False
