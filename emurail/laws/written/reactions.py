"""Rules that run by themselves: on a happening, on an event that an element perceives, or every so many ticks."""

from collections.abc import Mapping, Sequence

from emurail.errors import suggestion
from emurail.language.schema import Entry
from emurail.laws.written import values
from emurail.laws.written.actions import ACTING, acting
from emurail.laws.written.arguments import Variables
from emurail.laws.written.common_couples import expression
from emurail.laws.written.effect_runner import perform
from emurail.laws.written.effects import compile_effects, effects_of, postponed
from emurail.laws.written.frames import Frame
from emurail.laws.written.scopes import CompileContext
from emurail.laws.written.values import EvaluationError
from emurail.world.actions import Action, Phase, Rule, RuleError
from emurail.world.parts import Element, Locus

CLOCK = "run-routines"
PERCEIVED = ("text", "source")  # The values of an event.


class Reaction:
    def __init__(self, entry: Entry, book: CompileContext, given: Sequence[str]) -> None:
        self.world, self.spot, self.period = book.world, entry.spot, entry.get("EVERY", 0)
        is_actorless = self.period and "WHO" not in entry
        scope = book.scope(
            f"REACTION {entry.label}", entry.spot, () if is_actorless else (*ACTING, *given), f"on.{entry.label}"
        )
        self.account = scope.account
        self._who = expression(entry, "WHO", book.scope(scope.account.name, entry.spot)) if "WHO" in entry else None
        self._when = expression(entry, "WHEN", scope, True)
        self._is_prompt = bool(self.period) and "AFTER" not in entry
        self._effects = (
            compile_effects(effects_of(entry), scope) if self._is_prompt else postponed(entry, scope, "fires")
        )

    def notice(self, given: Variables) -> None:
        """WHEN is asked at once. The effects are an action, and so come a tick later at the soonest."""
        variables = acting(given["actor"]) | {
            name: values.place(value) if isinstance(value, Locus) else value for name, value in given.items()
        }
        frame = self.account.frame(variables)
        try:
            frame.spend(1)
            if (self._who is None or values.likeness(self._who(frame))(given["actor"])) and self._when(frame):
                self._effects(frame)
        except EvaluationError as fault:
            raise self.account.error(fault) from None

    def run_routine(self) -> None:
        try:
            for actor in self._actors(self.account.frame({})) if self._who else [None]:
                if actor is None or self.world.parts.holds(actor):
                    variables = acting(actor) if actor else {}
                    if self._when(self.account.frame(variables)):
                        doing = "fires" if self._is_prompt else ""  # Postponed effects are traced when they run.
                        perform(self.account, self._effects, variables, self.spot, doing)
        except EvaluationError as fault:
            raise self.account.error(fault) from None

    def _actors(self, frame: Frame) -> Sequence[Element | None]:
        assert self._who
        actors: list[Element] = []
        for who in values.items(self._who(frame)):
            actors += self.world.parts.alike(who) if isinstance(who, str) else values.elements(who)
        frame.spend(len(actors))
        return actors


class Reactions:
    def __init__(
        self, entries: Mapping[str, Entry], book: CompileContext, happenings: Mapping[str, Sequence[str]]
    ) -> None:
        self.world = world = book.world
        self.rule = Rule(CLOCK, self._run_routines, Phase.ROUTINE, derived=True)
        self._routines: list[Reaction] = []
        self._reflexes: dict[str, list[Reaction]] = {}
        for entry in entries.values():
            cause = entry.get("ON")
            if ("ON" in entry) == ("EVERY" in entry):
                if not entry.flawed:
                    hint = "ON names what it reacts to, and EVERY gives a number of ticks."
                    book.problems.add(entry.spot, f"REACTION {entry.label} needs either ON or EVERY", hint)
            elif cause is None:
                self._routines.append(Reaction(entry, book, ()))
            elif cause in happenings:
                world.reactions.setdefault(cause, []).append(Reaction(entry, book, happenings[cause]).notice)
            elif cause in book.channels:
                self._reflexes.setdefault(cause, []).append(Reaction(entry, book, PERCEIVED))
                world.perceptions.reflexes[cause] = self._react
            else:
                hint = suggestion(cause, [*happenings, *book.channels], most=40)
                book.problems.add(entry.where("ON"), f"there is no happening, action or channel called {cause}", hint)

    def _react(self, element: Element, channel: str, text: str, source: Element | None) -> None:
        for reaction in self._reflexes[channel] if element is not source else ():
            reaction.notice({"actor": element, "text": text, "source": source})

    def begin(self) -> None:
        """All routines share one action, so that their order is the same after a save."""
        if self._routines:
            tick = self.world.tick
            self.world.schedule(Action(CLOCK), min(each.period - tick % each.period for each in self._routines))

    def _run_routines(self, action: Action) -> None:
        self.begin()
        faults = []
        for routine in self._routines:
            try:
                if self.world.tick % routine.period == 0:
                    routine.run_routine()
            except RuleError as fault:
                faults.append(fault)
        if faults:
            raise faults[0]
