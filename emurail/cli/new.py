"""`emurail new`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli.console import show

TEMPLATE = "first"


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that is empty or not there yet.")],
    like: Annotated[str, typer.Option(metavar="WORLD", help="The world to start from.")] = TEMPLATE,
) -> None:
    """Start a world of your own, as a copy of a small one."""
    from emurail.language.save_folder import write_world
    from emurail.language.sources import MANIFEST, STATES, locate, read_sources

    path = locate(like)
    # A save's controllers start afresh: their arrays are not world files.
    sources = [each for each in read_sources(path) if not (path / MANIFEST).exists() or Path(each.name).name != STATES]
    write_world(folder, {Path(*each.folder, Path(each.name).name).as_posix(): each.text for each in sources})
    quoted = shlex.quote(str(folder))
    show(f"Started a world in {folder}. Edit its files, then:")
    show("\n".join(f"  emurail {command} {quoted}" for command in ("check", "run", "serve")))
