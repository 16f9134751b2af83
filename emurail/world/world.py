"""A world: its parts, its clock, and the laws that change it."""

import copy
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from emurail.world import chance
from emurail.world.actions import Action, Command, Question, Refusal, Rule, RuleError, Screen, filled_fields
from emurail.world.clock import Clock, duration_text
from emurail.world.command_table import CommandTable
from emurail.world.diagram import Traffic
from emurail.world.laws import Laws
from emurail.world.part_registry import PartRegistry, fingerprint
from emurail.world.parts import Element, Locus, Part, Stored, Zone
from emurail.world.perception import Perceptions
from emurail.world.roles import Role
from emurail.world.scheduler import LAST_TICK, Queued, Scheduler
from emurail.world.view import View

P = TypeVar("P", bound=Part)
T = TypeVar("T")

TURN = "turn"  # The purpose of the draws that order a tick's actions.
MOST_RECALLED = 1000  # The size at which the cache of `World.recall` is emptied.


class World:
    """The whole state of one simulated world: its parts, its clock, its queue of actions and its laws.

    A world changes by actions. `schedule` queues one, and `act` advances the clock by a tick and applies the rule of
    each action that is due. Worlds are made by `Blueprint.build`, and know nothing of controllers.

    Attributes:
        name: The world's NAME.
        description: The world's DESCRIPTION.
        seed: The seed of all its random numbers.
        clock: Its time of day, or None if it counts only ticks.
        limit: The tick at which a trial ends, or None. See also `last_tick`.
        is_simultaneous: Whether elements act in a random order within each tick.
        has_old_draws: Whether rules draw the random numbers that they did in formats 1 and 2.
        has_wait_action: Whether an environment's agents have an action that does nothing.
        entrance: Where visitors arrive.
        player: The element that a visitor plays, if the world has one.
        newcomer: The template element that visitors are copied from.
        is_set_up: Whether the laws have arranged the start of the trial.
        ended: The reason that an action gave for ending the trial. Empty until then.
        recorded_format: The format of the recording that is being replayed, if any.
        parts: The registry of zones, loci, exits and elements.
        scheduler: The clock and the queue of actions.
        perceptions: The events that elements have perceived and not yet read.
        drivers: For each element that is taken from its controller, the person who controls it instead.
        laws: Each set of laws by name, in the order in which they were adopted.
        rules: The rule for each verb of an action.
        commands: Each command, by its verb and by its aliases.
        questions: Each question, by its verb and by its aliases.
        reactions: The callbacks that `happen` calls, by the name of the happening.
        trace: If set, it is called with a line for each thing that happens.
        on_news: If set, it is called by `publish`. Unlike the trace, it gets nothing that visitors may not know.
        on_speech: If set, it is called with what someone says, before any news of it.
        on_credit: If set, it is called by `credit`.
    """

    def __init__(self, seed: int = 0, tick: int = 0, limit: int | None = None) -> None:
        self.name = ""
        self.description = ""
        self.seed = seed
        self.limit = limit
        self.clock: Clock | None = None
        self.is_simultaneous = False
        self.has_old_draws = False
        self.has_wait_action = True
        self.entrance: Locus | None = None
        self.player: Element | None = None
        self.newcomer: Element | None = None
        self.is_set_up = False
        self.ended = ""
        self.recorded_format: int | None = None
        self.parts = PartRegistry()
        self.scheduler = Scheduler(tick)
        self.perceptions = Perceptions()
        self.drivers: dict[Element, Element] = {}
        self.laws: dict[str, Laws] = {}
        self.rules: dict[str, Rule] = {}
        self._command_table = CommandTable()
        self.commands: dict[str, Command] = self._command_table.commands
        self.questions: dict[str, Question] = self._command_table.questions
        self.reactions: dict[str, list[Callable[[dict[str, Any]], None]]] = {}
        self._removed: set[int | None] | None = None  # Elements removed in this tick. None between ticks.
        self.trace: Callable[[str], None] | None = None
        self.on_news: Callable[[str], None] | None = None
        self._recalled: tuple[object, dict[Hashable, Any]] = None, {}  # A state of the world, and its cache.
        self.on_speech: Callable[[str], None] | None = None
        self.on_credit: Callable[[Element, Mapping[str, float]], None] | None = None

    @property
    def tick(self) -> int:
        """The tick under way, or between ticks the last one that has passed."""
        return self.scheduler.tick

    @property
    def last_tick(self) -> int | None:
        """The tick at which the trial ends: `limit`, or None if some laws are `endless`."""
        return None if any(laws.endless for laws in self.laws.values()) else self.limit

    def when(self, tick: int | None = None) -> str:
        """A tick for a sentence: `06:05` with a clock, and `tick 30` without. By default it is the present one."""
        tick = self.tick if tick is None else int(tick)
        return self.clock.time_of_day(tick) if self.clock else f"tick {tick}"

    def timestamp(self, tick: int) -> str:
        """A tick for a table: `06:05` with a clock, and `30` without."""
        return self.when(tick).removeprefix("tick ")

    def span(self, ticks: int) -> str:
        """A number of ticks for a sentence: `4 min` with a clock, and `24 ticks` without."""
        if self.clock:
            return duration_text(int(ticks) * self.clock.tick)
        return "1 tick" if ticks == 1 else f"{ticks:,} ticks"

    def adopt(self, name: str, laws: Laws) -> None:
        """Add a set of laws. Its rules, commands and questions replace any earlier ones with the same verbs."""
        self.laws[name] = laws
        self.rules |= {rule.verb: rule for rule in laws.rules}
        self._command_table.add(laws)

    def set_up(self) -> None:
        """Let the laws arrange the start of a trial, unless that has been done."""
        if not self.is_set_up:
            for laws in self.laws.values():
                laws.set_up()
            self.is_set_up = True

    def begin(self) -> None:
        """Make the world ready for its first tick: set it up if need be, and call `Laws.begin`."""
        self.set_up()
        for laws in self.laws.values():
            laws.begin()

    def part(self, part_id: int | None, kind: type[P]) -> P:
        """The part with an identifier, such as an action's `on`. Raises `Refusal` if no such `kind` is there."""
        part = None if part_id is None else self.parts.get(part_id)
        if not isinstance(part, kind):
            raise Refusal("That is not there any more.")
        return part

    def schedule(self, action: Action, delay: int = 1) -> None:
        """Queue an action to run `delay` ticks from now, in the phase of its rule. `delay` is at least 1."""
        self.scheduler.schedule(action, delay, self.rules[action.verb].phase)

    def cancel(self, action: Action, due: int) -> str:
        """Remove an action that is due at tick `due`, and free its actor if that was busy.

        Returns what the rule's `on_cancel` has to say, or an empty string.
        """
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
        """The waiting actions in the order in which they will run, without those of `derived` rules."""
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
        """What an element can sense under all the laws, by the name of the sense."""
        senses: dict[str, object] = {}
        for laws in self.laws.values():
            senses |= laws.senses(element)
        return senses

    def feelings(self, element: Element) -> list[str]:
        """Sentences that tell a person what their element senses."""
        return [line for laws in self.laws.values() for line in laws.feelings(element)]

    def picture(self, screen: Screen) -> list[str]:
        """The whole world as lines of text that fit a screen."""
        return [line for laws in reversed(self.laws.values()) for line in laws.picture(screen)]

    def views(self) -> list[View]:
        """The maps of the world, those of the latest laws first. Minor views count only if there is no other."""
        views = [view for laws in reversed(self.laws.values()) for view in laws.views()]
        return [view for view in views if not view.is_minor] or views

    def traffic(self) -> Traffic | None:
        """The source of the world's time-distance diagrams, or None if it has none."""
        return next(filter(None, (laws.traffic() for laws in self.laws.values())), None)

    def record_traffic(self, keeps_all: bool = False) -> None:
        """Note the present tick for the diagrams. Whoever may show one calls this after every tick."""
        if traffic := self.traffic():
            traffic.record(keeps_all)

    def publish(self, news: str) -> None:
        """Send a line of news to whoever is watching the world."""
        if self.on_news:
            self.on_news(news)

    def recall(self, what: Hashable, work_out: Callable[[], T]) -> T:
        """Return `work_out()`, cached under the key `what` until the world changes.

        This is for answers that many ask for between two ticks. Nothing is cached during a tick.
        """
        if self._removed is not None:  # During a tick, laws may change parts without touching them.
            return work_out()
        (then, known), now = self._recalled, (self.tick, self.parts.changes, len(self.drivers))
        if then != now or len(known) > MOST_RECALLED:
            self._recalled = now, (known := {})
        if what not in known:
            known[what] = work_out()
        answer: T = known[what]
        return answer

    def is_busy(self, element: Element) -> bool:
        """Whether an element is still occupied with an earlier action, and so can give no command."""
        return element.busy_until > self.scheduler.tick

    def occupy(self, element: Element, outcome: Action, delay: int) -> None:
        """Queue the end of something that takes time, and keep an element busy at least until then."""
        element.busy_until = max(element.busy_until, self.tick + delay)
        self.parts.touch(element)
        self.schedule(outcome, delay)

    def refuse(self, element: Element | None, refusal: Refusal) -> None:
        """Tell an element why its action was refused, and note that in the trace."""
        if element:
            self.perceptions.tell(element, str(refusal))
        if self.trace:
            self.trace(f"{self.parts.reference(element) if element else 'an action'} was refused: {refusal}")

    def happen(self, happening: str, actor: Element, **values: object) -> None:
        """Run the reactions to a happening, with its actor and values. Laws declare theirs in `Laws.happenings`."""
        for react in self.reactions.get(happening, ()):
            react({"actor": actor, **values})

    def credit(self, person: Element, **figures: float) -> None:
        """Add figures to a visitor's results, which are kept outside the world's state. Others are ignored."""
        if self.on_credit and person.visitor:
            self.on_credit(person, figures)

    def hold(self, element: Element) -> None:
        """Put an element into a safe state because its controller has failed, as by stopping a train."""
        for laws in self.laws.values():
            laws.hold(element)

    def command_to_take(self, element: Element) -> str | None:
        """The command that a person would type to operate an element, or None if there is none."""
        return next(filter(None, (laws.command_to_take(element) for laws in self.laws.values())), None)

    def role(self, element: Element, actor: Element) -> Role:
        """How an element is played in text, by the first laws that have a say. `actor` is as in `Role`."""
        own = (laws.role(element, actor) for laws in self.laws.values())
        return next(filter(None, own), None) or Role(self, element, actor)

    def set_attribute(self, part: Part, name: str, value: Stored) -> None:
        """Set a part's attribute, or remove it if `value` is None. For a door, this changes both sides.

        Raises `ValueError` if any of the world's laws refuse the change.
        """
        for side in part.sides:
            self._set_attribute(side, name, value)

    def _set_attribute(self, part: Part, name: str, value: Stored) -> None:
        before = part.attributes
        part.attributes = after = {**before, name: value}
        if None in after.values():
            part.attributes = {key: kept for key, kept in after.items() if kept is not None}
        try:
            for laws in self.laws.values():
                if name in laws.watched_attributes:
                    laws.notice(part, name)
        except ValueError:
            part.attributes = before
            raise
        if part.is_view:
            self.parts.add(part)
        self.parts.touch(part)

    def act(self, on_fault: Callable[[RuleError], None] | None = None) -> None:
        """Advance the clock by one tick, and apply the actions that are due.

        A `Refusal` is told to the action's actor. A `RuleError` is raised, unless `on_fault` is given: then that is
        called with the error, and the tick goes on with the next action.
        """
        removed = self._removed = set[int | None]()
        try:
            for action in self.scheduler.advance(self._random_order if self.is_simultaneous else None):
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

    def draws(self, purpose: str, part_id: int, count: int | None = None) -> chance.Draws:
        """The random numbers for one purpose and part in this tick. `count` tells apart a rule's runs, from 1."""
        if self.has_old_draws:
            return chance.generator(self.seed, f"{purpose} {count}" if count else purpose, part_id, self.tick)
        return chance.KeyedDraws(self.seed, purpose, count or 1, part_id, self.tick)

    def _random_order(self, action: Action) -> float:
        """A random sort key, the same for all of an element's actions in a tick. Those of no element come first."""
        return -1 if action.by is None else self.draws(TURN, action.by).random()

    def _cancel_for(self, removed: set[int | None]) -> None:
        self.scheduler.cancel(lambda action: not removed.isdisjoint((action.by, action.on, action.to)))

    def release(self, operator: Element) -> None:
        """Hand whatever an element operates back to its controller."""
        for laws in self.laws.values():
            laws.release(operator)
        for element in [element for element, person in self.drivers.items() if person is operator]:
            del self.drivers[element]

    def create(self, model: Element, zone: Zone) -> Element:
        """Add a copy of a template element to a zone. It has no location until `parts.move` gives it one."""
        element = copy.copy(model)
        element.id = self.parts.new_id(zone, Element)
        if element.capacity:
            element.make_container(element.capacity)
        if element.control:
            self.parts.controlled_changes.append(element)
        return self.parts.add(element)

    def remove(self, element: Element) -> None:
        """Remove an element, and cancel the actions that name it. What it held is left where it stood."""
        self.release(element)
        if self._removed is None:
            self._cancel_for({element.id})
        else:
            self._removed.add(element.id)
        self.perceptions.ignore(element)
        self.drivers.pop(element, None)
        self.parts.remove(element)
        if element.control:
            self.parts.controlled_changes.append(element)

    def outcome(self) -> str | None:
        """Why an action or the laws have ended the trial, or None. Unlike `ending`, it ignores the limit."""
        if self.ended:
            return self.ended
        for laws in self.laws.values():
            if reason := laws.ending():
                return reason
        return None

    def ending(self) -> str | None:
        """Why the run is over, whether by an `outcome` or by running out of ticks. None if it is not over."""
        if outcome := self.outcome():
            return outcome
        tick = self.scheduler.tick
        if self.limit is not None and tick >= self.limit and self.last_tick is not None:
            return f"the limit of {self.when(self.limit) if self.clock else f'{self.limit} ticks'} was reached"
        return "the clock has come to its last tick" if tick >= LAST_TICK else None

    def metrics(self) -> dict[str, float]:
        """The figures that the laws report for the trial so far, by name."""
        return {name: value for laws in self.laws.values() for name, value in laws.metrics().items()}

    def alarms(self) -> list[dict[str, Any]]:
        """The lasting problems that the laws report, such as deadlocks. Each is plain data with a `text`."""
        return [alarm for laws in self.laws.values() for alarm in laws.alarms()]

    def findings(self) -> list[str]:
        """What the laws add to the report of a trial, as lines of text."""
        return [line for laws in self.laws.values() for line in laws.findings()]

    def closing_scores(self) -> dict[Element, float]:
        """What would be added to each element's score if the trial ended now."""
        return {element: score for laws in self.laws.values() for element, score in laws.closing_scores().items()}

    @property
    def is_episodic(self) -> bool:
        """Whether a server is to start a new trial of this world when one ends."""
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
            "clock": self.clock,
            "simultaneous": self.is_simultaneous,
            "entrance": self.entrance.id if self.entrance else None,
            "player": self.player.id if self.player else None,
            "newcomer": self.newcomer.template if self.newcomer else None,
            "ended": self.ended,
            "laws": laws,
            "parts": self.parts.fingerprint(),
            "numbers": sorted(self.parts.last_numbers.values()),
            "operators": sorted((element.id, operator.id) for element, operator in self.drivers.items()),
            "queue": [(queued.due, filled_fields(queued.action)) for queued in self.queue()],
        }
        return f"{fingerprint({key: value for key, value in state.items() if value}):032x}"
