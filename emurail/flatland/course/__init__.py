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
    """Run a planner on some cases, and return a row of scores for each, as `emurail course --json` does.

    `planner` is a Python file, or "reference" for the bundled solution. `cases` are `.pkl` files or folders of them.
    `limit` is "evaluator", "handout" or a number of timesteps. `debug` is called with each line that `--debug` would
    print.
    """
    files = find_cases([cases] if isinstance(cases, str | os.PathLike) else cases)
    read = [read_case(file, question, limit) for file in files]
    loaded = StudentScript(planner).planner(question)
    return [CaseRun(case, loaded, debug).finish() for case in read]
