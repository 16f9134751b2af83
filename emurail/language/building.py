"""From checked entries to a world: its rooms, exits, elements and queue. Dialects add the rest."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from emurail.errors import suggestion
from emurail.language.dialect import Dialect
from emurail.language.forms import ARGUMENTS
from emurail.language.problems import Problems
from emurail.language.reading import Reading
from emurail.language.schema import Entry, Item
from emurail.language.zones import gather_zones
from emurail.world.actions import Action
from emurail.world.parts import Element, Exit, Locus, Part, Zone
from emurail.world.structure import folded
from emurail.world.world import World


def build(
    settings: Entry,
    files: Sequence[Entry],
    dialects: Mapping[str, Dialect],
    seed: int | None,
    controllers: Collection[str] | None,
    problems: Problems,
) -> World:
    world = World(settings.get("SEED", 0) if seed is None else seed, settings.get("TICK", 0), settings.get("LIMIT"))
    world.name, world.description = settings.get("NAME", ""), settings.get("DESCRIPTION", "")
    reading = Reading(world, settings, problems, controllers)
    gather_zones(reading, files)

    for zone, entry in reading.definitions["ROOM"]:
        reading.declare(Locus, zone, entry)
    elements = [_element(reading, zone, entry) for zone, entry in reading.definitions["ELEMENT"]]
    for dialect in dialects.values():
        dialect.declare(reading)

    names: set[tuple[int, str]] = set()
    for zone, entry in reading.definitions["EXIT"]:
        _exit(reading, zone, entry, names)
    for element, (zone, entry) in zip(elements, reading.definitions["ELEMENT"], strict=True):
        if "LOCATION" in entry:
            _place(reading, element, zone, entry.item("LOCATION"))
    if "ENTRANCE" in settings:
        world.entrance = reading.resolve_locus(settings.item("ENTRANCE"), None)
    for name, dialect in dialects.items():
        world.adopt(name, dialect.connect(reading))

    _check_channels(reading)
    for zone, entry in reading.definitions["SCHEDULE"]:
        if not entry.flawed:
            _schedule(reading, zone, entry)
    return world


def _element(reading: Reading, zone: Zone, entry: Entry) -> Element:
    element = reading.declare(Element, zone, entry)
    element.fixed, element.visitor = entry.get("FIXED", False), entry.get("VISITOR", False)
    if entry.get("CAPACITY"):
        element.make_container(entry["CAPACITY"])
    reading.activate(element, entry)
    return element


def _place(reading: Reading, element: Element, zone: Zone, location: Item) -> None:
    locus = reading.resolve_locus(location, zone)
    container = getattr(locus, "container", None)
    if (
        container
        and (container is element or (element.inside and element.inside.contents))
        and element.encloses(container)
    ):
        reading.problems.add(location.spot, f"{element.title} would be inside itself", "Put it in a room.")
    elif container and len(container.inside.contents) >= container.capacity:
        hint = f"Its CAPACITY is {container.capacity}."
        reading.problems.add(location.spot, f"{container.title} has no room for {element.title}", hint)
    elif locus:
        reading.world.parts.move(element, locus)


def _exit(reading: Reading, zone: Zone, entry: Entry, names: set[tuple[int, str]]) -> None:
    ends = [reading.resolve_locus(entry.item(name), zone) if name in entry else None for name in ("FROM", "TO")]
    origin, destination = ends
    if origin is None or destination is None:
        return
    parts = reading.world.parts
    ways = [(reading.declare(Exit, zone, entry), origin, destination, entry.where("NAME"))]
    if "BACK" in entry:
        back = parts.add(Exit(parts.new_id(zone, Exit), name=entry["BACK"]))
        ways.append((back, destination, origin, entry.where("BACK")))
    for way, start, end, spot in ways:
        way.name = folded(way.name or way.label or end.label or end.title)
        way.length = entry.get("LENGTH", 1)
        if (start.id, way.name) in names:
            reading.problems.add(spot, f"{start.title} has two exits called {way.name}", "Give one another NAME.")
        names.add((start.id, way.name))
        parts.connect(way, start, end)


def _check_channels(reading: Reading) -> None:
    known = [channel for laws in reading.world.laws.values() for channel in laws.channels]
    for definitions in reading.definitions.values():
        for _, entry in definitions:
            for channel in entry.get("PERCEIVES", ()):
                if channel not in known:
                    hint = suggestion(channel, known)
                    reading.problems.add(entry.where("PERCEIVES"), f"there is no channel called {channel}", hint)


def _schedule(reading: Reading, zone: Zone, entry: Entry) -> None:
    world, problems = reading.world, reading.problems
    verb = entry["DO"]
    rule = world.rules.get(verb)
    if rule is None or rule.derived:
        hint = suggestion(verb, (each.verb for each in world.rules.values() if not each.derived), most=30)
        problems.add(entry.where("DO"), f"there is no action called {verb}", hint)
        return
    errors = len(problems.errors)
    if entry["AT"] <= world.tick:
        problems.add(entry.where("AT"), f"tick {entry['AT']} has passed", f"The world is at TICK {world.tick}.")
    arguments: dict[str, Any] = {}
    takes = f"It takes {', '.join(ARGUMENTS[field] for field in rule.needs) or 'nothing more'}."
    for field, name in ARGUMENTS.items():
        kind = rule.needs.get(field)
        if kind is None:
            if name in entry:
                problems.add(entry.where(name), f"{verb} takes no {name}", takes)
        elif name not in entry:
            problems.add(entry.where("DO"), f"{verb} needs {name}", takes)
        elif not issubclass(kind, Part):
            arguments[field] = entry[name]
        elif part := reading.resolve(entry.item(name), zone, kind):
            arguments[field] = part.id
    if len(problems.errors) == errors:
        world.schedule(Action(verb, **arguments), entry["AT"] - world.tick)
