"""Safe-interval path planning (SIPP): a fast route for one train through the gaps between others' reservations.

With pushing, a train may also take a gap that is too short, and pays for delaying the train behind it. That causes no
deadlock as long as the last event that the train waits for, its node's `order`, comes before the one that it pushes.
"""

import numpy as np

from emurail.rail import (
    NEVER,
    NOWHERE,
    UNREACHABLE,
    Record,
    at,
    is_too_short,
    lean,
    opposed_section,
    place_after,
    pop,
    push,
    shortest_move,
    subroutine,
)

from .body_search import (
    begin_body,
    exit_for_body,
    follow_step,
    has_body_as_good,
    latest_move,
    other_end,
    skipped_steps,
    unpushed_limit,
    vacated_resource,
)
from .closed_track import after_works, is_line_closed, open_from
from .interlock_constraints import empty_from, last_tick_in
from .long_trains import cleared
from .operation_steps import expand_operation, first_interval_end, operation_key
from .push_costs import pay_for_push, push_limit
from .queries import Pushing, Query, Step
from .records import Plan
from .reservations import would_swap
from .timeline_storage import gap_at
from .travel_times import (
    cross,
    earliest_arrival,
    is_at_stop,
    least_ticks,
    progress_after,
    release_after,
    reversing_ticks,
    slowness_at,
    ticks_in_cell,
)

# Weighted A*: the extra weight of the remaining time. It finds a good route much sooner.
HEURISTIC_WEIGHT, HEURISTIC_WEIGHT_ON_LINES = 0.6, 1.2
EXIT_TOLL, UNUSUAL_TOLL = 0.02, 0.5  # In ticks, on described lines: for each exit passed over, and for an unusual one.
SHORT_PLATFORM_TOLL = 1.0
EARLINESS_WEIGHT = 0.01


@subroutine
def search(plan: Plan, train: int, delay: int, horizon: int, alone: bool, may_reverse: bool, pushing: Pushing) -> int:
    """Find a route for a train that has no reservations. Write it into `plan.found`, and return its length or 0.

    This is weighted A* over (place, leg, gap), minimising arrival time plus tolls. The train starts `delay` ticks late
    and must arrive by `horizon`. A train that the planner does not control keeps to its shortest or ordered path.
    On a routed railway the states are (operation, interval), and the cost is minimised.
    """
    route = plan.routes[train]
    earliest_arrival(plan, train)
    plan.header[0].search += 1
    if route.is_long:
        begin_body(plan, train, alone)
    found = _explore(plan, Query(route, route.ready + delay, horizon, alone, may_reverse, pushing))
    return 0 if found == NOWHERE else _write_route(plan, train, found, alone, pushing.reach > 0)


@lean
def _explore(plan: Plan, query: Query) -> int:
    """Run A*. Return the index of the node that reaches the target, or NOWHERE."""
    # Node 0 is where the train is now. Off the map that is no place, and the origin is its one exit.
    route, root = query.route, plan.nodes[0]
    root.place, root.enter, root.leg, root.stop = route.origin, plan.header[0].tick, route.leg, NOWHERE
    root.parent, root.toll, root.gap = NOWHERE, 0, plan.timelines[plan.places[route.origin].resource].first
    root.step, root.until, root.order = route.on_map - 1, NEVER, root.enter
    root.cost, root.push, plan.header[0].pushes = 0, NOWHERE, 0
    if route.on_map and plan.header[0].is_routed and not query.alone:
        root.until = first_interval_end(plan, route.origin)
    if route.on_map and plan.header[0].interlock and not query.alone:
        root.until = last_tick_in(plan, plan.places[route.origin].section, root.enter)
    if route.on_map and is_at_stop(plan, route):
        root.leg, root.stop = route.leg + 1, route.leg
    index, count, queued = 0, 1, 0
    while index == 0 or not at(plan.nodes, index).arrives:
        first, count = count, _expand(plan, query, index, count)
        # Along a free line the one successor is the best of all, and need not go through the queue.
        index, least = NOWHERE, plan.queue[0].key if queued else np.inf
        for new in range(first, count):
            key = _key(plan, query, at(plan.nodes, new))
            if new == count - 1 and key <= least:
                index = new
            else:
                push(plan.queue, queued, key, new)
                queued, least = queued + 1, min(least, key)
        if index == NOWHERE:
            if not queued or count == len(plan.nodes):
                break
            queued -= 1
            index = pop(plan.queue, queued)
    plan.header[0].steps += count
    return index


@lean
def _key(plan: Plan, query: Query, node: Record) -> float:
    """Return a node's priority in the queue. The lowest is expanded first."""
    if plan.header[0].is_routed:
        return operation_key(plan, query, node)
    if plan.header[0].is_described:
        return _key_on_lines(plan, node)
    heuristics, back = plan.heuristics[at(plan.legs, node.leg).goal], at(plan.places, node.place).back
    heuristic = at(heuristics, node.place)
    if query.may_reverse and back != NOWHERE:
        heuristic = min(heuristic, at(heuristics, back) + plan.header[0].reversing / query.route.pace)
    if heuristic == np.inf:  # It will have to reverse further on.
        heuristic = len(plan.found)
    ahead, bound = heuristic * query.route.pace, at(plan.leg_bounds, node.leg)
    arrival = max(node.enter + ahead + bound.rest, bound.floor) - plan.header[0].tick
    return float(arrival + node.cost + node.toll * query.route.pace + HEURISTIC_WEIGHT * (ahead + bound.rest))


@lean
def _key_on_lines(plan: Plan, node: Record) -> float:
    """Return a node's priority by its delay at the next call. A whole day's last arrival would show little of that."""
    leg, bound = plan.legs[node.leg], plan.leg_bounds[node.leg]
    ahead = plan.distances[leg.goal, node.place] * leg.pace
    late = node.enter + (ahead - bound.floor if node.stop == NOWHERE else -plan.leg_bounds[node.stop].floor)
    return float(
        max(late, EARLINESS_WEIGHT * late)
        + node.cost / leg.weight
        + node.toll
        + HEURISTIC_WEIGHT_ON_LINES * (ahead + bound.rest)
    )


@lean
def _expand(plan: Plan, query: Query, index: int, count: int) -> int:
    """Append a node's successors at index `count`. Return the new number of nodes."""
    if plan.header[0].is_routed:
        return expand_operation(plan, query, index, count)
    route, node = query.route, at(plan.nodes, index)
    here = at(plan.places, node.place)
    is_placed = route.on_map or index > 0
    earliest, progress, latest = query.ready, route.progress, node.until
    if index:
        earliest, progress = cross(plan, route, node)
    if is_placed and not query.alone and node.gap < at(plan.timelines, here.resource).end:
        latest = min(
            latest, push_limit(plan, query.pushing, node, node.gap) - release_after(plan, node.place, node.leg)
        )
    has_body = route.is_long and node.body > 0
    if has_body and not query.alone:
        latest = min(latest, latest_move(plan, query, index))
    origin = int(node.place) if is_placed else NOWHERE
    if plan.header[0].is_described:
        block = plan.blocks[node.place]
        for way in range(block.first_exit, block.end_exit):
            toll = _exit_toll(plan, query, node, way, earliest)
            if toll != np.inf and not (has_body and exit_for_body(plan, index, plan.exits[way] + 0) == NOWHERE):
                step = Step(index, origin, plan.exits[way] + 0, earliest, latest, node.until, progress, False, toll)
                count = _enter_gaps(plan, query, step, count)
        return count
    may_reverse = query.may_reverse and is_placed and route.mine and node.step >= route.committed
    for way in range(6 if may_reverse else 3 if here.switch and is_placed else 1):
        place = _exit(plan, query, node, way) if is_placed else int(route.origin)
        if has_body and way >= 3:
            place = other_end(plan, query, index) if way == 3 else NOWHERE
        elif has_body and place != NOWHERE:
            place = exit_for_body(plan, index, place)
        if place == NOWHERE:
            continue
        step = Step(index, origin, place, earliest, latest, node.until, progress, False, 0.0)
        count = _enter_gaps(plan, query, step if way < 3 else _after_reversing(plan, query, step), count)
    return count


@lean
def _after_reversing(plan: Plan, query: Query, step: Step) -> Step:
    back, until = plan.places[step.origin].back + 0, NEVER  # Adding 0 widens it to the int64 that a Step holds.
    if plan.header[0].interlock and not query.alone:
        until = last_tick_in(plan, plan.places[back].section, plan.nodes[step.parent].enter - 1)
    earliest, progress = step.earliest + reversing_ticks(plan, query.route), progress_after(query.route, 0)
    return Step(step.parent, back, step.place, earliest, min(step.latest, until), until, progress, True, 0.0)


@lean
def _exit(plan: Plan, query: Query, node: Record, way: int) -> int:
    """Return the place reached by exit number `way`, or NOWHERE if that exit is missing, barred or a duplicate.

    Exits 0 to 2 are forward, left and right. Exits 3 to 5 are the same after reversing.
    """
    origin = node.place if way < 3 else plan.places[node.place].back
    if origin == NOWHERE:
        return NOWHERE
    here = at(plan.places, origin)
    place = here.forward if way % 3 == 0 else here.left if way % 3 == 1 else here.right
    if place == NOWHERE or (way % 3 and place == here.forward):
        return NOWHERE
    if here.switch and not query.route.mine:
        ordered = query.route.way_first + node.step + 1
        if ordered < query.route.way_end:
            return int(place) if place == plan.ways[ordered] else NOWHERE
        shortest = shortest_move(plan.places, plan.distances, plan.legs[node.leg].goal, origin)
        return int(place) if place == place_after(here, shortest) else NOWHERE
    return NOWHERE if at(plan.places, place).no_entry and not query.may_reverse else int(place)


@lean
def _exit_toll(plan: Plan, query: Query, node: Record, way: int, tick: int) -> float:
    """Return the toll for leaving a node on described lines by `plan.exits[way]`. It is infinite if that is barred.

    A train keeps to its quickest route unless track is closed, and takes a wrong line only if its own is.
    """
    block, place, leg = plan.blocks[node.place], plan.exits[way], plan.legs[node.leg]
    if block.end_exit - block.first_exit == 1:
        return 0.0
    distances, ordered = plan.distances[leg.goal], query.route.way_first + node.step + 1 + (not query.route.on_map)
    if ordered < query.route.way_end:
        return 0.0 if place == plan.ways[ordered] else np.inf
    detour = distances[place] + block.cost - distances[node.place]
    right_line = plan.blocks[place].instead_of
    if detour > 0 and block.is_platform and not (query.may_reverse or plan.header[0].has_closures):
        return np.inf
    if right_line != NOWHERE and not is_line_closed(plan, right_line, node.leg, tick):
        return np.inf
    toll = EXIT_TOLL * (way - block.first_exit) if way < block.unusual_exit else UNUSUAL_TOLL
    toll += SHORT_PLATFORM_TOLL * is_too_short(plan.blocks[place], leg)
    return float(toll + max(0, detour) * leg.pace)


@lean
def _enter_gaps(plan: Plan, query: Query, step: Step, count: int) -> int:
    """Append a node for each gap that a step can enter. Return the new number of nodes.

    Under the interlock, a gap gives a node for each interval in which the section is free of opposing trains.
    """
    route, node, slots, place = query.route, at(plan.nodes, step.parent), plan.slots, step.place
    leg, stop = node.leg, NOWHERE
    if leg < route.last_leg and plan.distances[plan.legs[leg].goal, place] == 0:
        leg, stop = leg + 1, leg
    cells = at(plan.distances[at(plan.legs, leg).goal], place)
    arrives = cells == 0 if leg == route.last_leg else plan.distances[plan.legs[route.last_leg].goal, place] == 0
    arrives &= leg == route.last_leg or not plan.header[0].is_described  # There, a train may pass its target.
    if (cells == UNREACHABLE and not query.may_reverse) or (arrives and leg < route.last_leg):
        return count
    if arrives:  # The journey ends here, so there is no halt.
        stop = NOWHERE
    ahead = (0 if query.may_reverse else least_ticks(route, cells)) + at(plan.leg_bounds, leg).rest
    resource, toll = at(plan.places, place).resource, np.float32(node.toll + at(plan.tolls, place) + step.toll)
    timeline, left = at(plan.timelines, resource), at(plan.places, node.place).resource
    if route.is_long:
        left = vacated_resource(plan, step.parent)
    enter = max(step.earliest, open_from(timeline))
    latest = min(step.latest, query.horizon - ahead, timeline.shuts if route.mine else NEVER)
    section, opposed, until = at(plan.places, place).section, NOWHERE, NEVER
    if section != NOWHERE and not query.alone:
        opposed, until = opposed_section(plan.places, step.origin, place), step.until
    release = release_after(plan, place, leg)
    gap = timeline.end if query.alone else gap_at(slots, timeline, enter)
    while query.pushing.reach and gap > timeline.first and at(slots, gap - 1).enter > node.order:
        if push_limit(plan, query.pushing, node, gap - 1) <= enter:
            break
        gap -= 1
    if 0 <= node.step < route.committed and not query.alone:
        if gap > timeline.first or (opposed != NOWHERE and empty_from(plan, opposed, plan.header[0].tick) > enter):
            return count
        latest = min(latest, enter)
    while gap <= timeline.end:
        follows = gap > timeline.first and not query.alone
        if follows:
            enter = max(enter, at(slots, gap - 1).leave)
        if opposed != NOWHERE and enter <= latest:
            enter = empty_from(plan, opposed, enter)
            until = last_tick_in(plan, section, enter)
        if enter > latest or enter >= NEVER or count == len(plan.nodes):
            break
        reopening = after_works(plan, step.origin, place, node.leg, enter) if len(plan.works) else enter
        if reopening > enter:
            enter = reopening
            continue
        new = at(plan.nodes, count)
        new.place, new.enter, new.progress, new.leg, new.stop = place, enter, step.progress, leg, stop
        leave = enter + 1 if arrives else cross(plan, route, new)[0]
        gap_end = at(slots, gap).enter if gap < timeline.end else NEVER
        swaps = follows and step.origin != NOWHERE and would_swap(at(slots, gap - 1), left, enter)
        new.order, new.cost, new.push, new.gap, new.arrives = enter, node.cost, node.push, gap, arrives
        fits = leave <= min(gap_end - release, until)
        if query.pushing.reach:
            fits = leave <= until and _push_from(plan, query, step, new, opposed, leave + release)
        if fits and not swaps and (not route.is_long or follow_step(plan, query, step, count, leave)):
            new.until, new.step, new.sibling = until, node.step + 1, _newest(plan, gap, count)
            new.step += skipped_steps(plan, step) if route.is_long else 0
            if not _is_dominated(plan, route, count):
                new.toll = toll
                new.parent, new.reversed, plan.newest[gap] = step.parent, step.reverses, count
                count += 1
        if opposed != NOWHERE and until < gap_end - 1:
            enter = until + 1
        else:
            gap += 1
    return count


@lean
def _push_from(plan: Plan, query: Query, step: Step, new: Record, opposed: int, released: int) -> bool:
    """Set a new node's `order`, and pay for what the step pushes. Return whether the step is allowed.

    `released` is the first tick at which the next train could follow it into its place.
    """
    node, timeline = at(plan.nodes, step.parent), at(plan.timelines, at(plan.places, new.place).resource)
    if opposed == NOWHERE:  # Opposing trains are never pushed directly.
        before = cleared(plan.visits, at(plan.slots, new.gap - 1).visit) if new.gap > timeline.first else 0
        new.order = max(node.order, before)
    if step.origin != NOWHERE and node.gap < at(plan.timelines, at(plan.places, node.place).resource).end:
        left = new.enter + release_after(plan, node.place, node.leg)
        if left > at(plan.slots, node.gap).enter:
            if new.order >= at(plan.slots, node.gap).enter:
                return False
            pay_for_push(plan, query.pushing, new, node.gap, left)
    if new.gap < timeline.end and released > at(plan.slots, new.gap).enter:
        if new.order >= at(plan.slots, new.gap).enter or released > push_limit(plan, query.pushing, new, new.gap):
            return False
        pay_for_push(plan, query.pushing, new, new.gap, released)
    return bool(new.cost <= query.pushing.budget)


@lean
def _newest(plan: Plan, gap: int, count: int) -> int:
    """Return this search's last node in a gap, or NOWHERE. The table is never cleared, so entries are verified."""
    index = plan.newest[gap]
    return int(index) if 0 < index < count and at(plan.nodes, index).gap == gap else NOWHERE


@lean
def _is_dominated(plan: Plan, route: Record, new_index: int) -> bool:
    """Return whether an existing node for the same state enters no later, may stay no less long and costs no more.

    An ordered path may pass a place twice, so there each pass is a state of its own.
    """
    new, is_ordered = at(plan.nodes, new_index), route.way_end > 0
    index = new.sibling
    while index != NOWHERE:
        node = at(plan.nodes, index)
        is_same = node.place == new.place and node.leg == new.leg and (node.step == new.step or not is_ordered)
        is_as_good = is_same and node.enter <= new.enter and node.until >= new.until and node.cost <= new.cost
        if is_as_good and (not route.is_long or has_body_as_good(plan, index, new_index)):
            return True
        index = node.sibling
    return False


@lean
def _write_route(plan: Plan, train: int, found: int, alone: bool, pushes: bool) -> int:
    """Write the route that ends at node `found` into `plan.found`. Return its length, or 0 if it does not fit.

    On a drawn map, the waits of a train that has not departed are moved off the map where possible, since it blocks
    nobody there.
    """
    route, nodes = plan.routes[train], plan.nodes
    length, first_call, index = int(route.on_map), found, found
    while index > 0:
        length += 1
        first_call = index if nodes[index].stop != NOWHERE else first_call
        first_call = nodes[index].parent if nodes[index].reversed else first_call
        index = nodes[index].parent
    if length > len(plan.found):
        return 0

    index, leave, reverses, defer = found, nodes[found].enter + 1, False, False
    if plan.header[0].is_routed:
        leave = NEVER
    may_defer = not (route.on_map or alone or plan.header[0].is_described)
    for step in range(length - 1, -1, -1):
        node, visit = nodes[index], plan.found[step]
        visit.place, visit.resource, visit.stop = node.place, plan.places[node.place].resource, node.stop
        visit.enter, visit.leave, visit.reverses, visit.train = node.enter, leave, reverses, train
        visit.release, visit.order = release_after(plan, node.place, node.leg), node.order
        visit.leg, visit.progress = node.leg, node.progress
        if defer:
            ticks = ticks_in_cell(route, node.progress) * slowness_at(plan, route, visit.resource)
            visit.enter = max(node.enter, leave - ticks)
        if may_defer and step > 0 and (defer or index == first_call):
            before = nodes[node.parent]
            visit.enter = min(visit.enter, before.until)
            if before.gap < plan.timelines[plan.places[before.place].resource].end:
                visit.enter = min(visit.enter, max(node.enter, plan.slots[before.gap].enter - plan.header[0].headway))
        if may_defer and step > 0 and route.is_long:
            visit.enter = min(visit.enter, max(node.enter, unpushed_limit(plan, node.parent)))
        if not pushes:
            visit.order = visit.enter
        defer = defer or (may_defer and index == first_call)
        index, leave, reverses = node.parent, visit.enter, node.reversed
    return length
