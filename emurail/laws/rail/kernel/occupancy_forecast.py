"""Which trains are on each cell, and which are predicted to come. Computed once a tick for all observations."""

import numpy as np

from emurail.laws.arrays import Integers, Record, Records, record_of
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.faults import downtime
from emurail.laws.rail.kernel.records import NOWHERE, TrainState, at, is_on_map, viewpoint
from emurail.laws.rail.kernel.routes import LEFT_FIRST, next_place

# Trains and visits are counted from 1 here, so that a cell with nothing on it is all zeros.
OCCUPANCY = record_of(
    train=np.int32,  # On a bridge with two, the one with the higher handle.
    other_train=np.int32,
    place=np.int32,  # Of the first, as are the next two.
    downtime=np.int32,
    speed=np.float64,
    waiting=np.int32,  # How many trains that are off the map start here.
    target=np.bool_,  # Of any train.
    awaited=np.bool_,  # It is the target of a train that has not arrived.
    visits=(np.int32, 4),  # By heading: the latest in a chain of predicted visits.
    times=(np.uint32, 4),  # By heading: the `_ticks` of all those visits.
)

# A train is predicted to be on a place from `first` to `last` ticks ahead. `earlier` links the chain of visits.
VISIT = record_of(handle=np.int32, first=np.int32, last=np.int32, earlier=np.int32)


@lean
def note_occupancy(
    trains: Records, legs: Records, calls: Records, tick: int, lingering: bool, occupancy: Records
) -> None:
    """Fill in an `OCCUPANCY` record for each cell. With `lingering`, trains that have arrived still count."""
    occupancy.view(np.uint8)[:] = 0
    for handle in range(len(trains)):
        train = trains[handle]
        if train.place == NOWHERE:
            at(occupancy, train.start >> 2).waiting += 1
        elif lingering or train.state != TrainState.DONE:
            on_cell = at(occupancy, train.place >> 2)
            on_cell.train, on_cell.other_train = handle + 1, on_cell.train
            on_cell.place, on_cell.downtime, on_cell.speed = (
                train.place,
                downtime(train, tick),
                train.speed / train.unit,
            )
        target = at(legs, train.last_leg)
        for call in range(target.first_call, target.end_call):
            on_cell = at(occupancy, at(calls, call).place >> 2)
            on_cell.target = True
            on_cell.awaited |= train.state != TrainState.DONE


@lean
def is_target(target: Record, calls: Records, cell: int) -> bool:
    """Whether a leg may end on a cell. Observations ignore the heading."""
    for call in range(target.first_call, target.end_call):  # noqa: SIM110 (Numba has no generators.)
        if at(calls, call).place >> 2 == cell:
            return True
    return False


@lean
def ticks_a_cell(train: Record) -> int:
    """The whole ticks that a train takes to cross a cell at top speed."""
    return int(min(train.unit // train.top_speed, 2**20))


@lean
def predict_visits(
    trains: Records,
    legs: Records,
    places: Records,
    distances: Integers,
    horizon: int,
    occupancy: Records,
    visits: Records,
) -> None:
    """Predict where each train on the map will be for `horizon` ticks, on its shortest route at top speed."""
    count = 0
    for handle in range(len(trains)):
        train = trains[handle]
        if not is_on_map(train):
            continue
        place, pace, first = viewpoint(train), ticks_a_cell(train), 0
        to_target = distances[at(legs, train.last_leg).goal]
        while place != NOWHERE and first <= horizon:
            count += 1
            visit, on_cell, heading = at(visits, count), at(occupancy, place >> 2), place & 3
            visit.handle, visit.first, visit.last = handle, first, min(first + pace - 1, horizon)
            visit.earlier, on_cell.visits[heading] = on_cell.visits[heading], count
            on_cell.times[heading] |= _ticks(visit.first, visit.last)
            place, first = next_place(places, to_target, place, LEFT_FIRST), first + pace


@lean
def _ticks(first: int, last: int) -> int:
    """A bit for each tick of a span. The last bit stands for all later ticks too."""
    return (2 << min(last, 31)) - (1 << min(first, 31))


@lean
def is_contested(
    on_cell: Record, visits: Records, places: Records, handle: int, place: int, first: int, last: int
) -> bool:
    """Whether another train is predicted in a place's cell with another heading, from `first - 1` to `last + 1`."""
    near = _ticks(first - 1, last + 1)
    if not near & (on_cell.times[(place + 1) & 3] | on_cell.times[(place + 2) & 3] | on_cell.times[(place + 3) & 3]):
        return False
    for other in (place ^ 2, place ^ 1, place ^ 3):
        is_near = near & on_cell.times[other & 3] and at(places, other).resource == at(places, place).resource
        latest = on_cell.visits[other & 3] if is_near else 0
        while latest:
            visit = at(visits, latest)
            if (visit.first <= last + 1) & (visit.last >= first - 1) & (visit.handle != handle):
                return True
            latest = visit.earlier
    return False


@lean
def predict(
    trains: Records, legs: Records, calls: Records, places: Records, distances: Integers, out: Integers
) -> None:
    """Flatland's predictor. `out[handle, ticks ahead]` gets a place, and whether the train has stopped for good."""
    horizon = out.shape[1] - 1
    for handle in range(len(trains)):
        train, moves = trains[handle], 0
        target = legs[train.last_leg]
        place = viewpoint(train)
        out[handle, 0, 0], out[handle, 0, 1] = place, False
        for ahead in range(1, horizon + 1):
            after = next_place(places, distances[target.goal], place, LEFT_FIRST)
            stays = after == NOWHERE or moves == horizon - 1 or is_target(target, calls, place >> 2)
            if not stays and ahead % ticks_a_cell(train) == 0:
                place, moves = after, moves + 1
            out[handle, ahead, 0], out[handle, ahead, 1] = place, stays
