"""Flatland's classes for working on one cell's 16-bit code, and its names for the tiles."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import product
from typing import ClassVar

import numpy as np

from emurail.flatland.compat.actions import Grid4TransitionsEnum
from emurail.flatland.compat.utils import OrderedSet
from emurail.laws.rail.model.tiles import CODES, OFFSETS, opposite, transition

EXITS = [tuple(bits >> 3 - side & 1 for side in range(4)) for bits in range(16)]  # By the four bits of one heading.
DEAD_ENDS = sum(transition(heading, opposite(heading)) for heading in range(4))


class Grid4Transitions:
    """Functions on tile codes. A code has a bit for each heading and each side by which a train can then leave."""

    gDir2dRC = np.array(OFFSETS)

    def __init__(self, transitions: Sequence[int] = ()) -> None:
        self.transitions = transitions

    def get_type(self) -> type:
        return np.uint16

    def get_direction_enum(self) -> type:
        return Grid4TransitionsEnum

    def get_transitions(self, cell_transition: int, orientation: int) -> tuple[int, ...]:
        """Return 1 or 0 for north, east, south and west: whether a train with this heading can leave that way."""
        return EXITS[int(cell_transition) >> 12 - 4 * orientation & 15]

    def get_transition(self, cell_transition: int, orientation: int, direction: int) -> int:
        return self.get_transitions(cell_transition, orientation)[direction]

    def set_transition(
        self, cell_transition: int, orientation: int, direction: int, new_transition: int, remove_deadends: bool = False
    ) -> int:
        """Return the code with one exit of one heading opened or closed."""
        bit = transition(int(orientation), int(direction))
        code = int(cell_transition) & ~bit | bit * bool(new_transition)
        return self.remove_deadends(code) if remove_deadends else code

    def set_transitions(self, cell_transition: int, orientation: int, new_transitions: Sequence[int]) -> int:
        """Return the code with all four exits of one heading replaced."""
        for side, is_open in enumerate(new_transitions):
            cell_transition = self.set_transition(cell_transition, orientation, side, is_open)
        return cell_transition

    def rotate_transition(self, cell_transition: int, rotation: int = 0) -> int:
        """Return the tile turned clockwise by 0, 90, 180 or 270 degrees."""
        turns, ways = int(rotation) // 90, product(range(4), repeat=2)
        return sum(
            transition((a + turns) % 4, (b + turns) % 4) for a, b in ways if int(cell_transition) & transition(a, b)
        )

    @staticmethod
    def has_deadend(cell_transition: int) -> bool:
        return bool(int(cell_transition) & DEAD_ENDS)

    def remove_deadends(self, cell_transition: int) -> int:
        return int(cell_transition) & ~DEAD_ENDS

    @staticmethod
    def get_entry_directions(cell_transition: int) -> list[bool]:
        """Return, for each heading, whether a train can have it on this tile."""
        return [bool(int(cell_transition) >> 12 - 4 * heading & 15) for heading in range(4)]


class RailEnvTransitions(Grid4Transitions):
    """`Grid4Transitions` with Flatland's tiles. `transition_list` has one of each shape, in Flatland's order."""

    transition_list: ClassVar[list[int]] = [0, *(CODES[character] for character in "│┧┼╅╋┰╷┌┐┟")]

    def __init__(self) -> None:
        super().__init__(self.transition_list)
        turned = (self.rotate_transition(code, 90 * turns) for code in self.transitions for turns in range(4))
        self.transitions_all = OrderedSet(turned)

    def is_valid(self, cell_transition: int) -> bool:
        return int(cell_transition) in self.transitions_all

    def print(self, cell_transition: int) -> None:
        rows = (f"{name} {int(cell_transition) >> 12 - 4 * heading & 15:04b}" for heading, name in enumerate("NESW"))
        print("  NESW", *rows, sep="\n")


def _is_among(characters: str) -> "staticmethod[[int], bool]":
    return staticmethod(lambda transition: any(transition == CODES[character] for character in characters))


class RailEnvTransitionsEnum(IntEnum):
    """The code of each of Flatland's tiles, by name."""

    empty = 0
    vertical_straight, horizontal_straight = CODES["│"], CODES["─"]
    diamond_crossing = CODES["┼"]
    simple_switch_north_left = CODES["┧"]
    simple_switch_east_left = CODES["┵"]
    simple_switch_south_left = CODES["┞"]
    simple_switch_west_left = CODES["┮"]
    simple_switch_north_right = CODES["┟"]
    simple_switch_east_right = CODES["┭"]
    simple_switch_south_right = CODES["┦"]
    simple_switch_west_right = CODES["┶"]
    single_slip_SW = CODES["╅"]
    single_slip_NW = CODES["╃"]
    single_slip_NE = CODES["╄"]
    single_slip_SE = CODES["╆"]
    double_slip_NW_SE = CODES["╋"]
    double_slip_NE_SW = CODES["╬"]
    symmetric_switch_from_south = CODES["┰"]
    symmetric_switch_from_west = CODES["┥"]
    symmetric_switch_from_north = CODES["┸"]
    symmetric_switch_from_east = CODES["┝"]
    dead_end_from_south = CODES["╷"]
    dead_end_from_west = CODES["╴"]
    dead_end_from_north = CODES["╵"]
    dead_end_from_east = CODES["╶"]
    right_turn_from_south = CODES["┌"]
    right_turn_from_west = CODES["┐"]
    right_turn_from_north = CODES["┘"]
    right_turn_from_east = CODES["└"]

    is_empty = staticmethod(lambda transition: transition == 0)
    is_straight = _is_among("│─")
    is_turn = _is_among("┌┐┘└")
    is_deadend = _is_among("╷╴╵╶")
    is_one_one = _is_among("│─┌┐┘└╷╴╵╶")
    is_simple_switch = _is_among("┧┵┞┮┟┭┦┶")
    is_symmetric_switch = _is_among("┰┥┸┝")
    is_diamond_crossing = _is_among("┼")
    is_single_slip = _is_among("╅╃╄╆")
    is_double_slip = _is_among("╋╬")
