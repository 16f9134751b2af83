"""Collects the ticks of a run, to make a replay page or an animation of them."""

import base64
import gzip
import io
from collections.abc import Iterator
from itertools import chain, combinations

from emurail.errors import EmurailError
from emurail.laws.text import sentence
from emurail.views.html_page import page
from emurail.views.images import FrameGrabber, Still
from emurail.views.page_frames import Frame, FrameBuilder, changes, encode
from emurail.world.diagram import Diagram, Traffic
from emurail.world.world import World

MOST_BYTES = 100 * 2**20  # Of JSON. A browser needs several times as much to hold it.
MOST_STILLS = 400
MOST_LINES, MOST_LINE_BYTES = 60, 10 * 2**20  # Of a trial's diagrams, and of those of all trials but each one's first.


class ReplayPage:
    """Builds a self-contained HTML replay. It stores each tick as its compressed difference from the one before."""

    def __init__(self, shows_speech: bool = False) -> None:
        self._frame_builder = FrameBuilder(shows_speech)
        self._last: Frame = {}
        self._first_tick: int | None = None  # Of the trial under way.
        self._line_bytes = 0
        self._packed = io.BytesIO()
        self._text = gzip.GzipFile(fileobj=self._packed, mode="wb", compresslevel=6, mtime=0)

    def take(self, world: World, trial: int) -> None:
        if self._last and trial != self._last["status"]["trial"]:
            self._end_trial()
        if self._first_tick is None:
            self._first_tick = world.tick
        self._frame_builder.aim(world, trial=trial)
        world.record_traffic(keeps_all=True)
        frame = self._frame_builder.frame(trial=trial, note=sentence(world.ending() or ""))
        self._text.write(f"{encode(changes(self._last, frame))}\n".encode())
        self._last = frame
        if self._text.tell() > MOST_BYTES:
            raise EmurailError(
                f"this recording is too long for one page: {MOST_BYTES // 2**20} MB of changes come to tick "
                f"{world.tick} of trial {trial}. Choose a part with --from, --tick or --trial."
            )

    def _end_trial(self) -> None:
        """Add the diagrams of the trial whose frames have been taken."""
        first, self._first_tick, diagrams = self._first_tick or 0, None, list[str]()
        traffic = self._frame_builder.world.traffic()
        for diagram in _covering_diagrams(traffic, first, self._last["status"]["tick"]) if traffic else ():
            diagrams.append(encode(diagram))
            self._line_bytes += len(diagrams[-1])
            if self._line_bytes > MOST_LINE_BYTES:
                break
        self._text.write(f'{{"diagrams":[{",".join(diagrams)}]}}\n'.encode())

    def page(self) -> bytes:
        self._end_trial()
        self._text.close()
        title = f"{self._last['status']['name']}: replay"
        return page(title, ("replay",), base64.b64encode(self._packed.getvalue()).decode()).encode()


def _covering_diagrams(traffic: Traffic, first: int, last: int) -> Iterator[Diagram]:
    """Yield diagrams, the usual lines first, until any two stations share one or `MOST_LINES` have been tried."""
    covered, tried = list[set[int]](), 0
    termini = dict.fromkeys(chain.from_iterable(traffic.usual_lines))  # Lines between these cover the most.
    for line in chain(traffic.usual_lines, combinations(termini, 2), combinations(range(len(traffic.stations)), 2)):
        if tried == MOST_LINES:
            return
        if not any(stations.issuperset(line) for stations in covered):
            tried += 1
            if diagram := traffic.diagram(*line, first, last):
                covered.append({station.number for station in diagram.stations})
                yield diagram


class FrameSampler:
    """Keeps at most `MOST_STILLS` evenly spaced stills of a run of unknown length, and also the last one."""

    def __init__(self, view_name: str | None) -> None:
        self.stride = 1
        self._grabber, self._count = FrameGrabber(view_name), 0
        self._stills: list[Still] = []
        self._latest: list[Still] = []

    def take(self, world: World, trial: int) -> None:
        self._latest = [self._grabber.still(world, trial)]
        if len(self._stills) == MOST_STILLS and self._count % self.stride == 0:
            self._stills, self.stride = self._stills[::2], 2 * self.stride
        if self._count % self.stride == 0:
            self._stills.append(self._latest.pop())
        self._count += 1

    @property
    def stills(self) -> list[Still]:
        return [*self._stills, *self._latest]
