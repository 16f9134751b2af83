"""The parts of a Flatland agent: its speed counter, its malfunction handler and its state machine.

Scripts treat agents as plain data, which they assign to in any order. Here the values live in the kernel's arrays. So
an assignment is kept on the object, where it hides the `live` value, until the environment next needs the arrays and
takes all the assignments up together.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.flatland.io.scenario import exact_speed
from emurail.laws.rail.kernel.records import TrainState

if TYPE_CHECKING:
    from emurail.flatland.compat.agents import EnvAgent

T = TypeVar("T")


class live(Generic[T]):
    """Decorator: like `property`, but an assignment to the attribute hides it, until that is deleted."""

    def __init__(self, read: Callable[[Any], T]) -> None:
        self._read, self.__doc__ = read, read.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        return self if instance is None else self._read(instance)  # type: ignore[return-value]

    if TYPE_CHECKING:

        def __set__(self, instance: Any, value: Any) -> None: ...


class Editable:
    """An object with `live` attributes, which tells its agent's episode when one is assigned to."""

    other_names: ClassVar[dict[str, str]] = {}  # Flatland's private attributes that scripts assign to.
    _agent: "EnvAgent"  # It has none until it is part of an episode.

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name := self.other_names.get(name, name), value)
        if isinstance(getattr(type(self), name, None), live) and "_agent" in vars(self):
            self._agent.episode.has_edits = True

    def __getattr__(self, name: str) -> Any:
        if name not in self.other_names:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self, self.other_names[name])

    def follow(self, agent: "EnvAgent") -> None:
        """Drop all assignments, and show the values of an agent's train from now on."""
        own = vars(self)
        for name in [name for name in own if isinstance(getattr(type(self), name, None), live)]:
            del own[name]
        own["_agent"] = agent


class SpeedCounter(Editable):
    """A train's speed, in cells per step, and its progress through its cell."""

    other_names: ClassVar[dict[str, str]] = {"_speed": "speed", "_max_speed": "max_speed", "_distance": "distance"}

    def __init__(self, speed: Fraction | float, max_speed: Fraction | float | None = None) -> None:
        self.speed, self.max_speed = exact_speed(speed), exact_speed(speed if max_speed is None else max_speed)
        self.distance = Fraction(0)
        if not 0 <= self.speed <= self.max_speed <= 1:
            raise EmurailError(f"a speed is from 0 to max_speed, which is at most 1, not {speed} and {max_speed}")

    def __repr__(self) -> str:
        return f"SpeedCounter(speed={self.speed}, max_speed={self.max_speed}, distance={self.distance})"

    def __eq__(self, other: object) -> bool:
        names = self.other_names.values()
        return isinstance(other, SpeedCounter) and all(getattr(self, name) == getattr(other, name) for name in names)

    @live
    def speed(self) -> Fraction:
        return self._agent.episode.speeds[self._agent.index]

    @live
    def max_speed(self) -> Fraction:
        return self._agent.plan.top_speed

    @live
    def distance(self) -> Fraction:
        """The fraction of its cell that the train has crossed."""
        return self._agent.episode.progress(self._agent.index)

    @property
    def is_cell_entry(self) -> bool:
        """Whether the train is off the map, or has only just entered its cell."""
        return self.distance < self.speed or ("_agent" in vars(self) and self._agent.state.is_off_map_state())

    def is_cell_exit(self, speed: Fraction | float | None = None) -> bool:
        """Return whether one step at `speed` would take the train out of its cell."""
        return self.distance + max(0, min(self.speed if speed is None else speed, self.max_speed)) >= 1

    def step(self, speed: Fraction | float | None = None) -> None:
        """Count one step, at a new speed if one is given. The train stays in its cell."""
        self.speed = self.speed if speed is None else max(Fraction(0), min(exact_speed(speed), self.max_speed))
        self.distance = (self.distance + self.speed) % 1

    def reset(self) -> None:
        self.distance = Fraction(0)


class MalfunctionHandler(Editable):
    """A train's breakdowns. Set `malfunction_down_counter` to break the train down."""

    def __init__(self, malfunction_down_counter: int = 0, num_malfunctions: int = 0) -> None:
        self._malfunction_down_counter, self.num_malfunctions = malfunction_down_counter, num_malfunctions

    def __repr__(self) -> str:
        return f"MalfunctionHandler({self.malfunction_down_counter}, {self.num_malfunctions})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MalfunctionHandler) and self.to_dict() == other.to_dict()

    def to_dict(self) -> dict[str, int]:
        return {"malfunction_down_counter": self.malfunction_down_counter, "num_malfunctions": self.num_malfunctions}

    @live
    def _malfunction_down_counter(self) -> int:
        return self._agent.episode.downtimes[self._agent.index]

    @live
    def num_malfunctions(self) -> int:
        return self._agent.episode.malfunctions[self._agent.index]

    @property
    def malfunction_down_counter(self) -> int:
        """The number of steps for which the train will still be broken down."""
        return self._malfunction_down_counter

    @malfunction_down_counter.setter
    def malfunction_down_counter(self, steps: int) -> None:
        """Break the train down for `steps` steps. As in Flatland, a train that is already broken is unaffected."""
        if not 0 <= steps < 10**9:
            raise EmurailError(f"a breakdown cannot last {steps} steps")
        if not steps or self.in_malfunction:
            return
        if "_agent" in vars(self) and not self._agent.episode.has_edits:  # This is far quicker than an assignment.
            self._agent.episode.break_down(self._agent.index, int(steps))
            self._agent.episode.refresh()
        else:
            self._malfunction_down_counter, self.num_malfunctions = int(steps), self.num_malfunctions + 1

    _set_malfunction_down_counter = malfunction_down_counter.fset  # type: ignore[attr-defined]

    @property
    def in_malfunction(self) -> bool:
        return self.malfunction_down_counter > 0

    @property
    def malfunction_counter_complete(self) -> bool:
        return not self.in_malfunction

    def generate_malfunction(self, malfunction_generator: Any, np_random: RandomState) -> None:
        """Ask a generator once whether the train breaks down."""
        if malfunction := getattr(malfunction_generator, "generate", malfunction_generator)(np_random):
            self.malfunction_down_counter = malfunction.num_broken_steps

    def reset(self) -> None:
        self._malfunction_down_counter = self.num_malfunctions = 0


class TrainStateMachine:
    """An agent's `state_machine`, by which its state is read and set. The simulator makes the transitions."""

    def __init__(self, agent: "EnvAgent") -> None:
        self._agent = agent

    def __repr__(self) -> str:
        return f"TrainStateMachine({self.state.name})"

    def set_state(self, state: int) -> None:
        self._agent.state = state

    state = _state = property(lambda self: self._agent.state, set_state)

    @property
    def previous_state(self) -> TrainState | None:
        """The state before the last step, or None before the first."""
        agent = self._agent
        return agent.episode.before_last_step(agent.index)[0] if agent.is_bound and agent.episode.step else None

    def reset(self) -> None:
        self.set_state(TrainState.WAITING)


class ActionSaver:
    """An agent's `action_saver`. As in Flatland 4.3, nothing ever saves an action in it."""

    saved_action = None
    is_action_saved = False

    def clear_saved_action(self) -> None:
        pass
