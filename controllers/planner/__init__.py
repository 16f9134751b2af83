"""The default controller of trains."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail import TeamController
from emurail.rail import NOWHERE, Integers, Panel, TrainState

from .plan import Plan
from .records import VISIT
from .revision import Revision

CALM = 5  # The fewest ticks between two revisions that could wait.
HESITATION = (5, 60)  # The least and most ticks for which a standing stranger is expected to stay.
FIRST_SHARES = 20  # However many trains are late, the first plan makes only as many tries as these would get.
SAVED = ("enter", "leave", "place", "stop")


class Planner(TeamController):
    """Plans all trains around each other, and keeps each cell's planned order of visitors when they run late."""

    def __init__(self, effort: int = 20) -> None:
        self.effort = effort  # How many tries each late train gets in the first plan; a tenth of it in later ones.
        self.reset()

    def reset(self) -> None:
        self._plans: tuple[Plan, Plan] | None = None
        self._saved: Mapping[str, Any] = {}
        self._journeys = np.zeros((0, 0), np.int64)  # What each train was doing when it was last planned for.
        self._revised = -1  # The tick of the last revision.
        self._stale = False

    def process(self, percept: Panel) -> Integers:
        if self._plans is None:
            self._begin(percept)
        assert self._plans
        plan = self._plans[0]
        self._stale |= plan.follow(percept)
        trains = percept.trains
        journeys = np.stack([trains["start"], trains["departure"], trains["last_leg"], percept.mine], axis=1)
        upset = plan.routes["astray"] | (journeys != self._journeys).any(axis=1)
        self._journeys = journeys
        if upset.any() or (percept.tick >= self._revised + CALM and (self._stale or plan.routes["parked"].any())):
            self._revise(percept, upset)
        moves = plan.moves(percept)
        plan.explain(percept, moves)
        return moves

    def _revise(self, panel: Panel, upset: NDArray[np.bool_]) -> None:
        assert self._plans
        plan, bare = self._plans
        routes = plan.routes
        standing = ~panel.mine & (panel.trains["state"] == TrainState.STOPPED)
        routes["ready"] += np.where(standing, np.clip(panel.trains["waited"], *HESITATION), 0)
        for train in np.flatnonzero(upset | routes["parked"]).tolist():
            plan.cancel(train)
        routes["astray"] = False
        plan.retime(panel)
        revision = Revision(plan, bare, panel)
        revision.settle(train for train in revision.active.tolist() if not len(plan.route(train)))
        if self._revised < 0:
            revision.improve(self.effort, self.effort * FIRST_SHARES)
        else:
            revision.improve(-(-self.effort // 10), self.effort // 2)
        self._revised, self._stale = panel.tick, False
        if self.trace:
            for train in sorted(revision.changed):
                self.trace(_describe(plan, panel, train))

    def _begin(self, panel: Panel) -> None:
        self._plans = Plan.sized_for(panel), Plan.sized_for(panel)
        self._journeys = np.full((len(panel), 4), NOWHERE, np.int64)
        self._railway = _fingerprint(panel)
        saved, self._saved = self._saved, {}
        # A save that was edited by hand may have other track or trains, and then its plan is of no use.
        is_whole = saved.keys() >= {*SAVED, "lengths", "on_map", "journeys", "revised", "stale"}
        if is_whole and saved.get("railway") == self._railway and _restore(self._plans[0], panel, saved):
            self._journeys, self._revised, self._stale = saved["journeys"], int(saved["revised"]), bool(saved["stale"])

    def save_state(self) -> Mapping[str, Any]:
        if self._plans is None:
            return self._saved
        plan = self._plans[0]
        visits = plan.visits[plan.booked()]
        return {field: visits[field] for field in SAVED} | {
            "lengths": plan.routes["end"] - plan.routes["first"],
            "on_map": plan.routes["on_map"],
            "journeys": self._journeys,
            "railway": self._railway,
            "revised": self._revised,
            "stale": self._stale,
        }

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._saved = state


def _fingerprint(panel: Panel) -> str:
    columns = [panel.places[field] for field in ("resource", "left", "forward", "right")]
    columns += [panel.calls["place"], panel.legs["end_call"], np.array([len(panel)])]
    return hashlib.sha256(np.concatenate(columns).astype("<i8").tobytes()).hexdigest()[:16]


def _restore(plan: Plan, panel: Panel, saved: Mapping[str, Any]) -> bool:
    """Compiled code checks no index, so those from a file are checked here."""
    lengths, places, stops = saved["lengths"], saved["place"], saved["stop"]
    bounded = [(lengths, 0, plan.stride + 1), (places, 0, len(panel.places)), (stops, NOWHERE, len(panel.legs))]
    if len(lengths) != len(panel) or not all(((least <= v) & (v < end)).all() for v, least, end in bounded):
        return False
    visits = np.zeros(lengths.sum(), VISIT)
    for field in SAVED:
        visits[field] = saved[field]
    visits["train"], visits["resource"] = np.repeat(np.arange(len(panel)), lengths), panel.places["resource"][places]
    for train, route in enumerate(np.split(visits, np.cumsum(lengths)[:-1])):
        if (
            plan.conflicts(train, route)
            or (route["leave"] <= route["enter"]).any()
            or (route["leave"][:-1] != route["enter"][1:]).any()
        ):
            for booked in range(train):
                plan.cancel(booked)
            return False
        plan.book(train, route)
    plan.routes["on_map"] = saved["on_map"]
    return True


def _describe(plan: Plan, panel: Panel, train: int) -> str:
    route, label = plan.route(train), panel.labels[train]
    if plan.routes["parked"][train]:
        return f"plan: {label} has no way to its target, and stays at {panel.place_name(int(route['place'][0]))}"
    if not len(route):
        return f"plan: {label} stays off the map: it has no way to its target{' in time' if panel.limit else ''}"
    first, last = route[0], route[-1]
    late = last["enter"] - panel.legs["deadline"][panel.trains["last_leg"][train]]
    start = "goes on from" if plan.routes["on_map"][train] else f"leaves at {first['enter']} from"
    calls = "".join(
        f", calls at {panel.place_name(int(v['place']))} at {v['enter']}" for v in route if v["stop"] != NOWHERE
    )
    end = f"reaches {panel.place_name(int(last['place']))} at {last['enter']}{f', {late} late' if late > 0 else ''}"
    kind = "plan" if panel.mine[train] else "forecast"
    return f"{kind}: {label} {start} {panel.place_name(int(first['place']))}{calls} and {end}"
