"""How long things take, and giving a plan its times again when trains have run early or late."""

from emurail.rail import NOWHERE, UNREACHABLE, Integers, Record, at, lean

from .records import Plan


@lean
def earliest_leave(plan: Plan, route: Record, enter: int, resource: int, stop: int) -> int:
    """A stop costs the tick of the halt or the dwell, and lasts until its departure time."""
    leave = enter + route.pace * max(route.slowness, at(plan.books, resource).slowness)
    return int(leave if stop == NOWHERE else max(leave + max(1, plan.legs[stop].dwell), plan.legs[stop].departure))


@lean
def earliest_arrival(plan: Plan, train: int) -> int:
    """If it were alone. This fills in the stages of its legs."""
    route, legs, stages = plan.routes[train], plan.legs, plan.stages
    stages[route.last_leg].rest = stages[route.last_leg].floor = 0
    for index in range(route.last_leg - 1, route.leg - 1, -1):
        leg, stage, cells = legs[index], stages[index], UNREACHABLE
        for call in range(leg.first_call, leg.end_call):
            cells = min(cells, plan.distances[legs[index + 1].goal, plan.calls[call].place])
        halt = max(1, leg.dwell)
        stage.rest = stages[index + 1].rest + cells % UNREACHABLE * route.pace + halt
        stage.floor = max(stages[index + 1].floor, leg.departure - route.pace - halt + stage.rest)
    cells = plan.distances[legs[route.leg].goal, route.origin] % UNREACHABLE
    return int(max(route.ready + (cells - route.on_map) * route.pace + stages[route.leg].rest, stages[route.leg].floor))


@lean
def retime(plan: Plan, order: Integers) -> None:
    """Give every visit the earliest time that the planned order allows. `order` lists them by their old times."""
    visits, headway = plan.visits, plan.terms[0].headway
    for book in plan.books:
        for slot in range(book.first, book.end):
            visits[plan.slots[slot].visit].earlier = plan.slots[slot - 1].visit if slot > book.first else NOWHERE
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
        start = end
    for book in plan.books:
        for slot in plan.slots[book.first : book.end]:
            slot.enter, slot.leave = visits[slot.visit].enter, visits[slot.visit].leave + headway


@lean
def _own_time(plan: Plan, index: int) -> int:
    visit = plan.visits[index]
    route, opens = plan.routes[visit.train], plan.books[visit.resource].opens
    if index == route.first:
        return int(plan.terms[0].tick if route.on_map else max(visit.enter, route.ready, opens))
    last = plan.visits[index - 1]
    is_next = index == route.first + 1 and route.on_map
    leave = route.ready if is_next else earliest_leave(plan, route, last.enter, last.resource, last.stop)
    return int(max(leave + last.reverses * (plan.terms[0].reversing + route.pace), opens))


@lean
def _set_enter(plan: Plan, index: int, enter: int) -> None:
    visit = plan.visits[index]
    route, visit.enter = plan.routes[visit.train], enter
    if index > route.first:
        plan.visits[index - 1].leave = enter
    if index == route.end - 1 and not route.parked:
        visit.leave = enter + 1
