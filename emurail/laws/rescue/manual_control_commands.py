"""Taking a rescuer over, pushing it, and handing it back."""

from collections.abc import Callable
from dataclasses import replace

from emurail.laws.name_matching import closeness, pick
from emurail.laws.rescue import action_parsing, text_display
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import WAYS
from emurail.laws.rescue.parts import NO_PUSH, Push, Rescuer
from emurail.laws.rooms.descriptions import within_reach
from emurail.laws.rooms.movement import walks
from emurail.laws.text import sentence
from emurail.world.actions import Action, Command, Refusal, Rule, UnknownCommand, unlisted
from emurail.world.parts import Element
from emurail.world.perception import SIGHT, printable

CRUISE = 0.15  # The strength of a course. It keeps a rescuer near its top speed, and wastes nothing.
FAINTEST = 1e-99  # The least number that an action in a file can hold.
HINT = "Type north to push once, head north or head to safe zone 0 to keep going, and stop. Victims follow when near."


def can_push(element: Element) -> bool:
    return walks(element) or isinstance(element, Rescuer)


class GuideCommands:
    """The commands for guiding a rescuer. A rescuer's own controller can give the same ones as a person."""

    def __init__(self, arena: Arena) -> None:
        self.arena, self.world = arena, arena.world
        self.rules = [
            Rule("guide", self._guide, needs={"by": Element, "on": Rescuer}),
            Rule("leave", self._leave, needs={"by": Element}),
            Rule("push", self._steer, needs={"by": Element, "values": dict}),
            Rule("head", self._steer, needs={"by": Element, "values": dict}),
            Rule("stop", self._steer, needs={"by": Element}),
        ]
        self.commands = [
            Command("guide", "guide [RESCUER]", "Take over a rescuer.", self._read_guide, walks, unlisted),
            Command(
                "push",
                "push WAY [STRENGTH]",
                "Push for one tick: north, ne gently, left 0.5, to victim 3, or x and y. The way alone will do.",
                self._read_push,
                can_push,
                lambda element: WAYS[1:] if arena.rescuer_of(element) else (),
                every_option=lambda: WAYS[1:],
            ),
            Command("head", "head WAY [STRENGTH]", "Keep pushing, lightly.", self._read_head, can_push, unlisted),
            Command(
                "stop",
                "stop",
                "Stop pushing, and coast to a halt.",
                self._read_stop,
                can_push,
                lambda element: [""] if arena.rescuer_of(element) else [],
                every_option=lambda: [""],
            ),
            Command("leave", "leave", "Hand the rescuer back.", self._read_leave, walks, unlisted),
            self._extend_command("take", self._names_a_rescuer, self._read_guide),
            self._extend_command("go", lambda person, said: bool(arena.rescuer_of(person)), self._read_head),
        ]

    def _extend_command(
        self, verb: str, is_meant: Callable[[Element, str], bool], read: Callable[[Element, str], Action]
    ) -> Command:
        """Extend a command of the room laws, so that `read` parses it whenever `is_meant` says that it is for a
        rescuer.
        """
        usual = self.world.commands[verb]
        return replace(usual, read=lambda who, said: (read if is_meant(who, said) else usual.read)(who, said))

    def _names_a_rescuer(self, person: Element, said: str) -> bool:
        fits_best = closeness(said, self.arena.rescuers) > closeness(said, within_reach(person))
        return fits_best or Rescuer.noun in said.casefold()

    def _guided_by(self, element: Element) -> Rescuer:
        if rescuer := self.arena.rescuer_of(element):
            return rescuer
        raise Refusal("You are guiding no rescuer. Type rescuers for a list, and guide to take one.")

    def interpret(self, element: Element, answer: object) -> Action | None:
        """Convert a controller's code, pair of numbers or bare direction to a push. Returns None for anything else."""
        if not self.world.can(element, "push"):
            return None
        if isinstance(answer, str):
            return self._read_push(element, answer) if action_parsing.is_direction(answer) else None
        push = action_parsing.answered(self.arena, answer) if isinstance(element, Rescuer) else None
        return push and _action("push", element, push)

    def _read_push(self, element: Element, said: str) -> Action:
        return _action("push", element, action_parsing.typed(self.arena, self._guided_by(element), said, 1))

    def _read_head(self, element: Element, said: str) -> Action:
        return _action("head", element, action_parsing.typed(self.arena, self._guided_by(element), said, CRUISE))

    def _read_stop(self, element: Element, said: str) -> Action:
        self._guided_by(element)
        if said:
            raise UnknownCommand("Type stop alone.")
        return Action("stop", by=element.id)

    def _read_guide(self, person: Element, said: str) -> Action:
        rescuers = self.arena.rescuers
        if said.casefold().removeprefix("a ") in ("", Rescuer.noun):
            rescuer = next((each for each in rescuers if each not in self.world.drivers), None)
            missing = "Every rescuer has a guide."
        else:
            rescuer = next((each for each in rescuers if said == str(each.index)), None) or pick(said, rescuers)
            missing = f"There is no rescuer called {printable(said)[:40]}. Type rescuers for a list."
        if rescuer is None:
            raise Refusal(missing)
        return Action("guide", by=person.id, on=rescuer.id)

    def _read_leave(self, person: Element, said: str) -> Action:
        if self.arena.rescuer_of(person) is None:
            raise Refusal("You are guiding no rescuer. To leave the world, type quit.")
        return Action("leave", by=person.id)

    def _guide(self, action: Action) -> None:
        world = self.world
        person, rescuer = world.part(action.by, Element), world.part(action.on, Rescuer)
        if guide := world.drivers.get(rescuer):
            raise Refusal(f"{'You are' if guide is person else f'{guide.title} is'} guiding {rescuer.title} already.")
        self.hand_back(person)
        world.drivers[rescuer] = person
        self.set_course(rescuer, NO_PUSH)
        world.perceptions.emit(person.held_by, SIGHT, sentence(f"{person.title} takes over {rescuer.title}."), person)
        if person in world.perceptions.inboxes:
            world.perceptions.tell(person, "\n".join([*text_display.surroundings(self.arena, rescuer), HINT]))

    def _leave(self, action: Action) -> None:
        person = self.world.part(action.by, Element)
        if rescuer := self.hand_back(person):
            self.world.perceptions.tell(person, f"You hand back {rescuer.title}.")

    def hand_back(self, person: Element) -> Rescuer | None:
        """End a person's guiding, and return their rescuer, or None if they guided none."""
        rescuer = self.arena.rescuer_of(person)
        if rescuer is None or rescuer is person:
            return None
        del self.world.drivers[rescuer]
        self.set_course(rescuer, NO_PUSH)
        return rescuer

    def set_course(self, rescuer: Rescuer, course: Push) -> None:
        self.arena.pushes.pop(rescuer, None)
        if rescuer.course != course:
            rescuer.course = course
            self.world.parts.touch(rescuer)

    def _steer(self, action: Action) -> None:
        """Apply `push`, `head` or `stop`. The values are checked again, since a file can schedule any."""
        world, values = self.world, action.values or {}
        actor = world.part(action.by, Element)
        rescuer, push = (
            self._guided_by(actor),
            action_parsing.checked(self.arena, values.get("x", 0), values.get("y", 0)),
        )
        if rescuer in world.drivers:
            if actor is rescuer and actor is not world.player:
                return  # Its controller gave this before a person took it over.
            world.perceptions.tell(actor, text_display.push_reply(self.arena, rescuer, action.verb, push))
        self.set_course(rescuer, NO_PUSH if action.verb == "push" else push)
        if action.verb == "push":
            self.arena.pushes[rescuer] = push


def _action(verb: str, element: Element, push: Push) -> Action:
    """Make a push into an action, with its numbers in the form in which a saved queue would give them back."""
    x, y = (int(each) if each.is_integer() or abs(each) < FAINTEST else each for each in push)
    return Action(verb, by=element.id, values={"x": x, "y": y})
