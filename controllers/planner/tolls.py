"""Tolls: soft costs on places, which sort opposing traffic onto separate tracks.

A train that takes the earliest route uses whichever track is free, and so blocks it for the other direction. To
discourage this, the trains of each goal in turn are assigned their cheapest path, where running against the flow of
other trains costs a toll. The search adds these tolls to a route's cost.
"""

import numpy as np

from emurail.rail import NOWHERE, UNREACHABLE, Floats, Integers, lean

from .records import Plan

ROUNDS = 2
TOLL = 3  # The largest toll of one place, in cells.
LIGHT_TRAFFIC = 10  # The opposing flow that gives half the largest toll. Each train adds its pace to the flow.


class Tolls:
    """Computes a plan's `tolls`, and its `heuristics`: the cheapest cost from each place to each goal."""

    def __init__(self, plan: Plan) -> None:
        self.plan, places, count = plan, plan.places, len(plan.places)
        after = np.stack([places[move] for move in ("left", "forward", "right")], axis=1).astype(np.int64)
        ways = np.unique((after * count + np.arange(count)[:, None])[(after != NOWHERE) & ~places["no_entry"][after]])
        # The places that lead to place p are before[bounds[p] : bounds[p + 1]].
        self._before, self._bounds = ways % count, np.searchsorted(ways // count, np.arange(count + 1))
        self._onward, self._waiting = np.zeros(count, np.int32), np.zeros((2, count + 1), np.int32)

    def _measure(self, goal: int) -> None:
        heuristic = self.plan.heuristics[goal]
        heuristic[:] = np.where(self.plan.distances[goal] == 0, 0, np.inf)
        _propagate_costs(heuristic, self.plan.tolls, self._before, self._bounds, self._onward, *self._waiting)

    def measure_all(self) -> None:
        """Compute the heuristic of every goal from the present tolls."""
        for goal in range(len(self.plan.heuristics)):
            self._measure(goal)

    def set_tolls(self) -> None:
        """Compute the tolls from the trains' present positions and targets, and then the heuristics."""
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
                ways[train] = way[: _cheapest_path(origin, plan.heuristics[goal], self._onward, way) if is_open else 0]
                self._add(flows, backs, ways[train], routes["pace"][train])
        self.measure_all()

    def _add(self, flows: Floats, backs: Integers, way: Integers, weight: float) -> None:
        flows[way] += weight
        way = way[backs[way] != NOWHERE]
        along, against = flows[way], flows[backs[way]]
        both = along + against + LIGHT_TRAFFIC
        self.plan.tolls[way], self.plan.tolls[backs[way]] = TOLL * against / both, TOLL * along / both


@lean
def _cheapest_path(place: int, heuristic: Floats, onward: Integers, out: Integers) -> int:
    length = 0
    while heuristic[place] and length < len(out):
        out[length], place, length = place, onward[place], length + 1
    return length


@lean
def _propagate_costs(
    heuristic: Floats,
    tolls: Floats,
    before: Integers,
    bounds: Integers,
    onward: Integers,
    waiting: Integers,
    is_waiting: Integers,
) -> None:
    """Compute each place's cheapest cost to a place where `heuristic` is 0, by Bellman-Ford with a queue."""
    head = tail = 0
    for place in range(len(heuristic)):
        waiting[tail], is_waiting[place] = place, heuristic[place] == 0
        tail += is_waiting[place]
    while head != tail:
        place, head = waiting[head], head + 1 if head + 1 < len(waiting) else 0
        is_waiting[place] = False
        cost = np.float32(heuristic[place] + 1 + tolls[place])
        for index in range(bounds[place], bounds[place + 1]):
            earlier = before[index]
            if cost < heuristic[earlier]:
                heuristic[earlier], onward[earlier] = cost, place
                if not is_waiting[earlier]:
                    waiting[tail], is_waiting[earlier] = earlier, True
                    tail = tail + 1 if tail + 1 < len(waiting) else 0
