"""The track as a graph of places, without any geometry. A `Layout` produces one from a drawing or from lines."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from emurail.errors import EmurailError
from emurail.laws.arrays import Flags, Integers, Records
from emurail.laws.rail.kernel.records import BLOCK, NOWHERE, UNREACHABLE
from emurail.world.parts import identifier, zone_of

LARGEST_TABLE = 2**29  # Entries in a table of distances.


class TooManyGoals(EmurailError):
    """A table of distances would be too large."""


class Network:
    """Where trains can be, and where they can go from there.

    A *cell* is a piece of track that can fail or be closed. A *place* is a cell with one direction of travel, and the
    places of a cell have consecutive numbers. A *resource* is what a train on a place holds, and no other can enter.
    """

    def __init__(
        self, cells: Records, places: Records, successors: Integers, on_track: Flags, blocks: Records | None = None
    ) -> None:
        self.cells = cells  # `CELL` records.
        self.places = places  # `PLACE` records.
        self.successors = successors  # `[place, k]`: the places that track leads on to, padded with NOWHERE.
        self.on_track = on_track  # By place. A layout may leave gaps in its numbering.
        # On described lines: each place's `BLOCK`, and all the places' successors in one row.
        self.blocks = np.zeros(0, BLOCK) if blocks is None else blocks
        self.exits = np.zeros(0, np.int32) if blocks is None else successors[successors != NOWHERE]
        self.resource_count = int(places["resource"].max(initial=-1)) + 1
        self._cell_by_place = places["cell"]

    def cell_of(self, place: int) -> int:
        """The cell that a place lies in, or NOWHERE for NOWHERE."""
        return NOWHERE if place == NOWHERE else int(self._cell_by_place.item(place))

    def cells_of(self, places: Integers | Sequence[int]) -> Integers:
        """The cell of each of these places."""
        cells: Integers = self._cell_by_place[np.asarray(places, np.intp)]
        return cells

    def place_range(self, first_cell: int, last_cell: int | None = None) -> slice:
        """All the place numbers of a cell, or of a run of cells."""
        last_cell = first_cell if last_cell is None else last_cell
        return slice(self.cells["first_place"].item(first_cell), self.cells["end_place"].item(last_cell))

    def places_in(self, cell: int) -> list[int]:
        """The places of a cell on which a train can be."""
        numbers = self.place_range(cell)
        return [place for place in range(numbers.start, numbers.stop) if self.on_track[place]]

    def by_cell(self, flags: Flags) -> Flags:
        """For each cell, whether the flag of any of its places is set."""
        found = np.zeros(len(self.cells), bool)
        found[self._cell_by_place[flags]] = True
        return found

    def cells_after(self, place: int) -> list[int]:
        """The cells that track leads on to from a place."""
        return [self.cell_of(after) for after in self.successors[place].tolist() if after != NOWHERE]

    @cached_property
    def _predecessors(self) -> Integers:
        """`[place, k]`: each row lists the places from which one move leads to `place`, padded with NOWHERE."""
        before, column = np.nonzero((self.successors != NOWHERE) & ~self.places["no_entry"][self.successors])
        after = self.successors[before, column]
        order = np.argsort(after, kind="stable")
        before, after = before[order], after[order]
        rank = np.arange(len(after)) - np.searchsorted(after, after)
        table = np.full((len(self.places), rank.max(initial=0) + 1), NOWHERE)
        table[after, rank] = before
        return table

    def distances(self, goals: Sequence[Sequence[int]]) -> NDArray[np.int32]:
        """`[goal, place]`: the distance to the nearest of the goal's places, by one search for all goals.

        On a drawn map it is in moves. On described lines it is the sum of the places' costs.
        """
        count = len(self.places)
        if len(goals) * count > LARGEST_TABLE:
            raise TooManyGoals(
                f"{len(goals):,} different stops and targets on {len(self.cells):,} cells are too many. "
                f"The product of the two may be at most {LARGEST_TABLE * len(self.cells) // count:,}."
            )
        table = np.full(len(goals) * count, UNREACHABLE, np.int32)
        frontier = np.array([row * count + place for row, goal in enumerate(goals) for place in goal], np.int64)
        if len(self.blocks):
            return self._weighted(table, frontier).reshape(len(goals), count)
        distance = 0
        while len(frontier):
            table[frontier] = distance
            place = frontier % count
            before = self._predecessors[place]
            frontier = (before + (frontier - place)[:, None])[before != NOWHERE]
            frontier = frontier[table[frontier] == UNREACHABLE]
            # This removes duplicates without sorting: of the copies of one entry, only the last reads its mark back.
            marks = np.arange(len(frontier))
            table[frontier] = marks
            frontier = frontier[table[frontier] == marks]
            distance += 1
        return table.reshape(len(goals), count)

    def _weighted(self, table: NDArray[np.int32], frontier: Integers) -> NDArray[np.int32]:
        """Fill the table by Bellman-Ford: in each round, the entries that have just fallen pass that on."""
        table[frontier] = 0
        while len(frontier):
            place = frontier % len(self.places)
            before = self._predecessors[place]
            entries = (before + (frontier - place)[:, None])[before != NOWHERE]
            offers = (table[frontier][:, None] + self.blocks["cost"][before])[before != NOWHERE]
            is_lower = offers < table[entries]
            np.minimum.at(table, entries[is_lower], offers[is_lower])
            frontier = np.unique(entries[is_lower])
        return table

    def next_place(self, distances: Integers, place: int) -> int:
        """The first of a place's successors that is nearest to a goal, or NOWHERE if none leads there."""
        is_barred, distance = self.places["no_entry"].item, distances.item
        onward = [after for after in self.successors[place].tolist() if after != NOWHERE and not is_barred(after)]
        best: int = min(onward, key=distance, default=NOWHERE)
        return NOWHERE if best == NOWHERE or distance(best) == UNREACHABLE else best


class Layout:
    """The base class of a railway's track. Its cells are sorted by their identifiers as parts."""

    ids: Integers
    zones: Sequence[int]  # The numbers of those that have track.
    network: Network

    @property
    def fingerprint(self) -> str:
        """A hash of the track, for the digest."""
        raise NotImplementedError

    def cell(self, part_id: int) -> int | None:
        """The index of the cell with this identifier, or None."""
        found = int(np.searchsorted(self.ids, part_id))
        return found if found < len(self.ids) and self.ids[found] == part_id else None

    def cells_in_zone(self, zone: int) -> range:
        return range(*np.searchsorted(self.ids, [identifier(zone, 0, 0), identifier(zone + 1, 0, 0)]))

    def zone(self, cell: int) -> int:
        return zone_of(int(self.ids[cell]))
