"""Passenger delay: its total, and the penalties that trains get for it.

A train is penalised as soon as it is plain that it has made a passenger later: when it leaves without them, brings them
too late for a change, or delivers them. Each penalty is for what has not been charged yet, so they add up to the total.
"""

from emurail.laws.arrays import Record, Records
from emurail.laws.jit import lean, subroutine
from emurail.laws.rail.kernel.array_bundles import PassengerView
from emurail.laws.rail.kernel.passenger_records import GroupState
from emurail.laws.rail.kernel.records import NOWHERE


@lean
def _penalise(view: PassengerView, train: Record, group: Record, delay: int) -> None:
    penalty = view.rules[0].passenger_delay * (delay - group.charged) * group.count
    train.reward -= penalty
    train.score -= penalty


@lean
def charge(view: PassengerView, handle: int, group: Record, delay: int) -> None:
    """Penalise a train, or NOWHERE for none, for a group's being expected to arrive so many ticks late."""
    if handle != NOWHERE:
        _penalise(view, view.trains[handle], group, delay)
        group.charged = delay


@subroutine
def charge_travellers(view: PassengerView, trains: Records, tick: int) -> None:
    """Settle, in `trains`, the delay of those who are still travelling as a run ends. Their train pays for each."""
    for group in view.groups[: view.tallies[0].groups]:
        if group.state <= GroupState.RIDING and group.stop != NOWHERE:
            _penalise(view, trains[view.stop_times[group.stop].train], group, max(0, tick - group.planned))
