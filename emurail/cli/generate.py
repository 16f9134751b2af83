"""`emurail generate`: write a random railway as a world folder."""

from pathlib import Path
from typing import Annotated

import typer

from emurail.cli import options
from emurail.cli.console import progress_bar, show
from emurail.cli.world_summary import summary
from emurail.errors import EmurailError


def _count(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="N", help=text)
    return option


def generate(
    out: options.NewFolder,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="test0 to test14: Flatland 3's tests, as it makes them.")
    ] = None,
    layout: Annotated[
        str | None, typer.Option(metavar="NAME", help="ring (the default), or flatland (that of the presets).")
    ] = None,
    width: Annotated[int | None, _count("Columns of the map. 40 by default.")] = None,
    height: Annotated[int | None, _count("Rows of the map. 30 by default.")] = None,
    cities: Annotated[int | None, _count("By default, a seventh of the side of the map.")] = None,
    trains: Annotated[int | None, _count("12 by default.")] = None,
    platforms: Annotated[int | None, _count("The most in one city: 2, 4 (the default), 6 and so on.")] = None,
    rails: Annotated[
        int | None, _count("Between two cities: 1, or 2 (the default). More in the flatland layout.")
    ] = None,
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
    """Write cases for the course. `choices` are the other options of `generate`."""
    from emurail.flatland.course.case_generator import TESTS, case_files
    from emurail.language.atomic_writes import write_file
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
