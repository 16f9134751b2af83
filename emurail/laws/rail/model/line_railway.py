"""A railway that is described by stations and lines: its lines and trips as parts, and how its places are named."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from emurail.language.schema import Entry
from emurail.language.units import MILE, Quantity
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import METRE, NOWHERE, TrainState
from emurail.laws.rail.model.arrays import Goals
from emurail.laws.rail.model.line_layout import DIRECTIONS, LineLayout, direction_of
from emurail.laws.rail.model.parts import Cell, Station, TrackLocus, Train, Transition
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.timetable import RailSettings
from emurail.world.clock import DAY, HOUR
from emurail.world.part_registry import NoSuchPart
from emurail.world.parts import Part, Zone
from emurail.world.world import World

CELL_REFERENCE = re.compile(r"([^/]+)/([0-9]{1,3})(?:/([0-9]{1,3}))?")


class Line(TrackLocus):
    """A line between two stations. Its `cells` are its blocks, track by track."""

    kind = 14
    noun = "line"
    open_to_all = False
    ends: tuple[Station, Station]
    length: Quantity
    speed: Quantity
    tracks: int
    blocks: int | None  # None if the files leave it to the line's length.
    headway: int
    block_cells: tuple[int, ...] = ()

    @property
    def title(self) -> str:
        return self.name or f"the line between {self.ends[0].title} and {self.ends[1].title}"

    @property
    def cells(self) -> tuple[int, ...]:
        return self.block_cells

    @property
    def failing_cells(self) -> tuple[int, ...]:
        """The middle block of each track."""
        blocks = len(self.block_cells) // self.tracks
        return self.block_cells[blocks // 2 :: blocks]


class LineCell(Cell):
    """A block of a line, or a platform of a station."""

    noun = "block or platform"

    @property
    def title(self) -> str:
        return self.railway.cell_name(self.index)

    @property
    def exits(self) -> Sequence[Transition]:
        return []


class LineTrain(Train):
    """One trip of a `SERVICE`."""

    noun = "trip"
    railway: "LineRailway"
    definition: Entry  # Of its service.
    booked: Fraction  # Its departure in seconds since midnight, before it is rounded to a tick.

    @property
    def heading(self) -> str:
        return DIRECTIONS[direction_of(self.viewpoint)]

    @property
    def is_at_platform(self) -> bool:
        return bool(self.railway.network.blocks["is_platform"][self.viewpoint])

    @property
    def running_leg(self) -> int:
        """The leg along which it goes on. At a stop, that is the next one."""
        is_calling = self.is_on_map and self.railway.distance(self["leg"], self["place"]) == 0
        return min(self["leg"] + is_calling, self["last_leg"])

    @property
    def is_cancelled(self) -> bool:
        is_at_target = self["leg"] == self["last_leg"] and self.railway.distance(self["leg"], self["place"]) == 0
        return self.has_arrived and not is_at_target

    @property
    def formed_by(self) -> Train | None:
        """The trip whose train it takes over."""
        handle = int(self.railway.formed_by[self.handle])
        return None if handle == NOWHERE else self.railway.fleet[handle]

    def timetable_state(self) -> object:
        service, (trip,) = self.service, self.service.trips
        legs = [(leg.places[0], leg.deadline, leg.departure, leg.dwell, *leg.barred) for leg in trip.legs]
        return service.stock, service.priority, service.forms, trip.start, trip.departure, legs


class LineRailway(Railway):
    """A world's stations, lines and trips. `stations_by_index` and `lines` are in the order of the layout's."""

    layout: LineLayout
    fleet: Sequence[LineTrain]
    cell_class = LineCell

    def __init__(
        self,
        world: World,
        settings: RailSettings,
        layout: LineLayout,
        stations: Sequence[Station],
        lines: Sequence[Line],
        fleet: Sequence[LineTrain],
        goals: Goals,
        distances: Integers,
    ) -> None:
        self.stations_by_index, self.lines = stations, lines
        for index, station in enumerate(stations):
            station.platforms = tuple(layout.platforms(index))
        for index, line in enumerate(lines):
            line.block_cells = tuple(cell for track in range(line.tracks) for cell in layout.track_cells(index, track))
        super().__init__(world, settings, layout, fleet, goals, distances)
        self.owners |= {cell: line for line in lines for cell in line.cells}
        self.trips_of: dict[str, list[LineTrain]] = {}  # By the label of their service.
        for train in fleet:
            self.trips_of.setdefault(train.definition.label, []).append(train)
        world.parts.named_views.append(self._only_trip)

    def take_off(self, train: Train) -> None:
        super().take_off(train)
        self.note_formations()

    def note_formations(self) -> None:
        """Mark the trips that wait for a train which is still to arrive."""
        states = self.trains["state"]
        is_coming = (self.formed_by != NOWHERE) & (states[self.formed_by] != TrainState.DONE.value)
        self.trains["awaits_train"] = is_coming & (states < TrainState.MOVING.value)

    @cached_property
    def _first_departure(self) -> int:
        return min((service.trips[0].departure for service in self.services), default=0)

    def shift_of_day(self, tick: int) -> int:
        """Under `REPEAT`: the ticks by which the timetable's times are delayed on the day that has begun by a tick."""
        assert self.world.clock
        days = max(0, tick - self._first_departure) * self.world.clock.tick // DAY
        return self.world.clock.ticks_in(days * DAY)

    def finished_trips(self, shift: int) -> list[LineTrain]:
        """The trips of the days before that of `shift`, whose trains have ended all of their trips."""
        finished, is_done = [], self.trains["state"] == TrainState.DONE.value
        for handle in np.flatnonzero(is_done & (self.legs["forms"][self.trains["last_leg"]] == NOWHERE)).tolist():
            while handle != NOWHERE and is_done[handle] and self.fleet[handle].shift < shift:
                finished.append(self.fleet[handle])
                handle = self.formed_by.item(handle)
        return finished

    def unreleased(self) -> dict[int, int]:
        """The cells that are still closed behind a train after the next tick, each with the tick of its release."""
        free_from = self.restrictions["free_from"]
        return {cell: free_from.item(cell) for cell in np.flatnonzero(free_from > self.world.tick + 1).tolist()}

    def metres_along(self, train: Train, way: Sequence[int]) -> int:
        """How far it is from a train to the start of the last place of a way that begins at its own."""
        return max(0, int(self.network.blocks["length"][list(way[:-1])].sum()) - train["progress"] // METRE)

    @cached_property
    def _is_in_miles(self) -> bool:
        return 2 * sum(line.length.text.endswith(("mi", "yd", "ft")) for line in self.lines) > len(self.lines)

    def length_text(self, metres: int) -> str:
        """A length in the unit that most of the lines are given in."""
        if self._is_in_miles:
            return f"{float(metres / MILE):.1f} mi"
        return f"{metres / 1000:.1f} km" if metres >= 1000 else f"{round(metres, -1)} m"

    def speed_text(self, speed: int) -> str:
        """A speed from a train's record, in km/h or mph."""
        metres_an_hour = speed * HOUR / METRE / self.layout.tick_seconds
        return f"{metres_an_hour / float(MILE):.0f} mph" if self._is_in_miles else f"{metres_an_hour / 1000:.0f} km/h"

    def _part_by_id(self, part_id: int) -> Part | None:
        index = self.layout.cell(part_id)
        return None if index is None else self.cell(index)

    def _find_cell(self, text: str) -> Cell | None:
        """The cell that `moor/2` (a platform) or `upper/1/3` (a track and a block of it) refers to, or None."""
        found = CELL_REFERENCE.fullmatch(text)
        try:
            owner = self.world.parts.find(found[1]) if found else None
        except NoSuchPart:
            return None
        if found and isinstance(owner, Station) and not found[3] and 1 <= int(found[2]) <= len(owner.cells):
            return self.cell(owner.cells[int(found[2]) - 1])
        if found and isinstance(owner, Line) and found[3]:
            blocks, track, block = len(owner.cells) // owner.tracks, int(found[2]) - 1, int(found[3]) - 1
            if 0 <= track < owner.tracks and 0 <= block < blocks:
                return self.cell(owner.cells[track * blocks + block])
        return None

    def _only_trip(self, text: str) -> Train | None:
        trips = self.trips_of.get(text, ())
        return trips[0] if len(trips) == 1 else None

    def cell_reference(self, cell: int, home: Zone | None = None) -> str:
        """A cell as files give it: `station/platform` or `line/track/block`."""
        owner, name = self.layout.owners[cell], self.world.parts.reference(self.owners[cell], home)
        return f"{name}/{owner.track + 1}" if owner.line == NOWHERE else f"{name}/{owner.track + 1}/{owner.block + 1}"

    def cell_name(self, cell: int) -> str:
        owner = self.layout.owners[cell]
        if owner.line == NOWHERE:
            station = self.stations[cell]
            return f"{station.title} platform {owner.track + 1}" if len(station.cells) > 1 else station.title
        line = self.lines[owner.line]
        track = f" of track {owner.track + 1}" if line.tracks > 1 else ""
        return f"block {owner.block + 1}{track} between {line.ends[0].title} and {line.ends[1].title}"

    def place_name(self, place: int) -> str:
        station = self.station_at(place)
        return station.title if station else super().place_name(place)

    def where(self, place: int) -> str:
        owner = self.layout.owners[self.network.cell_of(place)]
        if owner.line == NOWHERE:
            return f"at {self.stations_by_index[owner.station].title}"
        ends, direction = self.lines[owner.line].ends, direction_of(place)
        return f"between {ends[direction].title} and {ends[1 - direction].title}"

    def platform_number(self, place: int) -> int:
        return self.layout.owners[self.network.cell_of(place)].track + 1

    def due_out(self) -> Integers:
        """Those that stand at their first platforms are due out too."""
        waiting = np.flatnonzero((self.log.starts == NOWHERE) & (self.trains["state"] != TrainState.DONE.value))
        return waiting[np.argsort(self.trains["departure"][waiting], kind="stable")]

    def cells_of_leg(self, leg: int) -> list[int]:
        return list(self.stations_by_index[self.legs["station"][leg]].platforms)
