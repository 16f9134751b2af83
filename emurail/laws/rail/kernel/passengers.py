"""A tick of a railway's passengers: they come to their stations, alight, board, and plan again when they have to.

It follows the movement of the trains. Passengers board in the order in which they came to the station. They take the
train that they planned to, or one that comes before it and is as good.
"""

from emurail.laws.arrays import Record
from emurail.laws.jit import lean, subroutine
from emurail.laws.rail.kernel.array_bundles import PassengerView
from emurail.laws.rail.kernel.connections import awaits_connection
from emurail.laws.rail.kernel.demand import days_between, draw_passengers, groups_between, start_of_day
from emurail.laws.rail.kernel.journeys import (
    arrival_of,
    best_departure,
    booked_departure,
    expected_end,
    has_left,
    journey_from,
    loss_by_missing,
    planned_change,
)
from emurail.laws.rail.kernel.passenger_delay import charge
from emurail.laws.rail.kernel.passenger_records import MICROTICKS, MOST_RIDES, Decision, GroupState, boarded_by
from emurail.laws.rail.kernel.records import NOWHERE, TrainState, is_on_map
from emurail.laws.rail.kernel.route_setting import is_calling
from emurail.laws.rail.kernel.stops import call_at


@subroutine
def move_passengers(view: PassengerView) -> None:
    """Do the passengers' part of the tick that is under way."""
    tick, tally = view.episodes[0].tick, view.tallies[0]
    if tally.has_unplanned:
        tally.has_unplanned = False
        plan_again_for(view, NOWHERE)
    if tick > tally.counted_until:
        _bring_demand(view, 0 if tick == 1 else tick, tick)
    for handle in range(len(view.loads)):
        if view.trains[handle].state >= TrainState.MOVING and view.loads[handle].stop <= view.loads[handle].target:
            _follow_train(view, handle)
    for handle in range(len(view.loads)):
        train, load = view.trains[handle], view.loads[handle]
        if load.is_open:
            # On described lines, a train that has just come onto its platform set off in the last tick.
            has_appeared = load.stop == load.start and train.state == TrainState.MOVING and train.entered == tick
            boarded = _board(view, handle, tick - (view.rules[0].is_described and has_appeared))
            if not has_appeared:  # It stands for a train that was at the platform in good time.
                _lengthen_stop(view, handle, boarded, tick)
        is_kept = load.decision == Decision.KEEP and load.stop == load.decided_stop
        if is_kept and (load.is_open or not is_on_map(train)) and awaits_connection(view, load.stop):
            train.held_until = max(train.held_until, tick + 2)
    if _is_over(view):  # The run ends, so those who are still to come are counted now.
        _bring_demand(view, max(tick, tally.counted_until) + 1, tally.last_demand)
        tally.counted_until = tally.last_demand


@lean
def _is_over(view: PassengerView) -> bool:
    """Whether the last train has ended its journey, and no other will run."""
    for load in view.loads:
        if load.stop <= load.target:
            return False
    return not view.rules[0].repeats


@subroutine
def _bring_demand(view: PassengerView, first: int, last: int) -> None:
    """Add the groups that come from one tick up to another."""
    for day in days_between(view, first, last):
        shift = start_of_day(view, day)
        for index in groups_between(view, first - shift, last - shift):
            group = view.demand[index]
            _add_group(view, group, group.count, group.first + shift)
        for flow in view.demand[: view.tallies[0].flows]:
            if flow.first + shift >= last:
                break
            for tick in range(max(first, flow.first + shift + 1), min(last, flow.last + shift) + 1):
                count = draw_passengers(view.episodes[0].demand_key, flow, tick)
                if count:
                    _add_group(view, flow, count, tick)


@subroutine
def _add_group(view: PassengerView, demand: Record, count: int, tick: int) -> None:
    """Bring some passengers to their origin, and plan their journey."""
    tally = view.tallies[0]
    if tally.groups == len(view.groups):  # There is room for far more than chance can bring.
        return
    index, group = tally.groups, view.groups[tally.groups]
    tally.groups, tally.last_group, tally.passengers = index + 1, tally.last_group + 1, tally.passengers + count
    group.number, group.origin, group.destination, group.count = (
        tally.last_group,
        demand.origin,
        demand.destination,
        count,
    )
    group.start, group.ready, group.station, group.charged = tick, tick, demand.origin, 0
    group.ride_count, group.missed, group.is_changing, group.is_left_behind = 0, 0, False, False
    group.stop = booked_departure(view, group.origin, group.destination, tick)
    if group.stop == NOWHERE:  # The last train may be late.
        group.stop = best_departure(view, group.origin, group.destination, tick)
    if group.stop == NOWHERE:
        _leave_unserved(view, group)
        return
    group.planned = expected_end(view, group.stop, group.destination, tick)
    if not has_left(view, group.stop) or _plan_again(view, group, view.stop_times[group.stop].train):
        _wait(view, index)


@lean
def _leave_unserved(view: PassengerView, group: Record) -> None:
    group.state, group.planned, group.ready = GroupState.UNSERVED, NOWHERE, group.start
    view.tallies[0].stranded += group.count


@lean
def _never_had_a_journey(view: PassengerView, group: Record) -> bool:
    """Whether a group came after the last train was booked to leave, and that did not stay for it after all."""
    if view.rules[0].repeats or group.ride_count or group.charged or group.is_left_behind:
        return False
    return booked_departure(view, group.origin, group.destination, group.start) == NOWHERE


@lean
def _join(view: PassengerView, queue: Record, index: int) -> None:
    """Put a group at the end of the queue of a station or a train."""
    view.groups[index].next = NOWHERE
    if queue.first == NOWHERE:
        queue.first = index
    else:
        view.groups[queue.last].next = index
    queue.last = index


@lean
def _remove(view: PassengerView, queue: Record, before: int, index: int) -> None:
    """Take a group out of a queue. `before` is the group ahead of it, or NOWHERE."""
    if before == NOWHERE:
        queue.first = view.groups[index].next
    else:
        view.groups[before].next = view.groups[index].next
    if queue.last == index:
        queue.last = before


@lean
def _wait(view: PassengerView, index: int) -> None:
    group = view.groups[index]
    group.state = GroupState.WAITING
    _join(view, view.stations[group.station], index)
    view.stations[group.station].waiting += group.count


@lean
def _end_journey(view: PassengerView, group: Record, state: int, tick: int, handle: int) -> None:
    """Deliver or strand a group, and charge what is left of its delay to a train."""
    tally, delay = view.tallies[0], max(0, tick - group.planned)
    group.state, group.ready, group.stop, group.is_changing = state, tick, NOWHERE, False
    if state == GroupState.DELIVERED:
        tally.delivered += group.count
    else:
        tally.stranded += group.count
        delay += view.rules[0].stranded
    tally.delay += delay * group.count
    charge(view, handle, group, delay)


@subroutine
def _plan_again(view: PassengerView, group: Record, handle: int) -> bool:
    """Find a group another train from its station, at the expense of the train `handle`. Returns whether there is one.

    If not, the group is stranded.
    """
    now = max(view.episodes[0].tick, group.ready)
    group.stop, group.is_changing = best_departure(view, group.station, group.destination, now), False
    if group.stop == NOWHERE:
        if _never_had_a_journey(view, group):
            _leave_unserved(view, group)
        else:
            _end_journey(view, group, GroupState.STRANDED.value, view.episodes[0].tick, handle)
        return False
    charge(view, handle, group, max(0, expected_end(view, group.stop, group.destination, now) - group.planned))
    return True


@lean
def _miss_connection(view: PassengerView, group: Record) -> None:
    group.missed += 1
    view.tallies[0].missed_connections += group.count


@lean
def _stop_now(view: PassengerView, handle: int) -> int:
    """The stop time at which a train that has departed is now, or NOWHERE if it is at none."""
    train, load, is_described = view.trains[handle], view.loads[handle], view.rules[0].is_described
    if train.state == TrainState.DONE:
        is_there = view.distances[view.legs[train.last_leg].goal, train.place] == 0
        return int(load.target) if is_there and (train.leg == train.last_leg or not is_described) else NOWHERE
    first_stop = load.start + 1 - train.first_leg
    if is_described:
        here = view.blocks[train.place]
        if load.stop == load.start and train.leg == train.first_leg and here.is_platform:
            return int(load.start) if here.station == view.blocks[train.start].station else NOWHERE
        return int(first_stop + train.leg) if is_calling(train, view.legs, view.blocks) else NOWHERE
    if load.stop == load.start and train.place == train.start:
        return int(load.start)
    for stop in range(max(load.stop, load.start + 1), load.target):
        call = call_at(view.legs[stop - first_stop], view.calls, train.place)
        has_halted = call != NOWHERE and view.calls[call].served and train.speed == 0
        if has_halted or (call != NOWHERE and load.is_open and stop == load.stop):
            return stop
    return NOWHERE


@subroutine
def _follow_train(view: PassengerView, handle: int) -> None:
    """Deal with the stops that a train has left or passed by in this tick, and with one that it has come to."""
    train, load, tick = view.trains[handle], view.loads[handle], view.episodes[0].tick
    here, first, was_open = _stop_now(view, handle), load.stop, load.is_open
    end = here if here != NOWHERE else max(first + was_open, load.start + 1 + train.leg - train.first_leg)
    if train.state == TrainState.DONE:
        end = load.target + 1
    if end == first and was_open == (here != NOWHERE):
        return
    left_at = tick - view.rules[0].is_described  # There, a train that leaves in this tick set off at the last.
    if was_open and not view.rules[0].is_described:
        _board(view, handle, left_at)
    load.stop, load.is_open = end, end == here
    if load.decided_stop < end:
        load.decision, load.decided_stop = Decision.NONE, NOWHERE
    for stop in range(first, min(end, load.target)):
        _leave_stop(view, stop, left_at if was_open and stop == first else NOWHERE)
    if here != NOWHERE and view.stop_times[here].station != NOWHERE:
        alighted = _alight(view, handle, here, train.entered)
        if load.is_open:
            _lengthen_stop(view, handle, alighted, tick)
    if train.state == TrainState.DONE:
        set_down(view, handle, load.target if here != NOWHERE else first - (not was_open))


@lean
def _leave_stop(view: PassengerView, stop: int, left_at: int) -> None:
    """Plan again for those who waited for a stop time. `left_at` is NOWHERE if its train did not call."""
    if view.stop_times[stop].station == NOWHERE:
        return
    own, tick = view.stop_times[stop], view.episodes[0].tick
    for connection in view.connections[own.first_connection : own.end_connection]:
        _charge_for_not_waiting(view, connection)
    station, is_full = view.stations[own.station], view.loads[own.train].aboard >= view.loads[own.train].capacity
    before, index = NOWHERE, station.first + 0
    while index != NOWHERE:
        group, gives_up = view.groups[index], False
        if group.stop == stop and group.ready <= left_at and is_full:
            # Otherwise a queue could grow for ever.
            gives_up = view.rules[0].repeats and tick - group.planned > view.rules[0].stranded
            view.tallies[0].left_behind += 0 if group.is_left_behind else group.count
            group.is_left_behind = True
        elif group.stop == stop and group.is_changing:
            _miss_connection(view, group)
        if gives_up:
            _end_journey(view, group, GroupState.STRANDED.value, tick, own.train)
        if not gives_up and (group.stop != stop or _plan_again(view, group, own.train)):
            before = index
        else:
            _remove(view, station, before, index)
            station.waiting -= group.count
        index = group.next + 0


@lean
def _charge_for_not_waiting(view: PassengerView, connection: Record) -> None:
    """Penalise a train that has left for those who wanted to change to it, and are still on its feeder."""
    onward, index = view.stop_times[connection.onward], view.loads[view.stop_times[connection.feeder].train].first + 0
    while index != NOWHERE:
        group = view.groups[index]
        is_changing = group.stop == connection.feeder and group.destination != onward.station
        if is_changing and planned_change(view, connection.feeder, group.destination) == connection.onward:
            arrival = arrival_of(view, journey_from(view, connection.onward, group.destination))
            arrival += loss_by_missing(view, connection.onward, group.destination, 0)
            charge(view, onward.train, group, max(group.charged, arrival - group.planned))
        index = group.next + 0


@subroutine
def _alight(view: PassengerView, handle: int, stop: int, arrival: int) -> int:
    """Let off those who ride to a stop time, or to an earlier one at which the train did not call. Returns how many."""
    load, count = view.loads[handle], 0
    before, index = NOWHERE, load.first + 0
    while index != NOWHERE:
        group, following = view.groups[index], view.groups[index].next + 0
        if group.stop <= stop:
            _remove(view, load, before, index)
            load.aboard, count = load.aboard - group.count, count + group.count
            _leave_train(view, index, stop, arrival, group.stop == stop)
        else:
            before = index
        index = following
    return count


@lean
def _leave_train(view: PassengerView, index: int, stop: int, arrival: int, is_as_planned: bool) -> None:
    """Deliver a group that has alighted at a stop time, or have it wait there for its next train."""
    group, own = view.groups[index], view.stop_times[stop]
    group.rides[min(group.ride_count, MOST_RIDES - 1)], group.station = stop, own.station
    group.ride_count += 1
    if own.station == group.destination:
        _end_journey(view, group, GroupState.DELIVERED.value, arrival, own.train)
        return
    group.ready = arrival + view.stations[own.station].transfer
    group.stop = planned_change(view, stop, group.destination) if is_as_planned else NOWHERE
    group.is_changing = group.stop != NOWHERE and not has_left(view, group.stop)
    if group.stop != NOWHERE and not group.is_changing:
        _miss_connection(view, group)
    if group.is_changing or _plan_again(view, group, own.train):
        _wait(view, index)


@subroutine
def set_down(view: PassengerView, handle: int, last_stop: int) -> None:
    """Put the passengers of a train that leaves the line off at its last station, up to the stop time `last_stop`."""
    load, stop = view.loads[handle], last_stop + 0
    if load.first == NOWHERE:
        return
    while view.stop_times[stop].station == NOWHERE:
        stop -= 1
    while load.first != NOWHERE:
        index = load.first + 0
        _remove(view, load, NOWHERE, index)
        _leave_train(view, index, stop, view.episodes[0].tick, False)
    load.aboard = 0


@lean
def _takes(view: PassengerView, group: Record, stop: int, tick: int) -> bool:
    """Whether a waiting group boards at a stop time: its own, or one that it expects to be as quick and as direct."""
    if group.stop == stop or group.stop == NOWHERE:
        return bool(group.stop == stop)
    destination = group.destination
    is_as_direct = journey_from(view, stop, destination).changes <= journey_from(view, group.stop, destination).changes
    is_as_quick = expected_end(view, stop, destination, tick) <= expected_end(view, group.stop, destination, tick)
    return bool(is_as_direct and is_as_quick)


@subroutine
def _board(view: PassengerView, handle: int, tick: int) -> int:
    """Let on those who are ready by this tick and want the train, while it has room. Returns how many board."""
    load, tally = view.loads[handle], view.tallies[0]
    if view.stop_times[load.stop].station == NOWHERE or not view.stop_times[load.stop].picks_up:
        return 0
    station, count = view.stations[view.stop_times[load.stop].station], 0
    before, index = NOWHERE, station.first + 0
    while index != NOWHERE and load.aboard < load.capacity:
        group, following = view.groups[index], view.groups[index].next + 0
        if group.ready > tick or not _takes(view, group, load.stop, tick):
            before, index = index, following
            continue
        if group.count <= load.capacity - load.aboard:
            _remove(view, station, before, index)
        elif tally.groups == len(view.groups):  # It cannot be: there is room for a split at each stop time.
            break
        else:  # The rest keep their place in the queue.
            index, tally.groups = tally.groups + 0, tally.groups + 1
            view.groups[index] = group
            view.groups[index].count = load.capacity - load.aboard
            group.count -= view.groups[index].count
        riders = view.groups[index]
        riders.state, riders.is_changing = GroupState.RIDING, False
        riders.stop = journey_from(view, load.stop, riders.destination).exit
        _join(view, load, index)
        station.waiting, load.aboard = station.waiting - riders.count, load.aboard + riders.count
        count, index = count + riders.count, following
    return count


@lean
def _lengthen_stop(view: PassengerView, handle: int, passengers: int, tick: int) -> None:
    """Hold a train until some more passengers have boarded or alighted, to the nearest tick."""
    train, load = view.trains[handle], view.loads[handle]
    if passengers and load.boarding:
        load.busy_until = max(load.busy_until, tick * MICROTICKS) + passengers * load.boarding
        if boarded_by(load.busy_until) > tick:
            train.held_until = max(train.held_until, boarded_by(load.busy_until) + 1)


@subroutine
def plan_again_for(view: PassengerView, handle: int) -> None:
    """Plan again for all who wait for a train that has begun another journey; with NOWHERE, for all without a plan."""
    for station in view.stations[: view.tallies[0].stations]:
        before, index = NOWHERE, station.first + 0
        while index != NOWHERE:
            group = view.groups[index]
            awaited = NOWHERE if group.stop == NOWHERE else view.stop_times[group.stop].train + 0
            if awaited != handle or _plan_again(view, group, handle):
                before = index
            else:
                _remove(view, station, before, index)
                station.waiting -= group.count
            index = group.next + 0
