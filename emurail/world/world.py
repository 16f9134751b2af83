"""A world: its parts, its clock, and the laws that change it."""

import copy
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from emurail.world.actions import Action, Command, Question, Refusal, Rule, RuleError, Screen, filled_fields
from emurail.world.commands import CommandTable
from emurail.world.laws import Laws
from emurail.world.part_registry import PartRegistry, fingerprint
from emurail.world.parts import Element, Locus, Part, Stored, Zone
from emurail.world.perception import Perceptions
from emurail.world.scheduler import LAST_TICK, Queued, Scheduler
from emurail.world.view import View

P = TypeVar("P", bound=Part)
T = TypeVar("T")

MOST_RECALLED = 1000


class World:
    def __init__(self, seed: int = 0, tick: int = 0, limit: int | None = None) -> None:
        self.name = ""
        self.description = ""
        self.seed = seed
        self.limit = limit
        self.entrance: Locus | None = None
        self.player: Element | None = None  # The element that a visitor plays.
        self.newcomer: Element | None = None  # What visitors are made like.
        self.is_set_up = False
        self.ended = ""  # Why an action has ended the trial.
        self.recorded_format: int | None = None  # The format of the recording that it is following, if any.
        self.parts = PartRegistry()
        self.scheduler = Scheduler(tick)
        self.perceptions = Perceptions()
        self.operators: dict[Element, Element] = {}  # Elements taken from their controllers, and by whom.
        self.laws: dict[str, Laws] = {}
        self.rules: dict[str, Rule] = {}
        self._command_table = CommandTable()
        self.commands: dict[str, Command] = self._command_table.commands
        self.questions: dict[str, Question] = self._command_table.questions
        self.reactions: dict[str, list[Callable[[dict[str, Any]], None]]] = {}  # By happening.
        self._removed: set[int | None] | None = None  # In the tick under way, so that the queue is searched once.
        self.trace: Callable[[str], None] | None = None
        self.on_news: Callable[[str], None] | None = None  # For onlookers. Unlike the trace, it gets no secrets.
        self._recalled: tuple[object, dict[Hashable, Any]] = None, {}  # The moment for which it holds.
        self.on_speech: Callable[[str], None] | None = None  # Takes what someone says, before any news of it.
        self.on_credit: Callable[[Element, Mapping[str, float]], None] | None = None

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
        self._command_table.add(laws)

    def set_up(self) -> None:
        if not self.is_set_up:
            for laws in self.laws.values():
                laws.set_up()
            self.is_set_up = True

    def begin(self) -> None:
        self.set_up()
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

    def cancel(self, action: Action, due: int) -> str:
        """Drop one action from the queue, and say what follows. An element that was waiting for it is free again."""
        self.scheduler.cancel_one(action, due)
        if (actor := self._actor(action)) and self.is_busy(actor):
            actor.busy_until = 0
            self.parts.touch(actor)
        on_cancel = self.rules[action.verb].on_cancel
        return on_cancel(action, due) if on_cancel else ""

    def _actor(self, action: Action) -> Element | None:
        actor = None if action.by is None else self.parts.get(action.by)
        return actor if isinstance(actor, Element) else None

    def queue(self) -> list[Queued]:
        """The waiting actions that are part of the world's state."""
        return [queued for queued in self.scheduler.pending() if not self.rules[queued.action.verb].derived]

    def skills(self, element: Element) -> list[Command]:
        """The commands that an element is able to give."""
        return self._command_table.skills(element)

    def skills_without(self, element: Element, lost: frozenset[str]) -> frozenset[str]:
        """An element's `skills` less those in `lost`. If `common` covers a lost one, it gives way to the others."""
        return self._command_table.skills_without(element, lost)

    def can(self, element: Element, verb: str) -> bool:
        """Whether an element is able to give the command with this verb. An alias does not count."""
        return self._command_table.can(element, verb)

    def read(self, element: Element, answer: object) -> Action:
        """The action that a controller's answer asks for. Raises `Refusal` if there is none, and changes nothing."""
        return self._command_table.read(element, answer, self.laws.values())

    def open_commands(self, element: Element) -> tuple[str, ...]:
        """The whole commands that an element could give now, such as `go north`, as far as they can be listed."""
        return self._command_table.open_commands(element)

    def senses(self, element: Element) -> dict[str, object]:
        return {name: value for laws in self.laws.values() for name, value in laws.senses(element).items()}

    def feelings(self, element: Element) -> list[str]:
        return [line for laws in self.laws.values() for line in laws.feelings(element)]

    def picture(self, screen: Screen) -> list[str]:
        return [line for laws in reversed(self.laws.values()) for line in laws.picture(screen)]

    def views(self) -> list[View]:
        """The most telling first."""
        views = [view for laws in reversed(self.laws.values()) for view in laws.views()]
        return [view for view in views if not view.is_minor] or views

    def publish(self, news: str) -> None:
        if self.on_news:
            self.on_news(news)

    def recall(self, what: Hashable, work_out: Callable[[], T]) -> T:
        """Many may ask the same between two ticks. It is worked out once, unless the world changes meanwhile."""
        if self._removed is not None:  # Within a tick, laws may change what they like unseen.
            return work_out()
        (then, known), now = self._recalled, (self.tick, self.parts.changes, len(self.operators))
        if then != now or len(known) > MOST_RECALLED:
            self._recalled = now, (known := {})
        if what not in known:
            known[what] = work_out()
        answer: T = known[what]
        return answer

    def is_busy(self, element: Element) -> bool:
        return element.busy_until > self.tick

    def occupy(self, element: Element, outcome: Action, delay: int) -> None:
        """Queue the end of something that takes time, and keep an element busy at least until then."""
        element.busy_until = max(element.busy_until, self.tick + delay)
        self.parts.touch(element)
        self.schedule(outcome, delay)

    def refuse(self, element: Element | None, refusal: Refusal) -> None:
        if element:
            self.perceptions.tell(element, str(refusal))
        if self.trace:
            self.trace(f"{self.parts.reference(element) if element else 'an action'} was refused: {refusal}")

    def happen(self, happening: str, actor: Element, **values: object) -> None:
        """Let the world's reactions know of something that has happened."""
        for react in self.reactions.get(happening, ()):
            react({"actor": actor, **values})

    def credit(self, person: Element, **figures: float) -> None:
        """Add to a visitor's results, which are no part of the world's state."""
        if self.on_credit and person.visitor:
            self.on_credit(person, figures)

    def hold(self, element: Element) -> None:
        """Keep an element safe whose controller has failed."""
        for laws in self.laws.values():
            laws.hold(element)

    def set_attribute(self, part: Part, name: str, value: Stored) -> None:
        """Set an attribute, on both sides of a door. None removes it. Raises `ValueError` if some laws refuse it."""
        for side in part.sides:
            self._set_attribute(side, name, value)

    def _set_attribute(self, part: Part, name: str, value: Stored) -> None:
        before = part.attributes
        part.attributes = {key: kept for key, kept in {**before, name: value}.items() if kept is not None}
        try:
            for laws in self.laws.values():
                if name in laws.heeds:
                    laws.notice(part, name)
        except ValueError:
            part.attributes = before
            raise
        if part.is_view:
            self.parts.add(part)
        self.parts.touch(part)

    def act(self, on_fault: Callable[[RuleError], None] | None = None) -> None:
        """Run one tick's actions. With `on_fault`, a rule that fails is broken off and the tick goes on."""
        removed = self._removed = set[int | None]()
        try:
            for action in self.scheduler.advance():
                try:
                    if not removed or removed.isdisjoint((action.by, action.on, action.to)):
                        self.rules[action.verb].apply(action)
                except Refusal as refusal:
                    self.refuse(self._actor(action), refusal)
                except RuleError as fault:
                    if on_fault is None:
                        raise
                    on_fault(fault)
                    if (actor := self._actor(action)) and actor.visitor:
                        self.perceptions.tell(actor, "That did not work, as its rule has failed.")
        finally:
            self._removed = None
            if removed:
                self._cancel_for(removed)

    def _cancel_for(self, removed: set[int | None]) -> None:
        self.scheduler.cancel(lambda action: not removed.isdisjoint((action.by, action.on, action.to)))

    def release(self, operator: Element) -> None:
        """Hand whatever an element operates back to its controller."""
        for laws in self.laws.values():
            laws.release(operator)
        for element in [element for element, person in self.operators.items() if person is operator]:
            del self.operators[element]

    def create(self, model: Element, zone: Zone) -> Element:
        """A new element, as yet nowhere, that is like one which is not in the world."""
        element = copy.copy(model)
        element.id = self.parts.new_id(zone, Element)
        if element.capacity:
            element.make_container(element.capacity)
        if element.control:
            self.parts.recast.append(element)
        return self.parts.add(element)

    def remove(self, element: Element) -> None:
        self.release(element)
        if self._removed is None:
            self._cancel_for({element.id})
        else:
            self._removed.add(element.id)
        self.perceptions.ignore(element)
        self.operators.pop(element, None)
        self.parts.remove(element)
        if element.control:
            self.parts.recast.append(element)

    def outcome(self) -> str | None:
        """How the rules have ended the trial, if they have."""
        if self.ended:
            return self.ended
        for laws in self.laws.values():
            if reason := laws.ending():
                return reason
        return None

    def ending(self) -> str | None:
        """Why the run is over, if it is."""
        if outcome := self.outcome():
            return outcome
        if self.limit is not None and self.tick >= self.limit and self.last_tick is not None:
            return f"the limit of {self.limit} ticks was reached"
        return "the clock has come to its last tick" if self.tick >= LAST_TICK else None

    def metrics(self) -> dict[str, float]:
        return {name: value for laws in self.laws.values() for name, value in laws.metrics().items()}

    def alarms(self) -> list[dict[str, Any]]:
        return [alarm for laws in self.laws.values() for alarm in laws.alarms()]

    def closing_scores(self) -> dict[Element, float]:
        return {element: score for laws in self.laws.values() for element, score in laws.closing_scores().items()}

    @property
    def is_episodic(self) -> bool:
        return any(laws.episodic for laws in self.laws.values())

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
            "player": self.player.id if self.player else None,
            "newcomer": self.newcomer.template if self.newcomer else None,
            "ended": self.ended,
            "laws": laws,
            "parts": self.parts.fingerprint(),
            "numbers": sorted(self.parts.last_numbers.values()),
            "operators": sorted((element.id, operator.id) for element, operator in self.operators.items()),
            "queue": [(queued.due, filled_fields(queued.action)) for queued in self.queue()],
        }
        return f"{fingerprint({key: value for key, value in state.items() if value}):032x}"
