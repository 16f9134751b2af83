"""Deciding whether a train waits for a late feeder.

The decision is left until the train is about to leave, when most is known. Waiting costs what it adds to the plan, with
the delays that it passes on to other trains. Leaving costs the time that those who miss the train lose.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emurail.rail import NEVER, NOWHERE, Decision, Integers, Panel, Record, Records, subroutine

from .costs import compute_costs
from .lns import REACH, REACH_ON_LINES
from .plan_arrays import minimal_route_of, route_of, with_room
from .propagation import added_cost, begin_change, place, postpone, undo_change, withdraw
from .push_costs import can_push
from .queries import Pushing
from .records import Plan
from .reservations import reserve
from .safe_interval_search import search

POLICIES = ("weigh", "always", "never")
SLIPPAGE = 3  # Ticks by which a feeder may become later from one tick to the next without a new decision.
MOST_REROUTED = 3  # Of the trains that a wait delays, so many may be given other routes.


class Wait(NamedTuple):
    """One way for a train to wait."""

    cost: float  # What it adds to the plan. It is infinite if the feeder then cannot come in time.
    until: int
    rerouted: Sequence[int] = ()  # The trains that are routed round the one that waits. Others only follow it later.


@subroutine
def list_leaving(plan: Plan, loads: Records, stop_times: Records, out: Integers) -> int:
    """List the trains that are due out of a stop at which they may wait for a connection. Return how many there are."""
    count, tick = 0, plan.header[0].tick
    for handle in range(len(loads)):
        load, route = loads[handle], plan.routes[handle]
        is_there = load.is_open or (load.stop == load.start and not route.on_map)
        if route.mine and route.active and is_there and route.first + route.on_map < route.end:
            stop = stop_times[load.stop]
            if stop.wait and stop.departure - 1 <= tick < stop.departure + stop.wait:
                out[count], count = handle, count + 1
    return count


def endangered_now(plan: Plan, panel: Panel) -> dict[int, Records]:
    """Return, for each train that is due out, the connections that it would break by leaving."""
    handles = np.empty(len(panel), np.int32)
    if not (count := list_leaving(plan, panel.loads, panel.stop_times, handles)):
        return {}
    risks = panel.endangered_connections(panel.tick + 1)
    risks = risks[np.isin(risks["train"], handles[:count]) & (risks["stop"] == panel.loads["stop"][risks["train"]])]
    return {train: risks[risks["train"] == train] for train in np.unique(risks["train"]).tolist()}


class WaitDecision:
    """The decision of one tick for one train. Read `plan` back afterwards: it is replaced if its arrays grow."""

    def __init__(self, plan: Plan, panel: Panel, risks: Records) -> None:
        self.plan, self._panel, self._risks, self._train = with_room(plan), panel, risks, int(risks["train"][0])
        self._ready = np.array([*map(self._ready_at, risks)])

    def make(self, policy: str, decided: int) -> int:
        """Return the tick until which the train waits, or 0, and make the plan allow for that.

        `decided` is the answer of the last tick.
        """
        risks, ready, is_ordered = self._risks, self._ready, self._risks["decision"][0] == Decision.KEEP
        if risks["decision"][0] == Decision.WAIVE or (policy == "never" and not is_ordered):
            return 0
        is_in_time = ready <= risks["latest"]
        # The plan allows for a wait that has begun, and so can no longer tell its cost. It goes on until it has served.
        kept = int(ready[is_in_time & (ready <= decided + SLIPPAGE)].max(initial=0))
        best, least = Wait(0, kept), 0.0
        if (is_undecided := is_in_time & (ready > kept)).any():
            compute_costs(self.plan)
        for index in sorted(np.flatnonzero(is_undecided).tolist(), key=ready.item):
            wait, served = self._cheapest_wait(index), risks[is_undecided & (ready <= ready[index])]
            saved = served["lost"].sum() * min(1, self._room() / max(1, served["passengers"].sum()))
            cost = wait.cost - self.plan.header["passenger_weight"][0] * saved
            if cost < least or (wait.cost != np.inf and (is_ordered or policy == "always")):
                best, least = wait, cost
        if best.until > kept:
            self._change_plan(best.until, best.rerouted)
        until = int(np.minimum(ready, risks["latest"]).max()) if is_ordered else best.until
        latest = until - self._panel.stations["transfer"][risks["station"][0]]
        self.plan.stakes["latest"][(self.plan.stakes["onward"] == risks["stop"][0]) & bool(until)] = latest
        return until

    def _room(self) -> int:
        """Return how many more passengers the train can take. One that is still to appear takes those waiting first."""
        load, stop = self._panel.loads[self._train], self._risks["stop"][0]
        first = 0 if load["is_open"] else self._panel.passenger_forecast(self._panel.tick)["boarding"][stop]
        changing = 0 if load["is_open"] else self._risks["passengers"].sum()
        return max(0, int(load["capacity"]) - int(load["aboard"]) - max(0, int(first - changing)))

    def _cheapest_wait(self, index: int) -> Wait:
        """Return the cheaper way to wait for one connection: with the trains behind following later, or going round."""
        routes, feeder = self.plan.routes, self._feeder_of(self._risks[index])
        in_order, delayed = self._try(index, ())
        delayed.sort(key=lambda train: train != feeder)
        others = [train for train in delayed if routes["mine"][train] and not routes["parked"][train]][:MOST_REROUTED]
        return min([in_order, self._try(index, others)[0]], key=lambda wait: wait.cost) if others else in_order

    def _try(self, index: int, rerouted: Sequence[int]) -> tuple[Wait, list[int]]:
        """Return a wait with its cost, and the other trains that it affects, the worst first. Change nothing."""
        plan, until = self.plan, int(self._ready[index])
        old = {train: route_of(plan, train).copy() for train in rerouted}
        is_possible = self._change_plan(until, rerouted) and self._ready_at(self._risks[index]) <= until
        wait = Wait(added_cost(plan) if is_possible else np.inf, until, rerouted)
        touched = plan.touched[: plan.header["touched"][0]]
        losses = dict(zip(touched.tolist(), (plan.routes["cost"] - plan.routes["old_cost"])[touched], strict=True))
        feeder = self._feeder_of(self._risks[index])
        undo_change(plan)
        for train, route in old.items():
            reserve(plan, train, route)
        delayed = (train for train, loss in losses.items() if train != self._train and (loss > 0 or train == feeder))
        return wait, sorted(delayed, key=lambda train: -losses[train])

    def _change_plan(self, until: int, rerouted: Sequence[int]) -> bool:
        """Keep the train until those who come by a tick have boarded, and route some others anew.

        Return whether they all find a way.
        """
        plan, route = self.plan, self.plan.routes[self._train]
        reach = (REACH_ON_LINES if self._panel.is_described else REACH) * can_push(plan)
        boarding = int(self._risks["boarding"][self._ready == until].sum())
        begin_change(plan)
        for train in rerouted:
            withdraw(plan, train)
            reserve(plan, train, minimal_route_of(plan, train))
        postpone(plan, int(route["first"] + route["on_map"]), until + boarding + 1)
        for train in rerouted:
            withdraw(plan, train)
            length = search(plan, train, 0, NEVER, False, False, Pushing(reach, np.inf, 1.0))
            if not (length and place(plan, train, plan.found[:length])):
                return False
        return True

    def _feeder_of(self, risk: Record) -> int:
        """Return the route by which a feeder is to come to the station, or NOWHERE."""
        if risk["feeder_stop"] == NOWHERE or self._panel.stop_times["is_later"][risk["feeder_stop"]]:
            return NOWHERE
        routes, leg = self.plan.routes[: len(self._panel)], self._panel.stop_times["leg"][risk["feeder_stop"]]
        has_route = routes["active"] & ~routes["parked"] & (routes["first"] < routes["end"])
        found = np.flatnonzero(has_route & (routes["leg"] <= leg) & (leg <= routes["last_leg"]))
        return int(found[0]) if len(found) else NOWHERE

    def _ready_at(self, risk: Record) -> int:
        """Return when the passengers of a connection can be at the train, by the feeder's route if it has one."""
        if (feeder := self._feeder_of(risk)) == NOWHERE:
            return int(risk["ready"])
        route, leg = route_of(self.plan, feeder), self._panel.stop_times["leg"][risk["feeder_stop"]]
        calls = route[-1:] if leg == self.plan.routes["last_leg"][feeder] else route[route["stop"] == leg]
        arrival = calls["enter"].max(initial=0)
        return int(max(risk["ready"], arrival + self._panel.stations["transfer"][risk["station"]]))
