"""A file with `get_path` and `replan` as the controller of any railway.

A world's trains are not the course's: they differ in speed, share starts and leave at their own times. So `get_path` is
asked anew whenever trains are ready to leave, for them and for those on the map, as if that were a case of question 3.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np

from emurail.control.controller import TeamController
from emurail.errors import EmurailError
from emurail.flatland.course.cases import step_limit
from emurail.flatland.course.cell_precedence import Itinerary, Routes, Visit, earliest_times, route_along, visit_of
from emurail.flatland.course.plan_and_replan import Replan, Round
from emurail.flatland.course.planner_calls import (
    EnvAgent,
    Paths,
    RailAgentStatus,
    StudentPlanner,
    malfunction_data,
    speed_data,
)
from emurail.flatland.course.railway_to_one_grid import SingleGrid
from emurail.flatland.course.student_script import StudentScript
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, Move, TrainState
from emurail.laws.rail.model.arrays import viewpoints
from emurail.laws.rail.operations.team_interface import Panel

PAUSE = 5  # Ticks before `get_path` is asked again for a train that it had no way for.
TRAINS_A_TICK = 8  # A large plan is kept for a tick longer for every so many trains.
GOING = {"forward": Move.FORWARD, "left": Move.LEFT, "right": Move.RIGHT}


def controller_of(file: str) -> type["PathFollower"]:
    """Return a controller class that follows the paths of the planner in a file.

    The planner is a class attribute, not a parameter, so that a world's files cannot name code to run.
    """
    return type(PathFollower.__name__, (PathFollower,), {"planner": StudentScript(file).planner(3)})


class PathFollower(TeamController):
    """Sends trains along a planner's paths, and keeps each cell's order of visitors."""

    planner: ClassVar[StudentPlanner]

    def reset(self) -> None:
        self._layout: SingleGrid | None = None
        self._saved: Mapping[str, Any] = {}
        self._round: Round | None = None
        self._repairs: list[int] = []  # By handle, as of the last tick.
        self._next_try = 0
        self._adopt({}, set())

    def _adopt(self, routes: Routes, out: set[int]) -> None:
        """Start following these routes.

        Each begins at its train's place if the train is in `out`, or else at its start.
        """
        self._routes, self._out = {handle: list(route) for handle, route in routes.items()}, out & routes.keys()
        self._itinerary, self._is_feasible = Itinerary(_remaining(routes, out)), _is_deadlock_free(routes, out)

    def process(self, percept: Panel) -> Integers:
        if self._layout is None:
            self._begin(percept)
        trains = percept.trains
        self._follow(percept)
        on_map = np.isin(trains["state"], (TrainState.MOVING, TrainState.STOPPED, TrainState.MALFUNCTION))
        out = set(np.flatnonzero(on_map & percept.mine).tolist())
        ready = self._ready(percept, set(trains["place"][on_map].tolist()))
        repairs = trains["broken_until"].tolist()
        broken = {h for h in self._out if self._repairs and self._repairs[h] != repairs[h] and _downtime(percept, h)}
        if (out.union(ready) - self._routes.keys() or not self._is_feasible) and percept.tick >= self._next_try:
            self._plan(percept, out, ready)
        elif broken and self._round and self._out == self._routes.keys():
            self._replan(percept, self._round, broken)
        self._repairs = repairs
        moves = np.where(on_map, Move.STOP, Move.NOTHING)
        for handle in np.flatnonzero(percept.mine).tolist():
            percept.waits_for[handle] = NOWHERE
            if handle in self._itinerary.routes:
                moves[handle] = self._move(percept, handle)
        return moves

    @property
    def layout(self) -> SingleGrid:
        assert self._layout
        return self._layout

    def _follow(self, panel: Panel) -> None:
        """Note how far each train has come. One that has arrived, or been taken elsewhere, loses its route."""
        for handle, route in list(self._routes.items()):
            state, place = TrainState(panel.trains["state"][handle]), panel.trains["place"][handle]
            if state.is_on_map_state() and handle in self._itinerary.routes:
                if place == self._itinerary.routes[handle][0].place:
                    del route[: route.index(self._itinerary.enter(handle))]
                    self._out.add(handle)
                is_on_course = place == route[0].place
            else:
                is_on_course = handle not in self._out and state not in (TrainState.WAITING, TrainState.DONE)
            if not (is_on_course and panel.mine[handle]):
                self._itinerary.drop(handle)
                self._out.discard(handle)
                del self._routes[handle]
        if self._round:
            for handle, past in zip(self._round.handles, self._round.pasts, strict=True):
                if handle in self._routes:
                    past.append(self._routes[handle][0].square)

    def _ready(self, panel: Panel, occupied: set[int]) -> list[int]:
        """Return the trains that could depart now: for each free start, the one that has been due longest."""
        trains, taken, ready = panel.trains, {place // 4 for place in occupied}, []
        waiting = np.flatnonzero(panel.mine & (trains["state"] == TrainState.READY_TO_DEPART)).tolist()
        for handle in sorted(waiting, key=lambda handle: trains["departure"][handle]):
            start = int(trains["start"][handle])
            if start // 4 not in taken and _distance(panel, handle, start) < UNREACHABLE:
                taken.add(start // 4)
                ready.append(handle)
        return ready

    def _plan(self, panel: Panel, out: set[int], ready: list[int]) -> None:
        """Call `get_path` for the trains on the map (`out`) and those `ready` to depart. Adopt what cannot deadlock."""
        handles = sorted([*out, *ready])
        agents = [self._agent(panel, handle, index) for index, handle in enumerate(handles)]
        round_ = Round(panel.tick, handles, agents)
        paths = round_.plan(self.planner, self.layout.grid, self._limit)
        routes = self._read(panel, paths, handles, set(handles), 0)
        self._round, self._next_try = None, panel.tick + PAUSE + len(handles) // TRAINS_A_TICK
        admitted = {handle: routes[handle] for handle in out & routes.keys()}
        if not (out <= routes.keys() and _is_deadlock_free(admitted, out)):
            if self._out == out and self._is_feasible:
                self._tell("the trains on the map keep their old paths, as the new ones would not bring them all home")
            else:  # Some have been put off their paths. There is nothing better to follow until the next try.
                self._adopt(admitted, out)
            return
        if _is_deadlock_free(routes, out):
            admitted = routes
        for handle in ready:
            if handle not in routes or handle in admitted:
                continue
            if _is_deadlock_free(admitted | {handle: routes[handle]}, out):
                admitted[handle] = routes[handle]
            else:
                self._tell(f"{panel.labels[handle]} stays off the map, as its path would end in a deadlock")
        self._adopt(admitted, out)
        round_.pasts = [[admitted[handle][0].square] if handle in admitted else [] for handle in handles]
        self._round = round_
        if len(admitted) == len(handles):
            self._next_try -= PAUSE

    def _replan(self, panel: Panel, round_: Round, broken: set[int]) -> None:
        """Call `replan` after breakdowns, with the paths retimed to what the trains could have kept without them."""
        now, ahead = panel.tick - round_.began, {handle: route[1:] for handle, route in self._routes.items()}
        delays = {handle: min(_downtime(panel, handle), self._limit) for handle in self._out - broken}
        if (times := earliest_times(ahead, _holding(self._routes, self._out), delays)) is None:
            return
        paths, agents = Paths([past.copy() for past in round_.pasts], ""), deepcopy(round_.agents)
        for handle, path, agent in zip(round_.handles, paths.cells, agents, strict=True):
            for visit, time in zip(ahead.get(handle, ()), times.get(handle, ()), strict=True):
                path += [path[-1]] * (now + time - len(path)) + [visit.square]
            agent.malfunction_data = malfunction_data(_downtime(panel, handle))
            if handle in self._routes:
                agent.status, agent.moving = RailAgentStatus.ACTIVE, bool(panel.trains["speed"][handle])
                agent.position, agent.direction = self.layout.configuration(self._routes[handle][0].place)
            elif path:
                agent.status = RailAgentStatus.DONE_REMOVED
        newly = [index for index, handle in enumerate(round_.handles) if handle in broken]
        paths = round_.replan(self.planner, self.layout.grid, self._limit, Replan(now, agents, paths.cells, newly))
        routes = self._read(panel, paths, round_.handles, self._out, now)
        if routes.keys() == self._out and _is_deadlock_free(routes, self._out):
            self._adopt(routes, self._out)
        else:
            self._tell("the trains keep their old paths, as those of replan would not bring them all home")

    def _read(
        self, panel: Panel, paths: Paths, handles: list[int], wanted: set[int], now: int
    ) -> dict[int, list[Visit]]:
        """Convert the `wanted` trains' paths to routes, from timestep `now`. A bad path is traced and left out."""
        routes = {}
        for index, handle in enumerate(handles):
            if handle in wanted:
                first = visit_of(self.layout, now, handle, self.layout.configuration(_place_of(panel, handle)))
                targets = _calls(panel, panel.trains["last_leg"][handle])
                if isinstance(route := route_along(self.layout, paths, index, first, targets), str):
                    self._tell(f"{panel.labels[handle]}, agent {index}, has no route: {route}")
                else:
                    routes[handle] = route
        return routes

    def _agent(self, panel: Panel, handle: int, index: int) -> EnvAgent:
        """Describe a train as one of the course's agents, with its nearest target, and a deadline counted from now."""
        train, place = panel.trains[handle], _place_of(panel, handle)
        start, heading = self.layout.configuration(place)
        while left := _distance(panel, handle, place) % UNREACHABLE:
            exits = (int(panel.places[place][way]) for way in GOING)
            place = next(each for each in exits if each != NOWHERE and _distance(panel, handle, each) < left)
        agent = EnvAgent(start, heading, heading, self.layout.configuration(place)[0], handle=index)
        agent.deadline = max(1, min(int(panel.legs["deadline"][train["last_leg"]]) - panel.tick, self._limit))
        agent.speed_data = speed_data(float(train["top_speed"] / train["unit"]))
        downtime = _downtime(panel, handle)
        agent.malfunction_data = malfunction_data(downtime + 1 if downtime else 0)  # Timestep 0 is one of them.
        return agent

    def _move(self, panel: Panel, handle: int) -> Move:
        train, first = panel.trains[handle], self._itinerary.ahead_of(handle)
        if handle not in self._out:
            return Move.FORWARD if first == handle else Move.NOTHING
        is_at_stop = train["leg"] < train["last_leg"] and train["place"] in _calls(panel, train["leg"])
        if is_at_stop and (not train["waited"] or panel.tick + 1 < panel.legs["departure"][train["leg"]]):
            return Move.STOP
        if first != handle and train["progress"] + train["top_speed"] >= train["unit"]:
            panel.waits_for[handle] = first
            return Move.STOP
        here, after = panel.places[train["place"]], self._itinerary.routes[handle][0].place
        return next((move for way, move in GOING.items() if here[way] == after), Move.STOP)

    @property
    def _limit(self) -> int:
        return step_limit("evaluator", *self.layout.grid.shape)

    def _tell(self, line: str) -> None:
        if self.trace:
            self.trace(f"paths: {line}")

    def _begin(self, panel: Panel) -> None:
        track = panel.track
        if len(panel.bodies):
            raise EmurailError("a path gives a train one cell at a time, and this railway has trains with a LENGTH")
        self._layout, self._track = SingleGrid(track), track.fingerprint
        saved, self._saved = self._saved, {}
        if saved.get("track") == self._track and saved.get("trains") == len(panel):  # A save can be edited.
            routes = {
                handle: [
                    visit_of(self.layout, time, handle, ((row, column), side)) for time, row, column, side in route
                ]
                for handle, route in saved["routes"]
            }
            self._adopt(routes, set(saved["out"]))
            self._next_try, self._repairs = saved["next_try"], list(saved.get("repairs", ()))
            self._is_feasible = self._is_feasible and saved.get("is_sound", True)
            self._round = Round.from_state(saved["round"]) if saved.get("round") else None

    def save_state(self) -> Mapping[str, Any]:
        if self._layout is None:
            return self._saved
        routes = [
            [handle, [[visit.timestep, *visit.square, visit.heading] for visit in route]]
            for handle, route in self._routes.items()
        ]
        return {
            "track": self._track,
            "trains": len(self._repairs),
            "routes": routes,
            "out": sorted(self._out),
            "next_try": self._next_try,
            "repairs": self._repairs,
            "is_sound": self._is_feasible,
            "round": self._round.state() if self._round else None,
        }

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._saved = state


def _remaining(routes: Routes, out: set[int]) -> Routes:
    remaining = {}
    for handle, route in routes.items():
        ahead = route[1:] if handle in out else route
        remaining[handle] = [visit for visit in ahead if visit.place != NOWHERE]
    return remaining


def _holding(routes: Routes, out: set[int]) -> dict[int, int]:
    return {handle: route[0].resource for handle, route in routes.items() if handle in out}


def _is_deadlock_free(routes: Routes, out: set[int]) -> bool:
    return earliest_times(_remaining(routes, out), _holding(routes, out), {}) is not None


def _place_of(panel: Panel, handle: int) -> int:
    """A train's place, or its start. Numba cannot take a panel's record, so this is not the kernel's `viewpoint`."""
    return int(viewpoints(panel.trains[handle]))


def _distance(panel: Panel, handle: int, place: int) -> int:
    return int(panel.distances[panel.legs["goal"][panel.trains["last_leg"][handle]], place])


def _calls(panel: Panel, leg: int) -> set[int]:
    return set(panel.calls["place"][panel.legs["first_call"][leg] : panel.legs["end_call"][leg]].tolist())


def _downtime(panel: Panel, handle: int) -> int:
    return max(0, int(panel.trains["broken_until"][handle]) - panel.tick - 1)
