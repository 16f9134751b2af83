"""Long trains in a plan. A route is the way of a train's head, and each visit stays reserved until the tail has left.

The places that a train holds behind its head are its *body*. In the search each node has one, and a reserved route is
stored after a visit for each place of the body that its train has now. A train that fits into every place has none.
"""

from emurail.rail import NEVER, NOWHERE, Integers, Record, Records, at, lasting_count, lean, room_at, subroutine, turned

from .records import Plan
from .travel_times import release_after


@lean
def cleared(visits: Records, index: int) -> int:
    """Return the tick at which a train's tail leaves the place of a visit."""
    return int(at(visits, index + at(visits, index).holds).leave)


@lean
def is_cleared_with(visits: Records, earlier: int, index: int) -> bool:
    """Return whether the tail leaves one visit's place as the head leaves another's. See `up_to` for the candidates."""
    return bool(earlier + at(visits, earlier).holds == index)


@lean
def up_to(visits: Records, index: int) -> range:
    """Return a visit, after all those before it that may still be held while the head is there."""
    return range(index - at(visits, index).trail, index + 1)


@lean
def vacated_by(visits: Records, index: int) -> int:
    """Return the resource that a train leaves as its head goes on from a visit, or NOWHERE if it is still growing."""
    for earlier in up_to(visits, index):
        if is_cleared_with(visits, earlier, index):
            return int(visits[earlier].resource)
    return NOWHERE


@lean
def is_under(plan: Plan, body: Records, place: int) -> bool:
    """Return whether a place's resource is one of a body's."""
    found = False
    for part in body:
        found |= plan.places[part.place].resource == plan.places[place].resource
    return found


@subroutine
def move_body(plan: Plan, body: Records, head: Record, place: int, leg: int, out: Records) -> int:
    """Write the body that a train has when its head has gone on to a place. Return its size.

    `head` is what the place that it leaves becomes. A move onto the body changes ends on a drawn map. On described
    lines it leaves a platform the way that it came, and gives up the rest of the body.
    """
    count = len(body)
    if is_under(plan, body, place) and not plan.header[0].is_described:
        for index in range(count):
            out[index] = head if index == count - 1 else body[count - 2 - index]
            out[index].place = turned(plan.places, out[index].place)
        return count
    count *= not is_under(plan, body, place)
    rest, size = plan.legs[leg].train_length - room_at(plan.blocks, place), 0
    while size <= count and rest > 0:
        out[size] = head if size == 0 else body[size - 1]
        rest, size = rest - room_at(plan.blocks, out[size].place), size + 1
    return size


@subroutine
def with_body(plan: Plan, train: int, route: Records) -> int:
    """Write into `plan.laid` a visit for each place of a long train's body, and then its route. Return how many.

    This sets each visit's `holds` and `trail`.
    """
    own, behind = plan.routes[train], plan.bodies[train].count if plan.routes[train].on_map and len(route) else 0
    visits, body, following = plan.laid[: behind + len(route)], plan.laid_bodies[0], plan.laid_bodies[1]
    for index in range(len(visits)):
        visits[index] = route[max(0, index - behind)]
        visits[index].holds = visits[index].trail = 0
    for index in range(behind):
        place, visit = plan.bodies[train].places[index], visits[behind - 1 - index]
        _put_behind(plan, visit, place, own.leg)
        visit.resource, visit.stop, visit.reverses = plan.places[place].resource, NOWHERE, False
        body[index].place, body[index].key = place, behind - 1 - index
    count, leg, head = behind + 0, own.leg + 0, plan.laid_bodies[2, 0]
    for index in range(behind, len(visits)):
        if index > behind:
            before = visits[index - 1]
            head.place = plan.places[before.place].back if before.reverses and not count else before.place
            head.key, leg = index - 1, leg if before.stop == NOWHERE else before.stop + 1
            for part in body[:count]:  # A train does not wait for its own release.
                visits[part.key].release *= visits[part.key].resource != visits[index].resource
            count = move_body(plan, body[:count], head, visits[index].place, leg, following)
            body, following = following, body
        for part in body[:count]:
            visits[part.key].holds = index - part.key
            visits[index].trail = max(visits[index].trail, index - part.key)
    return len(visits)


@lean
def _put_behind(plan: Plan, visit: Record, place: int, leg: int) -> None:
    """Make a visit one of a place that the head has left. It then comes first in its timeline."""
    visit.place, visit.release = place, release_after(plan, place, leg)
    visit.enter = visit.order = visit.leave = visit.propagation = 0


@subroutine
def read_body(plan: Plan, handle: int, train: Record, body: Record) -> None:
    """Copy the part of a train's body that it holds until it enters another place.

    The rest, which it clears by running on, stays closed until the train is repaired.
    """
    own = plan.bodies[handle]
    own.count = lasting_count(train, body, plan.legs, plan.blocks) if body.count else 0
    for index in range(body.count):
        own.places[index], timeline = body.places[index], plan.timelines[plan.places[body.places[index]].resource]
        if index >= own.count and train.broken_until:
            repaired = train.broken_until + release_after(plan, body.places[index], train.leg)
            timeline.released = max(timeline.released, repaired)


@subroutine
def match_body(plan: Plan, train: int, held: Integers) -> int:
    """Make the visits that a route holds behind its head what `with_body` would make them now.

    Lists them in `held`, and returns how many there are; or NOWHERE if they are not those of the train's body.
    """
    route, body, count = plan.routes[train], plan.bodies[train], 0
    for index in up_to(plan.visits, route.first):
        visit = plan.visits[index]
        if index < route.first <= index + visit.holds:
            place, end = NOWHERE, index + visit.holds + 1
            for each in body.places[: body.count]:
                place = each + 0 if plan.places[each].resource == visit.resource else place
            if place == NOWHERE:
                return NOWHERE
            _put_behind(plan, visit, place, route.leg)
            visit.release *= end == route.end or plan.visits[end].resource != visit.resource
            visit.reverses, held[count], count = False, index, count + 1
    return count if count == body.count else NOWHERE


@lean
def gap_end(plan: Plan, part: Record) -> int:
    """Return the last tick at which the tail may leave a part of a node's body, if no other train is pushed."""
    is_followed = part.key < plan.timelines[plan.places[part.place].resource].end
    return int(plan.slots[part.key].enter) if is_followed else NEVER
