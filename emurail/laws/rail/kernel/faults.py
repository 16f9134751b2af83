"""Breakdowns of trains and failures of track: drawing them at random, their start, and their repair.

The scheduler's queued actions call the small functions here. A batch has no queue, and calls them by `apply_faults`.
"""

import numpy as np

from emurail.laws.arrays import Integers, Record, Records, draw_bits, scramble
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import RailwayView
from emurail.laws.rail.kernel.records import NOWHERE, TrainState, is_on_map
from emurail.laws.rail.kernel.stops import call_at


@lean
def draw_fault(key: int, part_id: int, tick: int, rate: Record) -> int:
    """Draw the length of the fault that starts at this tick for a train or a cell, or 0 if none does.

    The result depends only on the arguments.
    """
    bits = draw_bits(key, part_id, tick)
    if not _is_hit(bits, rate.odds):
        return 0
    return int(rate.shortest + np.int64(scramble(bits) % np.uint64(rate.longest - rate.shortest + 1)))


@lean
def _is_hit(bits: np.uint64, odds: int) -> bool:
    return bool(np.int64(bits >> np.uint64(11)) < odds)


@lean
def _draw_departure_delay(key: int, train_id: int, tick: int, rules: Record) -> int:
    """`key` is that of the breakdowns, so it is inverted to get other draws."""
    return draw_fault(~key, train_id, tick, rules.departure_delays) if tick >= rules.first_departure_delay else 0


@lean
def draw_breakdowns(key: int, train_ids: Integers, first: int, rules: Records, out: Integers) -> None:
    """Fill `out[0, tick - first, handle]` with the draws for breakdowns, and `out[1]` with those for delays."""
    for row in range(out.shape[1]):
        for handle in range(len(train_ids)):
            out[0, row, handle] = draw_fault(key, train_ids[handle], first + row, rules[0].breakdowns)
            out[1, row, handle] = _draw_departure_delay(key, train_ids[handle], first + row, rules[0])


@lean
def _draw_failure(key: int, cell: Record, tick: int, rules: Record) -> int:
    return draw_fault(key, cell.id, tick, rules.switch_failures if cell.has_switch else rules.failures)


@lean
def draw_failures(key: int, cells: Records, first: int, rules: Records, out: Integers) -> None:
    """Fill `out[tick - first, cell]` with the draws for the track."""
    for row in range(len(out)):
        for cell in range(len(cells)):
            out[row, cell] = _draw_failure(key, cells[cell], first + row, rules[0])


@lean
def can_break_at_random(trains: Records, handle: int, rules: Records) -> bool:
    """Whether a drawn breakdown applies. On described lines a trip has no train until it is on the line."""
    return bool(is_on_map(trains[handle]) or not rules[0].is_described)


@lean
def can_be_delayed(trains: Records, handle: int, legs: Records, calls: Records) -> bool:
    """Whether a drawn departure delay applies: the train has stopped at its start, or at one of its stops."""
    train = trains[handle]
    is_at_stop = train.place == train.start
    for leg in range(train.first_leg, train.last_leg):
        is_at_stop |= call_at(legs[leg], calls, train.place) != NOWHERE
    return bool(is_at_stop and train.state == TrainState.STOPPED)


@lean
def break_train(trains: Records, handle: int, tick: int, duration: int) -> bool:
    """Break a train down, unless it is broken already. Returns whether it broke down."""
    if trains[handle].broken_until > tick:
        return False
    trains[handle].broken_until = tick + duration
    return True


@lean
def repair_train(trains: Records, handle: int) -> None:
    """End a train's breakdown, if it has one."""
    trains[handle].broken_until = 0


@lean
def repair_if_due(trains: Records, handle: int, tick: int) -> None:
    """End a train's breakdown if its time is up."""
    if trains[handle].broken_until == tick:
        repair_train(trains, handle)


@lean
def downtime(train: Record, tick: int) -> int:
    """For how many of the ticks after this one a train will be broken."""
    return int(max(0, train.broken_until - tick - 1))


@lean
def set_failure(view: RailwayView, failed_until: Integers, cell: int, until: int) -> None:
    """Close a cell until the tick of its repair. With 0, open it, unless an attribute keeps it closed."""
    failed_until[cell] = until
    for place in range(view.cells[cell].first_place, view.cells[cell].end_place):
        resource = view.resources[view.places[place].resource]
        resource.closed = resource.barred or until > 0


@lean
def fail_track(view: RailwayView, failed_until: Integers, cell: int, tick: int, duration: int) -> bool:
    """Make a cell fail, unless it has failed already. Returns whether it failed."""
    if failed_until[cell] > tick:
        return False
    set_failure(view, failed_until, cell, tick + duration)
    return True


@lean
def apply_faults(view: RailwayView, failed_until: Integers, incidents: Records, train_ids: Integers) -> bool:
    """Apply this tick's scheduled faults and repairs, then the random faults, and repair the track that is due.

    Returns False only if no train has been affected but those that stand on the map.
    """
    episode, trains, rules, tick = view.episodes[0], view.trains, view.rules[0], view.episodes[0].tick
    has_incidents = incidents[episode.incident].tick <= tick
    while incidents[episode.incident].tick <= tick:
        _apply_incident(view, failed_until, incidents[episode.incident])
        episode.incident += 1

    has_breakdowns = _is_any_drawn(episode.breakdown_key, train_ids[: len(trains)], tick, rules.breakdowns.odds)
    if has_breakdowns:
        for handle in range(len(trains)):
            duration = draw_fault(episode.breakdown_key, train_ids[handle], tick, rules.breakdowns)
            if duration and can_break_at_random(trains, handle, view.rules):
                break_train(trains, handle, tick, duration)

    for handle in range(len(trains) if rules.departure_delays.odds else 0):
        duration = _draw_departure_delay(episode.breakdown_key, train_ids[handle], tick, rules)
        if duration and can_be_delayed(trains, handle, view.legs, view.calls):
            break_train(trains, handle, tick, duration)

    is_random = rules.failures.odds or rules.switch_failures.odds
    for cell in range(min(episode.cells, len(failed_until))):
        duration = _draw_failure(episode.failure_key, view.cells[cell], tick, rules) if is_random else 0
        if duration:
            fail_track(view, failed_until, cell, tick, duration)
        if failed_until[cell] == tick:
            set_failure(view, failed_until, cell, 0)
    return bool(has_incidents or has_breakdowns)


@lean
def _is_any_drawn(key: int, part_ids: Integers, tick: int, odds: int) -> bool:
    """Whether `draw_fault` gives any of these parts a fault. This loop has no branch, so it runs on vectors."""
    hits = 0
    for index in range(len(part_ids) if odds else 0):
        hits += _is_hit(draw_bits(key, part_ids[index], tick), odds)
    return hits > 0


@lean
def _apply_incident(view: RailwayView, failed_until: Integers, incident: Record) -> None:
    if incident.is_track and incident.duration:
        fail_track(view, failed_until, incident.subject, view.episodes[0].tick, incident.duration)
    elif incident.is_track:
        set_failure(view, failed_until, incident.subject, 0)
    elif incident.duration:
        break_train(view.trains, incident.subject, view.episodes[0].tick, incident.duration)
    else:
        repair_train(view.trains, incident.subject)
