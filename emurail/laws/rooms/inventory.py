"""Taking, dropping and giving things, and putting them into others."""

from functools import partial

from emurail.laws import format1
from emurail.laws.name_matching import closeness, pick, read_pair, splits
from emurail.laws.rooms.descriptions import check_fit, choose, names, neighbours, report, within_reach
from emurail.laws.text import sentence
from emurail.world.actions import Action, Command, Refusal, Rule, unlisted
from emurail.world.parts import Element
from emurail.world.perception import printable
from emurail.world.world import World

NOT_CARRIED = "You carry no {}."


def has_hands(element: Element) -> bool:
    """Whether an element can handle things: it is a plain element, and not a special kind such as a train."""
    return type(element) is Element


def has_newer_commands(world: World, element: Element) -> bool:
    """Whether an element can give things and work doors: it has hands, and no recording of format 1 is replayed."""
    return has_hands(element) and not format1.OldRule.NO_GIVING_OR_DOORS.holds_in(world)


def _is_portable(thing: Element) -> bool:
    return not thing.fixed and not thing.is_alive


def _takeable(element: Element) -> list[str]:
    return names([thing for thing in within_reach(element) if _is_portable(thing)]) if element.inside else []


def _read_take(actor: Element, said: str) -> Action:
    """Read `take THING`, or `take THING from BOX`. A name may have "from" in it too."""
    things, what, source = within_reach(actor), said, ""
    if divided := splits(said, ["from"]):
        if format1.has_loose_names():
            what = divided[0][0]
        elif not closeness(said, things):
            what, source = next((each for each in reversed(divided) if closeness(each[0], things)), divided[0])
    # Anything else that it comes from, such as the floor, does not narrow the choice.
    containers = [each for each in (*neighbours(actor), *actor.contents) if each.inside and not each.is_alive]
    if source and (box := pick(source, containers)):
        if box.is_closed:
            raise Refusal(sentence(f"{box.title} is closed."))
        things = box.visible_contents
        if not closeness(what, things):
            raise Refusal(f"You see no {printable(what)} in {box.title}.")
    return Action("take", by=actor.id, on=choose(what, things, "Take what?").id)


def _read_drop(actor: Element, said: str) -> Action:
    return Action("drop", by=actor.id, on=choose(said, actor.contents, "Drop what?", NOT_CARRIED).id)


def _read_put(actor: Element, said: str) -> Action:
    thing, container = read_pair(
        splits(said, ["in", "into"]) or [(said, "")],
        lambda what: choose(what, actor.contents, "Put what in what?", NOT_CARRIED),
        lambda where: choose(where, [*neighbours(actor), *actor.contents], "Put it in what?"),
    )
    return Action("put", by=actor.id, on=thing.id, to=container.id)


def _put_options(actor: Element) -> list[str]:
    around = (*neighbours(actor), *actor.contents)
    boxes = names(each for each in around if each.inside and not (each.is_alive or each.is_closed))
    return [f"{thing} in {box}" for thing in names(actor.contents) for box in boxes if box != thing]


def _read_give(actor: Element, said: str) -> Action:
    thing, receiver = read_pair(
        splits(said, ["to"]) or [(said, "")],
        lambda what: choose(what, actor.contents, "Give what to whom?", NOT_CARRIED),
        lambda whom: choose(whom, neighbours(actor), "Give it to whom?"),
    )
    return Action("thing.give", by=actor.id, on=thing.id, to=receiver.id)


def check_near(actor: Element, thing: Element) -> None:
    """Raise `Refusal` if a thing, or its container, is at a position in the room where the actor is not."""
    outermost = thing
    while outermost.held_by and outermost.held_by is not actor.held_by and outermost.held_by.container:
        outermost = outermost.held_by.container
    if outermost.position and outermost.position != actor.position:
        raise Refusal(sentence(f"{thing.title} is at the {outermost.position}. Go there first."))


class InventoryCommands:
    """The commands `take`, `drop`, `put` and `give`, and the rules that carry them out."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.rules = [
            Rule("take", self._take, needs={"by": Element, "on": Element}),
            Rule("drop", self._drop, needs={"by": Element, "on": Element}),
            Rule("put", self._put, needs={"by": Element, "on": Element, "to": Element}),
            Rule("thing.give", self._give, needs={"by": Element, "on": Element, "to": Element}),
        ]
        self.commands = [
            Command("take", "take THING", "Pick something up.", _read_take, has_hands, _takeable, ("get",)),
            Command("drop", "drop THING", "Put something down.", _read_drop, has_hands, lambda it: names(it.contents)),
            Command(
                "put",
                "put THING in BOX",
                "Put something into a container.",
                _read_put,
                has_hands,
                unlisted,
                search_options=_put_options,
            ),
            Command(
                "give",
                "give THING to SOMEONE",
                "Hand something over.",
                _read_give,
                partial(has_newer_commands, world),
                self._give_options,
                secondary=True,
            ),
        ]

    def _can_receive(self, element: Element) -> bool:
        return element.is_alive or element is self.world.player

    def _give_options(self, actor: Element) -> list[str]:
        receivers = names(each for each in neighbours(actor) if each.inside and self._can_receive(each))
        return [f"{thing} to {receiver}" for thing in names(actor.contents) for receiver in receivers]

    def _take(self, action: Action) -> None:
        actor, thing = self.world.part(action.by, Element), self.world.part(action.on, Element)
        if thing not in within_reach(actor):
            raise Refusal(sentence(f"{thing.title} is out of reach."))
        if not _is_portable(thing):
            raise Refusal(f"You cannot take {thing.title}.")
        check_near(actor, thing)
        if not (actor.inside and actor.inside.has_room_for(thing)):
            too_large = 0 < actor.capacity < thing.size
            raise Refusal(sentence(f"{thing.title} is too large.") if too_large else "You cannot carry any more.")
        self.world.parts.move(thing, actor.inside)
        report(self.world, actor, f"take {thing.title}.", f"takes {thing.title}.")
        self.world.happen("take", actor, thing=thing)

    def _carried(self, action: Action) -> tuple[Element, Element]:
        actor, thing = self.world.part(action.by, Element), self.world.part(action.on, Element)
        if thing not in actor.contents:
            raise Refusal(f"You do not carry {thing.title}.")
        return actor, thing

    def _drop(self, action: Action) -> None:
        actor, thing = self._carried(action)
        if actor.held_by:
            check_fit(thing, actor.held_by)
        self.world.parts.move(thing, actor.held_by, actor.position)
        report(self.world, actor, f"drop {thing.title}.", f"drops {thing.title}.")
        self.world.happen("drop", actor, thing=thing)

    def _put(self, action: Action) -> None:
        actor, thing = self._carried(action)
        box = self.world.part(action.to, Element)
        if box not in (*actor.contents, *neighbours(actor)) or box.is_alive or not box.inside:
            raise Refusal(f"You cannot put anything in {box.title}.")
        if box.is_closed:
            raise Refusal(sentence(f"{box.title} is closed."))
        check_near(actor, box)
        check_fit(thing, box.inside)
        self.world.parts.move(thing, box.inside)
        report(self.world, actor, f"put {thing.title} in {box.title}.", f"puts {thing.title} in {box.title}.")
        self.world.happen("put", actor, thing=thing, box=box)

    def _give(self, action: Action) -> None:
        (actor, thing), receiver = self._carried(action), self.world.part(action.to, Element)
        if receiver not in neighbours(actor) or not self._can_receive(receiver):
            raise Refusal(f"You cannot give anything to {receiver.title}.")
        check_near(actor, receiver)
        if not (receiver.inside and receiver.inside.has_room_for(thing)):
            raise Refusal(sentence(f"{receiver.title} cannot carry it."))
        self.world.parts.move(thing, receiver.inside)
        report(
            self.world, actor, f"give {thing.title} to {receiver.title}.", f"gives {thing.title} to {receiver.title}."
        )
        self.world.happen("give", actor, thing=thing, receiver=receiver)
