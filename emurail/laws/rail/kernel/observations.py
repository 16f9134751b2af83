"""Observations for the worlds of a batch: trees, images of the map, and masks of the available actions."""

from typing import NamedTuple

from emurail.laws.arrays import Flags, Floats, Integers, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import Railways, RailwayView, view_of
from emurail.laws.rail.kernel.bodies import reversed_head, turns_back
from emurail.laws.rail.kernel.faults import downtime
from emurail.laws.rail.kernel.occupancy_forecast import is_target, note_occupancy, part_on, predict_visits
from emurail.laws.rail.kernel.records import NOWHERE, REVERSE, UNREACHABLE, Move, TrainState, is_on_map, viewpoint
from emurail.laws.rail.kernel.reversing import Reversal, check_reversal
from emurail.laws.rail.kernel.tree_observation import TreeInputs, build_tree, flatten_tree

RAIL_CHANNELS = 16  # The bits of a tile's code, the highest first. These follow them:
(OWN_HEADING, OTHER_HEADING, DOWNTIME, SPEED, WAITING, OWN_TARGET, ANY_TARGET, TO_TARGET) = range(8)
CHANNELS = RAIL_CHANNELS + 8


class ObservationScratch(NamedTuple):
    """Scratch arrays with which one thread builds observations."""

    occupancy: Records
    visits: Records
    nodes: Records


@lean
def tree_inputs_of(
    railways: Railways, ways: Records, world: int, horizon: int, lingering: bool, scratch: ObservationScratch
) -> TreeInputs:
    """Gather the inputs of one world's trees: its arrays, its occupancy, and routes for `horizon` ticks ahead."""
    episode = railways.episodes[world]
    trains, calls, map_index = railways.trains[world, : episode.trains], railways.calls[world], episode.map
    legs, places, distances = railways.legs[map_index], railways.places[map_index], railways.distances[map_index]
    bodies = railways.bodies[world]
    note_occupancy(trains, bodies, legs, calls, episode.tick, lingering, scratch.occupancy[: episode.cells])
    if horizon:
        predict_visits(trains, bodies, legs, places, distances, horizon, scratch.occupancy, scratch.visits)
    return TreeInputs(
        trains,
        bodies,
        legs,
        calls,
        places,
        distances,
        ways[map_index],
        scratch.occupancy,
        scratch.visits,
        episode.tick,
        horizon,
    )


@lean
def observe_trees(
    railways: Railways,
    ways: Records,
    depth: int,
    horizon: int,
    normalised: bool,
    scratch: ObservationScratch,
    handles: Integers,
    worlds: Integers,
    out: Floats,
) -> None:
    """Write the flattened tree observation of the train `handles[agent]` into `out[world, agent]`."""
    for world in worlds:
        inputs = tree_inputs_of(railways, ways, world, horizon, False, scratch)
        for agent, handle in enumerate(handles):
            count = build_tree(inputs, handle, depth, scratch.nodes, 0) if handle < len(inputs.trains) else 0
            flatten_tree(scratch.nodes, count, normalised, out[world, agent])


@lean
def build_all_trees(
    railways: Railways, ways: Records, depth: int, horizon: int, lingering: bool, scratch: ObservationScratch
) -> int:
    """Write the first world's trees into `scratch.nodes`. Returns the node count, or NOWHERE if they do not fit."""
    inputs, end = tree_inputs_of(railways, ways, 0, horizon, lingering, scratch), 0
    for handle in range(len(inputs.trains)):
        if end != NOWHERE:
            end = build_tree(inputs, handle, depth, scratch.nodes, end)
    return end


@lean
def _paint_cell(inputs: TreeInputs, handle: int, cell: int, out: Floats, targets: Floats) -> None:
    """Write one cell's train channels and its two target channels. The first four must hold -1 beforehand."""
    train, on_cell = inputs.trains[handle], inputs.occupancy[cell]
    if on_cell.other_train:
        out[OWN_HEADING if on_cell.other_train == handle + 1 else OTHER_HEADING] = on_cell.other_heading
    if viewpoint(train) >> 2 == cell:
        out[OWN_HEADING] = viewpoint(train) & 3
    if on_cell.train:
        out[OWN_HEADING if on_cell.train == handle + 1 else OTHER_HEADING] = on_cell.place & 3
        out[DOWNTIME], out[SPEED] = on_cell.downtime, on_cell.speed
    out[WAITING] = on_cell.waiting
    targets[0], targets[1] = (
        on_cell.target and is_target(inputs.legs[train.last_leg], inputs.calls, cell),
        on_cell.awaited,
    )


@lean
def paint_map(
    railways: Railways,
    ways: Records,
    squares: Integers,
    scratch: ObservationScratch,
    handle: int,
    trains: Floats,
    targets: Floats,
) -> None:
    """Write one train's global observation of the first world, in Flatland's layout."""
    inputs = tree_inputs_of(railways, ways, 0, 0, False, scratch)
    for cell in range(squares.shape[1]):
        row, column = squares[0, cell, 0], squares[0, cell, 1]
        _paint_cell(inputs, handle, cell, trains[row, column], targets[row, column])


@lean
def _paint_square(inputs: TreeInputs, handle: int, cell: int, codes: Integers, out: Floats) -> None:
    code, more = 0 if cell == NOWHERE else codes[cell], out[RAIL_CHANNELS:]
    for bit in range(RAIL_CHANNELS):
        out[bit] = code >> RAIL_CHANNELS - 1 - bit & 1
    for channel in range(len(more)):
        more[channel] = -1 if channel <= SPEED or channel == TO_TARGET else 0
    if cell != NOWHERE:
        _paint_cell(inputs, handle, cell, more, more[OWN_TARGET:])
        distances, least = inputs.distances[inputs.legs[inputs.trains[handle].last_leg].goal], UNREACHABLE
        for place in range(4 * cell, 4 * cell + 4):
            least = min(least, distances[place])
        more[TO_TARGET] = -1 if least == UNREACHABLE else least


@lean
def observe_images(
    railways: Railways,
    ways: Records,
    sheets: Integers,
    squares: Integers,
    codes: Integers,
    centred: bool,
    scratch: ObservationScratch,
    handles: Integers,
    worlds: Integers,
    out: Floats,
) -> None:
    """Write `out[world, agent, row, column, channel]`: the map from its corner, or `centred` on the agent's train."""
    rows, columns = out.shape[2:4]
    for world in worlds:
        inputs, map_index = tree_inputs_of(railways, ways, world, 0, False, scratch), railways.episodes[world].map
        for agent, handle in enumerate(handles):
            is_there, top, left = handle < len(inputs.trains), 0, 0
            if centred and is_there:
                middle = squares[map_index, viewpoint(inputs.trains[handle]) >> 2]
                top, left = middle[0] - rows // 2, middle[1] - columns // 2
            for row in range(top, top + rows):
                for column in range(left, left + columns):
                    on_sheet = is_there and 0 <= row < sheets.shape[1] and 0 <= column < sheets.shape[2]
                    cell = sheets[map_index, row, column] if on_sheet else NOWHERE
                    _paint_square(inputs, handle, cell, codes[map_index], out[world, agent, row - top, column - left])


@lean
def _is_own_body(view: RailwayView, handle: int, place: int) -> bool:
    """Whether a train's own body keeps it from a place next to its head. At a dead end it changes ends instead."""
    if place == NOWHERE or (turns_back(view, handle, place) and reversed_head(view, handle) != NOWHERE):
        return False
    return part_on(view.trains[handle], view.bodies[handle], view.places, view.places[place].resource) > 0


@lean
def open_moves(railways: Railways, out: Flags) -> None:
    """Write the action mask `out[world, handle, move]`: doing nothing, and each move that would have an effect."""
    for world in range(len(out)):
        episode = railways.episodes[world]
        for handle in range(out.shape[1]):
            train, moves = railways.trains[world, handle], out[world, handle]
            moves[:] = False
            moves[Move.NOTHING.value] = True
            is_due = episode.tick + 1 >= train.departure or train.state != TrainState.MALFUNCTION_OFF_MAP
            is_out = handle < episode.trains and TrainState.WAITING < train.state < TrainState.DONE
            if is_out and is_due and episode.tick + 1 >= train.held_until and not downtime(train, episode.tick):
                here = railways.places[episode.map, viewpoint(train)]
                moves[Move.FORWARD.value] = here.forward != NOWHERE
                moves[Move.LEFT.value] = here.left != NOWHERE and here.left != here.forward
                moves[Move.RIGHT.value] = here.right != NOWHERE and here.right != here.forward
                moves[Move.STOP.value] = is_on_map(train)
                if railways.bodies.shape[1] and railways.bodies[world, handle].count:
                    view = view_of(railways, world)
                    moves[Move.FORWARD.value] &= not _is_own_body(view, handle, here.forward)
                    moves[Move.LEFT.value] &= not _is_own_body(view, handle, here.left)
                    moves[Move.RIGHT.value] &= not _is_own_body(view, handle, here.right)
                if check_reversal(view_of(railways, world), handle, episode.tick + 1) == Reversal.POSSIBLE:
                    moves[REVERSE] = True
