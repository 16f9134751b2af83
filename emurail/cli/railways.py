"""The commands that generate railways, and carry them from and to Flatland."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli import options
from emurail.cli.console import progress_bar, show, tell
from emurail.cli.worlds import summary
from emurail.errors import EmurailError

Folder = Annotated[Path, typer.Option(metavar="DIR", help="A folder that is empty or not there yet.")]


def _count(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="N", help=text)
    return option


def generate(
    out: Folder,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="test0 to test14: the sizes of Flatland 3's tests.")
    ] = None,
    width: Annotated[int | None, _count("Columns of the map. 40 by default.")] = None,
    height: Annotated[int | None, _count("Rows of the map. 30 by default.")] = None,
    cities: Annotated[int | None, _count("By default, a seventh of the side of the map.")] = None,
    trains: Annotated[int | None, _count("12 by default.")] = None,
    platforms: Annotated[int | None, _count("The most in one city: 2, 4 (the default), 6 and so on.")] = None,
    rails: Annotated[int | None, _count("Between two cities: 1, or 2 (the default).")] = None,
    single_track: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share of lines with one rail, from 0 to 1.")
    ] = None,
    speeds: Annotated[
        str | None, typer.Option(metavar="LIST", help="Equally likely top speeds. 1,1/2,1/3,1/4 by default.")
    ] = None,
    stops: Annotated[int | None, _count("The most intermediate stops of one train. 0 by default.")] = None,
    exact_platforms: Annotated[
        bool, typer.Option("--exact-platforms", help="Make each target one platform, as Flatland does.")
    ] = False,
    bridges: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share of crossings that are bridges, from 0 to 1.")
    ] = None,
    breakdown_interval: Annotated[int | None, _count("Mean ticks between a train's breakdowns; 0 for none.")] = None,
    seed: Annotated[int | None, _count("The same seed and options give the same railway. 0 by default.")] = None,
    level: Annotated[int | None, _count("Make cases for emurail course instead, of a level from 0 to 6.")] = None,
    tests: Annotated[int | None, _count("How many cases of that level. 8 by default.")] = None,
) -> None:
    """Make a random railway, or cases for the course."""
    choices = {name: value for name, value in locals().items() if name not in ("out", "level", "tests")}
    if level is not None:
        _generate_cases(out, level, tests, choices)
        return
    if tests is not None:
        raise typer.BadParameter("--tests goes with --level")
    from emurail.generator import railway

    blueprint = railway.generate(**choices)
    world = blueprint.build()
    blueprint.write(out)
    show(f"Wrote {out}: {summary(world)}.")


def _generate_cases(out: Path, level: int, tests: int | None, choices: dict[str, object]) -> None:
    """`choices` are the other options of `generate`."""
    from emurail.flatland.course.case_generator import TESTS, case_files
    from emurail.language.save_folder import write_file
    from emurail.laws.text import counted

    seed, trains = choices.pop("seed") or 0, choices.pop("trains")
    options.refuse(
        "does not go with --level",
        **{name: value is not None and value is not False for name, value in choices.items()},
    )
    assert isinstance(seed, int) and isinstance(trains, int | None)
    files: dict[str, bytes] = {}
    tests = TESTS if tests is None else tests
    if taken := next(out.glob(f"level{level}_test_*"), None):  # Other levels may share the folder.
        raise EmurailError(f"{taken} exists already. Choose another folder.")
    with progress_bar("Generating", tests) as progress:
        for done, case in enumerate(case_files(level, seed, tests, trains), 1):
            files |= case
            progress(done)
    for name, data in files.items():
        write_file(out / name, data)
    show(f"Wrote {counted(tests, 'case')} of level {level}, with deadlines, in {out}.")


def import_flatland(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .pkl or .mpk file that Flatland saved.")],
    out: Folder,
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


def export_flatland(
    world: options.World,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .pkl file that is not there yet.")],
    lossy: Annotated[
        bool, typer.Option("--lossy", help="Leave out what Flatland cannot express, if it can be.")
    ] = False,
    seed: options.Seed = None,
    settings: options.Settings = None,
) -> None:
    """Write a railway as a file that Flatland loads."""
    from emurail.flatland.io.exporter import export
    from emurail.language.blueprint import Blueprint

    built = Blueprint.read(world, options.settings_of(settings)).build(seed)
    for remark in export(built, out, lossy):
        tell(remark)
    show(f"Wrote {out}.")
