"""Timetables, and the settings that all of a railway's trains share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import lcm
from typing import NamedTuple

from emurail.laws.arrays import NEVER
from emurail.world.clock import HOUR

RULES, PORT_RULES = "flatland-4.3", "flatland-port"
PORT_SWITCHES = ("in_turn", "interlock", "keep_right", "limit_by_size", "fleet_score")
DEFAULT_CONTROL = "planner"
SHORTEST_CALL = 20  # Under RUN-TO-TIME, a train aims to be at a stop at least so many seconds before it departs.
STRANDED, STRANDED_TICKS = 2 * HOUR, 120  # What being stranded adds to a passenger's delay, with a clock and without.
DEFAULT_FACTORS = {
    "cancellation": Fraction(1),
    "cancellation_buffer": Fraction(0),
    "not_reached": Fraction(0),
    "stop_missed": Fraction(1),
    "stop_late": Fraction(1, 5),
    "stop_early": Fraction(1, 2),
    "collision": Fraction(0),
}
ECML_2026_FACTORS = dict(zip(DEFAULT_FACTORS, map(Fraction, (5, 0, 100, 50, 0.5, 0.5, 250)), strict=True))
NAMED_FACTORS = {"flatland": DEFAULT_FACTORS, "ecml-2026": ECML_2026_FACTORS}  # The values of SCORING.


@dataclass(frozen=True)
class Breakdowns:
    """How often trains break down, and for how many ticks. The chance for a train in a tick is 1 - exp(-rate)."""

    rate: Fraction = Fraction(0)
    shortest: int = 10
    longest: int = 30


@dataclass(frozen=True)
class Failures(Breakdowns):
    """Track failures per tick: `rate` for each cell of plain track, and `switch_rate` for each switch."""

    switch_rate: Fraction = Fraction(0)


@dataclass(frozen=True)
class DepartureDelays(Breakdowns):
    """Breakdowns that only a train can have which stands at its start or at a stop, from the tick `first` on."""

    first: int = 0


@dataclass(frozen=True)
class RailSettings:
    """The rail settings of a world's `WORLD` block."""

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
    run_to_time: bool = False
    margin: int | None = None  # The ticks by which a punctual train may be late. None leaves delays unmeasured.
    departure_delays: DepartureDelays = field(default_factory=DepartureDelays)
    tick_seconds: int = 0  # 0 without a clock.
    is_routed: bool = False  # Whether each train has a graph of operations of its own.
    passenger_delay: Fraction = Fraction(0)  # The penalty for each tick by which a passenger is late.
    stranded: int | None = None

    @classmethod
    def under(cls, rules: str) -> "RailSettings":
        """The default settings for a value of `RULES`."""
        return cls(rules, **dict.fromkeys(PORT_SWITCHES, rules == PORT_RULES))  # type: ignore[arg-type]

    @property
    def stranded_ticks(self) -> int:
        """The ticks that being stranded adds to a passenger's delay."""
        usual = -(-STRANDED // self.tick_seconds) if self.tick_seconds else STRANDED_TICKS
        return usual if self.stranded is None else self.stranded

    def unit(self, *speeds: Fraction) -> int:
        """The number of parts to divide a cell into so that these speeds, acceleration and braking are all whole."""
        return lcm(*(speed.denominator for speed in (self.acceleration, self.braking, *speeds)))

    def turnaround(self, reverses: bool) -> int:
        """The fewest ticks from a train's arrival until it is on the map again for its journey back."""
        if reverses and self.reversing:
            return self.dwell + self.reversing
        return self.dwell


class Stock(NamedTuple):
    """How a train on described lines runs. Speeds are in micrometres a tick, and their changes are for one tick."""

    top_speed: int
    acceleration: int
    braking: int
    length: int  # In metres.


class LegRun(NamedTuple):
    """How a train on described lines runs along one leg when nothing is in its way."""

    station: int  # At which the leg ends.
    places: int
    distance: int
    ticks: float  # At full speed all the way.
    lost: float  # The ticks that accelerating and braking add.
    slowest: float  # The most ticks for a unit of distance, on any of its lines.


@dataclass(frozen=True)
class Leg:
    """A stretch of a journey, which ends at any one of some places."""

    places: tuple[int, ...]
    deadline: int = NEVER
    departure: int = 0
    dwell: int | None = None  # Overrides the world's DWELL.
    run: LegRun | None = None
    picks_up: bool = True  # Whether passengers may board at its end,
    sets_down: bool = True  # and whether they may alight there.

    @property
    def barred(self) -> tuple[str, ...]:
        """What passengers may not do at its end, for the digest, which leaves out what is as usual."""
        return ("board",) * (not self.picks_up) + ("alight",) * (not self.sets_down)


@dataclass(frozen=True)
class Trip:
    """One journey: the last leg ends at the target, the others at stops."""

    start: int
    departure: int
    legs: tuple[Leg, ...]


@dataclass(frozen=True)
class Service:
    """A train's timetable: its top speed, its outward trip, perhaps a return trip, and how often they repeat.

    On described lines it is a single trip, and has `stock` in place of a speed.
    """

    speed: Fraction
    trips: tuple[Trip, ...]
    period: int | None = None
    stock: Stock | None = None
    priority: float = 1.0
    forms: int | None = None  # The handle of the trip that its train becomes.
    length: int = 1  # In cells, on a drawn map.
    capacity: int | None = None  # How many passengers it holds, if that is limited.
    boarding: Fraction = Fraction(0)  # The ticks that one passenger needs to board or alight.

    def after(self, trip_index: int, shift: int, tick: int) -> tuple[int, int]:
        """The index of the trip after one that ended at `tick`, and the shift of its times."""
        following = (trip_index + 1) % len(self.trips)
        if self.period is None:
            return following, shift if following else tick
        if following == 0:
            shift += self.period
        # A train that is more than half a period late waits for a later slot, or it would never catch up.
        overdue = tick - (self.trips[following].departure + shift) - self.period // 2
        return following, shift + max(0, -(-overdue // self.period)) * self.period


def running_ticks(at_full_speed: float, lost: float, places: int) -> int:
    """The whole ticks that a leg takes on described lines. A train enters one place a tick at most.

    The ticks `lost` in accelerating and braking are an estimate, so with those the sum is rounded, and not rounded up.
    """
    return max(places, round(at_full_speed + lost) if lost else math.ceil(at_full_speed - 1e-6))


def limit_for(shape: Sequence[int]) -> int:
    """The step limit of Flatland 2 and of `RULES flatland-port`, for a map with this shape."""
    return 8 * (sum(shape) + 20)
