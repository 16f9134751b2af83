"""A visitor's location and senses as JSON-ready data, for GMCP, programs and the browser page."""

from collections.abc import Sequence
from enum import Enum
from fractions import Fraction
from numbers import Integral

from emurail.server.connected_visitors import Visit
from emurail.world.parts import Element, Part
from emurail.world.world import World

# For each arrow key: the last words of the commands that it can send, in order of preference.
ARROWS = {
    "north": ("north", "up", "forward"),
    "south": ("south", "down", "stop"),
    "west": ("west", "left"),
    "east": ("east", "right"),
    "still": ("approach", "stop"),
    **{way: (way,) for way in ("northwest", "northeast", "southwest", "southeast")},
}
MOST_BUTTONS = 40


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


def controls(visit: Visit) -> dict[str, object]:
    """Describe what the page offers a visitor now.

    `part` is the identifier of what they control, or 0, and `is_seat` says whether that is a dispatcher's seat.
    `keys` maps arrow keys to commands, `urgent` lists the commands among those that must never be held up, and
    `buttons` lists the other commands.
    """
    world, element = visit.world, visit.element
    offered = () if visit.is_watching else world.open_commands(element)
    keys = _arrow_keys(world, offered)
    if visit.is_watching:
        others = [] if world.drivers.get(element) else ["play"]
    else:
        suggested = [line for laws in world.laws.values() for line in laws.suggested_commands(element)]
        others = [line for line in (*suggested, *offered) if line not in keys.values()][:MOST_BUTTONS]
        others += ["watch"] if world.player else []
    part = min(visit.controlled, key=lambda each: each.noun == "seat", default=None)
    return {
        "part": part.id if part else 0,
        "is_seat": part is not None and part.noun == "seat",
        "keys": keys,
        "urgent": [line for line in keys.values() if line in world.commands and world.commands[line].overrides],
        "buttons": list(dict.fromkeys(others)),
    }


def _arrow_keys(world: World, offered: Sequence[str]) -> dict[str, str]:
    """Map each arrow key to one of the offered commands. A command's aliases match too."""
    lines: dict[str, str] = {}
    for line in offered:
        words = world.commands[line].aliases if line in world.commands else ()
        lines |= dict.fromkeys((*words, line.split()[-1]), line)
    return {way: lines[word] for way, words in ARROWS.items() for word in reversed(words) if word in lines}
