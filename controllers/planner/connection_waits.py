"""Deciding whether a train waits for a late feeder.

The decision is left until the train is about to leave, when most is known. Waiting costs what it adds to the plan, with
all the delays that it passes on to other trains. Leaving costs the time that those who miss the train lose.
"""

import numpy as np

from emurail.rail import NEVER, NOWHERE, Integers, Panel, Record, Records, subroutine

from .costs import compute_costs
from .plan_arrays import route_of
from .propagation import added_cost, begin_change, postpone, undo_change
from .records import Plan

POLICIES = ("weigh", "always", "never")
SLIPPAGE = 3  # Ticks by which a feeder may become later from one tick to the next without a new decision.
KEEP, DROP = 1, 2  # A dispatcher's decisions.


@subroutine
def list_leaving(plan: Plan, loads: Records, stop_times: Records, out: Integers) -> int:
    """List the trains that may wait for a connection where they are, and would leave in the next ticks otherwise."""
    count, tick = 0, plan.header[0].tick
    for handle in range(len(loads)):
        load, route = loads[handle], plan.routes[handle]
        is_there = load.is_open or (load.stop == load.start and not route.on_map)
        if route.mine and route.active and is_there and route.first < route.end:
            stop = stop_times[load.stop]
            if stop.departure - 1 <= tick < stop.departure + stop.wait and stop.wait:
                out[count], count = handle, count + 1
    return count


@subroutine
def _cost_of_waiting(plan: Plan, train: int, leave: int, feeder_visit: int) -> float:
    """Return what it adds to the plan's cost if a train stays until the tick `leave`. The plan is left as it is.

    It is infinite if that holds up the feeder, whose visit to the station is `feeder_visit`, or NOWHERE.
    """
    route = plan.routes[train]
    arrival = NEVER if feeder_visit == NOWHERE else plan.visits[feeder_visit].enter
    begin_change(plan)
    postpone(plan, route.first + route.on_map, leave)
    cost = added_cost(plan)
    is_in_the_way = feeder_visit != NOWHERE and plan.visits[feeder_visit].enter > arrival
    undo_change(plan)
    return np.inf if is_in_the_way else cost


class ConnectionWaits:
    """Makes the decisions of one tick."""

    def __init__(self, plan: Plan, panel: Panel, policy: str) -> None:
        self._plan, self._panel, self._policy = plan, panel, policy

    def leaving(self) -> list[int]:
        """Return the trains for which there may be something to decide."""
        handles = np.empty(len(self._panel), np.int32)
        count = list_leaving(self._plan, self._panel.loads, self._panel.stop_times, handles)
        return list(handles[:count].tolist())

    def endangered(self, trains: list[int]) -> dict[int, Records]:
        """Return the connections that each of these trains would break by leaving where it is now."""
        panel = self._panel
        risks = panel.endangered_connections(panel.tick + 1)
        risks = risks[np.isin(risks["train"], trains) & (risks["stop"] == panel.loads["stop"][risks["train"]])]
        return {train: risks[risks["train"] == train] for train in np.unique(risks["train"]).tolist()}

    def departure(self, train: int, risks: Records, decided: int) -> int:
        """Return the tick until which a train is to wait, or 0. `decided` is the answer of the last tick."""
        decision = risks["decision"][0]
        if decision == DROP or (self._policy == "never" and decision != KEEP):
            return 0
        visits = [*map(self._feeder_visit, risks)]
        ready = np.array([*map(self._ready, risks, visits)])
        if decision == KEEP:
            return int(np.minimum(ready, risks["latest"]).max())
        plan, is_in_time = self._plan, ready <= risks["latest"]
        # The plan allows for a wait that has begun, and so can no longer tell its cost. It ends when it has served.
        kept = ready[is_in_time & (ready <= decided + SLIPPAGE)]
        best, least = int(kept.max(initial=0)), 0.0
        is_in_time &= ready > best
        if not is_in_time.any():
            return best
        compute_costs(plan)
        for index in sorted(np.flatnonzero(is_in_time).tolist(), key=ready.item):
            cost = _cost_of_waiting(plan, train, int(ready[index]) + 1, visits[index])
            cost -= plan.header["passenger_weight"][0] * risks["lost"][is_in_time & (ready <= ready[index])].sum()
            if cost < least or (self._policy == "always" and cost != np.inf):
                best, least = int(ready[index]), cost
        return best

    def _feeder_visit(self, risk: Record) -> int:
        """Return the index of the visit with which a feeder comes to the station, or NOWHERE if none is planned."""
        if risk["feeder_stop"] == NOWHERE or self._panel.stop_times["is_later"][risk["feeder_stop"]]:
            return NOWHERE
        routes, leg = self._plan.routes[: len(self._panel)], self._panel.stop_times["leg"][risk["feeder_stop"]]
        has_leg = routes["active"] & ~routes["parked"] & (routes["leg"] <= leg) & (leg <= routes["last_leg"])
        for train in np.flatnonzero(has_leg & (routes["first"] < routes["end"])).tolist():
            if leg == routes["last_leg"][train]:
                return int(routes["end"][train]) - 1
            if len(steps := np.flatnonzero(route_of(self._plan, train)["stop"] == leg)):
                return int(routes["first"][train] + steps[0])
        return NOWHERE

    def _ready(self, risk: Record, visit: int) -> int:
        """Return when the passengers of a connection can have boarded, allowing for the trains in the feeder's way."""
        if visit == NOWHERE:
            return int(risk["ready"])
        transfer = self._panel.stations["transfer"][risk["station"]]
        return int(max(risk["ready"], self._plan.visits["enter"][visit] + transfer))
