"""Reading `transfers.txt`: the time that a change of trains takes at each station, and the timed transfers."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from enum import IntEnum
from functools import cache
from itertools import product
from typing import NamedTuple

from emurail.gtfs.csv_tables import Feed, whole_number
from emurail.gtfs.service_grouping import TICK, ticks_in
from emurail.gtfs.trips import FeedTrip, FeedTripReader
from emurail.laws.rail.model.line_layout import LineGraph
from emurail.laws.text import counted, some
from emurail.world.clock import DAY

TABLE = "transfers.txt"
END_COLUMNS = ("stop_id", "route_id", "trip_id")


class TransferType(IntEnum):
    """The values of `transfer_type`."""

    RECOMMENDED = 0
    TIMED = 1
    MINIMUM_TIME = 2
    IMPOSSIBLE = 3
    IN_SEAT = 4
    NOT_IN_SEAT = 5


LINKED = "a link between two trips of one vehicle (transfer_type 4 or 5) is read only from block_id"
NO_EFFECT = {  # Why a row of each type may give neither a TRANSFER nor a CONNECTION.
    TransferType.RECOMMENDED: "passengers may change at any station, recommended (transfer_type 0) or not",
    TransferType.TIMED: "its timed transfer leads to no later train of another route, other than back the same way",
    TransferType.MINIMUM_TIME: "it has transfer_type 2 and no min_transfer_time",
    TransferType.IMPOSSIBLE: "a world cannot forbid a change (transfer_type 3), although no train waits for one",
}


class End(NamedTuple):
    """Where a transfer begins or ends. It may be narrowed to a route, or else to a trip."""

    stop: str
    route: str = ""
    trip: str = ""


class TransferRow(NamedTuple):
    """A row of `transfers.txt`. `seconds` is its `min_transfer_time`."""

    line: int
    origin: End
    destination: End
    kind: TransferType
    seconds: int | None

    @property
    def specificity(self) -> tuple[int, int]:
        """Its rank in the GTFS reference: by how many trips it names, and then by how many routes."""
        ends = self.origin, self.destination
        return sum(bool(end.trip) for end in ends), sum(bool(end.route) for end in ends)


class FeedConnection(NamedTuple):
    """A `CONNECTION` block. The trips are indices."""

    station: int
    feeders: Collection[int]
    onward: Collection[int]


def read_transfers(feed: Feed) -> list[TransferRow]:
    """The rows of a feed's `transfers.txt`. A timetable can do without them, so a faulty one only gets a note."""
    optional = ["min_transfer_time", *(f"{side}_{name}" for side in ("from", "to") for name in END_COLUMNS)]
    rows, faults = list[TransferRow](), defaultdict[str, list[int]](list)
    for line, (type_text, time_text, *ids) in feed.rows(TABLE, ["transfer_type"], optional) if TABLE in feed else ():
        kind, seconds = whole_number(type_text or "0"), whole_number(time_text)
        origin, destination = (End(stop, "" if trip else route, trip) for stop, route, trip in (ids[:3], ids[3:]))
        if kind is None or kind > max(TransferType):
            faults["its transfer_type is not from 0 to 5"].append(line)
        elif kind >= TransferType.IN_SEAT:
            faults[LINKED].append(line)
        elif time_text and (seconds is None or seconds > DAY):
            faults[f"its min_transfer_time is not a whole number of seconds up to {DAY:,}"].append(line)
        else:
            rows.append(TransferRow(line, origin, destination, TransferType(kind), seconds))
    for cause, lines in faults.items():
        feed.note(TABLE, lines, cause)
    return rows


class _Movement(NamedTuple):
    """The arrivals or the departures at a station that every row treats alike."""

    ends: tuple[End, ...]  # Those that stand for it, a stop's before its parent station's.
    route: str
    line: int  # On which the trains come or go.


_Times = list[tuple[int, int]]  # The tick of each arrival or departure, and the index of its trip.


class Transfers:
    """What the rows of `transfers.txt` mean for some trips. Rows without an effect get a note in the feed.

    Attributes:
        times: By station: the seconds that a change takes.
        connections: The timed transfers, by station.
    """

    def __init__(
        self, rows: Sequence[TransferRow], reader: FeedTripReader, trips: Sequence[FeedTrip], graph: LineGraph
    ) -> None:
        self._reader, self._graph = reader, graph
        self._rows = {(row.origin, row.destination): row for row in rows}
        self._station_of: dict[End, int] = {}  # For the ends at which any of the trips calls.
        self._arrivals, self._departures = defaultdict[_Movement, _Times](list), defaultdict[_Movement, _Times](list)
        self._movements_at = defaultdict[End, set[_Movement]](set)
        self._longest: dict[int, int] = {}  # By station: the most seconds with which its timed transfers still work.
        self._left_out = defaultdict[str, list[int]](list)
        if rows:
            self._find_movements(trips)
        by_station = self._by_station(rows)
        self.connections = [each for station, own in by_station.items() for each in self._connect(station, own)]
        self.times = self._transfer_times(by_station)
        for cause, lines in self._left_out.items():
            reader.feed.note(TABLE, lines, cause)

    def _find_movements(self, trips: Sequence[FeedTrip]) -> None:
        stations, named = self._reader.stations, {end for ends in self._rows for end in ends}
        stops_at, ends_at = defaultdict[int, list[str]](list), {end.stop for end in named}
        for stop in self._reader.trips_at:
            if {stop, stations.stops[stop].parent} & ends_at - {""}:
                stops_at[stations.of(stop)].append(stop)
        line_towards = cache(self._line_towards)
        for index, trip in enumerate(trips):
            scopes = ("", trip.row.id), (trip.row.route.id, ""), ("", "")
            for position, call in enumerate(trip.calls):
                own = [stop for stop in stops_at.get(call.station, ()) if trip.row.id in self._reader.trips_at[stop]]
                places = filter(None, (*own, *(stations.stops[stop].parent for stop in own)))
                ends = tuple(end for stop in places for scope in scopes if (end := End(stop, *scope)) in named)
                for step, movements in ((-1, self._arrivals), (1, self._departures)):
                    may_change = call.sets_down if step < 0 else call.picks_up
                    if not (ends and may_change) or not 0 <= position + step < len(trip.calls):
                        continue
                    other = trip.calls[position + step]
                    tick = ticks_in(trip.departure + call.departure)
                    if step < 0:  # A run takes at least a tick.
                        left = ticks_in(trip.departure + other.departure)
                        tick = max(left + 1, ticks_in(trip.departure + call.arrival))
                    movement = _Movement(ends, trip.row.route.id, line_towards(call.station, other.station))
                    movements[movement].append((tick, index))
                    for end in ends:
                        self._station_of[end] = call.station
                        self._movements_at[end].add(movement)

    def _line_towards(self, station: int, other: int) -> int:
        route = self._graph.route(station, other)
        assert route  # The lines were inferred from these trips' calls.
        return route[0].line

    def _by_station(self, rows: Sequence[TransferRow]) -> dict[int, list[TransferRow]]:
        """The rows that are about a change within one station."""
        found = defaultdict[int, list[TransferRow]](list)
        for row in rows:
            station, other = self._station_of.get(row.origin), self._station_of.get(row.destination)
            if not all(end.stop in self._reader.stations for end in (row.origin, row.destination)):
                self._left_out["its from_stop_id or to_stop_id is not in stops.txt"].append(row.line)
            elif station is None or other is None:
                self._left_out["it is about a stop, a route or a trip that was not imported"].append(row.line)
            elif station != other:
                self._left_out["passengers do not walk from one station to another"].append(row.line)
            else:
                found[station].append(row)
        return found

    def _row_for(self, arrival: _Movement, departure: _Movement) -> TransferRow:
        """The most specific of the rows that apply to a change."""
        rows = filter(None, map(self._rows.get, product(arrival.ends, departure.ends)))
        return max(rows, key=lambda row: row.specificity)

    def _timed_changes(self, row: TransferRow) -> Iterator[tuple[_Movement, list[_Movement]]]:
        """Yield each movement of feeders of a timed transfer, with the departures of one route in one direction."""
        is_narrowed = all(end.route or end.trip for end in (row.origin, row.destination))
        departures = sorted(filter(self._departures.__contains__, self._movements_at[row.destination]))
        for arrival in sorted(filter(self._arrivals.__contains__, self._movements_at[row.origin])):
            ways = defaultdict[tuple[str, int], list[_Movement]](list)
            for departure in departures:
                is_meant = is_narrowed or departure.route != arrival.route
                goes_back = departure.line == arrival.line and not (row.origin.trip and row.destination.trip)
                if is_meant and not goes_back and self._row_for(arrival, departure) == row:
                    ways[departure.route, departure.line].append(departure)
            yield from ((arrival, way) for way in ways.values())

    def _connect(self, station: int, rows: Sequence[TransferRow]) -> list[FeedConnection]:
        """A station's timed transfers. A feeder gets one train from each block, so each way onward has its own."""
        feeders = defaultdict[frozenset[int], set[int]](set)
        for row in rows:
            is_used = row.seconds is not None and row.kind != TransferType.IMPOSSIBLE
            if row.kind == TransferType.TIMED:
                is_used = False
                for arrival, way in self._timed_changes(row):
                    onward = sorted(each for movement in way for each in self._departures[movement])
                    if (gap := _shortest_gap(self._arrivals[arrival], onward, ticks_in(row.seconds or 0))) is not None:
                        self._longest[station], is_used = min(gap * TICK, self._longest.get(station, DAY)), True
                        trips = frozenset(trip for _, trip in onward)
                        feeders[trips].update(trip for _, trip in self._arrivals[arrival] if trip not in trips)
            if not is_used:
                self._left_out[NO_EFFECT[row.kind]].append(row.line)
        return [FeedConnection(station, own, onward) for onward, own in feeders.items()]

    def _transfer_times(self, by_station: dict[int, list[TransferRow]]) -> dict[int, int]:
        """A station has one time: the longest of its least specific rows, unless that would break a timed transfer."""
        times, changed = dict[int, int](), list[str]()
        for station, rows in by_station.items():
            if given := [row for row in rows if row.seconds is not None and row.kind != TransferType.IMPOSSIBLE]:
                widest = min(row.specificity for row in given)
                longest = max(row.seconds or 0 for row in given if row.specificity == widest)
                times[station] = min(longest, self._longest.get(station, DAY))
                if any(widest) or any(row.seconds != times[station] for row in given):
                    changed.append(self._reader.stations.names[station])
        if changed:
            feed, places = self._reader.feed, f"{counted(len(changed), 'station')} ({some(changed, 3)})"
            feed.notes.append(
                f"{feed.where(TABLE)}: the time to change depends on the platform, the route or the trip at {places}. "
                "One TRANSFER stands for all changes there."
            )
        return times


def _shortest_gap(arrivals: _Times, departures: _Times, least: int) -> int | None:
    """The fewest ticks, from `least` up, between an arrival and a departure. None if no train leaves late enough."""
    leaving = {trip for _, trip in departures}
    firsts = ((tick, bisect_left(departures, (tick + least, 0))) for tick, trip in arrivals if trip not in leaving)
    return min((departures[first][0] - tick for tick, first in firsts if first < len(departures)), default=None)
