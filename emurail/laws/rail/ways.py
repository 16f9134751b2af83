"""The track as the tree observation walks it."""

import numpy as np

from emurail.laws.arrays import Records
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.kernel.trees import OFF_THE_TRACK, WAY
from emurail.laws.rail.tiles import CROSSING
from emurail.laws.rail.track import GridLayout


def ways_of(track: GridLayout) -> Records:
    """A `WAY` for each place."""
    index = np.arange(len(track.network.places))
    beyond = np.where(track.has_exit & (track.exits == NOWHERE), OFF_THE_TRACK, track.exits)
    lone = track.has_exit.sum(axis=1) == 1
    transitions = track.has_exit.reshape(-1, 16).sum(axis=1).repeat(4)

    ways = np.zeros(len(index), WAY)
    sides = (index[:, None] + np.arange(-1, 3)) % 4
    branches = np.argsort(~np.take_along_axis(track.has_exit, sides, axis=1), kind="stable")
    ways["starts"] = np.take_along_axis(beyond, np.take_along_axis(sides, branches, axis=1), axis=1)
    ways["branches"], ways["exits"] = np.where(lone[:, None], 1, branches), track.has_exit.sum(axis=1)
    ways["forks"] = ~lone | (transitions == 1)
    is_unusable = lone & (transitions > 2) & (track.codes != CROSSING).repeat(4)

    # Each round doubles the steps. After more than there are places, a walk is at its end, which is the last index,
    # or is going round a loop.
    onward = ways["starts"][:, 0]
    reached = np.append(np.where(ways["forks"] | (onward < 0), len(index), onward), len(index))
    to_unusable = np.append(np.where(is_unusable, 1, np.inf), np.inf)
    for doubling in range(len(index).bit_length()):
        to_unusable, reached = np.minimum(to_unusable, 2**doubling + to_unusable[reached]), reached[reached]
    ways["to_unusable"] = to_unusable[:-1]
    ways["on_loop"][reached[reached < len(index)]] = True
    return ways
