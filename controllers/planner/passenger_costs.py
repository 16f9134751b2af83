"""What lateness costs the passengers: those who arrive late, and those who miss their next train."""

import numpy as np

from emurail.rail import MICROTICKS, MOST_CHANGES, NEVER, NOWHERE, Integers, Panel, lean

from .records import Plan

HORIZON = 400  # A forecast after the first is for the stops within so many ticks.
FORECAST_INTERVAL = 30  # The fewest ticks between two forecasts.
LONGEST_DWELL = 2**20


@lean
def passenger_cost(plan: Plan, leg: int, arrival: int) -> float:
    """Return the passengers' cost of ending a leg at this tick."""
    if not len(plan.stakes):
        return 0.0
    stake = plan.stakes[leg]
    cost = stake.ending * max(0, arrival - stake.due)
    for change in range(MOST_CHANGES):
        cost += stake.lost[change] * (arrival > stake.latest[change])
    return float(cost * plan.header[0].passenger_weight)


def is_forecast_due(panel: Panel, forecast_at: int) -> bool:
    """Return whether to forecast the passengers anew, if the last forecast was at this tick."""
    return bool(len(panel.stop_times)) and (forecast_at == NOWHERE or panel.tick >= forecast_at + FORECAST_INTERVAL)


def forecast_stakes(plan: Plan, panel: Panel, is_whole: bool) -> None:
    """Set the `stakes` of all legs, or of those that are booked to end within the `HORIZON`."""
    times = panel.stop_times
    is_wanted = (times["leg"] != NOWHERE) & ~times["is_later"]
    until = int(times["arrival"][is_wanted].max()) if is_whole else panel.tick + HORIZON
    stops = np.flatnonzero(is_wanted & (times["arrival"] <= until))
    own, expected = times[stops], panel.passenger_forecast(until)[stops]
    exchange = (expected["alighting"] + expected["boarding"]) * panel.loads["boarding"][own["train"]] / MICROTICKS
    plan.stakes["dwell"][own["leg"]] = np.where(own["is_target"], 0, np.minimum(np.round(exchange), LONGEST_DWELL))
    plan.stakes["due"][own["leg"]] = own["arrival"]
    for name in ("ending", "lost", "onward", *(["alighting"] if is_whole else [])):
        plan.stakes[name][own["leg"]] = expected[name]
    weigh_legs(plan, panel)


def weigh_legs(plan: Plan, panel: Panel) -> None:
    """Make the plan's copy of the railway's legs allow for their passengers.

    On described lines a trip's weight grows with the passengers that it carries. All costs are then scaled so that an
    average trip weighs as much as one without passengers, which the search's limits and tolerances are made for.
    """
    stakes, legs = plan.stakes[: len(panel.legs)], plan.legs[: len(panel.legs)]
    plan.header["passenger_weight"] = weight = float(panel.settings.passenger_delay) or 1.0
    legs["dwell"] = np.maximum(panel.legs["dwell"], stakes["dwell"])
    if panel.is_described:
        trips = np.searchsorted(np.sort(panel.trains["last_leg"]), np.arange(len(legs)))
        carried = weight * np.bincount(trips, stakes["alighting"])
        scale = 1 / (1 + carried.mean())
        legs["weight"] = scale * (panel.legs["weight"] + carried[trips])
        stakes["own_share"] = scale * panel.legs["weight"] / legs["weight"]
        plan.header["passenger_weight"] = scale * weight


def time_changes(plan: Plan, panel: Panel, visits: Integers) -> None:
    """Set the `latest` arrival for each change. An onward train leaves as booked, or as some visits have it."""
    times, calls = panel.stop_times, visits[plan.visits["stop"][visits] != NOWHERE]
    by_leg = np.zeros(len(plan.legs) + 1, np.int64)
    by_leg[plan.visits["stop"][calls]] = plan.visits["leave"][calls] - panel.is_described
    planned = np.where(times["is_later"], 0, by_leg[times["leg"]])
    if panel.is_described:  # A trip that is formed leaves from the last stop of the one before.
        planned[1:] = np.where(times["is_target"][:-1], planned[:-1], planned[1:])
    transfers = np.append(panel.stations["transfer"], 0)[times["station"]]
    latest = np.append(np.maximum(times["departure"], planned) - transfers, NEVER)
    plan.stakes["latest"] = latest[plan.stakes["onward"]]
