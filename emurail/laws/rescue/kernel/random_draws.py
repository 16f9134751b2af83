"""Random draws, and the initial placing of things. A draw depends only on its key, purpose, part and tick."""

import math
from enum import IntEnum

import numpy as np

from emurail.laws.arrays import Record, Records, draw_bits, scramble
from emurail.laws.jit import lean
from emurail.laws.rescue.kernel.records import UNDRAWN, Arenas, fixtures

SPREAD, ZONE_SPREAD, CHARGER_SPREAD = 0.8, 0.95, 0.9  # How far from the middle each may start, on each axis.
CORNER = 0.9  # Of the square on which fixed zones lie.
CHARGER_ROW = 0.6  # Half the length of the row of fixed chargers.


class Purpose(IntEnum):
    """What a draw is for, so that different draws for one part in one tick are independent."""

    PLACE = 1
    TYPE = 2
    WANDER = 3
    NUDGE = 4


@lean
def draw_pair(rng_key: int, purpose: Purpose, part: Record, tick: int) -> tuple[float, float]:
    """Draw two uniform numbers strictly between 0 and 1."""
    bits = scramble(draw_bits(rng_key, part.id, tick) + np.uint64(purpose.value))
    high, low = float(bits >> np.uint64(32)), float(bits & np.uint64(0xFFFFFFFF))
    return (high + 0.5) / 2**32, (low + 0.5) / 2**32


@lean
def draw_square(rng_key: int, purpose: Purpose, part: Record, tick: int, reach: float) -> tuple[float, float]:
    """Draw a uniform point within `reach` of the origin on each axis."""
    x, y = draw_pair(rng_key, purpose, part, tick)
    return reach * (2 * x - 1), reach * (2 * y - 1)


@lean
def draw_normal(rng_key: int, purpose: Purpose, part: Record, tick: int, deviation: float) -> tuple[float, float]:
    """Draw two independent normal numbers, by the Box-Muller transform."""
    far, turn = draw_pair(rng_key, purpose, part, tick)
    radius = deviation * math.sqrt(-2 * math.log(far))
    return radius * math.cos(math.tau * turn), radius * math.sin(math.tau * turn)


@lean
def scatter(arenas: Arenas, world: int) -> None:
    """Give a position to each thing that has none, and a type to each victim that has none. Things may overlap."""
    rng_key, rules = arenas.episodes[world].luck, arenas.rules[world]
    trees, zones, chargers = fixtures(arenas, world)
    for index in range(len(zones) if rules.fixed_zones else 0):
        x, y = _fixed_zone_position(index, len(zones))
        _place(zones[index], x, y)
    for index in range(len(chargers) if rules.fixed_chargers else 0):
        _place(chargers[index], CHARGER_ROW * (2 * index + 1 - len(chargers)) / max(1, len(chargers) - 1), 0.0)
    _place_randomly(arenas.rescuers[world], rng_key, SPREAD)
    _place_randomly(arenas.victims[world], rng_key, SPREAD)
    _place_randomly(trees, rng_key, SPREAD)
    _place_randomly(zones, rng_key, ZONE_SPREAD)
    _place_randomly(chargers, rng_key, CHARGER_SPREAD)
    for victim in arenas.victims[world]:
        if victim.type == UNDRAWN:
            victim.type = int(draw_pair(rng_key, Purpose.TYPE, victim, 0)[0] * len(zones))


@lean
def _fixed_zone_position(index: int, count: int) -> tuple[float, float]:
    """The position of a fixed zone. The first four lie in the corners, and any more are spread along the sides."""
    if index < 4:
        return CORNER * (2 * (index % 2) - 1), CORNER * (1 - 2 * (index // 2))
    along = CORNER * (2 * (index // 4) / ((count + 3) // 4) - 1)
    side = CORNER * (1 - 2 * (index % 2))
    return (along, side) if index % 4 < 2 else (side, along)


@lean
def _place_randomly(things: Records, rng_key: int, reach: float) -> None:
    for thing in things:
        x, y = draw_square(rng_key, Purpose.PLACE, thing, 0, reach)
        _place(thing, x, y)


@lean
def _place(thing: Record, x: float, y: float) -> None:
    if not thing.placed:
        thing.x, thing.y, thing.placed = x, y, True
