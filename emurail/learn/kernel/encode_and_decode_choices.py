"""The kernel's two entry points: encoding the trains' choices, and turning what they choose into moves."""

from emurail.laws.arrays import Flags
from emurail.rail import NOWHERE, Floats, Integers, Move, Record, at, is_on_map, lean, viewpoint

from .choice_points import is_asked, is_at_signal, is_open, list_ways
from .features import describe, describe_world
from .intended_routes import mark_routes, update_route
from .records import ROUTE_LENGTH, WAIT, WAYS, EncoderState, RailInputs, WorldInputs


@lean
def _world_inputs(railways: RailInputs, state: EncoderState, world: int) -> WorldInputs:
    """Select one world's arrays, and fill the shared working memory for it."""
    on, trains = railways.map[world], railways.trains[world]
    for resource in range(len(state.standing)):
        state.standing[resource] = railways.holders[world, resource]
    for handle in range(len(trains)):
        state.onward[handle] = state.routes[world, handle, 1]
    return WorldInputs(
        railways.tick[world],
        railways.limit[world],
        trains,
        railways.traits[on],
        railways.legs[on],
        railways.places[on],
        railways.distances[on],
        state.routes[world],
        state.ways[world],
        state,
    )


@lean
def show_choices(
    railways: RailInputs, state: EncoderState, asked: Flags, features: Floats, masks: Flags, overviews: Floats
) -> None:
    """Fill in `features`, `masks` and `overviews` for every world.

    On entry, `asked[world, train]` marks the trains that the policy controls. On return it marks those with a choice.
    """
    for world in range(len(asked)):
        inputs, is_marked = _world_inputs(railways, state, world), False
        ready = describe_world(inputs.trains, inputs.tick, inputs.limit, overviews[world])
        _follow_trains(inputs)
        for handle in range(len(inputs.trains)):
            asked[world, handle] = asked[world, handle] and is_asked(inputs, handle, ready)
            if asked[world, handle]:
                if not is_marked:
                    mark_routes(inputs)
                    is_marked = True
                asked[world, handle] = list_ways(inputs, handle)
            if asked[world, handle]:
                describe(inputs, handle, features[world, handle])
                for way in range(WAYS):
                    masks[world, handle, 1 + way] = inputs.ways[handle, way].is_open


@lean
def _follow_trains(inputs: WorldInputs) -> None:
    for mark in inputs.state.marks:  # Otherwise a route found now would depend on the previous world's marks.
        mark.routes = 0
    for handle in range(len(inputs.trains)):
        if is_on_map(inputs.trains[handle]):
            update_route(inputs, handle)
            inputs.state.onward[handle] = inputs.routes[handle, 1]


@lean
def make_moves(railways: RailInputs, state: EncoderState, choices: Integers, moves: Integers) -> None:
    """Turn choices into `moves`.

    Trains are admitted one by one, so two never enter a single track from both ends in the same tick.
    """
    for world in range(len(choices)):
        inputs = _world_inputs(railways, state, world)
        for handle in range(len(inputs.trains)):
            train, choice = inputs.trains[handle], choices[world, handle]
            if choice != WAIT and is_open(inputs, handle, inputs.ways[handle, choice - 1].route[0]):
                _let_in(inputs, handle, inputs.ways[handle, choice - 1].route)
            elif not is_on_map(train) or is_at_signal(inputs, handle):
                moves[world, handle] = Move.STOP.value if is_on_map(train) else Move.NOTHING.value
                continue
            moves[world, handle] = move_to(at(inputs.places, viewpoint(train)), inputs.routes[handle, 1])


@lean
def _let_in(inputs: WorldInputs, handle: int, way: Integers) -> None:
    """Make `way` the train's route, and reserve its first place against the trains that are handled later."""
    route, start = inputs.routes[handle], int(is_on_map(inputs.trains[handle]))
    for index in range(start, ROUTE_LENGTH):
        route[index] = way[index - start]
    inputs.state.standing[at(inputs.places, way[0]).resource], inputs.state.onward[handle] = handle, way[1]


@lean
def move_to(here: Record, after: int) -> int:
    if after == here.forward or after == NOWHERE:
        return Move.FORWARD.value
    return Move.LEFT.value if after == here.left else Move.RIGHT.value
