"""Flatland's actions and headings."""

from collections.abc import Hashable
from enum import IntEnum
from typing import Any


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
