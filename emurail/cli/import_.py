"""`emurail import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli import options
from emurail.cli.console import show, tell
from emurail.cli.world_summary import summary


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .pkl or .mpk file that Flatland saved.")],
    out: options.NewFolder,
    random_breakdowns: Annotated[
        bool,
        typer.Option("--random-breakdowns", help="Write the file's breakdown rate, not the breakdowns that it fixes."),
    ] = False,
) -> None:
    """Make a world of a Flatland file."""
    from emurail.flatland.io.importer import blueprint_of, losses_of_import
    from emurail.flatland.io.reader import read_scenario
    from emurail.laws.text import counted

    scenario = read_scenario(file)
    blueprint = blueprint_of(scenario, file.stem, random_breakdowns)
    world = blueprint.build()
    blueprint.write(out)
    for loss in losses_of_import(scenario, str(file)):
        tell(loss)
    if blueprint.warnings:
        tell(f"emurail check {shlex.quote(str(out))} lists {counted(len(blueprint.warnings), 'warning')}.")
    show(f"Wrote {out}: {summary(world)}.")
