"""Drawing a breakdown, breaking, and repairing."""

import numpy as np

from emurail.laws.compiling import lean
from emurail.laws.rail.kernel.records import Integers, Record, Records


@lean
def scramble(bits: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@lean
def draw_breakdown(luck: int, train_id: int, tick: int, law: Record) -> int:
    """For how long a train breaks down at this tick: mostly 0. It depends on nothing but the arguments."""
    key = np.uint64(luck) + np.uint64(train_id) * np.uint64(0xD1B54A32D192ED03)
    bits = scramble(key + np.uint64(tick) * np.uint64(0x9E3779B97F4A7C15))
    if np.int64(bits >> np.uint64(11)) >= law.odds:
        return 0
    return int(law.shortest + np.int64(scramble(bits) % np.uint64(law.longest - law.shortest + 1)))


@lean
def draw_breakdowns(luck: int, train_ids: Integers, first: int, law: Records, out: Integers) -> None:
    """Fill `out[tick - first, handle]` with the draws."""
    for row in range(len(out)):
        for handle in range(len(train_ids)):
            out[row, handle] = draw_breakdown(luck, train_ids[handle], first + row, law[0])


@lean
def break_train(trains: Records, handle: int, tick: int, duration: int) -> bool:
    """A breakdown that strikes a broken train is lost."""
    if trains[handle].broken_until > tick:
        return False
    trains[handle].broken_until = tick + duration
    return True


@lean
def repair_train(trains: Records, handle: int) -> None:
    trains[handle].broken_until = 0


@lean
def repair_if_due(trains: Records, handle: int, tick: int) -> None:
    """For those who have no queue for the repair to wait in."""
    if trains[handle].broken_until == tick:
        repair_train(trains, handle)


@lean
def downtime(train: Record, tick: int) -> int:
    """For how many of the ticks after this one a train will be broken."""
    return int(max(0, train.broken_until - tick - 1))
