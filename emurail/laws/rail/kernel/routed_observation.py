"""What a train on a routed railway observes, and which of its actions have an effect."""

from enum import IntEnum

from emurail.laws.arrays import NEVER, Flags, Floats, Integers
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import Railways, view_of
from emurail.laws.rail.kernel.faults import downtime
from emurail.laws.rail.kernel.line_observation import share
from emurail.laws.rail.kernel.records import FIRST_EXIT, NOWHERE, Move, TrainState, is_on_map, viewpoint
from emurail.laws.rail.kernel.routed_running import (
    earliest_end,
    exit_count,
    exit_place,
    is_closed,
    other_holder,
    released_at,
    time_left,
)


class Own(IntEnum):
    """Where each feature of the train itself is in an observation."""

    ON_LINE = 0
    WAIT = 1
    DOWNTIME = 2
    DELAY = 3
    TO_END = 4
    PRIORITY = 5


class Exit(IntEnum):
    """Where each feature of an exit is among that exit's."""

    EXISTS = 0
    WAIT = 1
    DURATION = 2
    DETOUR = 3
    CLOSED = 4
    OCCUPIED = 5


OWN_FEATURES, EXIT_FEATURES = (tuple(name.lower() for name in kind.__members__) for kind in (Own, Exit))
OWN, PER_EXIT = len(Own), len(Exit)


@lean
def observe_operations(railways: Railways, hour: float, worlds: Integers, out: Floats) -> None:
    """Write `out[world, handle]`: the `OWN_FEATURES`, then the `EXIT_FEATURES` of each exit. `hour` is in ticks."""
    for world in worlds:
        view = view_of(railways, world)
        out[world], now = 0, view.episodes[0].tick
        for handle in range(len(view.trains)):
            train, features = view.trains[handle], out[world, handle]
            if train.state == TrainState.DONE:
                continue
            ready, end, leg = now + downtime(train, now) + time_left(view, train), NEVER, view.legs[train.last_leg]
            for number in range(exit_count(view, train)):
                end = min(end, earliest_end(view.operations[exit_place(view, train, number)], ready))
            features[Own.ON_LINE.value] = is_on_map(train)
            features[Own.WAIT.value] = share(time_left(view, train), hour)
            features[Own.DOWNTIME.value] = share(downtime(train, now), hour)
            features[Own.DELAY.value] = 0 if leg.deadline == NEVER else share(end - leg.deadline, hour)
            features[Own.TO_END.value] = share(view.operations[viewpoint(train)].rest, hour)
            features[Own.PRIORITY.value] = leg.weight / (1 + leg.weight)
            for number in range(exit_count(view, train)):
                place, own = exit_place(view, train, number), features[OWN + number * PER_EXIT :]
                operation = view.operations[place]
                own[Exit.EXISTS.value] = 1
                own[Exit.WAIT.value] = share(max(now, operation.earliest, released_at(view, place)) - now, hour)
                own[Exit.DURATION.value] = share(operation.duration, hour)
                own[Exit.DETOUR.value] = share(earliest_end(operation, ready) - end, hour)
                own[Exit.CLOSED.value] = is_closed(view, place)
                own[Exit.OCCUPIED.value] = other_holder(view, place) != NOWHERE


@lean
def open_operations(railways: Railways, out: Flags) -> None:
    """Write the action mask `out[world, handle, action]`. An exit is open once the train and its operation are due."""
    out[:] = False
    for world in range(len(out)):
        view = view_of(railways, world)
        out[world, :, Move.NOTHING.value], now = True, view.episodes[0].tick
        for handle in range(len(view.trains)):
            train, actions = view.trains[handle], out[world, handle]
            if not downtime(train, now) and time_left(view, train) <= 0 and train.state != TrainState.DONE:
                for number in range(exit_count(view, train)):
                    actions[FIRST_EXIT + number] = view.operations[exit_place(view, train, number)].earliest <= now
                    actions[Move.FORWARD.value] |= actions[FIRST_EXIT + number]
