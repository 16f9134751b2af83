"""Which trains are on each cell, and which are predicted to come. Computed once a tick for all observations."""

import numpy as np

from emurail.laws.arrays import Integers, Record, Records, record_of
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.faults import downtime
from emurail.laws.rail.kernel.records import NOWHERE, TrainState, at, is_on_map, viewpoint
from emurail.laws.rail.kernel.routes import LEFT_FIRST, next_place

# Trains and visits are counted from 1 here, so that a cell with nothing on it is all zeros.
OCCUPANCY = record_of(
    train=np.int32,  # Of which any part is here. On a bridge with two, the one with the higher handle.
    other_train=np.int32,
    place=np.int32,  # Of that part of the first. The next two are of the first too.
    downtime=np.int32,
    speed=np.float64,
    waiting=np.int32,  # How many trains that are off the map start here.
    target=np.bool_,  # Of any train.
    awaited=np.bool_,  # It is the target of a train that has not arrived.
    has_long_train=np.bool_,
    other_heading=np.int8,  # Of the part of `other_train`.
    visits=(np.int32, 4),  # By heading: the latest in a chain of predicted visits.
    times=(np.uint32, 4),  # By heading: the `_ticks` of all those visits.
)

# A train is predicted to cover a place from `first` to `last` ticks ahead. `earlier` links the chain of visits.
VISIT = record_of(handle=np.int32, first=np.int32, last=np.int32, earlier=np.int32)


@lean
def cells_of(train: Record, legs: Records, bodies: Records) -> int:
    """The length of a train on a drawn map."""
    return int(at(legs, train.leg).train_length) if len(bodies) else 1


@lean
def part_on(train: Record, body: Record, places: Records, resource: int) -> int:
    """How many places behind its head a train on the map covers a resource, or NOWHERE if it does not."""
    for index in range(body.count):
        if at(places, body.places[index]).resource == resource:
            return index + 1
    return 0 if train.held == resource else NOWHERE


@lean
def _note_part(occupancy: Records, train: Record, handle: int, place: int, tick: int, is_long: bool) -> None:
    on_cell = at(occupancy, place >> 2)
    on_cell.other_train, on_cell.other_heading = on_cell.train, on_cell.place & 3
    on_cell.train, on_cell.place, on_cell.has_long_train = handle + 1, place, on_cell.has_long_train | is_long
    on_cell.downtime, on_cell.speed = downtime(train, tick), train.speed / train.unit


@lean
def note_occupancy(
    trains: Records, bodies: Records, legs: Records, calls: Records, tick: int, lingering: bool, occupancy: Records
) -> None:
    """Fill in an `OCCUPANCY` record for each cell. With `lingering`, trains that have arrived still count."""
    occupancy.view(np.uint8)[:] = 0
    for handle in range(len(trains)):
        train = trains[handle]
        if train.place == NOWHERE:
            at(occupancy, train.start >> 2).waiting += 1
        elif lingering or train.state != TrainState.DONE:
            is_long = cells_of(train, legs, bodies) > 1
            _note_part(occupancy, train, handle, train.place, tick, is_long)
            for index in range(bodies[handle].count if is_long else 0):
                _note_part(occupancy, train, handle, bodies[handle].places[index], tick, is_long)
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
    bodies: Records,
    legs: Records,
    places: Records,
    distances: Integers,
    horizon: int,
    occupancy: Records,
    visits: Records,
) -> None:
    """Predict where each train on the map will be for `horizon` ticks, on its shortest route at top speed.

    A visit lasts until the train's tail has left, or until the train has arrived and left the map as a whole.
    """
    count = 0
    for handle in range(len(trains)):
        train = trains[handle]
        if not is_on_map(train):
            continue
        place, pace, first = viewpoint(train), ticks_a_cell(train), 0
        to_target, length = distances[at(legs, train.last_leg).goal], cells_of(train, legs, bodies)
        for index in range(bodies[handle].count if length > 1 else 0):
            count, moves = count + 1, min(length - 1 - index, at(to_target, place) + 1)
            _note_visit(
                occupancy, visits, count, handle, bodies[handle].places[index], 0, min(moves * pace - 1, horizon)
            )
        while place != NOWHERE and first <= horizon:
            count, moves = count + 1, min(length, at(to_target, place) + 1)
            _note_visit(occupancy, visits, count, handle, place, first, min(first + moves * pace - 1, horizon))
            place, first = next_place(places, to_target, place, LEFT_FIRST), first + pace


@lean
def _note_visit(
    occupancy: Records, visits: Records, index: int, handle: int, place: int, first: int, last: int
) -> None:
    visit, on_cell, heading = at(visits, index), at(occupancy, place >> 2), place & 3
    visit.handle, visit.first, visit.last = handle, first, last
    visit.earlier, on_cell.visits[heading] = on_cell.visits[heading], index
    on_cell.times[heading] |= _ticks(first, last)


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
