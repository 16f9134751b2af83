"""Merging a feed's stops into stations. A feed often has a stop for each platform or direction."""

import math
import re
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple
from unicodedata import normalize

from emurail.gtfs.csv_tables import Feed
from emurail.world.perception import printable

TABLE = "stops.txt"
SAME_STATION, SAME_PARENT = 1000, 200  # The most metres between two stops, and two parent stations, with one name.
METRES_A_DEGREE = 111_195
DIRECTION_OR_PLATFORM = re.compile(
    r"[ ,(-]+((north|south|east|west|in|out) ?bound( platform)?|[NSEW]B|(platform|track) \w{1,3})\)?$", re.IGNORECASE
)

Point = tuple[float, float]  # Latitude and longitude.


def metres_between(one: Point, other: Point) -> float:
    """The distance over the ground, by the haversine formula."""
    (north, east), (other_north, other_east) = map(math.radians, one), map(math.radians, other)
    across = math.cos(north) * math.cos(other_north) * math.sin((other_east - east) / 2) ** 2
    angle = 2 * math.asin(min(1.0, math.sqrt(math.sin((other_north - north) / 2) ** 2 + across)))
    return math.degrees(angle) * METRES_A_DEGREE


def read_point(feed: Feed, table: str, line: int, latitude: str, longitude: str) -> Point:
    try:
        point = float(latitude.replace(",", ".")), float(longitude.replace(",", "."))
    except ValueError:
        point = math.nan, math.nan
    if not (abs(point[0]) <= 90 and abs(point[1]) <= 180):
        raise feed.error(table, line, f"{latitude[:40]!r} and {longitude[:40]!r} are not a latitude and a longitude")
    if point == (0, 0):
        raise feed.error(table, line, "the position 0,0 is in the ocean. Give the real latitude and longitude.")
    return point


class Stop(NamedTuple):
    """A row of `stops.txt`."""

    line: int
    name: str
    latitude: str
    longitude: str
    parent: str
    code: str


class Stations:
    """The stations that trips call at, numbered as they are first met.

    Stops are one station if they have one `parent_station`, or one name and lie within `SAME_STATION` metres.
    """

    def __init__(self, feed: Feed) -> None:
        self._feed, self.stops = feed, dict[str, Stop]()
        columns = ("stop_id", "stop_name", "stop_lat", "stop_lon")
        for line, (stop_id, *values) in feed.rows(TABLE, columns, ["parent_station", "stop_code"]):
            stop = Stop(line, *values)
            if (first := self.stops.setdefault(stop_id, stop))[1:-1] != stop[1:-1]:
                raise feed.error(TABLE, line, f"stop_id {stop_id[:40]!r} is on line {first.line} too")
        self.names: list[str] = []
        self._points: list[list[Point]] = []  # Of each station's stops.
        self._by_name: defaultdict[str, list[int]] = defaultdict(list)
        self._by_stop: dict[str, int] = {}

    def __contains__(self, stop_id: str) -> bool:
        return stop_id in self.stops

    def of(self, stop_id: str) -> int:
        """The station that a stop belongs to."""
        if stop_id not in self._by_stop:
            parent = self.stops[stop_id].parent
            top = parent if parent in self.stops else stop_id
            if top not in self._by_stop:
                self._by_stop[top] = self._add(top, SAME_STATION if top == stop_id else SAME_PARENT)
            self._by_stop[stop_id] = self._by_stop[top]
        return self._by_stop[stop_id]

    def known(self, stop_id: str) -> int | None:
        """The station that a stop or its parent has been found to belong to. Unlike `of`, it never adds one."""
        return self._by_stop.get(stop_id, self._by_stop.get(self.stops[stop_id].parent))

    def _add(self, stop_id: str, most_metres: int) -> int:
        stop = self.stops[stop_id]
        point = read_point(self._feed, TABLE, stop.line, stop.latitude, stop.longitude)
        name = DIRECTION_OR_PLATFORM.sub("", normalize("NFC", printable(stop.name))[:200]) or stop_id[:200]
        for station in (namesakes := self._by_name[name.casefold()]):
            if metres_between(self._points[station][0], point) <= most_metres:
                self._points[station].append(point)
                return station
        namesakes.append(len(self.names))
        self.names.append(name)
        self._points.append([point])
        return namesakes[-1]

    def point(self, station: int) -> Point:
        """The middle of a station's stops."""
        latitudes, longitudes = zip(*self._points[station], strict=True)
        return fmean(latitudes), fmean(longitudes)
