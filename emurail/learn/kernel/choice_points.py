"""When a train has a choice, and which of its ways are open."""

from emurail.rail import NOWHERE, UNREACHABLE, Record, TrainState, at, is_on_map, lean

from .intended_routes import exit_of, find_route, goal_of, is_oncoming, other_on
from .records import SEARCH_LIMIT, WAYS, WorldInputs

# Trains that are ready to depart are asked in turn: each every 1 + ready // CROWD ticks, but at least every
# LONGEST_TURN.
CROWD, LONGEST_TURN = 4, 8


@lean
def is_at_signal(inputs: WorldInputs, handle: int) -> bool:
    """Whether a train that went on now would leave a switch, or enter a switch or a crossing."""
    train = inputs.trains[handle]
    if not is_on_map(train) or train.progress + train.top_speed < train.unit:
        return False
    here = at(inputs.places, train.place)
    return bool(here.switch or (here.forward != NOWHERE and at(inputs.traits, here.forward).junction))


@lean
def is_asked(inputs: WorldInputs, handle: int, ready: int) -> bool:
    """Whether a train has a choice to make in this tick. `ready` is the number of trains that are ready to depart."""
    train = inputs.trains[handle]
    if train.broken_until or inputs.tick + 1 < train.held_until:
        return False
    if train.state == TrainState.READY_TO_DEPART:
        return bool((inputs.tick + handle) % min(1 + ready // CROWD, LONGEST_TURN) == 0)
    return is_at_signal(inputs, handle)


@lean
def is_open(inputs: WorldInputs, handle: int, first: int) -> bool:
    """Whether a train may safely enter the place `first`.

    The place must be empty. Some way on from it must also reach the target, or a switch at which oncoming trains could
    turn aside, before it meets an oncoming train.
    """
    if other_on(inputs, first, handle) != NOWHERE:
        return False
    to_target, stack = inputs.distances[goal_of(inputs, handle)], inputs.state.queue
    stack[0].node, size = first, 1
    for _ in range(SEARCH_LIMIT):
        if not size:
            return False
        size -= 1
        place = stack[size].node
        if at(to_target, place) == 0 or (place != first and at(inputs.traits, place).escape):
            return True
        for number in range(3):
            after = exit_of(at(inputs.places, place), number)
            is_useful = after != NOWHERE and at(to_target, after) != UNREACHABLE
            if is_useful and not is_oncoming(inputs, other_on(inputs, after, handle), place):
                stack[size].node = after
                size += 1
    return True


@lean
def list_ways(inputs: WorldInputs, handle: int) -> bool:
    """Store a train's ways to its target, cheapest first. Returns whether any is open; if not, none is stored."""
    train, ways, count = inputs.trains[handle], inputs.ways[handle], 0
    is_any_open = False
    for number in range(3):
        first = _first_place(inputs, handle, number)
        is_any_open = is_any_open or (first != NOWHERE and is_open(inputs, handle, first))
    for number in range(3 if is_any_open else 0):
        first = _first_place(inputs, handle, number)
        if first != NOWHERE and count < WAYS:
            ways[count].cost = find_route(inputs, handle, train.place, first, ways[count].route)
            ways[count].is_open = is_open(inputs, handle, first)
            count += 1
    for absent in range(count, WAYS):
        ways[absent].route[0], ways[absent].is_open = NOWHERE, False
    if count == WAYS and ways[1].cost < ways[0].cost:
        _swap(ways[0], ways[1])
    return is_any_open


@lean
def _first_place(inputs: WorldInputs, handle: int, number: int) -> int:
    """Return the place behind a train's exit `number`, or NOWHERE if there is none or it cannot lead to the target."""
    train = inputs.trains[handle]
    if train.place == NOWHERE:
        first = train.start if number == 0 else NOWHERE
    else:
        first = exit_of(at(inputs.places, train.place), number)
    return (
        NOWHERE
        if first == NOWHERE or at(inputs.distances[goal_of(inputs, handle)], first) == UNREACHABLE
        else int(first)
    )


@lean
def _swap(one: Record, other: Record) -> None:
    one.cost, other.cost, one.is_open, other.is_open = other.cost, one.cost, other.is_open, one.is_open
    for index in range(len(one.route)):
        one.route[index], other.route[index] = other.route[index], one.route[index]
