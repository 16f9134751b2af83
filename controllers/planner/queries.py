"""What a search is asked for, and the steps that it takes."""

from typing import NamedTuple

from emurail.rail import Record


class Pushing(NamedTuple):
    """How far a search may push other trains."""

    reach: int  # The longest delay, in the plan's units of time. With 0 it pushes none.
    budget: float  # The most that it may pay. On a routed railway that includes the route's own cost.
    weight: float  # What it pays for a push, as a multiple of the estimated cost.


NO_PUSHING = Pushing(0, float("inf"), 1.0)


class Query(NamedTuple):
    """The parameters of one search."""

    route: Record
    ready: int
    horizon: int  # The last tick at which it may arrive.
    alone: bool  # The other trains' visits are no obstacle.
    may_reverse: bool  # On described lines, that is to leave a station by any line, even one away from its goal.
    pushing: Pushing


class Step(NamedTuple):
    """A move from a node into the next place."""

    parent: int
    origin: int  # The place that it leaves: the parent's, the one back from there, or NOWHERE from off the map.
    place: int
    earliest: int
    latest: int
    until: int  # The parent's `until`, which applies if the train stays in its section.
    progress: int
    reverses: bool
    toll: float
