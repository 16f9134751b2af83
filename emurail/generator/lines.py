"""The lines between cities."""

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
TURN, MEETING, SHARING = 2, 3, 4  # What each adds to the cost of a square of line, which is 1.
HASTE = 1.5  # By how much the search overrates what is left. It finds good lines, not the best, and far sooner.
WORTH_A_LINK = 4  # Neighbours get a line of their own if they are so many cities apart on the ring.
PIECES = [[tiles.joining(opposite(heading), side) for side in range(4)] for heading in range(4)]
PLAIN_TILES = frozenset(tiles.CHARACTERS) - tiles.TRIANGLES

Gate = tuple[Square, int]
Ends = dict[tuple[City, int], int]  # How many rails leave each end of each city.


class NoRoomError(EmurailError, ValueError):
    """The cities do not fit on the map."""


@dataclass(frozen=True)
class GeneratedTrack:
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
    regular: bool,
    draws: RandomState,
    single: float = 0,
) -> GeneratedTrack:
    """A ring runs through all cities, so a train can reach every platform from anywhere, whichever way it faces."""
    if cities > (most := most_cities(height, width)):
        room = f"There is room for {most:,}" if most > 1 else "Two fit on 12 by 9"
        raise NoRoomError(f"{cities:,} cities do not fit on a map {width} wide and {height} high. {room}.")
    for _ in range(ATTEMPTS):
        placed = place_cities(height, width, cities, pairs, regular, draws)
        ring, ends = list(zip(placed, [*placed[1:], placed[0]], strict=True)), Ends()
        for city, after in ring:
            ends[city, 1] = ends[after, -1] = 1 if single and draws.rand() < single else rails
        ground = _Ground(height, width, ends)
        if all(ground.link(city, 1, after, -1) for city, after in ring):
            for one, other in _shortcuts(placed):
                ground.link(one, _end_facing(one, other), other, _end_facing(other, one))
            crossings = sorted(square for square, code in ground.codes.items() if code == tiles.CROSSING)
            return GeneratedTrack(ground.grid(), {square for square in crossings if draws.rand() < bridges}, placed)
    raise NoRoomError(
        f"{cities:,} cities leave no room for their lines on a map {width} wide and {height} high. "
        "Ask for fewer cities, or for a larger map."
    )


def _shortcuts(ring: Sequence[City]) -> list[tuple[City, City]]:
    """Near neighbours that the ring keeps far apart. A city has one such line at most."""
    middles, linked, pairs = np.array([city.middle for city in ring]), set[int](), []
    for one in range(len(ring)):
        for other in np.abs(middles - middles[one]).sum(axis=1).argsort(kind="stable")[1:6].tolist():
            apart = min((one - other) % len(ring), (other - one) % len(ring))
            if apart >= WORTH_A_LINK and linked.isdisjoint((one, other)):
                linked |= {one, other}
                pairs.append((ring[one], ring[other]))
    return pairs


def _end_facing(city: City, other: City) -> int:
    return min((1, -1), key=lambda end: _apart(city.square(end, 0), other.middle))


def _apart(one: Square, other: Square) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def _behind(square: Square, heading: int) -> Square:
    return beside(square, opposite(heading))


class _Ground:
    """Lines may cross, meet and share track wherever the tile that comes of it is one of Flatland's."""

    def __init__(self, height: int, width: int, ends: Ends) -> None:
        self.height, self.width, self.ends = height, width, ends
        self.codes: dict[Square, int] = {}
        self.built_on = {square for city, _ in ends for square in city.ground()}
        self.gates = {square for (city, end), rails in ends.items() for square, _ in city.gates(end, rails)}
        for (city, end), rails in ends.items():
            for way in city.ways(end, rails):
                self.codes |= self._with(way)

    def grid(self) -> Integers:
        grid = np.zeros((self.height, self.width), np.uint16)
        grid[tuple(np.array(list(self.codes)).T)] = list(self.codes.values())
        return grid

    def _with(self, way: Sequence[Square]) -> dict[Square, int]:
        """The tiles along a way, once it is laid."""
        codes: dict[Square, int] = {}
        for before, square, after in zip(way, way[1:], way[2:], strict=False):
            piece = PIECES[towards(before, square)][towards(square, after)]
            codes[square] = codes.get(square, self.codes.get(square, 0)) | piece
        return codes

    def link(self, one: City, end: int, other: City, other_end: int) -> bool:
        """Lay the rails between two ends of cities, side by side where there is room."""
        entrances = other.gates(other_end, self.ends[other, other_end])[:: -end * other_end]
        pairs = list(zip(one.gates(end, self.ends[one, end]), entrances, strict=False))
        for gate, entrance in sorted(pairs, key=lambda pair: _apart(pair[0][0], pair[1][0])):
            codes = self._with(self._search(gate, entrance))
            if not codes or not PLAIN_TILES.issuperset(codes.values()):  # A line can get in its own way.
                return False
            self.codes |= codes
        return True

    def _search(self, gate: Gate, entrance: Gate) -> list[Square]:
        """A* over squares and headings. The way starts and ends within the cities; it is empty if there is none."""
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
                    heapq.heappush(frontier, (price + HASTE * left, -next(order), price, (after, side), state))
        if goal not in came_from:
            return []
        way = [goal]
        while previous := came_from[way[-1]]:
            way.append(previous)
        return [_behind(*gate), *(square for square, _ in reversed(way))]
