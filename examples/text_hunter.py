"""A player of `wumpus` who reads only the text of `emurail.text_env`, as a language model would.

It enters only rooms that it has proved safe, shoots when there is none left, and then goes home.

    python examples/text_hunter.py 7
"""

import re
import sys
from collections import deque

import gymnasium

import emurail

Room = tuple[int, int]  # Steps east and north of the way out.

HOME = (0, 0)
STEPS = {"east": (1, 0), "south": (0, -1), "west": (-1, 0), "north": (0, 1)}  # Clockwise.


def ahead(room: Room, heading: str) -> Room:
    return room[0] + STEPS[heading][0], room[1] + STEPS[heading][1]


def turned(heading: str, quarters: int) -> str:
    return [*STEPS][([*STEPS].index(heading) + quarters) % 4]


class Hunter:
    """What the texts so far have told of the cave."""

    def __init__(self) -> None:
        self.room, self.heading = HOME, "east"
        self.size: int | None = None  # Unknown until it bumps into a far wall.
        self.has_gold = self.has_shot = self.has_killed = False
        self.visited: set[Room] = set()
        self.breezy: set[Room] = set()
        self.smelly: set[Room] = set()
        self.missed: set[Room] = set()  # Where the arrow hit nothing.

    def read(self, text: str) -> None:
        if found := re.search(r"^You (go|face) (\w+)\.", text, re.MULTILINE):
            self.heading = found[2]
            self.room = ahead(self.room, self.heading) if found[1] == "go" else self.room
        if "You bump into a wall." in text:
            self.size = self.size or max(self.room) + 1
        if "The arrow flies" in text:
            self.has_shot, self.has_killed = True, "A scream echoes" in text
            room = self.room
            for _ in self.visited:
                self.missed.add(room := ahead(room, self.heading))
        self.has_gold |= "You have the gold." in text
        self.visited.add(self.room)
        if "You feel a breeze." in text:
            self.breezy.add(self.room)
        if "There is a stench." in text:
            self.smelly.add(self.room)

    def answer(self, text: str) -> str:
        self.read(text)
        if "Something glitters." in text:
            return "grab"
        if not self.has_gold:
            lairs, without_pit = self.possible_lairs(), self.beside(self.visited - self.breezy) - self.visited
            if safe := without_pit - lairs:
                return self.face(safe, "forward")
            if not self.has_shot and without_pit & lairs:
                return self.face(without_pit & lairs, "shoot")
        return self.walk({(HOME, heading) for heading in STEPS}, "climb")

    def beside(self, rooms: set[Room]) -> set[Room]:
        near = {ahead(room, heading) for room in rooms for heading in STEPS}
        return {room for room in near if min(room) >= 0 and (self.size is None or max(room) < self.size)}

    def possible_lairs(self) -> set[Room]:
        if self.has_killed or not self.smelly:
            return set()
        near_all = set.intersection(*(self.beside({room}) for room in self.smelly))
        return near_all - self.beside(self.visited - self.smelly) - self.visited - self.missed

    def face(self, rooms: set[Room], then: str) -> str:
        return self.walk({(room, way) for room in self.visited for way in STEPS if ahead(room, way) in rooms}, then)

    def walk(self, goals: set[tuple[Room, str]], then: str) -> str:
        """Return the first command of the shortest way through known rooms to a goal, or `then` if it is at one."""
        first = {(self.room, self.heading): ""}
        frontier = deque(first)
        while frontier[0] not in goals:
            room, heading = pose = frontier.popleft()
            moves = {
                "forward": (ahead(room, heading), heading),
                "left": (room, turned(heading, -1)),
                "right": (room, turned(heading, 1)),
            }
            for command, after in moves.items():
                if after[0] in self.visited and after not in first:
                    first[after] = first[pose] or command
                    frontier.append(after)
        return first[frontier[0]] or then


def play(env: gymnasium.Env[str, str], seed: int) -> tuple[float, list[str]]:
    """Play one episode. Returns the score, and the texts and the answers in turn."""
    text, info = env.reset(seed=seed)
    hunter, transcript = Hunter(), [text]
    while not info["done"]:
        command = hunter.answer(text)
        text, _, _, _, info = env.step(command)
        transcript += [f"> {command}", text]
    return info["score"], transcript


if __name__ == "__main__":
    print(*play(emurail.text_env("wumpus"), int(sys.argv[1]) if sys.argv[1:] else 7)[1], sep="\n")
