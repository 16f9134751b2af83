"""`emurail sweep`."""

import json
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli.console import announce_compiling, progress_bar, show, tell

MOST_FAILURES = 20  # How many failed jobs are listed, without --json.
QUIET_SECONDS = 30  # Between two lines of progress in a log.


class _StageProgress(ExitStack):
    """A bar for each stage on a terminal, and a line now and then elsewhere."""

    _stage = ""
    _advance: Callable[[float], None]

    def advance(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage:
            self.close()
            self._stage, self._told = stage, time.monotonic()
            self._advance = self.enter_context(progress_bar(stage, total))
        self._advance(done)
        if not sys.stderr.isatty() and time.monotonic() - self._told > QUIET_SECONDS:
            self._told = time.monotonic()
            tell(f"{stage}: {done:,} of {total:,}.")


def sweep(
    config: Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML file, or the name of a bundled sweep.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="In place of the file's, such as seeds=20 or set.limit=[50,99]."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of the results. By default sweeps/NAME.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many processes to use. By default one for each core.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use the workers of this Dask scheduler instead.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard the results that the folder holds.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON, and nothing else.")] = False,
) -> None:
    """Compare many runs or trainings. A sweep that was interrupted goes on where it stopped."""
    from emurail.laws.text import counted
    from emurail.sweeps import runner
    from emurail.sweeps.results import RESULTS, SUMMARY

    announce_compiling()
    with redirect_stdout(sys.stderr), _StageProgress() as stages:  # Controllers may print while they are checked.
        results = runner.sweep(
            config,
            overrides or (),
            out=out,
            workers=workers,
            cluster=cluster,
            fresh=fresh,
            progress=stages.advance,
            tell=tell,
        )
    if as_json:
        print(json.dumps({"jobs": results.jobs, "summary": results.summary, "failed": results.failed}, indent=1))
    elif results.jobs:
        table = results.table(shutil.get_terminal_size((120, 0)).columns)
        show(f"Means over seeds, with 95% confidence intervals.\n\n{table}")
    if results.jobs:
        tell(f"Wrote {results.folder / RESULTS} and {SUMMARY}.")
    if results.failed:
        tell(f"{counted(len(results.failed), 'job')} failed. The same command tries again.")
        for failure in results.failed[:MOST_FAILURES]:
            tell(f"  {failure['job']}: {failure['error']}")
        if len(results.failed) > MOST_FAILURES:
            tell("--json lists them all.")
        raise typer.Exit(1)
