"""Driving a train under a dispatcher's order. It takes the shortest way, and takes no account of other trains."""

from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import RailwayView
from emurail.laws.rail.kernel.braking import MOST_TURNS, halts_at_once, move_within
from emurail.laws.rail.kernel.movement import cells_to_halt
from emurail.laws.rail.kernel.records import (
    FIRST_EXIT,
    NOWHERE,
    UNREACHABLE,
    Dispatch,
    Move,
    Order,
    TrainState,
    is_on_map,
    viewpoint,
)
from emurail.laws.rail.kernel.route_setting import best_exit, running_leg
from emurail.laws.rail.kernel.routes import FORWARD_FIRST, best_move, next_reachable_leg, trace_route
from emurail.laws.rail.kernel.stops import may_leave


@lean
def steer(view: RailwayView, train: Record, routes: Integers) -> None:
    """Replace the move and the cab's standing order of a train that has a dispatcher's order."""
    if train.dispatch != Dispatch.NONE and train.state != TrainState.DONE:
        train.move, train.order = _ordered_move(view, train, routes), Order.NONE


@lean
def _ordered_move(view: RailwayView, train: Record, routes: Integers) -> int:
    """The move that carries out a train's dispatcher's order in this tick."""
    if train.dispatch == Dispatch.HOLD:
        return Move.STOP.value if is_on_map(train) else Move.NOTHING.value
    if view.rules[0].is_routed:  # There a train heads for its order's place by itself.
        return Move.FORWARD.value
    if view.rules[0].is_described:
        return _ordered_exit(view, train)
    place, leg = viewpoint(train), next_reachable_leg(train, view.legs, view.distances)
    if is_on_map(train) and train.leg < train.last_leg and view.distances[view.legs[train.leg].goal, place] == 0:
        if not may_leave(view.legs[leg], view.calls, view.episodes[0].tick):
            return Move.STOP.value
        leg += 1

    distances, halts = view.distances[view.legs[leg].goal], leg < train.last_leg
    if train.destination != NOWHERE:
        to_destination = view.destinations[train.destination]
        if to_destination[place] == 0:
            is_next = train.dispatch == Dispatch.SIDING
        elif to_destination[place] == UNREACHABLE:
            is_next = False
        else:
            is_next = route_to_stop(view, train, to_destination, place, leg, routes) == 0
        if is_next:
            distances, halts = to_destination, train.dispatch == Dispatch.SIDING
    move = best_move(view.places, distances, place, FORWARD_FIRST)
    return _approach(view, train, move, distances, routes[0]) if halts and is_on_map(train) else move


@lean
def _ordered_exit(view: RailwayView, train: Record) -> int:
    """The move under an order on described lines: towards its next stop, or the order's place if that is nearer."""
    place, distances = viewpoint(train), view.distances[view.legs[running_leg(train, view.legs, view.blocks)].goal]
    if train.destination != NOWHERE:
        to_destination = view.destinations[train.destination]
        if to_destination[place] == 0 and train.dispatch == Dispatch.SIDING:
            return Move.STOP.value
        if 0 < to_destination[place] <= distances[place]:
            distances = to_destination
    number = best_exit(view, train, distances)
    return Move.STOP.value if number == NOWHERE else FIRST_EXIT + number


@lean
def _approach(view: RailwayView, train: Record, move: int, distances: Integers, route: Integers) -> int:
    """The move towards a goal at which a train is to halt."""
    cells = distances[train.place]
    if view.rules[0].brakes_too_soon:
        return Move.STOP.value if cells < max(1, cells_to_halt(train)) else move
    if cells == 0:
        return Move.STOP.value
    if halts_at_once(train) or train.state != TrainState.MOVING:  # It has to start, however near it is.
        return move
    turns = 0
    for step in range(trace_route(view.places, distances, train.place, FORWARD_FIRST, route[: MOST_TURNS + 1]) - 1):
        turns |= (view.places[route[step]].forward != route[step + 1]) << step
    return move_within(train, move, cells, turns)


@lean
def route_to_stop(
    view: RailwayView, train: Record, to_destination: Integers, start: int, leg: int, routes: Integers
) -> int:
    """The length of the route from `start` to a leg's stop, if that lies on the way to the destination; or else 0.

    The route is left in `routes[0]`.
    """
    if leg == train.last_leg or view.rules[0].orders_skip_stops:
        return 0
    to_stop, to_target = view.distances[view.legs[leg].goal], view.distances[view.legs[train.last_leg].goal]
    route, direct = routes[0], routes[1]
    stop = trace_route(view.places, to_stop, start, FORWARD_FIRST, route) - 1
    if to_stop[route[stop]] or _touches_goal(route[:stop], to_destination):
        return 0  # The stop cannot be reached, or the destination comes first.
    end = stop + trace_route(view.places, to_destination, route[stop], FORWARD_FIRST, route[stop:]) - 1
    if to_destination[route[end]] or _touches_goal(route[:end], to_target):
        return 0  # From the stop it could not come to the destination, or not before its target.
    direct_end = trace_route(view.places, to_destination, start, FORWARD_FIRST, direct) - 1
    if direct_end + to_stop[direct[direct_end]] < end:
        return 0  # It is quicker to call there afterwards.
    if end > direct_end and _doubles_back(route[: end + 1], view.places, routes[2]):
        return 0
    return stop + 1


@lean
def _touches_goal(route: Integers, distances: Integers) -> bool:
    found = False
    for place in route:
        found |= distances[place] == 0
    return found


@lean
def _doubles_back(route: Integers, places: Records, is_passed: Integers) -> bool:
    """Whether a route passes a cell twice."""
    found = False
    for place in route:
        found |= is_passed[places[place].cell] != 0
        is_passed[places[place].cell] = 1
    for place in route:
        is_passed[places[place].cell] = 0
    return found


@lean
def finish_route_order(view: RailwayView, train: Record) -> bool:
    """Let a train run on if it has come to the cell that its `route` order names. Returns whether it has."""
    if train.dispatch != Dispatch.ROUTE or not is_on_map(train):
        return False
    cell = view.cells[view.places[train.place].cell]
    first, end = (train.place, train.place + 1) if view.rules[0].is_routed else (cell.first_place, cell.end_place)
    for place in range(first, end):
        if view.destinations[train.destination, place] == 0:
            train.dispatch, train.destination = Dispatch.RUN, NOWHERE
            return True
    return False
