"""Compilers for assignments to variables and attributes: SET, LET and the changes within TEMPORARILY."""

from collections.abc import Callable, Iterator

from emurail.language.expressions import Node
from emurail.laws.written import values
from emurail.laws.written.builtin_properties import getter, setter
from emurail.laws.written.call_frames import Evaluator, Frame
from emurail.laws.written.effect_runner import Effect
from emurail.laws.written.expression_compiler import OPERATIONS, compile_node
from emurail.laws.written.field_compilers import trace
from emurail.laws.written.scopes import Scope
from emurail.laws.written.values import Value, shown
from emurail.world.parts import Exit, Part

_INSTEAD = {"location": "MOVE", "score": "REWARD", "skills": "LEARN or FORGET", "finished": "FINISH"}


def _one_side_each(owners: tuple[Value, ...]) -> tuple[Value, ...]:
    """Leave out the second side of each door that is listed twice, so that `+=` adds once."""
    if len(owners) < 2:
        return owners
    listed = set(owners)
    return tuple(
        each for each in owners if type(each) is not Exit or each.sides[0] is each or each.sides[0] not in listed
    )


def _changes(root: Node, scope: Scope) -> Callable[[Frame], Iterator[tuple[Part, Value, Value]]]:
    """Compile an assignment to an attribute of a part, or of each part in a list.

    The result is a generator function that makes the changes and yields `(part, before, after)` for each.
    """
    context, (target, source) = scope.context, root.operands
    name, properties = target.word, context.properties.get(target.word, ())
    context.written.setdefault(name, target.spot)
    owners, value = compile_node(target.operands[0], scope), compile_node(source, scope)
    get, change = getter(context.world, name, properties), setter(context.world, name, properties)
    combine = OPERATIONS.get(root.word[0]) if root.word != "=" else None
    is_shared = not any(issubclass(Exit, each.of) for each in properties)  # A property is each side's own.
    is_world = target.operands[0].path == "world"
    if properties and not is_world and not any(each.set for each in properties) and name in _INSTEAD:
        scope.add_problem(target.spot, f"{name} cannot be set", f"Use {_INSTEAD[name]}.")

    def run(frame: Frame) -> Iterator[tuple[Part, Value, Value]]:
        given = value(frame)
        listed = values.items(owners(frame))
        for owner in _one_side_each(listed) if is_shared else listed:
            if owner is not None:
                before = get(owner)
                after = combine(before, given) if combine else given
                frame.spend(len(after) + 1 if type(after) is tuple else 1)
                change(owner, after)
                if context.world.trace:
                    trace(scope, root, f"{'world' if is_world else shown(owner)}.{name} = {shown(after)}")
                # Temporary changes that overlap have to be kept under one side of a door.
                yield owner.sides[0] if is_shared else owner, before, after

    return run


def assignment(root: Node, scope: Scope) -> Effect:
    """Compile `target = value`, or a form such as `+=`, where the target is a variable or an attribute."""
    target = root.operands[0]
    if target.kind == "attribute":
        changes = _changes(root, scope)

        def change_parts(frame: Frame) -> None:
            for _ in changes(frame):
                pass

        return change_parts
    name = target.word
    if name not in scope.variables or name in ("actor", "here"):
        hint = f"An attribute has its part before it, as in actor.{name} or world.{name}. LET starts a variable."
        scope.add_problem(target.spot, f"{name} is not a variable that can be set", hint)
        return lambda frame: None
    source = root.operands[1] if root.word == "=" else root._replace(kind="operate", word=root.word[0])
    return variable_change(root, compile_node(source, scope), scope)


def variable_change(root: Node, value: Evaluator, scope: Scope) -> Effect:
    name = root.operands[0].word

    def change_variable(frame: Frame) -> None:
        frame[name] = value(frame)
        if scope.context.world.trace:
            trace(scope, root, f"{name} = {shown(frame[name])}")

    return change_variable


def temporary(root: Node, scope: Scope) -> Callable[[Frame, int], None]:
    """Compile one SET within TEMPORARILY. The result makes the change, and queues its undoing after `ticks`."""
    context, target = scope.context, root.operands[0]
    if target.kind != "attribute":
        scope.add_problem(target.spot, "only an attribute can be set for a while", f"Write actor.{target.word}, say.")
        return lambda frame, ticks: None
    changes, name = _changes(root, scope), target.word

    def run(frame: Frame, ticks: int) -> None:
        for part, before, after in changes(frame):
            if context.world.parts.get(part.id):
                is_sum = root.word != "=" and isinstance(after, int | float)
                undo = context.temporary_changes.subtract_action if is_sum else context.temporary_changes.restore_action
                context.effect_runner.schedule(undo(part, name, before, after), ticks)

    return run
