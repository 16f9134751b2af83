"""The route that each train means to take, and the cheapest among the routes of the others."""

from emurail.rail import NOWHERE, UNREACHABLE, Integers, Record, at, is_on_map, lean, pop, push, viewpoint

from .records import PATIENCE, VIEW, WorldInputs

# What a cell costs beside its own 1.
WRONG_SIDE, OPPOSED, ONCOMING = 0.4, 0.8, 12.0
LONGEST_STAND = 60  # A standing train costs half the ticks that it has stood or must stand, up to so many.


@lean
def goal_of(scene: WorldInputs, handle: int) -> int:
    """The row of the distances to a train's target."""
    return int(at(scene.legs, scene.trains[handle].last_leg).goal)


@lean
def pace(train: Record) -> float:
    """Ticks to a cell."""
    return float(train.unit / train.top_speed)


@lean
def ticks_broken(scene: WorldInputs, handle: int) -> int:
    return int(max(0, scene.trains[handle].broken_until - scene.tick))


@lean
def other_on(scene: WorldInputs, place: int, handle: int) -> int:
    other = at(scene.desk.standing, at(scene.places, place).resource)
    return NOWHERE if other == handle else int(other)


@lean
def is_oncoming(scene: WorldInputs, other: int, before: int) -> bool:
    """Whether a train heads for the cell of the place from which another would come."""
    return bool(other != NOWHERE and before != NOWHERE and scene.desk.onward[other] >> 2 == before >> 2)


@lean
def against(scene: WorldInputs, place: int) -> Record:
    """The mark of the routes that leave a place's cell by the side at which the place is entered."""
    return at(scene.desk.marks, place ^ 2)


@lean
def exit_of(place: Record, number: int) -> int:
    """The first, second or third place that follows one, each once; or NOWHERE."""
    if number == 0:
        return int(place.forward)
    turn = place.left if number == 1 else place.right
    return NOWHERE if turn == place.forward else int(turn)


@lean
def _price(scene: WorldInputs, handle: int, before: int, place: int) -> float:
    price = 1 + WRONG_SIDE * at(scene.spots, place).wrong_side + OPPOSED * min(2, against(scene, place).routes)
    other = other_on(scene, place, handle)
    if other != NOWHERE:
        stand = max(scene.trains[other].waited, ticks_broken(scene, other))
        price += ONCOMING * is_oncoming(scene, other, before) + min(stand, LONGEST_STAND) / 2
    return float(price)


@lean
def find_route(scene: WorldInputs, handle: int, before: int, first: int, route: Integers) -> float:
    """The cheapest from a place toward a train's target, as far as is in view. Returns its cost, with what is left."""
    desk, to_target = scene.desk, scene.distances[goal_of(scene, handle)]
    desk.searches[0] += 1
    _label(scene, first, NOWHERE, 0, _price(scene, handle, before, first))
    place, size = first, 0
    for _ in range(PATIENCE):
        label = at(desk.labels, place)
        if at(to_target, place) == 0 or label.depth == VIEW - 2:
            break
        for number in range(3):
            after = exit_of(at(scene.places, place), number)
            if after != NOWHERE and at(to_target, after) != UNREACHABLE and not at(scene.places, after).no_entry:
                cost = label.cost + _price(scene, handle, place, after)
                if _label(scene, after, place, label.depth + 1, cost):
                    push(desk.queue, size, cost + at(to_target, after), after)
                    size += 1
        if not size:
            break
        size -= 1
        place = pop(desk.queue, size)
    _trace(scene, place, route)
    return float(at(desk.labels, place).cost + at(to_target, place))


@lean
def _label(scene: WorldInputs, place: int, before: int, depth: int, cost: float) -> bool:
    """Note a way to a place, unless one as cheap is known."""
    label, search = at(scene.desk.labels, place), scene.desk.searches[0]
    if label.search == search and label.cost <= cost + 0.01:  # The margin is for rounding.
        return False
    label.search, label.before, label.depth, label.cost = search, before, depth, cost
    return True


@lean
def _trace(scene: WorldInputs, place: int, route: Integers) -> None:
    route[:] = NOWHERE
    for depth in range(at(scene.desk.labels, place).depth, -1, -1):
        route[depth], place = place, at(scene.desk.labels, place).before


@lean
def keep_up(scene: WorldInputs, handle: int) -> None:
    """Bring a train's route up to where it is. One that has left its route, or run out of it, gets a new one."""
    route, here = scene.routes[handle], viewpoint(scene.trains[handle])
    if route[1] == here:
        for index in range(VIEW - 1):
            route[index] = route[index + 1]
        route[VIEW - 1] = NOWHERE
    if route[0] != here or route[1] == NOWHERE:
        find_route(scene, handle, NOWHERE, here, route)


@lean
def mark_routes(scene: WorldInputs) -> None:
    for mark in scene.desk.marks:
        mark.routes = 0
    for handle in range(len(scene.trains)):
        route, train = scene.routes[handle], scene.trains[handle]
        ticks, step = float(ticks_broken(scene, handle)), pace(train)
        for index in range(VIEW - 1 if is_on_map(train) else 0):
            if route[index + 1] == NOWHERE:
                break
            ticks += step
            mark = at(scene.desk.marks, route[index] & ~3 | route[index + 1] & 3)
            mark.soonest = min(mark.soonest, ticks) if mark.routes else ticks
            mark.routes += 1
