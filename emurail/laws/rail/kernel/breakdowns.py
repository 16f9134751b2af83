"""Drawing a breakdown, breaking, and repairing."""

import numpy as np

from emurail.laws.compiling import compiled
from emurail.laws.rail.kernel.records import Integers, Records


@compiled
def _scramble(bits: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@compiled
def draw_breakdown(luck: int, tick: int, chance: float, shortest: int, longest: int) -> int:
    """For how long a train breaks down at this tick: mostly 0. It depends on nothing but the arguments."""
    bits = _scramble(np.uint64(luck) + np.uint64(tick) * np.uint64(0x9E3779B97F4A7C15))
    if (bits >> np.uint64(11)) * 2.0**-53 >= chance:
        return 0
    return shortest + int(np.int64(_scramble(bits) % np.uint64(longest - shortest + 1)))


@compiled
def draw_breakdowns(lucks: Integers, first: int, chance: float, shortest: int, longest: int, out: Integers) -> None:
    """Fill `out[tick - first, handle]` with the draws."""
    for row in range(len(out)):
        for handle in range(len(lucks)):
            out[row, handle] = draw_breakdown(lucks[handle], first + row, chance, shortest, longest)


@compiled
def break_train(trains: Records, handle: int, tick: int, duration: int) -> bool:
    """A breakdown that strikes a broken train is lost."""
    if trains[handle].broken_until:
        return False
    trains[handle].broken_until = tick + duration
    return True


@compiled
def repair_train(trains: Records, handle: int) -> None:
    trains[handle].broken_until = 0
