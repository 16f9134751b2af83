"""Finding the trains that stand for their passengers: while those alight and board, or for a connection."""

from typing import NamedTuple

from emurail.laws.arrays import Flags, Integers, Record
from emurail.laws.rail.kernel.passenger_records import MICROTICKS, MOST_RIDES, Decision, boarded_by
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.model.line_railway import LineTrain
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.endangered_connections import Connection, endangered_at


class PassengerWait(NamedTuple):
    """Why a train stands for its passengers."""

    is_boarding: bool  # Otherwise it waits for a connection.
    connection: Connection | None = None  # None once it is no longer endangered.
    feeder: Train | None = None
    is_kept: bool = False  # By a decision, and not by its controller's choice.


def _due_tick(train: Train, stop: Record) -> int:
    """The first tick in which a train at a stop time would move on, if it had no passengers."""
    railway, leg = train.railway, stop["leg"]
    if leg == NOWHERE:
        before = train.formed_by if isinstance(train, LineTrain) and train.is_on_map else None
        turned_round = train["entered"] + railway.legs["dwell"].item(before["last_leg"]) if before else 0
        return int(max(train["departure"], turned_round)) + 1
    dwell, departure = railway.legs["dwell"].item(leg), railway.legs["departure"].item(leg)
    if railway.is_described:
        return int(max(train["entered"] + dwell, departure)) + 1
    return int(max(railway.world.tick + 1 - train["waited"] + max(1, dwell), departure))


def _last_feeder(railway: Railway, passengers: Passengers, load: Record) -> Train | None:
    """The train from which passengers are changing to this one at the last moment, or have done so in this tick."""
    station = passengers.stations[passengers.stop_times["station"][load["stop"]]]
    coming = (index for index in passengers.queue(station) if passengers.groups["stop"][index] == load["stop"])
    groups = passengers.groups[[*passengers.queue(load), *coming]]
    for group in groups[(groups["ready"] >= railway.world.tick) & (groups["ride_count"] > 0)]:
        if (ride := group["rides"][min(group["ride_count"], MOST_RIDES) - 1]) != NOWHERE:
            return railway.fleet[int(passengers.stop_times["train"][ride])]
    return None


def _connection_wait(train: Train, passengers: Passengers, load: Record, due: int) -> PassengerWait | None:
    railway = train.railway
    decision = load["decision"] if load["decided_stop"] == load["stop"] else Decision.NONE
    is_kept = bool(decision == Decision.KEEP and train["held_until"] > railway.world.tick)
    has_choice = train.control and not (train in railway.orders or railway.driver(train) or decision == Decision.WAIVE)
    could_have_left = railway.world.tick >= max(due, train["held_until"]) and train.wanted is None
    if not (is_kept or (has_choice and could_have_left)):
        return None
    risks = endangered_at(railway, passengers, int(load["stop"]))
    if not is_kept:
        risks = [each for each in risks if each.can_be_kept and (each.changing or not railway.held_for(train))]
    if risk := max(risks, key=lambda each: (each.changing > 0, each.ready), default=None):
        return PassengerWait(False, risk, risk.feeder, is_kept)
    feeder = _last_feeder(railway, passengers, load)
    return PassengerWait(False, None, feeder, is_kept) if feeder or is_kept else None


def passenger_wait(train: Train, tick: int) -> PassengerWait | None:
    """Why a train stands past its time for its passengers in this tick or a later one, or else None."""
    railway, passengers = train.railway, train.railway.passengers
    if not passengers or train["state"] in (TrainState.MOVING, TrainState.DONE) or train["awaits_train"]:
        return None
    load = passengers.loads[train.handle]
    if not load["is_open"] and train.is_on_map:
        return None
    stop = passengers.stop_times[load["stop"]]
    boarded = boarded_by(int(load["busy_until"]))
    may_wait = stop["wait"] and railway.world.tick <= stop["departure"] + stop["wait"]
    if not (may_wait or boarded >= tick) or tick < (due := _due_tick(train, stop)):
        return None
    wait = _connection_wait(train, passengers, load, due) if may_wait else None
    # While passengers board, a controller has nothing to choose.
    is_boarding = boarded >= tick and not (wait and wait.is_kept and wait.connection)
    return PassengerWait(True) if is_boarding else wait


def present_wait(train: Train) -> PassengerWait | None:
    """Why a train stands for its passengers now, or will once its own time has come; or else None."""
    last_held = max(train.railway.world.tick + 1, train["held_until"] - 1)
    return None if train["broken_until"] else passenger_wait(train, last_held)


def held_for_passengers(railway: Railway, passengers: Passengers, handles: Integers) -> Flags:
    """For each of some trains, whether the kernel has held it past its time for its passengers in this tick."""
    tick = railway.world.tick
    is_boarding = passengers.loads["busy_until"][handles] >= tick * MICROTICKS - MICROTICKS // 2
    flags: Flags = is_boarding | (passengers.loads["decision"][handles] == Decision.KEEP.value)
    for index in flags.nonzero()[0].tolist():
        flags[index] = passenger_wait(railway.fleet[handles.item(index)], tick) is not None
    return flags


def excused_until(train: Train) -> int:
    """The last tick up to which a train at a stop may stand for its passengers. It is 0 for one that is at none."""
    passengers = train.railway.passengers
    if not (passengers and (load := passengers.loads[train.handle])["is_open"]):
        return 0
    stop = passengers.stop_times[load["stop"]]
    return int(max(boarded_by(int(load["busy_until"])), stop["departure"] + stop["wait"] if stop["wait"] else 0))
