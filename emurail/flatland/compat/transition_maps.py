"""Flatland's view of the track: a grid of codes that can be read and edited."""

import os
from collections.abc import Collection, Iterable
from importlib.resources import files
from typing import Any

import numpy as np

from emurail.flatland.compat.actions import CODES, RailEnvActions
from emurail.flatland.compat.grid_utils import get_new_position, get_old_position
from emurail.flatland.compat.transitions import EXITS, Grid4Transitions, RailEnvTransitions
from emurail.flatland.compat.utils import OrderedSet
from emurail.flatland.io.conversion import places_of
from emurail.flatland.io.reader import checked_grid
from emurail.flatland.io.scenario import Cell, Configuration, Waypoint
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import NOWHERE, Move
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import GridLayout

_FIELDS = {Move.LEFT.value: "left", Move.RIGHT.value: "right"}
_USUAL_TILES = RailEnvTransitions()


class RailGridTransitionMap:
    """The track, as a `grid` of Flatland's 16-bit transition codes. Also named `GridTransitionMap`.

    An environment takes up changes to the grid at its next step or reset. A *configuration* is `((row, column),
    heading)`.
    """

    def __init__(
        self, width: int, height: int, transitions: Grid4Transitions | None = None, grid: Integers | None = None
    ) -> None:
        self.width, self.height, self.transitions = width, height, transitions or _USUAL_TILES
        self.grid: Integers = np.zeros((height, width), np.uint16) if grid is None else grid
        self.level_free_positions: Collection[Cell] = set()
        self._track: GridLayout | None = None
        self._laid: tuple[object, ...] = ()  # What `_track` was made of.

    def current_track(self) -> GridLayout:
        """Return the `GridLayout` of the grid as it is now. It is the same object for as long as nothing changes."""
        if (now := (self.grid.shape, self.grid.tobytes(), self.level_free_positions)) != self._laid or not self._track:
            self._track = GridLayout.from_grid(checked_grid(self.grid), self.level_free_positions)
            self._laid = (*now[:2], set(self.level_free_positions))
        return self._track

    @property
    def track(self) -> GridLayout:
        """Like `current_track`, but quicker, as it does not look for changes that were made to `grid` directly."""
        return self._track or self.current_track()

    def get_full_transitions(self, row: int, column: int) -> int:
        """Return a cell's 16-bit code: four bits of exits for each heading."""
        return int(self.grid[row, column])

    def get_transitions(self, configuration: Any, *rest: int) -> tuple[int, ...]:
        """Return 1 or 0 for north, east, south and west: whether a train can leave its cell that way.

        It takes a configuration, or the three numbers separately as before Flatland 4.2.
        """
        (row, column), heading = ((configuration, rest[0]), rest[1]) if rest else configuration
        return EXITS[self.grid.item(row, column) >> 12 - 4 * heading & 15]

    def get_transition(self, configuration: Any, transition_index: int) -> int:
        return self.get_transitions(*_three_numbers(configuration))[transition_index]

    def set_transitions(self, configuration: Any, new_transitions: Any) -> None:
        """Give `(row, column)` a new code, or give one heading in a cell four new exits."""
        if len(configuration) == 3 or np.ndim(configuration[0]):
            row, column, heading = _three_numbers(configuration)
            new_transitions = self.transitions.set_transitions(self.grid[row, column], heading, new_transitions)
            configuration = row, column
        self.grid[tuple(configuration)], self._track = new_transitions, None

    def set_transition(
        self, configuration: Any, transition_index: int, new_transition: int, remove_deadends: bool = False
    ) -> None:
        """Open or close one exit for one heading in a cell."""
        row, column, heading = _three_numbers(configuration)
        change = heading, transition_index, new_transition, remove_deadends
        self.set_transitions((row, column), self.transitions.set_transition(self.grid[row, column], *change))

    def save_transition_map(self, filename: str | os.PathLike[str]) -> None:
        np.save(filename, self.grid)

    def load_transition_map(self, package: str, resource: str) -> None:
        """Read the grid from a `.npy` file in a Python package."""
        with files(package).joinpath(resource).open("rb") as file:
            self.grid, self._track = np.load(file), None
        self.height, self.width = self.grid.shape

    def check_bounds(self, position: Cell) -> bool:
        return bool(0 <= position[0] < self.grid.shape[0] and 0 <= position[1] < self.grid.shape[1])

    def is_valid_configuration(self, configuration: Configuration) -> bool:
        return self.check_bounds(configuration[0]) and any(self.get_transitions(configuration))

    def is_dead_end(self, position: Cell) -> bool:
        return self.transitions.has_deadend(self.get_full_transitions(*position))

    def is_simple_turn(self, position: Cell) -> bool:
        return tiles.character(self.get_full_transitions(*position)) in "┌┐└┘"

    def get_valid_directions_on_grid(self, row: int, col: int) -> list[bool]:
        """Return, for each heading, whether a train can have it in this cell."""
        return self.transitions.get_entry_directions(self.get_full_transitions(row, col))

    def exits_from(self, configuration: Configuration) -> list[Configuration]:
        """Return where each of a configuration's exits leads within the grid, whether or not there is track."""
        exits = (side for side, is_open in enumerate(self.get_transitions(configuration)) if is_open)
        return [(after, side) for side in exits if self.check_bounds(after := get_new_position(configuration[0], side))]

    def get_neighbor_pairs(self, cell: Cell) -> set[tuple[Cell, Cell]]:
        """Return the cells before and after this one, for each way through it."""
        ways = (
            (heading, side) for heading in range(4) for side in range(4) if self.get_transition((cell, heading), side)
        )
        return {(get_old_position(cell, heading), get_new_position(cell, side)) for heading, side in ways}

    def cell_neighbours_valid(self, rcPos: Cell, check_this_cell: bool = False) -> bool:
        """Return whether a cell's exits all lead onto track, and an empty cell has no track leading into it."""
        cell, code = (rcPos[0], rcPos[1]), self.get_full_transitions(*rcPos)
        if check_this_cell and not _USUAL_TILES.is_valid(code):
            return False
        if not code:
            return not any(self.get_predecessor_configurations((cell, heading)) for heading in range(4))
        sides = {side for heading in range(4) for side in range(4) if self.get_transition((cell, heading), side)}
        return all(self.is_valid_configuration((get_new_position(cell, side), side)) for side in sides)

    def check_path_exists(self, start: Cell, direction: int, end: Cell) -> bool:
        """Return whether a train at `start` with this heading can get to the cell `end`."""
        frontier: list[Configuration] = [((start[0], start[1]), direction)]
        seen = set(frontier)
        for configuration in frontier:
            if configuration[0] == tuple(end):
                return True
            frontier += (new := [after for after in self.exits_from(configuration) if after not in seen])
            seen.update(new)
        return False

    def apply_action_independent(self, action: Any, configuration: Configuration) -> tuple[Configuration, bool] | None:
        """Return where an action leads and whether that is straight on or back, or None if it is invalid."""
        for place in places_of(self.track, [Waypoint(*configuration)]):
            if (after := int(self.track.network.places[place][_FIELDS.get(CODES[action], "forward")])) != NOWHERE:
                return self.track.square_and_heading(after), after % 2 == place % 2
        return None

    def _check_action_on_agent(
        self, action: Any, configuration: Configuration
    ) -> tuple[bool, Configuration, bool, RailEnvActions, bool]:
        """Describe what an action does. It is private in Flatland too, but Flatland's own baselines call it.

        Returns:
            Whether there is track where it leads, and that configuration. Whether it is obeyed as given, and the action
            that is obeyed. Whether it leads anywhere, as going forward onto a symmetric switch does not.
        """
        (cell, heading), given = configuration, RailEnvActions(CODES[action])
        exits = self.get_transitions(configuration)
        turn = {RailEnvActions.MOVE_LEFT: -1, RailEnvActions.MOVE_RIGHT: 1}.get(given, 0)
        asked = (heading + turn) % 4
        side = asked if exits[asked] else exits.index(1) if sum(exits) == 1 else heading
        has_exit = bool(exits[side])
        is_obeyed = has_exit and (not turn or side == asked)
        obeyed = given if is_obeyed else RailEnvActions.MOVE_FORWARD if has_exit else RailEnvActions.STOP_MOVING
        after = get_new_position(cell, side), side
        return self.is_valid_configuration(after), after, is_obeyed, obeyed, has_exit

    def get_successor_configurations(self, configuration: Configuration) -> OrderedSet:
        moves = (self.apply_action_independent(move, configuration) for move in (Move.LEFT, Move.FORWARD, Move.RIGHT))
        return OrderedSet(move[0] for move in moves if move)

    def get_predecessor_configurations(self, configuration: Configuration) -> set[Configuration]:
        before, side = get_old_position(*configuration), configuration[1]
        headings = range(4) if self.check_bounds(before) else ()
        return {(before, heading) for heading in headings if self.get_transition((before, heading), side)}


def _three_numbers(configuration: Any) -> tuple[int, int, int]:
    row, column, heading = configuration if len(configuration) == 3 else (*configuration[0], configuration[1])
    return row, column, heading


def own_rail(rail: Any) -> RailGridTransitionMap:
    """Return a transition map as it is if it is emurail's, and otherwise one of emurail's with the same grid."""
    if isinstance(rail, RailGridTransitionMap):
        return rail
    return RailGridTransitionMap(rail.grid.shape[1], len(rail.grid), grid=rail.grid)


def find_connected_cells(
    grid_map: RailGridTransitionMap, open_set: Iterable[Cell], forbidden_cells: Collection[Cell] | None = None
) -> set[Cell]:
    """Return the cells that track joins to any of `open_set`, without passing through a forbidden one."""
    frontier = list(open_set)
    found = set(frontier)
    for cell in frontier:
        beside = {each for pair in grid_map.get_neighbor_pairs(cell) for each in pair if grid_map.check_bounds(each)}
        frontier += (new := beside.difference(found, forbidden_cells or ()))
        found |= new
    return found
