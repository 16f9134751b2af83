"""What trains observe, as arrays of a fixed shape."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from emurail.envs.backends.base import Bounds, Observer
from emurail.envs.extra_features import ExtraFeatures
from emurail.errors import EmurailError, suggestion
from emurail.laws.arrays import Floats, Integers
from emurail.laws.jit import SpecializedOnFirstCall
from emurail.laws.rail.kernel import line_observation, routed_observation
from emurail.laws.rail.kernel.array_bundles import Railways
from emurail.laws.rail.kernel.observations import CHANNELS, observe_images, observe_trees
from emurail.laws.rail.kernel.tree_observation import FEATURES
from emurail.laws.rail.model.batch import BatchMaps
from emurail.laws.rail.model.tiles import HEADINGS
from emurail.world.clock import HOUR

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
    """Flatland's tree observation as a flat vector: the track ahead of a train, branching at each switch.

    Each node has 12 features and four branches (left, forward, right, back), laid out depth first. Depth 2 has 21
    nodes, and so 252 values. In a world with long trains, passengers or connections, features for those follow.

    Attributes:
        depth: The number of levels below the root, from 0 to 6.
        normalised: Whether values are scaled to lie from -1 to 1. Raw values can be infinite.
        horizon: How many ticks ahead conflicts with other trains are predicted, up to 1,000. 0 predicts none.
    """

    depth: int = 2
    normalised: bool = True
    horizon: int = 30

    def __post_init__(self) -> None:
        _check("the depth of a tree", self.depth, DEEPEST_TREE)
        _check("the horizon of a tree", self.horizon, 1_000)


@dataclass(frozen=True)
class Global:
    """An observation of the whole map as an image, `[row, column, 24]`. `feature_names` names the channels."""


@dataclass(frozen=True)
class Window:
    """An observation with the channels of `Global`, cropped to a square around the train, with north up.

    Attributes:
        radius: How many squares are seen on each side of the train, up to 1,000. The side is `2 * radius + 1`.
    """

    radius: int = 5

    def __post_init__(self) -> None:
        _check("the radius of a window", self.radius, 1_000)


LINE = "line"
NAMED = {"tree": Tree(), "raw-tree": Tree(normalised=False), "global": Global(), "window": Window()}


class RailObserver(Observer):
    """An observer of trains. `handles` are the trains that are the agents."""

    def __init__(self, handles: Integers, threads: int) -> None:
        self._handles, self._threads = handles, threads

    def bind(self, maps: BatchMaps, railways: Railways) -> None:
        """Take up a batch's arrays. That has to be done before observing, and whenever they have been replaced."""
        raise NotImplementedError

    def check_fit(self, maps: BatchMaps, index: int) -> None:
        """Raise `EmurailError` if it could not observe a map that comes later."""


class _VectorObserver(RailObserver):
    """An observer whose observations are vectors: the features `names`, and then any `ExtraFeatures`."""

    def __init__(
        self, maps: BatchMaps, handles: Integers, threads: int, names: tuple[str, ...], normalised: bool
    ) -> None:
        super().__init__(handles, threads)
        self._extras = ExtraFeatures(maps, len(names), normalised, threads)
        self._names, self._highest = (*names, *self._extras.names), 1 if normalised else np.inf
        self.shape = (len(self._names),)

    def check_fit(self, maps: BatchMaps, index: int) -> None:
        self._extras.check_fit(maps, index)

    def bounds(self, agent: int) -> Bounds:
        high = np.full(self.shape, self._highest, np.float32)
        return Bounds(-high, high)

    def names(self, agent: int) -> tuple[str, ...]:
        return self._names


def is_for_trains(observation: object) -> bool:
    """Whether an observation is one that only trains have."""
    is_named = isinstance(observation, str) and _spelt(observation) in (*NAMED, LINE)
    return is_named or isinstance(observation, Tree | Global | Window)


def _spelt(name: str) -> str:
    return name.casefold().replace("_", "-")


def rail_observer(observation: object, maps: BatchMaps, handles: Integers, threads: int) -> RailObserver:
    """Make the observer for an observation's name or description, or raise `EmurailError`."""
    if maps.is_described:
        kind_name = "routed" if maps.is_routed else "described by lines"
        if not (isinstance(observation, str) and observation.casefold() in ("default", LINE)):
            raise EmurailError(
                f'a railway that is {kind_name} has only the observation "{LINE}", and not {observation!r}. '
                "The others need a grid."
            )
        return _LineObserver(maps, handles, threads)
    if observation == LINE:
        raise EmurailError(
            f'the observation "{LINE}" is for railways that are described by lines, and this one is drawn'
        )
    name = "tree" if observation == "default" else observation
    kind = NAMED.get(_spelt(name)) if isinstance(name, str) else name
    if isinstance(kind, Tree):
        return _TreeObserver(kind, maps, handles, threads)
    if isinstance(kind, Global | Window):
        return _ImageObserver(kind, maps, handles, threads)
    raise EmurailError(f"trains have no observation {observation!r}. {suggestion(str(observation), NAMED)}")


def _paths(node: str, depth: int) -> list[str]:
    if not depth:
        return [node]
    return [node, *(path for branch in "LFRB" for path in _paths(f"{node}.{branch}", depth - 1))]


@cache
def _tree_names(depth: int) -> tuple[str, ...]:
    return tuple(f"{node}.{feature}" for node in _paths("tree", depth) for feature in FEATURE_NAMES)


class _TreeObserver(_VectorObserver):
    def __init__(self, tree: Tree, maps: BatchMaps, handles: Integers, threads: int) -> None:
        names = _tree_names(tree.depth)
        super().__init__(maps, handles, threads, names, bool(tree.normalised))
        self._tree, self._nodes, self.cost = tree, len(names) // FEATURES, len(handles) * len(self._names)

    def bind(self, maps: BatchMaps, railways: Railways) -> None:
        tree, self._observe_trees = self._tree, SpecializedOnFirstCall(observe_trees)
        self._arguments = (railways, maps.ways, int(tree.depth), int(tree.horizon), bool(tree.normalised))
        self._workspaces = [maps.observation_scratch(tree.horizon, self._nodes) for _ in range(self._threads)]
        self._extras.bind(railways)

    def observe(self, worlds: Integers, out: Floats, thread: int) -> None:
        worlds = np.ascontiguousarray(worlds, np.int64)
        self._observe_trees(*self._arguments, self._workspaces[thread], self._handles, worlds, out)
        self._extras.observe(self._handles, worlds, out, thread)


class _LineObserver(_VectorObserver):
    def __init__(self, maps: BatchMaps, handles: Integers, threads: int) -> None:
        kind = routed_observation if maps.is_routed else line_observation
        self._observe = routed_observation.observe_operations if maps.is_routed else line_observation.observe_lines
        exits = (f"exit{number}.{feature}" for number in range(maps.most_exits) for feature in kind.EXIT_FEATURES)
        super().__init__(maps, handles, threads, (*kind.OWN_FEATURES, *exits), True)
        self.cost = maps.most_trains * len(self._names)

    def bind(self, maps: BatchMaps, railways: Railways) -> None:
        self._arguments = railways, HOUR / maps.tick_seconds
        is_whole_fleet = np.array_equal(self._handles, range(maps.most_trains))
        self._of_all = None if is_whole_fleet else np.zeros((*railways.trains.shape, *self.shape), np.float32)
        self._extras.bind(railways)

    def observe(self, worlds: Integers, out: Floats, thread: int) -> None:
        self._observe(*self._arguments, worlds, out if self._of_all is None else self._of_all)
        if self._of_all is not None:
            out[worlds] = self._of_all[worlds[:, None], self._handles]
        self._extras.observe(self._handles, np.ascontiguousarray(worlds, np.int64), out, thread)


class _ImageObserver(RailObserver):
    def __init__(self, kind: Global | Window, maps: BatchMaps, handles: Integers, threads: int) -> None:
        super().__init__(handles, threads)
        self._is_window = isinstance(kind, Window)
        sides = (2 * kind.radius + 1,) * 2 if isinstance(kind, Window) else maps.sheets.shape[1:]
        self.shape = (*sides, CHANNELS)
        self.cost = len(handles) * math.prod(self.shape)

    def bind(self, maps: BatchMaps, railways: Railways) -> None:
        if not self._is_window and maps.sheets.shape[1:] != self.shape[:2]:
            raise EmurailError(
                'a later map is larger than the first, so the observation "global" has no room for it. '
                "Generate maps of one size, or use a Window."
            )
        self._arguments = (railways, maps.ways, maps.sheets, maps.squares, maps.codes, self._is_window)
        self._workspaces = [maps.observation_scratch() for _ in range(self._threads)]

    def bounds(self, agent: int) -> Bounds:
        return Bounds(np.full(self.shape, -1, np.float32), np.full(self.shape, LARGEST, np.float32))

    def names(self, agent: int) -> tuple[str, ...]:
        return CHANNEL_NAMES

    def observe(self, worlds: Integers, out: Floats, thread: int) -> None:
        observe_images(*self._arguments, self._workspaces[thread], self._handles, worlds, out)
