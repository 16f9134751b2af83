"""Whole episodes of many railways at once, without a scheduler: their steps, their ends and their metrics."""

import numpy as np

from emurail.laws.arrays import Flags, Floats, Integers, Outcomes, Record, Records, record_of
from emurail.laws.jit import lean, prefetch
from emurail.laws.rail.kernel.array_bundles import (
    Railways,
    RailwayView,
    Workspace,
    has_passengers,
    passenger_view_of,
    view_of,
)
from emurail.laws.rail.kernel.deadlocks import find_deadlocks
from emurail.laws.rail.kernel.faults import downtime
from emurail.laws.rail.kernel.idle_shortcut import coast, list_due_and_coasting, mark_done, wake_broken_trains
from emurail.laws.rail.kernel.jam_shortcut import mark_jams
from emurail.laws.rail.kernel.passenger_delay import charge_travellers
from emurail.laws.rail.kernel.records import TrainState, at, viewpoint
from emurail.laws.rail.kernel.rewards import closing_reward, normalized_reward
from emurail.laws.rail.kernel.tick import finish_tick, start_tick
from emurail.laws.rail.kernel.train_status import Status, needs_action, update_status

JAM_SEARCH = 8  # Ticks between two searches for jammed trains.

# What Flatland's interface tells of a train after every step. It is `deciding` if its next move says where it goes.
REPORT = record_of(handle=np.int64, state=np.int64, speed=np.int64, downtime=np.int64, deciding=np.bool_)

METRICS = ("trains", "arrived", "on_time", "deadlocked", "sum_of_costs", "makespan", "normalized_reward")


@lean
def step_worlds(
    railways: Railways, moves: Integers, outcomes: Outcomes, status: Status, workspace: Workspace, first: int, end: int
) -> None:
    """Run one tick of each of a range of worlds. One whose episode has ended stays as it is."""
    for world in range(first, end):
        view = view_of(railways, world)
        episode, trains, everyone = view.episodes[0], view.trains, workspace.every_handle[: len(view.trains)]
        rewards, terminated, truncated = outcomes.rewards[world], outcomes.terminated[world], outcomes.truncated[world]
        if _has_ended(episode):
            for train in trains:
                train.reward = 0
        else:
            handles = workspace.handles[: _begin_tick(railways, world, moves[world], status, workspace)]
            finish_tick(railways, world, handles, workspace)
            # Under the interlock even a refused claim locks a section, and a train that can reverse is never jammed.
            rules = view.rules[0]
            is_plain = not (rules.interlock or rules.reversing or rules.is_routed or len(view.bodies))
            if episode.tick % JAM_SEARCH == 0 and is_plain:
                mark_jams(trains, handles, view.places, view.resources)
            if len(status.late):
                update_status(railways, world, handles, status)
            if not _has_ended(episode):
                outcomes.ended[world] = False
                if len(status.late):
                    mark_done(status.idle_until[world, : len(trains)], terminated)
                _write_outcomes(trains, handles, False, rewards, terminated, truncated)
                continue
            for train in trains:
                closing = closing_reward(train, view.legs, view.calls, view.distances, view.rules[0], episode.tick)
                train.reward += closing
                train.score += closing
            if has_passengers(railways, world):
                charge_travellers(passenger_view_of(railways, world), trains, episode.tick)
        outcomes.ended[world] = True
        _write_outcomes(trains, everyone, True, rewards, terminated, truncated)


@lean
def _begin_tick(railways: Railways, world: int, moves: Integers, status: Status, workspace: Workspace) -> int:
    """Start a world's tick. Lists the trains that are not idle in `workspace.handles`, and returns how many."""
    has_broken, view = start_tick(railways, world), view_of(railways, world)
    trains, due, coasting = view.trains, workspace.handles, workspace.lists[0]
    if len(status.late):
        idle, waking = status.idle_until[world, : len(trains)], status.waking_moves[world]
        if has_broken:
            wake_broken_trains(trains, idle)
        count, coasting_count = list_due_and_coasting(idle, waking, moves, view.episodes[0].tick, due, coasting)
        coast(trains, coasting[:coasting_count], status.action_required[world])
    else:
        count = len(trains)
        for handle in range(count):
            due[handle] = handle
    for handle in due[:count]:
        trains[handle].move = moves[handle]
    if not view.rules[0].is_described:
        _prefetch_surroundings(view, due[:count])
    return count


@lean
def _prefetch_surroundings(view: RailwayView, handles: Integers) -> None:
    """Start to load what the tick will read of the track and the timetable, so that the waits for memory overlap."""
    for handle in handles:
        train = view.trains[handle]
        prefetch(at(view.places, viewpoint(train)))
        prefetch(at(view.resources, max(0, train.held)))
        prefetch(at(view.legs, train.last_leg))
    for handle in handles:
        train = view.trains[handle]
        ahead = max(0, at(view.places, viewpoint(train)).forward)
        prefetch(at(view.places, ahead))
        prefetch(at(view.resources, ahead // 4))  # Its cell, which has four places.
        prefetch(at(view.calls, at(view.legs, train.last_leg).first_call))


@lean
def _has_ended(episode: Record) -> bool:
    return bool(episode.tick and (episode.arrived == episode.trains or episode.tick >= episode.limit))


@lean
def _write_outcomes(
    trains: Records, handles: Integers, ended: bool, rewards: Floats, terminated: Flags, truncated: Flags
) -> None:
    """Write the rewards and end flags of the trains `handles`. Others get no reward, and padding counts as done."""
    rewards[:], truncated[:], terminated[len(trains) :] = 0, False, True
    for handle in handles:
        has_arrived = trains[handle].state == TrainState.DONE
        rewards[handle], terminated[handle] = trains[handle].reward, has_arrived
        truncated[handle] = ended & (not has_arrived)


@lean
def measure_episode(
    railways: Railways, world: int, waits: Records, sections: Integers, totals: Floats, horizon: int
) -> tuple[int, int, int, int, int, int, float]:
    """Compute the `METRICS` of one world.

    `totals` are the trains' final scores. A train that has not arrived counts as arriving at the tick `horizon`.
    """
    trains = view_of(railways, world).trains
    arrived = on_time = sum_of_costs = makespan = 0
    for train in trains:
        cost = train.entered if train.state == TrainState.DONE else horizon
        arrived, on_time = arrived + train.journeys, on_time + train.on_time
        sum_of_costs, makespan = sum_of_costs + cost, max(makespan, cost)
    deadlocked = find_deadlocks(railways, world, waits, sections)
    reward = normalized_reward(totals[: len(trains)], horizon)
    return len(trains), arrived, on_time, deadlocked, sum_of_costs, makespan, reward


@lean
def report_changes(trains: Records, tick: int, known: Records, changes: Records) -> int:
    """Bring a `REPORT` of each train up to date. Copies those that change into `changes`, and returns how many."""
    count = 0
    for handle in range(len(trains)):
        train, report = trains[handle], known[handle]
        now = (train.state, train.speed, downtime(train, tick), needs_action(train))
        if report.handle != handle or now != (report.state, report.speed, report.downtime, report.deciding):
            report.handle, (report.state, report.speed, report.downtime, report.deciding) = handle, now
            changes[count] = report
            count += 1
    return count
