"""The built-in functions of the expression language. Each takes the frame and then its arguments.

The names of the functions and of their parameters are shown to world authors in error messages.
"""

import inspect
import math
import operator
from collections.abc import Callable, Iterator
from functools import lru_cache, reduce
from typing import NamedTuple

from emurail.laws.drawing_helpers import COMPASS
from emurail.laws.format1 import OldRule
from emurail.laws.rooms import descriptions
from emurail.laws.text import in_words
from emurail.laws.written import values
from emurail.laws.written.call_frames import Frame
from emurail.laws.written.room_grids import Square
from emurail.laws.written.values import EvaluationError, Value, items, number, shown
from emurail.world.part_registry import NoSuchPart, SeveralParts, folded
from emurail.world.parts import Element, Locus, Part
from emurail.world.perception import spread

List = tuple[Value, ...]


class Function(NamedTuple):
    """A built-in function, with what the compiler needs to check a call to it."""

    run: Callable[..., Value]
    least: int  # The least and the most arguments.
    most: float
    usage: str
    reads_world: bool  # It finds parts, which a behaviour may not.
    is_random: bool  # It draws random numbers.


FUNCTIONS: dict[str, Function] = {}
INSTEAD = {  # What to write for a function that authors expect, and that does not exist.
    **dict.fromkeys(("len", "length", "size"), "Write count(list)."),
    **dict.fromkeys(("random", "rand", "randint"), "Write roll(1, 6), pick(list) or chance(0.5)."),
    "any": "Write count(list where condition) > 0.",
    "ceil": "Write -floor(-n).",
}


def function(
    reads_world: bool = False, is_random: bool = False
) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Decorator: register a built-in function, under its Python name without the underscore."""

    def register(run: Callable[..., Value]) -> Callable[..., Value]:
        _, *parameters = inspect.signature(run).parameters.values()
        many = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        least = sum(each.default is each.empty for each in parameters)
        name = run.__name__.strip("_")
        usage = f"{name}({', '.join(each.name for each in parameters)}{', ...' if many else ''})"
        FUNCTIONS[name] = Function(run, least, math.inf if many else len(parameters), usage, reads_world, is_random)
        return run

    return register


def _name_in(frame: Frame, value: Value) -> Value:
    """Normalise a text that names an exit or a template. Letter case does not count in such names."""
    if type(value) is str and not value.islower() and not OldRule.CASE_IN_NAMES.holds_in(frame.budget.world):
        return folded(value)
    return value


def _charged_items(frame: Frame, value: Value) -> List:
    """Return a value as a list, and charge one step of the budget for each item."""
    listed = items(value)
    frame.spend(len(listed))
    return listed


@function()
def _count(frame: Frame, list: Value) -> int:
    return len(list) if isinstance(list, str) else len(items(list))


@function()
def _first(frame: Frame, list: Value) -> Value:
    return next(iter(items(list)), None)


@function()
def _item(frame: Frame, list: Value, index: Value) -> Value:
    listed, at = items(list), values.whole(index, -values.LONGEST_LIST)
    return listed[at] if -len(listed) <= at < len(listed) else None


@function()
def _range(frame: Frame, least: Value, most: Value) -> List:
    start, stop = (values.whole(end) for end in (least, most))
    frame.spend(max(0, stop - start))
    if stop - start >= values.LONGEST_LIST:
        raise EvaluationError(f"a list may have at most {values.LONGEST_LIST:,} items")
    return tuple(range(start, stop + 1))


@function()
def _join(frame: Frame, list: Value, between: Value = "") -> str:
    pieces = [item if type(item) is str else in_words(item) for item in _charged_items(frame, list) if item is not None]
    if sum(map(len, pieces)) + len(pieces) * len(values.text(between)) > values.LONGEST_TEXT:
        raise EvaluationError(f"a text has grown past {values.LONGEST_TEXT:,} characters")
    return str(between.join(pieces))


def _numbers(frame: Frame, given: List) -> list[float]:
    return [number(item) for each in given for item in _charged_items(frame, each)]


@function()
def _sum(frame: Frame, *numbers: Value) -> float:
    listed = _numbers(frame, numbers)
    # Python's own sum rounds in another way from version 3.12 on.
    return values.bounded(sum(listed) if frame.budget.world.has_old_draws else reduce(operator.add, listed, 0))


@function()
def _min(frame: Frame, *numbers: Value) -> float | None:
    return min(_numbers(frame, numbers), default=None)


@function()
def _max(frame: Frame, *numbers: Value) -> float | None:
    return max(_numbers(frame, numbers), default=None)


@function()
def _abs(frame: Frame, n: Value) -> float:
    return abs(number(n))


@function()
def _floor(frame: Frame, n: Value) -> int:
    return math.floor(number(n))


@function()
def _round(frame: Frame, n: Value) -> int:
    return math.floor(number(n) + 0.5)


@function()
def _lower(frame: Frame, text: Value) -> str:
    return folded(values.text(text))


@function()
def _turned(frame: Frame, direction: Value, degrees: Value) -> str:
    if (direction := _name_in(frame, direction)) not in COMPASS:
        raise EvaluationError(f"{shown(direction)} is not a direction. They are: {', '.join(COMPASS)}")
    if number(degrees) % 45:
        raise EvaluationError(f"{shown(degrees)} degrees is not a multiple of 45")
    return COMPASS[(COMPASS.index(direction) + int(number(degrees)) // 45) % 8]


@function(is_random=True)
def _chance(frame: Frame, probability: Value) -> bool:
    if not 0 <= number(probability) <= 1:
        raise EvaluationError(f"{shown(probability)} is not a probability, from 0 to 1")
    return frame.random.random() < number(probability)


@function(is_random=True)
def _pick(frame: Frame, list: Value) -> Value:
    return listed[frame.random.randrange(len(listed))] if (listed := items(list)) else None


@function(is_random=True)
def _roll(frame: Frame, least: Value, most: Value) -> int:
    start = values.whole(least)
    count = values.whole(most, start) - start + 1
    return start + frame.random.randrange(count)


def _matcher(frame: Frame, what: Value) -> Callable[[Value], bool]:
    if type(what) is str and what.islower():  # The usual case: one template.
        frame.spend(1)
        return _template_matcher(what)
    wanted = _charged_items(frame, what)
    return values.matcher((*wanted, *(_name_in(frame, each) for each in wanted if type(each) is str)))


_template_matcher = lru_cache(maxsize=256)(values.matcher)


def _held(frame: Frame, places: Value, what: Value) -> list[Element]:
    found: list[Element] = []
    is_wanted, steps = _matcher(frame, what), 0
    for holder in items(places):
        if holder is not None:
            locus = (
                holder
                if isinstance(holder, Locus)
                else holder.inside
                if isinstance(holder, Element)
                else values.locus(holder)
            )
            held = locus.elements if locus else ()
            steps += len(held) + 1
            if held:
                found += filter(is_wanted, held)
    frame.spend(steps)
    return found


@function(reads_world=True)
def _has(frame: Frame, place: Value, what: Value) -> bool:
    return bool(_held(frame, place, what))


@function(reads_world=True)
def _find(frame: Frame, place: Value, what: Value) -> Element | None:
    return next(iter(_held(frame, place, what)), None)


@function(reads_world=True)
def _holds(frame: Frame, place: Value, what: Value) -> bool:
    holders, is_wanted = list(items(place)), _matcher(frame, what)
    for holder in filter(None, holders):  # The loop appends to this list.
        spaces = holder.spaces if isinstance(holder, Element) else [values.locus(holder)]
        held = [element for space in spaces for element in space.elements]
        frame.spend(len(held) + 1)
        if any(map(is_wanted, held)):
            return True
        holders += held
    return False


@function(reads_world=True)
def _is(frame: Frame, element: Value, what: Value) -> bool:
    return element is not None and _matcher(frame, what)(element)


@function(reads_world=True)
def _all(frame: Frame, template: Value) -> List:
    name = template.template if isinstance(template, Element) else values.text(_name_in(frame, template) or "")
    made = frame.budget.world.parts.alike(name)
    frame.spend(len(made))
    return tuple(made)


@function(reads_world=True)
def _neighbours(frame: Frame, element: Value) -> List:
    return _charged_items(
        frame, tuple(other for each in values.elements(element) for other in descriptions.neighbours(each))
    )


@function(reads_world=True)
def _beside(frame: Frame, place: Value) -> List:
    ways = values.locus(place).exits if place else ()
    frame.spend(len(ways))
    return tuple({values.place(way.destination): None for way in ways})


@function(reads_world=True)
def _beyond(frame: Frame, place: Value, exit: Value) -> Part | None:
    exit = _name_in(frame, exit)
    if type(place) is Square and exit in place.beyond:
        return place.beyond[exit]
    ways = _charged_items(frame, tuple(values.locus(place).exits)) if place else ()
    return next((values.place(way.destination) for way in ways if way.name == exit), None)


@function(reads_world=True)
def _line(frame: Frame, place: Value, exit: Value) -> List:
    passed = {place: None}
    while (place := _beyond(frame, place, exit)) and place not in passed:
        frame.spend(1)
        passed[place] = None
    return tuple(passed)[1:]


@function(reads_world=True)
def _around(frame: Frame, square: Value) -> List:
    if square is not None and type(square) is not Square:
        raise EvaluationError(f"{shown(square)} is not a square of a grid")
    return tuple(square.around.values()) if square else ()


@function(reads_world=True)
def _distance(frame: Frame, a: Value, b: Value) -> int | None:
    start, goal = _place_of(a), _place_of(b)
    if type(start) is Square and type(goal) is Square and start.grid is goal.grid:
        return start.grid.steps_between(start, goal)
    for place, ticks in walks_from(start) if start else ():
        if place is goal:
            return ticks
        frame.spend(len(place.exits))
    return None


def walks_from(start: Locus) -> Iterator[tuple[Locus, int]]:
    """The places that exits lead to from a start, each with the ticks of the shortest walk, and the nearest first."""
    return spread(start, math.inf, by_exits=True, by_containers=False, passes=lambda way: True)


def _place_of(value: Value) -> Locus | None:
    """A place itself, or the room or square that an element is in, however deep in containers."""
    while isinstance(value, Element):
        value = values.place(value.held_by)
    return None if value is None else values.locus(value)


@function(reads_world=True)
def _rooms(frame: Frame, zone: Value = None) -> List:
    return frame.budget.world.parts.rooms(values.zone(zone))  # The list is kept, so it costs no steps.


@function(reads_world=True)
def _square(frame: Frame, row: Value, column: Value, zone: Value = None) -> Locus | None:
    zone = values.zone(zone)
    at = ",".join(str(values.whole(each)) for each in (row, column))
    found = _part(frame, f"{zone.label}.{at}" if zone else at)
    return found if isinstance(found, Locus) else None


@function(reads_world=True)
def _part(frame: Frame, reference: Value) -> Part | None:
    try:
        return frame.budget.world.parts.find(reference if type(reference) is int else values.text(reference))
    except SeveralParts as error:
        raise EvaluationError(f"{error.problem}. Give the zone too") from None
    except NoSuchPart:
        return None
