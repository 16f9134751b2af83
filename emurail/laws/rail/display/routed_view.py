"""A routed railway on a page or in a picture. Its resources have no coordinates, so a diagram is worked out."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from emurail.laws.drawing_helpers import gathered
from emurail.laws.rail.display.traffic import RailTraffic
from emurail.laws.rail.display.view import TRACK, Pose, TrainsView
from emurail.laws.rail.model.routed_layout import RoutedLayout
from emurail.laws.rail.model.routed_railway import RoutedRailway
from emurail.world.clock import MINUTE
from emurail.world.view import GREY, Label, Scenery, Shape, Style, outline

COLUMN, LANE = 3.0, 1.2  # How far apart resources lie, in cells.
HALF_LENGTH = 0.9  # Of a resource.
MOST_COLUMNS = 40  # A longer diagram goes on in another strip, as text does in another line.
STRIP_GAP = 3.0
DUE_SOON = 5 * MINUTE


def _layers(start: int, neighbours: dict[int, list[int]]) -> list[list[int]]:
    """The resources that can be reached from one, by their distance from it."""
    layers, seen = [[start]], {start}
    while layer := list(dict.fromkeys(far for near in layers[-1] for far in neighbours[near] if far not in seen)):
        layers.append(layer)
        seen.update(layer)
    return layers


class RoutedGeometry:
    """Lays the resources out in columns by their distance from one end of the line, so parallel tracks are stacked."""

    def __init__(self, layout: RoutedLayout) -> None:
        self._layout, self.links = layout, layout.links
        self._neighbours: defaultdict[int, list[int]] = defaultdict(list)
        for one, other in self.links:
            self._neighbours[one].append(other)
            self._neighbours[other].append(one)
        columns, placed = list[list[int]](), set[int]()
        for cell in range(len(layout.ids)):
            if cell not in placed:
                layers = _layers(_layers(cell, self._neighbours)[-1][0], self._neighbours)
                placed.update(each for layer in layers for each in layer)
                columns += layers
        self.points: dict[int, tuple[float, float]] = {}
        lanes, top = self._lanes(columns), 0.0
        for first in range(0, len(columns), MOST_COLUMNS):
            strip = list(enumerate(columns[first : first + MOST_COLUMNS]))
            heights = [lanes[cell] for _, column in strip for cell in column]
            for x, column in strip:
                self.points |= {cell: (x * COLUMN, top + (lanes[cell] - min(heights)) * LANE) for cell in column}
            top += (max(heights) - min(heights)) * LANE + STRIP_GAP
        self.bounds = -COLUMN, -STRIP_GAP, min(len(columns), MOST_COLUMNS) * COLUMN, top

    def _lanes(self, columns: Sequence[Sequence[int]]) -> dict[int, int]:
        """Put each resource in line with those before it, as far as the others in its column allow."""
        lanes: dict[int, int] = {}
        for column in columns:
            wanted = {
                cell: fmean([lanes[near] for near in self._neighbours[cell] if near in lanes] or [0]) for cell in column
            }
            ranked = sorted(column, key=wanted.__getitem__)
            first = round(fmean(wanted.values()) - (len(column) - 1) / 2)
            lanes |= {cell: first + rank for rank, cell in enumerate(ranked)}
        return lanes

    def centre(self, cell: int) -> tuple[float, float]:
        return self.points[cell]

    def rail(self, cell: int) -> str:
        x, y = self.points[cell]
        return outline("M", x - HALF_LENGTH, y, "L", x + HALF_LENGTH, y)

    def link(self, one: int, other: int) -> str:
        """The track between two resources. It is left out if they lie in different strips."""
        (x, y), (far_x, far_y) = sorted([self.points[one], self.points[other]])
        if far_x - x > COLUMN:
            return ""
        return outline("M", x + HALF_LENGTH, y, "L", far_x + (HALF_LENGTH if far_x == x else -HALF_LENGTH), far_y)

    def route(self, places: Sequence[int], /) -> str:
        cells = list(dict.fromkeys(cell for place in places for cell, _ in self._layout.operation_at(place).uses))
        links = (self.link(*pair) for pair in pairwise(cells) if pair[1] in self._neighbours[pair[0]])
        return " ".join(filter(None, [*map(self.rail, cells), *links]))


class RoutedView(TrainsView):
    """Draws the resources as a diagram."""

    railway: RoutedRailway
    geometry: RoutedGeometry

    def __init__(self, railway: RoutedRailway, traffic: RailTraffic) -> None:
        super().__init__(traffic, RoutedGeometry(railway.layout))

    def scenery(self) -> Scenery:
        geometry, name = self.geometry, self.railway.cell_name
        links = ((*geometry.centre(one), link) for one, other in geometry.links if (link := geometry.link(one, other)))
        shapes = [
            Shape(gathered(links), [Style(GREY, 0.08, 0.7)]),
            Shape(gathered((x, y, geometry.rail(cell)) for cell, (x, y) in geometry.points.items()), TRACK),
        ]
        labels = [Label(x, y - 0.1, name(cell), 9, GREY, rise=0.8) for cell, (x, y) in geometry.points.items()]
        landmarks = [self._landmark(cell) for cell in geometry.points]
        return Scenery("Railway", geometry.bounds, shapes, labels, landmarks, stride=3 * COLUMN, closest=40)

    def _poses(self, handles: list[int]) -> list[Pose]:
        poses, railway = list[Pose](), self.railway
        for train in (railway.fleet[handle] for handle in handles):
            (x, y), place = self.geometry.centre(train.cell_index), train.viewpoint
            ahead = x, y
            while ahead[0] == x and (place := railway.network.successors.item(place, 0)) >= 0:
                ahead = self.geometry.centre(railway.network.cell_of(place))
            is_eastbound = (ahead[0] >= x) == (abs(ahead[0] - x) <= MOST_COLUMNS * COLUMN / 2)
            done = train["progress"] / train.operation.duration if train.is_on_map and train.operation.duration else 0.5
            along = (done - 0.5) * HALF_LENGTH * (1 if is_eastbound else -1)
            poses.append((round(x + along, 2), round(y, 2), 90 if is_eastbound else 270))
        return poses

    def _waiting(self) -> list[int]:
        soon = self.world.tick + DUE_SOON // self.railway.settings.tick_seconds
        return [each for each in super()._waiting() if self.railway.trains["departure"][each] <= soon]
