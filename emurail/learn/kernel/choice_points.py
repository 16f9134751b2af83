"""When a train has a choice, and which of its ways are open."""

from emurail.rail import NOWHERE, UNREACHABLE, Record, TrainState, at, is_on_map, lean

from .records import PATIENCE, WAYS, WorldInputs
from .routes import exit_of, find_route, goal_of, is_oncoming, other_on

CROWD, LONGEST_TURN = 4, 8  # For every so many that are ready to depart, each is asked a tick less often; at most so.


@lean
def is_at_signal(scene: WorldInputs, handle: int) -> bool:
    """Whether a train that went on now would leave a switch, or enter a switch or a crossing."""
    train = scene.trains[handle]
    if not is_on_map(train) or train.progress + train.top_speed < train.unit:
        return False
    here = at(scene.places, train.place)
    return bool(here.switch or (here.forward != NOWHERE and at(scene.spots, here.forward).junction))


@lean
def is_asked(scene: WorldInputs, handle: int, ready: int) -> bool:
    train = scene.trains[handle]
    if train.broken_until or scene.tick + 1 < train.held_until:
        return False
    if train.state == TrainState.READY_TO_DEPART:
        return bool((scene.tick + handle) % min(1 + ready // CROWD, LONGEST_TURN) == 0)
    return is_at_signal(scene, handle)


@lean
def is_open(scene: WorldInputs, handle: int, first: int) -> bool:
    """Whether a place is empty, and some way on from it comes to the target, or to a switch at which oncoming trains
    could turn aside, before it meets one."""
    if other_on(scene, first, handle) != NOWHERE:
        return False
    to_target, stack = scene.distances[goal_of(scene, handle)], scene.desk.queue
    stack[0].node, size = first, 1
    for _ in range(PATIENCE):
        if not size:
            return False
        size -= 1
        place = stack[size].node
        if at(to_target, place) == 0 or (place != first and at(scene.spots, place).escape):
            return True
        for number in range(3):
            after = exit_of(at(scene.places, place), number)
            is_useful = after != NOWHERE and at(to_target, after) != UNREACHABLE
            if is_useful and not is_oncoming(scene, other_on(scene, after, handle), place):
                stack[size].node = after
                size += 1
    return True


@lean
def list_ways(scene: WorldInputs, handle: int) -> bool:
    """A train's ways to its target, the cheapest first. Returns whether any is open. If not, none is listed."""
    train, ways, count = scene.trains[handle], scene.ways[handle], 0
    is_any_open = False
    for number in range(3):
        first = _first_place(scene, handle, number)
        is_any_open = is_any_open or (first != NOWHERE and is_open(scene, handle, first))
    for number in range(3 if is_any_open else 0):
        first = _first_place(scene, handle, number)
        if first != NOWHERE and count < WAYS:
            ways[count].cost = find_route(scene, handle, train.place, first, ways[count].route)
            ways[count].is_open = is_open(scene, handle, first)
            count += 1
    for absent in range(count, WAYS):
        ways[absent].route[0], ways[absent].is_open = NOWHERE, False
    if count == WAYS and ways[1].cost < ways[0].cost:
        _swap(ways[0], ways[1])
    return is_any_open


@lean
def _first_place(scene: WorldInputs, handle: int, number: int) -> int:
    train = scene.trains[handle]
    if train.place == NOWHERE:
        first = train.start if number == 0 else NOWHERE
    else:
        first = exit_of(at(scene.places, train.place), number)
    return (
        NOWHERE if first == NOWHERE or at(scene.distances[goal_of(scene, handle)], first) == UNREACHABLE else int(first)
    )


@lean
def _swap(one: Record, other: Record) -> None:
    one.cost, other.cost, one.is_open, other.is_open = other.cost, one.cost, other.is_open, one.is_open
    for index in range(len(one.route)):
        one.route[index], other.route[index] = other.route[index], one.route[index]
