"""What trains observe, as arrays of a fixed shape."""

import math
from dataclasses import dataclass

import numpy as np

from emurail.envs.backends.base import Bounds, Observer
from emurail.errors import EmurailError, suggestion
from emurail.laws.arrays import Floats, Integers
from emurail.laws.rail.kernel.observations import CHANNELS, observe_images, observe_trees
from emurail.laws.rail.kernel.state import Railways
from emurail.laws.rail.kernel.tree_observation import FEATURES
from emurail.laws.rail.model.batch import BatchMaps
from emurail.laws.rail.model.tiles import HEADINGS

DEEPEST_TREE = 6
LARGEST = float(np.finfo(np.float32).max)
FEATURE_NAMES = (
    *("own_target", "other_target", "other_train", "conflict", "unusable_switch", "length", "to_target"),
    *("same_way", "other_way", "downtime", "least_speed", "waiting"),
)
CHANNEL_NAMES = (
    *(f"{heading}_to_{side}" for heading in HEADINGS for side in HEADINGS),
    *("own_heading", "other_heading", "downtime", "speed", "waiting", "own_target", "any_target", "to_target"),
)


def _check(name: str, value: object, most: int) -> None:
    if not (isinstance(value, int | np.integer) and 0 <= value <= most):
        raise EmurailError(f"{name} must be a whole number from 0 to {most:,}, not {value!r}")


@dataclass(frozen=True)
class Tree:
    """Flatland's tree, flat. Conflicts are foreseen `horizon` ticks ahead; with 0, not at all."""

    depth: int = 2
    normalised: bool = True
    horizon: int = 30

    def __post_init__(self) -> None:
        _check("the depth of a tree", self.depth, DEEPEST_TREE)
        _check("the horizon of a tree", self.horizon, 1_000)


@dataclass(frozen=True)
class Global:
    """The whole map, as channels."""


@dataclass(frozen=True)
class Window:
    """The same channels, within so many squares of the train."""

    radius: int = 5

    def __post_init__(self) -> None:
        _check("the radius of a window", self.radius, 1_000)


NAMED = {"tree": Tree(), "raw-tree": Tree(normalised=False), "global": Global(), "window": Window()}


def rail_observer(observation: object, maps: BatchMaps, railways: Railways, threads: int) -> Observer:
    name = "tree" if observation == "default" else observation
    kind = NAMED.get(name.casefold().replace("_", "-")) if isinstance(name, str) else name
    if isinstance(kind, Tree):
        return _Trees(kind, maps, railways, threads)
    if isinstance(kind, Global | Window):
        return _Pictures(kind, maps, railways, threads)
    raise EmurailError(f"trains have no observation {observation!r}. {suggestion(str(observation), NAMED)}")


def _paths(node: str, depth: int) -> list[str]:
    return [node, *(path for branch in "LFRB" if depth for path in _paths(f"{node}.{branch}", depth - 1))]


class _Trees(Observer):
    def __init__(self, tree: Tree, maps: BatchMaps, railways: Railways, threads: int) -> None:
        nodes = len(_paths("tree", tree.depth))
        self.shape = (nodes * FEATURES,)
        self._tree, self.cost = tree, maps.most_trains * nodes * FEATURES
        self._arguments = (railways, maps.ways, int(tree.depth), int(tree.horizon), bool(tree.normalised))
        self._desks = [maps.desk(tree.horizon, nodes) for _ in range(threads)]

    def bounds(self, agent: int) -> Bounds:
        high = np.full(self.shape, 1 if self._tree.normalised else np.inf, np.float32)
        return Bounds(-high, high)

    def names(self, agent: int) -> tuple[str, ...]:
        return tuple(f"{node}.{feature}" for node in _paths("tree", self._tree.depth) for feature in FEATURE_NAMES)

    def see(self, worlds: Integers, out: Floats, thread: int) -> None:
        observe_trees(*self._arguments, self._desks[thread], worlds, out)


class _Pictures(Observer):
    def __init__(self, kind: Global | Window, maps: BatchMaps, railways: Railways, threads: int) -> None:
        sides = (2 * kind.radius + 1,) * 2 if isinstance(kind, Window) else maps.sheets.shape[1:]
        self.shape = (*sides, CHANNELS)
        self.cost = maps.most_trains * math.prod(self.shape)
        self._arguments = (railways, maps.ways, maps.sheets, maps.squares, maps.codes, isinstance(kind, Window))
        self._desks = [maps.desk() for _ in range(threads)]

    def bounds(self, agent: int) -> Bounds:
        return Bounds(np.full(self.shape, -1, np.float32), np.full(self.shape, LARGEST, np.float32))

    def names(self, agent: int) -> tuple[str, ...]:
        return CHANNEL_NAMES

    def see(self, worlds: Integers, out: Floats, thread: int) -> None:
        observe_images(*self._arguments, self._desks[thread], worlds, out)
