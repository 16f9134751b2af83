"""How many ticks a train needs for a cell, a stop, a reversal and the rest of its journey."""

from emurail.rail import NEVER, NOWHERE, UNREACHABLE, Record, at, halt_ticks, lean

from .records import Plan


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
