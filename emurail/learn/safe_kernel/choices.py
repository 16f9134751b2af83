"""When a train has a choice, and which ways are open to it."""

from emurail.laws.rail.kernel.stops import call_at, counts_for, may_leave
from emurail.learn.kernel.choice_points import CROWD, LONGEST_TURN
from emurail.learn.kernel.intended_routes import exit_of
from emurail.rail import NOWHERE, UNREACHABLE, Integers, Record, TrainState, at, is_on_map, lean, subroutine

from .records import WAYS, SafeInputs
from .routes import CAUTIOUS_OPPOSING_COST, OPPOSING_COST, copy_route, find_route, is_same_route, price_route
from .safety_check import count_stuck

RETRY = 3  # A train that has been waiting at a signal looks for new routes once in so many ticks.


@lean
def is_at_exit(train: Record) -> bool:
    """Whether a train would leave its cell if it went on now."""
    return bool(is_on_map(train) and train.progress + train.top_speed >= train.unit)


@lean
def must_stand(inputs: SafeInputs, handle: int) -> bool:
    """Whether a train cannot go on in this tick, or is making one of its stops."""
    train = inputs.trains[handle]
    if train.broken_until > inputs.tick + 1 or inputs.tick + 1 < train.held_until:
        return True
    if not is_at_exit(train):
        return False
    for leg in range(train.leg, train.last_leg):
        is_here = call_at(inputs.legs[leg], inputs.calls, train.place) != NOWHERE
        if is_here and counts_for(train, inputs.legs, leg):
            return not may_leave(inputs.legs[leg], inputs.calls, inputs.tick + 1)
    return False


@lean
def is_at_signal(inputs: SafeInputs, handle: int) -> bool:
    """Whether a train that went on now would leave a switch, or enter a junction or a cell at which journeys end."""
    train = inputs.trains[handle]
    if not is_at_exit(train):
        return False
    here = at(inputs.places, train.place)
    return bool(here.switch or (here.forward != NOWHERE and at(inputs.traits, here.forward).has_signal))


@lean
def is_asked(inputs: SafeInputs, handle: int, ready: int) -> bool:
    """Whether a train has a choice to make in this tick. `ready` is the number of trains that are ready to depart."""
    if must_stand(inputs, handle):
        return False
    if inputs.trains[handle].state == TrainState.READY_TO_DEPART:
        return bool((inputs.tick + handle) % min(1 + ready // CROWD, LONGEST_TURN) == 0)
    return is_at_signal(inputs, handle)


@lean
def is_free(inputs: SafeInputs, place: int) -> bool:
    return bool(at(inputs.state.holders, at(inputs.places, place).resource) == NOWHERE)


@lean
def is_safe(inputs: SafeInputs, handle: int, route: Integers, way: Record) -> bool:
    """Whether a train can enter the first place of a route, without leading into a deadlock."""
    return is_free(inputs, route[0]) and count_stuck(inputs, handle, route, way) <= inputs.tolerated_stuck[0]


@subroutine
def list_ways(inputs: SafeInputs, handle: int) -> bool:
    """Store a train's open ways, cheapest first, and return whether it has any.

    At a switch there is one for each branch. At departure they are the cheapest route, and a more cautious one.
    """
    train, ways, routes, count = inputs.trains[handle], inputs.ways[handle], inputs.way_routes[handle], 0
    if is_on_map(train):
        for number in range(3):
            first = exit_of(at(inputs.places, train.place), number)
            if first != NOWHERE and count < WAYS:
                count += _find_way(inputs, handle, first, routes[count], ways[count])
    elif is_free(inputs, train.start):
        for opposed in (OPPOSING_COST, CAUTIOUS_OPPOSING_COST):
            find_route(inputs, handle, train.start, opposed, routes[count], ways[count])
            is_new = opposed == OPPOSING_COST or not is_same_route(routes[count], inputs.routes[handle])
            if opposed == OPPOSING_COST:
                copy_route(routes[count], inputs.routes[handle])
            count += is_new and is_safe(inputs, handle, routes[count], ways[count])
    for number in range(WAYS):
        ways[number].is_open = number < count
        if number < count:
            price_route(inputs, handle, routes[number], ways[number])
    if count == WAYS and ways[1].cost < ways[0].cost:
        _swap(ways[0], ways[1], routes)
    return count > 0


@lean
def _find_way(inputs: SafeInputs, handle: int, first: int, route: Integers, way: Record) -> bool:
    """Find a safe route that begins with the place `first`: a new one, or else the one that the train has."""
    train, own = inputs.trains[handle], inputs.routes[handle, 1:]
    if not is_free(inputs, first) or inputs.distances[inputs.legs[train.last_leg].goal, first] == UNREACHABLE:
        return False
    has_tried_own = False
    if train.waited % RETRY == 0 and (train.waited or at(inputs.places, train.place).switch):
        for opposed in (OPPOSING_COST, CAUTIOUS_OPPOSING_COST):
            find_route(inputs, handle, first, opposed, route, way)
            is_own = is_same_route(route, own)
            if not (is_own and has_tried_own) and is_safe(inputs, handle, route, way):
                return True
            has_tried_own |= is_own
    if own[0] != first or has_tried_own:
        return False
    copy_route(own, route)
    return is_safe(inputs, handle, route, way)


@lean
def _swap(one: Record, other: Record, routes: Integers) -> None:
    one.cost, other.cost, one.arrival, other.arrival = other.cost, one.cost, other.arrival, one.arrival
    one.rounds, other.rounds, one.own_round, other.own_round = other.rounds, one.rounds, other.own_round, one.own_round
    for index in range(routes.shape[1]):
        routes[0, index], routes[1, index] = routes[1, index], routes[0, index]
