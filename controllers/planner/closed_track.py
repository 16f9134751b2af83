"""When a train can enter track that has failed, that another has just left, or that is under planned works."""

from emurail.rail import METRE, NEVER, NOWHERE, Panel, Record, at, is_closure, lean, paced_exit

from .records import Plan


def has_closures(panel: Panel) -> bool:
    """Return whether any track is closed now, or is still to be closed for works."""
    return bool(panel.resources["closed"].any() or any(map(is_closure, panel.works[panel.works["end"] > panel.tick])))


@lean
def open_from(timeline: Record) -> int:
    """Return the first tick at which a resource is repaired and released."""
    return int(max(timeline.opens, timeline.released))


@lean
def after_works(plan: Plan, origin: int, place: int, leg: int, enter: int) -> int:
    """Return the first tick, from `enter` on, at which works let a train go from `origin` to `place`.

    A train that is within closed track may run on out of it. On described lines, one that is on the leg `leg` is not
    sent in unless it can leave again before the works start.
    """
    timeline = at(plan.timelines, at(plan.places, place).resource)
    for index in range(timeline.first_works, timeline.end_works):
        works = plan.works[index]
        if is_closure(works) and enter <= works.end and not _is_within(plan, origin, works.start, enter):
            enter = works.end + 1 if _clear_by(plan, place, leg, enter) >= works.start else enter
    return enter


@lean
def _is_within(plan: Plan, place: int, start: int, tick: int) -> bool:
    """Return whether a place has a closure that begins by `start`, and is not over at `tick`."""
    is_within = False
    if place != NOWHERE:
        timeline = plan.timelines[plan.places[place].resource]
        for index in range(timeline.first_works, timeline.end_works):
            works = plan.works[index]
            is_within |= is_closure(works) and works.start <= start and tick <= works.end
    return is_within


@lean
def _clear_by(plan: Plan, place: int, leg: int, enter: int) -> int:
    """Estimate the last tick of a train on the line or the platform that it enters at `place`."""
    if not plan.header[0].is_described:
        return enter
    block, own = plan.blocks[place], plan.legs[leg]
    if block.is_platform:
        return int(max(enter + own.dwell, own.departure)) if block.station == own.station else enter
    leave = enter - 1.0
    while not block.is_platform:
        resource = plan.places[place].resource
        speed = min(own.top_speed, block.limit, works_limit(plan, resource, int(leave) + 1))
        leave += block.length * METRE / speed * plan.timelines[resource].slowness
        leave = max(leave, paced_exit(block, own, plan.distances[own.goal, place]))
        place = plan.places[place].forward
        block = plan.blocks[place]
    return int(leave + own.lost)


@lean
def works_limit(plan: Plan, resource: int, tick: int) -> int:
    """Return the speed limit that works put on a resource at a tick, or NEVER."""
    timeline, limit = at(plan.timelines, resource), NEVER
    for index in range(timeline.first_works, timeline.end_works):
        works = plan.works[index]
        if works.limit and works.start <= tick <= works.end:
            limit = min(limit, works.limit)
    return limit


@lean
def is_line_closed(plan: Plan, place: int, leg: int, tick: int) -> bool:
    """Return whether a train would be kept out of any block from `place` to the next station, at about this tick."""
    while not plan.blocks[place].is_platform:
        is_failed = plan.timelines[plan.places[place].resource].opens > tick
        if is_failed or after_works(plan, NOWHERE, place, leg, tick) > tick:
            return True
        place = plan.places[place].forward
    return False
