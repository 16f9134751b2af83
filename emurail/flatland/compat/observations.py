"""Flatland's observation builders and its predictor, over the compiled observations."""

import inspect
import math
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emurail.errors import EmurailError
from emurail.flatland.compat.actions import RailEnvActions
from emurail.flatland.compat.episode import Episode
from emurail.laws.rail.kernel import observations
from emurail.laws.rail.kernel.occupancy_forecast import predict
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.kernel.routes import FORWARD_FIRST
from emurail.laws.rail.kernel.tree_observation import NODE
from emurail.laws.rail.model.batch import BatchMaps

Array = NDArray[np.float64]

BRANCHES = "LFRB"
NO_BRANCHES = dict.fromkeys(BRANCHES, -math.inf)
MOST_NODES = 2**22  # In the trees of all trains together.


class _Builder:
    env: Any = None

    def __class_getitem__(cls, types: object) -> type:
        return cls

    def set_env(self, env: Any) -> None:
        self.env = env

    def reset(self, env: Any = None) -> None:
        self.env = self.env if env is None else env


def attach(builder: Any, env: Any) -> None:
    """Give a builder its environment and reset it.

    Before Flatland 4.3, `set_env` did the first, and `reset` took no argument.
    """
    if hasattr(builder, "set_env"):
        builder.set_env(env)
    if inspect.signature(builder.reset).parameters:
        builder.reset(env)
    else:
        builder.reset()


class ObservationBuilder(_Builder):
    """The base class of observation builders. Override `get`, and optionally `get_many` and `reset`.

    The environment is `self.env`.
    """

    def get_many(self, handles: Sequence[int] | None = None) -> dict[int, Any]:
        """Return the observations of these trains, by handle."""
        return {handle: self.get(handle) for handle in handles or ()}

    def get(self, handle: int = 0) -> Any:
        """Return one train's observation."""
        raise NotImplementedError(f"{type(self).__name__} has no get method")

    def _get_one_hot_for_agent_direction(self, agent: Any) -> Array:
        return np.array(np.eye(4)[agent.direction])


class DummyObservationBuilder(ObservationBuilder):
    """An observation builder that gives `True` for every train, for when observations are not needed."""

    def get_many(self, handles: Sequence[int] | None = None) -> dict[int, Any]:
        is_plain = type(self).get is DummyObservationBuilder.get
        return dict.fromkeys(handles or (), True) if is_plain else super().get_many(handles)

    def get(self, handle: int = 0) -> bool:
        return True


class FullEnvObservation(ObservationBuilder):
    """An observation builder that gives every train the environment itself, for policies that look at all of it."""

    def get(self, handle: int = 0) -> Any:
        return self.env


class PredictionBuilder(_Builder):
    """The base class of predictors, which forecast the trains' positions for `max_depth` steps."""

    def __init__(self, max_depth: int = 20) -> None:
        self.max_depth = max_depth


class ShortestPathPredictorForRailEnv(PredictionBuilder):
    """A predictor that assumes that each train follows its shortest path."""

    def get(self, handle: int | None = None) -> dict[int, Array]:
        """Return, by handle, an array with a row `[step, row, column, heading, action]` for now and each step ahead."""
        arrays = _episode(self).rail_arrays
        ahead = np.empty((len(arrays.trains), self.max_depth + 1, 2), np.int64)
        predict(arrays.trains, arrays.legs, arrays.calls, arrays.network.places, arrays.distances, ahead)
        rows = np.empty((*ahead.shape[:2], 5))
        rows[..., 0], rows[..., 1:3] = np.arange(self.max_depth + 1), arrays.track.squares[ahead[..., 0] // 4]
        rows[..., 3], rows[..., 4] = ahead[..., 0] % 4, ahead[..., 1] * RailEnvActions.STOP_MOVING.value
        return {handle: rows[handle]} if handle else dict(enumerate(rows))  # As in Flatland, 0 stands for all.


class DummyPredictorForRailEnv(PredictionBuilder):
    """A predictor that has each train on the map go forward where it can, and otherwise left or right."""

    def get(self, handle: int | None = None) -> dict[int, Array]:
        """Return rows as `ShortestPathPredictorForRailEnv.get` does."""
        agents = [self.env.agents[handle]] if handle else self.env.agents
        return {agent.handle: self._rows(agent) for agent in agents if agent.state.is_on_map_state()}

    def _rows(self, agent: Any) -> Array:
        here, rows = agent.current_configuration, [(0, *agent.position, agent.direction, 0)]
        for step in range(1, self.max_depth + 1):
            moves = ((move, self.env.rail.apply_action_independent(move, here)) for move in FORWARD_FIRST)
            possible = ((move, result[0]) for move, result in moves if result and here[0] != agent.target)
            action, here = next(possible, (RailEnvActions.STOP_MOVING, here))
            rows.append((step, *here[0], here[1], action))
        return np.array(rows, float)


def _episode(builder: _Builder) -> Episode:
    if not isinstance(episode := getattr(builder.env, "episode", None), Episode):
        raise EmurailError(f"this {type(builder).__name__} has no RailEnv of emurail's. Call its reset(env) first.")
    if episode.has_edits:
        builder.env.apply_edits()
    return episode


class GlobalObsForRailEnv(ObservationBuilder):
    """An observation of the whole map, as three arrays `[row, column, channel]`.

    They hold the track (16 channels), the trains (5 channels) and the targets (2 channels).
    """

    def reset(self, env: Any = None) -> None:
        super().reset(env)
        self._allocate(_episode(self))

    def _allocate(self, episode: Episode) -> None:
        bits = np.arange(observations.RAIL_CHANNELS)[::-1]
        self.rail_obs: Array = (self.env.rail.grid[..., None] >> bits & 1).astype(float)
        self._maps, self._scratch = episode.maps, episode.maps.observation_scratch()

    def get(self, handle: int = 0) -> tuple[Array, Array, Array]:
        if (episode := _episode(self)).maps is not self._maps:
            self._allocate(episode)
        trains, targets = (np.zeros((*self.rail_obs.shape[:2], channels)) for channels in (5, 2))
        trains[..., : observations.WAITING] = -1
        handle = range(len(episode.places))[handle]
        observations.paint_map(
            episode.railways, episode.maps.ways, episode.maps.squares, self._scratch, handle, trains, targets
        )
        return self.rail_obs, trains, targets


class Node(NamedTuple):
    """A node of a tree observation: Flatland's 12 features of one stretch of track, and its children.

    `childs` maps "L", "F", "R" and "B" to a node, or to `-inf` where there is no branch. It is empty at the last level.
    """

    dist_own_target_encountered: float
    dist_other_target_encountered: float
    dist_other_agent_encountered: float
    dist_potential_conflict: float
    dist_unusable_switch: float
    dist_to_next_branch: float
    dist_min_to_target: float
    num_agents_same_direction: float
    num_agents_opposite_direction: float
    num_agents_malfunctioning: float
    speed_min_fractional: float
    num_agents_ready_to_depart: float
    childs: dict[str, Any]


class TreeObsForRailEnv(ObservationBuilder):
    """An observation of the routes ahead of a train, as a tree of `Node`s with `max_depth` levels below the root.

    Flatland 4.3.0's tree never finds a conflict, and by default neither does this one. With `mend_conflicts=True`,
    conflicts are predicted as far ahead as the predictor looks. A tree with a predictor warns unless `mend_conflicts`
    is given.
    """

    tree_explored_actions_char: ClassVar[list[str]] = list(BRANCHES)
    _maps: BatchMaps | None = None  # Those that the scratch arrays were made for.
    _trees: list[Node]
    observation_dim = 11  # As Flatland has it, though a node has 12 features.

    def __init__(self, max_depth: int, predictor: Any = None, mend_conflicts: bool | None = None) -> None:
        if not (isinstance(max_depth, int | np.integer) and 0 <= max_depth <= 30):
            raise EmurailError(f"max_depth must be a whole number from 0 to 30, not {max_depth!r}")
        if mend_conflicts and type(predictor) is not ShortestPathPredictorForRailEnv:
            raise EmurailError("mend_conflicts needs predictor=ShortestPathPredictorForRailEnv(steps)")
        if mend_conflicts is None and predictor is not None:
            warnings.warn(
                "As in flatland-rl 4.3.0, this tree finds no conflicts, so its predictor has no effect. Give "
                "TreeObsForRailEnv mend_conflicts=True to have them foreseen, or mend_conflicts=False to keep "
                "Flatland's values without this warning.",
                stacklevel=2,
            )
        self.max_depth, self.predictor = int(max_depth), predictor
        self._horizon = int(predictor.max_depth) if mend_conflicts else 0

    def reset(self, env: Any = None) -> None:
        super().reset(env)
        if self.predictor:
            attach(self.predictor, self.env)

    def __getattr__(self, name: str) -> Any:
        is_inner = name.startswith(("location_has_", "predicted_", "_explore_branch", "max_prediction_depth"))
        hint = ". The tree is compiled: use env.agent_positions and the predictor in a builder of your own." * is_inner
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}{hint}")

    def get_many(self, handles: Sequence[int] | None = None) -> dict[int, Any]:
        if type(self).get is not TreeObsForRailEnv.get:
            return super().get_many(handles)
        trees = self._current_trees()
        return {handle: trees[handle] for handle in handles or ()}

    def get(self, handle: int = 0) -> Any:
        return self._current_trees()[handle]

    def _current_trees(self) -> list[Node]:
        if (episode := _episode(self)).maps is not self._maps:
            self._maps, self._version = episode.maps, -1
            self._scratch = episode.maps.observation_scratch(self._horizon, 8 * len(episode.places) + 1)
        if self._version != episode.version:
            self._version, self._trees = episode.version, _trees(self._build_nodes(episode))
        return self._trees

    def _build_nodes(self, episode: Episode) -> NDArray[Any]:
        arguments = (episode.railways, episode.maps.ways, self.max_depth, self._horizon, self.env.lingering)
        while (count := observations.build_all_trees(*arguments, self._scratch)) == NOWHERE:
            if len(self._scratch.nodes) >= MOST_NODES:
                raise EmurailError(f"trees of depth {self.max_depth} have more than {MOST_NODES:,} nodes on this map")
            self._scratch = self._scratch._replace(nodes=np.zeros(2 * len(self._scratch.nodes), NODE))
        return self._scratch.nodes[:count]

    def util_print_obs_subtree(self, tree: Node, label: str = "root", indent: str = "") -> None:
        print(f"{indent}Direction {label}:", ", ".join(map(str, tree[:-1])) if isinstance(tree, Node) else tree)
        if isinstance(tree, Node):
            for branch, child in tree.childs.items():
                self.util_print_obs_subtree(child, branch, indent + "\t")


def _trees(nodes: NDArray[Any]) -> list[Node]:
    """Link the kernel's nodes, in which parents come first, into trees. Return the roots."""
    childs: list[dict[str, Any]] = [NO_BRANCHES.copy() if below else {} for below in nodes["below"].tolist()]
    made = map(tuple.__new__, [Node] * len(nodes), zip(*nodes["features"].T.tolist(), childs, strict=True))
    roots = []
    for node, parent, branch in zip(made, nodes["parent"].tolist(), nodes["branch"].tolist(), strict=True):
        if parent == NOWHERE:
            roots.append(node)
        else:
            childs[parent][BRANCHES[branch]] = node
    return roots


def builder_like(builder: Any) -> ObservationBuilder | None:
    """Return a new builder equivalent to a tree or global builder, Flatland's or emurail's.

    Return None for any other.
    """
    if type(builder).__name__ == TreeObsForRailEnv.__name__:
        predictor = builder.predictor and ShortestPathPredictorForRailEnv(builder.predictor.max_depth)
        mend_conflicts = bool(builder._horizon) if isinstance(builder, TreeObsForRailEnv) else None
        return TreeObsForRailEnv(builder.max_depth, predictor, mend_conflicts)
    return GlobalObsForRailEnv() if type(builder).__name__ == GlobalObsForRailEnv.__name__ else None
