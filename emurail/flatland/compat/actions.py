"""Flatland's actions and headings, and its small helpers for them."""

import math
from collections.abc import Hashable, Sequence
from enum import IntEnum
from typing import Any

from emurail.errors import EmurailError
from emurail.flatland.io.scenario import Cell
from emurail.laws.rail.model.tiles import OFFSETS, opposite


class RailEnvActions(IntEnum):
    """The five actions that a train can be given in a step."""

    DO_NOTHING = 0
    MOVE_LEFT = 1
    MOVE_FORWARD = 2
    MOVE_RIGHT = 3
    STOP_MOVING = 4

    @classmethod
    def from_value(cls, value: Any) -> "RailEnvActions":
        """Return the action for a number, a name or an enum member. Anything unknown gives `DO_NOTHING`."""
        return cls(CODES[value])

    @staticmethod
    def to_char(action: int) -> str:
        """Return an action's letter: B (do nothing), L, F, R or S."""
        return "BLFRS"[action]

    @classmethod
    def is_action_valid(cls, action: Any) -> bool:
        return action in range(len(cls))

    @classmethod
    def is_moving_action(cls, value: Any) -> bool:
        return cls.MOVE_LEFT <= CODES[value] <= cls.MOVE_RIGHT

    @classmethod
    def is_left_right_action(cls, value: Any) -> bool:
        return CODES[value] in (cls.MOVE_LEFT, cls.MOVE_RIGHT)


class _Codes(dict[Hashable, int]):
    """Maps every spelling of an action that Flatland accepts to its number. Anything else maps to DO_NOTHING."""

    def __missing__(self, action: Any) -> int:
        return int(action.value) if type(action).__name__ == RailEnvActions.__name__ else 0  # Flatland's own enum.


CODES = _Codes({None: 0})
CODES.update(
    (spelling, action.value)
    for action in RailEnvActions
    for spelling in (action.value, str(action.value), action.name, f"RailEnvActions.{action.name}")
)


class Grid4TransitionsEnum(IntEnum):
    """The four headings, numbered clockwise from north."""

    NORTH = 0
    EAST = 1
    SOUTH = 2
    WEST = 3

    @staticmethod
    def to_char(heading: int) -> str:
        return "NESW"[heading]


def get_new_position(position: Cell, movement: int) -> Cell:
    """Return the `(row, column)` next to `position` in the direction `movement`."""
    return position[0] + OFFSETS[movement][0], position[1] + OFFSETS[movement][1]


def fast_count_nonzero(possible_transitions: Sequence[int]) -> int:
    """Return the number of exits in a result of `get_transitions`."""
    return sum(possible_transitions)


def fast_argmax(possible_transitions: Sequence[int]) -> int:
    """Return the first direction with an exit in a result of `get_transitions`, or 3 if there is none."""
    return next((side for side in range(3) if possible_transitions[side]), 3)


def fast_position_equal(pos_1: Cell | None, pos_2: Cell | None) -> bool:
    """Return whether two positions are the same. Either may be None."""
    return pos_1 == pos_2 if pos_1 is None or pos_2 is None else tuple(pos_1) == tuple(pos_2)


def mirror(direction: int) -> int:
    """Return the opposite direction."""
    return opposite(direction)


def get_direction(position: Sequence[int], towards: Sequence[int]) -> Grid4TransitionsEnum:
    """Return the direction from one cell towards another: north or south if their rows differ, else east or west."""
    down, across = towards[0] - position[0], towards[1] - position[1]
    if not (down or across):
        raise EmurailError(f"no direction leads from {position} to itself")
    if down:
        return Grid4TransitionsEnum.SOUTH if down > 0 else Grid4TransitionsEnum.NORTH
    return Grid4TransitionsEnum.EAST if across > 0 else Grid4TransitionsEnum.WEST


def coordinate_to_position(depth: int, coords: Sequence[Sequence[int]]) -> list[int]:
    """Convert each `(row, column)` to the index `column * depth + row`, or to -1 if its row is NaN."""
    return [-1 if math.isnan(row) else int(column * depth + row) for row, column in coords]
