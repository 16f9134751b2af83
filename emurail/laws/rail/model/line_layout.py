"""Track that is described by stations and lines, and the `Network` of blocks and platforms that they make."""

import hashlib
import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from emurail.laws.rail.kernel.records import ANY_LENGTH, BLOCK, CELL, COST_A_SECOND, METRE, NOWHERE, PLACE
from emurail.laws.rail.model.network import Layout, Network
from emurail.world.parts import NUMBERS, identifier, zone_of

BLOCK_KIND, PLATFORM_KIND = 15, 16
MOST_PLATFORMS, MOST_TRACKS, MOST_BLOCKS = 99, 10, 100
MOST_LINES = NUMBERS // (MOST_TRACKS * MOST_BLOCKS) - 1  # In a zone, as for stations. Cells' identifiers need room.
MOST_STATIONS = NUMBERS // (MOST_PLATFORMS + 1) - 1
DOWN, UP = 0, 1  # The directions along a line: from its FROM to its TO, and back.
DIRECTIONS = ("down", "up")


def place_of(cell: int, direction: int) -> int:
    """The place of a block or a platform for trains in one direction."""
    return 2 * cell + direction


def direction_of(place: int) -> int:
    return place % 2


class StationTrack(NamedTuple):
    """A station's identifier, its number of platforms, and the metres of each if they are limited."""

    id: int
    platforms: int
    lengths: tuple[int, ...] = ()


class LineTrack(NamedTuple):
    """A line between two stations, which are given by index."""

    id: int
    ends: tuple[int, int]
    metres: int
    speed: Fraction  # In metres a second.
    tracks: int = 1
    blocks: int = 1  # On each track.
    headway: int = 0  # In ticks.

    @property
    def seconds(self) -> float:
        """The running time at the line's speed."""
        return float(self.metres / self.speed)

    def tracks_for(self, direction: int) -> list[int]:
        """The tracks that trains usually take in a direction, the outermost first."""
        if self.tracks == 1:
            return [0]
        half = (self.tracks + 1) // 2
        return [*range(half)] if direction == DOWN else [*reversed(range(half, self.tracks))]


class Traversal(NamedTuple):
    """A line, by index, and a direction along it."""

    line: int
    direction: int


class LineGraph:
    """Stations and the lines between them, for finding quickest routes."""

    def __init__(self, lines: Sequence[LineTrack]) -> None:
        self.lines: list[LineTrack] = []
        self.leaving: defaultdict[int, list[Traversal]] = defaultdict(list)  # By station.
        self._routes: dict[tuple[int, int], list[Traversal] | None] = {}
        for line in lines:
            self.add(line)

    def add(self, line: LineTrack) -> None:
        for direction in (DOWN, UP):
            self.leaving[line.ends[direction]].append(Traversal(len(self.lines), direction))
        self.lines.append(line)
        self._routes.clear()

    def end_of(self, traversal: Traversal) -> int:
        return self.lines[traversal.line].ends[1 - traversal.direction]

    def route(self, origin: int, destination: int) -> list[Traversal] | None:
        """The quickest lines from one station to another, or None if none lead there."""
        if (origin, destination) not in self._routes:
            self._routes[origin, destination] = self.search(origin, destination)
        return self._routes[origin, destination]

    def search(
        self, origin: int, destination: int, most_seconds: float = math.inf, without: int = NOWHERE
    ) -> list[Traversal] | None:
        """Like `route`, but only a route that takes at most `most_seconds` and avoids the line `without` will do."""
        queue, came_by = [(0.0, origin, Traversal(NOWHERE, DOWN))], dict[int, Traversal]()
        while queue and queue[0][0] <= most_seconds and destination not in came_by:
            seconds, station, traversal = heapq.heappop(queue)
            if station not in came_by:
                came_by[station] = traversal
                for onward in self.leaving.get(station, ()):
                    if self.end_of(onward) not in came_by and onward.line != without:
                        heapq.heappush(queue, (seconds + self.lines[onward.line].seconds, self.end_of(onward), onward))
        if destination not in came_by:
            return None
        route = []
        while destination != origin:
            route.append(traversal := came_by[destination])
            destination = self.lines[traversal.line].ends[traversal.direction]
        return route[::-1]

    def side(self, leaving: Traversal) -> int:
        """The end of its station, 0 or 1, by which a line leaves. Trains that run down come in at 0 and leave at 1.

        If all of a station's lines are written FROM it, or all TO it, the first is taken to leave by the other end, so
        that trains can run through.
        """
        others = self.leaving[self.lines[leaving.line].ends[leaving.direction]]
        is_one_sided = len(others) > 1 and all(each.direction == leaving.direction for each in others)
        return leaving.direction if is_one_sided and leaving == others[0] else 1 - leaving.direction


def speed_in_ticks(speed: Fraction, tick_seconds: int) -> int:
    """Convert metres a second to the kernel's unit. It rounds up, so that no exact running time gains a tick."""
    return math.ceil(speed * tick_seconds * METRE)


class CellOwner(NamedTuple):
    """What a cell is: a block on a track of a line, or a platform of a station. Numbers count from 0."""

    line: int  # NOWHERE for a platform.
    station: int  # NOWHERE for a block.
    track: int  # Or the platform.
    block: int = 0


class LineLayout(Layout):
    """The blocks and platforms of all of a world's lines and stations.

    Each is a cell and a resource, with a place for each direction. A platform's direction is the end of the
    station at which the train came in. After all those, each end of each station has an *entry*: a place that is on no
    track, from which a trip comes onto a platform.

    `turning` are the stations at which a train goes back the way it came.
    """

    def __init__(
        self, stations: Sequence[StationTrack], graph: LineGraph, tick_seconds: int, turning: Collection[int]
    ) -> None:
        self.stations, self.graph, self.lines, self.tick_seconds = stations, graph, graph.lines, tick_seconds
        owners = self._owners()
        self.ids = np.array(sorted(owners), np.int64)
        self.owners = [owners[cell_id] for cell_id in self.ids.tolist()]  # By cell.
        self.cell_of = {owner: cell for cell, owner in enumerate(self.owners)}
        self.zones = sorted({zone_of(cell_id) for cell_id in owners})
        self._places = np.zeros(2 * (len(self.ids) + len(stations)), PLACE)
        self._blocks = np.zeros(len(self._places), BLOCK)
        self._exits: list[list[int]] = [[] for _ in self._places]
        self._usual = [0] * len(self._places)  # How many of each place's exits are usual.
        self._places["cell"] = np.arange(len(self._places)) // 2
        self._places["back"] = self._places["section"] = self._blocks["instead_of"] = NOWHERE
        one_way = self._mark_sections(turning)
        for index in range(len(self.lines)):
            self._lay_line(Traversal(index, DOWN))
            self._lay_line(Traversal(index, UP))
        for station in range(len(stations)):
            self._lay_station(station, may_turn=station not in one_way)
        self.network = self._network()

    def _owners(self) -> dict[int, CellOwner]:
        """The cells by identifier. A cell keeps that when other lines, tracks or platforms are added."""
        owners: dict[int, CellOwner] = {}
        for index, station in enumerate(self.stations):
            first = identifier(zone_of(station.id), PLATFORM_KIND, station.id % NUMBERS * (MOST_PLATFORMS + 1))
            owners |= {first + number: CellOwner(NOWHERE, index, number) for number in range(station.platforms)}
        for index, line in enumerate(self.lines):
            for track in range(line.tracks):
                first = identifier(
                    zone_of(line.id), BLOCK_KIND, (line.id % NUMBERS * MOST_TRACKS + track) * MOST_BLOCKS
                )
                owners |= {first + block: CellOwner(index, NOWHERE, track, block) for block in range(line.blocks)}
        return owners

    def platforms(self, station: int) -> list[int]:
        """The cells of a station."""
        return [self.cell_of[CellOwner(NOWHERE, station, each)] for each in range(self.stations[station].platforms)]

    def track_cells(self, line: int, track: int) -> list[int]:
        """The cells of one track of a line, from its FROM to its TO."""
        return [self.cell_of[CellOwner(line, NOWHERE, track, block)] for block in range(self.lines[line].blocks)]

    def entry(self, leaving: Traversal) -> int:
        """The place at which a trip starts if it is to leave by this line."""
        station = self.lines[leaving.line].ends[leaving.direction]
        return 2 * (len(self.ids) + station) + 1 - self.graph.side(leaving)

    def _track_places(self, traversal: Traversal, track: int) -> list[int]:
        """The places of a track, in the order in which a train meets them."""
        places = [place_of(cell, traversal.direction) for cell in self.track_cells(traversal.line, track)]
        return places if traversal.direction == DOWN else places[::-1]

    def _limit(self, traversals: Sequence[Traversal]) -> int:
        speeds = (speed_in_ticks(self.lines[each.line].speed, self.tick_seconds) for each in traversals)
        return max(speeds, default=METRE)

    def _lay_line(self, traversal: Traversal) -> None:
        line, station = self.lines[traversal.line], self.graph.end_of(traversal)
        bounds = [line.metres * block // line.blocks for block in range(line.blocks + 1)]
        lengths = np.diff(bounds)[:: 1 if traversal.direction == DOWN else -1]
        side = self.graph.side(Traversal(traversal.line, 1 - traversal.direction))
        for track in range(line.tracks):
            places = self._track_places(traversal, track)
            fields = {
                "length": lengths,
                "room": lengths,
                "to_station": np.cumsum(lengths[::-1])[::-1],
                "cost": np.maximum(1, np.round(COST_A_SECOND * lengths / float(line.speed))),
                "limit": self._limit([traversal]),
                "platform": place_of(self.platforms(station)[0], side),
                "headway": line.headway,
                "station": station,
            }
            for name, value in fields.items():
                self._blocks[name][places] = value
            for place, after in pairwise(places):
                self._exits[place], self._usual[place] = [after], 1
            self._lead_into(places[-1], station, side)
            if track not in (usual := line.tracks_for(traversal.direction)):
                self._places["no_entry"][places[0]] = True
                self._blocks["instead_of"][places[0]] = self._track_places(traversal, usual[0])[0]

    def _lead_into(self, place: int, station: int, side: int) -> None:
        """Give a place a station's platforms as exits. Each end prefers its own, and leaves the other end one."""
        platforms = [place_of(cell, side) for cell in self.platforms(station)]
        self._exits[place] = platforms[::-1] if side else platforms
        is_shared = len(platforms) > 1 and len(self.graph.leaving[station]) > 1
        self._usual[place] = len(platforms) - is_shared

    def _lay_station(self, station: int, may_turn: bool) -> None:
        leaving, cells = self.graph.leaving[station], self.platforms(station)
        for side in (0, 1):
            entry = 2 * (len(self.ids) + station) + side
            self._places["cell"][entry] = cells[0]
            self._lead_into(entry, station, side)
            onward = [each for each in leaving if self.graph.side(each) != side]
            back = [each for each in leaving if self.graph.side(each) == side and may_turn]
            usual, wrong = list[int](), list[int]()
            for traversal in (*onward, *back):
                line = self.lines[traversal.line]
                own = line.tracks_for(traversal.direction)
                usual += [self._track_places(traversal, track)[0] for track in own]
                wrong += [self._track_places(traversal, track)[0] for track in range(line.tracks) if track not in own]
            places = [place_of(cell, side) for cell in cells]
            for place in places:
                self._exits[place], self._usual[place] = usual + wrong, len(usual)
            for name, value in {
                "is_platform": True,
                "cost": 1,
                "station": station,
                "limit": self._limit(leaving),
            }.items():
                self._blocks[name][[*places, entry]] = value
            self._blocks["room"][entry] = ANY_LENGTH
            self._blocks["room"][places] = self.stations[station].lengths or ANY_LENGTH

    def _mark_sections(self, turning: Collection[int]) -> set[int]:
        """Give the places their sections of the interlock. Returns the stations at which no train may turn.

        Each track of a line is a section. Single tracks that meet at a station with one platform are one section,
        together with that platform, since trains cannot pass there. If trains turn or branch within a section, a
        direction would not keep them apart, so it takes one at a time.
        """
        done, one_way = set[int](), set[int]()
        for index, line in enumerate(self.lines):
            if line.tracks > 1:
                for track in range(line.tracks):
                    self._set_section(dict.fromkeys(self.track_cells(index, track), DOWN), is_exclusive=False)
            elif index not in done:
                lines, halts = self._single_track(index)
                done |= lines.keys()
                is_exclusive = any(halt in turning or len(self.graph.leaving[halt]) > 2 for halt in halts)
                cells = {cell: direction for each, direction in lines.items() for cell in self.track_cells(each, 0)}
                self._set_section(cells | {self.platforms(halt)[0]: side for halt, side in halts.items()}, is_exclusive)
                one_way.update(() if is_exclusive else halts)
        return one_way

    def _single_track(self, first: int) -> tuple[dict[int, int], dict[int, int]]:
        """The lines and the stations of a single-track section, each with the direction that runs down `first`."""
        lines, halts, waiting = {first: DOWN}, dict[int, int](), [first]
        for index in waiting:  # The loop appends to this list.
            for leaving in (Traversal(index, DOWN), Traversal(index, UP)):
                station = self.lines[index].ends[leaving.direction]
                if self.stations[station].platforms > 1 or station in halts:
                    continue
                comes_in_here = leaving.direction != lines[index]
                halts[station] = self.graph.side(leaving) if comes_in_here else 1 - self.graph.side(leaving)
                for other in self.graph.leaving[station]:
                    if self.lines[other.line].tracks == 1 and other.line not in lines:
                        lines[other.line] = other.direction if comes_in_here else 1 - other.direction
                        waiting.append(other.line)
        return lines, halts

    def _set_section(self, cells: dict[int, int], is_exclusive: bool) -> None:
        """Make one section of some cells, each given with the direction that counts as 0 in it."""
        number = 2 * min(cells)
        for cell, direction in cells.items():
            self._places["section"][place_of(cell, direction)] = number
            self._places["section"][place_of(cell, 1 - direction)] = number if is_exclusive else number + 1
            self._places["is_exclusive"][2 * cell : 2 * cell + 2] = is_exclusive

    def _network(self) -> Network:
        places, blocks, counts = self._places, self._blocks, [len(exits) for exits in self._exits]
        bounds = np.array([*accumulate(counts, initial=0)])
        blocks["first_exit"], blocks["end_exit"] = bounds[:-1], bounds[1:]
        blocks["unusual_exit"] = bounds[:-1] + self._usual
        successors = np.full((len(places), max([1, *counts])), NOWHERE, np.int32)
        for place, exits in enumerate(self._exits):
            successors[place, : len(exits)] = exits
        places["left"] = places["forward"] = places["right"] = successors[:, 0]
        places["resource"], places["switch"], places["straight"] = places["cell"], np.array(counts) > 1, True
        cells = np.zeros(len(self.ids), CELL)
        cells["id"], cells["first_place"] = self.ids, 2 * np.arange(len(cells))
        cells["end_place"] = cells["first_place"] + 2
        cells["has_switch"] = [owner.line == NOWHERE for owner in self.owners]  # The points are at the platforms.
        return Network(cells, places, successors, np.arange(len(places)) < 2 * len(cells), blocks)

    @cached_property
    def fingerprint(self) -> str:
        lines = [(*line[:3], str(line.speed), *line[4:]) for line in self.lines]
        stations = [(each.id, each.platforms, *each.lengths) for each in self.stations]
        facts = stations, lines, self._places["is_exclusive"].tolist()
        return hashlib.blake2b(repr(facts).encode(), digest_size=16).hexdigest()
