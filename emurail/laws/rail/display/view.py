"""The railway on a page or in a picture."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from emurail.errors import EmurailError
from emurail.laws.arrays import Floats
from emurail.laws.drawing_helpers import colour_in, gathered
from emurail.laws.rail.display import passenger_view, status_text, train_tables
from emurail.laws.rail.display.courses import trail_of
from emurail.laws.rail.display.grid_geometry import STEPS, TrackGeometry
from emurail.laws.rail.display.long_train_text import length_text
from emurail.laws.rail.display.traffic import RailTraffic
from emurail.laws.rail.display.train_list import TrainList
from emurail.laws.rail.display.train_outlines import GridOutlines
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.model.grid_layout import ROW, heading_of
from emurail.laws.rail.model.parts import VERBS, VERBS_WITH_PLACE, Station, Train
from emurail.laws.rail.operations.endangered_connections import DECISIONS, endangered_for
from emurail.laws.rail.operations.lookahead import stands_as_ordered, way_ahead
from emurail.laws.rail.operations.orders import way_under_order
from emurail.laws.rail.operations.wait_graph import alarming_deadlocks
from emurail.laws.text import counted, listed, sentence
from emurail.world.parts import NUMBERS, Element, Locus
from emurail.world.view import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    INK,
    PURPLE,
    RED,
    TEAL,
    Board,
    Details,
    Entry,
    Figure,
    Grid,
    Key,
    Label,
    Landmark,
    Moment,
    OrderButton,
    Row,
    Scenery,
    Shape,
    Style,
    Trail,
    View,
    box,
    outline,
)

MOST_CELLS = 250_000
MOST_MARKS = 500  # Of closed cells.
MOST_TROUBLES = 8
GROUND, PLATFORM = "#eef1e6", "#e6cf9c"
NEAR = 26  # Pixels to a cell, from which rails and sleepers are drawn.
TRACK = (
    Style("#b9ad9b", 0.42, dash=(0.2, 0.395), zoom=NEAR),
    Style("#56626e", 0.22, 1.2),
    Style("#e9e4d8", 0.13, zoom=NEAR),
)
LEGEND = (
    Key("train", BLUE, "on time"),
    Key("train", AMBER, "late"),
    Key("stricken", RED, "broken down"),
    Key("train", GREEN, "has a driver"),
    Key("held", BLUE, "held by an order"),
    Key("waiting", BLUE, "due out"),
    Key("halo", PURPLE, "deadlock"),
    Key("cross", RED, "failed or closed track"),
)


Pose = tuple[float, float, float]  # x, y, and degrees clockwise from north.


class Geometry(Protocol):
    """Where a railway's track lies on its map."""

    def centre(self, cell: int) -> tuple[float, float]: ...

    def route(self, places: Sequence[int], /) -> str: ...


class TrainsView(View):
    """The trains, faults and tables of a railway's map. Subclasses draw the track, and place the trains on it."""

    train_size = 1.0

    def __init__(self, traffic: RailTraffic, geometry: Geometry) -> None:
        self.railway, self.world, self.geometry = traffic.railway, traffic.railway.world, geometry
        self._list = TrainList(traffic)
        passengers = self.railway.passengers
        self._passengers = passenger_view.PassengerDisplay(self.railway, passengers) if passengers else None

    def _landmark(self, cell: int) -> Landmark:
        x, y = self.geometry.centre(cell)
        return Landmark(round(x, 2), round(y, 2), self.railway.cell_name(cell), self.railway.cell_reference(cell))

    def _station_landmarks(self) -> Iterator[Landmark]:
        for station in dict.fromkeys(self.railway.stations.values()):
            x, y = np.mean([self.geometry.centre(cell) for cell in station.cells], axis=0).round(2).tolist()
            yield Landmark(x, y, station.title, self.world.parts.reference(station), is_labelled=True)

    def _delays(self) -> list[int]:
        return self.world.recall("shown delays", lambda: train_tables.shown_delays(self.railway))

    def entries(self) -> Mapping[str, Entry]:
        return self._list.entries(self._delays())

    @cached_property
    def _trains_by_title(self) -> dict[str, list[Train]]:
        found: dict[str, list[Train]] = {}
        for train in self.railway.fleet:
            found.setdefault(train.title.casefold(), []).append(train)
        return found

    def subject_of(self, news: str) -> int:
        """Return the train with whose title the news begins. Of several with one title, it is one on the line."""
        words = news.casefold().removeprefix("deadlock: ").split(" ")
        for count in range(len(words), 0, -1):
            if trains := self._trains_by_title.get(" ".join(words[:count])):
                return max(trains, key=lambda train: (train.is_on_map, train["entered"])).id
        return 0

    def _poses(self, handles: list[int]) -> list[Pose]:
        raise NotImplementedError

    def _trails(self, poses: dict[int, Pose]) -> dict[int, Trail]:
        """The trails of the long trains among some that are on the map. It may adjust their poses to fit."""
        return {}

    def _counter_spot(self, station: Station) -> tuple[float, float]:
        """Where to show how many wait at a station."""
        return self.geometry.centre(station.cells[0])

    @cached_property
    def _counter_spots(self) -> dict[Station, tuple[float, float]]:
        stations = self.railway.passengers.station_parts if self.railway.passengers else ()
        spots = ((station, self._counter_spot(station)) for station in stations if station.cells)
        return {station: (round(x, 2), round(y, 2)) for station, (x, y) in spots}

    def _waiting(self) -> list[int]:
        """The handles of the trains that are next to leave each start."""
        trains, waiting = self.railway.trains, self.railway.due_out()
        firsts = np.unique(self.railway.network.cells_of(trains["start"][waiting]), return_index=True)[1]
        handles: list[int] = waiting[firsts].tolist()
        return handles

    def _shown(self) -> list[int]:
        """The handles of the trains to draw: those on the line or with drivers, and the next to leave each start."""
        running = np.flatnonzero(self.railway.are_on_map())
        driven = (train.handle for train in self.world.drivers if isinstance(train, Train))
        return list(dict.fromkeys([*running.tolist(), *self._waiting(), *driven]))

    @cached_property
    def _names(self) -> list[tuple[str, str]]:
        """The key and the caption of each train."""
        return [(str(train.id), train_tables.short_name(train)) for train in self.railway.fleet]

    def _trains(self, poses: dict[int, Pose], delays: list[int]) -> Iterator[tuple[str, Figure]]:
        railway, trains = self.railway, self.railway.trains
        states, breakdowns, size = trains["state"].tolist(), trains["broken_until"].tolist(), self.train_size
        for handle, (x, y, turn) in poses.items():
            train, (key, caption) = railway.fleet[handle], self._names[handle]
            colour = AMBER if delays[handle] else (train.attributes and colour_in(train.attributes)) or BLUE
            is_out = TrainState.MOVING <= states[handle] <= TrainState.MALFUNCTION
            if driver := self.world.drivers.get(train):
                colour, caption = GREEN, f"{caption} · {driver.title}"
            if delays[handle]:
                caption += f" +{delays[handle]}"
            glyph = "train" if is_out else "waiting"
            if breakdowns[handle] and states[handle] != TrainState.DONE:
                glyph, colour = "stricken" if is_out else glyph, RED
            elif stands_as_ordered(train):
                glyph, caption = "held" if is_out else "held back", f"{caption} held"
            if not (is_out or driver or glyph == "held back"):
                caption = ""
            if self._passengers and (load := passenger_view.load_text(train)):
                caption += f" · {load}"
                if passenger_view.is_full(train):
                    yield f"{key} full", Figure(x, y, 0, "halo", 1.2 * size, TEAL)
            yield key, Figure(x, y, int(turn), glyph, size, colour, "", caption, train.id, is_notable=bool(driver))

    def _closed_cells(self) -> list[int]:
        closed = self.railway.are_closed(np.arange(len(self.railway.layout.ids)))
        return [*dict.fromkeys([*self.railway.failures, *np.flatnonzero(closed)[:MOST_MARKS].tolist()])]

    def moment(self) -> Moment:
        railway, deadlocks, delays = self.railway, alarming_deadlocks(self.railway), self._delays()
        shown = self._shown()
        poses = dict(zip(shown, self._poses(shown), strict=True))
        trails = (
            {self._names[each][0]: trail for each, trail in self._trails(poses).items()} if len(railway.bodies) else {}
        )
        figures, shapes = dict(self._trains(poses, delays)), {}
        for cell in self._closed_cells():
            figures[f"closed {cell}"] = Figure(*self.geometry.centre(cell), 0, "cross", 1, RED)
            if cell in railway.failures:
                figures[f"failed {cell}"] = Figure(
                    *self.geometry.centre(cell), 0, "halo", 1.8, RED, caption="failed", is_notable=True
                )
        for deadlock in deadlocks:
            ring = [figures[str(train.id)] for train in deadlock.ring if str(train.id) in figures]
            if not ring:  # All are off the map, behind others that are due out before them.
                continue
            figures |= {f"{each.part} locked": Figure(each.x, each.y, 0, "halo", 1.8, PURPLE) for each in ring}
            steps = [step for each in ring for step in ("L", each.x, each.y)]
            shapes[f"ring {ring[0].part}"] = Shape(
                [outline("M", *steps[1:], "Z")], [Style(PURPLE, 0.3, 4, opacity=0.6)]
            )
        troubles = [
            *(
                Row([f"Deadlock of {listed(train.title for train in each.ring)}."], each.ring[0].id)
                for each in deadlocks
            ),
            *(Row([f"{sentence(status_text.closure(railway, cell))}."]) for cell in sorted(railway.failures)),
        ]
        if len(troubles) > MOST_TROUBLES:
            troubles[MOST_TROUBLES:] = [Row([f"And {len(troubles) - MOST_TROUBLES:,} more."])]
        alarms = [Board("Trouble", (), troubles, is_alarm=True)] if troubles else []
        boards, legend = [train_tables.departures(railway, delays), train_tables.arrivals(railway, delays)], [*LEGEND]
        if self._passengers and railway.passengers:
            if railway.passengers.has_demand:
                figures.update(self._passengers.counters(self._counter_spots))
                boards.insert(0, self._passengers.totals())
                legend += passenger_view.LEGEND
            boards[:0] = self._passengers.connections()
        return Moment(figures, shapes, [*alarms, *boards], legend, trails)

    def locus_details(self, locus: Locus) -> Details | None:
        if self._passengers and isinstance(locus, Station) and locus in self._counter_spots:
            return self._passengers.station_details(locus)
        return None

    def details(self, element: Element) -> Details | None:
        if not isinstance(element, Train):
            return None
        train, railway = element, self.railway
        driver, dispatcher = railway.driver(train), railway.holder_of(train.seat)
        control = "its dispatcher's order" if train in railway.orders else train.control or "nobody"
        delay = train_tables.delays(railway)[train.handle]
        load, boards = self._passengers.train_details(train) if self._passengers else ("", [])
        lines = [
            train.description,
            f"{sentence(status_text.situation(train))}.",
            f"Driven by {driver.title if driver else control}.",
            f"Dispatched by {dispatcher.title}." if dispatcher else "",
            f"It will be at least {self.world.span(delay)} late." if delay and not train.has_arrived else "",
            status_text.why(train),
            f"It is {length} long." if (length := length_text(train)) else "",
            load,
        ]
        plan, boards = railway.plan_of(train), [*boards, train_tables.timetable(train)]
        way, order = [] if train.has_arrived else _expected_way(train), railway.orders.get(train)
        route = [Shape([self.geometry.route(way)], [Style(BLUE, 0.55, 6, opacity=0.3)])] if way else []
        if plan is not None and len(plan) > 1:
            lines.append(f"The map marks the route that {train.control} plans for it.")
            boards.append(train_tables.planned_times(train, plan))
        elif order and len(way) > 1:
            lines.append(f"The map marks its route under the order {order}.")
        elif len(way) > 1 and not railway.is_described:
            lines.append(f"The map marks its shortest way, of {counted(len(way) - 1, 'cell')}.")
        return Details(
            [line for line in lines if line], boards, route, _orders(train), train.seat.id if train.seat else 0
        )


def _expected_way(train: Train) -> list[int]:
    """The places that a train will run through: by its order, by its plan, or else by the shortest way."""
    if train in train.railway.orders:
        return way_under_order(train)
    return train.railway.planned_way(train) or way_ahead(train)


def _orders(train: Train) -> list[OrderButton]:
    """The buttons with which a dispatcher orders a train."""
    railway, name = train.railway, train.railway.world.parts.reference(train)
    if not train.seat or train.has_arrived or railway.driver(train):
        return []
    verbs = [*VERBS, *["reverse"] * (railway.settings.reversing is not None and train.is_standing)]
    verbs += DECISIONS if endangered_for(train) else ()
    return [
        OrderButton(f"{verb}…" if verb in VERBS_WITH_PLACE else verb, f"{verb} {name}", verb in VERBS_WITH_PLACE)
        for verb in verbs
    ]


class GridView(TrainsView):
    """Draws a railway that is drawn on grids."""

    geometry: TrackGeometry

    def __init__(self, traffic: RailTraffic) -> None:
        if len(traffic.railway.track.ids) > MOST_CELLS:
            raise EmurailError(f"a railway of more than {MOST_CELLS:,} cells is too large to draw")
        super().__init__(traffic, TrackGeometry(traffic.railway.track))
        self._outlines = GridOutlines(self.geometry)

    def scenery(self) -> Scenery:
        geometry, railway = self.geometry, self.railway
        decks, parapets, upper = geometry.bridges()
        zones = geometry.zones if len(geometry.zones) > 1 else {}
        shapes = [
            Shape([box(*edges) for edges in zones.values()], [Style(GROUND), Style("#d9dfcc", least=1)]),
            Shape(gathered(map(geometry.platform, railway.stations)), [Style(PLATFORM), Style(PLATFORM, least=3)]),
            Shape(geometry.links(), [Style(GREY, 0.1, 1.2, (3, 3))]),
            Shape(geometry.rails(), TRACK),
            Shape(geometry.buffers(), [Style(INK, 0.12, 1.2)]),
            Shape(decks, [Style("#f7f4ea")]),
            Shape(upper, TRACK),
            Shape(parapets, [Style(INK, 0.07, 1)]),
        ]
        stations = dict.fromkeys(railway.stations.values())
        cells = sorted((cell for cell in railway.cells_in_use() if cell.name or cell.label), key=lambda cell: cell.id)
        labels = [
            *(self._sign(station.platforms, station.title, 13, INK) for station in stations if station.platforms),
            *(self._sign(cell.cells, cell.title, 10, GREY) for cell in cells),
            *(
                Label(*geometry.name_position(zone), self.world.parts.zones[zone].title.upper(), 11, "#7f8c6c", 14)
                for zone in zones
            ),
        ]
        landmarks = [*self._station_landmarks(), *(self._landmark(cell.index) for cell in cells)]
        bounds = np.array([geometry.bounds, *zones.values()], float)
        (left, top), (right, bottom) = bounds[:, :2].min(axis=0).tolist(), bounds[:, 2:].max(axis=0).tolist()
        return Scenery(
            "Railway",
            (left, top, right, bottom),
            shapes,
            labels,
            landmarks,
            closest=48,
            grids=[*map(self._grid, geometry.zones)],
        )

    def _grid(self, number: int) -> Grid:
        track, zone, (left, top, _, _) = self.railway.track, self.world.parts.zones[number], self.geometry.zones[number]
        cells, is_one_of_many = track.cells_in_zone(number), len(track.sizes) > 1
        squares = np.column_stack(np.divmod(track.ids[cells.start : cells.stop] % NUMBERS, ROW)).ravel().tolist()
        return Grid(left, top, f"{zone.label}." * is_one_of_many, f" in {zone.title}" * is_one_of_many, squares)

    def _sign(self, cells: Sequence[int], text: str, size: float, colour: str) -> Label:
        x, y, is_above = self.geometry.beside(cells)
        return Label(x, y, text, size, colour, rise=0.8 if is_above else -0.8)

    def _counter_spot(self, station: Station) -> tuple[float, float]:
        """Across the platforms from the station's name."""
        (x, _, is_above), rows = self.geometry.beside(station.cells), self.geometry.centres[list(station.cells), 1]
        return x, float(rows.max() + 0.8 if is_above else rows.min() - 0.8)

    def _shares(self) -> Floats:
        """How far through its cell each train is drawn. One about to leave is at the centre, so that none overlap."""
        trains = self.railway.trains
        ahead = (trains["progress"] + trains["top_speed"]) / trains["unit"]
        return np.where(trains["place"] == NOWHERE, 0.5, np.clip(ahead - 0.5, -0.4, 0.5))

    def _trails(self, poses: dict[int, Pose]) -> dict[int, Trail]:
        fleet, shares = self.railway.fleet, self._shares().tolist()
        return {
            handle: trail_of(self._outlines.course(fleet[handle], complex(*poses[handle][:2]), shares[handle]))
            for handle in np.flatnonzero((self.railway.bodies["count"] > 0) & self.railway.are_on_map()).tolist()
        }

    def _poses(self, handles: list[int]) -> list[Pose]:
        places = self.railway.viewpoints()
        track, heading = self.railway.track, heading_of(places)
        ways = track.has_exit[places]
        side = np.where(
            (ways.sum(axis=1) == 1) & ~ways[np.arange(len(ways)), heading ^ 2], ways.argmax(axis=1), heading
        )
        done = self._shares()[:, None]
        bent, inward, outward = np.maximum(done, 0), np.array(STEPS)[heading], np.array(STEPS)[side]
        points = (
            self.geometry.centres[track.network.cells_of(places)]
            + (2 * (done - bent) - (1 - bent) ** 2) * inward
            + bent**2 * outward
        )
        across, down = ((1 - bent) * inward + bent * outward).T
        poses = np.column_stack([points.round(2), np.degrees(np.arctan2(across, -down)).round() % 360])
        return [(x, y, turn) for x, y, turn in poses[handles].tolist()]
