"""The interlock in a plan: no train may enter a section while another runs in it the other way.

A section here is one direction of it, and its `opposite` is the other. A visit keeps opposing trains out from the tick
in which it begins up to the tick in which it ends, both included. For a long train it ends when the tail has left.
One that reverses counts for both directions. A section that takes one train at a time is its own opposite.
"""

from emurail.rail import NEVER, NOWHERE, Record, Records, at, lean, opposed_section, subroutine

from .long_trains import cleared
from .records import Plan
from .timeline_storage import gap_at


@lean
def exit_place(plan: Plan, visit: Record) -> int:
    """Return the place from which a train goes on after a visit. It differs from the visit's if the train reverses."""
    return int(at(plan.places, visit.place).back if visit.reverses else visit.place)


@lean
def opposite(plan: Plan, section: int) -> int:
    """Return the section whose trains oppose those in this one, or NOWHERE for NOWHERE."""
    return NOWHERE if section == NOWHERE else int(plan.sections[section].opposite)


@lean
def note_use(plan: Plan, visit: Record) -> None:
    for section in (plan.places[visit.place].section, plan.places[exit_place(plan, visit)].section):
        if section != NOWHERE:
            plan.sections[section].is_used = True


@lean
def _runs_in(plan: Plan, visit: Record, section: int) -> bool:
    return bool(plan.places[visit.place].section == section or plan.places[exit_place(plan, visit)].section == section)


@lean
def opposed_at(plan: Plan, index: int) -> int:
    """Return the section that must be empty for a reserved visit to begin, or NOWHERE."""
    visit = plan.visits[index]
    route = plan.routes[visit.train]
    if index > route.first:
        return opposed_section(plan.places, exit_place(plan, plan.visits[index - 1]), visit.place)
    return NOWHERE if route.on_map else opposed_section(plan.places, NOWHERE, visit.place)


@lean
def enters(plan: Plan, index: int, section: int) -> bool:
    return opposed_at(plan, index) == opposite(plan, section)


@lean
def cells_of(plan: Plan, section: int) -> range:
    """Return a section's indices in `section_resources`."""
    return range(plan.sections[section].first, plan.sections[section].end)


@lean
def empty_from(plan: Plan, section: int, tick: int) -> int:
    """Return the first tick, from `tick` on, at which no train has a reservation in a section."""
    checked = NOWHERE
    while checked != tick and tick < NEVER:
        checked = tick
        for cell in cells_of(plan, section):
            timeline = at(plan.timelines, plan.section_resources[cell])
            gap = gap_at(plan.slots, timeline, tick)
            for slot in range(max(timeline.first, gap - 2), gap):
                index = plan.slots[slot].visit
                route = plan.routes[plan.visits[index].train]
                end = index + 1 if route.is_long else route.end  # Following a route through the section saves rounds.
                while index < end and cleared(plan.visits, index) >= checked:
                    if not _runs_in(plan, plan.visits[index], section):
                        break
                    tick, index = max(tick, cleared(plan.visits, index) + 1), index + 1
        plan.header[0].steps += len(cells_of(plan, section))
    return tick


@lean
def last_tick_in(plan: Plan, section: int, tick: int) -> int:
    """Return the last tick before an opposing train enters a section, for a train that is in it at `tick`."""
    entry = NEVER + 1
    if section != NOWHERE and plan.sections[opposite(plan, section)].is_used:
        for cell in cells_of(plan, opposite(plan, section)):
            timeline = at(plan.timelines, plan.section_resources[cell])
            for index in range(gap_at(plan.slots, timeline, tick), timeline.end):
                slot = at(plan.slots, index)
                if slot.enter >= entry:
                    break
                if enters(plan, slot.visit, opposite(plan, section)):
                    entry = slot.enter
    return entry - 1


@lean
def opponent_before(plan: Plan, index: int) -> int:
    """Return a train that must clear or enter a section before a reserved visit may begin, or NOWHERE."""
    visit, opposed = plan.visits[index], opposed_at(plan, index)
    other = NOWHERE if opposed == NOWHERE else _first_in(plan, opposed, visit, False)
    turned = plan.places[exit_place(plan, visit)].section if visit.reverses else NOWHERE
    return _first_in(plan, opposite(plan, turned), visit, True) if other == NOWHERE and turned != NOWHERE else other


@lean
def _first_in(plan: Plan, section: int, before: Record, entering: bool) -> int:
    if not plan.sections[section].is_used:
        return NOWHERE
    for cell in cells_of(plan, section):
        timeline = at(plan.timelines, plan.section_resources[cell])
        for slot in plan.slots[timeline.first : gap_at(plan.slots, timeline, before.enter)]:
            visit = plan.visits[slot.visit]
            counts = enters(plan, slot.visit, section) if entering else _runs_in(plan, visit, section)
            if counts and visit.train != before.train:
                return int(visit.train)
    return NOWHERE


@lean
def mark_opponents(plan: Plan, route: Records, delay: int) -> None:
    """Mark the trains that a route, run `delay` ticks later, would lock out of a section or be locked out by."""
    before, section, since = route[0].place if plan.routes[route[0].train].on_map else NOWHERE, NOWHERE, 0
    for visit in route:
        enter, own = visit.enter + delay, plan.places[visit.place].section
        opposed = opposed_section(plan.places, before, visit.place)
        if opposed != NOWHERE:
            _mark(plan, opposed, enter, enter, False)
        if own != section:
            _mark(plan, opposite(plan, section), since, enter, True)
            section, since = own, enter
        before = exit_place(plan, visit)
        if visit.reverses:
            _mark(plan, opposite(plan, section), since, visit.leave + delay, True)
            section, since = plan.places[before].section, enter
    _mark(plan, opposite(plan, section), since, route[-1].leave + delay, True)


@subroutine
def mark_opponents_of_body(plan: Plan, visits: Records, delay: int) -> None:
    """Mark the trains that would enter a section against a long train that has not yet cleared it."""
    for index in range(len(visits)):
        section = opposite(plan, plan.places[visits[index].place].section)
        _mark(plan, section, visits[index].enter + delay, cleared(visits, index) + delay, True)


@lean
def _mark(plan: Plan, section: int, first: int, last: int, entering: bool) -> None:
    """Mark the trains that occupy a section between two ticks; with `entering`, those that enter it."""
    if section == NOWHERE or not plan.sections[section].is_used:
        return
    for cell in cells_of(plan, section):
        timeline = at(plan.timelines, plan.section_resources[cell])
        for index in range(gap_at(plan.slots, timeline, last) - 1, timeline.first - 1, -1):
            visit = plan.visits[plan.slots[index].visit]
            if (visit.enter if entering else cleared(plan.visits, plan.slots[index].visit)) < first:
                break
            if enters(plan, plan.slots[index].visit, section) if entering else _runs_in(plan, visit, section):
                plan.routes[visit.train].marked = True
