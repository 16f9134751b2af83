"""`emurail export`: write a railway as a Flatland file."""

from pathlib import Path
from typing import Annotated

import typer

from emurail.cli import options
from emurail.cli.console import show, tell


def export(
    world: options.World,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .pkl file that is not there yet.")],
    lossy: Annotated[
        bool, typer.Option("--lossy", help="Leave out what Flatland cannot express, if it can be.")
    ] = False,
    seed: options.Seed = None,
    settings: options.Settings = None,
) -> None:
    """Write a railway as a file that Flatland loads."""
    from emurail.flatland.io.exporter import export as write_flatland
    from emurail.language.blueprint import Blueprint

    built = Blueprint.read(world, options.settings_of(settings), draws_faults=True).build(seed)
    for remark in write_flatland(built, out, lossy):
        tell(remark)
    show(f"Wrote {out}.")
