"""The CSV file of the passengers' journeys that `emurail run --journeys` writes."""

from collections.abc import Sequence
from pathlib import Path

from emurail.control.csv_files import check_table_file, csv_of
from emurail.errors import EmurailError
from emurail.language.atomic_writes import write_file
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.operations.passenger_reports import COLUMNS, journey_rows
from emurail.world.world import World


def _passengers_of(world: World) -> Passengers:
    passengers = railway_of(world).passengers if "rail" in world.laws else None
    if not (passengers and passengers.has_demand):
        raise EmurailError("--journeys is for railways with passengers, and this world has no DEMAND")
    return passengers


def check(file: Path, world: World, other_outputs: Sequence[Path | None]) -> None:
    """Refuse before the run a file that would replace something else, and a world without passengers."""
    _passengers_of(world)
    check_table_file(file, "table of journeys", COLUMNS, other_outputs)


def keep_journeys(world: World) -> None:
    """Have a world remember the journeys that have ended, even if it repeats."""
    _passengers_of(world).keeps_journeys = True


def write(file: Path, world: World) -> None:
    write_file(file, csv_of(journey_rows(railway_of(world), _passengers_of(world)), COLUMNS))
