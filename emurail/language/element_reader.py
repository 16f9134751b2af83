"""Reading elements, and the templates that they are made like."""

from dataclasses import replace

from emurail.errors import suggestion
from emurail.language.attributes import read_values
from emurail.language.load_context import Definition, Reading
from emurail.language.schema import Entry, Item
from emurail.language.world_fields import FLAGS
from emurail.world.parts import COMMON, Element, Locus, Zone


def read_templates(reading: Reading) -> None:
    for label, entry in reading.labelled("TEMPLATE").items():
        model = reading.templates[label] = Element(0, "", entry.get("NAME", label), entry.get("DESCRIPTION", ""))
        model.template = label
        reading.attributed.append((model, None, entry))
        _fill(reading, model, entry)


def read_elements(reading: Reading) -> list[Element]:
    templates, elements = reading.labelled("TEMPLATE"), []
    for index, (zone, entry) in enumerate(reading.definitions["ELEMENT"]):
        template = entry.get("LIKE", entry.get("MADE-LIKE", ""))
        if template and reading.template(entry.item("LIKE" if "LIKE" in entry else "MADE-LIKE")) and "LIKE" in entry:
            entry = _inherit(templates[template], entry)
            reading.definitions["ELEMENT"][index] = Definition(zone, entry)
        element = Element(reading.new_id(Element, zone, entry))
        element.template = template
        _fill(reading, reading.register(element, zone, entry), entry)
        elements.append(element)
    return elements


def _inherit(template: Entry, entry: Entry) -> Entry:
    items = template.items | entry.items
    if "NAME" not in items and not entry.label:
        items["NAME"] = [Item(template.label, template.spot)]
    for name in ("ATTRIBUTES", "PARAMETERS"):
        if name in template and name in entry:
            merged = replace(entry[name], items=template[name].items | entry[name].items)
            items[name] = [Item(merged, merged.spot)]
    return replace(entry, items=items)


def _fill(reading: Reading, element: Element, entry: Entry) -> None:
    for name in (*FLAGS, "SIZE"):
        if name in entry:
            setattr(element, name.lower(), entry[name])
    if entry.get("CAPACITY"):
        element.make_container(entry["CAPACITY"])
    elif element.enterable:
        reading.problems.add(entry.where("ENTERABLE"), "there is nothing to enter", "Give it a CAPACITY.")
    if "SCORE" in entry:
        element.score = entry["SCORE"]
    reading.activate(element, entry)


def read_attributes(reading: Reading) -> None:
    for part, zone, entry in reading.attributed:
        if "ATTRIBUTES" in entry:
            part.attributes = read_values(reading, entry["ATTRIBUTES"], zone)
        if "PARAMETERS" in entry and isinstance(part, Element):
            part.parameters = read_values(reading, entry["PARAMETERS"], zone)


def enclose(reading: Reading, room: Locus, zone: Zone, within: Item) -> None:
    """Make a room lie within the element that its WITHIN names."""
    if container := reading.resolve(within, zone, Element):
        room.container = container
        container.rooms = tuple(sorted((*container.rooms, room), key=lambda each: each.id))


def place(reading: Reading, element: Element, locus: Locus, entry: Entry, name: str = "LOCATION") -> None:
    """Put an element into a locus, or add a problem if it cannot be there."""
    problems, position = reading.problems, entry.get("POSITION", "")
    is_full = any(space.contents for space in element.spaces)
    if locus.container and (locus.container is element or is_full) and element.encloses(locus.container):
        problems.add(entry.where(name), f"{element.title} would be inside itself", "Put it in a room.")
    elif not locus.has_room_for(element) and not reading.world.is_set_up:
        # A save may have an overfull room, since a container that is removed leaves its contents there.
        hint = f"Its CAPACITY is {locus.capacity}, of which {locus.load} is taken, and the SIZE is {element.size}."
        problems.add(entry.where(name), f"{locus.title} has no room for {element.title}", hint)
    elif position and position not in locus.positions:
        hint = suggestion(position, locus.positions) or "List it in the room's POSITIONS."
        problems.add(entry.where("POSITION"), f"{locus.title} has no position called {position}", hint)
    else:
        reading.world.parts.move(element, locus, position)


def check_abilities(reading: Reading) -> None:
    """Check that every word in PERCEIVES and SKILLS exists under the world's laws."""
    world = reading.world
    known = {
        "PERCEIVES": dict.fromkeys(channel for laws in world.laws.values() for channel in laws.channels),
        "SKILLS": dict.fromkeys([*(each.verb for each in world.commands.values()), *reading.proficiencies, COMMON]),
    }
    reported = set()  # What a template gets wrong is said once.
    for entry in (entry for definitions in reading.definitions.values() for _, entry in definitions):
        for name, noun in (("PERCEIVES", "channel or sense"), ("SKILLS", "skill")):
            for word in entry.get(name, ()):
                if word not in known[name] and (word, entry.where(name)) not in reported:
                    reported.add((word, entry.where(name)))
                    hint = suggestion(word, known[name], most=20)
                    reading.problems.add(entry.where(name), f"there is no {noun} called {word}", hint)
