"""Whole episodes of many railways at once, without a scheduler."""

from typing import NamedTuple

import numpy as np

from emurail.laws.compiling import lean
from emurail.laws.rail.kernel.breakdowns import break_train, downtime, draw_breakdown, repair_if_due, repair_train
from emurail.laws.rail.kernel.movement import is_on_map, move_trains
from emurail.laws.rail.kernel.records import Flags, Floats, Integers, Record, Records, TrainState, record_of
from emurail.laws.rail.kernel.rewards import closing_reward

REPORT_ROWS = 5

# The episode under way in one world.
EPISODE = record_of(
    tick=np.int64,  # The last that has passed.
    limit=np.int64,
    luck=np.int64,
    map=np.int32,
    trains=np.int32,  # How many it has.
    arrived=np.int32,
    incident=np.int32,  # The next to come.
)

# A breakdown that is scheduled; without a duration, a repair. Each map's list ends with one that is never due.
INCIDENT = record_of(tick=np.int64, duration=np.int64, handle=np.int32)


class Railways(NamedTuple):
    """The state of a batch. The first four arrays are by world, the others by map. All are padded to the largest."""

    episodes: Records
    trains: Records
    calls: Records
    resources: Records
    legs: Records
    places: Records
    distances: Integers
    factors: Records
    laws: Records  # Of breakdowns.
    incidents: Records
    train_ids: Integers


class Outcomes(NamedTuple):
    """Of the last tick, by world and train."""

    rewards: Floats
    terminated: Flags
    truncated: Flags
    ended: Flags  # By world alone.


@lean
def step_worlds(railways: Railways, moves: Integers, outcomes: Outcomes, first: int, end: int) -> None:
    """One tick of each of a range of worlds."""
    for world in range(first, end):
        episode = railways.episodes[world]
        episode.tick += 1
        trains, on = railways.trains[world, : episode.trains], episode.map
        _befall(episode, trains, railways.incidents[on], railways.train_ids[on], railways.laws[on, 0])
        for handle in range(len(trains)):
            trains[handle].move = moves[world, handle]
        legs, calls, factors = railways.legs[on], railways.calls[world], railways.factors[on]
        places, resources = railways.places[on], railways.resources[world]
        episode.arrived += move_trains(trains, legs, calls, places, resources, factors, episode.tick)

        ended = outcomes.ended[world] = episode.arrived == episode.trains or episode.tick >= episode.limit
        for handle in range(len(trains)):
            train = trains[handle]
            if ended:
                closing = closing_reward(train, legs, calls, railways.distances[on], factors[0], episode.tick)
                train.reward += closing
                train.score += closing
            outcomes.rewards[world, handle] = train.reward
            outcomes.terminated[world, handle] = train.state == TrainState.DONE
            outcomes.truncated[world, handle] = ended and train.state != TrainState.DONE
        for absent in range(len(trains), moves.shape[1]):
            outcomes.rewards[world, absent] = 0
            outcomes.terminated[world, absent], outcomes.truncated[world, absent] = True, False


@lean
def _befall(episode: Record, trains: Records, incidents: Records, train_ids: Integers, law: Record) -> None:
    """Repairs, then scheduled breakdowns, then random ones, as the scheduler has them."""
    tick, luck = episode.tick, episode.luck
    while incidents[episode.incident].tick <= tick:
        incident = incidents[episode.incident]
        if incident.duration:
            break_train(trains, incident.handle, tick, incident.duration)
        else:
            repair_train(trains, incident.handle)
        episode.incident += 1
    for handle in range(len(trains)):
        repair_if_due(trains, handle, tick)
        duration = draw_breakdown(luck, train_ids[handle], tick, law) if law.odds else 0
        if duration:
            break_train(trains, handle, tick, duration)


@lean
def report_trains(trains: Records, tick: int, out: Integers) -> None:
    """A row each of states, places, speeds, downtimes, and whether the next move decides where a train goes."""
    for handle in range(len(trains)):
        train = trains[handle]
        at_exit = is_on_map(train) and train.progress + train.top_speed >= train.unit
        out[0, handle], out[1, handle], out[2, handle] = train.state, train.place, train.speed
        out[3, handle], out[4, handle] = downtime(train, tick), at_exit or train.state == TrainState.READY_TO_DEPART
