"""Finding the part or the law that a builder names, and showing its definition."""

import re
from collections.abc import Sequence

from emurail.editing.command_context import locus_at, zone_at
from emurail.editing.draft_builder import POSITION
from emurail.errors import EmurailError, suggestion
from emurail.language.dialect import Law, dialect_of
from emurail.language.serializer import part_text, settings_text
from emurail.laws.name_matching import Match, best_matches, closeness, has_ordinal, pick, unquoted
from emurail.laws.text import sentence, some, spelt_out
from emurail.world.part_registry import NoSuchPart, folded
from emurail.world.parts import Element, Exit, Locus, Part, Zone, outward
from emurail.world.world import World

WORLD = "world"


def _tidied(said: str) -> str:
    return folded(unquoted(re.sub(r"(?<=[0-9]) ?, ?(?=[0-9])", ",", " ".join(said.split()))))


def find_part(world: World, here: int | None, said: str) -> Part:
    """The part that a builder means, by a reference, a name, or the first words of one. What is near comes first."""
    said = _tidied(said)
    if not said:
        raise EmurailError("Which part? Give its label, its name, or here.")
    exact = exact_part(world, here, said)
    if part := _nearer_than(exact, world, here, said) or exact:
        return part
    near, home = _near(world, here), zone_at(world, here)
    parts = [part for part in world.parts if not isinstance(part, Exit) and (part.label or part.name)]
    searches = [(said, near, parts)]
    noun, _, rest = said.partition(" ")
    if of_sort := [part for part in world.parts if part.noun == noun and rest]:  # As in: train lark.
        searches.insert(0, (rest, [each for each in near if each.noun == noun], of_sort))
    for words, nearby, _ in reversed(searches):
        if not has_ordinal(words) and (part := pick(words, nearby)):
            return part
    for words, nearby, among in searches:
        if part := _only(world, words, list(dict.fromkeys([*nearby, *among])), nearby, home):
            return part
    try:
        return world.parts.find(said, home)
    except NoSuchPart as error:
        hint = error.hint() or suggestion(said, (part.title for part in parts), most=0)
        raise EmurailError(f"{sentence(error.problem[:200])}. {hint}".strip()) from None


def _nearer_than(labelled: Part | None, world: World, here: int | None, said: str) -> Part | None:
    """A nearby part with these words in its name, which is preferred to a law or to a `labelled` part elsewhere.

    A place's label yields only to a whole name, so that `yard` means the yard even beside a yard broom.
    """
    near, locus = _near(world, here), locus_at(world, here)
    is_reference = labelled is not None and labelled.label != said
    if is_reference or labelled in near or (labelled and labelled is locus) or POSITION.fullmatch(said):
        return None
    if has_ordinal(said):
        ordinal, _, template = said.rpartition(" ")
        made = [part for part in near if isinstance(part, Element) and part.template == template]
        return pick(f"{ordinal} {made[0].title}", made) if made and not closeness(said, near) else None
    candidates = [part for part in near if not (isinstance(part, Exit) and part.destination is labelled)]
    match = closeness(said, candidates)
    if match is Match.WHOLE:
        return pick(said, candidates)
    if isinstance(labelled, Locus | Zone):
        return None
    if match is Match.WORDS:
        return pick(said, candidates)
    return next((part for part in near if isinstance(part, Element) and part.template == said), None)


def exact_part(world: World, here: int | None, said: str) -> Part | None:
    """The part that the words stand for beyond doubt: by a reference, or the whole name of something near."""
    said, parts, home, locus = _tidied(said), world.parts, zone_at(world, here), locus_at(world, here)
    if said == "here":
        if locus is None:
            raise EmurailError("You are nowhere, so name the part that you mean.")
        return locus
    if said == "zone":
        return home
    near = _near(world, here)
    if labelled := [part for part in near if part.label == said and not POSITION.fullmatch(said)]:
        return labelled[0]
    for reference in (f"{home.label}.{said}", said):
        try:
            return parts.find(reference, home)
        except NoSuchPart:
            continue
    ways = {way.name: way for way in locus.exits} if locus else {}
    if name := spelt_out(said, ways):
        return ways[name]
    return next((part for part in near if folded(part.name) == said), None)


def _near(world: World, here: int | None) -> list[Part]:
    """What lies where the builder stands, at any depth, and the exits from there."""
    locus = locus_at(world, here)
    things: list[Element] = list(locus.elements) if locus else []
    for thing in things:
        things += thing.contents
    return [*things, *(locus.exits if locus else ())]


def _only(world: World, said: str, among: Sequence[Part], near: Sequence[Part], home: Zone) -> Part | None:
    """Return the part that best matches `said`, or None. Prefers the zone `home`. Raises `EmurailError` on a tie."""
    # Trains come and go, so they are counted as their drivers and dispatchers count them.
    counted_first = {part for part in near if type(part) is Element or isinstance(part, Exit)}
    matches = best_matches(said, among, counted_first)
    matches = [part for part in matches if world.parts.zone(part) is home] or matches
    if len(matches) > 1:
        options = [f"{world.parts.reference(part)} ({part.title})" for part in matches]
        raise EmurailError(f"Several parts are called that: {some(options)}.")
    return matches[0] if matches else None


def all_laws(world: World) -> list[Law]:
    return [law for name in world.laws for law in dialect_of(name).list_laws(world)]


def find_laws(world: World, here: int | None, said: str, laws: Sequence[Law]) -> list[Law]:
    """The laws that a builder means: as in `action ring`, `reaction 2`, `ring` or `action`.

    For the last two forms, a part with that label or a nearby part comes first, and the result is then empty.
    """
    said = _tidied(said)
    name, _, label = said.partition(" ")
    of_sort = [law for law in laws if law.name == name.upper()]
    if found := [law for number, law in enumerate(of_sort, 1) if label == (law.label or str(number))]:
        return found
    found = [] if label or not said else [law for law in laws if law.label == said] or of_sort
    if found and (exact_part(world, here, said) or _nearer_than(None, world, here, said)):
        return []
    return found


def is_world(said: str) -> bool:
    return _tidied(said) in (WORLD, f"the {WORLD}")


def definition(world: World, here: int | None, said: str) -> str:
    """The text of a part, a law or the world's settings, as a save would have it."""
    if is_world(said):
        return settings_text(world)
    laws = all_laws(world)
    if found := find_laws(world, here, said, laws):
        return "\n".join(law.write() for law in found)
    try:
        part = outward(find_part(world, here, said))
    except EmurailError as error:
        hint = "" if "Did you mean" in str(error) else suggestion(said, (law.label for law in laws if law.label), 0)
        raise EmurailError(f"{error} {hint}".strip()) from None
    if text := part_text(world, part):
        return "\n".join([text, *_remarks(world, part)])
    if isinstance(part, Exit):
        ends = f"from {part.origin.label or part.origin.title} to {part.destination.label or part.destination.title}"
        return f"# The {part.noun} {part.name}, {ends}, follows from the map."
    return f"# No file defines {part.title}."


def _remarks(world: World, part: Part) -> list[str]:
    """Comments that list what a part holds and its exits, which its own definition does not say."""
    parts, listings = world.parts, {}
    if isinstance(part, Zone):
        listings["Parts"] = [
            each.label
            for each in parts
            if parts.zone(each) is part and each is not part and each.label and not POSITION.fullmatch(each.label)
        ]
    elif isinstance(part, Locus):
        listings["Holds"] = [parts.reference(each) for each in part.elements]
        listings["Exits"] = [way.name for way in part.exits]
    elif isinstance(part, Element):
        listings["Holds"] = [parts.reference(each) for each in part.contents]
    return [f"# {heading}: {some(items, 60)}" for heading, items in listings.items() if items]
