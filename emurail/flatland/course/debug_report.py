"""The report of `emurail course --debug`, which explains why trains are not where their paths say."""

from collections.abc import Callable, Mapping, Sequence

from emurail.flatland.compat.grid_utils import get_new_position
from emurail.flatland.course.cases import Case
from emurail.flatland.course.planner_calls import EnvAgent, GridTransitionMap, Paths, RailAgentStatus
from emurail.flatland.io.scenario import Cell
from emurail.laws.rail.model.tiles import HEADINGS
from emurail.laws.text import counted


class Explainer:
    """Writes the debug report for one case. A problem that lasts is reported once, at the timestep when it begins."""

    def __init__(self, case: Case, write: Callable[[str], None]) -> None:
        self._case, self._write = case, write
        self._rail = GridTransitionMap.copy_of(case.grid)
        self._before: Sequence[EnvAgent] = ()  # As the last timestep left them.
        self._problems: dict[int, str | None] = {}  # The last of each train.
        self._off_path: set[int] = set()  # Those that have left their paths, and have got no new ones.
        self._last_reported = -1  # The timestep of the last line.
        height, width = case.grid.shape
        trains = counted(len(case.journeys), "train")
        write(f"{case.name}: {trains}, {height} rows by {width} columns, at most {case.limit:,} timesteps")

    def _tell(self, timestep: int, text: str) -> None:
        self._last_reported = timestep
        self._write(f"  timestep {timestep}: {text}")

    def timestep(
        self,
        timestep: int,
        paths: Paths,
        wanted: Mapping[int, Cell],
        new_breakdowns: Mapping[int, int],
        now: list[EnvAgent],
    ) -> None:
        """Report on one timestep.

        By handle, `wanted` has the cells that the paths ask for, and `new_breakdowns` the durations.
        """
        for handle, agent in enumerate(now):
            if not timestep:
                problem = _at_the_start(agent, wanted.get(handle))
            elif (before := self._before[handle]).position is None:
                is_called = handle in wanted  # It never departed: one that has arrived is not in there.
                problem = "has a path now, but trains enter the map only at timestep 0" if is_called else None
            elif handle in new_breakdowns or before.malfunction_data["malfunction"]:
                if handle in new_breakdowns:
                    lasting = f"cannot move before timestep {timestep + new_breakdowns[handle]}"
                    self._tell(timestep, f"train {handle} has broken down at {before.position}, and {lasting}")
                is_misled = handle not in new_breakdowns and wanted.get(handle, before.position) != before.position
                problem = f"is still broken down at {before.position}, and its path goes on" if is_misled else None
            else:
                problem = self._problem(timestep, paths, wanted.get(handle), before, now)
            if problem and problem != self._problems.get(handle):
                self._tell(timestep, f"train {handle} {problem}")
            self._problems[handle] = problem
            if (late := _lateness(agent, timestep)) and (not timestep or self._before[handle].position):
                self._tell(timestep, f"train {handle} arrives at {agent.target}, {counted(late, 'timestep')} late")
        self._before = now
        self._off_path = {handle for handle, cell in wanted.items() if timestep and cell != now[handle].position}

    def _problem(
        self, timestep: int, paths: Paths, wanted: Cell | None, old: EnvAgent, now: list[EnvAgent]
    ) -> str | None:
        cell, after = old.position, _cell_of(now[old.handle])
        assert cell
        if wanted is None:
            rolls = now[old.handle].moving or after != cell
            return "rolls on past the end of its path" if rolls else f"has no path left, and stands at {cell}"
        if wanted == after:
            return None
        flags = self._rail.get_transitions(*cell, old.direction)
        ways = [get_new_position(cell, side) for side in range(4) if flags[side]]
        if wanted in ways:
            return f"cannot go from {cell} to {wanted}: {self._obstacle(timestep, paths, old, wanted, now)}"
        if old.handle in self._off_path:
            return "is no longer where its path has it, so the rest of that path does not fit"
        outcome = "It stands." if after == cell else f"It goes to {after} instead."
        if abs(wanted[0] - cell[0]) + abs(wanted[1] - cell[1]) > 1:
            return f"cannot go from {cell} to {wanted}: the cells are not side by side. {outcome}"
        track = f"heading {HEADINGS[old.direction]}, its track leads to {' or '.join(map(str, ways)) or 'nowhere'}"
        return f"cannot go from {cell} to {wanted}: {track}. {outcome}"

    def _obstacle(self, timestep: int, paths: Paths, old: EnvAgent, wanted: Cell, now: list[EnvAgent]) -> str:
        for other, before in zip(now, self._before, strict=True):
            if before.position and _cell_of(other) == wanted:
                if before.position != wanted:
                    return f"train {other.handle} wants it too, and the lower handle wins"
                if before.malfunction_data["malfunction"] or other.malfunction_data["malfunction"]:
                    return f"train {other.handle} has broken down there"
                if paths.at(other.handle, timestep) == old.position:
                    return f"train {other.handle} is coming the other way, and trains cannot swap cells"
                return f"train {other.handle} stays there"
        return "there is no track there" if not self._is_track(wanted) else "a train with a lower handle claims it"

    def _is_track(self, cell: Cell) -> bool:
        return self._rail.check_bounds(cell) and bool(self._rail.grid[cell])

    def replanning(self, timestep: int, broken: list[int], failed: list[int]) -> None:
        self._off_path.clear()
        if broken or timestep == self._last_reported:  # In a deadlock it is called at every timestep.
            self._tell(timestep, f"replan is called, with new_malfunction_agents={broken} and failed_agents={failed}")

    def ending(self, timestep: int, agents: Sequence[EnvAgent]) -> None:
        out = [agent for agent in agents if agent.status != RailAgentStatus.DONE_REMOVED]
        reason = "the limit is reached" if timestep + 1 == self._case.limit else "no unfinished train has any path left"
        self._tell(timestep, f"the run ends, as {reason if out else 'every train has arrived'}")
        for agent in out:
            where = f"is at {agent.position}" if agent.position else "never departed"
            self._write(f"    train {agent.handle} {where}, and its target is {agent.target}")


def _cell_of(agent: EnvAgent) -> Cell | None:
    return agent.target if agent.status == RailAgentStatus.DONE_REMOVED else agent.position


def _lateness(agent: EnvAgent, timestep: int) -> int:
    has_arrived = agent.status == RailAgentStatus.DONE_REMOVED
    return max(0, timestep - agent.deadline) if has_arrived and agent.deadline else 0


def _at_the_start(agent: EnvAgent, first: Cell | None) -> str | None:
    if first is None:
        return f"has an empty path, so it never departs from {agent.initial_position}"
    if first != agent.initial_position:
        return f"starts at {agent.initial_position}, but its path begins with {first}. path[0] is the start."
    return None
