"""A planner's state in a save."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from emurail.rail import NOWHERE, Integers

from .bookings import book
from .guidance import Guidance
from .plan import booked, conflicts
from .records import VISIT, Plan

OF_VISITS = ("enter", "leave", "place", "stop", "reverses")
OF_ROUTES = ("on_map", "tries")
OF_BOOKS = ("opens", "slowness")


@dataclass
class Memory:
    """What a planner keeps beside its plan."""

    journeys: Integers = field(default_factory=lambda: np.zeros((0, 4), np.int64))  # What each train was last doing.
    began: int = 0
    revised: int = NOWHERE  # The tick of the last revision.
    spent: int = 0  # Steps of search.
    stale: bool = False  # A train has been delayed since.
    hopeful: bool = True  # More search might improve the plan.


def state_of(plan: Plan, memory: Memory) -> dict[str, Any]:
    visits = plan.visits[booked(plan)]
    return {
        **{name: visits[name] for name in OF_VISITS},
        **{name: plan.routes[name] for name in OF_ROUTES},
        **{name: plan.books[name] for name in OF_BOOKS},
        **{"lengths": plan.routes["end"] - plan.routes["first"], "tolls": plan.tolls, "railway": _fingerprint(plan)},
        **vars(memory),
    }


def _fingerprint(plan: Plan) -> str:
    columns = [plan.places[name] for name in ("resource", "left", "forward", "right", "no_entry")]
    columns += [plan.calls["place"], plan.legs["end_call"], np.array([len(plan.routes)])]
    columns += [plan.terms["headway"], plan.terms["reversing"]]
    return hashlib.sha256(np.concatenate(columns).astype("<i8").tobytes()).hexdigest()[:16]


def restore(plan: Plan, saved: Mapping[str, Any]) -> Memory | None:
    """None if the state is of no use, as when a save has been given other track or trains by hand."""
    if saved.keys() != state_of(plan, Memory()).keys() or saved["railway"] != _fingerprint(plan):
        return None
    # Compiled code checks no index, so those from a file are checked here.
    lengths, places, stops = saved["lengths"], saved["place"], saved["stop"]
    bounded = [(lengths, 0, len(plan.found) + 1), (places, 0, len(plan.places)), (stops, NOWHERE, len(plan.legs))]
    bounded.append((saved["tolls"], 0, 100))
    if len(lengths) != len(plan.routes) or not all(((least <= v) & (v < end)).all() for v, least, end in bounded):
        return None
    visits = np.zeros(lengths.sum(), VISIT)
    for name in OF_VISITS:
        visits[name] = saved[name]
    visits["train"], visits["resource"] = np.repeat(np.arange(len(lengths)), lengths), plan.places["resource"][places]
    for train, route in enumerate(np.split(visits, np.cumsum(lengths)[:-1])):
        is_whole = (route["leave"] > route["enter"]).all() and (route["leave"][:-1] == route["enter"][1:]).all()
        if not is_whole or conflicts(plan, route):
            return None
        book(plan, train, route)
    for records, names in ((plan.routes, OF_ROUTES), (plan.books, OF_BOOKS)):
        for name in names:
            records[name] = saved[name]
    plan.tolls[:] = saved["tolls"]
    Guidance(plan).measure_all()
    return Memory(**{each.name: saved[each.name] for each in fields(Memory)})
