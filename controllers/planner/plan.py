"""A plan: a route for each train, none of which clash."""

import numpy as np

from emurail.rail import NEVER, NOWHERE, UNREACHABLE, Integers, Panel, Records

from . import bookings, execution
from .records import NODE, ROUTE, VISIT
from .search import search

DETOUR = 100  # How many cells a route may be longer than the longest shortest one.
LEAST_NODES = 200_000


class Plan:
    def __init__(self, trains: int, resources: int, places: int, stride: int) -> None:
        self.stride = stride  # The room for each route.
        self.routes = np.zeros(trains, ROUTE)
        self.routes["first"] = self.routes["end"] = np.arange(trains) * stride
        self.visits = np.zeros(trains * stride, VISIT)
        self.heads = np.full(resources, NOWHERE, np.int32)  # The first visit to each resource.
        self._nodes = np.zeros(max(LEAST_NODES, 4 * places), NODE)
        self._newest = np.full(places, NOWHERE, np.int32)
        self._found = np.zeros(stride, VISIT)

    @classmethod
    def sized_for(cls, panel: Panel) -> "Plan":
        longest = np.max(panel.distances, axis=1, initial=0, where=panel.distances < UNREACHABLE)[panel.legs["goal"]]
        # A train's legs, those of its return included, lie together. Two trains' worth covers any one working.
        bounds = np.concatenate([[0], panel.trains["last_leg"] + 1, [len(longest)]])
        totals = np.concatenate([[0], np.cumsum(longest + 1)])[bounds]
        stride = int((totals[2:] - totals[:-2]).max()) + DETOUR
        return cls(len(panel), int(panel.places["resource"].max()) + 1, len(panel.places), stride)

    def route(self, train: int) -> Records:
        return self.visits[self.routes["first"][train] : self.routes["end"][train]]

    def book(self, train: int, route: Records) -> None:
        """Give a train this route in place of its old one."""
        self.cancel(train)
        first = train * self.stride
        self.visits[first : first + len(route)] = route
        self.routes["first"][train], self.routes["end"][train] = first, first + len(route)
        self.routes["parked"][train] = len(route) == 1 and route["leave"][0] == NEVER
        bookings.book(self.routes, self.visits, self.heads, train)

    def cancel(self, train: int) -> None:
        bookings.cancel(self.routes, self.visits, self.heads, train)

    def foothold(self, panel: Panel, train: int, parked: bool = False) -> Records:
        """The least that a train needs: its present place, until it can leave. Off the map it needs nothing."""
        if not self.routes["on_map"][train]:
            return np.zeros(0, VISIT)
        place = panel.trains["place"][train]
        leave = NEVER if parked else self.routes["ready"][train]
        return np.array([(panel.tick, leave, place, NOWHERE, train, panel.places["resource"][place], 0, 0)], VISIT)

    def conflicts(self, train: int, route: Records) -> list[int]:
        """The other trains whose routes clash with this one."""
        marked = np.zeros(len(self.routes), bool)
        bookings.mark_conflicts(self.routes, self.visits, self.heads, route, marked)
        marked[train] = False
        return [int(other) for other in np.flatnonzero(marked)]

    def search(self, panel: Panel, train: int, leg: int, horizon: int, delay: int = 0) -> Records:
        """The earliest route from the start of `leg` on, for a train that has none booked. Empty if there is none."""
        record, route = panel.trains[train], self.routes[train]
        origin = int(record["place"] if route["on_map"] else record["start"])
        length = search(
            *(self.routes, self.visits, self.heads),
            *(panel.places, panel.legs, panel.calls, panel.distances),
            *(self._nodes, self._newest),
            *(train, origin, leg, int(record["last_leg"])),
            *(panel.tick, int(route["ready"]) + delay, horizon),
            not panel.mine[train],
            self._found,
        )
        return self._found[:length].copy()

    def follow(self, panel: Panel) -> bool:
        return execution.follow(self.routes, self.visits, self.heads, panel.trains, panel.legs, panel.calls, panel.tick)

    def moves(self, panel: Panel) -> Integers:
        return execution.choose_moves(
            self.routes, self.visits, panel.trains, panel.legs, panel.calls, panel.places, panel.tick
        )

    def explain(self, panel: Panel, moves: Integers) -> None:
        execution.name_awaited(self.routes, self.visits, moves, panel.mine, panel.waits_for)

    def booked(self) -> Integers:
        """The indices of all visits, train by train."""
        lengths = self.routes["end"] - self.routes["first"]
        offsets = self.routes["first"] - (np.cumsum(lengths) - lengths)
        indices: Integers = np.arange(lengths.sum()) + np.repeat(offsets, lengths)
        return indices

    def retime(self, panel: Panel) -> None:
        indices = self.booked()
        order = indices[np.argsort(self.visits["enter"][indices], kind="stable")]
        execution.retime(self.routes, self.visits, panel.legs, order, panel.tick)
