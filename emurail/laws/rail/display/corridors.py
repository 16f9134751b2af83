"""Corridors: the track between two stations, with a distance for each of its places, as a diagram's axis needs it.

A corridor has the shortest way, and the other tracks and loops beside it. A train that runs along any of them always
gains distance, so a level line in a diagram is a wait.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import Floats
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.grid_layout import heading_of
from emurail.laws.rail.model.line_layout import DOWN, UP, place_of
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.routed_railway import RoutedRailway
from emurail.laws.rail.model.tiles import opposite

DETOUR = 16  # By how many cells a way may be longer than the shortest, and still belong to the corridor.
LONGEST_STEP = 4  # Cells. See `Corridor` for this and the precisions.
CELL_PRECISION, METRE_PRECISION = 0.002, 1.5

Neighbours = Callable[[int], Iterable[int]]


class Corridor(NamedTuple):
    """Distances from the first station: in metres on described lines, and else in cells. NaN is off the corridor."""

    starts: Floats  # By place: where a train is when it enters it,
    ends: Floats  # and where it is when it has run through it.
    cells: Floats  # `[cell, 2]`: the least and the greatest distance that a cell covers.
    longest_step: float  # A train that gains more in a tick has taken a short cut.
    precision: float  # Differences below this are not worth a point in a line.

    def middle(self, cell: int) -> float:
        """The distance of a cell's middle."""
        return (self.cells.item(cell, 0) + self.cells.item(cell, 1)) / 2


def corridor_between(railway: Railway, origin: Sequence[int], destination: Sequence[int]) -> Corridor | None:
    """Return the corridor from some cells to others, or None if no train can run so without turning back."""
    if isinstance(railway, LineRailway):
        return _along_lines(railway, origin[0], destination[0])
    if isinstance(railway, RoutedRailway):
        return _along_resources(railway, origin, destination)
    return _along_grid(railway, origin, destination)


def _unknown(railway: Railway) -> tuple[Floats, Floats, Floats]:
    """The arrays of a corridor that has nothing on it yet."""
    places, cells = len(railway.network.places), len(railway.layout.ids)
    return np.full(places, np.nan), np.full(places, np.nan), np.full((cells, 2), np.nan)


def _along_lines(railway: LineRailway, origin: int, destination: int) -> Corridor | None:
    """The corridor of the quickest lines between the stations of two platforms, with all their tracks."""
    layout, (starts, ends, cells) = railway.layout, _unknown(railway)
    station = layout.owners[origin].station
    if not (route := layout.graph.route(station, layout.owners[destination].station)):
        return None
    metres, stations = 0.0, {station: 0.0}
    for traversal in route:
        line, direction = layout.lines[traversal.line], traversal.direction
        for track in range(line.tracks):
            distance = metres
            for cell in layout.track_cells(traversal.line, track)[:: 1 if direction == DOWN else -1]:
                onward, back = place_of(cell, direction), place_of(cell, 1 - direction)
                cells[cell] = distance, distance + railway.network.blocks["length"].item(onward)
                starts[[onward, back]], ends[[back, onward]], distance = cells[cell], cells[cell], cells.item(cell, 1)
        metres += line.metres
        stations[layout.graph.end_of(traversal)] = metres
    for station, distance in stations.items():
        for cell in layout.platforms(station):
            places = [place_of(cell, DOWN), place_of(cell, UP)]
            starts[places] = ends[places] = cells[cell] = distance
    return Corridor(starts, ends, cells, np.inf, METRE_PRECISION)


def _along_grid(railway: Railway, origin: Sequence[int], destination: Sequence[int]) -> Corridor | None:
    """The corridor on a drawn map. Distances are found for outward trains, and mirrored for those that come back."""
    network, (starts, ends, cells) = railway.network, _unknown(railway)

    def onward(place: int) -> list[int]:
        """The places ahead, without the way back out of a dead end."""
        exits = network.successors[place].tolist()
        return [after for side, after in enumerate(exits) if after != NOWHERE and side != opposite(heading_of(place))]

    sources, goals = ([place for cell in end for place in network.places_in(cell)] for end in (origin, destination))
    outward, shortest = _spread(sources, goals, onward)
    if not outward or len({network.cell_of(place) for place in shortest}) < len(shortest):
        return None
    inward: dict[int, float] = {}
    for place, distance in outward.items():
        for side in np.flatnonzero(railway.track.has_exit[place]).tolist():
            if place in goals or outward.get(network.successors.item(place, side), -1) > distance:
                mirrored = place - heading_of(place) + opposite(side)  # Of a train that comes in by that side.
                inward[mirrored] = max(distance, inward.get(mirrored, distance))
    # Trains of both directions can run the same way along a crossover. It is left out, as it has no one distance.
    is_shared = (outward.keys() & inward.keys()) - set(shortest)
    for sign, distances in ((-1, inward), (1, outward)):
        for place, distance in distances.items():
            if place not in is_shared:
                gains = (sign * (distances.get(after, distance) - distance) for after in onward(place))
                starts[place] = distance
                ends[place] = distance + sign * min((gain for gain in gains if gain > 0), default=1)
    for place, distance in outward.items():
        cells[network.cell_of(place)] = distance - 0.5, distance + 0.5
    return Corridor(starts, ends, cells, LONGEST_STEP, CELL_PRECISION)


def _along_resources(railway: RoutedRailway, origin: Sequence[int], destination: Sequence[int]) -> Corridor | None:
    """The corridor on a routed railway, where each resource counts as one cell."""
    network, neighbours, (starts, ends, cells) = railway.network, defaultdict[int, list[int]](list), _unknown(railway)
    for one, other in railway.layout.links:
        neighbours[one].append(other)
        neighbours[other].append(one)
    distances, _ = _spread(origin, destination, neighbours.__getitem__)
    if not distances:
        return None
    for cell, distance in distances.items():
        cells[cell] = distance - 0.5, distance + 0.5
    starts[railway.uses_track] = cells.mean(axis=1)[network.places["cell"][railway.uses_track]]
    # An operation ends where the nearest of those that can follow it starts.
    following = np.where(network.successors == NOWHERE, np.nan, starts[network.successors]) - starts[:, None]
    nearest = np.take_along_axis(following, np.nan_to_num(abs(following), nan=np.inf).argmin(axis=1)[:, None], axis=1)
    ends[:] = starts + np.nan_to_num(nearest[:, 0])
    return Corridor(starts, ends, cells, DETOUR, CELL_PRECISION)


def _search(sources: Iterable[int], goals: set[int], neighbours: Neighbours) -> dict[int, tuple[int, int]]:
    """Search breadth first, until `DETOUR` steps past the nearest goal. Returns each node's distance and its parent."""
    found = dict.fromkeys(sources, (0, NOWHERE))
    waiting, limit = list(found), np.inf
    for node in waiting:  # The loop appends to this list.
        distance = found[node][0]
        if node in goals:
            limit = min(limit, distance + DETOUR)
        elif distance < limit:
            for after in neighbours(node):
                if after not in found:
                    found[after] = distance + 1, node
                    waiting.append(after)
    return found


def _spread(sources: Sequence[int], goals: Sequence[int], onward: Neighbours) -> tuple[dict[int, float], list[int]]:
    """Give a distance to each node on a short way from some nodes to others. Returns those, and the shortest way.

    The shortest way counts its steps. Any other is spread evenly between the points where it leaves and rejoins.
    """
    from_source, before = _search(sources, set(goals), onward), defaultdict[int, list[int]](list)
    for node in from_source.keys() - set(goals):
        for after in onward(node):
            before[after].append(node)
    to_goal = _search([goal for goal in goals if goal in from_source], set(sources), before.__getitem__)
    lengths = {node: from_source[node][0] + steps for node, (steps, _) in to_goal.items()}
    if not (length := min(lengths.values(), default=0)):
        return {}, []
    nodes = sorted((node for node in lengths if lengths[node] <= length + DETOUR), key=lambda node: lengths[node])
    distances: dict[int, float] = {node: 0 for node in nodes if not from_source[node][0]}
    distances |= {node: length for node in nodes if not to_goal[node][0]}

    def way_to_known(node: int, tree: dict[int, tuple[int, int]]) -> list[int]:
        way = [node]
        while way[-1] not in distances and tree[way[-1]][1] != NOWHERE:
            way.append(tree[way[-1]][1])
        return way

    ways = []
    for node in nodes:
        way = [*reversed(way_to_known(node, from_source)), *way_to_known(node, to_goal)[1:]]
        near, far = distances.get(way[0], np.nan), distances.get(way[-1], np.nan)
        if near < far and len(set(way)) == len(way):
            distances |= zip(way, np.linspace(near, far, len(way)).tolist(), strict=True)
            ways.append(way)
    return distances, ways[0] if ways else []
