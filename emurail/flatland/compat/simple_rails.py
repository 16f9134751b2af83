"""The small maps that Flatland's tests and tutorials use, drawn after those in flatland-rl 4.3.0 (MIT licence).

Each function returns the rail, its grid, and the hints for `rail_from_grid_transition_map`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emurail.flatland.compat.transition_maps import RailGridTransitionMap
from emurail.flatland.io.scenario import Cell
from emurail.laws.arrays import Integers
from emurail.laws.rail.model.tiles import CODES

SimpleRail = tuple[RailGridTransitionMap, Integers, dict[str, Any]]
NORTH_SPUR, SOUTH_SPUR = ("...╷", "...│", "...│"), ("......│", "......│", "......╵")


def _rail(
    *rows: str, cities: Sequence[Cell] = ((0, 3), (6, 6)), headings: Sequence[int] = (0, 2), width: int = 10
) -> SimpleRail:
    grid = np.array([[CODES.get(character, 0) for character in row.ljust(width)] for row in rows], np.uint16)
    hints = {
        "city_positions": [*cities],
        "train_stations": [[(each, 0)] for each in cities],
        "city_orientations": [*headings],
    }
    return RailGridTransitionMap(width, len(rows), grid=grid), grid, {"agents_hints": hints}


def make_simple_rail() -> SimpleRail:
    """A line with a spur to the north and one to the south."""
    return _rail(*NORTH_SPUR, "╶──┶──┮──╴", *SOUTH_SPUR)


def make_simple_rail2() -> SimpleRail:
    """The same, with the southern switch facing west."""
    return _rail(*NORTH_SPUR, "╶──┶──┭──╴", *SOUTH_SPUR)


def make_disconnected_simple_rail() -> SimpleRail:
    """The same as `make_simple_rail`, with the line cut between the switches."""
    return _rail(*NORTH_SPUR, "╶──┶╴╶┮──╴", *SOUTH_SPUR)


def make_simple_rail_unconnected() -> SimpleRail:
    """The same as `make_simple_rail`, with the northern spur cut off."""
    return _rail("...╷", "...│", "...╵", "╶─────┮──╴", *SOUTH_SPUR)


def make_invalid_simple_rail() -> SimpleRail:
    """The same as `make_simple_rail`, with triangles, which are no tiles of Flatland's, for switches."""
    return _rail(*NORTH_SPUR, "╶──┴──┬──╴", *SOUTH_SPUR)


def make_simple_rail_with_alternatives() -> SimpleRail:
    """A loop with a dead end to the west and one to the south."""
    return _rail("...┌─────┐", "...│.....│", "...│.....│", "╶──┵──┐..│", "......┟──┘", "......│", "......╵")


def make_oval_rail() -> SimpleRail:
    rows = "", ".┌─────┐", ".│.....│", ".│.....│", ".└─────┘", ""
    return _rail(*rows, cities=[(1, 4), (4, 4)], headings=[1, 3], width=9)


def make_diamond_crossing_rail() -> SimpleRail:
    rows = "..╷", "..│", "..│", "╶─┼──────╴", "..│", "..│", "..╵"
    return _rail(*rows, cities=[(1, 2), (4, 2)], headings=[1, 3])
