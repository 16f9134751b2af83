"""Tolls that sort opposing traffic onto separate tracks.

A train that takes the earliest way runs on whichever track is free, and so closes it to the other direction for as
long as it is there. Here each goal's trains in turn take the cheapest way, where it costs to go against the others.
"""

import numpy as np

from emurail.rail import NOWHERE, UNREACHABLE, Floats, Integers, Records, compiled, lean

from .records import Plan

ROUNDS = 3


def entrances_of(places: Records) -> tuple[Integers, Integers]:
    """The places that lead to place `p` are `before[bounds[p] : bounds[p + 1]]`."""
    after = np.stack([places[move] for move in ("left", "forward", "right")], axis=1).astype(np.int64)
    is_way = (after != NOWHERE) & ~places["no_entry"][after]
    ways = np.unique((after * len(places) + np.arange(len(places))[:, None])[is_way])
    return ways % len(places), np.searchsorted(ways // len(places), np.arange(len(places) + 1))


@compiled
def set_tolls(plan: Plan, before: Integers, bounds: Integers) -> None:
    flows, onward = np.zeros(len(plan.places)), np.zeros(len(plan.places), np.int32)
    taken = np.zeros((len(plan.routes), plan.terms[0].stride), np.int32)
    lengths = np.zeros(len(plan.routes), np.int64)
    goals = np.array([plan.legs[route.last_leg].goal if route.active else NOWHERE for route in plan.routes])
    tune = plan.terms[0].tune
    for turn in range(int(tune[2]) * len(plan.guides)):
        goal = turn % len(plan.guides)
        trains = np.flatnonzero(goals == goal)
        for train in trains:
            _add_flow(plan, flows, taken[train, : lengths[train]], -plan.routes[train].pace)
        if len(trains):
            measure(plan, before, bounds, goal, onward)
        for train in trains:
            place, lengths[train] = plan.routes[train].origin, 0
            while plan.distances[goal, place] % UNREACHABLE and lengths[train] < taken.shape[1]:
                taken[train, lengths[train]], place = place, onward[place]
                lengths[train] += 1
            _add_flow(plan, flows, taken[train, : lengths[train]], plan.routes[train].pace)


@lean
def _add_flow(plan: Plan, flows: Floats, route: Integers, weight: int) -> None:
    tune = plan.terms[0].tune
    for place in route:
        flows[place] += weight
        back = plan.places[place].back
        if back != NOWHERE:
            both = flows[place] + flows[back] + tune[1]
            plan.tolls[place], plan.tolls[back] = tune[0] * flows[back] / both, tune[0] * flows[place] / both


@compiled
def measure(plan: Plan, before: Integers, bounds: Integers, goal: int, onward: Integers) -> None:
    """Fill in one goal's guide, and where the cheapest way leads from each place. Tolls are small, so this is a
    search by breadth that goes over a place again if it finds a cheaper way."""
    guide, count = plan.guides[goal], len(plan.places)
    waiting, is_waiting = np.empty(count + 1, np.int32), plan.distances[goal] == 0
    head = tail = 0
    for place in range(count):
        guide[place] = 0 if is_waiting[place] else np.inf
        waiting[tail] = place
        tail += is_waiting[place]
    while head != tail:
        place, head = waiting[head], (head + 1) % len(waiting)
        is_waiting[place] = False
        cost = np.float32(guide[place] + 1 + plan.tolls[place])
        for index in range(bounds[place], bounds[place + 1]):
            earlier = before[index]
            if cost < guide[earlier]:
                guide[earlier], onward[earlier] = cost, place
                if not is_waiting[earlier]:
                    waiting[tail], tail, is_waiting[earlier] = earlier, (tail + 1) % len(waiting), True
