"""The tree observation: from a train along the track to the next switch, and from there along each branch."""

from typing import NamedTuple

import numpy as np

from emurail.laws.compiling import lean
from emurail.laws.rail.kernel.breakdowns import downtime
from emurail.laws.rail.kernel.marks import is_contested, is_target, ticks_a_cell
from emurail.laws.rail.kernel.movement import viewpoint
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, Floats, Integers, Record, Records, record_of

FEATURES = 12
(OWN_TARGET, OTHER_TARGET, OTHER_TRAIN, CONFLICT, UNUSABLE_SWITCH, LENGTH) = range(6)
(TO_TARGET, SAME_WAY, OTHER_WAY, DOWNTIME, LEAST_SPEED, WAITING) = range(6, FEATURES)
OFF_THE_TRACK = -2  # In place of the place behind an exit that leads nowhere.
FAR, MANY, LONG = 20, 1, 20  # The distance, the count and the downtime that are normalised to a half.

# What a walk needs to know of a place.
WAY = record_of(
    branches=(np.int32, 4),  # Left, forward, right and back. A lone exit is forward.
    forks=np.bool_,  # It is a switch or a dead end, at which a walk ends and others begin.
    unusable=np.bool_,  # It is a switch for trains with another heading only.
    on_loop=np.bool_,  # A walk would come back to it.
)

NODE = record_of(
    features=(np.float64, FEATURES),
    start=np.int32,  # Where its walk begins.
    walked=np.int32,  # The distance before that.
    parent=np.int32,
    branch=np.int32,
    below=np.int32,  # How many levels may lie below it.
    slot=np.int32,  # Its place in a full tree, depth first.
)


class Scene(NamedTuple):
    """One world at one tick, with its marks made."""

    trains: Records
    legs: Records
    calls: Records
    places: Records
    distances: Integers
    ways: Records
    marks: Records
    visits: Records
    tick: int


@lean
def full_size(depth: int) -> int:
    """The nodes of a tree in which each has four branches."""
    return ((4 << 2 * depth) - 1) // 3


@lean
def grow_tree(scene: Scene, handle: int, depth: int, nodes: Records, root: int) -> int:
    """Write a train's tree into `nodes` from `root` on, level by level. Returns its end, or NOWHERE if it is full."""
    if root == len(nodes):
        return NOWHERE
    train, node = scene.trains[handle], nodes[root]
    for feature in range(FEATURES):
        node.features[feature] = 0
    node.features[TO_TARGET] = _to_target(scene, train, viewpoint(train))
    node.features[DOWNTIME], node.features[LEAST_SPEED] = downtime(train, scene.tick), train.speed / train.unit
    node.parent, node.below, node.slot = NOWHERE, depth, 0
    index, end, fork = root, root + 1, viewpoint(train)
    while index < end:
        node = nodes[index]
        if index > root:
            fork = _walk(scene, handle, node)
        if fork != NOWHERE and node.below:
            for branch in range(4):
                start = scene.ways[fork].branches[branch]
                if start != NOWHERE:
                    if end == len(nodes):
                        return NOWHERE
                    child = nodes[end]
                    child.start, child.walked, child.parent, child.branch = start, node.features[LENGTH], index, branch
                    child.below, child.slot = node.below - 1, node.slot + 1 + branch * full_size(node.below - 1)
                    end += 1
        index += 1
    return end


@lean
def _to_target(scene: Scene, train: Record, place: int) -> float:
    distance = scene.distances[scene.legs[train.last_leg].goal, place]
    return np.inf if distance == UNREACHABLE else float(distance)


@lean
def _walk(scene: Scene, handle: int, node: Record) -> int:
    """Fill in a node's features. Returns the place from which its branches go on, if any."""
    train, features = scene.trains[handle], node.features
    for feature in range(FEATURES):
        features[feature] = np.inf if feature <= TO_TARGET else feature == LEAST_SPEED
    place, distance, loop_start = node.start, node.walked, NOWHERE
    while place != OFF_THE_TRACK:
        distance += 1
        mark, way = scene.marks[place >> 2], scene.ways[place]
        if mark.train:
            _meet(scene.trains[mark.train - 1], place, distance, scene.tick, features)
            features[WAITING] += mark.waiting  # As in Flatland, they count only while a train stands on their start.
        if mark.visit and features[CONFLICT] == np.inf:
            pace = ticks_a_cell(train)
            first = distance * pace
            if is_contested(scene.visits, mark.visit, scene.places, handle, place, first, first + pace - 1):
                features[CONFLICT] = distance
        if mark.target:
            if is_target(scene.legs[train.last_leg], scene.calls, place >> 2):
                features[OWN_TARGET] = features[LENGTH] = distance
                features[TO_TARGET] = 0
                return NOWHERE
            features[OTHER_TARGET] = min(features[OTHER_TARGET], distance)
        if way.forks or place == loop_start:
            features[TO_TARGET] = _to_target(scene, train, place)
            if place == loop_start:
                return NOWHERE
            features[LENGTH] = distance
            return int(place)
        if way.unusable:
            features[UNUSABLE_SWITCH] = min(features[UNUSABLE_SWITCH], distance)
        if way.on_loop and loop_start == NOWHERE:
            loop_start = place
        place = way.branches[1]
    return NOWHERE


@lean
def _meet(other: Record, place: int, distance: int, tick: int, features: Floats) -> None:
    features[OTHER_TRAIN] = min(features[OTHER_TRAIN], distance)
    features[DOWNTIME] = max(features[DOWNTIME], downtime(other, tick))
    if other.place == place:
        features[SAME_WAY] += 1
        features[LEAST_SPEED] = min(features[LEAST_SPEED], other.speed / other.unit)
    else:
        features[OTHER_WAY] += 1


@lean
def flatten_tree(nodes: Records, count: int, normalised: bool, out: Floats) -> None:
    """Each node in its slot. The slots of branches that are not there are -1 if normalised, and else -inf."""
    out[:] = -1 if normalised else -np.inf
    shortest = nodes[0].features[TO_TARGET]
    for index in range(count):
        features, first = nodes[index].features, FEATURES * nodes[index].slot
        if not normalised:
            for feature in range(FEATURES):
                out[first + feature] = features[feature]
            continue
        for feature in range(FEATURES):
            half = FAR if feature <= TO_TARGET else LONG if feature == DOWNTIME else MANY
            out[first + feature] = squash(features[feature], half)
        out[first + LEAST_SPEED] = features[LEAST_SPEED]
        if index and shortest < np.inf:  # Far from the target, only the detour would still tell branches apart.
            out[first + TO_TARGET] = squash(max(0, features[LENGTH] + features[TO_TARGET] - shortest), FAR)


@lean
def squash(value: float, half: int) -> np.float32:
    """`value / (value + half)`, which is 1 for infinity."""
    return np.float32(1) - np.float32(half) / (np.float32(value) + np.float32(half))
