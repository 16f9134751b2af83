"""The features that a vector observation has only where trains are long."""

from emurail.laws.arrays import Floats, Integers, Record
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import Railways, RailwayView, view_of
from emurail.laws.rail.kernel.records import TrainState, viewpoint
from emurail.laws.rail.kernel.route_setting import is_too_short
from emurail.laws.rail.kernel.tree_observation import FAR, squash

LONG_TRAIN = 500  # The metres that are normalised to a half.


@lean
def observe_lengths(
    railways: Railways, normalised: bool, first: int, handles: Integers, worlds: Integers, out: Floats
) -> None:
    """Write each train's length into `out[world, agent, first]`, where the train is `handles[agent]`.

    On described lines a flag follows for each exit, which is set if the exit leads to no platform that is long enough.
    Those have to be 0 beforehand.
    """
    for world in worlds:
        view = view_of(railways, world)
        for agent, handle in enumerate(handles):
            features = out[world, agent, first:]
            features[0] = 0
            if handle >= len(view.trains) or view.trains[handle].state == TrainState.DONE:
                continue
            train, is_described = view.trains[handle], view.rules[0].is_described
            leg = view.legs[train.leg]
            scaled = squash(leg.train_length, LONG_TRAIN if is_described else FAR)
            features[0] = scaled if normalised else leg.train_length
            if is_described and train.state != TrainState.WAITING:
                block = view.blocks[viewpoint(train)]
                for number in range(block.end_exit - block.first_exit):
                    features[1 + number] = _has_no_room(view, view.exits[block.first_exit + number], leg)


@lean
def _has_no_room(view: RailwayView, place: int, leg: Record) -> bool:
    """Whether a platform is too short for a train or, given a block, all are that its track leads to."""
    if view.blocks[place].is_platform:
        return is_too_short(view.blocks[place], leg)
    last = place + 0
    while not view.blocks[view.places[last].forward].is_platform:
        last = view.places[last].forward + 0
    has_room = False
    for platform in view.exits[view.blocks[last].first_exit : view.blocks[last].end_exit]:
        has_room |= not is_too_short(view.blocks[platform], leg)
    return not has_room
