"""The main loop: it runs ticks, and schedules changes and saves between them."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from emurail.control.interventions import Register
from emurail.control.simulation import Simulation
from emurail.errors import EmurailError
from emurail.language.atomic_writes import sync_folder
from emurail.server.accounts.store import Accounts
from emurail.server.connected_visitors import LeaveReason, Visit
from emurail.server.operator_alerts import Alerts
from emurail.server.resume_tokens import ResumeTokens
from emurail.server.served_world import ServedWorld
from emurail.server.settings import ServerSettings
from emurail.server.storage.persistence import Persistence
from emurail.server.storage.state_folder import SaveReason
from emurail.server.tick_timer import Clock
from emurail.world.actions import Refusal
from emurail.world.world import World

T = TypeVar("T")

POLL_INTERVAL = 0.02  # Seconds between checks for a command in a turn-based world.
SLOW_CONTROLLER = 10  # Seconds after which a controller is reported as slow.
MOST_UNSAVED = 20_000  # Unsaved ticks that force an autosave. This bounds the time that a recovery takes.
PAUSED = "paused"  # A file in the state folder, so that a pause outlasts a restart.


class TickLoop:
    """Runs the served world's ticks on the event loop, and journals each one before it takes effect.

    Controllers think in a thread, so visitors still get answers during a tick. Anything else that changes the world
    must wait for that tick to end: use `between_ticks` or `interval`.
    """

    def __init__(
        self, simulation: Simulation, persistence: Persistence, accounts: Accounts, settings: ServerSettings
    ) -> None:
        self.persistence, self.settings, self.log = persistence, settings, persistence.log
        self.clock = Clock(settings.tick, settings.paused or (persistence.state.path / PAUSED).exists())
        self.alerts: Alerts = Alerts(self.log, lambda: self.served.visits.present.values())
        tokens = ResumeTokens(persistence.state.path, settings.grace, partial(self.alerts.tell_throttled, "tokens"))
        self.served: ServedWorld = ServedWorld(
            simulation,
            settings.turns,
            self.alerts.on_fault,
            lambda name: bool(accounts.get(name)),
            tokens,
            settings.grace,
        )
        self._ticked = asyncio.Event()  # Set when the next tick has passed, and then replaced.
        self.disk_error = ""  # Why the journal cannot be written, or "" if it can.
        self.started = time.monotonic()
        self.ticks = 0
        self.manual_saves: deque[float] = deque()  # The times of recent `save` commands, for the rate limit.
        self.think_seconds = 0.0  # How long the controllers took in the last tick.
        self._thinking_since: float | None = None
        self._loop = asyncio.get_running_loop()
        self._between_ticks = asyncio.Lock()
        self.saving = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_tick_held = self._is_report_due = False
        self._unsaved = 0  # Ticks and other changes since the last save.
        self._saved = self._idle_checked_at = time.monotonic()

    @property
    def simulation(self) -> Simulation:
        return self.served.simulation

    @property
    def world(self) -> World:
        return self.served.world

    @property
    def pace(self) -> float:
        """Seconds per tick. In a turn-based world, seconds between checks for a command."""
        return min(self.clock.pace, POLL_INTERVAL) if self.served.waits_for_commands else self.clock.pace

    @property
    def is_ticking(self) -> bool:
        return self._thinking_since is not None

    async def next_tick(self, timeout: float) -> bool:
        """Wait for the next tick to pass. Returns False if that takes more than `timeout` seconds."""
        ticked = self._ticked
        with suppress(TimeoutError):
            await asyncio.wait_for(ticked.wait(), timeout)
        return ticked.is_set()

    def is_slow(self, seconds: float) -> bool:
        """Whether the controllers took longer than `seconds` in the last tick, or already have in this one."""
        return max(self.think_seconds, time.monotonic() - (self._thinking_since or math.inf)) > seconds

    def open(self) -> None:
        """Write the first save and start the journal."""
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
        """With `--lockstep`, wait until every lock-step program has answered the last tick, or time is up."""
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
        # Hold the tick until it is in the journal: visitors must not see what a crash would lose.
        while not self._flush():
            self._is_tick_held = True
            if self.clock.is_stopped:
                return
            await self.clock.sleep(1)
        self._is_tick_held = False
        self.served.tick(decisions, given)
        with self.alerts.guarding("The diagram"):
            self.world.record_traffic()
        self._flush()
        self.ticks += 1
        self._unsaved += 1

    def _flush(self) -> bool:
        """Write out the journal. Returns False if that fails. Everyone is told when failures start and stop."""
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
        """Start an autosave, and checks for idle and absent drivers, if they are due."""
        now, every = time.monotonic(), self.settings.save_every
        is_overdue = every and (now >= self._saved + every or self._unsaved >= MOST_UNSAVED)
        if self._unsaved and is_overdue and not (self.saving.locked() or self.clock.is_stopped):
            self._saved, self._unsaved = now, 0
            self._start(self.save(SaveReason.INTERVAL))
        since = self.clock.running_since
        if not self.clock.is_paused and self.served.visits.kept.overdue(self.world, since):
            self._enqueue(lambda: self.served.release_absent(since))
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
    async def hold_ticks(self) -> AsyncIterator[None]:
        """Wait for the current tick to end, and hold off the next while the caller changes the world."""
        async with self._between_ticks:
            try:
                yield
            finally:
                self._flush()

    async def _run_between_ticks(self, change: Callable[[], T]) -> T:
        async with self.hold_ticks():
            return change()

    def _enqueue(self, change: Callable[[], T]) -> asyncio.Task[T]:
        """Schedule a change to run between ticks. Changes run in the order in which they were queued."""
        task = self._start(self._run_between_ticks(change))
        self.note_change()
        return task

    def note_change(self, ticks: int = 1) -> None:
        """Record an unsaved change, and schedule a report of its events to visitors.

        `ticks` is the cost of replaying the change, and counts towards the next autosave.
        """
        self._unsaved += ticks
        self._schedule_report()

    def _schedule_report(self) -> None:
        if not self._is_report_due:  # Changes that come close together share one report.
            self._is_report_due = True
            self._loop.call_later(POLL_INTERVAL, lambda: self._start(self._run_between_ticks(self._report_events)))

    def _report_events(self) -> None:
        self._is_report_due = False
        self.served.report()
        self._housekeeping()

    async def run_to_completion(self, work: Coroutine[Any, Any, T]) -> T:
        """Await `work`, which finishes even if the caller is cancelled. Refuses while the journal is unwritable."""
        if self._is_tick_held:
            work.close()
            raise Refusal("Nothing can be changed or saved while the server cannot write to its disk.")
        return await asyncio.shield(self._start(work))

    async def between_ticks(self, change: Callable[[], T]) -> T:
        """Call `change` once the current tick has ended, and return its result."""
        self.note_change()
        return await self.run_to_completion(self._run_between_ticks(change))

    def admit(self, visit: Visit) -> asyncio.Task[None]:
        """Connect a visitor, and return the task that puts them into the world after the current tick.

        They can look around and talk at once.
        """
        self.served.visits.connect(visit)
        self.log(f"{visit.name} has come, at {self.world.when()}.")
        return self._enqueue(lambda: self.served.enter(visit))

    def register(self, visit: Visit) -> None:
        """Record that a guest has made an account, so that they keep their results."""
        self._enqueue(lambda: self.served.intervene(Register(visit.name)))

    def renew_token(self, visit: Visit) -> None:
        """Replace a visitor's resume token, as after a sign-in or a change of password."""
        self.served.visits.renew_token(visit)
        self._schedule_report()  # That stores it.

    def dismiss(self, visit: Visit, reason: LeaveReason) -> None:
        """Disconnect a visitor, and take them out of the world after the current tick. A second call does nothing."""
        if not self.clock.is_stopped and self.served.visits.disconnect(visit, reason):
            self.log(f"{visit.name} has gone, at {self.world.when()}.")
            self._enqueue(lambda: self.served.leave(visit, reason))
            self.clock.wake()

    def pause(self, is_paused: bool) -> None:
        """Pause or resume the clock, and note that in the state folder so that it outlasts a restart."""
        self.clock.set(self.clock.pace, is_paused)
        with suppress(OSError):  # The pause holds all the same, until a restart.
            marker = self.persistence.state.path / PAUSED
            if is_paused:
                marker.touch()
            else:
                marker.unlink(missing_ok=True)
            sync_folder(marker.parent)

    async def save(self, reason: SaveReason) -> Path:
        """Take a snapshot between ticks, write it while the world runs on, and return the save's path."""
        async with self.saving:
            try:
                async with self.hold_ticks():
                    snapshot = await asyncio.to_thread(self.persistence.snapshot)
                    self._saved, self._unsaved = time.monotonic(), 0
                return await asyncio.to_thread(self.persistence.write, snapshot, reason)
            except EmurailError as error:
                self._unsaved += 1
                outcome = "The earlier saves and the journal are whole."
                self.alerts.tell(f"Tick {self.world.tick} was not saved: {error}\n{outcome}")
                raise

    async def close(self) -> None:
        """Finish pending work, write the last save and close the journal. Call it after the clock has stopped."""
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._is_tick_held:
            raise EmurailError("The server stops without a save, as its disk takes none. The journal has every tick.")
        try:
            await self.save(SaveReason.SHUTDOWN)
        finally:
            await self._between_ticks.acquire()  # Never released: nothing may follow the journal's last line.
            self.persistence.close()
