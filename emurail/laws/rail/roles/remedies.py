"""Finding where a train could wait so that a conflict does not arise. Each place is tried in a forecast."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.line_railway import LineTrain
from emurail.laws.rail.model.parts import DispatchOrder, TrackLocus, Train
from emurail.laws.rail.operations.lookahead import has_reached
from emurail.laws.rail.operations.orders import Orders
from emurail.laws.rail.roles.forecast import Conflict, Forecast, Step, TentativeOrder, horizon
from emurail.laws.rail.roles.shared import ticks_of
from emurail.world.actions import Refusal

HOLD = DispatchOrder("hold")
MOST_PLACES = 8  # That are tried for one train.
LONGEST_LOOP, LONGEST_DETOUR = 100, 10  # Cells.


class Remedy(NamedTuple):
    """An order that avoids a conflict, and the tick up to which it can be given."""

    train: Train
    order: DispatchOrder
    deadline: int


def find_remedy(orders: Orders, forecast: Forecast, conflict: Conflict, train: Train) -> Remedy | None:
    """Another platform for a train, or else the last place where it can wait for the others. None if there is none."""
    railway = train.railway
    if other_platform := _another_platform(orders, forecast, conflict, train):
        return other_platform
    steps = [step for step in forecast.steps.get(train.handle, ()) if step.tick <= conflict.tick]
    if not steps:
        return None
    places = _stations(train, steps) if railway.is_described else _loops(train, steps)
    stands = not train.is_on_map or train.is_standing
    onward = (each for each in places if not (stands and has_reached(train, each.order)))
    candidates = [*islice(onward, MOST_PLACES), *[Remedy(train, HOLD, steps[0].tick - 1)] * stands]
    return next((each for each in candidates if _avoids(orders, forecast, conflict, each)), None)


def _another_platform(orders: Orders, forecast: Forecast, conflict: Conflict, train: Train) -> Remedy | None:
    """An order that sends a trip, or the one that brings its train in, to a platform where it is not in the way."""
    railway, place = train.railway, conflict.places[conflict.trains.index(train)]
    if not isinstance(train, LineTrain) or (station := railway.station_at(place)) is None:
        return None
    starts_there = station is railway.station_at(train["start"]) and not train.is_on_map
    if (mover := train.formed_by if starts_there else train) is None:
        return None
    steps = forecast.steps.get(mover.handle, [])
    index = next((index for index, step in enumerate(steps) if railway.station_at(step.place) is station), None)
    if index is None:
        return None
    known = {each.key for each in forecast.conflicts} - {conflict.key}
    until = max(forecast.until, conflict.tick + horizon(railway) // 2)
    for cell in [cell for cell in station.cells if cell != railway.network.cell_of(place)][:MOST_PLACES]:
        order = DispatchOrder("route", railway.cell(cell))
        if _is_possible(orders, mover, order):
            tried = Forecast(railway, until, TentativeOrder(mover, order, railway.world.tick))
            is_harmless = known.issuperset(each.key for each in tried.conflicts if each.tick <= forecast.until)
            if is_harmless and (not conflict.is_deadlock or _gets_further(tried, forecast, conflict.trains)):
                return Remedy(mover, order, _deadline(steps, index))
    return None


def _gets_further(tried: Forecast, forecast: Forecast, trains: Sequence[Train]) -> bool:
    """Whether each of a deadlock's trains gets further. One that does not may wait for ever without an alarm."""
    return all(_steps_by(tried, train, tried.until) > _steps_by(forecast, train, tried.until) for train in trains)


def _is_possible(orders: Orders, train: Train, order: DispatchOrder) -> bool:
    try:
        orders.check(train, order)
    except Refusal:
        return False
    return True


def _deadline(steps: list[Step], index: int) -> int:
    """The tick up to which a train can be told to halt at one of its steps. It leaves a block or cell for braking."""
    return steps[max(0, index - 1)].tick - 1


def _stations(train: Train, steps: list[Step]) -> Iterator[Remedy]:
    """The stations that a trip comes to, the last first."""
    railway = train.railway
    for index in reversed(range(len(steps))):
        if station := railway.station_at(steps[index].place):
            if train.is_on_map or station is not railway.station_at(train["start"]):
                yield Remedy(train, DispatchOrder("siding", station), _deadline(steps, index))
            else:  # Its train is still to come in.
                yield Remedy(train, HOLD, max(steps[index].tick, train["departure"]))


def _loops(train: Train, steps: list[Step]) -> Iterator[Remedy]:
    """The last cell before each switch on a train's way, and on the tracks that branch off it, the last first."""
    railway, network = train.railway, train.railway.network
    way = [Step(railway.world.tick + 1, train["place"]), *steps] if train.is_on_map else steps

    def has_switch(place: int) -> bool:
        return bool(network.cells["has_switch"][network.cell_of(place)])

    def end_of_track(place: int) -> TrackLocus | None:
        for _ in range(0 if has_switch(place) else LONGEST_LOOP):
            if (after := network.places["forward"].item(place)) == NOWHERE:
                break
            if has_switch(after):
                return railway.cell(network.cell_of(place))
            place = after
        return None

    for index in reversed(range(len(way) - 1)):
        place, after = way[index].place, way[index + 1].place
        ends = [end_of_track(place)] if has_switch(after) else []
        if network.places["switch"][place]:
            others = {*network.successors[place].tolist()} - {after, NOWHERE}
            longest = railway.distance(train["last_leg"], after) + LONGEST_DETOUR
            others = {other for other in others if railway.distance(train["last_leg"], other) <= longest}
            ends += [end_of_track(other) for other in sorted(others) if not network.places["no_entry"][other]]
        yield from (Remedy(train, DispatchOrder("siding", end), _deadline(way, index)) for end in ends if end)


def _avoids(orders: Orders, forecast: Forecast, conflict: Conflict, remedy: Remedy) -> bool:
    """Whether another train of the conflict gets further while this one waits, and they do not deadlock afterwards."""
    train, railway = remedy.train, remedy.train.railway
    if not _is_possible(orders, train, remedy.order):
        return False
    release = conflict.tick + (conflict.wait or 0) + ticks_of(railway, minutes=30, ticks=60)
    given_at = max(railway.world.tick, remedy.deadline)
    tried = Forecast(railway, release + horizon(railway) // 2, TentativeOrder(train, remedy.order, given_at, release))
    others, known = {*conflict.trains} - {train}, {each.key for each in forecast.conflicts}
    for found in tried.conflicts:
        if not found.is_deadlock:
            is_failure = found.trains == conflict.trains
        elif train in found.trains:
            is_failure = found.tick < release or not others.isdisjoint(found.trains)
        else:  # A mere wait is not worth risking a deadlock for.
            is_failure = not conflict.is_deadlock and found.tick < release and found.key not in known
        if is_failure:
            return False
    by = release if conflict.is_deadlock else conflict.tick + (conflict.wait or 0)
    return any(_steps_by(tried, each, by) > _steps_by(forecast, each, by) for each in others)


def _steps_by(forecast: Forecast, train: Train, tick: int) -> int:
    return sum(step.tick <= tick for step in forecast.steps.get(train.handle, ()))
