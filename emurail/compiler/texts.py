"""Compiling the conversions of values to texts: for people, for controllers and for commands."""

from collections.abc import Callable
from functools import partial

from emurail.compiler.assembler import Register
from emurail.compiler.columns import CLASSES, NO_VALUE
from emurail.compiler.context import Context
from emurail.compiler.kernel.layout import Kind, Op
from emurail.laws import text
from emurail.laws.written.values import Value
from emurail.world.parts import Part


def in_words(context: Context, value: Register) -> Register:
    """As `emurail.laws.text.in_words`, except that a number stays one. `Op.JOIN` takes those that are whole."""
    code = context.code
    if (known := code.known(value)) and type(known.value) in (str, int):
        return value

    def build(value: Register) -> Register:
        return code.choose(code.is_kind(value, Kind.LIST), lambda: _listed(context, value), partial(one, value))

    one = partial(item_in_words, context)
    return code.call("in words", build, value)


def item_in_words(context: Context, value: Register) -> Register:
    """The same for a value that is no list."""
    code = context.code
    with code.section() as end:
        result = code.copy(value)
        with code.when(code.is_part(value)):
            code.copy(context.columns.get(value, "name"), result)
            code.jump(end)
        with code.when(code.is_kind(value, Kind.TRUTH)):
            code.copy(code.choose(value, lambda: code.constant("yes"), lambda: code.constant("no")), result)
        with code.when(code.is_same(value, code.none)):
            code.copy(code.constant("nothing"), result)
    return result


def _listed(context: Context, values: Register) -> Register:
    code = context.code
    words = code.mapped(values, partial(item_in_words, context))
    others = code.emit(Op.SLICE, words, code.constant(0), code.emit(Op.SUBTRACT, code.count(words), code.constant(1)))
    last = code.choose(words, lambda: code.item(words, -1), lambda: code.constant("nothing"))
    return code.choose(
        others, lambda: code.joined(code.emit(Op.JOIN, others, code.constant(", ")), " and ", last), lambda: last
    )


def _name_of(context: Context, part: Register, key: str, name: Callable[[Part], Value]) -> Register:
    """A name that is fixed for the world's first parts. For an element that a rule creates, it is the identifier."""
    columns = context.columns
    column = columns.own(key, CLASSES, lambda part: None if columns.is_model(part) else name(part))
    return context.code.either(columns.get(part, column), lambda: context.code.joined(columns.get(part, "id")))


def word_for(context: Context, part: Register) -> Register:
    """As `emurail.laws.text.word_for`."""
    return _name_of(context, part, "word", text.word_for)


def named(context: Context, value: Register) -> Register:
    """As `emurail.laws.written.values.named`: the value with its parts replaced by their references."""
    code = context.code

    mortal_labels = {each.label for each in context.columns.elements if context.columns.is_mortal(each)}

    def reference_of(part: Part) -> Value:
        """A reference names the zone only for as long as another part has the same label."""
        reference = context.world.parts.reference(part)
        return NO_VALUE if part.label and reference != part.label and part.label in mortal_labels else reference

    def one(item: Register) -> Register:
        reference = partial(_name_of, context, item, "reference", reference_of)
        return code.choose(code.is_part(item), reference, lambda: item)

    def build(value: Register) -> Register:
        return code.choose(code.is_kind(value, Kind.LIST), lambda: code.mapped(value, one), lambda: one(value))

    result = code.copy(value)
    with code.when(code.emit(Op.HAS_PART, value)):
        code.copy(code.call("named", build, value), result)
    return result


def sentence(context: Context, words: Register) -> Register:
    """What `in_words` gave, as a text with a capital first letter."""
    return context.code.emit(Op.CAPITALISE, context.code.joined(words))
