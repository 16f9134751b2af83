"""Draws a time-distance diagram as an SVG file. `page/diagram.js` draws the same on the page."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from xml.etree import ElementTree

from emurail.laws.text import truncated
from emurail.views.glyphs import DIAGRAM_STYLES
from emurail.world.clock import Clock
from emurail.world.diagram import Diagram, Trace
from emurail.world.perception import printable
from emurail.world.view import FAINT, GREY, INK, WHITE

LEFT, RIGHT, TOP, BOTTOM = 150, 30, 56, 56  # The margins around the plot, in pixels.
NARROWEST, WIDEST = 1100, 12_000
LETTER, NAME_SIZE = 6.2, 10  # The width of a name's letters, roughly, and their height.
SQUARE = 3  # The side of the squares by which names are kept off other lines.
CLOCK_STEPS = (60, 120, 300, 600, 1200, 1800, 3600, 7200, 21_600, 86_400)  # Seconds between two marks on the axis.

Point = tuple[float, float]
Square = tuple[int, int]


class _Plot(NamedTuple):
    """The size of a diagram's plot in pixels, and where its ticks and distances lie."""

    diagram: Diagram
    width: float
    height: float

    def x(self, tick: float) -> float:
        first, last = self.diagram.first, self.diagram.last
        return round(LEFT + (tick - first) / max(1, last - first) * self.width, 1)

    def y(self, distance: float) -> float:
        near, far = self.diagram.stations[0].distance, self.diagram.stations[-1].distance
        return round(TOP + (distance - near) / (far - near) * self.height, 1)

    def points(self, trace: Trace) -> list[Point]:
        pairs = zip(trace.points[::2], trace.points[1::2], strict=True)
        return [(self.x(tick), self.y(distance)) for tick, distance in pairs]


def _add(parent: ElementTree.Element, tag: str, text: str = "", /, **attributes: object) -> ElementTree.Element:
    values = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, values)
    element.text = printable(text) or None
    return element


def diagram_svg(diagram: Diagram, title: str, clock: Clock | None) -> bytes:
    """Return an SVG file. A line that has no room for its name shows that when it is pointed at."""
    width = min(max(NARROWEST, (diagram.last - diagram.first) * (1 if clock else 2)), WIDEST)
    plot = _Plot(diagram, width, max(480, 32 * len(diagram.stations)))
    size = {"width": str(LEFT + width + RIGHT), "height": str(TOP + plot.height + BOTTOM)}
    fixed = {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", "font-size": "11"}
    svg = ElementTree.Element("svg", size | fixed | {"viewBox": f"0 0 {size['width']} {size['height']}"})
    _add(svg, "rect", width="100%", height="100%", fill=WHITE)
    _add(svg, "text", title, x=LEFT, y=24, font_size=15, font_weight="bold", fill=INK)
    _add_axes(svg, plot, clock)
    _add(_add(svg, "clipPath", id="plot"), "rect", x=LEFT, y=TOP - 16, width=width, height=plot.height + 32)
    inside = _add(svg, "g", clip_path="url(#plot)", fill="none", stroke_linejoin="round", stroke_linecap="round")
    for kind, name, first, last, near, far in diagram.obstructions:
        colour, opacity = DIAGRAM_STYLES[kind].colour, DIAGRAM_STYLES[kind].opacity
        left, right = plot.x(max(first, diagram.first)), plot.x(min(last, diagram.last))
        extent = {"width": max(3, right - left), "height": plot.y(far) - plot.y(near) + 4}
        _add(_add(inside, "rect", x=left, y=plot.y(near) - 2, fill=colour, opacity=opacity, **extent), "title", name)
    for trace in diagram.traces:
        _add(_add_line(inside, trace.kind, trace.colour, plot.points(trace)), "title", f"{trace.name}, {trace.kind}")
    for trace, text, (x, y), degrees in _names(plot):
        place = f"translate({x:.1f} {y:.1f}) rotate({degrees:.0f}) translate(0 3.5)"
        _add(inside, "text", text, transform=place, fill=trace.colour, font_size=NAME_SIZE, text_anchor="middle")
    _add_key(svg, diagram, TOP + plot.height + BOTTOM - 14)
    file: bytes = ElementTree.tostring(svg, encoding="utf-8", xml_declaration=True)
    return file


def _add_line(parent: ElementTree.Element, kind: str, colour: str, points: Sequence[Point]) -> ElementTree.Element:
    style = DIAGRAM_STYLES[kind]
    paint = {"stroke": style.colour or colour, "opacity": style.opacity, "class": kind}
    if len(points) == 1:
        return _add(parent, "circle", cx=points[0][0], cy=points[0][1], r=2.5, **paint)
    dashes = " ".join(map(str, style.dash)) or "none"
    text = " ".join(f"{x:g},{y:g}" for x, y in points)
    return _add(parent, "polyline", points=text, stroke_width=style.width, stroke_dasharray=dashes, **paint)


def _add_axes(svg: ElementTree.Element, plot: _Plot, clock: Clock | None) -> None:
    diagram, bottom, lowest = plot.diagram, TOP + plot.height + 16, -math.inf
    for station in diagram.stations:
        y = plot.y(station.distance)
        _add(svg, "line", x1=LEFT, x2=LEFT + plot.width, y1=y, y2=y, stroke=FAINT)
        lowest = max(y, lowest + 12)
        _add(svg, "text", truncated(station.name, 22, "…"), x=LEFT - 8, y=lowest + 4, text_anchor="end", fill=INK)
    start, length = clock or (0, 1)
    least = 70 * length * (diagram.last - diagram.first) / plot.width
    steps = CLOCK_STEPS if clock else [digit * 10**power for power in range(18) for digit in (1, 2, 5)]
    step = next((each for each in steps if each >= least), steps[-1])
    for time in range(-(-(start + diagram.first * length) // step) * step, start + diagram.last * length + 1, step):
        tick = (time - start) / length
        _add(svg, "line", x1=plot.x(tick), x2=plot.x(tick), y1=TOP - 16, y2=bottom, stroke="#eceeec")
        text = clock._replace(start=start + (time - start) % length).time_of_day(int(tick)) if clock else str(time)
        _add(svg, "text", text, x=plot.x(tick), y=bottom + 12, text_anchor="middle", fill=GREY)
    _add(svg, "text", "time" if clock else "tick", x=LEFT - 30, y=bottom + 12, text_anchor="end", fill=GREY)


def _add_key(svg: ElementTree.Element, diagram: Diagram, y: float) -> None:
    drawn = {each.kind for each in diagram.traces} | {each.kind for each in diagram.obstructions}
    for index, kind in enumerate(kind for kind in DIAGRAM_STYLES if kind in drawn):
        x, style = LEFT + 160 * index, DIAGRAM_STYLES[kind]
        if style.width:
            _add_line(svg, kind, INK, [(x, y), (x + 26, y)]).attrib.pop("class")
        else:
            _add(svg, "rect", x=x, y=y - 5, width=26, height=10, fill=style.colour, opacity=style.opacity)
        _add(svg, "text", style.meaning, x=x + 32, y=y + 4, fill=GREY)


def _along(points: Sequence[Point], step: float) -> Iterator[Point]:
    """Yield points at most `step` apart along a line."""
    for (x, y), (far_x, far_y) in pairwise(points):
        count = math.ceil(math.hypot(far_x - x, far_y - y) / step)
        yield from ((x + (far_x - x) * each / count, y + (far_y - y) * each / count) for each in range(count))


def _square(point: Point) -> Square:
    return int(point[0] // SQUARE), int(point[1] // SQUARE)


def _names(plot: _Plot) -> Iterator[tuple[Trace, str, Point, float]]:
    """Yield where each run's name goes, and at what angle: beside its own line, and clear of other runs and names.

    A name that has no room is cut down to the number at its end, if it has one.
    """
    runs = [(trace, plot.points(trace)) for trace in plot.diagram.traces if trace.kind == "actual"]
    taken = {_square(point) for _, points in runs for point in _along(points, SQUARE / 2)}

    def is_free(point: Point) -> bool:
        is_inside = LEFT <= point[0] <= LEFT + plot.width and TOP - 16 <= point[1] <= TOP + plot.height + 16
        return is_inside and _square(point) not in taken

    for trace, points in runs:
        texts = [trace.name, *re.findall(r"(?<=[ -])\d\w*$", trace.name)]
        for text, centre, angle in ((each, *place) for each in texts for place in _places_beside(points, each)):
            if all(map(is_free, _all_over(text, centre, angle))):
                taken.update(map(_square, _all_over(text, centre, angle)))
                yield trace, text, centre, math.degrees(angle)
                break


def _places_beside(points: Sequence[Point], text: str) -> Iterator[tuple[Point, float]]:
    """Yield the middle and the angle of each place for a text beside a line."""
    spots, reach = [*_along(points, 4), points[-1]], int(LETTER * len(text) / 8) + 1
    for index in range(min(reach, len(spots) // 2), len(spots), 3):
        (x, y), (far_x, far_y) = spots[max(0, index - reach)], spots[min(len(spots) - 1, index + reach)]
        angle = math.atan2(far_y - y, far_x - x)
        for rise in (8, -8):
            yield ((x + far_x) / 2 + rise * math.sin(angle), (y + far_y) / 2 - rise * math.cos(angle)), angle


def _all_over(text: str, centre: Point, angle: float) -> Iterator[Point]:
    """Yield points all over a text."""
    (x, y), half, cos, sin = centre, int(LETTER * len(text) / 2), math.cos(angle), math.sin(angle)
    for along in range(-half, half + 1, 2):
        yield from ((x + along * cos + up * sin, y + along * sin - up * cos) for up in (-3.5, -1, 1.5, 4))
