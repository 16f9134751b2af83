"""A visitor's location and senses as JSON-ready data, for GMCP, programs and the browser page."""

from enum import Enum
from fractions import Fraction
from numbers import Integral

from emurail.server.connected_visitors import Visit
from emurail.world.parts import Element, Part

# For each arrow key: the last words of the commands that it can send, in order of preference.
ARROWS = {
    "north": ("north", "up", "forward"),
    "south": ("south", "down", "stop"),
    "west": ("west", "left"),
    "east": ("east", "right"),
    "still": ("approach", "stop"),
    **{way: (way,) for way in ("northwest", "northeast", "southwest", "southeast")},
}


def plain(value: object) -> object:
    """Convert a sense's value to a type that JSON can hold."""
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    if isinstance(value, Part):
        return value.label or value.title
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    return float(value) if isinstance(value, Fraction) else value


def senses(visit: Visit, element: Element) -> dict[str, object]:
    return {name: plain(value) for name, value in visit.world.senses(element).items()}


def room(visit: Visit) -> dict[str, object] | None:
    """Describe the visitor's room with the keys that MUD clients' mappers expect. None if they are in no room."""
    if (locus := visit.element.held_by) is None:
        return None
    exits = {way.name: way.destination.id for way in locus.exits} if visit.world.can(visit.element, "go") else {}
    return {"num": locus.id, "name": locus.title, "area": visit.world.parts.zone(locus).title, "exits": exits}


def held_elements(visit: Visit) -> dict[str, dict[str, object]]:
    """Describe the train or seat that the visitor controls, keyed by its noun."""
    reference = visit.world.parts.reference
    return {
        each.noun: {"label": reference(each), "name": each.title, **senses(visit, each)} for each in visit.held_elements
    }


def arrow_keys(visit: Visit) -> dict[str, str]:
    """Map each arrow key to a command that the visitor could give now. A command's aliases match too."""
    if visit.is_watching:
        return {}
    world = visit.world
    lines: dict[str, str] = {}
    for line in world.open_commands(visit.element):
        words = world.commands[line].aliases if line in world.commands else ()
        lines |= dict.fromkeys((*words, line.split()[-1]), line)
    return {way: lines[word] for way, words in ARROWS.items() for word in reversed(words) if word in lines}
