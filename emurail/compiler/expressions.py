"""Compiling expressions. `emurail.laws.written.expression_compiler` is the specification."""

from collections.abc import Callable, Collection

from emurail.compiler.assembler import Assembler, CannotCompile, Constant, Register
from emurail.compiler.columns import TOO_LARGE, can_encode
from emurail.compiler.context import Frame
from emurail.compiler.functions import FUNCTIONS, GIVE_NO_PARTS, GIVE_ONE_VALUE, UNCHANGING
from emurail.compiler.kernel.layout import Op
from emurail.compiler.texts import in_words
from emurail.language.expressions import Node
from emurail.language.schema import Entry
from emurail.laws.written import expression_compiler
from emurail.laws.written.values import EvaluationError, Value
from emurail.world.parts import Part

_ARITHMETIC = {"+": Op.ADD, "-": Op.SUBTRACT, "*": Op.MULTIPLY, "/": Op.DIVIDE, "%": Op.REMAINDER}
MOST_OFFSET = 1_000


def evaluate(node: Node, frame: Frame) -> Register:
    """Compile an expression, and return the register of its value. That must not be written to."""
    frame.code.spot = node.spot
    if constant := _constant_value(node, frame):
        return frame.code.constant(constant.value)
    return _COMPILERS[node.kind](node, frame)


def couple(entry: Entry, name: str, frame: Frame, default: Value = None) -> Register:
    """Compile the couple called `name`. If the entry lacks it, its value is `default`."""
    return evaluate(entry[name].root, frame) if name in entry else frame.code.constant(default)


def discard(node: Node, frame: Frame) -> None:
    """Compile a text that nobody reads. It is not built, but what it has in braces can still fail or draw numbers."""
    code = frame.code
    if node.kind == "text" or (node.kind == "operate" and node.word == "+" and _is_text(node)):
        for piece in node.operands:
            code.spend(1 + len(str(piece.word)) // 100)
            discard(piece, frame)
    elif node.kind == "choose":
        value, condition, otherwise = node.operands
        holds = evaluate(condition, frame)
        with code.when(holds):
            discard(value, frame)
        with code.unless(holds):
            discard(otherwise, frame)
    elif node.kind not in ("constant", "name"):
        evaluate(node, frame)


def discard_couple(entry: Entry, name: str, frame: Frame) -> None:
    if name in entry:
        discard(entry[name].root, frame)


def _is_text(node: Node) -> bool:
    if node.kind == "operate":
        return node.word == "+" and all(map(_is_text, node.operands))
    return node.kind == "text" or (node.kind == "constant" and isinstance(node.word, str))


def is_single(node: Node, frame: Frame) -> bool:
    """Whether an expression is certain to give no list."""
    if node.kind == "name":
        return node.word in ("actor", "here") or node.word not in frame.variables
    return node.kind == "call" and node.word in GIVE_ONE_VALUE


def has_no_parts(node: Node, frame: Frame) -> bool:
    """Whether an expression is certain to give no part, and no list with one in it."""
    if node.kind == "operate" and node.word not in ("+", "-"):
        return True
    if node.kind in ("operate", "list", "both", "either", "choose"):
        given = node.operands[::2] if node.kind == "choose" else node.operands
        return all(has_no_parts(operand, frame) for operand in given)
    if node.kind == "attribute":
        return not _is_mention(node, frame) and frame.columns.named(node.word).has_no_parts
    return node.kind in ("constant", "time", "text", "deny") or (node.kind == "call" and node.word in GIVE_NO_PARTS)


def _constant_value(node: Node, frame: Frame) -> Constant | None:
    """The value of an expression that never changes, as the interpreter works it out. None for any other."""
    if node.kind == "constant" or not _is_unchanging(node, frame, ()):
        return None
    context = frame.context
    scope = context.laws.context.scope(frame.rule, node.spot)
    run = scope.budget.query_frame({})
    allowed = run.account.left = min(run.account.left, context.folding_steps)
    try:
        value = expression_compiler.compile_node(node, scope)(run)
    except EvaluationError:
        return None
    finally:
        context.folding_steps -= min(allowed, allowed - run.account.left)
    frame.code.spend(allowed - run.account.left)
    return Constant(value) if can_encode(value) else None


def _is_unchanging(node: Node, frame: Frame, bound: Collection[str]) -> bool:
    """Whether an expression has the same value in every state. `bound` has `it` within a `where` that is tested."""
    if node.kind == "name" and (node.word in bound or node.word in frame.variables or node.word == "tick"):
        return node.word in bound
    if _is_mention(node, frame):
        return not frame.columns.is_mortal(_mentioned(node, frame))
    if node.kind == "where":
        return _is_unchanging(node.operands[0], frame, bound) and _is_unchanging(node.operands[1], frame, ["it"])
    if (node.kind == "call" and node.word not in UNCHANGING) or node.kind == "text":
        return False
    if not all(_is_unchanging(operand, frame, bound) for operand in node.operands):
        return False
    return node.kind != "attribute" or frame.columns.named(node.word).is_fixed


def _is_mention(node: Node, frame: Frame) -> bool:
    """Whether a name that is no variable, or `zone.label`, stands for a part."""
    mentions = frame.context.laws.context.mentions
    if node.kind == "name":
        return node.word in mentions
    owner = node.operands[0] if node.kind == "attribute" else None
    return bool(owner and owner.kind == "name" and owner.word not in frame.variables and node.path in mentions)


def _mentioned(node: Node, frame: Frame) -> Part | None:
    return frame.context.laws.context.mentions[str(node.path)]


def _constant(node: Node, frame: Frame) -> Register:
    if not can_encode(node.word):
        raise CannotCompile(TOO_LARGE, node.spot)
    return frame.code.constant(node.word)


def _name(node: Node, frame: Frame) -> Register:
    if node.kind == "name" and node.word in frame.variables:
        return frame.variables[node.word]
    if node.kind == "name" and node.word == "tick":
        return frame.context.tick()
    return frame.code.emit(Op.PRESENT, frame.code.constant(_mentioned(node, frame)), True)


def _attribute(node: Node, frame: Frame) -> Register:
    if _is_mention(node, frame):
        return _name(node, frame)
    return frame.columns.get(evaluate(node.operands[0], frame), node.word)


def _text(node: Node, frame: Frame) -> Register:
    return frame.code.joined(*(in_words(frame.context, evaluate(piece, frame)) for piece in node.operands))


def _list(node: Node, frame: Frame) -> Register:
    return frame.code.list_of(*(evaluate(operand, frame) for operand in node.operands))


def _call(node: Node, frame: Frame) -> Register:
    if node.word == "square" and (nearby := _nearby_square(node, frame)):
        return frame.code.either(nearby, lambda: _plain_call(node, frame))
    return _plain_call(node, frame)


def _nearby_square(node: Node, frame: Frame) -> Register | None:
    """Compile `square(place.row + 1, place.column - 2)` and the like to one instruction, as a view has many of them.

    Its result is none wherever the whole expression has to be worked out. Return None for any other call.
    """
    if len(node.operands) != 2 or len(frame.context.laws.grids) != 1:
        return None
    (row, down), (column, across) = map(_term_and_offset, node.operands)
    place = row.operands[0] if row.kind == "attribute" else row
    if place.kind != "name" or place.word not in frame.variables:
        return None
    if (row.path, column.path) != (f"{place.word}.row", f"{place.word}.column"):
        return None
    return frame.code.emit(Op.SQUARE, frame.variables[place.word], *map(frame.code.constant, (down, across)))


def _term_and_offset(node: Node) -> tuple[Node, int]:
    """Split off a small whole number that is added to an expression, or subtracted from it."""
    if node.kind == "operate" and node.word in ("+", "-"):
        term, offset = node.operands
        if offset.kind == "constant" and type(offset.word) is int and abs(offset.word) < MOST_OFFSET:
            return term, offset.word if node.word == "+" else -offset.word
    return node, 0


def _plain_call(node: Node, frame: Frame) -> Register:
    arguments = [evaluate(operand, frame) for operand in node.operands]
    frame.code.spot = node.spot
    return FUNCTIONS[node.word](frame, *arguments)


def _operate(node: Node, frame: Frame) -> Register:
    code, (left, right) = frame.code, (evaluate(operand, frame) for operand in node.operands)
    code.spot = node.spot
    if node.word in ("==", "!=") and any(each.kind == "constant" and each.word is None for each in node.operands):
        return code.emit(Op.IS, right if left == code.none else left, code.none, node.word == "!=")
    return operation(code, node.word, left, right)


def operation(code: Assembler, sign: str, left: Register, right: Register) -> Register:
    if sign in _ARITHMETIC:
        return code.emit(_ARITHMETIC[sign], left, right)
    if sign in ("==", "!="):
        is_equal = code.emit(Op.EQUAL, left, right)
        return is_equal if sign == "==" else code.negation(is_equal)
    if sign == "in":
        return code.emit(Op.IN, left, right)
    return code.emit(Op.AT_MOST if "=" in sign else Op.LESS, *((left, right) if "<" in sign else (right, left)))


def _where(node: Node, frame: Frame) -> Register:
    source, condition = node.operands
    return frame.code.where(evaluate(source, frame), lambda it: evaluate(condition, frame.within(it=it)))


def _choose(node: Node, frame: Frame) -> Register:
    value, condition, otherwise = node.operands
    holds = evaluate(condition, frame)
    return frame.code.choose(holds, lambda: evaluate(value, frame), lambda: evaluate(otherwise, frame))


def _logical(node: Node, frame: Frame) -> Register:
    left, right = node.operands
    combine = frame.code.both if node.kind == "both" else frame.code.either
    return combine(evaluate(left, frame), lambda: evaluate(right, frame))


# A time is missing, as `_constant_value` works every one out.
_COMPILERS: dict[str, Callable[[Node, Frame], Register]] = {
    "constant": _constant,
    "name": _name,
    "attribute": _attribute,
    "text": _text,
    "list": _list,
    "call": _call,
    "operate": _operate,
    "where": _where,
    "choose": _choose,
    "either": _logical,
    "both": _logical,
    "deny": lambda node, frame: frame.code.negation(evaluate(node.operands[0], frame)),
}
