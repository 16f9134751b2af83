"""Long trains: the track that they cover behind their heads, and how that follows them.

A train's `place` is that of its *head*. Its *body* is the places behind that, of which the last is its *tail*. It holds
the resources of them all. A train comes onto the line without a body, and grows to its length as it moves.

Lengths are in cells on a drawn map, and in metres on described lines. Where no train has a length, `bodies` is empty.
"""

from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import RailwayView
from emurail.laws.rail.kernel.records import METRE, MOST_COVERED, NOWHERE, TrainState


@lean
def room_at(blocks: Records, place: int) -> int:
    """Return how much of a train a place holds: one cell on a drawn map, and else its length in metres."""
    return int(blocks[place].room) if len(blocks) else 1


@lean
def _places_covered(body: Record, blocks: Records, rest: int) -> int:
    """How many places of a body are needed for the `rest` of a train that its head's place does not hold."""
    count = 0
    while count < body.count and rest > 0:
        rest, count = rest - room_at(blocks, body.places[count]), count + 1
    return count


@lean
def lasting_count(train: Record, body: Record, legs: Records, blocks: Records) -> int:
    """Return how many places of its body a train covers until its head enters another place.

    On a drawn map that is all. On described lines it may clear some as it runs on to the end of its block.
    """
    if not body.count:
        return 0
    return _places_covered(body, blocks, legs[train.leg].train_length - room_at(blocks, train.place))


@lean
def keeps_holding(view: RailwayView, handle: int, resource: int) -> bool:
    """Whether a train that holds a resource has to enter another place before it can release that."""
    train, body = view.trains[handle], view.bodies[handle]
    if train.held == resource:
        return True
    is_kept = False
    for place in body.places[: lasting_count(train, body, view.legs, view.blocks)]:
        is_kept |= view.places[place].resource == resource
    return bool(is_kept)


@lean
def vacated_resource(view: RailwayView, handle: int) -> int:
    """The resource that a train on a drawn map leaves when it enters another, or NOWHERE if it is still growing."""
    train = view.trains[handle]
    if not len(view.bodies) or view.legs[train.leg].train_length <= 1:
        return int(train.held)
    body = view.bodies[handle]
    if body.count < view.legs[train.leg].train_length - 1:
        return NOWHERE
    return int(view.places[body.places[body.count - 1]].resource)


@lean
def turns_back(view: RailwayView, handle: int, place: int) -> bool:
    """Whether a move to `place` takes a train back the way it came, onto its own body."""
    body = view.bodies[handle]
    return bool(body.count > 0 and view.places[body.places[0]].resource == view.places[place].resource)


@lean
def turned(places: Records, place: int) -> int:
    """Return the place that a part of a train is on when the train has reversed. A dead end has only the one."""
    return place + 0 if places[place].back == NOWHERE else int(places[place].back)


@lean
def reversed_head(view: RailwayView, handle: int) -> int:
    """The place that a train's head is on when it has reversed as a whole, or NOWHERE if it cannot."""
    count = view.bodies[handle].count if len(view.bodies) else 0
    return int(view.places[view.bodies[handle].places[count - 1] if count else view.trains[handle].place].back)


@lean
def turn_body(view: RailwayView, handle: int, old_head: int) -> None:
    """Reverse the body of a train whose head has just gone from `old_head` to its other end."""
    body, count = view.bodies[handle].places, view.bodies[handle].count
    for index in range((count - 1) // 2):
        body[index], body[count - 2 - index] = body[count - 2 - index], body[index]
    body[count - 1] = old_head
    for index in range(count):
        body[index] = turned(view.places, body[index])
        view.resources[view.places[body[index]].resource].holder = handle


@lean
def change_ends(view: RailwayView, claimants: Integers) -> int:
    """Let the long trains that leave a dead end go on from their other ends, for which they need no claim.

    Removes them from `claimants`, and returns how many are left.
    """
    count = 0
    for handle in claimants:
        train = view.trains[handle]
        if turns_back(view, handle, train.next_place) and reversed_head(view, handle) != NOWHERE:
            train.next_place, train.claim, train.granted = reversed_head(view, handle), NOWHERE, True
        else:
            claimants[count], count = handle, count + 1
    return count


@lean
def keep_off_bodies(view: RailwayView, claimants: Integers) -> int:
    """On a drawn map, keep only those `claimants` whose resource is empty or under another's tail that may move off.

    Returns how many are left.
    """
    count = 0
    for handle in claimants:
        claim = view.trains[handle].claim
        holder = view.resources[claim].holder
        may_leave = holder != NOWHERE and holder != handle and view.trains[holder].claim != NOWHERE
        if holder == NOWHERE or (may_leave and vacated_resource(view, holder) == claim):
            claimants[count], count = handle, count + 1
    return count


@lean
def _count_needed(view: RailwayView, handle: int) -> int:
    """How many places of its body a train covers now."""
    train, under_head = view.trains[handle], room_at(view.blocks, view.trains[handle].place)
    if view.rules[0].is_described and not view.blocks[train.place].is_platform:
        under_head = min(under_head, train.progress // METRE)
    return _places_covered(view.bodies[handle], view.blocks, view.legs[train.leg].train_length - under_head)


@lean
def shorten_body(view: RailwayView, handle: int, count: int, clear_at: int) -> None:
    """Release all but the first `count` places of a body. On described lines their headways run from `clear_at`."""
    body = view.bodies[handle]
    for place in body.places[count : body.count]:
        resource = view.places[place].resource
        if view.resources[resource].holder == handle and resource != view.trains[handle].held:
            view.resources[resource].holder = NOWHERE
        if view.rules[0].is_described:
            restriction = view.restrictions[resource]
            restriction.free_from = max(restriction.free_from, clear_at + view.blocks[place].headway)
    body.count = count


@lean
def clear_tails(view: RailwayView, handles: Integers, tick: int) -> None:
    """On described lines, release the places that some trains' tails have run out of in this tick."""
    for handle in handles:
        if view.bodies[handle].count:
            shorten_body(view, handle, _count_needed(view, handle), tick)


@lean
def note_heads(trains: Records, handles: Integers, heads: Integers) -> None:
    """Note some trains' places before they move, each plus 1, since the list has no sign."""
    for index in range(len(handles)):
        heads[index] = trains[handles[index]].place + 1


@lean
def follow_heads(view: RailwayView, handles: Integers, heads: Integers, tick: int) -> None:
    """Move up the bodies of the trains that have left the places that `note_heads` noted."""
    for index in range(len(handles)):
        handle, train = handles[index], view.trains[handles[index]]
        if train.state == TrainState.DONE and not view.rules[0].is_described:
            shorten_body(view, handle, 0, tick)
        elif train.granted and heads[index] and train.place != heads[index] - 1:
            _follow_head(view, handle, heads[index] - 1, tick)


@lean
def _follow_head(view: RailwayView, handle: int, old_head: int, tick: int) -> None:
    """Move a train's body up behind its head, which has just left `old_head`."""
    train, body = view.trains[handle], view.bodies[handle]
    if view.legs[train.leg].train_length <= 1 and not body.count:
        return
    if view.rules[0].is_described:
        # It leaves a platform over its own tail. The interlock keeps others from the track that it is still on.
        if turns_back(view, handle, train.place):
            shorten_body(view, handle, 0, tick + 1)
    elif body.count and train.claim == NOWHERE:  # See `change_ends`.
        turn_body(view, handle, old_head)
        return
    body.count = min(body.count + 1, MOST_COVERED)
    for index in range(body.count - 1, 0, -1):
        body.places[index] = body.places[index - 1]
    body.places[0] = old_head
    count = _count_needed(view, handle)
    if count:
        view.resources[view.places[old_head].resource].holder = handle
    shorten_body(view, handle, count, tick + 1)


@lean
def hand_on_body(view: RailwayView, handle: int, trip: int, tick: int) -> None:
    """Make the body of a train that has arrived that of the trip which it forms, whose stock may be shorter."""
    old, new = view.bodies[handle], view.bodies[trip]
    for index in range(old.count):
        new.places[index] = old.places[index]
        view.resources[view.places[old.places[index]].resource].holder = trip
    new.count, old.count = old.count, 0
    shorten_body(view, trip, _count_needed(view, trip), tick + 1)
