"""Reading `DEMAND` blocks: single groups, flows, and tables of both."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from emurail.language.diagnostics import SourceLocation
from emurail.language.load_context import Reading
from emurail.language.parser import Drawing
from emurail.language.schema import Entry, Item
from emurail.language.units import TIME_SPELLING
from emurail.language.values import LAST_TICK, NUMBER
from emurail.laws.arrays import Records
from emurail.laws.rail.kernel.demand import LARGEST_MEAN
from emurail.laws.rail.kernel.passenger_records import DEMAND
from emurail.laws.rail.language.schema import LARGEST_GROUP, MOST_IN_A_TICK
from emurail.laws.rail.model.parts import Station
from emurail.world.clock import HOUR, clock_text, parse_time
from emurail.world.parts import Zone

KINDS = ("COUNT", "PER-HOUR", "RATE", "TABLE")
COUPLES = {  # Those that each kind of block takes, besides the one that names it.
    "COUNT": ("FROM", "TO", "AT"),
    "PER-HOUR": ("FROM", "TO", "FIRST", "LAST"),
    "RATE": ("FROM", "TO", "FIRST", "LAST"),
    "TABLE": (),
}
HOW = "A group has AT and COUNT, a flow has PER-HOUR, FIRST and LAST, and a TABLE stands alone."
ROW = "Write an origin, a destination, a time and a count, as in: town quay 06:00 25."
PAST_MIDNIGHT = "A time after midnight is written past 24:00, as in 25:10."


class Demand(NamedTuple):
    """A group, or with a `rate` a flow. Stations are indices, and times are ticks."""

    first: int
    last: int
    rate: float
    origin: int
    destination: int
    size: int


class DemandReader:
    """Reads a world's demand.

    A flow without LAST ends at the tick `usual_last`, and none goes on past `latest`.

    Attributes:
        demand: Each group and flow, in the order of the zones and then of the files.
        spots: Where each is written: a block, or a table and the number of its row.
    """

    def __init__(self, reading: Reading, indices: Mapping[Station, int], usual_last: int, latest: int) -> None:
        self._reading, self._problems, self._clock = reading, reading.problems, reading.world.clock
        self._indices, self._usual_last, self._latest = indices, usual_last, latest
        self.demand: list[Demand] = []
        self._sources: list[tuple[SourceLocation | Drawing, int]] = []
        for zone, entry in sorted(reading.definitions["DEMAND"], key=lambda definition: definition.zone.number):
            if entry.flawed or not (kind := self._kind(entry)):
                continue
            if kind == "TABLE":
                self._read_table(zone, entry["TABLE"])
            else:
                self._read_block(zone, entry, kind)

    def spot_of(self, index: int) -> SourceLocation:
        """Where one of `demand` is written."""
        source, row = self._sources[index]
        return source.at(row, 0) if isinstance(source, Drawing) else source

    def _kind(self, entry: Entry) -> str | None:
        kind = next(filter(entry.__contains__, KINDS), None)
        if kind is None:
            self._problems.add(entry.spot, "this DEMAND does not say how many passengers come", HOW)
            return None
        odd = [name for name in entry.items if name not in (kind, *COUPLES[kind], "NAME", "DESCRIPTION")]
        missing = [name for name in COUPLES[kind][:2] if name not in entry]
        for name in odd:
            self._problems.add(entry.where(name), f"{name} does not go with {kind}", HOW)
        for name in missing:
            self._problems.add(entry.spot, f"this DEMAND has no {name}", "Name a station.")
        if kind == "PER-HOUR" and self._clock is None:
            hint = "Add CLOCK { START 06:00  TICK 10s } to the WORLD block, or give a RATE of passengers in a tick."
            self._problems.add(entry.where(kind), "PER-HOUR needs a world with a CLOCK", hint)
            return None
        return None if odd or missing else kind

    def _station(self, item: Item, zone: Zone) -> int | None:
        station = self._reading.resolve(item, zone, Station)
        return None if station is None else self._indices[station]

    def _read_block(self, zone: Zone, entry: Entry, kind: str) -> None:
        origin, destination = (self._station(entry.item(name), zone) for name in ("FROM", "TO"))
        if origin is None or destination is None:
            return
        first = entry.get("AT", entry.get("FIRST", 0))
        if kind == "COUNT":
            demand = Demand(first, first, 0, origin, destination, entry[kind])
        elif "LAST" in entry and entry["LAST"] <= first:
            self._problems.add(entry.where("LAST"), "LAST must be after FIRST", PAST_MIDNIGHT if self._clock else "")
            return
        else:
            rate = entry[kind] * (Fraction(self._clock.tick, HOUR) if self._clock and kind == "PER-HOUR" else 1)
            demand = Demand(first, entry.get("LAST", self._usual_last), float(rate), origin, destination, 0)
        self._add(demand, entry.spot, 0)

    def _add(self, demand: Demand, source: SourceLocation | Drawing, row: int) -> None:
        if demand.origin == demand.destination or demand.rate > MOST_IN_A_TICK:
            is_crowd = demand.rate > MOST_IN_A_TICK
            fault = f"more than {MOST_IN_A_TICK:,} come in a tick" if is_crowd else "they start where they are going"
            spot = source.at(row, 0) if isinstance(source, Drawing) else source
            self._problems.add(spot, f"these passengers cannot travel: {fault}")
        elif demand.size or demand.rate:
            last = max(demand.first, min(demand.last, self._latest))
            self.demand.append(demand if last == demand.last else demand._replace(last=last))
            self._sources.append((source, row))

    def _read_table(self, zone: Zone, table: Drawing) -> None:
        """Read rows such as `town quay 06:00 25`. With a period, as in `06:00-07:00`, a row is a flow."""
        stations, periods = dict[str, int | None](), dict[str, tuple[int, int] | None]()
        for row, line in enumerate(table.lines):
            words = line.partition("#")[0].replace(",", " ").split()
            if len(words) != 4:
                if words:
                    self._problems.add(table.at(row, 0), f"a row has 4 columns, and this has {len(words)}", ROW)
                continue
            for word in words[:2]:
                if word not in stations:
                    stations[word] = self._station(Item(word, table.at(row, line.index(word))), zone)
            if words[2] not in periods:
                periods[words[2]] = self._period(words[2], table.at(row, line.index(words[2])))
            origin, destination, period = stations[words[0]], stations[words[1]], periods[words[2]]
            if origin is None or destination is None or period is None:
                continue
            if (count := _count(words[3], is_whole=period[0] == period[1])) is None:
                wanted = f"{'a whole number' if period[0] == period[1] else 'a number'} up to {LARGEST_GROUP:,}"
                self._problems.add(table.at(row, line.rindex(words[3])), f"a count is {wanted}, not {words[3][:40]}")
            elif period[0] == period[1]:
                self._add(Demand(*period, 0, origin, destination, int(count)), table, row)
            else:
                self._add(Demand(*period, count / (period[1] - period[0]), origin, destination, 0), table, row)

    def _period(self, text: str, spot: SourceLocation) -> tuple[int, int] | None:
        """The first and the last tick of a row's time. They are the same for a single time."""
        ticks = [*map(self._tick, text.split("-", 1))]
        if ticks[0] is None or ticks[-1] is None:
            hint = TIME_SPELLING if self._clock else "This world has no CLOCK, so a time is a number of ticks."
            self._problems.add(spot, f"{text[:40]} is no time", hint)
        elif self._clock and ticks[0] < 0:
            self._problems.add(
                spot, f"this is before the CLOCK starts at {clock_text(self._clock.start)}", PAST_MIDNIGHT
            )
        elif len(ticks) > 1 and ticks[-1] <= ticks[0]:
            self._problems.add(spot, "this period does not end after it begins", PAST_MIDNIGHT if self._clock else "")
        else:
            return ticks[0], ticks[-1]
        return None

    def _tick(self, text: str) -> int | None:
        if self._clock is None:
            return int(text) if text.isascii() and text.isdigit() and len(text) < len(str(LAST_TICK)) else None
        time = parse_time(text)
        return self._clock.tick_of(time) if time and time.seconds < LAST_TICK else None

    def records(self) -> Records:
        """The `DEMAND` records: the flows and then the groups, each in order of time."""
        records = np.zeros(len(self.demand), DEMAND)
        for name, column in zip((*Demand._fields[:-1], "count"), zip(*self.demand, strict=True), strict=False):
            records[name] = column
        flows = np.flatnonzero(records["rate"])
        records["id"][flows] = [*self._flow_ids(flows.tolist())]
        rates = records["rate"][flows].tolist()
        records["chance_of_none"][flows] = [math.exp(-rate / math.ceil(rate / LARGEST_MEAN)) for rate in rates]
        return records[np.lexsort((records["first"], records["rate"] == 0))]

    def _flow_ids(self, flows: list[int]) -> Iterator[int]:
        """Yield a number for each flow's draws, which stays the same when other demand is added or removed."""
        ids, seen = [station.id for station in self._indices], Counter[tuple[int, int, int]]()
        for flow in map(self.demand.__getitem__, flows):
            key = ids[flow.origin], ids[flow.destination], flow.first
            seen[key] += 1
            yield zlib.crc32(repr(key[:2]).encode()) << 31 ^ zlib.crc32(repr((*key, seen[key])).encode())


def _count(text: str, is_whole: bool) -> float | None:
    if text.isascii() and text.isdigit() and len(text) < 10:
        count = float(text)
    elif is_whole or not NUMBER.fullmatch(text) or "/" in text:
        return None
    else:
        count = float(text)
    return count if 0 <= count <= LARGEST_GROUP else None
