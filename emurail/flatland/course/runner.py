"""Running one planner on one case. The paths become moves, and the rail kernel moves the trains."""

from collections.abc import Callable
from fractions import Fraction

from emurail.flatland.compat.episode import Episode
from emurail.flatland.course.cases import Case
from emurail.flatland.course.debug_report import Explainer
from emurail.flatland.course.path_moves import move_toward
from emurail.flatland.course.planner_calls import EnvAgent, Paths, RailAgentStatus, StudentPlanner, malfunction_data
from emurail.flatland.course.scores import Row, score
from emurail.flatland.io.conversion import service_of
from emurail.flatland.io.scenario import Agent, Cell, Configuration, Waypoint
from emurail.laws.rail.kernel.records import NOWHERE, Move, TrainState
from emurail.laws.rail.model.arrays import RailArrays, measure_goals
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.timetable import RailSettings

Watch = Callable[[Case, Episode], None]  # It is called once the paths are planned, and after each timestep.


def episode_of(case: Case) -> Episode:
    """Return a case's episode, with every train ready to enter at the first step."""
    track, speed = GridLayout.from_grid(case.grid), Fraction(1)
    ends = ([[Waypoint(each.start, each.heading)], [Waypoint(each.target, None)]] for each in case.journeys)
    services = [service_of(track, handle, Agent(each, speed, speed)) for handle, each in enumerate(ends)]
    arrays = RailArrays(RailSettings(), track, services, *measure_goals(track, services))
    for handle in range(len(services)):
        arrays.stand(handle, TrainState.READY_TO_DEPART, NOWHERE)
    return Episode(arrays, 0, None, [0] * len(services))


def warm_up(case: Case) -> None:
    """Compile or load the kernel, so that this does not count against a planner's time limit."""
    episode = episode_of(case)
    episode.break_down(0, 1)
    episode.advance(bytearray(len(case.journeys)))


class CaseRun:
    """One run of a planner on a case, by the rules of the course's evaluator."""

    def __init__(self, case: Case, planner: StudentPlanner, debug: Callable[[str], None] | None = None) -> None:
        self._case, self._planner = case, planner
        self._episode = episode_of(case)
        self._explainer = Explainer(case, debug) if debug else None
        self._breakdowns = case.breakdowns()
        self._early = next(self._breakdowns)  # Those drawn before planning.
        self._handles = range(len(case.journeys))
        self._arrivals: list[int | None] = [None] * len(case.journeys)
        self._places: dict[int, Configuration] = {}  # Of the trains on the map.
        self._old_places: dict[int, Configuration] = {}
        # Those that go on past the end of their paths. Unlike the kernel, the course counts a blocked train as one.
        self._moving: set[int] = set()
        self._replans = 0

    def finish(self, watch: Watch | None = None) -> Row:
        """Plan the paths, run the case to its end, and return its scores."""
        paths = self._planner.plan(self._agents(), self._case.grid, self._case.limit)
        if watch:
            watch(self._case, self._episode)
        for timestep in range(self._case.limit):
            paths, has_path = self._step(timestep, paths)
            if watch:
                watch(self._case, self._episode)
            if None not in self._arrivals or not has_path:
                break
        if self._explainer:
            self._explainer.ending(timestep, self._agents())
        return score(self._case, self._arrivals, timestep, self._replans)

    def _step(self, timestep: int, paths: Paths) -> tuple[Paths, bool]:
        """Run one timestep. Return the paths to continue with, and whether any unfinished train had some path left."""
        unfinished = [handle for handle in self._handles if self._arrivals[handle] is None]
        wanted = {handle: cell for handle in unfinished if (cell := paths.at(handle, timestep))}
        new_breakdowns = self._break_down(timestep)
        moves = bytearray(len(self._handles))
        if timestep == 0:
            for handle in wanted:
                moves[handle] = Move.FORWARD
        else:
            for handle in self._places:
                moves[handle] = self._steer(handle, wanted.get(handle), handle in new_breakdowns)
        self._advance(timestep, moves)

        stray = [h for h, (cell, _) in self._places.items() if timestep and wanted.get(h, cell) != cell]
        broken = [
            h for h in new_breakdowns if timestep > 1 and self._arrivals[h] is None and self._episode.downtimes[h]
        ]
        if self._explainer:
            self._explainer.timestep(timestep, paths, wanted, new_breakdowns, self._agents())
        if self._case.question == 3 and (stray or broken):
            failed = stray + [h for h in unfinished if h not in wanted and self._arrivals[h] is None]
            if self._explainer:
                self._explainer.replanning(timestep, broken, failed)
            case, self._replans = self._case, self._replans + 1
            paths = self._planner.replan(self._agents(), case.grid, timestep, paths, case.limit, broken, failed)
        return paths, bool(wanted) or not timestep

    def _break_down(self, timestep: int) -> dict[int, int]:
        new_breakdowns = next(self._breakdowns)
        if timestep == 1:  # A train that broke down before planning has entered all the same, and stands from now on.
            new_breakdowns = {handle: steps - 2 for handle, steps in self._early.items() if steps > 2}
        for handle, steps in new_breakdowns.items():
            self._episode.break_down(handle, steps)
        return new_breakdowns

    def _steer(self, handle: int, wanted: Cell | None, just_broke: bool) -> Move:
        if just_broke or self._episode.downtimes[handle]:
            return Move.STOP
        if wanted is None:
            move = Move.FORWARD if handle in self._moving else Move.STOP
        else:
            move = move_toward(*self._places[handle], wanted) or Move.STOP
        place = self._episode.rail_arrays.network.places[self._episode.places[handle]]
        if move == Move.STOP or place[move.name.lower()] == NOWHERE:
            self._moving.discard(handle)
        else:
            self._moving.add(handle)
        return move

    def _advance(self, timestep: int, moves: bytearray) -> None:
        episode, known = self._episode, len(self._episode.arrivals)
        episode.advance(moves)
        for handle in episode.arrivals[known:]:
            self._arrivals[handle] = timestep
            self._moving.discard(handle)
        self._old_places = self._places
        self._places = {
            handle: episode.configurations[place]
            for handle, place in enumerate(episode.places)
            if place != NOWHERE and self._arrivals[handle] is None
        }

    def _agents(self) -> list[EnvAgent]:
        return [self._agent(handle) for handle in self._handles]

    def _agent(self, handle: int) -> EnvAgent:
        episode, journey = self._episode, self._case.journeys[handle]
        agent = EnvAgent(journey.start, journey.heading, journey.heading, journey.target, handle in self._moving)
        agent.handle, agent.deadline = handle, self._case.deadlines[handle]
        agent.malfunction_data = malfunction_data(episode.downtimes[handle], episode.malfunctions[handle])
        if episode.step < 2 and handle in self._early:
            agent.malfunction_data = malfunction_data(max(0, self._early[handle] - 1 - episode.step), 1)
        agent.old_position, agent.old_direction = self._old_places.get(handle, (None, None))
        if handle in self._places:
            agent.status, (agent.position, agent.direction) = RailAgentStatus.ACTIVE, self._places[handle]
        elif self._arrivals[handle] is not None:
            agent.status, agent.old_position = RailAgentStatus.DONE_REMOVED, None
            agent.direction = episode.places[handle] % 4
        return agent
