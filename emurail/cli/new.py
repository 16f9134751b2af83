"""`emurail new`."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli import options
from emurail.cli.console import show


class Kind(StrEnum):
    """The kinds of world that `--kind` can start."""

    MAP = "map"
    LINE = "line"
    ROOMS = "rooms"


TEMPLATES = {Kind.MAP: "first", Kind.LINE: "branch", Kind.ROOMS: "office"}


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that is empty or not there yet.")],
    kind: Annotated[
        Kind | None,
        typer.Option(help="A railway drawn as a map, which is the default; one of stations and lines; or rooms."),
    ] = None,
    like: Annotated[str | None, typer.Option(metavar="WORLD", help="Any other world to start from.")] = None,
) -> None:
    """Start a world of your own, as a copy of a small one."""
    from emurail.language.atomic_writes import write_world
    from emurail.language.source_files import MANIFEST, STATES, locate, read_sources

    options.refuse("cannot go with --like", kind=bool(kind and like))
    path = locate(like or TEMPLATES[kind or Kind.MAP])
    # A save's controllers start afresh: their arrays are not world files.
    sources = [each for each in read_sources(path) if not (path / MANIFEST).exists() or Path(each.name).name != STATES]
    write_world(folder, {Path(*each.folder, Path(each.name).name).as_posix(): each.text for each in sources})
    quoted = shlex.quote(str(folder))
    show(f"Started a world in {folder}. Edit its files, then:")
    show("\n".join(f"  emurail {command} {quoted}" for command in ("check", "run", "serve")))
