"""The rail dialect of the world-file language: building a `Railway` from the files, and writing it back."""

from collections.abc import Iterator
from fractions import Fraction

from emurail.language.diagnostics import Problems
from emurail.language.dialect import Dialect
from emurail.language.load_context import Reading
from emurail.language.schema import Entry, Item, couple_name
from emurail.laws.arrays import NEVER
from emurail.laws.rail.kernel.records import LARGEST_UNIT
from emurail.laws.rail.language import serializer
from emurail.laws.rail.language.editor import RailEditor
from emurail.laws.rail.language.feasibility import TimetableCheck, TripDraft
from emurail.laws.rail.language.map_index import MapIndex
from emurail.laws.rail.language.schema import ADDITIONS, OPEN_ENDS, SWITCHES, UNREACHABLE_TARGETS
from emurail.laws.rail.language.service_reader import ServiceReader
from emurail.laws.rail.language.state_reader import restore, restore_failures
from emurail.laws.rail.language.track_reader import TrackReader
from emurail.laws.rail.laws import RailLaws, railway_of
from emurail.laws.rail.model import track_sections
from emurail.laws.rail.model.closures import CLOSED, SLOWNESS
from emurail.laws.rail.model.railway import CAB_SEATS, DispatcherSeat, Railway, Station, Train
from emurail.laws.rail.model.timetable import DEFAULT_CONTROL, Breakdowns, Failures, RailSettings, limit_for
from emurail.laws.rail.operations.running_times import RunningTimes
from emurail.laws.written.laws import written_laws
from emurail.world.parts import Element, Part, Zone
from emurail.world.world import World


class RailDialect(Dialect):
    """Reads a world's track, stations, trains and seats, checks their timetables, and writes them for a save."""

    additions = ADDITIONS
    editor = RailEditor()

    def declare(self, reading: Reading) -> None:
        self.settings = _settings(reading, reading.settings)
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
        self.seats = [(_declare_seat(reading, zone, entry), zone, entry) for zone, entry in reading.definitions["SEAT"]]
        self.trains.sort(key=lambda declared: declared[2].get("HANDLE", NEVER))
        # The railway makes cells on demand, and an element or an attribute may name one before `connect`.
        self.railway = self._railway(reading)

    def _railway(self, reading: Reading) -> Railway:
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
        reader, railway = self.reader, self.railway
        for train, zone, entry in self.trains:
            if "NOW" in entry:
                restore(reader, train, zone, entry["NOW"])
        for seat, zone, entry in self.seats:
            _seat_trains(reading, seat, zone, entry)
        restore_failures(reader, railway)
        return RailLaws(railway)

    def review(self, reading: Reading) -> None:
        world, railway, entry = reading.world, self.railway, reading.settings
        is_authors = not world.is_set_up and "REPEAT" not in reading.problems.preferred
        if self.settings.repeat and "LIMIT" in entry and is_authors:
            hint = "Remove one of the two. To end a repeating run, give --ticks."
            reading.problems.warn(entry.where("LIMIT"), "LIMIT is ignored, since REPEAT is yes", hint)
        if not self.reader.trusted:
            return
        # Conditions that rules change may be over by the time that a train comes.
        lasting = {CLOSED, SLOWNESS} - set(written_laws(world).context.written)
        slowness = railway.resources["slowness"].copy()
        if SLOWNESS not in lasting:
            slowness[:] = 0
        closed = (railway.reopening == NEVER) & (CLOSED in lasting)
        timetables = [
            TimetableCheck(entry, self.drafts[train], train.service, train["slowness"] if SLOWNESS in lasting else 0)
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
        return serializer.definitions(railway_of(world))

    def write_part(self, world: World, part: Part) -> str:
        return serializer.definition(railway_of(world), part)


def _fault_settings(reading: Reading, faults: Entry) -> tuple[Fraction, int, int]:
    """Read the rate and the shortest and longest duration from a `BREAKDOWNS` or `FAILURES` block."""
    usual = Breakdowns()
    shortest = faults.get("SHORTEST", min(usual.shortest, faults.get("LONGEST", NEVER)))
    longest = faults.get("LONGEST", max(usual.longest, shortest))
    if longest < shortest:
        reading.problems.add(faults.where("LONGEST"), f"LONGEST is below SHORTEST, which is {shortest}")
    return faults.get("RATE", usual.rate), shortest, longest


def _settings(reading: Reading, entry: Entry) -> RailSettings:
    usual, failures = RailSettings.under(entry.get("RULES", RailSettings.rules)), entry.block("FAILURES")
    return RailSettings(
        rules=usual.rules,
        acceleration=entry.get("ACCELERATION", usual.acceleration),
        braking=entry.get("BRAKING", usual.braking),
        breakdowns=Breakdowns(*_fault_settings(reading, entry.block("BREAKDOWNS"))),
        failures=Failures(
            *_fault_settings(reading, failures), failures.get("SWITCH-RATE", failures.get("RATE", Fraction(0)))
        ),
        factors={name: entry.block("REWARDS").get(couple_name(name), value) for name, value in usual.factors.items()},
        repeat=entry.get("REPEAT", usual.repeat),
        patience=entry.get("PATIENCE", usual.patience),
        allowed=frozenset(entry.get("ALLOW", ())),
        dwell=entry.get("DWELL", usual.dwell),
        reversing=entry.get("REVERSING"),
        **{name: entry.get(couple_name(name), getattr(usual, name)) for name in SWITCHES},
    )


def _declare_stations(map_index: MapIndex) -> None:
    owners: dict[int, Station] = {}
    for zone, entry in map_index.reading.definitions["STATION"]:
        platforms = {map_index.cell(item, zone): item for item in entry.all("PLATFORM")}
        station = map_index.reading.declare(Station, zone, entry)
        station.platforms = tuple(cell for cell in platforms if cell is not None)
        for cell in station.platforms:
            if (owner := owners.setdefault(cell, station)) is not station:
                item = platforms[cell]
                map_index.problems.add(item.spot, f"{item.value} is a platform of {owner.title} already")


def _declare_train(reading: Reading, zone: Zone, entry: Entry) -> Train:
    train = reading.declare(Train, zone, entry)
    train.make_container(CAB_SEATS)
    assert train.inside
    train.inside.name = f"the cab of {train.title}"
    reading.activate(train, entry, DEFAULT_CONTROL)
    return train


def _declare_seat(reading: Reading, zone: Zone, entry: Entry) -> DispatcherSeat:
    seat = reading.declare(DispatcherSeat, zone, entry)
    reading.activate(seat, entry)
    if not entry.label:
        reading.problems.add(entry.spot, "a SEAT needs a label", "As in SEAT north { ... }.")
    return seat


def _seat_trains(reading: Reading, seat: DispatcherSeat, zone: Zone, entry: Entry) -> None:
    for label in entry.get("TRAINS", ()):
        if train := reading.resolve(Item(label, entry.where("TRAINS")), zone, Train):
            if train.seat:
                reading.problems.add(entry.where("TRAINS"), f"{label} belongs to the seat {train.seat.title} already")
            train.seat, seat.trains = seat, [*seat.trains, train]
    if "HELD-BY" in entry and (person := reading.resolve(entry.item("HELD-BY"), zone, Element)):
        reading.world.drivers[seat] = person
