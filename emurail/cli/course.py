"""`emurail course`."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from emurail.cli import options
from emurail.cli.console import announce_compiling, show, tell, watch_viewer
from emurail.cli.options import refuse
from emurail.errors import EmurailError

if TYPE_CHECKING:
    from emurail.flatland.course.grade_submissions import Grading, Standing
    from emurail.flatland.course.scores import Row as Scores
    from emurail.world.view import Board

RANKING = Path("ranking.csv")
SECONDS, MEGABYTES = 600, 2048


def course(
    planner: Annotated[
        str,
        typer.Argument(
            metavar="PLANNER",
            help="A .py file with get_path; reference, for the bundled solution; or a folder of submissions.",
        ),
    ],
    cases: Annotated[
        list[str] | None, typer.Argument(metavar="CASE...", help=".pkl files, or folders of them.")
    ] = None,
    question: Annotated[
        int | None,
        typer.Option("--question", "-q", metavar="N", min=1, max=3, help="1: one train. 2: each in turn. 3: all."),
    ] = None,
    limit: Annotated[
        str,
        typer.Option(
            metavar="RULE",
            help="Of timesteps: evaluator, which is 8 x (width + height); handout, 1.5 x width x height; or a number.",
        ),
    ] = "evaluator",
    debug: Annotated[bool, typer.Option("--debug", help="Explain each conflict and illegal step.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rows as JSON, and nothing else.")] = False,
    as_main: Annotated[
        bool, typer.Option("--main", help="Run the file's own __main__ block. Its arguments follow --.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"For submissions: the ranked CSV. {RANKING} by default.")
    ] = None,
    time_limit: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            min=0.001,
            max=10**6,
            callback=options.seconds,
            help=f"For each submission, on all the cases together. {SECONDS} by default.",
        ),
    ] = None,
    memory_limit: Annotated[
        int | None, typer.Option(metavar="MB", min=16, max=2**24, help=f"For each submission. {MEGABYTES} by default.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=256, help="Submissions to run at once. 1 by default.")
    ] = None,
    watch: options.Watch = False,
    pace: options.Pace = None,
    web_port: options.WebPort = None,
) -> None:
    """Score a student's planner on the cases of the FIT5222 course, or rank a folder of them."""
    is_folder = planner != "reference" and Path(planner).is_dir()
    if is_folder:
        refuse("is for one planner, not for a folder of submissions", debug=debug, main=as_main, watch=watch)
    else:
        refuse("is for a folder of submissions", out=out, time_limit=time_limit, memory_limit=memory_limit, jobs=jobs)
    if as_main:
        reason = "does not go with --main, under which the file chooses"
        refuse(reason, question=question, limit=limit != "evaluator", debug=debug, json=as_json, watch=watch)
    elif not (cases and question):
        raise typer.BadParameter("give --question and at least one CASE, or --main to let the file choose them")
    from emurail.flatland.course.cases import find_cases, read_case
    from emurail.flatland.course.evaluator import tabulate
    from emurail.flatland.course.grade_submissions import Grading
    from emurail.flatland.course.student_script import StudentScript
    from emurail.flatland.course.viewer import CaseViewer

    announce_compiling()
    if question is None:
        StudentScript(planner).run_as_main(cases or [])
        return
    files = find_cases(cases or [])
    if is_folder:
        grading = Grading(question, list(map(str, files)), limit, time_limit or SECONDS, memory_limit or MEGABYTES)
        _rank_submissions(Path(planner), grading, jobs or 1, out or RANKING, as_json)
        return
    program, read = StudentScript(planner), [read_case(file, question, limit) for file in files]
    with watch_viewer(watch, web_port, pace) as viewer, _take_standard_output() as results:
        reflect = CaseViewer(viewer.tick).reflect if viewer else None
        rows = tabulate(program.planner(question), read, None if as_json else results, debug, watch=reflect)
        if as_json:
            print(json.dumps(rows, indent=1), file=results)
        if viewer:
            viewer.finish(_score_boards(rows))


def _score_boards(rows: Sequence["Scores"]) -> list["Board"]:
    """The scores for the page: the totals and, if there are several cases, the score of each."""
    from emurail.flatland.course.scores import HEADINGS, totals
    from emurail.world.view import Board, Row

    boards = [Board("Results", (), [Row([HEADINGS[name], str(total)]) for name, total in totals(rows).items()])]
    cases = [Row([row["case"], f"{row['agents_done']} of {row['agents']}", str(row["p_score"])]) for row in rows]
    return [*boards, Board("Cases", ("case", "done", "score"), cases)] if len(rows) > 1 else boards


def _take_standard_output() -> TextIO:
    """Return a private stream to standard output, and send whatever else is printed to standard error from now on."""
    results = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="replace")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return results


def _rank_submissions(folder: Path, grading: "Grading", jobs: int, out: Path, as_json: bool) -> None:
    from emurail.control.csv_files import csv_of
    from emurail.flatland.course.grade_submissions import find_submissions, mark
    from emurail.flatland.course.scores import HEADINGS
    from emurail.language.atomic_writes import write_file
    from emurail.laws.text import counted, table
    from emurail.world.perception import printable

    def marked(standing: "Standing") -> None:
        outcome = standing["first_failure"] or f"score {standing['p_score']}"
        tell(printable(f"{standing['submission']}: {outcome}"))

    submissions = find_submissions(folder)
    _check_ranking(out)
    standings = mark(submissions, grading, jobs, marked)
    write_file(out, csv_of(standings))
    if as_json:
        print(json.dumps(standings, indent=1))
    else:
        headings = {"rank": "rank", "submission": "submission", "cases_failed": "cases failed", **HEADINGS}
        rows = [[printable(str(standing[column])) for column in headings] for standing in standings]
        show("\n".join(table([list(headings.values()), *rows])))
    tell(f"Wrote {out}: {counted(len(standings), 'submission')}.")


def _check_ranking(out: Path) -> None:
    """Raise now, not after hours of marking, if the ranking cannot be written to this file."""
    from emurail.control.csv_files import starts_with_columns

    if out.exists() and not starts_with_columns(out, "rank", "submission"):
        raise EmurailError(f"{out} exists and is not a ranking. Choose another with --out.")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise EmurailError(f"{out} cannot be written, as {folder} is no folder that you may write in")
