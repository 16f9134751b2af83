"""Planned works: closing and slowing the track that they are on, while they last."""

from emurail.laws.arrays import Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.records import NOWHERE


@lean
def is_closure(works: Record) -> bool:
    """Return whether a record of `Panel.works` closes its resource, and does not only slow it."""
    return bool(works.limit == 0 and works.slowness == 0)


@lean
def apply_works(works: Records, resources: Records, restrictions: Records, tick: int) -> None:
    """Give each resource that has works the restrictions of those that are under way at this tick."""
    for each in works:
        if each.end:  # The rest pad a batch.
            restriction = restrictions[each.resource]
            restriction.closed_since, restriction.limit = NOWHERE, 0
            resources[each.resource].slowness = restriction.own_slowness
    for each in works:
        if each.end and each.start <= tick <= each.end:
            restriction, resource = restrictions[each.resource], resources[each.resource]
            resource.slowness = max(resource.slowness, each.slowness)
            if is_closure(each) and restriction.closed_since == NOWHERE:  # They are sorted by their start.
                restriction.closed_since = each.start
            elif each.limit and not 0 < restriction.limit < each.limit:
                restriction.limit = each.limit
