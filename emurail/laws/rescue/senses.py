"""A rescuer's observation, read back into terms that a person or a simple controller can use."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from emurail.laws import format1
from emurail.laws.name_matching import best_matches
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel import observations
from emurail.laws.rescue.kernel.motion import CROWDED, FOLLOW
from emurail.laws.rescue.parts import Charger, Rescuer, SafeZone, Thing, Tree, Victim
from emurail.world.laws import Form

COMPASS = ("east", "northeast", "north", "northwest", "west", "southwest", "south", "southeast")
LOW = 0.25  # Of a full charge.

SEEN: dict[type[Thing], str] = {kind: kind.array for kind in (Victim, Rescuer, SafeZone, Tree, Charger)}
UNSTEADY = ("x", "y", "vx", "vy", "energy", *SEEN.values(), "vector")
FORMS = {
    **dict.fromkeys(("victim_way", "zone_way", "tree_way"), Form(COMPASS)),
    "charge": Form(("ample", "low", "empty")),
    **dict.fromkeys(SEEN.values(), Form(())),  # As numbers they are in the vector.
}
SENSED = (*UNSTEADY, *(name for name in FORMS if name not in UNSTEADY))


class Sighting(NamedTuple):
    """Something that a rescuer observes, at the offset `dx`, `dy` from it."""

    kind: type[Thing]
    thing: Thing | None  # An observation does not tell trees apart.
    dx: float
    dy: float
    type: int | None = None

    @property
    def distance(self) -> float:
        return math.hypot(self.dx, self.dy)

    @property
    def way(self) -> str:
        return way_of(self.dx, self.dy)


def way_of(dx: float, dy: float) -> str:
    return COMPASS[round(math.atan2(dy, dx) / math.tau * len(COMPASS)) % len(COMPASS)]


def sightings(arena: Arena, rescuer: Rescuer) -> list[Sighting]:
    """Decode a rescuer's observation into the things in it, nearest first."""
    settings, found = arena.settings, list[Sighting]()
    values = arena.observations()[rescuer.index].tolist()
    at = 4 + len(arena.rescuers) + settings.energy

    def note(kind: type[Thing], thing: Thing | None, of_type: float | None = None) -> None:
        dx, dy = values[at] / observations.SCALE, values[at + 1] / observations.SCALE
        found.append(Sighting(kind, thing, dx, dy, None if of_type is None else int(of_type)))

    for _ in range(settings.landmarks):
        if values[at + 3]:
            note(SafeZone, arena.all(SafeZone)[int(values[at + 4])], values[at + 4])
        elif values[at + 2]:
            note(Tree, None)
        at += observations.LANDMARK
    for victim in arena.all(Victim):
        if values[at + 3]:
            note(Victim, victim, values[at + 2])
        at += observations.VICTIM
    for other in (*arena.rescuers, *(arena.all(Charger) if settings.see_chargers else ())):
        if other is not rescuer:
            if values[at + 2]:
                note(type(other), other)
            at += observations.OTHER
    return sorted(found, key=lambda each: each.distance)


def things_in_sight(arena: Arena, rescuer: Rescuer) -> dict[Thing, Sighting]:
    """A rescuer's sightings by thing, nearest first. Trees are identified too, so that a person can name one."""
    x, y = rescuer.point

    def tree_at(seen: Sighting) -> Thing:
        return min(arena.all(Tree), key=lambda tree: math.dist(tree.point, (x + seen.dx, y + seen.dy)))

    return {seen.thing or tree_at(seen): seen for seen in sightings(arena, rescuer)}


def nearest_called(arena: Arena, said: str, in_sight: Iterable[Thing]) -> Thing | None:
    """The first thing in sight that a name fits, or None. `victim` is the nearest; `victim 1` is never victim 10."""
    meant = best_matches(said, arena.things)
    if format1.has_loose_names():
        meant = [thing for thing in meant if said.split()[-1] in (thing.label, str(thing.index))] or meant
    return next((thing for thing in in_sight if thing in meant), None)


def senses(arena: Arena, rescuer: Rescuer) -> dict[str, object]:
    seen, vector = sightings(arena, rescuer), tuple(arena.observations()[rescuer.index].tolist())
    by_kind = {kind: [each for each in seen if each.kind is kind] for kind in SEEN}
    needed = {each.type for each in by_kind[Victim][:1] if each.distance < FOLLOW}
    values: dict[str, object] = {
        "victim_way": next((each.way for each in by_kind[Victim]), None),
        "zone_way": next((each.way for each in by_kind[SafeZone] if each.type in needed), None),
        "tree_way": next((each.way for each in by_kind[Tree] if each.distance < CROWDED), None),
    }
    if arena.settings.energy:
        energy = rescuer["energy"]
        values |= {"charge": "ample" if energy > LOW else "low" if energy else "empty", "energy": energy}
    values |= {name: rescuer[name] for name in ("x", "y", "vx", "vy")}
    values |= {name: tuple(map(_plain, by_kind[kind])) for kind, name in SEEN.items()}
    return values | {"vector": vector}


def _plain(seen: Sighting) -> tuple[float, ...]:
    return (seen.dx, seen.dy) if seen.type is None else (seen.dx, seen.dy, seen.type)
