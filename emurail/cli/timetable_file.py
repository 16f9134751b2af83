"""The CSV file of booked and actual times that `emurail run --timetable` writes."""

from collections.abc import Sequence
from pathlib import Path

from emurail.control.csv_files import check_table_file, csv_of
from emurail.errors import EmurailError
from emurail.language.atomic_writes import write_file
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.operations.punctuality import COLUMNS, timetable_rows
from emurail.world.world import World


def check(file: Path, blueprint: Blueprint, other_outputs: Sequence[Path | None]) -> None:
    """Refuse before the run a file that would replace something else, and a world without trains."""
    if "rail" not in blueprint.laws:
        raise EmurailError("--timetable is for railways, and this world has no LAWS rail")
    check_table_file(file, "timetable", COLUMNS, other_outputs)


def write(file: Path, world: World) -> None:
    write_file(file, csv_of(timetable_rows(railway_of(world)), COLUMNS))
