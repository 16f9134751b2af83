"""Saving a planner's state, and validating and restoring it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from emurail.rail import NOWHERE, Integers, Panel

from .plan_arrays import conflicts, read_timetable, reserved_visits, with_room
from .records import VISIT, Plan
from .reservations import reserve
from .tolls import Tolls

SAVED_VISIT_FIELDS = ("enter", "leave", "release", "place", "stop", "reverses")
SAVED_ROUTE_FIELDS = ("on_map", "tries")
SAVED_STAKE_FIELDS = ("due", "ending", "alighting", "dwell", "onward", "latest", "lost")
SAVED_TIMELINE_FIELDS = ("opens", "slowness")


@dataclass
class PlannerState:
    """What a planner remembers besides its plan. The field names are keys in saves."""

    journeys: Integers = field(default_factory=lambda: np.zeros((0, 4), np.int64))  # What each train was last doing.
    intentions: Integers = field(default_factory=lambda: np.zeros(0, np.int64))  # From `Forecasts.intentions`.
    began: int = 0
    revised: int = NOWHERE  # The tick of the last revision.
    spent: int = 0  # Search steps used so far.
    stale: bool = False  # A train has been delayed, or the track has changed, since the last revision.
    hopeful: bool = True  # More search might improve the plan.
    forecast_at: int = NOWHERE  # The tick at which the passengers were last forecast.
    # The trains that wait for a connection, each with the tick until which it does.
    waits: Integers = field(default_factory=lambda: np.zeros((0, 2), np.int64))


def state_of(plan: Plan, panel: Panel, state: PlannerState) -> dict[str, Any]:
    """Return the plan and the planner's state as a mapping for a save."""
    visits = plan.visits[reserved_visits(plan)]
    return {
        **{name: visits[name] for name in SAVED_VISIT_FIELDS},
        **{name: plan.routes[name] for name in SAVED_ROUTE_FIELDS},
        **{name: plan.timelines[name] for name in SAVED_TIMELINE_FIELDS},
        "lengths": plan.routes["end"] - plan.routes["first"],
        "tolls": plan.tolls,
        **({"bodies": _bodies(plan), "legs": plan.routes["leg"]} if plan.routes["is_long"].any() else {}),
        **{f"stake_{name}": plan.stakes[name] for name in (SAVED_STAKE_FIELDS if len(plan.stakes) else ())},
        "railway": _fingerprint(plan, panel),
        **vars(state),
    }


def _bodies(plan: Plan) -> Integers:
    """Return `[route, part]`: the places of the bodies, padded with NOWHERE."""
    parts = np.arange(plan.node_bodies.shape[1])
    return np.where(parts < plan.bodies["count"][:, None], plan.bodies["places"][:, parts], NOWHERE)


def _restore_loads(plan: Plan, panel: Panel, saved: Mapping[str, Any]) -> bool:
    """Restore the bodies of long trains and the passengers' stakes. Return whether they fit this railway."""
    if "bodies" in saved:
        bodies, legs = saved["bodies"], saved["legs"]
        if bodies.shape != (len(plan.bodies), plan.node_bodies.shape[1]) or not _is_within(legs, 0, len(plan.legs)):
            return False
        plan.bodies["places"][:, : bodies.shape[1]], plan.routes["leg"] = bodies, legs
        plan.bodies["count"] = np.cumprod((bodies >= 0) & (bodies < len(plan.places)), axis=1).sum(axis=1)
    for name in SAVED_STAKE_FIELDS if len(plan.stakes) else ():
        if saved[f"stake_{name}"].shape != plan.stakes[name].shape:
            return False
        plan.stakes[name] = saved[f"stake_{name}"]
    read_timetable(plan, panel)
    has_waits = saved["waits"].shape[1:] == (2,) and _is_within(saved["waits"][:, 0], 0, len(panel))
    return has_waits and _is_within(plan.stakes["onward"], NOWHERE, len(panel.stop_times))


def _is_within(values: Integers, least: float, end: float) -> bool:
    return bool(((least <= values) & (values < end)).all())


def _fingerprint(plan: Plan, panel: Panel) -> str:
    columns = [plan.places[name] for name in ("resource", "left", "forward", "right", "no_entry")]
    columns += [plan.calls["place"], panel.legs["end_call"], np.array([len(panel)])]
    columns += [plan.header["headway"], plan.header["reversing"]]
    columns += [plan.exits, panel.legs["forms"]] if panel.is_described else []
    columns += [plan.uses["resource"], plan.uses["release"], plan.operations["duration"]]
    columns += [panel.legs["train_length"], plan.blocks["room"]] if plan.routes["is_long"].any() else []
    return hashlib.sha256(np.concatenate(columns).astype("<i8").tobytes()).hexdigest()[:16]


def restore(plan: Plan, panel: Panel, saved: Mapping[str, Any]) -> tuple[Plan, PlannerState] | None:
    """Fill an empty plan from a save. Return None if the save is damaged, or is for other track or other trains."""
    # Format 1 has none of these.
    saved = {
        "intentions": np.zeros(len(panel), np.int64),
        "forecast_at": NOWHERE,
        "waits": PlannerState().waits,
        **saved,
    }
    saved.setdefault("release", np.full(np.size(saved.get("enter", ())), plan.header["headway"][0]))  # Nor this.
    if saved.keys() != state_of(plan, panel, PlannerState()).keys() or saved["railway"] != _fingerprint(plan, panel):
        return None
    # Compiled code checks no index, so those from a file are checked here.
    lengths, places, stops = saved["lengths"], saved["place"], saved["stop"]
    bounded = [
        (lengths, 0, len(plan.found) + 1),
        (places, 0, len(plan.places)),
        (saved["release"], 0, 2**31),
        (stops, NOWHERE, 2 * len(panel.legs)),
        (saved["tolls"], -0.001, 100),  # Rounding can leave a toll just below 0.
    ]
    if len(lengths) not in (len(panel), 2 * len(panel)):
        return None
    if not (all(_is_within(*each) for each in bounded) and _restore_loads(plan, panel, saved)):
        return None
    visits = np.zeros(lengths.sum(), VISIT)
    for name in SAVED_VISIT_FIELDS:
        visits[name] = saved[name]
    visits["train"], visits["resource"] = np.repeat(np.arange(len(lengths)), lengths), plan.places["resource"][places]
    count = min(len(lengths), len(plan.routes))  # Repetition may have been turned on or off since.
    for name in SAVED_ROUTE_FIELDS:
        plan.routes[name][:count] = saved[name][:count]
    for name in SAVED_TIMELINE_FIELDS:
        plan.timelines[name] = saved[name]
    for train, route in enumerate(np.split(visits, np.cumsum(lengths)[:-1])[:count]):
        is_whole = (route["leave"] > route["enter"]).all() and (route["leave"][:-1] == route["enter"][1:]).all()
        has_no_way_back = (plan.places["back"][route["place"][route["reverses"]]] == NOWHERE).any()
        if not is_whole or has_no_way_back or (route["stop"] >= len(plan.legs)).any():
            return None
        plan = with_room(plan)
        if conflicts(plan, route):  # As when the interlock has been turned on since.
            plan.routes["off_route"][train] = True
        else:
            reserve(plan, train, route)
    plan.tolls[:] = saved["tolls"]
    Tolls(plan).measure_all()
    return plan, PlannerState(**{each.name: saved[each.name] for each in fields(PlannerState)})
