"""ACTION definitions. Each becomes a command for people and controllers, and a rule that carries it out."""

from collections.abc import Sequence
from itertools import takewhile

from emurail.language.schema import Entry
from emurail.laws.text import counted
from emurail.laws.written import values
from emurail.laws.written.action_arguments import Argument, Variables, combinations, read_arguments, spellings
from emurail.laws.written.call_frames import Frame
from emurail.laws.written.effect_compiler import LONGEST_DELAY, compile_effects, effects_of
from emurail.laws.written.effect_runner import perform
from emurail.laws.written.expression_compiler import uses_randomness
from emurail.laws.written.field_compilers import check_constant, expression
from emurail.laws.written.schema import TEXT
from emurail.laws.written.scopes import CompileContext
from emurail.world.actions import Action, Command, Refusal, Rule, unlisted
from emurail.world.parts import Element, Inside

ACTING = ("actor", "here")


def acting(actor: Element | None) -> Variables:
    """Return the variables that every rule with an actor starts with: `actor` and `here`."""
    place = actor.location if actor else None
    return {"actor": actor, "here": place.container if type(place) is Inside else place}


class WrittenAction:
    """A compiled ACTION: its `command`, which parses a typed line, and its `rules`, which run the effects.

    An action with a DELAY has two rules. The first checks the leading REQUIRE conditions and works out the delay. The
    second, `VERB/0`, runs the effects when the delay is over.
    """

    def __init__(self, entry: Entry, context: CompileContext) -> None:
        self.world, self.name, self.spot = context.world, entry.label, entry.spot
        self.verb = f"own.{self.name}" if self.name in self.world.rules else self.name
        scope = context.scope(f"ACTION {self.name}", entry.spot, ACTING, self.verb)
        self.budget = scope.budget
        self.arguments = [Argument(item.value, scope) for item in entry.all("ARGUMENT")]
        self._delay = expression(entry, "DELAY", scope) if "DELAY" in entry else None
        check_constant(entry, "DELAY", scope, 1, LONGEST_DELAY)
        effects = effects_of(entry)
        self._effects = compile_effects(effects, scope.within())
        conditions = [] if context.problems.errors else takewhile(is_deterministic_condition, effects)
        self._conditions = compile_effects(conditions if self._delay else [], scope.within())
        self._changeable = [each for each in self.arguments if each.is_changeable]

        needs = {"by": Element, "values": dict}
        self.rules = [Rule(self.verb, self._begin if self._delay else self._complete, needs=needs, optional=needs)]
        if self._delay:
            self.rules.append(Rule(f"{self.verb}/0", self._complete, needs=needs, optional=needs))
        self.bare_words = (self.arguments[0].words or {}) if len(self.arguments) == 1 else {}
        is_fixed = all(each.words is not None for each in self.arguments)
        options = self._options if all(each.has_choices for each in self.arguments) else unlisted
        self.command = Command(
            self.name,
            " ".join([self.name, *(argument.usage for argument in self.arguments)]),
            entry.get("HELP", ""),
            self.read,
            lambda element: type(element) is Element or self.name in element.skills,
            options if self.arguments else None,
            tuple(entry.get("ALIAS", ())),
            entry.get("SPECIAL", False),
            steady=is_fixed,
            is_read_alike=is_fixed,
            option_actions=self._option_actions,
        )
        self._fixed_options = spellings(self.arguments, {}) if is_fixed and self.arguments else None

    def _options(self, actor: Element) -> Sequence[str]:
        return self._fixed_options or spellings(self.arguments, acting(actor))

    def _option_actions(self, actor: Element) -> Sequence[Action]:
        names = [argument.name for argument in self.arguments]
        return [
            Action(self.verb, actor.id, values=dict(zip(names, map(values.stored, chosen), strict=True)))
            for chosen in combinations(self.arguments, acting(actor))
        ]

    def read(self, actor: Element, said: str) -> Action:
        """Parse the words after the verb into an `Action`. Raises `Refusal` if they do not fit the arguments."""
        if not self.arguments:
            if said:
                raise Refusal(f"Type {self.name} alone.")
            return Action(self.verb, actor.id)
        if said in self.bare_words:
            return Action(self.verb, actor.id, values={self.arguments[0].name: self.bare_words[said]})
        variables = acting(actor)
        read_arguments(self.arguments, said, variables)
        return Action(
            self.verb, actor.id, values={each.name: values.stored(variables[each.name]) for each in self.arguments}
        )

    def _variables(self, action: Action) -> Variables:
        """Rebuild the variables of a queued action, and check that its arguments are still valid choices."""
        world, given = self.world, action.values or {}
        variables = acting(None if action.by is None else world.part(action.by, Element))
        for argument in self.arguments:
            value = given.get(argument.name)
            variables[argument.name] = value if type(value) is str else values.revived(value, world.parts)
            if world.on_speech and argument.kind == TEXT:
                world.on_speech(str(variables[argument.name]))
        if action.by:
            for argument in self._changeable:
                argument.check(variables)
        return variables

    def _begin(self, action: Action) -> None:
        """Start an action that has a DELAY. If a leading condition fails already, refuse the action now."""
        world, variables, ticks = self.world, self._variables(action), 1
        if variables["actor"] and world.is_busy(variables["actor"]):
            raise Refusal("You are busy.")

        def measure(frame: Frame) -> None:
            nonlocal ticks
            assert self._delay
            self._conditions(frame)
            ticks = values.whole(self._delay(frame), 1, LONGEST_DELAY)

        if not perform(self.budget, measure, variables, self.spot, "begins"):
            return
        if ticks == 1:
            self._complete(action)
            return
        completion = action._replace(verb=f"{self.verb}/0")
        if actor := variables["actor"]:
            world.perceptions.tell(actor, f"You begin. It takes {counted(ticks, 'tick')}.")
            world.occupy(actor, completion, ticks - 1)
        else:
            world.schedule(completion, ticks - 1)

    def _complete(self, action: Action) -> None:
        variables = self._variables(action)
        if perform(self.budget, self._effects, variables, self.spot):
            for react in self.world.reactions.get(self.name, ()):
                react(variables)


def is_deterministic_condition(effect: Entry) -> bool:
    """Whether an effect is a REQUIRE that uses no randomness, and so can be checked in advance."""
    return effect.name == "REQUIRE" and not uses_randomness(effect["THAT"].root)
