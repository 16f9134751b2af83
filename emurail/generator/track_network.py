"""Laying the track: placing the cities, and routing the lines between them with A*."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count as counting

import numpy as np
from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.generator.cities import City, most_cities, place_cities
from emurail.laws.arrays import Integers
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.tiles import OFFSETS, Square, beside, opposite, towards

ATTEMPTS = 30
TURN, MEETING, SHARING = 2, 3, 4  # Extra costs to turn, meet a line or share its track. A plain square costs 1.
HEURISTIC_WEIGHT = 1.5  # Weighted A* finds good lines, not the best, and does so far sooner.
SHORTCUT_DISTANCE = 4  # Neighbours get a direct line if they are at least this many cities apart on the ring.
PIECES = [[tiles.joining(opposite(heading), side) for side in range(4)] for heading in range(4)]
PLAIN_TILES = frozenset(tiles.CHARACTERS) - tiles.TRIANGLES

Gate = tuple[Square, int]
Ends = dict[tuple[City, int], int]  # How many rails leave each end of each city.


class NoRoomError(EmurailError, ValueError):
    """The cities do not fit on the map."""


@dataclass(frozen=True)
class GeneratedTrack:
    """A generated network: its tiles, the crossings that are level-free, and its cities in ring order."""

    grid: Integers  # Tile codes.
    bridges: set[Square]
    cities: list[City]


def lay_network(
    height: int,
    width: int,
    cities: int,
    pairs: int,
    rails: int,
    bridges: float,
    rng: RandomState,
    single: float = 0,
) -> GeneratedTrack:
    """Place the cities and lay the lines between them. Raises `NoRoomError` if they do not fit.

    A ring runs through all cities, so a train can reach every platform from anywhere, whichever way it faces.

    `pairs` is the most pairs of platforms in a city, and `rails` the number of tracks between two cities. `bridges` is
    the share of crossings that are level-free, and `single` the share of the ring's lines that have one track.
    """
    if cities > (most := most_cities(height, width)):
        room = f"There is room for {most:,}" if most > 1 else "Two fit on 12 by 9"
        raise NoRoomError(f"{cities:,} cities do not fit on a map {width} wide and {height} high. {room}.")
    for _ in range(ATTEMPTS):
        placed = place_cities(height, width, cities, pairs, rng)
        ring, ends = list(zip(placed, [*placed[1:], placed[0]], strict=True)), Ends()
        for city, after in ring:
            ends[city, 1] = ends[after, -1] = 1 if single and rng.rand() < single else rails
        builder = _TrackBuilder(height, width, ends)
        if all(builder.link(city, 1, after, -1) for city, after in ring):
            for one, other in _shortcuts(placed):
                builder.link(one, _end_facing(one, other), other, _end_facing(other, one))
            crossings = sorted(square for square, code in builder.codes.items() if code == tiles.CROSSING)
            return GeneratedTrack(builder.grid(), {square for square in crossings if rng.rand() < bridges}, placed)
    raise NoRoomError(
        f"{cities:,} cities leave no room for their lines on a map {width} wide and {height} high. "
        "Ask for fewer cities, or for a larger map."
    )


def _shortcuts(ring: Sequence[City]) -> list[tuple[City, City]]:
    """Return pairs of cities that are near on the map but far apart on the ring. Each city is in at most one."""
    middles, linked, pairs = np.array([city.middle for city in ring]), set[int](), []
    for one in range(len(ring)):
        for other in np.abs(middles - middles[one]).sum(axis=1).argsort(kind="stable")[1:6].tolist():
            apart = min((one - other) % len(ring), (other - one) % len(ring))
            if apart >= SHORTCUT_DISTANCE and linked.isdisjoint((one, other)):
                linked |= {one, other}
                pairs.append((ring[one], ring[other]))
    return pairs


def _end_facing(city: City, other: City) -> int:
    return min((1, -1), key=lambda end: _apart(city.square(end, 0), other.middle))


def _apart(one: Square, other: Square) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def _behind(square: Square, heading: int) -> Square:
    return beside(square, opposite(heading))


class _TrackBuilder:
    """The map while track is being laid. Lines may cross, meet and share track if that makes a valid Flatland tile."""

    def __init__(self, height: int, width: int, ends: Ends) -> None:
        self.height, self.width, self.ends = height, width, ends
        self.codes: dict[Square, int] = {}
        self.built_on = {square for city, _ in ends for square in city.covered_squares()}
        self.gates = {square for (city, end), rails in ends.items() for square, _ in city.gates(end, rails)}
        for (city, end), rails in ends.items():
            for path in city.paths(end, rails):
                self.codes |= self._with(path)

    def grid(self) -> Integers:
        grid = np.zeros((self.height, self.width), np.uint16)
        grid[tuple(np.array(list(self.codes)).T)] = list(self.codes.values())
        return grid

    def _with(self, path: Sequence[Square]) -> dict[Square, int]:
        """Return the tile codes that the squares along a path would have once it is laid."""
        codes: dict[Square, int] = {}
        for before, square, after in zip(path, path[1:], path[2:], strict=False):
            piece = PIECES[towards(before, square)][towards(square, after)]
            codes[square] = codes.get(square, self.codes.get(square, 0)) | piece
        return codes

    def link(self, one: City, end: int, other: City, other_end: int) -> bool:
        """Lay the rails between two ends of cities, side by side where there is room. Return whether that succeeded."""
        entrances = other.gates(other_end, self.ends[other, other_end])[:: -end * other_end]
        pairs = list(zip(one.gates(end, self.ends[one, end]), entrances, strict=False))
        for gate, entrance in sorted(pairs, key=lambda pair: _apart(pair[0][0], pair[1][0])):
            codes = self._with(self._search(gate, entrance))
            if not codes or not PLAIN_TILES.issuperset(codes.values()):  # A line can get in its own way.
                return False
            self.codes |= codes
        return True

    def _search(self, gate: Gate, entrance: Gate) -> list[Square]:
        """Find a path by A* over squares and headings. It starts and ends in the cities, and is empty on failure."""
        goal = (_behind(*entrance), opposite(entrance[1]))
        (goal_row, goal_column), order = entrance[0], counting()
        came_from: dict[Gate, Gate | None] = {}
        frontier: list[tuple[float, int, int, Gate, Gate | None]] = [(0, 0, 0, gate, None)]
        while frontier and goal not in came_from:
            _, _, cost, state, before = heapq.heappop(frontier)
            if state in came_from:
                continue
            came_from[state] = before
            square, heading = state
            code = self.codes.get(square, 0)
            for side in (heading, (heading + 1) % 4, (heading + 3) % 4):
                row, column = after = square[0] + OFFSETS[side][0], square[1] + OFFSETS[side][1]
                tile = code | PIECES[heading][side]
                is_free = 0 <= row < self.height and 0 <= column < self.width and after not in self.built_on
                if tile in PLAIN_TILES and (is_free or (after, side) == goal) and (after, side) not in came_from:
                    price = cost + 1 + TURN * (side != heading) + SHARING * (after in self.gates)
                    price += 0 if not code else SHARING if tile == code else MEETING
                    left = abs(row - goal_row) + abs(column - goal_column)
                    heapq.heappush(
                        frontier, (price + HEURISTIC_WEIGHT * left, -next(order), price, (after, side), state)
                    )
        if goal not in came_from:
            return []
        path = [goal]
        while previous := came_from[path[-1]]:
            path.append(previous)
        return [_behind(*gate), *(square for square, _ in reversed(path))]
