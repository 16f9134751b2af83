"""A world: its parts, its clock, and the laws that change it."""

import reprlib
from collections.abc import Callable
from typing import TypeVar

from emurail.errors import suggestion
from emurail.world.actions import Action, Command, Question, Refusal, Rule, UnknownCommand, split_command
from emurail.world.laws import Laws
from emurail.world.parts import Element, Locus, Part
from emurail.world.perception import Perceptions
from emurail.world.scheduler import Queued, Scheduler
from emurail.world.structure import Structure, fingerprint

P = TypeVar("P", bound=Part)


class World:
    def __init__(self, seed: int = 0, tick: int = 0, limit: int | None = None) -> None:
        self.name = ""
        self.description = ""
        self.seed = seed
        self.limit = limit
        self.entrance: Locus | None = None
        self.parts = Structure()
        self.scheduler = Scheduler(tick)
        self.perceptions = Perceptions()
        self.operators: dict[Element, Element] = {}  # Elements taken from their controllers, and by whom.
        self.laws: dict[str, Laws] = {}
        self.rules: dict[str, Rule] = {}
        self.commands: dict[str, Command] = {}
        self.questions: dict[str, Question] = {}
        self.trace: Callable[[str], None] | None = None

    @property
    def tick(self) -> int:
        return self.scheduler.tick

    @property
    def last_tick(self) -> int | None:
        """The limit, if it applies."""
        return None if any(laws.endless for laws in self.laws.values()) else self.limit

    def adopt(self, name: str, laws: Laws) -> None:
        self.laws[name] = laws
        self.rules |= {rule.verb: rule for rule in laws.rules}
        self.commands |= {word: command for command in laws.commands for word in (command.verb, *command.aliases)}
        self.questions |= {word: asked for asked in laws.questions for word in (asked.verb, *asked.aliases)}

    def begin(self) -> None:
        for laws in self.laws.values():
            laws.begin()

    def part(self, part_id: int | None, kind: type[P]) -> P:
        """The part that a field of an action stands for."""
        part = None if part_id is None else self.parts.get(part_id)
        if not isinstance(part, kind):
            raise Refusal("That is not there any more.")
        return part

    def schedule(self, action: Action, delay: int = 1) -> None:
        self.scheduler.schedule(action, delay, self.rules[action.verb].phase)

    def queue(self) -> list[Queued]:
        """The waiting actions that are part of the world's state."""
        return [queued for queued in self.scheduler.pending() if not self.rules[queued.action.verb].derived]

    def skills(self, element: Element) -> list[Command]:
        return [command for verb, command in self.commands.items() if verb == command.verb and command.skilled(element)]

    def read(self, element: Element, answer: object) -> Action:
        """The action that a controller's answer asks for. Raises `Refusal`, and changes nothing."""
        verb, rest = split_command(answer) if isinstance(answer, str) else ("", "")
        command = self.commands.get(verb)
        if command and command.skilled(element):
            return command.read(element, rest)
        for laws in self.laws.values():
            if action := laws.interpret(element, answer):
                return action
        hint = suggestion(verb, (command.verb for command in self.skills(element)))
        raise UnknownCommand(f"unknown command {reprlib.repr(answer)}. {hint}".strip())

    def is_busy(self, element: Element) -> bool:
        return element.busy_until > self.tick

    def refuse(self, element: Element | None, refusal: Refusal) -> None:
        if element:
            self.perceptions.tell(element, str(refusal))
        if self.trace:
            self.trace(f"{self.parts.reference(element) if element else 'an action'} was refused: {refusal}")

    def act(self) -> None:
        """Run one tick's actions."""
        for action in self.scheduler.advance():
            try:
                self.rules[action.verb].apply(action)
            except Refusal as refusal:
                actor = None if action.by is None else self.parts.get(action.by)
                self.refuse(actor if isinstance(actor, Element) else None, refusal)

    def release(self, operator: Element) -> None:
        """Hand whatever an element operates back to its controller."""
        for laws in self.laws.values():
            laws.release(operator)

    def remove(self, element: Element) -> None:
        self.release(element)
        self.scheduler.cancel(lambda action: element.id in (action.by, action.on, action.to))
        self.perceptions.ignore(element)
        self.parts.remove(element)

    def ending(self) -> str | None:
        """Why the run is over, if it is."""
        for laws in self.laws.values():
            if reason := laws.ending():
                return reason
        if self.limit is not None and self.tick >= self.limit and self.last_tick is not None:
            return f"the limit of {self.limit} ticks was reached"
        return None

    def metrics(self) -> dict[str, float]:
        return {name: value for laws in self.laws.values() for name, value in laws.metrics().items()}

    def digest(self) -> str:
        """A hash of the world's state. Controllers, and settings at their defaults, are left out."""
        laws = {name: state for name, each in self.laws.items() if (state := each.state())}
        state = {
            "name": self.name,
            "description": self.description,
            "seed": self.seed,
            "tick": self.tick,
            "limit": self.limit,
            "entrance": self.entrance.id if self.entrance else None,
            "laws": laws,
            "parts": self.parts.fingerprint(),
            "numbers": sorted(self.parts.last_numbers.values()),
            "operators": sorted((element.id, operator.id) for element, operator in self.operators.items()),
            "queue": [(queued.due, _filled(queued.action)) for queued in self.queue()],
        }
        return f"{fingerprint({key: value for key, value in state.items() if value}):032x}"


def _filled(action: Action) -> dict[str, object]:
    return {name: value for name, value in action._asdict().items() if value is not None}
