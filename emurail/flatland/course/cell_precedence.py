"""Following paths by their order and not their times: only the order in which trains enter each cell is kept.

If that order can be followed at all, it can be followed at any speeds and after any delays.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from emurail.flatland.course.planner_calls import Paths
from emurail.flatland.course.railway_to_one_grid import SingleGrid
from emurail.flatland.io.scenario import Cell, Configuration
from emurail.laws.rail.kernel.records import NOWHERE


class Visit(NamedTuple):
    """One train's entry into one square. Visits sort by their planned timestep."""

    timestep: int
    handle: int
    square: Cell
    place: int  # NOWHERE on a connecting line that `SingleGrid` has added.
    resource: int
    heading: int


Routes = Mapping[int, Sequence[Visit]]  # By handle.


def visit_of(layout: SingleGrid, timestep: int, handle: int, at: Configuration) -> Visit:
    return Visit(timestep, handle, at[0], layout.places.get(at, NOWHERE), layout.resource(at), at[1])


def route_along(
    layout: SingleGrid, paths: Paths, agent: int, first: Visit, targets: Collection[int]
) -> list[Visit] | str:
    """Convert a path to visits, from `first` to a target. If the path is invalid, return a message that says why."""
    route, here, timestep = [first], layout.configuration(first.place), first.timestep
    while route[-1].place not in targets:
        timestep += 1
        if (square := paths.at(agent, timestep)) is None:
            return "its path does not reach its target" if paths.cells[agent] else "its path is empty"
        if square != here[0]:
            if (after := layout.following(here, square)) is None:
                return f"no track leads from {here[0]} to {square}, where its path goes at timestep {timestep}"
            route.append(visit_of(layout, timestep, first.handle, here := after))
    return route


class Itinerary:
    """The visits that are still to be made, by train, and queued by resource in their planned order."""

    def __init__(self, routes: Routes) -> None:
        self.routes = {handle: deque(route) for handle, route in routes.items() if route}
        self._queues: dict[int, deque[Visit]] = defaultdict(deque)  # By resource.
        for visit in sorted(visit for route in routes.values() for visit in route):
            self._queues[visit.resource].append(visit)

    def ahead_of(self, handle: int) -> int:
        """Return the train whose turn it is at this one's next cell. That may be this train itself."""
        return self._queues[self.routes[handle][0].resource][0].handle

    def enter(self, handle: int) -> Visit:
        """Remove and return a train's next visit."""
        visit = self.routes[handle].popleft()
        self._queues[visit.resource].remove(visit)
        if not self.routes[handle]:
            del self.routes[handle]
        return visit

    def drop(self, handle: int) -> None:
        while handle in self.routes:
            self.enter(handle)


def earliest_times(
    routes: Routes, holding: Mapping[int, int], delays: Mapping[int, int]
) -> dict[int, list[int]] | None:
    """Return the earliest timestep of each visit, keeping the order at speed 1. Return None if the order deadlocks.

    `holding` has the resource of each train on the map, and `delays` the timesteps for which some must stand.
    """
    itinerary, held, timestep = Itinerary(routes), dict(holding), 0
    times: dict[int, list[int]] = {handle: [] for handle in routes}
    while itinerary.routes:
        timestep += 1
        holders = {resource: handle for handle, resource in held.items()}
        going = {
            handle: route[0].resource
            for handle, route in itinerary.routes.items()
            if itinerary.ahead_of(handle) == handle and timestep > delays.get(handle, 0)
        }
        # A train that stays is in the way, and so is one that would swap cells.
        while stuck := [
            h for h, to in going.items() if to in holders and going.get(holders[to]) in (None, held.get(h))
        ]:
            for handle in stuck:
                del going[handle]
        if not going:
            if timestep > max(delays.values(), default=0):
                return None
            timestep = min(delay for delay in delays.values() if delay >= timestep)
        for handle in going:
            held[handle] = itinerary.enter(handle).resource
            times[handle].append(timestep)
            if handle not in itinerary.routes:
                del held[handle]
    return times
