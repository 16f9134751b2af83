"""The rail dialect of the world-file language: building a `Railway` from the files, and writing it back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from emurail.language.diagnostics import Problems
from emurail.language.dialect import Dialect, Law
from emurail.language.load_context import Reading
from emurail.language.schema import Entry, Item, couple_name
from emurail.laws.arrays import NEVER
from emurail.laws.rail.kernel.records import LARGEST_UNIT
from emurail.laws.rail.language import line_reader, line_serializer, routed_reader, routed_serializer, serializer
from emurail.laws.rail.language.editor import RailEditor
from emurail.laws.rail.language.journey_feasibility import TimetableCheck, TripDraft
from emurail.laws.rail.language.length_checks import DrawnLengthChecks
from emurail.laws.rail.language.map_index import MapIndex
from emurail.laws.rail.language.passenger_reader import read_passengers
from emurail.laws.rail.language.passenger_state import passenger_blocks
from emurail.laws.rail.language.schema import ADDITIONS, OPEN_ENDS, SWITCHES, UNREACHABLE_TARGETS
from emurail.laws.rail.language.state_reader import DrawnStateReader, StateReader, TripStateReader
from emurail.laws.rail.language.track_reader import TrackReader
from emurail.laws.rail.language.train_reader import ServiceReader
from emurail.laws.rail.language.trip_reader import TripReader
from emurail.laws.rail.language.works_reader import read_works
from emurail.laws.rail.laws import RailLaws, railway_of
from emurail.laws.rail.model import track_sections
from emurail.laws.rail.model.closed_and_slow_attributes import CLOSED, SLOWNESS
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.parts import ALL, DispatcherSeat, Station, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.routed_railway import RoutedRailway
from emurail.laws.rail.model.timetable import (
    DEFAULT_CONTROL,
    NAMED_FACTORS,
    Breakdowns,
    DepartureDelays,
    Failures,
    RailSettings,
    limit_for,
)
from emurail.laws.rail.operations.running_times import RunningTimes
from emurail.laws.written.laws import written_laws
from emurail.world.clock import MINUTE, Clock
from emurail.world.part_registry import folded
from emurail.world.parts import Element, Part, Zone
from emurail.world.world import World

NOT_PARTS = ("STOCK", "SERVICE", "WORKS", "DEMAND", "CONNECTION")
USUAL_MARGIN = 5 * MINUTE


class RailDialect(Dialect):
    """Reads a world's track, stations, trains and seats, checks their timetables, and writes them for a save."""

    additions = ADDITIONS
    editor = RailEditor()

    def declare(self, reading: Reading) -> None:
        self.settings = _settings(reading, reading.settings)
        self.trip_reader: TripReader | None = None
        # The railway makes cells on demand, and an element or an attribute may name one before `connect`.
        if routed_reader.is_routed(reading):
            self._declare_operations(reading)
        elif line_reader.is_described(reading):
            self._declare_lines(reading)
        else:
            self._declare_map(reading)
        self.seats = [(_declare_seat(reading, zone, entry), zone, entry) for zone, entry in reading.definitions["SEAT"]]
        self.railway.seats = reading.world.parts.of_type(DispatcherSeat)
        read_works(reading, self.railway, self.state_reader.find_cells)
        self.railway.definitions = [each for name in NOT_PARTS for each in reading.definitions[name]]

    def _declare_operations(self, reading: Reading) -> None:
        self.settings = replace(self.settings, is_routed=True, repeat=False, margin=None)
        reader = routed_reader.RoutedReader(reading, self.settings)
        self.railway: Railway = reader.railway
        self.trains: list[tuple[Train, Zone, Entry]] = [*reader.trains]
        self.state_reader: StateReader = routed_reader.RoutedStateReader(reading, reader.railway)

    def _declare_lines(self, reading: Reading) -> None:
        line_reader.refuse_what_is_drawn(reading, self.settings)
        self.settings = replace(self.settings, interlock=True, tick_seconds=(reading.world.clock or Clock()).tick)
        self.trip_reader = TripReader(reading, self.settings)
        self.railway = self.trip_reader.railway()
        zone_of = reading.world.parts.zone
        self.trains = [(train, zone_of(train), entry) for train, entry in self.trip_reader.entries.items()]
        self.state_reader = TripStateReader(reading, self.railway, partial(line_reader.find_cells, reading))

    def _declare_map(self, reading: Reading) -> None:
        if self.settings.run_to_time:
            message = "RUN-TO-TIME is for described lines, and this railway is drawn"
            reading.problems.add(reading.settings.where("RUN-TO-TIME"), message, "Remove it.")
        map_index = MapIndex(reading)
        track_reader = TrackReader(map_index)
        track_reader.read_cells()
        _declare_stations(map_index)
        track = track_reader.lay(OPEN_ENDS in self.settings.allowed)
        if self.settings.interlock:
            track_sections.mark_sections(track)
        if self.settings.keep_right:
            track_sections.keep_right(track)
        if self.settings.limit_by_size and reading.world.limit is None:
            reading.world.limit = limit_for(track.sheet.shape)
        trusted = not track_reader.faulty and not map_index.unread
        self.reader = ServiceReader(map_index, track, UNREACHABLE_TARGETS in self.settings.allowed, trusted)
        self.trains = [
            (_declare_train(reading, zone, entry), zone, entry) for zone, entry in reading.definitions["TRAIN"]
        ]
        self.trains.sort(key=lambda declared: declared[2].get("HANDLE", NEVER))
        self.railway = self._drawn_railway(reading)
        self.state_reader = DrawnStateReader(self.railway, self.reader)

    def _drawn_railway(self, reading: Reading) -> Railway:
        reader = self.reader
        drafts = [reader.draft(zone, entry) for _, zone, entry in self.trains]
        reader.measure(reading.settings.spot)
        valid, self.drafts = [], dict[Train, list[TripDraft]]()
        for (train, zone, entry), drafted in zip(self.trains, drafts, strict=True):
            if self.settings.unit(entry.get("SPEED", Fraction(1))) > LARGEST_UNIT:
                message = "this speed, with the world's ACCELERATION and BRAKING, has too many digits"
                reading.problems.add(entry.where("SPEED"), message, "Round it, or write a fraction such as 2/3.")
            elif drafted:
                train.service = reader.finish(entry, drafted)
                self.drafts[train] = drafted
                valid.append((train, zone, entry))
        fleet = [train for train, _, _ in valid]
        self.trains = valid
        return Railway(reading.world, self.settings, reader.track, fleet, reader.goals, reader.distances)

    def connect(self, reading: Reading) -> RailLaws:
        railway = self.railway
        for train, zone, entry in self.trains:
            if "NOW" in entry:
                self.state_reader.restore(train, zone, entry["NOW"])
            elif self.trip_reader and self.trip_reader.shift:
                railway.assign(train, 0, self.trip_reader.shift)
        if isinstance(railway, LineRailway):
            railway.note_formations()
        if isinstance(self.state_reader, routed_reader.RoutedStateReader):
            self.state_reader.begin(train for train, _, entry in self.trains if "NOW" not in entry)
        for seat, zone, entry in self.seats:
            _seat_trains(reading, railway, seat, zone, entry)
        self.state_reader.restore_failures()
        nows = {train: entry["NOW"] for train, _, entry in self.trains if "NOW" in entry}
        for train, zone, _ in self.trains if len(railway.bodies) else ():
            if train in nows:
                self.state_reader.restore_body(train, zone, nows[train])
        if not self.settings.is_routed:
            read_passengers(reading, railway, nows)
        return RailLaws(railway)

    def review(self, reading: Reading) -> None:
        world, railway, entry = reading.world, self.railway, reading.settings
        is_authors = not world.is_set_up and "REPEAT" not in reading.problems.preferred
        if self.settings.repeat and "LIMIT" in entry and is_authors:
            hint = "Remove one of the two. To end a repeating run, give --ticks."
            reading.problems.warn(entry.where("LIMIT"), "LIMIT is ignored, since REPEAT is yes", hint)
        if self.trip_reader and isinstance(railway, LineRailway):
            self.trip_reader.review(railway)
            return
        if self.settings.is_routed or not self.reader.trusted:
            return
        if long_trains := [(train, entry) for train, _, entry in self.trains if train.service.length > 1]:
            lengths = DrawnLengthChecks(railway, reading.problems)
            for train, train_entry in long_trains:
                lengths.check(train, train_entry)
        # Conditions that rules change may be over by the time that a train comes.
        lasting = {CLOSED, SLOWNESS} - set(written_laws(world).context.written)
        slowness = railway.resources["slowness"].copy()
        if SLOWNESS not in lasting:
            slowness[:] = 0
        closed = (railway.reopening == NEVER) & (CLOSED in lasting)
        timetables = [
            TimetableCheck(
                entry, self.drafts[train], train.service, train["slowness"] if SLOWNESS in lasting else 0, world
            )
            for train, _, entry in self.trains
        ]
        arrays = railway.track, self.reader.goals, railway.distances, slowness, closed
        settings, limit = self.settings, None if self.settings.repeat else world.limit

        def check_timetables(problems: Problems) -> None:
            runs = RunningTimes(settings, *arrays)
            for timetable in timetables:
                timetable.check(runs, limit, problems)

        reading.problems.slow_checks.append(check_timetables)

    def write_settings(self, world: World) -> list[str]:
        return serializer.settings_rows(railway_of(world).settings)

    def write_parts(self, world: World) -> Iterator[tuple[Zone, str, str]]:
        railway = railway_of(world)
        if isinstance(railway, LineRailway):
            yield from line_serializer.definitions(railway)
        elif isinstance(railway, RoutedRailway):
            yield from routed_serializer.definitions(railway)
        else:
            yield from serializer.definitions(railway)
        for seat in railway.seats:
            yield world.parts.zone(seat), "elements", serializer.seat_definition(world, seat)
        for zone, entry in railway.definitions:
            section = "demand" if entry.name == "DEMAND" else "timetable"
            yield zone, section, line_serializer.entry_text(world, entry)
        for number, text in enumerate(passenger_blocks(railway, railway.passengers) if railway.passengers else ()):
            yield world.parts.void, f"passengers-{number:03}", text

    def write_part(self, world: World, part: Part) -> str:
        railway = railway_of(world)
        if isinstance(part, DispatcherSeat):
            return serializer.seat_definition(world, part)
        if isinstance(railway, LineRailway):
            return line_serializer.definition(railway, part)
        if isinstance(railway, RoutedRailway):
            return routed_serializer.definition(railway, part)
        return serializer.definition(railway, part)

    def list_laws(self, world: World) -> Iterator[Law]:
        for _, entry in railway_of(world).definitions:
            yield Law(entry.name, entry.label, partial(line_serializer.entry_text, world, entry))


def _fault_settings(reading: Reading, faults: Entry) -> tuple[Fraction, int, int]:
    """Read the rate and the shortest and longest duration from a block such as `BREAKDOWNS`."""
    usual = Breakdowns()
    shortest = faults.get("SHORTEST", min(usual.shortest, faults.get("LONGEST", NEVER)))
    longest = faults.get("LONGEST", max(usual.longest, shortest))
    if longest < shortest:
        reading.problems.add(faults.where("LONGEST"), f"LONGEST is below SHORTEST, which is {shortest}")
    return faults.get("RATE", usual.rate), shortest, longest


def _settings(reading: Reading, entry: Entry) -> RailSettings:
    usual, failures = RailSettings.under(entry.get("RULES", RailSettings.rules)), entry.block("FAILURES")
    clock, delays = reading.world.clock, entry.block("DEPARTURE-DELAYS")
    factors = NAMED_FACTORS[entry["SCORING"]] if "SCORING" in entry else usual.factors
    return RailSettings(
        rules=usual.rules,
        acceleration=entry.get("ACCELERATION", usual.acceleration),
        braking=entry.get("BRAKING", usual.braking),
        breakdowns=Breakdowns(*_fault_settings(reading, entry.block("BREAKDOWNS"))),
        failures=Failures(
            *_fault_settings(reading, failures), failures.get("SWITCH-RATE", failures.get("RATE", Fraction(0)))
        ),
        factors={name: entry.block("REWARDS").get(couple_name(name), value) for name, value in factors.items()},
        departure_delays=DepartureDelays(*_fault_settings(reading, delays), delays.get("FROM", 0)),
        repeat=entry.get("REPEAT", usual.repeat),
        patience=entry.get("PATIENCE", usual.patience),
        allowed=frozenset(entry.get("ALLOW", ())),
        dwell=entry.get("DWELL", usual.dwell),
        reversing=entry.get("REVERSING"),
        margin=entry.get("MARGIN", clock.ticks_in(USUAL_MARGIN) if clock else None),
        tick_seconds=clock.tick if clock else 0,
        passenger_delay=entry.block("REWARDS").get("PASSENGER-DELAY", usual.passenger_delay),
        stranded=entry.get("STRANDED"),
        **{name: entry.get(couple_name(name), getattr(usual, name)) for name in SWITCHES},
    )


def _declare_stations(map_index: MapIndex) -> None:
    owners: dict[int, Station] = {}
    for zone, entry in map_index.reading.definitions["STATION"]:
        if "AT" in entry:
            message = "AT places a station of described lines, and this railway is drawn"
            map_index.problems.add(entry.where("AT"), message, "Give its cells with PLATFORM.")
        elif "LENGTH" in entry:
            message = "LENGTH is for a station of described lines, and this railway is drawn"
            map_index.problems.add(entry.where("LENGTH"), message, "Give a PLATFORM for each cell of a long platform.")
        elif "PLATFORM" not in entry and not entry.flawed:
            hint = (
                "Add one for each of its cells. For a railway of lines and services, give PLATFORMS and their number."
            )
            map_index.problems.add(entry.spot, f"STATION {entry.label}".strip() + " has no PLATFORM", hint)
        platforms = {map_index.cell(item, zone): item for item in entry.all("PLATFORM")}
        station = map_index.reading.declare(Station, zone, entry)
        station.transfer = entry.get("TRANSFER", 0)
        station.platforms = tuple(cell for cell in platforms if cell is not None)
        for cell in station.platforms:
            if (owner := owners.setdefault(cell, station)) is not station:
                item = platforms[cell]
                map_index.problems.add(item.spot, f"{item.value} is a platform of {owner.title} already")


def _declare_train(reading: Reading, zone: Zone, entry: Entry) -> Train:
    train = reading.declare(Train, zone, entry)
    train.make_cab()
    reading.activate(train, entry, DEFAULT_CONTROL)
    return train


def _declare_seat(reading: Reading, zone: Zone, entry: Entry) -> DispatcherSeat:
    seat = reading.declare(DispatcherSeat, zone, entry)
    reading.activate(seat, entry)
    if not entry.label:
        reading.problems.add(entry.spot, "a SEAT needs a label", "As in SEAT north { ... }.")
    return seat


def _seat_trains(reading: Reading, railway: Railway, seat: DispatcherSeat, zone: Zone, entry: Entry) -> None:
    trains: list[Train] = []
    services = {each.label for _, each in reading.definitions["SERVICE"]}
    for label in entry.get("TRAINS", ()):
        if railway.is_described and (service := folded(label)) in (ALL, *services):
            seat.services = [*seat.services, service]
            trips_of = railway.trips_of if isinstance(railway, LineRailway) else {}
            named: Sequence[Train] = railway.fleet if service == ALL else trips_of.get(service, ())
        else:
            named = [*filter(None, [reading.resolve(Item(label, entry.where("TRAINS")), zone, Train)])]
        if other := next((train.seat for train in named if train.seat), None):
            reading.problems.add(entry.where("TRAINS"), f"{label} belongs to the seat {other.title} already")
        for train in named:
            train.seat = seat
        trains += named
    seat.trains = trains
    if "HELD-BY" in entry and (person := reading.resolve(entry.item("HELD-BY"), zone, Element)):
        reading.world.drivers[seat] = person
