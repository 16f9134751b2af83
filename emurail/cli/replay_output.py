"""The page and the animation that `emurail replay` writes."""

from pathlib import Path

from emurail.cli.console import progress_bar, tell
from emurail.errors import EmurailError
from emurail.language.atomic_writes import write_file
from emurail.laws.text import counted
from emurail.views.images import animation
from emurail.views.replays import FrameSampler, ReplayPage
from emurail.world.world import World

FRAME_SECONDS = 0.1  # How long a GIF shows each frame.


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
