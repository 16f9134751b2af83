"""Reading `DEMAND` blocks: single groups, flows, and tables of both."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emurail.language.diagnostics import SourceLocation
from emurail.language.load_context import Reading
from emurail.language.parser import Drawing
from emurail.language.schema import Entry, Item
from emurail.language.units import TIME_SPELLING
from emurail.language.values import LAST_TICK, NUMBER
from emurail.laws.arrays import Integers, Records
from emurail.laws.rail.kernel.passenger_records import DEMAND
from emurail.laws.rail.kernel.records import NOWHERE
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
WORD = re.compile(r"[^\s,]+")
LARGEST_MEAN = 16  # A flow with more passengers in a tick is drawn in several parts.
PAST_MIDNIGHT = "A time after midnight is written past 24:00, as in 25:10."


class _Source(NamedTuple):
    """The `DEMAND` records of one block, and where they are written: at the block, or in some rows of its table."""

    records: Records
    spot: SourceLocation
    table: Drawing | None = None
    rows: Integers = np.zeros(0, np.int64)

    def spot_of(self, index: int) -> SourceLocation:
        return self.table.at(int(self.rows[index]), 0) if self.table else self.spot


class DemandReader:
    """Reads a world's demand. A flow without LAST ends at the tick `usual_last`, and none goes on past `latest`.

    Attributes:
        demand: A record for each group and flow, in the order of the zones and then of the files.
    """

    def __init__(self, reading: Reading, indices: Mapping[Station, int], usual_last: int, latest: int) -> None:
        self._reading, self._problems, self._clock = reading, reading.problems, reading.world.clock
        self._indices, self._usual_last = indices, usual_last
        self._sources: list[_Source] = []
        for zone, entry in sorted(reading.definitions["DEMAND"], key=lambda definition: definition.zone.number):
            if entry.flawed or not (kind := self._kind(entry)):
                continue
            if kind == "TABLE":
                self._read_table(zone, entry["TABLE"])
            else:
                self._read_block(zone, entry, kind)
        self._ends = np.cumsum([len(source.records) for source in self._sources])
        self.demand = demand = np.frombuffer(bytearray().join(each.records.data for each in self._sources), DEMAND)
        demand["last"] = np.maximum(demand["first"], np.minimum(demand["last"], latest))
        faults = {
            "they start where they are going": demand["origin"] == demand["destination"],
            f"more than {MOST_IN_A_TICK:,} come in a tick": demand["rate"] > MOST_IN_A_TICK,
        }
        for fault, is_at_fault in faults.items():
            for index in np.flatnonzero(is_at_fault).tolist():
                self._problems.add(self.spot_of(index), f"these passengers cannot travel: {fault}")

    def spot_of(self, index: int) -> SourceLocation:
        """Where one of `demand` is written."""
        number = int(np.searchsorted(self._ends, index, side="right"))
        return self._sources[number].spot_of(index - self._ends[number] + len(self._sources[number].records))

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

    def _station(self, item: Item, zone: Zone) -> int:
        """The index of the station that a value names, or NOWHERE with a problem noted."""
        station = self._reading.resolve(item, zone, Station)
        return NOWHERE if station is None else self._indices[station]

    def _read_block(self, zone: Zone, entry: Entry, kind: str) -> None:
        origin, destination = (self._station(entry.item(name), zone) for name in ("FROM", "TO"))
        first = entry.get("AT", entry.get("FIRST", 0))
        if "LAST" in entry and entry["LAST"] <= first:
            self._problems.add(entry.where("LAST"), "LAST must be after FIRST", PAST_MIDNIGHT if self._clock else "")
        elif NOWHERE not in (origin, destination) and entry[kind]:
            if kind == "COUNT":
                last, rate, count = first, 0, entry[kind]
            else:
                per_tick = Fraction(self._clock.tick, HOUR) if self._clock and kind == "PER-HOUR" else 1
                last, rate, count = entry.get("LAST", self._usual_last), entry[kind] * per_tick, 0
            record = np.array([(first, last, float(rate), 0, 0, origin, destination, count, 0)], DEMAND)
            self._sources.append(_Source(record, entry.spot))

    def _read_table(self, zone: Zone, table: Drawing) -> None:
        """Read rows such as `town quay 06:00 25`. With a period, as in `06:00-07:00`, a row is a flow.

        A table may have a million rows, so each different word of a column is read only once.
        """
        rows, cells = list[int](), list[str]()  # Flat, since a list for each row slows garbage collection.
        for row, line in enumerate(table.lines):
            if len(own := line.partition("#")[0].replace(",", " ").split()) == 4:
                rows.append(row)
                cells += own
            elif own:
                self._problems.add(table.at(row, 0), f"a row has 4 columns, and this has {len(own)}", ROW)

        def column(number: int, read: Callable[[str, Callable[[], SourceLocation]], object]) -> NDArray[Any]:
            def spot_in(row: int) -> SourceLocation:
                return table.at(row, [*WORD.finditer(table.lines[row])][number].start())

            words = cells[number::4]
            first_rows = dict(zip(reversed(words), reversed(rows), strict=True))
            values = {word: read(word, partial(spot_in, row)) for word, row in reversed(first_rows.items())}
            indices = {word: index for index, word in enumerate(values)}
            return np.array([*values.values()]).take(np.fromiter(map(indices.__getitem__, words), int, len(words)), 0)

        records = np.zeros(len(rows), DEMAND)
        for number, name in enumerate(("origin", "destination")):
            records[name] = column(number, lambda word, spot: self._station(Item(word, spot()), zone))
        records["first"], records["last"] = column(2, self._period).reshape(-1, 2).T
        counts, ticks = column(3, self._count), records["last"] - records["first"]
        is_timed = records["first"] != NOWHERE
        for index in np.flatnonzero(is_timed & (ticks == 0) & (counts % 1 != 0)).tolist():
            hint = "Only a flow can have a fraction. Its time is a period, as in 06:00-07:00."
            self._problems.add(
                table.at(rows[index], 0), f"a group's count is a whole number, not {counts[index]}", hint
            )
        records["count"], records["rate"] = counts * (ticks == 0), counts * (ticks > 0) / np.maximum(1, ticks)
        is_kept = is_timed & (counts > 0) & (records["origin"] != NOWHERE) & (records["destination"] != NOWHERE)
        self._sources.append(_Source(records[is_kept], table.spot, table, np.array(rows, np.int64)[is_kept]))

    def _count(self, text: str, spot: Callable[[], SourceLocation]) -> float:
        if NUMBER.fullmatch(text) and "/" not in text and 0 <= float(text) <= LARGEST_GROUP:
            return float(text)
        self._problems.add(spot(), f"a count is a number from 0 to {LARGEST_GROUP:,}, not {text[:40]}")
        return 0

    def _period(self, text: str, spot: Callable[[], SourceLocation]) -> tuple[int, int]:
        """The first and the last tick of a row's time, which are the same for a single time; or NOWHERE."""
        ticks, clock = [*map(self._tick, text.split("-", 1))], self._clock
        if ticks[0] is None or ticks[-1] is None:
            hint = TIME_SPELLING if clock else "This world has no CLOCK, so a time is a number of ticks."
            self._problems.add(spot(), f"{text[:40]} is no time", hint)
        elif clock and ticks[0] < 0:
            self._problems.add(spot(), f"this is before the CLOCK starts at {clock_text(clock.start)}", PAST_MIDNIGHT)
        elif len(ticks) > 1 and ticks[-1] <= ticks[0]:
            self._problems.add(spot(), "this period does not end after it begins", PAST_MIDNIGHT if clock else "")
        else:
            return ticks[0], ticks[-1]
        return NOWHERE, NOWHERE

    def _tick(self, text: str) -> int | None:
        if self._clock is None:
            return int(text) if text.isascii() and text.isdigit() and len(text) < len(str(LAST_TICK)) else None
        time = parse_time(text)
        return tick if time and (tick := self._clock.tick_of(time)) < LAST_TICK else None

    def records(self) -> Records:
        """The records for the kernel: the flows and then the groups, each in order of time."""
        records = self.demand.copy()
        flows = np.flatnonzero(records["rate"])
        records["id"][flows] = [*self._flow_ids(records[flows])]
        records["draws"] = np.ceil(records["rate"] / LARGEST_MEAN)
        records["chance_of_none"][flows] = [*map(math.exp, -records["rate"][flows] / records["draws"][flows])]
        return records[np.lexsort((records["first"], records["rate"] == 0))]

    def _flow_ids(self, flows: Records) -> Iterator[int]:
        """Yield a number for each flow's draws, which stays the same when other demand is added or removed."""
        ids, seen = [station.id for station in self._indices], Counter[tuple[int, int, int]]()
        for first, origin, destination in flows[["first", "origin", "destination"]].tolist():
            key = ids[origin], ids[destination], first
            seen[key] += 1
            yield zlib.crc32(repr(key[:2]).encode()) << 31 ^ zlib.crc32(repr((*key, seen[key])).encode())
