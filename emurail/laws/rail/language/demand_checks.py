"""Warnings of demand for which the timetable has no journey."""

from collections import defaultdict

import numpy as np

from emurail.language.load_context import Reading
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.language.demand_reader import DemandReader
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.text import counted

MOST_WARNINGS = 5


def warn_of_demand(reading: Reading, railway: Railway, passengers: Passengers, reader: DemandReader) -> None:
    """Warn of demand between stations that no trains join, and of demand that comes after its station's last train."""
    stops, names = passengers.stop_times[passengers.departures], [each.title for each in passengers.station_parts]
    origins, destinations = (reader.demand[name].astype(np.int64) for name in ("origin", "destination"))
    last = np.full(len(names), NOWHERE, np.int64)
    np.maximum.at(last, stops["station"], stops["departure"])
    reached, pairs = _reachable(passengers), origins * len(names) + destinations
    joined = [pair for pair in np.unique(pairs).tolist() if pair % len(names) in reached[pair // len(names)]]
    is_joined = np.isin(pairs, joined)
    middles = (reader.demand["first"] + np.maximum(reader.demand["first"], reader.demand["last"])) // 2
    is_late = (middles > last[origins]) & (not railway.settings.repeat)
    faulty = np.flatnonzero(is_late | ~is_joined)
    # One warning stands for all rows between the same stations, or for all that are late at one.
    kinds = np.where(is_joined, -1 - origins, pairs)[faulty]
    _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
    for number, each in enumerate(np.argsort(firsts)[:MOST_WARNINGS].tolist(), 1):
        index = faulty[firsts[each]]
        origin, hint = names[origins[index]], "They will count as stranded."
        message = f"no trains take passengers from {origin} to {names[destinations[index]]}"
        if is_joined[index]:
            when = railway.world.when(int(last[origins[index]]))
            who = "these" if reader.demand["first"][index] > last[origins[index]] else "most of these"
            message = f"{who} passengers come after the last train from {origin}, at {when}"
        if counts[each] > 1:
            hint += f" So will those of {counted(int(counts[each]) - 1, 'more row')}."
        if number == MOST_WARNINGS < len(firsts):
            hint += f" There are {len(firsts) - number:,} more such warnings."
        reading.problems.warn(reader.spot_of(int(index)), message, hint)


def _reachable(passengers: Passengers) -> dict[int, set[int]]:
    """For each origin of the demand: the stations that trains lead to, with any changes and whatever the times."""
    onward, before = defaultdict[int, set[int]](set), NOWHERE
    for station, leg in passengers.stop_times[["station", "leg"]][: passengers.timetable.size].tolist():
        before = NOWHERE if leg == NOWHERE else before
        if station != NOWHERE:
            onward[before].add(station)
            before = station
    reached: dict[int, set[int]] = {origin: set() for origin in np.unique(passengers.demand["origin"]).tolist()}
    for origin, found in reached.items():
        frontier = {origin}
        while frontier := {after for station in frontier for after in onward[station]} - found:
            found |= frontier
    return reached
