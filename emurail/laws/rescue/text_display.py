"""The arena in text: its map, and the answers to `look`, `rescuers`, `status` and `map`."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from emurail.laws.name_matching import best_matches, pick, without_preposition
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import CHARGER_RADIUS, NOBODY, WALL, ZONE_RADIUS
from emurail.laws.rescue.parts import NO_PUSH, Charger, Push, Rescuer, SafeZone, Thing, Tree, Victim
from emurail.laws.rescue.senses import Sighting, nearest_called, sightings, things_in_sight, way_of
from emurail.laws.text import counted, listed, sentence, some, table, truncated, width
from emurail.world.actions import Question, Refusal, Screen
from emurail.world.parts import Element
from emurail.world.perception import printable

STILL = 0.005  # A speed that would be shown as 0.00.


def point(thing: Thing) -> str:
    return "{:z.2f}, {:z.2f}".format(*thing.point)


def number_of(thing: Thing) -> str:
    """The number in which a thing's title ends, as in "victim 3", or "" if it has none."""
    found = re.search(r"(?<![0-9])[0-9]{1,3}$", thing.title)
    return found[0] if found else ""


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


def _follows_a_guide(arena: Arena, victim: Victim) -> bool:
    return victim["leader"] != NOBODY and arena.rescuers[victim["leader"]] in arena.world.drivers


def about(arena: Arena, thing: Thing, is_observed_only: bool = False) -> str:
    """Describe a thing for someone who looks at it. With `is_observed_only`, tell only what rescuers observe."""
    if isinstance(thing, Rescuer) and is_observed_only:
        facts = f"is at {point(thing)}."
    elif isinstance(thing, Victim) and is_observed_only and not _follows_a_guide(arena, thing):
        facts = f"is at {point(thing)}, and needs {safe_zone_of(arena, thing).title}."
    elif isinstance(thing, Rescuer):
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
MARGIN = 6  # Rows for the frame, the legend, the victims' needs and a prompt.
SIGNS: dict[type[Thing], str] = {Charger: "+", Tree: "T", Rescuer: "R"}
LAYERS = (SafeZone, Charger, Tree, Rescuer, Victim)  # In the order in which they are drawn.
LEGEND = "R rescuer  v3 victim 3  [2] safe zone 2  T tree  + charger"
LONGEST_SIGN = 6  # Characters of the name of a victim that has no number.
YOU = "@"
# The rows and columns by which a sign may be shifted, the least first.
NEARBY = sorted(product(range(-2, 3), range(-4, 5)), key=lambda shift: math.hypot(2 * shift[0], shift[1]))


class Mark(NamedTuple):
    """Something to draw at a point of the arena. A tree that is only observed has no `thing`."""

    kind: type[Thing]
    thing: Thing | None
    x: float
    y: float

    @property
    def sign(self) -> str:
        if isinstance(self.thing, Victim):
            return f"v{number}" if (number := number_of(self.thing)) else truncated(self.thing.title, LONGEST_SIGN)
        return f"[{self.thing.index}]" if isinstance(self.thing, SafeZone) else SIGNS[self.kind]


def _needs(marks: Iterable[Mark], screen: Screen) -> list[str]:
    """A line that says which safe zone each victim on a map needs, if there are any."""
    signs: dict[int, list[str]] = {}
    for mark in marks:
        if isinstance(mark.thing, Victim):
            signs.setdefault(mark.thing["type"], []).append(mark.sign)
    needs = "  ".join(f"To [{zone}]: {' '.join(signs[zone])}" for zone in sorted(signs))
    return [truncated(needs, screen.columns - 1, "...")] if needs else []


def overview(arena: Arena, screen: Screen) -> list[str]:
    """Draw the whole arena, without the victims that have been saved."""
    shown = (thing for thing in arena.things if not (isinstance(thing, Victim) and thing["saved"]))
    marks = [Mark(type(each), each, *each.point) for each in shown]
    return [*_Canvas(screen, marks).lines(), LEGEND, *_needs(marks, screen)]


def view(arena: Arena, rescuer: Rescuer, screen: Screen) -> list[str]:
    """Draw only what one rescuer observes."""
    x, y = rescuer.point
    marks = [Mark(each.kind, each.thing, x + each.dx, y + each.dy) for each in sightings(arena, rescuer)]
    return [*_Canvas(screen, marks, rescuer).lines(), f"{YOU} you  {LEGEND}", *_needs(marks, screen)]


class _Canvas:
    def __init__(self, screen: Screen, marks: Iterable[Mark], own: Rescuer | None = None) -> None:
        self.rows = max(FEWEST_ROWS, min(MOST_ROWS, screen.rows - MARGIN, screen.columns // 2 - 2))
        self.columns = 2 * self.rows  # A character is about twice as high as it is wide.
        self._cells = [[" "] * self.columns for _ in range(self.rows)]
        ordered = sorted(marks, key=lambda mark: LAYERS.index(mark.kind))
        for zone in (mark for mark in ordered if mark.kind is SafeZone):
            self._shade(zone)
        for mark in (mark for mark in ordered if mark.kind is not Victim):
            self._write(*self._cell(mark.x, mark.y, mark.sign), mark.sign)
        if own:
            self._write(*self._cell(*own.point, YOU), YOU)
        for mark in (mark for mark in ordered if mark.kind is Victim):
            self._write_in_the_clear(mark)

    def _shade(self, zone: Mark) -> None:
        for row, cells in enumerate(self._cells):
            for column in range(self.columns):
                x, y = WALL * ((2 * column + 1) / self.columns - 1), WALL * (1 - (2 * row + 1) / self.rows)
                if math.hypot(x - zone.x, y - zone.y) < ZONE_RADIUS:
                    cells[column] = "."

    def _cell(self, x: float, y: float, sign: str) -> tuple[int, int]:
        """The row and the first column of a sign that is centred on a point."""
        row = min(int((1 - y / WALL) / 2 * self.rows), self.rows - 1)
        first = int((1 + x / WALL) / 2 * self.columns) - len(sign) // 2
        return row, min(max(first, 0), self.columns - width(sign))

    def _write(self, row: int, first: int, sign: str) -> None:
        self._cells[row][first : first + width(sign)] = [*sign] if sign.isascii() else [sign, *[""] * (width(sign) - 1)]

    def _write_in_the_clear(self, mark: Mark) -> None:
        """Write a sign at its point or close by, or else not at all: half covered, it would read as another number."""
        sign = mark.sign
        row, first = self._cell(mark.x, mark.y, sign)
        for down, across in NEARBY:
            if 0 <= row + down < self.rows and 0 <= first + across <= self.columns - width(sign):
                covered = self._cells[row + down][first + across : first + across + width(sign)]
                if all(cell in (" ", ".") for cell in covered):
                    self._write(row + down, first + across, sign)
                    return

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
        return about(arena, thing, is_observed_only=rescuer is not None and thing is not rescuer)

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
