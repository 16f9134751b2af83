"""The tree observation: from a train along the track to the next switch, and from there along each branch."""

from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import Floats, Integers, Record, Records, record_of
from emurail.laws.jit import lean, subroutine
from emurail.laws.rail.kernel.faults import downtime
from emurail.laws.rail.kernel.occupancy_forecast import cells_of, is_contested, is_target, part_on, ticks_a_cell
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, at, viewpoint

FEATURES = 12
(OWN_TARGET, OTHER_TARGET, OTHER_TRAIN, CONFLICT, UNUSABLE_SWITCH, LENGTH) = range(6)
(TO_TARGET, SAME_WAY, OTHER_WAY, DOWNTIME, LEAST_SPEED, WAITING) = range(6, FEATURES)
OFF_THE_TRACK = -2  # Stands for the place behind an exit that leads nowhere.
FAR, MANY, LONG = 20, 1, 20  # The distance, the count and the downtime that are normalised to a half.

# What a walk needs to know of a place.
WAY = record_of(
    starts=(np.int32, 4),  # The place behind each exit.
    to_unusable=np.float32,  # How far a walk that begins here goes to a switch for other headings only.
    branches=(np.int8, 4),  # Whether each is left, forward, right or back. A lone exit is forward.
    exits=np.int8,  # How many it has.
    forks=np.bool_,  # It is a switch or a dead end, at which a walk ends and others begin.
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
    has_turned=np.bool_,  # The way to it has led out of a dead end, at which a long train changes ends.
)


class TreeInputs(NamedTuple):
    """The arrays from which one world's observations are built at one tick."""

    trains: Records
    bodies: Records
    legs: Records
    calls: Records
    places: Records
    distances: Integers
    ways: Records
    occupancy: Records
    visits: Records
    tick: int
    horizon: int  # For how many ticks visits are predicted.


@lean
def full_size(depth: int) -> int:
    """The number of nodes in a tree of this depth in which every node has four branches."""
    return ((4 << 2 * depth) - 1) // 3


@lean
def build_tree(inputs: TreeInputs, handle: int, depth: int, nodes: Records, root: int) -> int:
    """Write a train's tree into `nodes` from `root` on, level by level.

    Returns the index after its last node, or NOWHERE if it does not fit.
    """
    if root == len(nodes):
        return NOWHERE
    train, node = inputs.trains[handle], at(nodes, root)
    target = at(inputs.legs, train.last_leg)
    to_target, pace = inputs.distances[target.goal], ticks_a_cell(train) if inputs.horizon else 1
    for feature in range(FEATURES):
        node.features[feature] = 0
    node.features[TO_TARGET] = _distance(to_target, viewpoint(train))
    node.features[DOWNTIME], node.features[LEAST_SPEED] = downtime(train, inputs.tick), train.speed / train.unit
    node.parent, node.below, node.slot, node.has_turned = NOWHERE, depth, 0, False
    length = cells_of(train, inputs.legs, inputs.bodies)
    index, end, fork, walked = root, root + 1, viewpoint(train), 0
    while index < end:
        node = at(nodes, index)
        if index > root:
            fork, walked = _walk(inputs, handle, length, pace, target, to_target, node)
        if node.below and fork != NOWHERE:
            way = at(inputs.ways, fork)
            if end + way.exits > len(nodes):
                return NOWHERE
            for number in range(way.exits):
                child = at(nodes, end + number)
                child.start, child.walked, child.parent = way.starts[number], walked, index
                child.branch, child.below = way.branches[number], node.below - 1
                child.slot = node.slot + 1 + child.branch * full_size(child.below)
                child.has_turned = node.has_turned | (way.forks & (way.exits == 1))
            end += way.exits
        index += 1
    return end


@lean
def _distance(distances: Integers, place: int) -> float:
    return np.inf if at(distances, place) == UNREACHABLE else float(at(distances, place))


@lean
def _walk(
    inputs: TreeInputs, handle: int, length: int, pace: int, target: Record, to_target: Integers, node: Record
) -> tuple[int, int]:
    """Fill in a node's features. Returns the place from which its branches go on, if any, and how far that is."""
    features = node.features
    for feature in range(FEATURES):
        features[feature] = np.inf if feature <= TO_TARGET else feature == LEAST_SPEED
    place, distance, loop_start, counted = node.start, node.walked, NOWHERE, NOWHERE
    if place != OFF_THE_TRACK:
        features[UNUSABLE_SWITCH] = distance + at(inputs.ways, place).to_unusable
    predicted_until = (
        inputs.horizon + 1 if inputs.horizon else 0
    )  # No predicted visit is within a tick of a later time.
    while place != OFF_THE_TRACK:
        distance += 1
        on_cell, way = at(inputs.occupancy, place >> 2), at(inputs.ways, place)
        if on_cell.train and on_cell.has_long_train:
            counted = _note_long_train(inputs, handle, length, place, distance, counted, node)
        elif on_cell.train:
            _note_train_met(on_cell, on_cell.place == place, on_cell.downtime, on_cell.speed, distance, features)
            features[SAME_WAY if on_cell.place == place else OTHER_WAY] += 1
        first = distance * pace
        if first <= predicted_until and is_contested(
            on_cell, inputs.visits, inputs.places, handle, place, first, first + length * pace - 1
        ):
            features[CONFLICT], predicted_until = min(features[CONFLICT], distance), 0
        if on_cell.target:
            if is_target(target, inputs.calls, place >> 2):
                features[OWN_TARGET] = features[LENGTH] = distance
                features[TO_TARGET] = 0
                if features[UNUSABLE_SWITCH] >= distance:
                    features[UNUSABLE_SWITCH] = np.inf
                break
            features[OTHER_TARGET] = min(features[OTHER_TARGET], distance)
        if way.forks or place == loop_start:
            features[TO_TARGET] = _distance(to_target, place)
            if place == loop_start:
                break
            features[LENGTH] = distance
            return place, distance
        if way.on_loop and loop_start == NOWHERE:
            loop_start = place
        place = way.starts[0]
    return NOWHERE, distance


@subroutine
def _note_long_train(
    inputs: TreeInputs, handle: int, length: int, place: int, distance: int, counted: int, node: Record
) -> int:
    """Update a node's features for a cell under a long train, which may be the observer.

    A train counts once for each way that it faces. `counted` stands for the last that did, and so does the result.
    """
    on_cell, features = at(inputs.occupancy, place >> 2), node.features
    own = handle + 1 if length > 1 else NOWHERE
    if (on_cell.train == own or on_cell.other_train == own) and not node.has_turned:
        behind = part_on(inputs.trains[handle], inputs.bodies[handle], inputs.places, at(inputs.places, place).resource)
        if behind != NOWHERE and behind + distance <= length:  # Its own tail would not be clear in time.
            features[CONFLICT] = min(features[CONFLICT], distance)
    met = on_cell.other_train if on_cell.train == own else on_cell.train
    if not met or met == own:
        return counted
    train = inputs.trains[met - 1]
    is_along = (on_cell.other_heading if on_cell.train == own else on_cell.place & 3) == place & 3
    _note_train_met(on_cell, is_along, downtime(train, inputs.tick), train.speed / train.unit, distance, features)
    features[SAME_WAY if is_along else OTHER_WAY] += 2 * met + is_along != counted
    return int(2 * met + is_along)


@lean
def _note_train_met(
    on_cell: Record, is_along: bool, broken_for: int, speed: float, distance: int, features: Floats
) -> None:
    """Update a node's features, but for its counts, for a train that its walk has met."""
    features[OTHER_TRAIN] = min(features[OTHER_TRAIN], distance)
    features[DOWNTIME] = max(features[DOWNTIME], broken_for)
    features[LEAST_SPEED] = min(features[LEAST_SPEED], speed + (not is_along))
    features[WAITING] += on_cell.waiting  # As in Flatland, they count only while a train stands on their start.


@lean
def flatten_tree(nodes: Records, count: int, normalised: bool, out: Floats) -> None:
    """Write a tree as a vector, depth first. Missing branches are filled with -1 if normalised, and else with -inf."""
    out[:] = -1 if normalised else -np.inf
    shortest = nodes[0].features[TO_TARGET]
    for index in range(count):
        features, slot = at(nodes, index).features, out[FEATURES * at(nodes, index).slot :]
        if not normalised:
            for feature in range(FEATURES):
                slot[feature] = features[feature]
            continue
        # All are read before any is written, so that the compiler can divide them as vectors.
        own, other, train, conflict, unusable, length, to_target, same, opposed, broken, speed, waiting = features
        if index and shortest < np.inf:  # Far from the target, only the detour would still tell branches apart.
            to_target = max(0, length + to_target - shortest)
        distances = own, other, train, conflict, unusable, length, to_target
        for feature in range(len(distances)):
            slot[feature] = squash(distances[feature], FAR)
        slot[SAME_WAY], slot[OTHER_WAY], slot[WAITING] = (
            squash(same, MANY),
            squash(opposed, MANY),
            squash(waiting, MANY),
        )
        slot[DOWNTIME], slot[LEAST_SPEED] = squash(broken, LONG), speed


@lean
def squash(value: float, half: int) -> np.float32:
    """`value / (value + half)`, which is 1 for infinity."""
    return np.float32(1) - np.float32(half) / (np.float32(value) + np.float32(half))
