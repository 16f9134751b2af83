"""Importing one day of a GTFS feed, or a part of one, as the files of a world."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from emurail.errors import EmurailError, suggestion
from emurail.gtfs.capacity_inference import Capacity
from emurail.gtfs.csv_tables import Feed, FeedError
from emurail.gtfs.line_inference import LineFinder
from emurail.gtfs.service_days import ServiceDays, busiest_weekday, date_text, parse_date
from emurail.gtfs.service_grouping import Timetable
from emurail.gtfs.shapes import read_shapes
from emurail.gtfs.stations import Stations, Stop
from emurail.gtfs.transfers import Transfers, read_transfers
from emurail.gtfs.trips import TAKE_A_PART, FeedTrip, FeedTripReader, timed_from_start
from emurail.gtfs.world_writer import INFERRED, WAIT_ASSUMED, WorldWriter
from emurail.laws.arrays import NEVER
from emurail.laws.rail.model.line_layout import MOST_LINES, LineGraph
from emurail.laws.text import listed
from emurail.world.clock import Time, parse_time

AGENCIES = "agency.txt"


class Selection(NamedTuple):
    """What to import, as the user typed it. `origin` and `end` are times of day, or else two stations."""

    day: str | None = None
    routes: Sequence[str] = ()
    origin: str | None = None
    end: str | None = None


class ImportedFeed(NamedTuple):
    """A feed's world."""

    texts: dict[str, str]  # By file name.
    notes: list[str]  # What to tell the user about it.
    stops: dict[str, tuple[Stop, str]]  # By `stop_id`, with its station's label. That is empty if the world lacks it.


def import_feed(
    path: Path,
    selection: Selection,
    progress: Callable[[float], None] = lambda share: None,
    train_capacity: int | None = None,
) -> ImportedFeed:
    """Make a world of a feed. `train_capacity` is how many passengers a train holds, or None for any number."""
    day = None if selection.day is None else _date(selection.day)
    earliest, latest, names = _window(selection)
    with Feed(path, progress) as feed:
        days = ServiceDays(feed)
        reader = FeedTripReader(feed, days, selection.routes)
        counts = reader.counts_by_service()
        if day is None or not any(days.runs(service, day) for service in counts):
            trips_by_day = days.trips_by_day(counts)
            if day or not trips_by_day:
                raise _no_trips_error(feed, trips_by_day, day)
            day = busiest_weekday(trips_by_day)
            kind = "weekday" if day.weekday() < 5 else "day"
            feed.notes.append(f"Took {date_text(day)}, the busiest {kind}. Choose another with --date.")
        trips = reader.trips({service for service in counts if days.runs(service, day)}, earliest, latest)
        if not trips:
            within = " between those times" if (earliest, latest) != (0, NEVER) else ""
            raise FeedError(
                "\n".join([*feed.notes, f"{path} has no rail trip that leaves on {date_text(day)}{within}"])
            )
        shapes = read_shapes(feed, {trip.row.shape for trip in trips} - {""})
        agencies, transfer_rows = _agencies(feed), read_transfers(feed)
    graph = LineFinder(trips, reader.stations, shapes).graph(reader.routes_at)
    if names:
        trips, graph = _between(names, trips, graph, reader.stations)
    if len(graph.lines) > MOST_LINES:
        raise FeedError(f"{path} has {len(graph.lines):,} lines, and the limit is {MOST_LINES:,}. {TAKE_A_PART}")
    timetable = Timetable(trips)
    transfers = Transfers(transfer_rows, reader, trips, graph)
    writer = WorldWriter(reader.stations, Capacity(graph, timetable), timetable, transfers)
    name = listed(agencies) if 0 < len(agencies) <= 2 else path.resolve().stem
    texts = writer.texts(name[:200], f"The timetable of {date_text(day)}, from a GTFS feed.", train_capacity)
    notes = [*feed.notes, WAIT_ASSUMED, INFERRED] if transfers.connections else [*feed.notes, INFERRED]
    labels, stations = dict[int | None, str](writer.labels.items()), reader.stations
    stops = {stop_id: (stop, labels.get(stations.known(stop_id), "")) for stop_id, stop in stations.stops.items()}
    return ImportedFeed(texts, notes, stops)


def _date(text: str) -> date:
    if (day := parse_date(text)) is None:
        raise EmurailError(f"--date takes a date with the year first, such as 2017-07-19, not {text[:40]}")
    return day


def _time_of_day(text: str) -> Time | None:
    """Read `06:30`, and also `6` and `0630`."""
    if text.isdecimal():
        text = f"{text[:-2]}:{text[-2:]}" if len(text) > 2 else f"{text}:00"
    return parse_time(text)


def _window(selection: Selection) -> tuple[int, int, list[str]]:
    """The first and the last time of departure to take, and the two stations that were named in place of times."""
    typed = selection.origin, selection.end
    times = [None if text is None else _time_of_day(text) for text in typed]
    names = [text for text, time in zip(typed, times, strict=True) if text is not None and time is None]
    if len(names) == 1:
        raise EmurailError(f"--from and --to take times such as 06:30, or else two stations. {names[0]} is no time.")
    earliest, latest = (int(time.seconds) if time else default for time, default in zip(times, (0, NEVER), strict=True))
    if latest < earliest:
        raise EmurailError("--to is before --from. A time after midnight is written past 24:00, as in 25:10.")
    return earliest, latest, names


def _no_trips_error(feed: Feed, trips_by_day: dict[date, int], day: date | None) -> FeedError:
    if not (day and trips_by_day):
        return FeedError("\n".join([*feed.notes, f"{feed.path} has no rail trips on any date"]))
    span = f"Its trips run from {min(trips_by_day)} to {max(trips_by_day)}"
    busiest = f"the busiest weekday is {busiest_weekday(trips_by_day)}"
    return FeedError(f"{feed.path} has no rail trips on {date_text(day)}. {span}, and {busiest}.")


def _agencies(feed: Feed) -> list[str]:
    rows = feed.rows(AGENCIES, ["agency_name"]) if AGENCIES in feed else ()
    return list(dict.fromkeys(" ".join(name.split()) for _, (name,) in rows))


def _station_called(name: str, graph: LineGraph, stations: Stations) -> int:
    """The station with this name, or the only one whose name has it as a part."""
    names = {station: stations.names[station] for station in graph.leaving}
    found = [station for station, known in names.items() if known.casefold() == name.casefold()]
    found = found or [station for station, known in names.items() if name.casefold() in known.casefold()]
    if len(found) > 1:
        raise EmurailError(f"{name} could be {listed([names[each] for each in found[:5]], 'or')}")
    if not found:
        raise EmurailError(f"{name} is neither a time nor a station. {suggestion(name, names.values())}".strip())
    return found[0]


def _between(
    names: Sequence[str], trips: Sequence[FeedTrip], graph: LineGraph, stations: Stations
) -> tuple[list[FeedTrip], LineGraph]:
    """The lines from one station to another, and of each trip the longest run of calls that it makes on them."""
    route = graph.route(*(_station_called(name, graph, stations) for name in names))
    if not route:
        raise EmurailError(f"no line leads from {names[0]} to {names[1]}")
    part, kept = LineGraph([graph.lines[each.line] for each in route]), []
    for trip in trips:
        runs = groupby(trip.calls, lambda call: call.station in part.leaving)
        calls = max(([*run] for is_on_it, run in runs if is_on_it), key=len, default=[])
        if len(calls) > 1:
            start, timed = timed_from_start(calls)
            kept.append(FeedTrip(trip.row, trip.departure + start, timed))
    if not kept:
        raise EmurailError(f"no trip calls at two stations from {names[0]} to {names[1]}")
    return sorted(kept, key=lambda trip: trip.departure), part
