"""Writing to the terminal. Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from emurail.cli import options
from emurail.world.clock import Clock
from emurail.world.perception import harmless

if TYPE_CHECKING:
    from emurail.web.run_viewer import RunViewer


def show(text: str) -> None:
    """Print a result on standard output."""
    print(harmless(text), flush=True)


def show_trace(clock: Clock | None, tick: int, line: str) -> None:
    """Print a line of a trace after its tick or, with a clock, its time."""
    show(f"{clock.time_of_day(tick):<8}  {line}" if clock else f"{tick:>5}  {line}")


def tell(text: str) -> None:
    """Print a message on standard error."""
    print(harmless(text), file=sys.stderr, flush=True)


def warn(warnings: Iterable[object]) -> None:
    for warning in warnings:
        tell(str(warning))


def announce_compiling() -> None:
    """Arrange for a message whenever Numba starts to compile a package."""
    from emurail.laws.jit import compile_watchers, compiling_message

    def announce(package: str) -> None:
        home, _, name = package.removeprefix("emurail.").removesuffix(".kernel").partition(".")
        known = {
            "laws": f"the {name} laws",
            "controllers": f"the {name} controller",
            "compiler": "the runner of written laws",
        }
        tell(compiling_message(known.get(home, "what learners observe")))

    compile_watchers.append(announce)


@contextmanager
def progress_bar(title: str, total: float, wanted: bool = True) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes how much is done. The bar shows on a terminal only, and is wiped at the end."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    from emurail.control.controller import progress_watchers

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task, shown = bar.add_task(title, total=total), 0.0

        def advance(done: float) -> None:
            nonlocal shown
            if done - shown > total / 500:  # Rich takes longer over an update than a tick does.
                shown = done
                bar.update(task, completed=done)

        planning = bar.add_task("Planning", total=1, visible=False)
        progress_watchers.append(lambda share: bar.update(planning, completed=share, visible=share < 1))
        try:
            yield advance
        finally:
            progress_watchers.pop()


@contextmanager
def watch_viewer(is_wanted: bool, port: int | None, pace: float | None) -> Iterator["RunViewer | None"]:
    """Serve the page for --watch, or give None without that flag. The page stays up after the work is done."""
    options.only_with("--watch", is_wanted, web_port=port, pace=pace)
    if not is_wanted:
        yield None
        return
    from emurail.web.run_viewer import RunViewer

    with RunViewer(port, pace or options.PACE, tell) as viewer:
        yield viewer
        sys.stdout.flush()
        viewer.linger()
