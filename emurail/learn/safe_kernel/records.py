"""The arrays and records that the kernel works on."""

from typing import NamedTuple

import numpy as np

from emurail.learn.kernel.records import WAYS as WAYS
from emurail.rail import Floats, Integers, Records, record_of

WAIT = 0  # The choice to wait. Choices 1 and up are the ways, cheapest first.
SEARCH_LIMIT = 600  # The most places that one search visits. From there a route takes the shortest way.

# What the routes of other trains do at one place. Times are in ticks from now.
TRAFFIC = record_of(
    along=np.int32,  # How many routes enter it.
    last_along=np.float32,  # When the last of those trains leaves it.
    against=np.int32,  # How many leave its cell by the side at which it is entered.
    first_against=np.float32,  # When the first of those trains comes, and when the last is gone.
    last_against=np.float32,
    waiting_along=np.float32,  # The same counts for the trains that are due, or soon will be, and have not departed.
    waiting_against=np.float32,
    urgency_along=np.float32,  # The greatest `urgency` of any of these trains.
    urgency_against=np.float32,
    speed_along=np.float32,  # The top speed of the fastest train on the map that is still to enter it.
)

# A place's entry in the route search. It is valid only if `search` is the number of the current search.
LABEL = record_of(search=np.int64, cost=np.float32, time=np.float32, before=np.int32, depth=np.int32)

# When the trains on the map are expected to arrive, in ticks from now.
FORECAST = record_of(
    own_arrival=np.float32,  # Of the train that is choosing.
    total=np.float32,  # These three are sums over the trains: of their times,
    arrivals=np.float32,  # their chances of arriving within the limit,
    lateness=np.float32,  # and the ticks by which they miss their deadlines.
    stuck=np.float32,  # How many could not be forecast.
)

# What is known of a way besides its route.
WAY = record_of(
    is_open=np.bool_,
    cost=np.float32,  # As the search counts it.
    arrival=np.float32,  # The estimated ticks to the target.
    rounds=np.int32,  # Of the deadlock test: how many it took to clear the line, and in which this train arrived.
    own_round=np.int32,
)

# Where a train is on its route. In the deadlock test, that is where it has been moved to.
CURSOR = record_of(
    index=np.int32,  # NOWHERE if it is off the map.
    end=np.int32,
    blocked=np.int32,  # In the test: the index at which another train was last found in its way.
    ready=np.float32,  # In a forecast: when it can go on.
)


class SafeState(NamedTuple):
    """The kernel's memory.

    The first two fields last from tick to tick, and the next two from `show_choices` to `make_moves`. The rest is
    working memory for one world at a time.
    """

    routes: Integers  # [world, train]: the places that it means to take, from its own. NOWHERE ends them.
    tolerated_stuck: Integers  # By world: how many trains the deadlock test is allowed to leave stuck. Normally none.
    way_routes: Integers  # [world, train, way]: the same, from the first place that the train would enter.
    ways: Records  # [world, train, way]
    cursors: Records  # By train: where it will be once the moves that are settled so far have been made.
    holders: Integers  # By resource: the train that will then hold it.
    traffic: Records  # By place.
    labels: Records
    queue: Records
    searches: Integers  # One element: the number of searches so far.
    test_cursors: Records  # The deadlock test's own.
    test_holders: Integers
    test_trains: Integers
    routes_by_place: Integers
    routes_by_resource: Integers
    free_from: Floats  # By resource, in a forecast.
    forecasts: Records  # As things are, and with one train's choice.
    spare_way: Records


class SafeInputs(NamedTuple):
    """The arrays of one world at one tick."""

    tick: int
    limit: int
    trains: Records
    calls: Records
    traits: Records
    legs: Records
    places: Records
    distances: Integers
    routes: Integers
    tolerated_stuck: Integers  # One element.
    way_routes: Integers
    ways: Records
    state: SafeState
