"""A test, like the banker's algorithm, of whether all trains on the map can still finish their routes.

It simulates the routes without time. A train whose route is free leaves. Any other moves up as far as it can
to a *refuge*: a place that no route uses in another direction. If that clears the line, the state is safe. The test
errs on one side only: it may refuse a state that is safe.
"""

from emurail.rail import NOWHERE, Integers, Record, at, lean, subroutine

from .records import SafeInputs


@lean
def length_of(route: Integers) -> int:
    length = 0
    while length < len(route) and route[length] != NOWHERE:
        length += 1
    return length


@subroutine
def count_stuck(inputs: SafeInputs, mover: int, route: Integers, way: Record) -> int:
    """Return how many trains the test cannot get home, once `mover` has entered the first place of `route`.

    With NOWHERE for `mover`, the trains stay as they are. The rounds that it takes are written to `way`.
    """
    trains, cursors, count = inputs.state.test_trains, inputs.state.test_cursors, set_up(inputs, mover, route)
    way.rounds, way.own_round = 0, 0
    if mover != NOWHERE:
        move(inputs, mover, route, cursors[mover], _farthest_stop(inputs, mover, route, cursors[mover]))
    # Each step depends on the positions alone. So a state that passes leads, by the test's first move, to another.
    has_moved = True
    while has_moved and count:
        has_moved, kept = False, 0
        for handle in trains[:count]:
            cursor, own = cursors[handle], route if handle == mover else inputs.routes[handle]
            may_leave = cursor.index < cursor.end and may_be_free(inputs, own, cursor)
            if may_leave and _farthest_stop(inputs, handle, own, cursor) == cursor.end:
                move(inputs, handle, own, cursor, cursor.end)
                has_moved = True
            if cursor.index < cursor.end:
                trains[kept], kept = handle, kept + 1
            elif handle == mover:
                way.own_round = way.rounds
        count = kept
        if has_moved:  # Parking can block a train that could leave, so it comes last.
            continue
        for handle in trains[:count]:
            cursor, own = cursors[handle], route if handle == mover else inputs.routes[handle]
            refuge = _farthest_stop(inputs, handle, own, cursor)
            if refuge > cursor.index:
                move(inputs, handle, own, cursor, refuge)
                has_moved, way.rounds = True, way.rounds + 1
                break
    remove_remaining_trains(inputs, count, mover, route)
    return count


@lean
def remove_remaining_trains(inputs: SafeInputs, count: int, mover: int, route: Integers) -> None:
    """Take off the trains that are left, so that the working arrays are empty again."""
    for handle in inputs.state.test_trains[:count]:
        cursor = inputs.state.test_cursors[handle]
        move(inputs, handle, route if handle == mover else inputs.routes[handle], cursor, cursor.end)


@lean
def is_refuge(inputs: SafeInputs, place: int) -> bool:
    state = inputs.state
    return bool(at(state.routes_by_place, place) == at(state.routes_by_resource, at(inputs.places, place).resource))


@lean
def may_be_free(inputs: SafeInputs, route: Integers, cursor: Record) -> bool:
    """Whether the place at which a train was last found to be blocked is empty now."""
    resource = at(inputs.places, at(route, cursor.blocked)).resource
    return bool(cursor.blocked <= cursor.index or at(inputs.state.test_holders, resource) == NOWHERE)


@lean
def set_up(inputs: SafeInputs, mover: int, route: Integers) -> int:
    """Place the trains, and count the routes over each place. Returns how many trains there are."""
    state, count = inputs.state, 0
    for handle in range(len(inputs.trains)):
        cursor = state.cursors[handle]
        if handle == mover:
            _place(inputs, mover, route, 0, length_of(route))
        elif cursor.index != NOWHERE:
            _place(inputs, handle, inputs.routes[handle], cursor.index, cursor.end)
        else:
            continue
        state.test_trains[count], count = handle, count + 1
    return count


@lean
def _place(inputs: SafeInputs, handle: int, route: Integers, index: int, end: int) -> None:
    state = inputs.state
    cursor = state.test_cursors[handle]
    cursor.index, cursor.blocked, cursor.end = index, index, end
    state.test_holders[at(inputs.places, route[index]).resource] = handle
    for place in route[index + 1 : end]:
        state.routes_by_place[place] += 1
        state.routes_by_resource[at(inputs.places, place).resource] += 1


@lean
def _farthest_stop(inputs: SafeInputs, handle: int, route: Integers, cursor: Record) -> int:
    """Return the end of a train's route if it is free, or else the index of the last refuge that it can reach."""
    state, refuge = inputs.state, cursor.index
    for index in range(cursor.index + 1, cursor.end):
        place = at(route, index)
        resource = at(inputs.places, place).resource
        holder = at(state.test_holders, resource)
        if holder != NOWHERE and holder != handle:
            cursor.blocked = index
            return int(refuge)
        if is_refuge(inputs, place):
            refuge = index
    return int(cursor.end)


@lean
def move(inputs: SafeInputs, handle: int, route: Integers, cursor: Record, to: int) -> None:
    """Move a train to an index of its route. At the end of it, the train leaves the map."""
    state = inputs.state
    state.test_holders[at(inputs.places, route[cursor.index]).resource] = NOWHERE
    for place in route[cursor.index + 1 : min(to + 1, cursor.end)]:
        state.routes_by_place[place] -= 1
        state.routes_by_resource[at(inputs.places, place).resource] -= 1
    if to < cursor.end:
        state.test_holders[at(inputs.places, route[to]).resource] = handle
    cursor.index = to
