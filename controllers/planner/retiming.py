"""Giving a plan new times, in the same order, when trains have run early or late."""

from emurail.rail import NOWHERE, Integers, Record, lean

from .opposing_trains import exit_place, opposed_at
from .records import Plan
from .travel_times import earliest_leave, progress_after, reversing_ticks, ticks_in_cell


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
