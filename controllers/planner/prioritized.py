"""Routes for the trains that lack one, at the expense of others where need be."""

from collections import Counter, deque
from collections.abc import Iterable

import numpy as np

from emurail.rail import NEVER, NOWHERE, Records

from .forecasts import Forecasts
from .plan import conflicts, foothold_of, retime, route_of, with_room, without_routes
from .records import Plan
from .reservations import book, cancel
from .search import search
from .timing import earliest_arrival

FORCINGS = 2  # How often in one revision a train on the map may push others out of the plan.
HEAD_START = 2_000  # Ticks for others to get out of a train's way. Only the order counts, as the plan is then retimed.
MOTION = [
    *("on_map", "mine", "ready", "origin", "leg", "last_leg", "way_first", "way_end"),
    *("pace", "whole_ticks", "speed", "remainder", "progress", "slowness", "committed"),
]
CONDITIONS = ["opens", "shuts", "slowness"]


class PrioritizedRouter:
    """One revision's routing. Take the `plan` from it afterwards, as that may have grown.

    `bare` is a second plan, which holds only the footholds: it shows what a train could do if all made way.
    """

    def __init__(self, plan: Plan, strangers: Forecasts) -> None:
        self.plan, self.bare, self.strangers = plan, without_routes(plan), strangers
        self.on_map: list[bool] = plan.routes["on_map"].tolist()
        self.mine: list[bool] = plan.routes["mine"].tolist()
        self.next_journeys = set(strangers.next_journeys())
        self.may_reverse = bool(plan.terms["reversing"][0] != NOWHERE)
        self.bare.routes[MOTION] = plan.routes[MOTION]
        self.bare.books[CONDITIONS] = plan.books[CONDITIONS]
        for train in np.flatnonzero(self.on_map).tolist():
            book(self.bare, train, foothold_of(plan, train))

    def _search(self, plan: Plan, train: int, reversing: bool = False, delay: int = 0) -> Records:
        """The best route for a train among the others in a plan, which is left as it was."""
        horizon = NEVER if self.on_map[train] or not self.mine[train] else int(self.plan.terms["limit"][0])
        held = route_of(plan, train).copy()
        cancel(plan, train)
        route = plan.found[: search(plan, train, delay, horizon, False, reversing)].copy()
        book(plan, train, held)
        return route

    def _book(self, train: int, route: Records) -> None:
        self.plan = with_room(self.plan)
        book(self.plan, train, route)
        self.plan.routes["changed"][train] = True

    def _force(self, train: int, route: Records) -> list[int]:
        """Book a route whatever is in its way. Returns the trains that lost theirs."""
        evicted = conflicts(self.plan, route)
        for other in evicted:
            self._book(other, foothold_of(self.plan, other))
        self._book(train, route)
        return evicted

    def settle(self, unrouted: Iterable[int]) -> None:
        """Route these trains, which have nothing booked. One on the map for which no way can be made is parked."""
        waiting = set(unrouted)
        for train in sorted(waiting):
            waiting.update(self._force(train, foothold_of(self.plan, train)))
        queue = deque(sorted(waiting, key=self._priority))
        forcings: Counter[int] = Counter()
        while queue:
            train = queue.popleft()
            forcings[train] += 1
            for other in self._force(train, self._route(train, forcings[train])):
                if other not in queue:
                    (queue.appendleft if self.on_map[other] else queue.append)(other)
        for train in np.flatnonzero(self.plan.routes["parked"]).tolist() if self.may_reverse else ():
            if self.plan.routes["parked"][train] and not self.plan.routes["halted"][train]:
                self._untangle(train)

    def forecast_again(self, strangers: list[int]) -> None:
        """Route these trains anew, as they wait for nobody's turn. Keep the old plan if that would park a train."""
        old = [route_of(self.plan, train).copy() for train in range(len(self.on_map))]
        was_parked, was_changed = self.plan.routes["parked"].sum(), self.plan.routes["changed"].copy()
        for train in strangers:
            cancel(self.plan, train)
        self.settle(strangers)
        if self.plan.routes["parked"].sum() > was_parked:
            self._put_back(dict(enumerate(old)))
            self.plan.routes["changed"] = was_changed

    def _put_back(self, old: dict[int, Records]) -> None:
        for train in old:
            cancel(self.plan, train)
        for train, route in old.items():
            book(self.plan, train, route)

    def _priority(self, train: int) -> tuple[bool, bool, bool, float, int, int]:
        route = self.plan.routes[train]
        slack = int(self.plan.legs["deadline"][route["last_leg"]]) - earliest_arrival(self.plan, train)
        return self.mine[train], train in self.next_journeys, not self.on_map[train], float(route["pace"]), slack, train

    def _route(self, train: int, turn: int) -> Records:
        if self.plan.routes["halted"][train]:
            return self._parking(train)
        if train in self.next_journeys:
            self.strangers.foresee(self.plan, train)
            self.bare.routes[MOTION][train] = self.plan.routes[MOTION][train]
        if not self.plan.routes["active"][train]:
            return self.plan.found[:0]
        self._give_up_stops(train)
        # A train under someone else's control will not make way, so it is given its way first.
        insists = not self.mine[train] and turn == 1
        route = self._search(self.bare if insists else self.plan, train)
        if len(route) or not self.on_map[train]:
            return route
        if turn <= FORCINGS and len(route := self._search(self.bare, train)):
            return route
        if self.may_reverse and len(route := self._search(self.plan, train, reversing=True)):
            return route
        return self._parking(train)

    def _parking(self, train: int) -> Records:
        route = foothold_of(self.plan, train, parked=True)
        book(self.bare, train, route)
        return route

    def _give_up_stops(self, train: int) -> None:
        """Those that a train could not make even alone, the nearest first."""
        route = self.plan.routes[train]
        reversing = self.may_reverse and self.on_map[train]
        while route["leg"] < route["last_leg"] and not search(self.plan, train, 0, NEVER, True, reversing):
            route["leg"] = self.bare.routes["leg"][train] = route["leg"] + 1

    def _untangle(self, train: int) -> None:
        """Let a parked train through, if those that stand in its way can back out of it."""
        way = self.plan.found[: search(self.plan, train, HEAD_START, NEVER, True, False)].copy()
        others = conflicts(self.plan, way)
        if not len(way) or not all(self.mine[other] for other in others):
            return
        old = {each: route_of(self.plan, each).copy() for each in (train, *others)}
        was_changed = self.plan.routes["changed"].copy()
        for other in others:
            self._book(other, foothold_of(self.plan, other))
        self._book(train, way)
        # Each gives a head start to those beyond it, which have to get out of its way in turn.
        order = {resource: step for step, resource in enumerate(way["resource"].tolist())}
        here = self.plan.places["resource"][self.plan.routes["origin"]].tolist()
        queue = sorted(filter(self.on_map.__getitem__, others), key=lambda other: order.get(here[other], len(way)))
        for rank, other in enumerate(queue, 1):
            delay = HEAD_START * (len(queue) - rank) // len(queue) if here[other] in order else 0
            if not len(route := self._search(self.plan, other, reversing=True, delay=delay)):
                self._put_back(old)
                self.plan.routes["changed"] = was_changed
                return
            self._book(other, route)
        retime(self.plan)
        for other in (other for other in others if not self.on_map[other]):
            self._book(other, self._search(self.plan, other))
