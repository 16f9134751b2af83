"""People in a served world: their names, their elements, and the commands that they have given."""

from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager

from emurail.errors import EmurailError
from emurail.server.help import not_understood
from emurail.world.actions import Action, Refusal, UnknownCommand, split_command
from emurail.world.parts import Element
from emurail.world.perception import SIGHT, SOUND
from emurail.world.structure import folded
from emurail.world.world import World

LONGEST_NAME = 30
CAPACITY = 8
GRACE = 600  # For how many ticks the visitors in a save are waited for.


class Visit:
    """One person's stay. They control their element as a program would, with one command a tick."""

    def __init__(self, world: World, person: Element, tell: Callable[[str], None]) -> None:
        self.world = world
        self.person = person
        self.tell = tell
        self.waiting: deque[str] = deque()  # Commands that have not had their tick.
        self.has_acted = False  # In the last tick.
        self.felt: list[str] = []

    @property
    def element(self) -> Element:
        """Through which they see the world."""
        return self.world.player or self.person

    @property
    def is_watching(self) -> bool:
        return self.element is not self.person and self.world.operators.get(self.element) is not self.person

    @property
    def is_idle(self) -> bool:
        return self.is_watching or not (self.waiting or self.world.is_busy(self.element))

    def read(self, line: str) -> Action:
        world, element = self.world, self.element
        try:
            action = world.read(element, line)
        except UnknownCommand as unknown:
            command = world.commands.get(split_command(line)[0])
            if command is None:
                raise Refusal(not_understood(world, element, line)) from None
            if world.can(element, command.verb):
                raise unknown from None
            raise Refusal(f"You lack the skill to {command.verb}. Type help for what you can do.") from None
        if self.is_watching:
            raise Refusal("You are watching. Type play to take over.")
        if element.finished:
            raise Refusal("Your part in this trial is over.")
        return action

    def act(self) -> None:
        """Put the next command that can be carried out into the coming tick."""
        self.has_acted = False
        while self.waiting and not self.world.is_busy(self.element):
            try:
                self.world.schedule(self.read(self.waiting.popleft()))
                self.has_acted = True
                return
            except EmurailError as refusal:
                self.world.perceptions.tell(self.element, str(refusal))

    def report(self, news: list[str]) -> None:
        """Tell what was perceived. Senses are told when they change, and to a PLAYER after each command."""
        felt, told = [] if self.world.ended else self.world.feelings(self.element), "\n".join(news).splitlines()
        stale = () if self.has_acted and self.world.player else self.felt
        lines = [*news, *(line for line in felt if line not in (*told, *stale))]
        self.felt, self.has_acted = felt, False
        if lines:
            self.tell("\n".join(lines))


class Visits:
    """Its changes to the world belong between ticks."""

    def __init__(self, world: World, faults_reported: Callable[[], AbstractContextManager[None]]) -> None:
        self.world = world
        self._faults_reported = faults_reported  # Rules may react to people who come and go, and may fail.
        self.present: dict[str, Visit] = {}
        self._absent = {folded(each.title): each for each in world.parts.of_type(Element) if each.visitor}
        self._last_call = world.tick + GRACE

    def admit(self, name: str, tell: Callable[[str], None]) -> Visit:
        world, key = self.world, folded(name)
        if len(name) > LONGEST_NAME or not any(letter.isalnum() for letter in name):
            raise EmurailError(f"A name has a letter or digit in it, and at most {LONGEST_NAME} characters.")
        if key in self.present:
            raise EmurailError(f"Someone called {self.present[key].person.title} is here already.")
        person = self._absent.pop(key) if key in self._absent else self._newcomer(name)
        visit = self.present[key] = Visit(world, person, tell)
        world.perceptions.listen(visit.element)
        return visit

    def _newcomer(self, name: str) -> Element:
        world, parts = self.world, self.world.parts
        person = world.create(_model(world), parts.void)
        person.name, person.visitor, person.control = name, True, ""
        if person.inside:
            person.inside.name = name
        if not world.player:
            parts.move(person, world.entrance or next(iter(parts.rooms()), None))
            with self._faults_reported():
                world.perceptions.emit(person.held_by, SIGHT, f"{name} comes in.", person)
                world.happen("entering", person, origin=None)
        return person

    def carry_over(self, world: World) -> None:
        """Bring everyone who is present into a new trial."""
        self.world = world
        self._absent.clear()
        for visit in self.present.values():
            visit.world, visit.person = world, self._newcomer(visit.person.name)
            visit.waiting.clear()
            world.perceptions.listen(visit.element)

    def dismiss(self, visit: Visit) -> None:
        del self.present[folded(visit.person.title)]
        self._remove(visit.person)

    def give_up_on_the_absent(self) -> None:
        while self._absent and self.world.tick >= self._last_call:
            self._remove(self._absent.popitem()[1])

    def _remove(self, person: Element) -> None:
        self.world.release(person)
        with self._faults_reported():
            self.world.perceptions.emit(person.held_by, SIGHT, f"{person.title} goes home.", person)
        self.world.remove(person)


def _model(world: World) -> Element:
    if world.newcomer and not world.player:
        return world.newcomer
    model = Element(0)
    if world.player:  # They need no body of their own.
        model.hidden = True
    else:
        model.channels, model.capacity = frozenset({SIGHT, SOUND}), CAPACITY
    return model
