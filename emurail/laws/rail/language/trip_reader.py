"""Building a described railway: a trip for each departure of each service, and the turnarounds between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from emurail.errors import suggestion
from emurail.language.load_context import Reading
from emurail.language.schema import Entry
from emurail.laws.arrays import NEVER, Integers
from emurail.laws.rail.kernel.records import COST_A_SECOND, METRE, MOST_COVERED, TrainState
from emurail.laws.rail.language.length_checks import check_stock, covers_too_many
from emurail.laws.rail.language.line_reader import LineReader, read_cells
from emurail.laws.rail.language.schema import STATES
from emurail.laws.rail.language.service_patterns import Call, Pattern, PatternReader, trip_label
from emurail.laws.rail.model.arrays import Goals
from emurail.laws.rail.model.line_layout import LineLayout, Traversal, place_of
from emurail.laws.rail.model.line_railway import LineRailway, LineTrain
from emurail.laws.rail.model.network import TooManyGoals
from emurail.laws.rail.model.timetable import DEFAULT_CONTROL, Leg, LegRun, RailSettings, Service, Trip, running_ticks
from emurail.laws.rail.model.turnaround_matching import Arrival, match_trips
from emurail.world.clock import HOUR

INHERITED = ("DESCRIPTION", "ATTRIBUTES", "CONTROL", "PARAMETERS", "PERCEIVES", "SKILLS")  # By trips, from a SERVICE.
OVERTIME = 6 * HOUR  # Without a LIMIT, a run ends so long after the last booked time.


class TripReader:
    """Makes the `LineRailway` of a world. `entries` has each trip's `TRIP` block, or one made from its service."""

    def __init__(self, reading: Reading, settings: RailSettings) -> None:
        self.reading, self.problems, self.settings = reading, reading.problems, settings
        self.lines = LineReader(reading)
        self.clock, self.graph = self.lines.clock, self.lines.graph
        self._pattern_reader = PatternReader(self.lines)
        self.patterns = self._pattern_reader.patterns()
        self.layout = LineLayout(self.lines.platforms, self.graph, self.clock.tick, set(self._turning_stations()))
        stations = sorted({call.station for pattern in self.patterns.values() for call in pattern.calls})
        self._places = {station: self._places_of(station) for station in stations}
        self._goals: Goals = {places: row for row, places in enumerate(self._places.values())}
        self._distances = self._measure()
        self._forming: set[str] = set()  # The services of which some trip forms another.
        self.shift: int = max(
            (entry.block("NOW").get("SHIFT", 0) for _, entry in reading.definitions["TRIP"]), default=0
        )
        self.entries = dict(sorted(self._declare_trips(), key=lambda pair: pair[1].get("HANDLE", NEVER)))

    def railway(self) -> LineRailway:
        world, fleet = self.reading.world, list(self.entries)
        runs = {label: [*self._runs(pattern)] for label, pattern in self.patterns.items()}
        for train in fleet:
            train.service = self._service(train, runs[train.definition.label])
        self._link(fleet)
        if world.limit is None and fleet:
            world.limit = max(map(self._booked_end, fleet)) + self.clock.ticks_in(OVERTIME)
        stations, lines = self.lines.stations, self.lines.lines
        railway = LineRailway(world, self.settings, self.layout, stations, lines, fleet, self._goals, self._distances)
        read_cells(self.reading, railway)
        for pattern in {each.stock.length: each for each in self.patterns.values()}.values():
            if covers_too_many(railway, pattern.stock.length):
                message = f"a train of {pattern.stock.length:,} m could cover more than {MOST_COVERED} blocks here"
                self.problems.add(pattern.entry.where("STOCK"), message, "Give the lines fewer BLOCKS.")
        return railway

    def review(self, railway: LineRailway) -> None:
        """Warn of the times, turnarounds and platforms with which a service cannot work."""
        for pattern in self.patterns.values():
            check_stock(railway, pattern, self.problems)
            if pattern.departures:
                self._pattern_reader.check_times(pattern, self.settings.dwell, self.settings.run_to_time)
            if "FORMS" in pattern.entry and pattern.entry.label not in self._forming and not self.reading.world.tick:
                message = f"no trip of {pattern.entry.label} arrives in time to form one of these"
                self.problems.warn(
                    pattern.entry.where("FORMS"), message, "Check the times, and its STOCK's TURNAROUND."
                )

    def _turning_stations(self) -> Iterator[int]:
        """The stations at which a train leaves by the end at which it came in."""
        for pattern in self.patterns.values():
            formed = (self.patterns[label] for label in pattern.entry.get("FORMS", ()) if label in self.patterns)
            pairs = [*pairwise(pattern.calls), *((pattern.calls[-1], other.calls[0]) for other in formed)]
            for before, after in pairs:
                line, direction = before.route[-1]
                if self.graph.side(Traversal(line, 1 - direction)) == self.graph.side(after.route[0]):
                    yield before.station

    def _places_of(self, station: int) -> tuple[int, ...]:
        return tuple(place_of(cell, side) for cell in self.layout.platforms(station) for side in (0, 1))

    def _measure(self) -> Integers:
        try:
            return self.layout.network.distances(list(self._goals))
        except TooManyGoals as error:
            message, _, hint = str(error).partition(". ")
            self.problems.add(self.reading.settings.spot, message, hint)
            self.problems.raise_any()
            raise

    def _declare_trips(self) -> Iterator[tuple[LineTrain, Entry]]:
        """Make a part of each trip. One that was due out before the world's tick is made only if it has a state."""
        given = dict(self.reading.labelled("TRIP"))
        for label, pattern in self.patterns.items():
            inherited = {name: pattern.entry.all(name) for name in INHERITED if name in pattern.entry}
            for booked in pattern.departures:
                name = trip_label(label, booked)
                entry = given.pop(name, None) or Entry("TRIP", pattern.entry.spot, name)
                if "NOW" not in entry and self._tick_of(booked) + self.shift < self.reading.world.tick:
                    continue
                if "ID" not in entry:  # Otherwise it is from a save, and complete.
                    entry = replace(entry, items=inherited | entry.items)
                train = self.reading.declare(LineTrain, pattern.zone, entry)
                train.definition, train.booked = pattern.entry, booked
                train.make_cab()
                self.reading.activate(train, entry, DEFAULT_CONTROL)
                yield train, entry
        faulty = self._pattern_reader.services.keys() - self.patterns.keys()
        for name, entry in given.items():
            if (service := name.rpartition("-")[0]) not in faulty:
                known = self.patterns[service].departures if service in self.patterns else ()
                hint = suggestion(name, [trip_label(service, each) for each in known], most=0)
                self.problems.add(entry.spot, f"no service has a trip called {name}", hint)

    def _tick_of(self, seconds: Fraction) -> int:
        return self.clock.ticks_in(seconds - self.clock.start)

    def _runs(self, pattern: Pattern) -> Iterator[LegRun]:
        origin, tick = pattern.start, self.clock.tick
        for call in pattern.calls:
            lines = [self.graph.lines[each.line] for each in call.route]
            distance = int(
                self._distances[self._goals[self._places[call.station]], list(self._places_of(origin))].min()
            )
            slowest = max(float(line.speed / min(line.speed, pattern.top_speed)) for line in lines) / (
                COST_A_SECOND * tick
            )
            places, origin = sum(line.blocks + 1 for line in lines), call.station
            yield LegRun(call.station, places, distance, call.seconds / tick, call.lost / tick, slowest)

    def _service(self, train: LineTrain, runs: Sequence[LegRun]) -> Service:
        pattern = self.patterns[train.definition.label]
        # Whole numbers are much quicker than fractions, and a large timetable has very many times.
        since_start, tick = _plain(train.booked - self.clock.start), self.clock.tick

        def leg(call: Call, run: LegRun) -> Leg:
            deadline = NEVER if call.arrival is None else -(-(since_start + _plain(call.arrival)) // tick)
            departure = 0 if call.departure is None else -(-(since_start + _plain(call.departure)) // tick)
            may_use = call.source.get("PICK-UP", True), call.source.get("SET-DOWN", True)
            return Leg(self._places[call.station], deadline, departure, call.dwell, run, *may_use)

        legs = [*map(leg, pattern.calls, runs)]
        legs[-1] = replace(legs[-1], dwell=0)
        trip = Trip(self.layout.entry(pattern.calls[0].route[0]), self._tick_of(train.booked), tuple(legs))
        priority = float(pattern.entry.get("PRIORITY", 1))
        return Service(
            Fraction(pattern.stock.top_speed, METRE),
            (trip,),
            stock=pattern.stock,
            priority=priority,
            capacity=pattern.capacity,
            boarding=pattern.boarding,
        )

    def _booked_end(self, train: LineTrain) -> int:
        """When a trip is booked to arrive or, if it has no such time, when it could."""
        (trip,) = train.service.trips
        if trip.legs[-1].deadline != NEVER:
            return max(trip.legs[-1].deadline, trip.departure + 1)
        now = trip.departure
        for leg in trip.legs:
            assert leg.run
            dwell = self.settings.dwell if leg.dwell is None else leg.dwell
            now = max(now + running_ticks(leg.run.ticks, leg.run.lost, leg.run.places) + dwell, leg.departure)
        return now

    def _link(self, fleet: Sequence[LineTrain]) -> None:
        """Link each trip to the next that its train runs, as `FORMS` says."""
        departures: Mapping[object, list[tuple[int, int]]] = {label: [] for label in self.patterns}
        arrivals = []
        for handle, train in enumerate(fleet):
            pattern = self.patterns[train.definition.label]
            departures[train.definition.label].append((train.service.trips[0].departure, handle))
            forms = [label for label in pattern.entry.get("FORMS", ()) if label in self.patterns]
            if forms := [label for label in forms if self.patterns[label].start == pattern.calls[-1].station]:
                arrivals.append(Arrival(self._booked_end(train) + pattern.turnaround, handle, forms))
        matches = match_trips(arrivals, {key: sorted(each) for key, each in departures.items()})
        self._forming = {fleet[handle].definition.label for handle in matches}
        for handle, formed in matches.items():
            train, (trip,) = fleet[handle], fleet[handle].service.trips
            if self._state(fleet[formed]) >= TrainState.MOVING and self._state(train) != TrainState.DONE:
                continue  # An edit has changed the turnarounds, and that trip has its train already.
            turnaround = self.patterns[train.definition.label].turnaround
            last = replace(trip.legs[-1], departure=fleet[formed].service.trips[0].departure, dwell=turnaround)
            train.service = replace(train.service, trips=(replace(trip, legs=(*trip.legs[:-1], last)),), forms=formed)

    def _state(self, train: LineTrain) -> TrainState:
        now = self.entries[train].block("NOW")
        return STATES[now.get("STATE", "stopped" if "CELL" in now else "waiting")]


def _plain(seconds: Fraction) -> Fraction | int:
    return seconds.numerator if seconds.denominator == 1 else seconds
