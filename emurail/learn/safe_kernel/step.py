"""The kernel's two entry points: encoding the trains' choices, and turning what they choose into moves."""

import numpy as np

from emurail.laws.arrays import Flags
from emurail.learn.kernel.encode_and_decode_choices import move_to
from emurail.learn.kernel.features import describe_world
from emurail.learn.kernel.records import RailInputs
from emurail.rail import NOWHERE, Floats, Integers, Move, at, is_on_map, lean, subroutine, viewpoint

from .choices import is_asked, is_at_exit, is_at_signal, is_free, is_safe, list_ways, must_stand
from .features import describe
from .forecast import forecast
from .records import WAIT, WAYS, SafeInputs, SafeState
from .routes import OPPOSING_COST, copy_route, find_route, is_due_soon, mark_traffic
from .safety_check import count_stuck, length_of

STANDSTILL = 6  # Ticks.


@lean
def _world_inputs(railways: RailInputs, state: SafeState, world: int) -> SafeInputs:
    on = railways.map[world]
    return SafeInputs(
        railways.tick[world],
        railways.limit[world],
        railways.trains[world],
        railways.calls[world],
        railways.traits[on],
        railways.legs[on],
        railways.places[on],
        railways.distances[on],
        state.routes[world],
        state.tolerated_stuck[world : world + 1],
        state.way_routes[world],
        state.ways[world],
        state,
    )


@lean
def show_choices(
    railways: RailInputs, state: SafeState, asked: Flags, features: Floats, masks: Flags, overviews: Floats
) -> None:
    """Fill in `features`, `masks` and `overviews` for every world.

    On entry, `asked[world, train]` marks the trains that the policy controls. On return it marks those with a choice.
    """
    for world in range(len(asked)):
        inputs, has_choices, has_forecast = _world_inputs(railways, state, world), False, False
        ready = describe_world(inputs.trains, inputs.tick, inputs.limit, overviews[world])
        _follow_trains(inputs)
        for handle in range(len(inputs.trains)):
            asked[world, handle] = asked[world, handle] and is_asked(inputs, handle, ready)
            has_choices |= asked[world, handle]
        if not has_choices:
            continue
        _place_trains(inputs)
        _tolerate_stuck_trains(inputs)
        mark_traffic(inputs)
        for handle in range(len(inputs.trains)):
            asked[world, handle] = asked[world, handle] and list_ways(inputs, handle)
            if asked[world, handle]:
                if not has_forecast:
                    forecast(inputs, NOWHERE, inputs.routes[0], 0.0, state.forecasts[0])
                    has_forecast = True
                describe(inputs, handle, overviews[world], features[world, handle])
                for way in range(WAYS):
                    masks[world, handle, 1 + way] = inputs.ways[handle, way].is_open


@lean
def _follow_trains(inputs: SafeInputs) -> None:
    """Advance each train's route to its place. One that has none, or has left it, gets a new one."""
    for handle in range(len(inputs.trains)):
        train, route = inputs.trains[handle], inputs.routes[handle]
        if not (is_on_map(train) or is_due_soon(inputs, train)):
            continue
        here = viewpoint(train)
        if route[0] != here and route[0] != NOWHERE and route[1] == here:
            copy_route(route[1:], route)
        if route[0] != here or route[1] == NOWHERE:
            inputs.state.traffic.view(np.uint8)[:] = 0  # They would be those of another world.
            inputs.state.holders[:] = NOWHERE
            find_route(inputs, handle, here, OPPOSING_COST, route, inputs.ways[handle, 0])


@subroutine
def _place_trains(inputs: SafeInputs) -> None:
    """Set `cursors` and `standing` as they will be once the trains that have no choice have moved."""
    state = inputs.state
    state.holders[:] = NOWHERE
    for handle in range(len(inputs.trains)):
        train, cursor = inputs.trains[handle], state.cursors[handle]
        cursor.index, cursor.end = (0, length_of(inputs.routes[handle])) if is_on_map(train) else (NOWHERE, 0)
        if is_on_map(train):
            state.holders[at(inputs.places, train.place).resource] = handle
    has_moved = True
    while has_moved:
        has_moved = False
        for handle in range(len(inputs.trains)):
            cursor = state.cursors[handle]
            is_due = cursor.index == 0 and cursor.end > 1 and is_at_exit(inputs.trains[handle])
            runs_on = is_due and not (is_at_signal(inputs, handle) or must_stand(inputs, handle))
            if runs_on and is_free(inputs, inputs.routes[handle, 1]):
                _advance(inputs, handle)
                has_moved = True


@lean
def _tolerate_stuck_trains(inputs: SafeInputs) -> None:
    """Let the others go on if some trains are stuck already, as they can be through trains that others drive.

    Since the test can be too strict, it is believed only once the whole line has come to a stand.
    """
    is_standing = True
    for train in inputs.trains:
        is_standing &= not is_on_map(train) or (train.waited > STANDSTILL and not train.broken_until)
    if is_standing or inputs.tolerated_stuck[0]:
        stuck = count_stuck(inputs, NOWHERE, inputs.routes[0], inputs.state.spare_way[0])
        inputs.tolerated_stuck[0] = stuck if is_standing else min(stuck, inputs.tolerated_stuck[0])


@lean
def _advance(inputs: SafeInputs, handle: int) -> None:
    """Settle that a train enters the next place of its route."""
    state, route, cursor = inputs.state, inputs.routes[handle], inputs.state.cursors[handle]
    if cursor.index != NOWHERE:
        state.holders[at(inputs.places, route[cursor.index]).resource] = NOWHERE
    cursor.index, cursor.end = cursor.index + 1, length_of(route)
    state.holders[at(inputs.places, route[cursor.index]).resource] = handle


@lean
def make_moves(railways: RailInputs, state: SafeState, choices: Integers, moves: Integers) -> None:
    """Turn choices into `moves`. Trains are admitted one by one, each only if it is safe after those before it."""
    for world in range(len(choices)):
        inputs, admitted = _world_inputs(railways, state, world), 0
        for handle in range(len(inputs.trains)):
            train, choice = inputs.trains[handle], choices[world, handle]
            goes = is_on_map(train) and not (is_at_signal(inputs, handle) or must_stand(inputs, handle))
            if choice != WAIT:
                route = inputs.way_routes[handle, choice - 1]
                if not admitted:
                    _place_trains(inputs)
                goes = not admitted or is_safe(inputs, handle, route, inputs.ways[handle, choice - 1])
                if goes:
                    copy_route(route, inputs.routes[handle, int(is_on_map(train)) :])
                    _advance(inputs, handle)
                    admitted += 1
            if goes:
                moves[world, handle] = move_to(at(inputs.places, viewpoint(train)), inputs.routes[handle, 1])
            else:
                moves[world, handle] = Move.STOP.value if is_on_map(train) else Move.NOTHING.value
