"""Automatic route setting on described lines: which track or platform a train takes next."""

from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import RailwayView
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, is_on_map, viewpoint

# How good an exit is, best first. One that is occupied counts 1 more, and a platform that is too short 3 more.
USUAL, UNUSUAL, TOO_SHORT, CLOSED = 0, 2, 3, 7


@lean
def is_calling(train: Record, legs: Records, blocks: Records) -> bool:
    """Whether a train is at a platform of one of its stops."""
    if not is_on_map(train) or train.leg == train.last_leg:
        return False
    return bool(blocks[train.place].is_platform and blocks[train.place].station == legs[train.leg].station)


@lean
def running_leg(train: Record, legs: Records, blocks: Records) -> int:
    """Return the leg along which a train on described lines goes on. At a stop, that is the one after `train.leg`."""
    return int(train.leg + is_calling(train, legs, blocks))


@lean
def is_too_short(block: Record, leg: Record) -> bool:
    """Return whether a place is a platform that cannot hold the whole of the train that runs a leg."""
    return bool(block.is_platform and block.room < leg.train_length)


@lean
def is_closed_ahead(view: RailwayView, place: int) -> bool:
    """Whether a platform is closed, or any block from this one to the end of its line."""
    while True:
        resource, is_platform = view.places[place].resource, view.blocks[place].is_platform
        if view.resources[resource].closed or view.restrictions[resource].closed_since != NOWHERE:
            return True
        place = view.places[place].forward
        if is_platform or view.blocks[place].is_platform:
            return False


@lean
def least_distance(view: RailwayView, place: int, distances: Integers) -> int:
    """The distance to a goal from the best of a place's exits, leaving out the other direction's tracks."""
    least = UNREACHABLE
    for after in view.exits[view.blocks[place].first_exit : view.blocks[place].end_exit]:
        if not view.places[after].no_entry:
            least = min(least, distances[after])
    return least


@lean
def best_exit(view: RailwayView, train: Record, distances: Integers) -> int:
    """The number of the exit by which a train is routed to a goal, or NOWHERE if none leads there.

    Of the exits on a quickest route it prefers an open one, then one long enough, a usual one, and an empty one.
    """
    block, least = view.blocks[viewpoint(train)], least_distance(view, viewpoint(train), distances)
    best, best_rank = NOWHERE, CLOSED + 1
    for index in range(block.first_exit, block.end_exit):
        after = view.exits[index]
        if distances[after] == least and least != UNREACHABLE:
            rank = USUAL if index < block.unusual_exit else UNUSUAL
            rank += view.resources[view.places[after].resource].holder != NOWHERE
            rank += TOO_SHORT * is_too_short(view.blocks[after], view.legs[train.leg])
            if is_closed_ahead(view, after):
                rank = CLOSED
            if rank < best_rank:
                best, best_rank = index - block.first_exit, rank
    return best
