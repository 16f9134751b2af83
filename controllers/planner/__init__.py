"""The default controller of trains."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail import TeamController
from emurail.rail import NEVER, NOWHERE, Integers, Panel

from . import saved_state
from .execution import choose_moves, follow
from .forecasts import Forecasts
from .lns import improve
from .plan import empty_plan, read_railway, retime
from .prioritized import PrioritizedRouter
from .records import Plan
from .reservations import cancel
from .tolls import Tolls
from .trace_text import describe

CALM = 5  # The fewest ticks between two revisions that could wait.
LEISURE = 20  # Ticks between two revisions when nothing has happened.
OPENING = 20  # Ticks over which the first plan is improved.
OPENING_SHARE, LARGEST_SHARE = 0.12, 0.03  # Of the effort: for those ticks, and the most for any one.
LIVE_SHARE = 0.004  # The most for one tick in a world without a limit, whose clock may be a server's.
USEFUL_SHARE = 0.85  # Of a run, in which the rest is spent. Later there is little left to decide.
PATIENCE = 0.4  # Tries in vain that a train gets, for each unit of effort and each train.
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
        self._plan: Plan | None = None
        self._panel: Panel | None = None
        self._saved: Mapping[str, Any] = {}
        self._memory = saved_state.PlannerState()
        self._told: dict[int, str] = {}  # The last line of the trace about each train.

    def __getstate__(self) -> dict[str, Any]:
        """A plan has views of its world's arrays, so a copy goes by way of the saved state."""
        return vars(self) | {"_plan": None, "_panel": None, "_saved": copy.deepcopy(self.save_state())}

    def save_state(self) -> Mapping[str, Any]:
        if self._plan is None or self._panel is None:
            return self._saved
        return saved_state.state_of(self._plan, self._panel, self._memory)

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._saved = state

    def process(self, percept: Panel) -> Integers:
        plan, trains, strangers = self._plan or self._begin(percept), percept.trains, Forecasts(percept)
        memory, intentions = self._memory, strangers.intentions()
        memory.stale |= read_railway(plan, percept) | follow(plan, trains)
        strangers.expect_departures(plan, intentions)
        strangers.keep_clear_of_halts(plan)
        journeys = np.stack([trains["start"], trains["departure"], trains["last_leg"], percept.mine], axis=1)
        is_changed = (journeys != memory.journeys).any(axis=1) | (intentions != memory.intentions)
        upset = plan.routes["astray"] | np.resize(is_changed, len(plan.routes))  # A next journey changes with it.
        memory.journeys, memory.intentions = journeys, intentions
        if upset.any() or percept.tick >= memory.revised + self._pause(plan, strangers):
            plan = self._revised(plan, percept, strangers, upset)
        self._plan, self._panel = plan, percept
        moves = np.empty(len(trains), np.int8)
        choose_moves(plan, trains, moves, percept.waits_for)
        return moves

    def _begin(self, panel: Panel) -> Plan:
        saved, self._saved = self._saved, {}
        if saved and (restored := saved_state.restore(empty_plan(panel), panel, saved)):
            plan, self._memory = restored
            return plan
        journeys, intentions = np.full((len(panel), 4), NOWHERE), np.zeros(len(panel), np.int64)
        self._memory = saved_state.PlannerState(journeys, intentions, began=panel.tick)
        return empty_plan(panel)

    def _pause(self, plan: Plan, strangers: Forecasts) -> int:
        """The ticks from the last revision to the next, unless a train upsets the plan."""
        memory = self._memory
        is_opening = memory.hopeful and plan.terms["tick"][0] <= memory.began + OPENING
        if is_opening or (memory.stale and strangers.running):
            return 1
        return CALM if memory.stale or plan.routes["parked"].any() else LEISURE if memory.hopeful else NEVER

    def _revised(self, plan: Plan, panel: Panel, strangers: Forecasts, upset: NDArray[np.bool_]) -> Plan:
        """Give the plan new times, route the trains that have lost their way, and improve it."""
        routes, memory = plan.routes, self._memory
        if memory.revised == NOWHERE:
            Tolls(plan).set_tolls()
        plan.terms["limit"], plan.terms["luck"] = panel.limit or NEVER, panel.random.getrandbits(64)
        plan = strangers.prepare(plan)
        has_route = routes["first"] < routes["end"]
        shut_out = routes["active"] & ~has_route & (panel.limit is None)
        lost = np.flatnonzero(upset | routes["parked"] | shut_out | (has_route & ~routes["active"])).tolist()
        for train in lost:
            cancel(plan, train)
        if lost or memory.stale:
            routes["tries"] //= 2
        routes["astray"] = routes["changed"] = False
        retime(plan)
        if lost:
            settlement, journeys = PrioritizedRouter(plan, strangers), strangers.next_journeys()
            settlement.settle(train for train in lost if routes["active"][train] or train in journeys)
            retime(plan := settlement.plan)
        if strangers.running and (lost or memory.stale):
            settlement = PrioritizedRouter(plan, strangers)
            settlement.forecast_again([*strangers.running, *strangers.next_journeys()])
            retime(plan := settlement.plan)
        before, patience = int(plan.terms["steps"][0]), int(PATIENCE * self.effort * routes["active"].sum())
        plan, memory.hopeful = improve(plan, self._allowance(panel), patience)
        memory.spent += int(plan.terms["steps"][0]) - before
        memory.revised, memory.stale = panel.tick, False
        if self.trace:
            for train in np.flatnonzero((routes["changed"] & routes["active"])[: len(panel)]).tolist():
                if self._told.get(train) != (line := describe(plan, panel, train)):
                    self._told[train] = line
                    self.trace(line)
        return plan

    def _allowance(self, panel: Panel) -> int:
        """The steps of search that have been earned by now, and not spent."""
        memory, whole = self._memory, self.effort * STEPS
        age = panel.tick - memory.began
        later = min(1, age / (USEFUL_SHARE * max(1, panel.limit - memory.began))) if panel.limit else age / ENDLESS
        earned = OPENING_SHARE * min(1, (age + 0.1) / OPENING) + (1 - OPENING_SHARE) * later
        return int(min(whole * earned - memory.spent, whole * (LARGEST_SHARE if panel.limit else LIVE_SHARE)))
