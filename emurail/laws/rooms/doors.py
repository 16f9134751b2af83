"""Opening, closing, locking and unlocking doors and containers."""

from functools import partial

from emurail.laws.name_matching import closeness, pick, splits
from emurail.laws.rooms.descriptions import exits_of, find_exit, not_found, report, within_reach
from emurail.laws.rooms.inventory import check_near, has_newer_commands
from emurail.laws.text import sentence, word_for
from emurail.world.actions import Action, Command, Refusal, Rule
from emurail.world.parts import CLOSED, Element, Exit, Part, Ref
from emurail.world.perception import SIGHT
from emurail.world.world import World

OPENABLE, LOCKED, OPENS_WITH = "openable", "locked", "opens-with"
HELP = {
    "open": "Open a door or a container.",
    "close": "Close a door or a container.",
    "lock": "Lock a door or a container, with a key that you carry.",
    "unlock": "Unlock a door or a container, with a key that you carry.",
}
VERBS = tuple(HELP)
DOOR_WORDS = ("door", "the door", "gate", "the gate")


def _is_openable(part: Part) -> bool:
    return bool(part.attributes.get(OPENABLE) or part.attributes.get(OPENS_WITH))


def check_unlocked(container: Element) -> None:
    """Raise `Refusal` if a container has a lock that keeps anyone from getting in or out."""
    if container.attributes.get(OPENS_WITH) and container.attributes.get(LOCKED):
        raise Refusal(sentence(f"{container.title} is locked."))


def _title(part: Part) -> str:
    return f"the way {part.name}" if isinstance(part, Exit) else part.title


def _at_hand(actor: Element) -> list[Exit | Element]:
    """What an element can reach to open: the exits, what it carries, what is beside it, and the container it is in."""
    carried = [thing for thing in actor.contents if not thing.hidden]
    enclosing = [actor.held_by.container] if actor.held_by and actor.held_by.container else []
    return [*exits_of(actor), *carried, *within_reach(actor), *enclosing]


def _find(actor: Element, said: str) -> Part | None:
    """The exit or the thing that some words name. "The door" is the one exit that opens, if there is only one."""
    ways, things = exits_of(actor), [each for each in _at_hand(actor) if isinstance(each, Element)]
    if closeness(said, things) > closeness(said, ways):
        return pick(said, things)
    doors = [way for way in ways if _is_openable(way)]
    if way := find_exit(said, ways):
        return way
    sides = {side: way for way in doors for side in way.sides if side.label}  # A door's label is on one side only.
    if labelled := [way for side, way in sides.items() if side.label == said.casefold().removeprefix("the ")]:
        return labelled[0]
    if said.casefold() in DOOR_WORDS and len(doors) > 1:
        raise Refusal(f"Which do you mean: {' or '.join(way.name for way in doors)}?")
    return doors[0] if said.casefold() in DOOR_WORDS and doors else None


def _carries_key(actor: Element, part: Part) -> bool:
    """Whether an element carries one of the things, or a thing like one of the templates, that a lock opens with."""
    given = part.attributes.get(OPENS_WITH)
    keys = given if type(given) is tuple else (given,)
    return any(Ref(thing.id) in keys or thing.label in keys or thing.template in keys for thing in actor.contents)


def _obstacle(verb: str, actor: Element, part: Part) -> str:
    """Why an element cannot do this to a part, or an empty text if it can."""
    name, is_locked = sentence(_title(part)), bool(part.attributes.get(LOCKED))
    if not (_is_openable(part) if verb in ("open", "close") else part.attributes.get(OPENS_WITH)):
        return f"You cannot {verb} {_title(part)}."
    if verb == "open":
        return f"{name} is open already." if not part.is_closed else f"{name} is locked." if is_locked else ""
    if verb == "close":
        return f"{name} is closed already." if part.is_closed else ""
    if is_locked == (verb == "lock"):
        return f"{name} is {'locked already' if is_locked else 'not locked'}."
    if verb == "lock" and not part.is_closed:
        return f"Close {_title(part)} first."
    return "" if _carries_key(actor, part) else "You have no key for it."


def _options(verb: str, actor: Element) -> list[str]:
    possible = (part for part in _at_hand(actor) if not _obstacle(verb, actor, part))
    return [part.name if isinstance(part, Exit) else word_for(part) for part in possible]


def _read(verb: str, actor: Element, said: str) -> Action:
    if not said:
        raise Refusal(f"{verb.capitalize()} what?")
    # `with KEY` is ignored, as any key that fits is used.
    for name in (said, *(before for before, _ in splits(said, ["with"]))):
        if part := _find(actor, name):
            return Action(f"door.{verb}", by=actor.id, on=part.id)
    raise not_found(said)


class DoorCommands:
    """The commands `open`, `close`, `lock` and `unlock`, and the rules that carry them out."""

    def __init__(self, world: World) -> None:
        self.world = world
        # The verbs have a dot, which no label has, so that they never clash with a world's own actions.
        self.rules = [
            Rule(f"door.{verb}", partial(self._apply, verb), needs={"by": Element, "on": Part}) for verb in VERBS
        ]
        self.commands = [
            Command(
                verb,
                f"{verb} DOOR|THING",
                text,
                partial(_read, verb),
                partial(has_newer_commands, world),
                partial(_options, verb),
                secondary=True,
            )
            for verb, text in HELP.items()
        ]

    def _apply(self, verb: str, action: Action) -> None:
        world, actor, part = self.world, self.world.part(action.by, Element), self.world.part(action.on, Part)
        if part not in _at_hand(actor):
            raise Refusal(sentence(f"{_title(part)} is out of reach."))
        if isinstance(part, Element) and not part.encloses(actor):
            check_near(actor, part)
        if obstacle := _obstacle(verb, actor, part):
            raise Refusal(obstacle)
        world.set_attribute(part, CLOSED if verb in ("open", "close") else LOCKED, verb in ("close", "lock") or None)
        report(world, actor, f"{verb} {_title(part)}.", f"{verb}s {_title(part)}.")
        if isinstance(part, Exit) and part.other_side and verb in ("open", "close"):
            world.perceptions.emit(part.destination, SIGHT, sentence(f"{_title(part.other_side)} {verb}s."), actor)
        world.happen(verb, actor, thing=part)
