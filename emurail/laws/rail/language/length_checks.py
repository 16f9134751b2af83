"""Warnings of platforms, passing loops and dead ends that are too short for a train."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from emurail.language.diagnostics import Problems
from emurail.language.schema import Entry
from emurail.laws.rail.kernel.records import MOST_COVERED
from emurail.laws.rail.language.service_patterns import Pattern
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.platforms import longest_platform
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.timetable import Trip
from emurail.laws.rail.model.track_sections import Road, roads_of
from emurail.laws.text import counted

IN_A_LOOP = "While it waits there, it blocks the line behind it."
AT_A_PLATFORM = "While it stands there, it holds the track behind it."


def check_stock(railway: LineRailway, pattern: Pattern, problems: Problems) -> None:
    """Warn of each station at which a service calls or can be passed, if no platform there holds its train."""
    length, layout = pattern.stock.length, railway.layout
    calls = {pattern.start, *(call.station for call in pattern.calls)}
    route = [traversal for call in pattern.calls for traversal in call.route]
    passed = {layout.graph.end_of(each): layout.lines[each.line].tracks for each in route}
    loops = {station for station, tracks in passed.items() if layout.stations[station].platforms > tracks}
    loops -= {pattern.calls[-1].station}
    spot, name = pattern.entry.where("STOCK"), pattern.entry.label
    for index in sorted(calls | loops):
        station = railway.stations_by_index[index]
        if station.lengths and (longest := max(int(each.value) for each in station.lengths)) < length:
            what, hint = ("loop", IN_A_LOOP) if index in loops else ("platform", AT_A_PLATFORM)
            message = f"the {what} at {station.title} is too short for {name}: it holds {longest:,} m of {length:,} m"
            problems.warn(spot, message, hint)


def covers_too_many(railway: LineRailway, length: int) -> bool:
    """Whether a train of this length could cover more blocks and platforms than the kernel has room for."""
    rooms = np.sort(railway.network.blocks["room"][: 2 * len(railway.layout.ids) : 2])
    return len(rooms) >= MOST_COVERED and int(rooms[: MOST_COVERED - 1].sum()) < length


class DrawnLengthChecks:
    """Checks the long trains of a drawn map, along their shortest routes."""

    def __init__(self, railway: Railway, problems: Problems) -> None:
        self._railway, self._problems = railway, problems
        between = defaultdict[tuple[int, int], list[Road]](list)
        for road in roads_of(railway.track):
            between[road.origin, road.end].append(road)
        # By the first place of each road of a passing loop: its longest road.
        self._loops = {
            road.places[0]: max(roads, key=lambda each: len(each.places))
            for (origin, end), roads in between.items()
            if len(roads) > 1 and origin != end
            for road in roads
        }

    def check(self, train: Train, entry: Entry) -> None:
        service = train.service
        trips = service.trips if self._railway.settings.repeat else service.trips[:1]
        faults = (fault for number, trip in enumerate(trips) for fault in self._faults(train, number, trip))
        for message, hint in dict.fromkeys(faults):
            self._problems.warn(entry.where("LENGTH"), message, hint)

    def _faults(self, train: Train, number: int, trip: Trip) -> Iterator[tuple[str, str]]:
        railway, length, name = self._railway, train.service.length, entry_name(train)
        network, way = railway.network, [trip.start]
        for leg in range(first := railway.first_leg_of(train.handle, number), first + len(trip.legs)):
            way += railway.route(railway.distances[railway.legs["goal"][leg]], way[-1])[1:]
            if leg < first + len(trip.legs) - 1 and (station := railway.station_at(way[-1])):
                places = [place for cell in station.platforms for place in network.places_in(cell)]
                if (cells := longest_platform(network, places, length)) < length:
                    yield _too_short(f"the platform at {station.title}", name, cells, length), AT_A_PLATFORM
        for road in filter(None, map(self._loops.get, way)):
            if len(road.places) < length:
                where = railway.place_name(road.places[len(road.places) // 2])
                yield _too_short(f"the loop at {where}", name, len(road.places), length), IN_A_LOOP
        yield from self._tight_turns(name, way, length)

    def _tight_turns(self, name: str, way: list[int], length: int) -> Iterator[tuple[str, str]]:
        """The places at which a route would take a train through its own body, or out of a dead end on other track."""
        railway = self._railway
        resources, turned_at = railway.network.places["resource"][way].tolist(), 0
        for step, (_, resource) in enumerate(pairwise(resources), 1):
            body = resources[max(turned_at, step - length) : step - 1][::-1]
            if body and resource == body[0]:
                if resources[step : step + len(body)] != body:
                    message = f"the dead end at {railway.place_name(way[step - 1])} is too short for {name}"
                    yield message, "It changes ends there, and goes on from where its tail is."
                turned_at = step - 1
            elif resource in body:
                message = f"{name} is too long for the track that comes round to {railway.place_name(way[step])}"
                yield message, "It would run into its own tail."


def entry_name(train: Train) -> str:
    return train.label or "this train"


def _too_short(what: str, name: str, cells: int, length: int) -> str:
    return f"{what} is too short for {name}: it holds {cells} of its {counted(length, 'cell')}"
