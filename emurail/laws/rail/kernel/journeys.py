"""Passengers' journeys: the connection scan that finds them all in advance, and looking one up.

A journey is the earliest arrival by the booked timetable. Of several, it is the one with the fewest changes, and then
the one that leaves first.
"""

from emurail.laws.arrays import NEVER, Integers, Record
from emurail.laws.jit import lean, subroutine
from emurail.laws.rail.kernel.array_bundles import PassengerView
from emurail.laws.rail.kernel.records import NOWHERE


@subroutine
def scan_journeys(view: PassengerView, latest_first: Integers) -> None:
    """Fill in `view.journeys`. `latest_first` lists the stop times other than targets, by falling departure."""
    for destination in range(view.tallies[0].stations):
        if view.stations[destination].row != NOWHERE:
            for stop in latest_first:
                _scan_stop(view, stop, destination)


@lean
def _scan_stop(view: PassengerView, stop: int, destination: int) -> None:
    """Work out the journey from one stop time: by leaving the train at its next stop, or by staying on."""
    own, after = journey_from(view, stop, destination), stop + 1
    own.end, own.exit, own.changes = NOWHERE, after, 0
    if view.stop_times[after].station == destination and view.stop_times[after].sets_down:
        own.end = after
    else:
        onward = planned_change(view, after, destination)
        if onward != NOWHERE:
            own.end, own.changes = journey_from(view, onward, destination).end, 1
            own.changes += journey_from(view, onward, destination).changes
        if not view.stop_times[after].is_target:
            staying = journey_from(view, after, destination)
            if _is_better(view, staying, own) or _has_safer_change(view, staying, own, destination):
                own.end, own.exit, own.changes = staying.end, staying.exit, staying.changes
    later = _best_from(view, view.stop_times[stop].next_departure, destination)
    is_beaten = later != NOWHERE and _is_better(view, journey_from(view, later, destination), own)
    own.best = later if is_beaten or own.end == NOWHERE else stop


@lean
def _is_better(view: PassengerView, journey: Record, other: Record) -> bool:
    return bool((arrival_of(view, journey), journey.changes) < (arrival_of(view, other), other.changes))


@lean
def _has_safer_change(view: PassengerView, journey: Record, other: Record, destination: int) -> bool:
    """Whether a journey is as good as another, and its first change is less likely to be missed."""
    if journey.end == NOWHERE or journey.changes == 0 or _is_better(view, other, journey):
        return False
    return _time_in_hand(view, journey.exit, destination) > _time_in_hand(view, other.exit, destination)


@lean
def _time_in_hand(view: PassengerView, stop: int, destination: int) -> int:
    """By how much a train may be late at a stop before a passenger there misses the planned change."""
    own, onward = view.stop_times[stop], view.stop_times[planned_change(view, stop, destination)]
    return int(onward.departure + onward.wait - own.arrival - view.stations[own.station].transfer)


@lean
def journey_from(view: PassengerView, stop: int, destination: int) -> Record:
    return view.journeys[view.stations[destination].row, stop]


@lean
def arrival_of(view: PassengerView, journey: Record) -> int:
    """The booked arrival of a journey, or NEVER."""
    return NEVER if journey.end == NOWHERE else int(view.stop_times[journey.end].arrival)


@lean
def _best_from(view: PassengerView, stop: int, destination: int) -> int:
    return NOWHERE if stop == NOWHERE else int(journey_from(view, stop, destination).best)


@lean
def planned_change(view: PassengerView, stop: int, destination: int) -> int:
    """The stop time to which a passenger changes who alights at `stop` on time, or NOWHERE."""
    return _best_from(view, view.stop_times[stop].first_onward, destination)


@lean
def booked_departure(view: PassengerView, station: int, destination: int, tick: int) -> int:
    """The stop time at which a passenger boards who is at a station at this tick, if all runs as booked; or NOWHERE."""
    low, end = view.stations[station].first_departure + 0, view.stations[station].end_departure + 0
    high = end
    while low < high:
        middle = (low + high) // 2
        is_over = view.stop_times[view.departures[middle]].departure < tick
        low, high = (middle + 1, high) if is_over else (low, middle)
    return NOWHERE if low == end else _best_from(view, view.departures[low], destination)


@lean
def has_left(view: PassengerView, stop: int) -> bool:
    """Whether the train of a stop time has left it, has passed it by, or will not come."""
    own = view.stop_times[stop]
    return bool(stop < view.loads[own.train].stop and not own.is_later)


@lean
def expected_end(view: PassengerView, stop: int, destination: int, tick: int) -> int:
    """When a passenger who waits for a stop time expects to arrive: later than booked, if its train is overdue."""
    overdue = max(0, tick - view.stop_times[stop].departure)
    return int(min(NEVER, arrival_of(view, journey_from(view, stop, destination)) + overdue))


@subroutine
def best_departure(view: PassengerView, station: int, destination: int, ready: int) -> int:
    """The best stop time that is still to come for a passenger who can board from the tick `ready` on, or NOWHERE."""
    own, tick = view.stations[station], view.episodes[0].tick
    best, least = NOWHERE, (NEVER, 0)
    for stop in view.departures[own.first_departure : own.end_departure]:
        departure = view.stop_times[stop].departure
        if departure >= least[0]:
            break
        if not (has_left(view, stop) or tick <= departure < ready):
            rank = expected_end(view, stop, destination, ready), journey_from(view, stop, destination).changes + 0
            if rank < least:
                best, least = stop, rank
    return best


@lean
def loss_by_missing(view: PassengerView, stop: int, destination: int, ready: int) -> int:
    """The ticks that a passenger loses who misses a stop time, and can board another from the tick `ready` on."""
    own, arrival = view.stop_times[stop], arrival_of(view, journey_from(view, stop, destination))
    other = booked_departure(view, own.station, destination, max(ready, own.departure + 1))
    if other == NOWHERE:
        return int(max(0, ready - arrival) + view.rules[0].stranded)
    return arrival_of(view, journey_from(view, other, destination)) - arrival
