"""The default controller of trains."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail import TeamController
from emurail.rail import NEVER, NOWHERE, Integers, Panel, TrainState, opposed_section

from . import saving
from .bookings import cancel
from .execution import choose_moves, follow
from .guidance import Guidance
from .improving import improve, scratch_for
from .plan import empty_plan, retime, route_of
from .records import Plan
from .settling import Settlement

CALM = 5  # The fewest ticks between two revisions that could wait.
LEISURE = 20  # Ticks between two revisions when nothing has happened.
OPENING = 20  # Ticks over which the first plan is improved.
OPENING_SHARE, LARGEST_SHARE = 0.12, 0.03  # Of the effort: for those ticks, and the most for any one.
USEFUL_SHARE = 0.85  # Of a run, in which the rest is spent. Later there is little left to decide.
PATIENCE = 0.4  # Tries in vain that a train gets, for each unit of effort and each train.
HESITATION = (5, 60)  # The least and most ticks for which a standing stranger is expected to stay.
YIELDING = 20  # Ticks for which a train that the interlock holds lets others go first.
CLOSURE = 200  # For how long track that is closed without an end is expected to stay so.
STEPS = 10**6  # Of search, for each unit of effort.
ENDLESS = 100_000  # Ticks over which the effort is spread in a world without a limit.


class Planner(TeamController):
    """Plans all trains around each other, and keeps each cell's planned order of visitors when they run late."""

    def __init__(self, effort: float = 100) -> None:
        if isinstance(effort, bool) or not isinstance(effort, int | float) or not 0 <= effort <= 10**6:
            raise ValueError(f"effort is a number from 0 to 1,000,000, not {effort!r}")
        self.effort = effort  # Millions of steps of search, in a run to its limit.
        self.reset()

    def reset(self) -> None:
        self._plans: tuple[Plan, Plan] | None = None
        self._saved: Mapping[str, Any] = {}
        self._memory = saving.Memory()

    def __getstate__(self) -> dict[str, Any]:
        """A plan has views of its world's arrays, so a copy goes by way of the saved state."""
        return vars(self) | {"_plans": None, "_saved": copy.deepcopy(self.save_state())}

    def save_state(self) -> Mapping[str, Any]:
        return saving.state_of(self._plans[0], self._memory) if self._plans else self._saved

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._saved = state

    def process(self, percept: Panel) -> Integers:
        plan, bare = self._plans or self._begin(percept)
        memory, tick = self._memory, percept.tick
        plan.terms["tick"], plan.routes["mine"] = tick, percept.mine
        memory.stale |= follow(plan, percept.trains) | _note_track(plan, percept, memory)
        trains = percept.trains
        journeys = np.stack([trains["start"], trains["departure"], trains["last_leg"], percept.mine], axis=1)
        locked_out = _locked_out(plan, percept) if percept.settings.interlock else []
        plan.routes["ready"][locked_out] += YIELDING
        plan.routes["astray"][locked_out] = True
        upset = plan.routes["astray"] | (journeys != memory.journeys).any(axis=1)
        memory.journeys = journeys
        if upset.any() or tick >= memory.revised + self._pause(plan, tick):
            self._revise(plan, bare, percept, upset)
        moves = np.empty(len(trains), np.int8)
        choose_moves(plan, trains, moves, percept.waits_for)
        return moves

    def _begin(self, panel: Panel) -> tuple[Plan, Plan]:
        plan, saved, self._saved = empty_plan(panel), self._saved, {}
        memory = saving.restore(plan, saved)
        self._memory = memory or saving.Memory(np.full((len(panel), 4), NOWHERE), began=panel.tick)
        self._plans = plan if memory else empty_plan(panel), empty_plan(panel)
        return self._plans

    def _pause(self, plan: Plan, tick: int) -> int:
        memory = self._memory
        if memory.hopeful and tick <= memory.began + OPENING:
            return 1
        return CALM if memory.stale or plan.routes["parked"].any() else LEISURE if memory.hopeful else NEVER

    def _revise(self, plan: Plan, bare: Plan, panel: Panel, upset: NDArray[np.bool_]) -> None:
        routes, memory = plan.routes, self._memory
        if memory.revised == NOWHERE:
            Guidance(plan).set_tolls()
        plan.terms["limit"], plan.terms["luck"] = panel.limit or NEVER, panel.random.getrandbits(64)
        standing = ~panel.mine & (panel.trains["state"] == TrainState.STOPPED)
        routes["ready"] += np.where(standing, np.clip(panel.trains["waited"], *HESITATION), 0)
        shut_out = routes["active"] & (routes["first"] == routes["end"]) & (panel.limit is None)
        lost = np.flatnonzero(upset | routes["parked"] | shut_out).tolist()
        for train in lost:
            cancel(plan, train)
        if lost or memory.stale:
            routes["tries"] //= 2
        routes["astray"] = routes["changed"] = False
        retime(plan)
        if lost:
            Settlement(plan, bare).settle(train for train in lost if routes["active"][train])
            retime(plan)
        before, steps = int(plan.terms["steps"][0]), self._allowance(panel)
        memory.hopeful = improve(plan, scratch_for(plan), steps, int(PATIENCE * self.effort * routes["active"].sum()))
        memory.spent += int(plan.terms["steps"][0]) - before
        memory.revised, memory.stale = panel.tick, False
        if self.trace:
            for train in np.flatnonzero(routes["changed"]).tolist():
                self.trace(_describe(plan, panel, train))

    def _allowance(self, panel: Panel) -> int:
        """The steps of search that have been earned by now, and not spent."""
        memory, whole = self._memory, self.effort * STEPS
        age = panel.tick - memory.began
        later = min(1, age / (USEFUL_SHARE * max(1, panel.limit - memory.began))) if panel.limit else age / ENDLESS
        earned = OPENING_SHARE * min(1, (age + 0.1) / OPENING) + (1 - OPENING_SHARE) * later
        return int(min(whole * earned - memory.spent, whole * LARGEST_SHARE))


def _locked_out(plan: Plan, panel: Panel) -> list[int]:
    """The trains whose turn it is, but that the interlock keeps out for one that is waiting too.

    A plan keeps trains from meeting. It does not keep them out of one section where they start or end within it.
    """
    routes, standing = plan.routes, panel.trains["state"] == TrainState.STOPPED
    taken = set(plan.places["section"][panel.trains["place"][standing]].tolist()) - {NOWHERE}
    nexts = routes["first"] + routes["on_map"]
    found = []
    for train in np.flatnonzero(routes["mine"] & (nexts < routes["end"])).tolist() if taken else ():
        visit, place = plan.visits[nexts[train]], int(panel.trains["place"][train])
        is_due = plan.slots["visit"][plan.books["first"][visit["resource"]]] == nexts[train]
        if (
            is_due
            and visit["enter"] <= panel.tick + 1
            and opposed_section(plan.places, place, int(visit["place"])) in taken
        ):
            found.append(train)
    return found


def _note_track(plan: Plan, panel: Panel, memory: saving.Memory) -> bool:
    """Returns whether it has changed."""
    opens = np.where(panel.reopening == NEVER, (panel.tick // CLOSURE + 2) * CLOSURE, panel.reopening)
    slowness = np.maximum(1, panel.resources["slowness"])
    if np.array_equal(opens, plan.books["opens"]) and np.array_equal(slowness, plan.books["slowness"]):
        return False
    plan.books["opens"], plan.books["slowness"] = opens, slowness
    return True


def _describe(plan: Plan, panel: Panel, train: int) -> str:
    route, label = route_of(plan, train), panel.labels[train]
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
