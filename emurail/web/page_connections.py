"""Tracks the open browser pages, and sends them updates.

Whenever a page is ready, it is sent the changes since the last frame that it got. So a page that stops reading skips
frames, and no backlog builds up for it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from emurail.language.diagnostics import Problem
from emurail.views.page_frames import Frame, FrameBuilder, changes, encode
from emurail.world.world import World

TIME_SHARE = 0.08  # The share of the time that all pages together may take from the simulation.
FRAME_INTERVAL = 1 / 30  # The least seconds from one frame to the next.
LONGEST_REST = 3  # The most seconds to wait after one update, which may have been slow due to compilation.
DIAGRAM_INTERVAL = 0.5  # The least seconds between two updates of a page's diagram.
DIAGRAM_SHARE = 0.03  # The share of the time that those may take.
ZOOMING_SHARE = 0.15  # That of all pages' diagrams together, with those that have just been asked for.
MOST_DIAGRAMS = 20  # That are kept for other pages that ask for the same.
LONGEST_DIAGRAM = 40_000  # Ticks.

DiagramRequest = tuple[int, int, int, int]  # Its two stations, and its first and last tick.


class Page:
    """The server's side of one open page. This base class is a spectator who sees everything; subclasses add input."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.picked = 0  # The id of the element whose details are shown, or 0.
        self.diagram: DiagramRequest | None = None  # What its diagram shows, if that is open.
        self.diagram_due = 0.0  # When that may be sent again.
        self.is_wanted = asyncio.Event()  # Set when there may be something to send.
        self.letters: list[str] = []  # Encoded messages that wait to be sent to this page only.
        self._alarm: asyncio.TimerHandle | None = None

    @property
    def may_look(self) -> bool:
        """Whether the page may see the world at all."""
        return True

    @property
    def sees_all(self) -> bool:
        """Whether the page may see hidden elements and the whole queue."""
        return True

    async def take(self, request: Mapping[str, Any]) -> None:
        """Handle a JSON message from the page. It is untrusted, so any value may be of any type."""
        if type(part := request.get("pick")) is int and 0 <= part < 2**53:
            self.picked = part
            self.is_wanted.set()
        if "diagram" in request:
            self.diagram, self.diagram_due = _diagram_request(request["diagram"]), 0
            self.is_wanted.set()

    def wake_after(self, seconds: float) -> None:
        """Have the page updated after a while, even if the world does not change."""
        if self._alarm:
            self._alarm.cancel()
        self._alarm = asyncio.get_running_loop().call_later(seconds, self.is_wanted.set)

    def close(self) -> None:
        pass


def _diagram_request(given: object) -> DiagramRequest | None:
    if not (isinstance(given, list) and [*map(type, given)] == [int] * 4 and 0 <= min(given) <= max(given) < 2**53):
        return None
    origin, destination, first, last = given
    return origin, destination, first, min(last, first + LONGEST_DIAGRAM)


class OpenPages:
    """The set of open pages. It builds each frame once for all of them, and limits the time that this takes."""

    def __init__(self) -> None:
        self.frame_builder = FrameBuilder()
        self.pages: set[Page] = set()
        self.is_visited = asyncio.Event()  # Set while any page is open.
        self._status: Mapping[str, object] = {}
        self._frames: dict[bool | None, Frame] = {}  # The current frames, by audience.
        self._texts: dict[tuple[int, int], tuple[Frame, str]] = {}  # The frame is kept, as its id is in the key.
        self._details: dict[tuple[int, bool], str] = {}
        self._diagrams: dict[DiagramRequest, str] = {}
        self._free_at = self._diagrams_free_at = 0.0

    @property
    def rest(self) -> float:
        """The seconds to wait before the next `show`, so that the pages stay within their share of the time."""
        return max(0, self._free_at - time.monotonic())

    @contextmanager
    def _throttled(self) -> Iterator[None]:
        """Measure the CPU time of a block, and postpone the next update in proportion."""
        began, used = time.monotonic(), time.thread_time()
        yield
        self._free_at = max(self._free_at, began) + min((time.thread_time() - used) / TIME_SHARE, LONGEST_REST)

    def show(self, world: World, problems: Sequence[Problem] | None = None, **status: object) -> None:
        """Update every page with a world's current state. `status` is added to the frame's status section."""
        trial = status.get("trial")
        self.frame_builder.aim(world, problems, trial if isinstance(trial, int) else None)
        world.record_traffic()
        self._status = status
        self._clear_caches()
        self._free_at = max(self._free_at, time.monotonic() + FRAME_INTERVAL)
        for page in self.pages:
            page.is_wanted.set()

    def build_frames(self) -> None:
        """Build the frames and the details of the last `show` now, because its world is about to change."""
        for sees_all in (False, True):
            self._frames[sees_all] = self.frame_builder.frame(sees_all, **self._status)
        for page in self.pages:
            self._details_for(page)

    def _clear_caches(self) -> None:
        self._frames, self._texts, self._details, self._diagrams = {}, {}, {}, {}

    def _frame_for(self, page: Page) -> Frame:
        audience = page.sees_all if page.may_look else None
        if audience not in self._frames:
            barred: Frame = {"status": {"note": "Sign in to see this world.", "has_console": True}}
            self._frames[audience] = barred if audience is None else self.frame_builder.frame(audience, **self._status)
        return self._frames[audience]

    def _changes(self, before: Frame, after: Frame) -> str:
        if (key := (id(before), id(after))) not in self._texts:
            delta = changes(before, after)
            self._texts[key] = before, encode({"frame": delta}) if delta else ""
        return self._texts[key][1]

    def _details_for(self, page: Page) -> str:
        part, sees_all = key = (page.picked if page.may_look else 0), page.sees_all
        if key not in self._details:
            self._details[key] = encode({"details": self.frame_builder.details(part, sees_all) if part else {}})
        return self._details[key]

    def _diagram_for(self, page: Page) -> str | None:
        """Return a page's diagram, or None if it has none or must wait. Then it is woken when it need not."""
        traffic, request = self.frame_builder.world.traffic(), page.diagram
        if not (traffic and request and page.may_look) or max(request[:2]) >= len(traffic.stations):
            return None
        if (wait := max(page.diagram_due, self._diagrams_free_at) - time.monotonic()) > 0:
            page.wake_after(wait)
            return None
        used = time.thread_time()
        if request not in self._diagrams:
            if len(self._diagrams) == MOST_DIAGRAMS:
                self._diagrams.clear()
            diagram = traffic.diagram(*request) or False
            self._diagrams[request] = encode({"diagram": {"line": request[:2], "data": diagram}})
        cost, now = time.thread_time() - used, time.monotonic()
        page.diagram_due = now + max(DIAGRAM_INTERVAL, min(cost / DIAGRAM_SHARE, LONGEST_REST))
        self._diagrams_free_at = now + min(cost / ZOOMING_SHARE, LONGEST_REST)
        return self._diagrams[request]

    async def feed(self, page: Page, send: Callable[[str], Awaitable[None]]) -> None:
        """Send a page its updates, until the task is cancelled."""
        self.pages.add(page)
        page.is_wanted.set()
        self.is_visited.set()
        seen: Frame = {}
        sent_details, sent_diagram = (0, ""), ""
        try:
            await asyncio.sleep(0)  # Yield, so that whoever waits on `is_visited` can call `show` first.
            while await page.is_wanted.wait():
                page.is_wanted.clear()
                with self._throttled():
                    frame, details = self._frame_for(page), (page.picked, self._details_for(page))
                    texts = [self._changes(seen, frame), details[1] if details != sent_details else "", *page.letters]
                    seen, sent_details, page.letters = frame, details, []
                if not page.diagram_due:  # It has just asked, and may have dropped what it had.
                    sent_diagram = ""
                if (diagram := self._diagram_for(page)) and diagram != sent_diagram:
                    texts.append(sent_diagram := diagram)
                for text in filter(None, texts):
                    await send(text)
        finally:
            self.pages.remove(page)
            if not self.pages:
                self.is_visited.clear()
                self.frame_builder.detach()
