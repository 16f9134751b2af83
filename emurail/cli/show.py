"""`emurail show`."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emurail.cli import options
from emurail.cli.console import announce_compiling, show, tell, warn
from emurail.errors import EmurailError

if TYPE_CHECKING:
    from emurail.language.diagnostics import Problem
    from emurail.views.images import Still
    from emurail.world.world import World

POLL_INTERVAL = 0.25  # Seconds between checks for changed files.
CLEAR = "\x1b[H\x1b[2J"


def draw(
    world: options.World,
    ascii_only: Annotated[bool, typer.Option("--ascii", help="Draw track with - | and + alone.")] = False,
    settings: options.Settings = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a picture: .svg or .png.")] = None,
    view: options.View = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Draw again at each save, here and in a page, with problems marked.")
    ] = False,
    web_port: options.WebPort = None,
) -> None:
    """Draw a world's maps, and list its trains and places."""
    options.only_with("--out", out, view=view)
    options.only_with("--watch", watch, web_port=web_port)
    announce_compiling()
    drawer = _Drawer(world, options.settings_of(settings), ascii_only, out, view)
    if watch:
        drawer.watch(web_port)
    else:
        built, warnings = drawer.build()
        warn(warnings)
        drawer.draw(built)


class _Drawer:
    def __init__(
        self, name: str, settings: Mapping[str, str], ascii_only: bool, out: Path | None, view: str | None
    ) -> None:
        self.name, self.settings, self.ascii_only, self.out, self.view = name, settings, ascii_only, out, view
        if out:
            from emurail.views.images import format_of

            self.format = format_of(out)

    def build(self) -> tuple["World", Sequence["Problem"]]:
        from emurail.cli.world_summary import set_up
        from emurail.language.blueprint import Blueprint

        blueprint = Blueprint.read(self.name, self.settings)
        return set_up(blueprint), blueprint.warnings

    def draw(self, world: "World") -> None:
        from emurail.world.actions import Screen

        if self.out:
            from emurail.views.images import FrameGrabber

            self._write(FrameGrabber(self.view).still(world))
        else:
            heading = [f"{world.name or self.name}{f', at {world.when()}' if world.tick else ''}", world.description]
            show("\n".join([*filter(None, heading), "", *world.picture(Screen(ascii=self.ascii_only))]).rstrip())

    def _write(self, still: "Still") -> None:
        from emurail.language.atomic_writes import write_file
        from emurail.views.images import picture

        assert self.out
        write_file(self.out, picture(still, self.format))
        tell(f"Wrote {self.out}.")

    def _show_problems(self, problems: Sequence["Problem"]) -> None:
        from emurail.views.map_with_errors import problem_maps_of

        columns, rows = shutil.get_terminal_size()
        for draft in (drafts := problem_maps_of(problems)):
            show("\n".join([draft.title, *draft.text(columns, max(5, rows // 2)), ""]))
        show("\n".join(f"[{number}] {problem}" for number, problem in enumerate(problems, 1)))
        if self.out and drafts:
            from emurail.views.images import Still

            self._write(Still(f"Problem 1: {problems[0].message[:60]}", drafts[0].scenery(), drafts[0].moment()))

    def watch(self, port: int | None) -> None:
        from emurail.language.diagnostics import WorldError
        from emurail.language.source_files import locate
        from emurail.laws.text import counted
        from emurail.web.run_viewer import RunViewer
        from emurail.world.world import World

        path, world, seen = locate(self.name), World(), None
        with RunViewer(port, 0, tell) as viewer:
            while True:
                if (stamps := _stamps(path)) != seen:
                    seen, problems = stamps, list["Problem"]()
                    if sys.stdout.isatty():
                        print(CLEAR, end="")
                    try:
                        world, warnings = self.build()
                        problems += warnings
                        self.draw(world)
                        warn(warnings)
                        note = counted(len(problems), "warning") if problems else "No problems"
                    except WorldError as error:
                        problems, note = error.problems, counted(len(error.problems), "problem")
                        self._show_problems(problems)
                    except EmurailError as error:
                        tell(note := str(error))
                    viewer.show_static(world, problems, note)
                    tell(
                        f"\n{note.splitlines()[0].rstrip('.')}. Watching {path}, also at {viewer.address} Ctrl-C stops."
                    )
                viewer.serve(POLL_INTERVAL)


def _stamps(path: Path) -> list[object]:
    """Return a value that changes whenever one of the world's files is saved, added or removed."""
    from emurail.language.source_files import world_files

    stamps: list[object] = []
    for file in world_files(path) if path.is_dir() else [path]:
        with suppress(OSError):  # An editor may be replacing it.
            stamps.append((file, (facts := file.stat()).st_mtime_ns, facts.st_size, facts.st_ino))
    return stamps
