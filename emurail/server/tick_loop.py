"""A served world's ticks, and what is done between them."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from emurail.control.interventions import Register
from emurail.control.simulation import Simulation
from emurail.errors import EmurailError
from emurail.language.save_folder import sync_folder
from emurail.server.accounts.store import Accounts
from emurail.server.alerts import Alerts
from emurail.server.clock import Clock
from emurail.server.served_world import ServedWorld
from emurail.server.settings import ServerSettings
from emurail.server.storage.persistence import Persistence
from emurail.server.storage.state_folder import SaveReason
from emurail.server.visits import LeaveReason, Visit
from emurail.world.actions import Refusal
from emurail.world.world import World

T = TypeVar("T")

POLL_INTERVAL = 0.02  # Seconds between two looks for a command, in a world that goes by turns.
SLOW_CONTROLLER = 10  # Seconds after which a controller is reported as slow.
MOST_UNSAVED = 20_000  # Ticks. It bounds the time that a recovery takes.
PAUSED = "paused"  # A file in the state folder, so that a pause outlasts a restart.


class TickLoop:
    def __init__(
        self, simulation: Simulation, persistence: Persistence, accounts: Accounts, settings: ServerSettings
    ) -> None:
        self.persistence, self.settings, self.log = persistence, settings, persistence.log
        self.clock = Clock(settings.tick, settings.paused or (persistence.state.path / PAUSED).exists())
        self.alerts: Alerts = Alerts(self.log, lambda: self.served.visits.present.values())
        self.served: ServedWorld = ServedWorld(
            simulation, settings.turns, self.alerts.on_fault, lambda name: bool(accounts.get(name))
        )
        self._ticked = asyncio.Event()  # Set when the next tick has passed, and then replaced.
        self.disk_error = ""  # Why the journal cannot be written.
        self.started = time.monotonic()
        self.ticks = 0
        self.manual_saves: deque[float] = deque()  # When visitors asked for the latest.
        self.think_seconds = 0.0  # How long the controllers took, in seconds.
        self._thinking_since: float | None = None
        self._loop = asyncio.get_running_loop()
        self._between_ticks = asyncio.Lock()
        self.saving = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_tick_held = self._is_report_due = False
        self._unsaved = 0  # Ticks and errands.
        self._saved = self._idle_checked_at = time.monotonic()

    @property
    def simulation(self) -> Simulation:
        return self.served.simulation

    @property
    def world(self) -> World:
        return self.served.world

    @property
    def pace(self) -> float:
        """Seconds to a tick."""
        return min(self.clock.pace, POLL_INTERVAL) if self.served.waits_for_commands else self.clock.pace

    @property
    def is_ticking(self) -> bool:
        return self._thinking_since is not None

    async def next_tick(self, timeout: float) -> bool:
        """False if it has not passed in so many seconds."""
        ticked = self._ticked
        with suppress(TimeoutError):
            await asyncio.wait_for(ticked.wait(), timeout)
        return ticked.is_set()

    def is_slow(self, seconds: float) -> bool:
        """Whether the controllers took longer than this over the last tick, or have over the one under way."""
        return max(self.think_seconds, time.monotonic() - (self._thinking_since or math.inf)) > seconds

    def open(self) -> None:
        self.persistence.adopt(self.simulation, SaveReason.START, self.persistence.origin)
        self.served.open()
        self._flush()

    async def run(self) -> None:
        """Tick until the clock is stopped."""
        clock = self.clock
        clock.began = time.monotonic()
        while not clock.is_stopped:
            if await clock.is_due(self.pace):
                is_step = bool(clock.steps)
                if is_step or self.served.has_a_tick_due:
                    await self._wait_for_programs()
                    async with self._between_ticks:
                        if is_step or not clock.is_paused:  # It may have been paused meanwhile.
                            await self._tick()
                if is_step and clock.steps:
                    clock.steps -= 1
                self._ticked.set()
                self._ticked = asyncio.Event()
                self._housekeeping()

    async def _wait_for_programs(self) -> None:
        visits, until = self.served.visits.present.values(), time.monotonic() + self.settings.lockstep
        while self.settings.lockstep and any(visit.is_awaited for visit in visits):
            if self.clock.is_stopped or time.monotonic() >= until:
                break
            await self.clock.sleep(until - time.monotonic())
            self.clock.began = max(self.clock.began, time.monotonic() - self.pace)

    async def _tick(self) -> None:
        simulation = self.simulation
        began = self._thinking_since = time.monotonic()
        assert simulation.recorder
        watch = self._loop.call_later(SLOW_CONTROLLER, self._report_slowness)
        decisions = await asyncio.to_thread(self.served.think)
        watch.cancel()
        self.think_seconds, self._thinking_since = time.monotonic() - began, None
        given = self.served.commands()
        simulation.recorder.note_tick(decisions, given)
        while not self._flush():  # A tick that nobody could recover must not be seen.
            self._is_tick_held = True
            if self.clock.is_stopped:
                return
            await self.clock.sleep(1)
        self._is_tick_held = False
        self.served.tick(decisions, given)
        self._flush()
        self.ticks += 1
        self._unsaved += 1

    def _flush(self) -> bool:
        try:
            self.persistence.flush()
        except EmurailError as error:
            if not self.disk_error:
                self.disk_error = str(error)
                self.alerts.tell(
                    f"{error}\nThe world is held until it can be. The saves and the journal so far are whole."
                )
                self.served.tell_all("The world is held: the server cannot write to its disk.")
            return False
        if self.disk_error:
            self.disk_error = ""
            self.log("The journal can be written again.")
            self.served.tell_all("The world goes on.")
        return True

    def _housekeeping(self) -> None:
        """What is done now and then."""
        now, every = time.monotonic(), self.settings.save_every
        is_overdue = every and (now >= self._saved + every or self._unsaved >= MOST_UNSAVED)
        if self._unsaved and is_overdue and not (self.saving.locked() or self.clock.is_stopped):
            self._saved, self._unsaved = now, 0
            self._start(self.save(SaveReason.INTERVAL))
        if now >= self._idle_checked_at + min(1, self.settings.idle / 4 or 1):
            self._idle_checked_at = now
            if self.settings.idle and not self.clock.is_paused:
                self._start(
                    self._run_between_ticks(
                        lambda: self.served.release_idle(self.settings.idle, self.clock.running_since)
                    )
                )

    async def keep_synced(self) -> None:
        """Sync the journal every second, also while the world is paused or its ticks are slow, until cancelled."""
        while True:
            await asyncio.sleep(1)
            try:
                await asyncio.to_thread(self.persistence.sync)
            except EmurailError as error:
                self.alerts.tell_throttled("disk", f"{error}\nA power cut could lose the latest ticks.")

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finish)
        return task

    def _finish(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, EmurailError):
            self._loop.call_exception_handler({"message": "A task of the server has failed", "exception": error})

    def _report_slowness(self) -> None:
        if binding := self.simulation.thinking:
            fault = binding.fault(f"the tick has waited {SLOW_CONTROLLER} seconds for an answer, and waits on")
            self.alerts.tell_throttled("slowness", str(fault))

    @asynccontextmanager
    async def interval(self) -> AsyncIterator[None]:
        """The time between two ticks, in which the world may change."""
        async with self._between_ticks:
            try:
                yield
            finally:
                self._flush()

    async def _run_between_ticks(self, change: Callable[[], T]) -> T:
        async with self.interval():
            return change()

    def _enqueue(self, change: Callable[[], T]) -> asyncio.Task[T]:
        """Errands run in the order in which they are asked for."""
        task = self._start(self._run_between_ticks(change))
        self.note_change()
        return task

    def note_change(self, ticks: int = 1) -> None:
        """Something has been done between ticks, or is about to be. A recovery would take as long as so many."""
        self._unsaved += ticks
        if not self._is_report_due:  # When many come at once, each is told of them all in one go.
            self._is_report_due = True
            self._loop.call_later(POLL_INTERVAL, lambda: self._start(self._run_between_ticks(self._report_events)))

    def _report_events(self) -> None:
        self._is_report_due = False
        self.served.report()
        self._housekeeping()

    async def run_to_completion(self, work: Coroutine[Any, Any, T]) -> T:
        """Do what someone has asked for, even if they go meanwhile."""
        if self._is_tick_held:
            work.close()
            raise Refusal("Nothing can be changed or saved while the server cannot write to its disk.")
        return await asyncio.shield(self._start(work))

    async def between_ticks(self, change: Callable[[], T]) -> T:
        self.note_change()
        return await self.run_to_completion(self._run_between_ticks(change))

    def admit(self, visit: Visit) -> asyncio.Task[None]:
        """They can look about and talk at once, and come into the world when the tick under way has passed."""
        self.served.visits.connect(visit)
        self.log(f"{visit.name} has come, at tick {self.world.tick}.")
        return self._enqueue(lambda: self.served.enter(visit))

    def register(self, visit: Visit) -> None:
        """A guest has made an account, and keeps their results."""
        self._enqueue(lambda: self.served.intervene(Register(visit.name)))

    def dismiss(self, visit: Visit, reason: LeaveReason) -> None:
        if not self.clock.is_stopped and self.served.visits.disconnect(visit):
            self.log(f"{visit.name} has gone, at tick {self.world.tick}.")
            self._enqueue(lambda: self.served.leave(visit, reason))
            self.clock.wake()

    def pause(self, is_paused: bool) -> None:
        self.clock.set(self.clock.pace, is_paused)
        with suppress(OSError):  # The pause holds all the same, until a restart.
            marker = self.persistence.state.path / PAUSED
            if is_paused:
                marker.touch()
            else:
                marker.unlink(missing_ok=True)
            sync_folder(marker.parent)

    async def save(self, reason: SaveReason) -> Path:
        async with self.saving:
            try:
                async with self.interval():
                    snapshot = await asyncio.to_thread(self.persistence.snapshot)
                    self._saved, self._unsaved = time.monotonic(), 0
                return await asyncio.to_thread(self.persistence.write, snapshot, reason)
            except EmurailError as error:
                self._unsaved += 1
                outcome = "The earlier saves and the journal are whole."
                self.alerts.tell(f"Tick {self.world.tick} was not saved: {error}\n{outcome}")
                raise

    async def close(self) -> None:
        """Once the clock has stopped."""
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._is_tick_held:
            raise EmurailError("The server stops without a save, as its disk takes none. The journal has every tick.")
        try:
            await self.save(SaveReason.SHUTDOWN)
        finally:
            await self._between_ticks.acquire()  # For good: nothing may follow the journal's last line.
            self.persistence.close()
