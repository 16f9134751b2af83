"""Connections: when trains can be expected at their stops, and which changes will be missed unless a train waits.

The times are the earliest possible. They allow for breakdowns and for late trains' turnarounds, not for other trains.
"""

import math

from emurail.laws.arrays import NEVER, Record, Records
from emurail.laws.jit import lean, subroutine
from emurail.laws.rail.kernel.array_bundles import PassengerView
from emurail.laws.rail.kernel.journeys import has_left, loss_by_missing, planned_change
from emurail.laws.rail.kernel.passenger_records import MOST_RIDES, Decision, boarded_by
from emurail.laws.rail.kernel.records import METRE, NOWHERE, UNREACHABLE, is_on_map


@lean
def _ticks_to_stop(view: PassengerView, train: Record, leg: Record) -> int:
    """The fewest ticks in which a train that is under way can come to the end of a leg."""
    distance = view.distances[leg.goal, train.place]
    if distance == UNREACHABLE:
        return NEVER // 4
    if not view.rules[0].is_described:
        return int(max(1, math.ceil((distance - train.progress / train.unit) * train.unit / train.top_speed)))
    block = view.blocks[train.place]
    covered = block.cost * min(1.0, train.progress / (block.length * METRE)) if block.length else 0.0
    return int(max(1, math.ceil((distance - covered) * leg.pace)))


@subroutine
def expected_times(view: PassengerView, stop: int) -> tuple[int, int]:
    """The earliest arrival and departure at a stop time that its train has not left."""
    if view.stop_times[stop].is_later:
        return view.stop_times[stop].arrival, view.stop_times[stop].departure
    handle = view.stop_times[stop].train
    while view.trains[handle].awaits_train:  # The stop times of the trip that forms it come just before its own.
        handle = view.stop_times[view.loads[handle].start - 1].train
    train, load, tick = view.trains[handle], view.loads[handle], view.episodes[0].tick
    first, free = min(load.stop, load.target), max(tick, train.broken_until - 1, train.held_until - 1)
    own = view.stop_times[first]
    if load.is_open or own.leg == NOWHERE or not is_on_map(train):
        arrival, departure = min(tick, train.entered), max(free, own.departure)
    else:
        arrival = free + _ticks_to_stop(view, train, view.legs[own.leg])
        departure = max(arrival + own.dwell, own.departure)
    for later in view.stop_times[first + 1 : stop + 1]:
        arrival = departure + later.run
        departure = max(arrival + later.dwell, later.departure)
    return arrival, departure


@lean
def _has_arrived(view: PassengerView, stop: int) -> bool:
    """Whether the passengers for a stop time have alighted, or never will."""
    own = view.stop_times[stop]
    is_there = view.loads[own.train].stop == stop and view.loads[own.train].is_open
    return has_left(view, stop) or bool(is_there)


@lean
def _is_walking(view: PassengerView, group: Record, stop: int, departure: int) -> bool:
    """Whether a group has alighted to change to a stop time, and cannot board by the tick `departure`."""
    return bool(group.stop == stop and group.is_changing and group.ready > departure)


@subroutine
def awaits_connection(view: PassengerView, stop: int) -> bool:
    """Whether a train that keeps its connections at a stop time has to stand for another tick."""
    own, tick = view.stop_times[stop], view.episodes[0].tick
    for connection in view.connections[own.first_connection : own.end_connection]:
        if tick < own.departure + connection.wait and not _has_arrived(view, connection.feeder):
            return True
    index = view.stations[own.station].first + 0 if tick < own.departure + own.wait else NOWHERE
    while index != NOWHERE and not _is_walking(view, view.groups[index], stop, tick):
        index = view.groups[index].next + 0
    return index != NOWHERE


@lean
def _begin_risk(view: PassengerView, risk: Record, stop: int, departure: int, wait: int) -> None:
    own, load = view.stop_times[stop], view.loads[view.stop_times[stop].train]
    risk.train, risk.station, risk.stop, risk.feeder, risk.feeder_stop = own.train, own.station, stop, NOWHERE, NOWHERE
    risk.decision = load.decision if load.decided_stop == stop else Decision.NONE.value
    risk.passengers, risk.lost, risk.boarding = 0, 0, 0
    risk.departure, risk.ready, risk.latest = departure, 0, own.departure + wait


@lean
def _count_group(view: PassengerView, risk: Record, group: Record, ready: int) -> None:
    risk.passengers += group.count
    risk.lost += group.count * loss_by_missing(view, risk.stop, group.destination, ready)
    train, load = view.trains[risk.train], view.loads[risk.train]
    if is_on_map(train) or train.awaits_train or risk.stop != load.start:  # One that appears takes no time over them.
        room = load.capacity - (load.aboard if load.is_open and load.stop == risk.stop else 0)
        risk.boarding = boarded_by(min(risk.passengers, room) * load.boarding)


@subroutine
def list_risks_at(view: PassengerView, stop: int, out: Records) -> int:
    """Write a `RISK` for each endangered connection to one stop time, while `out` has room. Returns how many.

    There is one for each feeder that is still to come, and one for all who are on their way from one that has.
    """
    own, count = view.stop_times[stop], 0
    if not own.wait or own.is_later or has_left(view, stop) or not len(out):
        return 0
    station, departure = view.stations[own.station], expected_times(view, stop)[1]
    risk, index = out[0], station.first + 0
    _begin_risk(view, risk, stop, departure, own.wait)
    while index != NOWHERE:
        group = view.groups[index]
        if _is_walking(view, group, stop, departure):
            last_ride = group.rides[min(group.ride_count, MOST_RIDES) - 1]
            risk.feeder = NOWHERE if last_ride == NOWHERE else view.stop_times[last_ride].train
            risk.ready, count = max(risk.ready, group.ready), 1
            _count_group(view, risk, group, group.ready)
        index = group.next + 0
    for connection in view.connections[own.first_connection : own.end_connection]:
        if count < len(out) and not _has_arrived(view, connection.feeder):
            _begin_risk(view, out[count], stop, departure, connection.wait)
            count += _weigh_feeder(view, out[count], connection.feeder)
    return count


@lean
def _weigh_feeder(view: PassengerView, risk: Record, feeder: int) -> bool:
    """Fill in a risk for the passengers on a train that is still to come. Returns whether they would be too late."""
    risk.feeder, risk.feeder_stop = view.stop_times[feeder].train, feeder
    risk.ready = expected_times(view, feeder)[0] + view.stations[risk.station].transfer
    index = view.loads[risk.feeder].first + 0 if risk.ready > risk.departure else NOWHERE
    while index != NOWHERE:
        group = view.groups[index]
        is_changing = group.stop == feeder and group.destination != risk.station
        if is_changing and planned_change(view, feeder, group.destination) == risk.stop:
            _count_group(view, risk, group, risk.ready)
        index = group.next + 0
    return bool(risk.ready > risk.departure)


@subroutine
def list_risks(view: PassengerView, until: int, out: Records) -> int:
    """Like `list_risks_at`, for all stop times whose booked departure is no later than the tick `until`."""
    count = 0
    for load in view.loads:
        for stop in range(load.stop, load.target):
            if view.stop_times[stop].departure > until:
                break
            count += list_risks_at(view, stop, out[count:])
    return count
