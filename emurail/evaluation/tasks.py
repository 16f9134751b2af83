"""The fixed set of tasks on which language models are scored. `tasks.toml` lists them.

Scores can be compared only within a version. So whatever changes a task, or what a model reads, needs a new `VERSION`.
"""

import tomllib
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from emurail.errors import EmurailError, suggestion
from emurail.language.source_files import bundled_worlds
from emurail.search.problem import search_problem
from emurail.text.single import TextEnv, text_env

VERSION = 1
INVALID_IN_A_ROW = 10  # Then an episode is ended, since a model that repeats itself would only use up tokens.
SEARCH = "search"  # In place of a controller: the shortest solution.

OPENING = """\
You are playing a game in text. Get the highest score that you can.
In each turn you may think briefly. Then end your reply with one line of this form:
Command: <a command of the game>
You have {turns} turns, and each reply uses one, even a question. After them, or after {invalid} invalid replies in a \
row, the game is played out as if you did nothing but wait.

{rules}"""


@dataclass(frozen=True)
class Limits:
    """The limits of an episode. They affect its score, so all episodes of an evaluation have the same."""

    turns: int | None = None  # None for each task's own.
    reply_tokens: int = 4096
    prompt_tokens: int = 8000
    episode_tokens: int = 1_000_000

    def turns_of(self, task: "Task") -> int:
        return self.turns or task.turns


@dataclass(frozen=True)
class Task:
    """A role in a bundled world, with the seeds on which it is played.

    Attributes:
        world, player, settings: As for `text_env`.
        seeds: One for each episode.
        best: The bundled controller that plays the role best, or `SEARCH`.
        turns: The default limit of an episode.
        others: The controller of what the player does not drive, in place of the world's own.
    """

    name: str
    world: str
    player: str
    seeds: tuple[int, ...]
    turns: int
    best: str
    settings: Mapping[str, object] = field(default_factory=dict)
    others: str | None = None

    def environment(self, record: Path | None = None) -> TextEnv:
        return text_env(self._bundled(), self.player, settings=self.settings, controller=self.others, record=record)

    def _bundled(self) -> Path:
        """Return the world's path. By its name alone, a folder of the user's with that name would be taken."""
        return bundled_worlds()[self.world]

    def opening(self, rules: str, limits: Limits) -> str:
        """Return the first message of an episode, given the world's first text."""
        return OPENING.format(turns=limits.turns_of(self), invalid=INVALID_IN_A_ROW, rules=rules)

    def baselines(self, seed: int) -> dict[str, float | str]:
        """Return the scores of doing nothing, of `random` and of the best player, and the name of that."""
        with closing(self.environment()) as env:
            env.reset(seed=seed)
            return {
                "idle": float(env.give_up()["score"]),
                "random": env.score_of("random", seed),
                "best": self._searched_score(seed) if self.best == SEARCH else env.score_of(self.best, seed),
                "best_player": self.best,
            }

    def _searched_score(self, seed: int) -> float:
        """Return the score at the nearest ending, by breadth-first search."""
        problem = search_problem(self._bundled(), seed, settings=self.settings)
        seen, frontier = {problem.start}, deque([problem.start])
        while not (state := frontier.popleft()).ended:
            for action in problem.actions(state):
                if (following := problem.step(state, action)) not in seen:
                    seen.add(following)
                    frontier.append(following)
        return float(state.score)


def _read_tasks() -> tuple[Task, ...]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return tuple(Task(name, **table | {"seeds": tuple(table["seeds"])}) for name, table in tables.items())


TASKS = _read_tasks()


def tasks_named(names: Iterable[str] | str | None) -> list[Task]:
    """Return the tasks with these names, or all for None, in the order of the set."""
    known = [task.name for task in TASKS]
    wanted = (
        known if names is None else [str(name).casefold() for name in ([names] if isinstance(names, str) else names)]
    )
    if not wanted:
        raise EmurailError(f"name at least one task. {suggestion('', known)}")
    for name in wanted:
        if name not in known:
            raise EmurailError(f"there is no task called {name[:60]!r}. {suggestion(name, known)}")
    return [task for task in TASKS if task.name in wanted]
