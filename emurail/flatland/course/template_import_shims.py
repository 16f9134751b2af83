"""The modules that the course's template imports from its Flatland and from Piglet."""

import sys
from collections.abc import Mapping, Sequence
from enum import IntEnum
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType, SimpleNamespace
from typing import Protocol

from emurail.flatland.compat.actions import Grid4TransitionsEnum, RailEnvActions
from emurail.flatland.compat.grid_utils import get_new_position
from emurail.flatland.course.evaluator import evaluator, remote_evaluator
from emurail.flatland.course.path_moves import move_toward
from emurail.flatland.course.planner_calls import EnvAgent, Function, GridTransitionMap, RailAgentStatus
from emurail.flatland.io.scenario import Cell
from emurail.laws.rail.kernel.records import Move

NO_ACTION = -1


class Directions(IntEnum):
    """The four headings, under the name that the course's template imports."""

    NORTH = 0
    EAST = 1
    SOUTH = 2
    WEST = 3


class VisualiserOptions(SimpleNamespace):
    """A placeholder that accepts any options. Nothing is drawn."""


class Fleet(Protocol):
    """Any object with `agents`, which is all that these helpers need of an environment."""

    agents: Sequence[EnvAgent]


def eprint(*values: object, **options: str) -> None:
    print(*values, sep=options.get("sep"), end=options.get("end"), file=sys.stderr, flush=True)


def get_action(agent_id: int, next_loc: Cell, env: Fleet) -> int:
    """Return the action that takes a train to a cell, or -1 if there is none."""
    agent = env.agents[agent_id]
    move = move_toward(agent.position, agent.direction, next_loc) if agent.position else None
    return NO_ACTION if move is None else move


def path_controller(
    time_step: int, local_env: Fleet, path_all: Sequence[Sequence[Cell]], debug: bool = False
) -> tuple[dict[int, int], bool, bool]:
    """Return each train's action, whether all paths have ended, and whether any path has an invalid step."""
    actions = dict.fromkeys(range(len(local_env.agents)), int(Move.NOTHING))
    unfinished = (h for h, agent in enumerate(local_env.agents) if agent.status != RailAgentStatus.DONE_REMOVED)
    going = [handle for handle in unfinished if time_step < len(path_all[handle])]
    for handle in going:
        actions[handle] = get_action(handle, path_all[handle][time_step], local_env) if time_step else Move.FORWARD
    lost = [handle for handle in going if actions[handle] == NO_ACTION]
    if debug:
        for handle in lost:
            step = f"from {local_env.agents[handle].position} to {path_all[handle][time_step]}"
            eprint(f"timestep {time_step}: train {handle} cannot go {step}")
    return actions | dict.fromkeys(lost, Move.STOP), bool(time_step and not going), bool(lost)


def check_conflict(
    time_step: int, path_all: Sequence[Sequence[Cell]], local_env: Fleet, debug: bool = False
) -> tuple[bool, list[int]]:
    """Return whether any train on the map is off its path, and the handles of those that are."""
    failed = []
    for handle, (agent, path) in enumerate(zip(local_env.agents, path_all, strict=False)):
        if agent.position and time_step < len(path) and agent.position != path[time_step]:
            failed.append(handle)
            if debug:
                eprint(f"timestep {time_step}: train {handle} is at {agent.position}, not at {path[time_step]}")
    return bool(failed), failed


def _named(*values: type | Function) -> dict[str, object]:
    return {value.__name__: value for value in values}


PIGLET = {"lib_piglet.utils.tools": _named(eprint)}
FLATLAND = {
    "flatland.core.grid.grid4": _named(Grid4TransitionsEnum),
    "flatland.core.grid.grid4_utils": _named(get_new_position),
    "flatland.core.transition_map": _named(GridTransitionMap),
    "flatland.envs.agent_utils": _named(EnvAgent, RailAgentStatus),
    "flatland.envs.rail_env": _named(RailEnvActions),
    "flatland.utils.controller": {
        "Train_Actions": Move,
        **_named(Directions, VisualiserOptions, eprint, evaluator, remote_evaluator),
        **_named(check_conflict, get_action, path_controller),
    },
}


def modules(contents: Mapping[str, Mapping[str, object]]) -> dict[str, ModuleType]:
    """Create modules with these contents, and their parent packages. Return them by name."""
    made: dict[str, ModuleType] = {}
    for path, names in contents.items():
        steps = path.split(".")
        for depth, step in enumerate(steps):
            if (name := ".".join(steps[: depth + 1])) not in made:
                made[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
                if depth:
                    setattr(made[".".join(steps[:depth])], step, made[name])
        vars(made[path]).update(names)
    return made
