"""`WrittenLaws`, which presents a world's compiled definitions through the `Laws` interface."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from emurail.language.dialect import LAST
from emurail.language.load_context import Reading
from emurail.language.schema import Entry
from emurail.laws.rooms.descriptions import inventory
from emurail.laws.text import counted, spelt_out
from emurail.laws.written import values
from emurail.laws.written.action_definitions import WrittenAction, acting
from emurail.laws.written.behaviour_controller import Behaviour
from emurail.laws.written.builtin_properties import PROPERTIES
from emurail.laws.written.call_frames import DEFAULT_BUDGET, Budget, Evaluator, Frame
from emurail.laws.written.effect_compiler import compile_effects, effects_of
from emurail.laws.written.effect_runner import Effect, perform
from emurail.laws.written.element_effects import ending_text
from emurail.laws.written.field_compilers import expression
from emurail.laws.written.grid_view import GridView
from emurail.laws.written.reactions import Reactions
from emurail.laws.written.reward_text import reward_phrases
from emurail.laws.written.role import WrittenRole
from emurail.laws.written.room_grids import Grid, Square
from emurail.laws.written.schema import RULES
from emurail.laws.written.scopes import CompileContext
from emurail.laws.written.sense_definitions import Sense
from emurail.laws.written.serializer import meaning, template_blocks
from emurail.world.actions import Action, Question, Refusal, Screen
from emurail.world.laws import Form, Laws
from emurail.world.part_registry import fingerprint
from emurail.world.parts import Element, State
from emurail.world.roles import Role
from emurail.world.view import View
from emurail.world.world import World


class Dependencies(NamedTuple):
    """What the course of a trial depends on, besides the parts and the queue. Metrics and behaviours do not count.

    Attributes:
        tick: Whether a rule reads `tick`.
        scores: Whether a rule reads an element's `score`.
        identifiers: Whether a rule reads a part's `id`.
        chance: Whether a rule draws random numbers, or the elements act in a random order.
        period: After how many ticks the pattern of the EVERY reactions repeats.
    """

    tick: bool
    scores: bool
    identifiers: bool
    chance: bool
    period: int


class WrittenLaws(Laws):
    """The laws that a world's files define. Constructing it compiles all of their rules.

    They are connected last, so their rules can use the channels, properties and happenings of all other laws.
    """

    rewinds = True
    properties = PROPERTIES

    def __init__(self, reading: Reading, context: CompileContext, grids: Sequence[Grid]) -> None:
        self.world, self.context, self.grids = reading.world, context, grids
        self.definitions = [entry for form in RULES for _, entry in reading.definitions[form.name]]
        earlier = list(self.world.laws.values())
        own_channels = reading.labelled("CHANNEL")
        context.channels = [*(channel for laws in earlier for channel in laws.channels), *own_channels]
        for laws in earlier:
            context.add_properties(laws.properties)

        self.actions = [WrittenAction(entry, context) for entry in reading.labelled("ACTION").values()]
        happenings = {name: given for laws in earlier for name, given in laws.happenings.items()}
        for name in own_channels:  # A world's own channel comes before the happening of a secondary command.
            if name in self.world.commands and self.world.commands[name].secondary:
                happenings.pop(name, None)
        happenings |= {action.name: [each.name for each in action.arguments] for action in self.actions}
        self._reactions = Reactions(reading.labelled("REACTION"), context, happenings)
        self._senses = [Sense(entry, context) for _, entry in sorted(reading.labelled("SENSE").items())]
        self.sensed = [sense.name for sense in self._senses]
        self._endings = [
            (_compile_query(context, entry, "WHEN"), _compile_query(context, entry, "TEXT"))
            for _, entry in reading.definitions["ENDING"]
        ]
        self.dependencies, delayed_blocks = self._dependencies(), len(context.effect_runner.rules)
        self._setups = []
        for number, (_, entry) in enumerate(reading.definitions["SETUP"]):
            scope = context.scope(f"SETUP {number + 1}" if number else "SETUP", entry.spot, verb="setup.all")
            self._setups.append((scope.budget, _refusal_as_error(compile_effects(effects_of(entry), scope))))
        if len(context.effect_runner.rules) > delayed_blocks:  # Some of SETUP runs during the trial.
            self.dependencies = self._dependencies()
        sensed = [name for laws in (*earlier, self) for name in laws.sensed]
        self.behaviours = {
            name: Behaviour(entry, reading, context, sensed) for name, entry in reading.labelled("BEHAVIOUR").items()
        }
        self._metrics = {
            name: _compile_query(context, entry, "VALUE") for name, entry in reading.labelled("METRIC").items()
        }

        self.metric_names = list(self._metrics)

        self.episodic = bool(context.ends or self._endings)
        self.channels = [*own_channels, *self.sensed]
        self.unsteady = [sense.name for sense in self._senses if not sense.is_discrete]
        self.commands = [action.command for action in self.actions]
        own_rules = (rule for action in self.actions for rule in action.rules)
        self.rules = [*own_rules, *context.effect_runner.rules, context.temporary_changes.rule, self._reactions.rule]
        questions = self.questions = list[Question]()
        if grids:
            self._other_map = self.world.questions["map"]
            questions.append(
                Question("map", self._other_map.usage, "Draw what is around you.", self._map, ("m",), True)
            )
        if any("CARRIED" in entry for entry in reading.labelled("SENSE").values()):
            questions.append(replace(self.world.questions["inventory"], answer=self._inventory))

    def _dependencies(self) -> Dependencies:
        """Return what the rules that have been compiled so far depend on."""
        context = self.context
        read = {name for name, _ in context.read}
        has_chance = context.draws_numbers or self.world.is_simultaneous
        return Dependencies(context.reads_tick, "score" in read, "id" in read, has_chance, self._reactions.period)

    def set_up(self) -> None:
        for budget, effects in self._setups:
            perform(budget, effects, {}, budget.spot)

    def begin(self) -> None:
        self.after_rewind()
        self._reactions.begin()

    def after_rewind(self) -> None:
        self.context.temporary_changes.begin()
        for budget in self.context.budgets:
            budget.tick = -1

    def ending(self) -> str | None:
        for (budget, holds), (_, reason) in self._endings:
            if budget.ask(holds, {}):
                return ending_text(budget.ask(reason, {}))
        return None

    def metrics(self) -> dict[str, float]:
        return {name: budget.ask(_numeric(value), {}) for name, (budget, value) in self._metrics.items()}

    def senses(self, element: Element) -> dict[str, object]:
        variables, channels = acting(element), element.channels
        return {sense.name: sense.value(variables) for sense in self._senses if sense.name in channels}

    def forms(self) -> dict[str, Form]:
        return {sense.name: sense.form() for sense in self._senses}

    def feelings(self, element: Element) -> list[str]:
        felt = (sense.feeling(element) for sense in self._senses if sense.name in element.channels)
        return list(filter(None, felt))

    def interpret(self, element: Element, answer: object) -> Action | None:
        """Read a bare argument as its action, if only one action accepts it: `north` for `move north`."""
        meant = [
            (action, word)
            for action in self.actions
            if isinstance(answer, str)
            and (word := spelt_out(answer, action.bare_words))
            and self.world.can(element, action.name)
        ]
        return meant[0][0].read(element, meant[0][1]) if len(meant) == 1 else None

    def _carried(self, element: Element) -> list[str]:
        """What an element carries according to its senses."""
        return list(filter(None, (sense.carried(element) for sense in self._senses if sense.name in element.channels)))

    def _inventory(self, asker: Element, said: str, screen: Screen) -> str:
        return inventory(asker, self._carried(asker))

    def _map(self, asker: Element, said: str, screen: Screen) -> str:
        if said or screen.spoken or not isinstance(asker.held_by, Square):
            return self._other_map.answer(asker, said, screen)
        return "\n".join(asker.held_by.grid.picture(asker, max(3, screen.rows - 4), max(3, screen.columns // 2)))

    def role(self, element: Element, actor: Element) -> Role | None:
        if actor is not element:  # It is operated by the commands of other laws.
            return None
        knows_its_place = any(sense.tells_place and sense.name in element.channels for sense in self._senses)
        return WrittenRole(
            self.world, element, reward_phrases(self.definitions, self.context, element), knows_its_place
        )

    def picture(self, screen: Screen) -> list[str]:
        lines = []
        for grid in self.grids:
            title = "The grid" if grid.zone is self.world.parts.void else grid.zone.title
            wrapping = ", wrapping" if grid.wraps else ""
            lines += [
                f"{title} ({grid.rows} by {grid.columns}{wrapping})",
                *grid.picture(shows_hidden=screen.shows_hidden),
                "",
            ]
        return lines

    def views(self) -> list[View]:
        return [GridView(self.world, grid, self._carried) for grid in self.grids]

    def summary(self) -> list[str]:
        names = [entry.name.lower() for entry in self.definitions]
        counts = {"square": sum(len(grid.squares) for grid in self.grids)}
        counts |= {name: names.count(name) for name in ("action", "reaction", "sense", "behaviour")}
        return [counted(count, noun) for noun, count in counts.items() if count]

    def state(self) -> State:
        return self._state

    @cached_property
    def _state(self) -> State:
        context = self.context
        facts = {
            "rules": list(map(meaning, self.definitions)),
            "templates": list(template_blocks(self.world, context.templates.values())),
            "proficiencies": {name: sorted(skills) for name, skills in context.proficiencies.items()},
            "grids": {grid.zone.id: grid.state() for grid in self.grids},
            "budget": context.step_limit != DEFAULT_BUDGET and context.step_limit,
        }
        return {"laws": fingerprint(facts)} if any(facts.values()) else {}


def written_laws(world: World) -> WrittenLaws:
    """Return a world's written laws. Every world has them."""
    laws = world.laws[LAST]
    assert isinstance(laws, WrittenLaws)
    return laws


def _numeric(evaluate: Evaluator) -> Evaluator:
    return lambda frame: values.number(evaluate(frame))


def _refusal_as_error(effects: Effect) -> Effect:
    """Make a refusal in SETUP an error: there is no actor to tell, and the world would be left half set up."""

    def run(frame: Frame) -> None:
        try:
            effects(frame)
        except Refusal as refusal:
            raise values.EvaluationError(str(refusal).removesuffix(".")) from None

    return run


def _compile_query(context: CompileContext, entry: Entry, name: str) -> tuple[Budget, Evaluator]:
    """Compile an expression that has no actor, as in a METRIC or an ENDING, with a budget of its own."""
    scope = context.scope(f"{entry.name} {entry.label}".strip(), entry.spot)
    return scope.budget, expression(entry, name, scope)
