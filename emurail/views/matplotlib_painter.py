"""Paints scenery and figures with Matplotlib. The web page's map.js paints the same things on a canvas."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import product

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from emurail.views.glyphs import GLYPHS, TRAIL, shrinking
from emurail.world.perception import printable
from emurail.world.view import INK, WHITE, Figure, Label, Moment, Scenery, Shape, Style, Trail

PAPER = "#fbfaf5"
LETTER_WIDTH = 0.6  # The mean width of a letter, as a share of its height.
SMALLEST = 6  # The smallest text that is drawn, in pixels.
CAPTION = 11
FAR = 5  # Pixels to a cell. With fewer, or in a crowd, only notable figures have captions.
MOST_CAPTIONS = 40
LONGEST = 40  # Characters of a label.
CODES = {"M": Path.MOVETO, "L": Path.LINETO, "Q": Path.CURVE3, "C": Path.CURVE4, "Z": Path.CLOSEPOLY}

Rectangle = tuple[float, float, float, float]  # Left, top, right and bottom, in pixels.


@lru_cache(64)
def _path(outline: str) -> Path:
    points, codes = list[tuple[float, float]](), []
    for command, rest in re.findall("([MLQCZ])([^MLQCZ]*)", outline):
        numbers = [float(number) for number in rest.split()] or [0, 0]
        points += zip(numbers[::2], numbers[1::2], strict=True)
        codes += [CODES[command]] * (len(numbers) // 2)
    return Path(points, codes)


def shortened(text: str, most: int = LONGEST) -> str:
    text = re.sub("[\ufffe\uffff]", "", printable(text))  # XML cannot hold these two.
    return text if len(text) <= most else f"{text[: most - 1]}…"


class Painter:
    """Draws on Matplotlib axes whose unit is a cell. A cell is `zoom` pixels wide, and a pixel is one point."""

    def __init__(self, axes: Axes, zoom: float) -> None:
        self.axes, self.zoom = axes, zoom
        self._taken: list[Rectangle] = []

    def scenery(self, scenery: Scenery) -> None:
        for shape in scenery.shapes:
            self._shape(shape, 0)
        for label in scenery.labels:
            self._label(label, self._taken)

    def moment(self, moment: Moment) -> list[Artist]:
        """Draw the shapes and figures of one tick, and return the new artists from bottom to top."""
        artists: list[Artist] = [each for shape in moment.shapes.values() for each in self._shape(shape, 1)]
        taken = self._taken.copy()
        trails = [(moment.figures[key], trail) for key, trail in moment.trails.items() if key in moment.figures]
        artists += self._trails(trails) if trails else []
        for kind in product(GLYPHS, (True, False)):
            if alike := [figure for figure in moment.figures.values() if (figure.glyph, figure.is_secret) == kind]:
                artists += self.figures(alike)
        counters = [figure for figure in moment.figures.values() if GLYPHS[figure.glyph].is_counter]
        for figure in counters:
            x, y, size = figure.x * self.zoom, figure.y * self.zoom, self._size(figure)
            taken.append((x - 0.9 * size, y - 0.4 * size, x + 0.9 * size, y + 0.4 * size))
        named = [each for each in moment.figures.values() if each.caption and not GLYPHS[each.glyph].is_counter]
        floating = [figure for figure in named if not GLYPHS[figure.glyph].is_listed]
        if len(floating) > MOST_CAPTIONS or self.zoom < FAR:
            floating = [figure for figure in floating if figure.is_notable][:MOST_CAPTIONS]
        for figure in floating:
            x, y, size = figure.x * self.zoom, figure.y * self.zoom, self._size(figure)
            taken.append((x - size / 2, y - size / 3, x + size / 2, y + size / 3))
        for figure in (*(figure for figure in named if GLYPHS[figure.glyph].is_listed), *floating):
            artists += self._caption(figure, taken)
        return sorted(artists, key=Artist.get_zorder)

    def _add_paths(self, paths: Sequence[Path], coat: Style, width: float, order: float) -> PathCollection:
        """Add uncoloured paths in one style. `width` is the pixels in one unit of the style's line width."""
        stroke = max(coat.width * width, coat.least)
        paint = PathCollection(paths, facecolors="none", edgecolors="none", zorder=order, linewidths=stroke)
        paint.set(joinstyle="round", linestyle=(0, coat.dash) if coat.dash else "solid", clip_on=False, snap=False)
        self.axes.add_collection(paint, autolim=False)
        return paint

    def _shape(self, shape: Shape, order: float) -> list[PathCollection]:
        if not shape.outlines:
            return []
        paths, painted = [_path(" ".join(shape.outlines))], []
        for coat in shape.coats:
            if self.zoom >= coat.zoom:
                painted.append(self._add_paths(paths, coat, self.zoom, order))
                _colour(painted[-1], coat, [(coat.colour, coat.opacity)])
        return painted

    def _trails(self, trails: Sequence[tuple[Figure, Trail]]) -> list[PathCollection]:
        paths, painted = [Path([(figure.x, figure.y), *trail]) for figure, trail in trails], []
        size = min(self._size(figure) for figure, _ in trails)
        for coat in TRAIL:
            if size >= coat.zoom:
                painted.append(self._add_paths(paths, coat, size, 1.25))  # Below the labels.
                _colour(painted[-1], coat, [(coat.colour or figure.colour, coat.opacity) for figure, _ in trails])
        return painted

    def _size(self, figure: Figure) -> float:
        """Return a figure's size in pixels."""
        return max(figure.size * self.zoom, GLYPHS[figure.glyph].least * shrinking(self.zoom))

    def figures(self, alike: Sequence[Figure], enlarged: bool = True) -> list[Artist]:
        """Draw figures that have the same glyph and the same `is_secret`."""
        glyph, is_secret, artists = GLYPHS[alike[0].glyph], alike[0].is_secret, list[Artist]()
        order, opacity = 2 + glyph.layer - is_secret / 2, 0.55 if is_secret else 1
        sizes = [self._size(figure) if enlarged else figure.size * self.zoom for figure in alike]
        moves = [
            Affine2D().scale(size / self.zoom).rotate_deg(figure.turn).translate(figure.x, figure.y)
            for figure, size in zip(alike, sizes, strict=True)
        ]
        for shape in glyph.shapes:
            paths = [_path(" ".join(shape.outlines)).transformed(move) for move in moves]
            for coat in shape.coats:
                artists.append(paint := self._add_paths(paths, coat, min(sizes), order))
                _colour(paint, coat, [(coat.colour or figure.colour, opacity * coat.opacity) for figure in alike])
        for (x, y, _, name, _, colour, symbol, *_), size in zip(alike, sizes, strict=True):
            if symbol and 0.6 * size >= SMALLEST:
                ink = colour if name in ("area", "counter") else INK if colour == WHITE else WHITE
                artists.append(self.text(x, y, shortened(symbol), 0.6 * size, ink, zorder=order, weight="bold"))
        return artists

    def text(self, x: float, y: float, text: str, size: float, colour: str, **style: object) -> Text:
        style = {"ha": "center", "va": "center_baseline", "zorder": 10, **style}
        return self.axes.text(x, y, text, style, size=size, color=colour, parse_math=False, clip_on=False)

    def _label(self, label: Label, taken: list[Rectangle]) -> Iterable[Text]:
        text = shortened(label.text)
        size = (
            min(label.size, label.span * self.zoom / (LETTER_WIDTH * max(len(text), 1)))
            if label.span
            else label.size * shrinking(self.zoom)
        )
        width, (left, right) = LETTER_WIDTH * size * len(text), self.axes.get_xlim()
        half = width / self.zoom / 2
        x = max(left + half, min(right - half, label.x + 2 * half * label.shift))
        y = label.y - label.rise * size / self.zoom
        if size < SMALLEST or not (label.span or self._claim(x, y, width, size, taken)):
            return []
        backing = None if label.span else {"facecolor": PAPER, "edgecolor": "none", "alpha": 0.75, "pad": 0.6}
        return [self.text(x, y, text, size, label.colour, bbox=backing, zorder=1.5)]

    def _caption(self, figure: Figure, taken: list[Rectangle]) -> Iterable[Text]:
        radius = self._size(figure) / self.zoom / 2
        if GLYPHS[figure.glyph].is_listed:
            size = min(CAPTION + 2, 0.6 * self.zoom)
            text = shortened(figure.caption, int(4.7 * self.zoom / (0.55 * size)))
            return [self.text(figure.x + 0.4, figure.y, text, size, INK, ha="left")] if size >= SMALLEST else []
        texts = dict.fromkeys(
            [figure.caption] if figure.is_notable else [figure.caption, figure.caption.split(" · ")[-1]]
        )
        labels = (
            Label(figure.x, figure.y - side * radius, text, CAPTION, figure.colour, rise=side * rise)
            for text, rise, side in product(texts, (0.7, 1.7), (1, -1))
        )
        return next(filter(None, (self._label(label, taken) for label in labels)), [])

    def _claim(self, x: float, y: float, width: float, height: float, taken: list[Rectangle]) -> bool:
        """Reserve a rectangle for a label. Return False, reserving nothing, if it overlaps one that is taken."""
        x, y = x * self.zoom, y * self.zoom
        left, top, right, bottom = room = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        if any(left < other[2] and other[0] < right and top < other[3] and other[1] < bottom for other in taken):
            return False
        taken.append(room)
        return True


def _colour(paint: PathCollection, coat: Style, colours: Sequence[tuple[str, float]]) -> None:
    paint.set(**{"edgecolor" if coat.width or coat.least else "facecolor": colours})
