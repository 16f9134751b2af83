"""Forecasts for the trains that obey someone else: a driver, a dispatcher or another controller."""

import zlib

import numpy as np

from emurail.rail import NEVER, Integers, Panel, TrainState

from .plan import route_of
from .records import Plan

HESITATION = (5, 60)  # The least and most ticks for which a standing train without an order is expected to stay.
OVERDUE = 1  # In place of an order's checksum: the train could have left, and has not.


class Forecasts:
    """The trains that are not the planner's, at one tick."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._orders = panel.orders()
        self.running = sorted(train for train, order in self._orders.items() if order != "hold")

    def intentions(self) -> Integers:
        """By train: a number that changes when what is expected of it does."""
        panel, trains = self._panel, self._panel.trains
        is_overdue = (trains["state"] == TrainState.READY_TO_DEPART.value) & ~panel.mine
        is_overdue &= panel.tick > np.maximum(np.maximum(trains["departure"], trains["held_until"]), 1)
        intentions: Integers = is_overdue * np.int64(OVERDUE)
        for train, order in self._orders.items():
            intentions[train] = OVERDUE + 1 + zlib.crc32(order.encode(errors="replace"))
        return intentions

    def expect_departures(self, plan: Plan, intentions: Integers) -> None:
        """Keep a way free for each that has not left, unless it is held, or has let its time pass without an order."""
        routes = plan.routes[: len(self._panel)]
        is_expected = (intentions != OVERDUE) & (self._panel.trains["state"] != TrainState.DONE.value)
        is_expected[[train for train, order in self._orders.items() if order == "hold"]] = False
        routes["active"] |= is_expected

    def keep_clear_of_halts(self, plan: Plan) -> None:
        """Keep out of the places in which trains are ordered to stand."""
        routes, books, panel = plan.routes, plan.books, self._panel
        books["shuts"], routes["halted"] = NEVER, False
        for train, (place, cells) in panel.halts().items():
            book = books[plan.places["resource"][place]]
            arrival = max(routes["ready"][train], panel.tick) + int(cells * routes["pace"][train])
            book["shuts"] = min(book["shuts"], arrival)
            routes["halted"][train] = routes["on_map"][train] and not cells
            routes["astray"][train] |= routes["halted"][train] and not routes["parked"][train]
            visits = plan.visits[plan.slots["visit"][book["first"] : book["end"]]]
            shut_out = visits["train"][visits["enter"] > book["shuts"]]
            routes["astray"][shut_out] |= routes["mine"][shut_out]

    def prepare(self, plan: Plan) -> Plan:
        """Before a revision, fill in how each is expected to run. Returns the plan with their ordered ways."""
        panel, routes = self._panel, plan.routes[: len(self._panel)]
        is_hesitant = ~panel.mine & (panel.trains["state"] == TrainState.STOPPED.value)
        is_hesitant[self.running] = False
        routes["ready"] += np.where(is_hesitant, np.clip(panel.trains["waited"], *HESITATION), 0)
        ways: list[int] = []
        routes["way_first"] = routes["way_end"] = 0
        for train in self.running:
            if self._orders[train] != "run":
                routes["way_first"][train] = len(ways)
                ways += panel.ordered_way(train)
                routes["way_end"][train] = len(ways)
        plan.routes["active"][len(panel) :] = False
        for index in self.next_journeys():
            self.foresee(plan, index)
        return plan._replace(ways=np.array(ways, np.int32))

    def next_journeys(self) -> list[int]:
        """The indices of the routes for the journeys that trains under orders will start when they have arrived."""
        if not self._panel.settings.repeat:
            return []
        return [len(self._panel) + train for train in self.running if not self._orders[train].startswith("siding")]

    def foresee(self, plan: Plan, index: int) -> None:
        """Set up the route at this index for a train's next journey, by the forecast for its present one."""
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
