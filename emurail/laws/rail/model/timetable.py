"""What a train is meant to do, and the settings that all trains share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import lcm

from emurail.laws.arrays import NEVER

RULES, PORT_RULES = "flatland-4.3", "flatland-port"
PORT_SWITCHES = ("in_turn", "interlock", "keep_right", "limit_by_size", "fleet_score")
DEFAULT_CONTROL = "planner"
DEFAULT_FACTORS = {
    "cancellation": Fraction(1),
    "cancellation_buffer": Fraction(0),
    "not_reached": Fraction(0),
    "stop_missed": Fraction(1),
    "stop_late": Fraction(1, 5),
    "stop_early": Fraction(1, 2),
    "collision": Fraction(0),
}


@dataclass(frozen=True)
class Breakdowns:
    """In each tick each train breaks down with the chance 1 - exp(-rate)."""

    rate: Fraction = Fraction(0)
    shortest: int = 10
    longest: int = 30


@dataclass(frozen=True)
class Failures(Breakdowns):
    """The same for each cell of plain track, and at a rate of its own for each switch."""

    switch_rate: Fraction = Fraction(0)


@dataclass(frozen=True)
class RailSettings:
    rules: str = RULES
    acceleration: Fraction = Fraction(1)
    braking: Fraction = Fraction(1)
    breakdowns: Breakdowns = field(default_factory=Breakdowns)
    factors: Mapping[str, Fraction] = field(default_factory=DEFAULT_FACTORS.copy)
    repeat: bool = False
    patience: int = 150
    allowed: frozenset[str] = frozenset()
    in_turn: bool = False
    interlock: bool = False
    keep_right: bool = False
    limit_by_size: bool = False
    fleet_score: bool = False
    failures: Failures = field(default_factory=Failures)
    dwell: int = 0
    reversing: int | None = None  # How many ticks it takes, where trains can.
    deadlock_ends: bool = False

    @classmethod
    def under(cls, rules: str) -> "RailSettings":
        return cls(rules, **dict.fromkeys(PORT_SWITCHES, rules == PORT_RULES))  # type: ignore[arg-type]

    def unit(self, *speeds: Fraction) -> int:
        """Into how many parts a cell must be cut for these speeds, and all that come of them, to be whole."""
        return lcm(*(speed.denominator for speed in (self.acceleration, self.braking, *speeds)))

    def turnaround(self, reverses: bool) -> int:
        """The fewest ticks from a train's arrival until it is on the map again for its journey back."""
        if reverses and self.reversing:
            return self.dwell + self.reversing
        return self.dwell


@dataclass(frozen=True)
class Leg:
    """A stretch of a journey, which ends at any one of some places."""

    places: tuple[int, ...]
    deadline: int = NEVER
    departure: int = 0
    dwell: int | None = None  # In place of the world's.


@dataclass(frozen=True)
class Trip:
    """One journey: the last leg ends at the target, the others at stops."""

    start: int
    departure: int
    legs: tuple[Leg, ...]


@dataclass(frozen=True)
class Service:
    """The outward working, perhaps a return, and how often they repeat."""

    speed: Fraction
    workings: tuple[Trip, ...]
    period: int | None = None

    def after(self, working: int, shift: int, tick: int) -> tuple[int, int]:
        """Which working follows one that ended at `tick`, and by how much its times are shifted."""
        following = (working + 1) % len(self.workings)
        if self.period is None:
            return following, shift if following else tick
        if following == 0:
            shift += self.period
        # A train that is more than half a period late waits for a later slot, or it would never catch up.
        overdue = tick - (self.workings[following].departure + shift) - self.period // 2
        return following, shift + max(0, -(-overdue // self.period)) * self.period


def limit_for(shape: Sequence[int]) -> int:
    """The step limit of Flatland 2 and of the port, for a map of so many rows and columns."""
    return 8 * (sum(shape) + 20)
