"""Prioritized planning: route the trains that have no route one at a time, evicting others where necessary."""

from collections import Counter, deque
from collections.abc import Iterable

import numpy as np

from emurail.rail import NEVER, NOWHERE, Records

from .costs import compute_costs
from .plan_arrays import conflicts, minimal_route_of, retime, route_of, with_room, without_routes
from .propagation import added_cost, begin_change, place, undo_change, withdraw
from .push_costs import can_push
from .queries import NO_PUSHING, Pushing
from .records import Plan
from .reservations import cancel, reserve
from .safe_interval_search import search
from .travel_times import earliest_arrival
from .uncontrolled_train_forecasts import Forecasts

MOST_EVICTIONS = 2  # How often in one revision a train on the map may push others out of the plan.
HEAD_START = 2_000  # Ticks for others to get out of a train's way. Only the order counts, as the plan is then retimed.
PROVISIONAL_HOLD = 60
MOTION = [
    *("on_map", "mine", "ready", "origin", "leg", "last_leg", "way_first", "way_end"),
    *("pace", "whole_ticks", "speed", "remainder", "progress", "slowness", "committed"),
]
CONDITIONS = ["opens", "released", "shuts", "slowness"]


class PrioritizedRouter:
    """Routes trains during one revision. Read `plan` back afterwards, since it is replaced when its arrays grow.

    `minimal_plan` is a second plan that reserves only the places where trains are now. A search in it shows what a
    train could do if all the others made way.
    """

    REACHES: tuple[int, ...] = (20,)  # The longest delays, in ticks, that a train tries giving to others.

    def __init__(self, plan: Plan, forecasts: Forecasts) -> None:
        self.plan, self.minimal_plan, self.forecasts = plan, without_routes(plan), forecasts
        self.on_map: list[bool] = plan.routes["on_map"].tolist()
        self.mine: list[bool] = plan.routes["mine"].tolist()
        self.next_journeys = set(forecasts.next_journeys())
        self.may_reverse = bool(plan.header["reversing"][0] != NOWHERE)
        self.minimal_plan.routes[MOTION] = plan.routes[MOTION]
        self.minimal_plan.timelines[CONDITIONS] = plan.timelines[CONDITIONS]
        for train in np.flatnonzero(self.on_map).tolist():
            reserve(self.minimal_plan, train, minimal_route_of(plan, train))

    def _horizon(self, train: int) -> int:
        return NEVER if self.on_map[train] or not self.mine[train] else int(self.plan.header["limit"][0])

    def _search(self, plan: Plan, train: int, reversing: bool = False, delay: int = 0) -> Records:
        """Return the best route for a train among the others in `plan`, or an empty one. The plan is not changed."""
        held = route_of(plan, train).copy()
        cancel(plan, train)
        route = plan.found[: search(plan, train, delay, self._horizon(train), False, reversing, NO_PUSHING)].copy()
        reserve(plan, train, held)
        return route

    def _reserve(self, train: int, route: Records) -> None:
        self.plan = with_room(self.plan)
        reserve(self.plan, train, route)
        self.plan.routes["changed"][train] = True

    def _force(self, train: int, route: Records) -> list[int]:
        """Reserve a route, evicting any trains in its way. Return the evicted trains."""
        evicted = conflicts(self.plan, route)
        for other in evicted:
            self._reserve(other, minimal_route_of(self.plan, other))
        self._reserve(train, route)
        return evicted

    def route_all(self, unrouted: Iterable[int]) -> None:
        """Route these trains, which have no reservations. A train on the map that gets no route is parked."""
        waiting = set(unrouted)
        for train in sorted(waiting):
            waiting.update(self._force(train, minimal_route_of(self.plan, train)))
        queue = deque(sorted(waiting, key=self._priority))
        attempts: Counter[int] = Counter()
        while queue:
            train = queue.popleft()
            attempts[train] += 1
            route = self._route(train, attempts[train])
            if self._is_provisional(route):
                waits_its_turn = attempts[train] > MOST_EVICTIONS
                queue.insert(sum(self.on_map[other] for other in queue) if waits_its_turn else 0, train)
            for other in self._force(train, route):
                if other in queue:
                    continue
                if self.on_map[other]:
                    queue.appendleft(other)
                else:
                    queue.append(other)
        if not self.may_reverse:
            return
        for train in np.flatnonzero(self.plan.routes["parked"]).tolist():
            if self.plan.routes["parked"][train] and not self.plan.routes["halted"][train]:
                self._untangle(train)

    def forecast_again(self, trains: list[int]) -> None:
        """Reroute uncontrolled trains, which do not wait their turn.

        Keep the old plan if more trains would be parked.
        """
        old = [route_of(self.plan, train).copy() for train in range(len(self.on_map))]
        was_parked, was_changed = self.plan.routes["parked"].sum(), self.plan.routes["changed"].copy()
        for train in trains:
            cancel(self.plan, train)
        self.route_all(trains)
        if self.plan.routes["parked"].sum() > was_parked:
            self.restore(dict(enumerate(old)))
            self.plan.routes["changed"] = was_changed

    def _is_provisional(self, route: Records) -> bool:
        """Return whether a route only makes other trains move, after which its train is routed again."""
        return False

    def restore(self, old: dict[int, Records]) -> None:
        """Give some trains their earlier routes back."""
        for train in old:
            cancel(self.plan, train)
        for train, route in old.items():
            reserve(self.plan, train, route)

    def _priority(self, train: int) -> tuple[float, ...]:
        """Return the sort key. First come uncontrolled trains, then trains on the map, fast ones, and urgent ones."""
        route = self.plan.routes[train]
        slack = int(self.plan.legs["deadline"][route["last_leg"]]) - earliest_arrival(self.plan, train)
        return self.mine[train], train in self.next_journeys, not self.on_map[train], float(route["pace"]), slack, train

    def _route(self, train: int, turn: int) -> Records:
        """Return a route for a train, which may conflict with others. `turn` counts its attempts in this revision."""
        if self.plan.routes["halted"][train]:
            return self._parking(train)
        if train in self.next_journeys:
            self.forecasts.forecast_next_journey(self.plan, train)
            self.minimal_plan.routes[MOTION][train] = self.plan.routes[MOTION][train]
        if not self.plan.routes["active"][train]:
            return self.plan.found[:0]
        self._drop_unreachable_stops(train)
        # A train under someone else's control will not make way, so it is given its way first.
        insists = not self.mine[train] and turn == 1
        route = self._search(self.minimal_plan if insists else self.plan, train)
        if len(route) or len(route := self._push_others(train)) or not self.on_map[train]:
            return route
        if turn <= MOST_EVICTIONS and len(route := self._search(self.minimal_plan, train)):
            return route
        if self.may_reverse and len(route := self._search(self.plan, train, reversing=True)):
            return route
        return self._parking(train)

    def _push_others(self, train: int) -> Records:
        """Route a train that fits no gaps by delaying others. Return its route, or an empty one and change nothing.

        A train that is off the map does so only if that costs less than leaving it behind.
        """
        plan = self.plan = with_room(self.plan)
        if not (self.mine[train] and can_push(plan)):
            return plan.found[:0]
        held = route_of(plan, train).copy()
        compute_costs(plan)
        budget = np.inf if self.on_map[train] else float(plan.routes["cost"][train] - plan.routes["least_cost"][train])
        for reach in self.REACHES:
            begin_change(plan)
            withdraw(plan, train)
            length = search(plan, train, 0, self._horizon(train), False, False, Pushing(reach, budget, 1.0))
            if length and place(plan, train, plan.found[:length]) and (self.on_map[train] or added_cost(plan) < 0):
                return route_of(plan, train).copy()
            undo_change(plan)
            reserve(plan, train, held)
        return plan.found[:0]

    def _parking(self, train: int) -> Records:
        route = minimal_route_of(self.plan, train, parked=True)
        reserve(self.minimal_plan, train, route)
        return route

    def _drop_unreachable_stops(self, train: int) -> None:
        """Skip the stops that a train could not serve even if it were alone, nearest first."""
        route = self.plan.routes[train]
        reversing = self.may_reverse and self.on_map[train]
        while route["leg"] < route["last_leg"] and not search(self.plan, train, 0, NEVER, True, reversing, NO_PUSHING):
            route["leg"] = self.minimal_plan.routes["leg"][train] = route["leg"] + 1

    def _untangle(self, train: int) -> None:
        """Let a parked train through, if those that stand in its way can back out of it."""
        way = self.plan.found[: search(self.plan, train, HEAD_START, NEVER, True, False, NO_PUSHING)].copy()
        others = conflicts(self.plan, way)
        if not len(way) or not all(self.mine[other] for other in others):
            return
        old = {each: route_of(self.plan, each).copy() for each in (train, *others)}
        was_changed = self.plan.routes["changed"].copy()
        for other in others:
            self._reserve(other, minimal_route_of(self.plan, other))
        self._reserve(train, way)
        # Each gives a head start to those beyond it, which have to get out of its way in turn.
        order = {resource: step for step, resource in enumerate(way["resource"].tolist())}
        here = self.plan.places["resource"][self.plan.routes["origin"]].tolist()
        queue = sorted(filter(self.on_map.__getitem__, others), key=lambda other: order.get(here[other], len(way)))
        for rank, other in enumerate(queue, 1):
            delay = HEAD_START * (len(queue) - rank) // len(queue) if here[other] in order else 0
            if not len(route := self._search(self.plan, other, reversing=True, delay=delay)):
                self.restore(old)
                self.plan.routes["changed"] = was_changed
                return
            self._reserve(other, route)
        retime(self.plan)
        for other in others:
            if not self.on_map[other]:
                self._reserve(other, self._search(self.plan, other))


class LineRouter(PrioritizedRouter):
    """Routes trains on described lines.

    A route there may last all day, so forcing one through would evict most of the timetable. A train that finds no
    way out of its place delays those that come after it there instead, and they keep their routes.
    """

    REACHES = (40, 1000)

    def _priority(self, train: int) -> tuple[float, ...]:
        """Return the sort key. First come trains on the map, then those with a high priority, then early ones."""
        route = self.plan.routes[train]
        return not self.on_map[train], -float(self.plan.legs["weight"][route["leg"]]), int(route["ready"]), train

    def _is_provisional(self, route: Records) -> bool:
        return len(route) == 1 and route["leave"][0] != NEVER

    def _route(self, train: int, turn: int) -> Records:
        if not self.plan.routes["active"][train]:
            return self.plan.found[:0]
        route = self._search(self.plan, train)
        if len(route) or not self.on_map[train] or len(route := self._push_others(train)):
            return route
        # Few platforms hold a long train, so before it is sent back, it tries again when the others have routes.
        if turn <= MOST_EVICTIONS + int(self.plan.routes["is_long"][train]):
            return self._provisional_hold(train)
        return route if len(route := self._search(self.plan, train, reversing=True)) else self._parking(train)

    def _provisional_hold(self, train: int) -> Records:
        """Return a route that holds a train's place until after the next train is due there, which evicts that one."""
        route = minimal_route_of(self.plan, train)
        timeline = self.plan.timelines[route["resource"][0]]
        due = self.plan.slots["enter"][timeline["first"] : timeline["end"]][:2].max()
        route["leave"] = min(max(due, route["leave"][0]) + PROVISIONAL_HOLD, NEVER - 1)
        return route
