"""Compiling senses: a world's SENSE definitions, and those that `RoomLaws.senses` gives every element."""

from collections.abc import Callable
from functools import partial

from emurail.compiler.assembler import Register
from emurail.compiler.columns import ELEMENTS
from emurail.compiler.context import Context, Variables
from emurail.compiler.expressions import couple, has_no_parts
from emurail.compiler.places import neighbours
from emurail.compiler.room_commands import Go
from emurail.compiler.texts import named, word_for
from emurail.laws.rooms.laws import RoomLaws
from emurail.world.parts import Element
from emurail.world.perception import SIGHT


def sense_names(context: Context, element: Element) -> list[str]:
    """The senses that an element has, in the order of `World.senses`."""
    built_in = [
        name for name in RoomLaws.sensed if (element.inside if name == "carrying" else SIGHT in element.channels)
    ]
    return list(dict.fromkeys([*built_in, *(name for name in context.laws.sensed if name in element.channels)]))


def written_sense(context: Context, name: str, acting: Variables) -> Register:
    (entry,) = (entry for entry in context.definitions("SENSE") if entry.label == name)
    frame = context.frame(f"SENSE {name}", acting, is_query=True)
    value = couple(entry, "VALUE", frame)
    return value if has_no_parts(entry["VALUE"].root, frame) else named(context, value)


def built_in_sense(context: Context, name: str, acting: Variables) -> Register:
    code, actor, words = context.code, acting["actor"], partial(word_for, context)
    senses: dict[str, Callable[[], Register]] = {
        "carrying": lambda: code.mapped(context.columns.get(actor, "contents"), words),
        "location": lambda: named(context, acting["here"]),
        "position": lambda: context.columns.get(actor, "position"),
        "exits": lambda: Go(context, context.world.commands["go"]).exit_names(actor),
        "things": lambda: code.mapped(neighbours(context, actor), words),
    }
    return senses[name]()


def sense_of(context: Context, element: Element, name: str, acting: Variables) -> Register:
    """One of the senses of an element that is known while compiling."""
    is_written = name in context.laws.sensed and name in element.channels
    return (written_sense if is_written else built_in_sense)(context, name, acting)


def sense_of_any(context: Context, name: str, acting: Variables) -> Register:
    """A sense of whichever element is the actor. It is none if that lacks it."""
    code, columns, actor = context.code, context.columns, acting["actor"]
    value = code.copy(code.none)
    if name in RoomLaws.sensed:
        column = columns.own(f"senses {name}", ELEMENTS, lambda it: name in sense_names(context, it))
        with code.when(columns.get(actor, column)):
            code.copy(built_in_sense(context, name, acting), value)
    if name in context.laws.sensed:
        with code.when(context.reactions.perceives(actor, name)):
            code.copy(written_sense(context, name, acting), value)
    return value
