"""Tabular Q-learning with replay. It is the simplest learning controller, and a model for writing your own."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from emurail import Controller, Percept

# Where outcomes vary and no reward or penalty has come yet, each command is tried TRIES_FACTOR * sqrt(visits) times.
TRIES_FACTOR = 4
# After that: the width of the upper confidence bound on a Q-value, relative to the spread of the outcomes.
CONFIDENCE_WIDTH = 0.5
TRIES_UNTIL_CERTAIN = 20  # After this many tries with one outcome, a different one means that the world changed.
MOST_REWARDS = 4  # The most distinct rewards recorded for one (observation, command, next observation).


class QLearning(Controller):
    """Learns what each command is worth, by Q-learning with replay, in any world with discrete senses.

    It counts the outcomes of each command, and replays their average. Where they vary, it tries commands again.
    """

    history_length = 0

    def __init__(
        self, rate: float = 0.5, discount: float = 0.95, explore: float = 1, cost: float | None = None, replay: int = 2
    ) -> None:
        if not (0 < rate <= 1 and 0 <= discount <= 1 and explore >= 0 and replay >= 0):
            raise ValueError("rate is above 0 and up to 1, discount is 0 to 1, and explore and replay are 0 or more")
        if not isinstance(cost, int | float | None):
            raise ValueError(f"cost is a number, not {cost!r}")
        self.rate = rate
        self.discount = discount
        self.explore = explore  # At its nth visit it acts at random with the chance explore / n.
        self.cost = cost  # A penalty per step, to favour short paths. By default 1 until the first reward, then 0.
        self.replay = int(replay)  # How many past observations are replayed at each step.
        self.worth: dict[str, dict[str, float]] = {}  # The Q-values, by observation and command.
        # Indexed like `worth`: lists of [next observation (None at the end), count, total reward].
        self.outcomes: dict[str, dict[str, list[list[Any]]]] = {}
        self.visits: dict[str, int] = {}
        self.least_reward = self.most_reward = 0.0  # The range of the rewards seen so far.

    def reset(self) -> None:
        self.last: list[str] = []  # The observation and the command that wait for their outcome.

    def process(self, percept: Percept) -> str | None:
        if not percept.commands:
            return None
        self._learn(percept)
        seen, rng = percept.observation, percept.random
        worth = self.worth.get(seen, {})
        tried = [command for command in percept.commands if command in worth]
        untried = [command for command in percept.commands if command not in worth]
        if not tried or (not self.frozen and (untried or rng.random() * self.visits[seen] < self.explore)):
            command = rng.choice(untried or tried)
        elif not self.frozen and (uncertain := self._worth_retrying(seen, tried)):
            command = rng.choice(uncertain)
        else:
            command = max(tried, key=worth.__getitem__)
        self.last = [seen, command]
        return command

    def _worth_retrying(self, seen: str, commands: list[str]) -> list[str]:
        """Return the commands to try next by an upper confidence bound, or none if no outcome here has varied."""
        outcomes, worth, visits = self.outcomes[seen], self.worth[seen], self.visits[seen]
        if all(len(each) == 1 for each in outcomes.values()):
            return []
        tries = {command: sum(count for _, count, _ in outcomes[command]) for command in commands}
        if self.least_reward == self.most_reward:  # Then nothing tells them apart yet.
            return [command for command in commands if tries[command] < self.explore * TRIES_FACTOR * math.sqrt(visits)]
        values = ([self._value(*outcome) for outcome in each] for each in outcomes.values())
        spread = max(max(each) - min(each) for each in values)
        margin = self.explore * CONFIDENCE_WIDTH * spread * math.sqrt(math.log(visits))
        return [max(commands, key=lambda command: worth[command] + margin / math.sqrt(tries[command]))]

    def _value(self, following: str | None, count: int, rewards: float) -> float:
        """Return the value of one outcome: its mean reward plus the discounted best Q-value of what follows."""
        onward = self.worth.get(following) if following is not None else None
        return rewards / count + (self.discount * max(onward.values()) if onward else 0)

    def done(self) -> None:
        if self.percept.finished:  # An episode cut off by the tick limit is not learned from.
            self._learn(self.percept)

    def _learn(self, percept: Percept) -> None:
        if self.frozen or not self.last:
            return
        seen, command = self.last
        self.visits[seen] = self.visits.get(seen, 0) + 1
        self._count(seen, command, None if percept.finished else percept.observation, percept.reward)
        self._update(seen, command)
        for _ in range(self.replay):
            seen = next(iter(self.outcomes))
            self.outcomes[seen] = self.outcomes.pop(seen)  # To the back of the line.
            for command in self.outcomes[seen]:
                self._update(seen, command)

    def _count(self, seen: str, command: str, following: str | None, reward: float) -> None:
        is_first_reward = reward > 0 and self.most_reward == 0
        if self.cost is None and is_first_reward:  # Forget the step penalties charged so far.
            self.worth = {each: dict.fromkeys(worth, 0.0) for each, worth in self.worth.items()}
        self.least_reward, self.most_reward = min(self.least_reward, reward), max(self.most_reward, reward)
        outcomes = self.outcomes.setdefault(seen, {}).setdefault(command, [])
        alike = [each for each in outcomes if each[0] == following]
        outcome = min(alike, key=lambda each: abs(each[2] / each[1] - reward), default=None)
        if outcome and len(alike) < MOST_REWARDS and not math.isclose(outcome[2] / outcome[1], reward):
            outcome = None
        if outcome is None:
            if len(outcomes) == 1 and outcomes[0][1] > TRIES_UNTIL_CERTAIN:
                outcomes[0][1:] = 1, outcomes[0][2] / outcomes[0][1]
            outcomes.append(outcome := [following, 0, 0.0])
        outcome[1] += 1
        outcome[2] += reward

    def _update(self, seen: str, command: str) -> None:
        tries = total = 0.0
        for following, count, rewards in self.outcomes[seen][command]:
            tries += count
            total += count * self._value(following, count, rewards)
        default_cost = 0 if self.most_reward > 0 else 1
        target = total / tries - (default_cost if self.cost is None else self.cost)
        old = self.worth.setdefault(seen, {}).get(command, target)
        self.worth[seen][command] = old + self.rate * (target - old)

    def save_state(self) -> Mapping[str, Any]:
        return {"last": self.last}

    def load_state(self, state: Mapping[str, Any]) -> None:
        self.last = state["last"]

    def save_learning(self) -> Mapping[str, Any]:
        rewards = [self.least_reward, self.most_reward]
        return {"worth": self.worth, "outcomes": self.outcomes, "visits": self.visits, "rewards": rewards}

    def load_learning(self, learning: Mapping[str, Any]) -> None:
        self.worth, self.outcomes, self.visits = learning["worth"], learning["outcomes"], learning["visits"]
        for by_command in self.outcomes.values():
            for command, outcomes in by_command.items():
                if not isinstance(outcomes[0], list):  # Format 1 has only the last reward, and what followed.
                    by_command[command] = [[outcomes[1], 1, outcomes[0]]]
        seen = (each[2] for by_command in self.outcomes.values() for own in by_command.values() for each in own)
        rewards = learning.get("rewards") or [0.0, *seen]
        self.least_reward, self.most_reward = min(rewards), max(rewards)

    @staticmethod
    def describe_learning(learning: Mapping[str, Any]) -> Iterable[Mapping[str, Any]]:
        visits = learning["visits"]
        for seen in sorted(visits, key=visits.__getitem__, reverse=True):
            worth = learning["worth"][seen]
            best = max(worth, key=worth.__getitem__)
            yield {"if": seen or "anything", "do": best, "worth": worth[best], "visits": visits[seen]}
