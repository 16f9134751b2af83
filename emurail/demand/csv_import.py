"""Importing demand from a CSV file of origins, destinations, times and counts."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from emurail.demand.counts import CountReader
from emurail.demand.csv_columns import HOUR_HEADINGS, DemandColumns
from emurail.demand.station_names import ELSEWHERE, StationNames
from emurail.demand.times import Period, TimeReader
from emurail.demand.world_files import DemandRow, ImportedDemand, passenger_railway, stations_of
from emurail.errors import EmurailError
from emurail.gtfs.csv_tables import row_note
from emurail.gtfs.stations import Stop
from emurail.laws.arrays import NEVER
from emurail.laws.rail.model.railway import Railway
from emurail.world.world import World

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

MOST_PROBLEMS = 10


def import_csv(path: Path, world: World, stops: Mapping[str, tuple[Stop, str]]) -> ImportedDemand:
    """Read a file's demand for a world. `stops` are those of the feed that the world is being made of, if any."""
    railway, columns = passenger_railway(world), DemandColumns(path)
    cells = _CellReader(columns)
    names = StationNames(world, stations_of(world), stops)
    origins, destinations = (
        cells.read(column, columns.cells[column], partial(names.find, heading=columns.heading(column)))
        for column in ("origin", "destination")
    )
    times = _times(columns)
    is_hours = columns.heading("time") in HOUR_HEADINGS and "minute" not in columns.cells
    periods = cells.read("time", times, TimeReader(world.clock, _last_tick(railway), {*times}, is_hours).read)
    texts = columns.cells["count"]
    counter = CountReader({*texts}, columns.separator)
    keys = [(text, bool(period and period.first == period.last)) for text, period in zip(texts, periods, strict=True)]
    counts = cells.read("count", keys, lambda key: counter.read(*key))
    cells.raise_any()
    _check_one_day(columns, periods)

    rows, remarks = list[DemandRow](), defaultdict[str, list[int]](list)
    too_early = f"this row is left out, as it is over an hour before the clock starts at {world.when(0)}"
    for line, origin, destination, period, count in zip(
        columns.lines, origins, destinations, periods, counts, strict=True
    ):
        if not count or origin is None or destination is None:
            continue
        if ELSEWHERE in (origin, destination):
            remarks["this row is left out, as it names a stop at which no imported train calls"].append(line)
        elif origin == destination:
            remarks["this row is left out, as its origin is its destination"].append(line)
        elif period is None:
            remarks[too_early].append(line)
        else:
            if period.remark:
                remarks[period.remark].append(line)
            rows.append(
                (origin, destination, period.first, period.last, count * period.share if period.share < 1 else count)
            )
    notes = [row_note(f"{path}:{lines[0]}", len(lines), remark) for remark, lines in remarks.items()]
    if not rows:
        raise EmurailError("\n".join([*notes, f"{path} has no passengers for this world"]))
    return ImportedDemand(rows, f"Imported from {path.name}.", notes)


class _CellReader:
    """Reads each different value of a column once, and collects the problems of all columns."""

    def __init__(self, columns: DemandColumns) -> None:
        self._columns, self._problems = columns, list[tuple[int, str]]()

    def read(self, column: str, texts: Sequence[K], reader: Callable[[K], V]) -> list[V | None]:
        """The meaning of each row's value, or None where it has none."""
        meanings, faults = dict[K, V](), 0
        for text in dict.fromkeys(texts):
            try:
                meanings[text] = reader(text)
            except EmurailError as error:
                row = texts.index(text)
                self._problems.append((row, f"{self._columns.where(row, column)}: {error}"))
                if (faults := faults + 1) > MOST_PROBLEMS:
                    break
        return [*map(meanings.get, texts)]

    def raise_any(self) -> None:
        if problems := [problem for _, problem in sorted(self._problems)]:
            more = ["There are more such problems."] if len(problems) > MOST_PROBLEMS else []
            raise EmurailError("\n".join([*problems[:MOST_PROBLEMS], *more]))


def _times(columns: DemandColumns) -> list[str]:
    """Each row's time as one text, although the file may have columns for its minute and its end."""
    times = columns.cells["time"]
    if "minute" in columns.cells and columns.heading("time") in HOUR_HEADINGS:
        times = [f"{hour}:{minute.zfill(2)}" for hour, minute in zip(times, columns.cells["minute"], strict=True)]
    if "until" in columns.cells:
        times = [f"{time} to {end}" if end else time for time, end in zip(times, columns.cells["until"], strict=True)]
    return times


def _last_tick(railway: Railway) -> int:
    """The last booked time of any train."""
    trips = [trip for service in railway.services for trip in service.trips]
    booked = (time for trip in trips for leg in trip.legs for time in (trip.departure, leg.departure, leg.deadline))
    return max((time for time in booked if time != NEVER), default=0)


def _check_one_day(columns: DemandColumns, periods: Sequence[Period | None]) -> None:
    """Refuse the rows of several days, which would all be added to the one day of the timetable."""
    column = "date" if "date" in columns.cells else "time"
    dates = columns.cells.get("date") or [period.date if period else "" for period in periods]
    if not any(dates):
        return
    firsts = dict[bool, int]()  # The first row with a date, before midnight and after it.
    for row, (date, period) in enumerate(zip(dates, periods, strict=True)):
        if date and period and date != dates[first := firsts.setdefault(period.is_next_day, row)]:
            raise EmurailError(
                f"{columns.where(row, column)}: this row is for {date[:40]}, and line {columns.lines[first]} is for "
                f"{dates[first][:40]}. A world has one day's timetable, so keep one day's rows. "
                "A time after its midnight can be written as 25:10."
            )
