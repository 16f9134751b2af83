"""An optimisation for batches on drawn maps: leaving out of a tick the trains whose part in it is known beforehand.

Most trains are *idle*. They have arrived, or they wait off the map, or they *coast*: they run at top speed, and have
not come to the end of their cell. Whenever a train has been through a tick, it is noted until when it is idle, and
which moves would end that. The shortcut changes no result.
"""

import numpy as np

from emurail.laws.arrays import NEVER, Flags, Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import RailwayView
from emurail.laws.rail.kernel.movement import clear_tick_fields
from emurail.laws.rail.kernel.records import NOWHERE, Dispatch, Move, Order, TrainEvent, TrainState, at

NO_MOVE = 127  # As a waking move: none wakes the train.


@lean
def idle_until(view: RailwayView, train: Record) -> int:
    """Return the first tick that has to look at a train, unless it breaks down or gets a waking move.

    It is NEVER only once the train is done.
    """
    tick, deadline = view.episodes[0].tick, at(view.legs, train.last_leg).deadline
    turns_late = min(deadline + 1 if deadline >= tick else NEVER, NEVER - 1)
    is_never_idle = view.rules[0].is_described or view.rules[0].passenger_delay != 0  # Any train may be penalised.
    if (train.broken_until != 0) | (train.dispatch != Dispatch.NONE) | is_never_idle:
        return 0
    if train.state == TrainState.MOVING:
        leaves_cell = tick + 1 + np.int64(np.uint64(train.unit - train.progress - 1) // np.uint64(train.top_speed))
        return int(_can_coast(view, train) * min(leaves_cell, turns_late))
    is_ready = (train.state == TrainState.READY_TO_DEPART) & (train.refusals == 0) & (train.order == Order.NONE)
    until = (
        (train.state == TrainState.DONE) * NEVER
        + (train.state == TrainState.WAITING) * min(train.departure, NEVER - 1)
        + is_ready * turns_late
    )
    return int((train.event == TrainEvent.NONE) * until)


@lean
def _can_coast(view: RailwayView, train: Record) -> bool:
    """Whether a moving train keeps its speed in its cell under any move that does not wake it."""
    here = at(view.places, train.place)
    has_track = (here.forward != NOWHERE) & (here.left != NOWHERE) & (here.right != NOWHERE)
    is_slowed = (max(train.slowness, at(view.resources, train.held).slowness) > 1) | (len(view.restrictions) > 0)
    is_left_alone = (train.order == Order.NONE) & (train.held_until <= view.episodes[0].tick) & (train.refusals == 0)
    is_at_speed = (train.speed == train.top_speed) & (train.progress < train.unit)
    return bool(is_at_speed & has_track & is_left_alone & (not is_slowed))


@lean
def waking_move(train: Record) -> int:
    """Return the lowest move that ends a train's idleness. All higher ones do too."""
    if train.state == TrainState.MOVING:
        return Move.STOP.value
    return Move.LEFT.value if train.state == TrainState.READY_TO_DEPART else NO_MOVE


@lean
def wake_broken_trains(trains: Records, idle: Integers) -> None:
    """End the idleness of the trains that have broken down."""
    for handle in range(len(trains)):
        idle[handle] *= trains[handle].broken_until == 0


@lean
def list_due_and_coasting(
    idle: Integers, waking: Integers, moves: Integers, tick: int, due: Integers, coasting: Integers
) -> tuple[int, int]:
    """List the trains that a tick has to look at, and those that coast through it. Returns the two counts."""
    for handle in range(len(idle)):  # This loop runs on vectors, which the next cannot.
        is_due = (idle[handle] <= tick) | (moves[handle] >= waking[handle])
        due[handle], coasting[handle] = is_due, (waking[handle] == Move.STOP) & (not is_due)
    return _flags_to_handles(due[: len(idle)]), _flags_to_handles(coasting[: len(idle)])


@lean
def _flags_to_handles(flags: Integers) -> int:
    """Overwrite the start of an array of 0s and 1s with the indices of the 1s. Returns how many there are."""
    count = np.uint64(0)
    for handle in range(len(flags)):
        flag = flags[handle]
        flags[count] = handle
        count += flag
    return int(np.int64(count))


@lean
def coast(trains: Records, handles: Integers, action_required: Flags) -> None:
    """Do all that a tick does to some trains that coast."""
    for handle in handles:
        train = trains[handle]
        clear_tick_fields(train)
        train.progress += train.speed
        action_required[handle] = train.progress + train.speed >= train.unit


@lean
def mark_done(idle: Integers, terminated: Flags) -> None:
    """Flag the idle trains that have arrived."""
    for handle in range(len(idle)):
        terminated[handle] = idle[handle] == NEVER
