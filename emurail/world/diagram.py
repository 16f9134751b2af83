"""A time-distance diagram as plain data. The page and the SVG file draw it, and know no laws."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

TraceKind = Literal["booked", "planned", "actual", "broken"]
ObstructionKind = Literal["works", "restriction", "failure"]


class Trace(NamedTuple):
    """One unbroken line in a diagram.

    Attributes:
        kind: Whether it shows the timetable, a controller's plan, what happened, or a breakdown within that.
        part: The identifier of the vehicle.
        name: The vehicle's name.
        colour: As `#rrggbb`.
        points: A tick and a distance for each of its points, in one flat list. A lone call has a single point.
    """

    kind: TraceKind
    part: int
    name: str
    colour: str
    points: Sequence[float]


class Obstruction(NamedTuple):
    """Track between two distances that is out of use between two ticks. Trains can get through a restriction."""

    kind: ObstructionKind
    name: str
    first: int
    last: int
    near: float
    far: float


class Station(NamedTuple):
    """A station on a diagram's axis. `number` is its index in `Traffic.stations`."""

    number: int
    name: str
    distance: float


class Diagram(NamedTuple):
    """The traffic on one line between two ticks. Its stations are in order, and distances count from the first."""

    stations: Sequence[Station]
    traces: Sequence[Trace]
    obstructions: Sequence[Obstruction]
    first: int
    last: int


class Traffic:
    """The base class of the source of a world's diagrams, as `Laws.traffic` returns it."""

    @property
    def stations(self) -> Sequence[str]:
        """The names of the places at which a line can begin or end."""
        raise NotImplementedError

    @property
    def usual_lines(self) -> Sequence[tuple[int, int]]:
        """The pairs of stations between which vehicles run. The first is the busiest that has a line."""
        raise NotImplementedError

    def station_called(self, name: str) -> int:
        """Return the index of the station that a person has named. Raises `EmurailError`."""
        raise NotImplementedError

    def record(self, keeps_all: bool = False) -> None:
        """Note where the vehicles are in this tick. Unless `keeps_all`, the oldest notes make room for new ones."""
        raise NotImplementedError

    def carry_over(self, earlier: "Traffic") -> None:
        """Take over the notes of the world of which this one is an edited version, if they still apply."""
        raise NotImplementedError

    @property
    def first_tick(self) -> int:
        """The earliest tick of which it has notes."""
        raise NotImplementedError

    def diagram(self, origin: int, destination: int, first: int, last: int) -> Diagram | None:
        """Return the diagram of the line between two stations, or None if no line runs straight between them."""
        raise NotImplementedError
