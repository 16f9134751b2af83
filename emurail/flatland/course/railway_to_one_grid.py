"""Laying out any railway on one grid, in which track leads only to adjacent squares, as the course's paths require."""

from collections import deque

import numpy as np

from emurail.errors import EmurailError
from emurail.flatland.compat.grid_utils import get_new_position
from emurail.flatland.io.scenario import Cell, Configuration
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import CellSide, GridLayout

MOST_SQUARES = 2**26


class SingleGrid:
    """A railway's zones laid edge to edge on one grid.

    Where the two ends of a join do not meet, a connecting line is added, which the world itself does not have.
    """

    def __init__(self, track: GridLayout) -> None:
        self._track, self._margin = track, 2 + 2 * len(track.joins)
        self._squares: dict[int, Cell] = {}  # By cell.
        self._lay_zones()
        # An open end is left out, or it would lead off the grid.
        bits = [tiles.transition(heading, side) for heading in range(4) for side in range(4)]
        leading = ((track.exits != NOWHERE).reshape(-1, 16) @ np.array(bits)).tolist()
        self._codes = {square: leading[cell] for cell, square in self._squares.items()}
        self._arms = {square: set(tiles.arms(int(track.codes[cell]))) for cell, square in self._squares.items()}
        for one, other in track.joins:
            self._connect(one, other)

        squares = np.array([(0, 0), *self._codes])
        top, left = squares.min(axis=0).tolist()
        height, width = np.maximum(squares.max(axis=0) + 1 - (top, left), track.sizes[min(track.sizes)]).tolist()
        if height * width > MOST_SQUARES:
            raise EmurailError(f"laid on one grid, the zones take {height:,} by {width:,} squares, which is too many")
        self.grid = np.zeros((height, width), np.uint16)
        self.grid[tuple((squares[1:] - (top, left)).T)] = list(self._codes.values())
        self._squares = {cell: (row - top, column - left) for cell, (row, column) in self._squares.items()}
        self.places = {self.configuration(place): place for place in np.flatnonzero(track.network.on_track).tolist()}

    def configuration(self, place: int) -> Configuration:
        return self._squares[place // 4], place % 4

    def resource(self, configuration: Configuration) -> int:
        """Return the resource that a train there holds. On an added line, it is a made-up negative number."""
        if configuration in self.places:
            return int(self._track.network.places["resource"][self.places[configuration]])
        (row, column), _ = configuration
        return -1 - row * len(self.grid[0]) - column

    def following(self, configuration: Configuration, square: Cell) -> Configuration | None:
        """Return a train's square and heading after it moves to `square`, or None if no track leads there."""
        here, heading = configuration
        for side in range(4):
            if get_new_position(here, side) == square and self.grid[here] & tiles.transition(heading, side):
                return square, side
        return None

    def _lay_zones(self) -> None:
        track, zones = self._track, sorted(self._track.sizes)
        joins = [*track.joins, *((other, one) for one, other in track.joins)]
        while zones:
            taken = set(self._squares.values())
            meeting = (
                (track.zone(new.cell), self._corner(laid, new))
                for laid, new in joins
                if laid.cell in self._squares
                and new.cell not in self._squares
                and new.side == tiles.opposite(laid.side)
            )
            apart = zones[0], (max((row + self._margin for row, _ in taken), default=0), 0)
            zone, corner = next((each for each in meeting if taken.isdisjoint(self._laid(*each).values())), apart)
            self._squares |= self._laid(zone, corner)
            zones.remove(zone)

    def _corner(self, laid: CellSide, new: CellSide) -> Cell:
        """Return where to put the corner of `new`'s zone, so that `new` meets the end `laid`."""
        (row, column), within = get_new_position(self._squares[laid.cell], laid.side), self._track.position(new.cell)
        return row - within[0], column - within[1]

    def _laid(self, zone: int, corner: Cell) -> dict[int, Cell]:
        positions = ((cell, self._track.position(cell)) for cell in self._track.cells_in_zone(zone))
        return {cell: (corner[0] + row, corner[1] + column) for cell, (row, column) in positions}

    def _connect(self, one: CellSide, other: CellSide) -> None:
        """Add the shortest line between two ends. It may share a square with other track, but no side of one."""
        first = get_new_position(self._squares[one.cell], one.side), one.side
        last = self._squares[other.cell], tiles.opposite(other.side)
        if first == last:
            return
        rows, columns = (range(min(each) - 2, max(each) + 3) for each in zip(*self._codes, strict=True))
        came_from: dict[Configuration, Configuration] = {}
        frontier = deque([first])
        while frontier and last not in came_from:
            square, heading = state = frontier.popleft()
            free = set(range(4)) - self._arms.get(square, set())
            if tiles.opposite(heading) in free and square[0] in rows and square[1] in columns:
                for side in sorted(free - {tiles.opposite(heading)}):
                    if (after := (get_new_position(square, side), side)) not in came_from:
                        came_from[after] = state
                        frontier.append(after)
        if last not in came_from:
            ends = " to ".join("{},{}".format(*self._track.position(end.cell)) for end in (one, other))
            raise EmurailError(f"paths need one grid, and other track leaves no room to draw the join from {ends}")
        while last != first:
            (square, heading), side = came_from[last], last[1]
            self._codes[square] = self._codes.get(square, 0) | tiles.joining(tiles.opposite(heading), side)
            self._arms.setdefault(square, set()).update((tiles.opposite(heading), side))
            last = square, heading
