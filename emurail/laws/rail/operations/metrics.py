"""A railway's metrics, and the rewards at the end of a run."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from emurail.laws.arrays import NEVER, Floats, Records
from emurail.laws.rail.display import train_tables
from emurail.laws.rail.kernel import rewards
from emurail.laws.rail.kernel.batch_episodes import METRICS, measure_episode
from emurail.laws.rail.kernel.passenger_delay import charge_travellers
from emurail.laws.rail.kernel.records import TRAIN, TrainState
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.timetable import RailSettings, limit_for
from emurail.laws.rail.operations.passenger_reports import passenger_metrics
from emurail.laws.rail.operations.punctuality import delay_metrics
from emurail.laws.rail.operations.wait_graph import scratch_with_holds

Seats = Mapping[str, Sequence[int]]  # The handles of the trains of each dispatcher's seat, by its label.


def horizon(railway: Railway) -> int:
    """The tick up to which a train that has not arrived is charged, however early the run ends."""
    world = railway.world
    if world.last_tick is not None:
        return max(world.tick, world.last_tick)
    if railway.settings.repeat or railway.is_described or railway.arrived == len(railway.fleet):
        return max(world.tick, 1)
    deadlines = railway.legs["deadline"][railway.trains["last_leg"]]
    due = max(deadlines[deadlines != NEVER].max(initial=0), railway.trains["departure"].max(initial=0))
    return max(world.tick, int(due) + limit_for(railway.track.sheet.shape))


def closing_rewards(railway: Railway) -> NDArray[np.float64]:
    """Each train's final reward if the run ended now."""
    rewards = _closing_journey_rewards(railway)
    if railway.passengers and railway.settings.passenger_delay:
        accounts = np.zeros(len(railway.trains), TRAIN)
        charge_travellers(railway.passengers.view(), accounts, railway.world.tick)
        rewards += accounts["reward"]
    return rewards


def _closing_journey_rewards(railway: Railway) -> NDArray[np.float64]:
    """The part of `closing_rewards` that is for the trains' own journeys. It is 0 for those that have arrived."""
    if railway.settings.repeat:  # A journey is always under way or to come, so only its delay so far is a fault.
        is_unfinished = railway.trains["state"] != TrainState.DONE.value
        return np.array(-np.array(train_tables.delays(railway), np.int64) * is_unfinished, np.float64)
    arrays = (railway.trains, railway.legs, railway.calls, railway.distances, railway.rules)
    return rewards.closing_rewards(*arrays, horizon(railway))


def cancellation_reward(train: Train) -> float:
    """What a train that is off the map gets if its journey is not made."""
    railway = train.railway
    arrays = (railway.legs, railway.calls, railway.distances, railway.rules[0])
    return rewards.closing_reward(
        train.record, *arrays, horizon(railway) if railway.is_described else railway.world.tick
    )


def metrics(railway: Railway) -> dict[str, float]:
    """A railway's metrics if the run ended now."""
    totals = railway.trains["score"] + closing_rewards(railway)
    values = measure_episode(railway.as_batch(), 0, *scratch_with_holds(railway), totals, horizon(railway))
    delays = delay_metrics(railway.settings, railway.trains, railway.legs, railway.distances, railway.world.tick)
    is_per_journey = railway.settings.repeat and not railway.is_described  # Then earlier journeys' delays are gone.
    found = named_metrics(values, railway.settings, railway.trains, seats_of(railway), totals)
    found |= {} if is_per_journey else delays
    if (passengers := railway.passengers) and passengers.has_demand:
        found |= passenger_metrics(railway.settings, passengers.tally, passengers.groups, railway.world.tick)
    return found


def named_metrics(
    values: Sequence[float], settings: RailSettings, trains: Records, seats: Seats, totals: Floats
) -> dict[str, float]:
    """Name the values of `measure_episode`, dropping those that do not apply and adding any others.

    `totals` are the trains' final scores.
    """
    found = dict(zip(METRICS, values, strict=True))
    if settings.is_routed:
        found["cost"] = 0 - float(totals.sum())
    if settings.repeat:
        del found["sum_of_costs"], found["makespan"]
    if settings.fleet_score:
        found["score"] = fleet_score(trains, [] if seats else range(len(trains)))
        found |= {f"score_{label}": fleet_score(trains, handles) for label, handles in seats.items()}
    return found


def seats_of(railway: Railway) -> Seats:
    """The trains of each dispatcher's seat."""
    return {railway.world.parts.reference(seat): [train.handle for train in seat.trains] for seat in railway.seats}


def fleet_score(trains: Records, own: Sequence[int]) -> int:
    """The score under `FLEET-SCORE`, for a dispatcher whose trains have the handles `own`."""
    on_time = trains["on_time"]
    return int(1000 * on_time.sum() + 10 * trains["journeys"].sum() + on_time[list(own)].sum())
