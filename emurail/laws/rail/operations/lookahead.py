"""Looking along the line ahead of a train, for its senses and for the messages in its cab."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import NEVER, Integers
from emurail.laws.format1 import OldRule
from emurail.laws.rail.kernel.movement import place_after
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, Move, Order, TrainEvent, TrainState
from emurail.laws.rail.kernel.route_setting import best_exit
from emurail.laws.rail.kernel.routed_running import exit_place, quickest_exit
from emurail.laws.rail.kernel.routes import FORWARD_FIRST, next_reachable_leg, shortest_move, trace_route
from emurail.laws.rail.model.line_railway import LineRailway, LineTrain
from emurail.laws.rail.model.parts import DispatchOrder, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.routed_railway import RoutedTrain
from emurail.laws.rail.model.tiles import HEADINGS
from emurail.laws.rail.operations.long_trains import (
    cells_to_own_body,
    head_after_dead_end,
    is_under_body,
    metres_behind_tail,
)
from emurail.world.laws import Form

VIEW = 40  # How many cells ahead other trains can be seen.
MOST_ROUTES = 2000  # The size of a railway's cache of routes.
SENSED = (
    *("state", "cell", "zone", "heading", "speed", "order", "broken", "departure", "deadline", "distance", "at_stop"),
    *("switch", "ways", "set_to", "best_way", "train_ahead", "oncoming"),
)
UNSTEADY = ("broken", "departure", "deadline")
WAYS = {Move.LEFT: "left", Move.FORWARD: "straight", Move.RIGHT: "right"}
FORMS = {
    **dict.fromkeys(("deadline", "distance", "switch", "train_ahead"), Form(length=1)),
    **dict.fromkeys(("ways", "set_to", "best_way"), Form(tuple(WAYS.values()))),
    **{"cell": Form(length=2), "heading": Form(HEADINGS), "order": Form([order.name.lower() for order in Order])},
}


@dataclass(frozen=True)
class Switch:
    """The next switch ahead of a train."""

    place: int
    cells: int  # 0 if the train stands on it.
    ways: dict[str, int]  # The place to which each way leads.
    best: str | None  # The shortest way to the next stop or the target.
    set_to: str | None  # The way that the train would take; None if it would halt.


@dataclass(frozen=True)
class Obstacle:
    """The nearest train on the line ahead, and how many cells away it is. A long train can be its own obstacle."""

    train: Train
    cells: int
    oncoming: bool
    metres: int | None = None  # On described lines.
    body_place: int | None = None  # Where it is met, if that is not at its head.
    is_own: bool = False


@dataclass(frozen=True)
class Lookahead:
    """What lies ahead of a train at one moment."""

    place: int
    leg: int  # The leg to the next stop that can still be reached, or to the target.
    distance: int | None  # To the end of that leg: in cells, or on described lines in metres.
    switch: Switch | None
    obstacle: Obstacle | None
    next_place: int
    closure: int | None  # The first cell ahead that is closed.
    changes_ends: bool = False  # It is a long train at a dead end, and goes on from its other end.


def next_leg(train: Train) -> int:
    """The leg to a train's next stop that it can still reach, or else to its target."""
    return next_reachable_leg(train.record, train.railway.legs, train.railway.distances)


def is_at_stop(train: Train) -> bool:
    """Whether a train is on a platform of its next stop."""
    return (
        train.is_on_map
        and train["leg"] < train["last_leg"]
        and train.railway.distance(train["leg"], train["place"]) == 0
    )


def is_early_at_stop(train: Train) -> bool:
    """Whether a train is at its next stop, and its booked departure from there has not passed."""
    return is_at_stop(train) and bool(train.railway.legs["departure"][train["leg"]] >= train.railway.world.tick)


def is_free_to_go(train: Train) -> bool:
    """Whether a train could move in the next tick as far as its own times and condition go, and would not be early."""
    railway = train.railway
    booked = railway.legs["departure"].item(train["leg"]) if is_at_stop(train) else 0
    due = max(booked, train["held_until"]) - 1
    due = due if train.is_on_map else max(due, train["departure"])
    return due <= railway.world.tick and not (train.downtime or train["awaits_train"] or train.has_arrived)


def has_called(train: Train) -> bool:
    """Whether it has made one of its stops in this tick."""
    if OldRule.CALL_AT_EVERY_HALT.holds_in(train.railway.world):
        return train["event"] == TrainEvent.HALTED and is_at_stop(train)
    return bool(train["has_called"])


def has_reached(train: Train, order: DispatchOrder) -> bool:
    """Whether a train is at the station or cell that an order names."""
    return order.place is not None and train.is_at(order.place.cells)


def stands_as_ordered(train: Train) -> bool:
    """Whether a train is standing because a dispatcher's order keeps it there."""
    order = train.railway.orders.get(train)
    return bool(order and train["state"] != TrainState.MOVING and (order.verb == "hold" or has_reached(train, order)))


class Route(NamedTuple):
    """The line ahead, as far as the track alone decides it."""

    places: list[int]  # Those in view.
    resources: Integers  # Of each.
    switch: Switch | None


def look_ahead(train: Train) -> Lookahead:
    """Find the next switch, train and closed cell ahead of a train."""
    if isinstance(train, LineTrain):
        return _look_along_line(train)
    if isinstance(train, RoutedTrain):
        return _look_at_next_operation(train)
    railway, leg, other_end = train.railway, next_leg(train), head_after_dead_end(train)
    place = train.viewpoint if other_end is None else other_end
    is_set = bool(train["points"] or train["order"] or railway.driver(train))
    key = place, leg, train["last_leg"], train["points"], is_set
    if (route := railway.routes.get(key)) is None:  # Each driver looks ahead twice a tick, mostly along a known line.
        if len(railway.routes) >= MOST_ROUTES:
            railway.routes.clear()
        route = railway.routes[key] = _route(railway, *key)
    distance = railway.distance(leg, place)
    if other_end is None:
        return _lookahead(train, leg, None if distance == UNREACHABLE else distance, route)
    # Changing ends is one move, like any other.
    places, switch = (
        [train["place"], *route.places],
        route.switch and replace(route.switch, cells=route.switch.cells + 1),
    )
    if distance != UNREACHABLE:
        distance = distance + 1 if railway.distance(leg, train["place"]) else 0
    route = Route(places, railway.network.places["resource"][places], switch)
    return _lookahead(train, leg, None if distance == UNREACHABLE else distance, route, changes_ends=True)


def closure_ahead(train: Train) -> int | None:
    """Return the closed cell that a standing train has been refused, or that lies on its way. None if there is none."""
    return look_ahead(train).closure if train.wanted is None else train.railway.closed_cell(train.wanted)


def _look_along_line(train: LineTrain) -> Lookahead:
    """Look as far as the next station, along the track that the train would be routed onto now."""
    railway, network, places = train.railway, train.railway.network, [train.viewpoint]
    distances = railway.distances[railway.legs["goal"][train.running_leg]]
    if (number := best_exit(railway.as_view(), train.record, distances)) != NOWHERE:
        places.append(int(network.successors[places[0], number]))
        is_platform, forward = network.blocks["is_platform"].item, network.places["forward"].item
        while not (is_platform(places[-1]) or is_platform(forward(places[-1]))):
            places.append(forward(places[-1]))
    route = Route(places, network.places["resource"][places], None)
    return _lookahead(train, train.running_leg, metres_to(train, train.running_leg), route)


def _look_at_next_operation(train: RoutedTrain) -> Lookahead:
    """Look at the operation that a train would start next by itself. The distance is in ticks."""
    railway, place, view = train.railway, train.viewpoint, train.railway.as_view()
    number = quickest_exit(view, train.record, railway.world.tick)
    after = NOWHERE if number == NOWHERE else exit_place(view, train.record, number)
    other, closed = (None, None) if after == NOWHERE else (railway.holder(after), railway.closed_cell(after))
    ticks = railway.operations["rest"].item(place) - train["progress"]
    return Lookahead(place, train["leg"], ticks, None, Obstacle(other, 1, False) if other else None, after, closed)


def metres_to(train: LineTrain, leg: int) -> int | None:
    """How far a train has to go to the end of one of its legs, or None if no way leads there."""
    way = _way_through(train, range(train.running_leg, leg + 1))
    return None if train.railway.distance(leg, way[-1]) else train.railway.metres_along(train, way)


def _lookahead(train: Train, leg: int, distance: int | None, route: Route, changes_ends: bool = False) -> Lookahead:
    railway, ahead = train.railway, route.places
    closed = railway.are_closed(route.resources[1:]).nonzero()[0]
    return Lookahead(
        ahead[0],
        leg,
        distance,
        route.switch,
        _obstacle(train, route) if changes_ends else _first_obstacle(train, route),
        ahead[1] if len(ahead) > 1 else NOWHERE,
        railway.network.cell_of(ahead[closed[0] + 1]) if len(closed) else None,
        changes_ends,
    )


def _route(railway: Railway, place: int, aim: int, last_leg: int, points: int, is_set: bool) -> Route:
    """Follow the line ahead. The first switch is taken as it is set, if `is_set`, and others by the shortest way."""
    places = railway.network.places
    route: list[int] = []
    switch = None
    # Plain track is followed without a call into the kernel.
    is_switch, forward = places["switch"].item, places["forward"].item
    goals, distance_to = railway.legs["goal"].item, railway.distances.item
    while place != NOWHERE and (len(route) <= VIEW or not switch) and len(route) <= len(railway.track.ids):
        route.append(place)
        if distance_to(goals(last_leg), place) == 0:
            break
        if distance_to(goals(aim), place) == 0:
            aim += 1
        if not is_switch(place):
            place = forward(place)
            continue
        move = shortest_move(places, railway.distances, goals(aim), place)
        if not switch:
            switch = _switch(railway, place, len(route) - 1, aim, move, points)
            if is_set:
                move = points or Move.FORWARD.value
        place = place_after(places[place], move)
    return Route(route[: VIEW + 1], places["resource"][route[: VIEW + 1]], switch)


def shortest_way(railway: Railway, distances: Integers, place: int) -> list[int]:
    """The places of a shortest route from `place` to a goal, given that goal's row of distances.

    The list ends short of the goal if no moves lead there.
    """
    if railway.is_described:
        return railway.route(distances, place)
    route = np.empty(len(distances), np.int32)
    way: list[int] = route[: trace_route(railway.network.places, distances, place, FORWARD_FIRST, route)].tolist()
    return way


def way_ahead(train: Train) -> list[int]:
    """The places of the shortest way to its target, by the stops that it can still make."""
    return _way_through(train, range(train["leg"], train["last_leg"] + 1))


def _way_through(train: Train, legs: range) -> list[int]:
    railway, way = train.railway, [train.viewpoint]
    for leg in legs:
        way += shortest_way(railway, railway.distances[railway.legs["goal"][leg]], way[-1])[1:]
    return way


def _switch(railway: Railway, place: int, cells: int, leg: int, best_move: int, points: int) -> Switch:
    record = railway.network.places[place]
    ways = {WAYS[move]: place_after(record, move.value) for move in WAYS}
    ways = {way: to for way, to in ways.items() if to != NOWHERE and (way == "straight" or to != ways["straight"])}
    best = place_after(record, best_move)
    chosen = place_after(record, points)
    names = {to: way for way, to in ways.items()}
    leads = best != NOWHERE and railway.distance(leg, best) != UNREACHABLE
    return Switch(place, cells, ways, names[best] if leads else None, names.get(chosen))


def _first_obstacle(train: Train, route: Route) -> Obstacle | None:
    """The nearer of another train and, on a loop that is shorter than a train, its own body."""
    other = _obstacle(train, route)
    cells = cells_to_own_body(train, route.resources.tolist()) if train.service.length > 1 else None
    if cells is None or (other and other.cells <= cells):
        return other
    return Obstacle(train, cells, False, is_own=True)


def _obstacle(train: Train, route: Route) -> Obstacle | None:
    """The nearest other train on a route."""
    railway, places = train.railway, route.places
    for cells, handle in enumerate(railway.resources["holder"][route.resources].tolist()):
        if handle not in (NOWHERE, train.handle):
            other = railway.fleet[handle]
            if is_under_body(other, places[cells]):
                metres = None
                if isinstance(railway, LineRailway):
                    metres = railway.metres_along(train, places[: cells + 1])
                    metres += metres_behind_tail(other) if places[cells] == other.body[-1] else 0
                return Obstacle(other, cells, False, metres, places[cells])
            if isinstance(railway, LineRailway):
                is_opposed = other["place"] != places[cells]
                length = int(railway.network.blocks["length"][other["place"]])
                covered = min(length, other["progress"] // other["unit"])
                metres = railway.metres_along(train, places[: cells + 1]) + (
                    length - covered if is_opposed else covered
                )
                return Obstacle(other, cells, is_opposed, metres)
            towards = railway.network.cells_after(other["place"])
            oncoming = railway.network.cell_of(places[cells - 1]) in towards if cells else other["place"] != places[0]
            return Obstacle(other, cells, oncoming)
    return None


def _cell_sense(train: Train) -> tuple[int, int]:
    """A train's row and column. On described lines, the number of its block or platform and its direction.

    On a routed railway, the numbers of its resource and of its operation.
    """
    if isinstance(train, RoutedTrain):
        return train.cell_index, train.railway.layout.numbers[train["place"]]
    return divmod(train["place"], 2) if train.railway.is_described else train.railway.track.position(train.cell_index)


def senses(train: Train) -> dict[str, object]:
    """The senses of a train's controller or driver, as plain values."""
    railway, ahead = train.railway, look_ahead(train)
    switch, obstacle = ahead.switch, ahead.obstacle
    return {
        "state": TrainState(train["state"]),
        "cell": _cell_sense(train) if train.is_on_map else None,
        "zone": railway.world.parts.zones[railway.layout.zone(train.cell_index)].label,
        "heading": train.heading,
        "speed": train.speed,
        "order": Order(train["order"]).name.lower(),
        "broken": train.downtime,
        "departure": train["departure"],
        "deadline": None if train.deadline == NEVER else train.deadline,
        "distance": ahead.distance,
        "at_stop": is_at_stop(train),
        "switch": switch.cells if switch else None,
        "ways": tuple(switch.ways) if switch else (),
        "set_to": switch.set_to if switch else None,
        "best_way": switch.best if switch else None,
        "train_ahead": obstacle.cells if obstacle else None,
        "oncoming": bool(obstacle and obstacle.oncoming),
    }
