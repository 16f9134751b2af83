"""How a train runs on described lines, in metres: its speed within a block, its calls, and its turnarounds.

A tick covers the time since the one before. So a train that is booked out at tick 30 first moves in tick 31, and one
that reaches a platform in tick 84 has arrived at 84. What it overshoots a block by counts in the next, so no time is
lost at the joins. A train calls at each of its stops by itself, and cannot leave before its booked time.
"""

import math

from emurail.laws.arrays import NEVER, Record
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import RailwayView
from emurail.laws.rail.kernel.bodies import hand_on_body, shorten_body
from emurail.laws.rail.kernel.records import (
    AT_ONCE,
    FIRST_EXIT,
    METRE,
    NOWHERE,
    Move,
    Order,
    TrainEvent,
    TrainState,
    is_on_map,
    viewpoint,
)
from emurail.laws.rail.kernel.rewards import arrival_reward
from emurail.laws.rail.kernel.route_setting import best_exit, is_calling, running_leg


@lean
def release_ticks(block: Record, leg: Record) -> int:
    """Return the ticks from a train's leaving a block until the next may enter: for its tail to clear, and the headway.

    `block` is a record of `Panel.blocks`, and `leg` the one that the train is on.
    """
    clearing = -(-leg.train_length * METRE // min(leg.top_speed, block.limit))
    return int(max(1, block.headway + clearing))


@lean
def paced_exit(block: Record, leg: Record, distance: int) -> int:
    """Return the tick at which a train that runs to time leaves a block, or 0 if it runs as fast as it can.

    `distance` is that from the block to the end of the leg.
    """
    if leg.stretch == 0 or leg.deadline == NEVER or block.is_platform:
        return 0
    return int(leg.deadline - leg.early - math.ceil(leg.lost + (distance - block.cost) * leg.stretch))


@lean
def speed_limit(view: RailwayView, train: Record, place: int) -> int:
    """The highest speed at which a train may run at a place now."""
    resource = view.places[place].resource
    limit = min(train.top_speed, view.blocks[place].limit)
    if view.restrictions[resource].limit:
        limit = min(limit, view.restrictions[resource].limit)
    return int(max(1, limit // max(1, train.slowness, view.resources[resource].slowness)))


@lean
def decide_on_line(view: RailwayView, train: Record, tick: int) -> None:
    """Run a train within its block, and make its claim if it comes to the end. One off the map claims a platform."""
    if train.move == Move.NOTHING and train.order != Order.NONE:
        train.move = Move.STOP if train.order == Order.STOP else Move.FORWARD
    if train.move == Move.NOTHING and train.state != TrainState.MOVING:
        train.move = Move.STOP
    if tick < train.held_until:
        train.move = Move.STOP
    train.next_place = NOWHERE
    if train.broken_until:
        return
    if not is_on_map(train):
        if train.move == Move.STOP or tick <= train.departure or train.awaits_train:
            return
    elif train.move == Move.STOP:
        _brake(train, view.blocks[train.place])
        return
    else:
        _run(view, train, tick)
        if train.progress < view.blocks[train.place].length * METRE:
            return
    block, number = view.blocks[viewpoint(train)], train.move - FIRST_EXIT
    if not 0 <= number < block.end_exit - block.first_exit:
        number = best_exit(view, train, view.distances[view.legs[running_leg(train, view.legs, view.blocks)].goal])
    if number != NOWHERE:
        train.next_place = view.exits[block.first_exit + number]
        train.claim = view.places[train.next_place].resource


@lean
def _brake(train: Record, block: Record) -> None:
    """Brake for a tick. A train that has not halted by the end of its block is stopped there."""
    before, train.speed = float(train.speed), max(0, train.speed + train.braking)
    if train.braking != -AT_ONCE:
        train.progress += int((before * before - float(train.speed) ** 2) / (-2.0 * train.braking))
    if train.progress >= block.length * METRE:
        train.speed = 0


@lean
def _run(view: RailwayView, train: Record, tick: int) -> None:
    """Run for a tick as fast as the limit, the timetable and the next station allow."""
    block, leg = view.blocks[train.place], view.legs[running_leg(train, view.legs, view.blocks)]
    before, left = train.speed, block.length * METRE - train.progress
    speed = min(before + train.acceleration, speed_limit(view, train, train.place))
    ticks = paced_exit(block, leg, view.distances[leg.goal, train.place]) - tick + 1
    if ticks > 0 and left > 0:
        speed = min(speed, -(-left // ticks))
    to_station = block.to_station * METRE - train.progress
    brakes_gradually = train.braking != -AT_ONCE and not block.is_platform
    if brakes_gradually:
        is_last = view.blocks[block.platform].first_exit == view.blocks[block.platform].end_exit
        final = 0 if block.station == leg.station or is_last else _limit_beyond(view, block, leg)
        speed = min(speed, _braking_curve(before, final, -train.braking, to_station))
    if speed == 0:  # It comes to rest at the platform within this tick.
        train.progress += max(0, to_station)
    elif speed < before and brakes_gradually:
        train.progress += (before + speed) // 2
    elif speed > before and train.acceleration != AT_ONCE:
        train.progress += speed - int(float(speed - before) ** 2 / (2.0 * train.acceleration))
    else:
        train.progress += speed
    train.speed = speed


@lean
def _limit_beyond(view: RailwayView, block: Record, leg: Record) -> int:
    """The speed of the line by which a train goes on from the station that a block leads to."""
    platform, distances = view.blocks[block.platform], view.distances[leg.goal]
    nearest = view.exits[platform.first_exit]
    for after in view.exits[platform.first_exit : platform.unusual_exit]:
        nearest = after if distances[after] < distances[nearest] else nearest
    return int(view.blocks[nearest].limit)


@lean
def _braking_curve(speed: int, final: int, braking: int, distance: int) -> int:
    """The highest speed at the end of this tick from which a train can still slow to `final` within `distance`."""
    rate = float(braking)
    square = rate * rate / 4 + float(final) ** 2 + rate * (2.0 * distance - speed)
    return max(final, int(math.sqrt(max(0.0, square)) - rate / 2))


@lean
def advance_on_line(view: RailwayView, train: Record, tick: int) -> None:
    """Put a train into its next state, now that its claim has been granted or refused."""
    if train.granted:
        if is_on_map(train):
            _enter_next_place(view, train, tick)
        else:
            train.place, train.state, train.event = train.next_place, TrainState.MOVING, TrainEvent.ADVANCED
            train.entered, train.waited, train.speed, train.progress = tick, 0, 0, 0
            _run(view, train, tick)
    elif not is_on_map(train):
        is_due = tick >= train.departure and not train.awaits_train
        train.state = TrainState.READY_TO_DEPART if is_due else TrainState.WAITING
        if train.broken_until:
            train.state = TrainState.MALFUNCTION_OFF_MAP
    elif train.broken_until or train.speed == 0 or train.progress >= view.blocks[train.place].length * METRE:
        if train.state == TrainState.MOVING and not train.broken_until:
            train.event = TrainEvent.HALTED if train.claim == NOWHERE else TrainEvent.BLOCKED
        train.state = TrainState.MALFUNCTION if train.broken_until else TrainState.STOPPED
        train.speed, train.progress = 0, min(train.progress, view.blocks[train.place].length * METRE)
        train.waited += not train.broken_until
    else:
        train.state = TrainState.MOVING


@lean
def _enter_next_place(view: RailwayView, train: Record, tick: int) -> None:
    """Move a train on, release the place behind it, and make it call or arrive if that is where it has come."""
    behind, train.event = view.blocks[train.place], TrainEvent.ADVANCED
    is_at_start = train.leg == train.first_leg and behind.station == view.blocks[train.start].station
    if is_calling(train, view.legs, view.blocks):
        train.leg, train.has_left, train.left_ticks_ago = train.leg + 1, True, 1
    elif behind.is_platform and is_at_start:
        has_just_appeared = train.state == TrainState.MOVING  # Then it was running in the last tick too.
        train.event, train.has_left, train.left_ticks_ago = TrainEvent.DEPARTED, True, 2 if has_just_appeared else 1
    leg = view.legs[train.leg]
    view.restrictions[train.held].free_from = tick + release_ticks(behind, leg)

    overshoot = train.progress - behind.length * METRE
    if train.acceleration == AT_ONCE:  # It has run that far at the speed of the new place.
        ratio = speed_limit(view, train, train.next_place) / speed_limit(view, train, train.place)
        overshoot = math.ceil(overshoot * ratio)
    train.place, train.progress, train.entered, train.waited = train.next_place, overshoot, tick, 0
    train.state, train.speed = TrainState.MOVING, min(train.speed, speed_limit(view, train, train.place))
    if view.blocks[train.place].is_platform:
        if train.order == Order.APPROACH:
            train.order = Order.STOP
        if view.blocks[train.place].station == leg.station:
            _call(view, train, tick)


@lean
def _call(view: RailwayView, train: Record, tick: int) -> None:
    """Halt a train at the end of its leg. At its target that ends its trip."""
    leg = view.legs[train.leg]
    train.speed = train.progress = 0
    if train.leg < train.last_leg:
        call = view.calls[leg.first_call]
        call.served, call.visited, call.late = True, True, max(0, tick - leg.deadline)
        train.state, train.event, train.has_called, train.waited = TrainState.STOPPED, TrainEvent.HALTED, True, 1
        train.held_until = max(tick + leg.dwell, leg.departure) + 1
        return
    train.state, train.event, train.order = TrainState.DONE, TrainEvent.ARRIVED, Order.NONE
    train.journeys += 1
    train.on_time += tick <= leg.deadline
    train.reward = arrival_reward(train, view.legs, view.calls, view.rules[0], tick)
    if leg.forms == NOWHERE:
        resource = view.places[train.place].resource
        view.restrictions[resource].free_from = tick + 1 + release_ticks(view.blocks[train.place], leg)


@lean
def form_next_trip(view: RailwayView, handle: int, tick: int) -> None:
    """Hand a train that has just arrived over to the trip that it forms, if there is one, at the same platform."""
    train, leg = view.trains[handle], view.legs[view.trains[handle].last_leg]
    if leg.forms == NOWHERE or not view.trains[leg.forms].awaits_train:
        if len(view.bodies):
            shorten_body(view, handle, 0, tick + 1)
        return
    trip = view.trains[leg.forms]
    trip.state = TrainState.MALFUNCTION if trip.broken_until else TrainState.STOPPED
    trip.awaits_train, trip.event, trip.place, trip.entered = False, TrainEvent.FORMED, train.place, tick
    trip.speed = trip.progress = trip.waited = 0
    trip.held_until = max(tick + leg.dwell, trip.departure) + 1
    trip.held = view.places[train.place].resource
    view.resources[trip.held].holder = leg.forms
    if len(view.bodies):
        hand_on_body(view, handle, leg.forms, tick)
