"""Writing a railway and its current state as world-file text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple

from emurail.language.schema import couple_name
from emurail.language.value_formatting import (
    active_rows,
    block,
    couple,
    described_rows,
    part_block,
    quoted,
    row,
    text_block,
)
from emurail.laws.arrays import NEVER
from emurail.laws.rail.display.text_map import exact_rows
from emurail.laws.rail.kernel.records import NOWHERE, Move, Order
from emurail.laws.rail.language.passenger_state import load_row
from emurail.laws.rail.language.schema import STATES, SWITCHES
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import GridLayout, heading_of
from emurail.laws.rail.model.parts import Cell, DispatcherSeat, Station, TrackExit, Train
from emurail.laws.rail.model.platforms import stopping_places
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.timetable import DEFAULT_CONTROL, RailSettings, Trip
from emurail.world.clock import duration_text
from emurail.world.parts import Part, Zone
from emurail.world.world import World

CellName = Callable[[int], str]


def ticks_text(ticks: int, tick_seconds: int) -> str:
    """A number of ticks as a file spells it: as a duration, if the world has a clock."""
    return duration_text(ticks * tick_seconds, gap="") if tick_seconds else str(ticks)


def transfer_couple(railway: Railway, station: Station) -> str:
    return couple("TRANSFER", ticks_text(station.transfer, railway.settings.tick_seconds) if station.transfer else None)


def settings_rows(settings: RailSettings) -> list[str]:
    usual = RailSettings.under(settings.rules)
    factors = [couple(couple_name(name), value, usual.factors[name]) for name, value in settings.factors.items()]
    factors.append(couple("PASSENGER-DELAY", settings.passenger_delay, 0))
    stranded = None if settings.stranded is None else ticks_text(settings.stranded, settings.tick_seconds)
    faults = map(couple, ("RATE", "SHORTEST", "LONGEST"), astuple(settings.breakdowns))
    failures = map(couple, ("RATE", "SHORTEST", "LONGEST", "SWITCH-RATE"), astuple(settings.failures))
    delays = map(couple, ("RATE", "SHORTEST", "LONGEST", "FROM"), astuple(settings.departure_delays))
    return [
        couple("RULES", quoted(settings.rules)),
        couple("ALLOW", sorted(settings.allowed), []),
        block("BREAKDOWNS", *faults) if settings.breakdowns != usual.breakdowns else "",
        block("DEPARTURE-DELAYS", *delays) if settings.departure_delays != usual.departure_delays else "",
        block("FAILURES", *failures) if settings.failures != usual.failures else "",
        row(*(couple(couple_name(name), getattr(settings, name), getattr(usual, name)) for name in SWITCHES)),
        row(couple("DWELL", settings.dwell, 0), couple("REVERSING", settings.reversing)),
        row(couple("ACCELERATION", settings.acceleration, 1), couple("BRAKING", settings.braking, 1)),
        block("REWARDS", *factors) if any(factors) else "",
        row(couple("REPEAT", settings.repeat, False), couple("PATIENCE", settings.patience, usual.patience)),
        row(couple("MARGIN", settings.margin), couple("STRANDED", stranded)),
    ]


def map_couple(track: GridLayout, zone: int) -> str:
    return couple("MAP", text_block(exact_rows(track, zone)))


def cell_couples(track: GridLayout, cell: int) -> str:
    """The `TILE` and `BRIDGE` couples for a cell that its character on the map does not fully describe."""
    code, bridge = int(track.codes[cell]), bool(track.bridges[cell])
    return row(
        "" if code in tiles.CHARACTERS else couple("TILE", f"{code:04X}"),
        couple("BRIDGE", bridge and code != tiles.CROSSING, False),
    )


def place_couples(name: str, places: Sequence[int], track: GridLayout, cell_name: CellName) -> list[str]:
    """Write a set of places: a cell alone if all its headings are included, and otherwise a block for each heading."""
    cell_of = track.network.cell_of
    whole = [cell for cell in dict.fromkeys(map(cell_of, places)) if {*track.network.places_in(cell)} <= {*places}]
    couples = [couple(name, cell_name(cell)) for cell in whole]
    for heading, word in enumerate(tiles.HEADINGS):
        if cells := [
            cell_of(place) for place in places if heading_of(place) == heading and cell_of(place) not in whole
        ]:
            couples.append(block(name, *(couple("CELL", cell_name(cell)) for cell in cells), couple("HEADING", word)))
    return couples


def trip_rows(trip: Trip, start: str, places: Callable[[str, Sequence[int]], list[str]]) -> list[str]:
    *stops, target = trip.legs
    return [
        row(
            couple("START", start),
            couple("HEADING", tiles.HEADINGS[heading_of(trip.start)]),
            couple("DEPART", trip.departure, 0),
        ),
        *(
            block(
                "STOP",
                *places("AT", stop.places),
                row(
                    couple("DEADLINE", stop.deadline, NEVER),
                    couple("DEPART", stop.departure, 0),
                    couple("DWELL", stop.dwell),
                ),
            )
            for stop in stops
        ),
        row(*places("TARGET", target.places), couple("DEADLINE", target.deadline, NEVER)),
    ]


def definitions(railway: Railway) -> Iterator[tuple[Zone, str, str]]:
    """Yield the zone, the file section and the text of each definition of a drawn railway's track and trains."""
    parts, track = railway.world.parts, railway.track
    for number in track.sizes:
        zone = parts.zones[number]
        yield zone, "zone", map_couple(track, number)
        for cell in track.cells_in_zone(number):
            part, more = railway.cell(cell), _cell_facts(railway, cell)
            if more or part.contents or part.label or part.name or part.description or part.attributes:
                yield zone, "spaces", _cell(part, more)
    sections: dict[str, Sequence[Part]] = {
        "spaces": parts.of_type(Station),
        "exits": parts.of_type(TrackExit),
        "elements": railway.fleet,
    }
    for section, members in sections.items():
        for member in members:
            yield parts.zone(member), section, definition(railway, member)


def definition(railway: Railway, part: Part) -> str:
    """The text that defines one part. For a zone that is its map, and for a part of other laws it is empty."""
    parts = railway.world.parts
    zone = parts.zone(part)
    if isinstance(part, Zone) and part.number in railway.track.sizes:
        return map_couple(railway.track, part.number)
    if isinstance(part, Cell):
        track, cell = railway.track, part.index
        drawn = tiles.character(int(track.codes[cell]), bool(track.bridges[cell]))  # A save leaves this to the map.
        return _cell(part, row(couple("TILE", quoted(drawn), '"+"'), _cell_facts(railway, cell)))
    if isinstance(part, Station):
        platforms = (couple("PLATFORM", railway.cell_reference(cell, zone)) for cell in part.platforms)
        return part_block("STATION", part, row(*platforms, transfer_couple(railway, part)))
    if isinstance(part, TrackExit):
        origin, destination = (railway.cell_reference(end.cell, zone) for end in part.ends)
        heading = couple("HEADING", tiles.HEADINGS[part.ends[0].side])
        return part_block("EXIT", part, row(couple("FROM", origin), couple("TO", destination), heading))
    return _train(part, zone) if isinstance(part, Train) else ""


def seat_definition(world: World, seat: DispatcherSeat) -> str:
    zone, person = world.parts.zone(seat), world.drivers.get(seat)
    trains = couple("TRAINS", seat.names(zone))
    held = couple("HELD-BY", world.parts.reference(person, zone) if person else None)
    return part_block("SEAT", seat, trains, held, *active_rows(world, seat))


def _cell_facts(railway: Railway, cell: int) -> str:
    return row(cell_couples(railway.track, cell), couple("FAILED-UNTIL", railway.failures.get(cell)))


def _cell(cell: Cell, more: str) -> str:
    naming = couple("NAME", quoted(cell.name)), *described_rows(cell)
    return block("CELL", couple("AT", "{},{}".format(*cell.position)), more, *naming, label=cell.label)


def _train(train: Train, zone: Zone) -> str:
    railway, service = train.railway, train.service
    boarding = service.boarding * (railway.settings.tick_seconds or 1)

    def cell_name(cell: int) -> str:
        return railway.cell_reference(cell, zone)

    def places(name: str, wanted: Sequence[int]) -> list[str]:
        station = railway.station_at(wanted[0]) if wanted else None
        own = [place for cell in station.platforms for place in railway.network.places_in(cell)] if station else []
        if station and {*wanted} == {*stopping_places(railway.network, own, service.length if name == "AT" else 1)}:
            return [couple(name, railway.world.parts.reference(station, zone))]
        return place_couples(name, wanted, railway.track, cell_name)

    outward, *back = (
        trip_rows(each, cell_name(railway.network.cell_of(each.start)), places) for each in train.service.trips
    )
    return part_block(
        "TRAIN",
        train,
        row(
            couple("HANDLE", train.handle),
            couple("SPEED", train.service.speed, 1),
            couple("PERIOD", train.service.period),
            couple("LENGTH", service.length, 1),
            couple("CAPACITY", service.capacity),
            couple("BOARDING", f"{float(boarding):f}s" if boarding and railway.world.clock else boarding, 0),
        ),
        *outward,
        *(block("RETURN", *rows) for rows in back),
        *active_rows(railway.world, train, DEFAULT_CONTROL),
        block("NOW", *_now(train, zone, cell_name)),
    )


def _place(railway: Railway, place: int, cell_name: CellName) -> str:
    return row(
        couple("CELL", cell_name(railway.network.cell_of(place))), couple("HEADING", tiles.HEADINGS[heading_of(place)])
    )


def _now(train: Train, zone: Zone, cell_name: CellName) -> Iterator[str]:
    """Yield the rows of a train's `NOW` block, which holds its current state."""
    railway = train.railway
    yield row(
        couple("STATE", list(STATES)[train["state"]]),
        "" if train["place"] == NOWHERE else _place(railway, train["place"], cell_name),
        couple("SPEED", train.speed, train.service.speed),
        couple("PROGRESS", train.progress, 0),
    )
    yield from (block("BODY", _place(railway, place, cell_name)) for place in train.body)
    yield from waiting_rows(train, zone)
    if train.wanted is not None:
        sides = railway.track.exits[train.viewpoint].tolist()
        way = tiles.HEADINGS[sides.index(train.wanted)] if train.is_on_map else None
        yield block("REFUSED", couple("WAY", way), couple("TIMES", train["refusals"]))
    yield from standing_rows(train, zone)
    for number, leg in enumerate(range(train["first_leg"], train["last_leg"]), start=1):
        for place, served, visited, late, early in railway.calls_in(leg).tolist():
            if served or visited:
                facts = couple("SERVED", served, False), couple("LEFT", visited, False)
                yield block(
                    "VISIT",
                    row(
                        couple("STOP", number),
                        _place(railway, place, cell_name),
                        *facts,
                        couple("LATE", late, 0),
                        couple("EARLY", early, 0),
                    ),
                )
    yield from log_rows(train)
    yield load_row(train)
    yield totals_row(train)


def waiting_rows(train: Train, zone: Zone) -> Iterator[str]:
    """The rows of a `NOW` block that say since when, until when and for whom a train stands."""
    yield row(
        couple("ENTERED", train["entered"], 0),
        couple("WAITED", train["waited"], 0),
        couple("BROKEN-UNTIL", train["broken_until"], 0),
        couple("HELD-UNTIL", train["held_until"], 0),
    )
    if awaited := train.railway.held_for(train):
        yield couple("WAITS-FOR", train.railway.world.parts.reference(awaited, zone))


def standing_rows(train: Train, zone: Zone) -> Iterator[str]:
    """The rows of a `NOW` block with a train's standing orders, its driver, and how far it is in its timetable."""
    railway, parts, driver = train.railway, train.railway.world.parts, train.railway.driver(train)
    if order := railway.order_of(train):
        place = order.place
        at = (
            railway.cell_reference(place.index, zone)
            if isinstance(place, Cell)
            else place and parts.reference(place, zone)
        )
        yield block("DISPATCHED", couple("ORDER", order.verb), couple("AT", at))
    yield row(
        couple("ORDER", Order(train["order"]).name.lower(), "none"),
        couple("POINTS", Move(train["points"]).name.lower(), "nothing"),
        couple("DRIVER", parts.reference(driver, zone) if driver else None),
        couple("BOARDED-AT", parts.reference(train.way_back, zone) if train.way_back else None),
    )
    yield row(
        couple("RETURNING", bool(train.trip_index), False),
        couple("SHIFT", train.shift, 0),
        couple("STOPS-PASSED", train["leg"] - train["first_leg"], 0),
    )


def log_rows(train: Train) -> Iterator[str]:
    """The rows of a `NOW` block with a train's actual times, and what it has lost time to."""
    log = train.railway.log
    yield couple("TIMES", log.times(train.handle, train["first_leg"], train["last_leg"]), [])
    for cause, ticks in sorted(log.losses.get(train.handle, {}).items()):
        yield block("LOST", couple("TICKS", ticks), couple("CAUSE", quoted(cause)))


def totals_row(train: Train) -> str:
    return row(
        couple("JOURNEYS", train.journeys, 0),
        couple("ON-TIME", train.on_time, 0),
        couple("SCORE", train.score, 0),
        couple("LAST-REWARD", float(train.record["reward"]), 0),
    )
