"""The values of the expression language: numbers, booleans, texts, parts, none, and flat lists (tuples) of those.

The functions that are named after a type convert a value to that type, or raise `EvaluationError`.
"""

from collections.abc import Callable
from typing import Any

from emurail.language.diagnostics import SourceLocation
from emurail.language.expressions import LARGEST_NUMBER, tidy
from emurail.world.part_registry import PartRegistry
from emurail.world.parts import Element, Inside, Locus, Part, Ref, Stored, Zone

Value = Any

LONGEST_TEXT = 100_000
LONGEST_LIST = 1_000_000


class EvaluationError(Exception):
    """A run-time error in a rule, such as a wrong type. The innermost caller that knows the location sets `spot`."""

    spot: SourceLocation | None = None

    def at(self, spot: SourceLocation) -> "EvaluationError":
        """Set the source location unless it is known already, and return this error."""
        self.spot = self.spot or spot
        return self


def shown(value: Value) -> str:
    """Format a value briefly for a trace or an error, in a way that shows its type."""
    if isinstance(value, Part):
        return value.label or f"{getattr(value, 'template', '') or value.name or value.noun}#{value.id}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value[:8]))}{', ...' if len(value) > 8 else ''}]"
    if isinstance(value, str):
        return f'"{value[:60]}..."' if len(value) > 60 else f'"{value}"'
    return str(value).lower()


def number(value: Value) -> float:
    """Convert to a number. None counts as 0, and a boolean as 1 or 0."""
    if isinstance(value, (int, float)):
        return value + 0
    if value is None:
        return 0
    raise EvaluationError(f"{shown(value)} is not a number")


def whole(value: Value, least: int = -LARGEST_NUMBER, most: int = LARGEST_NUMBER) -> int:
    amount = number(value)
    if amount != int(amount) or not least <= amount <= most:
        bounds = f"from {least:,} " + ("up" if most == LARGEST_NUMBER else f"to {most:,}")
        raise EvaluationError(f"{shown(value)} is not a whole number {bounds}")
    return int(amount)


def bounded(amount: float) -> float:
    """Return the result of a calculation, tidied if it is a float. Raises `EvaluationError` if it is too large."""
    if not -LARGEST_NUMBER <= amount <= LARGEST_NUMBER:
        raise EvaluationError("a number has grown past 10^18")
    return tidy(amount) if type(amount) is float else amount


def text(value: Value) -> str:
    if not isinstance(value, str):
        raise EvaluationError(f"{shown(value)} is not a text")
    if len(value) > LONGEST_TEXT:
        raise EvaluationError(f"a text has grown past {LONGEST_TEXT:,} characters")
    return value


def items(value: Value) -> tuple[Value, ...]:
    """Convert to a list. A single value becomes a list of one, and none an empty list."""
    if type(value) is tuple:
        return value
    return () if value is None else (value,)


def flattened(values: list[Value]) -> tuple[Value, ...]:
    flat: list[Value] = []
    for value in values:
        flat += value if type(value) is tuple else (value,)
        if len(flat) > LONGEST_LIST:
            raise EvaluationError(f"a list has grown past {LONGEST_LIST:,} items")
    return tuple(flat)


def elements(value: Value) -> tuple[Element, ...]:
    given = [item for item in items(value) if item is not None]
    for item in given:
        if not isinstance(item, Element):
            raise EvaluationError(f"{shown(item)} is not an element")
    return tuple(given)


def place(locus: Locus | None) -> Part | None:
    """Convert a locus to a value. The inside of a container is represented by the container."""
    return locus.container if type(locus) is Inside else locus


def locus(value: Value) -> Locus:
    if isinstance(value, Locus):
        return value
    if isinstance(value, Element) and value.inside:
        return value.inside
    if isinstance(value, Element):
        raise EvaluationError(f"{shown(value)} is not a place: it has no CAPACITY")
    raise EvaluationError(f"{shown(value)} is not a place")


def zone(value: Value) -> Zone | None:
    if value is None or isinstance(value, Zone):
        return value
    raise EvaluationError(f"{shown(value)} is not a zone")


def matcher(what: Value) -> Callable[[Value], bool]:
    """Return a predicate: whether a value is `what`, or is made like that template. For a list, any item will do."""
    wanted = frozenset(items(what))
    return lambda value: value in wanted or (isinstance(value, Element) and value.template in wanted)


def stored(value: Value) -> Stored:
    """Convert a value for an attribute or a queued action, replacing each part with a `Ref`."""
    if isinstance(value, Part):
        return Ref(value.id)
    kept: Stored = tuple(map(stored, value)) if type(value) is tuple else value
    return kept


def revived(kept: Stored, parts: PartRegistry) -> Value:
    """The inverse of `stored`. A part that is no longer in the world becomes none."""
    if type(kept) is Ref:
        return parts.get(kept.id)
    return tuple(revived(item, parts) for item in kept) if type(kept) is tuple else kept


def named(value: Value, parts: PartRegistry) -> Value:
    """Convert a value for a controller, replacing each part with its name so that it cannot reach the world."""
    if type(value) is tuple:
        return tuple([named(item, parts) for item in value])
    return parts.reference(value) if isinstance(value, Part) else value
