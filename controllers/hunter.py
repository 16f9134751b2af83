"""A logical player for the wumpus world. It knows the cave only by its percepts, and takes no risks."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from emurail import Controller, Percept

Room = tuple[int, int]  # Steps east and north of the way out.
Pose = tuple[Room, int]  # With a heading.

HOME = (0, 0)
STEPS = [(1, 0), (0, -1), (-1, 0), (0, 1)]  # By heading: clockwise from the east.
SETS = ("visited", "breezy", "smelly", "missed")


def ahead(room: Room, heading: int) -> Room:
    return room[0] + STEPS[heading][0], room[1] + STEPS[heading][1]


class Hunter(Controller):
    """Plays the wumpus world: enters only rooms that it has proved safe, and shoots when none is left."""

    history_length = 0

    def reset(self) -> None:
        self.room, self.heading = HOME, 0
        self.last = ""
        self.size: int | None = None  # Unknown until it bumps into a far wall. The cave is square.
        self.is_wumpus_dead = False
        self.visited: set[Room] = set()
        self.breezy: set[Room] = set()
        self.smelly: set[Room] = set()
        self.missed: set[Room] = set()  # Where the arrow flew and hit nothing.

    def process(self, percept: Percept) -> str:
        self._update_knowledge(percept)
        self.last = self._decide(percept)
        return self.last

    def _update_knowledge(self, percept: Percept) -> None:
        if self.last == "forward" and percept.bump:
            self.size = max(self.room) + 1 if self.size is None else self.size
        elif self.last == "forward":
            self.room = ahead(self.room, self.heading)
        elif self.last in ("left", "right"):
            self.heading = (self.heading + (1 if self.last == "right" else -1)) % 4
        elif self.last == "shoot" and not percept.scream:
            self.missed = self._in_line(self.room, self.heading, self._wumpus_candidates())
        self.is_wumpus_dead |= bool(percept.scream)
        self.visited.add(self.room)
        if percept.breeze:
            self.breezy.add(self.room)
        if percept.stench:
            self.smelly.add(self.room)

    def _decide(self, percept: Percept) -> str:
        if percept.glitter:
            return "grab"
        if not percept.gold:
            candidates = self._wumpus_candidates()
            pit_free = {room for known in self.visited - self.breezy for room in self._beside(known)} - self.visited
            if safe := pit_free - candidates:
                return self._towards(lambda room, heading: ahead(room, heading) in safe, "forward")
            if percept.arrows and (worth_a_shot := pit_free & candidates):
                return self._towards(lambda room, heading: ahead(room, heading) in worth_a_shot, "shoot")
        return self._towards(lambda room, heading: room == HOME, "climb")

    def _beside(self, room: Room) -> set[Room]:
        rooms = (ahead(room, heading) for heading in range(4))
        return {each for each in rooms if min(each) >= 0 and (self.size is None or max(each) < self.size)}

    def _wumpus_candidates(self) -> set[Room]:
        """Return the rooms next to visited ones in which a living wumpus may be."""
        if self.is_wumpus_dead or not self.smelly:
            return set()
        wumpus_free = {room for known in self.visited - self.smelly for room in self._beside(known)}
        return set.intersection(*map(self._beside, self.smelly)) - wumpus_free - self.visited - self.missed

    def _in_line(self, origin: Room, heading: int, rooms: set[Room]) -> set[Room]:
        (east, north), (x, y) = STEPS[heading], origin
        return {(a, b) for a, b in rooms if (a - x) * north == (b - y) * east and (a - x) * east + (b - y) * north > 0}

    def _towards(self, is_goal: Callable[[Room, int], bool], then: str) -> str:
        """Return the first command of the shortest path through visited rooms to a goal pose, or `then` if at one."""
        first: dict[Pose, str] = {(self.room, self.heading): ""}
        frontier = deque(first)
        while not is_goal(*frontier[0]):
            room, heading = pose = frontier.popleft()
            moves = {
                "forward": (ahead(room, heading), heading),
                "left": (room, (heading - 1) % 4),
                "right": (room, (heading + 1) % 4),
            }
            for command, then_at in moves.items():
                if then_at[0] in self.visited and then_at not in first:
                    first[then_at] = first[pose] or command
                    frontier.append(then_at)
        return first[frontier[0]] or then

    def save_state(self) -> Mapping[str, Any]:
        facts = {name: getattr(self, name) for name in ("room", "heading", "last", "size", "is_wumpus_dead")}
        return facts | {name: sorted(getattr(self, name)) for name in SETS}

    def load_state(self, state: Mapping[str, Any]) -> None:
        self.room, self.heading, self.last = (state["room"][0], state["room"][1]), state["heading"], state["last"]
        self.size, self.is_wumpus_dead = state["size"], state["is_wumpus_dead"]
        for name in SETS:
            setattr(self, name, {(east, north) for east, north in state[name]})
