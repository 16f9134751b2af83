"""What visitors' pages may show of the arena. They all share one map, which must not help a guide unfairly."""

from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.parts import SafeZone, Thing
from emurail.laws.rescue.senses import things_in_sight


def is_restricted(arena: Arena) -> bool:
    """Whether a person guides a rescuer, or may be about to.

    Guides take their rescuers back in the first tick of each trial, and must not see the new layout before that.
    """
    world = arena.world
    if any(rescuer in world.drivers for rescuer in arena.rescuers):
        return True
    return world.tick == 0 and world.entrance is not None and any(each.visitor for each in world.entrance.elements)


def unobserved(arena: Arena) -> set[Thing]:
    """The things that are hidden from visitors' pages: if the view `is_restricted`, those that no guide observes."""
    if not is_restricted(arena):
        return set()
    guided = [rescuer for rescuer in arena.rescuers if rescuer in arena.world.drivers]
    seen = (thing for rescuer in guided for thing in things_in_sight(arena, rescuer))
    return set(arena.things).difference(guided, seen, arena.all(SafeZone))
