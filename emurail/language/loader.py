"""Building a world from its checked entries: its zones, rooms, exits, elements and queue. Dialects add the rest."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from emurail.errors import suggestion
from emurail.language import doors
from emurail.language.attributes import read_values
from emurail.language.diagnostics import Problems
from emurail.language.dialect import Dialect, laws_of
from emurail.language.element_reader import (
    check_abilities,
    enclose,
    place,
    read_attributes,
    read_elements,
    read_templates,
)
from emurail.language.load_context import Definition, Reading
from emurail.language.schema import Entry, Item
from emurail.language.world_fields import ARGUMENTS, LAST_ZONE, clock_of, has_old_draws
from emurail.world.actions import Action
from emurail.world.part_registry import folded
from emurail.world.parts import Element, Exit, Locus, Part, Zone, identifier, zone_of
from emurail.world.world import World


def build(
    settings: Entry,
    files: Sequence[Entry],
    dialects: Mapping[str, Dialect],
    seed: int | None,
    controllers: Collection[str] | None,
    problems: Problems,
) -> World:
    """Make a world from its WORLD block and its checked files. Mistakes are added to `problems`, not raised."""
    world = World(settings.get("SEED", 0) if seed is None else seed, settings.get("TICK", 0), settings.get("LIMIT"))
    world.is_simultaneous, world.has_wait_action = (
        settings.get("SIMULTANEOUS", False),
        settings.get("WAIT-ACTION", True),
    )
    world.clock, world.has_old_draws = clock_of(settings), has_old_draws(settings)
    world.name, world.description = settings.get("NAME", ""), settings.get("DESCRIPTION", "")
    world.is_set_up, world.ended = settings.get("SET-UP", world.tick > 0), settings.get("ENDED", "")
    reading = Reading(world, settings, problems, controllers)
    gather_zones(reading, files)
    world.parts.void.attributes = read_values(reading, settings.block("ATTRIBUTES"), None, plain=True)
    reading.attributed.append((world.parts.void, None, settings))

    rooms = [_room(reading, zone, entry) for zone, entry in reading.definitions["ROOM"]]
    read_templates(reading)
    elements = read_elements(reading)
    for dialect in dialects.values():
        dialect.declare(reading)

    names: set[tuple[int, str]] = set()
    exits = {entry: way for zone, entry in reading.definitions["EXIT"] if (way := _exit(reading, zone, entry, names))}
    read_attributes(reading)
    if len(exits) == len(reading.definitions["EXIT"]):  # Otherwise a side may be missing, which has been reported.
        doors.join_doors(reading, exits)
    for room, (zone, entry) in zip(rooms, reading.definitions["ROOM"], strict=True):
        if "WITHIN" in entry:
            enclose(reading, room, zone, entry.item("WITHIN"))
    for element, (zone, entry) in zip(elements, reading.definitions["ELEMENT"], strict=True):
        if "LOCATION" in entry and (locus := reading.resolve_locus(entry.item("LOCATION"), zone)):
            place(reading, element, locus, entry)
        if "PLAYED-BY" in entry and (person := reading.resolve(entry.item("PLAYED-BY"), zone, Element)):
            world.drivers[element] = person
    _read_visitor_settings(reading, settings)
    for name, dialect in dialects.items():
        world.adopt(name, laws_of(name, dialect, reading))

    check_abilities(reading)
    _check_attributes(reading)
    for zone, entry in reading.definitions["SCHEDULE"]:
        if not entry.flawed:
            _schedule(reading, zone, entry)
    if not problems.errors:
        for dialect in dialects.values():
            dialect.review(reading)
    return world


def _room(reading: Reading, zone: Zone, entry: Entry) -> Locus:
    room = reading.declare(Locus, zone, entry)
    room.capacity, room.positions = entry.get("CAPACITY"), tuple(entry.get("POSITIONS", ()))
    return room


def _read_visitor_settings(reading: Reading, settings: Entry) -> None:
    """Read ENTRANCE, PLAYER and VISITORS."""
    world = reading.world
    if "ENTRANCE" in settings:
        world.entrance = reading.resolve_locus(settings.item("ENTRANCE"), None)
    if "PLAYER" in settings:
        world.player = reading.resolve(settings.item("PLAYER"), None, Element)
    if "VISITORS" in settings:
        world.newcomer = reading.template(settings.item("VISITORS"))


def _check_attributes(reading: Reading) -> None:
    """Show each attribute to the laws that watch it, and refuse one that has the name of a property."""
    every = reading.world.laws.values()
    kept = [each for laws in every for each in laws.properties]
    for part, _, entry in reading.attributed:
        for name in part.attributes:
            spot = entry.block("ATTRIBUTES").where(name.upper())
            if any(each.name == name and isinstance(part, each.of) for each in kept):
                message = f"every {part.noun} has a {name} already, so no attribute can be called that"
                reading.problems.add(spot, message, "Choose another name.")
            try:
                for laws in every:
                    if name in laws.watched_attributes:
                        laws.notice(part, name)
            except ValueError as error:
                reading.problems.add(spot, str(error))


def _exit(reading: Reading, zone: Zone, entry: Entry, names: set[tuple[int, str]]) -> Exit | None:
    ends = [reading.resolve_locus(entry.item(name), zone) if name in entry else None for name in ("FROM", "TO")]
    origin, destination = ends
    if origin is None or destination is None:
        return None
    if origin.is_view or destination.is_view:
        reading.problems.add(entry.spot, "an exit that is walked cannot start or end at a cell", "Name a station.")
        return None
    parts = reading.world.parts
    front = reading.declare(Exit, zone, entry)
    ways = [(front, origin, destination, entry.where("NAME"))]
    if "BACK" in entry:
        back = parts.add(Exit(parts.new_id(zone, Exit), name=entry["BACK"]))
        doors.join(front, back)
        reading.attributed.append((back, zone, entry))
        ways.append((back, destination, origin, entry.where("BACK")))
    for way, start, end, spot in ways:
        way.name = folded(way.name or way.label or end.label or end.title)
        way.length = entry.get("LENGTH", 1)
        if (start.id, way.name) in names:
            reading.problems.add(spot, f"{start.title} has two exits called {way.name}", "Give one another NAME.")
        names.add((start.id, way.name))
        parts.connect(way, start, end)
    return front


def _schedule(reading: Reading, zone: Zone, entry: Entry) -> None:
    world, problems = reading.world, reading.problems
    verb = entry["DO"]
    rule = world.rules.get(verb)
    if rule is None or rule.derived:
        hint = suggestion(
            verb, (each.verb for each in world.rules.values() if not each.derived and "/" not in each.verb), most=30
        )
        problems.add(entry.where("DO"), f"there is no action called {verb}", hint)
        return
    errors = len(problems.errors)
    if entry["AT"] <= world.tick:
        problems.add(entry.where("AT"), f"{world.when(entry['AT'])} has passed", f"The world is at {world.when()}.")
    arguments: dict[str, Any] = {}
    takes = f"It takes {', '.join(ARGUMENTS[field] for field in rule.needs) or 'nothing more'}."
    for field, name in ARGUMENTS.items():
        kind = rule.needs.get(field)
        if kind is None:
            if name in entry:
                problems.add(entry.where(name), f"{verb} takes no {name}", takes)
        elif name not in entry:
            if field not in rule.optional:
                problems.add(entry.where("DO"), f"{verb} needs {name}", takes)
        elif kind is dict:
            arguments[field] = read_values(reading, entry[name], zone) or None
        elif not issubclass(kind, Part):
            arguments[field] = entry[name]
        elif part := reading.resolve(entry.item(name), zone, kind):
            arguments[field] = part.id
    if len(problems.errors) == errors:
        world.schedule(Action(verb, **arguments), entry["AT"] - world.tick)


NOT_IN_ZONES = ("WORLD", "CONTROLLER")


def gather_zones(reading: Reading, files: Sequence[Entry]) -> None:
    """Make the zones, and list each part's definition under its zone. Blocks with one label are one zone."""
    merged: dict[str, Entry] = {}
    folders: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for file in files:
        for entry, _ in file.all("ZONE"):
            _merge(reading, merged.setdefault(entry.label, Entry("ZONE", entry.spot, entry.label)), entry)
            folders[file.spot.source.folder].add(entry.label)
    zones = _number(reading, merged)

    for file in files:
        folder = file.spot.source.folder
        while folder and folder not in folders:
            folder = folder[:-1]
        labels = folders.get(folder, set())
        home = zones[next(iter(labels))] if len(labels) == 1 else reading.world.parts.void
        for entry in _blocks(file):
            if entry.name == "ZONE":
                for inner in _blocks(entry):
                    _define(reading, zones[entry.label], inner)
            elif entry.name not in NOT_IN_ZONES:
                _define(reading, home, entry)


def _blocks(holder: Entry) -> Iterator[Entry]:
    return (item.value for name, item in holder.in_order() if isinstance(item.value, Entry) and name != "ATTRIBUTES")


def _define(reading: Reading, zone: Zone, entry: Entry) -> None:
    reading.definitions[entry.name].append(Definition(zone, entry))
    if "ID" in entry:
        reading.world.parts.reserve(entry["ID"])


def _merge(reading: Reading, zone: Entry, more: Entry) -> None:
    zone.flawed |= more.flawed
    for name, items in more.items.items():
        if name == "USED-ID":
            for item in items:
                reading.world.parts.reserve(item.value)
        elif isinstance(items[0].value, Entry) and name != "ATTRIBUTES":
            continue
        elif name in zone:
            hint = f"The first is at {zone.where(name)}. Keep one."
            reading.problems.add(items[0].spot, f"{name} is given twice for zone {zone.label}", hint)
        else:
            zone.items[name] = items


def _number(reading: Reading, entries: dict[str, Entry]) -> dict[str, Zone]:
    """Make the zones, numbering those that have no ID."""
    parts = reading.world.parts
    last = max((zone_of(entry["ID"]) for entry in entries.values() if "ID" in entry), default=0)
    zones = {}
    for label, entry in entries.items():
        if label == parts.void.label:
            zone = parts.void
        elif "ID" in entry and _is_free(reading, entry.item("ID")):
            zone = parts.add(Zone(entry["ID"], label))
        else:
            last += 1
            zone = parts.add(Zone(identifier(last, Zone.kind, 0), label))
        if zone.number > LAST_ZONE:
            reading.problems.add(entry.spot, f"a zone's number may be at most {LAST_ZONE:,}", "Give zones lower IDs.")
        zone.name, zone.description = entry.get("NAME", ""), entry.get("DESCRIPTION", "")
        zones[label] = zone
        reading.zones[zone] = entry
        reading.attributed.append((zone, zone, entry))
    return zones


def _is_free(reading: Reading, given: Item) -> bool:
    number = zone_of(given.value)
    free = given.value == identifier(number, Zone.kind, 0) and number not in reading.world.parts.zones
    if not free:
        reading.problems.add(given.spot, f"{given.value} is no free ID for a zone", "Remove it, and the zone gets one.")
    return bool(free)
