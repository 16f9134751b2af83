"""`emurail run`."""

import json
import signal
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli import options
from emurail.cli.console import announce_compiling, progress_bar, show, show_trace, tell, warn, watch_viewer


def run(
    world: options.World,
    controllers: options.Controllers = None,
    seed: options.Seed = None,
    ticks: Annotated[int | None, typer.Option(metavar="N", min=0, help="Stop after N more ticks.")] = None,
    trials: Annotated[int, typer.Option(metavar="N", min=1, help="Run N times, with consecutive seeds.")] = 1,
    settings: options.Settings = None,
    parameters: options.Parameters = None,
    learnt: options.Learnt = None,
    frozen: options.Frozen = None,
    export: Annotated[
        Path | None, typer.Option("--export-learning", metavar="FILE", help="Write what has been learnt, at the end.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the world as the last trial leaves it.")
    ] = None,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Record the run, for emurail replay.")] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Tell what happens, tick by tick.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON, and nothing else.")] = False,
    watch: options.Watch = False,
    pace: options.Pace = None,
    web_port: options.WebPort = None,
) -> None:
    """Run a world without a server, and report the results."""
    from emurail.cli.reports import report
    from emurail.control.persistence.output_checks import OutputGuard, check_paths
    from emurail.control.persistence.saves import check_learning_export
    from emurail.control.simulation import Simulation
    from emurail.control.trials import run_trials, summarise
    from emurail.language.blueprint import Blueprint

    def write_save() -> None:
        if save:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # The work is done, and a save is not left half written.
            simulation.save(save)

    choices, given = options.choices_of(controllers), options.settings_of(parameters, "--param")
    blueprint = Blueprint.read(world, options.settings_of(settings))
    check_paths(save, export, record)
    announce_compiling()
    with watch_viewer(watch, web_port, pace) as viewer:
        # The trace, and whatever controllers print, must not get into the JSON.
        with redirect_stdout(sys.stderr) if as_json else nullcontext():
            simulation = Simulation(
                blueprint, seed, choices, show_trace if trace else None, parameters=given, learnt=learnt, frozen=frozen
            )
            if export:
                check_learning_export(simulation.runtime.pool, export)
            if notice := simulation.runtime.pool.frozen_notice():
                tell(notice)
            warn(blueprint.warnings[:3])
            if len(blueprint.warnings) > 3:
                tell(f"emurail check lists all {len(blueprint.warnings)} warnings.")
            recording = simulation.record(record) if record else nullcontext()
            with OutputGuard(simulation, saves=bool(save), exports=bool(export)) as guard:
                with recording, progress_bar("Running", trials, wanted=not (trace or watch)) as progress:

                    def before_tick(done: float) -> None:
                        guard.before_tick()
                        progress(done)

                    results, on_tick = [], viewer.tick if viewer else None
                    for trial in run_trials(simulation, trials, ticks, before_tick, write_save, on_tick):
                        results.append(trial)
                        guard.after_trial()
                if export:
                    simulation.export_learning(export)
        if as_json:
            summaries = {"summary": summarise(results), "scores": summarise(results, "scores")}
            print(json.dumps({"trials": results, **summaries}, indent=1))
        else:
            show("\n".join(report(simulation.world.name or world, results)))
        if save:
            tell(f"Saved tick {simulation.tick} in {save}.")
        if record:
            tell(f"Recorded the run in {record}.")
        if export:
            tell(f"Wrote what was learnt to {export}.")
