"""Flatland's distances and shortest paths along the track."""

from collections import Counter, deque
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail.errors import EmurailError
from emurail.flatland.compat.agents import virtual_configuration
from emurail.flatland.compat.transition_maps import RailGridTransitionMap, own_rail
from emurail.flatland.io.conversion import places_of
from emurail.flatland.io.scenario import Cell, Configuration, Waypoint
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import UNREACHABLE, TrainState
from emurail.laws.rail.kernel.routes import LEFT_FIRST, trace_route
from emurail.laws.rail.model.grid_layout import GridLayout


class DistanceMap:
    """Shortest distances and paths from any cell to each train's target, as found in `env.distance_map`.

    They are worked out when they are first asked for after a `reset`.
    """

    def __init__(self, agents: Sequence[Any], env_height: int, env_width: int) -> None:
        self.reset(agents, RailGridTransitionMap(env_width, env_height))

    def reset(self, agents: Sequence[Any], rail: Any) -> None:
        self.agents, self.rail = agents, own_rail(rail)
        self.env_height, self.env_width = rail.grid.shape
        self._table: NDArray[np.float64] | None = None
        self._by_place: tuple[GridLayout, list[Integers]] | None = None

    _compute = reset  # Scripts call this after changing targets.

    def _distances(self) -> tuple[GridLayout, list[Integers]]:
        """Return the track, and for each train the distance from every place."""
        if self._by_place is None:
            track = self.rail.current_track()
            goals = [places_of(track, [Waypoint(*each) for each in agent.targets]) for agent in self.agents]
            rows = dict(zip(distinct := list(dict.fromkeys(goals)), track.network.distances(distinct), strict=True))
            self._by_place = track, [rows[goal] for goal in goals]
        return self._by_place

    def get(self) -> NDArray[np.float64]:
        """Return an array `[train, row, column, heading]` of the fewest moves to the train's target, or infinity."""
        if self._table is None:
            track, rows = self._distances()
            self._table = np.full((len(rows), *self.rail.grid.shape, 4), np.inf)
            for table, row in zip(self._table, rows, strict=True):
                table[tuple(track.squares.T)] = np.where(row == UNREACHABLE, np.inf, row).reshape(-1, 4)
        return self._table

    def set(self, distance_map: NDArray[np.float64]) -> None:
        """Have `get` return this array. Paths, rewards and trees keep to the true distances."""
        self._table = distance_map

    @property
    def distance_map(self) -> NDArray[np.float64]:
        return self.get()

    def get_agent_distance(self, source_configuration: Configuration, target_nr: int) -> float:
        (row, column), heading = source_configuration
        return float(self.get()[target_nr, row, column, heading])

    def get_shortest_paths(
        self, max_depth: int | None = None, agent_handle: int | None = None
    ) -> dict[int, list[Waypoint] | None]:
        """Return, by handle, the shortest path from the train's position or start to its target.

        It is None if there is none, or if the train has arrived.
        """
        handles = range(len(self.agents)) if agent_handle is None else [agent_handle]
        return {handle: self._path(handle, max_depth) for handle in handles}

    def _path(self, handle: int, most: int | None) -> list[Waypoint] | None:
        (track, rows), agent = self._distances(), self.agents[handle]
        places = places_of(track, [Waypoint(*virtual_configuration(agent))])
        if agent.state == TrainState.DONE or not places or (distance := int(rows[handle][places[0]])) == UNREACHABLE:
            return None
        route = np.empty(distance + 1 if most is None else min(distance + 1, most), np.int64)
        route = route[: trace_route(track.network.places, rows[handle], places[0], LEFT_FIRST, route)]
        return list(map(Waypoint, map(tuple, track.squares[route // 4].tolist()), (route % 4).tolist()))


def get_shortest_paths(
    distance_map: DistanceMap, max_depth: int | None = None, agent_handle: int | None = None
) -> dict[int, list[Waypoint] | None]:
    """`DistanceMap.get_shortest_paths`, as a function, which it was before Flatland 4.1."""
    return distance_map.get_shortest_paths(max_depth, agent_handle)


def get_k_shortest_paths(
    env: Any,
    source_position: Cell,
    source_direction: int,
    target_position: Cell,
    k: int = 1,
    debug: bool = False,
    target_direction: int | None = None,
    rail: Any = None,
    cutoff: int | None = None,
    forbidden_cells: Collection[Cell] | None = None,
) -> list[tuple[Waypoint, ...]]:
    """Return up to `k` shortest paths that have no waypoint twice, shortest first, in the same order as Flatland.

    The track is that of `env`, or else `rail`. A path has at most `cutoff` waypoints, and enters no forbidden cell. It
    ends where it first comes to the target, and counts only if it then has `target_direction`, where that is given.
    """
    if env is None and rail is None:
        raise EmurailError("get_k_shortest_paths needs an env or a rail")
    rail, target, forbidden = own_rail(rail if env is None else env.rail), tuple(target_position), forbidden_cells or ()
    paths, visits = list[tuple[Waypoint, ...]](), Counter[Waypoint]()
    queue: deque[tuple[Waypoint, ...]] = deque(
        [(Waypoint((source_position[0], source_position[1]), source_direction),)]
    )
    while queue and len(paths) < k:
        path = queue.popleft()
        (cell, heading), visits[path[-1]] = path[-1], visits[path[-1]] + 1
        if cell == target:
            paths += [path] if target_direction in (None, heading) else []
        elif visits[path[-1]] <= k and (cutoff is None or len(path) < cutoff):
            onward = (Waypoint(*each) for each in rail.exits_from((cell, heading or 0)) if each[0] not in forbidden)
            queue += ((*path, after) for after in onward if after not in visits or after not in path)
    return paths
