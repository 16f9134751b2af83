"""The DISPLIB solution that `emurail run --solution` writes."""

import gzip
from collections.abc import Sequence
from pathlib import Path

from emurail.displib.problems import read_json
from emurail.displib.solutions import solution_text
from emurail.errors import EmurailError
from emurail.language.atomic_writes import write_file
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model.routed_railway import RoutedRailway
from emurail.world.world import World


def _routed_railway(world: World) -> RoutedRailway:
    if "rail" in world.laws and isinstance(railway := railway_of(world), RoutedRailway):
        return railway
    raise EmurailError("--solution is for a world whose trains have operations, such as an imported DISPLIB problem")


def _is_solution(file: Path) -> bool:
    try:
        return isinstance(data := read_json(file), dict) and "events" in data
    except EmurailError:
        return False


def check(file: Path, world: World, other_outputs: Sequence[Path | None]) -> None:
    """Refuse before the run a file that would replace something else, and a world of another kind."""
    _routed_railway(world)
    if any(other and file.resolve().is_relative_to(other.resolve()) for other in other_outputs):
        raise EmurailError(f"{file} is where another output goes. Give the solution a file of its own.")
    if file.exists() and (not file.is_file() or (file.stat().st_size and not _is_solution(file))):
        raise EmurailError(f"{file} exists, and is no DISPLIB solution. Choose another file.")


def write(file: Path, world: World) -> None:
    try:
        data = solution_text(_routed_railway(world)).encode()
    except EmurailError as fault:
        raise EmurailError(f"No solution was found, so {file} is not written. {fault}") from None
    write_file(file, gzip.compress(data, mtime=0) if file.suffix.lower() == ".gz" else data)
