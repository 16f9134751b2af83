"""The evaluator as the course's template calls it. The names and the order of the arguments are the course's."""

import argparse
import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TextIO

from emurail.control.csv_files import csv_of
from emurail.errors import EmurailError
from emurail.flatland.course.cases import Case, find_cases, read_case
from emurail.flatland.course.planner_calls import Function, PlannerError, StudentPlanner
from emurail.flatland.course.runner import CaseRun, Watch
from emurail.flatland.course.scores import Row, Table, totals
from emurail.language.atomic_writes import write_file
from emurail.world.perception import harmless


def evaluator(
    get_path: Function,
    test_cases: Sequence[str],
    debug: bool = False,
    visualizer: object = False,
    question_type: int = 1,
    ddl: Sequence[str] | None = None,
    ddl_scale: float = 0.2,
    baseline_pscore: Mapping[str, float] | None = None,
    save_pscore: str | None = None,
    penalty_scale: float = 2,
    mute: bool = False,
    write: str | None = None,
    replan: Function | None = None,
    max_steps: int | None = None,
) -> list[Row]:
    """Run a planner on the cases, print the table of scores, and return its rows.

    `ddl_scale` and `penalty_scale` are ignored: deadlines are always read from files, and the course never uses the
    second.
    """
    if not test_cases:
        raise EmurailError("the evaluator was given no cases. emurail generate --level 0 --out DIR makes some.")
    if ddl and len(ddl) != len(test_cases):
        raise EmurailError(f"the evaluator was given {len(test_cases)} cases and {len(ddl)} files of deadlines")
    if visualizer:
        _tell("There is no visualiser here. emurail course --watch shows a run in the browser.")
    limit = "evaluator" if max_steps is None else max_steps
    cases = [
        read_case(Path(file), question_type, limit, Path(ddl[index]) if ddl else None)
        for index, file in enumerate(test_cases)
    ]
    rows = tabulate(StudentPlanner(question_type, get_path, replan), cases, sys.stdout, debug, mute)

    scores = {str(file): row["p_score"] for file, row in zip(test_cases, rows, strict=True)}
    if question_type == 1:
        scores["q1"] = totals(rows)["sic"] // len(rows)
    for name, baseline in (baseline_pscore or {}).items():
        if name in scores:
            print(f"{name}: {min(1, baseline / max(1, scores[name])):.2f} of the baseline")
    if save_pscore:
        write_file(Path(save_pscore), json.dumps(scores).encode())
    if write:
        write_file(Path(write), csv_of(rows))
    return rows


def remote_evaluator(get_path: Function, args: Sequence[str], replan: Function | None = None) -> list[Row]:
    """Run the evaluator with its planner's output muted. `args` is a command line from the course's contest server."""
    parser = argparse.ArgumentParser(prog=Path(args[0]).name)
    parser.add_argument("--remote-mode", action="store_true", help="changes nothing")
    parser.add_argument("--tests", required=True, help="a folder of cases")
    parser.add_argument("-q", type=int, default=1, help="the question")
    parser.add_argument("-o", help="a CSV file for the results")
    given = parser.parse_args(args[1:])
    files = [str(file) for file in find_cases([given.tests])]
    return evaluator(get_path, files, question_type=given.q, mute=True, write=given.o, replan=replan)


def tabulate(
    planner: StudentPlanner,
    cases: Sequence[Case],
    out: TextIO | None,
    debug: bool,
    mute: bool = False,
    watch: Watch | None = None,
) -> list[Row]:
    """Run the cases, and print the table to `out` a line at a time. `mute` drops what the planner prints."""
    table, rows = Table(cases), list[Row]()

    def show(line: str) -> None:
        if out:
            print(harmless(line), file=out, flush=True)

    for case in cases:
        spent = planner.seconds
        try:
            with (
                Path(os.devnull).open("w", encoding="utf-8") as nowhere,
                redirect_stdout(nowhere if mute else sys.stdout),
            ):
                row = CaseRun(case, planner, _tell if debug else None).finish(watch)
        except PlannerError as error:
            raise PlannerError(f"{error}\n  on the case {case.name}") from error
        if debug or not rows:
            show(table.heading())
        rows.append(row)
        show(table.line(case.name, [row], planner.seconds - spent))
    if len(rows) > 1:
        show(table.line("total", rows, planner.seconds))
    return rows


def _tell(line: str) -> None:
    print(harmless(line), file=sys.stderr, flush=True)
