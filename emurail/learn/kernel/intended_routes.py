"""The route that each train intends to take, found by an A* search that avoids other trains and their routes."""

from emurail.rail import NOWHERE, UNREACHABLE, Integers, Record, at, is_on_map, lean, pop, push, viewpoint

from .records import ROUTE_LENGTH, SEARCH_LIMIT, WorldInputs

# Penalties added to a cell's base cost of 1.
WRONG_SIDE, OPPOSED, ONCOMING = 0.4, 0.8, 12.0
LONGEST_STAND = 60  # A standing train costs half the ticks that it has stood or must stand, up to so many.


@lean
def goal_of(inputs: WorldInputs, handle: int) -> int:
    """Return the row of `distances` for a train's target."""
    return int(at(inputs.legs, inputs.trains[handle].last_leg).goal)


@lean
def pace(train: Record) -> float:
    """Return the ticks that a train needs to cross a cell."""
    return float(train.unit / train.top_speed)


@lean
def ticks_broken(inputs: WorldInputs, handle: int) -> int:
    return int(max(0, inputs.trains[handle].broken_until - inputs.tick))


@lean
def other_on(inputs: WorldInputs, place: int, handle: int) -> int:
    """Return the train that occupies a place, or NOWHERE if it is free or held by `handle` itself."""
    other = at(inputs.state.standing, at(inputs.places, place).resource)
    return NOWHERE if other == handle else int(other)


@lean
def is_oncoming(inputs: WorldInputs, other: int, before: int) -> bool:
    """Whether the train `other` is heading for the cell of the place `before`."""
    return bool(other != NOWHERE and before != NOWHERE and inputs.state.onward[other] >> 2 == before >> 2)


@lean
def against(inputs: WorldInputs, place: int) -> Record:
    """Return the mark of the routes that run against `place`: they leave its cell by the side where it is entered."""
    return at(inputs.state.marks, place ^ 2)


@lean
def exit_of(place: Record, number: int) -> int:
    """Return a place's forward (0), left (1) or right (2) successor, or NOWHERE if it is absent or a duplicate."""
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
    """Fill `route` with the cheapest route from `first` toward a train's target, as far as the search limits allow.

    Returns its cost plus the distance that remains to the target.
    """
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
    """Record a way to a place. Returns False, recording nothing, if one as cheap is already known."""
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
    """Advance a train's route to its current place. If it has left the route or reached its end, find a new one."""
    route, here = inputs.routes[handle], viewpoint(inputs.trains[handle])
    if route[1] == here:
        for index in range(ROUTE_LENGTH - 1):
            route[index] = route[index + 1]
        route[ROUTE_LENGTH - 1] = NOWHERE
    if route[0] != here or route[1] == NOWHERE:
        find_route(inputs, handle, NOWHERE, here, route)


@lean
def mark_routes(inputs: WorldInputs) -> None:
    """Count the routes that leave each cell by each side, and note how soon the first train does."""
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
