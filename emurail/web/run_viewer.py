"""A page on work that has no server. The page is served while the work waits, between two of its ticks."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from emurail.language.diagnostics import Problem
from emurail.laws.text import sentence
from emurail.web.http_server import HttpServer
from emurail.web.open_pages import OpenPages, Page
from emurail.world.world import World

PATIENCE = 30  # Seconds that a run waits for its first page.
RELOADING = 2  # Seconds for which a page that has gone may be on its way back.
GLANCE = 0.05
PACES = 0.001, 60


class _Controls(Page):
    def __init__(self, window: "RunViewer", address: str) -> None:
        super().__init__(address)
        self._window = window

    async def take(self, request: Mapping[str, Any]) -> None:
        await super().take(request)
        window = self._window
        if isinstance(pace := request.get("pace"), int | float) and PACES[0] <= pace <= PACES[1]:
            window.pace = pace
        if isinstance(request.get("pause"), bool):
            window.is_paused = request["pause"]
        if request.get("step"):
            window.steps, window.is_paused = window.steps + 1, True


class RunViewer:
    def __init__(self, port: int | None, pace: float, tell: Callable[[str], None]) -> None:
        self.pace, self.is_paused, self.steps = pace, False, 0
        self._tell = tell
        self._loop, self._gallery = asyncio.new_event_loop(), OpenPages()
        self._site = HttpServer(self._gallery, lambda address: _Controls(self, address))
        self._loop.run_until_complete(self._site.open(port))
        self._due: float | None = None  # When the next tick is.
        self._shown: object = None
        self._world, self._trial = World(), 1
        self.address = self._site.address

    def __enter__(self) -> "RunViewer":
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.run_until_complete(self._site.close())
        self._loop.close()

    def serve(self, seconds: float) -> None:
        self._loop.run_until_complete(asyncio.sleep(seconds))

    def _show(self, **status: object) -> None:
        """Unless the pages have it, or have had their share of the time."""
        gallery, showing = self._gallery, (self._world, self._world.tick, self._trial, status, set(self._gallery.pages))
        if gallery.pages and showing != self._shown and not gallery.rest:
            self._shown = showing
            gallery.show(self._world, None, trial=self._trial, **status)

    def pin_up(self, world: World, problems: Sequence[Problem], note: str) -> None:
        """A world that does not run."""
        self._world = world
        self._gallery.show(world, problems, note=note)

    def tick(self, world: World, trial: int = 1) -> None:
        """Show a tick, and return when the next is due."""
        self._world, self._trial = world, trial
        if self._due is None:
            self._tell(f"Watch at {self.address}\nIt starts when that page is open, or in {PATIENCE} seconds.")
            with suppress(TimeoutError):
                self._loop.run_until_complete(asyncio.wait_for(self._gallery.is_visited.wait(), PATIENCE))
        began = max(self._due, time.monotonic() - self.pace) if self._due else time.monotonic()
        if self._gallery.pages:
            self._gallery.camera.aim(world)
        while True:
            self._show(pace=self.pace, is_paused=self.is_paused, note="Paused" * self.is_paused, has_controls=True)
            self._due = time.monotonic() if self.is_paused else began + self.pace
            self.serve(GLANCE if self.is_paused else min(GLANCE, max(0.001, self._due - time.monotonic())))
            self.is_paused &= bool(self._gallery.pages)  # Nobody is left to go on.
            if self.steps or (not self.is_paused and time.monotonic() >= self._due):
                self.steps = max(0, self.steps - 1)
                return

    def linger(self) -> None:
        """Show the end for as long as a page is open."""
        if self._gallery.pages:
            self._tell("The page stays for as long as it is open. Ctrl-C ends it.")
        ending, last_seen = sentence(self._world.ending() or "the run is over"), 0.0
        while self._gallery.pages or time.monotonic() < last_seen + RELOADING:
            last_seen = time.monotonic() if self._gallery.pages else last_seen
            self._show(note=ending)
            self.serve(GLANCE)
