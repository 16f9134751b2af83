"""One world's track and trains, in the arrays that the kernel works on."""

import re
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from weakref import WeakValueDictionary

import numpy as np

from emurail.laws.rail.kernel.records import (
    CALL,
    FACTORS,
    LEG,
    NEVER,
    NOWHERE,
    RESOURCE,
    TRAIN,
    Integers,
    Move,
    News,
    Order,
    Records,
    TrainState,
)
from emurail.laws.rail.parts import Cell, Station, Train, track_part
from emurail.laws.rail.timetable import Settings
from emurail.laws.rail.track import ROW, Track, cell_id
from emurail.world.parts import Element, Zone
from emurail.world.world import World

Goals = dict[tuple[int, ...], int]  # The row in the table of distances of each set of places.


class Railway:
    def __init__(
        self, world: World, settings: Settings, track: Track, fleet: Sequence[Train], goals: Goals, distances: Integers
    ) -> None:
        self.world = world
        self.settings = settings
        self.track = track
        self.fleet = fleet  # By handle.
        self.distances = distances
        self.arrived = 0  # How many trains are done.
        self.stations = {cell: station for station in world.parts.of_type(Station) for cell in station.platforms}
        # One object for each cell while anything refers to it, so that no change to it is lost.
        self._cells = WeakValueDictionary({cell.id: cell for cell in world.parts.of_type(Cell)})
        for cell in self._cells.values():
            cell.railway = self
        world.parts.views.append(lambda part_id: track_part(self, part_id))
        world.parts.named_views.append(self._cell_called)

        self.factors = np.array([tuple(float(settings.factors[name]) for name in FACTORS.names or ())], FACTORS)
        self.resources = np.empty(track.resource_count, RESOURCE)
        self.resources[:] = NOWHERE, NOWHERE, 0, False
        self.trains = np.zeros(len(fleet), TRAIN)
        self.trains["claim"] = NOWHERE
        self.waits_for = np.full(len(fleet), NOWHERE, np.int32)  # What controllers say for `why`; not state.
        self._lay_out_legs(goals)
        for handle, train in enumerate(fleet):
            train.railway, train.handle = self, handle
            self.assign(train, 0, 0)

    def _lay_out_legs(self, goals: Goals) -> None:
        """Give every leg of every working its records, so that a change of working moves nothing."""
        legs = [leg for train in self.fleet for working in train.service.workings for leg in working.legs]
        self.legs = np.zeros(len(legs), LEG)
        self.legs["goal"] = [goals[leg.places] for leg in legs]
        bounds = list(accumulate((len(leg.places) for leg in legs), initial=0))
        self.legs["first_call"], self.legs["end_call"] = bounds[:-1], bounds[1:]
        self.calls = np.zeros(bounds[-1], CALL)
        self.calls["place"] = [place for leg in legs for place in leg.places]
        counts = (sum(len(working.legs) for working in train.service.workings) for train in self.fleet)
        self._first_legs = list(accumulate(counts, initial=0))

    def assign(self, train: Train, working_index: int, shift: int) -> None:
        """Take a train off the map, to wait for the start of a working."""
        self._lift(train)
        train.working, train.shift = working_index, shift
        *earlier, working = train.service.workings[: working_index + 1]
        first = self._first_legs[train.handle] + sum(len(each.legs) for each in earlier)
        for record, leg in zip(self.legs[first:], working.legs, strict=False):
            record["deadline"], record["departure"] = min(leg.deadline + shift, NEVER), leg.departure + shift
        record = train.record
        record["start"], record["departure"] = working.start, working.departure + shift
        record["first_leg"], record["leg"], record["last_leg"] = first, first, first + len(working.legs) - 1
        record["state"], record["place"], record["entered"], record["waited"] = TrainState.WAITING, NOWHERE, 0, 0
        record["order"], record["points"] = Order.NONE, Move.NOTHING
        self.set_motion(train, train.service.speed, Fraction(0))
        for field in ("served", "visited", "late", "early"):
            self.calls_of(train)[field] = 0
        self.world.parts.touch(train)

    def set_motion(self, train: Train, speed: Fraction, progress: Fraction) -> None:
        settings, top = self.settings, train.service.speed
        unit = train["unit"] = settings.unit(top, speed, progress)
        amounts = {"top_speed": top, "acceleration": settings.acceleration, "braking": -settings.braking}
        for field, amount in (amounts | {"speed": speed, "progress": progress}).items():
            train[field] = int(amount * unit)

    def put(self, train: Train, state: int, place: int) -> None:
        train["state"], train["place"] = state, place
        self.arrived += train.has_arrived
        if train.is_on_map:
            self.resources["holder"][self.track.places["resource"][place]] = train.handle

    def _lift(self, train: Train) -> None:
        self.arrived -= train.has_arrived
        if train.is_on_map:
            self.resources["holder"][self.track.places["resource"][train["place"]]] = NOWHERE

    def holder(self, place: int) -> Train | None:
        """The train that keeps others out of a place."""
        handle = int(self.resources["holder"][self.track.places["resource"][place]])
        return None if handle == NOWHERE else self.fleet[handle]

    def newsworthy(self) -> list[Train]:
        """The trains that did more in the last tick than stand or run on."""
        news = self.trains["news"]
        handles = np.flatnonzero((news != News.NONE.value) & (news != News.ADVANCED.value)).tolist()
        return [self.fleet[handle] for handle in handles]

    def calls_of(self, train: Train) -> Records:
        """The records of the places at which a train's present working has stops."""
        return self.calls[self.legs[train["first_leg"]]["first_call"] : self.legs[train["last_leg"]]["first_call"]]

    def calls_in(self, leg: int) -> Records:
        return self.calls[self.legs[leg]["first_call"] : self.legs[leg]["end_call"]]

    def distance(self, leg: int, place: int) -> int:
        return int(self.distances[self.legs[leg]["goal"], place])

    def cell(self, index: int) -> Cell:
        part_id = int(self.track.ids[index])
        if (cell := self._cells.get(part_id)) is None:
            cell = self._cells[part_id] = Cell(part_id)
            cell.railway = self
        return cell

    def cells_in_use(self) -> list[Cell]:
        """Among them are all that have a name or an attribute."""
        return list(self._cells.values())

    def is_closed(self, place: int) -> bool:
        return bool(self.resources["closed"][self.track.places["resource"][place]])

    def _cell_called(self, text: str) -> Cell | None:
        """The cell that `cell_reference` gives this text for."""
        found = re.fullmatch(r"(?:(.+)\.)?([0-9]{1,4}),([0-9]{1,4})", text)
        if not found or not (found[1] or len(self.track.sizes) == 1) or max(int(found[2]), int(found[3])) >= ROW:
            return None
        zone = self.world.parts.find_zone(found[1]).number if found[1] else min(self.track.sizes)
        index = self.track.cell(cell_id(zone, int(found[2]), int(found[3])))
        return None if index is None else self.cell(index)

    def train_of(self, element: Element) -> Train | None:
        """The train that an element is, or sits in."""
        container = element if isinstance(element, Train) else getattr(element.held_by, "container", None)
        return container if isinstance(container, Train) else None

    def driver(self, train: Train) -> Element | None:
        return self.world.operators.get(train)

    def cell_name(self, cell: int) -> str:
        """A cell as prose calls it: by its station, its name, or its row and column."""
        if cell in self.stations:
            return self.stations[cell].title
        part = self.cell(cell)
        if part.name or part.label or len(self.track.sizes) == 1:
            return part.title
        return f"{part.title} in {self.world.parts.zone(part).title}"

    def cell_reference(self, cell: int, home: Zone | None = None) -> str:
        """A cell as files give it: `row,column`, after its zone unless that is `home` or has the only map."""
        zone = self.world.parts.zones[self.track.zone(cell)]
        prefix = "" if zone is home or len(self.track.sizes) == 1 else f"{zone.label}."
        return "{}{},{}".format(prefix, *self.track.position(cell))

    def leg_name(self, leg: int) -> str:
        places = self.calls_in(leg)["place"]
        return self.cell_name(int(places[0]) // 4) if len(places) else "nowhere"
