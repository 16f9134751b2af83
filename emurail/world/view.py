"""How a world looks, as plain data. The page and the pictures draw these, and know no laws.

Lengths are in cells, with x to the right and y down, unless they are said to be pixels. An outline is SVG path data
with only M, L, Q, C and Z.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from emurail.world.parts import Element

INK, GREY, FAINT, WHITE = "#22303c", "#6b7785", "#d5d9d6", "#ffffff"
BLUE, GREEN, AMBER, RED, PURPLE = "#1f6fd0", "#11904f", "#e08a00", "#d7263d", "#9b30c9"


class Style(NamedTuple):
    """One layer of paint."""

    colour: str
    width: float = 0  # Of a stroke. Without this and `least`, the outline is filled.
    least: float = 0  # The thinnest stroke, in pixels.
    dash: tuple[float, ...] = ()  # The lengths of a dash and of a gap, in widths of the stroke.
    opacity: float = 1
    zoom: float = 0  # With fewer pixels to a cell, it is left out.


class Shape(NamedTuple):
    outlines: Sequence[str]  # Those that are out of sight cost nothing.
    coats: Sequence[Style]


class Label(NamedTuple):
    x: float
    y: float
    text: str
    size: float = 12  # Pixels.
    colour: str = INK
    span: float = 0  # If there is one, the text shrinks to fit it. Else it gives way to labels before it.
    rise: float = 0  # By how many of its own heights it lies above the point.


class Figure(NamedTuple):
    """Something that can come, move or go."""

    x: float
    y: float
    turn: float  # Degrees clockwise from north.
    glyph: str  # A name from `emurail/views/glyphs.py`, such as "disc".
    size: float
    colour: str
    symbol: str = ""  # A character to write on it.
    caption: str = ""
    part: int = 0  # What a click on it asks about.
    is_secret: bool = False  # Visitors do not see it.
    is_notable: bool = False  # It keeps its caption in a crowd.


class Landmark(NamedTuple):
    """A place to name along a route."""

    x: float
    y: float
    name: str


class Key(NamedTuple):
    """A line of the legend."""

    glyph: str
    colour: str
    meaning: str
    symbol: str = ""
    is_secret: bool = False


class Scenery(NamedTuple):
    """What stays as it is for the life of a world."""

    title: str
    bounds: tuple[float, float, float, float]  # Left, top, right and bottom.
    shapes: Sequence[Shape] = ()
    labels: Sequence[Label] = ()
    landmarks: Sequence[Landmark] = ()
    stride: float = 1.6  # A figure that goes further in a tick jumps, and does not glide.
    closest: float = 90  # The most pixels to a cell, when all of it is shown.


class Row(NamedTuple):
    cells: Sequence[str]
    part: int = 0
    colour: str = ""


class Board(NamedTuple):
    """A table beside the map."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Row]
    is_alarm: bool = False


class Moment(NamedTuple):
    """A figure or a shape keeps its key from tick to tick."""

    figures: Mapping[str, Figure]
    shapes: Mapping[str, Shape] = {}
    boards: Sequence[Board] = ()
    legend: Sequence[Key] = ()


class Details(NamedTuple):
    lines: Sequence[str]
    boards: Sequence[Board] = ()
    shapes: Sequence[Shape] = ()


class View:
    """One map of a world. It changes nothing."""

    is_minor = False  # It is shown only if the world has no other.

    def scenery(self) -> Scenery:
        raise NotImplementedError

    def moment(self) -> Moment:
        raise NotImplementedError

    def details(self, element: Element) -> Details | None:
        """For an element that belongs on this map."""
        return None


def outline(*steps: str | float) -> str:
    return " ".join(step if isinstance(step, str) else f"{step:.3f}".rstrip("0").rstrip(".") for step in steps)


def box(left: float, top: float, right: float, bottom: float, radius: float = 0) -> str:
    if not radius:
        return outline("M", left, top, "L", right, top, "L", right, bottom, "L", left, bottom, "Z")
    return outline(
        *("M", left + radius, top, "L", right - radius, top, "Q", right, top, right, top + radius),
        *("L", right, bottom - radius, "Q", right, bottom, right - radius, bottom),
        *("L", left + radius, bottom, "Q", left, bottom, left, bottom - radius),
        *("L", left, top + radius, "Q", left, top, left + radius, top, "Z"),
    )
