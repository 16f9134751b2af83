"""Reporting problems to the log and to connected operators, with a limit on repeats."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from emurail.errors import EmurailError
from emurail.server.accounts.store import Role
from emurail.server.connected_visitors import Visit
from emurail.world.actions import RuleError

QUIET = 60  # Seconds after a report during which further errors from the same source are not reported.


class Alerts:
    """Sends warnings to the log and to every operator who is connected."""

    def __init__(self, log: Callable[[str], None], present: Callable[[], Iterable[Visit]]) -> None:
        self._log, self._present = log, present
        self._loop = asyncio.get_running_loop()
        self._last: dict[str, float] = {}  # When each source was last reported.

    def tell(self, text: str) -> None:
        self._log(text)
        for visit in self._present():
            if visit.role is Role.OPERATOR:
                visit.tell(f"[server] {text}")

    def tell_throttled(self, source: str, text: str) -> None:
        """Report `text`, unless `source` was reported in the last minute. Safe to call from any thread."""
        now = time.monotonic()
        if now >= self._last.get(source, now - QUIET) + QUIET:
            self._last[source] = now
            self._loop.call_soon_threadsafe(self.tell, text)

    def on_fault(self, source: str, fault: EmurailError) -> None:
        """Report that a rule or a controller has failed. This is the simulation's `OnFault` callback."""
        outcome = "The rule is broken off" if isinstance(fault, RuleError) else "Its elements are held"
        self.tell_throttled(source, f"{fault}\n{outcome} while it fails. It is reported at most once a minute.")

    @contextmanager
    def guarding(self, subject: str) -> Iterator[None]:
        """Report any failure of a block that only shows the world, so that it cannot stop a tick."""
        try:
            yield
        except Exception as error:
            self.tell_throttled(subject, f"{subject} has failed: {type(error).__name__}: {error}")
