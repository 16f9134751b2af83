"""Calling a student's planner: the objects that it is given, the checks of its answers, and where it went wrong."""

import inspect
import reprlib
import sysconfig
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from emurail.errors import EmurailError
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


Function = Callable[..., Any]

LONGEST_PATH = 2 * 10**7
MOST_FRAMES = 6
GET_PATH = {
    1: "start, start_direction, goal, rail, max_timestep",
    2: "start, start_direction, goal, rail, agent_id, existing_paths, max_timestep",
    3: "agents, rail, max_timestep",
}
REPLAN = "agents, rail, current_timestep, existing_paths, max_timestep, new_malfunction_agents, failed_agents"


class PlannerError(EmurailError):
    """A student's planner raised an exception, lacks a function, or returned something that is not a path."""


@dataclass(frozen=True)
class Paths:
    """The paths that a planner returned. Cells are validated only when read, since planners pad paths with anything."""

    cells: list[list[Any]]  # By handle and timestep.
    source: str  # The function that returned them, and where it is.

    def at(self, handle: int, timestep: int) -> Cell | None:
        """Return a train's cell at a timestep, or None past the end of its path.

        Raise `PlannerError` if it is no cell.
        """
        if timestep >= len(self.cells[handle]):
            return None
        cell = self.cells[handle][timestep]
        try:
            row, column = cell
            if int(row) == row and int(column) == column:
                return int(row), int(column)
        except Exception:  # It can be any object at all.
            pass
        raise PlannerError(
            f"{self.source} gave train {handle} a path with {reprlib.repr(cell)} for timestep {timestep}. "
            "A cell is (row, column)."
        )

    def copies(self) -> list[list[Any]]:
        return [path.copy() for path in self.cells]


class StudentPlanner:
    """A student's `get_path` and `replan` for one question. Calls are checked, timed, and made inside `context()`."""

    def __init__(
        self,
        question: int,
        get_path: Function,
        replan: Function | None = None,
        context: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        _check_arguments(get_path, f"question {question} calls get_path", GET_PATH[question])
        if question == 3:
            if replan is None:
                raise PlannerError(
                    f"{_location(get_path)} has no replan to go with it. Question 3 calls replan({REPLAN})."
                )
            _check_arguments(replan, "question 3 calls replan", REPLAN)
        self._question, self._get_path, self._replan, self._script_context = question, get_path, replan, context
        self.seconds = 0.0  # Spent in the functions so far.
        self.latest_round: object = None  # The `Round` that called them last, if any.

    def plan(self, agents: list[EnvAgent], grid: Integers, limit: int) -> Paths:
        """Ask for every train's path: in one call for question 3, and otherwise in one call for each train."""
        if self._question == 3:
            return self._ask_for_all(self._get_path, agents, GridTransitionMap.copy_of(grid), limit)
        paths = Paths([], _location(self._get_path))
        for agent in agents:
            journey = agent.initial_position, agent.initial_direction, agent.target
            others = (agent.handle, paths.copies()) if self._question == 2 else ()
            path = self._call(self._get_path, *journey, GridTransitionMap.copy_of(grid), *others, limit)
            paths.cells.append(_as_path(path, agent.handle, paths.source))
        return paths

    def replan(
        self,
        agents: list[EnvAgent],
        grid: Integers,
        timestep: int,
        paths: Paths,
        limit: int,
        broken: list[int],
        failed: list[int],
    ) -> Paths:
        assert self._replan
        rail = GridTransitionMap.copy_of(grid)
        return self._ask_for_all(self._replan, agents, rail, timestep, paths.copies(), limit, broken, failed)

    def _ask_for_all(self, function: Function, agents: list[EnvAgent], *rest: object) -> Paths:
        count, source = len(agents), _location(function)
        answer = self._call(function, agents, *rest)
        if isinstance(answer, dict) and answer.keys() == set(range(count)):
            answer = [answer[handle] for handle in range(count)]
        if not _is_list(answer) or len(answer) != count:
            given = f"a list of {len(answer)}" if _is_list(answer) else reprlib.repr(answer)
            raise PlannerError(f"{source} returned {given}, not a list of {count} paths, one for each train")
        return Paths([_as_path(path, handle, source) for handle, path in enumerate(answer)], source)

    def _call(self, function: Function, *arguments: object) -> Any:
        began = time.perf_counter()
        try:
            with reporting_errors(_location(function)), self._script_context():
                return function(*arguments)
        finally:
            self.seconds += time.perf_counter() - began


def _is_list(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _as_path(path: Any, handle: int, source: str) -> list[Any]:
    if not _is_list(path):
        raise PlannerError(
            f"{source} gave train {handle} the path {reprlib.repr(path)}. A path is a list of cells, or [] for none."
        )
    if len(path) > LONGEST_PATH:
        raise PlannerError(f"{source} gave train {handle} a path of more than {LONGEST_PATH:,} cells")
    return list(path)


def _check_arguments(function: Function, call: str, names: str) -> None:
    try:
        signature = inspect.signature(function)
    except ValueError:  # A compiled function may have none.
        return
    except TypeError:
        raise PlannerError(f"{call}({names}), but that is {reprlib.repr(function)} and no function") from None
    try:
        signature.bind(*names.split(", "))
    except TypeError:
        own = ", ".join(signature.parameters)
        raise PlannerError(f"{_location(function)} takes ({own}), but {call}({names})") from None


def _location(function: Function) -> str:
    """Return where a function is defined, as `file:line: name`."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{_short(code.co_filename)}:{code.co_firstlineno}: {code.co_name}" if code else reprlib.repr(function)


def _short(file: str) -> Path:
    path = Path(file)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


@contextmanager
def reporting_errors(source: str) -> Iterator[None]:
    """Turn any exception from a student's code into a `PlannerError` that shows their lines and not emurail's."""
    try:
        yield
    except (EmurailError, KeyboardInterrupt):
        raise
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # After a MemoryError, their variables hold all there is.
        raise PlannerError(_describe(error, source)) from error


def _describe(error: BaseException, source: str) -> str:
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        where = f"{_short(error.filename)}:{error.lineno}"
        return f"{where}: {type(error).__name__}: {error.msg}\n    {(error.text or '').strip():.200}".rstrip()
    what = traceback.format_exception_only(error)[0].strip()[:500]
    if isinstance(error, SystemExit):
        what = f"it called exit({reprlib.repr(error.code)})"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_student_file(frame.filename)]
    if not frames:
        return f"{source}: {what}"
    places = list(dict.fromkeys(f"{_short(each.filename)}:{each.lineno}: in {each.name}" for each in frames[::-1]))
    callers = [f"  called from {place}" for place in places[1:MOST_FRAMES]]
    return "\n".join([f"{places[0]}: {what}", f"    {frames[-1].line or '':.200}", *callers])


def _is_student_file(file: str) -> bool:
    others = [Path(__file__).parents[2], *(Path(sysconfig.get_path(each)) for each in ("stdlib", "purelib", "platlib"))]
    return Path(file).is_absolute() and not any(map(Path(file).is_relative_to, others))
