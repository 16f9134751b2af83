"""Compiles an expression's syntax tree to a closure that evaluates it. Names are checked once, at compile time."""

import operator
from collections.abc import Callable, Iterator

from emurail.errors import suggestion
from emurail.language.expressions import LARGEST_NUMBER, Node
from emurail.language.units import NEEDS_CLOCK
from emurail.laws.drawing_helpers import COMPASS
from emurail.laws.text import counted, in_words
from emurail.laws.written import values
from emurail.laws.written.builtin_functions import FUNCTIONS, INSTEAD
from emurail.laws.written.builtin_properties import getter
from emurail.laws.written.call_frames import Evaluator, Frame
from emurail.laws.written.scopes import Scope
from emurail.laws.written.values import EvaluationError, Value, bounded, items, number, shown
from emurail.world.clock import parse_time
from emurail.world.part_registry import NoSuchPart, SeveralParts, folded
from emurail.world.parts import Element, Part, Zone

Operation = Callable[[Value, Value], Value]

_PLAIN = frozenset((type(None), bool, int, float, str))  # What an attribute stores as it is.


def _add(left: Value, right: Value) -> Value:
    if type(left) is int and type(right) is int and -LARGEST_NUMBER <= left + right <= LARGEST_NUMBER:
        return left + right
    if type(left) is tuple or type(right) is tuple:
        return values.flattened([items(left), items(right)])
    if isinstance(left, str) and isinstance(right, str):
        return values.text(left + right)
    if isinstance(left, str) or isinstance(right, str):
        raise EvaluationError(
            f"{shown(left)} and {shown(right)} cannot be added. Within a text, a value stands in {{braces}}"
        )
    return bounded(number(left) + number(right))


def _subtract(left: Value, right: Value) -> Value:
    if type(left) is tuple:
        unwanted = set(items(right))
        return tuple(item for item in left if item not in unwanted)
    return bounded(number(left) - number(right))


def _dividing(divide: Operation) -> Operation:
    def operate(left: Value, right: Value) -> Value:
        if not number(right):
            raise EvaluationError(f"{shown(left)} cannot be divided by zero")
        return bounded(divide(number(left), number(right)))

    return operate


def _ordering(compare: Operation) -> Operation:
    return lambda left, right: compare(number(left), number(right))


def _equal(left: Value, right: Value) -> bool:
    return bool(left == right or (left is None and right == 0) or (left == 0 and right is None))


def _is_in(left: Value, right: Value) -> bool:
    return left in right if isinstance(left, str) and isinstance(right, str) else left in items(right)


OPERATIONS: dict[str, Operation] = {
    "+": _add,
    "-": _subtract,
    "*": lambda left, right: bounded(number(left) * number(right)),
    "/": _dividing(operator.truediv),
    "%": _dividing(operator.mod),
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
    "in": _is_in,
}


def compile_node(node: Node, scope: Scope) -> Evaluator:
    """Compile an expression. Mistakes in it are added to the loader's problems, and are not raised."""
    return _COMPILERS[node.kind](node, scope)


def _nothing(frame: Frame) -> None:
    return None


def _operands(node: Node, scope: Scope) -> list[Evaluator]:
    return [compile_node(operand, scope) for operand in node.operands]


def _constant(node: Node, scope: Scope) -> Evaluator:
    value = node.word
    return lambda frame: value


def _time(node: Node, scope: Scope) -> Evaluator:
    """A clock time stands for its tick, and a duration for its number of ticks."""
    clock, time = scope.context.world.clock, parse_time(node.word)
    if clock is None or time is None:
        scope.add_problem(node.spot, f"{node.word} means something only in a world with a CLOCK", NEEDS_CLOCK)
        return _nothing
    ticks = clock.tick_of(time)
    return lambda frame: ticks


def _name(node: Node, scope: Scope) -> Evaluator:
    name, world = node.word, scope.context.world
    if name in scope.variables:
        scope.used.add(name)
        return operator.itemgetter(name)
    if name == "tick":
        scope.context.reads_tick = True
        return lambda frame: world.scheduler.tick
    if scope.senses_only:
        hint = suggestion(name, sorted(scope.variables), most=0) or "A behaviour knows only its senses and its MEMORY."
        scope.add_problem(node.spot, f"there is no sense or memory called {name}", _hint(name, scope, hint))
        return _nothing
    if name == "world":
        return lambda frame: world.parts.void
    try:
        return _mention(name, scope)
    except SeveralParts as error:
        scope.add_problem(node.spot, error.problem, error.hint())
    except NoSuchPart as error:
        if name in scope.context.templates:
            return _constant(node, scope)
        known = suggestion(name, [*scope.variables, *scope.context.templates, "tick", "world"], most=0)
        hint = known or (error.hint() if error.hint().startswith("Did") else f'A text takes quotes: "{name}".')
        scope.add_problem(node.spot, f"nothing is called {name} here", _hint(name, scope, hint))
    return _nothing


def _hint(name: str, scope: Scope, otherwise: str) -> str:
    if "-" in name and name.partition("-")[0] in (*scope.variables, "tick"):
        return "A name may hold hyphens, so put spaces around a minus sign."
    if name in FUNCTIONS:
        return f"It is a function: {FUNCTIONS[name].usage}."
    if name in scope.context.world.parts.void.attributes and not scope.senses_only:
        return f"Did you mean world.{name}?"
    return otherwise


def _mention(reference: str, scope: Scope) -> Evaluator:
    """Compile a reference to a part by its label. Once the part is destroyed, it evaluates to none."""
    mentions, parts = scope.context.mentions, scope.context.world.parts
    part = mentions[reference] = mentions[reference] if reference in mentions else parts.find(reference)
    if isinstance(part, Element):
        return lambda frame: part if parts.holds(part) else None
    return lambda frame: part


def _is_zoned_label(node: Node, scope: Scope) -> bool:
    """Whether `a.b` is the part b of the zone a."""
    owner, parts = node.operands[0], scope.context.world.parts
    if owner.kind != "name" or owner.word in scope.variables or scope.senses_only:
        return False
    zone = next((zone for zone in parts.zones.values() if zone.label == owner.word), None)
    return node.path in scope.context.mentions or (zone is not None and parts.labelled(node.word, zone) is not None)


def _attribute(node: Node, scope: Scope) -> Evaluator:
    if _is_zoned_label(node, scope):
        return _mention(str(node.path), scope)
    context, spot = scope.context, node.spot
    context.read.append((node.word, spot))
    (owner,) = _operands(node, scope)
    get = getter(context.world, node.word, context.properties.get(node.word, ()))

    name, is_attribute = node.word, node.word not in context.properties

    def evaluate(frame: Frame) -> Value:
        try:
            part = owner(frame)
            # The usual case, without the call: a plain value that a part has.
            if is_attribute and isinstance(part, Part) and type(value := part.attributes.get(name)) in _PLAIN:
                return value
            value = get(part)
            if type(value) is tuple:
                frame.spend(len(value))
            return value
        except EvaluationError as error:
            raise error.at(spot) from None

    return evaluate


def _guarded(node: Node, work: Evaluator) -> Evaluator:
    """Wrap an evaluator so that its errors carry this node's source location."""

    def evaluate(frame: Frame) -> Value:
        try:
            return work(frame)
        except EvaluationError as error:
            raise error.at(node.spot) from None

    return evaluate


def _text(node: Node, scope: Scope) -> Evaluator:
    pieces = _operands(node, scope)

    def work(frame: Frame) -> str:
        text = ""
        for piece in pieces:
            text = values.text(text + in_words(piece(frame)))
        frame.spend(len(text) // 100)
        return text

    return _guarded(node, work)


def _list(node: Node, scope: Scope) -> Evaluator:
    if all(operand.kind == "constant" for operand in node.operands):
        return _constant(node._replace(word=tuple(operand.word for operand in node.operands)), scope)
    operands = _operands(node, scope)

    def work(frame: Frame) -> Value:
        listed = values.flattened([operand(frame) for operand in operands])
        frame.spend(len(listed))
        return listed

    return _guarded(node, work)


def _call(node: Node, scope: Scope) -> Evaluator:
    name, spot, operands = node.word, node.spot, _operands(node, scope)
    if name not in FUNCTIONS:
        hint = INSTEAD.get(name) or suggestion(name, FUNCTIONS, most=40)
        scope.add_problem(spot, f"there is no function called {name}", hint)
        return _nothing
    function = FUNCTIONS[name]
    scope.context.draws_numbers |= function.is_random
    if not function.least <= len(operands) <= function.most:
        scope.add_problem(spot, f"{name} does not take {counted(len(operands), 'value')}", f"Write {function.usage}.")
    elif function.reads_world and scope.senses_only:
        scope.add_problem(spot, f"a behaviour cannot use {name}: it knows only its senses", "Define a SENSE for this.")
    else:
        _check_arguments(node, scope)
    run, count = function.run, len(operands)

    def evaluate(frame: Frame) -> Value:
        try:
            if count == 1:  # Most calls have one or two arguments, and are quicker without a list.
                return run(frame, operands[0](frame))
            if count == 2:
                return run(frame, operands[0](frame), operands[1](frame))
            return run(frame, *[operand(frame) for operand in operands])
        except EvaluationError as error:
            raise error.at(spot) from None

    return evaluate


def _check_arguments(call: Node, scope: Scope) -> None:
    """Report the mistakes in a call's arguments that can be found without running it."""
    if call.word in ("beyond", "line"):
        scope.context.directions += _literals(call.operands[1])
    elif call.word == "turned":
        for node in _literals(call.operands[0]):
            if folded(node.word) not in COMPASS:
                scope.add_problem(node.spot, f"{node.word[:40]} is not a direction", suggestion(node.word, COMPASS))
    elif call.word in ("sum", "min", "max") and (parts := next(filter(_lists_parts, call.operands), None)):
        hint = f"Give it an attribute of each, as in {call.word}((all(box) where it.n > 0).n). To count them: count()."
        scope.context.problems.warn(parts.spot, f"{call.word} takes numbers, and this is a list of parts", hint)


def _literals(node: Node) -> list[Node]:
    """Return the constant texts that an expression may evaluate to, as far as its syntax shows them."""
    if node.kind == "choose":
        return [*_literals(node.operands[0]), *_literals(node.operands[2])]
    if node.kind == "list" or (node.kind == "call" and node.word == "pick"):
        return [literal for operand in node.operands for literal in _literals(operand)]
    return [node] if node.kind == "constant" and isinstance(node.word, str) else []


def _lists_parts(node: Node) -> bool:
    if node.kind == "where":
        return _lists_parts(node.operands[0])
    return node.kind == "call" and node.word in ("all", "neighbours", "beside", "line", "around", "rooms")


def _operate(node: Node, scope: Scope) -> Evaluator:
    (left, right), operate, spot = _operands(node, scope), OPERATIONS[node.word], node.spot
    if node.word not in ("==", "!=", "in", "+") and _is_text(node.operands[0]):
        scope.add_problem(spot, f"{node.word} takes numbers, not a text")
    constants = [operand.word for operand in node.operands if operand.kind == "constant"]
    if node.word in ("==", "!=") and None in constants:  # Whoever writes none means none, and not 0.
        operate = operator.is_ if node.word == "==" else operator.is_not

    is_constant, constant = node.operands[1].kind == "constant", node.operands[1].word

    def evaluate(frame: Frame) -> Value:
        try:
            first, second = left(frame), constant if is_constant else right(frame)
            if type(first) is tuple or type(second) is tuple:
                frame.spend(len(items(first)) + len(items(second)))
            return operate(first, second)
        except EvaluationError as error:
            raise error.at(spot) from None

    return evaluate


def _is_text(node: Node) -> bool:
    return node.kind == "text" or (node.kind == "constant" and isinstance(node.word, str))


def _where(node: Node, scope: Scope) -> Evaluator:
    source, keeps = compile_node(node.operands[0], scope), compile_node(node.operands[1], scope.within("it"))

    def work(frame: Frame) -> Value:
        listed, outer, kept = items(source(frame)), frame.get("it"), []
        frame.spend(len(listed))
        for item in listed:
            frame["it"] = item
            if keeps(frame):
                kept.append(frame["it"])
        frame["it"] = outer
        return tuple(kept)

    return _guarded(node, work)


def _choose(node: Node, scope: Scope) -> Evaluator:
    value, condition, otherwise = _operands(node, scope)
    return lambda frame: value(frame) if condition(frame) else otherwise(frame)


def _either(node: Node, scope: Scope) -> Evaluator:
    left, right = _operands(node, scope)
    return lambda frame: left(frame) or right(frame)


def _both(node: Node, scope: Scope) -> Evaluator:
    left, right = _operands(node, scope)
    return lambda frame: left(frame) and right(frame)


def _deny(node: Node, scope: Scope) -> Evaluator:
    (operand,) = _operands(node, scope)
    return lambda frame: not operand(frame)


_COMPILERS: dict[str, Callable[[Node, Scope], Evaluator]] = {
    "constant": _constant,
    "time": _time,
    "name": _name,
    "attribute": _attribute,
    "text": _text,
    "list": _list,
    "call": _call,
    "operate": _operate,
    "where": _where,
    "choose": _choose,
    "either": _either,
    "both": _both,
    "deny": _deny,
}


def uses_randomness(node: Node) -> bool:
    """Whether an expression calls a function that draws random numbers."""
    return any(
        each.kind == "call" and each.word in FUNCTIONS and FUNCTIONS[each.word].is_random for each in node.walk()
    )


def explainer(node: Node, scope: Scope) -> Callable[[Frame], str]:
    """Return a function that describes, for the trace, the values of the names in an expression.

    Call this only after the expression has been compiled.
    """
    paths = {} if scope.context.problems.errors else {each.path: compile_node(each, scope) for each in _paths(node)}

    def explain(frame: Frame) -> str:
        query, told = frame.budget.query_frame(frame), []
        for path, evaluate in paths.items():
            try:
                value = evaluate(query)
            except EvaluationError:
                continue
            if path not in (value, isinstance(value, Part) and value.label) and not isinstance(value, Zone):
                told.append(f"{path} = {shown(value)}")
        return f", with {', '.join(told)}" if told else ""

    return explain


def _paths(node: Node) -> Iterator[Node]:
    if node.path is None:
        for operand in node.operands:
            yield from _paths(operand)
    elif node.path.partition(".")[0] != "it":
        yield node
