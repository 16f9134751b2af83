"""The classes that controllers are made from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Any

from emurail.errors import suggestion
from emurail.world import chance
from emurail.world.perception import Event


@dataclass(frozen=True)
class Percept:
    """What one element knows at one tick. Each of its `senses` can be read as an attribute too."""

    tick: int
    element: str
    events: tuple[Event, ...]  # Since the last percept.
    commands: tuple[str, ...]  # Whole commands that it could give now.
    senses: Mapping[str, Any]
    _luck: tuple[int, int] = field(default=(0, 0), repr=False)  # The world's seed, and the element's identifier.

    @cached_property
    def random(self) -> Random:
        """A generator seeded by the world's seed, the element and the tick. Runs that use it repeat and resume."""
        seed, element = self._luck
        return chance.generator(seed, "controller", element, self.tick)

    def __getattr__(self, name: str) -> Any:
        senses = vars(self).get("senses", {})
        if name in senses:
            return senses[name]
        raise AttributeError(f"this percept has no sense called {name}. {suggestion(name, senses, most=30)}".strip())


class BaseController:
    percept: Any = None  # When `done` is called: how the trial ended.
    trace: Callable[[str], None] | None = None  # Takes a line for the trace, if one is kept.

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


class Controller(BaseController):
    """Controls one element. `process` takes a `Percept`, and returns what a person would type, or None."""

    uses_senses = True  # If not, percepts come without them, which is quicker.


class TeamController(BaseController):
    """Controls many elements with one call a tick. For trains, `process` takes a `Panel` and returns their codes."""
