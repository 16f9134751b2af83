"""Giving a plan new times, in the same order, when trains have run early or late."""

from emurail.rail import NEVER, NOWHERE, Integers, Record, at, lean, subroutine

from .closed_track import after_works, open_from
from .interlock_constraints import exit_place, opposed_at, opposite
from .long_trains import is_cleared_with, up_to
from .records import Plan
from .reservations import free_before, slot_of, timeline_of, uses_of, write_slots
from .travel_times import cross, operation_opens, progress_after, reversing_ticks


@subroutine
def retime(plan: Plan, order: Integers) -> None:
    """Give every visit the earliest time that the planned order allows. `order` lists them by their old times."""
    visits, start = plan.visits, 0
    for section in plan.sections:
        section.cleared = section.entered = 0
    for route in plan.routes:
        route.is_best = False
    while start < len(order):
        end = start
        while end < len(order) and visits[order[end]].enter == visits[order[start]].enter:
            end += 1
        # Visits that began in the same tick may wait for each other, as in a queue or a ring.
        for index in order[start:end]:
            set_enter(
                plan, index, own_time(plan, index, _unlocked_from(plan, index) if plan.header[0].interlock else 0)
            )
        settled = False
        while not settled:
            settled = True
            for index in order[start:end]:
                if clear_from(plan, index) > visits[index].enter:
                    set_enter(plan, index, clear_from(plan, index))
                    settled = False
        if plan.header[0].interlock:
            for index in order[start:end]:
                _note_sections(plan, index)
        start = end


@lean
def clear_from(plan: Plan, index: int) -> int:
    """Return the first time at which the trains that are planned before a visit have released its resources."""
    visit, time = at(plan.visits, index), 0
    for use in uses_of(plan, visit.place):
        time = max(time, free_before(plan, timeline_of(plan, visit, use), slot_of(plan, index, use), visit.train))
    return time


@lean
def _note_sections(plan: Plan, index: int) -> None:
    """Update the sections' `entered` and `cleared` after a visit is retimed, which also ends the visit before it."""
    visit, opposed = plan.visits[index], opposed_at(plan, index)
    route = plan.routes[visit.train]
    if opposed != NOWHERE:
        own = plan.sections[opposite(plan, opposed)]
        own.entered = max(own.entered, visit.enter + 1)
    for ended in range(max(route.first, index - 1), index + (index == route.end - 1)):
        for earlier in up_to(plan.visits, ended):
            if is_cleared_with(plan.visits, earlier, ended):
                _note_cleared(plan, plan.visits[earlier], plan.visits[ended].leave)


@lean
def _note_cleared(plan: Plan, visit: Record, tick: int) -> None:
    for section in (plan.places[visit.place].section, plan.places[exit_place(plan, visit)].section):
        if section != NOWHERE:
            plan.sections[section].cleared = max(plan.sections[section].cleared, tick + 1)


@lean
def _unlocked_from(plan: Plan, index: int) -> int:
    """Return the first tick at which the interlock allows a visit, and it locks out no train planned before it."""
    visit, opposed = plan.visits[index], opposed_at(plan, index)
    tick = 0 if opposed == NOWHERE else plan.sections[opposed].cleared
    turned = plan.places[exit_place(plan, visit)].section if visit.reverses else NOWHERE
    return int(tick if turned == NOWHERE else max(tick, plan.sections[opposite(plan, turned)].entered))


@lean
def own_time(plan: Plan, index: int, least: int) -> int:
    """Return the earliest start of a visit from `least` on, ignoring the trains before it. Set its leg and progress."""
    visit = plan.visits[index]
    route, is_routed = plan.routes[visit.train], plan.header[0].is_routed
    opens = max(least, operation_opens(plan, visit.place) if is_routed else open_from(plan.timelines[visit.resource]))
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
def set_enter(plan: Plan, index: int, enter: int) -> None:
    """Begin a visit at this tick, or after any works that are then in its way."""
    visit = plan.visits[index]
    route = plan.routes[visit.train]
    is_under_way = index == route.first and route.on_map
    if index > route.first:
        last = plan.visits[index - 1]
        visit.enter = last.leave = after_works(plan, last.place, visit.place, last.leg, enter)
        write_slots(plan, index - 1)
    else:
        visit.enter = enter if is_under_way else after_works(plan, NOWHERE, visit.place, route.leg, enter)
    if index == route.end - 1 and visit.leave != NEVER:
        visit.leave = route.ready if is_under_way and plan.header[0].is_described else visit.enter + 1
    write_slots(plan, index)
