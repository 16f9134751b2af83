"""Compiling SET and TEMPORARILY. `emurail.laws.written.assignment_effects` is the specification."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from emurail.compiler.assembler import Assembler, CannotCompile, Register
from emurail.compiler.columns import CLASSES, Column
from emurail.compiler.context import Context, Frame
from emurail.compiler.expressions import couple, evaluate, is_single, operation
from emurail.compiler.functions import number, total, whole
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
        values: What they set, as one flat list.
        sizes: How many items of that each has.
        lists: The numbers of those that set a list.
        original: The value from before them all.
    """

    numbers: Column
    values: Column
    sizes: Column
    lists: Column
    original: Column


def _layers(context: Context, name: str) -> _Layers:
    kinds, own = context.survey.kinds_with_changes(name), context.columns.own
    kinds = [kind for kind in kinds if kind != Kind.GRID_EXIT]
    return _Layers(*(own(("temporary", field, name), kinds, lambda _: (), changes=True) for field in _Layers._fields))


def temporarily(entry: Entry, frame: Frame) -> None:
    context, code = frame.context, frame.code
    ticks = whole(code, couple(entry, "FOR", frame), 1, LONGEST_DELAY)
    for root in (item.value.root for item in entry.all("SET")):
        name = root.operands[0].word
        undo = partial(context.schedule, delay=ticks, part_fields=2, phase=Phase.RESTORE)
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
    items = code.list_of(after)
    additions = [(layers.numbers, layer), (layers.values, items), (layers.sizes, code.count(items))]
    for column, addition in additions:
        columns.set(part, column, code.list_of(columns.get(part, column), addition))
    with code.when(code.is_kind(after, Kind.LIST)):
        columns.set(part, layers.lists, code.list_of(columns.get(part, layers.lists), layer))
    return layer


def _remove_layer(context: Context, name: str, _: Register, part: Register, layer: Register) -> None:
    """Undo one change. The newest of the others applies, or else the original value."""
    code, columns, layers, one = context.code, context.columns, _layers(context, name), context.code.constant(1)
    numbers = columns.get(part, layers.numbers)
    others = code.emit(Op.SUBTRACT, numbers, layer)
    columns.set(part, layers.numbers, others)
    with code.section() as done:
        with code.unless(others):
            for column in (layers.values, layers.sizes, layers.lists):
                columns.set(part, column, others)
            _set(context, part, name, columns.get(part, layers.original))
            code.jump(done)
        values, sizes, lists = (columns.get(part, each) for each in (layers.values, layers.sizes, layers.lists))
        index = code.count(code.where(numbers, lambda it: code.emit(Op.LESS, it, layer)))
        start = total(code, code.emit(Op.SLICE, sizes, code.constant(0), index))
        values = _without(code, values, start, code.emit(Op.ITEM, sizes, index))
        sizes = _without(code, sizes, index, one)
        columns.set(part, layers.values, values)
        columns.set(part, layers.sizes, sizes)
        columns.set(part, layers.lists, code.emit(Op.SUBTRACT, lists, layer))
        newest = code.emit(
            Op.SLICE, values, code.emit(Op.SUBTRACT, code.count(values), code.item(sizes, -1)), code.count(values)
        )
        is_list = code.emit(Op.IN, code.item(others, -1), lists)
        _set(context, part, name, code.choose(is_list, lambda: newest, lambda: code.item(newest, 0)))


def _without(code: Assembler, values: Register, start: Register, count: Register) -> Register:
    """A list without `count` of its items, from the index `start` on."""
    later = code.emit(Op.SLICE, values, code.emit(Op.ADD, start, count), code.count(values))
    return code.list_of(code.emit(Op.SLICE, values, code.constant(0), start), later)
