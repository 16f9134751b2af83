"""Converting between Flatland's grid and agents, and emurail's track and services."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from emurail.errors import EmurailError
from emurail.flatland.io.scenario import (
    Agent,
    AgentState,
    Call,
    MalfunctionStream,
    Scenario,
    StopRecord,
    Times,
    Waypoint,
)
from emurail.language.values import LAST_TICK
from emurail.laws.arrays import NEVER
from emurail.laws.rail.kernel.records import LARGEST_UNIT, NOWHERE, TrainState
from emurail.laws.rail.model.arrays import RailArrays
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.timetable import Leg, Service, Trip


def places_of(track: GridLayout, waypoints: Iterable[Waypoint]) -> tuple[int, ...]:
    """Return the places that these waypoints stand for, sorted. Waypoints off the track are left out."""
    found = {
        place
        for waypoint in waypoints
        if (cell := track.cell_at(waypoint.position)) != NOWHERE
        for place in track.network.places_in(cell)
        if waypoint.direction in (None, place % 4)
    }
    return tuple(sorted(found))


def waypoints_of(track: GridLayout, trip: Trip) -> list[list[Waypoint]]:
    """Return a trip's start, stops and target, each as a list of alternative waypoints."""
    groups = [(trip.start,), *(leg.places for leg in trip.legs)]
    return [[Waypoint(*track.square_and_heading(place)) for place in places] for places in groups]


def times_of(trip: Trip) -> tuple[list[int | None], list[int | None]]:
    """Return a trip's earliest departure from each waypoint, and its latest arrival at each."""
    departures = [trip.departure, *(leg.departure for leg in trip.legs[:-1]), None]
    return departures, [None, *(sys.maxsize if leg.deadline == NEVER else leg.deadline for leg in trip.legs)]


def _time(times: Times, index: int, otherwise: int) -> int:
    time = times[index] if -len(times) <= index < len(times) else None
    if time is None:
        return otherwise
    return NEVER if time > LAST_TICK else max(0, int(time))


def service_of(track: GridLayout, handle: int, agent: Agent) -> Service:
    """Convert an agent's waypoints, speed and times to a service. Raise `EmurailError` for a bad start or speed."""
    (start, *_), *stops, target = agent.waypoints
    if (cell := track.cell_at(start.position)) == NOWHERE or start.direction not in (None, *range(4)):
        raise EmurailError(f"train {handle} starts at {start.position} with heading {start.direction}, off the track")
    # Flatland's line generator turns a train with no route to the north, even across the track. It then never leaves.
    starts = places_of(track, [start]) or [4 * cell + int(start.direction or 0)]
    if not 0 <= agent.speed <= agent.top_speed <= 1 or not agent.top_speed:
        raise EmurailError(f"train {handle} has the speed {agent.top_speed}. A speed is above 0, and at most 1.")
    legs = [
        Leg(places_of(track, group), _time(agent.arrivals, stop, NEVER), _time(agent.departures, stop, 0))
        for stop, group in enumerate(stops, 1)
    ]
    legs.append(Leg(places_of(track, target), _time(agent.arrivals, -1, NEVER)))
    return Service(agent.top_speed, (Trip(starts[0], _time(agent.departures, 0, 0), tuple(legs)),))


def set_motion(arrays: RailArrays, handle: int, speed: Fraction, progress: Fraction) -> None:
    if not 0 <= progress < 1 or arrays.settings.unit(arrays.services[handle].speed, speed, progress) > LARGEST_UNIT:
        raise EmurailError(f"the speed and progress of train {handle} cannot be kept exactly. Give them as fractions.")
    arrays.set_motion(handle, speed, progress)


def restore_train(arrays: RailArrays, handle: int, agent: Agent, step: int) -> None:
    """Give a train that has not yet started the state of its agent: place, speed, breakdown and stops made."""
    now, record = agent.status, arrays.trains[handle]
    set_motion(arrays, handle, agent.speed, now.progress if now else Fraction(0))
    if now is None:
        return
    places = places_of(arrays.track, [Waypoint(*now.place)]) if now.place else ()
    if now.state == TrainState.DONE:  # Old files do not say where it arrived.
        places = (*places, *arrays.services[handle].trips[0].legs[-1].places, int(record["start"]))
    holders = arrays.resources["holder"][arrays.network.places["resource"][list(places)]]
    if now.state.is_on_map_state() and holders.tolist() != [NOWHERE]:
        raise EmurailError(f"train {handle} is at {now.place}, which is off the track or has another train on it")
    arrays.stand(handle, now.state, places[0] if places else NOWHERE)
    record["entered"] = step if now.arrival is None else now.arrival
    record["broken_until"] = step + now.downtime + 1 if now.downtime else 0
    if now.state == TrainState.DONE:
        record["journeys"], record["on_time"] = 1, record["entered"] <= arrays.legs["deadline"][record["last_leg"]]
    if now.stops:
        _restore_stops(arrays, handle, now.stops)


def _restore_stops(arrays: RailArrays, handle: int, stops: StopRecord) -> None:
    train = arrays.trains[handle]
    train["leg"] = train["first_leg"] + stops.passed
    if train["state"] != TrainState.DONE:
        train["entered"] = stops.entered
    made = {(call.stop, call.place): call for call in stops.calls}
    for stop, leg in enumerate(range(train["first_leg"], train["last_leg"])):
        for record in arrays.calls_in(leg):
            if call := made.get((stop, arrays.track.square_and_heading(int(record["place"])))):
                record["served"], record["visited"] = call.served, call.visited
                record["late"], record["early"] = call.late, call.early


def stop_record(arrays: RailArrays, handle: int) -> StopRecord:
    """Return what a train has done at its stops so far."""
    train = arrays.trains[handle]
    calls = [
        Call(stop, arrays.track.square_and_heading(place), *visit)
        for stop, leg in enumerate(range(train["first_leg"], train["last_leg"]))
        for place, *visit in arrays.calls_in(leg)[["place", "served", "visited", "late", "early"]].tolist()
    ]
    return StopRecord(calls, int(train["leg"] - train["first_leg"]), int(train["entered"]))


def _agents_of(arrays: RailArrays, step: int, malfunctions: Sequence[int], old_places: Sequence[int]) -> list[Agent]:
    """Return an agent for each train, with its present trip, times and status."""
    agents = []
    for handle, (service, train) in enumerate(zip(arrays.services, arrays.trains, strict=True)):
        legs = [
            Leg(tuple(arrays.calls_in(leg)["place"].tolist()), *arrays.legs[["deadline", "departure"]][leg].item())
            for leg in range(train["first_leg"], train["last_leg"] + 1)
        ]
        trip = Trip(int(train["start"]), int(train["departure"]), tuple(legs))
        speed, progress = (Fraction(int(train[name]), int(train["unit"])) for name in ("speed", "progress"))
        state, place = TrainState(train["state"]), int(train["place"])
        old_place = old_places[handle] if old_places else NOWHERE
        status = AgentState(
            state,
            None if place == NOWHERE else arrays.track.square_and_heading(place),
            progress,
            max(0, int(train["broken_until"]) - step - 1),
            malfunctions[handle] if malfunctions else 0,
            int(train["entered"]) if state == TrainState.DONE else None,
            None if old_place == NOWHERE else arrays.track.square_and_heading(old_place),
            stop_record(arrays, handle),
        )
        agents.append(Agent(waypoints_of(arrays.track, trip), service.speed, speed, *times_of(trip), status))
    return agents


def scenario_of(
    arrays: RailArrays,
    step: int,
    limit: int | None,
    stream: MalfunctionStream,
    malfunctions: Sequence[int] = (),
    old_places: Sequence[int] = (),
) -> Scenario:
    """Return a snapshot of a railway.

    By handle, `malfunctions` counts breakdowns, and `old_places` are the places a step ago.
    """
    track = arrays.track
    bridges = {(row, column) for row, column in track.squares[track.bridges].tolist()}
    agents = _agents_of(arrays, step, malfunctions, old_places)
    return Scenario(track.grid(), bridges, agents, limit, stream, step, bool(step))


def from_the_start(agent: Agent) -> Agent:
    """Return an agent as it was before its episode began."""
    has_begun = agent.status and agent.status.state
    return replace(agent, speed=agent.top_speed if has_begun else agent.speed, status=None)
