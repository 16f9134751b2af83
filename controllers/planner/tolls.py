"""Tolls that sort opposing traffic onto separate tracks.

A train that takes the earliest way runs on whichever track is free, and so closes it to the other direction for as
long as it is there. Here each goal's trains in turn take the cheapest way, where it costs to go against the others.
"""

import numpy as np

from emurail.rail import NOWHERE, UNREACHABLE, Floats, Integers, lean

from .records import Plan

ROUNDS = 2
TOLL = 3  # The most that a cell can cost beside itself, in cells.
LIGHT_TRAFFIC = 10  # The flow against a train that brings half the toll. A train's flow is its pace.


class Tolls:
    def __init__(self, plan: Plan) -> None:
        self.plan, places, count = plan, plan.places, len(plan.places)
        after = np.stack([places[move] for move in ("left", "forward", "right")], axis=1).astype(np.int64)
        ways = np.unique((after * count + np.arange(count)[:, None])[(after != NOWHERE) & ~places["no_entry"][after]])
        # The places that lead to place p are before[bounds[p] : bounds[p + 1]].
        self._before, self._bounds = ways % count, np.searchsorted(ways // count, np.arange(count + 1))
        self._onward, self._waiting = np.zeros(count, np.int32), np.zeros((2, count + 1), np.int32)

    def _measure(self, goal: int) -> None:
        guide = self.plan.guides[goal]
        guide[:] = np.where(self.plan.distances[goal] == 0, 0, np.inf)
        _spread(guide, self.plan.tolls, self._before, self._bounds, self._onward, *self._waiting)

    def measure_all(self) -> None:
        for goal in range(len(self.plan.guides)):
            self._measure(goal)

    def set_tolls(self) -> None:
        """For the trains as they stand."""
        plan, routes = self.plan, self.plan.routes
        goals = np.where(routes["active"], plan.legs["goal"][routes["last_leg"]], NOWHERE)
        flows, backs = np.zeros(len(plan.places)), plan.places["back"]
        ways: dict[int, Integers] = {}
        for goal in np.unique(goals[goals != NOWHERE]).tolist() * ROUNDS:
            trains = np.flatnonzero(goals == goal).tolist()
            for train in filter(ways.__contains__, trains):
                self._add(flows, backs, ways[train], -routes["pace"][train])
            self._measure(goal)
            for train in trains:
                origin, way = int(routes["origin"][train]), np.zeros(len(plan.found), np.int32)
                is_open = plan.distances[goal, origin] != UNREACHABLE
                ways[train] = way[: _trace(origin, plan.guides[goal], self._onward, way) if is_open else 0]
                self._add(flows, backs, ways[train], routes["pace"][train])
        self.measure_all()

    def _add(self, flows: Floats, backs: Integers, way: Integers, weight: float) -> None:
        flows[way] += weight
        way = way[backs[way] != NOWHERE]
        along, against = flows[way], flows[backs[way]]
        both = along + against + LIGHT_TRAFFIC
        self.plan.tolls[way], self.plan.tolls[backs[way]] = TOLL * against / both, TOLL * along / both


@lean
def _trace(place: int, guide: Floats, onward: Integers, out: Integers) -> int:
    length = 0
    while guide[place] and length < len(out):
        out[length], place, length = place, onward[place], length + 1
    return length


@lean
def _spread(
    guide: Floats,
    tolls: Floats,
    before: Integers,
    bounds: Integers,
    onward: Integers,
    waiting: Integers,
    is_waiting: Integers,
) -> None:
    """A search by breadth from where the guide is 0. It goes over a place again if it finds a cheaper way."""
    head = tail = 0
    for place in range(len(guide)):
        waiting[tail], is_waiting[place] = place, guide[place] == 0
        tail += is_waiting[place]
    while head != tail:
        place, head = waiting[head], head + 1 if head + 1 < len(waiting) else 0
        is_waiting[place] = False
        cost = np.float32(guide[place] + 1 + tolls[place])
        for index in range(bounds[place], bounds[place + 1]):
            earlier = before[index]
            if cost < guide[earlier]:
                guide[earlier], onward[earlier] = cost, place
                if not is_waiting[earlier]:
                    waiting[tail], is_waiting[earlier] = earlier, True
                    tail = tail + 1 if tail + 1 < len(waiting) else 0
