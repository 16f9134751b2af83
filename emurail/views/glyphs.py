"""The shapes of figures and the styles of diagrams, in the page and in pictures alike."""

from collections.abc import Sequence
from typing import NamedTuple

from emurail.world.view import AMBER, INK, NOSE, REAR, RED, WHITE, Shape, Style, box, outline

OWN = ""  # As the colour of a style, this stands for the figure's own colour.


class Glyph(NamedTuple):
    """The shape of a kind of figure. It is one cell across, centred on the origin, and faces north."""

    shapes: Sequence[Shape]
    least: float = 0  # Its smallest size, in pixels.
    layer: int = 0  # Higher ones are drawn over lower ones.
    is_vehicle: bool = False  # It glides along its heading.
    is_listed: bool = False  # Its caption goes beside it, and not above.
    is_counter: bool = False  # Its symbol is a number. Its caption is its name when picked, and is not drawn.


def shrinking(zoom: float) -> float:
    """Return the factor by which text and minimum sizes shrink when zoomed out, so that they do not hide the map."""
    return min(1, max(0.7, zoom / 7))


_ROUND = "C .276 -.5 .5 -.276 .5 0 C .5 .276 .276 .5 0 .5 C -.276 .5 -.5 .276 -.5 0 C -.5 -.276 -.276 -.5 0 -.5"
_CIRCLE = [f"M 0 -.5 {_ROUND} Z"]
_DROP = ["M 0 -.68 L .34 -.27 C .62 .05 .38 .45 0 .45 C -.38 .45 -.62 .05 -.34 -.27 Z"]
_TRAIN = [outline("M", 0, -NOSE, "L", 0.27, -0.2, "L", 0.27, REAR, "L", -0.27, REAR, "L", -0.27, -0.2, "Z")]
_BAR = ["M -.55 -.66 L .55 -.66"]
_BLACK = (Style(WHITE, 0.36), Style(INK, 0.22))
_SOLID = (Style(WHITE, 0.14), Style(OWN))

GLYPHS = {
    "tile": Glyph([Shape([box(-0.5, -0.5, 0.5, 0.5, 0.1)], [Style(OWN)])]),
    "area": Glyph([Shape(_CIRCLE, [Style(OWN, opacity=0.18), Style(OWN, least=1.5)])], layer=1),
    "range": Glyph([Shape(_CIRCLE, [Style(OWN, opacity=0.05), Style(OWN, least=1, opacity=0.35)])], layer=1),
    "halo": Glyph([Shape(_CIRCLE, [Style(OWN, opacity=0.25), Style(OWN, 0.06)])], 28, 2),
    "ring": Glyph([Shape(_CIRCLE, [Style(OWN, least=2)])], layer=2),
    "cross": Glyph(
        [Shape(["M -.35 -.35 L .35 .35 M .35 -.35 L -.35 .35"], [Style(WHITE, 0.36), Style(OWN, 0.2)])], 14, 3
    ),
    "counter": Glyph(
        [Shape([box(-0.9, -0.42, 0.9, 0.42, 0.3)], [Style(WHITE), Style(OWN, 0.06)])], 17, 3, is_counter=True
    ),
    "disc": Glyph([Shape(_CIRCLE, _SOLID)], 6, 4),
    "token": Glyph([Shape(_CIRCLE, _SOLID)], 5, 4, is_listed=True),
    "waiting": Glyph([Shape(_TRAIN, [Style(WHITE), Style(OWN, 0.09)])], 14, 4),
    "pointer": Glyph([Shape(_DROP, _SOLID)], 10, 5),
    "train": Glyph([Shape(_TRAIN, _SOLID)], 16, 5, is_vehicle=True),
    "stricken": Glyph([Shape(_CIRCLE, [Style(OWN, 0.5, opacity=0.3)]), Shape(_TRAIN, _SOLID)], 16, 5, is_vehicle=True),
    "held": Glyph([Shape(_TRAIN, _SOLID), Shape(_BAR, _BLACK)], 16, 5, is_vehicle=True),
    "held back": Glyph([Shape(_TRAIN, [Style(WHITE), Style(OWN, 0.09)]), Shape(_BAR, _BLACK)], 14, 4),
}
# The strokes of a trail. Widths are in sizes of its figure, and `zoom` is the least such size in pixels.
TRAIL = (Style(WHITE, 0.68), Style(OWN, 0.54), Style(WHITE, 0.12, dash=(4, 4.33), opacity=0.55, zoom=14))


class DiagramStyle(NamedTuple):
    """How a kind of `Trace` or `Obstruction` is drawn. Lengths are in pixels, and without a width it is filled."""

    meaning: str
    colour: str
    opacity: float
    width: float = 0
    dash: tuple[float, ...] = ()


DIAGRAM_STYLES = {
    "actual": DiagramStyle("actual", OWN, 1, 1.7),
    "planned": DiagramStyle("planned", OWN, 0.75, 1.2, (5, 4)),
    "booked": DiagramStyle("booked", OWN, 0.7, 1.4, (0.1, 3.5)),
    "broken": DiagramStyle("broken down", RED, 1, 4),
    "works": DiagramStyle("closed track", AMBER, 0.5),
    "restriction": DiagramStyle("slowed, or partly closed", AMBER, 0.16),
    "failure": DiagramStyle("failed track", RED, 0.3),
}
