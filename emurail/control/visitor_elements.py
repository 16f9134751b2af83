"""The elements that represent visitors: creating them, and moving them into and out of the world."""

import copy

from emurail.world.parts import AWAY_SINCE, Element, Locus, Ref, outward
from emurail.world.perception import SIGHT, SOUND
from emurail.world.world import World

CAPACITY = 8
# Further attributes of someone who is away. They are nowhere, and keep what they carry.
AWAY_FROM, OPERATED = "away-from", "operated"


def _template(world: World, has_body: bool = True) -> Element:
    """Return the element of which a new visitor is a copy."""
    has_body = has_body and not world.player
    if world.newcomer and has_body:
        return world.newcomer
    template = Element(0)
    if has_body:
        template.channels, template.capacity = frozenset({SIGHT, SOUND}), CAPACITY
    else:
        template.hidden = True
    return template


def create(world: World, name: str, has_body: bool = True) -> Element:
    person = world.create(_template(world, has_body), world.parts.void)
    person.name, person.visitor, person.control = name, True, ""
    if person.inside:
        person.inside.name = name
    return person


def stand_in(world: World, name: str, person: Element | None) -> Element:
    """Return a temporary element, outside the world, with which a visitor can look around before entering."""
    element = copy.copy(person or _template(world))
    element.name, element.held_by = name, element.held_by or entry_place(world, element)
    return element


def away_since(person: Element) -> int | None:
    """Return the tick at which a visitor left, or None if they are present."""
    tick = person.attributes.get(AWAY_SINCE)
    return tick if isinstance(tick, int) else None


def operated(world: World, person: Element) -> Element | None:
    """Return the element that an absent visitor was operating when their connection was lost, or None."""
    kept = person.attributes.get(OPERATED)
    part = world.parts.get(kept.id) if isinstance(kept, Ref) else None
    return part if isinstance(part, Element) else None


def locus_of(world: World, part_id: int) -> Locus | None:
    """Return the place with this identifier, or None. A container's identifier means its inside."""
    part = world.parts.get(part_id)
    if isinstance(part, Element):
        return part.inside
    return part if isinstance(part, Locus) else None


def locus_id(locus: Locus) -> int:
    return outward(locus).id


def entry_place(world: World, person: Element) -> Locus | None:
    """Return where a visitor enters: where they last were if that still exists, or else the entrance."""
    if world.player:
        return None
    kept = person.attributes.get(AWAY_FROM)
    former = locus_of(world, kept.id) if isinstance(kept, Ref) else None
    if former and not (former.container and person.encloses(former.container)):
        return former
    return world.entrance or next(iter(world.parts.rooms()), None)


def bring_in(world: World, person: Element) -> None:
    is_back, place = person.is_away, entry_place(world, person)
    for name in (AWAY_SINCE, AWAY_FROM, OPERATED):
        world.set_attribute(person, name, None)
    if not world.player:
        world.parts.move(person, place)
        world.perceptions.emit(place, SIGHT, f"{person.title} comes in.", person)
        if not is_back:
            world.happen("entering", person, origin=None)


def interrupt(world: World, element: Element) -> None:
    """Release whatever an element operates, and cancel its queued actions."""
    world.release(element)
    world.scheduler.cancel(lambda action: action.by == element.id)
    element.busy_until = 0
    world.parts.touch(element)


def send_away(world: World, person: Element, is_cut_off: bool) -> None:
    """Take a visitor out of the world, and note what is needed to bring them back."""
    held = [element.id for element, operator in world.drivers.items() if operator is person]
    interrupt(world, person)
    place = person.held_by
    world.set_attribute(person, AWAY_SINCE, world.tick)
    world.set_attribute(person, AWAY_FROM, Ref(locus_id(place)) if place else None)
    world.set_attribute(person, OPERATED, Ref(min(held)) if held and is_cut_off else None)
    world.parts.move(person, None)
    world.perceptions.ignore(person)
    world.perceptions.emit(place, SIGHT, f"{person.title} goes home.", person)


def remove(world: World, person: Element) -> None:
    """Remove a visitor permanently. What they carry is left where they stood."""
    world.release(person)
    place, is_away = person.held_by, person.is_away
    if is_away:
        world.parts.move(person, entry_place(world, person))
    world.remove(person)
    if not is_away:
        world.perceptions.emit(place, SIGHT, f"{person.title} goes home.", person)
