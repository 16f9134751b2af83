"""What a part's attributes say of its look, and what the views of several laws share."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from emurail.laws.text import characters, listed, sentence
from emurail.world.parts import Element, Stored
from emurail.world.view import BLUE, GREEN, Figure, Key
from emurail.world.world import World

COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
# Across and down.
STEPS = dict(zip(COMPASS, [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)], strict=True))
PALETTE = ("#c8551b", "#00838f", "#b0308a", "#8a7a00", "#5b52c7", "#7a5548")  # None is a driver's or a controller's.
PATCH = 24  # Cells along a side of the squares by which outlines are gathered.
MOST_KEYS = 10


@lru_cache(256)
def _known_colour(name: str) -> str:
    from PIL import ImageColor

    try:
        return "#{:02x}{:02x}{:02x}".format(*(min(255, each) for each in ImageColor.getrgb(name)))
    except ValueError:
        return ""


def colour_in(attributes: Mapping[str, Stored]) -> str:
    """A name or a code as CSS has them. Any other value means something else in its world."""
    name = attributes.get("colour") or attributes.get("color")
    return _known_colour(name) if isinstance(name, str) else ""


def symbol_in(attributes: Mapping[str, Stored]) -> str:
    return "".join(characters(str(attributes.get("symbol", "")).strip())[:1])


def colour_for(name: str) -> str:
    """The same for the same name, in every run."""
    return PALETTE[zlib.crc32(name.encode()) % len(PALETTE)]


def colour_of(world: World, element: Element) -> str:
    if own := colour_in(element.attributes):
        return own
    if element.visitor or element in world.operators:
        return GREEN
    return BLUE if element.control else colour_for(element.template or element.label)


def figure_of(world: World, element: Element, x: float, y: float, size: float) -> Figure:
    heading = element.attributes.get("heading")
    glyph, turn = ("pointer", 45 * COMPASS.index(heading)) if heading in COMPASS else ("disc", 0)
    look = colour_of(world, element), symbol_in(element.attributes)
    return Figure(round(x, 3), round(y, 3), turn, glyph, size, *look, part=element.id, is_secret=element.hidden)


def legend_of(world: World, figures: Iterable[Figure]) -> list[Key]:
    """A line for each look."""
    firsts: dict[tuple[bool, str, str, str], int] = {}
    for figure in figures:
        if figure.part:
            firsts.setdefault((figure.is_secret, figure.glyph, figure.colour, figure.symbol), figure.part)
    return [
        Key(glyph, colour, world.parts[part].title, symbol, is_secret)
        for (is_secret, glyph, colour, symbol), part in sorted(firsts.items())[:MOST_KEYS]
    ]


def about(world: World, element: Element) -> list[str]:
    """What anyone beside it could learn."""
    person = world.operators.get(element)
    inside = [each.title for each in element.visible_contents]
    lines = [
        element.description,
        f"Played by {person.title}." if person else f"Controlled by {element.control}." * bool(element.control),
        "It is closed." * element.is_closed,
        f"{'Carries' if element.is_alive else 'Holds'} {listed(inside)}." if inside else "",
    ]
    return [sentence(line) for line in lines if line]


def gathered(pieces: Iterable[tuple[float, float, str]]) -> list[str]:
    """Outlines, each with a point on it, joined to those nearby."""
    patches: defaultdict[tuple[float, float], list[str]] = defaultdict(list)
    for x, y, piece in pieces:
        patches[x // PATCH, y // PATCH].append(piece)
    return [" ".join(patch) for patch in patches.values()]
