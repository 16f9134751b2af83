"""Shows a run in the browser when there is no world server, as for `--watch`.

There is no background thread. The page is served while the run waits between two ticks.
"""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from emurail.language.diagnostics import Problem
from emurail.laws.text import sentence
from emurail.web.http_server import HttpServer
from emurail.web.page_connections import OpenPages, Page
from emurail.world.view import Board
from emurail.world.world import World

FIRST_PAGE_TIMEOUT = 30  # Seconds that a run waits for its first page.
RELOAD_GRACE = 4  # Seconds that a finished run waits for a closed page, which may only be reloading.
PAUSE_GRACE = 30  # Seconds that a run stays paused with no page open. Without one, nobody could resume it.
POLL_INTERVAL = 0.05  # Seconds.
PACES = 0.001, 60  # The least and the most seconds per tick.


class _Controls(Page):
    """A page that can pause the run, step it and set its pace."""

    def __init__(self, viewer: "RunViewer", address: str) -> None:
        super().__init__(address)
        self._viewer = viewer

    async def take(self, request: Mapping[str, Any]) -> None:
        await super().take(request)
        viewer = self._viewer
        if isinstance(pace := request.get("pace"), int | float) and PACES[0] <= pace <= PACES[1]:
            viewer.pace = pace
        if isinstance(request.get("pause"), bool):
            viewer.is_paused = request["pause"]
        if request.get("step"):
            viewer.steps, viewer.is_paused = viewer.steps + 1, True


class RunViewer:
    """A context manager that serves the page, and paces a run that calls `tick` after each of its ticks.

    `pace` is in seconds per tick. `tell` is called with messages for the terminal.
    """

    def __init__(self, port: int | None, pace: float, tell: Callable[[str], None]) -> None:
        self.pace, self.is_paused, self.steps = pace, False, 0
        self._tell = tell
        self._loop, self._open_pages = asyncio.new_event_loop(), OpenPages()
        self._server = HttpServer(self._open_pages, lambda address: _Controls(self, address))
        self._loop.run_until_complete(self._server.open(port))
        self._due: float | None = None  # When the next tick is.
        self._shown: object = None
        self._world, self._trial = World(), 1
        self._last_seen = -math.inf  # When a page was last open.
        self._results: Sequence[Board] = ()
        self._ending = ""
        self.address = self._server.address

    def __enter__(self) -> "RunViewer":
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.run_until_complete(self._server.close())
        self._loop.close()

    def serve(self, seconds: float) -> None:
        """Run the HTTP server for a while."""
        self._loop.run_until_complete(asyncio.sleep(seconds))
        if self._open_pages.pages:
            self._last_seen = time.monotonic()

    def _is_deserted(self, seconds: float) -> bool:
        """Whether no page is open, and none has been for so many seconds."""
        return not self._open_pages.pages and time.monotonic() >= self._last_seen + seconds

    def _show(self, **status: object) -> None:
        """Update the pages, unless they are up to date or have used their share of the time."""
        open_pages = self._open_pages
        showing = self._world, self._world.tick, self._trial, status, set(open_pages.pages)
        if open_pages.pages and showing != self._shown and not open_pages.rest:
            self._shown = showing
            open_pages.show(self._world, None, trial=self._trial, **status)

    def show_static(self, world: World, problems: Sequence[Problem], note: str) -> None:
        """Show a world that is not running, with the problems of its files."""
        self._world = world
        self._open_pages.show(world, problems, note=note)

    def tick(self, world: World, trial: int = 1) -> None:
        """Show a tick, and return when the next is due."""
        self._world, self._trial = world, trial
        world.record_traffic()
        if self._due is None:
            self._tell(
                f"Watch at {self.address}\nIt starts when that page is open, or in {FIRST_PAGE_TIMEOUT} seconds."
            )
            with suppress(TimeoutError):
                self._loop.run_until_complete(asyncio.wait_for(self._open_pages.is_visited.wait(), FIRST_PAGE_TIMEOUT))
        began = max(self._due, time.monotonic() - self.pace) if self._due else time.monotonic()
        if self._open_pages.pages:
            self._open_pages.frame_builder.aim(world, trial=trial)
        while True:
            note = "Paused" if self.is_paused else ""
            self._show(pace=self.pace, is_paused=self.is_paused, note=note, has_controls=True)
            self._due = time.monotonic() if self.is_paused else began + self.pace
            self.serve(
                POLL_INTERVAL if self.is_paused else min(POLL_INTERVAL, max(0.001, self._due - time.monotonic()))
            )
            if self.is_paused and self._is_deserted(PAUSE_GRACE):
                self.is_paused = False
                self._tell("The page was closed while the run was paused, so the run goes on.")
            if self.steps or (not self.is_paused and time.monotonic() >= self._due):
                self.steps = max(0, self.steps - 1)
                return

    def finish(self, results: Sequence[Board], ending: str = "") -> None:
        """Set the tables that `linger` shows, and the reason why the run ended if the world does not know it."""
        self._results, self._ending = results, ending

    def linger(self) -> None:
        """Keep showing the final state and the results for as long as a page is open."""
        if self._open_pages.pages:
            self._tell("The page stays for as long as it is open. Ctrl-C ends it.")
        ending = sentence(self._ending or self._world.ending() or "the run is over")
        while not self._is_deserted(RELOAD_GRACE):
            self._show(note=ending, boards=self._results)
            self.serve(POLL_INTERVAL)
