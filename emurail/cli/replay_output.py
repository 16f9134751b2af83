"""The page, the animation and the diagram that `emurail replay` writes."""

from pathlib import Path

from emurail.cli.console import progress_bar, tell
from emurail.errors import EmurailError
from emurail.language.atomic_writes import write_file
from emurail.laws.text import counted
from emurail.views.diagram_svg import diagram_svg
from emurail.views.images import animation
from emurail.views.replays import FrameSampler, ReplayPage
from emurail.world.diagram import Traffic
from emurail.world.world import World

FRAME_SECONDS = 0.1  # How long a GIF shows each frame.


class DiagramWriter:
    """Notes where the trains are during a replay, and writes the time-distance diagram of its last trial.

    `between` names the stations at the ends of the line. Without them it is the busiest.
    """

    def __init__(self, out: Path, between: tuple[str, str] | None, first: int) -> None:
        if out.suffix.lower() != ".svg":
            raise EmurailError(f"{out}: the name of a diagram ends in .svg")
        self._out, self._between, self._first = out, between, first
        self._world, self._trial, self._start = World(), 0, 0

    def _line(self) -> tuple[Traffic, tuple[int, int]]:
        if not (traffic := self._world.traffic()) or not traffic.usual_lines:
            raise EmurailError("this world has no trains that run between two places, and so no diagram")
        if not self._between:
            return traffic, traffic.usual_lines[0]
        origin, destination = map(traffic.station_called, self._between)
        if origin == destination:
            raise EmurailError("--between takes two different stations")
        return traffic, (origin, destination)

    def take(self, world: World, trial: int) -> None:
        is_new, self._world = trial != self._trial, world
        if is_new:
            self._trial, self._start = trial, max(self._first, world.tick)
            self._line()  # A wrong name is reported before the replay has run.
        world.record_traffic(keeps_all=True)

    def write(self) -> None:
        world, (traffic, line) = self._world, self._line()
        origin, destination = (traffic.stations[station] for station in line)
        if traffic.first_tick > self._start:
            self._start = traffic.first_tick
            tell(f"The diagram begins at {world.when(self._start)}, when the track or the trains were edited.")
        if world.tick <= self._start:
            raise EmurailError(f"there is nothing to draw: the replay does not go beyond tick {self._start}")
        if not (diagram := traffic.diagram(*line, self._start, world.tick)):
            raise EmurailError(f"no line runs from {origin} to {destination} without turning back")
        subject = f"{origin} to {destination}" + f", trial {self._trial}" * (self._trial > 1)
        write_file(self._out, diagram_svg(diagram, f"{world.name}: {subject}" if world.name else subject, world.clock))
        tell(f"Wrote {self._out}: {subject}.")


class ReplayWriter:
    """Collects frames during a replay, and writes them as an HTML page, a GIF or both."""

    def __init__(self, html: Path | None, gif: Path | None, first: int, view: str | None, shows_speech: bool) -> None:
        # Checking the suffixes also stops a typo from overwriting the recording.
        if html and html.suffix.lower() not in (".html", ".htm"):
            raise EmurailError(f"{html}: the name of a page ends in .html")
        if gif and gif.suffix.lower() != ".gif":
            raise EmurailError(f"{gif}: the name of an animation ends in .gif")
        self._html, self._gif, self._first = html, gif, first
        self._page, self._sampler = ReplayPage(shows_speech), FrameSampler(view)
        self._ticks = 0

    def take(self, world: World, trial: int) -> None:
        if self._ticks or world.tick >= self._first:
            self._ticks += 1
            if self._html:
                self._page.take(world, trial)
            if self._gif:
                self._sampler.take(world, trial)

    def write(self) -> None:
        if not self._ticks:
            raise EmurailError(f"there is nothing to show: the replay does not come to tick {self._first}")
        if self._html:
            write_file(self._html, self._page.page())
            tell(f"Wrote {self._html}: {counted(self._ticks, 'frame')}.")
        if self._gif:
            stills, stride = self._sampler.stills, self._sampler.stride
            with progress_bar("Drawing", len(stills)) as progress:
                write_file(self._gif, animation(stills, FRAME_SECONDS, progress))
            sampling = f", of one tick in {stride}" if stride > 1 else ""
            tell(f"Wrote {self._gif}: {counted(len(stills), 'frame')}{sampling}.")
