"""The passengers in a save: writing their groups and the trains' loads, and reading them back.

A `PASSENGERS` block has the totals, and a row with the `COLUMNS` for each group. A stop time is written
`train@station`, with `*1` for the train's second call there and so on. An edit may have removed what a row names. Its
passengers then ride on to the next stop, plan again from their last station, or are stranded if that is gone.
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
from emurail.laws.rail.kernel.passenger_records import GROUP, MICROTICKS, MOST_RIDES, Decision, GroupState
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
MOST = (2**60, LARGEST_COUNT, *[4 * LAST_TICK] * 4, 2**14, 2**14)  # Of each of the `NUMBERS`.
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
    decision = Decision(load["decision"])
    facts = row(
        couple("STOPS-PASSED", int(load["stop"] - load["start"]), 0),
        couple("OPEN", bool(load["is_open"]), False),
        couple("BUSY-UNTIL", Fraction(int(load["busy_until"]), MICROTICKS), 0),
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
        trains = {railway.world.parts.reference(train): train.handle for train in railway.fleet}
        mended = _Mender(railway, passengers)
        is_travelling = groups["state"] <= GroupState.RIDING.value
        for index in np.flatnonzero(is_travelling).tolist():
            mended.add(groups[index : index + 1], trains.get(self._columns["stop"][index].partition("@")[0], NOWHERE))
        is_whole = np.all([groups[name] != NOWHERE for name in STATIONS], axis=0) & (groups["count"] > 0)
        passengers.replace_groups(np.concatenate([groups[is_whole & ~is_travelling], *mended.groups]).astype(GROUP))


def _restore_load(passengers: Passengers, train: Train, entry: Entry) -> None:
    load = passengers.loads[train.handle]
    start, target = int(load["start"]), int(load["target"])
    load["stop"] = (
        min(start + entry.get("STOPS-PASSED", 0), target + train.has_arrived) if train["place"] != NOWHERE else start
    )
    if train.has_arrived and train["place"] == NOWHERE and "STOPS-PASSED" in entry:  # It was cancelled before it left.
        load["stop"] = target + 1
    load["is_open"] = entry.get("OPEN", False) and train["place"] != NOWHERE and load["stop"] < target
    load["busy_until"] = int(entry.get("BUSY-UNTIL", 0) * MICROTICKS)
    for decision in (Decision.KEEP, Decision.WAIVE):
        if decision.name in entry and start + entry[decision.name] < target:
            if not passengers.stop_times["wait"][start + entry[decision.name]]:
                continue  # An edit has removed its connections.
            passengers.decide(start + entry[decision.name], decision)


class _Mender:
    """Fits the groups that were travelling into a world that may have been edited since. `groups` are the results."""

    def __init__(self, railway: Railway, passengers: Passengers) -> None:
        self._railway, self._passengers, self._stops = railway, passengers, passengers.stop_times
        self._room = passengers.loads["capacity"].tolist()
        self.groups: list[Records] = []

    def add(self, record: Records, handle: int) -> None:
        """Take one group, as an array of one. `handle` is the train that it waits for or rides on, or NOWHERE."""
        group, room = record[0], 0
        if group["origin"] == NOWHERE:
            group["origin"] = group["station"]
        if group["state"] == GroupState.RIDING and handle != NOWHERE and self._has_called(handle):
            room = 0 if group["destination"] == NOWHERE else min(self._room[handle], int(group["count"]))
        if room:
            self._ride_on(record.copy(), handle, room)
            group["count"] -= room
        if not group["count"]:
            return
        if group["state"] == GroupState.RIDING or NOWHERE in (group["station"], group["destination"]):
            self._passengers.displaced += int(group["count"])
        if NOWHERE in (group["station"], group["destination"]):
            tally, late = self._passengers.tallies, max(0, self._railway.world.tick - int(group["planned"]))
            tally["stranded"] += group["count"]
            tally["delay"] += int(group["count"]) * (late + self._railway.settings.stranded_ticks)
            return
        if group["state"] == GroupState.RIDING or not self._is_to_come(int(group["stop"]), int(group["station"])):
            group["state"], group["stop"], group["is_changing"] = GroupState.WAITING, NOWHERE, False
        self.groups.append(record)

    def _has_called(self, handle: int) -> bool:
        """Whether a train is under way, and has been at a station."""
        load = self._passengers.loads[handle]
        called = self._stops["station"][load["start"] : load["stop"] + load["is_open"]]
        return bool(load["stop"] <= load["target"] and (called != NOWHERE).any())

    def _ride_on(self, record: Records, handle: int, count: int) -> None:
        group, load = record[0], self._passengers.loads[handle]
        group["count"], self._room[handle] = count, self._room[handle] - count
        if not load["start"] < group["stop"] <= load["target"]:  # It no longer calls there.
            group["stop"] = load["stop"] + load["is_open"]
        if group["station"] == NOWHERE:
            group["station"] = group["origin"] = group["destination"] if group["origin"] == NOWHERE else group["origin"]
        self.groups.append(record)

    def _is_to_come(self, stop: int, station: int) -> bool:
        """Whether a stop time is a departure from a station, and its train has not left."""
        if stop == NOWHERE or (own := self._stops[stop])["station"] != station or own["is_target"]:
            return False
        return bool(own["is_later"] or stop >= self._passengers.loads["stop"][own["train"]])
