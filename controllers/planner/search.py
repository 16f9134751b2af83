"""Safe-interval path planning: an early way for one train through the gaps that the others leave."""

from typing import NamedTuple

import numpy as np

from emurail.rail import (
    NEVER,
    NOWHERE,
    UNREACHABLE,
    Record,
    at,
    compiled,
    lean,
    opposed_section,
    place_after,
    pop,
    push,
    shortest_move,
)

from .interlock import empty_from, last_tick_in
from .records import Plan
from .reservations import would_swap
from .slots import gap_at
from .timing import (
    earliest_arrival,
    earliest_leave,
    least_ticks,
    progress_after,
    reversing_ticks,
    slowness_at,
    ticks_in_cell,
)

HASTE = 1.2  # By how much the way that is left is overrated. A good route is then found far sooner than the best.


class Query(NamedTuple):
    """What one search is for."""

    route: Record
    ready: int
    horizon: int  # The last tick at which it may arrive.
    alone: bool  # The other trains' visits are no obstacle.
    may_reverse: bool


class Step(NamedTuple):
    """A move from a node into the next place."""

    parent: int
    origin: int  # The place that it leaves: the parent's, the one back from there, or NOWHERE from off the map.
    place: int
    earliest: int
    latest: int
    until: int  # As the node's, if it stays in its section.
    progress: int
    reverses: bool


@compiled
def search(plan: Plan, train: int, delay: int, horizon: int, alone: bool, may_reverse: bool) -> int:
    """Write a route into `found` for a train that has none booked, and return its length; 0 if there is none.

    It is A* over (place, leg, gap), by arrival and tolls. Someone else's train keeps to its shortest or ordered way.
    """
    route = plan.routes[train]
    earliest_arrival(plan, train)
    found = _explore(plan, Query(route, route.ready + delay, horizon, alone, may_reverse))
    return 0 if found == NOWHERE else _write_route(plan, train, found, alone)


@lean
def _explore(plan: Plan, quest: Query) -> int:
    # Node 0 is where the train is now. Off the map that is no place, and the origin is its one exit.
    route, root = quest.route, plan.nodes[0]
    root.place, root.enter, root.leg, root.stop = route.origin, plan.terms[0].tick, route.leg, NOWHERE
    root.parent, root.toll, root.gap = NOWHERE, 0, plan.books[plan.places[route.origin].resource].first
    root.step, root.until = route.on_map - 1, NEVER
    if route.on_map and plan.terms[0].interlock and not quest.alone:
        root.until = last_tick_in(plan, plan.places[route.origin].section, root.enter)
    if route.on_map and route.leg < route.last_leg and plan.distances[plan.legs[route.leg].goal, route.origin] == 0:
        root.leg, root.stop = route.leg + 1, route.leg
    to_target = plan.distances[plan.legs[route.last_leg].goal]
    index, count, queued = 0, 1, 0
    while index == 0 or at(to_target, at(plan.nodes, index).place):
        first, count = count, _expand(plan, quest, index, count)
        # Along a free line the one successor is the best of all, and need not go through the queue.
        index, least = NOWHERE, plan.queue[0].key if queued else np.inf
        for new in range(first, count):
            key = _key(plan, quest, at(plan.nodes, new))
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
    plan.terms[0].steps += count
    return index


@lean
def _key(plan: Plan, quest: Query, node: Record) -> float:
    guides, back = plan.guides[at(plan.legs, node.leg).goal], at(plan.places, node.place).back
    guide = at(guides, node.place)
    if quest.may_reverse and back != NOWHERE:
        guide = min(guide, at(guides, back) + plan.terms[0].reversing / quest.route.pace)
    if guide == np.inf:  # It will have to reverse further on.
        guide = len(plan.found)
    ahead, stage = guide * quest.route.pace, at(plan.stages, node.leg)
    arrival = max(node.enter + ahead + stage.rest, stage.floor) - plan.terms[0].tick
    return float(arrival + node.toll * quest.route.pace + HASTE * (ahead + stage.rest))


@lean
def _expand(plan: Plan, quest: Query, index: int, count: int) -> int:
    """Make a node's successors from `count` on. Returns their end."""
    route, node = quest.route, at(plan.nodes, index)
    here = at(plan.places, node.place)
    is_placed = route.on_map or index > 0
    earliest, progress, latest = quest.ready, route.progress, node.until
    if index:
        earliest = earliest_leave(
            plan, route, node.enter, ticks_in_cell(route, node.progress), here.resource, node.stop
        )
        progress = progress_after(route, node.progress)
    if is_placed and not quest.alone and node.gap < at(plan.books, here.resource).end:
        latest = min(latest, at(plan.slots, node.gap).enter - plan.terms[0].headway)
    may_reverse = quest.may_reverse and is_placed and route.mine and node.step >= route.committed
    for way in range(6 if may_reverse else 3 if here.switch and is_placed else 1):
        place = _exit(plan, quest, node, way) if is_placed else int(route.origin)
        if place == NOWHERE:
            continue
        origin = int(node.place) if is_placed else NOWHERE
        step = Step(index, origin, place, earliest, latest, node.until, progress, False)
        count = _enter_gaps(plan, quest, step if way < 3 else _after_reversing(plan, quest, step), count)
    return count


@lean
def _after_reversing(plan: Plan, quest: Query, step: Step) -> Step:
    back, until = plan.places[step.origin].back + 0, NEVER  # Adding 0 widens it to the int64 that a Step holds.
    if plan.terms[0].interlock and not quest.alone:
        until = last_tick_in(plan, plan.places[back].section, plan.nodes[step.parent].enter - 1)
    earliest, progress = step.earliest + reversing_ticks(plan, quest.route), progress_after(quest.route, 0)
    return Step(step.parent, back, step.place, earliest, min(step.latest, until), until, progress, True)


@lean
def _exit(plan: Plan, quest: Query, node: Record, way: int) -> int:
    """Forward, left and right; then the same after reversing. NOWHERE for one that is not open, or is another."""
    origin = node.place if way < 3 else plan.places[node.place].back
    if origin == NOWHERE:
        return NOWHERE
    here = at(plan.places, origin)
    place = here.forward if way % 3 == 0 else here.left if way % 3 == 1 else here.right
    if place == NOWHERE or (way % 3 and place == here.forward):
        return NOWHERE
    if here.switch and not quest.route.mine:
        ordered = quest.route.way_first + node.step + 1
        if ordered < quest.route.way_end:
            return int(place) if place == plan.ways[ordered] else NOWHERE
        shortest = shortest_move(plan.places, plan.distances, plan.legs[node.leg].goal, origin)
        return int(place) if place == place_after(here, shortest) else NOWHERE
    return NOWHERE if at(plan.places, place).no_entry and not quest.may_reverse else int(place)


@lean
def _enter_gaps(plan: Plan, quest: Query, step: Step, count: int) -> int:
    """Make a node for each gap that a step can enter, and under the interlock for each free spell of its section."""
    route, node, slots, place = quest.route, at(plan.nodes, step.parent), plan.slots, step.place
    leg, stop = node.leg, NOWHERE
    if leg < route.last_leg and plan.distances[plan.legs[leg].goal, place] == 0:
        leg, stop = leg + 1, leg
    cells = at(plan.distances[at(plan.legs, leg).goal], place)
    arrives = cells == 0 if leg == route.last_leg else plan.distances[plan.legs[route.last_leg].goal, place] == 0
    if (cells == UNREACHABLE and not quest.may_reverse) or (arrives and leg < route.last_leg):
        return count
    if arrives:  # The journey ends here, so there is no halt.
        stop = NOWHERE
    ahead = (0 if quest.may_reverse else least_ticks(route, cells)) + at(plan.stages, leg).rest
    resource, toll = at(plan.places, place).resource, np.float32(node.toll + at(plan.tolls, place))
    book, left = at(plan.books, resource), at(plan.places, node.place).resource
    enter = max(step.earliest, book.opens)
    latest = min(step.latest, quest.horizon - ahead, book.shuts if route.mine else NEVER)
    section, opposed, until = at(plan.places, place).section, NOWHERE, NEVER
    if section != NOWHERE and not quest.alone:
        opposed, until = opposed_section(plan.places, step.origin, place), step.until
    gap = book.end if quest.alone else gap_at(slots, book, enter)
    if 0 <= node.step < route.committed and not quest.alone:
        if gap > book.first or (opposed != NOWHERE and empty_from(plan, opposed, plan.terms[0].tick) > enter):
            return count
        latest = min(latest, enter)
    while gap <= book.end:
        follows = gap > book.first and not quest.alone
        if follows:
            enter = max(enter, at(slots, gap - 1).leave)
        if opposed != NOWHERE and enter <= latest:
            enter = empty_from(plan, opposed, enter)
            until = last_tick_in(plan, section, enter)
        if enter > latest or enter >= NEVER or count == len(plan.nodes):
            break
        ticks = ticks_in_cell(route, step.progress)
        leave = enter + 1 if arrives else earliest_leave(plan, route, enter, ticks, resource, stop)
        gap_end = at(slots, gap).enter if gap < book.end else NEVER
        swaps = follows and step.origin != NOWHERE and would_swap(at(slots, gap - 1), left, enter)
        if leave <= min(gap_end - plan.terms[0].headway, until) and not swaps:
            new = at(plan.nodes, count)
            new.place, new.enter, new.until, new.leg, new.gap = place, enter, until, leg, gap
            new.step, new.sibling = node.step + 1, _newest(plan, gap, count)
            if not _is_outdone(plan, new, route.way_end > 0):
                new.stop, new.toll, new.progress = stop, toll, step.progress
                new.parent, new.reversed, plan.newest[gap] = step.parent, step.reverses, count
                count += 1
        if opposed != NOWHERE and until < gap_end - 1:
            enter = until + 1
        else:
            gap += 1
    return count


@lean
def _newest(plan: Plan, gap: int, count: int) -> int:
    """The table is never cleared, so an entry counts only if its node bears it out."""
    index = plan.newest[gap]
    return int(index) if 0 < index < count and at(plan.nodes, index).gap == gap else NOWHERE


@lean
def _is_outdone(plan: Plan, new: Record, is_ordered: bool) -> bool:
    """An ordered way may pass a place twice, and each pass counts by itself."""
    index = new.sibling
    while index != NOWHERE:
        node = at(plan.nodes, index)
        is_same = node.place == new.place and node.leg == new.leg and (node.step == new.step or not is_ordered)
        if is_same and node.enter <= new.enter and node.until >= new.until:
            return True
        index = node.sibling
    return False


@lean
def _write_route(plan: Plan, train: int, found: int, alone: bool) -> int:
    """A train that has not left does its waiting off the map where it can, and there it is in nobody's way."""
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
    for step in range(length - 1, -1, -1):
        node, visit = nodes[index], plan.found[step]
        visit.place, visit.resource, visit.stop = node.place, plan.places[node.place].resource, node.stop
        visit.enter, visit.leave, visit.reverses, visit.train = node.enter, leave, reverses, train
        if defer and not alone:
            ticks = ticks_in_cell(route, node.progress) * slowness_at(plan, route, visit.resource)
            visit.enter = max(node.enter, leave - ticks)
        if not (route.on_map or alone) and step > 0 and (defer or index == first_call):
            before = nodes[node.parent]
            visit.enter = min(visit.enter, before.until)
            if before.gap < plan.books[plan.places[before.place].resource].end:
                visit.enter = min(visit.enter, plan.slots[before.gap].enter - plan.terms[0].headway)
        defer = defer or (index == first_call and not route.on_map)
        index, leave, reverses = node.parent, visit.enter, node.reversed
    return length
