"""One call of a planner's `get_path`, and the calls of `replan` that follow it."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from emurail.flatland.course.planner_calls import EnvAgent, Paths, RailAgentStatus, StudentPlanner
from emurail.flatland.io.scenario import Cell
from emurail.laws.arrays import Integers


class Replan(NamedTuple):
    """The arguments of one call of `replan`."""

    timestep: int
    agents: list[EnvAgent]
    paths: list[list[Cell]]
    broken: list[int]


@dataclass
class Round:
    """A call of `get_path` and the calls of `replan` since, with their arguments.

    A planner may keep state in its own variables between calls, which a save cannot hold. So a round that was loaded or
    copied repeats its earlier calls before its first new call of `replan`.
    """

    began: int
    handles: list[int]  # By agent, as are the next two.
    agents: list[EnvAgent]
    pasts: list[list[Cell]] = field(default_factory=list)  # Where each has been at every timestep.
    replans: list[Replan] = field(default_factory=list)

    def plan(self, planner: StudentPlanner, grid: Integers, limit: int) -> Paths:
        planner.latest_round = self
        return planner.plan(deepcopy(self.agents), grid, limit)

    def replan(self, planner: StudentPlanner, grid: Integers, limit: int, call: Replan) -> Paths:
        if planner.latest_round is not self:
            self.plan(planner, grid, limit)
            for earlier in self.replans:
                _call_replan(planner, grid, limit, earlier)
        self.replans.append(call)
        return _call_replan(planner, grid, limit, call)

    def state(self) -> dict[str, Any]:
        """Return the round as values that JSON can hold."""
        replans = [
            [call.timestep, list(map(_agent_state, call.agents)), _lists(call.paths), call.broken]
            for call in self.replans
        ]
        return {
            "began": self.began,
            "handles": self.handles,
            "agents": list(map(_agent_state, self.agents)),
            "pasts": _lists(self.pasts),
            "replans": replans,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Round":
        replans = [
            Replan(timestep, list(map(_agent, agents)), _paths(paths), list(broken))
            for timestep, agents, paths, broken in state["replans"]
        ]
        agents = list(map(_agent, state["agents"]))
        return cls(state["began"], list(state["handles"]), agents, _paths(state["pasts"]), replans)


def _call_replan(planner: StudentPlanner, grid: Integers, limit: int, call: Replan) -> Paths:
    agents, paths = deepcopy(call.agents), Paths(call.paths, "")
    return planner.replan(agents, grid, call.timestep, paths, call.timestep + limit, list(call.broken), [])


def _lists(paths: list[list[Cell]]) -> list[list[list[int]]]:
    return [list(map(list, path)) for path in paths]


def _paths(lists: list[list[list[int]]]) -> list[list[Cell]]:
    return [[(row, column) for row, column in path] for path in lists]


def _agent_state(agent: EnvAgent) -> dict[str, Any]:
    fields = {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(agent).items()}
    return fields | {"status": agent.status.value}


def _agent(state: Mapping[str, Any]) -> EnvAgent:
    fields: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in state.items()}
    fields["status"] = RailAgentStatus(state["status"])
    return EnvAgent(**fields)
