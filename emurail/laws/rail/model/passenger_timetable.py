"""The timetable as passengers see it: each trip's stop times, the departures from each station, and the connections.

Where the booked timetable gives no time, a stop time has the earliest at which the train alone could be there.
Under `REPEAT` the stop times are laid out several times over, so that a journey can use trips that are still to begin.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from emurail.laws.arrays import NEVER, Integers, Records
from emurail.laws.rail.kernel.passenger_records import CONNECTION, STOP_TIME
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.timetable import Service, Trip, running_ticks
from emurail.world.clock import DAY

if TYPE_CHECKING:
    from emurail.laws.rail.model.railway import Railway

# Under REPEAT, how often each trip is laid out: today and tomorrow on described lines, and more on a drawn map.
DAYS, ROUNDS = 2, 4
QUICKEST_CHANGE = 2  # On a drawn map a train halts a tick after it has come in, and doors open only then.
BOOKED_FIELDS = (
    "arrival",
    "departure",
    "run",
    "dwell",
    "train",
    "station",
    "leg",
    "is_target",
    "picks_up",
    "sets_down",
)
LONGEST_RUN = 2**30
FIRST_ENTRY = 2  # No train is on a drawn map before this tick.


class ConnectionRule(NamedTuple):
    """A `CONNECTION` block. The trains are handles."""

    feeders: tuple[int, ...]
    onward: tuple[int, ...]
    station: int
    wait: int


class _Call(NamedTuple):
    arrival: int
    departure: int
    run: int
    dwell: int


def _calls_on_lines(trip: Trip, usual_dwell: int) -> Iterator[_Call]:
    departure = trip.departure
    for leg in trip.legs:
        assert leg.run
        run = running_ticks(leg.run.ticks, leg.run.lost, leg.run.places)
        dwell = usual_dwell if leg.dwell is None else leg.dwell
        arrival = departure + run if leg.deadline == NEVER else max(departure + 1, leg.deadline)
        is_timed = leg.departure and leg is not trip.legs[-1]
        departure = max(departure, leg.departure) if is_timed else arrival + dwell
        yield _Call(arrival, departure, run, dwell)


def _calls_on_map(railway: "Railway", service: Service, trip: Trip, first_leg: int) -> Iterator[_Call]:
    """A departure here is the first tick at which the train can be in the next cell."""
    origins, cells, departure = [trip.start], 0, trip.departure
    spent, entering = 0, max(departure + 1, FIRST_ENTRY) - departure  # Ticks of motion so far, and to enter the map.
    for index, leg in enumerate(trip.legs, first_leg):
        distances = railway.distances[railway.legs["goal"][index], origins]
        least = int(distances.min(initial=UNREACHABLE))
        cells += 0 if least == UNREACHABLE else least  # A world may allow that. Passengers trust the timetable.
        reached, left = (math.ceil(count / service.speed) for count in (cells, cells + 1))
        run = max(1, entering + reached - spent)
        dwell = max(1, int(railway.legs["dwell"][index])) + left - reached
        earliest = departure + run
        arrival = earliest if leg.deadline == NEVER else max(departure + 1, leg.deadline)
        origins, spent, entering, departure = list(leg.places), left, 0, max(earliest + dwell, leg.departure)
        yield _Call(arrival, departure, run, dwell)


class PassengerTimetable:
    """The constant arrays of a railway's passengers. Under `REPEAT`, `retime` moves them on as journeys end.

    Attributes:
        stop_times: The `STOP_TIME` records. The first `size` are each trip's next run, and any others its later ones.
        departures: The stop times at which passengers can board, by station and then by time.
        bounds: Each station's range in `departures`.
        connections: The `CONNECTION` records, by onward stop time. Some at the end may be unused.
        matched: By rule: how many connections it has made.
    """

    def __init__(
        self, railway: "Railway", stations: Sequence[Station], transfers: Integers, rules: Sequence[ConnectionRule]
    ) -> None:
        self._railway, self.rules = railway, rules
        self._change_times = transfers if railway.is_described else np.maximum(transfers, QUICKEST_CHANGE)
        self._starts: dict[tuple[int, int], int] = {}  # By handle and index of the trip: its first stop time.
        cell_stations = {cell: index for index, station in enumerate(stations) for cell in station.platforms}
        rows = [*self._rows(cell_stations)]
        self._booked = np.zeros(len(rows), STOP_TIME)
        for name, column in zip(BOOKED_FIELDS, zip(*rows, strict=True), strict=False):
            self._booked[name] = np.minimum(column, LONGEST_RUN) if name in ("run", "dwell") else column
        self._booked["next_departure"] = self._booked["first_onward"] = NOWHERE
        self.size = len(self._booked)
        self._rounds = (DAYS if railway.is_described else ROUNDS) if railway.settings.repeat else 1
        self.stop_times = np.tile(self._booked, self._rounds)
        self._boardable = np.flatnonzero((self.stop_times["station"] != NOWHERE) & self.stop_times["picks_up"])
        self.departures = np.zeros(len(self._boardable), np.int32)
        counts = np.bincount(self.stop_times["station"][self._boardable], minlength=len(stations))
        self.bounds = np.concatenate([[0], np.cumsum(counts)])
        self._ruled = self._stops_of_rules()
        self.connections = np.zeros(sum(len(feeders) for feeders, _ in self._ruled), CONNECTION)
        self.retime(railway.fleet if railway.settings.repeat else ())

    def _rows(self, cell_stations: Mapping[int, int]) -> Iterator[tuple[object, ...]]:
        """Yield the `BOOKED_FIELDS` of each stop time. A trip comes straight after the one that forms it."""
        railway, count = self._railway, 0
        for handle in railway.in_order_of_running():
            service = railway.services[handle]
            for number, trip in enumerate(service.trips):
                first_leg = railway.first_leg_of(handle, number)
                self._starts[handle, number], count = count, count + len(trip.legs) + 1
                if railway.is_described:
                    calls = _calls_on_lines(trip, railway.settings.dwell)
                else:
                    calls = _calls_on_map(railway, service, trip, first_leg)
                places = [trip.start, *(leg.places[0] if leg.places else NOWHERE for leg in trip.legs)]
                for index, call in enumerate([_Call(trip.departure, trip.departure, 0, 0), *calls]):
                    station = cell_stations.get(railway.network.cell_of(places[index]), NOWHERE)
                    where = handle, NOWHERE if service.capacity == 0 else station
                    leg, is_target = first_leg + index - 1 if index else NOWHERE, index == len(trip.legs)
                    picks_up = not is_target and (index == 0 or trip.legs[index - 1].picks_up)
                    sets_down = index > 0 and trip.legs[index - 1].sets_down
                    yield *call, *where, leg, is_target, picks_up, sets_down

    def _stops_of_rules(self) -> list[tuple[Integers, Integers]]:
        """For each rule, the stop times of its feeders and of its onward trains. This also sets each one's `wait`."""
        stops, found = self.stop_times, []
        by_station = np.argsort(stops["station"], kind="stable")
        stations, trains = stops["station"][by_station], stops["train"]
        for rule in self.rules:
            there = by_station[slice(*np.searchsorted(stations, [rule.station, rule.station + 1]))]
            feeders = there[np.isin(trains[there], rule.feeders) & stops["sets_down"][there]]
            onward = there[np.isin(trains[there], rule.onward) & stops["picks_up"][there]]
            stops["wait"][onward] = np.maximum(stops["wait"][onward], rule.wait)
            found.append((feeders, onward))
        return found

    def journey_of(self, train: Train) -> range:
        """The stop times of a train's present journey."""
        return self._stops_of_trip(train.handle, train.trip_index)

    def _stops_of_trip(self, handle: int, number: int) -> range:
        start = self._starts[handle, number]
        return range(start, start + len(self._railway.services[handle].trips[number].legs) + 1)

    def _journeys_ahead(self, train: Train) -> Iterator[tuple[int, int]]:
        """Yield the index of the trip and the shift of a train's present journey, and of those that follow it."""
        service, number, shift, clock = train.service, train.trip_index, train.shift, self._railway.world.clock
        for _ in range(self._rounds * len(service.trips)):
            yield number, shift
            if self._railway.is_described and clock:
                shift = clock.ticks_in((shift * clock.tick // DAY + 1) * DAY)
            else:
                end = int(self._booked["arrival"][self._stops_of_trip(train.handle, number)[-1]]) + shift
                number, shift = service.after(number, shift, end + 1)

    def retime(self, trains: Sequence[Train]) -> None:
        """Give some trains' stop times those of their journeys from now on, and work out again what depends on them."""
        stops = self.stop_times
        for train in trains:
            for ahead, (number, shift) in enumerate(self._journeys_ahead(train)):
                own, offset = self._stops_of_trip(train.handle, number), ahead // len(train.service.trips) * self.size
                booked, laid = self._booked[own.start : own.stop], stops[own.start + offset : own.stop + offset]
                laid["arrival"], laid["departure"] = booked["arrival"] + shift, booked["departure"] + shift
                laid["is_later"] = ahead > 0
        self._order_departures()
        self._match_connections()

    def _order_departures(self) -> None:
        stops, span = self.stop_times, int(self.stop_times["departure"].max(initial=0)) + 2
        keys = stops["station"][self._boardable].astype(np.int64) * span + stops["departure"][self._boardable]
        order = np.argsort(keys, kind="stable")
        self.departures[:] = self._boardable[order]
        following = np.append(self.departures, NOWHERE)
        ends = self.bounds[stops["station"][self.departures] + 1]
        stops["next_departure"][self.departures] = np.where(np.arange(1, len(order) + 1) < ends, following[1:], NOWHERE)
        arriving = np.flatnonzero((stops["station"] != NOWHERE) & stops["sets_down"])
        stations = stops["station"][arriving].astype(np.int64)
        ready = np.minimum(stops["arrival"][arriving] + self._change_times[stations], span - 1)
        firsts = np.searchsorted(keys[order], stations * span + ready)
        stops["first_onward"][arriving] = np.where(firsts < self.bounds[stations + 1], following[firsts], NOWHERE)

    def _match_connections(self) -> None:
        """Connect each feeder to the first onward train of its rule that its passengers can reach as booked."""
        stops, waits = self.stop_times, dict[tuple[int, int], int]()
        self.matched = []
        for rule, (feeders, onward) in zip(self.rules, self._ruled, strict=True):
            onward = onward[np.argsort(stops["departure"][onward], kind="stable")]
            ready = stops["arrival"][feeders] + self._change_times[rule.station]
            firsts = np.searchsorted(stops["departure"][onward], ready)
            pairs = zip(
                onward[firsts[firsts < len(onward)]].tolist(), feeders[firsts < len(onward)].tolist(), strict=True
            )
            made = [(stop, feeder) for stop, feeder in pairs if stop != feeder]
            waits |= {pair: max(rule.wait, waits.get(pair, 0)) for pair in made}
            self.matched.append(len(made))
        used = self.connections[: len(waits)]
        used[:] = [(feeder, stop, wait) for (stop, feeder), wait in sorted(waits.items())]
        bounds = np.searchsorted(used["onward"], np.arange(len(stops) + 1))
        stops["first_connection"], stops["end_connection"] = bounds[:-1], bounds[1:]

    def latest_first(self) -> Integers:
        """The stop times other than targets, in the order of the connection scan."""
        stops: Records = self.stop_times
        leaving = np.flatnonzero(~stops["is_target"])
        return leaving[np.argsort(stops["departure"][leaving], kind="stable")][::-1].astype(np.int32)
