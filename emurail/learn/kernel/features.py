"""A train's choice as numbers, nearly all from 0 to 1."""

from emurail.rail import NOWHERE, Floats, Integers, Record, TrainState, at, is_on_map, lean, viewpoint

from .records import WAYS, WorldInputs
from .routes import against, goal_of, is_oncoming, other_on, pace, ticks_broken

# A route falls into stretches that other routes oppose, and that none does, by turns. The first may be empty.
STRETCHES, STRETCH = 4, 7
WAY_AS_A_WHOLE = 14
OWN, WAY_FEATURES = 13, WAY_AS_A_WHOLE + STRETCHES * STRETCH
FEATURES = OWN + WAYS * WAY_FEATURES
OVERVIEW = 9
NEAR = 10  # Cells.
STUCK = 25  # Ticks.


@lean
def _much(amount: float, half: float) -> float:
    """0 for none, and toward 1 or -1 for ever more."""
    return amount / (abs(amount) + half)


@lean
def survey(scene: WorldInputs, out: Floats) -> int:
    """How the railway fares as a whole, for the critic. Returns how many trains are ready to depart."""
    arrived = running = standing = stuck = ready = 0
    for train in scene.trains:
        arrived += train.state == TrainState.DONE
        ready += train.state == TrainState.READY_TO_DEPART
        running += is_on_map(train)
        standing += is_on_map(train) and train.waited > 0
        stuck += is_on_map(train) and train.waited > STUCK
    out[0], out[1], out[2] = scene.tick / scene.limit, _much(scene.limit - scene.tick, 200), _much(ready, 10)
    out[3], out[4], out[5] = _much(running, 10), _much(standing, 5), _much(stuck, 2)
    out[6], out[7] = standing / max(1, running), stuck / max(1, running)
    out[8] = _much(len(scene.trains) - arrived, 30)
    return ready


@lean
def describe(scene: WorldInputs, handle: int, out: Floats) -> None:
    out[:] = 0
    _describe_train(scene, handle, out)
    for number in range(WAYS):
        way, own = scene.ways[handle, number], out[OWN + number * WAY_FEATURES :]
        if way.route[0] != NOWHERE:
            _describe_way(scene, handle, way, own)
            _describe_stretches(scene, handle, way.route, own[WAY_AS_A_WHOLE:])


@lean
def _routes_through(scene: WorldInputs, place: int) -> int:
    routes = 0
    for side in range(4):
        routes += at(scene.desk.marks, place & ~3 | side).routes
    return routes


@lean
def _describe_train(scene: WorldInputs, handle: int, out: Floats) -> None:
    train, here = scene.trains[handle], viewpoint(scene.trains[handle])
    cells, deadline = at(scene.distances[goal_of(scene, handle)], here), at(scene.legs, train.last_leg).deadline
    needed, left = cells * pace(train), scene.limit - scene.tick
    out[0], out[1], out[2] = is_on_map(train), 1 / pace(train), _much(cells, 20)
    out[3], out[4], out[5] = _much(needed, 50), _much(left - needed, 30), _much(deadline - scene.tick - needed, 30)
    out[6], out[7] = _much(train.waited, 10), min(1.5, needed / max(1, left))
    if is_on_map(train):  # Whom it keeps out, while it stands here.
        out[8], out[9] = at(scene.spots, here).junction, at(scene.places, here).switch
        out[10], out[11] = _much(_routes_through(scene, here) - 1, 2), _much(against(scene, here).routes, 1)
    out[12] = (handle * 0.618) % 1  # So that two in like case need not do alike.


@lean
def _describe_way(scene: WorldInputs, handle: int, way: Record, out: Floats) -> None:
    train, route, to_target = scene.trains[handle], way.route, scene.distances[goal_of(scene, handle)]
    before, length, opposed, standing, escapes, wrong_side, plain = train.place, 0, 0, 0, 0, 0, 0
    for place in route:
        if place == NOWHERE:
            break
        other, nearness = other_on(scene, place, handle), 1 - _much(length, NEAR)
        if is_oncoming(scene, other, before) and not out[1]:
            out[1], out[2], out[3] = nearness, _much(ticks_broken(scene, other), NEAR), _much(escapes, 1)
        elif other != NOWHERE and not out[4]:
            out[4], out[5] = nearness, 1 / pace(scene.trains[other])
        standing += other != NOWHERE and scene.trains[other].waited > 0
        escapes += length and at(scene.spots, place).escape
        opposed += against(scene, place).routes > 0
        wrong_side += length < NEAR and at(scene.spots, place).wrong_side
        plain += length == plain + 1 and not at(scene.spots, place).junction
        before, length = place, length + 1
    shortest = at(to_target, viewpoint(train))
    out[0], out[6] = way.is_open, _much(length - (train.place == NOWHERE) + at(to_target, before) - shortest, NEAR)
    out[7], out[8] = _much(way.cost - shortest, 2 * NEAR), _much(way.cost - scene.ways[handle, 0].cost, NEAR)
    out[9], out[10], out[11] = opposed / length, _much(standing, 2), wrong_side / NEAR
    out[12], out[13] = _much(plain, 4), _much(_routes_through(scene, route[0]), 3)


@lean
def _describe_stretches(scene: WorldInputs, handle: int, route: Integers, out: Floats) -> None:
    """Of each: its length; the trains in it that are oncoming, and the others; the longest that one has stood, and
    must stand; the most routes against it; and by how many ticks this train would be ahead of the first of theirs."""
    train = scene.trains[handle]
    before, stretch, ticks = train.place, 0, 0.0
    for place in route:
        if place == NOWHERE:
            break
        mark = against(scene, place)
        stretch += (mark.routes > 0) != (stretch % 2 == 0)
        if stretch == STRETCHES:
            break
        own, other, ticks = out[stretch * STRETCH :], other_on(scene, place, handle), ticks + pace(train)
        if other != NOWHERE:
            own[1 if is_oncoming(scene, other, before) else 2] += 1
            own[3], own[4] = max(own[3], scene.trains[other].waited), max(own[4], ticks_broken(scene, other))
        if mark.routes:
            own[5], own[6] = max(own[5], mark.routes), min(own[6] if own[0] else 1e9, mark.soonest - ticks)
        own[0], before = own[0] + 1, place
    for stretch in range(STRETCHES):
        own = out[stretch * STRETCH :]
        own[0], own[1], own[2], own[5] = _much(own[0], 4), _much(own[1], 1), _much(own[2], 2), _much(own[5], 2)
        own[3], own[4], own[6] = _much(own[3], NEAR), _much(own[4], NEAR), _much(own[6], NEAR)
