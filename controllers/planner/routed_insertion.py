"""Prioritized planning on a routed railway, where trains that start on the line can shut each other in."""

from collections import Counter
from collections.abc import Collection, Iterable
from random import Random

import numpy as np

from emurail.rail import NEVER

from .plan_arrays import minimal_route_of, retime, route_of, with_room
from .propagation import begin_change, place, propagate, withdraw
from .queries import Pushing
from .records import Plan
from .reservations import cancel, reserve
from .safe_interval_search import search
from .travel_times import FAR_OFF, SUBTICKS

FIRST_REACH = 3600 * SUBTICKS  # How far a train pushes others, unless it finds no route that way.
MOST_FAILURES = 20  # A train that has found no route so often is parked, or left off the line.
INSISTING_WEIGHT = 1e-6  # On the pushes of a train that the planner does not control, and that will not make way.


def insert_all(plan: Plan, unrouted: Iterable[int], given_up: Collection[int], rng: Random) -> Plan:
    """Route these trains, which have no reservations, one at a time. Return the plan to go on with.

    If one finds no route they are routed again, and it comes earlier. So are all other trains, unless it had been
    `given_up` before.
    """
    order, failures, parked = _in_order(plan, unrouted), Counter[int](), set[int]()
    while True:
        plan = _hold_places(plan, order, parked)
        for train in order:
            plan = with_room(plan)
            if train not in parked and not _insert(plan, train):
                break
        else:
            return plan
        position, active = order.index(train), np.flatnonzero(plan.routes["active"]).tolist()
        if train not in given_up and len(order) < len(active):
            order, position = _in_order(plan, active), len(active)
        failures[train] += 1
        if failures[train] >= MOST_FAILURES or parked.issuperset(order[:position]):
            parked.add(train)
        order.remove(train)
        order.insert(rng.randrange(position + 1) // 2 if failures[train] > 1 else 0, train)


def _in_order(plan: Plan, trains: Iterable[int]) -> list[int]:
    """First come the trains that hold resources, then those of others, and then the rest by when they can set out."""

    def key(train: int) -> tuple[bool, bool, int, int]:
        route = plan.routes[train]
        operation, block = plan.operations[route["origin"]], plan.blocks[route["origin"]]
        following = plan.operations["earliest"][plan.exits[block["first_exit"] : block["end_exit"]]]
        is_on_line = route["on_map"] and operation["first_use"] < operation["end_use"]
        return not is_on_line, bool(route["mine"]), int(following.min(initial=NEVER)), train

    return sorted(trains, key=key)


def _hold_places(plan: Plan, trains: list[int], parked: set[int]) -> Plan:
    """Give each of some trains a route that only holds its present operation."""
    for train in trains:
        cancel(plan, train)
    for train in trains:
        plan = with_room(plan)
        reserve(plan, train, minimal_route_of(plan, train, train in parked))
    retime(plan)
    return plan


def _insert(plan: Plan, train: int) -> bool:
    """Give a train its cheapest route, pushing others if that pays. Return whether it has one."""
    held = route_of(plan, train).copy()
    begin_change(plan)
    withdraw(plan, train)
    propagate(plan)
    weight = 1.0 if plan.routes["mine"][train] else INSISTING_WEIGHT
    for reach in (FIRST_REACH, FAR_OFF):
        if length := search(plan, train, 0, NEVER, False, False, Pushing(reach, np.inf, weight)):
            plan.routes["changed"][train] = True
            return place(plan, train, plan.found[:length])
    reserve(plan, train, held)
    return False
