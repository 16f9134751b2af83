"""The interface of the FIT5222 course: planners that answer with paths, and the evaluator that scores them."""

import os
from collections.abc import Callable, Iterable

from emurail.flatland.course.cases import find_cases, read_case
from emurail.flatland.course.planner_calls import PlannerError
from emurail.flatland.course.runner import CaseRun
from emurail.flatland.course.scores import Row
from emurail.flatland.course.student_script import StudentScript

__all__ = ["PlannerError", "Row", "evaluate"]

FilePath = str | os.PathLike[str]


def evaluate(
    planner: FilePath,
    question: int,
    cases: FilePath | Iterable[FilePath],
    limit: str | int = "evaluator",
    debug: Callable[[str], None] | None = None,
) -> list[Row]:
    """The rows of `emurail course --json`. `debug` is called with each line that `--debug` would print."""
    files = find_cases([cases] if isinstance(cases, str | os.PathLike) else cases)
    read = [read_case(file, question, limit) for file in files]
    loaded = StudentScript(planner).planner(question)
    return [CaseRun(case, loaded, debug).finish() for case in read]
