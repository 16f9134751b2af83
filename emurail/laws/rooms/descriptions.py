"""What an element sees around it, and what others see of it."""

from collections.abc import Iterable, Sequence
from itertools import islice

from emurail.laws import format1
from emurail.laws.name_matching import closeness, pick, referenced, unquoted, without_article, without_preposition
from emurail.laws.text import counted, listed, sentence, spelt_out, word_for
from emurail.world.actions import Refusal
from emurail.world.parts import Element, Exit, Locus
from emurail.world.perception import SIGHT, printable
from emurail.world.world import World

UNSEEN = "You see no {} here."
MOST_NAMED = 30  # The most people that a room's description names.


def neighbours(element: Element) -> list[Element]:
    """Return the other visible elements in the same place."""
    others = element.held_by.elements if element.held_by else ()
    return [other for other in others if other is not element and not other.hidden]


def within_reach(element: Element) -> list[Element]:
    """Return an element's neighbours, and the visible contents of the containers that it carries or stands beside."""
    beside = neighbours(element)
    containers = [other for other in (*beside, *element.contents) if not other.is_alive]
    return [*beside, *(thing for container in containers for thing in container.visible_contents)]


def names(things: Iterable[Element]) -> list[str]:
    return [word_for(thing) for thing in things]


def choose(said: str, things: Sequence[Element], ask: str, missing: str = UNSEEN) -> Element:
    """Return the thing that the words name. Refuse with `ask` if they are empty, or `missing` if nothing fits."""
    if not said:
        raise Refusal(ask)
    if thing := pick(said, things):
        return thing
    raise not_found(said, missing)


def not_found(said: str, missing: str = UNSEEN) -> Refusal:
    """Return the refusal for words that name nothing at hand."""
    return Refusal(missing.format(printable(without_article(said))))


def check_fit(thing: Element, locus: Locus) -> None:
    """Raise `Refusal` if a thing cannot go into a place: there is no room, or it would be inside itself."""
    if locus.container and thing.encloses(locus.container):
        raise Refusal(sentence(f"{thing.title} cannot go inside itself."))
    if not locus.has_room_for(thing):
        raise Refusal(f"There is no room in {locus.title}.")


def report(world: World, actor: Element, own: str, seen: str, channel: str = SIGHT) -> None:
    """Tell the actor what it did, and those beside it what they perceived."""
    world.perceptions.tell(actor, f"You {own}")
    if channel != SIGHT or not actor.hidden:
        world.perceptions.emit(actor.held_by, channel, sentence(f"{actor.title} {seen}"), actor)
    if not actor.hidden:
        world.publish(sentence(f"{actor.title} {seen}"))


def _placed(element: Element) -> str:
    return f"{element.title} at the {element.position}" if element.position else element.title


def exits_of(element: Element) -> Sequence[Exit]:
    return element.held_by.exits if element.held_by else []


def find_exit(said: str, ways: Sequence[Exit]) -> Exit | None:
    """The exit that is meant by its name, by a short form such as `ne`, or by the name of where it leads."""
    by_name = {way.name: way for way in ways}
    if (name := spelt_out(unquoted(said), by_name)) and not format1.has_loose_names():
        return by_name[name]
    destinations = {way.destination: way for way in reversed(ways)}
    places = list(dict.fromkeys(way.destination for way in ways))
    if closeness(said, ways) >= closeness(said, places) and (way := pick(said, ways)):
        return way
    place = pick(said, places)
    return destinations[place] if place else None


def _visible_in(locus: Locus) -> tuple[list[Element], dict[Element, None]]:
    """Return the visible things and the visible people in a place."""
    seen = [element for element in locus.elements if not element.hidden]
    return [each for each in seen if not each.visitor], dict.fromkeys(each for each in seen if each.visitor)


def surroundings(world: World, element: Element) -> str:
    """Describe the place that an element is in, as `look` shows it."""
    locus = element.held_by
    if locus is None:
        return "You are in the void."
    lines = [sentence(locus.title), locus.description]
    lines += [line for laws in world.laws.values() for line in laws.describe(locus)]
    lines += world.feelings(element)
    if element.position:
        lines.append(f"You stand at the {element.position}.")
    things, people = world.recall(("company", locus.id), lambda: _visible_in(locus))
    if seen := [_placed(thing) for thing in things if thing is not element]:
        lines.append(f"You see {listed(seen)}.")
    if others := len(people) - (element in people):
        titles = [person.title for person in islice(people, MOST_NAMED + 1) if person is not element][:MOST_NAMED]
        if others > len(titles):
            titles.append(counted(others - len(titles), "other"))
        lines.append(f"{listed(titles)} {'is' if others == 1 else 'are'} here.")
    if locus.positions:
        lines.append(f"You can go to: {', '.join(locus.positions)}.")
    if locus.exits and world.can(element, "go"):
        lines.append(f"Exits: {', '.join(map(_exit_label, locus.exits))}.")
    return "\n".join(filter(None, lines))


def _exit_label(way: Exit) -> str:
    notes = []
    if way.destination.title.casefold() not in (way.name, way.origin.title.casefold()):
        notes.append(way.destination.title)
    if way.is_closed:
        notes.append("closed")
    return f"{way.name} ({', '.join(notes)})" if notes else way.name


def look(world: World, element: Element, said: str) -> str:
    """Answer `look`, or `look THING`."""
    if not said:
        return surroundings(world, element)
    things, ways = [*element.contents, *within_reach(element)], exits_of(element)
    said = without_preposition(said, ("at", "in"), [*things, *ways])
    if thing := _looked_at(world, element, said, things):
        lines = [thing.description or f"You see {thing.title}."]
        held = [each.title for each in thing.visible_contents]
        if thing.is_closed:
            lines.append("It is closed.")
        elif thing.inside and not thing.is_alive:
            lines.append(f"It holds {listed(held)}." if held else "It is empty.")
        elif held:
            lines.append(f"Carried: {listed(held)}.")
        return "\n".join(lines)
    if way := find_exit(said, ways):
        return way.description or f"It leads to {way.destination.title}, {counted(way.length, 'tick')} away."
    raise not_found(said)


def _looked_at(world: World, element: Element, said: str, things: Sequence[Element]) -> Element | None:
    """The thing that is meant, unless the words fit an exit better."""
    if said.casefold() == "me":
        return element
    part = referenced(world.parts, said) if "." in said else None
    if isinstance(part, Element) and part in things:
        return part
    return pick(said, things) if closeness(said, things) >= closeness(said, exits_of(element)) else None


def inventory(element: Element, besides: Sequence[str] = ()) -> str:
    """Answer `inventory`. `besides` names what the element carries that is no element."""
    carried = [*(thing.title for thing in element.contents), *besides]
    return f"You carry {listed(carried) if carried else 'nothing'}."


def ways_around(element: Element, looks_beyond: bool = True) -> str:
    """Answer `map`: list the exits from here and, with `looks_beyond`, from the places that they lead to."""
    here = element.held_by
    lines = [sentence(here.title) if here else "The void"]
    for way in exits_of(element):
        lines.append(f"  {way.name} -> {way.destination.title}")
        onward = (next_way for next_way in way.destination.exits if next_way.destination is not here)
        lines += [f"    {next_way.name} -> {next_way.destination.title}" for next_way in onward if looks_beyond]
    return "\n".join(lines)
