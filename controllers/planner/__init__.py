"""The default controller of trains: a multi-agent path finder that repairs its plan as trains are delayed.

It combines four techniques:

- Prioritized planning with safe-interval search (SIPP). Trains are routed one at a time, in order of priority. Each
  reserves the track that it needs for the ticks that it needs it, and the next searches the free intervals.
- Pushing. A train may take an interval that is too short, and pays for delaying the trains behind it.
- Large-neighbourhood search (LNS). A late train and a few trains in its way are routed again, and the new routes are
  kept if they cost less, or only a little more. The budget is counted in search steps, not in seconds, so a run is
  reproducible.
- Execution in the planned order. A train enters a cell only after all the trains that are planned there before it.
  Delays then shift the times, but cannot cause a deadlock.

Each tick, `Planner.process` updates the plan from the trains' positions, revises it if a route has become invalid or a
revision is due, and chooses the moves. A revision retimes the plan, routes the trains that have no route, and runs LNS.

The modules, from the data up:

- `records`: the arrays that make up a plan. Read this first.
- `plan_arrays`: creating a plan, growing its arrays, and reading it from Python.
- `long_trains`: the places that a train holds behind its head.
- `timeline_storage` and `reservations`: the reservation table, and finding conflicts in it.
- `interlock_constraints`: the extra constraint that keeps opposing trains out of one section.
- `travel_times`: how long a train needs for a cell, a stop and a reversal.
- `closed_track`: when track that is closed, or under works, can be entered.
- `retiming`: giving a plan new times without changing its order.
- `costs` and `passenger_costs`: the objective.
- `tolls`: soft costs that separate opposing traffic, and the search's heuristic.
- `queries`, `safe_interval_search`, `body_search` and `operation_steps`: safe-interval search for one train, what it
  does for a long one, and its steps on a routed railway.
- `push_costs` and `propagation`: what a push is expected to cost, and carrying it out so that it can be undone.
- `prioritized_planning`: prioritized planning, with eviction when a train on the map finds no route.
- `first_come_first_served`: another first plan for described lines, from their automatic running.
- `routed_insertion`: prioritized planning on a routed railway.
- `lns` and `random_numbers`: large-neighbourhood search.
- `annealing` and `encounters`: simulated annealing over it, for a routed railway, and the groups that it reroutes.
- `effort`: how much is searched, and when.
- `execution`, `described_line_execution` and `routed_execution`: turning the plan into each tick's moves.
- `connection_waits`: deciding whether a train waits for a late feeder.
- `uncontrolled_train_forecasts`: predictions for trains that the planner does not control.
- `saved_state`, `offers` and `trace_text`: saving and restoring a plan, showing it to people, and tracing a route.
"""

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail import EmurailError, TeamController
from emurail.rail import NEVER, NOWHERE, Integers, Move, Panel, TrainState

from . import saved_state
from .annealing import Annealing
from .closed_track import has_closures
from .connection_waits import POLICIES, WaitDecision, endangered_now
from .effort import OPENING, first_steps, patience, revision_steps
from .execution import choose_moves, follow
from .first_come_first_served import try_first_come
from .lns import improve
from .offers import offer, offer_routes
from .passenger_costs import forecast_stakes, is_forecast_due, time_changes
from .plan_arrays import empty_plan, read_railway, read_timetable, reserved_visits, retime
from .prioritized_planning import LineRouter, PrioritizedRouter
from .records import Plan
from .reservations import cancel
from .routed_execution import choose_operations, follow_operations
from .routed_insertion import insert_all
from .tolls import Tolls
from .trace_text import describe
from .uncontrolled_train_forecasts import Forecasts

SHORT_INTERVAL = 5  # The fewest ticks between two revisions that are not urgent.
PARKED_INTERVAL = 600  # On a routed railway: ticks between two tries for a train that has no route.
IDLE_INTERVAL = 20  # Ticks between two revisions when nothing has happened.


def _disturbances(panel: Panel) -> list[bytes]:
    """Return all that can change on a routed railway while no operation starts, in a form that is quick to compare."""
    trains, resources = panel.trains, panel.resources
    arrays = trains["broken_until"], trains["slowness"], resources["slowness"], panel.reopening, panel.mine
    has_ended = trains["state"] == TrainState.DONE.value  # As when it is hauled off.
    return [array.tobytes() for array in (*arrays, has_ended)]


class Planner(TeamController):
    """Plans all trains around each other, and keeps each cell's planned order of visitors when they run late."""

    def __init__(self, effort: float = 100, connections: str = "weigh") -> None:
        if isinstance(effort, bool) or not isinstance(effort, int | float) or not 0 <= effort <= 10**6:
            raise ValueError(f"effort is a number from 0 to 1,000,000, not {effort!r}")
        if connections not in POLICIES:
            raise ValueError(f"connections is weigh, always or never, not {connections!r}")
        self.effort = effort  # The search budget for a whole run.
        self.connections = connections  # Whether a train waits for a feeder that can come in time.
        self.reset()

    def reset(self) -> None:
        self._plan: Plan | None = None
        self._panel: Panel | None = None
        self._saved: Mapping[str, Any] = {}
        self._state = saved_state.PlannerState()
        self._last_traced: dict[int, str] = {}  # The last line of the trace about each train.
        # On a routed railway: the tick before which no operation is due, unless these `_disturbances` change.
        self._quiet: tuple[int, list[bytes]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Pickle and copy through the saved state, because a plan holds views of its world's arrays."""
        return vars(self) | {"_plan": None, "_panel": None, "_quiet": None, "_saved": copy.deepcopy(self.save_state())}

    def save_state(self) -> Mapping[str, Any]:
        if self._plan is None or self._panel is None:
            return self._saved
        return saved_state.state_of(self._plan, self._panel, self._state)

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._saved = state

    def resume(self, percept: Panel) -> None:
        with suppress(KeyError, ValueError, IndexError, TypeError, EmurailError):  # `_begin` will discard such a state.
            offer_routes(percept, *(self._saved[name] for name in ("lengths", "place", "enter", "stop")))

    def process(self, percept: Panel) -> Integers | None:
        if self._quiet and percept.tick < self._quiet[0] and _disturbances(percept) == self._quiet[1]:
            return None
        plan = self._plan or self._begin(percept)
        trains, forecasts = percept.trains, Forecasts(percept)
        state, intentions = self._state, forecasts.intentions()
        journeys = np.array([trains["start"], trains["departure"], trains["last_leg"], percept.mine])
        is_changed = (journeys != state.journeys.T).any(axis=0) | (intentions != state.intentions)
        if is_changed.any() or not percept.is_described:  # A day's timetable is too long to copy in every tick.
            read_timetable(plan, percept)
        state.stale |= read_railway(plan, percept)
        state.stale |= follow_operations(plan, trains) if percept.is_routed else follow(plan, trains, percept.bodies)
        if len(plan.stakes):
            plan = self._decide_waits(plan, percept, is_changed)
        forecasts.expect_departures(plan, intentions)
        forecasts.keep_clear_of_halts(plan)
        # A train's next journey, if it has a route for that, is invalid too.
        invalid = plan.routes["off_route"] | np.concatenate([is_changed] * (len(plan.routes) // len(trains)))
        state.journeys, state.intentions = journeys.T, intentions
        if invalid.any() or percept.tick >= state.revised + self._revision_interval(plan, forecasts):
            plan = self._revise(plan, percept, forecasts, invalid)
        self._plan, self._panel = plan, percept
        if percept.is_routed:
            return self._requests(plan, percept)
        moves = np.empty(len(trains), np.int8)
        choose_moves(plan, trains, moves, percept.waits_for)
        for train, _ in state.waits.tolist():
            moves[train] = Move.STOP if plan.routes["on_map"][train] else Move.NOTHING
            percept.waits_for[train] = NOWHERE
        return moves

    def _decide_waits(self, plan: Plan, panel: Panel, has_new_journey: NDArray[np.bool_]) -> Plan:
        """Decide which trains wait for a connection in the next tick. Return the plan, which allows for that."""
        state, endangered = self._state, endangered_now(plan, panel)
        if panel.settings.repeat and has_new_journey.any():
            state.forecast_at = NOWHERE
        if not (endangered or len(state.waits)):
            return plan
        before, waits = dict(state.waits.tolist()), dict[int, int]()
        for train, risks in endangered.items():
            self._weigh_passengers(plan, panel)
            decision = WaitDecision(plan, panel, risks)
            if (until := decision.make(self.connections, before.get(train, 0))) > panel.tick:
                waits[train] = until
            plan = decision.plan
        for train, tick in waits.items():
            plan.routes["ready"][train] = max(plan.routes["ready"][train], tick + 1)
            if self.trace and train not in before:
                self.trace(f"plan: {panel.labels[train]} waits for a connection until {panel.timestamp(tick)}")
        state.stale |= any(before.get(train) != tick for train, tick in waits.items())
        state.stale |= any(tick > panel.tick and train not in waits for train, tick in before.items())
        state.waits = np.array([*waits.items()], np.int64).reshape(-1, 2)
        return plan

    def _weigh_passengers(self, plan: Plan, panel: Panel) -> None:
        """Bring what the passengers have at stake up to date, unless that was done lately."""
        if is_forecast_due(panel, self._state.forecast_at):
            forecast_stakes(plan, panel, is_whole=self._state.forecast_at == NOWHERE)
            time_changes(plan, panel, reserved_visits(plan))
            self._state.forecast_at = panel.tick

    def _requests(self, plan: Plan, panel: Panel) -> Integers | None:
        """Return the answer for a routed railway, and note until when there is nothing more to do."""
        answer = np.zeros(len(panel) + len(panel.places), np.int32)
        count, next_tick = choose_operations(plan, answer[len(panel) :], panel.waits_for)
        is_calm = panel.mine.all() and not (self._state.stale or panel.reopening.any() or plan.routes["parked"].any())
        is_calm &= max(plan.routes["slowness"].max(), plan.timelines["slowness"].max()) == 1  # Or times are estimates.
        self._quiet = (next_tick, _disturbances(panel)) if is_calm else None
        return answer[: len(panel) + count] if count else None

    def _begin(self, panel: Panel) -> Plan:
        """Return the plan to start with: the saved one if it fits this railway, or else an empty one."""
        saved, self._saved = self._saved, {}
        if saved and (restored := saved_state.restore(empty_plan(panel), panel, saved)):
            plan, self._state = restored
            return plan
        journeys, intentions = np.full((len(panel), 4), NOWHERE), np.zeros(len(panel), np.int64)
        self._state = saved_state.PlannerState(journeys, intentions, began=panel.tick)
        return empty_plan(panel)

    def _revision_interval(self, plan: Plan, forecasts: Forecasts) -> int:
        """Return the ticks from the last revision to the next, if no route becomes invalid before then."""
        state = self._state
        if plan.header["is_routed"][0]:
            return SHORT_INTERVAL if state.stale else PARKED_INTERVAL if plan.routes["parked"].any() else NEVER
        is_opening = state.hopeful and plan.header["tick"][0] <= state.began + OPENING
        if is_opening or (state.stale and forecasts.running and not plan.header["is_described"][0]):
            return 1
        if state.stale or plan.routes["parked"].any():
            return SHORT_INTERVAL
        return IDLE_INTERVAL if state.hopeful else NEVER

    def _revise(self, plan: Plan, panel: Panel, forecasts: Forecasts, invalid: NDArray[np.bool_]) -> Plan:
        """Retime the plan, route the trains that have no valid route, and improve it. Return the new plan."""
        routes, state = plan.routes, self._state
        if state.revised == NOWHERE and not panel.is_described:
            Tolls(plan).set_tolls()
        limit = None if panel.is_described else panel.limit  # A trip runs there even if it cannot arrive in time.
        plan.header["limit"], plan.header["rng_state"] = limit or NEVER, panel.random.getrandbits(64)
        plan.header["has_closures"] = has_closures(panel)
        plan = forecasts.prepare(plan)
        if state.stale or state.forecast_at == NOWHERE:
            self._weigh_passengers(plan, panel)
        has_route = routes["first"] < routes["end"]
        shut_out = routes["active"] & ~has_route & (limit is None)
        unrouted = np.flatnonzero(invalid | routes["parked"] | shut_out | (has_route & ~routes["active"])).tolist()
        given_up = np.flatnonzero(routes["parked"] | (shut_out & ~invalid)).tolist()
        for train in unrouted:
            cancel(plan, train)
        if unrouted or state.stale:
            routes["tries"] //= 2
        routes["off_route"] = routes["changed"] = False
        retime(plan)
        if unrouted and panel.is_routed:
            plan = insert_all(plan, (train for train in unrouted if routes["active"][train]), given_up, panel.random)
        elif unrouted:
            router = (LineRouter if panel.is_described else PrioritizedRouter)(plan, forecasts)
            journeys = forecasts.next_journeys()
            router.route_all(train for train in unrouted if routes["active"][train] or train in journeys)
            plan = router.plan
            retime(plan)
            if panel.is_described and 2 * routes["active"][unrouted].sum() > routes["active"].sum():
                plan = try_first_come(plan, panel, forecasts)
        if forecasts.running and (unrouted or state.stale) and not panel.is_described:
            router = PrioritizedRouter(plan, forecasts)
            router.forecast_again([*forecasts.running, *forecasts.next_journeys()])
            plan = router.plan
            retime(plan)
        plan = self._improve(plan, panel)
        offer(plan, panel)
        state.revised, state.stale = panel.tick, False
        if self.trace:
            for train in np.flatnonzero(
                ((routes["changed"] | panel.is_routed) & routes["active"])[: len(panel)]
            ).tolist():
                if self._last_traced.get(train) != (line := describe(plan, panel, train)):
                    self._last_traced[train] = line
                    self.trace(line)
        return plan

    def _improve(self, plan: Plan, panel: Panel) -> Plan:
        """Search for a cheaper plan, for as many steps as the effort allows now. Return the new plan."""
        state, before = self._state, int(plan.header["steps"][0])
        if panel.is_routed and state.revised == NOWHERE:
            return Annealing(plan, first_steps(self.effort, panel), panel.random, self.report_progress).run()
        steps = revision_steps(self.effort, panel, state.began, state.spent)
        if panel.is_routed:
            plan = Annealing(plan, steps, panel.random, lambda share: None).run()
        else:
            plan, state.hopeful = improve(plan, steps, patience(self.effort, panel, plan.routes["active"].sum()))
        state.spent += int(plan.header["steps"][0]) - before
        return plan
