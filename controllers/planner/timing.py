"""How long things take, and giving a plan its times again when trains have run early or late."""

from emurail.rail import NEVER, NOWHERE, UNREACHABLE, Integers, Record, at, halt_ticks, lean

from .interlock import exit_place, opposed_at
from .records import Plan


@lean
def ticks_in_cell(route: Record, progress: int) -> int:
    """The ticks of motion that take a train through a cell which it came into with this progress."""
    return int(route.whole_ticks + (progress < route.remainder))


@lean
def progress_after(route: Record, progress: int) -> int:
    """The progress with which it then comes into the next."""
    return int(progress - route.remainder + (progress < route.remainder) * route.speed)


@lean
def least_ticks(route: Record, cells: int) -> int:
    """For so many cells, whatever its progress."""
    return int(min(cells * route.pace, NEVER // 4))


@lean
def slowness_at(plan: Plan, route: Record, resource: int) -> int:
    return int(max(route.slowness, at(plan.books, resource).slowness))


@lean
def after_motion(start: int, ticks: int, slowness: int) -> int:
    """The tick in which a train has had so many ticks of motion since `start`. A slowed one moves on multiples."""
    return start + ticks if slowness == 1 else (start // slowness + ticks) * slowness


@lean
def earliest_leave(plan: Plan, route: Record, enter: int, ticks: int, resource: int, stop: int) -> int:
    """A stop costs the tick of the halt or the dwell, and lasts until its departure time."""
    slowness = slowness_at(plan, route, resource)
    if stop == NOWHERE:
        return after_motion(enter, ticks, slowness)
    leg = plan.legs[stop]
    leave = after_motion(enter + halt_ticks(leg), ticks, slowness)
    return max(leave, after_motion(leg.departure - 1, 1, slowness))


@lean
def reversing_ticks(plan: Plan, route: Record) -> int:
    """What it adds to a visit to turn round, and to cross the cell again."""
    return int(plan.terms[0].reversing + ticks_in_cell(route, 0))


@lean
def earliest_arrival(plan: Plan, train: int) -> int:
    """If it were alone. This fills in the stages of its legs."""
    route, legs, stages = plan.routes[train], plan.legs, plan.stages
    stages[route.last_leg].rest = stages[route.last_leg].floor = 0
    for index in range(route.last_leg - 1, route.leg - 1, -1):
        leg, stage, cells = legs[index], stages[index], UNREACHABLE
        for call in range(leg.first_call, leg.end_call):
            cells = min(cells, plan.distances[legs[index + 1].goal, plan.calls[call].place])
        halt = halt_ticks(leg)
        stage.rest = stages[index + 1].rest + least_ticks(route, cells % UNREACHABLE) + halt
        stage.floor = max(stages[index + 1].floor, leg.departure - ticks_in_cell(route, 0) - halt + stage.rest)
    cells = plan.distances[legs[route.leg].goal, route.origin] % UNREACHABLE
    arrival = route.ready + least_ticks(route, cells - route.on_map) + stages[route.leg].rest
    return int(max(arrival, stages[route.leg].floor))


@lean
def retime(plan: Plan, order: Integers) -> None:
    """Give every visit the earliest time that the planned order allows. `order` lists them by their old times."""
    visits, headway = plan.visits, plan.terms[0].headway
    for book in plan.books:
        for slot in range(book.first, book.end):
            visits[plan.slots[slot].visit].earlier = plan.slots[slot - 1].visit if slot > book.first else NOWHERE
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
        if plan.terms[0].interlock:
            for index in order[start:end]:
                _note_sections(plan, index)
        start = end
    for book in plan.books:
        for slot in plan.slots[book.first : book.end]:
            slot.enter, slot.leave = visits[slot.visit].enter, visits[slot.visit].leave + headway


@lean
def _count_ticks(plan: Plan, route: Record) -> None:
    """Those of the visit under way are in the route's `ready`."""
    progress = route.progress
    for index in range(route.first, route.end):
        visit = plan.visits[index]
        if index > route.first or not route.on_map:
            visit.ticks, progress = ticks_in_cell(route, progress), progress_after(route, progress)
        if visit.reverses:
            progress = progress_after(route, 0)


@lean
def _note_sections(plan: Plan, index: int) -> None:
    """A visit has its new time, and so the one before it has its end."""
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
    """When the interlock lets a visit begin, and when it would itself lock out no train that goes before it."""
    visit, opposed = plan.visits[index], opposed_at(plan, index)
    tick = 0 if opposed == NOWHERE else plan.sections[opposed].cleared
    turned = plan.places[exit_place(plan, visit)].section if visit.reverses else NOWHERE
    return int(tick if turned == NOWHERE else max(tick, plan.sections[turned ^ 1].entered))


@lean
def _own_time(plan: Plan, index: int) -> int:
    visit = plan.visits[index]
    route, opens = plan.routes[visit.train], plan.books[visit.resource].opens
    if plan.terms[0].interlock:
        opens = max(opens, _unlocked_from(plan, index))
    if index == route.first:
        return int(plan.terms[0].tick if route.on_map else max(visit.enter, route.ready, opens))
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
