"""A forecast of when the trains on the map will arrive, if each goes on as soon as it can reach a refuge.

It simulates the routes as the deadlock test does, but in order of time, and only one refuge at a time. Nothing
is reserved by it: the policy sees how the forecast changes with each of a train's choices.
"""

from emurail.learn.kernel.intended_routes import pace
from emurail.rail import NOWHERE, Integers, Record, at, lean, subroutine

from .records import SafeInputs
from .safety_check import is_refuge, may_be_free, move, remove_remaining_trains, set_up

SWEEP = 3  # Trains that are ready within so many ticks of one another go in the order of their handles.
STUCK_DELAY = 30  # The ticks that are added for a train that gets stuck in the forecast.
MARGIN = 10  # A train with so many ticks to spare counts as arriving with a chance of three in four.


@subroutine
def forecast(inputs: SafeInputs, mover: int, route: Integers, hold: float, out: Record) -> None:
    """Write a `FORECAST` to `out`.

    `mover` enters the first place of `route` now, unless it is NOWHERE. Or, with a `hold` above 0, it keeps to its own
    route and stands for so many ticks first.
    """
    state, enters = inputs.state, NOWHERE if hold else mover
    trains, cursors, count = state.test_trains, state.test_cursors, set_up(inputs, enters, route)
    state.free_from[:] = 0
    for handle in trains[:count]:
        cursors[handle].ready = _first_exit(inputs, handle, handle == enters) + hold * (handle == mover)
    out.own_arrival = out.total = out.arrivals = out.lateness = out.stuck = 0
    if enters != NOWHERE:
        _go_to_refuge(inputs, mover, route, cursors[mover])
    now, retries_blocked = 0.0, False
    while count:
        has_moved, is_any_running, kept = False, False, 0
        for handle in trains[:count]:
            cursor, own = cursors[handle], route if handle == enters else inputs.routes[handle]
            while (
                cursor.index < cursor.end
                and cursor.ready <= now
                and (retries_blocked or may_be_free(inputs, own, cursor))
            ):
                if not _go_to_refuge(inputs, handle, own, cursor):
                    break
                has_moved = True
            is_any_running |= cursor.ready > now
            if cursor.index < cursor.end:
                trains[kept], kept = handle, kept + 1
            else:
                _note_arrival(inputs, handle, cursor.ready, handle == mover, out)
        count, now = kept, now + SWEEP
        if retries_blocked and not has_moved:
            break
        retries_blocked = not (has_moved or is_any_running)
    for handle in trains[:count]:
        left = (cursors[handle].end - cursors[handle].index) * pace(inputs.trains[handle])
        _note_arrival(inputs, handle, now + left + STUCK_DELAY, handle == mover, out)
    out.stuck = count
    remove_remaining_trains(inputs, count, enters, route)


@lean
def _first_exit(inputs: SafeInputs, handle: int, is_entering: bool) -> float:
    """Return in how many ticks a train can leave the place at which the forecast starts it."""
    train = inputs.trains[handle]
    if is_entering or inputs.state.cursors[handle].index > 0:
        return pace(train)
    to_cross = (train.unit - train.progress) / train.top_speed - 1
    return float(max(0, train.broken_until - inputs.tick - 1) + max(0, to_cross))


@lean
def _go_to_refuge(inputs: SafeInputs, handle: int, route: Integers, cursor: Record) -> bool:
    """Move a train to its next refuge or its target, if the way there is free. Returns whether it is."""
    state, to, step = inputs.state, cursor.end, pace(inputs.trains[handle])
    for index in range(cursor.index + 1, cursor.end):
        holder = at(state.test_holders, at(inputs.places, at(route, index)).resource)
        if holder != NOWHERE and holder != handle:
            cursor.blocked = index
            return False
        if index < cursor.end - 1 and is_refuge(inputs, at(route, index)):
            to = index
            break
    for index in range(cursor.index + 1, min(to + 1, cursor.end)):
        entry = max(cursor.ready, at(state.free_from, at(inputs.places, at(route, index)).resource))
        state.free_from[at(inputs.places, at(route, index - 1)).resource], cursor.ready = entry, entry + step
    if to == cursor.end:
        cursor.ready -= step
    move(inputs, handle, route, cursor, to)
    return True


@lean
def _note_arrival(inputs: SafeInputs, handle: int, time: float, is_mover: bool, out: Record) -> None:
    spare = inputs.limit - inputs.tick - time - 0.5
    if is_mover:
        out.own_arrival = time
    out.total += time
    out.arrivals += 0.5 + 0.5 * spare / (abs(spare) + MARGIN)
    out.lateness += max(0, inputs.tick + time - inputs.legs[inputs.trains[handle].last_leg].deadline)
