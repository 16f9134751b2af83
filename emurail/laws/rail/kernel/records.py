"""The NumPy record types that the kernel works on, and the codes that their fields hold."""

from enum import IntEnum

import numpy as np

from emurail.laws.arrays import Record, Records, record_of
from emurail.laws.jit import lean

NOWHERE = -1  # No place, no resource or no train.
UNREACHABLE = 2**29  # The distance to a goal that no route leads to.
LARGEST_UNIT = 2**61  # Progress plus speed must fit in 64 bits.
MOST_COVERED = 100  # The most places that one train may cover.
ANY_LENGTH = 2**30  # The `room` of a platform that holds any train.
MOST_REFUSALS = 2**30  # The most that a file may give, so that the count fits in 32 bits.


class TrainState(IntEnum):
    """The state of a train. The names and codes are Flatland's.

    - `WAITING`: off the map, before its departure time.
    - `READY_TO_DEPART`: off the map, and free to enter it.
    - `MALFUNCTION_OFF_MAP`: broken down before it has departed.
    - `MOVING`, `STOPPED`: on the map.
    - `MALFUNCTION`: broken down on the map.
    - `DONE`: it has arrived at its target and left the map.
    """

    WAITING = 0
    READY_TO_DEPART = 1
    MALFUNCTION_OFF_MAP = 2
    MOVING = 3
    STOPPED = 4
    MALFUNCTION = 5
    DONE = 6

    def is_off_map_state(self) -> bool:
        """Return whether a train in this state has yet to depart."""
        return self < TrainState.MOVING

    def is_on_map_state(self) -> bool:
        """Return whether a train in this state has departed and has not arrived."""
        return TrainState.MOVING <= self <= TrainState.MALFUNCTION

    def is_malfunction_state(self) -> bool:
        """Return whether a train in this state is broken down, on or off the map."""
        return self in (TrainState.MALFUNCTION_OFF_MAP, TrainState.MALFUNCTION)


class Move(IntEnum):
    """A train's action for one tick. The codes are Flatland's.

    - `NOTHING`: carry on. A moving train keeps its speed and goes straight on, and a standing one stays.
    - `LEFT`, `RIGHT`: go, and take that way at a switch. Where there is no such way, go straight on.
    - `FORWARD`: go straight on, and accelerate where the track is straight.
    - `STOP`: brake.
    """

    NOTHING = 0
    LEFT = 1
    FORWARD = 2
    RIGHT = 3
    STOP = 4


REVERSE = 5  # One more action for team controllers, in a world with REVERSING.
FIRST_EXIT = 6  # On described lines, the action `FIRST_EXIT + n` goes on by exit number n of the train's place.

# On described lines, speeds and progress are in micrometres.
METRE = 10**6
COST_A_SECOND = 10  # Distances are tenths of a second at the lines' speeds.
AT_ONCE = 2**60  # The acceleration or braking of a train that starts or stops within a tick.


class Order(IntEnum):
    """A standing order from the cab: what a train does in the ticks for which it gets no `Move`."""

    NONE = 0
    FORWARD = 1
    APPROACH = 2  # Forward, to halt at the next switch or stop.
    STOP = 3


class Dispatch(IntEnum):
    """The verb of a dispatcher's order. It overrides both a train's move and its cab's standing order."""

    NONE = 0
    RUN = 1
    HOLD = 2
    SIDING = 3
    ROUTE = 4


class TrainEvent(IntEnum):
    """What a tick did to a train. A train's `event` is one of the first seven, or `FORMED`."""

    NONE = 0
    DEPARTED = 1
    ADVANCED = 2
    ARRIVED = 3
    HALTED = 4
    BLOCKED = 5  # It was moving, and its claim was refused.
    NO_WAY = 6  # It was moving, and its move led off the track.
    CALLED = 7  # It made one of its stops.
    REVERSAL = 8  # It was told to reverse. The event's value is a `Reversal`.
    ROUTE_FINISHED = 9  # It came to the place that its `route` order named.
    LEFT = 10  # It left a stop, or on described lines its start. The value is how many ticks ago it set off.
    FORMED = 11  # The train of an earlier trip has arrived, and is now this trip's.


EVENT = record_of(kind=np.int32, train=np.int32, place=np.int32, value=np.int32)


@lean
def at(records: Records, index: int) -> Record:
    """Return `records[index]`, for an index that is not negative.

    In compiled code this is faster than plain indexing, which has to test for a negative index.
    """
    return records[np.uintp(index)]


@lean
def is_on_map(train: Record) -> bool:
    """Return whether a train has departed and has not yet arrived."""
    return bool((train.state >= TrainState.MOVING) & (train.state <= TrainState.MALFUNCTION))


@lean
def viewpoint(train: Record) -> int:
    """Return the place where a train is, or its starting place if it has not departed."""
    return int(train.start if train.place == NOWHERE else train.place)


CELL = record_of(id=np.int64, first_place=np.int32, end_place=np.int32, has_switch=np.bool_)

# A place is a cell with one direction of travel.
PLACE = record_of(
    cell=np.int32,
    resource=np.int32,  # What a train here holds: its cell, or one level of a bridge.
    left=np.int32,  # The place that each move leads to.
    forward=np.int32,
    right=np.int32,
    back=np.int32,  # The place that a train here is on when it has reversed.
    section=np.int32,  # Under the interlock: 2 x one of its resources + its direction.
    no_entry=np.bool_,  # A road begins here that routes may not take this way.
    straight=np.bool_,  # Whether forward goes straight on or straight back.
    switch=np.bool_,  # Whether it has more than one exit.
    is_exclusive=np.bool_,  # Its section takes one train at a time, and so has only the direction 0.
)

# What a place of a described railway has besides its `PLACE`. It is a block of a line, or a platform.
BLOCK = record_of(
    limit=np.int64,  # The line's speed, in micrometres a tick.
    length=np.int32,  # In metres. A platform has none, since lines are measured from station to station.
    room=np.int32,  # The metres of a train that it holds. For a block, that is its length.
    to_station=np.int32,  # Metres from its start to the end of its line.
    cost=np.int32,  # What it adds to a distance: tenths of a second at the line's speed, and at least 1.
    headway=np.int32,  # Ticks for which it stays closed behind a train.
    station=np.int32,  # The one that it belongs to or leads to.
    platform=np.int32,  # The place of a platform at the end of its line.
    first_exit=np.int32,  # Its range in `exits`. Automatic routing takes those from `unusual_exit` on
    unusual_exit=np.int32,  # only if the others are closed: the wrong line, and the other direction's platform.
    end_exit=np.int32,
    instead_of=np.int32,  # Where a wrong line begins: the first place of the right one. Otherwise NOWHERE.
    is_platform=np.bool_,
)

# A leg of a journey ends at a stop or at the target.
LEG = record_of(
    goal=np.int32,  # Its row in the table of distances.
    first_call=np.int32,
    end_call=np.int32,
    deadline=np.int64,
    departure=np.int64,
    dwell=np.int64,  # For how long a train that halts at its stop is held.
    # A journey may call at one station several times, and each call needs a halt of its own.
    repeats=np.int32,  # How many legs back it last called there, or 0.
    is_repeated=np.bool_,  # Whether it calls there again later.
    weight=np.float64,  # The priority of its trip.
    train_length=np.int32,  # In cells, or on described lines in metres.
    # On described lines only.
    station=np.int32,  # At which it ends.
    forms=np.int32,  # The trip that the train becomes at its end, or NOWHERE. `departure` and `dwell` are then set.
    places=np.int32,  # How many its quickest route has,
    distance=np.int32,  # and the sum of their costs.
    early=np.int32,  # Under RUN-TO-TIME: the ticks before its deadline at which the train aims to arrive.
    top_speed=np.int64,
    pace=np.float64,  # The ticks that the train needs for a unit of distance.
    stretch=np.float64,  # Under RUN-TO-TIME: the ticks that the timetable allows for one. Otherwise 0.
    lost=np.float64,  # The ticks that it loses in accelerating and braking.
)

# One of the places at which a leg may end, and the best visit to it so far.
CALL = record_of(place=np.int32, served=np.bool_, visited=np.bool_, late=np.int64, early=np.int64)

TRAIN = record_of(
    # A record fills three cache lines. All that a tick needs of an idle train lies in the first.
    departure=np.int64,
    broken_until=np.int64,  # The tick of its repair; 0 if it is not broken down.
    waited=np.int64,  # Ticks for which it has been stopped in its cell.
    reward=np.float64,  # Of the tick under way, as are the next four.
    move=np.int32,  # Not a byte, which would be slow to read back just after it is written.
    claim=np.int32,  # The resource that it asks to enter, or NOWHERE.
    granted=np.bool_,
    event=np.int8,  # A `TrainEvent`.
    state=np.int8,  # A `TrainState`.
    order=np.int8,  # An `Order`.
    dispatch=np.int8,  # A `Dispatch`.
    jammed=np.bool_,  # It can never move again. Only batches set this: see `jams`.
    points=np.int8,  # The move to make at the next switch, if left or right.
    resting=np.bool_,  # It is slowed, and this is not its tick to move.
    has_called=np.bool_,  # It has made one of its stops in this tick.
    has_left=np.bool_,  # It has left a stop, or on described lines its start, in this tick,
    left_ticks_ago=np.int8,  # having set off so many ticks before.
    awaits_train=np.bool_,  # It is a trip that an earlier one is still to form.
    refusals=np.int32,  # How often in a row it has been refused `wanted`. At 0 it is not trying to enter any place.
    # Its position. An arrived train keeps its last place.
    place=np.int32,
    held=np.int32,  # The resource of its place, while it is on the map.
    next_place=np.int32,
    slowness=np.int32,  # Above 1, it moves in one tick of so many.
    wanted=np.int32,
    destination=np.int32,  # Under `siding` and `route`: its row in the table of destinations. Otherwise NOWHERE.
    held_until=np.int64,  # Before this tick it stands whatever it is told, as it dwells or turns round.
    # Speeds and progress are counted in `unit`ths of a cell.
    unit=np.int64,
    top_speed=np.int64,
    acceleration=np.int64,
    braking=np.int64,
    speed=np.int64,
    wanted_speed=np.int64,
    progress=np.int64,
    # The present journey.
    start=np.int32,
    first_leg=np.int32,
    last_leg=np.int32,
    leg=np.int32,
    entered=np.int64,  # The tick at which it came into its cell.
    score=np.float64,
    journeys=np.int64,  # How many it has finished, and how many of those by their deadlines.
    on_time=np.int64,
)

# The places that a long train covers behind its head, the nearest first.
BODY = record_of(count=np.int32, places=(np.int32, MOST_COVERED))

RESOURCE = record_of(
    holder=np.int32,
    winner=np.int32,  # Within a tick: the train whose claim comes first.
    slowness=np.int32,
    closed=np.bool_,  # It is barred, or its cell has failed.
    barred=np.bool_,  # It is closed by the attribute `closed`.
    locks=(np.uint8, 2),  # Within a tick: the directions of its section that are in use.
)

# What a resource has besides its `RESOURCE`, on described lines and in a world with WORKS.
RESTRICTION = record_of(
    free_from=np.int64,  # The tick at which it is released behind the last train.
    limit=np.int64,  # A speed limit of works under way, or 0.
    closed_since=np.int64,  # The earliest start of the works that close it now, or NOWHERE.
    own_slowness=np.int32,  # Its slowness without works.
    released_by=np.int32,  # On a routed railway: the last train to leave it, which need not wait for `free_from`.
)

# What a place of a routed railway has besides its `PLACE` and its exits. It is one operation of one train.
OPERATION = record_of(
    duration=np.int64,  # The least.
    earliest=np.int64,  # The bounds on its start.
    latest=np.int64,
    rest=np.int64,  # The fewest ticks from its start to that of the train's last operation,
    floor=np.int64,  # and the earliest that that can start, by way of this one.
    train=np.int32,
    first_use=np.int32,  # Its ranges in `uses` and `costs`.
    end_use=np.int32,
    first_cost=np.int32,
    end_cost=np.int32,
)

# A resource that an operation holds, and the ticks for which it stays closed afterwards.
USE = record_of(resource=np.int32, release=np.int32)

# Starting an operation at `threshold` or later costs `once`, and `rate` for each tick after that.
COST = record_of(threshold=np.int64, rate=np.float64, once=np.float64)

# When an operation was started, or NOWHERE, and how many were started before it in that tick.
START = record_of(time=np.int64, turn=np.int64)

# Planned works on one resource, from the tick `start` to the tick `end`. With no limit and no slowness they close it.
WORKS = record_of(
    start=np.int64,
    end=np.int64,
    limit=np.int64,
    slowness=np.int32,
    resource=np.int32,
)

# How often something fails, and for how long: in each tick, with the chance odds / 2^53.
FAULT_RATE = record_of(odds=np.int64, shortest=np.int64, longest=np.int64)

# A world's settings.
RULES = record_of(
    is_described=np.bool_,  # The railway is not drawn: it is described by stations and lines, or routed.
    is_routed=np.bool_,  # Each train has a graph of operations of its own.
    in_turn=np.bool_,
    interlock=np.bool_,
    reversing=np.int64,  # The ticks that it takes, or 0 where trains cannot.
    breakdowns=FAULT_RATE,
    departure_delays=FAULT_RATE,
    first_departure_delay=np.int64,
    failures=FAULT_RATE,
    switch_failures=FAULT_RATE,
    # The factors of the rewards.
    cancellation=np.float64,
    cancellation_buffer=np.float64,
    not_reached=np.float64,
    stop_missed=np.float64,
    stop_late=np.float64,
    stop_early=np.float64,
    collision=np.float64,
    passenger_delay=np.float64,
    stranded=np.int64,  # The ticks that being stranded adds to a passenger's delay.
    repeats=np.bool_,
    daily_tick=np.int64,  # The seconds in a tick if the timetable and the demand repeat each day, or else 0.
    # See `OldRule`.
    orders_skip_stops=np.bool_,
    brakes_too_soon=np.bool_,
)

# The episode under way in one world.
EPISODE = record_of(
    tick=np.int64,  # The last that has passed.
    limit=np.int64,
    breakdown_key=np.int64,  # The keys of the random draws.
    demand_key=np.int64,
    failure_key=np.int64,
    map=np.int32,
    trains=np.int32,  # How many it has.
    cells=np.int32,
    arrived=np.int32,
    incident=np.int32,  # The index of the next `INCIDENT`.
    is_scheduled=np.bool_,  # Faults and repairs come from a world's scheduler, and not from the kernel.
)

# A scheduled fault of a train or a cell; without a duration, a repair. Each map's list ends with one that is never due.
INCIDENT = record_of(tick=np.int64, duration=np.int64, subject=np.int32, is_track=np.bool_)
