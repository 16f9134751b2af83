"""A forecast of how many passengers will board, alight and change at each stop time.

It follows the plans of those who are travelling, and of those who are to come. A flow counts with its average, so the
forecast knows nothing of future draws. It assumes that every change is made and that no train is full.
"""

from emurail.laws.arrays import Records
from emurail.laws.jit import lean, subroutine
from emurail.laws.rail.kernel.array_bundles import PassengerView
from emurail.laws.rail.kernel.demand import days_between, groups_between, start_of_day
from emurail.laws.rail.kernel.journeys import booked_departure, has_left, journey_from, loss_by_missing, planned_change
from emurail.laws.rail.kernel.passenger_records import MOST_CHANGES
from emurail.laws.rail.kernel.records import NOWHERE


@subroutine
def forecast_loads(view: PassengerView, until: int, out: Records) -> None:
    """Fill in a `FORECAST` for each stop time, for the passengers who have come by the tick `until`."""
    for each in out:
        each.boarding, each.alighting, each.ending, each.onward[:], each.lost[:] = 0, 0, 0, NOWHERE, 0
    for station in view.stations[: view.tallies[0].stations]:
        _add_queue(view, station.first, False, out)
    for load in view.loads:
        _add_queue(view, load.first, True, out)
    tick = view.episodes[0].tick
    for day in days_between(view, tick, until):
        shift = start_of_day(view, day)
        for index in groups_between(view, (tick + 1 if tick else 0) - shift, until - shift):
            group = view.demand[index]
            stop = booked_departure(view, group.origin, group.destination, group.first + shift)
            _add_journey(view, stop, False, group.destination, float(group.count), out)
        for flow in view.demand[: view.tallies[0].flows]:
            since, last = max(tick, flow.first + shift), min(until, flow.last + shift)
            while since < last:
                stop = booked_departure(view, flow.origin, flow.destination, since + 1)
                if stop == NOWHERE:
                    break
                ticks = min(last, view.stop_times[stop].departure) - since
                _add_journey(view, stop, False, flow.destination, flow.rate * ticks, out)
                since += ticks


@lean
def _add_queue(view: PassengerView, first: int, is_aboard: bool, out: Records) -> None:
    index = first + 0
    while index != NOWHERE:
        group = view.groups[index]
        _add_journey(view, group.stop + 0, is_aboard, group.destination, float(group.count), out)
        index = group.next + 0


@subroutine
def _add_journey(view: PassengerView, stop: int, is_aboard: bool, destination: int, count: float, out: Records) -> None:
    """Add some passengers who board at a stop time or, if they are aboard, who alight at it."""
    while stop != NOWHERE:
        if not is_aboard:
            out[stop].boarding += count
            stop = journey_from(view, stop, destination).exit + 0
        own, is_aboard = out[stop], False
        own.alighting += count
        if view.stop_times[stop].station == destination:
            own.ending += count
            return
        onward = planned_change(view, stop, destination)
        if onward != NOWHERE and has_left(view, onward):
            missed = view.stop_times[onward]
            onward = booked_departure(view, missed.station, destination, view.episodes[0].tick + 1)
        if onward != NOWHERE:
            slot = 0
            while slot < MOST_CHANGES - 1 and own.onward[slot] != onward and own.onward[slot] != NOWHERE:
                slot += 1
            own.onward[slot] = onward
            own.lost[slot] += count * loss_by_missing(view, onward, destination, 0)
        stop = onward
