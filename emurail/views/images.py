"""Renders one view of a world as SVG, PNG, an array of pixels or a GIF. No display is needed."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as MatplotlibFigure
from numpy.typing import NDArray
from PIL import Image, ImageOps

from emurail.errors import EmurailError, suggestion
from emurail.laws.text import sentence
from emurail.views.glyphs import GLYPHS
from emurail.views.matplotlib_painter import LETTER_WIDTH, PAPER, Painter, shortened
from emurail.world.view import GREY, INK, Figure, Key, Moment, Scenery, View
from emurail.world.world import World

WIDEST, NARROWEST = 1400, 480  # Pixels.
MARGIN, HEADING, LINE = 16, 30, 22
FORMATS = ("svg", "png")
# Text stays text, and the same world gives the same file, whatever the user's own settings are.
STYLE: dict[Any, object] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "emurail",
    "font.family": "sans-serif",
    "text.usetex": False,
}


class Still(NamedTuple):
    """A snapshot of one view at one tick, ready to be rendered."""

    heading: str
    scenery: Scenery
    moment: Moment


def format_of(file: Path) -> str:
    if (suffix := file.suffix.lower().removeprefix(".")) not in FORMATS:
        raise EmurailError(f"{file}: the name of a picture ends in .svg or .png")
    return suffix


def _chosen_view(views: Sequence[View], name: str | None) -> tuple[View, Scenery]:
    titles = []
    for view in views:
        scenery = view.scenery()
        if name is None or scenery.title.casefold() == name.casefold():
            return view, scenery
        titles.append(scenery.title.lower())
    raise EmurailError(f"this world has no view called {name}. {suggestion(str(name), titles)}")


class FrameGrabber:
    """Takes `Still`s of one view, by default the first. It computes the scenery only once for each world."""

    def __init__(self, view_name: str | None = None) -> None:
        self._view_name = view_name
        self._shown: tuple[World, View, Scenery] | None = None

    def still(self, world: World, trial: int = 1) -> Still:
        if self._shown is None or self._shown[0] is not world:
            view, scenery = _chosen_view(world.views(), self._view_name)
            self._shown = world, view, self._shown[2] if self._shown and self._shown[2] == scenery else scenery
        _, view, scenery = self._shown
        when = f"{world.when()} of trial {trial}" if trial > 1 else world.when()
        return Still(f"{shortened(world.name, 60)}, {when}" if world.name else sentence(when), scenery, view.moment())


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class ImageRenderer:
    """Paints a view's scenery and legend once, and then any number of stills over them."""

    def __init__(self, scenery: Scenery, legend: Sequence[Key], widest: int = WIDEST) -> None:
        self.scenery = scenery
        left, top, right, bottom = scenery.bounds
        self._zoom = zoom = min(scenery.closest, (widest - 2 * MARGIN) / max(right - left, 1.4 * (bottom - top)))
        width = 2 * round(max(min(NARROWEST, widest), (right - left) * zoom + 2 * MARGIN) / 2)  # Video wants it even.
        places = list(_key_places(legend, width))
        below = MARGIN + (places[-1][1] + 1) * LINE if places else MARGIN
        height = 2 * round((HEADING + MARGIN + (bottom - top) * zoom + below) / 2)
        # Half a pixel more, as the canvas rounds down.
        self._figure = MatplotlibFigure(((width + 0.5) / 72, (height + 0.5) / 72), 72, facecolor=PAPER)
        self._canvas, axes = FigureCanvasAgg(self._figure), self._figure.add_axes((0, 0, 1, 1))
        self._corner = x, y = (left + right - width / zoom) / 2, top - (HEADING + MARGIN) / zoom
        axes.set(xlim=(x, x + width / zoom), ylim=(y + height / zoom, y))
        axes.set_axis_off()
        self._painter, self._background = Painter(axes, zoom), None
        with _styled():
            self._painter.scenery(scenery)
            for key, (across, row) in zip(legend, places, strict=True):
                self._key(key, x + across / zoom, bottom + (MARGIN + row * LINE) / zoom)

    def _key(self, key: Key, x: float, y: float) -> None:
        turn, size = (0, 10.5) if GLYPHS[key.glyph].is_counter else (90, 14)
        figure = Figure(
            x + (8 if turn else 6) / self._zoom, y, turn, key.glyph, size / self._zoom, key.colour, key.symbol
        )
        self._painter.figures([figure], enlarged=False)
        self._painter.text(x + 20 / self._zoom, y, shortened(key.meaning), 11, GREY, ha="left")

    def _paint(self, still: Still) -> list[Artist]:
        x, y = (edge + offset / self._zoom for edge, offset in zip(self._corner, (MARGIN, HEADING - 8), strict=True))
        heading = self._painter.text(x, y, still.heading, 15, INK, ha="left", weight="bold")
        return [*self._painter.moment(still.moment), heading]

    def file(self, still: Still, file_format: str) -> bytes:
        """Render a still as the contents of an SVG or PNG file."""
        with _styled():
            artists, out = self._paint(still), io.BytesIO()
            undated = {"Date": None, "Creator": None} if file_format == "svg" else {"Software": None}
            self._figure.savefig(out, format=file_format, dpi=144, metadata=undated, facecolor=PAPER)
        for artist in artists:
            artist.remove()
        return out.getvalue()

    def pixels(self, still: Still) -> NDArray[np.uint8]:
        """Render a still as an RGB array, indexed by `[row, column, channel]`."""
        with _styled():
            if self._background is None:
                self._canvas.draw()  # type: ignore[no-untyped-call]
                self._background = self._canvas.copy_from_bbox(self._figure.bbox)  # type: ignore[no-untyped-call]
            self._canvas.restore_region(self._background)  # type: ignore[no-untyped-call]
            for artist in self._paint(still):
                self._figure.draw_artist(artist)
                artist.remove()
        return np.asarray(self._canvas.buffer_rgba())[..., :3].copy()  # type: ignore[no-untyped-call]


def _key_places(legend: Sequence[Key], width: int) -> Iterator[tuple[float, int]]:
    """Lay out the legend: yield the horizontal offset in pixels and the row of each entry."""
    across, row = float(MARGIN), 0
    for key in legend:
        room = 32 + LETTER_WIDTH * 11 * len(shortened(key.meaning))
        if across + room > width and across > MARGIN:
            across, row = MARGIN, row + 1
        yield across, row
        across += room


def picture(still: Still, file_format: str) -> bytes:
    """Render a single still as the contents of an SVG or PNG file."""
    return ImageRenderer(still.scenery, still.moment.legend).file(still, file_format)


class Animator:
    """Renders a series of stills as RGB arrays, all of the same size as the first."""

    def __init__(self, widest: int = 800) -> None:
        self._widest, self._grabber = widest, FrameGrabber()
        self._renderer: ImageRenderer | None = None
        self._size: tuple[int, int] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Animator, (self._widest,)

    def shoot(self, world: World) -> NDArray[np.uint8]:
        """Render a world's current state."""
        return self.pixels(self._grabber.still(world))

    def pixels(self, still: Still) -> NDArray[np.uint8]:
        if self._renderer is None or self._renderer.scenery is not still.scenery:
            self._renderer = ImageRenderer(still.scenery, still.moment.legend, self._widest)
        pixels = self._renderer.pixels(still)
        self._size = self._size or (pixels.shape[1], pixels.shape[0])
        is_alike = self._size == pixels.shape[1::-1]
        return pixels if is_alike else np.asarray(ImageOps.pad(Image.fromarray(pixels), self._size, color=PAPER))


def animation(stills: Sequence[Still], seconds: float, on_progress: Callable[[float], None]) -> bytes:
    """Return a GIF that shows each still for `seconds`. `on_progress` is given the number of stills done."""
    animator, out = Animator(), io.BytesIO()

    def images() -> Iterator[Image.Image]:
        for done, still in enumerate(stills):
            on_progress(done)
            yield Image.fromarray(animator.pixels(still)).quantize(method=Image.Quantize.FASTOCTREE)

    rest = images()
    durations = [round(1000 * seconds)] * (len(stills) - 1) + [1500]
    next(rest).save(out, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return out.getvalue()
