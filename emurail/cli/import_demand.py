"""The passengers of `emurail import`: --demand, --passengers and --into."""

from collections.abc import Collection, Mapping
from pathlib import Path

from emurail.cli.console import show, tell
from emurail.cli.world_summary import tell_of_warnings
from emurail.demand.csv_import import import_csv
from emurail.demand.gravity_model import model_demand
from emurail.demand.world_files import ImportedDemand, add_files, demand_texts, passenger_railway
from emurail.errors import EmurailError
from emurail.gtfs.stations import Stop
from emurail.language.atomic_writes import check_world_folder
from emurail.language.blueprint import Blueprint
from emurail.language.schema import Entry
from emurail.language.source_files import MANIFEST, bundled_worlds, locate, read_sources
from emurail.laws.text import listed


def demand_for(
    blueprint: Blueprint, source: Path | int, taken: Collection[str], stops: Mapping[str, tuple[Stop, str]]
) -> tuple[ImportedDemand, dict[str, str]]:
    """A world's demand, from a CSV file or for a number of passengers, and the texts of its files."""
    world = blueprint.build()
    if isinstance(source, Path):
        demand = import_csv(source, world, stops)
    elif passenger_railway(world).settings.repeat:
        demand = model_demand(Blueprint.read(blueprint, {"repeat": "no"}).build(), source)
    else:
        demand = model_demand(world, source)
    return demand, demand_texts(demand, world, taken)


def import_into(name: str, source: Path | int, out: Path | None) -> None:
    """Add demand to a world's folder or, given `out`, to a copy of the world."""
    path = locate(name)
    if (path / MANIFEST).exists():
        raise EmurailError(f"{name} is a save. Add the demand to the world that it was made from.")
    if out:
        check_world_folder(out)
    elif not path.is_dir():
        raise EmurailError(f"{name} is one file, and demand needs another. Give its folder, or --out DIR for a copy.")
    elif path.resolve() in (folder.resolve() for folder in bundled_worlds().values()):
        raise EmurailError(f"{name} comes with emurail, and is not changed. Add --out DIR for a copy with the demand.")
    sources = read_sources(path)
    old = {Path(*each.folder, Path(each.name).name).as_posix(): each.text for each in sources}
    before, taken = Blueprint(sources), [each.name for each in path.iterdir()] if path.is_dir() else old
    demand, new = demand_for(before, source, taken, {})
    if twin := next((name for name, text in old.items() if text in new.values()), None):
        raise EmurailError(f"{path / twin} has this demand already. Nothing was written.")
    after = Blueprint.from_texts(old | new)
    after.build()
    if out:
        after.write(out)
    else:
        add_files(path, new)
    for note in demand.notes:
        tell(note)
    had = [name for name, file in zip(old, before.files, strict=True) if _has_demand(file)]
    if had:
        tell(f"This adds to the DEMAND in {listed(had)}. To replace that, remove it.")
    tell_of_warnings(after, out or path)
    show(f"Wrote {listed([str((out or path) / name) for name in new])}: {demand.summary()}.")


def _has_demand(file: Entry) -> bool:
    return any("DEMAND" in holder for holder in (file, *(zone.value for zone in file.all("ZONE"))))
