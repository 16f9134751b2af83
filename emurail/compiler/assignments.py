"""Compiling SET and TEMPORARILY. `emurail.laws.written.assignment_effects` is the specification."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from emurail.compiler.assembler import CannotCompile, Register
from emurail.compiler.columns import CLASSES, Column
from emurail.compiler.context import Context, Frame
from emurail.compiler.expressions import couple, evaluate, is_single, operation
from emurail.compiler.functions import number, whole
from emurail.compiler.kernel.layout import Kind, Op
from emurail.language.expressions import Node
from emurail.language.schema import Entry
from emurail.laws.written.effect_compiler import LONGEST_DELAY
from emurail.world.actions import Phase


def assign(root: Node, frame: Frame) -> None:
    """Compile `target = value`, or a form such as `+=`, where the target is a variable or an attribute."""
    target, source = root.operands
    if target.kind == "attribute":
        with _changes(root, frame, needs_before=False):
            pass
    else:
        value = evaluate(source if root.word == "=" else root._replace(kind="operate", word=root.word[0]), frame)
        frame.code.copy(value, frame.variables[target.word])


@contextmanager
def _changes(root: Node, frame: Frame, needs_before: bool) -> Iterator[tuple[Register, Register, Register]]:
    """Change an attribute of some parts, and run a `with` block's code for each: `(part, before, after)`."""
    code, (target, source) = frame.code, root.operands
    name, is_one = target.word, is_single(target.operands[0], frame)
    if name == "name" and Kind.ELEMENT in frame.context.survey.kinds_with_changes(name):
        raise CannotCompile("a change to a name", target.spot)
    given, owners = evaluate(source, frame), evaluate(target.operands[0], frame)
    code.spot = target.spot
    with code.section() as end:
        if is_one:
            code.jump_if(code.is_same(owners, code.none), end)
        with _each_owner(frame.context, owners, is_one) as owner:
            before = frame.columns.get(owner, name) if needs_before or root.word != "=" else code.none
            after = given if root.word == "=" else operation(code, root.word[0], before, given)
            code.spend(1 + frame.columns.named(name).longest)
            _set(frame.context, owner, name, after)
            yield owner, before, after


@contextmanager
def _each_owner(context: Context, owners: Register, is_one: bool) -> Iterator[Register]:
    """Leave out none, and the second side of each door that is listed twice."""
    code, columns = context.code, context.columns
    if is_one:
        yield owners
        return
    with code.each(owners, frees_heap=True) as owner, code.section() as skipped:
        code.jump_if(code.is_same(owner, code.none), skipped)
        if any(way.other_side for way in columns.parts[Kind.EXIT]):
            column = columns.own("first side", CLASSES, lambda part: None if part.sides[0] is part else part.sides[0])
            first_side = columns.get(owner, column)
            with code.when(first_side):
                code.jump_if(code.emit(Op.IN, first_side, owners), skipped)
        yield owner


def _set(context: Context, owner: Register, name: str, value: Register) -> None:
    code = context.code
    if name in ("hidden", "fixed"):
        given = value
        value = code.choose(code.is_kind(owner, Kind.ELEMENT), lambda: code.truth(given), lambda: given)
    elif name == "description":
        code.assume(code.is_kind(value, Kind.TEXT))
    context.columns.set(owner, name, value)


class _Layers(NamedTuple):
    """The columns that keep the temporary changes to one attribute which are in force, the oldest first.

    Attributes:
        numbers: A number for each change, which its undoing has too.
        values: What each set. Lists do not nest, so a list is kept as `A_LIST`, and restoring it needs the interpreter.
        original: The value from before them all.
    """

    numbers: Column
    values: Column
    original: Column


A_LIST = "\0list"


def _layers(context: Context, name: str) -> _Layers:
    kinds, own = context.survey.kinds_with_changes(name), context.columns.own
    kinds = [kind for kind in kinds if kind != Kind.GRID_EXIT]
    return _Layers(*(own(f"{field} of {name}", kinds, lambda _: (), changes=True) for field in _Layers._fields))


def temporarily(entry: Entry, frame: Frame) -> None:
    context, code = frame.context, frame.code
    ticks = whole(code, couple(entry, "FOR", frame), 1, LONGEST_DELAY)
    for root in (item.value.root for item in entry.all("SET")):
        name = root.operands[0].word
        undo = partial(context.schedule, delay=ticks, named=2, phase=Phase.RESTORE)
        with _changes(root, frame, needs_before=True) as (part, before, after), code.section() as done:
            if root.word != "=":
                with code.when(code.is_kind(after, Kind.NUMBER)):
                    added = code.emit(Op.SUBTRACT, after, number(code, before))
                    undo(("subtract", name), partial(_subtract, context, name), [code.none, part, added])
                    code.jump(done)
            layer = _add_layer(context, name, part, before, after)
            undo(("restore", name), partial(_remove_layer, context, name), [code.none, part, layer])


def _subtract(context: Context, name: str, _: Register, part: Register, added: Register) -> None:
    code = context.code
    _set(context, part, name, code.emit(Op.SUBTRACT, number(code, context.columns.get(part, name)), added))


def _add_layer(context: Context, name: str, part: Register, before: Register, after: Register) -> Register:
    code, columns, layers = context.code, context.columns, _layers(context, name)
    numbers = columns.get(part, layers.numbers)
    with code.unless(numbers):
        columns.set(part, layers.original, before)
    layer = code.emit(Op.ADD, code.item(numbers, -1), code.constant(1))
    kept = code.choose(code.is_kind(after, Kind.LIST), lambda: code.constant(A_LIST), lambda: after)
    columns.set(part, layers.numbers, code.list_of(numbers, layer))
    columns.set(part, layers.values, code.list_of(columns.get(part, layers.values), kept))
    return layer


def _remove_layer(context: Context, name: str, _: Register, part: Register, layer: Register) -> None:
    code, columns, layers = context.code, context.columns, _layers(context, name)
    numbers, values = columns.get(part, layers.numbers), columns.get(part, layers.values)
    others = code.emit(Op.SUBTRACT, numbers, layer)
    columns.set(part, layers.numbers, others)
    with code.section() as done:
        with code.unless(others):
            columns.set(part, layers.values, others)
            _set(context, part, name, columns.get(part, layers.original))
            code.jump(done)
        index = code.count(code.where(numbers, lambda it: code.emit(Op.LESS, it, layer)))
        older = code.emit(Op.SLICE, values, code.constant(0), index)
        newer = code.emit(Op.SLICE, values, code.emit(Op.ADD, index, code.constant(1)), code.count(values))
        remaining = code.list_of(older, newer)
        columns.set(part, layers.values, remaining)
        code.assume(code.differ(newest := code.item(remaining, -1), code.constant(A_LIST)))
        _set(context, part, name, newest)
