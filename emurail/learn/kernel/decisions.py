"""The two halves of a tick: showing trains their choices, and turning what they choose into moves."""

from emurail.laws.arrays import Flags
from emurail.rail import NOWHERE, Floats, Integers, Move, Record, at, is_on_map, lean, viewpoint

from .choice_points import is_asked, is_at_signal, is_open, list_ways
from .features import describe, survey
from .records import VIEW, WAIT, WAYS, EncoderState, RailInputs, WorldInputs
from .routes import keep_up, mark_routes


@lean
def _scene_of(lines: RailInputs, desk: EncoderState, world: int) -> WorldInputs:
    on, trains = lines.map[world], lines.trains[world]
    for resource in range(len(desk.standing)):
        desk.standing[resource] = lines.holders[world, resource]
    for handle in range(len(trains)):
        desk.onward[handle] = desk.routes[world, handle, 1]
    return WorldInputs(
        lines.tick[world],
        lines.limit[world],
        trains,
        lines.spots[on],
        lines.legs[on],
        lines.places[on],
        lines.distances[on],
        desk.routes[world],
        desk.ways[world],
        desk,
    )


@lean
def show_choices(
    lines: RailInputs, desk: EncoderState, asked: Flags, features: Floats, masks: Flags, overviews: Floats
) -> None:
    """`asked[world, train]` comes with the trains that obey, and is left with those that have a choice."""
    for world in range(len(asked)):
        scene, is_marked = _scene_of(lines, desk, world), False
        ready = survey(scene, overviews[world])
        _follow_trains(scene)
        for handle in range(len(scene.trains)):
            asked[world, handle] = asked[world, handle] and is_asked(scene, handle, ready)
            if asked[world, handle]:
                if not is_marked:
                    mark_routes(scene)
                    is_marked = True
                asked[world, handle] = list_ways(scene, handle)
            if asked[world, handle]:
                describe(scene, handle, features[world, handle])
                for way in range(WAYS):
                    masks[world, handle, 1 + way] = scene.ways[handle, way].is_open


@lean
def _follow_trains(scene: WorldInputs) -> None:
    for mark in scene.desk.marks:  # Or a route that is found now would depend on the world before this one.
        mark.routes = 0
    for handle in range(len(scene.trains)):
        if is_on_map(scene.trains[handle]):
            keep_up(scene, handle)
            scene.desk.onward[handle] = scene.routes[handle, 1]


@lean
def make_moves(lines: RailInputs, desk: EncoderState, choices: Integers, moves: Integers) -> None:
    """Trains are let in one by one, so two never enter a single track from both ends in the same tick."""
    for world in range(len(choices)):
        scene = _scene_of(lines, desk, world)
        for handle in range(len(scene.trains)):
            train, choice = scene.trains[handle], choices[world, handle]
            if choice != WAIT and is_open(scene, handle, scene.ways[handle, choice - 1].route[0]):
                _let_in(scene, handle, scene.ways[handle, choice - 1].route)
            elif not is_on_map(train) or is_at_signal(scene, handle):
                moves[world, handle] = Move.STOP.value if is_on_map(train) else Move.NOTHING.value
                continue
            moves[world, handle] = _move_to(at(scene.places, viewpoint(train)), scene.routes[handle, 1])


@lean
def _let_in(scene: WorldInputs, handle: int, way: Integers) -> None:
    route, start = scene.routes[handle], int(is_on_map(scene.trains[handle]))
    for index in range(start, VIEW):
        route[index] = way[index - start]
    scene.desk.standing[at(scene.places, way[0]).resource], scene.desk.onward[handle] = handle, way[1]


@lean
def _move_to(here: Record, after: int) -> int:
    if after == here.forward or after == NOWHERE:
        return Move.FORWARD.value
    return Move.LEFT.value if after == here.left else Move.RIGHT.value
