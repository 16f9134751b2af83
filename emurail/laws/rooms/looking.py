"""What an element sees around it."""

from collections.abc import Sequence

from emurail.laws.prose import counted, listed, pick, sentence
from emurail.world.actions import Refusal
from emurail.world.parts import Element, Exit
from emurail.world.world import World


def is_alive(element: Element) -> bool:
    return element.visitor or bool(element.control)


def neighbours(element: Element) -> list[Element]:
    return [other for other in element.held_by.elements if other is not element] if element.held_by else []


def within_reach(element: Element) -> list[Element]:
    """What lies beside an element, and in the containers that lie there or that it carries."""
    beside = neighbours(element)
    containers = [other for other in (*beside, *element.contents) if not is_alive(other)]
    return [*beside, *(thing for container in containers for thing in container.contents)]


def exits_of(element: Element) -> Sequence[Exit]:
    return element.held_by.exits if element.held_by else []


def surroundings(world: World, element: Element) -> str:
    locus = element.held_by
    if locus is None:
        return "You are in the void."
    lines = [sentence(locus.title), locus.description]
    lines += [line for laws in world.laws.values() for line in laws.describe(locus)]
    if things := [other.title for other in neighbours(element) if not other.visitor]:
        lines.append(f"You see {listed(things)}.")
    if people := [other.title for other in neighbours(element) if other.visitor]:
        lines.append(f"{listed(people)} {'is' if len(people) == 1 else 'are'} here.")
    if locus.exits:
        lines.append(f"Exits: {', '.join(map(_signpost, locus.exits))}.")
    return "\n".join(filter(None, lines))


def _signpost(way: Exit) -> str:
    return way.name if way.name == way.destination.title.casefold() else f"{way.name} ({way.destination.title})"


def look(world: World, element: Element, said: str) -> str:
    said = said.removeprefix("at ").removeprefix("in ")
    if not said:
        return surroundings(world, element)
    thing = element if said == "me" else pick(said, [*element.contents, *within_reach(element)])
    if thing:
        lines = [thing.description or f"You see {thing.title}."]
        if thing.inside and not is_alive(thing):
            lines.append(
                f"It holds {listed(held.title for held in thing.contents)}." if thing.contents else "It is empty."
            )
        elif thing.contents:
            lines.append(f"Carried: {listed(held.title for held in thing.contents)}.")
        return "\n".join(lines)
    if way := pick(said, exits_of(element)):
        return way.description or f"It leads to {way.destination.title}, {counted(way.length, 'tick')} away."
    raise Refusal(f"You see no {said} here.")


def inventory(element: Element) -> str:
    return f"You carry {listed(thing.title for thing in element.contents) if element.contents else 'nothing'}."


def ways_around(element: Element) -> str:
    """The exits from here, and from the places that they lead to."""
    here = element.held_by
    lines = [sentence(here.title) if here else "The void"]
    for way in exits_of(element):
        lines.append(f"  {way.name} -> {way.destination.title}")
        onward = (next_way for next_way in way.destination.exits if next_way.destination is not here)
        lines += [f"    {next_way.name} -> {next_way.destination.title}" for next_way in onward]
    return "\n".join(lines)
