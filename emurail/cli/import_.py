"""`emurail import`."""

import zipfile
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli import options
from emurail.cli.console import progress_bar, show, tell
from emurail.cli.world_summary import summary, tell_of_warnings

PART = "A time such as 06:30, for trips that leave {} then. Or a station, for the line {} there."
MOST_PASSENGERS, LARGEST_TRAIN = 20_000_000, 100_000


def import_(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE",
            help="A GTFS feed (zip or folder), a DISPLIB problem (.json, .json.gz), Flatland's .pkl, .mpk or .json, "
            "or with --into a CSV file of demand.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder that is empty or not there yet. With --into, it gets a copy."),
    ] = None,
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
    capacity: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=LARGEST_TRAIN, help="GTFS: the passengers a train holds. Default: any."),
    ] = None,
    demand: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="GTFS or --into: passengers, by origin, destination, time and count."),
    ] = None,
    passengers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=MOST_PASSENGERS, help="GTFS or --into: model about N passengers a day."),
    ] = None,
    into: Annotated[
        str | None, typer.Option(metavar="WORLD", help="Add the demand to this world, in a file of its own.")
    ] = None,
    random_breakdowns: Annotated[
        bool,
        typer.Option("--random-breakdowns", help="Flatland: write the file's breakdown rate, not its breakdowns."),
    ] = False,
) -> None:
    """Make a world of a GTFS timetable, a DISPLIB problem or a Flatland file, or add passengers to a world."""
    from emurail.displib import problems
    from emurail.language.atomic_writes import check_world_folder
    from emurail.language.blueprint import Blueprint

    options.refuse("cannot go with --demand", passengers=demand and passengers)
    for_feed = {"date": date, "route": route or None, "from": origin, "to": end, "capacity": capacity}
    if into is not None:
        from emurail.cli.import_demand import import_into

        options.refuse("cannot go with --into", random_breakdowns=random_breakdowns, **for_feed)
        sources = [each for each in (file, demand, passengers) if each is not None]
        if len(sources) != 1 or (file and (file.is_dir() or file.suffix.lower() == ".zip")):
            raise typer.BadParameter("--into takes either one CSV file of demand, or --passengers N")
        import_into(into, sources[0], out)
        return
    if file is None or file.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        wanted = "demand needs a railway" if file or demand or passengers else "name a FILE to import"
        raise typer.BadParameter(f"{wanted}, as in FEED --demand FILE.csv --out DIR, or FILE.csv --into WORLD")
    if out is None:
        raise typer.BadParameter("--out is missing: give a folder for the new world")
    check_world_folder(out)
    is_feed = file.is_dir() or file.suffix.lower() in (".zip", ".txt") or zipfile.is_zipfile(file)
    options.only_with("a GTFS feed", is_feed, **for_feed)
    options.only_with("a GTFS feed or --into", is_feed, demand=demand, passengers=passengers)
    data = problems.read_json(file) if problems.is_json(file) and not is_feed else None
    is_problem = problems.is_displib(data) or file.suffix.lower() == ".gz"
    options.only_with("a Flatland file", not (is_feed or is_problem), random_breakdowns=random_breakdowns or None)
    if is_feed:
        from emurail.gtfs.importer import Selection, import_feed

        with progress_bar("Importing", 1) as progress:
            texts, notes, stops = import_feed(file, Selection(date, route or (), origin, end), progress, capacity)
        blueprint = Blueprint.from_texts(texts)
        if source := demand or passengers:
            from emurail.cli.import_demand import demand_for

            imported, more = demand_for(blueprint, source, texts, stops)
            blueprint, notes = Blueprint.from_texts(texts | more), [*notes, *imported.notes]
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
    tell_of_warnings(blueprint, out)
    show(f"Wrote {out}: {summary(world)}.")
