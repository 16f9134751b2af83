"""Between Flatland's grid and agents, and emurail's track and services."""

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
from emurail.laws.rail.model.grid import GridLayout
from emurail.laws.rail.model.timetable import Leg, Service, Trip


def places_of(track: GridLayout, waypoints: Iterable[Waypoint]) -> tuple[int, ...]:
    """Those that are on track. No train can be on the others."""
    found = {
        place
        for waypoint in waypoints
        if (cell := track.cell_at(waypoint.position)) != NOWHERE
        for place in track.network.places_in(cell)
        if waypoint.direction in (None, place % 4)
    }
    return tuple(sorted(found))


def waypoints_of(track: GridLayout, working: Trip) -> list[list[Waypoint]]:
    groups = [(working.start,), *(leg.places for leg in working.legs)]
    return [[Waypoint(*track.square_and_heading(place)) for place in places] for places in groups]


def times_of(working: Trip) -> tuple[list[int | None], list[int | None]]:
    """The earliest departure from each waypoint, and the latest arrival at it."""
    departures = [working.departure, *(leg.departure for leg in working.legs[:-1]), None]
    return departures, [None, *(sys.maxsize if leg.deadline == NEVER else leg.deadline for leg in working.legs)]


def _time(times: Times, index: int, otherwise: int) -> int:
    time = times[index] if -len(times) <= index < len(times) else None
    return otherwise if time is None else NEVER if time > LAST_TICK else max(0, int(time))


def service_of(track: GridLayout, handle: int, agent: Agent) -> Service:
    (start, *_), *stops, target = agent.waypoints
    if not (starts := places_of(track, [start])):
        raise EmurailError(f"train {handle} starts at {start.position} with heading {start.direction}, off the track")
    if not 0 <= agent.speed <= agent.top_speed <= 1 or not agent.top_speed:
        raise EmurailError(f"train {handle} has the speed {agent.top_speed}. A speed is above 0, and at most 1.")
    legs = [
        Leg(places_of(track, group), _time(agent.arrivals, stop, NEVER), _time(agent.departures, stop, 0))
        for stop, group in enumerate(stops, 1)
    ]
    legs.append(Leg(places_of(track, target), _time(agent.arrivals, -1, NEVER)))
    return Service(agent.top_speed, (Trip(starts[0], _time(agent.departures, 0, 0), tuple(legs)),))


def set_motion(stock: RailArrays, handle: int, speed: Fraction, progress: Fraction) -> None:
    if not 0 <= progress < 1 or stock.settings.unit(stock.services[handle].speed, speed, progress) > LARGEST_UNIT:
        raise EmurailError(f"the speed and progress of train {handle} cannot be kept exactly. Give them as fractions.")
    stock.set_motion(handle, speed, progress)


def stand(stock: RailArrays, handle: int, agent: Agent, step: int) -> None:
    """Put a train that is waiting for its start as its agent stands."""
    now, record = agent.standing, stock.trains[handle]
    set_motion(stock, handle, agent.speed, now.progress if now else Fraction(0))
    if now is None:
        return
    places = places_of(stock.track, [Waypoint(*now.place)]) if now.place else ()
    if now.state == TrainState.DONE:  # Old files do not say where it arrived.
        places = (*places, *stock.services[handle].workings[0].legs[-1].places, int(record["start"]))
    holders = stock.resources["holder"][stock.network.places["resource"][list(places)]]
    if now.state.is_on_map_state() and holders.tolist() != [NOWHERE]:
        raise EmurailError(f"train {handle} is at {now.place}, which is off the track or has another train on it")
    stock.stand(handle, now.state, places[0] if places else NOWHERE)
    record["entered"] = step if now.arrival is None else now.arrival
    record["broken_until"] = now.downtime and step + now.downtime + 1
    if now.stops:
        _restore_stops(stock, handle, now.stops)


def _restore_stops(stock: RailArrays, handle: int, stops: StopRecord) -> None:
    train = stock.trains[handle]
    train["leg"] = train["first_leg"] + stops.passed
    if train["state"] != TrainState.DONE:
        train["entered"] = stops.entered
    made = {(call.stop, call.place): call for call in stops.calls}
    for stop, leg in enumerate(range(train["first_leg"], train["last_leg"])):
        for record in stock.calls_in(leg):
            if call := made.get((stop, stock.track.square_and_heading(int(record["place"])))):
                record["served"], record["visited"] = call.served, call.visited
                record["late"], record["early"] = call.late, call.early


def _stop_record(stock: RailArrays, handle: int) -> StopRecord:
    train = stock.trains[handle]
    calls = [
        Call(stop, stock.track.square_and_heading(place), *visit)
        for stop, leg in enumerate(range(train["first_leg"], train["last_leg"]))
        for place, *visit in stock.calls_in(leg)[["place", "served", "visited", "late", "early"]].tolist()
    ]
    return StopRecord(calls, int(train["leg"] - train["first_leg"]), int(train["entered"]))


def _agents_of(stock: RailArrays, step: int, malfunctions: Sequence[int], old_places: Sequence[int]) -> list[Agent]:
    """Each train's present working, with the times that it has now, and how it stands."""
    agents = []
    for handle, (service, train) in enumerate(zip(stock.services, stock.trains, strict=True)):
        legs = [
            Leg(tuple(stock.calls_in(leg)["place"].tolist()), *stock.legs[["deadline", "departure"]][leg].item())
            for leg in range(train["first_leg"], train["last_leg"] + 1)
        ]
        working = Trip(int(train["start"]), int(train["departure"]), tuple(legs))
        speed, progress = (Fraction(int(train[name]), int(train["unit"])) for name in ("speed", "progress"))
        state, place = TrainState(train["state"]), int(train["place"])
        old_place = old_places[handle] if old_places else NOWHERE
        standing = AgentState(
            state,
            None if place == NOWHERE else stock.track.square_and_heading(place),
            progress,
            max(0, int(train["broken_until"]) - step - 1),
            malfunctions[handle] if malfunctions else 0,
            int(train["entered"]) if state == TrainState.DONE else None,
            None if old_place == NOWHERE else stock.track.square_and_heading(old_place),
            _stop_record(stock, handle),
        )
        agents.append(Agent(waypoints_of(stock.track, working), service.speed, speed, *times_of(working), standing))
    return agents


def scenario_of(
    stock: RailArrays,
    step: int,
    limit: int | None,
    luck: MalfunctionStream,
    malfunctions: Sequence[int] = (),
    old_places: Sequence[int] = (),
) -> Scenario:
    """A railway as it stands. By handle, `malfunctions` counts breakdowns and `old_places` are from a step ago."""
    track = stock.track
    bridges = {(row, column) for row, column in track.squares[track.bridges].tolist()}
    agents = _agents_of(stock, step, malfunctions, old_places)
    return Scenario(track.grid(), bridges, agents, limit, luck, step, bool(step))


def from_the_start(agent: Agent) -> Agent:
    has_begun = agent.standing and agent.standing.state
    return replace(agent, speed=agent.top_speed if has_begun else agent.speed, standing=None)
