"""Walking: through exits, to positions within a room, and into and out of elements."""

from emurail.laws.name_matching import unquoted, without_preposition
from emurail.laws.rooms.descriptions import (
    check_fit,
    choose,
    exits_of,
    find_exit,
    names,
    neighbours,
    report,
    surroundings,
)
from emurail.laws.rooms.doors import check_unlocked
from emurail.laws.text import sentence
from emurail.world.actions import Action, Command, Refusal, Rule
from emurail.world.part_registry import folded
from emurail.world.parts import Element, Exit, Locus
from emurail.world.perception import SIGHT
from emurail.world.world import World


def walks(element: Element) -> bool:
    return not element.fixed


def exit_names(element: Element) -> list[str]:
    return [way.name for way in exits_of(element)]


def all_exit_names(world: World) -> list[str]:
    return list({way.name: None for locus in world.parts.of_type(Locus) for way in locus.exits})


def all_positions(world: World) -> list[str]:
    return list({position: None for locus in world.parts.of_type(Locus) for position in locus.positions})


def _goals(element: Element) -> list[str]:
    positions = element.held_by.positions if element.held_by else ()
    return [*exit_names(element), *(position for position in positions if position != element.position)]


def _enterable(element: Element) -> list[str]:
    return names(other for other in neighbours(element) if other.enterable)


def _way_out(element: Element) -> Locus | None:
    container = element.held_by.container if element.held_by else None
    return container.held_by if container and container.enterable else None


def read_go(walker: Element, said: str) -> Action:
    ways = exits_of(walker)
    said = without_preposition(said, ["to"], [*ways, *(way.destination for way in ways)])
    position = folded(unquoted(said)).removeprefix("the ")
    if walker.held_by and position in walker.held_by.positions:
        return Action("step", by=walker.id, text=position)
    way = find_exit(said, ways)
    if way is None:
        goals = _goals(walker)
        raise Refusal(f"You can go: {', '.join(goals)}." if goals else "There is no way out on foot.")
    return Action("go", by=walker.id, on=way.id)


def _read_enter(walker: Element, said: str) -> Action:
    return Action("enter", by=walker.id, on=choose(said, neighbours(walker), "Enter what?").id)


class MovementCommands:
    """The commands `go`, `enter` and `exit`, and the rules that carry them out."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.rules = [
            Rule("go", self._go, needs={"by": Element, "on": Exit}),
            Rule("reach", self._reach, needs={"by": Element, "on": Exit}),
            Rule("step", self._step, needs={"by": Element, "text": str}),
            Rule("enter", self._enter, needs={"by": Element, "on": Element}),
            Rule("exit", self._exit, needs={"by": Element}),
        ]
        self.commands = [
            Command(
                "go",
                "go EXIT",
                "Walk through an exit (its name will do), or to a position.",
                read_go,
                walks,
                _goals,
                every_option=lambda: [*all_exit_names(world), *all_positions(world)],
            ),
            Command("enter", "enter THING", "Get into something.", _read_enter, walks, _enterable),
            Command(
                "exit",
                "exit",
                "Get out of it again.",
                lambda walker, _: Action("exit", by=walker.id),
                walks,
                lambda walker: [""] if _way_out(walker) else [],
                every_option=lambda: [""],
            ),
        ]

    def _walker(self, action: Action) -> tuple[Element, Exit]:
        """Return the walker and the exit of an action. Raises `Refusal` if the exit cannot be used now."""
        walker, way = self.world.part(action.by, Element), self.world.part(action.on, Exit)
        if walker.held_by is not way.origin:
            raise Refusal(f"The way to {way.destination.title} does not start here.")
        if way.is_closed:
            raise Refusal(f"The way to {way.destination.title} is closed.")
        check_fit(walker, way.destination)
        return walker, way

    def _go(self, action: Action) -> None:
        walker, way = self._walker(action)
        if way.length == 1:
            self._reach(action)
            return
        report(self.world, walker, f"set off for {way.destination.title}.", f"sets off for {way.destination.title}.")
        self.world.occupy(walker, action._replace(verb="reach"), way.length - 1)

    def _reach(self, action: Action) -> None:
        walker, way = self._walker(action)
        self._walk(walker, way.origin, way.destination)

    def _walk(self, walker: Element, origin: Locus, destination: Locus, position: str = "") -> None:
        perceptions = self.world.perceptions
        self.world.parts.move(walker, destination, position)
        if not walker.hidden:
            perceptions.emit(origin, SIGHT, sentence(f"{walker.title} leaves for {destination.title}."), walker)
            perceptions.emit(destination, SIGHT, sentence(f"{walker.title} arrives from {origin.title}."), walker)
            self.world.publish(sentence(f"{walker.title} goes to {destination.title}."))
        if walker in perceptions.inboxes:
            perceptions.tell(walker, surroundings(self.world, walker), SIGHT)
        self.world.happen("entering", walker, origin=origin)

    def _step(self, action: Action) -> None:
        walker, position = self.world.part(action.by, Element), action.text or ""
        if walker.held_by is None or position not in walker.held_by.positions:
            raise Refusal(f"There is no {position} here.")
        self.world.parts.move(walker, walker.held_by, position)
        report(self.world, walker, f"go to the {position}.", f"goes to the {position}.")

    def _enter(self, action: Action) -> None:
        walker, thing = self.world.part(action.by, Element), self.world.part(action.on, Element)
        if not (thing.enterable and thing.inside and walker.held_by and thing.held_by is walker.held_by):
            raise Refusal(f"You cannot get into {thing.title}.")
        check_unlocked(thing)
        check_fit(walker, thing.inside)
        self._walk(walker, walker.held_by, thing.inside)

    def _exit(self, action: Action) -> None:
        walker = self.world.part(action.by, Element)
        here, outside = walker.held_by, _way_out(walker)
        if not (here and here.container and outside):
            raise Refusal("You are in nothing that you can get out of. To leave the world, type quit.")
        check_unlocked(here.container)
        check_fit(walker, outside)
        self._walk(walker, here, outside, here.container.position)
