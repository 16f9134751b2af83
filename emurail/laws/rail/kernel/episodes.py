"""Whole episodes of many railways at once, without a scheduler."""

from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import Flags, Floats, Integers, Outcomes, Record, Records, record_of
from emurail.laws.compiling import lean
from emurail.laws.rail.kernel.breakdowns import break_train, downtime, draw_breakdown, repair_if_due, repair_train
from emurail.laws.rail.kernel.jams import mark_jams
from emurail.laws.rail.kernel.movement import is_on_map, move_trains
from emurail.laws.rail.kernel.records import REVERSE, Move, TrainState
from emurail.laws.rail.kernel.reversing import can_reverse, reverse_train
from emurail.laws.rail.kernel.rewards import closing_reward

JAM_SEARCH = 8  # Ticks between two.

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


# What Flatland's interface tells of a train after every step. It is `deciding` if its next move says where it goes.
REPORT = record_of(handle=np.int64, state=np.int64, speed=np.int64, downtime=np.int64, deciding=np.bool_)


BY_WORLD = ("episodes", "trains", "calls", "resources")


class Railways(NamedTuple):
    """The state of a batch. The arrays in `BY_WORLD` change; the others are by map. All are padded to the largest."""

    episodes: Records
    trains: Records
    calls: Records
    resources: Records
    legs: Records
    places: Records
    distances: Integers
    factors: Records
    signalling: Records
    laws: Records  # Of breakdowns.
    incidents: Records
    train_ids: Integers


@lean
def step_worlds(railways: Railways, moves: Integers, outcomes: Outcomes, lists: Integers, first: int, end: int) -> None:
    """One tick of each of a range of worlds. One whose episode has ended stays as it is."""
    for world in range(first, end):
        episode = railways.episodes[world]
        trains, on = railways.trains[world, : episode.trains], episode.map
        if _has_ended(episode):
            for train in trains:
                train.reward = 0
            _tell(trains, True, outcomes.rewards[world], outcomes.terminated[world], outcomes.truncated[world])
            outcomes.ended[world] = True
            continue
        episode.tick += 1
        _befall(episode, trains, railways.incidents[on], railways.train_ids[on], railways.laws[on, 0])
        for handle in range(len(trains)):
            repair_if_due(trains, handle, episode.tick)
            trains[handle].move = moves[world, handle]
        legs, calls, factors = railways.legs[on], railways.calls[world], railways.factors[on]
        places, resources, signalling = railways.places[on], railways.resources[world], railways.signalling[on]
        for train in trains:
            if train.move == REVERSE:
                _reverse_if_able(train, places, episode.tick, signalling[0].reversing)
        episode.arrived += move_trains(trains, legs, calls, places, resources, factors, signalling, episode.tick, lists)
        # Under the interlock even a vain claim locks a section, and a train that can reverse is never jammed.
        if episode.tick % JAM_SEARCH == 0 and not (signalling[0].interlock or signalling[0].reversing):
            mark_jams(trains, places, resources)

        ended = outcomes.ended[world] = _has_ended(episode)
        for train in trains[: len(trains) * ended]:
            closing = closing_reward(train, legs, calls, railways.distances[on], factors[0], episode.tick)
            train.reward += closing
            train.score += closing
        _tell(trains, ended, outcomes.rewards[world], outcomes.terminated[world], outcomes.truncated[world])


@lean
def _reverse_if_able(train: Record, places: Records, tick: int, duration: int) -> None:
    train.move = Move.STOP
    if duration and can_reverse(train, places, tick):
        reverse_train(train, places, tick, duration)


@lean
def _has_ended(episode: Record) -> bool:
    return bool(episode.tick and (episode.arrived == episode.trains or episode.tick >= episode.limit))


@lean
def _tell(trains: Records, ended: bool, rewards: Floats, terminated: Flags, truncated: Flags) -> None:
    for handle in range(len(trains)):
        has_arrived = trains[handle].state == TrainState.DONE
        rewards[handle], terminated[handle] = trains[handle].reward, has_arrived
        truncated[handle] = ended & (not has_arrived)
    for absent in range(len(trains), len(rewards)):
        rewards[absent], terminated[absent], truncated[absent] = 0, True, False


@lean
def _befall(episode: Record, trains: Records, incidents: Records, train_ids: Integers, law: Record) -> None:
    """Scheduled breakdowns and repairs, then random breakdowns, as the scheduler has them."""
    tick, luck = episode.tick, episode.luck
    while incidents[episode.incident].tick <= tick:
        incident = incidents[episode.incident]
        if incident.duration:
            break_train(trains, incident.handle, tick, incident.duration)
        else:
            repair_train(trains, incident.handle)
        episode.incident += 1
    for handle in range(len(trains) if law.odds else 0):
        duration = draw_breakdown(luck, train_ids[handle], tick, law)
        if duration:
            break_train(trains, handle, tick, duration)


@lean
def report_changes(trains: Records, tick: int, known: Records, changes: Records) -> int:
    """Bring a `REPORT` of each train up to date. Copies those that change into `changes`, and returns how many."""
    count = 0
    for handle in range(len(trains)):
        train, report = trains[handle], known[handle]
        at_exit = is_on_map(train) and train.progress + train.top_speed >= train.unit
        now = (train.state, train.speed, downtime(train, tick), at_exit or train.state == TrainState.READY_TO_DEPART)
        if report.handle != handle or now != (report.state, report.speed, report.downtime, report.deciding):
            report.handle, (report.state, report.speed, report.downtime, report.deciding) = handle, now
            changes[count] = report
            count += 1
    return count
