"""The record types that hold a railway's passengers, and the timetable as they see it.

- A *stop time* is one call of one trip, its start and its target included, as in GTFS. Those of a trip are consecutive.
- A *group* is some passengers who travel together. It is in the queue of a station or of a train until its journey
  ends. A queue is a list that is linked through the groups, in the order in which they came.
- Stations are numbered in order of identifier.

The code that works on these adds 0 to a field where Numba has to widen it to 64 bits.
"""

from enum import IntEnum

import numpy as np

from emurail.laws.arrays import record_of
from emurail.laws.jit import lean

ANY_NUMBER = 2**31 - 1  # The capacity of a train that has none.
MICROTICKS = 10**6  # In a tick. Boarding is timed in these.
MOST_RIDES = 6  # Of a group's trains, the first five and the last are remembered.
MOST_CHANGES = 4  # A forecast tells apart so many trains to which passengers change at one stop.


class GroupState(IntEnum):
    """Where a group of passengers is."""

    WAITING = 0
    RIDING = 1
    DELIVERED = 2
    STRANDED = 3  # No train is left that takes it on.
    UNSERVED = 4  # The timetable had no journey for it.


class Decision(IntEnum):
    """What a dispatcher has decided about the connections to a train at one of its stops."""

    NONE = 0
    KEEP = 1
    WAIVE = 2


STOP_TIME = record_of(
    arrival=np.int64,  # Booked or, where the timetable gives no time, the earliest possible.
    departure=np.int64,
    run=np.int32,  # The fewest ticks from the stop before,
    dwell=np.int32,  # and that the train stands here.
    wait=np.int32,  # For how long after `departure` it may wait for a connection.
    train=np.int32,
    station=np.int32,  # NOWHERE if it is at none, or if the train carries no passengers.
    leg=np.int32,  # That ends here. NOWHERE at a start.
    next_departure=np.int32,  # The next stop time at which passengers can board at this station,
    first_onward=np.int32,  # and the first that those who alight here can reach. Either may be NOWHERE.
    first_connection=np.int32,  # The range of the connections to this train here.
    end_connection=np.int32,
    is_target=np.bool_,
    picks_up=np.bool_,  # Whether passengers may board,
    sets_down=np.bool_,  # and whether they may alight.
    is_later=np.bool_,  # Under REPEAT: it belongs to a journey after the train's present one.
)

# The earliest way to one destination for a passenger who boards at one stop time.
JOURNEY = record_of(
    end=np.int32,  # The stop time at which it arrives, or NOWHERE if there is no way.
    exit=np.int32,  # That at which the passenger leaves this train.
    changes=np.int32,
    best=np.int32,  # The best stop time to board at, of this and the later ones at its station; or NOWHERE.
)

# The train of the stop time `onward` may wait for `wait` ticks for that of the stop time `feeder`.
CONNECTION = record_of(feeder=np.int32, onward=np.int32, wait=np.int32)

# A group of `count` passengers at the tick `first`, or a flow from after the tick `first` up to the tick `last`.
DEMAND = record_of(
    first=np.int64,
    last=np.int64,
    rate=np.float64,  # The passengers of a flow in a tick, on average,
    chance_of_none=np.float64,  # and the chance that one of its draws gives nobody.
    id=np.int64,  # Of a flow, for its draws.
    origin=np.int32,
    destination=np.int32,
    count=np.int32,
    draws=np.int32,  # In how many parts a flow is drawn in each tick, so that the chance of none is not too small.
)

GROUP = record_of(
    start=np.int64,  # When it came to its origin.
    planned=np.int64,  # Its arrival by the booked timetable.
    ready=np.int64,  # While it waits: when it can board. Once its journey has ended: when that was.
    charged=np.int64,  # The delay of each of its passengers for which trains have been penalised so far.
    number=np.int64,  # From 1. The parts of a group that has split keep it.
    origin=np.int32,
    destination=np.int32,
    count=np.int32,
    station=np.int32,  # Where it waits, boarded, or ended.
    stop=np.int32,  # The stop time that it waits for or rides to. NOWHERE if it has still to plan.
    next=np.int32,  # In its queue.
    rides=(np.int32, MOST_RIDES),  # The stop times at which it has left trains.
    ride_count=np.int16,
    missed=np.int16,  # How many connections it has missed.
    state=np.int8,  # A `GroupState`.
    is_changing=np.bool_,  # It waits for the train to which it had planned to change.
    is_left_behind=np.bool_,  # A full train has left without it.
)

# The passengers on one train.
LOAD = record_of(
    aboard=np.int32,
    capacity=np.int32,
    boarding=np.int64,  # The `MICROTICKS` that one passenger needs to board or alight.
    busy_until=np.int64,  # In `MICROTICKS`: when those so far have done so.
    first=np.int32,  # Its queue.
    last=np.int32,
    start=np.int32,  # The first and the last stop time of its present journey.
    target=np.int32,
    stop=np.int32,  # The one that it is at or comes to next. It has left all before that.
    decided_stop=np.int32,  # The one that `decision` is about.
    decision=np.int8,  # A `Decision`.
    is_open=np.bool_,  # It stands at `stop`, and passengers can board.
)

STATION = record_of(
    waiting=np.int64,  # How many passengers are there.
    transfer=np.int32,  # The ticks needed to change trains.
    first=np.int32,  # Its queue.
    last=np.int32,
    first_departure=np.int32,  # Its range in `departures`.
    end_departure=np.int32,
    row=np.int32,  # In `journeys`, or NOWHERE if it is nobody's destination.
)

# One world's totals so far, and the sizes of the arrays that a batch may have padded.
TALLY = record_of(
    passengers=np.int64,
    delivered=np.int64,
    stranded=np.int64,
    left_behind=np.int64,
    missed_connections=np.int64,
    delay=np.int64,  # Of those whose journeys have ended, in ticks.
    last_group=np.int64,  # The number of the last that has come.
    counted_until=np.int64,  # Once the last train has ended: the tick up to which later demand has been counted.
    last_demand=np.int64,  # The last tick at which any passenger comes, on one day.
    groups=np.int32,  # How many records are in use.
    flows=np.int32,  # `demand` has these first, and then the groups. Both are in order of `first`.
    demand=np.int32,
    stop_times=np.int32,
    stations=np.int32,
    is_used=np.bool_,
    has_unplanned=np.bool_,  # Some waiting groups have no `stop`.
)

# A connection that will be missed unless its train waits.
RISK = record_of(
    train=np.int32,  # Handles.
    feeder=np.int32,
    station=np.int32,
    stop=np.int32,  # Stop times. That of the feeder is NOWHERE once it has arrived.
    feeder_stop=np.int32,
    decision=np.int32,
    passengers=np.int64,  # How many want to change.
    lost=np.int64,  # The ticks that they lose in all if the train does not wait.
    departure=np.int64,  # When the train could leave, at the earliest,
    ready=np.int64,  # when they can be at the train,
    latest=np.int64,  # and when it stops waiting for them.
    boarding=np.int64,  # The ticks that they then take to board.
)

# How many passengers are expected at one stop time. Those who change are told apart by their `onward` stop times.
FORECAST = record_of(
    boarding=np.float32,
    alighting=np.float32,
    ending=np.float32,  # Those for whom this is the destination.
    onward=(np.int32, MOST_CHANGES),
    lost=(np.float32, MOST_CHANGES),  # The ticks that they lose in all if they miss it.
)


@lean
def boarded_by(busy_until: int) -> int:
    """Return the tick at which boarding counts as done, given a load's `busy_until`."""
    return (busy_until + MICROTICKS // 2) // MICROTICKS
