"""Keeping each resource's chain of visits."""

import numpy as np
from numpy.typing import NDArray

from emurail.rail import NOWHERE, Integers, Record, Records, compiled


@compiled
def book(routes: Records, visits: Records, heads: Integers, train: int) -> None:
    """Chain a route's visits in among the others."""
    for index in range(routes[train].first, routes[train].end):
        visit = visits[index]
        visit.earlier, visit.later = NOWHERE, heads[visit.resource]
        while visit.later != NOWHERE and visits[visit.later].enter < visit.enter:
            visit.earlier, visit.later = visit.later, visits[visit.later].later
        if visit.earlier == NOWHERE:
            heads[visit.resource] = index
        else:
            visits[visit.earlier].later = index
        if visit.later != NOWHERE:
            visits[visit.later].earlier = index


@compiled
def unchain(visits: Records, heads: Integers, visit: Record) -> None:
    if visit.earlier == NOWHERE:
        heads[visit.resource] = visit.later
    else:
        visits[visit.earlier].later = visit.later
    if visit.later != NOWHERE:
        visits[visit.later].earlier = visit.earlier


@compiled
def cancel(routes: Records, visits: Records, heads: Integers, train: int) -> None:
    route = routes[train]
    for index in range(route.first, route.end):
        unchain(visits, heads, visits[index])
    route.end = route.first
    route.parked = False


@compiled
def would_swap(routes: Records, visits: Records, index: int, resource: int, tick: int) -> bool:
    """Whether the train of a visit goes on into `resource` at the tick at which another would come out of it."""
    goes_on = index + 1 < routes[visits[index].train].end
    return bool(visits[index].leave == tick and goes_on and visits[index + 1].resource == resource)


@compiled
def mark_conflicts(routes: Records, visits: Records, heads: Integers, route: Records, out: NDArray[np.bool_]) -> None:
    """Mark the trains whose bookings clash with a route that is not booked."""
    for step in range(len(route)):
        wanted = route[step]
        index = heads[wanted.resource]
        while index != NOWHERE and visits[index].enter < wanted.leave:
            swap = step > 0 and would_swap(routes, visits, index, route[step - 1].resource, wanted.enter)
            if swap or visits[index].leave > wanted.enter:
                out[visits[index].train] = True
            index = visits[index].later
