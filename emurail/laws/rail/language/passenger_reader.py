"""Giving a railway its passengers: reading its demand and connections, and warning of those that cannot work."""

from collections.abc import Mapping

from emurail.errors import suggestion
from emurail.language.load_context import Reading
from emurail.language.schema import Entry, Item
from emurail.language.values import LAST_TICK
from emurail.laws.arrays import NEVER
from emurail.laws.rail.language.demand_checks import warn_of_demand
from emurail.laws.rail.language.demand_reader import DemandReader
from emurail.laws.rail.language.passenger_state import SavedPassengers
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.passenger_timetable import ConnectionRule
from emurail.laws.rail.model.passengers import Passengers, TooManyPassengers
from emurail.laws.rail.model.railway import Railway
from emurail.world.clock import DAY, MINUTE
from emurail.world.part_registry import folded
from emurail.world.parts import Zone

BLOCKS = ("DEMAND", "CONNECTION", "PASSENGERS")
USUAL_WAIT, USUAL_WAIT_TICKS = 5 * MINUTE, 10  # With a clock, and without.
OVERTIME = 10_000  # Without a LIMIT, no flow goes on for longer than this after the last booked time.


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
        warn_of_demand(reading, railway, passengers, reader)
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
