"""Drawing helpers that the views of several laws share: colours, symbols, figures and legends."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from emurail.laws.text import characters, listed, sentence
from emurail.world.parts import Element, Stored
from emurail.world.view import BLUE, GREEN, Figure, Key
from emurail.world.world import World

COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
# The (column, row) offset of each direction.
STEPS = dict(zip(COMPASS, [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)], strict=True))
PALETTE = ("#c8551b", "#00838f", "#b0308a", "#8a7a00", "#5b52c7", "#7a5548")  # No GREEN or BLUE: see `colour_of`.
PATCH = 24  # The side, in cells, of the patches within which `gathered` joins outlines.
MOST_KEYS = 10  # Entries in a legend.


@lru_cache(256)
def _known_colour(name: str) -> str:
    from PIL import ImageColor

    try:
        return "#{:02x}{:02x}{:02x}".format(*(min(255, each) for each in ImageColor.getrgb(name)))
    except ValueError:
        return ""


def colour_in(attributes: Mapping[str, Stored]) -> str:
    """Return the `colour` or `color` attribute as `#rrggbb`, or "" if it is missing or is not a CSS colour."""
    name = attributes.get("colour") or attributes.get("color")
    return _known_colour(name) if isinstance(name, str) else ""


def symbol_in(attributes: Mapping[str, Stored]) -> str:
    """Return the first character of the `symbol` attribute, or "" if there is none."""
    return "".join(characters(str(attributes.get("symbol", "")).strip())[:1])


def colour_for(name: str) -> str:
    """Pick a colour from the palette by a hash of the name, so that it is the same in every run."""
    return PALETTE[zlib.crc32(name.encode()) % len(PALETTE)]


def colour_of(world: World, element: Element) -> str:
    """Return an element's own colour, or else green for a person, blue for a controller, or a palette colour."""
    if own := colour_in(element.attributes):
        return own
    if element.visitor or element in world.drivers:
        return GREEN
    return BLUE if element.control else colour_for(element.template or element.label)


def figure_of(world: World, element: Element, x: float, y: float, size: float) -> Figure:
    """Return the figure that draws an element: a pointer if it has a compass `heading`, and otherwise a disc."""
    heading = element.attributes.get("heading")
    glyph, turn = ("pointer", 45 * COMPASS.index(heading)) if heading in COMPASS else ("disc", 0)
    look = colour_of(world, element), symbol_in(element.attributes)
    return Figure(round(x, 3), round(y, 3), turn, glyph, size, *look, part=element.id, is_secret=element.hidden)


def legend_of(world: World, figures: Iterable[Figure]) -> list[Key]:
    """Return one legend entry for each distinct glyph, colour and symbol, named after the first part that has it."""
    firsts: dict[tuple[bool, str, str, str], int] = {}
    for figure in figures:
        if figure.part:
            firsts.setdefault((figure.is_secret, figure.glyph, figure.colour, figure.symbol), figure.part)
    return [
        Key(glyph, colour, world.parts[part].title, symbol, is_secret)
        for (is_secret, glyph, colour, symbol), part in sorted(firsts.items())[:MOST_KEYS]
    ]


def about(world: World, element: Element) -> list[str]:
    """Describe an element for the details panel, using only facts that someone beside it could observe."""
    person = world.drivers.get(element)
    inside = [each.title for each in element.visible_contents]
    lines = [element.description]
    if person:
        lines.append(f"Played by {person.title}.")
    elif element.control:
        lines.append(f"Controlled by {element.control}.")
    if element.is_closed:
        lines.append("It is closed.")
    if inside:
        lines.append(f"{'Carries' if element.is_alive else 'Holds'} {listed(inside)}.")
    return [sentence(line) for line in lines if line]


def gathered(pieces: Iterable[tuple[float, float, str]]) -> list[str]:
    """Join `(x, y, outline)` pieces into one outline for each patch of the map. `x, y` is a point on the piece."""
    patches: defaultdict[tuple[float, float], list[str]] = defaultdict(list)
    for x, y, piece in pieces:
        patches[x // PATCH, y // PATCH].append(piece)
    return [" ".join(patch) for patch in patches.values()]
