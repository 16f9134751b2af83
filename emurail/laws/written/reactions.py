"""REACTION definitions: rules that run on a happening, on a perceived event, or every so many ticks."""

import math
from collections.abc import Mapping, Sequence

from emurail.errors import suggestion
from emurail.language.schema import Entry
from emurail.laws.written import values
from emurail.laws.written.action_arguments import Variables
from emurail.laws.written.action_definitions import ACTING, acting
from emurail.laws.written.call_frames import Frame
from emurail.laws.written.effect_compiler import compile_delayed, compile_effects, effects_of
from emurail.laws.written.effect_runner import perform
from emurail.laws.written.field_compilers import expression
from emurail.laws.written.scopes import CompileContext
from emurail.laws.written.values import EvaluationError
from emurail.world.actions import Action, Phase, Rule, RuleError
from emurail.world.parts import Element, Locus

CLOCK = "run-routines"
PERCEIVED = ("text", "source")  # The variables of a reaction to a channel.


class Reaction:
    """One compiled REACTION. `given` names the variables that its trigger supplies."""

    def __init__(self, entry: Entry, context: CompileContext, given: Sequence[str]) -> None:
        self.world, self.spot, self.period = context.world, entry.spot, entry.get("EVERY", 0)
        is_actorless = self.period and "WHO" not in entry
        scope = context.scope(
            f"REACTION {entry.label}", entry.spot, () if is_actorless else (*ACTING, *given), f"on.{entry.label}"
        )
        self.budget = scope.budget
        self._who = expression(entry, "WHO", context.scope(scope.budget.name, entry.spot)) if "WHO" in entry else None
        self._when = expression(entry, "WHEN", scope, True)
        self._runs_at_once = bool(self.period) and "AFTER" not in entry
        self._effects = (
            compile_effects(effects_of(entry), scope) if self._runs_at_once else compile_delayed(entry, scope, "fires")
        )

    def notice(self, given: Variables) -> None:
        """Handle a trigger: check WHO and WHEN now, and queue the effects for the next tick at the earliest."""
        variables = acting(given["actor"]) | {
            name: values.place(value) if isinstance(value, Locus) else value for name, value in given.items()
        }
        frame = self.budget.frame(variables)
        try:
            frame.spend(1)
            if (self._who is None or values.matcher(self._who(frame))(given["actor"])) and self._when(frame):
                self._effects(frame)
        except EvaluationError as error:
            raise self.budget.error(error) from None

    def run_routine(self) -> None:
        """Run an EVERY reaction: once for each element that WHO names, or once with no actor."""
        try:
            actors = self._actors(self.budget.frame({})) if self._who else [None]
            for actor in actors:
                if actor is None or self.world.parts.holds(actor):
                    variables = acting(actor) if actor else {}
                    if self._when(self.budget.frame(variables)):
                        doing = "fires" if self._runs_at_once else ""  # Postponed effects are traced when they run.
                        perform(self.budget, self._effects, variables, self.spot, doing)
        except EvaluationError as error:
            raise self.budget.error(error) from None

    def _actors(self, frame: Frame) -> Sequence[Element | None]:
        assert self._who
        actors: list[Element] = []
        for who in values.items(self._who(frame)):
            actors += self.world.parts.alike(who) if isinstance(who, str) else values.elements(who)
        frame.spend(len(actors))
        return actors


class Reactions:
    """Compiles all of a world's reactions, subscribes them to their triggers, and runs the periodic ones."""

    def __init__(
        self, entries: Mapping[str, Entry], context: CompileContext, happenings: Mapping[str, Sequence[str]]
    ) -> None:
        self.world = world = context.world
        self.rule = Rule(CLOCK, self._run_routines, Phase.ROUTINE, derived=True)
        self._routines: list[Reaction] = []
        self._by_channel: dict[str, list[Reaction]] = {}
        for entry in entries.values():
            cause = entry.get("ON")
            if ("ON" in entry) == ("EVERY" in entry):
                if not entry.flawed:
                    hint = "ON names what it reacts to, and EVERY gives a number of ticks."
                    context.problems.add(entry.spot, f"REACTION {entry.label} needs either ON or EVERY", hint)
            elif cause is None:
                self._routines.append(Reaction(entry, context, ()))
            elif cause in happenings:
                world.reactions.setdefault(cause, []).append(Reaction(entry, context, happenings[cause]).notice)
            elif cause in context.channels:
                self._by_channel.setdefault(cause, []).append(Reaction(entry, context, PERCEIVED))
                world.perceptions.reflexes[cause] = self._react
            else:
                hint = suggestion(cause, [*happenings, *context.channels], most=40)
                context.problems.add(
                    entry.where("ON"), f"there is no happening, action or channel called {cause}", hint
                )

    @property
    def period(self) -> int:
        """After how many ticks the pattern of the periodic reactions repeats. It is 1 if there are none."""
        return math.lcm(*(routine.period for routine in self._routines))

    def _react(self, element: Element, channel: str, text: str, source: Element | None) -> None:
        if element is source:
            return
        for reaction in self._by_channel[channel]:
            reaction.notice({"actor": element, "text": text, "source": source})

    def begin(self) -> None:
        """Queue the next run of the periodic reactions. They share one action, so a save keeps their order."""
        if self._routines:
            tick = self.world.tick
            self.world.schedule(Action(CLOCK), min(each.period - tick % each.period for each in self._routines))

    def _run_routines(self, action: Action) -> None:
        self.begin()
        errors = []
        for routine in self._routines:
            try:
                if self.world.tick % routine.period == 0:
                    routine.run_routine()
            except RuleError as error:
                errors.append(error)
        if errors:
            raise errors[0]
