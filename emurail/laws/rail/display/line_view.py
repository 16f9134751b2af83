"""A described railway on a page or in a picture."""

import cmath
import math

from emurail.laws.drawing_helpers import gathered
from emurail.laws.rail.display.courses import along, length_of, part_of, trail_of
from emurail.laws.rail.display.line_geometry import GAP, SPACING, LineGeometry
from emurail.laws.rail.display.traffic import RailTraffic
from emurail.laws.rail.display.train_outlines import LineOutlines
from emurail.laws.rail.display.view import PLATFORM, TRACK, Pose, TrainsView
from emurail.laws.rail.kernel.records import METRE
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.parts import Station
from emurail.laws.rail.operations import long_trains
from emurail.world.clock import MINUTE
from emurail.world.view import INK, NOSE, REAR, Label, Scenery, Shape, Style, Trail

STEEP = 0.35  # The sine of a line's slope.
DUE_SOON = 5 * MINUTE  # A trip that appears is shown for so long before it leaves.
HEAD_SIZE = 0.55  # Of the figures where trains have lengths, which larger ones would hide.


def _pose(point: complex, way: complex) -> Pose:
    return round(point.real, 2), round(point.imag, 2), round(math.degrees(cmath.phase(way)) + 90) % 360


class LineView(TrainsView):
    """Draws the lines by their stations' coordinates, or as a diagram."""

    railway: LineRailway
    geometry: LineGeometry

    def __init__(self, railway: LineRailway, traffic: RailTraffic) -> None:
        super().__init__(traffic, LineGeometry(railway))
        self._outlines = LineOutlines(railway, self.geometry)
        self.train_size = HEAD_SIZE if len(railway.bodies) else 1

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
        labels = [*map(self._label, order)]
        landmarks = [*self._station_landmarks(), *map(self._landmark, range(len(self.railway.layout.ids)))]
        return Scenery("Railway", geometry.bounds, shapes, labels, landmarks, stride=SPACING, closest=40)

    def _label(self, station: int) -> Label:
        """A station's name: beside a line that runs steeply, and else above and below it in turn."""
        geometry, part = self.geometry, self.railway.stations_by_index[station]
        point, axis = geometry.points[station], geometry.axes[station]
        margin = (len(part.cells) * GAP / 2 + 0.4) * geometry.sizes[station]
        if abs(axis.imag) > STEEP:
            return Label(point.real + 1.5 * margin, point.imag, part.title, 12, INK, shift=0.5)
        side = -1 if station % 2 else 1
        return Label(point.real, point.imag - side * margin, part.title, 12, INK, rise=side)

    def _counter_spot(self, station: Station) -> tuple[float, float]:
        """Across the platforms from the station's name."""
        index = self.railway.stations_by_index.index(station)
        label, point = self._label(index), self.geometry.points[index]
        away = point - complex(label.x, label.y)
        spot = point + away + away / abs(away) * (1.5 if label.shift else 0.7)
        return spot.real, spot.imag

    def _trails(self, poses: dict[int, Pose]) -> dict[int, Trail]:
        trails, nose = {}, NOSE * self.train_size
        for handle, (_, _, turn) in poses.items():
            train = self.railway.fleet[handle]
            if not train.is_on_map or long_trains.length_of(train) <= 1:
                continue
            course = self._outlines.course(train)
            if (length := length_of(course)) <= REAR * self.train_size + nose * train.is_at_platform:
                continue
            if train.is_at_platform:  # Its nose is at the end by which it will leave.
                facing = cmath.rect(1, math.radians(turn - 90))
                if ((course[0] - course[1]) * facing.conjugate()).real < 0:
                    course.reverse()
                course = part_of(course, nose / length, 1)
                poses[handle] = _pose(course[0], -along(course, 0)[1])
            trails[handle] = trail_of(course)
        return trails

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
            poses.append(_pose(point, way))
        return poses

    def _waiting(self) -> list[int]:
        trains, soon = self.railway.trains, self.world.tick + DUE_SOON // self.railway.settings.tick_seconds
        return [
            each
            for each in super()._waiting()
            if trains["departure"][each] <= soon and not trains["awaits_train"][each]
        ]
