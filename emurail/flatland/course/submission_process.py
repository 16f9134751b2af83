"""The process in which one submission is marked. Its report has a line of JSON for each case: a row, or a failure."""

import json
import mmap
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from emurail.errors import EmurailError
from emurail.flatland.course.cases import Case, read_case
from emurail.flatland.course.grade_submissions import Grading
from emurail.flatland.course.runner import CaseRun, warm_up
from emurail.flatland.course.scores import Row
from emurail.flatland.course.student_script import StudentScript


def main(file: Path, report: Path) -> None:
    grading = Grading(**json.loads(sys.stdin.readline()))
    cases = [read_case(Path(each), grading.question, grading.limit) for each in grading.files]
    warm_up(cases[0])
    threading.Thread(target=_exit_with_parent, args=[os.dup(0)], daemon=True).start()
    print(flush=True)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    os.chdir(file.parent)
    with report.open("w", buffering=1) as lines:
        _limit_memory(grading.megabytes)
        for answer in _answers(file, grading, cases):
            print(json.dumps(answer), file=lines)
    os._exit(0)  # Without waiting for threads that the planner has left running.


def _answers(file: Path, grading: Grading, cases: Sequence[Case]) -> Iterator[Row | str]:
    try:
        planner = StudentScript(file).planner(grading.question)
    except (EmurailError, MemoryError) as error:
        yield from [_failure(error, grading)] * len(cases)
        return
    for case in cases:
        try:
            answer: Row | str = CaseRun(case, planner).finish()
        except (EmurailError, MemoryError) as error:
            answer = _failure(error, grading)
        yield answer


def _failure(error: BaseException, grading: Grading) -> str:
    if isinstance(error, MemoryError) or isinstance(error.__cause__, MemoryError):
        return f"the memory limit of {grading.megabytes:,} MB ran out"
    return str(error).partition("\n")[0]


def _limit_memory(megabytes: int) -> None:
    """Limit memory to `megabytes` more than is in use now. Only Linux both reports that and enforces a limit."""
    if sys.platform == "linux":
        import resource

        taken = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
        with suppress(ValueError):  # A lower limit is in force already.
            resource.setrlimit(resource.RLIMIT_AS, (taken + megabytes * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _exit_with_parent(pipe: int) -> None:
    """Kill this process when the pipe from the grader closes, so that an endless loop does not outlive the grading."""
    os.read(pipe, 1)
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


if __name__ == "__main__":
    main(*(Path(word).absolute() for word in sys.argv[1:3]))
