"""The track of Flatland's sparse generator: the same cities and lines as flatland-rl 4.3.0 for the same random state.

Every random draw is made in Flatland's order and with its bounds, so none may be moved or left out.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product

import numpy as np
from numpy.random import RandomState

from emurail.generator.sparse_connections import find_line
from emurail.generator.track_network import PIECES, PLAIN_TILES, NoRoomError
from emurail.laws.arrays import Flags, Integers
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.tiles import EAST, NORTH, OFFSETS, SOUTH, WEST, Square, beside, opposite, towards

MARGIN = 2  # Squares between a city's widest platforms and its edge.
REPAIR_SEED = 12  # Of the draws that choose between tiles where lines meet.
DOUBLE_SLIPS = (tiles.CODES["╋"], tiles.CODES["╬"])
LEAVING = [sum(tiles.transition(heading, side) for heading in range(4)) for side in range(4)]  # The bits, by side.
ENTERING = [sum(tiles.transition(heading, side) for side in range(4)) for heading in range(4)]


def flatland_random_state(seed: int) -> RandomState:
    """Return the random generator that Flatland makes of a seed."""
    return RandomState(np.frombuffer(hashlib.sha512(b"%d" % (seed % 2**64)).digest()[:8], "<u4"))


@dataclass(frozen=True)
class SparseCity:
    """A square city with parallel platform tracks, called roads, of which the middle ones lead out at both ends."""

    middle: Square
    radius: int
    heading: int  # Along its roads.
    roads: int
    rails: int  # How many of the roads lead out.

    @property
    def ends(self) -> tuple[int, int]:
        """The two sides at which lines leave it."""
        return self.heading % 2, self.heading % 2 + 2

    @property
    def through_roads(self) -> range:
        first = (self.roads - self.rails) // 2
        return range(first, first + self.rails)

    def square(self, side: int, distance: int, road: int) -> Square:
        """Return the square of a road at some distance from the middle, towards a side."""
        across = road - self.through_roads.start
        row, column = (self.middle[axis] + distance * OFFSETS[side][axis] for axis in (0, 1))
        return (row + across, column) if side % 2 else (row, column + across)

    def road_end(self, side: int, road: int) -> Square:
        """Return a road's last square on one side. The outer roads are the shortest."""
        offset = road - self.roads // 2
        return self.square(side, self.radius - abs(offset) - (offset > 0) - 1, road)

    def gates(self, side: int) -> list[Square]:
        """Return the squares on the city's edge at which lines leave on one side."""
        return [self.square(side, self.radius, road) for road in self.through_roads if side in self.ends]

    def platforms(self) -> list[Square]:
        return [self.square(self.heading, 0, road) for road in range(self.roads)]

    def squares(self) -> set[Square]:
        rows, columns = (range(centre - self.radius, centre + self.radius + 1) for centre in self.middle)
        return set(product(rows, columns))

    def outward_side(self, square: Square) -> int:
        """Return the direction from the middle to the end of the city that a square is nearer to."""
        if self.heading % 2:
            return WEST if square[1] < self.middle[1] else EAST
        return SOUTH if square[0] > self.middle[0] else NORTH


@dataclass(frozen=True)
class SparseTrack:
    """A generated network: its tile codes, its cities, and the squares of each line between two of them."""

    grid: Integers
    cities: list[SparseCity]
    lines: list[list[Square]]


def lay_sparse_track(
    height: int, width: int, most_cities: int, most_pairs: int, most_rails: int, regular: bool, rng: RandomState
) -> SparseTrack:
    """Place cities, and join each to its nearest neighbours. Raises `NoRoomError` if fewer than two fit.

    `most_pairs` limits a city's pairs of platforms, and `most_rails` the tracks that leave each of its ends. If
    `regular`, the cities lie on a regular grid.
    """
    most_pairs = max(1, most_pairs)
    radius = most_pairs + MARGIN
    side = 2 * (radius + 1)
    count = min(most_cities, max(0, (height - 2) // side) * max(0, (width - 2) // side))
    if count < 2:
        raise NoRoomError(
            f"two cities with up to {2 * most_pairs} platforms need a map of at least {2 * side + 2} by {side + 2}, "
            f"and this one is {width} wide and {height} high"
            if most_cities >= 2
            else f"a railway has at least two cities, not {most_cities}"
        )
    middles = [] if regular else _random_middles(height, width, count, radius, rng)
    if len(middles) < 2:
        middles = _regular_middles(height, width, count, radius)
    cities = []
    for middle in middles:
        nearest = min((other for other in middles if other != middle), key=lambda other: _apart(middle, other))
        heading = rng.randint(4) if regular else direction_to(middle, nearest)
        roads = 2 * rng.randint(1, most_pairs + 1)
        cities.append(SparseCity(middle, radius, heading, roads, rng.randint(1, min(most_rails, roads) + 1)))

    grid = np.zeros((height, width), np.uint16)
    lines = _lay_lines(grid, cities)
    for city in cities:
        _lay_city(grid, city)
    _repair(grid, cities, lines)
    return SparseTrack(grid, cities, lines)


def draw_bridges(grid: Integers, share: float, rng: RandomState) -> set[Square]:
    """Choose which of the crossings are level-free."""
    crossings = np.argwhere(grid == tiles.CROSSING).tolist()
    count = math.floor(share * len(crossings)) + (rng.random_sample() < share * len(crossings) % 1)
    chosen = rng.permutation(len(crossings))[:count] if count else ()
    return {(crossings[index][0], crossings[index][1]) for index in chosen}


def direction_to(square: Sequence[int], other: Sequence[int]) -> int:
    """Return the heading that leads most directly from one square to another. On a diagonal it is north or south."""
    down, across = other[0] - square[0], other[1] - square[1]
    if abs(down) >= abs(across):
        return NORTH if down < 0 else SOUTH
    return WEST if across < 0 else EAST


def _apart(one: Square, other: Square) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def _random_middles(height: int, width: int, count: int, radius: int, rng: RandomState) -> list[Square]:
    """Draw the middles of up to `count` cities, one after another, until there is no room for more."""
    edge, middles = radius + 1, list[Square]()
    is_free = np.zeros((height, width), bool)
    is_free[edge:-edge, edge:-edge] = True
    while len(middles) < count and len(free := np.flatnonzero(is_free)):
        row, column = divmod(int(free[rng.randint(len(free))]), width)
        is_free[max(0, row - 2 * edge) : row + 2 * edge + 1, max(0, column - 2 * edge) : column + 2 * edge + 1] = False
        middles.append((row, column))
    return middles


def _regular_middles(height: int, width: int, count: int, radius: int) -> list[Square]:
    side, edge = 2 * (radius + 1), radius + 2
    down = min(math.ceil(math.sqrt(count * (height / width))), (height - 2) // side)
    across = min(math.ceil(count / down), (width - 2) // side)
    rows, columns = (
        np.linspace(edge, size - edge, n, dtype=int).tolist() for size, n in ((height, down), (width, across))
    )
    return [(row, column) for column in columns for row in rows][:count]


@cache
def _sort_type() -> type[np.integer]:
    """Return the type of integer that this NumPy sorts as Flatland's NumPy 1.26 would on this processor.

    Flatland ranks a city's neighbours by an unstable sort, which orders ties in one way with AVX-512 and in another
    without. NumPy 2 takes the first way with AVX2 too, but never for 16-bit numbers.
    """
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    return np.int64 if {"AVX512_SKX", "X86_V4"} & {*extensions.get("found", ())} else np.int16


def _neighbours(city: SparseCity, cities: Sequence[SparseCity]) -> dict[int, SparseCity]:
    """Return the nearest other city in each direction that has one."""
    distances = np.array([_apart(city.middle, other.middle) for other in cities], _sort_type())
    farthest_first = [cities[index] for index in distances.argsort()[:0:-1].tolist()]
    return {direction_to(city.middle, other.middle): other for other in farthest_first}


def _lay_lines(grid: Integers, cities: Sequence[SparseCity]) -> list[list[Square]]:
    """Lay a line from every gate to the nearest gate of the neighbour on that side, or else on another."""
    in_city, lines = np.zeros(grid.shape, bool), []
    for city in cities:
        in_city[tuple(slice(centre - city.radius, centre + city.radius + 1) for centre in city.middle)] = True
    for city in cities:
        neighbours = _neighbours(city, cities)
        for side in city.ends:
            other = next(neighbours[(side + turn) % 4] for turn in (0, -1, 1, 2) if (side + turn) % 4 in neighbours)
            entrances = [gate for end in other.ends for gate in other.gates(end)]
            for gate in city.gates(side):
                if line := find_line(grid, in_city, gate, min(entrances, key=lambda each: _apart(gate, each))):
                    _lay_line(grid, line)
                    lines.append(line)
    return lines


def _lay_line(grid: Integers, line: Sequence[Square]) -> None:
    """Lay a line's track. Its two gates get theirs with the city."""
    headings = [towards(*pair) for pair in pairwise(line)]
    for square, (heading, side) in zip(line[1:], pairwise(headings), strict=False):
        grid[square] |= PIECES[heading][side]
    for gate, heading in ((line[0], headings[0]), (line[-1], headings[-1])):
        if grid[gate]:
            grid[gate] |= tiles.transition(heading, heading)


def _lay_city(grid: Integers, city: SparseCity) -> None:
    straight = PIECES[city.heading][city.heading]

    def lay_between(one: Square, other: Square) -> None:
        grid[tuple(slice(min(ends), max(ends) + 1) for ends in zip(one, other, strict=True))] |= straight

    for road in range(city.roads):
        lay_between(*(city.road_end(side, road) for side in city.ends))
    for road in range(city.roads):
        for side in city.ends:
            _bend_towards_neighbours(grid, city.road_end(side, road))
        for side in city.ends if road in city.through_roads else ():
            lay_between(city.road_end(side, road), city.square(side, city.radius, road))


def _bend_towards_neighbours(grid: Integers, square: Square) -> None:
    """Join the end of a road to the track beside it. That track gets a provisional dead end, which `_repair` finds."""
    sides = [side for side in range(4) if grid[beside(square, side)]]
    if len(sides) == 2:
        grid[square] = tiles.joining(*sides)
        for side in sides:
            grid[beside(square, side)] |= tiles.transition(side, opposite(side))


def _faulty_squares(grid: Integers) -> Flags:
    """Return where a tile is not one of Flatland's, leads to no track, or is missing though track leads there."""
    padded, (height, width) = np.pad(grid, 1), grid.shape
    is_faulty = ~np.isin(grid, [0, *PLAIN_TILES])
    for side, (down, across) in enumerate(OFFSETS):
        next_door = padded[1 + down : 1 + down + height, 1 + across : 1 + across + width]
        is_faulty |= (grid & LEAVING[side] != 0) & (next_door & ENTERING[side] == 0)
        is_faulty |= (grid == 0) & (next_door & LEAVING[opposite(side)] != 0)
    return is_faulty


def _repair(grid: Integers, cities: Sequence[SparseCity], lines: Sequence[Sequence[Square]]) -> None:
    """Replace each faulty tile by one that joins all the track that leads to it."""
    # The order of this set decides which tile gets which random draw, so it is built as Flatland builds it.
    city_squares, city_at = set[Square](), dict[Square, SparseCity]()
    for city in cities:
        city_squares.update(own := city.squares())
        city_at |= dict.fromkeys(own, city)
    is_faulty, rng = _faulty_squares(grid), RandomState(REPAIR_SEED)
    for square in (*city_squares, *(square for line in lines for square in line)):
        if is_faulty[square]:
            outward = city_at[square].outward_side(square) if square in city_at else None
            grid[square] = _fitting_tile(grid, square, outward, rng)


def _fitting_tile(grid: Integers, square: Square, outward: int | None, rng: RandomState) -> int:
    """Return the tile for a square. In a city, a switch faces `outward` if it can."""
    sides = [
        side
        for side in range(4)
        if all(0 <= index < size for index, size in zip(beside(square, side), grid.shape, strict=True))
        and grid[beside(square, side)] & LEAVING[opposite(side)]
    ]
    if len(sides) == 4:
        return DOUBLE_SLIPS[rng.randint(2)]
    if len(sides) == 3:
        (closed,) = {*range(4)} - {*sides}
        through = (closed + 3) % 4, (closed + 1) % 4
        toe = outward if outward is not None and outward in through else through[rng.randint(2)]
        return tiles.joining(*through) | tiles.joining(toe, opposite(closed))
    is_kept = not sides or (len(sides) == 1 and not grid[square])
    return int(grid[square]) if is_kept else tiles.joining(*sides)
