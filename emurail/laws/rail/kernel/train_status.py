"""What a batch tells of each train after every step: whether it needs an action, is deadlocked, or is late."""

from typing import NamedTuple

from emurail.laws.arrays import Flags, Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import Railways, RailwayView, view_of
from emurail.laws.rail.kernel.deadlocks import find_deadlocks, may_be_deadlocked, may_be_stuck
from emurail.laws.rail.kernel.idle_shortcut import idle_until, waking_move
from emurail.laws.rail.kernel.records import TrainState, at, is_on_map, viewpoint


class Status(NamedTuple):
    """Flags by `[world, train]`, which last from step to step, and one thread's scratch arrays for finding deadlocks.

    Where nobody reads the flags, they have no rows.
    """

    action_required: Flags
    deadlocked: Flags
    late: Flags
    idle_until: Integers  # These two are by `[world, train]` too. See `idle_shortcut`.
    waking_moves: Integers
    waits: Records
    sections: Integers
    standing: Integers


@lean
def needs_action(train: Record) -> bool:
    """Flatland's `action_required`: a train on a drawn map is ready to depart, or its next move says where it goes."""
    is_at_exit = is_on_map(train) & (train.progress + train.top_speed >= train.unit)
    return bool(is_at_exit | (train.state == TrainState.READY_TO_DEPART))


@lean
def update_status(railways: Railways, world: int, handles: Integers, status: Status) -> None:
    """Bring one world's flags up to date after a tick that has looked at the trains `handles`."""
    view, count, has_broken_out = view_of(railways, world), 0, False
    required, deadlocked, late = status.action_required[world], status.deadlocked[world], status.late[world]
    idle, waking = status.idle_until[world], status.waking_moves[world]
    for handle in handles:
        train = view.trains[handle]
        idle[handle], waking[handle] = idle_until(view, train), waking_move(train)
        required[handle], late[handle] = _needs_action(view, train), _is_late(view, train)
        if deadlocked[handle]:
            has_broken_out |= train.state == TrainState.MOVING or view.rules[0].reversing > 0
            has_choice = view.rules[0].is_described or at(view.places, viewpoint(train)).switch
            has_broken_out |= has_choice and train.refusals <= 1  # It may have stopped insisting on one way.
        elif may_be_stuck(train):
            status.standing[count], count = handle, count + 1
    if has_broken_out or may_be_deadlocked(view, status.standing[:count], deadlocked, status.waits, status.sections):
        _note_deadlocks(railways, world, status)


@lean
def renew_status(railways: Railways, worlds: Integers, status: Status) -> None:
    """Work out the flags of some worlds afresh."""
    for world in worlds:
        view = view_of(railways, world)
        status.action_required[world], status.deadlocked[world], status.late[world] = False, False, False
        status.idle_until[world] = 0
        for handle in range(len(view.trains)):
            status.action_required[world, handle] = _needs_action(view, view.trains[handle])
            status.late[world, handle] = _is_late(view, view.trains[handle])
        _note_deadlocks(railways, world, status)


@lean
def _needs_action(view: RailwayView, train: Record) -> bool:
    return bool(needs_action(train) | (view.rules[0].is_described & is_on_map(train)))


@lean
def _is_late(view: RailwayView, train: Record) -> bool:
    """Whether a train arrived after its deadline, or is still to arrive and that has passed."""
    time = train.entered if train.state == TrainState.DONE else view.episodes[0].tick
    return bool((train.state != TrainState.WAITING) & (time > at(view.legs, train.last_leg).deadline))


@lean
def _note_deadlocks(railways: Railways, world: int, status: Status) -> None:
    find_deadlocks(railways, world, status.waits, status.sections)
    for handle in range(railways.episodes[world].trains):
        status.deadlocked[world, handle] = status.waits[handle].is_deadlocked
