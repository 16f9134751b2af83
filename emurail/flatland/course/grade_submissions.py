"""Grading a folder of submissions: running each in a process of its own, and ranking them."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from emurail.errors import EmurailError
from emurail.flatland.course.cases import Case, files_matching, read_case
from emurail.flatland.course.runner import warm_up
from emurail.flatland.course.scores import HEADINGS, Row, totals, worst_score

LARGEST_REPORT = 2**26
LONGEST_FAILURE = 500

Standing = dict[str, Any]  # One row of the ranking.


@dataclass(frozen=True)
class Grading:
    """The question, case files and limits with which every submission is run."""

    question: int
    files: Sequence[str]
    limit: str | int
    seconds: float  # For each submission, on all the cases together.
    megabytes: int


def find_submissions(folder: Path) -> list[Path]:
    """Return the submissions in a folder: its `.py` files and its subfolders."""
    entries = (path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "__")))
    found = [path for path in entries if path.is_dir() or path.suffix.lower() == ".py"]
    if not found:
        raise EmurailError(f"{folder} has no submissions in it. Each is a .py file, or a folder.")
    return found


def planner_file(submission: Path, question: int) -> Path:
    """Return the file to run for a submission.

    In a folder, it is the shallowest `questionN.py`, or the only `.py` file.
    """
    if not submission.is_dir():
        return submission
    named = sorted(submission.rglob(f"question{question}.py"), key=lambda path: (len(path.parts), path))
    if len(files := named[:1] or files_matching(submission, "*.py")) != 1:
        raise EmurailError(f"it has no question{question}.py")
    return files[0]


def mark(
    submissions: Sequence[Path], grading: Grading, jobs: int, marked: Callable[[Standing], None]
) -> list[Standing]:
    """Grade the submissions, `jobs` at a time, and return the ranking. `marked` is called with each result.

    The best comes first: by total score, then by total final cost, then by failed cases. Ties share a rank.
    """
    cases = [read_case(Path(file), grading.question, grading.limit) for file in grading.files]
    warm_up(cases[0])
    standings = []
    with ThreadPoolExecutor(jobs) as threads:
        for standing in threads.map(lambda submission: _mark_one(submission, grading, cases), submissions):
            marked(standing)
            standings.append(standing)
    standings.sort(key=_rank_key)
    keys = [_rank_key(standing) for standing in standings]
    return [{"rank": keys.index(_rank_key(standing)) + 1, **standing} for standing in standings]


def _rank_key(standing: Standing) -> tuple[int, int, int]:
    return standing["p_score"], standing["final_sic"], standing["cases_failed"]


def _mark_one(submission: Path, grading: Grading, cases: Sequence[Case]) -> Standing:
    """Grade one submission. A case without a result is scored as if no train had arrived."""
    try:
        answers, ending, seconds = _run_submission(planner_file(submission, grading.question), grading)
    except (EmurailError, OSError) as error:
        answers, ending, seconds = [], str(error), 0.0
    rows: list[Row] = []
    failures = []
    answers += [ending] * len(cases)
    for case, answer in zip(cases, answers, strict=False):
        is_row = isinstance(answer, dict) and all(type(answer.get(column)) is int for column in HEADINGS)
        rows.append(answer if is_row else worst_score(case))
        if not is_row:
            failures.append(f"{case.name}: {answer}"[:LONGEST_FAILURE])
    return {
        "submission": submission.name,
        "cases": len(cases),
        "cases_failed": len(failures),
        **totals(rows),
        "seconds": round(seconds, 2),
        "first_failure": failures[0] if failures else "",
    }


def _run_submission(file: Path, grading: Grading) -> tuple[list[Any], str, float]:
    """Run a submission in a child process.

    Return each finished case's row or failure, why it ended, and its seconds.
    """
    with tempfile.TemporaryDirectory(prefix="emurail-", ignore_cleanup_errors=True) as scratch:
        report = Path(scratch, "report")
        report.touch()
        words = [sys.executable, "-B", "-P", "-m", "emurail.flatland.course.submission_process", str(file), str(report)]
        settings = os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1", "PYTHONIOENCODING": "utf-8"}
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(
            words, bufsize=0, stdin=pipe, stdout=pipe, stderr=nowhere, env=settings, start_new_session=True
        ) as process:
            assert process.stdin and process.stdout
            process.stdin.write(f"{json.dumps(asdict(grading))}\n".encode())
            process.stdout.readline()  # It has read the cases and loaded the kernel, and its time begins.
            began = time.perf_counter()
            try:
                ending = _exit_reason(process.wait(grading.seconds))
            except subprocess.TimeoutExpired:
                ending = f"the time limit of {grading.seconds:g} seconds ran out"
            finally:
                seconds = time.perf_counter() - began
                _kill_process_group(process)
        return _answers(report), ending, seconds


def _kill_process_group(process: "subprocess.Popen[bytes]") -> None:
    """Kill a process and any that it has started."""
    process.kill()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _exit_reason(status: int) -> str:
    if status < 0:
        return f"its process was ended by a signal: {signal.strsignal(-status)}"
    return f"its process ended early, with status {status}"


def _answers(report: Path) -> list[Any]:
    answers = []
    with suppress(OSError, ValueError, RecursionError), report.open("rb") as file:  # The last line may be cut short.
        for line in file.read(LARGEST_REPORT).splitlines():
            answers.append(json.loads(line))
    return answers
