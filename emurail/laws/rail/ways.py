"""The track as the tree observation walks it."""

import numpy as np

from emurail.laws.rail.kernel.records import NOWHERE, Records
from emurail.laws.rail.kernel.trees import OFF_THE_TRACK, WAY
from emurail.laws.rail.tiles import CROSSING
from emurail.laws.rail.track import Track


def ways_of(track: Track) -> Records:
    """A `WAY` for each place."""
    index = np.arange(len(track.places))
    beyond = np.where(track.has_exit & (track.exits == NOWHERE), OFF_THE_TRACK, track.exits)
    lone = track.has_exit.sum(axis=1) == 1
    transitions = track.has_exit.reshape(-1, 16).sum(axis=1).repeat(4)

    ways = np.zeros(len(index), WAY)
    ways["branches"] = beyond[index[:, None], (index[:, None] + np.arange(-1, 3)) % 4]
    ways["branches"][lone] = NOWHERE
    ways["branches"][lone, 1] = beyond[index, track.has_exit.argmax(axis=1)][lone]
    ways["forks"] = ~lone | (transitions == 1)
    ways["unusable"] = lone & (transitions > 2) & (track.codes != CROSSING).repeat(4)

    # After more steps than there are places, a walk has ended, at the last index, or is going round a loop.
    onward = ways["branches"][:, 1]
    reached = np.append(np.where(ways["forks"] | (onward < 0), len(index), onward), len(index))
    for _ in range(len(index).bit_length()):
        reached = reached[reached]
    ways["on_loop"][reached[reached < len(index)]] = True
    return ways
