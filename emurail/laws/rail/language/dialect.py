"""Reading and writing a railway."""

from collections.abc import Iterator
from fractions import Fraction

from emurail.language.dialect import Dialect
from emurail.language.reading import Reading
from emurail.language.schema import Entry
from emurail.laws.rail.kernel.records import LARGEST_UNIT, NEVER
from emurail.laws.rail.language import writing
from emurail.laws.rail.language.atlas import Atlas
from emurail.laws.rail.language.forms import ADDITIONS, OPEN_ENDS, UNREACHABLE_TARGETS, factor_name
from emurail.laws.rail.language.laying import TrackLayer
from emurail.laws.rail.language.services import ServiceReader
from emurail.laws.rail.language.standing import restore
from emurail.laws.rail.laws import RailLaws, railway_of
from emurail.laws.rail.parts import CAB_SEATS, Station, Train
from emurail.laws.rail.railway import Railway
from emurail.laws.rail.timetable import DEFAULT_CONTROL, Breakdowns, Settings
from emurail.world.parts import Zone
from emurail.world.world import World


class RailDialect(Dialect):
    additions = ADDITIONS

    def declare(self, reading: Reading) -> None:
        self.settings = _settings(reading, reading.settings)
        atlas = Atlas(reading)
        layer = TrackLayer(atlas)
        layer.read_cells()
        _declare_stations(atlas)
        track = layer.lay(OPEN_ENDS in self.settings.allowed)
        trusted = not layer.faulty and not atlas.unread
        self.reader = ServiceReader(atlas, track, UNREACHABLE_TARGETS in self.settings.allowed, trusted)
        self.trains = [
            (_declare_train(reading, zone, entry), zone, entry) for zone, entry in reading.definitions["TRAIN"]
        ]
        self.trains.sort(key=lambda declared: declared[2].get("HANDLE", NEVER))

    def connect(self, reading: Reading) -> RailLaws:
        reader = self.reader
        drafts = [reader.draft(zone, entry) for _, zone, entry in self.trains]
        reader.measure(reading.settings.spot)
        sound = []
        for (train, zone, entry), drafted in zip(self.trains, drafts, strict=True):
            if self.settings.unit(entry.get("SPEED", Fraction(1))) > LARGEST_UNIT:
                message = "this speed, with the world's ACCELERATION and BRAKING, has too many digits"
                reading.problems.add(entry.where("SPEED"), message, "Round it, or write a fraction such as 2/3.")
            elif drafted:
                train.service = reader.finish(entry, drafted, None if self.settings.repeat else reading.world.limit)
                sound.append((train, zone, entry))
        fleet = [train for train, _, _ in sound]
        railway = Railway(reading.world, self.settings, reader.track, fleet, reader.goals, reader.distances)
        for train, zone, entry in sound:
            if "NOW" in entry:
                restore(reader, train, zone, entry["NOW"])
        return RailLaws(railway)

    def write_settings(self, world: World) -> list[str]:
        return writing.settings_rows(railway_of(world).settings)

    def write_parts(self, world: World) -> Iterator[tuple[Zone, str, str]]:
        return writing.definitions(railway_of(world))


def _settings(reading: Reading, entry: Entry) -> Settings:
    usual, law = Settings(), entry.block("BREAKDOWNS")
    shortest = law.get("SHORTEST", min(usual.breakdowns.shortest, law.get("LONGEST", NEVER)))
    longest = law.get("LONGEST", max(usual.breakdowns.longest, shortest))
    if longest < shortest:
        reading.problems.add(law.where("LONGEST"), f"LONGEST is below SHORTEST, which is {shortest}")
    return Settings(
        rules=entry.get("RULES", usual.rules),
        acceleration=entry.get("ACCELERATION", usual.acceleration),
        braking=entry.get("BRAKING", usual.braking),
        breakdowns=Breakdowns(law.get("RATE", usual.breakdowns.rate), shortest, longest),
        factors={name: entry.block("REWARDS").get(factor_name(name), value) for name, value in usual.factors.items()},
        repeat=entry.get("REPEAT", usual.repeat),
        patience=entry.get("PATIENCE", usual.patience),
        allowed=frozenset(entry.get("ALLOW", ())),
    )


def _declare_stations(atlas: Atlas) -> None:
    owners: dict[int, Station] = {}
    for zone, entry in atlas.reading.definitions["STATION"]:
        platforms = {atlas.cell(item, zone): item for item in entry.all("PLATFORM")}
        station = atlas.reading.declare(Station, zone, entry)
        station.platforms = tuple(cell for cell in platforms if cell is not None)
        for cell in station.platforms:
            if (owner := owners.setdefault(cell, station)) is not station:
                item = platforms[cell]
                atlas.problems.add(item.spot, f"{item.value} is a platform of {owner.title} already")


def _declare_train(reading: Reading, zone: Zone, entry: Entry) -> Train:
    train = reading.declare(Train, zone, entry)
    train.make_container(CAB_SEATS)
    assert train.inside
    train.inside.name = f"the cab of {train.title}"
    reading.activate(train, entry, DEFAULT_CONTROL)
    return train
