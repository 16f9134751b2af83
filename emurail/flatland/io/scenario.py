"""A railway in Flatland's terms: a grid of codes, and agents with waypoints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import TrainState
from emurail.laws.rail.model.timetable import DepartureDelays

DEPARTURE_DELAYS = "IntermediateStopMalfunctionEffectsGenerator"  # A world can have these, though a `RailEnv` cannot.

Cell = tuple[int, int]
Configuration = tuple[Cell, int]  # A cell and a heading.
Times = Sequence[int | None]  # By waypoint.
GeneratorState = tuple[Any, ...]  # Of a NumPy `RandomState`.
Script = Mapping[int, Sequence[tuple[int, int]]]  # The handle and the duration of each breakdown, by step.


class Waypoint(NamedTuple):
    """A cell `(row, column)` and a heading. A `direction` of None stands for any heading."""

    position: Cell
    direction: int | None  # From 0 for north, clockwise.

    def _to_tuple(self) -> tuple[Cell, int | None]:
        return self.position, self.direction


class TrainrunWaypoint(NamedTuple):
    """A waypoint, and the step at which a train is to enter it."""

    scheduled_at: int
    waypoint: Waypoint


class Call(NamedTuple):
    """What a train has done at one place of a stop. `late` and `early` are those of its best completed visit."""

    stop: int  # From 0.
    place: Configuration
    served: bool  # It has halted there.
    visited: bool  # It has left the place.
    late: int
    early: int


@dataclass(frozen=True)
class StopRecord:
    """What the rewards need to know of a train's stops so far. No Flatland file holds it."""

    calls: Sequence[Call]
    passed: int  # How many of its stops lie behind it.
    entered: int  # The step at which it came into its cell.


@dataclass(frozen=True)
class AgentState:
    """An agent's state partway through an episode."""

    state: TrainState
    place: Configuration | None  # For one that has arrived, where it did.
    progress: Fraction
    downtime: int
    malfunctions: int
    arrival: int | None
    previous: Configuration | None = None  # Its place before the last step.
    stops: StopRecord | None = None  # None if that is not known.


@dataclass(frozen=True)
class Agent:
    """A train in a scenario: its waypoints, speeds and timetable, and its state if that is known."""

    waypoints: Sequence[Sequence[Waypoint]]  # The start, the stops and the target, each with its alternatives.
    top_speed: Fraction
    speed: Fraction
    departures: Times = ()
    arrivals: Times = ()
    status: AgentState | None = None

    @property
    def stops(self) -> Sequence[Sequence[Waypoint]]:
        return self.waypoints[1:-1]

    @property
    def is_on_map(self) -> bool:
        return self.status is not None and self.status.state.is_on_map_state()

    @property
    def has_reached_a_stop(self) -> bool:
        """Whether its reward will depend on its `StopRecord`: it is under way, and has made a stop or is at one."""
        if not (self.is_on_map and self.status and self.status.stops):
            return False
        is_at_stop = any(self.status.place in stop for stop in self.stops)
        return is_at_stop or any(call.served for call in self.status.stops.calls)


class MalfunctionParameters(NamedTuple):
    """The rate of random breakdowns per train and step, and the range of their durations.

    As in Flatland, a breakdown lasts one step longer than the duration that is drawn. Also named
    `MalfunctionProcessData`.
    """

    malfunction_rate: float = 0.0
    min_duration: int = 0
    max_duration: int = 0


@dataclass(frozen=True)
class MalfunctionStream:
    """Everything that decides future random breakdowns: the parameters, and the random state."""

    parameters: MalfunctionParameters
    state: GeneratorState | None = None
    pool_state: GeneratorState | None = None  # The state from which the pool of draws was made, if it has been.
    drawn: int = 0


@dataclass(frozen=True)
class Scenario:
    """A snapshot of a Flatland environment as plain data. Files, live environments and worlds convert through it."""

    grid: Integers
    bridges: set[Cell]
    agents: Sequence[Agent]
    limit: int | None
    malfunction_stream: MalfunctionStream
    step: int = 0
    under_way: bool = False
    effects: Sequence[str] = ()  # The names of Flatland's effects generators that it has, and emurail has not.
    departure_delays: DepartureDelays = field(default_factory=DepartureDelays)  # From `DEPARTURE_DELAYS` in `effects`.
    script: Script | None = None  # Breakdowns in place of the random ones.


def short_fraction(number: float) -> Fraction:
    """Return a short fraction, such as 1/540, that converts back to the same float."""
    short = Fraction(number).limit_denominator(10**9)
    return short if float(short) == number else Fraction(number).limit_denominator(10**25)


def exact_speed(speed: Any) -> Fraction:
    """Convert a float speed to a fraction as Flatland does: 1/n if that is close, or else its shortest decimal form."""
    if isinstance(speed, Fraction):
        return speed
    if speed in (0, 1):
        return Fraction(int(speed))
    near = round(1 / speed)
    return Fraction(1, near) if near and abs(1 / near - speed) <= 0.01 + 0.00001 * speed else Fraction(str(speed))
