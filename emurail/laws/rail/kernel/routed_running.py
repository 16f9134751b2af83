"""How trains run on a routed railway, where each has a graph of operations of its own, as in DISPLIB.

A place is one operation. A train holds all of an operation's resources until it starts the next one, which it may do
once the operation's duration has passed. An operation may take no time, so a train can start several in one tick.
Operations start at the beginning of a tick: one that starts in tick 31 has the time 30.
"""

from emurail.laws.arrays import NEVER, Integers, Record, Records
from emurail.laws.jit import lean, subroutine
from emurail.laws.rail.kernel.array_bundles import RailwayView
from emurail.laws.rail.kernel.records import (
    FIRST_EXIT,
    NOWHERE,
    UNREACHABLE,
    Dispatch,
    Move,
    Order,
    TrainEvent,
    TrainState,
    is_on_map,
)


@lean
def operation_cost(operation: Record, costs: Records, time: int) -> float:
    """Return what it costs to start an operation at a time. `operation` is a record of `Panel.operations`."""
    total = 0.0
    for index in range(operation.first_cost, operation.end_cost):
        cost = costs[index]
        total += cost.once + cost.rate * (time - cost.threshold) if time >= cost.threshold else 0.0
    return total


@lean
def earliest_end(operation: Record, time: int) -> int:
    """Return the earliest time at which a train that starts an operation at `time` or later can start its last."""
    return int(max(time + operation.rest, operation.floor))


@lean
def exit_count(view: RailwayView, train: Record) -> int:
    """How many operations a train can choose among next. Before its first, there is only that."""
    return 1 if train.place == NOWHERE else int(view.blocks[train.place].end_exit - view.blocks[train.place].first_exit)


@lean
def exit_place(view: RailwayView, train: Record, number: int) -> int:
    return int(train.start if train.place == NOWHERE else view.exits[view.blocks[train.place].first_exit + number])


@lean
def time_left(view: RailwayView, train: Record) -> int:
    """For how many more ticks a train has to run in its present operation."""
    return 0 if train.place == NOWHERE else int(view.operations[train.place].duration - train.progress)


@lean
def other_holder(view: RailwayView, place: int) -> int:
    """The first other train that holds one of an operation's resources, or NOWHERE."""
    operation = view.operations[place]
    for use in view.uses[operation.first_use : operation.end_use]:
        if view.resources[use.resource].holder not in (NOWHERE, operation.train + 0):
            return int(view.resources[use.resource].holder)
    return NOWHERE


@lean
def is_closed(view: RailwayView, place: int) -> bool:
    """Whether an operation needs a closed resource."""
    operation, found = view.operations[place], False
    for use in view.uses[operation.first_use : operation.end_use]:
        found |= view.resources[use.resource].closed
    return found


@lean
def released_at(view: RailwayView, place: int) -> int:
    """The time from which all of an operation's resources are released behind other trains."""
    operation, time = view.operations[place], 0
    for use in view.uses[operation.first_use : operation.end_use]:
        restriction = view.restrictions[use.resource]
        time = max(time, 0 if restriction.released_by == operation.train else restriction.free_from)
    return time


@lean
def is_free(view: RailwayView, place: int, time: int) -> bool:
    """Whether an operation's train could have all of its resources at this time."""
    return other_holder(view, place) == NOWHERE and released_at(view, place) <= time and not is_closed(view, place)


@lean
def quickest_exit(view: RailwayView, train: Record, time: int) -> int:
    """The number of the exit that a train takes by itself, or NOWHERE if none leads to where it is ordered.

    It prefers an open one, then one by which it can end soonest, and then one that is free.
    """
    best, best_rank = NOWHERE, NEVER
    for number in range(exit_count(view, train)):
        place = exit_place(view, train, number)
        if train.destination == NOWHERE or view.destinations[train.destination, place] != UNREACHABLE:
            rank = 2 * earliest_end(view.operations[place], time) + (not is_free(view, place, time))
            rank += is_closed(view, place) * (NEVER // 2)
            if rank < best_rank:
                best, best_rank = number, rank
    return best


@lean
def may_go_on(view: RailwayView, train: Record) -> bool:
    """Whether a train has finished its operation, and is sound."""
    return bool(train.state != TrainState.DONE and not train.broken_until and time_left(view, train) <= 0)


@lean
def _can_start(view: RailwayView, place: int, time: int) -> bool:
    train, is_next = view.trains[view.operations[place].train], False
    for number in range(exit_count(view, train)):
        is_next |= exit_place(view, train, number) == place
    return is_next and may_go_on(view, train) and view.operations[place].earliest <= time and is_free(view, place, time)


@lean
def _release(view: RailwayView, place: int, time: int) -> None:
    operation = view.operations[place]
    for use in view.uses[operation.first_use : operation.end_use]:
        restriction = view.restrictions[use.resource]
        view.resources[use.resource].holder, restriction.released_by = NOWHERE, operation.train
        restriction.free_from = max(restriction.free_from, time + use.release)


@subroutine
def _start(view: RailwayView, place: int, time: int, turn: int) -> None:
    """End a train's operation, and start the one at `place`. `turn` counts the starts in this tick."""
    operation = view.operations[place]
    train, has_resources = view.trains[operation.train], operation.first_use < operation.end_use
    if train.place != NOWHERE:
        _release(view, train.place, time)
    for use in view.uses[operation.first_use : operation.end_use]:
        view.resources[use.resource].holder = operation.train
    view.starts[place].time, view.starts[place].turn = time, turn
    train.place, train.entered, train.progress, train.waited, train.granted = place, time, 0, 0, True
    train.held = view.places[place].resource if has_resources else NOWHERE
    train.reward -= operation_cost(operation, view.costs, time)
    if has_resources and not is_on_map(train):
        train.state, train.event, train.has_left, train.left_ticks_ago = TrainState.MOVING, TrainEvent.DEPARTED, True, 1
    elif train.event == TrainEvent.NONE:
        train.event = TrainEvent.ADVANCED
    if exit_count(view, train) == 0:  # The last operation never ends, so it keeps its resources.
        train.state, train.event, train.order, train.held = TrainState.DONE, TrainEvent.ARRIVED, Order.NONE, NOWHERE
        train.journeys += 1
        train.on_time += train.score + train.reward >= 0


@lean
def _follow_move(view: RailwayView, train: Record, time: int, turn: int) -> int:
    """Start the operations that a train's move asks for. Returns the next turn.

    An exit's number is good for one operation. Otherwise the train goes on through those that take no time.
    """
    if train.move == Move.NOTHING and train.order != Order.NONE:
        train.move = Move.STOP if train.order == Order.STOP else Move.FORWARD
    while train.move != Move.NOTHING and train.move != Move.STOP and may_go_on(view, train):
        if train.destination != NOWHERE and train.place != NOWHERE:
            is_there = view.destinations[train.destination, train.place] == 0
            if is_there and (train.granted or train.dispatch == Dispatch.SIDING):
                break
        is_chosen = 0 <= train.move - FIRST_EXIT < exit_count(view, train)
        number = train.move - FIRST_EXIT if is_chosen else quickest_exit(view, train, time)
        if number == NOWHERE or view.operations[exit_place(view, train, number)].earliest > time:
            break
        train.next_place = exit_place(view, train, number)
        if not is_free(view, train.next_place, time):
            train.claim = view.places[train.next_place].resource
            break
        _start(view, train.next_place, time, turn)
        turn += 1
        if train.order == Order.APPROACH and exit_count(view, train) > 1:
            train.order = Order.STOP
        if is_chosen or train.order == Order.STOP:
            break
    return turn


@lean
def _run(view: RailwayView, train: Record, tick: int) -> None:
    """Let a tick pass in a train's operation, and put the train into its next state."""
    is_running = not train.broken_until and time_left(view, train) > 0
    slowness = max(train.slowness, 1 if train.held == NOWHERE else view.resources[train.held].slowness)
    train.progress += is_running and (slowness <= 1 or tick % slowness == 0)
    if not is_on_map(train):
        train.state = TrainState.READY_TO_DEPART if tick >= train.departure else TrainState.WAITING
        if train.broken_until:
            train.state = TrainState.MALFUNCTION_OFF_MAP
    elif train.broken_until:
        train.state = TrainState.MALFUNCTION
    elif is_running:
        train.state = TrainState.MOVING
    else:
        if train.event == TrainEvent.NONE and train.claim != NOWHERE and not train.refusals:
            train.event = TrainEvent.BLOCKED
        elif train.event == TrainEvent.NONE and not train.waited:
            train.event = TrainEvent.HALTED
        train.state, train.waited = TrainState.STOPPED, train.waited + (not train.granted)


@subroutine
def move_routed_trains(view: RailwayView, tick: int, requests: Integers) -> int:
    """Start the requested operations in their order, and then those that moves ask for. Returns the arrivals.

    `requests` is a count and so many places, and is emptied. The first that cannot start ends the list, as the later
    ones may depend on it.
    """
    time, turn, arrivals = tick - 1, 0, 0
    for train in view.trains:
        train.reward, train.event, train.claim = 0.0, TrainEvent.NONE, NOWHERE
        train.granted = train.has_left = False
    while turn < requests[0] and _can_start(view, requests[1 + turn], time):
        _start(view, requests[1 + turn], time, turn)
        turn += 1
    requests[0] = 0
    for train in view.trains:
        turn = _follow_move(view, train, time, turn)
    for train in view.trains:
        if train.state != TrainState.DONE:
            _run(view, train, tick)
        if train.claim == NOWHERE:
            train.refusals *= train.broken_until > 0 and not train.granted
        else:
            train.refusals = train.refusals + 1 if train.wanted == train.next_place else 1
            train.wanted = train.next_place
        train.score += train.reward
        train.move = Move.NOTHING
        arrivals += train.event == TrainEvent.ARRIVED
    return arrivals
