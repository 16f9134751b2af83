"""Showing a served world on the open pages after each tick, and the end of each trial."""

import asyncio
import time

from emurail.server.tick_loop import TickLoop
from emurail.web.page_connections import OpenPages
from emurail.world.view import Board, Row

REFRESH_INTERVAL = 0.1  # Seconds between page refreshes while the world is not ticking.
ENDING_SHOWN = 3  # The most seconds for which pages show the last tick of a trial.


class TrialEnding:
    """Keeps the last tick of a trial on the pages for a while, as the next trial replaces it at once."""

    def __init__(self, tick_loop: TickLoop, pages: OpenPages) -> None:
        self.boards: list[Board] = []  # The summary of the last trial.
        self._tick_loop, self._pages, self._until = tick_loop, pages, 0.0
        tick_loop.served.on_trial_end = self._show

    def _show(self, summary: str) -> None:
        served, pace = self._tick_loop.served, self._tick_loop.pace
        self.boards = [Board("Last trial", (), [Row([summary])])]
        if self._pages.pages and (served.playing or not self._pages.rest):
            status = {"pace": pace, "note": "The trial is over", "boards": self.boards, "has_console": True}
            with self._tick_loop.alerts.guarding("The page"):
                self._pages.show(served.world, None, **status)
                self._pages.build_frames()
            self._until = time.monotonic() + (ENDING_SHOWN if served.playing else min(pace, ENDING_SHOWN))

    @property
    def is_shown(self) -> bool:
        """Whether it is to stay on the pages. A player who types something wants to see the new trial."""
        player = self._tick_loop.served.playing
        return time.monotonic() < self._until and not (player and player.last_heard > player.trial_ended_at)


async def refresh_pages(tick_loop: TickLoop, pages: OpenPages) -> None:
    """Send the world's state to the open pages after each tick. Runs until cancelled."""
    ending = TrialEnding(tick_loop, pages)
    while await pages.is_visited.wait():
        clock, ticks = tick_loop.clock, tick_loop.ticks
        if tick_loop.disk_error:
            note = "Held: the server cannot write to its disk"
        else:
            note = "Paused" if clock.is_paused else ""
        if not ending.is_shown:
            status = {"pace": tick_loop.pace, "is_paused": clock.is_paused, "note": note, "boards": ending.boards}
            pages.show(tick_loop.world, None, **status, has_console=True)
        while pages.rest:
            await asyncio.sleep(pages.rest)
        if tick_loop.ticks == ticks:
            await tick_loop.next_tick(REFRESH_INTERVAL)
