"""The base classes of controllers, and the percept that a controller receives."""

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
    """What one element perceives at one tick: the argument of `Controller.process`.

    Each sense can also be read as an attribute, with `_` for `-`: `percept.speed` is `percept.senses["speed"]`.

    Attributes:
        tick: The last tick that has passed.
        element: The element's label.
        events: What it has seen and heard since its last percept. Each event has a `channel` and a `text`.
        commands: The complete commands that it could give now. Each is a valid result of `process`.
        senses: The value of each sense, by name. It is empty if the controller's `uses_senses` is false.
        score: The sum of its rewards so far.
        reward: The change in `score` since its last percept.
        finished: Whether the rules have ended its trial, in the percept that `done` sees. It is false if a limit cut
            the trial short, so it corresponds to Gymnasium's `terminated`.
        action_axes: The names of the axes of a continuous action, if the world has any. `process` may then return a
            number from -1 to 1 for each.
    """

    tick: int
    element: str
    events: tuple[Event, ...]
    commands: tuple[str, ...]
    senses: Mapping[str, Any]
    score: float = 0
    reward: float = 0
    finished: bool = False
    _rng_key: tuple[int, int] = field(default=(0, 0), repr=False)  # The world's seed, and the element's identifier.
    # The names of the senses that `discrete_senses` leaves out.
    _unsteady: Collection[str] = field(default=(), repr=False, compare=False)
    action_axes: tuple[str, ...] = ()
    _is_compilable: bool = field(default=False, repr=False, compare=False)  # Whether to draw as compiled worlds do.

    def random_command(self) -> str | None:
        """One of `commands`, each with the same chance, or None if there is none."""
        if not self.commands:
            return None
        if not self._is_compilable:
            return self.random.choice(self.commands)
        seed, element = self._rng_key
        return self.commands[chance.KeyedDraws(seed, "controller", 1, element, self.tick).randrange(len(self.commands))]

    @property
    def random(self) -> Random:
        """A generator seeded by the world's seed, the element and the tick.

        A controller that takes all its randomness from here behaves the same when a run is repeated or resumed.
        """
        kept = vars(self)  # Not cached_property, whose lock costs more than making the generator.
        if "_random" not in kept:
            kept["_random"] = chance.generator(self._rng_key[0], "controller", self._rng_key[1], self.tick)
        generator: Random = kept["_random"]
        return generator

    @property
    def discrete_senses(self) -> dict[str, Any]:
        """The senses by name, without those whose values seldom recur, such as a countdown."""
        return {name: value for name, value in self.senses.items() if name not in self._unsteady}

    @property
    def observation(self) -> str:
        """The discrete senses as one string, for a tabular learner's key. It means the same in every run and world."""
        return " ".join(f"{name}={value!s}" for name, value in self.discrete_senses.items())

    def __getattr__(self, name: str) -> Any:
        senses = vars(self).get("senses", {})
        for spelling in (name, name.replace("_", "-")):
            if spelling in senses:
                return senses[spelling]
        raise AttributeError(f"this percept has no sense called {name}. {suggestion(name, senses, most=30)}".strip())


class History:
    """A controller's latest percepts and actions in the current trial: two deques, with the oldest first."""

    def __init__(self, length: int) -> None:
        self.percepts: deque[Percept] = deque(maxlen=length)  # During `process`, the last is the present one.
        self.actions: deque[Any] = deque(maxlen=length)

    def clear(self) -> None:
        self.percepts.clear()
        self.actions.clear()


progress_watchers: list[Callable[[float], None]] = []  # Each is called by `BaseController.report_progress`.


class BaseController:
    """The methods that `Controller` and `TeamController` share. Subclass one of those, not this.

    The constructor's arguments are the controller's parameters, which come from `PARAMETERS` or `--param`. Only
    `process` has to be overridden. emurail sets the attributes below, so keep nothing else under their names.

    Attributes:
        percept: The final percept of a trial. It is set just before `done` is called.
        trace: A function that adds a line to the trace, or None if no trace is kept.
        frozen: Whether the controller should use what it has learnt without learning or exploring.
    """

    percept: Any = None
    trace: Callable[[str], None] | None = None
    frozen = False
    _frozen_by_run = False  # Whether a run set `frozen`, and not the object's owner.

    def reset(self) -> None:
        """Prepare for a trial. It is called at the start of each, including the first."""

    def process(self, percept: Any) -> object:
        """Decide what to do in the next tick.

        Args:
            percept: A `Percept` for a `Controller`. For a `TeamController`, a `Panel` of trains or a `Briefing` of
                rescuers.

        Returns:
            For a `Controller`: a command as a person would type it, a train's action code, a number for each of
            `percept.action_axes`, or None to do nothing. A question such as `look` is answered in the next percept's
            `events`. For a `TeamController`: an array of actions.
        """
        raise NotImplementedError(f"{type(self).__name__} has no process method")

    def report_progress(self, share: float) -> None:
        """Say how much of a long decision has been made, from 0 to 1. On a terminal, `emurail run` shows that."""
        for watcher in progress_watchers:
            watcher(share)

    def done(self) -> None:
        """Take note that the trial has ended. `self.percept` holds the final percept, with the last reward."""

    def save_state(self) -> Mapping[str, Any]:
        """Return what a save needs in order to resume this controller in the middle of a trial.

        Returns:
            A dict of NumPy arrays and of values that JSON can hold. Keys must be strings at every depth, and arrays may
            appear only at the top level. It is empty by default.
        """
        return {}

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Restore the controller's state. It is called after `reset`, when the world comes from a save.

        Args:
            state: What `save_state` returned, with any tuples turned into lists.
        """

    def save_learning(self) -> Mapping[str, Any]:
        """Return what has been learnt: whatever outlasts a trial and could be used in another world.

        Overriding this makes the controller a learner, which can be frozen and whose learning can be exported.

        Returns:
            A dict in the same form as that of `save_state`.
        """
        return {}

    def load_learning(self, learning: Mapping[str, Any]) -> None:
        """Restore what was learnt. It is called once, before the first `reset`, if there is anything to load.

        Args:
            learning: A copy of what `save_learning` returned.
        """

    @staticmethod
    def describe_learning(learning: Mapping[str, Any]) -> Iterable[Mapping[str, Any]] | None:
        """Present what was learnt as a table, for `emurail learnt`.

        Args:
            learning: What `save_learning` returned.

        Returns:
            Rows, the most important first, each a dict of strings and numbers by column heading. None, the default,
            means that the controller cannot describe its learning.
        """
        return None


class Controller(BaseController):
    """The base class for a program that controls one element, such as a train or an animal.

    Override `process`, which takes a `Percept` and returns a command or None. It is called in each tick in which the
    element is free to act. Each element gets its own object, which lasts through all the trials of a run.
    `BaseController` describes the other methods, and the attributes `percept`, `trace` and `frozen`.

    Example:
        class Wanderer(emurail.Controller):
            def process(self, percept):
                return percept.random.choice(percept.commands)

    Attributes:
        uses_senses: Set it to False in a subclass to get percepts without senses, which is faster.
        history_length: How many percepts and actions `history` keeps.
    """

    uses_senses = True
    history_length = 1_000

    @cached_property
    def history(self) -> History:
        """The trial's latest `percepts` and `actions`, as deques with the oldest first. Saves keep them.

        During `process`, the last percept is the current one.
        """
        return History(self.history_length)


class TeamController(BaseController):
    """The base class for a program that controls many trains or rescuers, with one call in each tick.

    Override `process`. For trains, it takes an `emurail.rail.Panel` and returns an action code for each train, by
    handle. For rescuers, it takes an `emurail.rescue.Briefing` and returns an action for each rescuer. `BaseController`
    describes the other methods, and the attributes `percept`, `trace` and `frozen`.

    A class that is also a `Controller` controls a team where the laws have teams, and single elements elsewhere.
    """

    def resume(self, percept: Any) -> None:
        """Take note that the world has been loaded or copied. It follows `load_state`. Offer any plan again here."""
