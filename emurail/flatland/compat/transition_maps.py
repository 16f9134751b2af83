"""Flatland's views of the track: its transitions, and distances along it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail.flatland.compat.actions import CODES
from emurail.flatland.compat.episode import Episode
from emurail.flatland.io.conversion import places_of
from emurail.flatland.io.reader import checked_grid
from emurail.flatland.io.scenario import Cell, Configuration, Waypoint
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, Move, viewpoint
from emurail.laws.rail.kernel.routes import LEFT_FIRST, trace_route
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import GridLayout

_EXITS = [tuple(bits >> 3 - side & 1 for side in range(4)) for bits in range(16)]
_FIELDS = {Move.LEFT.value: "left", Move.RIGHT.value: "right"}


class RailGridTransitionMap:
    """The track, as a `grid` of Flatland's 16-bit transition codes. Also named `GridTransitionMap`.

    Set `grid` before an environment is reset with it. An episode does not follow later changes.
    """

    def __init__(self, width: int, height: int, transitions: object = None, grid: Integers | None = None) -> None:
        self.width, self.height = width, height
        self.grid: Integers = np.zeros((height, width), np.uint16) if grid is None else grid
        self._track: GridLayout | None = None

    def lay(self, bridges: Any = ()) -> GridLayout:
        """Validate `grid`, and build the `GridLayout` that `track` returns."""
        self._track = GridLayout.from_grid(checked_grid(self.grid), bridges)
        return self._track

    @property
    def track(self) -> GridLayout:
        return self._track or self.lay()

    def get_full_transitions(self, row: int, column: int) -> int:
        """Return a cell's 16-bit code: four bits of exits for each heading."""
        return int(self.grid[row, column])

    def get_transitions(self, configuration: Any, *rest: int) -> tuple[int, ...]:
        """Return 1 or 0 for north, east, south and west: whether a train can leave its cell that way.

        It takes `((row, column), heading)`, or the three numbers separately as before Flatland 4.2.
        """
        (row, column), heading = ((configuration, rest[0]), rest[1]) if rest else configuration
        return _EXITS[self.grid.item(row, column) >> 12 - 4 * heading & 15]

    def get_transition(self, configuration: Configuration, transition_index: int) -> int:
        return self.get_transitions(configuration)[transition_index]

    def check_bounds(self, position: Cell) -> bool:
        return bool(0 <= position[0] < self.grid.shape[0] and 0 <= position[1] < self.grid.shape[1])

    def is_valid_configuration(self, configuration: Configuration) -> bool:
        return self.check_bounds(configuration[0]) and any(self.get_transitions(configuration))

    def is_dead_end(self, position: Cell) -> bool:
        return self.get_full_transitions(*position).bit_count() == 1

    def is_simple_turn(self, position: Cell) -> bool:
        return tiles.character(self.get_full_transitions(*position)) in "┌┐└┘"

    def get_valid_directions_on_grid(self, row: int, col: int) -> list[bool]:
        """Return, for each heading, whether a train can have it in this cell."""
        return [any(self.get_transitions(((row, col), heading))) for heading in range(4)]

    def apply_action_independent(self, action: Any, configuration: Configuration) -> tuple[Configuration, bool] | None:
        """Return where an action leads and whether that is straight on or back, or None if it is invalid."""
        for place in places_of(self.track, [Waypoint(*configuration)]):
            if (after := int(self.track.network.places[place][_FIELDS.get(CODES[action], "forward")])) != NOWHERE:
                return self.track.square_and_heading(after), after % 2 == place % 2
        return None

    def get_successor_configurations(self, configuration: Configuration) -> list[Configuration]:
        moves = (self.apply_action_independent(move, configuration) for move in (Move.LEFT, Move.FORWARD, Move.RIGHT))
        return list({move[0]: None for move in moves if move})


def track_of(rail: Any) -> GridLayout:
    """Return the track of a transition map, emurail's or Flatland's."""
    return rail.track if isinstance(rail, RailGridTransitionMap) else GridLayout.from_grid(checked_grid(rail.grid))


class DistanceMap:
    """Shortest distances and paths from any cell to each train's target, as found in `env.distance_map`."""

    def __init__(self, episode: Episode, rail: RailGridTransitionMap) -> None:
        self.episode, self.rail = episode, rail
        self.env_height, self.env_width = rail.grid.shape
        self._table: NDArray[np.float64] | None = None

    def get(self) -> NDArray[np.float64]:
        """Return an array `[train, row, column, heading]` of the fewest moves to the train's target, or infinity."""
        if self._table is None:
            arrays = self.episode.rail_arrays
            self._table = np.full((len(arrays.trains), *self.rail.grid.shape, 4), np.inf)
            for table, goal in zip(self._table, arrays.legs["goal"][arrays.trains["last_leg"]], strict=True):
                distances = arrays.distances[goal].reshape(-1, 4)
                table[tuple(arrays.track.squares.T)] = np.where(distances == UNREACHABLE, np.inf, distances)
        return self._table

    def get_shortest_paths(
        self, max_depth: int | None = None, agent_handle: int | None = None
    ) -> dict[int, list[Waypoint] | None]:
        """Return, by handle, the shortest path from the train's position or start to its target, or None if it has
        none.
        """
        handles = range(len(self.episode.places)) if agent_handle is None else [agent_handle]
        return {handle: self._path(handle, max_depth) for handle in handles}

    def _path(self, handle: int, most: int | None) -> list[Waypoint] | None:
        arrays = self.episode.rail_arrays
        place, leg = viewpoint(arrays.trains[handle]), int(arrays.trains[handle]["last_leg"])
        if (distance := arrays.distance(leg, place)) == UNREACHABLE:
            return None
        route = np.empty(distance + 1 if most is None else min(distance + 1, most), np.int64)
        length = trace_route(
            arrays.network.places, arrays.distances[arrays.legs[leg]["goal"]], place, LEFT_FIRST, route
        )
        return [Waypoint(*self.episode.configurations[each]) for each in route[:length].tolist()]
