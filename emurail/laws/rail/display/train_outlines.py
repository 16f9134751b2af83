"""Where long trains lie on a map: the course of each from its head to its tail, on grids and on described lines."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from emurail.laws.arrays import Integers
from emurail.laws.rail.display.courses import Course, part_of
from emurail.laws.rail.display.grid_geometry import TrackGeometry
from emurail.laws.rail.display.line_geometry import LineGeometry
from emurail.laws.rail.kernel.records import ANY_LENGTH, METRE, NOWHERE
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import CellSide, heading_of
from emurail.laws.rail.model.line_layout import DOWN, direction_of
from emurail.laws.rail.model.line_railway import LineRailway, LineTrain
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.operations import long_trains
from emurail.world.view import REAR

USUAL_PLATFORM = 400  # Metres. One that holds any train is drawn as this long, or as long as the longest train.


class GridOutlines:
    """Lays long trains along the cells of a drawn map."""

    def __init__(self, geometry: TrackGeometry) -> None:
        self._geometry, self._track = geometry, geometry.track

    @cached_property
    def _places_before(self) -> Integers:
        """By place: the one from which trains come to it, or NOWHERE unless there is just one."""
        places, sides = np.nonzero(self._track.exits != NOWHERE)
        onward, before = self._track.exits[places, sides], np.full(len(self._track.exits), NOWHERE)
        before[onward] = places
        before[np.bincount(onward, minlength=len(before)) != 1] = NOWHERE
        return before

    def course(self, train: Train, head: complex, share: float) -> Course:
        """The course of a train whose head is drawn at a point, `share` of the way through its cell.

        A slow train's share is negative at first: it is drawn as still leaving the cells that it was last in.
        """
        geometry, cell_of = self._geometry, self._track.network.cell_of
        places = [train["place"], *train.body]
        tail = share - (len(places) - 1) - REAR  # Like `share`, in cells from where the head's cell begins.
        if tail < 1 - len(places) and places[-1] != train["start"] and len(places) == long_trains.length_of(train):
            places += [before] if (before := self._places_before.item(places[-1])) != NOWHERE else []
        course = [head]
        for behind, (ahead, place) in enumerate(pairwise(places), 1):
            exits, entry = self._track.exits[place].tolist(), CellSide(cell_of(ahead), _entry_side(ahead))
            way_out = CellSide(cell_of(place), exits.index(ahead) if ahead in exits else heading_of(ahead))
            if share + behind >= 1:
                course += geometry.link_course(entry, way_out)
            # At a dead end it has come in by the side that it leaves by, and lies up to the buffer.
            side = _entry_side(place) if _entry_side(place) != way_out.side else tiles.opposite(way_out.side)
            course += geometry.cell_course(way_out, side, max(0, 1 - share - behind), min(1, 1 - tail - behind))
        return course


def _entry_side(place: int) -> int:
    return tiles.opposite(heading_of(place))


class LineOutlines:
    """Lays trains along described lines. Each block and platform has its own scale, and throats have no length."""

    def __init__(self, railway: LineRailway, geometry: LineGeometry) -> None:
        self._geometry, self._layout = geometry, railway.layout
        self._rooms = railway.network.blocks["room"]
        self._any_platform = max(USUAL_PLATFORM, int(railway.legs["train_length"].max(initial=0)))

    def _room(self, place: int) -> int:
        room: int = self._rooms.item(place)
        return self._any_platform if room == ANY_LENGTH else max(1, room)

    def _course_back(self, place: int, first: float, last: float) -> Course:
        """The part of a place from one share of it to another, both counted back from the end that a train runs to."""
        owner = self._layout.owners[self._layout.network.cell_of(place)]
        if direction_of(place) == DOWN:
            first, last = 1 - first, 1 - last
        if owner.line == NOWHERE:
            return part_of(self._geometry.platform_course(owner.station, owner.track), first, last)
        track, blocks = self._geometry.tracks[owner.line][owner.track], self._layout.lines[owner.line].blocks
        return part_of(track, (owner.block + first) / blocks, (owner.block + last) / blocks)

    def _is_reversed(self, place: int, towards: complex) -> bool:
        """Whether the end of a place that a train runs to is the further from a point."""
        front, *_, rear = self._course_back(place, 0, 1)
        return abs(front - towards) > abs(rear - towards)

    def course(self, train: LineTrain) -> Course:
        """The course of a train that is on the map. At a platform that holds it, it stands in the middle."""
        place, body, rest = train["place"], train.body, float(long_trains.length_of(train))
        room = self._room(place)
        ahead = max(0, (room - rest) / 2 if train.is_at_platform else room - train["progress"] / METRE)
        first, last = ahead / room, min(1, (ahead + rest) / room)
        # A train that has turned at a platform, or whose line is drawn doubling back, lies the other way along it.
        if train.is_at_platform and body and not self._is_reversed(place, self._course_back(body[0], 0, 0)[0]):
            first, last = 1 - first, 1 - last
        course, rest = self._course_back(place, first, last), rest - (room - ahead)
        for place in body:
            share, rest = max(0, min(1, rest / self._room(place))), rest - self._room(place)
            is_reversed = self._is_reversed(place, course[-1])
            course += self._course_back(place, 1, 1 - share) if is_reversed else self._course_back(place, 0, share)
        return course
