"""The features that describe a train and its ways to the policy. Nearly all lie between 0 and 1."""

from emurail.rail import NOWHERE, Floats, Integers, Record, Records, TrainState, at, is_on_map, lean, viewpoint

from .intended_routes import against, goal_of, is_oncoming, other_on, pace, ticks_broken
from .records import WAYS, WorldInputs

# A route is split into stretches that alternate: opposed by other routes, then unopposed. The first may be empty.
STRETCHES, STRETCH = 4, 7
WAY_AS_A_WHOLE = 14
OWN, WAY_FEATURES = 13, WAY_AS_A_WHOLE + STRETCHES * STRETCH
FEATURES = OWN + WAYS * WAY_FEATURES
OVERVIEW = 9
NEAR = 10  # Cells.
STUCK = 25  # Ticks.


@lean
def squash(amount: float, half: float) -> float:
    """Map any amount into (-1, 1), so that 0 gives 0 and `half` gives 0.5."""
    return amount / (abs(amount) + half)


@lean
def describe_world(trains: Records, tick: int, limit: int, out: Floats) -> int:
    """Write the critic's overview of the whole railway. Returns how many trains are ready to depart."""
    arrived = running = standing = stuck = ready = 0
    for train in trains:
        arrived += train.state == TrainState.DONE
        ready += train.state == TrainState.READY_TO_DEPART
        running += is_on_map(train)
        standing += is_on_map(train) and train.waited > 0
        stuck += is_on_map(train) and train.waited > STUCK
    out[0], out[1], out[2] = tick / limit, squash(limit - tick, 200), squash(ready, 10)
    out[3], out[4], out[5] = squash(running, 10), squash(standing, 5), squash(stuck, 2)
    out[6], out[7] = standing / max(1, running), stuck / max(1, running)
    out[8] = squash(len(trains) - arrived, 30)
    return ready


@lean
def describe(inputs: WorldInputs, handle: int, out: Floats) -> None:
    """Write one train's features: its own, and then those of each of its ways."""
    out[:] = 0
    _describe_train(inputs, handle, out)
    for number in range(WAYS):
        way, own = inputs.ways[handle, number], out[OWN + number * WAY_FEATURES :]
        if way.route[0] != NOWHERE:
            _describe_way(inputs, handle, way, own)
            _describe_stretches(inputs, handle, way.route, own[WAY_AS_A_WHOLE:])


@lean
def _routes_through(inputs: WorldInputs, place: int) -> int:
    routes = 0
    for side in range(4):
        routes += at(inputs.state.marks, place & ~3 | side).routes
    return routes


@lean
def _describe_train(inputs: WorldInputs, handle: int, out: Floats) -> None:
    train, here = inputs.trains[handle], viewpoint(inputs.trains[handle])
    cells, deadline = at(inputs.distances[goal_of(inputs, handle)], here), at(inputs.legs, train.last_leg).deadline
    needed, left = cells * pace(train), inputs.limit - inputs.tick
    out[0], out[1], out[2] = is_on_map(train), 1 / pace(train), squash(cells, 20)
    out[3], out[4], out[5] = (
        squash(needed, 50),
        squash(left - needed, 30),
        squash(deadline - inputs.tick - needed, 30),
    )
    out[6], out[7] = squash(train.waited, 10), min(1.5, needed / max(1, left))
    if is_on_map(train):  # How much it obstructs others by standing here.
        out[8], out[9] = at(inputs.traits, here).junction, at(inputs.places, here).switch
        out[10], out[11] = squash(_routes_through(inputs, here) - 1, 2), squash(against(inputs, here).routes, 1)
    out[12] = (handle * 0.618) % 1  # Breaks the symmetry between trains in the same situation.


@lean
def _describe_way(inputs: WorldInputs, handle: int, way: Record, out: Floats) -> None:
    train, route, to_target = inputs.trains[handle], way.route, inputs.distances[goal_of(inputs, handle)]
    before, length, opposed, standing, escapes, wrong_side, plain = train.place, 0, 0, 0, 0, 0, 0
    for place in route:
        if place == NOWHERE:
            break
        other, nearness = other_on(inputs, place, handle), 1 - squash(length, NEAR)
        if is_oncoming(inputs, other, before) and not out[1]:
            out[1], out[2], out[3] = nearness, squash(ticks_broken(inputs, other), NEAR), squash(escapes, 1)
        elif other != NOWHERE and not out[4]:
            out[4], out[5] = nearness, 1 / pace(inputs.trains[other])
        standing += other != NOWHERE and inputs.trains[other].waited > 0
        escapes += length and at(inputs.traits, place).escape
        opposed += against(inputs, place).routes > 0
        wrong_side += length < NEAR and at(inputs.traits, place).wrong_side
        plain += length == plain + 1 and not at(inputs.traits, place).junction
        before, length = place, length + 1
    shortest = at(to_target, viewpoint(train))
    out[0], out[6] = way.is_open, squash(length - (train.place == NOWHERE) + at(to_target, before) - shortest, NEAR)
    out[7], out[8] = squash(way.cost - shortest, 2 * NEAR), squash(way.cost - inputs.ways[handle, 0].cost, NEAR)
    out[9], out[10], out[11] = opposed / length, squash(standing, 2), wrong_side / NEAR
    out[12], out[13] = squash(plain, 4), squash(_routes_through(inputs, route[0]), 3)


@lean
def _describe_stretches(inputs: WorldInputs, handle: int, route: Integers, out: Floats) -> None:
    """Write seven features for each stretch of a route.

    They are: its length; the number of oncoming trains in it; the number of other trains; the longest that one of them
    has waited; the longest that one will stay broken down; the most routes against it; and by how many ticks this train
    would be ahead of the first train on those routes.
    """
    train = inputs.trains[handle]
    before, stretch, ticks = train.place, 0, 0.0
    for place in route:
        if place == NOWHERE:
            break
        mark = against(inputs, place)
        stretch += (mark.routes > 0) != (stretch % 2 == 0)
        if stretch == STRETCHES:
            break
        own, other, ticks = out[stretch * STRETCH :], other_on(inputs, place, handle), ticks + pace(train)
        if other != NOWHERE:
            own[1 if is_oncoming(inputs, other, before) else 2] += 1
            own[3], own[4] = max(own[3], inputs.trains[other].waited), max(own[4], ticks_broken(inputs, other))
        if mark.routes:
            own[5], own[6] = max(own[5], mark.routes), min(own[6] if own[0] else 1e9, mark.soonest - ticks)
        own[0], before = own[0] + 1, place
    for stretch in range(STRETCHES):
        own = out[stretch * STRETCH :]
        own[0], own[1], own[2], own[5] = squash(own[0], 4), squash(own[1], 1), squash(own[2], 2), squash(own[5], 2)
        own[3], own[4], own[6] = squash(own[3], NEAR), squash(own[4], NEAR), squash(own[6], NEAR)
