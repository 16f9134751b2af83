"""Dividing a batch's worlds among threads. Compiled code releases the GIL, so they run in parallel."""

import os
from collections.abc import Callable
from functools import cache, lru_cache, partial
from itertools import pairwise
from queue import SimpleQueue
from threading import Thread

Task = tuple[Callable[[], None], SimpleQueue[BaseException | None]]

MIN_WORK_PER_THREAD = 40_000  # Nanoseconds of work, roughly. Less is done before another thread would wake.


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _worker_queue(process: int, count: int) -> SimpleQueue[Task]:
    """Start worker threads, and return their queue. It is cached by process, since a fork inherits no threads.

    An executor is not used, because its futures would cost as much as a small batch's step.
    """
    tasks = SimpleQueue[Task]()
    for _ in range(count):
        Thread(target=_work, args=[tasks], name="emurail", daemon=True).start()
    return tasks


def _work(tasks: SimpleQueue[Task]) -> None:
    while True:
        _run(*tasks.get())


def _run(work: Callable[[], None], results: SimpleQueue[BaseException | None]) -> None:
    try:
        work()
    except BaseException as fault:
        results.put(fault)
    else:
        results.put(None)


def run_in_threads(work: Callable[[int, int, int], None], count: int, cost: int, threads: int) -> None:
    """Call `work(thread, first, end)` for ranges that cover `count` worlds, each of which takes `cost` nanoseconds."""
    least = -(-MIN_WORK_PER_THREAD // max(cost, 1))
    used = min(threads, count // least)
    if used <= 1:
        work(0, 0, count)
        return
    ranges = iter(_ranges(count, used, least))

    def take_turns(thread: int) -> None:
        for first, end in ranges:
            work(thread, first, end)

    tasks, results = _worker_queue(os.getpid(), threads - 1), SimpleQueue[BaseException | None]()
    for thread in range(1, used):
        tasks.put((partial(take_turns, thread), results))
    try:
        take_turns(0)
    finally:
        faults = [results.get() for _ in range(1, used)]
    for fault in filter(None, faults):
        raise fault


@lru_cache(64)
def _ranges(count: int, threads: int, least: int) -> list[tuple[int, int]]:
    """Split the worlds into shrinking ranges, so that threads finish together even if one is late or slow."""
    ends = [0]
    while ends[-1] < count:
        ends.append(min(count, ends[-1] + max(least, (count - ends[-1]) * 2 // (3 * threads))))
    return list(pairwise(ends))
