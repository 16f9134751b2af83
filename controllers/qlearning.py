"""The first learner, and the one to copy."""

from collections.abc import Mapping
from typing import Any

from emurail import Controller, Percept


class QLearning(Controller):
    """Learns by Q-learning what each command is worth, in any world with discrete senses."""

    history_length = 0

    def __init__(self, rate: float = 0.5, discount: float = 0.95, explore: float = 3, cost: float = 1) -> None:
        if not (0 < rate <= 1 and 0 <= discount <= 1 and explore >= 0):
            raise ValueError("rate and discount lie between 0 and 1, and explore is 0 or more")
        self.rate = rate
        self.discount = discount
        self.explore = explore  # For about how many tries of each command it acts at random.
        self.cost = cost  # What it charges itself for a step, so that it hurries where no reward says so.
        self.worth: dict[str, dict[str, float]] = {}  # By observation and command.
        self.visits: dict[str, int] = {}

    def reset(self) -> None:
        self.last: list[str] = []  # The observation and the command that wait for their outcome.

    def process(self, percept: Percept) -> str | None:
        if not percept.commands:
            return None
        self._learn(percept)
        seen, worth = percept.observation, self._worth(percept)
        practice = self.explore * len(worth)
        if not self.frozen and percept.random.random() * (practice + self.visits.get(seen, 0)) < practice:
            command = percept.random.choice(percept.commands)
        else:
            best = max(worth.values())
            command = percept.random.choice([each for each in worth if worth[each] == best])
        self.last = [seen, command]
        return command

    def done(self) -> None:
        self._learn(self.percept)

    def _worth(self, percept: Percept) -> dict[str, float]:
        known = self.worth.get(percept.observation, {})
        return {command: known.get(command, 0.0) for command in percept.commands}

    def _learn(self, percept: Percept) -> None:
        if self.frozen or not self.last:
            return
        seen, command = self.last
        future = 0.0 if percept.finished else max(self._worth(percept).values(), default=0.0)
        target = percept.reward - self.cost + self.discount * future
        old = self.worth.setdefault(seen, {}).get(command, target)
        self.worth[seen][command] = old + self.rate * (target - old)
        self.visits[seen] = self.visits.get(seen, 0) + 1

    def save_state(self) -> Mapping[str, Any]:
        return {"last": self.last}

    def load_state(self, state: Mapping[str, Any]) -> None:
        self.last = state["last"]

    def save_learning(self) -> Mapping[str, Any]:
        return {"worth": self.worth, "visits": self.visits}

    def load_learning(self, learning: Mapping[str, Any]) -> None:
        self.worth, self.visits = learning["worth"], learning["visits"]
