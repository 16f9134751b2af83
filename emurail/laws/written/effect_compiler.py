"""Compilers for blocks of effects: their control flow, such as IF, EACH and THEN, and the messages of TELL and EMIT."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from emurail.errors import suggestion
from emurail.language.expressions import Node
from emurail.language.schema import Entry, Item
from emurail.language.values import LAST_TICK
from emurail.laws.text import counted, in_words, sentence
from emurail.laws.written import assignment_effects, element_effects, values
from emurail.laws.written.call_frames import Frame
from emurail.laws.written.effect_runner import Effect, UnmetCondition, where
from emurail.laws.written.expression_compiler import compile_node, explainer
from emurail.laws.written.field_compilers import check_constant, expression, subject, subjects, trace
from emurail.laws.written.schema import CONTAINERS, EFFECTS, EXITS
from emurail.laws.written.scopes import Scope
from emurail.laws.written.values import EvaluationError, Value, shown
from emurail.world.parts import Element, Locus, Part, Zone
from emurail.world.perception import SIGHT, SOUND, spread

FARTHEST = 10**9


def tell(entry: Entry, scope: Scope) -> Effect:
    hearers, text = subjects(entry, "WHO", scope), expression(entry, "TEXT", scope)
    perceptions = scope.context.world.perceptions

    def run(frame: Frame) -> None:
        said = text(frame)
        for hearer in hearers(frame):
            if hearer in perceptions.inboxes:
                perceptions.tell(hearer, sentence(in_words(said)))

    return run


def emit(entry: Entry, scope: Scope) -> Effect:
    return _Emission(entry, scope).run


class _Emission:
    def __init__(self, entry: Entry, scope: Scope) -> None:
        self.entry, self.scope, self.world = entry, scope, scope.context.world
        self.channel: str = entry.get("CHANNEL", "")
        if self.channel and self.channel not in scope.context.channels:
            hint = f"{suggestion(self.channel, scope.context.channels)} Define a new one: CHANNEL {self.channel} {{ }}."
            scope.add_problem(entry.where("CHANNEL"), f"there is no channel called {self.channel}", hint)
        check_constant(entry, "RANGE", scope, 0, FARTHEST)
        self.text, self.far = expression(entry, "TEXT", scope), expression(entry, "FAR", scope)
        self.origins, self.reach = subject(entry, "AT", scope, "here"), expression(entry, "RANGE", scope, 0)
        self.excluded = expression(entry, "EXCEPT", scope)
        self.passes = expression(entry, "PASSES", scope.within("it")) if "PASSES" in entry else None
        self.through = entry.get("THROUGH", [EXITS])

    def run(self, frame: Frame) -> None:
        near = sentence(in_words(self.text(frame)))
        far = sentence(in_words(self.far(frame))) if "FAR" in self.entry else near
        excluded, source = set(values.elements(self.excluded(frame))), frame.get("actor")
        is_far: dict[Element, bool] = {}
        for origin in values.items(self.origins(frame)):
            for element, distant in self._reached(frame, origin):
                if self.channel in element.channels and element not in excluded:
                    is_far[element] = is_far.get(element, True) and distant
        for element, distant in is_far.items():
            self.world.perceptions.reach(element, self.channel, far if distant else near, source)
        if self.channel in (SIGHT, SOUND):
            self.world.publish(near)
        if self.world.trace:
            trace(self.scope, self.entry, f"{self.channel} {shown(near)} reaches {counted(len(is_far), 'element')}")

    def _reached(self, frame: Frame, origin: Value) -> Iterator[tuple[Element, bool]]:
        """Yield each element within range of an origin, and whether it is in a different place from the origin."""
        parts = self.world.parts
        if isinstance(origin, Zone):
            frame.spend(len(parts.perceivers))
            for _, element in sorted(parts.perceivers.items()):
                if origin is parts.void or ((place := element.location) and parts.zone(place.outermost) is origin):
                    yield element, False
        elif origin is not None:
            if not isinstance(origin, Locus | Element):
                raise EvaluationError(f"{shown(origin)} is not a place, an element or a zone")
            start = origin if isinstance(origin, Locus) else origin.inside or origin.location
            reach, passes = values.whole(self.reach(frame), 0, FARTHEST), partial(self._passes, frame)
            if not start:
                return
            for locus, _ in spread(start, reach, EXITS in self.through, CONTAINERS in self.through, passes):
                frame.spend(1 + len(locus.contents))
                yield from ((element, locus is not start) for element in locus.elements)

    def _passes(self, frame: Frame, barrier: Part) -> bool:
        if self.passes is None:
            return not barrier.is_closed
        frame["it"] = barrier
        return bool(self.passes(frame))


LONGEST_DELAY = LAST_TICK // 1000
_FORMS = {each.name: each for each in EFFECTS}


def effects_of(entry: Entry) -> list[Entry]:
    """Return a block's effects in order, with short forms expanded: `TELL "hi"` becomes `TELL { TEXT "hi" }`."""
    return [_long_form(name, item) for name, item in entry.in_order() if name in _FORMS]


def _long_form(name: str, item: Item) -> Entry:
    if isinstance(item.value, Entry):
        return item.value
    fields = _FORMS[name].fields
    return Entry(name, item.spot, items={fields[0].name if fields else name: [item]})


def compile_effects(entries: Iterable[Entry], scope: Scope) -> Effect:
    """Compile a sequence of effects into one function. Each effect costs at least one step of the budget."""
    steps = [(_COMPILERS[entry.name](entry, scope), entry.spot) for entry in entries]

    def run(frame: Frame) -> None:
        account = frame.account
        for step, spot in steps:
            try:
                account.left -= 1  # As `frame.spend(1)`, without the call.
                if account.left < 0:
                    raise frame.budget.overrun()
                step(frame)
            except EvaluationError as error:
                raise error.at(spot) from None

    return run


def _require(entry: Entry, scope: Scope) -> Effect:
    holds, refusal = expression(entry, "THAT", scope), expression(entry, "ELSE", scope, "You cannot do that now.")
    world, condition = scope.context.world, entry.get("THAT")
    explain = condition and explainer(condition.root, scope)

    def run(frame: Frame) -> None:
        if not holds(frame):
            unmet = UnmetCondition(in_words(refusal(frame)))
            if world.trace:
                unmet.cause = f"({where(entry.where('THAT'))}), for want of {condition.text}{explain(frame)}"
            raise unmet

    return run


def _let(entry: Entry, scope: Scope) -> Effect:
    root: Node = entry["LET"].root
    target = root.operands[0]
    if target.kind != "name":
        scope.add_problem(target.spot, "LET gives a value a name, and changes no part", "Use SET.")
    elif root.word != "=":
        return assignment_effects.assignment(root, scope)
    elif target.word in scope.variables - {"actor", "here"}:
        scope.add_problem(target.spot, f"there is a {target.word} already", "Change it with SET, or rename this.")
    value = compile_node(root.operands[1], scope)
    scope.declare(target.word, entry.spot)
    return assignment_effects.variable_change(root, value, scope)


def _if(entry: Entry, scope: Scope) -> Effect:
    holds = expression(entry, "THAT", scope)
    then = compile_effects(effects_of(entry), scope.within())
    if "ELSE" not in entry:
        return lambda frame: then(frame) if holds(frame) else None
    otherwise = compile_effects(effects_of(entry.block("ELSE")), scope.within())
    return lambda frame: then(frame) if holds(frame) else otherwise(frame)


def _each(entry: Entry, scope: Scope) -> Effect:
    source, inner, name = expression(entry, "OF", scope), scope.within(), entry.label
    inner.declare(name, entry.spot)
    body = compile_effects(effects_of(entry), inner)

    def run(frame: Frame) -> None:
        listed, outer = values.items(source(frame)), frame.get(name)
        frame.spend(len(listed))
        for item in listed:
            frame[name] = item
            body(frame)
        frame[name] = outer

    return run


def compile_delayed(entry: Entry, scope: Scope, doing: str) -> Effect:
    """Compile a block into an effect that queues it, to run AFTER some ticks with the variables that it uses."""
    effect_runner, delay = scope.context.effect_runner, expression(entry, "AFTER", scope, 1)
    check_constant(entry, "AFTER", scope, 1, LONGEST_DELAY)
    verb, inner = effect_runner.verb(scope.verb), replace(scope.within(), used={"actor"})
    body = compile_effects(effects_of(entry), inner)
    kept = inner.used & scope.variables
    scope.used |= kept
    queue = effect_runner.later(verb, scope.budget, body, kept, entry.spot, doing)
    return lambda frame: queue(frame, values.whole(delay(frame), 1, LONGEST_DELAY))


def _temporarily(entry: Entry, scope: Scope) -> Effect:
    duration = expression(entry, "FOR", scope)
    check_constant(entry, "FOR", scope, 1, LONGEST_DELAY)
    steps = [assignment_effects.temporary(item.value.root, scope) for item in entry.all("SET")]

    def run(frame: Frame) -> None:
        ticks = values.whole(duration(frame), 1, LONGEST_DELAY)
        for step in steps:
            step(frame, ticks)

    return run


_COMPILERS: dict[str, Callable[[Entry, Scope], Effect]] = {
    "REQUIRE": _require,
    "LET": _let,
    "IF": _if,
    "EACH": _each,
    "THEN": lambda entry, scope: compile_delayed(entry, scope, "goes on"),
    "TEMPORARILY": _temporarily,
    "SET": lambda entry, scope: assignment_effects.assignment(entry["SET"].root, scope),
    "MOVE": element_effects.move,
    "CREATE": element_effects.create,
    "DESTROY": element_effects.destroy,
    "REWARD": element_effects.reward,
    "LEARN": element_effects.change_skills,
    "FORGET": element_effects.change_skills,
    "FINISH": element_effects.finish,
    "END": element_effects.end,
    "DO": element_effects.do_command,
    "TELL": tell,
    "EMIT": emit,
}
