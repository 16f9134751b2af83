"""Finding the station that a cell of a demand file names."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from emurail.errors import EmurailError, suggestion
from emurail.gtfs.csv_tables import whole_number
from emurail.gtfs.stations import Stop
from emurail.laws.name_matching import name_key
from emurail.laws.rail.model.parts import Station
from emurail.laws.text import some
from emurail.world.part_registry import NoSuchPart
from emurail.world.parts import zone_of
from emurail.world.world import World

ELSEWHERE = -1  # In place of a station, for a stop of the feed that is not in the world.


def reference_to(world: World, station: Station) -> str:
    """The shortest word by which a world file can name a station from any zone."""
    zone = world.parts.zones[zone_of(station.id)]
    for word in (station.label, f"{zone.label}.{station.label}") if station.label else ():
        try:
            if world.parts.find(word) is station:
                return word
        except NoSuchPart:
            continue
    return str(station.id)


def _key(text: str) -> str:
    """A name as it is compared. A spreadsheet drops a code's leading zeros, and curls apostrophes."""
    number = whole_number(text)
    return re.sub("[–—]", "-", name_key(text).replace("’", "'")) if number is None else str(number)


class StationNames:
    """The names and labels of a world's stations and, given the `stops` of its feed, their identifiers and codes."""

    def __init__(self, world: World, stations: Sequence[Station], stops: Mapping[str, tuple[Stop, str]]) -> None:
        self._references, self._has_feed = [reference_to(world, station) for station in stations], bool(stops)
        self._titles = [station.title for station in stations]
        self._known = defaultdict[str, list[tuple[str, str, int]]](list)  # Each text's kind, spelling and station.
        for index, station in enumerate(stations):
            self._add(index, name=station.name, label=station.label, reference=self._references[index])
            self._add(index, label=f"{world.parts.zones[zone_of(station.id)].label}.{station.label}")
        indices = {station.label: index for index, station in enumerate(stations)}
        for stop_id, (stop, label) in stops.items():
            self._add(indices.get(label, ELSEWHERE), id=stop_id, code=stop.code, name=stop.name)

    def _add(self, station: int, **texts: str) -> None:
        for kind, text in texts.items():
            if text:
                self._known[_key(text)].append((kind, text, station))

    def find(self, text: str, heading: str) -> int:
        """The index of a station, or `ELSEWHERE`. The column's heading may tell a `stop_id` from a `stop_code`."""
        known = self._known.get(_key(text), [])
        known = [each for each in known if each[0] in heading.split()] or known
        known = [each for each in known if each[2] != ELSEWHERE] or known
        exact = {station for _, spelling, station in known if spelling == text}
        found = exact or {station for _, _, station in known}
        if len(found) > 1:
            labels = some(sorted(self._references[station] for station in found), last="or")
            raise EmurailError(f"{text[:40]!r} could be {labels}. Write one of those labels.")
        if not found:
            hint = suggestion(text, self._titles) if text else ""
            if not (hint or self._has_feed):
                hint = "GTFS stop ids and codes are known only to emurail import FEED --demand FILE."
            raise EmurailError(f"there is no station called {text[:40]!r}. {hint}".strip() if text else "it is empty")
        return found.pop()
