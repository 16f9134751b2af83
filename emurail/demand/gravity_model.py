"""A gravity model: flows of passengers estimated from the timetable alone, for a railway without measured demand.

The flow between two stations is proportional to the calls at each, falls with the journey time, and follows `PROFILE`
through the day. It runs only while the timetable has a journey for it.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from emurail.demand.world_files import ImportedDemand, passenger_railway, stations_of
from emurail.errors import EmurailError
from emurail.laws.arrays import NEVER, Integers
from emurail.laws.rail.kernel.passenger_records import DEMAND
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.passengers import Passengers
from emurail.world.clock import HOUR, MINUTE
from emurail.world.world import World

# When each period of the day begins, and how many passengers come in an hour of it, relative to midday.
PROFILE = ((0, 0.4), (7 * HOUR, 2.5), (9 * HOUR + 30 * MINUTE, 1.0), (16 * HOUR, 2.5), (19 * HOUR, 0.5))
LONGEST_WAIT = 30 * MINUTE  # A flow begins at most so long before its first train.
MOST_ROWS = 30_000
MODELLED = (
    "The demand is modelled, not measured: the flow between two stations grows with the trains that call at each, "
    "and falls with the journey time. Do not take it for real ridership."
)
FLOW = np.dtype(
    [(name, np.int64) for name in ("period", "origin", "destination", "first", "last")]
    + [("journey", np.float64), ("weight", np.float64)]
)


def model_demand(world: World, total: int) -> ImportedDemand:
    """Flows for about `total` passengers. The world must not repeat, and is of no use for a run afterwards."""
    railway, stations = passenger_railway(world), stations_of(world)
    passengers = Passengers(railway, stations, np.zeros(0, DEMAND), [], range(len(stations)))
    railway.carry(passengers)
    passengers.prepare()
    flows = np.concatenate([_flows_to(destination, passengers, world) for destination in range(len(stations))])
    if not len(flows):
        raise EmurailError("no train of this world takes passengers from one station to another")
    flows = flows[np.lexsort((flows["destination"], flows["origin"], flows["period"]))]
    called_at = passengers.stop_times["station"]
    calls = np.bincount(called_at[called_at != NOWHERE], minlength=len(stations))
    weights = flows["weight"] * calls[flows["origin"]] * calls[flows["destination"]]
    weights *= np.exp(-flows["journey"] / max(1.0, flows["journey"].mean()))
    counts = _pooled(weights * (total / weights.sum()))
    counts = np.where(flows["first"] == flows["last"], counts.round(), counts.round(2))
    columns = (flows[name][counts > 0].tolist() for name in ("origin", "destination", "first", "last"))
    return ImportedDemand([*zip(*columns, counts[counts > 0].tolist(), strict=True)], MODELLED, [MODELLED])


def _journeys_to(destination: int, passengers: Passengers, limit: int) -> tuple[Integers, Integers, Integers]:
    """The origin, departure and arrival of each journey that no later one equals, by origin and then by time."""
    stops, journeys = passengers.stop_times, passengers.journeys[passengers.stations["row"][destination]]
    best = journeys["best"][passengers.departures]
    origins, departures = stops["station"][passengers.departures], stops["departure"][passengers.departures]
    arrivals = np.where(best == NOWHERE, NEVER, stops["arrival"][journeys["end"][best]])
    is_latest = (np.diff(origins, append=NOWHERE) != 0) | (np.diff(arrivals, append=NEVER) > 0)
    kept = is_latest & (arrivals < limit) & (origins != destination)
    return origins[kept].astype(np.int64), departures[kept], arrivals[kept]


def _flows_to(destination: int, passengers: Passengers, world: World) -> NDArray[np.void]:
    """The `FLOW` from each station in each period that has a journey. Its weight is that of its times alone."""
    origins, departures, arrivals = _journeys_to(destination, passengers, world.limit or NEVER)
    if not len(origins):
        return np.zeros(0, FLOW)
    clock, end = world.clock, int(departures.max()) + 1
    served, numbers = np.unique(origins, return_counts=True)
    journey = np.bincount(origins, arrivals - departures)[served] / numbers
    starts = [min(end, max(0, clock.ticks_in(start - clock.start))) for start, _ in PROFILE] if clock else [0]
    wait, margin = (clock.ticks_in(LONGEST_WAIT), clock.ticks_in(MINUTE)) if clock else (end, 1)
    keys, found = origins * end + departures, []
    for period, (start, stop) in enumerate(pairwise([*starts, end])):
        low, high = (np.searchsorted(keys, served * end + tick) for tick in (start, min(end, stop + wait)))
        is_served = (low < high) & (start < stop)
        flows = np.zeros(is_served.sum(), FLOW)
        flows["period"], flows["destination"] = period, destination
        flows["origin"], flows["journey"] = served[is_served], journey[is_served]
        flows["first"] = np.maximum(start, departures[low[is_served]] - wait)
        flows["last"] = np.clip(departures[high[is_served] - 1] - margin, flows["first"], stop)
        flows["weight"] = PROFILE[period][1] * np.maximum(1, flows["last"] - flows["first"]) if clock else 1
        found.append(flows)
    return np.concatenate(found)


def _pooled(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """The counts with the small ones pooled, so that at most `MOST_ROWS` are above 0, and none is below 1.

    This is systematic sampling: it keeps the sum of any run of rows, such as those of one origin in one period.
    """
    least = 1.0
    while np.minimum(counts / least, 1).sum() > MOST_ROWS - 1:
        least = float(np.ceil(least * 1.1))
    is_small = counts < least
    sampled = np.diff(np.round(np.cumsum(counts * is_small) / least), prepend=0) * least
    return np.where(is_small, sampled, counts)
