"""Choosing the trains that annealing reroutes together: those that follow each other closely on some resource."""

import math

from emurail.rail import NOWHERE, Integers, lean, subroutine

from .random_numbers import uniform
from .records import Plan
from .reservations import LARGEST_GROUP, slot_of, timeline_of, train_in, uses_of
from .travel_times import SUBTICKS

MEAN_GROUP = 2.5
CLOSE_TICKS = 60  # Two visits that are so far apart are drawn a quarter as often as two that nearly touch.
WAITING_WEIGHT = 4.0  # Of two visits of which one waits for the other.
OTHER_TRACK_SHARE = 0.4  # Of the groups: those whose first train has to take another track,
SAME_ROUTE_SHARE = 0.7  # and of those, the ones in which it keeps the rest of its route.
NEAR_VISITS = 3


@subroutine
def draw_encounter(plan: Plan, train: int) -> tuple[int, int]:
    """Draw one of a train's visits, and another train's that is next to it on a resource. Both may be NOWHERE."""
    route, picked, total = plan.routes[train], (NOWHERE, NOWHERE), 0.0
    for index in range(route.first, route.end):
        visit = plan.visits[index]
        for use in uses_of(plan, visit.place):
            timeline, own = timeline_of(plan, visit, use), slot_of(plan, index, use)
            for slot in range(max(own - 1, timeline.first), min(own + 2, timeline.end)):
                if train_in(plan, slot) != train and _is_free_to_reroute(plan, train_in(plan, slot)):
                    apart = (plan.slots[max(slot, own)].enter - plan.slots[min(slot, own)].leave) / SUBTICKS
                    weight = WAITING_WEIGHT if apart <= 0 else 1 / (1 + apart / CLOSE_TICKS) ** 2
                    total += weight
                    picked = (index, plan.slots[slot].visit + 0) if uniform(plan.header) * total < weight else picked
    plan.header[0].steps += (route.end - route.first) // 4
    return picked


@lean
def _is_free_to_reroute(plan: Plan, train: int) -> bool:
    return bool(plan.routes[train].mine and not plan.routes[train].parked)


@lean
def _force_other_track(plan: Plan, index: int) -> None:
    """Make a train's next search choose differently just before or after a visit. The caller clears `plan.forced`."""
    route = plan.routes[plan.visits[index].train]
    if uniform(plan.header) < SAME_ROUTE_SHARE:
        for step in range(route.first, route.end - 1):
            plan.forced[plan.visits[step].place] = plan.visits[step + 1].place
    start = min(route.end - 2, index + int((2 * uniform(plan.header) - 1) * NEAR_VISITS))
    for step in range(start, route.first - 1, -1):
        place = plan.visits[step].place
        first, last = plan.blocks[place].first_exit, plan.blocks[place].end_exit - 1
        if first < last:
            other = plan.exits[first + int(uniform(plan.header) * (last - first))]
            plan.forced[place] = plan.exits[last] if other == plan.visits[step + 1].place else other
            break


@lean
def choose_group(plan: Plan, train: int, group: Integers) -> int:
    """Fill `group` with a train and some around it, in routing order. Return the group's size.

    The first to be routed takes the best track, though that may be better left to a later one. So at times two trains
    that meet begin the group, and the first has to take another track there.
    """
    most = min(LARGEST_GROUP, 1 + int(-MEAN_GROUP * math.log(1 - uniform(plan.header))))
    group[0], size, keeps_first = train, 1, uniform(plan.header) < 0.5
    if uniform(plan.header) < OTHER_TRACK_SHARE:
        one, other = draw_encounter(plan, train)
        one, other = (one, other) if uniform(plan.header) < 0.5 else (other, one)
        if one != NOWHERE:
            group[0], group[1], size, keeps_first = plan.visits[one].train, plan.visits[other].train, 2, True
            _force_other_track(plan, one)
    for _ in range(2 * (most - size)):
        if size < most:
            size = _add_neighbour(plan, train, group, size)
    for index in range(size - 1, int(keeps_first), -1):
        swapped = keeps_first + int(uniform(plan.header) * (index - keeps_first + 1))
        group[index], group[swapped] = group[swapped], group[index]
    return size


@lean
def _add_neighbour(plan: Plan, train: int, group: Integers, size: int) -> int:
    """Add a train that meets `train` or another member, unless it is a member already. Return the group's size."""
    visit = draw_encounter(plan, group[int(uniform(plan.header) * size)] if uniform(plan.header) < 0.5 else train)[1]
    if visit == NOWHERE:
        return size
    for member in group[:size]:
        if member == plan.visits[visit].train:
            return size
    group[size] = plan.visits[visit].train
    return size + 1
