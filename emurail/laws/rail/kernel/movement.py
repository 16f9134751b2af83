"""One tick of all the trains of one world."""

from emurail.laws.compiling import lean
from emurail.laws.rail.kernel.records import NOWHERE, Move, News, Order, Record, Records, TrainState
from emurail.laws.rail.kernel.rewards import arrival_reward, call_at, close_visit


@lean
def move_trains(
    trains: Records, legs: Records, calls: Records, places: Records, resources: Records, factors: Records, tick: int
) -> int:
    """Carry out each train's `move`, or else its standing order. Returns the number of trains that arrived."""
    for handle in range(len(trains)):
        _decide(trains[handle], places, resources, tick)
    _grant_claims(trains, places, resources)

    arrivals = 0
    for handle in range(len(trains)):
        train = trains[handle]
        train.reward = 0.0
        train.news = News.NONE
        if train.claim != NOWHERE:
            resources[train.claim].winner = NOWHERE
        if train.state != TrainState.DONE:
            held = _held(train, places)
            _advance(train, legs, calls, places, factors[0], tick)
            _update_holder(resources, handle, held, _held(train, places))
            train.score += train.reward
            arrivals += train.news == News.ARRIVED
        train.move = Move.NOTHING
    return arrivals


@lean
def is_on_map(train: Record) -> bool:
    return bool(TrainState.MOVING <= train.state <= TrainState.MALFUNCTION)


@lean
def viewpoint(train: Record) -> int:
    """A train's place, or its start until it has one."""
    return int(train.start if train.place == NOWHERE else train.place)


@lean
def place_after(place: Record, move: int) -> int:
    return int(place.left if move == Move.LEFT else place.right if move == Move.RIGHT else place.forward)


@lean
def _held(train: Record, places: Records) -> int:
    return int(places[train.place].resource) if is_on_map(train) else NOWHERE


@lean
def _goes(train: Record) -> bool:
    return bool(Move.LEFT <= train.move <= Move.RIGHT)


@lean
def _is_crossing(train: Record) -> bool:
    return bool(train.progress + train.wanted_speed >= train.unit and not train.resting)


@lean
def _decide(train: Record, places: Records, resources: Records, tick: int) -> None:
    """Work out a train's next place, wanted speed and claim, from the state before the tick alone."""
    train.claim = NOWHERE
    train.granted = False
    if train.state == TrainState.DONE:
        return
    here = places[viewpoint(train)]
    slowness = max(train.slowness, resources[here.resource].slowness)
    train.resting = slowness > 1 and tick % slowness != 0
    if train.move == Move.NOTHING and train.order != Order.NONE:
        train.move = _ordered_move(train, here)
    train.next_place = place_after(here, train.move)
    train.wanted_speed = _wanted_speed(train, here)
    if train.next_place != NOWHERE and _claims(train, tick):
        train.claim = places[train.next_place].resource if is_on_map(train) else here.resource


@lean
def _ordered_move(train: Record, here: Record) -> int:
    if train.order == Order.STOP:
        # Off the map, stop can put a train on it.
        return Move.STOP.value if is_on_map(train) else Move.NOTHING.value
    return int(train.points) if here.switch and train.points != Move.NOTHING else Move.FORWARD.value


@lean
def _wanted_speed(train: Record, here: Record) -> int:
    if train.next_place == NOWHERE:
        return 0
    standing = train.state == TrainState.STOPPED or train.state == TrainState.MALFUNCTION
    speed = train.speed
    if (standing and _goes(train)) or (train.move == Move.FORWARD and here.straight):
        speed += train.acceleration
    elif train.move == Move.STOP:
        speed += train.braking
    return int(max(0, min(speed, train.top_speed)))


@lean
def _claims(train: Record, tick: int) -> bool:
    if train.state == TrainState.READY_TO_DEPART:
        return _goes(train)  # Even if broken: it can shut out a rival and then not enter.
    if train.broken_until or train.state == TrainState.WAITING:
        return False
    if train.state == TrainState.MALFUNCTION_OFF_MAP:
        return bool(tick >= train.departure and train.move != Move.NOTHING)
    return _is_crossing(train) and (train.state == TrainState.MOVING or _goes(train))


@lean
def _grant_claims(trains: Records, places: Records, resources: Records) -> None:
    """The lowest handle wins a resource, unless it is closed, it would swap with the holder, or the holder stays."""
    for handle in range(len(trains)):
        train = trains[handle]
        if train.claim != NOWHERE and resources[train.claim].winner == NOWHERE:
            resources[train.claim].winner = handle
            holder = resources[train.claim].holder
            head_on = holder != NOWHERE and is_on_map(train) and trains[holder].claim == _held(train, places)
            train.granted = not (head_on or resources[train.claim].closed)

    for handle in range(len(trains)):
        stayer = trains[handle]
        while is_on_map(stayer) and not stayer.granted:
            follower = resources[_held(stayer, places)].winner
            if follower == NOWHERE or not trains[follower].granted:
                break
            stayer = trains[follower]
            stayer.granted = False


@lean
def _next_state(train: Record, allowed: bool, tick: int) -> TrainState:
    if train.broken_until:
        return TrainState.MALFUNCTION if is_on_map(train) else TrainState.MALFUNCTION_OFF_MAP
    if train.state == TrainState.MOVING:
        halts = not allowed or (train.move == Move.STOP and train.wanted_speed == 0)
        return TrainState.STOPPED if halts else TrainState.MOVING
    if allowed and _goes(train):
        return TrainState.MOVING
    if is_on_map(train) or allowed:  # Off the map, only a repaired train told to stop is allowed without going.
        return TrainState.STOPPED
    if tick < train.departure and train.state != TrainState.READY_TO_DEPART:
        return TrainState.WAITING
    return TrainState.READY_TO_DEPART


@lean
def _advance(train: Record, legs: Records, calls: Records, places: Records, factors: Record, tick: int) -> None:
    was_on_map, was_moving = is_on_map(train), train.state == TrainState.MOVING
    allowed = train.next_place != NOWHERE and (train.granted or (was_on_map and not _is_crossing(train)))
    train.state = _next_state(train, allowed, tick)
    if not is_on_map(train):
        return
    if not was_on_map:
        train.place, train.entered, train.progress, train.waited = train.start, tick, 0, 0
        train.news = News.DEPARTED

    if train.state == TrainState.MOVING:
        if was_on_map:
            _roll(train, legs, calls, places, factors, tick)
        if call_at(legs[train.last_leg], calls, train.place) != NOWHERE:
            train.state, train.news = TrainState.DONE, News.ARRIVED
            train.entered = tick
            train.order, train.points = Order.NONE, Move.NOTHING
            train.reward = arrival_reward(train, legs, calls, factors, tick)
        return

    if train.state == TrainState.STOPPED:
        _stand(train, legs, calls)
        if was_moving:
            train.news = News.HALTED if allowed else News.NO_WAY if train.next_place == NOWHERE else News.BLOCKED
            if not allowed:
                train.reward -= factors.collision * train.speed / train.unit
    train.speed = 0


@lean
def _roll(train: Record, legs: Records, calls: Records, places: Records, factors: Record, tick: int) -> None:
    train.speed = train.wanted_speed
    train.progress += 0 if train.resting else train.speed
    if train.progress < train.unit:
        return
    train.progress -= train.unit
    for leg in range(train.first_leg, train.last_leg):
        close_visit(train, legs[leg], calls, factors, tick)
    if train.leg < train.last_leg and _is_at_stop(train, legs, calls):
        train.leg += call_at(legs[train.leg], calls, train.next_place) == NOWHERE
    if places[train.place].switch:
        train.points = Move.NOTHING
    train.place, train.entered, train.waited = train.next_place, tick, 0
    train.news = News.ADVANCED
    if train.order == Order.APPROACH and (places[train.place].switch or _is_at_stop(train, legs, calls)):
        train.order = Order.STOP


@lean
def _is_at_stop(train: Record, legs: Records, calls: Records) -> bool:
    return call_at(legs[train.leg], calls, train.place) != NOWHERE


@lean
def _stand(train: Record, legs: Records, calls: Records) -> None:
    train.waited += 1
    for leg in range(train.first_leg, train.last_leg):
        call = call_at(legs[leg], calls, train.place)
        if call != NOWHERE:
            calls[call].served = True


@lean
def _update_holder(resources: Records, handle: int, old: int, new: int) -> None:
    # A follower with a lower handle has taken the old resource over already.
    if old != NOWHERE and resources[old].holder == handle:
        resources[old].holder = NOWHERE
    if new != NOWHERE:
        resources[new].holder = handle
