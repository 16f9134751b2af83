"""One tick of one railway: the same for a run, a server, a batch and the Flatland interface."""

from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import (
    Railways,
    RailwayView,
    Workspace,
    has_passengers,
    passenger_view_of,
    view_of,
)
from emurail.laws.rail.kernel.faults import apply_faults, repair_if_due
from emurail.laws.rail.kernel.movement import move_trains, ordered_move
from emurail.laws.rail.kernel.orders import finish_route_order, steer
from emurail.laws.rail.kernel.passengers import move_passengers
from emurail.laws.rail.kernel.records import REVERSE, Dispatch, Move, Order, TrainEvent, viewpoint
from emurail.laws.rail.kernel.reversing import Reversal, try_to_reverse
from emurail.laws.rail.kernel.routed_running import move_routed_trains
from emurail.laws.rail.kernel.works import apply_works

MOST_EVENTS = 6  # For one train in one tick.


@lean
def tick_railway(railways: Railways, world: int, workspace: Workspace) -> int:
    """Advance one world by a tick: faults and repairs, works, reversals, dispatchers' orders, trains, and passengers.

    Each train's `move` has been set by the caller. Returns how many events it has written to `workspace.events`.
    """
    start_tick(railways, world)
    view = view_of(railways, world)
    return finish_tick(railways, world, workspace.every_handle[: len(view.trains)], workspace)


@lean
def start_tick(railways: Railways, world: int) -> bool:
    """Do the first part of a tick: advance the clock, and apply faults and works. Returns whether trains broke down."""
    view, has_broken = view_of(railways, world), False
    episode = view.episodes[0]
    episode.tick += 1
    # Under the scheduler these are actions in its queue, which operators can list and cancel, and they have run.
    if not episode.is_scheduled:
        incidents, train_ids = railways.incidents[episode.map], railways.train_ids[episode.map]
        has_broken = apply_faults(view, railways.failed_until[world], incidents, train_ids)
    if len(view.restrictions):
        apply_works(railways.works[episode.map], view.resources, view.restrictions, episode.tick)
    return has_broken


@lean
def finish_tick(railways: Railways, world: int, handles: Integers, workspace: Workspace) -> int:
    """Do the rest of a tick. `handles` lists the trains in order, and may leave out those that are still idle."""
    count = _run_trains(view_of(railways, world), handles, workspace)
    if has_passengers(railways, world):
        move_passengers(passenger_view_of(railways, world))
    return count


@lean
def _run_trains(view: RailwayView, handles: Integers, workspace: Workspace) -> int:
    episode, trains, events, count = view.episodes[0], view.trains, workspace.events, 0
    tick, has_orders = episode.tick, False
    for handle in handles:
        train = trains[handle]
        if (train.broken_until != tick) & (train.move != REVERSE) & (train.dispatch == Dispatch.NONE):
            continue
        repair_if_due(trains, handle, tick)
        if train.move == REVERSE:
            train.move = Move.STOP
            outcome = try_to_reverse(view, handle, tick)
            if outcome == Reversal.POSSIBLE and train.has_left:
                count = _note(events, count, TrainEvent.LEFT.value, handle, train, 0)
            count = _note(events, count, TrainEvent.REVERSAL.value, handle, train, outcome)
        if train.dispatch != Dispatch.NONE:
            steer(view, train, workspace.routes)
            has_orders = True

    if view.rules[0].is_routed:
        episode.arrived += move_routed_trains(view, tick, workspace.requests)
    else:
        episode.arrived += move_trains(view, tick, handles, workspace.lists)

    if has_orders or len(events):
        for handle in handles:
            train = trains[handle]
            if train.event != TrainEvent.NONE and train.event != TrainEvent.ADVANCED:
                count = _note(events, count, train.event, handle, train, 0)
            if train.has_left:
                count = _note(events, count, TrainEvent.LEFT.value, handle, train, train.left_ticks_ago)
            if train.has_called:
                count = _note(events, count, TrainEvent.CALLED.value, handle, train, 0)
            if finish_route_order(view, train):
                count = _note(events, count, TrainEvent.ROUTE_FINISHED.value, handle, train, 0)
    return count


@lean
def _note(events: Records, count: int, kind: int, handle: int, train: Record, value: int) -> int:
    """Append an event, if there is room for events. Returns how many there are then."""
    if count == len(events):
        return count
    event = events[count]
    event.kind, event.train, event.place, event.value = kind, handle, train.place, value
    return count + 1


@lean
def apply_orders(railways: Railways, world: int, workspace: Workspace) -> None:
    """Give each train, ahead of the tick, the move that its dispatcher's order or its cab's standing order makes."""
    view = view_of(railways, world)
    for train in view.trains:
        steer(view, train, workspace.routes)
        if train.order != Order.NONE and train.move == Move.NOTHING:
            train.move = ordered_move(train, view.places[viewpoint(train)])
