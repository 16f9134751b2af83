"""People in a served world: their names, their elements, and the commands that they have given."""

from collections import deque
from collections.abc import Callable

from emurail.errors import EmurailError
from emurail.server.help import not_understood
from emurail.world.actions import Action, Refusal, UnknownCommand, split_command
from emurail.world.parts import Element, Locus
from emurail.world.perception import SIGHT, SOUND
from emurail.world.structure import folded
from emurail.world.world import World

LONGEST_NAME = 30
CAPACITY = 8
GRACE = 600  # For how many ticks the visitors in a save are waited for.


class Visit:
    """One person's stay. They control their element as a program would, with one command a tick."""

    def __init__(self, world: World, element: Element, tell: Callable[[str], None]) -> None:
        self.world = world
        self.element = element
        self.tell = tell
        self.waiting: deque[str] = deque()  # Commands that have not had their tick.

    @property
    def is_idle(self) -> bool:
        return not self.waiting and not self.world.is_busy(self.element)

    def read(self, line: str) -> Action:
        try:
            return self.world.read(self.element, line)
        except UnknownCommand:
            if split_command(line)[0] in self.world.commands:
                raise
            raise Refusal(not_understood(self.world, self.element, line)) from None

    def act(self) -> None:
        """Put the next command that can be carried out into the coming tick."""
        while self.waiting and not self.world.is_busy(self.element):
            try:
                self.world.schedule(self.read(self.waiting.popleft()))
                return
            except Refusal as refusal:
                self.world.perceptions.tell(self.element, str(refusal))

    def report(self) -> None:
        if events := self.world.perceptions.take(self.element):
            self.tell("\n".join(event.text for event in events))


class Visits:
    """Its changes to the world belong between ticks."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.present: dict[str, Visit] = {}
        self._absent = {folded(each.title): each for each in world.parts.of_type(Element) if each.visitor}
        self._last_call = world.tick + GRACE

    def admit(self, name: str, tell: Callable[[str], None]) -> Visit:
        world, key = self.world, folded(name)
        if len(name) > LONGEST_NAME or not any(letter.isalnum() for letter in name):
            raise EmurailError(f"A name has a letter or digit in it, and at most {LONGEST_NAME} characters.")
        if key in self.present:
            raise EmurailError(f"Someone called {self.present[key].element.title} is here already.")
        element = self._absent.pop(key, None) or self._newcomer(name)
        world.perceptions.listen(element)
        visit = self.present[key] = Visit(world, element, tell)
        return visit

    def _newcomer(self, name: str) -> Element:
        parts = self.world.parts
        element = parts.add(Element(parts.new_id(parts.void, Element), name=name))
        element.visitor, element.channels = True, frozenset({SIGHT, SOUND})
        element.make_container(CAPACITY)
        rooms = (locus for locus in parts.of_type(Locus) if locus.open_to_all)
        parts.move(element, self.world.entrance or next(rooms, None))
        self.world.perceptions.emit(element.held_by, SIGHT, f"{name} comes in.", element)
        return element

    def dismiss(self, visit: Visit) -> None:
        del self.present[folded(visit.element.title)]
        self._remove(visit.element)

    def give_up_on_the_absent(self) -> None:
        while self._absent and self.world.tick >= self._last_call:
            self._remove(self._absent.popitem()[1])

    def _remove(self, element: Element) -> None:
        self.world.release(element)
        self.world.perceptions.emit(element.held_by, SIGHT, f"{element.title} goes home.", element)
        self.world.remove(element)
