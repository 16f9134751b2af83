"""Giving a plan new times, in the same order, when trains have run early or late."""

from emurail.rail import NOWHERE, Integers, Record, lean

from .closed_track import after_works, open_from
from .interlock_constraints import exit_place, opposed_at, opposite
from .records import Plan
from .travel_times import cross, progress_after, reversing_ticks


@lean
def retime(plan: Plan, order: Integers) -> None:
    """Give every visit the earliest time that the planned order allows. `order` lists them by their old times."""
    visits = plan.visits
    for timeline in plan.timelines:
        for slot in range(timeline.first, timeline.end):
            visits[plan.slots[slot].visit].earlier = plan.slots[slot - 1].visit if slot > timeline.first else NOWHERE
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
                if visit.earlier != NOWHERE and _released(visits[visit.earlier]) > visit.enter:
                    _set_enter(plan, index, _released(visits[visit.earlier]))
                    settled = False
        if plan.header[0].interlock:
            for index in order[start:end]:
                _note_sections(plan, index)
        start = end
    for timeline in plan.timelines:
        for slot in plan.slots[timeline.first : timeline.end]:
            slot.enter, slot.leave = visits[slot.visit].enter, _released(visits[slot.visit])


@lean
def _released(visit: Record) -> int:
    """Return the first tick at which the next train may enter a visit's resource."""
    return int(visit.leave + visit.release)


@lean
def _note_sections(plan: Plan, index: int) -> None:
    """Update the sections' `entered` and `cleared` after a visit is retimed, which also ends the visit before it."""
    visit, opposed = plan.visits[index], opposed_at(plan, index)
    route = plan.routes[visit.train]
    if opposed != NOWHERE:
        own = plan.sections[opposite(plan, opposed)]
        own.entered = max(own.entered, visit.enter + 1)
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
    return int(tick if turned == NOWHERE else max(tick, plan.sections[opposite(plan, turned)].entered))


@lean
def _own_time(plan: Plan, index: int) -> int:
    """Return the earliest start of a visit, ignoring the previous train at its resource. Set its leg and progress."""
    visit = plan.visits[index]
    route, opens = plan.routes[visit.train], open_from(plan.timelines[visit.resource])
    if plan.header[0].interlock:
        opens = max(opens, _unlocked_from(plan, index))
    leg = route.leg if index == route.first else plan.visits[index - 1].leg
    visit.leg, visit.progress = leg if visit.stop == NOWHERE else visit.stop + 1, route.progress
    if index == route.first:
        planned = 0 if plan.header[0].is_described else visit.enter  # On a drawn map, waiting is better off the map.
        return int(plan.header[0].tick if route.on_map else max(planned, route.ready, opens))
    last, leave = plan.visits[index - 1], route.ready
    if index > route.first + 1 or not route.on_map:
        leave, visit.progress = cross(plan, route, last)
    if last.reverses:
        leave, visit.progress = leave + reversing_ticks(plan, route), progress_after(route, 0)
    return int(max(leave, opens))


@lean
def _set_enter(plan: Plan, index: int, enter: int) -> None:
    """Begin a visit at this tick, or after any works that are then in its way."""
    visit = plan.visits[index]
    route = plan.routes[visit.train]
    is_under_way = index == route.first and route.on_map
    if index > route.first:
        last = plan.visits[index - 1]
        visit.enter = last.leave = after_works(plan, last.place, visit.place, last.leg, enter)
    else:
        visit.enter = enter if is_under_way else after_works(plan, NOWHERE, visit.place, route.leg, enter)
    if index == route.end - 1 and not route.parked:
        visit.leave = route.ready if is_under_way and plan.header[0].is_described else visit.enter + 1
