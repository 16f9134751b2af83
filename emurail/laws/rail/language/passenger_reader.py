"""Giving a railway its passengers: reading its demand and connections, and warning of those that cannot work."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from emurail.errors import suggestion
from emurail.language.load_context import Reading
from emurail.language.schema import Entry, Item
from emurail.language.values import LAST_TICK
from emurail.laws.arrays import NEVER
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.language.demand_reader import DemandReader
from emurail.laws.rail.language.passenger_state import SavedPassengers
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.passenger_timetable import ConnectionRule
from emurail.laws.rail.model.passengers import Passengers, TooManyPassengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.text import counted
from emurail.world.clock import DAY, MINUTE
from emurail.world.part_registry import folded
from emurail.world.parts import Zone

BLOCKS = ("DEMAND", "CONNECTION", "PASSENGERS")
USUAL_WAIT, USUAL_WAIT_TICKS = 5 * MINUTE, 10  # With a clock, and without.
OVERTIME = 10_000  # Without a LIMIT, no flow goes on for longer than this after the last booked time.
MOST_WARNINGS = 5


def read_passengers(reading: Reading, railway: Railway, nows: Mapping[Train, Entry]) -> None:
    """Give a railway its `Passengers`, if it has any. Its trains are restored already, and `nows` are their states."""
    if not any(reading.definitions[name] for name in BLOCKS):
        return
    for name in BLOCKS[:2]:
        reading.labelled(name)
    stations = sorted(reading.world.parts.of_type(Station), key=lambda station: station.id)
    indices = {station: index for index, station in enumerate(stations)}
    reader = DemandReader(reading, indices, *_ends_of_flows(railway))
    rules = {entry: _rule(reading, railway, indices, zone, entry) for zone, entry in reading.definitions["CONNECTION"]}
    saved = SavedPassengers(reading, indices)
    if reading.problems.errors:
        return
    ordered = sorted((rule, entry.spot[1:], entry) for entry, rule in rules.items() if rule) if rules else []
    try:
        passengers = Passengers(
            railway, stations, reader.records(), [rule for rule, _, _ in ordered], saved.destinations()
        )
    except TooManyPassengers as error:
        message, _, hint = str(error).partition(". ")
        reading.problems.add(reader.spot_of(0) if len(reader.demand) else reading.settings.spot, message, hint)
        return
    railway.carry(passengers)
    saved.restore(railway, passengers, nows)
    if not reading.world.tick:
        _warn_of_demand(reading, railway, passengers, reader)
        for (rule, _, entry), count in zip(ordered, passengers.timetable.matched, strict=True):
            if not count:
                hint = "One has to arrive there, and the other to leave at least the station's TRANSFER later."
                message = f"the timetable has no such connection at {stations[rule.station].title}"
                reading.problems.warn(entry.spot, message, hint)


def _ends_of_flows(railway: Railway) -> tuple[int, int]:
    """The tick at which a flow without LAST ends, and the last at which any flow can matter."""
    world, trips = railway.world, [service.trips[0] for service in railway.services]
    last = max((time for trip in trips for time in (trip.departure, *(leg.departure for leg in trip.legs))), default=0)
    if not railway.settings.repeat:
        due = max((leg.deadline for trip in trips for leg in trip.legs if leg.deadline != NEVER), default=0)
        return last, max(last, due) + OVERTIME if world.limit is None else world.limit
    if railway.is_described and world.clock:
        return last, last + world.clock.ticks_in(DAY)
    return LAST_TICK, LAST_TICK


def _rule(
    reading: Reading, railway: Railway, indices: Mapping[Station, int], zone: Zone, entry: Entry
) -> ConnectionRule | None:
    station = None if entry.flawed else reading.resolve(entry.item("AT"), zone, Station)
    if station is None:
        return None
    feeders, onward = (_handles(reading, railway, zone, entry.item(name)) for name in ("FROM", "TO"))
    clock = reading.world.clock
    wait = entry.get("WAIT", clock.ticks_in(USUAL_WAIT) if clock else USUAL_WAIT_TICKS)
    return ConnectionRule(feeders, onward, indices[station], wait)


def _handles(reading: Reading, railway: Railway, zone: Zone, item: Item) -> tuple[int, ...]:
    """The trains that a list of services, trips or trains names."""
    services, trains = reading.labelled("SERVICE"), list[Train]()
    for label in item.value:
        if isinstance(railway, LineRailway) and folded(label) in services:
            trains += railway.trips_of.get(folded(label), ())
        elif services and not reading.world.parts.labelled(folded(label).rpartition(".")[2], zone) and "-" not in label:
            hint = suggestion(folded(label), services)
            reading.problems.add(item.spot, f"there is no service or trip called {label}", hint)
        elif train := reading.resolve(Item(label, item.spot), zone, Train, "service or trip" if services else ""):
            trains.append(train)
    return tuple(sorted({train.handle for train in trains if hasattr(train, "railway")}))


def _warn_of_demand(reading: Reading, railway: Railway, passengers: Passengers, reader: DemandReader) -> None:
    """Warn of demand between stations that no trains join, and of demand that comes after its station's last train."""
    stops, names = passengers.stop_times[passengers.departures], [each.title for each in passengers.station_parts]
    origins, destinations = (reader.demand[name].astype(np.int64) for name in ("origin", "destination"))
    last = np.full(len(names), NOWHERE, np.int64)
    np.maximum.at(last, stops["station"], stops["departure"])
    reached, pairs = _reachable(passengers), origins * len(names) + destinations
    joined = [pair for pair in np.unique(pairs).tolist() if pair % len(names) in reached[pair // len(names)]]
    is_joined = np.isin(pairs, joined)
    is_late = (reader.demand["first"] > last[origins]) & (not railway.settings.repeat)
    faulty = np.flatnonzero(is_late | ~is_joined)
    # One warning stands for all rows between the same stations, or for all that are late at one.
    kinds = np.where(is_joined, -1 - origins, pairs)[faulty]
    _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
    for number, each in enumerate(np.argsort(firsts)[:MOST_WARNINGS].tolist(), 1):
        index = faulty[firsts[each]]
        origin, hint = names[origins[index]], "They will count as stranded."
        message = f"no trains take passengers from {origin} to {names[destinations[index]]}"
        if is_joined[index]:
            when = railway.world.when(int(last[origins[index]]))
            message = f"these passengers come after the last train from {origin}, at {when}"
        if counts[each] > 1:
            hint += f" So will those of {counted(int(counts[each]) - 1, 'more row')}."
        if number == MOST_WARNINGS < len(firsts):
            hint += f" There are {len(firsts) - number:,} more such warnings."
        reading.problems.warn(reader.spot_of(int(index)), message, hint)


def _reachable(passengers: Passengers) -> dict[int, set[int]]:
    """For each origin of the demand: the stations that trains lead to, with any changes and whatever the times."""
    onward, before = defaultdict[int, set[int]](set), NOWHERE
    for station, leg in passengers.stop_times[["station", "leg"]][: passengers.timetable.size].tolist():
        before = NOWHERE if leg == NOWHERE else before
        if station != NOWHERE:
            onward[before].add(station)
            before = station
    reached: dict[int, set[int]] = {origin: set() for origin in np.unique(passengers.demand["origin"]).tolist()}
    for origin, found in reached.items():
        frontier = {origin}
        while frontier := {after for station in frontier for after in onward[station]} - found:
            found |= frontier
    return reached
