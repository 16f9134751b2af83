"""Punctuality: keeping the log of actual times and lost time, and the metrics, timetable and report made from it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from emurail.laws.arrays import Integers, Records
from emurail.laws.rail.display.announcer import TickEvent
from emurail.laws.rail.display.passenger_text import connection_name
from emurail.laws.rail.kernel.records import NOWHERE, TrainEvent, TrainState
from emurail.laws.rail.model.line_railway import LineTrain
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.timetable import RailSettings
from emurail.laws.rail.operations.lookahead import is_at_stop, look_ahead, stands_as_ordered
from emurail.laws.rail.operations.passenger_waits import held_for_passengers, passenger_wait
from emurail.laws.rail.operations.wait_graph import WaitGraph
from emurail.laws.text import listed, some
from emurail.world.clock import MINUTE, Clock, clock_text

COLUMNS = ("train", "station", "booked_arrival", "arrival", "booked_departure", "departure", "delay")
DELAY_METRICS = ("punctuality", "total_delay", "worst_delay")
MOST_DELAYS, MOST_CAUSES = 10, 3
FEW_TICKS = 6  # Starting again after a wait can lose so many, which no cause is given.


def note_times(railway: Railway, event: TickEvent) -> None:
    """Log a departure or a call."""
    log, train, tick = railway.log, event.train, railway.world.tick
    if event.kind == TrainEvent.CALLED:
        # On a drawn map a train may call at its stops in any order.
        for leg in range(train["leg"] if railway.is_described else train["first_leg"], train["last_leg"]):
            if log.stops[leg, 0] == NOWHERE and railway.distance(leg, event.place) == 0:
                log.stops[leg, 0] = train["entered"]
                break
    elif event.kind == TrainEvent.DEPARTED and not railway.is_described:
        log.starts[train.handle] = tick - 1
    elif event.kind == TrainEvent.LEFT and train["leg"] == train["first_leg"]:
        if log.starts[train.handle] == NOWHERE or not railway.is_described:  # It may have been sent back.
            log.starts[train.handle] = tick - event.value
    elif event.kind == TrainEvent.LEFT and log.stops[train["leg"] - 1, 0] != NOWHERE:
        log.stops[train["leg"] - 1, 1] = tick - event.value


def note_losses(railway: Railway) -> None:
    """Log a tick against its cause, for each train that should have been running at full speed in it and was not."""
    columns, tick = railway.columns, railway.world.tick
    due = np.flatnonzero((columns["departure"] < tick) & (columns["state"] != TrainState.DONE.value))
    is_held = columns["state"][due] != TrainState.MOVING.value
    held = columns["held"][due]
    speeds = 1 / np.maximum(1, np.maximum(railway.resources["slowness"][held], columns["slowness"][due]))
    if railway.is_described and len(railway.works):
        usual = np.minimum(columns["top_speed"][due], railway.network.blocks["limit"][columns["place"][due]])
        limits = railway.restrictions["limit"][held]
        speeds *= np.where(limits > 0, np.minimum(1, limits / usual), 1)
    is_slowed = np.floor(tick * speeds) == np.floor((tick - 1) * speeds)  # At a third of its speed, in 2 ticks of 3.
    is_dwelling = (columns["held_until"][due] > tick) & (railway.log.starts[due] != NOWHERE)
    if railway.passengers and len(dwelling := is_dwelling.nonzero()[0]):
        is_dwelling[dwelling] = ~held_for_passengers(railway, railway.passengers, due[dwelling])
    waits = WaitGraph(railway)
    for handle in due[(is_held | is_slowed) & ~is_dwelling].tolist():
        if cause := _cause(railway.fleet[handle], waits):
            railway.log.losses[handle][cause] += 1


def _cause(train: Train, waits: WaitGraph) -> str | None:
    """Why a train lost the last tick, as a phrase that follows its name. None if it was at a stop before its time."""
    railway, where = train.railway, train.railway.where(train.viewpoint)
    if train["broken_until"]:
        return f"was broken down {where}"
    if train["state"] == TrainState.MOVING:
        return f"was slowed {where}"
    if wait := passenger_wait(train, railway.world.tick):
        awaited = "passengers to alight and board" if wait.is_boarding else connection_name(wait.feeder)
        return f"waited {where} for {awaited}"
    if (
        isinstance(train, LineTrain)
        and train.formed_by
        and (train["awaits_train"] or train["held_until"] > railway.world.tick)
    ):
        return f"waited for its train from {train.formed_by.title}"
    if is_at_stop(train) and (train["has_called"] or railway.legs["departure"][train["leg"]] > railway.world.tick):
        return None
    if stands_as_ordered(train):
        return f"stood {where} as ordered"
    if (driver := railway.driver(train)) and train.wanted is None:
        return f"stood {where} with {driver.title} driving"
    if other := waits.awaited_by(train):
        return f"was in its own way {where}" if other is train and train.body else f"waited {where} for {other.title}"
    if look_ahead(train).closure is not None or (train.wanted is not None and railway.is_closed(train.wanted)):
        return f"waited {where} for closed track"
    return f"waited {where} for a clear line" if train.wanted is not None else f"was held {where} by its controller"


def _lateness(trains: Records, legs: Records, distances: Integers, tick: int) -> tuple[Integers, Integers]:
    """By handle: the ticks by which each train has arrived late or is overdue, and whether it has arrived."""
    targets, is_done = legs[trains["last_leg"]], trains["state"] == TrainState.DONE.value
    has_arrived = is_done & (distances[targets["goal"], trains["place"]] == 0)
    is_described = targets["distance"] > 0  # There, a trip can be cancelled as it passes its target.
    has_arrived &= ~is_described | (trains["leg"] == trains["last_leg"])
    late = np.maximum(0, np.where(is_done, trains["entered"], tick) - targets["deadline"])
    return np.where(is_done & ~has_arrived, 0, late), has_arrived


def delay_metrics(
    settings: RailSettings, trains: Records, legs: Records, distances: Integers, tick: int
) -> dict[str, float]:
    """The share of trips within the margin, and the total and worst delay: in minutes with a clock, else in ticks.

    A trip counts for the share once it has ended, or is overdue by more than the margin.
    """
    if settings.margin is None:
        return {}
    late, has_arrived = _lateness(trains, legs, distances, tick)
    counted = int(((trains["state"] == TrainState.DONE.value) | (late > settings.margin)).sum())
    unit = MINUTE / settings.tick_seconds if settings.tick_seconds else 1
    return {
        "punctuality": int((has_arrived & (late <= settings.margin)).sum()) / counted if counted else 1.0,
        "total_delay": int(late.sum()) / unit,
        "worst_delay": int(late.max(initial=0)) / unit,
    }


def worst_delays(railway: Railway, expected: Sequence[int] | None = None) -> list[str]:
    """A line for each of the latest trains, with what it lost most time to.

    `expected` are the delays of the trains that are under way, by handle. Without it, only the overdue count.
    """
    world = railway.world
    late, has_arrived = _lateness(railway.trains, railway.legs, railway.distances, world.tick)
    if expected is not None:
        late = np.where(railway.trains["state"] == TrainState.DONE.value, late, np.maximum(late, expected))
    lines = []
    for handle in np.argsort(-late, kind="stable")[: min(MOST_DELAYS, np.count_nonzero(late))].tolist():
        train, delay = railway.fleet[handle], world.span(late.item(handle))
        how = (
            f"{delay} late at {railway.leg_name(train['last_leg'])}"
            if has_arrived[handle]
            else f"at least {delay} late"
        )
        lines.append(f"{train.title}, {how}: {causes_of(train, late.item(handle))}.")
    if (more := np.count_nonzero(late) - len(lines)) > 0:
        lines.append(f"And {more:,} more.")
    is_cancelled = (railway.trains["state"] == TrainState.DONE.value) & ~has_arrived
    if cancelled := [railway.fleet[handle].title for handle in np.flatnonzero(is_cancelled).tolist()]:
        lines.append(f"Cancelled: {some(cancelled)}.")
    return lines


def causes_of(train: Train, delay: int = 0) -> str:
    """What a train has lost most time to, in words. If that leaves most of `delay` unexplained, it says so."""
    railway = train.railway
    losses = sorted(railway.log.losses.get(train.handle, {}).items(), key=lambda loss: (-loss[1], loss[0]))
    told = [f"{cause} ({railway.world.span(ticks)})" for cause, ticks in losses[:MOST_CAUSES]]
    if not told:
        return "nothing held it up, so it went a longer way or its timetable allows too little time"
    if (rest := delay - sum(ticks for _, ticks in losses)) > max(delay / 2, FEW_TICKS):
        told.append(f"went a longer way or had too little running time ({railway.world.span(rest)})")
    return f"it {listed(told)}"


def time_cell(clock: Clock | None, tick: int) -> object:
    """A time for a CSV file. It is empty for NOWHERE."""
    if tick == NOWHERE:
        return ""
    return clock_text(clock.seconds_at(tick), with_seconds=True) if clock else tick


def delay_cell(clock: Clock | None, ticks: int) -> float:
    """A delay for a CSV file: in minutes with a clock, and else in ticks."""
    return round(ticks * clock.tick / MINUTE, 2) if clock else ticks


def timetable_rows(railway: Railway) -> list[dict[str, object]]:
    """A row with the `COLUMNS` for each call of each train. The delay is that of the arrival, or else the departure."""
    clock = railway.world.clock
    time = partial(time_cell, clock)

    def delay(*times: int) -> object:
        for booked, actual in (times[:2], times[2:]):
            if NOWHERE not in (booked, actual):
                return delay_cell(clock, actual - booked)
        return ""

    rows = []
    for train in railway.fleet:
        name = railway.world.parts.reference(train)
        rows += [(name, station, *map(time, times), delay(*times)) for station, *times in train.calls()]
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]
