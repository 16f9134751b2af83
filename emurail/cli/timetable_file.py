"""The CSV file of booked and actual times that `emurail run --timetable` writes."""

from collections.abc import Sequence
from pathlib import Path

from emurail.control.csv_files import csv_of, starts_with_columns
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
    if any(other and file.resolve().is_relative_to(other.resolve()) for other in other_outputs):
        raise EmurailError(f"{file} is where another output goes. Give the timetable a file of its own.")
    if file.exists() and (not file.is_file() or (file.stat().st_size and not starts_with_columns(file, *COLUMNS[:3]))):
        raise EmurailError(f"{file} exists, and is no timetable that emurail wrote. Choose another file.")


def write(file: Path, world: World) -> None:
    write_file(file, csv_of(timetable_rows(railway_of(world)), COLUMNS))
