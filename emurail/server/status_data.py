"""A visitor's place and senses as plain data, for GMCP, programs and the page."""

from enum import Enum
from fractions import Fraction
from numbers import Integral

from emurail.server.visits import Visit
from emurail.world.parts import Element, Part

# The last word of the command that each arrow stands for, the best first.
ARROWS = {
    "north": ("north", "up", "forward"),
    "south": ("south", "down", "stop"),
    "west": ("west", "left"),
    "east": ("east", "right"),
    "still": ("approach", "stop"),
    **{way: (way,) for way in ("northwest", "northeast", "southwest", "southeast")},
}


def plain(value: object) -> object:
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
    """With the keys that MUD clients' mappers expect."""
    if (locus := visit.element.held_by) is None:
        return None
    exits = {way.name: way.destination.id for way in locus.exits} if visit.world.can(visit.element, "go") else {}
    return {"num": locus.id, "name": locus.title, "area": visit.world.parts.zone(locus).title, "exits": exits}


def held_elements(visit: Visit) -> dict[str, dict[str, object]]:
    """What the visitor operates, by its noun: a train, or a seat."""
    reference = visit.world.parts.reference
    return {
        each.noun: {"label": reference(each), "name": each.title, **senses(visit, each)} for each in visit.held_elements
    }


def arrow_keys(visit: Visit) -> dict[str, str]:
    """By way: the commands that the visitor could give now. An alias counts as its command's word."""
    if visit.is_watching:
        return {}
    world = visit.world
    lines: dict[str, str] = {}
    for line in world.open_commands(visit.element):
        words = world.commands[line].aliases if line in world.commands else ()
        lines |= dict.fromkeys((*words, line.split()[-1]), line)
    return {way: lines[word] for way, words in ARROWS.items() for word in reversed(words) if word in lines}
