"""What the roles of a driver and a dispatcher have in common."""

from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.endangered_connections import DECISIONS
from emurail.world.clock import MINUTE

PASSENGER_VERBS = ("passengers", "connections", *DECISIONS)


def ticks_of(railway: Railway, *, minutes: int, ticks: int) -> int:
    """A time that is so many minutes on described lines, and so many ticks on any other railway."""
    clock = railway.world.clock
    return clock.ticks_in(minutes * MINUTE) if clock and railway.is_described else ticks
