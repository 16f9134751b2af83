"""A solution to the course's three questions. Like a student's, it knows only what its functions are given.

Each train is routed through the times that the others leave free (safe-interval path planning). In question 3 a train
that finds no way turns some of the others out, small groups are routed again while that helps, and after a breakdown
every cell keeps its order of visitors, so that no delay can end in a deadlock.
"""

from bisect import bisect_left, insort
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from itertools import compress, groupby, pairwise, product
from random import Random
from typing import Any, NamedTuple

Cell = tuple[int, int]
Path = list[Cell]
Place = tuple[Cell, int]  # A cell, and the heading with which a train entered it.
Route = list[tuple[Cell, int]]  # Each cell, and the timestep at which it is entered.

OFFSETS = ((-1, 0), (0, 1), (1, 0), (0, -1))
FOREVER = 10**9
TRIES, MORE_TRIES = 4, 200  # Routing attempts in `fit_all`: for each train, and in addition.
GROUP = 4  # The most trains that are routed again together.
FIRST_GROUPS, LATER_GROUPS = 300, 10  # How many groups are tried: in the first plan, and after each breakdown.


class PlannedTrain(NamedTuple):
    """A train to route: where it is, where it is going, and its times."""

    place: Place
    goal: Cell
    ready: int  # The first timestep at which it can be in another cell.
    deadline: int = FOREVER


class TrackGraph:
    """The track as a graph."""

    latest: "TrackGraph | None" = None

    def __init__(self, rail: Any) -> None:
        self.key = rail.grid.shape, rail.grid.tobytes()
        self.exits: dict[Place, list[Place]] = defaultdict(list)
        self.entrances: dict[Place, list[Place]] = defaultdict(list)
        self._distances: dict[Cell, dict[Place, int]] = {}
        rows, columns = rail.grid.nonzero()
        for (row, column), heading in product(zip(rows.tolist(), columns.tolist(), strict=True), range(4)):
            for side in compress(range(4), rail.get_transitions(row, column, heading)):
                after = (row + OFFSETS[side][0], column + OFFSETS[side][1]), side
                self.exits[(row, column), heading].append(after)
                self.entrances[after].append(((row, column), heading))

    @classmethod
    def of(cls, rail: Any) -> "TrackGraph":
        """Return the graph of a rail.

        Each call is given a new copy of the rail, so the last graph is cached by its grid.
        """
        if cls.latest is None or cls.latest.key != (rail.grid.shape, rail.grid.tobytes()):
            cls.latest = cls(rail)
        return cls.latest

    def distances(self, goal: Cell) -> dict[Place, int]:
        """The fewest moves from each place that leads to the goal."""
        if goal not in self._distances:
            table = self._distances[goal] = {(goal, heading): 0 for heading in range(4)}
            queue = deque(table)
            while queue:
                place = queue.popleft()
                for before in self.entrances[place]:
                    if before not in table:
                        table[before] = table[place] + 1
                        queue.append(before)
        return self._distances[goal]


class PathPlan:
    """Conflict-free routes from the timestep `now` on, with a reservation table of the visits to each cell."""

    def __init__(self, rail: Any, trains: dict[int, PlannedTrain], now: int, limit: int) -> None:
        self.network, self.trains, self.now, self.limit = TrackGraph.of(rail), trains, now, limit
        self.routes: dict[int, Route] = {}
        self.visits: dict[Cell, list[tuple[int, int, int]]] = defaultdict(list)  # Enter, leave and handle, in order.
        self.in_the_way: list[int] = []  # The trains that the last search ran into.
        self.random = Random(now)

    def book(self, handle: int, route: Route, stay: int = 1) -> None:
        self.cancel(handle)
        self.routes[handle] = route
        leaving = [time for _, time in route[1:]] + [route[-1][1] + stay]
        for (cell, enter), leave in zip(route, leaving, strict=True):
            insort(self.visits[cell], (enter, leave, handle))

    def cancel(self, handle: int) -> None:
        for cell, _ in self.routes.pop(handle, ()):
            self.visits[cell] = [visit for visit in self.visits[cell] if visit[2] != handle]

    def hold(self, handle: int, longer: int = 0) -> None:
        """Reserve the cell of a train that has no route, for as long as it cannot leave."""
        train = self.trains[handle]
        self.cancel(handle)
        others = self.visits[train.place[0]]
        until = min(train.ready + longer, others[0][0] if others else FOREVER)
        self.book(handle, [(train.place[0], self.now)], until - self.now)

    def search(self, train: PlannedTrain) -> Route | None:
        """Return the route that arrives first, or None: A* over places and the gaps between their cells' visits."""
        distances, self.in_the_way = self.network.distances(train.goal), []
        if train.place not in distances or any(enter <= self.now for enter, _, _ in self.visits[train.place[0]][:1]):
            return None
        frontier: list[Any] = [(0, distances[train.place], self.now, train.place, 0, ())]
        earliest = {(train.place, 0): self.now}
        while frontier:
            _, left, time, place, gap, trail = heappop(frontier)
            if time > earliest[place, gap]:
                continue
            trail = (place[0], time, trail)
            if not left:
                return _unwound(trail)
            here = self.visits[place[0]]
            must_leave, _, follower = here[gap] if gap < len(here) else (self.limit, 0, None)
            soonest = max(time + 1, train.ready)
            for after in self.network.exits[place]:
                there, left = self.visits[after[0]], distances.get(after, FOREVER)
                for index in range(bisect_left(there, (soonest + 1,)), len(there) + 1):
                    _, vacated, leader = there[index - 1] if index else (0, 0, -1)
                    enter = max(soonest, vacated)
                    is_swap = enter == must_leave == vacated and leader == follower
                    if vacated > soonest or is_swap:
                        self.in_the_way += [leader] if follower is None else [leader, follower]
                    if enter > must_leave or enter + left >= self.limit:
                        break
                    fits = index == len(there) or enter < there[index][0]
                    if fits and not is_swap and enter < earliest.get((after, index), FOREVER):
                        earliest[after, index] = enter
                        heappush(frontier, (enter + left, left, enter, after, index, trail))
            if follower is not None and must_leave < soonest:
                self.in_the_way.append(follower)
        return None

    def route(self, handle: int, delay: int = 0) -> bool:
        """Search and reserve a route for a train, or else hold its cell. Return whether it got a route."""
        self.cancel(handle)
        train = self.trains[handle]
        if route := self.search(train._replace(ready=train.ready + delay)):
            self.book(handle, route)
        else:
            self.hold(handle)
        return bool(route)

    def has_route(self, handle: int) -> bool:
        return self.routes[handle][-1][0] == self.trains[handle].goal

    def fit_all(self) -> None:
        """Route all trains, shortest journey first.

        A blocked train evicts random others, so that evictions do not cycle.
        """
        for handle in self.trains:
            self.hold(handle)
        possible = (handle for handle in self.trains if self.alone(handle) < self.limit)
        queue, setbacks = deque(sorted(possible, key=self.alone)), dict.fromkeys(self.trains, 0)
        for _ in range(TRIES * len(self.trains) + MORE_TRIES):
            if not queue:
                break
            handle = queue.popleft()
            if self.route(handle, self.random.randint(0, setbacks[handle] // 4)):
                continue
            setbacks[handle] += 1
            for other in self.some(self.in_the_way, 1 + setbacks[handle] // 3):
                if other in queue:
                    self.hold(other)
                else:
                    self.hold(other, self.random.randint(0, setbacks[handle]))
                    queue.append(other)
            queue.appendleft(handle)

    def improve(self, late: Iterable[int], groups: int) -> None:
        """Reroute each of the `late` trains, and then up to `groups` random groups (large-neighbourhood search)."""
        for handle in late:
            self.route_again([handle])
        for _ in range(groups):
            delays = {h: self.routes[h][-1][1] - self.alone(h) for h in self.trains if self.has_route(h)}
            if not any(delays.values()):
                return
            (handle,) = self.random.choices(list(delays), list(delays.values()))
            self.route_again([handle, *self.some(self.met_alone(handle), self.random.randrange(1, GROUP))])

    def route_again(self, group: Sequence[int]) -> None:
        """Reroute a group of trains in order, and keep the new routes unless they cost more."""
        old, cost = {h: self.routes[h] for h in group if self.has_route(h)}, sum(map(self.cost, group))
        for handle in old:
            self.hold(handle)
        if not all(map(self.route, old)) or sum(map(self.cost, group)) > cost:
            for handle in old:
                self.cancel(handle)
            for handle, route in old.items():
                self.book(handle, route)

    def met_alone(self, handle: int) -> list[int]:
        """Return the trains that this one would meet on its shortest route if it never waited."""
        train, met = self.trains[handle], []
        distances, place = self.network.distances(train.goal), train.place
        for time in range(train.ready, self.alone(handle) + 1):
            place = min(self.network.exits[place], key=lambda after: distances.get(after, FOREVER))
            met += [other for enter, leave, other in self.visits[place[0]] if enter <= time <= leave]
        return [other for other in met if other != handle]

    def some(self, handles: Sequence[int], most: int) -> list[int]:
        different = sorted(set(handles))
        return self.random.sample(different, min(most, len(different)))

    def alone(self, handle: int) -> int:
        """Return when a train would arrive if there were no others."""
        train = self.trains[handle]
        distance = self.network.distances(train.goal).get(train.place, FOREVER)
        return train.ready - 1 + distance if distance else self.now

    def cost(self, handle: int) -> int:
        arrival = self.routes[handle][-1][1]
        return arrival + max(0, arrival - self.trains[handle].deadline)

    def path(self, handle: int) -> Path:
        return _path_of(self.routes[handle]) if self.has_route(handle) else []


def _unwound(trail: Any) -> Route:
    route = []
    while trail:
        cell, time, trail = trail
        route.append((cell, time))
    return route[::-1]


def _path_of(route: Route) -> Path:
    return [cell for (cell, enter), (_, leave) in pairwise(route) for _ in range(enter, leave)] + [route[-1][0]]


def _route_of(path: Path, first: int) -> Route:
    return [(path[t], t) for t in range(first, len(path)) if t == first or path[t] != path[t - 1]]


def _retimed(routes: dict[int, Route], trains: dict[int, PlannedTrain], now: int) -> dict[int, Route]:
    """Return the same routes at the earliest times that keep the order of the trains at each cell."""
    times = {handle: [now] for handle in routes}
    last = {route[0][0]: (handle, 0) for handle, route in routes.items()}  # The latest visit to each cell.
    moves = sorted((route[i][1], handle, i) for handle, route in routes.items() for i in range(1, len(route)))
    for _, same_time in groupby(moves, key=lambda move: move[0]):
        group = [(handle, index, routes[handle][index][0]) for _, handle, index in same_time]
        for handle, _, _ in group:
            times[handle].append(max(times[handle][-1] + 1, trains[handle].ready))
        is_settled = False
        while not is_settled:  # A delay runs back along trains that move nose to tail.
            is_settled = True
            for handle, index, cell in group:
                if cell in last:
                    leader, visit = last[cell]
                    vacated = times[leader][visit + 1] if visit + 1 < len(times[leader]) else times[leader][visit] + 1
                    if vacated > times[handle][index]:
                        times[handle][index], is_settled = vacated, False
        last.update((cell, (handle, index)) for handle, index, cell in group)
    return {h: [(cell, time) for (cell, _), time in zip(route, times[h], strict=True)] for h, route in routes.items()}


def get_path_q1(start: Cell, start_direction: int, goal: Cell, rail: Any, max_timestep: int) -> Path:
    """Return the shortest path for a single train."""
    return get_path_q2(start, start_direction, goal, rail, 0, [], max_timestep)


def get_path_q2(
    start: Cell, start_direction: int, goal: Cell, rail: Any, agent_id: int, existing_paths: list[Path], limit: int
) -> Path:
    """Return the earliest path that avoids the earlier trains' paths, or [] if there is none."""
    plan = PathPlan(rail, {}, 0, limit)
    for handle, path in enumerate(existing_paths):
        if path:
            plan.book(handle, _route_of(path, 0))
    route = plan.search(PlannedTrain((start, start_direction), goal, 1))
    return _path_of(route) if route else []


def get_path_q3(agents: list[Any], rail: Any, max_timestep: int) -> list[Path]:
    """Return conflict-free paths for all trains, with their deadlines in view."""
    trains = {}
    for agent in agents:
        ready = max(1, agent.malfunction_data["malfunction"])  # Timestep 0 counts as one of the broken ones.
        start = agent.initial_position, agent.initial_direction
        trains[agent.handle] = PlannedTrain(start, agent.target, ready, agent.deadline)
    plan = PathPlan(rail, trains, 0, max_timestep)
    plan.fit_all()
    plan.improve([], min(FIRST_GROUPS, 10 * len(trains)))
    return [plan.path(handle) for handle in trains]


def replan(
    agents: list[Any], rail: Any, now: int, paths: list[Path], limit: int, broken: list[int], failed: list[int]
) -> list[Path]:
    """Delay the paths after a breakdown, keeping the order at each cell, and then reroute the trains made late."""
    trains, routes = {}, {}
    for agent in (agent for agent in agents if agent.position):
        path, ready = paths[agent.handle], now + 1 + agent.malfunction_data["malfunction"]
        trains[agent.handle] = PlannedTrain((agent.position, agent.direction), agent.target, ready, agent.deadline)
        routes[agent.handle] = _route_of(path, now if path[now] == agent.position else now - 1)
    plan = PathPlan(rail, trains, now, limit)
    for handle, route in _retimed(routes, trains, now).items():
        plan.book(handle, route)
    plan.improve([h for h in trains if plan.routes[h][-1][1] > routes[h][-1][1]], LATER_GROUPS)
    return [path[:now] + plan.path(handle) if handle in trains else path for handle, path in enumerate(paths)]
