"""`emurail run`."""

import json
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emurail.cli import options
from emurail.cli.console import announce_compiling, progress_bar, show, tell, warn

if TYPE_CHECKING:
    from emurail.control.trials import Trial

MOST_ROWS = 20  # Past this many trials, only their statistics are shown.


def run(
    world: options.World,
    controllers: options.Controllers = None,
    seed: options.Seed = None,
    ticks: Annotated[int | None, typer.Option(metavar="N", min=0, help="Stop after N more ticks.")] = None,
    trials: Annotated[int, typer.Option(metavar="N", min=1, help="Run N times, with consecutive seeds.")] = 1,
    settings: options.Settings = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the world as the last trial leaves it.")
    ] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Tell what happens, tick by tick.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON, and nothing else.")] = False,
) -> None:
    """Run a world without a server, and report the results."""
    from emurail.control.simulation import Simulation
    from emurail.control.trials import run_trials, summarise
    from emurail.language.blueprint import Blueprint
    from emurail.language.folders import check_save_folder

    def write_trace(tick: int, line: str) -> None:
        show(f"{tick:>5}  {line}")

    def write_save() -> None:
        if save:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # The work is done, and a save is not left half written.
            simulation.save(save)

    choices = options.choices_of(controllers)
    blueprint = Blueprint.read(world, options.settings_of(settings))
    if save:
        check_save_folder(save)
    announce_compiling()
    # The trace, and whatever controllers print, must not get into the JSON.
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        simulation = Simulation(blueprint, seed, choices, write_trace if trace else None)
        warn(blueprint.warnings[:3])
        if len(blueprint.warnings) > 3:
            tell(f"emurail check lists all {len(blueprint.warnings)} warnings.")
        with progress_bar("Running", trials, wanted=not trace) as progress:
            results = list(run_trials(simulation, trials, ticks, progress, write_save))
    if as_json:
        print(json.dumps({"trials": results, "summary": summarise(results)}, indent=1))
    else:
        show("\n".join(_report(simulation.world.name or world, results)))
    if save:
        tell(f"Saved tick {simulation.tick} in {save}.")


def _figure(value: float) -> str:
    return f"{value:.0f}" if value == int(value) else f"{value:.4f}".rstrip("0").removesuffix(".")


def _report(name: str, results: Sequence["Trial"]) -> list[str]:
    from emurail.control.trials import summarise
    from emurail.laws.prose import table

    first = results[0]
    if len(results) == 1:
        rows = [[metric, _figure(value)] for metric, value in first["metrics"].items()]
        heading = f"{name}, seed {first['seed']}: ended at tick {first['tick']}, as {first['ended']}."
        return [heading, *(f"  {line}" for line in table([*rows, ["digest", first["digest"]]]))]
    lines = [f"{name}: {len(results)} trials, with seeds {first['seed']} to {results[-1]['seed']}."]
    if len(results) <= MOST_ROWS:
        rows = [[str(each["seed"]), str(each["tick"]), *map(_figure, each["metrics"].values())] for each in results]
        lines += ["", *table([["seed", "tick", *first["metrics"]], *rows])]
    if summary := summarise(results):
        rows = [[metric, *map(_figure, figures.values())] for metric, figures in summary.items()]
        lines += ["", *table([["metric", "mean", "std", "min", "max"], *rows])]
    return lines
