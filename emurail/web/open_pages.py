"""The pages that are open, and what each is sent.

A page is sent the changes since the frame that it had last, whenever it can take them. So one that stops reading misses
frames, and nothing piles up for it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from emurail.language.diagnostics import Problem
from emurail.views.frames import Frame, FrameBuilder, changes, encode
from emurail.world.world import World

SHARE = 0.08  # Of the time, that all pages together may take from the world.
SOONEST = 1 / 30  # Seconds from one frame to the next.
LONGEST_REST = 3  # Seconds for any one piece of work, which may have had to wait for the compiler.


class Page:
    """One that only looks."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.picked = 0
        self.is_wanted = asyncio.Event()  # There may be something to send.
        self.letters: list[str] = []  # For this page alone.

    @property
    def may_look(self) -> bool:
        return True

    @property
    def sees_all(self) -> bool:
        return True

    async def take(self, request: Mapping[str, Any]) -> None:
        """Anything in it may be of any type."""
        if type(part := request.get("pick")) is int and 0 <= part < 2**53:
            self.picked = part
            self.is_wanted.set()

    def close(self) -> None:
        pass


class OpenPages:
    def __init__(self) -> None:
        self.camera = FrameBuilder()
        self.pages: set[Page] = set()
        self.is_visited = asyncio.Event()
        self._status: Mapping[str, object] = {}
        self._frames: dict[bool | None, Frame] = {}  # Of the latest showing, by who it is for.
        self._texts: dict[tuple[int, int], tuple[Frame, str]] = {}  # The frame is kept, as its id is in the key.
        self._details: dict[tuple[int, bool], str] = {}
        self._free_at = 0.0

    @property
    def rest(self) -> float:
        """For how many more seconds the world is to be left alone."""
        return max(0, self._free_at - time.monotonic())

    @contextmanager
    def _counted(self) -> Iterator[None]:
        began, used = time.monotonic(), time.thread_time()
        yield
        self._free_at = max(self._free_at, began) + min((time.thread_time() - used) / SHARE, LONGEST_REST)

    def show(self, world: World, problems: Sequence[Problem] | None = None, **status: object) -> None:
        self.camera.aim(world, problems)
        self._status = status
        self._forget()
        self._free_at = max(self._free_at, time.monotonic() + SOONEST)
        for page in self.pages:
            page.is_wanted.set()

    def _forget(self) -> None:
        self._frames, self._texts, self._details = {}, {}, {}

    def _frame_for(self, page: Page) -> Frame:
        audience = page.sees_all if page.may_look else None
        if audience not in self._frames:
            barred: Frame = {"status": {"note": "Sign in to see this world.", "has_console": True}}
            self._frames[audience] = barred if audience is None else self.camera.frame(audience, **self._status)
        return self._frames[audience]

    def _changes(self, before: Frame, after: Frame) -> str:
        if (key := (id(before), id(after))) not in self._texts:
            delta = changes(before, after)
            self._texts[key] = before, encode({"frame": delta}) if delta else ""
        return self._texts[key][1]

    def _details_for(self, page: Page) -> str:
        part, sees_all = key = page.picked * page.may_look, page.sees_all
        if key not in self._details:
            self._details[key] = encode({"details": self.camera.details(part, sees_all) if part else {}})
        return self._details[key]

    async def feed(self, page: Page, send: Callable[[str], Awaitable[None]]) -> None:
        """Until it is cancelled."""
        self.pages.add(page)
        page.is_wanted.set()
        self.is_visited.set()
        seen: Frame = {}
        told = (0, "")
        try:
            await asyncio.sleep(0)  # The first page has the world shown anew.
            while await page.is_wanted.wait():
                page.is_wanted.clear()
                with self._counted():
                    frame, details = self._frame_for(page), (page.picked, self._details_for(page))
                    texts = [self._changes(seen, frame), details[1] * (details != told), *page.letters]
                    seen, told, page.letters = frame, details, []
                for text in filter(None, texts):
                    await send(text)
        finally:
            self.pages.remove(page)
            if not self.pages:
                self.is_visited.clear()
                self.camera.look_away()
