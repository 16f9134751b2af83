"""Writing demand as world files of `DEMAND` tables, and adding those to a world."""

from collections.abc import Collection, Mapping
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from emurail.demand.station_names import reference_to
from emurail.errors import EmurailError
from emurail.gtfs.world_writer import comment
from emurail.language.atomic_writes import write_file
from emurail.language.source_files import SUFFIX
from emurail.language.value_formatting import instant_text
from emurail.laws.rail.laws import RailLaws, railway_of
from emurail.laws.rail.model.parts import Station
from emurail.laws.rail.model.railway import Railway
from emurail.laws.text import counted, figure
from emurail.world.perception import printable
from emurail.world.world import World

CHARACTERS_IN_A_FILE = 8 * 2**20
MOST_ALIGNED = 50_000  # Rows. Nobody reads more, and the padding would double the files.
LEGEND = "Each row has an origin, a destination, a time and a count. With a period it is a flow, and the count a mean."

DemandRow = tuple[int, int, int, int, float]  # The indices of two stations, the first and the last tick, and the count.


class ImportedDemand(NamedTuple):
    """A world's demand, before it is written."""

    rows: list[DemandRow]
    source: str  # Where it comes from, for the files' comments.
    notes: list[str]  # What to tell the user about it.

    def summary(self) -> str:
        about = "about " if any(row[2] != row[3] for row in self.rows) else ""
        total = round(sum(row[4] for row in self.rows))
        return f"{about}{counted(total, 'passenger')} in {counted(len(self.rows), 'row')}"


def stations_of(world: World) -> list[Station]:
    """A world's stations, in the order in which rows number them."""
    return sorted(world.parts.of_type(Station), key=lambda station: station.id)


def passenger_railway(world: World) -> Railway:
    """A world's railway. Raises `EmurailError` if it has none that passengers could use."""
    if not any(isinstance(laws, RailLaws) for laws in world.laws.values()) or len(stations_of(world)) < 2:
        raise EmurailError("passengers need a railway with at least two STATION blocks, which this world lacks")
    return railway_of(world)


def demand_texts(demand: ImportedDemand, world: World, taken: Collection[str]) -> dict[str, str]:
    """The texts of `demand.emud` and, for many rows, of `demand-2.emud` and so on. Names in `taken` are not used."""
    labels = [reference_to(world, station) for station in stations_of(world)]
    width = max(map(len, labels)) if len(demand.rows) <= MOST_ALIGNED else 0
    labels, time, number = [label.ljust(width) for label in labels], cache(partial(instant_text, world)), cache(figure)
    lines = [
        f"    {labels[origin]}  {labels[destination]}  {time(first)}{f'-{time(last)}' if last > first else ''}  "
        f"{number(passengers)}\n"
        for origin, destination, first, last, passengers in demand.rows
    ]
    step, heading = CHARACTERS_IN_A_FILE // max(map(len, lines)), f"{comment(printable(demand.source))}\n# {LEGEND}"
    used = {name.casefold() for name in taken}
    names = (name for serial in count(1) if (name := f"demand{f'-{serial}' * (serial > 1)}{SUFFIX}") not in used)
    tables = ("".join(lines[start : start + step]) for start in range(0, len(lines), step))
    return {next(names): f'{heading}\nDEMAND {{\n  TABLE """\n{table}  """\n}}\n' for table in tables}


def add_files(folder: Path, texts: Mapping[str, str]) -> None:
    """Write new files into a world's folder: all of them, or else none."""
    written = list[Path]()
    try:
        for name, text in texts.items():
            if (folder / name).exists():
                raise EmurailError(f"{folder / name} exists already")
            write_file(folder / name, text.encode())
            written.append(folder / name)
    except BaseException:
        for path in written:
            path.unlink()
        raise
