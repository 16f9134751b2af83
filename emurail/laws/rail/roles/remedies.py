"""Finding where a train could wait so that a conflict does not arise. Each place is tried in a forecast."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.parts import DispatchOrder, TrackLocus, Train
from emurail.laws.rail.operations.orders import Orders
from emurail.laws.rail.roles.forecast import Conflict, Forecast, Step, horizon, ticks_of
from emurail.world.actions import Refusal

HOLD = DispatchOrder("hold")
MOST_PLACES = 8  # That are tried for one train.
LONGEST_LOOP = 100  # Cells.


class Remedy(NamedTuple):
    """An order that avoids a conflict, and the tick up to which it can be given."""

    train: Train
    order: DispatchOrder
    deadline: int


def find_remedy(orders: Orders, forecast: Forecast, conflict: Conflict, train: Train) -> Remedy | None:
    """The last place before a conflict at which a train can wait for the others, or None if none is found."""
    railway = train.railway
    steps = [step for step in forecast.steps.get(train.handle, ()) if step.tick <= conflict.tick]
    if not steps:
        return None
    places = _stations(train, steps) if railway.is_described else _loops(train, steps)
    candidates = list(islice(places, MOST_PLACES))
    if not train.is_on_map or train.is_standing:
        candidates.append(Remedy(train, HOLD, _sets_off(train, steps[0]) - 1))
    return next((each for each in candidates if _avoids(orders, forecast, conflict, each)), None)


def _sets_off(train: Train, first: Step) -> int:
    """The earliest tick in which a standing train may begin its first step."""
    if train.railway.is_described:  # It is seen at its first platform only when it is due out.
        return max(first.tick, train["departure"] + 1) if not train.is_on_map else first.tick
    return first.tick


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
            ends += [end_of_track(other) for other in sorted(others) if not network.places["no_entry"][other]]
        yield from (Remedy(train, DispatchOrder("siding", end), _deadline(way, index)) for end in ends if end)


def _avoids(orders: Orders, forecast: Forecast, conflict: Conflict, remedy: Remedy) -> bool:
    """Whether another train of the conflict gets further while this one waits, and they do not deadlock afterwards."""
    train, railway = remedy.train, remedy.train.railway
    try:
        orders.check(train, remedy.order)
    except Refusal:
        return False
    release = conflict.tick + (conflict.wait or 0) + ticks_of(railway, 30, 60)
    trial = Forecast(railway, release + horizon(railway) // 2, {train: remedy.order}, release)
    others = [each for each in conflict.trains if each is not train]
    if any(each.is_deadlock and train in each.trains and {*others} & {*each.trains} for each in trial.conflicts):
        return False
    by = release if conflict.is_deadlock else conflict.tick + (conflict.wait or 0)
    if not conflict.is_deadlock and any(each.trains == conflict.trains for each in trial.conflicts):
        return False
    return any(_steps_by(trial, each, by) > _steps_by(forecast, each, by) for each in others)


def _steps_by(forecast: Forecast, train: Train, tick: int) -> int:
    return sum(step.tick <= tick for step in forecast.steps.get(train.handle, ()))
