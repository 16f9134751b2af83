"""How well a railway has done."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from emurail.laws.arrays import NEVER
from emurail.laws.rail import boards
from emurail.laws.rail.deadlocks import deadlocked
from emurail.laws.rail.kernel import rewards
from emurail.laws.rail.kernel.records import TrainState
from emurail.laws.rail.parts import Train
from emurail.laws.rail.railway import Railway
from emurail.laws.rail.timetable import limit_for


def horizon(railway: Railway) -> int:
    """The tick up to which a train that has not arrived is charged, however early the run ends."""
    world = railway.world
    if world.last_tick is not None:
        return max(world.tick, world.last_tick)
    if railway.settings.repeat or railway.arrived == len(railway.fleet):
        return max(world.tick, 1)
    deadlines = railway.legs["deadline"][railway.trains["last_leg"]]
    due = max(deadlines[deadlines != NEVER].max(initial=0), railway.trains["departure"].max(initial=0))
    return max(world.tick, int(due) + limit_for(railway.track.sheet.shape))


def closing_rewards(railway: Railway) -> NDArray[np.float64]:
    """What each train that has not arrived gets if the run ends now."""
    if railway.settings.repeat:  # A journey is always under way or to come, so only its delay so far is a fault.
        is_unfinished = railway.trains["state"] != TrainState.DONE.value
        return np.array(-np.array(boards.delays(railway), np.int64) * is_unfinished, np.float64)
    arrays = (railway.trains, railway.legs, railway.calls, railway.distances, railway.factors)
    return rewards.closing_rewards(*arrays, horizon(railway))


def cancellation_reward(train: Train) -> float:
    """What a train that is off the map gets if its journey is not made."""
    railway = train.railway
    arrays = (railway.legs, railway.calls, railway.distances, railway.factors[0])
    return rewards.closing_reward(train.record, *arrays, railway.world.tick)


def metrics(railway: Railway) -> dict[str, float]:
    trains, end = railway.trains, horizon(railway)
    found: dict[str, float] = {
        "trains": len(trains),
        "arrived": sum(train.journeys for train in railway.fleet),
        "on_time": sum(train.on_time for train in railway.fleet),
        "deadlocked": len(deadlocked(railway)),
    }
    if not railway.settings.repeat:
        costs = np.where(trains["state"] == TrainState.DONE.value, trains["entered"], end)
        found |= {"sum_of_costs": int(costs.sum()), "makespan": int(costs.max(initial=0))}
    found["normalized_reward"] = rewards.normalized_reward(trains["score"] + closing_rewards(railway), end)
    return found | (_fleet_metrics(railway) if railway.settings.fleet_score else {})


def fleet_score(railway: Railway, own: Iterable[Train] = ()) -> int:
    """The port's score, for a dispatcher with these trains."""
    shared = sum(1000 * train.on_time + 10 * train.journeys for train in railway.fleet)
    return shared + sum(train.on_time for train in own)


def _fleet_metrics(railway: Railway) -> dict[str, float]:
    seats = {
        f"score_{railway.world.parts.reference(desk)}": fleet_score(railway, desk.trains) for desk in railway.desks
    }
    return {"score": fleet_score(railway, () if seats else railway.fleet), **seats}
