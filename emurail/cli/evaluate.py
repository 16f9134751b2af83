"""`emurail evaluate`."""

import json
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emurail.cli import options
from emurail.cli.console import announce_compiling, progress_bar, show, tell

if TYPE_CHECKING:
    from emurail.sweeps.results import Estimate


def evaluate(
    controller: Annotated[
        str, typer.Argument(metavar="CONTROLLER", help="A registered name, or FILE.py:Class: a controller or a policy.")
    ],
    worlds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORLD]...", help="Flatland files, folders of them, or railways. Default: the ladder."),
    ] = None,
    tests: Annotated[
        str | None, typer.Option(metavar="LIST", help="Tests of the ladder, such as 0-4 (the default), 3,8 or all.")
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, help="Episodes for each test.")] = 10,
    first_seed: Annotated[int, typer.Option(metavar="N", min=0, help="The number of the first episode.")] = 1,
    parameters: options.Parameters = None,
    learnt: options.Learnt = None,
    settings: options.Settings = None,
    observation: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For a Flatland policy: env (default), tree, global, none or FILE.py:Class."),
    ] = None,
    planner: Annotated[bool, typer.Option("--planner/--no-planner", help="Have the planner play too.")] = True,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Processes. Default: one for each core.")
    ] = None,
    csv: Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Write a row for each episode.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON, and nothing else.")] = False,
) -> None:
    """Score a controller or a Flatland policy beside the planner, on Flatland's tests or on your own."""
    from emurail import evaluation
    from emurail.control.csv_files import csv_of
    from emurail.language.atomic_writes import write_file
    from emurail.laws.text import table
    from emurail.sweeps.results import with_margin
    from emurail.world.perception import printable

    if csv and (csv.is_dir() or not csv.parent.is_dir()):
        raise typer.BadParameter(f"{csv} cannot be written", param_hint="--csv")
    announce_compiling()
    with progress_bar("Playing", 1) as advance, redirect_stdout(sys.stderr):  # Policies print.
        results = evaluation.evaluate(
            controller,
            worlds or (),
            tests=None if tests is None else _tests(tests),
            seeds=seeds,
            first_seed=first_seed,
            parameters=options.settings_of(parameters, "--param"),
            learnt=learnt,
            observation=observation,
            settings=options.settings_of(settings),
            planner=planner,
            workers=workers,
            progress=lambda done, total: advance(done / total),
        )
    if as_json:
        print(json.dumps({"summary": results.summary, "episodes": results.episodes}, indent=1))
    else:
        rows = [["", "", "episodes", "arrived %", "reward", "deadlocked %", "CPU-seconds"]]
        for row in results.summary:
            figures = map(with_margin, (_percent(row["arrived"]), row["reward"], _percent(row["deadlocked"])))
            names = map(printable, (row["group"], row["player"]))
            rows.append([*names, str(row["episodes"]), *figures, f"{row['seconds']['mean']:.2f}"])
        show("\n".join(table(rows)))
        show("\nMeans over the episodes, ± the margin of their 95% confidence interval. The reward is normalised.")
    if csv:
        write_file(csv, csv_of(results.episodes))
        tell(f"Wrote the episodes to {csv}.")


def _percent(share: "Estimate") -> Any:
    return {name: value * 100 if isinstance(value, float) else value for name, value in share.items()}


def _tests(text: str) -> list[str | int]:
    from emurail.generator.config import PRESETS, preset_number

    tests: list[str | int] = []
    for part in re.split("[,; ]+", f"0-{len(PRESETS) - 1}" if text.casefold() == "all" else text.strip()):
        if found := re.fullmatch(r"(\w*\d)(?:-|\.\.)(\w+)", part):
            first, last = sorted(map(preset_number, found.groups()))
            tests += range(first, last + 1)
        elif part:
            tests.append(part)
    return tests
