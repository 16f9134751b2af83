"""Flatland's helpers for cells, headings and vectors of two numbers."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emurail.errors import EmurailError
from emurail.flatland.compat.actions import Grid4TransitionsEnum
from emurail.flatland.compat.fast_methods import Vector, fast_clip
from emurail.flatland.io.scenario import Cell
from emurail.generator.sparse_track import direction_to
from emurail.laws.rail.model.tiles import OFFSETS, opposite

MOVEMENT_ARRAY = list(OFFSETS)


def get_new_position(position: Cell, movement: int) -> Cell:
    """Return the `(row, column)` next to `position` in the direction `movement`."""
    return position[0] + OFFSETS[movement][0], position[1] + OFFSETS[movement][1]


def get_old_position(position: Cell, movement: int) -> Cell:
    """Return the `(row, column)` from which a move in the direction `movement` leads to `position`."""
    return get_new_position(position, opposite(movement))


def is_neighbor_cell(pos1: Cell, pos2: Cell) -> bool:
    return bool(Vec2dOperations.get_manhattan_distance(pos1, pos2) == 1)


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


def direction_to_point(pos1: Sequence[int], pos2: Sequence[int]) -> Grid4TransitionsEnum:
    """Return the direction that leads most directly from one cell to another."""
    return Grid4TransitionsEnum(direction_to(pos1, pos2))


def coordinate_to_position(depth: int, coords: Sequence[Sequence[int]]) -> list[int]:
    """Convert each `(row, column)` to the index `column * depth + row`, or to -1 if its row is NaN."""
    return [-1 if math.isnan(row) else int(column * depth + row) for row, column in coords]


def position_to_coordinate(depth: int, positions: Iterable[int]) -> tuple[Cell, ...]:
    """Undo `coordinate_to_position`."""
    return tuple((int(index) % depth, int(index) // depth) for index in positions)


def distance_on_rail(pos1: Vector, pos2: Vector, metric: str = "Euclidean") -> Any:
    """Return the "Euclidean" or "Manhattan" distance between two cells. Despite its name, it ignores the track."""
    if metric not in ("Euclidean", "Manhattan"):
        raise EmurailError(f'the metric is "Euclidean" or "Manhattan", not {metric!r}')
    return getattr(Vec2dOperations, f"get_{metric.lower()}_distance")(pos1, pos2)


class Vec2dOperations:
    """Arithmetic on pairs of numbers. Results that are pairs are tuples."""

    @staticmethod
    def is_equal(node_a: Vector, node_b: Vector) -> bool:
        return bool(node_a[0] == node_b[0] and node_a[1] == node_b[1])

    @staticmethod
    def add(node_a: Vector, node_b: Vector) -> Vector:
        return node_a[0] + node_b[0], node_a[1] + node_b[1]

    @staticmethod
    def subtract(node_a: Vector, node_b: Vector) -> Vector:
        return node_a[0] - node_b[0], node_a[1] - node_b[1]

    @staticmethod
    def scale(node: Vector, scale: float) -> Vector:
        return node[0] * scale, node[1] * scale

    @staticmethod
    def make_orthogonal(node: Vector) -> Vector:
        return node[1], -node[0]

    @staticmethod
    def rotate(node: Vector, rot_in_degree: float) -> Vector:
        turned = complex(*node) * np.exp(1j * math.radians(rot_in_degree))
        return turned.real, turned.imag

    @staticmethod
    def get_norm(node: Vector) -> float:
        return math.sqrt(node[0] ** 2 + node[1] ** 2)

    @classmethod
    def normalize(cls, node: Vector) -> Vector:
        return cls.scale(node, 1 / (cls.get_norm(node) or math.inf))

    @classmethod
    def get_euclidean_distance(cls, node_a: Vector, node_b: Vector) -> float:
        return cls.get_norm(cls.subtract(node_a, node_b))

    @classmethod
    def get_manhattan_distance(cls, node_a: Vector, node_b: Vector) -> Any:
        return sum(map(abs, cls.subtract(node_a, node_b)))

    @classmethod
    def get_chebyshev_distance(cls, node_a: Vector, node_b: Vector) -> Any:
        return max(map(abs, cls.subtract(node_a, node_b)))

    @staticmethod
    def round(node: Vector) -> Vector:
        return tuple(int(round(each)) for each in node)  # noqa: RUF046  NumPy's floats round to floats.

    @staticmethod
    def ceil(node: Vector) -> Vector:
        return tuple(map(math.ceil, node))

    @staticmethod
    def floor(node: Vector) -> Vector:
        return tuple(map(math.floor, node))

    @staticmethod
    def bound(node: Vector, min_value: float, max_value: float) -> Vector:
        return fast_clip(node, (min_value, min_value), (max_value, max_value))
