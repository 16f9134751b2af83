"""The `Workers` interface that the dispatcher uses, and its implementation with local processes."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Generic, NamedTuple, Protocol, TypeVar, cast

from emurail.errors import EmurailError
from emurail.sweeps.jobs import Job, Outcome

J = TypeVar("J")
R = TypeVar("R")

POLL_INTERVAL = 1.0  # The most seconds for which `collect` waits.
UNSTARTED = (
    'the workers cannot start. A script must call emurail.sweep or emurail.evaluate under: if __name__ == "__main__":'
)


class LostJobs(NamedTuple):
    """Stands in for the outcomes of a batch whose worker died or did not answer."""

    reason: str
    is_final: bool = False  # Whether the batch has been tried several times already.


Answer = tuple[Sequence[Job], list[Outcome] | LostJobs]


class Workers(Protocol):
    """A pool that runs batches of jobs."""

    def count(self) -> int:
        """Return how many batches can run at once."""

    def submit(self, batch: Sequence[Job]) -> None:
        """Start a batch, without waiting for it."""

    def collect(self) -> list[Answer]:
        """Wait briefly, and return the batches that have ended, each with its outcomes."""

    def close(self) -> None: ...


class Processes(Generic[J, R]):
    """Worker processes on this machine, started as they are needed.

    Each has its own pipe, so one that dies loses only its own batch. A standard process pool would lose them all.
    `work` runs a batch, and has to be a module's own function.
    """

    def __init__(self, count: int, work: Callable[[Sequence[J]], list[R]]) -> None:
        self._count, self._work = count, work
        self._processes: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, Sequence[J]] = {}
        self._has_started = False  # Whether any has got as far as its first batch.

    def count(self) -> int:
        return self._count

    def submit(self, batch: Sequence[J]) -> None:
        pipe = next((each for each in self._processes if each not in self._busy), None) or self._start()
        self._busy[pipe] = batch
        with suppress(OSError):  # It has died, as `collect` will find.
            pipe.send(batch)

    def _start(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = cast(Sequence[Connection], context.Pipe())  # Windows has a class of its own for them.
        with theirs, _interrupts_blocked():
            self._processes[ours] = process = context.Process(target=_serve, args=(theirs, self._work))
            process.start()
        return ours

    def collect(self) -> list[tuple[Sequence[J], list[R] | LostJobs]]:
        answers = []
        for pipe in cast(list[Connection], wait(list(self._busy), POLL_INTERVAL)):
            try:
                answer = pipe.recv()
            except (EOFError, OSError):
                answer = self._reap(pipe)
            if answer is None:
                self._has_started = True
            else:
                answers.append((self._busy.pop(pipe), answer))
        return answers

    def _reap(self, pipe: Connection) -> LostJobs:
        """Clean up after a worker that has died, and say how it died."""
        self._processes[pipe].join(POLL_INTERVAL)
        status = self._end(pipe)
        if status == 1 and not self._has_started:
            raise EmurailError(UNSTARTED)
        return LostJobs(
            f"its worker was killed by signal {-status}" if status < 0 else f"its worker exited with {status}"
        )

    def _end(self, pipe: Connection) -> int:
        process = self._processes.pop(pipe)
        if process.pid:
            process.kill()
            process.join()
        pipe.close()
        return process.exitcode or 0

    def close(self) -> None:
        for pipe in list(self._processes):
            self._end(pipe)


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Block SIGINT, so that a process started meanwhile inherits the block.

    Ctrl-C goes to all of a terminal's processes, and only the parent should handle it.
    """
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(pipe: Connection, work: Callable[[Sequence[J]], list[R]]) -> None:
    """Run batches from the pipe until it closes. This is a worker's main function; it first sends None when ready."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    os.dup2(2, 1)  # Send what controllers print to stderr, away from the results.
    with suppress(EOFError, OSError):
        pipe.send(None)
        while True:
            outcomes = work(pipe.recv())
            sys.stdout.flush()
            pipe.send(outcomes)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
