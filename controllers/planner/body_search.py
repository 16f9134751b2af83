"""What the safe-interval search does for a long train: it has to fit the gaps of all the places under it at once.

The body of the node with some index is `plan.node_bodies[index, : node.body]`. The `key` of each part is its gap.
"""

from emurail.rail import NEVER, NOWHERE, subroutine

from .interlock_constraints import last_tick_in
from .long_trains import gap_end, is_under, move_body
from .push_costs import pay_for_push, push_limit
from .queries import Query, Step
from .records import Plan
from .travel_times import release_after


@subroutine
def begin_body(plan: Plan, train: int, alone: bool) -> None:
    """Give the first node the body that its train has now."""
    root, header = plan.nodes[0], plan.header[0]
    root.body = plan.bodies[train].count if plan.routes[train].on_map else 0
    for index in range(root.body):
        part = plan.node_bodies[0, index]
        part.place, part.until = plan.bodies[train].places[index], NEVER
        part.key = plan.timelines[plan.places[part.place].resource].first
        if header.interlock and not alone:
            part.until = last_tick_in(plan, plan.places[part.place].section, header.tick)


@subroutine
def latest_move(plan: Plan, query: Query, index: int) -> int:
    """Return the last tick at which a node's body lets its head move on."""
    node, latest = plan.nodes[index], NEVER
    for part in plan.node_bodies[index, : node.body]:
        latest = min(latest, part.until)
        if gap_end(plan, part) != NEVER:
            limit = push_limit(plan, query.pushing, node, part.key)
            latest = min(latest, limit - release_after(plan, part.place, node.leg))
    return latest


@subroutine
def unpushed_limit(plan: Plan, index: int) -> int:
    """Like `latest_move` on a drawn map, without pushing."""
    latest = NEVER
    for part in plan.node_bodies[index, : plan.nodes[index].body]:
        latest = min(latest, part.until, gap_end(plan, part) - plan.header[0].headway)
    return latest


@subroutine
def exit_for_body(plan: Plan, index: int, place: int) -> int:
    """Return where a long train's head comes to by an exit to `place`, or NOWHERE if its own body is in the way."""
    body = plan.node_bodies[index, : plan.nodes[index].body]
    if not is_under(plan, body, place):
        return place
    if not is_under(plan, body[:1], place):
        return NOWHERE
    return place if plan.header[0].is_described else int(plan.places[body[-1].place].back)


@subroutine
def other_end(plan: Plan, query: Query, index: int) -> int:
    """Return the place of a long train's head after it has reversed at a node, or NOWHERE if it is not to.

    The plan does not follow a body that turns within the interlock's sections. Nor does reversing count as coming to a
    stop or a target.
    """
    node, place = plan.nodes[index], plan.places[plan.node_bodies[index, plan.nodes[index].body - 1].place].back
    if plan.header[0].interlock or place == NOWHERE or plan.places[node.place].back == NOWHERE:
        return NOWHERE
    to_stop, to_target = (
        plan.distances[plan.legs[node.leg].goal],
        plan.distances[plan.legs[query.route.last_leg].goal],
    )
    return int(place) if to_stop[place] and to_target[place] else NOWHERE


@subroutine
def vacated_resource(plan: Plan, index: int) -> int:
    """Return the resource that a long train on a drawn map leaves as it moves on from a node, or NOWHERE."""
    node = plan.nodes[index]
    if node.body == 0 or node.body < plan.legs[node.leg].train_length - 1:
        return NOWHERE
    return int(plan.places[plan.node_bodies[index, node.body - 1].place].resource)


@subroutine
def follow_step(plan: Plan, query: Query, step: Step, index: int, leave: int) -> bool:
    """Give the new node `index` its body, and pay for what the old one pushes. Return whether the step is allowed.

    `leave` is the first tick at which the head can leave the new node.
    """
    node, new, head = plan.nodes[step.parent], plan.nodes[index], plan.laid_bodies[2, 0]
    new.body = 0
    if step.origin == NOWHERE:
        return True
    head.place, head.key, head.until = node.place if node.body else step.origin, node.gap, step.until
    old = plan.node_bodies[step.parent, : node.body]
    new.body = move_body(plan, old, head, new.place, node.leg, plan.node_bodies[index])
    if query.alone:
        return True
    for part in plan.node_bodies[index, : new.body * new.arrives]:  # It leaves the line as a whole.
        if leave > min(part.until, gap_end(plan, part) - release_after(plan, part.place, node.leg)):
            return False
    for part in old:
        left = new.enter + release_after(plan, part.place, node.leg)
        if left > gap_end(plan, part):
            if new.order >= gap_end(plan, part):
                return False
            pay_for_push(plan, query.pushing, new, part.key, left)
    return bool(new.cost <= query.pushing.budget)


@subroutine
def skipped_steps(plan: Plan, step: Step) -> int:
    """Return over how many places a step takes the head without entering them, because the train changes ends."""
    body = plan.node_bodies[step.parent, : plan.nodes[step.parent].body]
    return len(body) - 1 if not plan.header[0].is_described and is_under(plan, body, step.place) else 0


@subroutine
def has_body_as_good(plan: Plan, index: int, other: int) -> bool:
    """Return whether one node has the same body as another, and may keep each part of it no less long."""
    own, others = plan.node_bodies[index, : plan.nodes[index].body], plan.node_bodies[other, : plan.nodes[other].body]
    is_as_good = len(own) == len(others)
    for part in range(len(own) if is_as_good else 0):
        is_as_good &= own[part].place == others[part].place
        is_as_good &= own[part].key >= others[part].key and own[part].until >= others[part].until
    return is_as_good
