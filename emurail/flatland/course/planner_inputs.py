"""The objects that a planner is given, under their names in the course's fork of Flatland."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from emurail.flatland.compat.transition_maps import RailGridTransitionMap
from emurail.flatland.io.scenario import Cell
from emurail.laws.arrays import Integers


class RailAgentStatus(IntEnum):
    """Whether a train has yet to depart, is on the map, or has arrived."""

    READY_TO_DEPART = 0
    ACTIVE = 1
    DONE = 2
    DONE_REMOVED = 3


def malfunction_data(steps: int = 0, count: int = 0) -> dict[str, int]:
    unused = {"malfunction_rate": 0, "next_malfunction": 0, "moving_before_malfunction": False}
    return {"malfunction": steps, "nr_malfunctions": count, **unused}


def speed_data(speed: float = 1.0) -> dict[str, float]:
    return {"position_fraction": 0.0, "speed": speed, "transition_action_on_cellexit": 0}


@dataclass
class EnvAgent:
    """A snapshot of one train, as a planner sees it. Changing it has no effect on the run."""

    initial_position: Cell
    initial_direction: int
    direction: int
    target: Cell
    moving: bool = False
    speed_data: dict[str, float] = field(default_factory=speed_data)
    malfunction_data: dict[str, int] = field(default_factory=malfunction_data)
    handle: int = 0
    status: RailAgentStatus = RailAgentStatus.READY_TO_DEPART
    position: Cell | None = None
    old_direction: int | None = None
    old_position: Cell | None = None
    deadline: int | None = None


class GridTransitionMap(RailGridTransitionMap):
    """The track, as a planner sees it."""

    @classmethod
    def copy_of(cls, grid: Integers) -> "GridTransitionMap":
        return cls(grid.shape[1], grid.shape[0], grid=grid.copy())

    def get_transition(self, configuration: Any, transition_index: int) -> int:
        """The course gives a configuration as `(row, column, heading)`."""
        return self.get_transitions(*configuration)[transition_index]
