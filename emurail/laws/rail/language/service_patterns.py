"""Reading `STOCK` and `SERVICE` blocks: a service's route, its booked times, and whether it can keep them."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from emurail.errors import suggestion
from emurail.language.schema import Entry, Item
from emurail.laws.rail.kernel.records import AT_ONCE
from emurail.laws.rail.language.line_reader import LineReader
from emurail.laws.rail.language.schema import boarding_of
from emurail.laws.rail.model.line_layout import Traversal, speed_in_ticks
from emurail.laws.rail.model.parts import Station
from emurail.laws.rail.model.timetable import Stock, running_ticks
from emurail.laws.text import counted
from emurail.world.clock import MINUTE, clock_text, duration_text
from emurail.world.parts import Zone

MOST_TRIPS, MOST_CALLS = 100_000, 2_000_000
LONGEST_LABEL = 90  # Its trips' labels add their times.
PAST_MIDNIGHT = "A time after midnight is written past 24:00, as in 25:10. A time after the departure has a +."


class Call(NamedTuple):
    """A stop or the target of a service. Times are seconds after a trip's departure, or None if it has none."""

    station: int
    arrival: Fraction | None
    departure: Fraction | None
    dwell: int | None
    route: list[Traversal]  # From the call before.
    seconds: float  # That the route takes at full speed,
    lost: float  # and what accelerating and braking add.
    source: Entry


@dataclass
class Pattern:
    """A checked `SERVICE`. `departures` are in seconds since midnight."""

    zone: Zone
    entry: Entry
    stock: Stock
    top_speed: Fraction  # In metres a second.
    turnaround: int
    start: int
    calls: list[Call]
    departures: list[Fraction]
    capacity: int | None
    boarding: Fraction


def trip_label(service: str, departure: Fraction | int) -> str:
    """The label of a service's trip: `down-0605`, or `down-060530` if it leaves between two minutes."""
    return f"{service}-{clock_text(math.ceil(departure)).replace(':', '')}"


class PatternReader:
    """Checks each `SERVICE` against the stations and lines."""

    def __init__(self, lines: LineReader) -> None:
        self.lines, self.reading, self.problems, self.clock = lines, lines.reading, lines.problems, lines.clock
        self.stocks, self.services = self.reading.labelled("STOCK"), self.reading.labelled("SERVICE")
        self._fastest = max((line.speed for line in lines.graph.lines), default=Fraction(1))
        self._trips = self._calls = 0

    def patterns(self) -> dict[str, Pattern]:
        """The services that have no errors, by label."""
        found = {}
        for zone, entry in self.reading.definitions["SERVICE"]:
            errors = len(self.problems.errors)
            pattern = None if entry.flawed or not entry.label else self._pattern(zone, entry)
            if pattern and len(self.problems.errors) == errors:
                found[entry.label] = pattern
        for pattern in found.values():
            self._check_forms(pattern, found)
        return found

    def _pattern(self, zone: Zone, entry: Entry) -> Pattern | None:
        if len(entry.label) > LONGEST_LABEL:
            self.problems.add(entry.spot, f"the label of a SERVICE may have at most {LONGEST_LABEL} characters")
        stock = self._stock(entry)
        stops = [item.value if isinstance(item.value, Entry) else _bare_stop(item) for item in entry.all("STOP")]
        places = [entry.item("START"), *(stop.item("AT") for stop in stops), entry.item("TARGET")]
        stations = [self.reading.resolve(item, zone, Station) for item in places]
        if not all(stations):
            return None
        indices = [self.lines.index[station] for station in stations if station]
        speed = stock["SPEED"].value if "SPEED" in stock else self._fastest
        calls, first = [], entry["FIRST"].time_of_day(self.clock)
        for (origin, station), item, source in zip(pairwise(indices), places[1:], [*stops, entry], strict=True):
            if not (route := self._route(origin, station, item)):
                return None
            arrival, departure = (
                source[name].after(first) if name in source else None for name in ("ARRIVE", "DEPART")
            )
            if source is not entry:  # One time serves as both.
                arrival, departure = (
                    departure if arrival is None else arrival,
                    arrival if departure is None else departure,
                )
            timing = self._running_time(route, speed, stock)
            calls.append(Call(station, arrival, departure, source.get("DWELL"), route, *timing, source))
        self._check_order(calls, first)
        departures = self._departures(entry, first, len(calls))
        train = self._in_ticks(stock, speed), speed, stock.get("TURNAROUND", 0)
        doors = entry.get("CAPACITY", stock.get("CAPACITY")), boarding_of(stock)
        return Pattern(zone, entry, *train, indices[0], calls, departures, *doors)

    def _stock(self, service: Entry) -> Entry:
        label = service.get("STOCK")
        if label and label not in self.stocks:
            hint = suggestion(label, self.stocks) or f"Define it: STOCK {label} {{ SPEED 120km/h }}."
            self.problems.add(service.where("STOCK"), f"there is no stock called {label}", hint)
        return self.stocks.get(label) or Entry("STOCK", service.spot)

    def _in_ticks(self, stock: Entry, speed: Fraction) -> Stock:
        tick = self.clock.tick
        acceleration, braking = (
            speed_in_ticks(stock[name].value * tick, tick) if name in stock else AT_ONCE
            for name in ("ACCELERATION", "BRAKING")
        )
        length = math.ceil(stock["LENGTH"].value) if "LENGTH" in stock else 0
        return Stock(speed_in_ticks(speed, tick), acceleration, braking, length)

    def _route(self, origin: int, destination: int, item: Item) -> list[Traversal] | None:
        route, names = self.lines.graph.route(origin, destination), self.lines.stations
        if origin == destination:
            hint = "A round trip needs a STOP on its way."
            self.problems.add(item.spot, f"the train is at {names[origin].title} already", hint)
        elif route is None and self.lines.is_whole:
            message = f"no line leads from {names[origin].title} to {names[destination].title}"
            self.problems.add(item.spot, message, "Join them with a LINE, or by way of other stations.")
        return route

    def _running_time(self, route: list[Traversal], top_speed: Fraction, stock: Entry) -> tuple[float, float]:
        """The seconds that a route takes at full speed, and those that starting and stopping add."""
        lines = [self.lines.graph.lines[each.line] for each in route]
        speeds = [float(min(line.speed, top_speed)) for line in lines]
        seconds = sum(line.metres / speed for line, speed in zip(lines, speeds, strict=True))
        starting, stopping = (
            1 / float(stock[name].value) if name in stock else 0 for name in ("ACCELERATION", "BRAKING")
        )
        metres = sum(line.metres for line in lines)
        if (speeds[0] ** 2 * starting + speeds[-1] ** 2 * stopping) / 2 > metres:  # It never reaches full speed.
            return seconds, max(0, math.sqrt(2 * metres * (starting + stopping)) - seconds)
        return seconds, (speeds[0] * starting + speeds[-1] * stopping) / 2

    def _check_order(self, calls: list[Call], first: Fraction) -> None:
        latest = Fraction(0)
        for call in calls:
            for name, time in (("ARRIVE", call.arrival), ("DEPART", call.departure)):
                if time is not None and time < latest and name in call.source:
                    message = (
                        f"{name} {call.source[name]} is before the time before it, {clock_text(int(first + latest))}"
                    )
                    self.problems.add(call.source.where(name), message, PAST_MIDNIGHT)
                    return
                latest = max(latest, time or Fraction(0))

    def _departures(self, entry: Entry, first: Fraction, calls: int) -> list[Fraction]:
        if ("EVERY" in entry) != ("LAST" in entry):
            given, missing = ("EVERY", "LAST") if "EVERY" in entry else ("LAST", "EVERY")
            self.problems.add(
                entry.where(given), f"{given} needs {missing}", "As in FIRST 06:05  EVERY 30min  LAST 22:05."
            )
            return []
        every = entry["EVERY"].seconds if "EVERY" in entry else Fraction(1)
        last = entry["LAST"].time_of_day(self.clock, first) if "LAST" in entry else first
        if every < 1:
            self.problems.add(entry.where("EVERY"), "EVERY must be at least 1s")
            return []
        if last < first:
            self.problems.add(entry.where("LAST"), f"LAST is before FIRST, which is {entry['FIRST']}", PAST_MIDNIGHT)
        count = max(0, (last - first) // every + 1)
        self._trips, self._calls = self._trips + count, self._calls + count * calls
        if self._trips > MOST_TRIPS or self._calls > MOST_CALLS:
            self.problems.add(entry.spot, f"a world may have at most {MOST_TRIPS:,} trips and {MOST_CALLS:,} calls")
            self.problems.raise_any()
        departures = {first + number * every for number in range(count)}
        for time in entry.get("EXCEPT", ()):
            if (left_out := time.time_of_day(self.clock, first)) not in departures:
                self.problems.warn(entry.where("EXCEPT"), f"{entry.label} has no departure at {time}")
            departures.discard(left_out)
        if early := sum(time < self.clock.start for time in departures):
            message = f"the CLOCK starts at {clock_text(self.clock.start)}, which leaves out {counted(early, 'trip')}"
            self.problems.warn(entry.where("FIRST"), f"{message} of {entry.label}", PAST_MIDNIGHT)
        return sorted(departures)

    def _check_forms(self, pattern: Pattern, patterns: dict[str, Pattern]) -> None:
        entry, names = pattern.entry, self.lines.stations
        for label in entry.get("FORMS", ()):
            if label not in self.services:
                self.problems.add(
                    entry.where("FORMS"), f"there is no service called {label}", suggestion(label, self.services)
                )
            elif label in patterns and patterns[label].start != pattern.calls[-1].station:
                end, start = names[pattern.calls[-1].station].title, names[patterns[label].start].title
                message = f"{entry.label} ends at {end}, and {label} starts at {start}"
                self.problems.add(entry.where("FORMS"), message, "Add a SERVICE for the run between them.")

    def check_times(self, pattern: Pattern, dwell: int, is_published: bool) -> None:
        """Warn of the first booked time that a service could not keep alone on the line.

        Published times are rounded, so with `is_published` it may be less than a minute late.
        """
        tick, first = self.clock.tick, pattern.departures[0]
        start = self.clock.ticks_in(first - self.clock.start)
        now = start
        for call in pattern.calls:
            places = sum(self.lines.graph.lines[each.line].blocks + 1 for each in call.route)
            now += running_ticks(call.seconds / tick, call.lost / tick, places)
            due, departure = (
                None if time is None else self.clock.ticks_in(first + time - self.clock.start)
                for time in (call.arrival, call.departure)
            )
            if due is not None and (now - due) * tick >= (MINUTE if is_published else 1):
                name = self.lines.stations[call.station].title
                message = f"{pattern.entry.label} cannot reach {name} in {duration_text((due - start) * tick)}"
                hint = f"Alone on the line, it needs {duration_text((now - start) * tick)} from its start."
                self.problems.warn(call.source.where("ARRIVE"), message, hint)
                return
            now = max(now + (dwell if call.dwell is None else call.dwell), now if departure is None else departure)


def _bare_stop(item: Item) -> Entry:
    """`STOP moor` as the block that it stands for."""
    return Entry("STOP", item.spot, items={"AT": [item]})
