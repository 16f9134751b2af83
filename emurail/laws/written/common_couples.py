"""Compiling the couples that many kinds of rule have."""

from collections.abc import Callable

from emurail.language.expressions import Node
from emurail.language.schema import Entry
from emurail.laws.written import values
from emurail.laws.written.effect_runner import where
from emurail.laws.written.expression_compiler import compile_node
from emurail.laws.written.frames import Evaluator, Frame
from emurail.laws.written.scopes import Scope
from emurail.laws.written.values import EvaluationError, Value
from emurail.world.parts import Element


def expression(entry: Entry, name: str, scope: Scope, default: Value = None) -> Evaluator:
    return compile_node(entry[name].root, scope) if name in entry else lambda frame: default


def subject(entry: Entry, name: str, scope: Scope, default: str) -> Evaluator:
    """A couple that stands for the variable `default` when it is left out."""
    if name not in entry and default not in scope.variables:
        if not entry.flawed:
            scope.complain(entry.spot, f"{entry.name} needs {name} here, as there is no {default}", f"Add {name}.")
        return lambda frame: None
    return compile_node(entry[name].root if name in entry else Node("name", default, (), entry.spot, 1), scope)


def subjects(entry: Entry, name: str, scope: Scope) -> Callable[[Frame], list[Element]]:
    """The elements that an effect is on: the actor, unless others are named."""
    given, holds = subject(entry, name, scope, "actor"), scope.book.world.parts.holds

    def evaluate(frame: Frame) -> list[Element]:
        value = given(frame)
        if type(value) is Element:
            return [value] if holds(value) else []
        frame.spend(len(values.items(value)))
        return [element for element in dict.fromkeys(values.elements(value)) if holds(element)]

    return evaluate


def check_constant(entry: Entry, name: str, scope: Scope, least: int, most: int) -> None:
    """A count that is wrong on the face of it need not wait for the rule to run."""
    if name in entry and entry[name].root.kind == "constant":
        try:
            values.whole(entry[name].root.word, least, most)
        except EvaluationError as fault:
            scope.complain(entry.where(name), f"{name}: {fault}")


def trace(scope: Scope, entry: Entry | Node, text: str) -> None:
    if scope.book.world.trace:
        scope.book.world.trace(f"  {text} ({where(entry.spot)})")
