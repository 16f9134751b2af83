"""The interlock in a plan: no train may enter a section while another runs in it the other way.

A section here is one direction of it, and `section ^ 1` is the other. A visit keeps opposing trains out from the tick
in which it begins up to the tick in which it ends, both included. One that reverses counts for both directions.
"""

from emurail.rail import NEVER, NOWHERE, Record, Records, at, lean, opposed_section

from .records import Plan
from .slots import gap_at


@lean
def exit_place(plan: Plan, visit: Record) -> int:
    """The place from which a train goes on after a visit."""
    return int(at(plan.places, visit.place).back if visit.reverses else visit.place)


@lean
def _runs_in(plan: Plan, visit: Record, section: int) -> bool:
    return bool(plan.places[visit.place].section == section or plan.places[exit_place(plan, visit)].section == section)


@lean
def opposed_at(plan: Plan, index: int) -> int:
    """The section that has to be empty for a booked visit to begin, or NOWHERE."""
    visit = plan.visits[index]
    route = plan.routes[visit.train]
    if index > route.first:
        return opposed_section(plan.places, exit_place(plan, plan.visits[index - 1]), visit.place)
    return NOWHERE if route.on_map else opposed_section(plan.places, NOWHERE, visit.place)


@lean
def _enters(plan: Plan, index: int, section: int) -> bool:
    return opposed_at(plan, index) == section ^ 1


@lean
def _cells(plan: Plan, section: int) -> range:
    """A section's indices in `section_resources`."""
    return range(plan.sections[section].first, plan.sections[section].end)


@lean
def empty_from(plan: Plan, section: int, tick: int) -> int:
    """The first tick from this one on at which no train is booked in a section."""
    checked = NOWHERE
    while checked != tick and tick < NEVER:
        checked = tick
        for cell in _cells(plan, section):
            book = at(plan.books, plan.section_resources[cell])
            gap = gap_at(plan.slots, book, tick)
            for slot in range(max(book.first, gap - 2), gap):
                index = plan.slots[slot].visit
                end = plan.routes[plan.visits[index].train].end
                while (
                    index < end and plan.visits[index].leave >= checked and _runs_in(plan, plan.visits[index], section)
                ):
                    tick, index = max(tick, plan.visits[index].leave + 1), index + 1
        plan.terms[0].steps += len(_cells(plan, section))
    return tick


@lean
def last_tick_in(plan: Plan, section: int, tick: int) -> int:
    """By when a train that is in a section at this tick has to leave it, for the next that enters the other way."""
    entry = NEVER + 1
    if section != NOWHERE:
        for cell in _cells(plan, section ^ 1):
            book = at(plan.books, plan.section_resources[cell])
            for index in range(gap_at(plan.slots, book, tick), book.end):
                slot = at(plan.slots, index)
                if slot.enter >= entry:
                    break
                if _enters(plan, slot.visit, section ^ 1):
                    entry = slot.enter
    return entry - 1


@lean
def opponent_before(plan: Plan, index: int) -> int:
    """A train that has to clear a section, or to come into one, before a booked visit may begin; or NOWHERE."""
    visit, opposed = plan.visits[index], opposed_at(plan, index)
    other = NOWHERE if opposed == NOWHERE else _first_in(plan, opposed, visit, False)
    turned = plan.places[exit_place(plan, visit)].section if visit.reverses else NOWHERE
    return _first_in(plan, turned ^ 1, visit, True) if other == NOWHERE and turned != NOWHERE else other


@lean
def _first_in(plan: Plan, section: int, before: Record, entering: bool) -> int:
    for cell in _cells(plan, section):
        book = at(plan.books, plan.section_resources[cell])
        for slot in plan.slots[book.first : gap_at(plan.slots, book, before.enter)]:
            visit = plan.visits[slot.visit]
            counts = _enters(plan, slot.visit, section) if entering else _runs_in(plan, visit, section)
            if counts and visit.train != before.train:
                return int(visit.train)
    return NOWHERE


@lean
def mark_opponents(plan: Plan, route: Records, delay: int) -> None:
    """Mark the trains that a route would lock out of a section, or be locked out by, if it ran so much later."""
    before, section, since = route[0].place if plan.routes[route[0].train].on_map else NOWHERE, NOWHERE, 0
    for visit in route:
        enter, own = visit.enter + delay, plan.places[visit.place].section
        opposed = opposed_section(plan.places, before, visit.place)
        if opposed != NOWHERE:
            _mark(plan, opposed, enter, enter, False)
        if own != section:
            _mark(plan, NOWHERE if section == NOWHERE else section ^ 1, since, enter, True)
            section, since = own, enter
        before = exit_place(plan, visit)
        if visit.reverses:
            _mark(plan, NOWHERE if section == NOWHERE else section ^ 1, since, visit.leave + delay, True)
            section, since = plan.places[before].section, enter
    _mark(plan, NOWHERE if section == NOWHERE else section ^ 1, since, route[-1].leave + delay, True)


@lean
def _mark(plan: Plan, section: int, first: int, last: int, entering: bool) -> None:
    """Mark the trains that occupy a section between two ticks; with `entering`, those that enter it."""
    if section == NOWHERE:
        return
    for cell in _cells(plan, section):
        book = at(plan.books, plan.section_resources[cell])
        for index in range(gap_at(plan.slots, book, last) - 1, book.first - 1, -1):
            visit = plan.visits[plan.slots[index].visit]
            if (visit.enter if entering else visit.leave) < first:
                break
            if _enters(plan, plan.slots[index].visit, section) if entering else _runs_in(plan, visit, section):
                plan.routes[visit.train].marked = True
