"""Moving all the trains of one world for one tick: decide and claim, resolve conflicts, then advance.

Moves can be random, and a branch that the processor mispredicts costs as much as the rest of a train's tick. So what
depends on a move is worked out with `&` and `|`, and later passes go through lists of the trains that they concern.

The dynamics here are Flatland's, for drawn maps. Those of described lines are in `line_running`.
"""

from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import RailwayView
from emurail.laws.rail.kernel.bodies import change_ends, clear_tails, follow_heads, keep_off_bodies, note_heads
from emurail.laws.rail.kernel.claims import check_signals, claimed_place, grant_in_turn, grant_together, interlock
from emurail.laws.rail.kernel.line_running import advance_on_line, decide_on_line, form_next_trip
from emurail.laws.rail.kernel.records import (
    FIRST_EXIT,
    NOWHERE,
    Move,
    Order,
    TrainEvent,
    TrainState,
    at,
    is_on_map,
    viewpoint,
)
from emurail.laws.rail.kernel.rewards import arrival_reward, close_visit
from emurail.laws.rail.kernel.stops import call_at, counts_for, serve_stops


@lean
def move_trains(view: RailwayView, tick: int, handles: Integers, lists: Integers) -> int:
    """Carry out the `move` of each train in `handles`, or else its standing order. Returns how many arrived.

    `lists` is room for three lists of handles.
    """
    trains, places, resources, rules = view.trains, view.places, view.resources, view.rules[0]
    busy = lists[0, : _list_busy(trains, handles, tick, lists[0])]
    claimants, count = lists[1], 0
    if rules.is_described:
        for handle in busy:
            decide_on_line(view, trains[handle], tick)
            claimants[count] = handle
            count += trains[handle].claim != NOWHERE
    else:
        for handle in busy:
            _decide(trains[handle], places, resources, tick)
            claimants[count] = handle
            count += trains[handle].claim != NOWHERE
    if len(view.bodies) and rules.is_described:
        clear_tails(view, busy, tick)
    elif len(view.bodies):
        count = change_ends(view, claimants[:count])
    if len(view.restrictions):
        count = check_signals(view, claimants[:count], tick)
    if rules.interlock and count:  # It looks at every train, and most ticks on described lines have no claim.
        count = interlock(view, claimants[:count])
    if len(view.bodies) and not rules.is_described:
        count = keep_off_bodies(view, claimants[:count])
    if rules.in_turn:
        grant_in_turn(trains, claimants[:count], resources)
    else:
        grant_together(view, claimants[:count], lists[2])
    if len(view.bodies):
        note_heads(trains, busy, lists[2])
    arrivals = _advance_on_lines(view, busy, tick) if rules.is_described else _advance_on_map(view, busy, tick)
    if len(view.bodies):
        follow_heads(view, busy, lists[2], tick)
    for handle in busy[: len(busy) if rules.is_described and arrivals else 0]:
        if trains[handle].event == TrainEvent.ARRIVED:
            form_next_trip(view, handle, tick)
    return arrivals


@lean
def _advance_on_map(view: RailwayView, busy: Integers, tick: int) -> int:
    """Carry out the granted and the refused claims of some trains. Returns how many of them arrived."""
    arrivals, rules = 0, view.rules[0]
    for handle in busy:
        train = view.trains[handle]
        if _stays_stopped(train):
            _stand(train, view.legs, view.calls, tick)
        else:
            _advance(train, view.legs, view.calls, view.places, rules, tick)
            _update_holder(train, handle, view.places, view.resources)
            train.score += train.reward
            arrivals += train.event == TrainEvent.ARRIVED
        _end_move(train, rules, tick)
    return arrivals


@lean
def _advance_on_lines(view: RailwayView, busy: Integers, tick: int) -> int:
    """Like `_advance_on_map`, on described lines."""
    arrivals = 0
    for handle in busy:
        train = view.trains[handle]
        advance_on_line(view, train, tick)
        _update_holder(train, handle, view.places, view.resources)
        train.score += train.reward
        _end_move(train, view.rules[0], tick)
        arrivals += train.event == TrainEvent.ARRIVED
    return arrivals


@lean
def _end_move(train: Record, rules: Record, tick: int) -> None:
    if (train.refusals > 0) | ((train.claim != NOWHERE) & (not train.granted)):
        _note_refusal(train, rules, tick)
    train.move = Move.NOTHING


@lean
def place_after(place: Record, move: int) -> int:
    """Return the index of the place that a `Move` leads to from `place`, which is a record of `Panel.places`.

    Every move but `LEFT` and `RIGHT` counts as forward. The result is `NOWHERE` if the move leads off the track.
    """
    to_left, to_right = place.left - place.forward, place.right - place.forward
    return int(place.forward + (move == Move.LEFT) * to_left + (move == Move.RIGHT) * to_right)


@lean
def cells_to_halt(train: Record) -> int:
    """Estimate how many more cells a train would enter if it accelerated for one tick and then braked.

    This uses a closed formula and ignores turns. `cells_run` follows the train tick by tick.
    """
    speed = min(train.top_speed, train.speed + train.acceleration)
    crossings, progress = (train.progress + speed) // train.unit, (train.progress + speed) % train.unit
    if speed <= -train.braking or train.braking == 0:
        return int(crossings)
    return int(crossings + (progress + speed / -train.braking * speed / 2) / train.unit)


@lean
def _goes(train: Record) -> bool:
    """Whether a train's move is left, forward or right."""
    return bool((train.move >= Move.LEFT) & (train.move <= Move.RIGHT))


@lean
def _is_crossing(train: Record) -> bool:
    """Whether a train would reach the end of its cell in this tick."""
    return bool((train.progress + train.wanted_speed >= train.unit) & (not train.resting))


@lean
def clear_tick_fields(train: Record) -> None:
    """Forget what the last tick did to a train."""
    train.reward, train.event, train.claim, train.granted = 0.0, TrainEvent.NONE, NOWHERE, False
    train.has_called = train.has_left = False


@lean
def _list_busy(trains: Records, handles: Integers, tick: int, room: Integers) -> int:
    """Reset each train's per-tick fields, and list those that can change in this tick. Returns how many."""
    count = 0
    for handle in handles:
        train = trains[handle]
        clear_tick_fields(train)
        is_intact = train.broken_until == 0
        is_early = is_intact & (train.state == TrainState.WAITING) & ((tick < train.departure) | train.awaits_train)
        has_stood = is_intact & (train.state == TrainState.STOPPED) & (train.waited > 0)
        goes = _goes(train) | (train.move >= FIRST_EXIT)
        stands_on = has_stood & (train.order == Order.NONE) & (train.jammed | (not goes))
        is_busy = not (is_early | stands_on | (train.state == TrainState.DONE))
        train.waited += stands_on
        if train.refusals and stands_on and tick >= train.held_until:  # It has stopped asking.
            train.refusals = 0
        train.move *= is_busy
        room[count] = handle
        count += is_busy
    return count


@lean
def _decide(train: Record, places: Records, resources: Records, tick: int) -> None:
    """Work out a train's next place, wanted speed and claim, from the state before the tick alone."""
    here = at(places, viewpoint(train))
    slowness = max(train.slowness, at(resources, here.resource).slowness)
    train.resting = slowness > 1 and tick % slowness != 0
    if train.order != Order.NONE:
        train.move = train.move or ordered_move(train, here)
    if tick < train.held_until:
        train.move = _standing_move(train)
    train.next_place = place_after(here, train.move)
    train.wanted_speed = _wanted_speed(train, here)
    claims = (train.next_place != NOWHERE) & _claims(train, tick)
    wanted = at(places, train.next_place if claims & is_on_map(train) else viewpoint(train)).resource
    train.claim = NOWHERE + claims * (wanted - NOWHERE)


@lean
def _standing_move(train: Record) -> int:
    """The move that keeps a train where it is. Off the map, stop can put a train on it."""
    return Move.STOP.value if is_on_map(train) else Move.NOTHING.value


@lean
def ordered_move(train: Record, here: Record) -> int:
    """The move that a train's standing order from the cab calls for at the place `here`."""
    if train.order == Order.STOP:
        return _standing_move(train)
    return int(train.points) if here.switch and train.points != Move.NOTHING else Move.FORWARD.value


@lean
def _wanted_speed(train: Record, here: Record) -> int:
    standing = (train.state == TrainState.STOPPED) | (train.state == TrainState.MALFUNCTION)
    accelerates = (standing & _goes(train)) | ((train.move == Move.FORWARD) & here.straight)
    speed = train.speed + accelerates * train.acceleration + (train.move == Move.STOP) * train.braking
    return int(max(0, min(speed, train.top_speed)) * (train.next_place != NOWHERE))


@lean
def _claims(train: Record, tick: int) -> bool:
    """Whether a train asks to enter a cell in this tick."""
    if is_on_map(train):
        return bool(
            (train.broken_until == 0) & _is_crossing(train) & ((train.state == TrainState.MOVING) | _goes(train))
        )
    if train.state == TrainState.MALFUNCTION_OFF_MAP:
        return bool(not train.broken_until and tick >= train.departure and train.move != Move.NOTHING)
    # Even if broken: it can shut out a rival and then not enter.
    return bool((train.state == TrainState.READY_TO_DEPART) & _goes(train))


@lean
def _is_allowed(train: Record) -> bool:
    """Whether a train's move can be made: its claim was granted, or it stays within its cell."""
    return bool((train.next_place != NOWHERE) & (train.granted | (is_on_map(train) & (not _is_crossing(train)))))


@lean
def _stays_stopped(train: Record) -> bool:
    """Whether a stopped train stays stopped. This is a shortcut for the commonest case of `_next_state`."""
    starts = _is_allowed(train) & _goes(train)
    return bool((train.state == TrainState.STOPPED) & (train.broken_until == 0) & (not starts))


@lean
def _next_state(train: Record, allowed: bool, tick: int) -> TrainState:
    """Flatland's state machine for a train."""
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
def _advance(train: Record, legs: Records, calls: Records, places: Records, rules: Record, tick: int) -> None:
    """Put a train into its next state, and make it depart, move, halt or arrive accordingly."""
    was_on_map, was_moving, allowed = is_on_map(train), train.state == TrainState.MOVING, _is_allowed(train)
    train.state = _next_state(train, allowed, tick)
    if not is_on_map(train):
        return
    if not was_on_map:
        train.place, train.entered, train.progress, train.waited = train.start, tick, 0, 0
        train.event = TrainEvent.DEPARTED

    if train.state == TrainState.MOVING:
        if was_on_map:
            _roll(train, legs, calls, places, rules, tick)
        if call_at(at(legs, train.last_leg), calls, train.place) != NOWHERE:
            train.state, train.event = TrainState.DONE, TrainEvent.ARRIVED
            train.entered = tick
            train.journeys += 1
            train.on_time += tick <= at(legs, train.last_leg).deadline
            train.order, train.points = Order.NONE, Move.NOTHING
            train.reward = arrival_reward(train, legs, calls, rules, tick)
        return

    if train.state == TrainState.STOPPED:
        if was_moving:
            train.event = (
                TrainEvent.HALTED
                if allowed
                else TrainEvent.NO_WAY
                if train.next_place == NOWHERE
                else TrainEvent.BLOCKED
            )
            if not allowed:
                train.reward -= rules.collision * train.speed / train.unit
        _stand(train, legs, calls, tick)
    train.speed = 0


@lean
def _roll(train: Record, legs: Records, calls: Records, places: Records, rules: Record, tick: int) -> None:
    """Advance a moving train within its cell, and into the next if it reaches the end."""
    train.speed = train.wanted_speed
    train.progress += 0 if train.resting else train.speed
    if train.progress < train.unit:
        return
    train.progress -= train.unit
    leave_cell(train, legs, calls, rules, tick)
    if at(places, train.place).switch:
        train.points = Move.NOTHING
    train.place, train.entered, train.waited = train.next_place, tick, 0
    train.event = TrainEvent.ADVANCED
    if train.order == Order.APPROACH and (places[train.place].switch or _is_at_stop(train, legs, calls)):
        train.order = Order.STOP


@lean
def leave_cell(train: Record, legs: Records, calls: Records, rules: Record, tick: int) -> None:
    """End a train's visit to any stop at its place, as it goes on to its `next_place`."""
    for leg in range(train.first_leg, train.last_leg):
        if counts_for(train, legs, leg):
            close_visit(train, legs[leg], calls, rules, tick)
    if train.leg < train.last_leg and _is_at_stop(train, legs, calls):
        train.has_left = call_at(legs[train.leg], calls, train.next_place) == NOWHERE
        train.leg += train.has_left


@lean
def _is_at_stop(train: Record, legs: Records, calls: Records) -> bool:
    return call_at(legs[train.leg], calls, train.place) != NOWHERE


@lean
def _stand(train: Record, legs: Records, calls: Records, tick: int) -> None:
    train.speed, train.waited = 0, train.waited + 1
    serve_stops(train, legs, calls, tick)


@lean
def _note_refusal(train: Record, rules: Record, tick: int) -> None:
    """Update which place a train keeps trying to enter.

    A train that cannot ask in this tick, because it is broken, dwelling or still crossing its cell, keeps its record.
    """
    if train.claim != NOWHERE and not train.granted:
        wanted = claimed_place(train, rules)
        train.refusals = train.refusals + 1 if wanted == train.wanted else 1
        train.wanted = wanted
    else:
        has_moved = TrainEvent.DEPARTED <= train.event <= TrainEvent.ARRIVED or (rules.is_described and train.granted)
        is_idle = train.state == TrainState.STOPPED or train.state == TrainState.READY_TO_DEPART
        if has_moved or (is_idle and tick >= train.held_until):
            train.refusals = 0


@lean
def _update_holder(train: Record, handle: int, places: Records, resources: Records) -> None:
    # A follower with a lower handle has taken the old resource over already.
    if train.held != NOWHERE and at(resources, train.held).holder == handle:
        at(resources, train.held).holder = NOWHERE
    train.held = NOWHERE
    if is_on_map(train):
        train.held = at(places, train.place).resource
        at(resources, train.held).holder = handle
