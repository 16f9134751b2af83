"""The classes that controllers are made from."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Any

from emurail.errors import suggestion
from emurail.world import chance
from emurail.world.perception import Event


@dataclass
class Percept:
    """What one element knows at one tick. Each of its `senses` can be read as an attribute too."""

    tick: int
    element: str
    events: tuple[Event, ...]  # Since the last percept.
    commands: tuple[str, ...]  # Whole commands that it could give now.
    senses: Mapping[str, Any]
    score: float = 0
    reward: float = 0  # What the score has gained since the last percept.
    finished: bool = False  # The rules have ended its trial. One that was cut short at a limit is not finished.
    _luck: tuple[int, int] = field(default=(0, 0), repr=False)  # The world's seed, and the element's identifier.
    _unsteady: Collection[str] = field(default=(), repr=False, compare=False)
    action_axes: tuple[str, ...] = ()  # If there are any, it can also answer with a number from -1 to 1 for each.

    @property
    def random(self) -> Random:
        """A generator seeded by the world's seed, the element and the tick. Runs that use it repeat and resume."""
        kept = vars(self)  # As cached_property would, whose lock costs more than the generator.
        if "_random" not in kept:
            kept["_random"] = chance.generator(self._luck[0], "controller", self._luck[1], self.tick)
        generator: Random = kept["_random"]
        return generator

    @property
    def discrete_senses(self) -> dict[str, Any]:
        """Without those, such as a countdown, whose values seldom come again."""
        return {name: value for name, value in self.senses.items() if name not in self._unsteady}

    @property
    def observation(self) -> str:
        """The discrete senses as one text: a key for a learner's table that means the same in every run and world."""
        return " ".join(f"{name}={value!s}" for name, value in self.discrete_senses.items())

    def __getattr__(self, name: str) -> Any:
        senses = vars(self).get("senses", {})
        for spelling in (name, name.replace("_", "-")):
            if spelling in senses:
                return senses[spelling]
        raise AttributeError(f"this percept has no sense called {name}. {suggestion(name, senses, most=30)}".strip())


class History:
    """The latest percepts and actions of the trial under way, the oldest first."""

    def __init__(self, length: int) -> None:
        self.percepts: deque[Percept] = deque(maxlen=length)  # During `process`, the last is the present one.
        self.actions: deque[Any] = deque(maxlen=length)

    def clear(self) -> None:
        self.percepts.clear()
        self.actions.clear()


class BaseController:
    percept: Any = None  # When `done` is called: how the trial ended.
    trace: Callable[[str], None] | None = None  # Takes a line for the trace, if one is kept.
    frozen = False  # It is to use what it has learnt, and neither learn nor explore.
    _frozen_by_run = False  # Whether a run set `frozen`, and not the object's owner.

    def reset(self) -> None:
        """A trial begins."""

    def process(self, percept: Any) -> object:
        raise NotImplementedError(f"{type(self).__name__} has no process method")

    def done(self) -> None:
        """The trial has ended."""

    def save_state(self) -> Mapping[str, Any]:
        """What a save should keep. Each value is a NumPy array, or something that JSON can hold."""
        return {}

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Take up what `save_state` gave. Called after `reset` when a world comes from a save."""

    def save_learning(self) -> Mapping[str, Any]:
        """As `save_state`, for what outlasts a trial and could serve in another world."""
        return {}

    def load_learning(self, learning: Mapping[str, Any]) -> None:
        """Take up what `save_learning` gave. Called once, before the first `reset`."""

    @staticmethod
    def describe_learning(learning: Mapping[str, Any]) -> Iterable[Mapping[str, Any]] | None:
        """What `save_learning` gave, for people: rows of texts and numbers by heading, the most telling first."""
        return None


class Controller(BaseController):
    """Controls one element. `process` takes a `Percept`, and returns what a person would type, or None."""

    uses_senses = True  # If not, percepts come without them, which is quicker.
    history_length = 1_000

    @cached_property
    def history(self) -> History:
        return History(self.history_length)


class TeamController(BaseController):
    """Controls many elements with one call a tick. For trains, `process` takes a `Panel` and returns their codes."""
