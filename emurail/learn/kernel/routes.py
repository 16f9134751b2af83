"""The route that each train means to take, and the cheapest among the routes of the others."""

from emurail.rail import NOWHERE, UNREACHABLE, Integers, Record, at, is_on_map, lean, pop, push, viewpoint

from .records import ROUTE_LENGTH, SEARCH_LIMIT, WorldInputs

# What a cell costs beside its own 1.
WRONG_SIDE, OPPOSED, ONCOMING = 0.4, 0.8, 12.0
LONGEST_STAND = 60  # A standing train costs half the ticks that it has stood or must stand, up to so many.


@lean
def goal_of(inputs: WorldInputs, handle: int) -> int:
    """The row of the distances to a train's target."""
    return int(at(inputs.legs, inputs.trains[handle].last_leg).goal)


@lean
def pace(train: Record) -> float:
    """Ticks to a cell."""
    return float(train.unit / train.top_speed)


@lean
def ticks_broken(inputs: WorldInputs, handle: int) -> int:
    return int(max(0, inputs.trains[handle].broken_until - inputs.tick))


@lean
def other_on(inputs: WorldInputs, place: int, handle: int) -> int:
    other = at(inputs.state.standing, at(inputs.places, place).resource)
    return NOWHERE if other == handle else int(other)


@lean
def is_oncoming(inputs: WorldInputs, other: int, before: int) -> bool:
    """Whether a train heads for the cell of the place from which another would come."""
    return bool(other != NOWHERE and before != NOWHERE and inputs.state.onward[other] >> 2 == before >> 2)


@lean
def against(inputs: WorldInputs, place: int) -> Record:
    """The mark of the routes that leave a place's cell by the side at which the place is entered."""
    return at(inputs.state.marks, place ^ 2)


@lean
def exit_of(place: Record, number: int) -> int:
    """The first, second or third place that follows one, each once; or NOWHERE."""
    if number == 0:
        return int(place.forward)
    turn = place.left if number == 1 else place.right
    return NOWHERE if turn == place.forward else int(turn)


@lean
def _price(inputs: WorldInputs, handle: int, before: int, place: int) -> float:
    price = 1 + WRONG_SIDE * at(inputs.traits, place).wrong_side + OPPOSED * min(2, against(inputs, place).routes)
    other = other_on(inputs, place, handle)
    if other != NOWHERE:
        stand = max(inputs.trains[other].waited, ticks_broken(inputs, other))
        price += ONCOMING * is_oncoming(inputs, other, before) + min(stand, LONGEST_STAND) / 2
    return float(price)


@lean
def find_route(inputs: WorldInputs, handle: int, before: int, first: int, route: Integers) -> float:
    """The cheapest from a place toward a train's target, as far as is in view. Returns its cost, with what is left."""
    state, to_target = inputs.state, inputs.distances[goal_of(inputs, handle)]
    state.searches[0] += 1
    _label(inputs, first, NOWHERE, 0, _price(inputs, handle, before, first))
    place, size = first, 0
    for _ in range(SEARCH_LIMIT):
        label = at(state.labels, place)
        if at(to_target, place) == 0 or label.depth == ROUTE_LENGTH - 2:
            break
        for number in range(3):
            after = exit_of(at(inputs.places, place), number)
            if after != NOWHERE and at(to_target, after) != UNREACHABLE and not at(inputs.places, after).no_entry:
                cost = label.cost + _price(inputs, handle, place, after)
                if _label(inputs, after, place, label.depth + 1, cost):
                    push(state.queue, size, cost + at(to_target, after), after)
                    size += 1
        if not size:
            break
        size -= 1
        place = pop(state.queue, size)
    _trace(inputs, place, route)
    return float(at(state.labels, place).cost + at(to_target, place))


@lean
def _label(inputs: WorldInputs, place: int, before: int, depth: int, cost: float) -> bool:
    """Note a way to a place, unless one as cheap is known."""
    label, search = at(inputs.state.labels, place), inputs.state.searches[0]
    if label.search == search and label.cost <= cost + 0.01:  # The margin is for rounding.
        return False
    label.search, label.before, label.depth, label.cost = search, before, depth, cost
    return True


@lean
def _trace(inputs: WorldInputs, place: int, route: Integers) -> None:
    route[:] = NOWHERE
    for depth in range(at(inputs.state.labels, place).depth, -1, -1):
        route[depth], place = place, at(inputs.state.labels, place).before


@lean
def update_route(inputs: WorldInputs, handle: int) -> None:
    """Bring a train's route up to where it is. One that has left its route, or run out of it, gets a new one."""
    route, here = inputs.routes[handle], viewpoint(inputs.trains[handle])
    if route[1] == here:
        for index in range(ROUTE_LENGTH - 1):
            route[index] = route[index + 1]
        route[ROUTE_LENGTH - 1] = NOWHERE
    if route[0] != here or route[1] == NOWHERE:
        find_route(inputs, handle, NOWHERE, here, route)


@lean
def mark_routes(inputs: WorldInputs) -> None:
    for mark in inputs.state.marks:
        mark.routes = 0
    for handle in range(len(inputs.trains)):
        route, train = inputs.routes[handle], inputs.trains[handle]
        ticks, step = float(ticks_broken(inputs, handle)), pace(train)
        for index in range(ROUTE_LENGTH - 1 if is_on_map(train) else 0):
            if route[index + 1] == NOWHERE:
                break
            ticks += step
            mark = at(inputs.state.marks, route[index] & ~3 | route[index + 1] & 3)
            mark.soonest = min(mark.soonest, ticks) if mark.routes else ticks
            mark.routes += 1
