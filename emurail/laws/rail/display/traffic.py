"""A railway's time-distance diagrams: its timetable, its plans and its log, laid along a corridor."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from emurail.errors import EmurailError, suggestion
from emurail.laws.arrays import Flags, Floats, Integers, Records
from emurail.laws.name_matching import name_key
from emurail.laws.rail.display.corridors import DETOUR, Corridor, corridor_between
from emurail.laws.rail.display.train_tables import short_name
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, TrainState
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.movement_log import IS_BROKEN, JOURNEY, PLACE, PROGRESS, TICK, WHOLE, Call, Journey
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.routed_railway import RoutedRailway
from emurail.laws.rail.operations.movement_recorder import MovementRecorder, booked_calls
from emurail.laws.rail.operations.name_lookup import find_place
from emurail.world.actions import Refusal
from emurail.world.diagram import Diagram, Obstruction, ObstructionKind, Station, Trace, TraceKind, Traffic

# None is red, which stands for breakdowns and failures.
COLOURS = ("#1f6fd0", "#11904f", "#9b30c9", "#b36b00", "#00868f", "#5b5bd6", "#6d7a00", "#7a5240")

MOST_TRIES, LARGEST_TRIED = 8, 200_000  # In looking for the first line to show; the second is in places.
FAR_FUTURE = 2**40  # In place of a tick that is never reached, which a browser could not count to.


class RailTraffic(Traffic):
    """The source of a railway's diagrams. A start or a target that lies in no station counts as one."""

    def __init__(self, railway: Railway) -> None:
        self.railway = railway
        self._recorder = MovementRecorder(railway)
        self._corridor = lru_cache(8)(self._corridor_between)

    def record(self, keeps_all: bool = False) -> None:
        self._recorder.record(keeps_all)

    def carry_over(self, earlier: Traffic) -> None:
        if isinstance(earlier, RailTraffic):
            self._recorder.carry_over(earlier._recorder)

    @property
    def first_tick(self) -> int:
        return self.railway.movements.first_tick

    @cached_property
    def _ends(self) -> list[tuple[int, int]]:
        """By handle: the cells in which a train's first journey begins and ends."""
        railway, cell_of = self.railway, self.railway.network.cell_of
        if isinstance(railway, RoutedRailway):
            ways = (railway.route(railway.distances[0], train["start"]) for train in railway.fleet)
            cells = ([cell_of(place) for place in way if railway.uses_track[place]] or [0] for way in ways)
            return [(each[0], each[-1]) for each in cells]
        trips = (train.service.trips[0] for train in railway.fleet)
        return [(cell_of(trip.start), cell_of(next(iter(trip.legs[-1].places), trip.start))) for trip in trips]

    @cached_property
    def _stations(self) -> list[tuple[str, Sequence[int]]]:
        """The name and the cells of each station, in order of name."""
        railway = self.railway
        others = sorted({cell for ends in self._ends for cell in ends} - railway.stations.keys())
        stations = [(station.title, station.cells) for station in dict.fromkeys(railway.stations.values())]
        return [*sorted(stations), *((railway.cell_name(cell), [cell]) for cell in others)]

    @cached_property
    def _station_at(self) -> dict[int, int]:
        return {cell: number for number, (_, cells) in enumerate(self._stations) for cell in cells}

    @cached_property
    def stations(self) -> Sequence[str]:
        return [name for name, _ in self._stations]

    def line_of(self, train: Train) -> tuple[int, int]:
        """Return the stations between which a train runs."""
        start, target = self._ends[train.handle]
        return self._station_at[start], self._station_at[target]

    def _distances_run(self) -> Counter[tuple[int, int]]:
        """By pair of stations: the distance that all the trains between them run, in either direction."""
        railway, distances = self.railway, Counter[tuple[int, int]]()
        for train in railway.fleet:
            line, trip = self.line_of(train), train.service.trips[0]
            distance = railway.distance(railway.first_leg_of(train.handle, 0) + len(trip.legs) - 1, trip.start)
            if line[0] != line[1]:
                distances[line[::-1] if line[::-1] in distances else line] += 0 if distance == UNREACHABLE else distance
        return distances

    @cached_property
    def usual_lines(self) -> Sequence[tuple[int, int]]:
        lines = [line for line, _ in self._distances_run().most_common()]
        if not lines and len(self.stations) > 1:  # All trains run in circles.
            lines = [(0, len(self.stations) - 1)]
        # The page opens on the first, which should be none whose trains turn back on the way.
        tried = lines[:MOST_TRIES] if len(self.railway.network.places) <= LARGEST_TRIED else []
        first = next((index for index, line in enumerate(tried) if self._corridor(*line)), 0)
        return [*lines[first:], *lines[:first]]

    def station_called(self, name: str) -> int:
        keys = [name_key(each) for each in self.stations]
        if name_key(name) in keys:
            return keys.index(name_key(name))
        try:
            return self._station_at[find_place(self.railway, name).cells[0]]
        except (Refusal, LookupError):
            raise EmurailError(f"there is no station called {name}. {suggestion(name, self.stations)}") from None

    def _corridor_between(self, origin: int, destination: int) -> tuple[Corridor, list[Station]] | None:
        corridor = corridor_between(self.railway, self._stations[origin][1], self._stations[destination][1])
        if corridor is None:
            return None
        stations = []
        for number, (name, cells) in enumerate(self._stations):
            if middles := [middle for middle in map(corridor.middle, cells) if not np.isnan(middle)]:
                if max(middles) - min(middles) > DETOUR:  # The way goes round a loop, and comes back through here.
                    return None
                distance = round(sum(middles) / len(middles), 2)
                stations.append(Station(number, name, distance))
                # A call is booked at any platform of its station.
                corridor.cells[[cell for cell in cells if np.isnan(corridor.middle(cell))]] = distance
        return corridor, sorted(stations, key=lambda each: (each.distance, each.number == destination))

    def diagram(self, origin: int, destination: int, first: int, last: int) -> Diagram | None:
        if origin == destination or not (found := self._corridor(origin, destination)):
            return None
        corridor, stations = found
        traces = [*self._timetables_and_plans(corridor, first, last), *self._runs(corridor, first, last)]
        obstructions = [each for each in self._obstructions(corridor) if each.first <= last and each.last >= first]
        return Diagram(stations, traces, obstructions, first, last)

    def _trace(self, kind: TraceKind, handle: int, points: list[float]) -> Trace:
        train = self.railway.fleet[handle]
        return Trace(kind, train.id, short_name(train), COLOURS[handle % len(COLOURS)], points)

    def _journeys(self, first: int, last: int) -> Iterator[Journey]:
        """Yield the journeys that may lie between two ticks. Those that are not over have their latest plans."""
        railway, under_way = self.railway, set(self._recorder.journey_of.tolist())
        for number, journey in railway.movements.journeys.items():
            if journey.calls[0].departure <= last and max(journey.last_tick, journey.calls[-1].arrival) >= first:
                latest = railway.plan_of(railway.fleet[journey.handle]) if number in under_way else None
                yield journey if latest is None else Journey(journey.handle, journey.calls, latest)
        is_to_come = (railway.trains["state"] < TrainState.MOVING.value) & (railway.trains["departure"] <= last)
        for handle in np.flatnonzero(is_to_come).tolist():
            yield Journey(handle, booked_calls(railway.fleet[handle]), railway.plan_of(railway.fleet[handle]))

    def _timetables_and_plans(self, corridor: Corridor, first: int, last: int) -> Iterator[Trace]:
        for journey in self._journeys(first, last):
            for points in _booked_lines(corridor, journey.calls):
                yield self._trace("booked", journey.handle, points)
            if journey.plan is not None and len(journey.plan) > 1:
                for _, points in self._planned_lines(corridor, journey.plan, self.railway.fleet[journey.handle]):
                    yield self._trace("planned", journey.handle, points)

    def _planned_lines(self, corridor: Corridor, plan: Records, train: Train) -> Iterator[tuple[int, list[float]]]:
        """Return the `_lines` of a plan, which says only when each place is entered.

        On a drawn map, a train that stays in a cell for longer than it needs to cross it stands there first.
        """
        places, ticks = plan["place"], plan["tick"]
        if not self.railway.is_described:
            crossing = -(-train["unit"] // train["top_speed"])
            ends = np.flatnonzero(np.diff(ticks) > crossing) + 1
            places, ticks = np.insert(places, ends, places[ends - 1]), np.insert(ticks, ends, ticks[ends] - crossing)
        distances = corridor.starts[places]
        return _lines(ticks, distances, self._are_joined(corridor, places, distances), corridor)

    def _are_joined(self, corridor: Corridor, places: Integers, distances: Floats) -> Flags:
        """For each position of a train but the last: whether it runs along the corridor from there to the next."""
        gains, cells = np.diff(distances), self.railway.network.cells_of(places)
        ways = np.sign(corridor.ends - corridor.starts)[places[:-1]]
        goes_its_way = (gains * ways > 0) & (abs(gains) <= corridor.longest_step)
        has_no_length = self.railway.is_described & ((ways == 0) | (gains == 0))
        joined: Flags = ~np.isnan(gains) & (goes_its_way | has_no_length | (cells[1:] == cells[:-1]))
        return joined

    def _runs(self, corridor: Corridor, first: int, last: int) -> Iterator[Trace]:
        log = self.railway.movements
        rows = log.between(first, last)
        rows = rows[~np.isnan(corridor.starts[rows[:, PLACE]])]
        ticks, places, journeys = rows[:, TICK], rows[:, PLACE], rows[:, JOURNEY]
        starts = corridor.starts[places]
        distances = starts + (corridor.ends[places] - starts) * rows[:, PROGRESS] / WHOLE
        joined = (np.diff(journeys) == 0) & (np.diff(ticks) == 1) & self._are_joined(corridor, places, distances)
        kinds: dict[TraceKind, Flags] = {"actual": joined, "broken": joined & (rows[1:, IS_BROKEN] == 1)}
        for kind, drawn in kinds.items():
            for row, points in _lines(ticks, distances, drawn, corridor):
                yield self._trace(kind, log.journeys[journeys.item(row)].handle, points)

    def _obstructions(self, corridor: Corridor) -> Iterator[Obstruction]:
        railway = self.railway
        cells = defaultdict[tuple[ObstructionKind, str, int, int], list[int]](list)
        for works in railway.planned_works:
            kind: ObstructionKind = "restriction" if works.limit or works.slowness else "works"
            name = "slowed for works" if kind == "restriction" else "closed for works"
            if works.limit and isinstance(railway, LineRailway):
                name = f"{railway.speed_text(works.limit)} for works"
            cells[kind, name, works.start, min(works.end, FAR_FUTURE)] += works.cells
        for cell, is_failure, first, last in self._recorder.closures():
            cells["failure" if is_failure else "works", "failed" if is_failure else "closed", first, last].append(cell)
        middles = corridor.cells.mean(axis=1)
        for (kind, name, first, last), own in cells.items():
            for near, far in _merged(corridor.cells[own]):
                beside = np.flatnonzero((near < middles) & (middles < far) | (middles == near) & (near == far))
                is_partial = not np.isin(beside, own).all()
                text = f"{'one of the tracks' if is_partial else 'track'}: {name}"
                shown = "restriction" if is_partial and kind == "works" else kind
                yield Obstruction(shown, text, first, last, round(near, 2), round(far, 2))


def _merged(extents: Floats) -> list[list[float]]:
    """Join the rows of `Corridor.cells` that touch or overlap."""
    merged: list[list[float]] = []
    for near, far in sorted(extents[~np.isnan(extents[:, 0])].tolist()):
        if merged and near <= merged[-1][1] + 0.5:
            merged[-1][1] = max(merged[-1][1], far)
        else:
            merged.append([near, far])
    return merged


def _booked_lines(corridor: Corridor, calls: Sequence[Call]) -> list[list[float]]:
    """Join the booked times of successive calls on a corridor. No time is made up for where a train leaves it."""
    lines: list[list[float]] = [[]]
    for call in calls:
        distance = round(corridor.middle(call.cell), 2)
        if np.isnan(distance):
            lines.append([])
            continue
        for tick in (call.arrival, call.departure):
            if lines[-1] and NOWHERE < tick < lines[-1][-2]:  # A train may be free to leave before it is due in.
                lines.append([])
            if tick != NOWHERE and lines[-1][-2:] != [tick, distance]:
                lines[-1] += [tick, distance]
    return [line for line in lines if line]


def _lines(ticks: Integers, distances: Floats, joined: Flags, corridor: Corridor) -> Iterator[tuple[int, list[float]]]:
    """Yield the first index and the flat points of each run of joined positions, without those on a straight line."""
    if not joined.any():
        return
    speeds = np.diff(distances) / np.maximum(np.diff(ticks), 1e-9)
    is_straight = (abs(np.diff(speeds)) <= corridor.precision) & ((speeds[1:] == 0) == (speeds[:-1] == 0))
    comes, goes = np.append(False, joined), np.append(joined, False)
    kept = np.flatnonzero((comes | goes) & ~(comes & goes & np.pad(is_straight, 1)))
    points = [
        value for pair in zip(ticks[kept].tolist(), distances[kept].round(2).tolist(), strict=True) for value in pair
    ]
    for start, end in pairwise([*np.flatnonzero(~comes[kept]).tolist(), len(kept)]):
        yield kept.item(start), points[2 * start : 2 * end]
