"""Track that is drawn on grids: its cells' rows, columns and tiles, and the `Network` that they make."""

import hashlib
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from emurail.laws.arrays import Integers, Records
from emurail.laws.rail.kernel.records import CELL, NOWHERE, PLACE
from emurail.laws.rail.model.network import Layout, Network
from emurail.laws.rail.model.tiles import OFFSETS, opposite, transition
from emurail.world.parts import NUMBERS, identifier

P = TypeVar("P", int, Integers)

CELL_KIND = 4
ONLY_ZONE = 1  # The number of the zone of a railway that has one.
LARGEST_SIDE = 2500
ROW = 3000  # A cell's number is row x ROW + column, so it keeps it when track is added.


def cell_id(zone: int, row: int, column: int) -> int:
    return identifier(zone, CELL_KIND, row * ROW + column)


def find_cells(ids: Integers, wanted: Integers) -> Integers:
    """The index of each wanted identifier in the sorted `ids`, or NOWHERE."""
    if not len(ids):
        return np.full(np.shape(wanted), NOWHERE)
    found = np.minimum(np.searchsorted(ids, wanted), len(ids) - 1)
    return np.where(ids[found] == wanted, found, NOWHERE)


def neighbours(ids: Integers) -> Integers:
    """`[cell, side]`: the neighbouring cell on that side, or NOWHERE."""
    return find_cells(ids, np.add.outer(ids, [row * ROW + column for row, column in OFFSETS]))


def heading_of(place: P) -> P:
    """The heading with which a train has entered a place of a grid: 0 to 3 for north, east, south and west."""
    return place % 4


class CellSide(NamedTuple):
    """One side of one cell."""

    cell: int
    side: int


class GridLayout(Layout):
    """The drawn track of all of a world's zones.

    In its `network`, a place is 4 x cell + the heading with which a train entered it.
    """

    def __init__(
        self,
        ids: Integers,
        codes: Integers,
        bridges: NDArray[np.bool_],
        joins: Sequence[tuple[CellSide, CellSide]],
        sizes: dict[int, tuple[int, int]],
    ) -> None:
        self.ids = ids
        self.codes = codes
        self.bridges = bridges
        self.joins = joins
        self.sizes = sizes  # Rows and columns, by zone number.
        self.zones = list(sizes)
        bits = np.array([[transition(heading, side) for side in range(4)] for heading in range(4)])
        self.has_exit: NDArray[np.bool_] = (codes[:, None, None] & bits != 0).reshape(-1, 4)  # [place, side]
        self._on_track: NDArray[np.bool_] = self.has_exit.any(axis=1)
        self.exits = self._exits()  # [place, side]: the next place, or NOWHERE.
        places = self._places()
        self.network = Network(self._cells(places), places, self.exits, self._on_track)

    @classmethod
    def from_grid(cls, grid: Integers, bridges: Collection[tuple[int, int]] = ()) -> "GridLayout":
        """The track of a single zone, from the code of each square."""
        rows, columns = np.nonzero(grid)
        ids = cell_id(ONLY_ZONE, 0, 0) + rows.astype(np.int64) * ROW + columns
        raised = np.isin(ids, [cell_id(ONLY_ZONE, 0, 0) + row * ROW + column for row, column in bridges])
        return cls(ids, grid[rows, columns].astype(np.int64), raised, [], {ONLY_ZONE: (len(grid), len(grid[0]))})

    @cached_property
    def squares(self) -> Integers:
        """Each cell's row and column on the *sheet*, one grid on which the zones' maps are stacked vertically."""
        rows, columns = np.divmod(self.ids % NUMBERS, ROW)
        top = 0
        for zone, (height, _) in sorted(self.sizes.items()):
            rows[self.cells_in_zone(zone)] += top
            top += height
        return np.stack([rows, columns], axis=1).astype(np.int32)

    @cached_property
    def sheet(self) -> Integers:
        """`[row, column]`: the cell on that square of the sheet, or NOWHERE."""
        heights, widths = zip(*self.sizes.values(), (0, 0), strict=True)
        sheet = np.full((sum(heights), max(widths)), NOWHERE, np.int32)
        sheet[tuple(self.squares.T)] = np.arange(len(self.ids))
        return sheet

    def grid(self) -> NDArray[np.uint16]:
        """The code of each square of the sheet."""
        return np.append(self.codes, 0).astype(np.uint16)[self.sheet]

    def cell_at(self, square: tuple[int, int]) -> int:
        """The cell on a square of the sheet, or NOWHERE."""
        (row, column), (rows, columns) = square, self.sheet.shape
        return int(self.sheet[row, column]) if 0 <= row < rows and 0 <= column < columns else NOWHERE

    def _exits(self) -> Integers:
        beside = neighbours(self.ids)
        entered = np.where(beside == NOWHERE, NOWHERE, 4 * beside + np.arange(4))
        for one, other in self.joins:
            entered[one] = 4 * other.cell + opposite(other.side)
            entered[other] = 4 * one.cell + opposite(one.side)
        entered = np.where((entered != NOWHERE) & self._on_track[entered], entered, NOWHERE)
        return np.where(self.has_exit, entered.repeat(4, axis=0), NOWHERE).astype(np.int32)

    def _places(self) -> Records:
        """Build the `PLACE` records.

        A place's only exit is always taken, and a turn that is not there goes straight on.
        """
        index = np.arange(len(self.exits))
        heading = index % 4
        lone = self.has_exit.sum(axis=1) == 1
        ahead = np.where(lone, self.has_exit.argmax(axis=1), heading)
        places = np.zeros(len(index), PLACE)
        places["forward"] = self.exits[index, ahead]
        for move, side in (("left", (heading + 3) % 4), ("right", (heading + 1) % 4)):
            places[move] = self.exits[index, np.where(self.has_exit[index, side], side, ahead)]
        leaving = np.where(self.has_exit[index, ahead], ahead, self.has_exit.argmax(axis=1))
        back = index - heading + (leaving + 2) % 4
        places["back"] = np.where(self._on_track & self._on_track[back] & (back != index), back, NOWHERE)
        places["section"] = NOWHERE
        places["straight"] = ahead % 2 == heading % 2
        places["switch"] = self._on_track & ~lone
        upper_level = len(self.ids) + np.cumsum(self.bridges) - 1
        cell = places["cell"] = index // 4
        places["resource"] = np.where(self.bridges[cell] & (heading % 2 == 1), upper_level[cell], cell)
        return places

    def _cells(self, places: Records) -> Records:
        cells = np.zeros(len(self.ids), CELL)
        cells["id"], cells["has_switch"] = self.ids, places["switch"].reshape(-1, 4).any(axis=1)
        cells["first_place"] = 4 * np.arange(len(cells))
        cells["end_place"] = cells["first_place"] + 4
        return cells

    def window(self, zone: int, rows: range, columns: range) -> dict[int, tuple[int, int]]:
        """The row and column of each cell within a rectangle of a zone, by cell."""
        firsts = [cell_id(zone, max(0, row), 0) for row in (rows.start, rows.stop)]
        first, end = np.searchsorted(self.ids, firsts).tolist()
        down, across = np.divmod(self.ids[first:end] % NUMBERS, ROW)
        seen = np.flatnonzero((columns.start <= across) & (across < columns.stop))
        return dict(
            zip((seen + first).tolist(), zip(down[seen].tolist(), across[seen].tolist(), strict=True), strict=True)
        )

    def position(self, cell: int) -> tuple[int, int]:
        """Row and column within its zone."""
        return divmod(int(self.ids[cell]) % NUMBERS, ROW)

    def square_and_heading(self, place: int) -> tuple[tuple[int, int], int]:
        """A place as Flatland gives it: its row and column on the sheet, and its heading."""
        row, column = self.squares[self.network.cell_of(place)].tolist()
        return (row, column), heading_of(place)

    def reverses_between(self, arrival: int, start: int) -> bool:
        """Whether a train that has arrived at one place has to change direction to leave from another."""
        heading = heading_of(arrival)
        return heading_of(start) != heading or bool(self.has_exit[start, opposite(heading)])

    def open_ends(self) -> list[CellSide]:
        """Where a train could leave a cell and find no track."""
        loose = (self.has_exit & (self.exits == NOWHERE)).reshape(-1, 4, 4).any(axis=1)
        return [CellSide(cell, side) for cell, side in np.argwhere(loose).tolist()]

    @cached_property
    def fingerprint(self) -> str:
        columns = np.stack([self.ids, self.codes, self.bridges]).astype("<i8")
        # Stored digests depend on this exact text.
        joins = (
            f"(End(cell={a.cell}, side={a.side}), End(cell={b.cell}, side={b.side}))" for a, b in sorted(self.joins)
        )
        return hashlib.blake2b(columns.tobytes() + f"[{', '.join(joins)}]".encode(), digest_size=16).hexdigest()
