"""The bundles of arrays that the kernel's functions are given."""

from typing import NamedTuple

from emurail.laws.arrays import Integers, Records
from emurail.laws.jit import lean

TRAFFIC = ("trains", "bodies", "calls", "resources", "restrictions", "failed_until", "starts")
PASSENGERS = ("tallies", "loads", "stations", "groups")
BY_WORLD = ("episodes", *TRAFFIC, *PASSENGERS)


class Railways(NamedTuple):
    """The state of a batch of railways. A world that is run or served is a batch of one.

    The arrays in `BY_WORLD` change, and have a row for each world. The others have a row for each map. Rows are padded
    to the largest.
    """

    episodes: Records
    trains: Records
    bodies: Records  # By handle. Empty if no train has a length.
    calls: Records
    resources: Records
    restrictions: Records  # By resource. Empty on a drawn map without works.
    failed_until: Integers  # By cell: the tick of its repair, or 0. Empty if no track in the batch can fail.
    starts: Records  # By place. Empty unless the railway is routed, as are `operations`, `uses` and `costs`.
    legs: Records
    cells: Records
    places: Records
    distances: Integers  # [goal, place]
    destinations: Integers  # [destination, place]: the distances to where dispatchers have sent trains.
    rules: Records
    blocks: Records  # By place. Empty on a drawn map, as is `exits`.
    exits: Integers
    operations: Records  # By place.
    uses: Records
    costs: Records
    works: Records
    incidents: Records
    train_ids: Integers
    # The rest are empty without passengers and connections. See `passenger_records`.
    tallies: Records
    loads: Records
    stations: Records
    groups: Records
    stop_times: Records
    departures: Integers
    journeys: Records
    demand: Records
    connections: Records


class RailwayView(NamedTuple):
    """The rows of `Railways` that belong to one world."""

    episodes: Records  # One record, as is `rules`. Numba cannot return a bare record in a tuple.
    trains: Records
    calls: Records
    resources: Records
    legs: Records
    cells: Records
    places: Records
    distances: Integers
    destinations: Integers
    rules: Records
    restrictions: Records
    blocks: Records
    exits: Integers
    starts: Records
    operations: Records
    uses: Records
    costs: Records
    bodies: Records


class PassengerView(NamedTuple):
    """The rows of `Railways` that the passengers of one world need."""

    episodes: Records  # One record, as are `rules` and `tallies`.
    rules: Records
    trains: Records
    calls: Records
    legs: Records
    blocks: Records
    distances: Integers
    tallies: Records
    loads: Records  # By handle.
    stations: Records
    groups: Records
    stop_times: Records
    departures: Integers  # The stop times at which passengers can board, by station and then by time.
    journeys: Records  # [destination, stop time]
    demand: Records
    connections: Records


class Workspace(NamedTuple):
    """Scratch arrays for one thread, since the kernel allocates nothing."""

    every_handle: Integers  # 0, 1, 2 and so on.
    handles: Integers  # Of the trains that a tick has to look at.
    lists: Integers  # Three more lists of handles.
    routes: Integers  # Two routes, and a row of flags that are all 0 between calls.
    events: Records  # What the last tick did. Empty where nobody reads them.
    requests: Integers  # On a routed railway: a count, and the operations that controllers have asked for, in order.


@lean
def view_of(railways: Railways, world: int) -> RailwayView:
    """One world of a batch."""
    episode = railways.episodes[world]
    map_index = episode.map
    return RailwayView(
        railways.episodes[world : world + 1],
        railways.trains[world, : episode.trains],
        railways.calls[world],
        railways.resources[world],
        railways.legs[map_index],
        railways.cells[map_index],
        railways.places[map_index],
        railways.distances[map_index],
        railways.destinations[map_index],
        railways.rules[map_index],
        railways.restrictions[world],
        railways.blocks[map_index],
        railways.exits[map_index],
        railways.starts[world],
        railways.operations[map_index],
        railways.uses[map_index],
        railways.costs[map_index],
        railways.bodies[world],
    )


@lean
def has_passengers(railways: Railways, world: int) -> bool:
    """Whether a world has demand or connections."""
    return bool(railways.tallies.shape[1] and railways.tallies[world, 0].is_used)


@lean
def passenger_view_of(railways: Railways, world: int) -> PassengerView:
    """The passengers of one world of a batch."""
    episode = railways.episodes[world]
    map_index = episode.map
    return PassengerView(
        railways.episodes[world : world + 1],
        railways.rules[map_index],
        railways.trains[world, : episode.trains],
        railways.calls[world],
        railways.legs[map_index],
        railways.blocks[map_index],
        railways.distances[map_index],
        railways.tallies[world],
        railways.loads[world, : episode.trains],
        railways.stations[world],
        railways.groups[world],
        railways.stop_times[map_index],
        railways.departures[map_index],
        railways.journeys[map_index],
        railways.demand[map_index],
        railways.connections[map_index],
    )
