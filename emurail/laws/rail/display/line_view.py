"""A described railway on a page or in a picture."""

import cmath
import math

from emurail.laws.appearance import gathered
from emurail.laws.rail.display.line_geometry import GAP, SPACING, LineGeometry
from emurail.laws.rail.display.view import PLATFORM, TRACK, Pose, TrainsView
from emurail.laws.rail.kernel.records import METRE
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.world.clock import MINUTE
from emurail.world.view import INK, Label, Landmark, Scenery, Shape, Style

DUE_SOON = 5 * MINUTE  # A trip that appears is shown for so long before it leaves.


class LineView(TrainsView):
    """Draws the lines by their stations' coordinates, or as a diagram."""

    railway: LineRailway
    geometry: LineGeometry

    def __init__(self, railway: LineRailway) -> None:
        super().__init__(railway, LineGeometry(railway))

    def scenery(self) -> Scenery:
        geometry, stations = self.geometry, self.railway.stations_by_index
        grounds = gathered(map(geometry.station_outline, range(len(stations))))
        shapes = [
            Shape(grounds, [Style(PLATFORM), Style("#b89a55", least=3)]),
            Shape(gathered(geometry.rails()), TRACK),
        ]
        # Where names overlap the earlier is kept, so termini and junctions come first.
        order = sorted(
            range(len(stations)), key=lambda each: (len(geometry.graph.leaving[each]) == 2, -len(stations[each].cells))
        )
        labels = []
        for index in order:
            point, axis = geometry.points[index], geometry.axes[index]
            height = max(abs(axis.real) * len(stations[index].cells) * GAP / 2, abs(axis.imag)) * geometry.sizes[index]
            is_above = index % 2 == 0
            y = point.imag + (height + 0.2) * (-1 if is_above else 1)
            labels.append(Label(point.real, y, stations[index].title, 12, INK, rise=1 if is_above else -1))
        landmarks = [
            Landmark(point.real, point.imag, stations[index].title) for index, point in geometry.points.items()
        ]
        return Scenery("Railway", geometry.bounds, shapes, labels, landmarks, stride=SPACING, closest=40)

    def _poses(self, handles: list[int]) -> list[Pose]:
        poses, lengths = list[Pose](), self.railway.network.blocks["length"]
        for train in (self.railway.fleet[handle] for handle in handles):
            length = lengths.item(train.viewpoint) * METRE
            point, way = self.geometry.pose(train.viewpoint, min(1, train["progress"] / length) if length else 0.5)
            if train.is_at_platform and not train.has_arrived:  # It faces the way that it will leave.
                distances = self.railway.distances[self.railway.legs["goal"][train.running_leg]]
                ahead = next(
                    (each for each in self.railway.route(distances, train.viewpoint)[1:3] if lengths[each]), None
                )
                if ahead is not None and ((self.geometry.pose(ahead)[0] - point) * way.conjugate()).real < 0:
                    way = -way
            poses.append((round(point.real, 2), round(point.imag, 2), round(math.degrees(cmath.phase(way)) + 90) % 360))
        return poses

    def _waiting(self) -> list[int]:
        trains, soon = self.railway.trains, self.world.tick + DUE_SOON // self.railway.settings.tick_seconds
        return [
            each
            for each in super()._waiting()
            if trains["departure"][each] <= soon and not trains["awaits_train"][each]
        ]
