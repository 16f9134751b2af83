"""Helpers to compile the couples (`KEYWORD value` pairs) that many kinds of rule have."""

from collections.abc import Callable

from emurail.language.expressions import Node
from emurail.language.schema import Entry
from emurail.laws.written import values
from emurail.laws.written.call_frames import Evaluator, Frame
from emurail.laws.written.effect_runner import where
from emurail.laws.written.expression_compiler import compile_node
from emurail.laws.written.scopes import Scope
from emurail.laws.written.values import EvaluationError, Value
from emurail.world.parts import Element


def expression(entry: Entry, name: str, scope: Scope, default: Value = None) -> Evaluator:
    """Compile the couple called `name`. If the entry lacks it, the result always gives `default`."""
    return compile_node(entry[name].root, scope) if name in entry else lambda frame: default


def subject(entry: Entry, name: str, scope: Scope, default: str) -> Evaluator:
    """Compile the couple called `name`. If the entry lacks it, the result gives the variable called `default`."""
    if name not in entry and default not in scope.variables:
        if not entry.flawed:
            scope.add_problem(entry.spot, f"{entry.name} needs {name} here, as there is no {default}", f"Add {name}.")
        return lambda frame: None
    return compile_node(entry[name].root if name in entry else Node("name", default, (), entry.spot, 1), scope)


def subjects(entry: Entry, name: str, scope: Scope) -> Callable[[Frame], list[Element]]:
    """Compile a couple that names the elements that an effect applies to, by default the actor.

    The result leaves out duplicates, and elements that are no longer in the world.
    """
    given, holds = subject(entry, name, scope, "actor"), scope.context.world.parts.holds

    def evaluate(frame: Frame) -> list[Element]:
        value = given(frame)
        if type(value) is Element:
            return [value] if holds(value) else []
        frame.spend(len(values.items(value)))
        return [element for element in dict.fromkeys(values.elements(value)) if holds(element)]

    return evaluate


def check_constant(entry: Entry, name: str, scope: Scope, least: int, most: int) -> None:
    """Report at load time a constant that is not a whole number from `least` to `most`."""
    if name in entry and entry[name].root.kind == "constant":
        try:
            values.whole(entry[name].root.word, least, most)
        except EvaluationError as error:
            scope.add_problem(entry.where(name), f"{name}: {error}")


def trace(scope: Scope, entry: Entry | Node, text: str) -> None:
    """Add a line to the world's trace, if one is being kept."""
    if scope.context.world.trace:
        scope.context.world.trace(f"  {text} ({where(entry.spot)})")
