"""`emurail import`."""

import shlex
import zipfile
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli import options
from emurail.cli.console import progress_bar, show, tell
from emurail.cli.world_summary import summary

PART = "A time such as 06:30, for trips that leave {} then. Or a station, for the line {} there."


def import_(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="A GTFS feed (zip or folder), a DISPLIB problem (.json, .json.gz), or Flatland's .pkl, .mpk or .json.",
        ),
    ],
    out: options.NewFolder,
    date: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="GTFS: the day to take. By default, the busiest weekday.")
    ] = None,
    route: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="GTFS: take only this route. May be repeated.")
    ] = None,
    origin: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help=f"GTFS: {PART.format('from', 'from')}")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help=f"GTFS: {PART.format('until', 'to')}")] = None,
    random_breakdowns: Annotated[
        bool,
        typer.Option("--random-breakdowns", help="Flatland: write the file's breakdown rate, not its breakdowns."),
    ] = False,
) -> None:
    """Make a world of a GTFS timetable, a DISPLIB problem or a Flatland file."""
    from emurail.displib import problems
    from emurail.language.atomic_writes import check_world_folder
    from emurail.language.blueprint import Blueprint
    from emurail.laws.text import counted

    check_world_folder(out)
    is_feed = file.is_dir() or file.suffix.lower() in (".zip", ".txt") or zipfile.is_zipfile(file)
    options.only_with("a GTFS feed", is_feed, **{"date": date, "route": route or None, "from": origin, "to": end})
    data = problems.read_json(file) if problems.is_json(file) and not is_feed else None
    is_problem = problems.is_displib(data) or file.suffix.lower() == ".gz"
    options.only_with("a Flatland file", not (is_feed or is_problem), random_breakdowns=random_breakdowns or None)
    if is_feed:
        from emurail.gtfs.importer import Selection, import_feed

        with progress_bar("Importing", 1) as progress:
            texts, notes = import_feed(file, Selection(date, route or (), origin, end), progress)
        blueprint = Blueprint.from_texts(texts)
    elif is_problem:
        blueprint, notes = Blueprint.from_texts(problems.world_texts(data, file)), []
    else:
        from emurail.flatland.io.importer import blueprint_of, losses_of_import
        from emurail.flatland.io.reader import read_scenario

        scenario = read_scenario(file)
        blueprint, notes = blueprint_of(scenario, file.stem, random_breakdowns), losses_of_import(scenario, str(file))
    world = blueprint.build()
    blueprint.write(out)
    for note in notes:
        tell(note)
    if blueprint.warnings:
        tell(f"emurail check {shlex.quote(str(out))} lists {counted(len(blueprint.warnings), 'warning')}.")
    show(f"Wrote {out}: {summary(world)}.")
