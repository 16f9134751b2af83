"""The features that a vector observation has only in a world with passengers or connections.

A train's *next stop* is the call at which it stands, or else the one that it comes to next. Its start is a call too.
"""

from enum import IntEnum
from typing import NamedTuple

from emurail.laws.arrays import Floats, Integers, Record, Records
from emurail.laws.jit import lean, subroutine
from emurail.laws.rail.kernel.array_bundles import PassengerView, Railways, has_passengers, passenger_view_of
from emurail.laws.rail.kernel.connections import list_risks_at
from emurail.laws.rail.kernel.line_observation import share
from emurail.laws.rail.kernel.passenger_records import ANY_NUMBER
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.kernel.tree_observation import LONG, squash

CROWD = 50  # The number of passengers that is normalised to a half.


class Feature(IntEnum):
    """Where each feature is among these."""

    ABOARD = 0
    LOAD_FACTOR = 1
    AT_STOP = 2
    STOP_WAITING = 3
    STOP_BOARDING = 4
    CONNECTION_ENDANGERED = 5
    CONNECTION_PASSENGERS = 6
    CONNECTION_WAIT_NEEDED = 7
    CONNECTION_WAIT_ALLOWED = 8
    CONNECTION_LOSS = 9


PASSENGER_FEATURES = tuple(name.lower() for name in Feature.__members__)
COUNT = len(Feature)


class Scale(NamedTuple):
    """How counts and times are given. If normalised, times are shares of an `hour` of so many ticks, unless it is 0."""

    normalised: bool
    hour: float


@lean
def observe_passengers(
    railways: Railways, scale: Scale, risks: Records, first: int, handles: Integers, worlds: Integers, out: Floats
) -> None:
    """Write the `PASSENGER_FEATURES` of the train `handles[agent]` into `out[world, agent]`, from the index `first` on.

    `risks` is scratch space for the `RISK` records of one stop time.
    """
    for world in worlds:
        out[world, :, first : first + COUNT] = 0
        if has_passengers(railways, world):
            view = passenger_view_of(railways, world)
            for agent, handle in enumerate(handles):
                if _has_next_stop(view, handle):
                    _observe_train(view, handle, scale, risks, out[world, agent, first:])


@lean
def find_next_risks(railways: Railways, risks: Records, out: Records) -> None:
    """Copy into `out[world, handle]` the `RISK` that each train observes. That of a train with none stays as it is."""
    for world in range(len(out)):
        if has_passengers(railways, world):
            view = passenger_view_of(railways, world)
            for handle in range(len(view.trains)):
                found = _main_risk(view, view.loads[handle].stop, risks) if _has_next_stop(view, handle) else NOWHERE
                if found != NOWHERE:
                    out[world, handle] = risks[found]


@lean
def _has_next_stop(view: PassengerView, handle: int) -> bool:
    """Whether a train is due out or under way."""
    is_out = handle < len(view.trains) and TrainState.WAITING < view.trains[handle].state < TrainState.DONE
    return bool(is_out and view.loads[handle].stop <= view.loads[handle].target)


@subroutine
def _main_risk(view: PassengerView, stop: int, risks: Records) -> int:
    """List the endangered connections to a stop time in `risks`. Returns the index of the main one, or NOWHERE.

    Of those for which the train may wait long enough, or else of all, it is the one with the greatest loss.
    """
    main = NOWHERE
    for index in range(list_risks_at(view, stop, risks)):
        if main == NOWHERE or _rank(risks[index]) > _rank(risks[main]):
            main = index
    return main


@lean
def _rank(risk: Record) -> tuple[int, int, int]:
    return 1 if risk.ready <= risk.latest else 0, risk.lost, -risk.ready


@lean
def _observe_train(view: PassengerView, handle: int, scale: Scale, risks: Records, out: Floats) -> None:
    load = view.loads[handle]
    out[Feature.ABOARD.value] = _count(load.aboard, scale)
    out[Feature.LOAD_FACTOR.value] = load.aboard / load.capacity if 0 < load.capacity < ANY_NUMBER else 0
    out[Feature.AT_STOP.value] = load.is_open
    if view.stop_times[load.stop].station == NOWHERE:
        return
    station, boarding = view.stations[view.stop_times[load.stop].station], 0
    index = station.first + 0
    while index != NOWHERE:
        boarding += view.groups[index].count * (view.groups[index].stop == load.stop)
        index = view.groups[index].next + 0
    out[Feature.STOP_WAITING.value] = _count(station.waiting, scale)
    out[Feature.STOP_BOARDING.value] = _count(boarding, scale)
    main = _main_risk(view, load.stop, risks)
    if main != NOWHERE:
        risk = risks[main]
        out[Feature.CONNECTION_ENDANGERED.value] = 1
        out[Feature.CONNECTION_PASSENGERS.value] = _count(risk.passengers, scale)
        out[Feature.CONNECTION_WAIT_NEEDED.value] = _time(float(risk.ready - risk.departure), scale)
        out[Feature.CONNECTION_WAIT_ALLOWED.value] = _time(float(risk.latest - risk.departure), scale)
        out[Feature.CONNECTION_LOSS.value] = _time(risk.lost / max(1, risk.passengers), scale)


@lean
def _count(passengers: int, scale: Scale) -> float:
    return float(squash(passengers, CROWD)) if scale.normalised else float(passengers)


@lean
def _time(ticks: float, scale: Scale) -> float:
    ticks = max(0.0, ticks)
    if not scale.normalised:
        return ticks
    return share(ticks, scale.hour) if scale.hour else float(squash(ticks, LONG))
