"""Following shortest routes, by a table of distances to a goal."""

import numpy as np

from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.jit import compiled, lean
from emurail.laws.rail.kernel.movement import place_after
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, Move, at, viewpoint

# Which move is taken of several that are equally short.
FORWARD_FIRST = (Move.FORWARD.value, Move.LEFT.value, Move.RIGHT.value)
LEFT_FIRST = (Move.LEFT.value, Move.FORWARD.value, Move.RIGHT.value)  # As Flatland's predictor.


@lean
def best_move(places: Records, distances: Integers, place: int, tie_order: tuple[int, int, int]) -> int:
    """The move from a place that leads nearest to a goal. `distances` is that goal's row of the table."""
    best, least = Move.FORWARD.value, UNREACHABLE + 1
    if not at(places, place).switch:
        return best
    for move in tie_order:
        after = place_after(at(places, place), move)
        if after != NOWHERE and not at(places, after).no_entry and at(distances, after) < least:
            best, least = move, at(distances, after)
    return best


@lean
def next_place(places: Records, distances: Integers, place: int, tie_order: tuple[int, int, int]) -> int:
    """The place after this one on a shortest route. NOWHERE at the goal, and where no route leads to it."""
    here, distance = at(places, place), at(distances, place)
    if distance == 0 or distance == UNREACHABLE:
        return NOWHERE
    return place_after(here, best_move(places, distances, place, tie_order)) if here.switch else int(here.forward)


@lean
def trace_route(
    places: Records, distances: Integers, place: int, tie_order: tuple[int, int, int], out: Integers
) -> int:
    """Write the places of a shortest route into `out`, as far as they fit, and return how many there are.

    The route ends short of the goal if no moves lead there. The distances do not tell that for sure: they count a way
    back out of a switch, which a TILE can have and no move takes.
    """
    length, may_circle = 0, False
    while place != NOWHERE and length < len(out):
        if may_circle and _contains(out[:length], place):
            break
        out[length], length = place, length + 1
        after = next_place(places, distances, place, tie_order)
        may_circle |= after != NOWHERE and distances[after] >= distances[place]
        place = after
    return length


@lean
def _contains(route: Integers, place: int) -> bool:
    found = False
    for each in route:
        found |= each == place
    return found


@lean
def next_reachable_leg(train: Record, legs: Records, distances: Integers) -> int:
    """The leg to a train's next stop that it can still reach, or else to its target."""
    for leg in range(train.leg, train.last_leg):
        if distances[legs[leg].goal, viewpoint(train)] != UNREACHABLE:
            return leg
    return int(train.last_leg)


@lean
def shortest_move(places: Records, distances: Integers, goal: int, place: int) -> int:
    """Return the `Move` that begins a shortest route from `place` to `goal`. Ties go to forward, then to left.

    `places` and `distances` are the panel's arrays. `goal` is a row of `distances`, as given by a leg's `goal`.
    """
    return best_move(places, distances[goal], place, FORWARD_FIRST)


@compiled
def shortest_moves(trains: Records, legs: Records, places: Records, distances: Integers) -> Integers:
    """Each train's next move on a shortest route to its target."""
    moves = np.empty(len(trains), np.int8)
    for handle in range(len(trains)):
        train = trains[handle]
        moves[handle] = shortest_move(places, distances, legs[train.last_leg].goal, viewpoint(train))
    return moves
