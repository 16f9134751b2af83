"""Converting typed commands and controllers' answers to pushes."""

import math
import reprlib
from typing import TypeGuard

import numpy as np

from emurail.laws.name_matching import best_matches
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import PUSHES, WAYS
from emurail.laws.rescue.parts import Push, Rescuer
from emurail.laws.rescue.senses import COMPASS, nearest_called, things_in_sight
from emurail.laws.text import spelt_out
from emurail.world.actions import Refusal, UnknownCommand
from emurail.world.perception import printable

DIRECTIONS: dict[str, Push] = {
    **{
        way: (round(math.cos(turn * math.pi / 4), 15) + 0.0, round(math.sin(turn * math.pi / 4), 15) + 0.0)
        for turn, way in enumerate(COMPASS)
    },
    **dict(zip(WAYS[1:], PUSHES[1:], strict=True)),
}
STRENGTHS = {"gently": 0.3, "slowly": 0.05, "hard": 1.0, "fast": 1.0}
TOWARD = ("to", "toward", "towards", "for")
FOUR_WAYS = "In this world a push is at full strength, and goes north, east, south or west."


def is_code(answer: object) -> TypeGuard[int]:
    return isinstance(answer, int | np.integer) and not isinstance(answer, bool) and 0 <= int(answer) < len(PUSHES)


def is_number(value: object) -> TypeGuard[float]:
    if isinstance(value, float | np.floating):
        return math.isfinite(value)
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def checked(arena: Arena, x: object, y: object) -> Push:
    """Make a push, clipped to -1 and 1 on each axis. Raises `UnknownCommand` if this world has no such push."""
    if not (is_number(x) and is_number(y)):
        raise UnknownCommand(f"A push is two numbers from -1 to 1, not {reprlib.repr(x)} and {reprlib.repr(y)}.")
    push = float(min(max(x, -1), 1)) + 0.0, float(min(max(y, -1), 1)) + 0.0  # The sum turns -0.0 into 0.0.
    if not (arena.settings.is_continuous or push in PUSHES):
        raise UnknownCommand(FOUR_WAYS)
    return push


def answered(arena: Arena, answer: object) -> Push | None:
    """The push that a code or a pair of numbers stands for. None for any other answer."""
    if is_code(answer):
        return PUSHES[answer]
    items = answer.tolist() if isinstance(answer, np.ndarray) else answer
    return checked(arena, *items) if isinstance(items, list | tuple) and len(items) == 2 else None


def is_direction(line: str) -> bool:
    return any(spelt_out(word, DIRECTIONS) for word in line.split()[:1])


def typed(arena: Arena, rescuer: Rescuer, said: str, strength: float) -> Push:
    """Parse a push such as `north`, `ne gently`, `left 0.5`, `to victim 3` or `0.5 -1`. `strength` is the default."""
    words = said.casefold().replace(",", " ").split()
    numbers = [_number(word) for word in words]
    if len(words) == 2 and None not in numbers:
        return checked(arena, *numbers)
    strength = strength if arena.settings.is_continuous else 1
    if len(words) > 1 and words[-1] in STRENGTHS:
        strength = STRENGTHS[words.pop()]
    elif len(words) == 2 and is_direction(words[0]) and numbers[1] is not None:
        strength = numbers[1]
        words.pop()
    if not 0 <= strength <= 1:
        raise UnknownCommand("A strength is from 0 to 1.")
    x, y = _direction(arena, rescuer, [word for word in words if word not in (*TOWARD, "the")])
    return checked(arena, strength * x, strength * y)


def _number(word: str) -> float | None:
    try:
        return float(word)
    except ValueError:
        return None


def _direction(arena: Arena, rescuer: Rescuer, words: list[str]) -> Push:
    said = " ".join(words)
    if way := spelt_out(said.replace(" ", "").replace("-", ""), DIRECTIONS):
        return DIRECTIONS[way]
    seen = things_in_sight(arena, rescuer)
    if not best_matches(said, arena.things):
        raise UnknownCommand("Which way? Say north or ne, to victim 3, or an x and a y such as 0.5 -1.")
    if not (thing := nearest_called(arena, said, seen)):
        raise Refusal(f"You see no {printable(said)[:40]} from here.")
    target = seen[thing]
    if not arena.settings.is_continuous:
        return max(PUSHES[1:], key=lambda push: push[0] * target.dx + push[1] * target.dy)
    return (target.dx / target.distance, target.dy / target.distance) if target.distance else PUSHES[0]
