"""Routes for the trains that lack one, at the expense of others where need be."""

from collections import Counter, deque
from collections.abc import Iterable

import numpy as np

from emurail.rail import NEVER, NOWHERE, Records

from .bookings import book, cancel
from .plan import conflicts, foothold_of, retime, route_of
from .records import Plan
from .search import search
from .timing import earliest_arrival

FORCINGS = 2  # How often in one revision a train on the map may push others out of the plan.
HEAD_START = 2_000  # Ticks for others to get out of a train's way. Only the order counts, as the plan is then retimed.


class Settlement:
    """`bare` is a second plan, which holds only the footholds: it shows what a train could do if all made way."""

    def __init__(self, plan: Plan, bare: Plan) -> None:
        self.plan, self.bare = plan, bare._replace(tolls=plan.tolls, guides=plan.guides)
        self.on_map: list[bool] = plan.routes["on_map"].tolist()
        self.mine: list[bool] = plan.routes["mine"].tolist()
        self.may_reverse = bool(plan.terms["reversing"][0] != NOWHERE)
        for train in np.flatnonzero(bare.routes["first"] < bare.routes["end"]).tolist():
            cancel(self.bare, train)
        for field in ("on_map", "mine", "pace", "slowness", "ready", "origin", "leg", "last_leg"):
            bare.routes[field] = plan.routes[field]
        for field in ("opens", "shuts", "slowness"):
            bare.books[field] = plan.books[field]
        bare.terms["tick"] = plan.terms["tick"]
        for train in np.flatnonzero(self.on_map).tolist():
            book(self.bare, train, foothold_of(plan, train))

    def _search(self, plan: Plan, train: int, reversing: bool = False, delay: int = 0) -> Records:
        """The best route for a train among the others in a plan, which is left as it was."""
        horizon = NEVER if self.on_map[train] else int(self.plan.terms["limit"][0])
        held = route_of(plan, train).copy()
        cancel(plan, train)
        route = plan.found[: search(plan, train, delay, horizon, False, reversing)].copy()
        book(plan, train, held)
        return route

    def _book(self, train: int, route: Records) -> None:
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

    def _priority(self, train: int) -> tuple[bool, bool, int, int, int]:
        route = self.plan.routes[train]
        slack = int(self.plan.legs["deadline"][route["last_leg"]]) - earliest_arrival(self.plan, train)
        return self.mine[train], not self.on_map[train], int(route["pace"]), slack, train

    def _route(self, train: int, turn: int) -> Records:
        if self.plan.routes["halted"][train]:
            return self._parking(train)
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
        plan = self.plan
        way = plan.found[: search(plan, train, HEAD_START, NEVER, True, False)].copy()
        others = conflicts(plan, way)
        if not len(way) or not all(self.mine[other] for other in others):
            return
        old = {each: route_of(plan, each).copy() for each in (train, *others)}
        for other in others:
            book(plan, other, foothold_of(plan, other))
        book(plan, train, way)
        # Each gives a head start to those beyond it, which have to get out of its way in turn.
        order = {resource: step for step, resource in enumerate(way["resource"].tolist())}
        here = plan.places["resource"][plan.routes["origin"]].tolist()
        queue = sorted(filter(self.on_map.__getitem__, others), key=lambda other: order.get(here[other], len(way)))
        for rank, other in enumerate(queue, 1):
            delay = HEAD_START * (len(queue) - rank) // len(queue) if here[other] in order else 0
            if not len(route := self._search(plan, other, reversing=True, delay=delay)):
                for each in old:
                    cancel(plan, each)
                for each, route in old.items():
                    book(plan, each, route)
                return
            book(plan, other, route)
        retime(plan)
        for other in (other for other in others if not self.on_map[other]):
            book(plan, other, self._search(plan, other))
        plan.routes["changed"][list(old)] = True
