"""The connections that will be missed unless a train waits, as people and element controllers are given them."""

from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import Records
from emurail.laws.rail.kernel.connections import list_risks_at
from emurail.laws.rail.kernel.passenger_records import RISK, Decision
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.world.clock import MINUTE

NOTICE, NOTICE_TICKS = 30 * MINUTE, 60  # How long before its train's departure one is listed: with a clock, or without.
DECISIONS = {"keep": Decision.KEEP, "waive": Decision.WAIVE}  # By the verb that makes each.
VERB_OF = {decision.value: verb for verb, decision in DECISIONS.items()}


class Connection(NamedTuple):
    """An endangered connection. Times are ticks."""

    train: Train
    station: Station
    feeder: Train | None  # None if a save does not say where those who are changing came from.
    stop: int  # The train's stop time.
    changing: int  # How many passengers.
    lost: int  # By all of those together, if the train does not wait.
    departure: int  # When the train could leave,
    ready: int  # when they can be at the train,
    latest: int  # and when it stops waiting for them.
    boarding: int  # For how long they then board.
    decision: str  # A verb of `DECISIONS`, or empty.

    @property
    def must_wait(self) -> int:
        return self.ready - self.departure

    @property
    def may_wait(self) -> int:
        return max(0, self.latest - self.departure)

    @property
    def can_be_kept(self) -> bool:
        return self.ready <= self.latest


def _connections(railway: Railway, passengers: Passengers, risks: Records) -> list[Connection]:
    fields = ["train", "station", "feeder", "decision", "stop", "passengers", "lost"]
    fields += ["departure", "ready", "latest", "boarding"]
    found = []
    for train, station, feeder, decision, *numbers in risks[fields].tolist():
        source = None if feeder == NOWHERE else railway.fleet[feeder]
        parts = railway.fleet[train], passengers.station_parts[station], source
        found.append(Connection._make([*parts, *numbers, VERB_OF.get(decision, "")]))
    return found


def has_connections(railway: Railway) -> bool:
    """Whether a world has any `CONNECTION`."""
    return bool(railway.passengers and railway.passengers.timetable.rules)


def endangered(railway: Railway) -> list[Connection]:
    """The endangered connections to the trains that are soon to leave, the most urgent first."""
    passengers, world = railway.passengers, railway.world
    if not (passengers and has_connections(railway)):
        return []

    def find() -> list[Connection]:
        risks = passengers.risks(world.tick + (world.clock.ticks_in(NOTICE) if world.clock else NOTICE_TICKS))
        return _connections(railway, passengers, risks[np.argsort(risks["departure"], kind="stable")])

    return world.recall("endangered", find)


def endangered_for(train: Train) -> list[Connection]:
    """Those of the `endangered` connections for which one train would have to wait."""
    return [each for each in endangered(train.railway) if each.train is train]


def endangered_at(railway: Railway, passengers: Passengers, stop: int) -> list[Connection]:
    """The endangered connections to one stop time."""
    own = passengers.stop_times[stop]
    risks = np.zeros(own["end_connection"] - own["first_connection"] + 1, RISK)
    return _connections(railway, passengers, risks[: list_risks_at(passengers.view(), stop, risks)])


def stops_with_connections(train: Train, passengers: Passengers) -> list[int]:
    """The stop times still to come on a train's journey at which it may wait for a feeder."""
    load = passengers.loads[train.handle]
    return [stop for stop in range(load["stop"], load["target"]) if passengers.stop_times["wait"][stop]]


def stop_to_decide(train: Train, passengers: Passengers) -> int | None:
    """The stop time that a decision is about if no station is named, or None if the train has no connections left.

    It is the first at which passengers would miss the train, else the first endangered one, else the next.
    """
    risks = sorted(endangered_for(train), key=lambda each: (not each.changing, each.stop))
    return risks[0].stop if risks else next(iter(stops_with_connections(train, passengers)), None)
