"""Simulated annealing over LNS, for a routed railway, where the whole plan has to be good before the first tick.

A worse plan is sometimes kept, the more often the higher the *temperature*. That falls to 0 over a *round*. Each round
starts from the best plan so far.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from emurail.rail import NEVER, NOWHERE, Integers, Records, lean, record_of, subroutine

from .costs import cost_of_operations, total_cost
from .lns import Group, compute_costs, empty_group, reroute, uniform
from .plan_arrays import with_room
from .propagation import added_cost
from .queries import NO_PUSHING
from .records import Plan
from .reservations import (
    LARGEST_GROUP,
    cancel,
    has_room,
    reserve,
    slot_of,
    timeline_of,
    train_in,
    uses_of,
)
from .safe_interval_search import search
from .travel_times import SUBTICKS

STAGES = 20  # Of one round, each with a temperature of its own.
HEATS = [1, 10, 3, 30]
STEPS_A_TRAIN = 200_000  # In a round.
BEST_VISIT = record_of(place=np.int32, enter=np.int64)


class Best(NamedTuple):
    """The best plan so far."""

    visits: Records  # `[train, step]`
    lengths: Integers
    excess: Records  # One number: by how much the present plan costs more.


def anneal(plan: Plan, steps: int, progress: Callable[[float], None]) -> Plan:
    """Search for `steps` steps, or until every train costs its least. Return the best plan that was met."""
    group, first = empty_group(plan), int(plan.header["steps"][0])
    best = Best(
        np.zeros((len(plan.routes), len(plan.found)), BEST_VISIT), np.zeros(len(plan.routes), np.int64), np.zeros(1)
    )
    compute_costs(plan)
    _compute_least_costs(plan)
    plan.routes["is_best"] = False
    _keep_best(plan, best)
    rounds = max(1, int(steps // (plan.tune[10] or STEPS_A_TRAIN) // max(1, int(plan.routes["active"].sum()))))
    for stage in range(rounds * STAGES):
        gains = plan.routes["cost"] - plan.routes["least_cost"]
        if not gains.any():
            break
        if stage % STAGES < 2:
            scale = float(np.mean(gains[gains > 0]))
        left = 1 - (stage % STAGES + 1) / STAGES
        end = first + steps * (stage + 1) // (rounds * STAGES)
        while plan.header["steps"][0] < end:
            plan = with_room(plan)
            if not _anneal(
                plan, group, best, end, plan.tune[6] * HEATS[stage // STAGES % len(HEATS)] * scale * left**2
            ):
                break
        if not left and best.excess[0] > 0 and not plan.tune[11]:
            plan = _restored(plan, best)
        if plan.tune[19] and not left:
            print("   round", total_cost(plan), best.excess[0], scale)
        progress((stage + 1) / (rounds * STAGES))
    progress(1)
    return _restored(plan, best) if best.excess[0] > 0 else plan


def _compute_least_costs(plan: Plan) -> None:
    for train in np.flatnonzero(plan.routes["cost"]).tolist():
        route, way = plan.routes[train], plan.found[: search(plan, train, 0, NEVER, True, False, NO_PUSHING)]
        route["least_cost"] = min(route["cost"], cost_of_operations(plan, route, way) if len(way) else np.inf)


@subroutine
def _keep_best(plan: Plan, best: Best) -> None:
    best.excess[0] = 0
    for train in range(len(plan.routes)):
        route = plan.routes[train]
        if not route.is_best:
            route.is_best, best.lengths[train] = True, route.end - route.first
            for step in range(route.end - route.first):
                kept, visit = best.visits[train, step], plan.visits[route.first + step]
                kept.place, kept.enter = visit.place, visit.enter


def _restored(plan: Plan, best: Best) -> Plan:
    changed = np.flatnonzero(~plan.routes["is_best"] & ~plan.routes["parked"]).tolist()
    for train in changed:
        cancel(plan, train)
    for train in changed:
        plan, kept = with_room(plan), best.visits[train, : best.lengths[train]]
        route = np.zeros(len(kept), plan.found.dtype)
        route["place"], route["enter"], route["leave"] = (
            kept["place"],
            kept["enter"],
            [*kept["enter"][1:], NEVER][: len(kept)],
        )
        route["train"], route["stop"], route["resource"] = train, NOWHERE, plan.places["resource"][kept["place"]]
        reserve(plan, train, route)
    plan.routes["is_best"], best.excess[0] = True, 0
    least_costs = plan.routes["least_cost"].copy()
    compute_costs(plan)
    plan.routes["least_cost"] = least_costs
    return plan


@subroutine
def _anneal(plan: Plan, group: Group, best: Best, end: int, temperature: float) -> bool:
    """Search until the step count reaches `end` or the arrays must grow. Return False if no train can do better."""
    header = plan.header[0]
    while header.steps < end and has_room(plan):
        train = _pick_train(plan)
        if train == NOWHERE:
            return False
        header.steps += 10 + len(plan.routes) // 16
        size = _choose_group(plan, train, group.trains)
        allowance = -temperature * math.log(1 - uniform(plan.header))
        reach = plan.tune[4] / plan.tune[15] ** uniform(plan.header)
        weight = plan.tune[16] * plan.tune[17] ** uniform(plan.header)
        is_kept = reroute(plan, group, size, NOWHERE, allowance, int(reach) * SUBTICKS, weight)
        for visit in group.routes[0, : group.lengths[0]]:
            plan.forced[visit.place] = NOWHERE
        if is_kept:
            best.excess[0] += added_cost(plan)
            if best.excess[0] < 0:
                _keep_best(plan, best)
    return True


@lean
def _pick_train(plan: Plan) -> int:
    """Draw a train that costs more than it would alone, or NOWHERE. The more that is, the likelier it is drawn."""
    total = 0.0
    for route in plan.routes:
        total += math.sqrt(max(0.0, route.cost - route.least_cost))
    drawn = total * uniform(plan.header)
    for train in range(len(plan.routes) if total else 0):
        drawn -= math.sqrt(max(0.0, plan.routes[train].cost - plan.routes[train].least_cost))
        if drawn < 0:
            return train
    return NOWHERE


@lean
def _draw_encounter(plan: Plan, train: int) -> tuple[int, int]:
    """Draw one of a train's visits, and another train's that is next to it on a resource. Both may be NOWHERE.

    The closer the two are, the likelier they are drawn, and most of all if one waits for the other.
    """
    route, picked, total = plan.routes[train], (NOWHERE, NOWHERE), 0.0
    for index in range(route.first, route.end):
        visit = plan.visits[index]
        for use in uses_of(plan, visit.place):
            timeline, own = timeline_of(plan, visit, use), slot_of(plan, index, use)
            for slot in range(max(own - 1, timeline.first), min(own + 2, timeline.end)):
                if train_in(plan, slot) != train and not plan.routes[train_in(plan, slot)].parked:
                    apart = (plan.slots[max(slot, own)].enter - plan.slots[min(slot, own)].leave) / SUBTICKS
                    weight = plan.tune[13] + 1 if apart <= 0 else 1 / (1 + apart / plan.tune[12]) ** 2
                    total += weight
                    picked = (index, plan.slots[slot].visit + 0) if uniform(plan.header) * total < weight else picked
    plan.header[0].steps += (route.end - route.first) // 4
    return picked


@lean
def _force_other_track(plan: Plan, index: int) -> None:
    """Make a train's next search choose differently just before or after a visit. Mostly, keep its other choices."""
    route = plan.routes[plan.visits[index].train]
    for step in range(route.first, route.end - 1 if uniform(plan.header) < plan.tune[2] else 0):
        plan.forced[plan.visits[step].place] = plan.visits[step + 1].place
    start = min(route.end - 2, index + int((uniform(plan.header) - 0.5) * plan.tune[3]))
    for step in range(start, route.first - 1, -1):
        place = plan.visits[step].place
        first, last = plan.blocks[place].first_exit, plan.blocks[place].end_exit - 1
        if first < last:
            other = plan.exits[first + int(uniform(plan.header) * (last - first))]
            plan.forced[place] = plan.exits[last] if other == plan.visits[step + 1].place else other
            break


@lean
def _choose_group(plan: Plan, train: int, group: Integers) -> int:
    """Fill `group` with a train and some around it, in routing order. Return the group's size.

    The first to be routed takes the best track, though it may be better left to a later one. So at times two trains
    that meet begin the group, and the first is barred from the track that it has there.
    """
    most = min(LARGEST_GROUP, 1 + int(-plan.tune[5] * math.log(1 - uniform(plan.header))))
    group[0], size, fixed = train, 1, int(uniform(plan.header) < 0.5)
    if uniform(plan.header) < plan.tune[14]:
        one, other = _draw_encounter(plan, train)
        one, other = (one, other) if uniform(plan.header) < 0.5 else (other, one)
        if one != NOWHERE:
            group[0], group[1], size, fixed = plan.visits[one].train, plan.visits[other].train, 2, 1
            _force_other_track(plan, one)
    for _ in range(2 * (most - size)):
        if size < most:
            member = group[int(uniform(plan.header) * size)] if uniform(plan.header) < 0.5 else train
            met = _draw_encounter(plan, member)[1]
            is_new = met != NOWHERE
            for member in group[:size]:
                is_new = is_new and member != plan.visits[met].train
            if is_new:
                group[size], size = plan.visits[met].train, size + 1
    for index in range(size - 1, fixed, -1):
        other = fixed + int(uniform(plan.header) * (index - fixed + 1))
        group[index], group[other] = group[other], group[index]
    return size
