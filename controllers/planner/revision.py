"""Revising a plan at one tick: routes for the trains that lack one, then better ones for those that are late."""

from collections import Counter, deque
from collections.abc import Iterable

import numpy as np

from emurail.rail import NEVER, NOWHERE, UNREACHABLE, Panel, Records, TrainState

from .plan import Plan

FORCINGS = 2  # How often in one revision a train on the map may push others out of the plan.
GROUP = 6  # The most trains that make way for a late one at a time.
EARLINESS = 0.01  # The cost of arriving a tick later, if still on time.
STOP_LATENESS = 0.2
HOPELESS = 10**6  # The cost of not arriving in a world without a limit.


class Revision:
    """`bare` is a second plan, which holds only the footholds: it shows what a train could do if all made way."""

    def __init__(self, plan: Plan, bare: Plan, panel: Panel) -> None:
        self.plan, self.bare, self.panel = plan, bare, panel
        self.on_map: list[bool] = plan.routes["on_map"].tolist()
        self.active = np.flatnonzero((panel.trains["state"] != TrainState.DONE) & (panel.mine | plan.routes["on_map"]))
        self.deadlines: list[int] = panel.legs["deadline"][panel.trains["last_leg"]].tolist()
        self._has_stops: list[bool] = (panel.trains["leg"] < panel.trains["last_leg"]).tolist()
        self.limit = panel.limit or NEVER
        self.failure = panel.limit or HOPELESS
        self.changed: set[int] = set()
        self._first_legs: dict[int, int] = {}
        for train in np.flatnonzero(bare.routes["first"] < bare.routes["end"]).tolist():
            bare.cancel(train)
        for field in ("on_map", "pace", "ready"):
            bare.routes[field] = plan.routes[field]
        for train in np.flatnonzero(plan.routes["on_map"]).tolist():
            bare.book(train, plan.foothold(panel, train))

    def _search(self, plan: Plan, train: int, leg: int | None = None, delay: int = 0) -> Records:
        """The best route for a train among the others in a plan, which is left as it was."""
        horizon = NEVER if self.on_map[train] or leg is not None else self.limit
        leg = self._first_leg(train) if leg is None else leg
        held = plan.route(train).copy()
        plan.cancel(train)
        route = plan.search(self.panel, train, leg, horizon, delay)
        if len(held):
            plan.book(train, held)
        return route

    def _first_leg(self, train: int) -> int:
        """Stops that a train could not make even alone are given up, the nearest first."""
        if train not in self._first_legs:
            stops = range(self.panel.trains["leg"][train], self.panel.trains["last_leg"][train])
            feasible = (leg for leg in stops if len(self._search(self.bare, train, leg)))
            self._first_legs[train] = next(feasible, stops.stop)
        return self._first_legs[train]

    def _book(self, train: int, route: Records) -> None:
        self.plan.book(train, route)
        self.changed.add(train)

    def _force(self, train: int, route: Records) -> list[int]:
        """Book a route whatever is in its way. Returns the trains that lost theirs."""
        evicted = self.plan.conflicts(train, route)
        for other in evicted:
            self._book(other, self.plan.foothold(self.panel, other))
        self._book(train, route)
        return evicted

    def settle(self, unrouted: Iterable[int]) -> None:
        """Route these trains, which have nothing booked. One on the map for which no way can be made is parked."""
        waiting = set(unrouted)
        for train in sorted(waiting):
            waiting.update(self._force(train, self.plan.foothold(self.panel, train)))
        queue = deque(sorted(waiting, key=self._priority))
        forcings: Counter[int] = Counter()
        while queue:
            train = queue.popleft()
            # A train under someone else's control will not make way, so it is given its way first.
            insists = not self.panel.mine[train] and not forcings[train]
            route = self._search(self.bare if insists else self.plan, train)
            forcings[train] += insists
            if not len(route) and self.on_map[train]:
                forcings[train] += 1
                if forcings[train] <= FORCINGS:
                    route = self._search(self.bare, train)
                if not len(route):
                    route = self.plan.foothold(self.panel, train, parked=True)
                    self.bare.book(train, route)
            for other in self._force(train, route):
                if other not in queue:
                    (queue.appendleft if self.on_map[other] else queue.append)(other)

    def _travel_time(self, train: int) -> int:
        record = self.panel.trains[train]
        place = record["place"] if self.on_map[train] else record["start"]
        cells = int(self.panel.distances[self.panel.legs["goal"][record["last_leg"]], place])
        return 0 if cells == UNREACHABLE else cells * int(self.plan.routes["pace"][train])

    def _slack(self, train: int) -> int:
        return self.deadlines[train] - int(self.plan.routes["ready"][train]) - self._travel_time(train)

    def _priority(self, train: int) -> tuple[bool, bool, int, int, int]:
        pace = int(self.plan.routes["pace"][train])
        return bool(self.panel.mine[train]), not self.on_map[train], pace, self._slack(train), train

    def _penalty(self, train: int) -> float:
        """Roughly what the rewards would take from a train, and much more if it does not arrive."""
        route = self.plan.route(train)
        if not len(route) or self.plan.routes["parked"][train]:
            return self.failure + self._travel_time(train)
        arrival = int(route["enter"][-1])
        penalty: float = max(0, arrival - self.deadlines[train]) + self.failure * (arrival > self.limit)
        if self._has_stops[train]:
            stops = route[1:][route["stop"][1:] != NOWHERE]
            penalty += STOP_LATENESS * np.maximum(0, stops["enter"] - self.panel.legs["deadline"][stops["stop"]]).sum()
        return penalty

    def _cost(self, train: int) -> float:
        route = self.plan.route(train)
        return self._penalty(train) + EARLINESS * (int(route["enter"][-1]) - self.panel.tick if len(route) else 0)

    def improve(self, effort: int, most: int) -> None:
        """Large-neighbourhood search: route a late train and some in its way again, and keep what is better.

        Each late train gets `effort` tries, and all together get `most`.
        """
        chance = self.panel.random
        penalties = {train: self._penalty(train) for train in self.active.tolist() if self.panel.mine[train]}
        tries: Counter[int] = Counter()
        for _ in range(most):
            late = [train for train, penalty in penalties.items() if penalty and tries[train] < effort]
            if not late:
                break
            train = chance.choice(late)
            tries[train] += 1
            delay = 0 if self.on_map[train] else chance.randint(0, max(0, min(self._slack(train), self.failure)))
            ideal = self._search(self.bare, train, delay=delay)
            in_the_way = [other for other in self.plan.conflicts(train, ideal) if other in penalties]
            if not len(ideal) and not delay:
                tries[train] = effort
            others = chance.sample(in_the_way, min(len(in_the_way), chance.randint(1, GROUP)))
            others.sort(key=lambda other: not self.on_map[other])
            if self._reroute([train, *others]):
                penalties |= {member: self._penalty(member) for member in (train, *others)}

    def _reroute(self, group: list[int]) -> bool:
        """Route a group again, in this order, and keep the result unless it costs more."""
        plan = self.plan
        old = {train: plan.route(train).copy() for train in group}
        budget = sum(map(self._cost, group))
        for train in group:
            plan.book(train, plan.foothold(self.panel, train))
        for train in group:
            route = self._search(plan, train)
            plan.book(train, route)
            budget -= self._cost(train)
            if budget < 0 or (self.on_map[train] and not len(route)):
                for member in group:
                    plan.cancel(member)
                for member in group:
                    plan.book(member, old[member])
                return False
        self.changed.update(
            train for train in group if not np.array_equal(old[train]["enter"], plan.route(train)["enter"])
        )
        return True
