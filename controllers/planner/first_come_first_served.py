"""A second first plan for described lines: the order in which trains would come if nobody planned them.

Routing one train at a time for a whole day can leave the last ones no gap in a dense timetable, although a few seconds
of waiting would do. First come, first served has no such fault, but it can deadlock and knows no priorities.
"""

import numpy as np

from emurail.rail import NOWHERE, Panel, Records, subroutine

from .costs import total_cost
from .plan_arrays import retime, route_of, with_room
from .prioritized_planning import LineRouter
from .records import Plan
from .reservations import cancel, minimal_route, reserve
from .travel_times import is_at_stop, release_after
from .uncontrolled_train_forecasts import Forecasts


def try_first_come(plan: Plan, panel: Panel, forecasts: Forecasts) -> Plan:
    """Replace all routes by those of the railway's automatic run, if that costs less. Return the plan to go on with."""
    trains, cost = np.flatnonzero(plan.routes["active"]).tolist(), total_cost(plan)
    if not cost:
        return plan
    old = {train: route_of(plan, train).copy() for train in trains}
    for train in trains:
        cancel(plan, train)
    unfinished = []
    for train, entries in zip(trains, _entries_by_route(plan, panel, trains), strict=True):
        plan = with_room(plan)
        if length := _write_route(plan, train, entries):
            reserve(plan, train, plan.found[:length])
        else:
            unfinished.append(train)
    router = LineRouter(plan, forecasts)
    router.route_all(unfinished)
    plan = router.plan
    retime(plan)
    if total_cost(plan) >= cost:
        router.restore(old)
    return plan


def _entries_by_route(plan: Plan, panel: Panel, trains: list[int]) -> list[Records]:
    """Return, for each of these trains, the automatic run's entries for all the trips on its route."""
    entries = panel.automatic_run()
    legs = panel.trains["last_leg"][entries["train"]]  # The trips of one route have contiguous legs.
    order = np.argsort(legs, kind="stable")
    entries, legs, routes = entries[order], legs[order], plan.routes[trains]
    starts, ends = np.searchsorted(legs, routes["leg"]), np.searchsorted(legs, routes["last_leg"], side="right")
    return [entries[start:end] for start, end in zip(starts, ends, strict=True)]


@subroutine
def _write_route(plan: Plan, train: int, entries: Records) -> int:
    """Write the route that some entries make into `plan.found`. Return its length, or 0 if it does not arrive."""
    route = plan.routes[train]
    length, leg = minimal_route(plan, train, 0), route.leg
    if length + len(entries) > len(plan.found):
        return 0
    if route.on_map and is_at_stop(plan, route):
        plan.found[0].stop, leg = leg, leg + 1
        plan.found[0].release = release_after(plan, route.origin, leg)
    for entry in entries:
        if length:
            plan.found[length - 1].leave = entry.tick
        visit, length = plan.found[length], length + 1
        visit.place, visit.resource, visit.train = entry.place, plan.places[entry.place].resource, train
        visit.enter, visit.leave, visit.stop, visit.reverses = entry.tick, entry.tick + 1, NOWHERE, False
        is_goal, arrives = plan.distances[plan.legs[leg].goal, entry.place] == 0, leg == route.last_leg
        if is_goal and not arrives:
            visit.stop, leg = leg, leg + 1
        visit.release = release_after(plan, entry.place, leg)
        if is_goal and arrives:
            return length
    return 0
