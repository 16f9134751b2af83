"""Forecasts for trains that the planner does not control: those of a driver, a dispatcher or another controller."""

import zlib

import numpy as np

from emurail.rail import NEVER, Integers, Panel, TrainState

from .plan_arrays import route_of, time_unit
from .records import Plan

HESITATION = (5, 60)  # The least and most ticks for which a standing train without an order is expected to stay.
OVERDUE = 1  # In place of an order's checksum: the train could have left, and has not.


class Forecasts:
    """Predicts, at one tick, what the trains outside the planner's control will do, so that it can plan around them."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._orders = panel.orders()
        self.running = sorted(train for train, order in self._orders.items() if order != "hold")

    def intentions(self) -> Integers:
        """Return a checksum for each train, which changes when its order changes or it becomes overdue."""
        panel, trains = self._panel, self._panel.trains
        if panel.mine.all():
            return np.zeros(len(trains), np.int64)
        is_overdue = (trains["state"] == TrainState.READY_TO_DEPART.value) & ~panel.mine
        is_overdue &= panel.tick > np.maximum(np.maximum(trains["departure"], trains["held_until"]), 1)
        intentions: Integers = is_overdue * np.int64(OVERDUE)
        for train, order in self._orders.items():
            intentions[train] = OVERDUE + 1 + zlib.crc32(order.encode(errors="replace"))
        return intentions

    def expect_departures(self, plan: Plan, intentions: Integers) -> None:
        """Ask for a route for each unfinished train, unless it is ordered to hold or is overdue without an order."""
        if self._panel.mine.all():  # The planner asks for routes for its own trains in any case.
            return
        routes = plan.routes[: len(self._panel)]
        is_expected = (intentions != OVERDUE) & (self._panel.trains["state"] != TrainState.DONE.value)
        is_expected &= ~self._panel.trains["awaits_train"]
        is_expected[[train for train, order in self._orders.items() if order == "hold"]] = False
        routes["active"] |= is_expected

    def keep_clear_of_halts(self, plan: Plan) -> None:
        """Close the places where trains are ordered to stand, and invalidate the routes that would enter them later."""
        routes, timelines, panel = plan.routes, plan.timelines, self._panel
        timelines["shuts"], routes["halted"] = NEVER, False
        if panel.is_described:  # Whole days' routes cannot avoid a place. A halt is forecast as a delay that grows.
            return
        for train, (place, cells) in panel.halts().items():
            timeline = timelines[plan.places["resource"][place]]
            arrival = max(routes["ready"][train], panel.tick) + int(cells * routes["pace"][train])
            timeline["shuts"] = min(timeline["shuts"], arrival)
            routes["halted"][train] = routes["on_map"][train] and not cells
            routes["off_route"][train] |= routes["halted"][train] and not routes["parked"][train]
            visits = plan.visits[plan.slots["visit"][timeline["first"] : timeline["end"]]]
            shut_out = visits["train"][visits["enter"] > timeline["shuts"]]
            routes["off_route"][shut_out] |= routes["mine"][shut_out]

    def prepare(self, plan: Plan) -> Plan:
        """Fill in how each train is expected to run, before a revision.

        Return the plan with the paths that trains will take under dispatchers' orders.
        """
        panel, routes = self._panel, plan.routes[: len(self._panel)]
        routes["ready"] += self._hesitation() * time_unit(plan)
        ways: list[int] = []
        routes["way_first"] = routes["way_end"] = 0
        for train in self.running:
            if self._orders[train] != "run":
                routes["way_first"][train] = len(ways)
                ways += panel.ordered_way(train)
                routes["way_end"][train] = len(ways)
        plan.routes["active"][len(panel) :] = False
        for index in self.next_journeys():
            self.forecast_next_journey(plan, index)
        return plan._replace(ways=np.array(ways, np.int32))

    def _hesitation(self) -> Integers:
        """Return, by handle, the ticks for which a train is expected to stand although it could go."""
        panel, trains = self._panel, self._panel.trains
        is_hesitant = ~panel.mine & (trains["state"] == TrainState.STOPPED.value)
        if not panel.is_described:
            is_hesitant[self.running] = False
            return np.where(is_hesitant, np.clip(trains["waited"], *HESITATION), 0)
        ticks = np.where(is_hesitant, np.clip(panel.tick - trains["held_until"], 0, trains["waited"]), 0)
        halted = [train for train, (_, cells) in panel.halts().items() if not cells]
        ticks[halted] += HESITATION[1]
        return ticks

    def next_journeys(self) -> list[int]:
        """Return the indices of the routes for the journeys that trains under orders will start after arriving."""
        if not self._panel.settings.repeat or self._panel.is_described:
            return []
        return [len(self._panel) + train for train in self.running if not self._orders[train].startswith("siding")]

    def forecast_next_journey(self, plan: Plan, index: int) -> None:
        """Set up the route at `index` for a train's next journey, from the forecast for its present one."""
        panel, train, route = self._panel, index - len(self._panel), plan.routes[index]
        record, present = panel.trains[train], route_of(plan, train)
        if record["state"] == TrainState.DONE:
            arrival, place = record["entered"], record["place"]
        elif len(present) and not plan.routes["parked"][train]:
            arrival, place = present["enter"][-1], present["place"][-1]
        else:
            route["active"] = False
            return
        journey = panel.next_journey(train, int(arrival), int(place))
        first = len(panel.legs) + journey.first_leg
        plan.legs[first : first + len(journey.legs)] = journey.legs
        for field in ("pace", "whole_ticks", "remainder", "speed", "slowness"):
            route[field] = plan.routes[field][train]
        route["leg"], route["last_leg"], route["origin"] = first, first + len(journey.legs) - 1, journey.start
        route["ready"], route["active"] = max(arrival + 2, journey.departure + 1, journey.held_until), True
