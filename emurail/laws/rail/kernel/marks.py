"""What is on each cell, and what is coming to it: noted once a tick, for all trains to look at."""

import numpy as np

from emurail.laws.compiling import lean
from emurail.laws.rail.kernel.movement import is_on_map, viewpoint
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE, Integers, Record, Records, TrainState, record_of

# Trains and visits are counted from 1 here, so that a cell with nothing on it is all zeros.
MARK = record_of(
    train=np.int32,  # On a bridge with two, the one with the higher handle.
    other_train=np.int32,
    waiting=np.int32,  # How many trains that are off the map start here.
    visit=np.int32,  # The latest in a chain of foreseen visits.
    target=np.bool_,  # Of any train.
    awaited=np.bool_,  # It is the target of a train that has not arrived.
)

# A train is foreseen on a place from so many ticks ahead until so many.
VISIT = record_of(handle=np.int32, place=np.int32, first=np.int32, last=np.int32, earlier=np.int32)


@lean
def mark_trains(trains: Records, legs: Records, calls: Records, lingering: bool, marks: Records) -> None:
    """With `lingering`, trains that have arrived are still seen."""
    marks.view(np.uint8)[:] = 0
    for handle in range(len(trains)):
        train = trains[handle]
        if train.place == NOWHERE:
            marks[train.start >> 2].waiting += 1
        elif lingering or train.state != TrainState.DONE:
            mark = marks[train.place >> 2]
            mark.train, mark.other_train = handle + 1, mark.train
        target = legs[train.last_leg]
        for call in range(target.first_call, target.end_call):
            mark = marks[calls[call].place >> 2]
            mark.target = True
            mark.awaited |= train.state != TrainState.DONE


@lean
def is_target(target: Record, calls: Records, cell: int) -> bool:
    """Whether a leg may end on a cell. Observations take no heed of the heading."""
    for call in range(target.first_call, target.end_call):  # noqa: SIM110 (Numba has no generators.)
        if calls[call].place >> 2 == cell:
            return True
    return False


@lean
def ticks_a_cell(train: Record) -> int:
    return int(min(train.unit // train.top_speed, 2**20))


@lean
def next_on_route(place: int, places: Records, distances: Integers) -> int:
    """Where the shortest route leads from a place, if it goes on. Ties go to left, then to forward."""
    if distances[place] == 0 or distances[place] == UNREACHABLE:
        return NOWHERE
    here = places[place]
    if here.switch:
        for after in (here.left, here.forward, here.right):
            if after != NOWHERE and distances[after] < distances[place]:
                return int(after)
    return int(here.forward)


@lean
def follow_route(place: int, places: Records, distances: Integers, out: Integers) -> None:
    """The first places of the shortest route, which must have so many."""
    for index in range(len(out)):
        out[index] = place
        place = next_on_route(place, places, distances)


@lean
def foresee(
    trains: Records, legs: Records, places: Records, distances: Integers, horizon: int, marks: Records, visits: Records
) -> None:
    """Run each train that is on the map along its shortest route at top speed, for so many ticks."""
    count = 0
    for handle in range(len(trains)):
        train = trains[handle]
        if not is_on_map(train):
            continue
        place, pace, first = viewpoint(train), ticks_a_cell(train), 0
        to_target = distances[legs[train.last_leg].goal]
        while place != NOWHERE and first <= horizon:
            count += 1
            visit, mark = visits[count], marks[place >> 2]
            visit.handle, visit.place, visit.first, visit.last = handle, place, first, first + pace - 1
            visit.earlier, mark.visit = mark.visit, count
            place, first = next_on_route(place, places, to_target), first + pace


@lean
def is_contested(visits: Records, latest: int, places: Records, handle: int, place: int, first: int, last: int) -> bool:
    """Whether another train is foreseen coming into a place's cell another way, within a tick of these ticks."""
    while latest:
        visit = visits[latest]
        meets = visit.first <= last + 1 and visit.last >= first - 1 and visit.place != place and visit.handle != handle
        if meets and places[visit.place].resource == places[place].resource:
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
            after = next_on_route(place, places, distances[target.goal])
            stays = after == NOWHERE or moves == horizon - 1 or is_target(target, calls, place >> 2)
            if not stays and ahead % ticks_a_cell(train) == 0:
                place, moves = after, moves + 1
            out[handle, ahead, 0], out[handle, ahead, 1] = place, stays
