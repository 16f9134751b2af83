"""What a run tells of its passengers: the metrics, and each group's journey."""

from collections.abc import Iterator

import numpy as np

from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.rail.kernel.passenger_records import MOST_RIDES, GroupState
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.timetable import RailSettings
from emurail.laws.rail.operations.punctuality import delay_cell, time_cell
from emurail.world.clock import MINUTE

COUNTS = ("passengers", "delivered", "stranded", "left_behind", "missed_connections")
PASSENGER_METRICS = (*COUNTS, "passenger_delay")
COLUMNS = (
    *("group", "origin", "destination", "count", "start", "planned_arrival", "arrival", "delay"),
    *("status", "trains", "changed_at", "left_behind", "missed_connections"),
)
STATUSES = ("waiting", "riding", "delivered", "stranded", "no service")  # By `GroupState`.


def delays_of(groups: Records, stranded: int, tick: int) -> Integers:
    """The ticks by which each group is late: on arrival, as a stranded one counts, or so far."""
    states = groups["state"]
    late = np.maximum(0, np.where(states <= GroupState.RIDING.value, tick, groups["ready"]) - groups["planned"])
    return np.where(states == GroupState.UNSERVED.value, 0, late + stranded * (states == GroupState.STRANDED.value))


def passenger_metrics(settings: RailSettings, tally: Record, groups: Records, tick: int) -> dict[str, float]:
    """The `PASSENGER_METRICS` of one world. The delay is in minutes with a clock, and else in ticks."""
    used = groups[: tally["groups"]]
    travelling = used[used["state"] <= GroupState.RIDING.value]
    delay = int(tally["delay"]) + int(delays_of(travelling, 0, tick) @ travelling["count"])
    unit = MINUTE / settings.tick_seconds if settings.tick_seconds else 1
    return {**{name: int(tally[name]) for name in COUNTS}, "passenger_delay": delay / unit}


def journey_rows(railway: Railway, passengers: Passengers) -> Iterator[dict[str, object]]:
    """Yield a row with the `COLUMNS` for each group, or for each part of one that has split."""
    world, groups = railway.world, passengers.kept_groups()
    ends = np.where(groups["state"] == GroupState.DELIVERED.value, groups["ready"], NOWHERE)
    order = np.lexsort((groups["ready"], ends == NOWHERE, groups["number"]))
    groups, ends = groups[order], ends[order]
    delays = delays_of(groups, railway.settings.stranded_ticks, world.tick)
    stations = [station.title for station in passengers.station_parts]
    labels = [world.parts.reference(train) for train in railway.fleet]
    # The last item of each is for NOWHERE, which stands for a train that an edit has removed.
    trains = [*(labels[handle] for handle in passengers.stop_times["train"].tolist()), "?"]
    places = [*(stations[index] for index in passengers.stop_times["station"].tolist()), "?"]
    times = {tick: time_cell(world.clock, tick) for tick in {*ends.tolist(), *groups["start"].tolist()}}
    times |= {tick: time_cell(world.clock, tick) for tick in set(groups["planned"].tolist())}
    fields = "number", "origin", "destination", "count", "start", "planned", "state", "stop", "rides", "ride_count"
    columns = [groups[name].tolist() for name in (*fields, "is_left_behind", "missed")]
    for *facts, end, delay in zip(*columns, ends.tolist(), delays.tolist(), strict=True):
        number, origin, destination, count, start, planned, state, stop, rides, ridden, is_left_behind, missed = facts
        exits = rides[:ridden]
        taken = [trains[each] for each in (*exits, *([stop] if state == GroupState.RIDING else []))]
        changes = [places[each] for each in (exits[:-1] if state == GroupState.DELIVERED else exits)]
        for names in (taken, changes) if ridden > MOST_RIDES else ():
            names.insert(MOST_RIDES - 1, "...")
        row = (
            *(number, stations[origin], stations[destination], count, times[start], times[planned], times[end]),
            "" if state == GroupState.UNSERVED else delay_cell(world.clock, delay),
            *(STATUSES[state], "; ".join(taken), "; ".join(changes), "yes" if is_left_behind else "no", missed),
        )
        yield dict(zip(COLUMNS, row, strict=True))
