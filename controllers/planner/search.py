"""Safe-interval path planning: the earliest way for one train through the gaps that the others leave."""

import heapq

import numpy as np

from emurail.rail import NEVER, NOWHERE, UNREACHABLE, Integers, Move, Records, compiled, place_after, shortest_move

from .bookings import would_swap


@compiled
def search(
    routes: Records,
    visits: Records,
    heads: Integers,
    places: Records,
    legs: Records,
    calls: Records,
    distances: Integers,
    nodes: Records,
    newest: Integers,
    train: int,
    origin: int,
    first_leg: int,
    last_leg: int,
    tick: int,
    ready: int,
    horizon: int,
    steered: bool,
    out: Records,
) -> int:
    """Write a route into `out` and return its length; 0 if none arrives by `horizon`.

    It is A* over (place, leg, gap). A `steered` train may wait, but keeps to its shortest route.
    `newest` holds the last node made at each place, and is left as it was found: all NOWHERE.
    """
    pace, on_map = routes[train].pace, routes[train].on_map
    rest, floor = _outlook(legs, calls, distances, first_leg, last_leg, pace)
    # Node 0 is where the train is now. Off the map that is no place, and the origin is its one exit.
    root = nodes[0]
    root.place, root.enter, root.leg, root.stop = origin, tick, first_leg, NOWHERE
    root.parent, root.sibling, root.bound = NOWHERE, NOWHERE, NOWHERE
    if on_map:
        root.bound = heads[places[origin].resource]
        if first_leg < last_leg and distances[legs[first_leg].goal, origin] == 0:
            root.leg, root.stop = first_leg + 1, first_leg
    queue = [(0, 0, 0)]
    count, found = 1, NOWHERE

    while queue and count < len(nodes):
        index = heapq.heappop(queue)[2]
        node = nodes[index]
        is_placed = on_map or index > 0
        if index > 0 and distances[legs[last_leg].goal, node.place] == 0:
            found = index
            break
        earliest = ready if index == 0 else earliest_leave(node.enter, node.stop, legs, pace)
        latest = NEVER if node.bound == NOWHERE else visits[node.bound].enter

        for move in (Move.FORWARD.value, Move.LEFT.value, Move.RIGHT.value):
            place = place_after(places[node.place], move) if is_placed else origin
            if place == NOWHERE or (move != Move.FORWARD and (not is_placed or place == places[node.place].forward)):
                continue
            if steered and is_placed and move != shortest_move(places, distances, legs[node.leg].goal, node.place):
                continue
            leg, stop = node.leg, NOWHERE
            if leg < last_leg and distances[legs[leg].goal, place] == 0:
                leg, stop = leg + 1, leg
            cells = distances[legs[leg].goal, place]
            arrives = distances[legs[last_leg].goal, place] == 0
            if cells == UNREACHABLE or (arrives and leg < last_leg):
                continue

            before, bound = NOWHERE, heads[places[place].resource]
            while count < len(nodes):
                enter = earliest if before == NOWHERE else max(earliest, visits[before].leave)
                leave = enter + 1 if arrives else earliest_leave(enter, stop, legs, pace)
                arrival = max(
                    leave - (1 if arrives else pace) + cells * pace + rest[leg - first_leg], floor[leg - first_leg]
                )
                if enter > latest or enter >= NEVER or arrival > horizon:
                    break
                fits = bound == NOWHERE or leave <= visits[bound].enter
                if fits and is_placed and before != NOWHERE:
                    fits = not would_swap(routes, visits, before, places[node.place].resource, enter)
                if fits and _is_new(nodes, newest[place], leg, bound, enter):
                    new = nodes[count]
                    new.place, new.enter, new.leg, new.stop = place, enter, leg, stop
                    new.bound, new.parent, new.sibling = bound, index, newest[place]
                    newest[place] = count
                    heapq.heappush(queue, (arrival, cells * pace + rest[leg - first_leg], count))
                    count += 1
                if bound == NOWHERE:
                    break
                before, bound = bound, visits[bound].later

    for index in range(1, count):
        newest[nodes[index].place] = NOWHERE
    return 0 if found == NOWHERE else _write_route(nodes, found, visits, places, train, pace, on_map, out)


@compiled
def earliest_leave(enter: int, stop: int, legs: Records, pace: int) -> int:
    """A stop costs the tick of the halt, and lasts until its departure time."""
    return enter + pace if stop == NOWHERE else int(max(enter + pace + 1, legs[stop].departure))


@compiled
def _outlook(
    legs: Records, calls: Records, distances: Integers, first_leg: int, last_leg: int, pace: int
) -> tuple[Integers, Integers]:
    """For each leg: the fewest ticks from its end to the target, and the earliest arrival that the stops allow."""
    rest, floor = np.zeros(last_leg - first_leg + 1, np.int64), np.zeros(last_leg - first_leg + 1, np.int64)
    for leg in range(last_leg - 1, first_leg - 1, -1):
        cells = UNREACHABLE
        for call in range(legs[leg].first_call, legs[leg].end_call):
            cells = min(cells, distances[legs[leg + 1].goal, calls[call].place])
        at = leg - first_leg
        rest[at] = rest[at + 1] + cells * pace + 1
        floor[at] = max(floor[at + 1], legs[leg].departure - pace - 1 + rest[at])
    return rest, floor


@compiled
def _is_new(nodes: Records, index: int, leg: int, bound: int, enter: int) -> bool:
    while index != NOWHERE:
        node = nodes[index]
        if node.leg == leg and node.bound == bound and node.enter <= enter:
            return False
        index = node.sibling
    return True


@compiled
def _write_route(
    nodes: Records, found: int, visits: Records, places: Records, train: int, pace: int, on_map: bool, out: Records
) -> int:
    """A train that has not left does its waiting off the map where it can, and there it is in nobody's way."""
    length, first_call, index = int(on_map), found, found
    while index > 0:
        length += 1
        if nodes[index].stop != NOWHERE:
            first_call = index
        index = nodes[index].parent
    if length > len(out):
        return 0

    index, leave, defer = found, nodes[found].enter + 1, False
    for step in range(length - 1, -1, -1):
        node, visit = nodes[index], out[step]
        visit.place, visit.resource, visit.stop, visit.train = node.place, places[node.place].resource, node.stop, train
        visit.enter, visit.leave = node.enter, leave
        if defer:
            bound = nodes[node.parent].bound
            visit.enter = leave - pace if bound == NOWHERE else min(leave - pace, visits[bound].enter)
        defer = defer or (index == first_call and not on_map)
        index, leave = node.parent, visit.enter
    return length
