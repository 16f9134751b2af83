"""The senses that cabs and seats have in a world with passengers."""

from collections.abc import Iterable

from emurail.laws.rail.kernel.passenger_records import ANY_NUMBER
from emurail.laws.rail.model.parts import DispatcherSeat, Train
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.endangered_connections import DECISIONS, Connection, endangered, endangered_for
from emurail.world.laws import Form

SENSED = ("aboard", "capacity", "connections", "changing", "must_wait", "may_wait", "decision")
UNSTEADY = ("aboard", "connections", "changing", "must_wait", "may_wait")
FORMS = {"capacity": Form(length=1), "decision": Form(tuple(DECISIONS))}


def _rows(railway: Railway, connections: Iterable[Connection]) -> tuple[tuple[object, ...], ...]:
    name = railway.world.parts.reference
    return tuple(
        (
            *(name(each.train), name(each.station), each.feeder and name(each.feeder)),
            *(each.changing, each.must_wait, each.may_wait, each.lost, each.decision or None),
        )
        for each in connections
    )


def cab_senses(train: Train, passengers: Passengers) -> dict[str, object]:
    """A train's load and endangered connections. The single numbers sum up those at the first stop that has any."""
    connections = endangered_for(train)
    first = [each for each in connections if each.stop == connections[0].stop]
    return {
        "aboard": passengers.loads["aboard"].item(train.handle),
        "capacity": train.service.capacity,
        "connections": _rows(train.railway, connections),
        "changing": sum(each.changing for each in first),
        "must_wait": max((each.must_wait for each in first), default=0),
        "may_wait": max((each.may_wait for each in first), default=0),
        "decision": first[0].decision or None if first else None,
    }


def seat_senses(railway: Railway, seat: DispatcherSeat, passengers: Passengers) -> dict[str, object]:
    """The load and the capacity of each of a seat's trains, and their endangered connections."""
    loads = passengers.loads[[train.handle for train in seat.trains]]
    return {
        "loads": tuple(loads["aboard"].tolist()),
        "capacities": tuple(None if each == ANY_NUMBER else each for each in loads["capacity"].tolist()),
        "connections": _rows(railway, (each for each in endangered(railway) if each.train.seat is seat)),
    }
