"""The arena on a page or in a picture."""

import math
from collections.abc import Iterator

from emurail.laws.drawing_helpers import PALETTE, colour_in
from emurail.laws.rescue import text_display
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import CHARGER_RADIUS, NOBODY, TREE_RADIUS, WALL, ZONE_RADIUS
from emurail.laws.rescue.parts import Charger, Rescuer, SafeZone, Thing, Tree, Victim
from emurail.laws.rescue.visibility import is_restricted, unobserved
from emurail.laws.text import sentence
from emurail.world.parts import Element
from emurail.world.view import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    RED,
    Board,
    Details,
    Figure,
    Key,
    Moment,
    Row,
    Scenery,
    Shape,
    Style,
    View,
    box,
    outline,
)

SCALE = 10  # Cells to a unit of the arena.
LEAVES = "#5b8a4b"
MOST_ROWS = 12
RESTRICTED = Board("Limited sight", (), [Row(["Visitors see only the safe zones, and what guided rescuers observe."])])
LEGEND = (
    Key("pointer", BLUE, "rescuer"),
    Key("range", BLUE, "its sight"),
    Key("disc", PALETTE[0], "victim 3", "3"),
    Key("area", PALETTE[0], "its safe zone, of the same colour"),
    Key("disc", LEAVES, "tree"),
    Key("area", AMBER, "charger"),
)


def _figure(thing: Thing, glyph: str, size: float, colour: str, symbol: str = "", caption: str = "") -> Figure:
    x, y = round(SCALE * thing["x"], 2), round(-SCALE * thing["y"], 2)
    return Figure(x, y, 0, glyph, size, colour_in(thing.attributes) or colour, symbol, caption, thing.id)


def _type_colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


class RescueView(View):
    """Supplies the shapes, figures and tables from which the web page and pictures draw the arena."""

    def __init__(self, arena: Arena) -> None:
        self.arena, self.world = arena, arena.world

    def scenery(self) -> Scenery:
        edge = SCALE * WALL
        ground = Shape([box(-edge, -edge, edge, edge)], [Style("#f1f4e8"), Style(GREY, least=2)])
        return Scenery("Wood", (-edge - 0.5, -edge - 0.5, edge + 0.5, edge + 0.5), [ground], stride=2, closest=42)

    def _things(self) -> Iterator[tuple[Thing, Figure]]:
        arena = self.arena
        for zone in arena.all(SafeZone):
            yield zone, _figure(zone, "area", 2 * SCALE * ZONE_RADIUS, _type_colour(zone.index), caption=zone.title)
        for charger in arena.all(Charger):
            yield charger, _figure(charger, "area", 2 * SCALE * CHARGER_RADIUS, AMBER, "+")
        for tree in arena.all(Tree):
            yield tree, _figure(tree, "disc", 2 * SCALE * TREE_RADIUS, LEAVES)
        for victim in arena.all(Victim):
            number = text_display.number_of(victim)
            size, texts = (0.3, ()) if victim["saved"] else (0.8, (number, "" if number else victim.title))
            yield victim, _figure(victim, "disc", size, _type_colour(victim["type"]), *texts)
        for rescuer in arena.rescuers:
            guide, is_spent = self.world.drivers.get(rescuer), arena.settings.energy and not rescuer["energy"]
            colour, turn = RED if is_spent else GREEN if guide else BLUE, math.atan2(rescuer["vx"], rescuer["vy"])
            number = text_display.number_of(rescuer) or str(rescuer.index)
            figure = _figure(rescuer, "pointer", 0.72, colour, number, guide.title if guide else "")
            yield rescuer, figure._replace(turn=round(math.degrees(turn)) % 360)

    def moment(self) -> Moment:
        arena = self.arena
        arena.place()
        secrets = unobserved(arena)
        drawn = {thing: figure._replace(is_secret=thing in secrets) for thing, figure in self._things()}
        figures = {str(thing.id): figure for thing, figure in drawn.items()}
        for rescuer in arena.rescuers:
            x, y, colour = drawn[rescuer].x, drawn[rescuer].y, drawn[rescuer].colour
            sight = Figure(x, y, 0, "range", 2 * SCALE * arena.settings.vision, colour)
            figures[f"{rescuer.id} sight"] = sight._replace(is_secret=self._is_private(rescuer))
        followers = (each for each in arena.all(Victim) if each["leader"] != NOBODY and not each["saved"])
        pairs = ((each, arena.rescuers[each["leader"]]) for each in followers if each not in secrets)
        leads = [outline("M", *drawn[led][:2], "L", *drawn[by][:2]) for led, by in pairs if not self._is_private(by)]
        board = Board(
            text_display.progress(arena).removesuffix("."), ("Rescuer", "Energy", "Leads", "Run by"), self._rows()
        )
        boards = [board, RESTRICTED] if is_restricted(arena) else [board]
        return Moment(figures, {"leads": Shape(leads, [Style(GREY, least=1, dash=(3, 3))])}, boards, LEGEND)

    def _is_private(self, rescuer: Rescuer) -> bool:
        """Whether visitors may not know a rescuer's energy and followers, which no other rescuer observes."""
        return rescuer not in self.world.drivers and self.world.recall("restricted", lambda: is_restricted(self.arena))

    def _rows(self) -> list[Row]:
        arena, rows = self.arena, []
        for rescuer in arena.rescuers[:MOST_ROWS]:
            guide, led = self.world.drivers.get(rescuer), len(text_display.followers(arena, rescuer))
            energy = f"{rescuer['energy']:.0%}" if arena.settings.energy else ""
            facts = ("", "") if self._is_private(rescuer) else (energy, str(led or ""))
            cells = [sentence(rescuer.title), *facts, guide.title if guide else rescuer.control]
            rows.append(Row(cells, rescuer.id))
        return rows

    def details(self, element: Element) -> Details | None:
        if not isinstance(element, Thing):
            return None
        if element in self.world.recall("unobserved", lambda: unobserved(self.arena)):
            return Details([sentence(f"{element.title} is out of every guided rescuer's sight.")])
        is_observed_only = is_restricted(self.arena) and element not in self.world.drivers
        return Details(text_display.about(self.arena, element, is_observed_only).splitlines())
