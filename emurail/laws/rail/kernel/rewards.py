"""Flatland's default rewards: a term for the journey, and one for each stop."""

import math

import numpy as np
from numpy.typing import NDArray

from emurail.laws.arrays import NEVER, Floats, Integers, Record, Records
from emurail.laws.jit import compiled, lean
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, TrainState, viewpoint
from emurail.laws.rail.kernel.stops import call_at, counts_for


@lean
def _visit_term(late: int, early: int, rules: Record) -> float:
    return float(-rules.stop_late * late - rules.stop_early * early)


@lean
def close_visit(train: Record, leg: Record, calls: Records, rules: Record, tick: int) -> None:
    """Record a train's visit as it leaves a leg's stop, if that is its most punctual visit there so far."""
    index = call_at(leg, calls, train.place)
    if index == NOWHERE:
        return
    call = calls[index]
    late, early = max(0, train.entered - leg.deadline), max(0, leg.departure - tick)
    if not call.visited or _visit_term(late, early, rules) > _visit_term(call.late, call.early, rules):
        call.visited, call.late, call.early = True, late, early


@lean
def _stop_terms(train: Record, legs: Records, calls: Records, rules: Record) -> float:
    """The sum of a journey's penalties for stops that were missed, reached late or left early."""
    total = 0.0
    for index in range(train.first_leg, train.last_leg):
        leg, best = legs[index], -np.inf
        for call in calls[leg.first_call : leg.end_call]:
            if call.served and call.visited:
                best = max(best, _visit_term(call.late, call.early, rules))
            if call.served and call.place == train.place and counts_for(train, legs, index):
                best = max(best, _visit_term(max(0, train.entered - leg.deadline), 0, rules))
        total += -rules.stop_missed if best == -np.inf else best
    return total


@lean
def arrival_reward(train: Record, legs: Records, calls: Records, rules: Record, tick: int) -> float:
    """The reward for arriving at this tick: the penalties for lateness and for the stops."""
    target = legs[train.last_leg]
    return float(target.weight * (min(0, target.deadline - tick) + _stop_terms(train, legs, calls, rules)))


@lean
def travel_time(cells: int, speed: int, unit: int) -> int:
    """`cells * unit / speed`, rounded up. The product may not fit in 64 bits, so it is divided as it is built."""
    whole, rest = unit // speed, unit % speed
    ticks, remainder = 0, 0
    for bit in range(31, -1, -1):
        digit = cells >> bit & 1
        remainder = 2 * remainder + digit * rest
        ticks = 2 * ticks + digit * whole + remainder // speed
        remainder %= speed
    return ticks + (remainder > 0)


@lean
def time_to_target(train: Record, legs: Records, distances: Integers) -> int:
    """The ticks that a train needs for its shortest route, as Flatland counts them: 0 if there is none."""
    distance = distances[legs[train.last_leg].goal, viewpoint(train)]
    if distance == UNREACHABLE:
        return 0
    pace = legs[train.last_leg].pace  # Only described lines have one.
    return math.ceil(distance * pace) if pace else travel_time(distance + 1, train.top_speed, train.unit)


@lean
def closing_reward(
    train: Record, legs: Records, calls: Records, distances: Integers, rules: Record, tick: int
) -> float:
    """What a train would get if the episode ended with this tick: nothing, if it has arrived."""
    if train.state == TrainState.DONE:
        return 0.0
    deadline, time = legs[train.last_leg].deadline, time_to_target(train, legs, distances)
    if deadline == NEVER:  # Then it is due by the end of the episode. With no route left, it loses the whole episode.
        deadline, time = tick, time or tick
    if train.place == NOWHERE:
        journey = -rules.cancellation * (time + rules.cancellation_buffer)
        if rules.is_described:  # Staying away must never be cheaper than running late.
            journey = min(journey, float(deadline - tick - time))
    else:
        journey = min(-rules.not_reached, float(deadline - tick - time))
    return float(legs[train.last_leg].weight * (journey + _stop_terms(train, legs, calls, rules)))


@compiled
def closing_rewards(
    trains: Records, legs: Records, calls: Records, distances: Integers, rules: Records, tick: int
) -> NDArray[np.float64]:
    rewards = np.zeros(len(trains))
    for handle in range(len(trains)):
        rewards[handle] = closing_reward(trains[handle], legs, calls, distances, rules[0], tick)
    return rewards


@lean
def normalized_reward(totals: Floats, limit: int) -> float:
    """Flatland's normalised reward, from 0 to 1, given each train's total reward and the step limit."""
    lost = 0.0
    for total in totals:
        lost += min(max(total, -limit), 0)
    return 1 + lost / (limit * max(len(totals), 1))
