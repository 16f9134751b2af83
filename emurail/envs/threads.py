"""Sharing a range of worlds among the cores. Compiled code lets go of Python's lock, so threads will do."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

WORTH_A_THREAD = 100_000  # Nanoseconds of work, roughly. Less is done before another thread would wake.


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _helpers(process: int, count: int) -> ThreadPoolExecutor:
    """A forked process needs threads of its own."""
    return ThreadPoolExecutor(count, "emurail")


def share(work: Callable[[int, int, int], None], count: int, cost: int, threads: int) -> None:
    """Call `work(thread, first, end)` for ranges that cover `count` worlds, each of which takes `cost` nanoseconds."""
    used = max(1, min(threads, count, count * cost // WORTH_A_THREAD))
    if used == 1:
        work(0, 0, count)
        return
    helpers = _helpers(os.getpid(), threads - 1)
    tasks = [helpers.submit(work, each, count * each // used, count * (each + 1) // used) for each in range(1, used)]
    try:
        work(0, 0, count // used)
    finally:
        wait(tasks)
    for task in tasks:
        task.result()
