"""Generating cities: their names, their positions, the order in which a ring line visits them, and their track."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.random import RandomState

from emurail.laws.rail.model.tiles import EAST, NORTH, OFFSETS, SOUTH, WEST, Square, opposite

HEADS = """Alder Ash Barley Beck Birch Black Bram Brook Chalk Clay Cold Crane Deer Elm Fair Fern Flint Fox Glen Green
Hazel Heath Holly King Lark Long Marl Mill Moss Nettle Oak Otter Raven Reed Rush Salt Stone Thorn White Willow"""
TAILS = "bourne bridge bury by combe cote dale den field ford gate ham holt hurst ley mere minster mouth stead ton wick"


def station_names(count: int, rng: RandomState) -> list[str]:
    """Return distinct random names. If the names run out, they are reused with a number."""
    names = [head + tail for head in HEADS.split() for tail in TAILS.split()]
    order = rng.permutation(len(names)).tolist()
    rounds = (divmod(number, len(names)) for number in range(count))
    return [f"{names[order[index]]} {again + 1}" if again else names[order[index]] for again, index in rounds]


APPROACH = 2  # Squares kept free beyond each end of a city, for its lines to turn in.


def _reach(pairs: int) -> int:
    """Return the squares from a city's middle to its end: one for each outer pair of platforms, and two crossovers."""
    return pairs + 1


def _footprint(pairs: int) -> tuple[int, int]:
    """The length and the breadth that a city needs."""
    return 2 * (_reach(pairs) + APPROACH) + 1, 2 * pairs + 2


@dataclass(frozen=True)
class City:
    """The layout of a station: parallel platform tracks, of which the middle two are the through lines.

    Positions in it are `(along, road)`: the squares from the middle in the direction of `heading`, and the number of
    the parallel track, counted to the right from the left through line.
    """

    middle: Square  # The left through platform.
    heading: int  # The way that the ring runs through it.
    pairs: int  # Pairs of platforms.
    stretch: int  # Squares of plain track on either side of the platforms.

    @property
    def reach(self) -> int:
        return _reach(self.pairs) + self.stretch

    @property
    def roads(self) -> range:
        return range(1 - self.pairs, self.pairs + 1)

    def square(self, along: int, road: int) -> Square:
        (row, column), ahead, right = self.middle, OFFSETS[self.heading], OFFSETS[(self.heading + 1) % 4]
        return row + along * ahead[0] + road * right[0], column + along * ahead[1] + road * right[1]

    def platforms(self) -> list[Square]:
        return sorted(self.square(0, road) for road in self.roads)

    def covered_squares(self) -> list[Square]:
        """Return the squares that the city covers, which no line may cross."""
        return [self.square(along, road) for along in range(-self.reach, self.reach + 1) for road in self.roads]

    def gates(self, end: int, rails: int) -> list[tuple[Square, int]]:
        """Return the first square outside and the outward heading of each rail at the end ahead (1) or behind (-1)."""
        heading = self.heading if end == 1 else opposite(self.heading)
        return [(self.square(end * (self.reach + 1), road), heading) for road in range(rails)]

    def paths(self, end: int, rails: int) -> Iterator[list[Square]]:
        """Yield the path from each platform to each rail that leaves one end.

        The first and the last square of a path get no track. They only give its direction.
        """
        for road in self.roads:
            for gate in range(rails):
                yield [self.square(end * along, across) for along, across in self._path(road, gate)]

    def _path(self, road: int, gate: int) -> Iterator[tuple[int, int]]:
        through = int(road > 0)
        for along in range(-1, self.reach + 2):
            yield along, road
            if road != through and through != -1 and along == self.reach - 1 - abs(road - through):
                road += 1 if road < through else -1
                yield along, road
            elif road != gate and along == self.reach - road:
                road, through = gate, -1
                yield along, road


def most_cities(height: int, width: int) -> int:
    """Return how many of the smallest cities fit on a map."""
    length, breadth = _footprint(1)
    return max((height // length) * (width // breadth), (height // breadth) * (width // length))


def _plots(height: int, width: int, count: int) -> tuple[int, int]:
    """Choose how many rows and columns of plots to cut the map into, so that plots hold a city and are near square."""
    length, breadth = _footprint(1)
    sides = {(rows, ceil(count / rows)): (height // rows, width // ceil(count / rows)) for rows in range(1, count + 1)}
    roomy = [cut for cut, plot in sides.items() if max(plot) >= length and min(plot) >= breadth]
    return max(roomy, key=lambda cut: (min(sides[cut]), max(sides[cut])))


def place_cities(height: int, width: int, count: int, most_pairs: int, rng: RandomState) -> list[City]:
    """Divide the map into plots and place at most one city in each. `count` must not exceed `most_cities`.

    The cities are returned in the order in which the circular line visits them.

    `most_pairs` limits a city's pairs of platforms.
    """
    rows, columns = _plots(height, width, count)
    plot = np.array([height // rows, width // columns])
    snake = [(row, columns - 1 - column if row % 2 else column) for row in range(rows) for column in range(columns)]
    corners = np.array(snake)[np.sort(rng.permutation(len(snake))[:count])] * plot
    shares = rng.rand(count, 2)
    points = corners + shares * plot
    ring = _ring(points)
    directions = np.roll(points[ring], -1, axis=0) - np.roll(points[ring], 1, axis=0)
    if count == 2:  # Side by side, so that the ring is a loop and not a figure of eight.
        directions = (points[1] - points[0])[::-1] * [[1, -1], [-1, 1]]
    return [
        _fit(corners[index].tolist(), plot.tolist(), shares[index].tolist(), direction, rng.randint(most_pairs) + 1)
        for index, direction in zip(ring, directions.tolist(), strict=True)
    ]


def _ring(points: np.typing.NDArray[np.float64]) -> list[int]:
    """Find a short round trip through the points by 2-opt: reverse any stretch if that makes the trip shorter."""
    order, improved = np.arange(len(points)), True
    while improved:
        improved = False
        for first in range(len(points) - 2):
            here, after = points[order], points[np.roll(order, -1)]
            steps = np.abs(here - after).sum(axis=1)
            gains = steps[first] + steps - np.abs(here - here[first]).sum(1) - np.abs(after - after[first]).sum(1)
            last = first + 2 + int(gains[first + 2 :].argmax())
            if gains[last] > 1e-6:
                order[first + 1 : last + 1], improved = order[last:first:-1].copy(), True
    return [int(index) for index in order]


def _fit(corner: list[int], plot: list[int], shares: list[float], direction: list[float], pairs: int) -> City:
    """Fit a city into its plot: aligned with the ring if possible, and with as many of its platforms as fit."""
    axis = int(abs(direction[1]) > abs(direction[0]))
    if plot[axis] < _footprint(1)[0]:
        axis = 1 - axis
    while _footprint(pairs)[0] > plot[axis] or _footprint(pairs)[1] > plot[1 - axis]:
        pairs -= 1
    length, breadth = _footprint(pairs)
    stretch = int(plot[axis] >= length + 4)
    size = [breadth, breadth]
    size[axis] = length + 2 * stretch
    heading = ((NORTH, SOUTH), (WEST, EAST))[axis][direction[axis] >= 0]
    row, column = (corner[k] + int(shares[k] * (plot[k] - size[k] + 1)) + (size[k] - 1) // 2 for k in (0, 1))
    # The left platform lies on the far side of the middle for these headings.
    return City((row + (heading == WEST), column + (heading == SOUTH)), heading, pairs, stretch)
