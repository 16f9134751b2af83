"""What a train on described lines observes, which needs no grid, and which of its actions have an effect."""

from enum import IntEnum

from emurail.laws.arrays import NEVER, Flags, Floats, Integers, Record
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import Railways, RailwayView, view_of
from emurail.laws.rail.kernel.bodies import turns_back
from emurail.laws.rail.kernel.faults import downtime
from emurail.laws.rail.kernel.line_running import speed_limit
from emurail.laws.rail.kernel.occupancy_forecast import part_on
from emurail.laws.rail.kernel.records import (
    FIRST_EXIT,
    METRE,
    NOWHERE,
    UNREACHABLE,
    Move,
    TrainState,
    is_on_map,
    viewpoint,
)
from emurail.laws.rail.kernel.route_setting import is_closed_ahead, least_distance, running_leg


class Own(IntEnum):
    """Where each feature of the train itself is in an observation."""

    ON_LINE = 0
    MOVING = 1
    AT_PLATFORM = 2
    AT_SIGNAL = 3
    SPEED = 4
    PROGRESS = 5
    WAIT = 6
    DOWNTIME = 7
    DELAY = 8
    TO_STOP = 9
    STOPS_LEFT = 10
    PRIORITY = 11


class Exit(IntEnum):
    """Where each feature of an exit is among that exit's."""

    EXISTS = 0
    DETOUR = 1
    UNUSUAL = 2
    CLOSED = 3
    OCCUPIED = 4
    SAME_WAY = 5
    ONCOMING = 6
    FREE_PLATFORMS = 7


OWN_FEATURES, EXIT_FEATURES = (tuple(name.lower() for name in kind.__members__) for kind in (Own, Exit))
OWN, PER_EXIT = len(Own), len(Exit)


@lean
def observe_lines(railways: Railways, hour: float, worlds: Integers, out: Floats) -> None:
    """Write `out[world, handle]`: the `OWN_FEATURES`, then the `EXIT_FEATURES` of each exit. `hour` is in ticks."""
    for world in worlds:
        view = view_of(railways, world)
        out[world] = 0
        for handle in range(len(view.trains)):
            train, features = view.trains[handle], out[world, handle]
            if train.state == TrainState.DONE:
                continue
            leg, place = view.legs[running_leg(train, view.legs, view.blocks)], viewpoint(train)
            _observe_train(view, train, leg, hour, features)
            if train.state == TrainState.WAITING:
                continue
            block, distances = view.blocks[place], view.distances[leg.goal]
            least = least_distance(view, place, distances)
            for number in range(block.end_exit - block.first_exit):
                after, own = view.exits[block.first_exit + number], features[OWN + number * PER_EXIT :]
                own[Exit.EXISTS.value] = 1
                own[Exit.DETOUR.value] = share((distances[after] - least) * leg.pace, hour)
                own[Exit.UNUSUAL.value] = block.first_exit + number >= block.unusual_exit
                own[Exit.CLOSED.value] = is_closed_ahead(view, after)
                _observe_track(view, handle, after, own)


@lean
def share(amount: float, whole: float) -> float:
    return max(-1.0, min(1.0, amount / whole))


@lean
def _observe_train(view: RailwayView, train: Record, leg: Record, hour: float, out: Floats) -> None:
    tick, place, block = view.episodes[0].tick, viewpoint(train), view.blocks[viewpoint(train)]
    progress = min(1.0, train.progress / (block.length * METRE)) if block.length else 0.0
    wait = max(0, max(train.held_until - 1, train.departure) - tick)
    to_stop = (view.distances[leg.goal, place] - progress * block.cost) * leg.pace
    reach = train.progress + min(train.speed + train.acceleration, speed_limit(view, train, place))
    out[Own.ON_LINE.value] = is_on_map(train)
    out[Own.MOVING.value] = train.state == TrainState.MOVING
    out[Own.AT_PLATFORM.value] = block.is_platform
    out[Own.AT_SIGNAL.value] = _may_go(train, tick) and reach >= block.length * METRE
    out[Own.SPEED.value] = train.speed / train.top_speed
    out[Own.PROGRESS.value] = progress
    out[Own.WAIT.value] = share(wait, hour)
    out[Own.DOWNTIME.value] = share(downtime(train, tick), hour)
    out[Own.DELAY.value] = 0 if leg.deadline == NEVER else share(tick + wait + to_stop - leg.deadline, hour)
    out[Own.TO_STOP.value] = share(to_stop, hour)
    out[Own.STOPS_LEFT.value] = (train.last_leg - train.leg + 1) / (train.last_leg - train.first_leg + 1)
    out[Own.PRIORITY.value] = leg.weight / (1 + leg.weight)


@lean
def _place_of_part(view: RailwayView, handle: int, resource: int) -> int:
    """The place of the part of a train that holds a resource."""
    train = view.trains[handle]
    behind = part_on(train, view.bodies[handle], view.places, resource) if len(view.bodies) else 0
    return int(view.bodies[handle].places[behind - 1]) if behind > 0 else int(train.place)


@lean
def _observe_track(view: RailwayView, handle: int, place: int, out: Floats) -> None:
    """Write the last four `EXIT_FEATURES`, for the track from a place to the next station."""
    holder = view.resources[view.places[place].resource].holder
    leaves_over_tail = holder == handle and len(view.bodies) > 0 and turns_back(view, handle, place)
    out[Exit.OCCUPIED.value] = holder != NOWHERE and not leaves_over_tail
    blocks, last = 0, place
    while not view.blocks[place].is_platform:
        holder = view.resources[view.places[place].resource].holder
        if holder != NOWHERE and holder != handle:
            is_along = _place_of_part(view, holder, view.places[place].resource) == place
            out[Exit.SAME_WAY.value if is_along else Exit.ONCOMING.value] += 1
        blocks, last, place = blocks + 1, place, view.places[place].forward
    if blocks:
        out[Exit.SAME_WAY.value] /= blocks
        out[Exit.ONCOMING.value] /= blocks
        platforms, free = view.exits[view.blocks[last].first_exit : view.blocks[last].end_exit], 0
        for platform in platforms:
            free += view.resources[view.places[platform].resource].holder == NOWHERE
        out[Exit.FREE_PLATFORMS.value] = free / len(platforms)


@lean
def _may_go(train: Record, tick: int) -> bool:
    """Whether a train could move in the tick after this."""
    is_due = tick >= train.departure and tick + 1 >= train.held_until and not train.awaits_train
    return bool(is_due and train.state != TrainState.DONE and not downtime(train, tick))


@lean
def open_exits(railways: Railways, out: Flags) -> None:
    """Write the action mask `out[world, handle, action]`.

    The open exits are those on a quickest route to the next stop. If one of those is closed, all that lead there are.
    """
    out[:] = False
    for world in range(len(out)):
        view = view_of(railways, world)
        for handle in range(out.shape[1]):
            actions = out[world, handle]
            actions[Move.NOTHING.value] = True
            if handle >= len(view.trains) or not _may_go(view.trains[handle], view.episodes[0].tick):
                continue
            train = view.trains[handle]
            actions[Move.FORWARD.value], actions[Move.STOP.value] = True, is_on_map(train)
            distances = view.distances[view.legs[running_leg(train, view.legs, view.blocks)].goal]
            block, least = view.blocks[viewpoint(train)], least_distance(view, viewpoint(train), distances)
            exits, is_diverted = view.exits[block.first_exit : block.end_exit], False
            for number in range(len(exits)):
                is_quickest = distances[exits[number]] == least and not view.places[exits[number]].no_entry
                actions[FIRST_EXIT + number] = is_quickest
                is_diverted |= is_quickest and is_closed_ahead(view, exits[number])
            for number in range(len(exits) if is_diverted else 0):
                actions[FIRST_EXIT + number] = distances[exits[number]] != UNREACHABLE
