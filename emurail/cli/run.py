"""`emurail run`."""

import json
import signal
import sys
from contextlib import nullcontext, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emurail.cli import options
from emurail.cli.console import announce_compiling, progress_bar, show, show_trace, tell, warn, watch_viewer
from emurail.world.clock import parse_time, typed_ticks

if TYPE_CHECKING:
    from emurail.world.world import World


def _ticks_from(world: "World", given: str) -> int:
    """The value of --ticks as a number of ticks from the world's present one."""
    time = parse_time(given)
    if world.clock and time and time.is_clock_time:
        if (ticks := world.clock.tick_of(time) - world.tick) < 0:
            raise typer.BadParameter(f"{given} has passed: the world is at {world.when()}", param_hint="--ticks")
        return ticks
    if (typed := typed_ticks(given, world.clock)) is None:
        wanted = (
            "a number of ticks, a duration or a time"
            if world.clock
            else "a number of ticks, as this world has no CLOCK"
        )
        raise typer.BadParameter(f"give {wanted}, not {given[:40]}", param_hint="--ticks")
    return typed


def run(
    world: options.World,
    controllers: options.Controllers = None,
    seed: options.Seed = None,
    ticks: Annotated[
        str | None,
        typer.Option(metavar="N", help="Stop after N more ticks. With a clock, also after 90min or at 09:30."),
    ] = None,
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
    timetable: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Write the trains' booked and actual times in the last trial."),
    ] = None,
    journeys: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Write the journey of each group of passengers in the last trial."),
    ] = None,
    solution: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Write what the last trial did, as a DISPLIB solution.")
    ] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Tell what happens, tick by tick.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON, and nothing else.")] = False,
    watch: options.Watch = False,
    pace: options.Pace = None,
    web_port: options.WebPort = None,
) -> None:
    """Run a world without a server, and report the results."""
    from emurail.cli import journeys_file, solution_file, timetable_file
    from emurail.cli.reports import report, report_boards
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
    blueprint = Blueprint.read(world, options.settings_of(settings), draws_faults=seed is not None or trials > 1)
    tracer = partial(show_trace, blueprint.clock) if trace else None
    check_paths(save, export, record)
    if timetable:
        timetable_file.check(timetable, blueprint, [save, export, record])
    announce_compiling()
    with watch_viewer(watch, web_port, pace) as viewer:
        # The trace, and whatever controllers print, must not get into the JSON.
        with redirect_stdout(sys.stderr) if as_json else nullcontext():
            simulation = Simulation(blueprint, seed, choices, tracer, parameters=given, learnt=learnt, frozen=frozen)
            most_ticks = None if ticks is None else _ticks_from(simulation.world, ticks)
            if solution:
                solution_file.check(solution, simulation.world, [save, export, record, timetable, journeys])
            if journeys:
                journeys_file.check(journeys, simulation.world, [save, export, record, timetable])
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
                        if journeys:
                            journeys_file.keep_journeys(simulation.world)
                        progress(done)

                    results, on_tick = [], viewer.tick if viewer else None
                    for trial in run_trials(simulation, trials, most_ticks, before_tick, write_save, on_tick):
                        results.append(trial)
                        guard.after_trial()
                if export:
                    simulation.export_learning(export)
        if timetable:
            timetable_file.write(timetable, simulation.world)
        if journeys:
            journeys_file.write(journeys, simulation.world)
        if as_json:
            summaries = {"summary": summarise(results), "scores": summarise(results, "scores")}
            print(json.dumps({"trials": results, **summaries}, indent=1))
        else:
            show("\n".join(report(simulation.world.name or world, results, simulation.world)))
        if viewer:
            viewer.finish(report_boards(results, simulation.world), results[-1]["ended"])
        if save:
            tell(f"Saved {simulation.world.when()} in {save}.")
        if timetable:
            tell(f"Wrote the timetable to {timetable}.")
        if journeys:
            tell(f"Wrote the passengers' journeys to {journeys}.")
        if record:
            tell(f"Recorded the run in {record}.")
        if export:
            tell(f"Wrote what was learnt to {export}.")
        if solution:
            solution_file.write(solution, simulation.world)
            tell(f"Wrote the solution to {solution}.")
