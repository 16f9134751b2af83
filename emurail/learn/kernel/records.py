"""The arrays that the rail lens works on."""

from typing import NamedTuple

import numpy as np

from emurail.rail import Integers, Records, record_of

ROUTE_LENGTH = 96  # The most places in a route.
WAYS = 2  # The most that a train chooses between.
WAIT = 0  # A choice. The ways follow it, the cheapest first.
SEARCH_LIMIT = 600  # The most places that one search goes over.

# What never changes about a place.
PLACE_TRAITS = record_of(
    wrong_side=np.bool_,  # A parallel track lies to the right.
    junction=np.bool_,  # Its cell is a switch or a crossing.
    escape=np.bool_,  # A train that comes the other way can turn aside in its cell.
)

# By cell and side: the routes that leave there, and in how many ticks the first of their trains does.
MARK = record_of(routes=np.int32, soonest=np.int32)

# What a search knows of a place. It counts only if `search` is the one under way.
LABEL = record_of(search=np.int64, cost=np.float32, before=np.int32, depth=np.int32)

# The way that a train could take next. Its `route` begins with the first place that the train would enter.
WAY = record_of(route=(np.int32, ROUTE_LENGTH), cost=np.float32, is_open=np.bool_)


class RailInputs(NamedTuple):
    """Some railways, as a batch's state and a panel show them. `spots`, and those after, are by map."""

    tick: Integers
    limit: Integers
    map: Integers
    trains: Records
    holders: Integers
    traits: Records
    legs: Records
    places: Records
    distances: Integers


class EncoderState(NamedTuple):
    """`routes` lasts from tick to tick, and `ways` from a look to its moves. The rest is room for one world."""

    routes: Integers  # [world, train]: the places that it means to take, from its own. NOWHERE ends them.
    ways: Records  # [world, train, way]
    standing: Integers  # By resource: the train that holds it, or has just been let in.
    onward: Integers  # By train: the place that it means to take after that.
    marks: Records
    labels: Records
    queue: Records
    searches: Integers  # How many there have been.


class WorldInputs(NamedTuple):
    """One world at one tick."""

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
