"""The arena in text: its map, and the answers to `look`, `rescuers`, `status` and `map`."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from emurail.laws.name_matching import best_matches, pick, without_preposition
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import CHARGER_RADIUS, NOBODY, WALL, ZONE_RADIUS
from emurail.laws.rescue.parts import NO_PUSH, Charger, Push, Rescuer, SafeZone, Thing, Tree, Victim
from emurail.laws.rescue.senses import Sighting, nearest_called, sightings, things_in_sight, way_of
from emurail.laws.text import counted, listed, sentence, some, table
from emurail.world.actions import Question, Refusal, Screen
from emurail.world.parts import Element
from emurail.world.perception import printable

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


def roster(arena: Arena, show_details: bool = True) -> list[str]:
    """The table of rescuers. Unless `show_details`, it leaves out their positions, energy and followers."""
    rows = [["Rescuer", "Guided by", "At", "Energy", "Leads"]]
    for rescuer in arena.rescuers:
        guide, led = arena.world.drivers.get(rescuer), followers(arena, rescuer)
        facts = [
            point(rescuer),
            f"{rescuer['energy']:.0%}" if arena.settings.energy else "",
            listed(victim.title for victim in led) if led else "",
        ]
        control = guide.title if guide else f"({rescuer.control or 'nobody'})"
        rows.append([rescuer.title, control, *(fact if show_details else "" for fact in facts)])
    return table(rows)


FEWEST_ROWS, MOST_ROWS = 8, 30
MARGIN = 5  # Rows for the frame, the legend and a prompt.
# What comes later is drawn over what comes earlier. A number is a type.
SIGNS: dict[type[Thing], str] = {SafeZone: "[{}]", Charger: "+", Tree: "T", Victim: "{}", Rescuer: "R"}
LEGEND = "R rescuer  2 victim  [2] its safe zone  T tree  + charger"
YOU = "@"


class Mark(NamedTuple):
    """Something to draw at a point of the arena."""

    kind: type[Thing]
    x: float
    y: float
    type: int | None


def overview(arena: Arena, screen: Screen) -> list[str]:
    """Draw the whole arena, without the victims that have been saved."""
    shown = (thing for thing in arena.things if not (isinstance(thing, Victim) and thing["saved"]))
    marks = (Mark(type(each), *each.point, each["type"] if isinstance(each, Victim) else each.index) for each in shown)
    return [*_Canvas(screen, marks).lines(), LEGEND]


def view(arena: Arena, rescuer: Rescuer, screen: Screen) -> list[str]:
    """Draw only what one rescuer observes."""
    x, y = rescuer.point
    canvas = _Canvas(
        screen, (Mark(each.kind, x + each.dx, y + each.dy, each.type) for each in sightings(arena, rescuer))
    )
    canvas.write(x, y, YOU)
    return [*canvas.lines(), f"{YOU} you  {LEGEND}"]


class _Canvas:
    def __init__(self, screen: Screen, marks: Iterable[Mark]) -> None:
        self.rows = max(FEWEST_ROWS, min(MOST_ROWS, screen.rows - MARGIN, screen.columns // 2 - 2))
        self.columns = 2 * self.rows  # A character is about twice as high as it is wide.
        self._cells = [[" "] * self.columns for _ in range(self.rows)]
        ordered = sorted(marks, key=lambda mark: list(SIGNS).index(mark.kind))
        for zone in (mark for mark in ordered if mark.kind is SafeZone):
            self._shade(zone)
        for mark in ordered:
            self.write(mark.x, mark.y, SIGNS[mark.kind].format(mark.type))

    def _shade(self, zone: Mark) -> None:
        for row, cells in enumerate(self._cells):
            for column in range(self.columns):
                x, y = WALL * ((2 * column + 1) / self.columns - 1), WALL * (1 - (2 * row + 1) / self.rows)
                if math.hypot(x - zone.x, y - zone.y) < ZONE_RADIUS:
                    cells[column] = "."

    def write(self, x: float, y: float, sign: str) -> None:
        row = min(int((1 - y / WALL) / 2 * self.rows), self.rows - 1)
        first = int((1 + x / WALL) / 2 * self.columns) - len(sign) // 2
        first = min(max(first, 0), self.columns - len(sign))
        self._cells[row][first : first + len(sign)] = sign

    def lines(self) -> list[str]:
        rule = f"+{'-' * self.columns}+"
        return [rule, *(f"|{''.join(cells)}|" for cells in self._cells), rule]


class Questions:
    """Answers a guide with only what their rescuer observes, and anyone else with everything."""

    def __init__(self, arena: Arena) -> None:
        self.arena, self.world = arena, arena.world
        self._usual_look = self.world.questions["look"]
        self.all = [
            replace(self._usual_look, answer=self._look),
            Question("rescuers", "rescuers", "List the rescuers.", self._rescuers, drawn=True),
            Question("status", "status", "How the search stands, and your rescuer.", self._status),
            Question("map", "map", "Draw the arena, or what your rescuer sees.", self._map, ("m",), drawn=True),
        ]

    def _look(self, asker: Element, said: str, screen: Screen) -> str:
        arena = self.arena
        called = without_preposition(said, ["at"], arena.things)
        if not best_matches(called, arena.things):
            return self._usual_look.answer(asker, said, screen)
        if rescuer := arena.rescuer_of(asker):
            thing = nearest_called(arena, called, [*things_in_sight(arena, rescuer), rescuer])
        else:
            thing = pick(called, arena.things)
        if thing is None:
            raise Refusal(f"You see no {printable(called)[:40]} from here.")
        return about(arena, thing)

    def _rescuers(self, asker: Element, said: str, screen: Screen) -> str:
        return "\n".join(roster(self.arena, show_details=self.arena.rescuer_of(asker) is None))

    def _status(self, asker: Element, said: str, screen: Screen) -> str:
        lines = [f"Tick {self.world.tick}. {progress(self.arena)}"]
        if rescuer := self.arena.rescuer_of(asker):
            lines += [*status(self.arena, rescuer), f"Score {rescuer.score:z,.1f}."]
        return "\n".join(lines)

    def _map(self, asker: Element, said: str, screen: Screen) -> str:
        arena, rescuer = self.arena, self.arena.rescuer_of(asker)
        if screen.spoken:
            everything = (about(arena, thing) for thing in arena.things)
            return "\n".join(surroundings(arena, rescuer) if rescuer else everything)
        if rescuer:
            return "\n".join(view(arena, rescuer, screen))
        return self.world.recall(("arena", screen), lambda: "\n".join(overview(arena, screen)))
