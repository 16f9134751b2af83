"""The passengers in a save: writing their groups and the trains' loads, and reading them back.

A `PASSENGERS` block has the totals, and a row with the `COLUMNS` for each group. A stop time is written
`train@station`, with `*1` for the train's second call there and so on. An edit may have removed what a row names. Its
passengers then plan again from their last station, or count as stranded if their stations are gone.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction

import numpy as np

from emurail.language.load_context import Reading
from emurail.language.parser import Drawing
from emurail.language.schema import Entry, couple_name
from emurail.language.value_formatting import block, couple, row, text_block
from emurail.language.values import LAST_TICK
from emurail.laws.arrays import Records
from emurail.laws.rail.kernel.passenger_records import GROUP, MOMENTS, MOST_RIDES, Decision, GroupState
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.language.schema import LARGEST_COUNT
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.passengers import TOTALS, Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.world.part_registry import NoSuchPart

NUMBERS = ("number", "count", "start", "planned", "ready", "charged", "missed", "ride_count")
STATIONS = ("origin", "destination", "station")
COLUMNS = ("state", *STATIONS, *NUMBERS, "flags", "stop", "rides")
STATES = [state.name.lower() for state in GroupState]
FLAGS = ("-", "changing", "left-behind", "changing,left-behind")
NOTHING = "-"
ROWS_IN_A_FILE = 100_000
MOST = (2**31 - 1, LARGEST_COUNT, *[4 * LAST_TICK] * 4, 2**14, 2**14)  # Of each of the `NUMBERS`.
ROW = re.compile(rf"({'|'.join(STATES)})(?: \S+){{3}}(?: [0-9]{{1,13}}){{8}} ({'|'.join(FLAGS)}) \S+ \S+")


def _stop_names(railway: Railway, passengers: Passengers) -> list[str]:
    """The name of each stop time, and last that of NOWHERE."""
    reference, seen, names = railway.world.parts.reference, Counter[tuple[int, int]](), []
    trains, stations = [*map(reference, railway.fleet)], [*map(reference, passengers.station_parts)]
    for train, station in passengers.stop_times[["train", "station"]].tolist():
        again, seen[train, station] = seen[train, station], seen[train, station] + 1
        names.append(
            NOTHING if station == NOWHERE else f"{trains[train]}@{stations[station]}" + f"*{again}" * (again > 0)
        )
    return [*names, NOTHING]


def passenger_blocks(railway: Railway, passengers: Passengers) -> Iterator[str]:
    """Yield the `PASSENGERS` blocks of a save, each small enough for a file."""
    if not passengers.tally["passengers"]:
        return
    totals = row(*(couple(couple_name(name), int(passengers.tally[name]), 0) for name in TOTALS))
    groups, stops = passengers.kept_groups(), _stop_names(railway, passengers)
    stations = [*map(railway.world.parts.reference, passengers.station_parts)]
    for first in range(0, max(1, len(groups)), ROWS_IN_A_FILE):
        rows = _rows(groups[first : first + ROWS_IN_A_FILE], stations, stops)
        table = couple("GROUPS", text_block(rows)) if len(groups) else ""
        yield block("PASSENGERS", "" if first else totals, table, tall=True)


def _rows(groups: Records, stations: list[str], stops: list[str]) -> Iterator[str]:
    rides = zip(groups["rides"].tolist(), groups["ride_count"].tolist(), strict=True)
    columns = [
        map(STATES.__getitem__, groups["state"].tolist()),
        *(map(stations.__getitem__, groups[name].tolist()) for name in STATIONS),
        *(map(str, np.maximum(0, groups[name]).tolist()) for name in NUMBERS),
        map(FLAGS.__getitem__, (groups["is_changing"] + 2 * groups["is_left_behind"]).tolist()),
        map(stops.__getitem__, groups["stop"].tolist()),
        (",".join(map(stops.__getitem__, exits[:count])) or NOTHING for exits, count in rides),
    ]
    return map(" ".join, zip(*columns, strict=True))


def load_row(train: Train) -> str:
    """The `LOAD` block of a train's `NOW`, which says how far it is in its stop times. Empty if it is at none."""
    if (passengers := train.railway.passengers) is None:
        return ""
    load = passengers.loads[train.handle]
    is_busy, decision = load["busy_until"] > train.railway.world.tick * MOMENTS, Decision(load["decision"])
    facts = row(
        couple("STOPS-LEFT", int(load["stop"] - load["start"]), 0),
        couple("OPEN", bool(load["is_open"]), False),
        couple("BUSY-UNTIL", Fraction(int(load["busy_until"]), MOMENTS) if is_busy else None),
        couple(decision.name, int(load["decided_stop"] - load["start"]) if decision else None),
    )
    return block("LOAD", facts) if facts else ""


class SavedPassengers:
    """The `PASSENGERS` blocks of a world's files."""

    def __init__(self, reading: Reading, indices: Mapping[Station, int]) -> None:
        self._reading, self._indices = reading, indices
        self._entries = [entry for _, entry in reading.definitions["PASSENGERS"] if not entry.flawed]
        rows = [words for entry in self._entries if "GROUPS" in entry for words in self._split(entry["GROUPS"])]
        self._columns = dict(zip(COLUMNS, zip(*rows, strict=True) if rows else [()] * len(COLUMNS), strict=True))
        self.groups = np.zeros(len(rows), GROUP)
        self.groups["state"] = [*map(STATES.index, self._columns["state"])]
        stations = {name: self._station(name) for column in STATIONS for name in set(self._columns[column])}
        for name in STATIONS:
            self.groups[name] = [*map(stations.__getitem__, self._columns[name])]
        for name, most in zip(NUMBERS, MOST, strict=True):
            self.groups[name] = np.minimum(np.array([*map(int, self._columns[name])], np.int64), most)
        flags = np.array([*map(FLAGS.index, self._columns["flags"])], np.int8)
        self.groups["is_changing"], self.groups["is_left_behind"] = flags & 1, flags & 2
        self.groups["planned"][self.groups["state"] == GroupState.UNSERVED.value] = NOWHERE

    def _split(self, table: Drawing) -> Iterator[list[str]]:
        for number, line in enumerate(table.lines):
            if ROW.fullmatch(line):
                yield line.split()
            elif line:
                hint = f"Its columns are: {', '.join(COLUMNS)}."
                self._reading.problems.add(table.at(number, 0), "this is no group of passengers as a save has it", hint)

    def _station(self, name: str) -> int:
        with suppress(NoSuchPart):
            if isinstance(station := self._reading.world.parts.find(name, None, Station), Station):
                return self._indices[station]
        return NOWHERE

    def destinations(self) -> set[int]:
        """The stations that the groups are going to."""
        return set(self.groups["destination"].tolist()) - {NOWHERE}

    def restore(self, railway: Railway, passengers: Passengers, nows: Mapping[Train, Entry]) -> None:
        """Put the groups into their queues, and the trains at their stop times."""
        for train, now in nows.items():
            _restore_load(passengers, train, now.block("LOAD"))
        if not self._entries:
            return
        for name in TOTALS:
            passengers.tallies[name] = sum(entry.get(couple_name(name), 0) for entry in self._entries)
        groups, stops = self.groups, {name: index for index, name in enumerate(_stop_names(railway, passengers))}
        stops[NOTHING] = NOWHERE
        groups["stop"] = [stops.get(name, NOWHERE) for name in self._columns["stop"]]
        rides = {text: [stops.get(name, NOWHERE) for name in text.split(",")] for text in set(self._columns["rides"])}
        padded = {text: (exits + [NOWHERE] * MOST_RIDES)[:MOST_RIDES] for text, exits in rides.items()}
        groups["rides"] = np.reshape([*map(padded.__getitem__, self._columns["rides"])], (-1, MOST_RIDES))
        is_lost = np.any([groups[name] == NOWHERE for name in STATIONS], axis=0)
        passengers.tallies["stranded"] += groups["count"][is_lost & (groups["state"] <= GroupState.RIDING.value)].sum()
        groups = groups[~is_lost & (groups["count"] > 0)]
        _drop_broken_plans(passengers, groups)
        passengers.replace_groups(groups)


def _restore_load(passengers: Passengers, train: Train, entry: Entry) -> None:
    load = passengers.loads[train.handle]
    start, target = int(load["start"]), int(load["target"])
    load["stop"] = (
        min(start + entry.get("STOPS-LEFT", 0), target + train.has_arrived) if train["place"] != NOWHERE else start
    )
    if train.has_arrived and train["place"] == NOWHERE and "STOPS-LEFT" in entry:  # It was cancelled before it left.
        load["stop"] = target + 1
    load["is_open"] = entry.get("OPEN", False) and train["place"] != NOWHERE and load["stop"] < target
    load["busy_until"] = int(entry.get("BUSY-UNTIL", 0) * MOMENTS)
    for decision in (Decision.KEEP, Decision.DROP):
        if decision.name in entry and start + entry[decision.name] < target:
            passengers.decide(start + entry[decision.name], decision)


def _drop_broken_plans(passengers: Passengers, groups: Records) -> None:
    """Make those groups wait without a plan whose train is gone, no longer goes their way, or has no room for them."""
    stops, aboard = passengers.stop_times, Counter[int]()
    for index in np.flatnonzero(groups["state"] <= GroupState.RIDING.value).tolist():
        group = groups[index]
        is_kept = (stop := int(group["stop"])) != NOWHERE
        if is_kept:
            own, load = stops[stop], passengers.loads[stops["train"][stop]]
            if group["state"] == GroupState.WAITING:
                is_to_come = own["is_later"] or stop >= load["stop"]
                is_kept = is_to_come and own["station"] == group["station"] and not own["is_target"]
            else:
                aboard[own["train"]] += int(group["count"])
                is_under_way = load["stop"] > load["start"] or load["is_open"]
                is_kept = is_under_way and load["start"] < stop and max(stop, load["stop"]) <= load["target"]
                is_kept = is_kept and aboard[own["train"]] <= load["capacity"]
        if not is_kept:
            group["state"], group["stop"], group["is_changing"] = GroupState.WAITING, NOWHERE, False
