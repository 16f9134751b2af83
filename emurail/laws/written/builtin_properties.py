"""The built-in properties of parts, such as `name` and `location`, and access to properties and attributes."""

from collections.abc import Callable, Sequence

from emurail.laws.written import values
from emurail.laws.written.room_grids import Square
from emurail.laws.written.values import EvaluationError, Value, shown
from emurail.world.laws import Property
from emurail.world.parts import Element, Exit, Locus, Part, Ref
from emurail.world.perception import printable
from emurail.world.world import World


def _rename(part: Part, name: object) -> None:
    if type(part) is not Element or part.visitor:
        raise ValueError("only a plain element can be given another name")
    part.name = printable(values.text(name))
    if part.inside:
        part.inside.name = part.title


def _describe(part: Part, description: object) -> None:
    if type(part) not in (Element, Locus, Exit):
        raise ValueError(f"a {part.noun} cannot be given another description")
    part.description = values.text(description)


def _flag(name: str) -> Property:
    def change(element: Element, value: object) -> None:
        if type(element) is not Element:
            raise ValueError(f"{name} cannot be set for a {element.noun}")
        setattr(element, name, bool(value))

    return Property(name, Element, lambda element: getattr(element, name), change)


def _fact(name: str, of: type[Part]) -> Property:
    return Property(name, of, lambda part: getattr(part, name))


PROPERTIES = [
    Property("name", Part, lambda part: part.title, _rename),
    Property("description", Part, lambda part: part.description, _describe),
    *(_fact(name, Part) for name in ("label", "id")),
    Property("location", Element, lambda element: values.place(element.location)),
    Property("contents", Element, lambda element: tuple(element.contents)),
    Property("load", Element, lambda element: element.inside.load if element.inside else 0),
    Property("skills", Element, lambda element: tuple(sorted(element.skills))),
    *(_fact(name, Element) for name in ("template", "size", "capacity", "position", "score", "visitor", "finished")),
    *(_flag(name) for name in ("hidden", "fixed")),
    Property("contents", Locus, lambda locus: tuple(locus.elements)),
    Property("exits", Locus, lambda locus: tuple(locus.exits)),
    *(_fact(name, Locus) for name in ("capacity", "load", "positions", "container")),
    Property("origin", Exit, lambda way: values.place(way.origin)),
    Property("destination", Exit, lambda way: values.place(way.destination)),
    _fact("length", Exit),
    *(_fact(name, Square) for name in ("row", "column", "wall", "key")),
]


def getter(world: World, name: str, properties: Sequence[Property]) -> Callable[[Value], Value]:
    """Return a function that reads the property or attribute `name` of a part.

    Given a list of parts, that function returns the list of their values. Given none, it returns none.
    """

    def get(owner: Value) -> Value:
        if isinstance(owner, Part):
            for each in properties:
                if isinstance(owner, each.of):
                    return each.get(owner)
            kept = owner.attributes.get(name)
            return values.revived(kept, world.parts) if type(kept) in (Ref, tuple) else kept
        if type(owner) is tuple:
            found = tuple(map(get, owner))
            return values.flattened(list(found)) if tuple in map(type, found) else found
        if owner is None:
            return None
        raise EvaluationError(f"{shown(owner)} is not a part, so it has no {name}")

    return get


def setter(world: World, name: str, properties: Sequence[Property]) -> Callable[[Value, Value], None]:
    """Return a function that sets the property or attribute `name` of a part. It ignores destroyed elements."""

    def change(owner: Value, value: Value) -> None:
        if not isinstance(owner, Part):
            raise EvaluationError(f"{shown(owner)} is not a part, so it has no {name}")
        if isinstance(owner, Element) and not world.parts.holds(owner):
            return
        try:
            if own := next((each for each in properties if isinstance(owner, each.of)), None):
                if own.set is None:
                    raise ValueError(f"{name} cannot be set for {shown(owner)}")
                own.set(owner, value)
                world.parts.touch(owner)
            elif isinstance(owner, Exit) and type(owner) is not Exit:
                raise ValueError(f"a {owner.noun} has no attributes. Set one on the place that it leads to")
            else:
                world.set_attribute(owner, name, values.stored(value))
        except ValueError as error:
            raise EvaluationError(str(error)) from None

    return change
