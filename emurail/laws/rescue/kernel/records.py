"""The NumPy record types that the kernel works on, and the arena's dimensions."""

import math
from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import Flags, Record, Records, record_of
from emurail.laws.jit import lean

NOBODY = -1  # The leader of a victim that follows no rescuer.
UNDRAWN = -1  # A victim's type until it has been drawn.
WALL = 1.0  # The arena is the square within this of the origin, with y up.
CELLS = 40  # Along each side, for coverage.
TREE_RADIUS = 0.05
ZONE_RADIUS = 0.15
CHARGER_RADIUS = 0.12
FASTEST = 0.1  # A rescuer's velocity on each axis, after everything that adds to it.

AXES = ("x", "y")  # Of a continuous action.
# The push that each discrete action stands for.
WAYS = ("wait", "up", "down", "left", "right")
PUSHES = ((0.0, 0.0), (0.0, 1.0), (0.0, -1.0), (-1.0, 0.0), (1.0, 0.0))

# A thing that is not `placed` yet gets a random position.
# These fields come last in `_BODY`: if they came first, Numba would treat a body's record as a `SPOT`.
_SPOT = {"id": np.int64, "x": np.float64, "y": np.float64, "placed": np.bool_}
_BODY = {"vx": np.float64, "vy": np.float64, "was_x": np.float64, "was_y": np.float64, **_SPOT}

SPOT = record_of(**_SPOT)  # A tree, a charger or a safe zone. A zone's type is its index.
VICTIM = record_of(**_BODY, type=np.int32, leader=np.int32, saved=np.bool_)
RESCUER = record_of(
    **_BODY, push_x=np.float64, push_y=np.float64, energy=np.float64, reward=np.float64, score=np.float64
)

# The weight of each term of the reward. Those of penalties are above 0 too.
WEIGHTS = {
    **{"rescue": 100.0, "search": 0.1, "search_progress": 0.2, "escort": 1.0, "escort_progress": 0.5},
    **{"tree": 1.0, "crowding": 1.0, "edge": 0.2, "idle": 0.01, "energy": 1.0},
}

# A world's settings.
RULES = record_of(
    **dict.fromkeys(WEIGHTS, np.float64),
    vision=np.float64,
    **dict.fromkeys(("landmarks", "trees", "zones", "chargers"), np.int32),
    **dict.fromkeys(("uses_energy", "see_chargers", "fixed_zones", "fixed_chargers"), np.bool_),
)

TALLIES = ("collisions", "recharges", "depleted_steps")
EPISODE = record_of(
    tick=np.int64,  # The last that has passed.
    limit=np.int64,
    luck=np.int64,  # The key of the random draws.
    map=np.int64,
    **dict.fromkeys(TALLIES, np.int64),
)


class Arenas(NamedTuple):
    """The state of a batch of rescue worlds.

    Each array is indexed by world first. Trees, zones and chargers are padded to the largest count in the batch.
    """

    episodes: Records
    rules: Records
    rescuers: Records
    victims: Records
    trees: Records
    zones: Records
    chargers: Records
    covered: Flags  # [world, row, column], from the south-west.


@lean
def fixtures(arenas: Arenas, world: int) -> tuple[Records, Records, Records]:
    """One world's trees, zones and chargers."""
    rules = arenas.rules[world]
    return (
        arenas.trees[world, : rules.trees],
        arenas.zones[world, : rules.zones],
        arenas.chargers[world, : rules.chargers],
    )


@lean
def length(x: float, y: float) -> float:
    """The length of a vector. `math.hypot` guards against overflow, and takes several times as long."""
    return math.sqrt(x * x + y * y)


@lean
def distance_between(one: Record, other: Record) -> float:
    return length(one.x - other.x, one.y - other.y)


@lean
def clip(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)
