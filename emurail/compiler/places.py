"""Compiling what lies around a place or an element: its exits, its rooms, its container and its neighbours."""

from emurail.compiler.assembler import Register
from emurail.compiler.columns import PLACES
from emurail.compiler.context import Context
from emurail.compiler.kernel.layout import Kind


def exits_of(context: Context, place: Register) -> Register:
    """The exits of a place, which may be a container. For none, none."""
    context.columns.has_grid_exits = True
    return context.columns.of_place(place, "exits", lambda locus: tuple(locus.exits))


def rooms_within(context: Context, elements: Register) -> Register:
    """The rooms that lie within an element, or within each of a list."""
    columns = context.columns
    return columns.get(elements, columns.own("rooms within", PLACES, lambda part: getattr(part, "rooms", ())))


def container_of(context: Context, place: Register) -> Register:
    """The element that a place lies within, or none. A container stands for its own inside."""
    code = context.code
    is_inside = code.is_kind(place, Kind.ELEMENT)
    return code.choose(is_inside, lambda: place, lambda: context.columns.get(place, "container"))


def neighbours(context: Context, element: Register) -> Register:
    """The other visible elements in the place of an element."""
    code, get = context.code, context.columns.get

    def build(element: Register) -> Register:
        return code.where(
            get(get(element, "location"), "contents"),
            lambda it: code.both(code.differ(it, element), lambda: code.negation(get(it, "hidden"))),
        )

    return code.call("neighbours", build, element)
