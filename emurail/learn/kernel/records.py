"""The arrays and records that the kernel works on."""

from typing import NamedTuple

import numpy as np

from emurail.rail import Integers, Records, record_of

ROUTE_LENGTH = 96  # The most places in a route.
WAYS = 2  # The most ways that a train chooses between.
WAIT = 0  # The choice to wait. Choices 1 and up are the ways, cheapest first.
SEARCH_LIMIT = 600  # The most places that one search visits.

# What never changes about a place.
PLACE_TRAITS = record_of(
    wrong_side=np.bool_,  # A parallel track lies to the right.
    junction=np.bool_,  # Its cell is a switch or a crossing.
    escape=np.bool_,  # A train that comes the other way can turn aside in its cell.
    has_signal=np.bool_,  # Its cell is a junction, or some train's target.
)

# For each cell and side: how many routes leave there, and the ticks until the first of their trains does.
MARK = record_of(routes=np.int32, soonest=np.int32)

# A place's entry in the route search. It is valid only if `search` is the number of the current search.
LABEL = record_of(search=np.int64, cost=np.float32, before=np.int32, depth=np.int32)

# The way that a train could take next. Its `route` begins with the first place that the train would enter.
WAY = record_of(route=(np.int32, ROUTE_LENGTH), cost=np.float32, is_open=np.bool_)


class RailInputs(NamedTuple):
    """The arrays of several railways, from a batch's state or a panel.

    The fields up to `holders` are indexed by world, and the rest by map.
    """

    tick: Integers
    limit: Integers
    map: Integers
    trains: Records
    calls: Records
    holders: Integers
    traits: Records
    legs: Records
    places: Records
    distances: Integers


class EncoderState(NamedTuple):
    """The kernel's memory.

    `routes` lasts from tick to tick, and `ways` from `show_choices` to `make_moves`. The rest is working memory for one
    world at a time.
    """

    routes: Integers  # [world, train]: the places that it means to take, from its own. NOWHERE ends them.
    ways: Records  # [world, train, way]
    standing: Integers  # By resource: the train that holds it, or has just been let in.
    onward: Integers  # By train: the place that it means to take after that.
    marks: Records
    labels: Records
    queue: Records
    searches: Integers  # One element: the number of searches so far.


class WorldInputs(NamedTuple):
    """The arrays of one world at one tick."""

    tick: int
    limit: int
    trains: Records
    traits: Records
    legs: Records
    places: Records
    distances: Integers
    routes: Integers
    ways: Records
    state: EncoderState
