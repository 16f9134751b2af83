"""Showing the plan to the people in the world, through `Panel.offer_plan`."""

import numpy as np

from emurail.rail import NOWHERE, Integers, Panel

from .plan_arrays import reserved_visits
from .records import Plan
from .travel_times import SUBTICKS


def offer(plan: Plan, panel: Panel) -> None:
    indices = reserved_visits(plan)
    places, times, stops = (plan.visits[name][indices] for name in ("place", "enter", "stop"))
    offer_routes(panel, plan.routes["end"] - plan.routes["first"], places, times, stops)


def offer_routes(panel: Panel, lengths: Integers, places: Integers, times: Integers, stops: Integers) -> None:
    """Offer the routes of the present journeys. The last three arguments are the visits of all, one after another."""
    trains: Integers = np.repeat(np.arange(len(lengths)), lengths)
    shown: Integers = np.flatnonzero(trains < len(panel))
    if panel.is_described and not panel.is_routed:
        trains, shown = _by_trip(panel, trains, stops)
    else:
        trains = trains[shown]
    panel.offer_plan(trains, places[shown], times[shown] // (SUBTICKS if panel.is_routed else 1))


def _by_trip(panel: Panel, trains: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Split routes into the trips that they make. Return each visit's trip and index. A terminus is in two trips."""
    formed = np.where(stops == NOWHERE, NOWHERE, panel.legs["forms"][stops])
    begins_route = np.diff(trains, prepend=NOWHERE) != 0
    # A trip that has just been formed still stands at the last stop of the one before.
    is_terminus = (formed != NOWHERE) & (formed != trains)
    indices = np.repeat(np.arange(len(trains)), 1 + is_terminus)
    is_copy = np.diff(indices, prepend=NOWHERE) == 0
    trips = np.where(is_copy, formed[indices], trains[indices])
    firsts = np.flatnonzero(is_copy | begins_route[indices])
    return np.repeat(trips[firsts], np.diff(firsts, append=len(indices))), indices
