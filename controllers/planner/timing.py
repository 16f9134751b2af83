"""Travel times, and retiming a plan when trains have run early or late."""

from emurail.rail import NEVER, NOWHERE, UNREACHABLE, Integers, Record, at, halt_ticks, lean

from .interlock import exit_place, opposed_at
from .records import Plan


@lean
def ticks_in_cell(route: Record, progress: int) -> int:
    """Return the ticks of motion needed to cross a cell that was entered with this progress."""
    return int(route.whole_ticks + (progress < route.remainder))


@lean
def progress_after(route: Record, progress: int) -> int:
    """Return the progress with which a train enters the next cell, if it entered this one with `progress`."""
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


@lean
def retime(plan: Plan, order: Integers) -> None:
    """Give every visit the earliest time that the planned order allows. `order` lists them by their old times."""
    visits, headway = plan.visits, plan.header[0].headway
    for timeline in plan.timelines:
        for slot in range(timeline.first, timeline.end):
            visits[plan.slots[slot].visit].earlier = plan.slots[slot - 1].visit if slot > timeline.first else NOWHERE
    for route in plan.routes:
        _count_ticks(plan, route)
    for section in plan.sections:
        section.cleared = section.entered = 0
    start = 0
    while start < len(order):
        end = start
        while end < len(order) and visits[order[end]].enter == visits[order[start]].enter:
            end += 1
        # Visits that began in the same tick may wait for each other, as in a queue or a ring.
        for index in order[start:end]:
            _set_enter(plan, index, _own_time(plan, index))
        settled = False
        while not settled:
            settled = True
            for index in order[start:end]:
                visit = visits[index]
                if visit.earlier != NOWHERE and visits[visit.earlier].leave + headway > visit.enter:
                    _set_enter(plan, index, visits[visit.earlier].leave + headway)
                    settled = False
        if plan.header[0].interlock:
            for index in order[start:end]:
                _note_sections(plan, index)
        start = end
    for timeline in plan.timelines:
        for slot in plan.slots[timeline.first : timeline.end]:
            slot.enter, slot.leave = visits[slot.visit].enter, visits[slot.visit].leave + headway


@lean
def _count_ticks(plan: Plan, route: Record) -> None:
    """Set each visit's ticks of motion. Those of the visit under way are already counted in the route's `ready`."""
    progress = route.progress
    for index in range(route.first, route.end):
        visit = plan.visits[index]
        if index > route.first or not route.on_map:
            visit.ticks, progress = ticks_in_cell(route, progress), progress_after(route, progress)
        if visit.reverses:
            progress = progress_after(route, 0)


@lean
def _note_sections(plan: Plan, index: int) -> None:
    """Update the sections' `entered` and `cleared` after a visit is retimed, which also ends the visit before it."""
    visit, opposed = plan.visits[index], opposed_at(plan, index)
    route = plan.routes[visit.train]
    if opposed != NOWHERE:
        plan.sections[opposed ^ 1].entered = max(plan.sections[opposed ^ 1].entered, visit.enter + 1)
    for ended in plan.visits[max(route.first, index - 1) : index + (index == route.end - 1)]:
        for section in (plan.places[ended.place].section, plan.places[exit_place(plan, ended)].section):
            if section != NOWHERE:
                plan.sections[section].cleared = max(plan.sections[section].cleared, ended.leave + 1)


@lean
def _unlocked_from(plan: Plan, index: int) -> int:
    """Return the first tick at which the interlock allows a visit, and it locks out no train planned before it."""
    visit, opposed = plan.visits[index], opposed_at(plan, index)
    tick = 0 if opposed == NOWHERE else plan.sections[opposed].cleared
    turned = plan.places[exit_place(plan, visit)].section if visit.reverses else NOWHERE
    return int(tick if turned == NOWHERE else max(tick, plan.sections[turned ^ 1].entered))


@lean
def _own_time(plan: Plan, index: int) -> int:
    """Return the earliest start of a visit, ignoring the previous train at its resource."""
    visit = plan.visits[index]
    route, opens = plan.routes[visit.train], plan.timelines[visit.resource].opens
    if plan.header[0].interlock:
        opens = max(opens, _unlocked_from(plan, index))
    if index == route.first:
        return int(plan.header[0].tick if route.on_map else max(visit.enter, route.ready, opens))
    last = plan.visits[index - 1]
    is_next = index == route.first + 1 and route.on_map
    leave = route.ready if is_next else earliest_leave(plan, route, last.enter, last.ticks, last.resource, last.stop)
    return int(max(leave + last.reverses * reversing_ticks(plan, route), opens))


@lean
def _set_enter(plan: Plan, index: int, enter: int) -> None:
    visit = plan.visits[index]
    route, visit.enter = plan.routes[visit.train], enter
    if index > route.first:
        plan.visits[index - 1].leave = enter
    if index == route.end - 1 and not route.parked:
        visit.leave = enter + 1
