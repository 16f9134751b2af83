"""Reading a feed's rail routes, and their trips with the times at which they call."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from emurail.errors import suggestion
from emurail.gtfs.csv_tables import MAIN_TABLE, Feed, FeedError, whole_number
from emurail.gtfs.service_days import ServiceDays
from emurail.gtfs.stations import Stations, metres_between
from emurail.laws.rail.language.service_patterns import MOST_CALLS, MOST_TRIPS
from emurail.world.clock import DAY, HOUR, MINUTE, clock_text

ROUTES, TRIPS, FREQUENCIES = "routes.txt", "trips.txt", "frequencies.txt"
# The values of `route_type` that run on rails: the basic ones, and Google's extended ones.
MODES = {
    **dict.fromkeys((2, *range(100, 118), 300), "train"),
    **dict.fromkeys((1, 12, *range(400, 406), 500, 600), "metro"),
    **dict.fromkeys((0, 5, 7, *range(900, 907), 1400), "tram"),
}
TAKE_A_PART = "Take a part of it with --route, or with --from and --to."
_TIME = re.compile(r"([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9]))?")


class Route(NamedTuple):
    """A row of `routes.txt`. `mode` is a value of `MODES`, or empty for a bus or a ferry."""

    id: str
    short_name: str
    long_name: str
    mode: str

    @property
    def name(self) -> str:
        return self.short_name or self.long_name or self.id


class TripRow(NamedTuple):
    """A row of `trips.txt`."""

    line: int
    id: str
    route: Route
    service: str
    number: str  # Its `trip_short_name`.
    block: str
    shape: str


class FeedCall(NamedTuple):
    """A station on a trip. Times are seconds after the trip's departure."""

    station: int
    arrival: int
    departure: int
    picks_up: bool = True
    sets_down: bool = True

    @property
    def is_passing(self) -> bool:
        """Whether nobody may board or alight."""
        return not (self.picks_up or self.sets_down)


class FeedTrip(NamedTuple):
    """One run of a train. Its departure is in seconds since midnight, and its calls include its start and its end."""

    row: TripRow
    departure: int
    calls: tuple[FeedCall, ...]

    @property
    def arrival(self) -> int:
        return self.departure + self.calls[-1].arrival


class StopTime(NamedTuple):
    """A row of `stop_times.txt`. Times are seconds since midnight, or None between timing points."""

    sequence: int
    line: int
    station: int
    arrival: int | None
    departure: int | None
    picks_up: bool
    sets_down: bool


@lru_cache(maxsize=200_000)
def _seconds(text: str) -> int | None:
    found = _TIME.fullmatch(text)
    return int(found[1]) * HOUR + int(found[2]) * MINUTE + int(found[3] or 0) if found else None


class FeedTripReader:
    """Reads the rail trips of some routes, or of all. `rows` has them by `trip_id`, whatever their dates."""

    def __init__(self, feed: Feed, days: ServiceDays, wanted_routes: Sequence[str]) -> None:
        self.feed, self.stations = feed, Stations(feed)
        routes = self._routes()
        chosen = self._chosen(routes.values(), wanted_routes)
        self.rows: dict[str, TripRow] = {}
        # By station, once `trips` has been called: the routes that call there on any date.
        self.routes_at: defaultdict[int, set[Route]] = defaultdict(set)
        self.trips_at: defaultdict[str, set[str]] = defaultdict(set)  # By `stop_id`: the day's `trip_id`s.
        self._lines: dict[str, int] = {}  # Of every trip in the feed.
        undated = []
        columns, optional = ("trip_id", "route_id", "service_id"), ("trip_short_name", "block_id", "shape_id")
        for line, (trip_id, route_id, service, *rest) in feed.rows(TRIPS, columns, optional):
            if route_id not in routes:
                raise feed.error(TRIPS, line, f"route_id {route_id[:40]!r} is not in {ROUTES}")
            if self._lines.setdefault(trip_id, line) != line:
                raise feed.error(TRIPS, line, f"trip_id {trip_id[:40]!r} is on line {self._lines[trip_id]} too")
            if route_id in chosen:
                self.rows[trip_id] = TripRow(line, trip_id, routes[route_id], service, *rest)
                undated += [] if service in days else [line]
        self.feed.note(TRIPS, undated, "its service_id is in no calendar")
        self._frequencies = self._read_frequencies() if FREQUENCIES in feed else {}

    def _time(self, table: str, line: int, column: str, text: str) -> int:
        if (seconds := _seconds(text)) is None:
            raise self.feed.error(table, line, f"{column} must be a time such as 06:05:00, not {text[:40]!r}")
        return seconds

    def _routes(self) -> dict[str, Route]:
        rows = self.feed.rows(ROUTES, ("route_id", "route_type"), ("route_short_name", "route_long_name"))
        return {
            route_id: Route(route_id, short, long, MODES.get(self.feed.whole(ROUTES, line, "route_type", kind), ""))
            for line, (route_id, kind, short, long) in rows
        }

    def _chosen(self, routes: Collection[Route], wanted: Sequence[str]) -> set[str]:
        """The identifiers of the rail routes that have the wanted identifiers or names, or of all if none is wanted."""
        rail = [route for route in routes if route.mode]
        if not rail:
            raise self.feed.error(ROUTES, 0, "no route_type here is a train, a metro or a tram")
        chosen = set() if wanted else {route.id for route in rail}
        for name in wanted:
            found = [route for route in routes if route.id == name]
            found = found or [route for route in routes if name.casefold() in map(str.casefold, route[:3])]
            if not any(route.mode for route in found):
                problem = f"the route {name} does not run on rails" if found else f"the feed has no route {name}"
                raise FeedError(f"{problem}. {suggestion(name, (route.name for route in rail), most=30)}".strip())
            chosen.update(route.id for route in found if route.mode)
        return chosen

    def _read_frequencies(self) -> dict[str, list[range]]:
        """The departures of each trip that stands for many."""
        departures = defaultdict(list)
        columns = ("trip_id", "start_time", "end_time", "headway_secs")
        for line, (trip_id, start, end, headway) in self.feed.rows(FREQUENCIES, columns):
            if trip_id in self.rows:
                first = self._time(FREQUENCIES, line, "start_time", start)
                last = self._time(FREQUENCIES, line, "end_time", end)
                if last < first or not (every := self.feed.whole(FREQUENCIES, line, "headway_secs", headway)):
                    cause = "end_time is before start_time" if last < first else "headway_secs must be above 0"
                    raise self.feed.error(FREQUENCIES, line, cause)
                departures[trip_id].append(range(first, max(last, first + 1), every))
        return departures

    def counts_by_service(self) -> Counter[str]:
        """How many trips each `service_id` has, with frequencies expanded."""
        counts = Counter[str]()
        for trip_id, row in self.rows.items():
            counts[row.service] += sum(map(len, self._frequencies.get(trip_id, ()))) or 1
        return counts

    def trips(self, services: Collection[str], earliest: int, latest: int) -> list[FeedTrip]:
        """The trips of some services that depart from `earliest` to `latest`, in order of departure."""
        stop_times = self._stop_times({trip_id for trip_id, row in self.rows.items() if row.service in services})
        trips, too_short, patterns, count = list[FeedTrip](), [], dict[tuple[FeedCall, ...], tuple[FeedCall, ...]](), 0
        for trip_id in list(stop_times):
            first, calls = self._calls(sorted(stop_times.pop(trip_id), key=lambda row: row[:2]))
            if len(calls) < 2:
                too_short.append(self.rows[trip_id].line)
                continue
            calls = patterns.setdefault(calls, calls)
            for departures in self._frequencies.get(trip_id) or [range(first, first + 1)]:
                kept = [FeedTrip(self.rows[trip_id], each, calls) for each in departures if earliest <= each <= latest]
                trips += kept
                count += len(kept) * len(calls)
                if len(trips) > MOST_TRIPS or count > MOST_CALLS:
                    raise FeedError(f"the day has over {MOST_TRIPS:,} trips or {MOST_CALLS:,} calls. {TAKE_A_PART}")
        self.feed.note(TRIPS, too_short, f"{MAIN_TABLE} gives the trip fewer than two stations")
        return sorted(trips, key=lambda trip: (trip.departure, trip.row.line))

    def _stop_times(self, trip_ids: Iterable[str]) -> dict[str, list[StopTime]]:
        found: dict[str, list[StopTime]] = {each: [] for each in sorted(trip_ids, key=self._lines.__getitem__)}
        columns = ("trip_id", "stop_id", "stop_sequence", "arrival_time", "departure_time")
        orphans, count = list[int](), 0
        for line, row in self.feed.rows(MAIN_TABLE, columns, ("pickup_type", "drop_off_type")):
            if row[0] in self.rows and row[1] in self.stations:
                self.routes_at[self.stations.of(row[1])].add(self.rows[row[0]].route)
            if row[0] not in found:
                if row[0] not in self._lines and len(orphans) < MOST_CALLS:
                    orphans.append(line)
                continue
            trip_id, stop_id, sequence, arrival, departure, pickup, drop_off = row
            if stop_id not in self.stations:
                raise self.feed.error(MAIN_TABLE, line, f"stop_id {stop_id[:40]!r} is not in stops.txt")
            if (count := count + 1) > 2 * MOST_CALLS:
                raise FeedError(f"the day has over {2 * MOST_CALLS:,} stop times. Take a part of it with --route.")
            arrives = self._time(MAIN_TABLE, line, "arrival_time", arrival) if arrival else None
            departs = self._time(MAIN_TABLE, line, "departure_time", departure) if departure else arrives
            order, station = self.feed.whole(MAIN_TABLE, line, "stop_sequence", sequence), self.stations.of(stop_id)
            self.trips_at[stop_id].add(self.rows[trip_id].id)
            times = departs if arrives is None else arrives, departs
            found[trip_id].append(
                StopTime(order, line, station, *times, whole_number(pickup) != 1, whole_number(drop_off) != 1)
            )
        self.feed.note(MAIN_TABLE, orphans, f"its trip_id is not in {TRIPS}")
        return found

    def _calls(self, rows: Sequence[StopTime]) -> tuple[int, tuple[FeedCall, ...]]:
        """A trip's departure and calls. Two calls in a row at one station become one."""
        calls: list[FeedCall] = []
        for row, (arrival, departure) in zip(rows, self._times(rows), strict=True):
            if calls and calls[-1].station == row.station:
                picks_up, sets_down = calls[-1].picks_up or row.picks_up, calls[-1].sets_down or row.sets_down
                calls[-1] = calls[-1]._replace(departure=departure, picks_up=picks_up, sets_down=sets_down)
            else:
                calls.append(FeedCall(row.station, arrival, departure, row.picks_up, row.sets_down))
        return timed_from_start(calls) if len(calls) > 1 else (0, ())

    def _times(self, rows: Sequence[StopTime]) -> list[tuple[int, int]]:
        """The arrival and the departure of each row. Those that are blank are interpolated by distance."""
        times: dict[int, tuple[int, int]] = {}
        latest = 0
        for index, row in enumerate(rows):
            if index and row.sequence == rows[index - 1].sequence:
                cause = f"the trip has stop_sequence {row.sequence} on line {rows[index - 1].line} too"
                raise self.feed.error(MAIN_TABLE, row.line, cause)
            if row.arrival is not None and row.departure is not None:
                arrival = self._not_before(latest, row.arrival, row.line)
                latest = self._not_before(arrival, row.departure, row.line)
                times[index] = arrival, latest
            elif index in (0, len(rows) - 1):
                raise self.feed.error(MAIN_TABLE, row.line, "the first and the last stop of a trip need a time")
        for before, after in pairwise(list(times)):
            if after > before + 1:
                points = [self.stations.point(row.station) for row in rows[before : after + 1]]
                metres = [*accumulate(max(1.0, metres_between(*pair)) for pair in pairwise(points))]
                start, seconds = times[before][1], times[after][0] - times[before][1]
                for index, covered in enumerate(metres[:-1], before + 1):
                    times[index] = (start + int(seconds * covered / metres[-1]) // 10 * 10,) * 2
        return [times[index] for index in range(len(rows))]

    def _not_before(self, latest: int, time: int, line: int) -> int:
        """Check that a trip's times do not go back. Some feeds write 00:05 for 24:05."""
        if latest - DAY <= time < latest - DAY // 2:
            return time + DAY
        if time < latest:
            cause = f"the time {clock_text(time, True)} is before the trip's time before it, {clock_text(latest, True)}"
            raise self.feed.error(MAIN_TABLE, line, cause)
        return time


def timed_from_start(calls: Sequence[FeedCall]) -> tuple[int, tuple[FeedCall, ...]]:
    """The first of some calls' departure, and the calls as a trip whose times count from that."""
    first, last = calls[0], calls[-1]
    start = first.departure
    stops = (call._replace(arrival=call.arrival - start, departure=call.departure - start) for call in calls[1:-1])
    return start, (
        FeedCall(first.station, 0, 0),
        *stops,
        FeedCall(last.station, last.arrival - start, last.arrival - start),
    )


def by_pattern(trips: Iterable[FeedTrip]) -> Mapping[tuple[Route, tuple[FeedCall, ...]], list[FeedTrip]]:
    """Group trips that have the same route, stations and running times."""
    groups = defaultdict(list)
    for trip in trips:
        groups[trip.row.route, trip.calls].append(trip)
    return groups
