"""The arena drawn in text, with north up."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import WALL, ZONE_RADIUS
from emurail.laws.rescue.parts import Charger, Rescuer, SafeZone, Thing, Tree, Victim
from emurail.laws.rescue.senses import sightings
from emurail.world.actions import Screen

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
