"""A route in words, for the trace."""

import numpy as np

from emurail.rail import NEVER, Panel

from .plan_arrays import route_of, time_unit
from .records import Plan


def describe(plan: Plan, panel: Panel, train: int) -> str:
    """Return one line that says where and when a train is planned to go, or why it has no route."""
    route, label = route_of(plan, train), panel.labels[train]
    kind = "plan" if panel.mine[train] else "forecast"
    if plan.routes["parked"][train]:
        reason = "" if plan.routes["halted"][train] else "has no way to its target, and "
        return f"{kind}: {label} {reason}stays at {panel.place_name(int(route['place'][0]))}"
    if not len(route):
        return f"{kind}: {label} stays off the map: it has no way to its target{' in time' if panel.limit else ''}"
    if panel.is_routed:
        arrival, cost = int(route["enter"][-1]) // time_unit(plan), plan.routes["cost"][train]
        where, price = panel.place_name(int(route["place"][-1])), f", at a cost of {cost:,g}" if cost else ""
        return f"{kind}: {label} ends at {where} at {panel.timestamp(arrival)}{price}"
    if panel.is_described:  # Leave out the trips that it goes on to form.
        route = route[: np.searchsorted(np.maximum.accumulate(route["stop"]), panel.trains["last_leg"][train]) + 1]
    first, last, when = route[0], route[-1], panel.timestamp
    departure = int(first["enter"]) - (1 if panel.is_described else 0)  # A trip first moves in the tick after it.
    late = last["enter"] - panel.legs["deadline"][panel.trains["last_leg"][train]]
    start = "goes on from" if plan.routes["on_map"][train] else f"leaves at {when(departure)} from"
    stops = route[:-1][route["stop"][:-1] >= panel.trains["first_leg"][train]]
    calls = "".join(
        f", calls at {panel.place_name(int(stop['place']))} at {when(int(stop['enter']))}" for stop in stops
    )
    end = f"reaches {panel.place_name(int(last['place']))} at {when(int(last['enter']))}"
    end += f", {panel.duration(int(late))} late" if late > 0 else ""
    is_shut = panel.resources["closed"] & (panel.reopening == NEVER)
    guess = ", on a guess at when closed track opens" if is_shut[route["resource"]].any() else ""
    return f"{kind}: {label} {start} {panel.place_name(int(first['place']))}{calls} and {end}{guess}"
