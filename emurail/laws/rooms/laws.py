"""Walking, taking, dropping and speaking."""

from collections.abc import Callable, Sequence

from emurail.laws.prose import counted, listed, pick, sentence
from emurail.laws.rooms.looking import (
    exits_of,
    inventory,
    is_alive,
    look,
    neighbours,
    surroundings,
    ways_around,
    within_reach,
)
from emurail.world.actions import Action, Command, Question, Refusal, Rule, Screen, unlisted
from emurail.world.laws import Laws
from emurail.world.parts import Element, Exit, Locus
from emurail.world.perception import SIGHT, SOUND, printable
from emurail.world.structure import folded
from emurail.world.world import World


def _walks(element: Element) -> bool:
    return not element.fixed


def _has_hands(element: Element) -> bool:
    return type(element) is Element


def _is_portable(thing: Element) -> bool:
    return not thing.fixed and not is_alive(thing)


def _names(things: Sequence[Element]) -> list[str]:
    return [thing.label or str(thing.id) for thing in things]


def _exit_names(element: Element) -> list[str]:
    return [way.name for way in exits_of(element)]


def _takeable(element: Element) -> list[str]:
    return _names([thing for thing in within_reach(element) if _is_portable(thing)]) if element.inside else []


def _droppable(element: Element) -> list[str]:
    return _names(element.contents)


class RoomLaws(Laws):
    channels = (SIGHT, SOUND)

    def __init__(self, world: World) -> None:
        self.world = world
        self.rules = [
            Rule("go", self._go, needs={"by": Element, "on": Exit}),
            Rule("reach", self._reach, needs={"by": Element, "on": Exit}),
            Rule("take", self._take, needs={"by": Element, "on": Element}),
            Rule("drop", self._drop, needs={"by": Element, "on": Element}),
            Rule("put", self._put, needs={"by": Element, "on": Element, "to": Element}),
            Rule("say", self._say, needs={"by": Element, "text": str}),
        ]
        self.commands = [
            Command("go", "go EXIT", "Walk through an exit; its name alone will do.", _read_go, _walks, _exit_names),
            Command("take", "take THING", "Pick something up.", _read_take, _has_hands, _takeable, ("get",)),
            Command("drop", "drop THING", "Put something down.", _read_drop, _has_hands, _droppable),
            Command("put", "put THING in BOX", "Put something into a container.", _read_put, _has_hands, unlisted),
            Command("say", "say WORDS", "Speak to those in the same place.", _read_say, options=unlisted),
        ]
        self.questions = [
            Question("look", "look [THING]", "Look around, or at something.", self._look, ("l", "examine", "read")),
            Question("inventory", "inventory", "List what you carry.", lambda asker, *_: inventory(asker), ("i",)),
            Question("status", "status", "The tick, and where you are.", self._status),
            Question("why", "why", "What holds you.", self._why),
            Question("map", "map", "Show the ways from here.", lambda asker, *_: ways_around(asker), ("m",), True),
        ]

    def interpret(self, element: Element, answer: object) -> Action | None:
        if isinstance(answer, str) and _walks(element) and folded(answer.strip()) in _exit_names(element):
            return _read_go(element, answer.strip())
        return None

    def senses(self, element: Element) -> dict[str, object]:
        if not _has_hands(element):
            return {}
        senses: dict[str, object] = {"carrying": tuple(_names(element.contents))}
        if SIGHT in element.channels:
            senses["location"] = self.world.parts.reference(element.held_by) if element.held_by else None
            senses["exits"] = tuple(_exit_names(element))
            senses["things"] = tuple(_names(neighbours(element)))
        return senses

    def summary(self) -> list[str]:
        kinds = [type(part) for part in self.world.parts]
        return [counted(kinds.count(kind), kind.noun) for kind in (Locus, Element) if kind in kinds]

    def picture(self, screen: Screen) -> list[str]:
        parts = self.world.parts
        lines = [
            f"  {locus.title} ({parts.reference(locus)})"
            + "".join(f"\n    {way.name} -> {way.destination.title}" for way in locus.exits)
            + (f"\n    holds {listed(thing.title for thing in locus.elements)}" if locus.elements else "")
            for locus in parts.of_type(Locus)
            if locus.open_to_all and (type(locus) is Locus or locus.exits or locus.elements)
        ]
        return ["Places", *lines] if lines else []

    def _look(self, asker: Element, said: str, screen: Screen) -> str:
        return look(self.world, asker, said)

    def _status(self, asker: Element, said: str, screen: Screen) -> str:
        return f"Tick {self.world.tick}. You are in {asker.held_by.title if asker.held_by else 'the void'}."

    def _why(self, asker: Element, said: str, screen: Screen) -> str:
        return f"You are busy until tick {asker.busy_until}." if self.world.is_busy(asker) else "Nothing holds you."

    def _report(self, actor: Element, own: str, seen: str, channel: str = SIGHT) -> None:
        """Tell the actor what it did, and those beside it what they perceived."""
        self.world.perceptions.tell(actor, f"You {own}")
        self.world.perceptions.emit(actor.held_by, channel, sentence(f"{actor.title} {seen}"), actor)

    def _walker(self, action: Action) -> tuple[Element, Exit]:
        walker, way = self.world.part(action.by, Element), self.world.part(action.on, Exit)
        if walker.held_by is not way.origin:
            raise Refusal(f"The way to {way.destination.title} does not start here.")
        if container := getattr(way.destination, "container", None):
            _check_fit(walker, container)
        return walker, way

    def _go(self, action: Action) -> None:
        walker, way = self._walker(action)
        if way.length == 1:
            self._reach(action)
            return
        self._report(walker, f"set off for {way.destination.title}.", f"sets off for {way.destination.title}.")
        walker.busy_until = self.world.tick + way.length - 1
        self.world.parts.touch(walker)
        self.world.schedule(action._replace(verb="reach"), way.length - 1)

    def _reach(self, action: Action) -> None:
        walker, way = self._walker(action)
        perceptions = self.world.perceptions
        perceptions.emit(way.origin, SIGHT, sentence(f"{walker.title} leaves for {way.destination.title}."), walker)
        self.world.parts.move(walker, way.destination)
        perceptions.emit(way.destination, SIGHT, sentence(f"{walker.title} arrives from {way.origin.title}."), walker)
        if walker in perceptions.inboxes:
            perceptions.tell(walker, surroundings(self.world, walker), SIGHT)

    def _take(self, action: Action) -> None:
        actor, thing = self.world.part(action.by, Element), self.world.part(action.on, Element)
        if thing not in within_reach(actor):
            raise Refusal(sentence(f"{thing.title} is out of reach."))
        if not _is_portable(thing):
            raise Refusal(f"You cannot take {thing.title}.")
        if len(actor.contents) >= actor.capacity:
            raise Refusal("You cannot carry any more.")
        self.world.parts.move(thing, actor.inside)
        self._report(actor, f"take {thing.title}.", f"takes {thing.title}.")

    def _carried(self, action: Action) -> tuple[Element, Element]:
        actor, thing = self.world.part(action.by, Element), self.world.part(action.on, Element)
        if thing not in actor.contents:
            raise Refusal(f"You do not carry {thing.title}.")
        return actor, thing

    def _drop(self, action: Action) -> None:
        actor, thing = self._carried(action)
        if container := getattr(actor.held_by, "container", None):
            _check_fit(thing, container)
        self.world.parts.move(thing, actor.held_by)
        self._report(actor, f"drop {thing.title}.", f"drops {thing.title}.")

    def _put(self, action: Action) -> None:
        actor, thing = self._carried(action)
        container = self.world.part(action.to, Element)
        if container not in (*actor.contents, *neighbours(actor)) or is_alive(container):
            raise Refusal(f"You cannot put anything in {container.title}.")
        _check_fit(thing, container)
        self.world.parts.move(thing, container.inside)
        self._report(actor, f"put {thing.title} in {container.title}.", f"puts {thing.title} in {container.title}.")

    def _say(self, action: Action) -> None:
        self._report(self.world.part(action.by, Element), f'say, "{action.text}"', f'says, "{action.text}"', SOUND)


def _check_fit(thing: Element, container: Element) -> None:
    if thing.encloses(container):
        raise Refusal(sentence(f"{thing.title} cannot go inside itself."))
    if len(container.contents) >= container.capacity:
        raise Refusal(f"There is no room in {container.title}.")


def _choose(said: str, things: Sequence[Element], ask: str, missing: Callable[[str], str]) -> Element:
    if not said:
        raise Refusal(ask)
    if thing := pick(said, things):
        return thing
    raise Refusal(missing(printable(said)))


def _read_go(walker: Element, said: str) -> Action:
    ways = exits_of(walker)
    said = said.removeprefix("to ")
    way = pick(said, ways)
    if way is None and (destination := pick(said, [way.destination for way in ways])):
        way = next(way for way in ways if way.destination is destination)
    if way is None:
        raise Refusal(f"You can go: {', '.join(_exit_names(walker))}." if ways else "There is no way out on foot.")
    return Action("go", by=walker.id, on=way.id)


def _read_take(actor: Element, said: str) -> Action:
    thing = _choose(said.partition(" from ")[0], within_reach(actor), "Take what?", "You see no {} here.".format)
    return Action("take", by=actor.id, on=thing.id)


def _read_drop(actor: Element, said: str) -> Action:
    return Action("drop", by=actor.id, on=_choose(said, actor.contents, "Drop what?", "You carry no {}.".format).id)


def _read_put(actor: Element, said: str) -> Action:
    what, _, where = said.replace(" into ", " in ").partition(" in ")
    thing = _choose(what, actor.contents, "Put what in what?", "You carry no {}.".format)
    container = _choose(where, [*neighbours(actor), *actor.contents], "Put it in what?", "You see no {} here.".format)
    return Action("put", by=actor.id, on=thing.id, to=container.id)


def _read_say(speaker: Element, said: str) -> Action:
    if text := printable(said):
        return Action("say", by=speaker.id, text=text)
    raise Refusal("Say what?")
