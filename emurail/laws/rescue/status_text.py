"""The search in words. Whoever guides a rescuer is told only of what it observes, and of who follows it."""

import math

from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import CHARGER_RADIUS, NOBODY, ZONE_RADIUS
from emurail.laws.rescue.parts import NO_PUSH, Push, Rescuer, SafeZone, Thing, Tree, Victim
from emurail.laws.rescue.senses import Sighting, sightings, way_of
from emurail.laws.text import counted, listed, sentence, some, table

STILL = 0.005  # A speed that would be shown as 0.00.


def point(thing: Thing) -> str:
    return "{:z.2f}, {:z.2f}".format(*thing.point)


def progress(arena: Arena) -> str:
    return f"Saved: {arena.saved} of {counted(len(arena.all(Victim)), 'victim')}."


def followers(arena: Arena, rescuer: Rescuer) -> list[Victim]:
    return [victim for victim in arena.all(Victim) if victim["leader"] == rescuer.index]


def safe_zone_of(arena: Arena, victim: Victim) -> SafeZone:
    zone: SafeZone = arena.all(SafeZone)[victim["type"]]
    return zone


def _motion(thing: Thing) -> str:
    speed = math.hypot(thing["vx"], thing["vy"])
    return f"moving {way_of(thing['vx'], thing['vy'])} at {speed:.2f}" if speed >= STILL else "standing"


def _standing(arena: Arena, rescuer: Rescuer) -> str:
    energy = f", with {rescuer['energy']:.0%} of a charge" if arena.settings.energy else ""
    return f"at {point(rescuer)}, {_motion(rescuer)}{energy}"


def _following(arena: Arena, rescuer: Rescuer) -> list[str]:
    led = [f"{victim.title} (for {safe_zone_of(arena, victim).title})" for victim in followers(arena, rescuer)]
    return [f"Following: {some(led)}."] if led else []


def sighted(arena: Arena, seen: Sighting) -> str:
    need = f" (for {safe_zone_of(arena, seen.thing).title})" if isinstance(seen.thing, Victim) else ""
    return f"{seen.thing.title if seen.thing else 'a tree'}{need} {seen.distance:.2f} {seen.way}"


def status(arena: Arena, rescuer: Rescuer) -> list[str]:
    course = [f"You head {way_of(*rescuer.course)}."] if rescuer.course != NO_PUSH else []
    return [
        " ".join([f"You guide {rescuer.title}, {_standing(arena, rescuer)}.", *course]),
        *_following(arena, rescuer),
    ]


def surroundings(arena: Arena, rescuer: Rescuer) -> list[str]:
    seen = sightings(arena, rescuer)
    near = [sighted(arena, each) for each in seen if each.kind is not SafeZone]
    zones = [sighted(arena, each) for each in seen if each.kind is SafeZone]
    return [
        *status(arena, rescuer),
        f"In sight: {some(near, 20) if near else 'nothing'}.",
        *([f"{sentence(some(zones))}."] if zones else []),
    ]


def push_reply(arena: Arena, rescuer: Rescuer, verb: str, push: Push) -> str:
    """The reply to a guide's `push`, `head` or `stop`."""
    if push == NO_PUSH:
        return "You stop pushing."
    is_spent = arena.settings.energy and not rescuer["energy"]
    return "You have no energy left to push with." if is_spent else f"You {verb} {way_of(*push)}."


def about(arena: Arena, thing: Thing) -> str:
    """Describe a thing for someone who looks at it."""
    if isinstance(thing, Rescuer):
        facts = " ".join([f"is {_standing(arena, thing)}.", *_following(arena, thing)])
    elif isinstance(thing, Victim) and thing["saved"]:
        facts = f"is safe in {safe_zone_of(arena, thing).title}."
    elif isinstance(thing, Victim):
        leader = "nobody" if thing["leader"] == NOBODY else arena.rescuers[thing["leader"]].title
        facts = f"is at {point(thing)}, follows {leader}, and needs {safe_zone_of(arena, thing).title}."
    elif isinstance(thing, SafeZone):
        facts = f"is at {point(thing)}. A victim of type {thing.index} is saved within {ZONE_RADIUS} of that."
    elif isinstance(thing, Tree):
        facts = f"stands at {point(thing)}. It hides what is behind it."
    else:
        facts = f"is at {point(thing)}. It recharges rescuers within {CHARGER_RADIUS} of that."
    return "\n".join(filter(None, [thing.description, sentence(f"{thing.title} {facts}")]))


def roster(arena: Arena, is_told_all: bool = True) -> list[str]:
    """The table of rescuers. Unless `is_told_all`, it leaves out their positions, energy and followers."""
    rows = [["Rescuer", "Guided by", "At", "Energy", "Leads"]]
    for rescuer in arena.rescuers:
        guide, led = arena.world.drivers.get(rescuer), followers(arena, rescuer)
        facts = [
            point(rescuer),
            f"{rescuer['energy']:.0%}" if arena.settings.energy else "",
            listed(victim.title for victim in led) if led else "",
        ]
        control = guide.title if guide else f"({rescuer.control or 'nobody'})"
        rows.append([rescuer.title, control, *(fact if is_told_all else "" for fact in facts)])
    return table(rows)
