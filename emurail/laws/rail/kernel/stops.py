"""Calling at stops: when a halt counts as a call, and when the train may go on."""

from emurail.laws.arrays import Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.records import NOWHERE, at


@lean
def call_at(leg: Record, calls: Records, place: int) -> int:
    """Return the index in `calls` of this leg's stop at `place`, or NOWHERE."""
    for call in range(leg.first_call, leg.end_call):
        if at(calls, call).place == place:
            return call
    return NOWHERE


@lean
def counts_for(train: Record, legs: Records, leg: int) -> bool:
    """Whether a visit to a leg's stop would now count for that leg, and not for another call at the same station."""
    is_too_soon = legs[leg].repeats > 0 and train.leg <= leg - legs[leg].repeats
    is_over = legs[leg].is_repeated and train.leg > leg
    return not (is_too_soon or is_over)


@lean
def is_served(leg: Record, calls: Records) -> bool:
    """Return whether a train has halted at the stop that ends a leg. `leg` is a record of `Panel.legs`."""
    served = False
    for call in range(leg.first_call, leg.end_call):
        served |= at(calls, call).served
    return served


@lean
def halt_ticks(leg: Record) -> int:
    """Return how many ticks a train has to stand at a leg's stop: its dwell time, and at least 1."""
    return int(max(1, leg.dwell))


@lean
def may_leave(leg: Record, calls: Records, tick: int) -> bool:
    """Whether a train can leave a leg's stop in this tick without missing the call or being early."""
    return bool(leg.departure <= tick and is_served(leg, calls))


@lean
def serve_stops(train: Record, legs: Records, calls: Records, tick: int) -> None:
    """Make the calls, if any, at the place where a train stands, and hold it for their dwell time."""
    for leg in range(train.first_leg, train.last_leg):
        call = call_at(legs[leg], calls, train.place)
        if call != NOWHERE and not calls[call].served and counts_for(train, legs, leg):
            if not is_served(legs[leg], calls):
                train.has_called = True
            calls[call].served, train.held_until = True, max(train.held_until, tick + legs[leg].dwell)
