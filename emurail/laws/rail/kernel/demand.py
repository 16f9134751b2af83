"""Demand: which passengers come to their stations in a tick.

A flow is a Poisson process. Its draws depend only on the seed, the flow and the tick.
"""

import numpy as np

from emurail.laws.arrays import Record, Records, draw_bits, scramble
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import PassengerView
from emurail.world.clock import DAY

MOST_IN_A_DRAW = 200  # Far beyond chance. It ends the sum where rounding keeps that below 1.


@lean
def draw_passengers(key: int, flow: Record, tick: int) -> int:
    """Draw how many passengers a flow brings in a tick, by inverting the Poisson distribution."""
    bits, parts, count = draw_bits(key, flow.id, tick), flow.draws, 0
    for _ in range(parts):
        drawn, chance, found = np.int64(bits >> np.uint64(11)) / 2.0**53, flow.chance_of_none, 0
        while drawn >= chance and found < MOST_IN_A_DRAW:
            drawn, found = drawn - chance, found + 1
            chance *= flow.rate / parts / found
        count, bits = count + found, scramble(bits + np.uint64(1))
    return count


@lean
def groups_between(view: PassengerView, first: int, last: int) -> range:
    """The indices in `demand` of the groups that come from one tick up to another."""
    flows = view.tallies[0].flows
    groups = view.demand[flows : view.tallies[0].demand]
    return range(flows + _count_before(groups, first), flows + _count_before(groups, last + 1))


@lean
def _count_before(demand: Records, tick: int) -> int:
    low, high = 0, len(demand)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if demand[middle].first < tick else (low, middle)
    return low


@lean
def days_between(view: PassengerView, first: int, last: int) -> range:
    """The days whose demand may come from one tick up to another. Unless demand repeats daily, there is only day 0."""
    seconds = view.rules[0].daily_tick
    if not seconds:
        return range(0, 1)
    return range(max(0, (first - view.tallies[0].last_demand - 1) * seconds // DAY), last * seconds // DAY + 1)


@lean
def start_of_day(view: PassengerView, day: int) -> int:
    """The ticks by which a day's demand comes later than that of day 0."""
    return int(-(-day * DAY // view.rules[0].daily_tick)) if day else 0
