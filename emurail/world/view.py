"""How a world looks, as plain data. The page and the pictures draw these, and know no laws.

Lengths are in cells, with x to the right and y down, unless they are said to be pixels. An outline is SVG path data
with only M, L, Q, C and Z.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from emurail.world.parts import Element, Locus

INK, GREY, FAINT, WHITE = "#22303c", "#6b7785", "#d5d9d6", "#ffffff"
BLUE, GREEN, AMBER, RED, PURPLE = "#1f6fd0", "#11904f", "#e08a00", "#d7263d", "#9b30c9"
TEAL = "#00787f"
NOSE, REAR = 0.54, 0.42  # How far a vehicle's glyph reaches ahead of its point and behind it, at size 1.

# The long body of a `Figure`, such as a train's carriages: the points, x and y, that it runs through from the figure.
Trail = Sequence[tuple[float, float]]


class Style(NamedTuple):
    """One layer of paint on a `Shape`: a fill or a stroke.

    Attributes:
        colour: As `#rrggbb`.
        width: The width of a stroke. If this and `least` are 0, the outline is filled.
        least: The smallest width of the stroke, in pixels.
        dash: The lengths of a dash and of a gap, in widths of the stroke.
        opacity: From 0 to 1.
        zoom: The layer is left out when a cell has fewer pixels than this.
    """

    colour: str
    width: float = 0
    least: float = 0
    dash: tuple[float, ...] = ()
    opacity: float = 1
    zoom: float = 0


class Shape(NamedTuple):
    """Outlines that are all painted alike.

    Attributes:
        outlines: SVG paths, as `outline` and `box` make them. Those that are out of sight cost nothing.
        coats: The layers of paint, from the bottom up.
    """

    outlines: Sequence[str]
    coats: Sequence[Style]


class Label(NamedTuple):
    """A text at the point `x`, `y` of a map.

    Attributes:
        text: What it says.
        size: Its height in pixels.
        colour: As `#rrggbb`.
        span: A width that the text shrinks to fit. With 0, it is instead hidden if it overlaps an earlier label.
        rise: By how many of its own heights it lies above the point.
        shift: By how many of its own widths its middle lies to the right of the point.
    """

    x: float
    y: float
    text: str
    size: float = 12
    colour: str = INK
    span: float = 0
    rise: float = 0
    shift: float = 0


class Figure(NamedTuple):
    """A marker at the point `x`, `y` for something that can appear, move or disappear, such as a train.

    Attributes:
        turn: Degrees clockwise from north.
        glyph: Its shape: a name from `emurail/views/glyphs.py`, such as "disc".
        size: Its size in cells.
        colour: As `#rrggbb`.
        symbol: A character to write on it, or up to four on a "counter".
        caption: A text to write beside it. Where that has no room, any part after its last " · " is written.
        part: The identifier of the part whose details a click on it shows.
        is_secret: Whether it is hidden from visitors.
        is_notable: Whether it keeps its caption when the map is crowded.
    """

    x: float
    y: float
    turn: float
    glyph: str
    size: float
    colour: str
    symbol: str = ""
    caption: str = ""
    part: int = 0
    is_secret: bool = False
    is_notable: bool = False


class Landmark(NamedTuple):
    """A place on a map, which people can find by its name and point at in an order.

    Attributes:
        name: As messages give it.
        reference: As commands take it.
        is_labelled: Whether the map shows its name.
    """

    x: float
    y: float
    name: str
    reference: str
    is_labelled: bool = False


class Grid(NamedTuple):
    """Places that are called by their row and column, and are too many to be `Landmark`s.

    Attributes:
        left: With `top`, the corner of the square 0,0.
        prefix: What commands have before `row,column`,
        suffix: and what messages have after it.
        squares: The row and the column of each place, in one flat list.
    """

    left: float
    top: float
    prefix: str
    suffix: str
    squares: Sequence[int]


class Key(NamedTuple):
    """A line of the legend: a `Figure`'s glyph, colour and symbol, and what they mean. Visitors see no secret one."""

    glyph: str
    colour: str
    meaning: str
    symbol: str = ""
    is_secret: bool = False


class Scenery(NamedTuple):
    """The background of a map, which stays the same for the life of a world.

    Attributes:
        title: The name of the map.
        bounds: Its left, top, right and bottom.
        shapes: What is drawn on it.
        labels: What is written on it.
        landmarks: The places that can be found by name.
        stride: A figure that moves further than this in a tick jumps, and does not glide.
        closest: The most pixels to a cell when the whole map is shown.
        grids: The places that can be found by row and column.
    """

    title: str
    bounds: tuple[float, float, float, float]
    shapes: Sequence[Shape] = ()
    labels: Sequence[Label] = ()
    landmarks: Sequence[Landmark] = ()
    stride: float = 1.6
    closest: float = 90
    grids: Sequence[Grid] = ()


class Row(NamedTuple):
    """A row of a `Board`: the texts of its cells, the identifier of the part that it is about, and a colour."""

    cells: Sequence[str]
    part: int = 0
    colour: str = ""


class Board(NamedTuple):
    """A table beside the map, with a title, column headings and rows. `is_alarm` marks one that reports trouble."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Row]
    is_alarm: bool = False


class Entry(NamedTuple):
    """A vehicle in the list that the page searches.

    Attributes:
        part: Its identifier.
        name: What it is called.
        cells: Where it is going, what it is doing, how late it is and, in a world with passengers, its load.
        keywords: Other words by which it is found.
        rank: Higher ones are listed first.
        colour: Of its row.
        reason: What it is doing and why, as a phrase.
        awaited: The identifier of the vehicle for which it waits, or 0.
        losses: The time that it has lost on this journey to each cause.
        line: The stations of the world's `Traffic` between which it runs.
    """

    part: int
    name: str
    cells: tuple[str, ...]
    keywords: str
    rank: int
    colour: str
    reason: str
    awaited: int
    losses: Sequence[Row]
    line: tuple[int, int]


class Moment(NamedTuple):
    """What a map shows at one tick, over its `Scenery`. A figure or a shape keeps its key from tick to tick.

    A trail has the key of its figure. It takes that one's colour, glides with it, and is picked with it.
    """

    figures: Mapping[str, Figure]
    shapes: Mapping[str, Shape] = {}
    boards: Sequence[Board] = ()
    legend: Sequence[Key] = ()
    trails: Mapping[str, Trail] = {}


class OrderButton(NamedTuple):
    """A button that types a command. If it `takes_place`, a place that is then clicked on the map is added to that."""

    label: str
    command: str
    takes_place: bool = False


class Details(NamedTuple):
    """What is shown for a selected element: lines of text, tables, and shapes on the map such as its route.

    Its `orders` are offered to the person who controls the element `commander`.
    """

    lines: Sequence[str]
    boards: Sequence[Board] = ()
    shapes: Sequence[Shape] = ()
    orders: Sequence[OrderButton] = ()
    commander: int = 0


class View:
    """The base class of a map of a world, as `Laws.views` returns them. Its methods must not change the world.

    Attributes:
        is_minor: Whether it is shown only if the world has no other view.
    """

    is_minor = False

    def scenery(self) -> Scenery:
        """The background, which never changes."""
        raise NotImplementedError

    def moment(self) -> Moment:
        """What is on the map now."""
        raise NotImplementedError

    def entries(self) -> Mapping[str, Entry]:
        """The vehicles that can be searched for. What has not changed since the last call stays the same object."""
        return {}

    def subject_of(self, news: str) -> int:
        """The identifier of the part on this map that a line of news is about, or 0."""
        return 0

    def details(self, element: Element) -> Details | None:
        """What to show when an element is selected, or None if it does not belong on this map."""
        return None

    def locus_details(self, locus: Locus) -> Details | None:
        """Like `details`, for a locus that has a figure, such as a station."""
        return None


def outline(*steps: str | float) -> str:
    """An SVG path from commands and coordinates, as in `outline("M", 0, 0, "L", 1, 0.5)`."""
    return " ".join(step if isinstance(step, str) else f"{step:.3f}".rstrip("0").rstrip(".") for step in steps)


def box(left: float, top: float, right: float, bottom: float, radius: float = 0) -> str:
    """The SVG path of a rectangle, with corners rounded by `radius`."""
    if not radius:
        return outline("M", left, top, "L", right, top, "L", right, bottom, "L", left, bottom, "Z")
    return outline(
        *("M", left + radius, top, "L", right - radius, top, "Q", right, top, right, top + radius),
        *("L", right, bottom - radius, "Q", right, bottom, right - radius, bottom),
        *("L", left + radius, bottom, "Q", left, bottom, left, bottom - radius),
        *("L", left, top + radius, "Q", left, top, left + radius, top, "Z"),
    )
