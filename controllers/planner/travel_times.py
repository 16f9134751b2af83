"""How many ticks a train needs for a cell, a stop, a reversal and the rest of its journey."""

from emurail.rail import (
    METRE,
    NEVER,
    NOWHERE,
    UNREACHABLE,
    Record,
    at,
    earliest_end,
    halt_ticks,
    lean,
    paced_exit,
    release_ticks,
)

from .closed_track import works_limit
from .records import Plan

ROUNDING = 0.9  # An estimate is rounded up, unless it is within a tenth of a tick of a whole one.
SUBTICKS = 2**20  # In a tick. On described lines, what a train overshoots a block by is counted in these.
FAR_OFF = 2**61  # In subticks: a time that never comes, and to which more can still be added.


@lean
def cross(plan: Plan, route: Record, state: Record) -> tuple[int, int]:
    """Return the first tick at which a train can leave a place, and the progress with which it enters the next.

    `state` is a node or a visit, and gives the `place`, `enter`, `progress`, `leg` and `stop`.
    """
    if plan.header[0].is_routed:
        return operation_end(plan, route, state.place, state.enter), 0
    if not plan.header[0].is_described:
        ticks, resource = ticks_in_cell(route, state.progress), at(plan.places, state.place).resource
        leave = earliest_leave(plan, route, state.enter, ticks, resource, state.stop)
        return leave, progress_after(route, state.progress)
    if state.stop != NOWHERE:
        stop = plan.legs[state.stop]
        return int(max(state.enter + stop.dwell, stop.departure) + 1), starting_progress(plan.legs[state.leg])
    length = plan.blocks[state.place].length * METRE
    return run_to_end(plan, route, state.place, state.leg, state.enter, length, state.progress)


@lean
def after_ticks(time: int, ticks: int) -> int:
    """Return the first time, in subticks, at which some ticks have passed since another. It is always later."""
    return (time // SUBTICKS + ticks) * SUBTICKS if ticks else time + 1


@lean
def operation_slowness(plan: Plan, route: Record, place: int) -> int:
    operation = at(plan.operations, place)
    if operation.first_use == operation.end_use:
        return int(route.slowness)
    return slowness_at(plan, route, at(plan.uses, operation.first_use).resource)


@lean
def operation_end(plan: Plan, route: Record, place: int, start: int) -> int:
    """Return the first time at which a train can leave an operation."""
    ticks = min(
        at(plan.operations, place).duration * operation_slowness(plan, route, place), FAR_OFF // SUBTICKS // 1024
    )
    return after_ticks(start, ticks)


@lean
def operation_opens(plan: Plan, place: int) -> int:
    """Return the first time at which an operation is due, and its resources are repaired and released."""
    operation = at(plan.operations, place)
    time = operation.earliest * SUBTICKS
    for use in range(operation.first_use, operation.end_use):
        timeline = at(plan.timelines, at(plan.uses, use).resource)
        time = max(time, timeline.opens, 0 if timeline.released_by == operation.train else timeline.released)
    return int(time)


@lean
def release_after(plan: Plan, place: int, leg: int) -> int:
    """Return the ticks for which a place stays closed behind a train that leaves it on this leg."""
    if plan.header[0].is_described and not plan.header[0].is_routed:
        return release_ticks(plan.blocks[place], plan.legs[leg])
    return int(plan.header[0].headway)


@lean
def starting_progress(leg: Record) -> int:
    """Return the progress of a train on described lines after its first tick. Accelerating takes half of `lost`."""
    return int((1 - leg.lost / 2) * SUBTICKS)


@lean
def run_to_end(
    plan: Plan, route: Record, place: int, leg: int, start: int, distance: int, progress: int
) -> tuple[int, int]:
    """Return the first tick at which a train can leave a block, and the progress with which it enters the next.

    At the tick `start` it has `distance` micrometres to go, less its `progress`.
    """
    block, own, resource = plan.blocks[place], plan.legs[leg], plan.places[place].resource
    speed = min(own.top_speed, block.limit, works_limit(plan, resource, start)) // slowness_at(plan, route, resource)
    running = distance / max(1, speed)
    if distance and block.station == own.station and block.to_station == block.length:  # It brakes for its stop.
        running += own.lost / 2 * distance / (block.length * METRE)
    left = int(min(running, 2.0**40) * SUBTICKS) - progress
    ticks, paced = max(1, -(-left // SUBTICKS)), paced_exit(block, own, plan.distances[own.goal, place])
    return (paced, 0) if paced > start + ticks else (start + ticks, ticks * SUBTICKS - left)


@lean
def ticks_in_cell(route: Record, progress: int) -> int:
    """Return the ticks of motion needed to cross a cell that was entered with this progress."""
    return int(route.whole_ticks + (progress < route.remainder))


@lean
def progress_after(route: Record, progress: int) -> int:
    """Return how far a train overshoots into the next cell, given its overshoot `progress` into this one."""
    return int(progress - route.remainder + (progress < route.remainder) * route.speed)


@lean
def least_ticks(route: Record, cells: int) -> int:
    """Return a lower bound on the ticks needed for `cells` cells, whatever the train's progress."""
    return int(min(cells * route.pace, NEVER // 4))


@lean
def slowness_at(plan: Plan, route: Record, resource: int) -> int:
    return int(max(route.slowness, at(plan.timelines, resource).slowness))


@lean
def after_motion(start: int, ticks: int, slowness: int) -> int:
    """Return the tick by which a train has moved in `ticks` ticks after `start`.

    It moves only in ticks that are multiples of `slowness`.
    """
    return start + ticks if slowness == 1 else (start // slowness + ticks) * slowness


@lean
def earliest_leave(plan: Plan, route: Record, enter: int, ticks: int, resource: int, stop: int) -> int:
    """Return the first tick at which a train can leave a cell.

    A stop adds its halt, and lasts until its departure time.
    """
    slowness = slowness_at(plan, route, resource)
    if stop == NOWHERE:
        return after_motion(enter, ticks, slowness)
    leg = plan.legs[stop]
    leave = after_motion(enter + halt_ticks(leg), ticks, slowness)
    return max(leave, after_motion(leg.departure - 1, 1, slowness))


@lean
def reversing_ticks(plan: Plan, route: Record) -> int:
    """Return the ticks that reversing adds to a visit: to turn round, and to cross the cell again."""
    return int(plan.header[0].reversing + ticks_in_cell(route, 0))


@lean
def earliest_arrival(plan: Plan, train: int) -> int:
    """Return when a train could arrive if it were alone. Also fill in `plan.leg_bounds` for its legs."""
    route, legs, leg_bounds = plan.routes[train], plan.legs, plan.leg_bounds
    if plan.header[0].is_routed:
        return earliest_end(plan.operations[route.origin], route.ready // SUBTICKS) * SUBTICKS
    if plan.header[0].is_described:
        return _earliest_arrival_on_lines(plan, route)
    leg_bounds[route.last_leg].rest = leg_bounds[route.last_leg].floor = 0
    for index in range(route.last_leg - 1, route.leg - 1, -1):
        leg, bound, cells = legs[index], leg_bounds[index], UNREACHABLE
        for call in range(leg.first_call, leg.end_call):
            cells = min(cells, plan.distances[legs[index + 1].goal, plan.calls[call].place])
        halt = halt_ticks(leg)
        bound.rest = leg_bounds[index + 1].rest + least_ticks(route, cells % UNREACHABLE) + halt
        bound.floor = max(leg_bounds[index + 1].floor, leg.departure - ticks_in_cell(route, 0) - halt + bound.rest)
    cells = plan.distances[legs[route.leg].goal, route.origin] % UNREACHABLE
    arrival = route.ready + least_ticks(route, cells - route.on_map) + leg_bounds[route.leg].rest
    return int(max(arrival, leg_bounds[route.leg].floor))


@lean
def is_at_stop(plan: Plan, route: Record) -> bool:
    """Return whether a train stands at the end of the leg from which it is planned, and has more to go."""
    return bool(route.leg < route.last_leg and plan.distances[plan.legs[route.leg].goal, route.origin] == 0)


@lean
def _earliest_arrival_on_lines(plan: Plan, route: Record) -> int:
    """Estimate a train's arrival at the end of each of its legs if it were alone, and return the last."""
    legs, leg_bounds, rest = plan.legs, plan.leg_bounds, 0.0
    for index in range(route.last_leg, route.leg - 1, -1):
        leg_bounds[index].rest, rest = int(rest), rest + legs[index].distance * legs[index].pace + 1
    distance = plan.distances[legs[route.leg].goal, route.origin] % UNREACHABLE
    arrival, start = route.ready, route.ready - max(0, route.progress) / SUBTICKS
    distance -= plan.blocks[route.origin].cost
    for index in range(route.leg, route.last_leg + 1):
        leg = legs[index]
        if index > route.leg:
            start = max(arrival + legs[index - 1].dwell, legs[index - 1].departure) + leg.lost
            distance = leg.distance
        if distance < 0:  # It is at that stop already.
            arrival = route.ready - 1 - leg.dwell
        else:
            paced = leg.deadline - leg.early - int(leg.lost) if leg.stretch else 0
            arrival = max(int(start + distance * leg.pace + ROUNDING), paced)
        leg_bounds[index].floor = arrival
    return int(arrival)
