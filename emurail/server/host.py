"""The clock of a served world, and what happens between its ticks."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from emurail.control.simulation import Simulation
from emurail.errors import ControllerError, EmurailError
from emurail.server.saves import Occasion, Saves
from emurail.server.stage import Stage
from emurail.server.visits import Visit
from emurail.world.actions import RuleError
from emurail.world.world import World

SAVES_A_MINUTE = 10  # On command, from all visitors together.
QUIET = 60  # Seconds in which the further faults of a controller or a rule are not reported.
TURN = 0.02  # Seconds between two looks for a command, in a world that goes by turns.


class Host:
    def __init__(
        self,
        simulation: Simulation,
        saves: Saves,
        pace: float,
        save_every: float,
        log: Callable[[str], None],
        by_turns: bool = False,
    ) -> None:
        """With `by_turns`, time passes only while someone has a command under way."""
        self.simulation = simulation
        self.saves = saves
        self._pace = pace
        self.log = log
        self.stopping = asyncio.Event()
        self.ticked = asyncio.Event()  # Set when the next tick has passed, and then replaced.
        self._save_every = save_every
        self._between_ticks = asyncio.Lock()
        self._commanded_saves: deque[float] = deque(maxlen=SAVES_A_MINUTE)
        self._faults: dict[str, float] = {}  # When the last one of each controller or rule was reported.
        self.stage = Stage(simulation, by_turns, self._report_fault)

    @property
    def world(self) -> World:
        return self.simulation.world

    @property
    def pace(self) -> float:
        """Seconds to a tick."""
        return min(self._pace, TURN) if self._waits_for_commands else self._pace

    @property
    def _waits_for_commands(self) -> bool:
        """Those who only watch a controller see it run at the usual pace."""
        visits = self.stage.visits.present.values()
        return self.stage.by_turns and not (visits and all(visit.is_watching for visit in visits))

    async def run(self) -> None:
        """Tick until `stopping` is set. A tick that overruns delays the next: lost time is not made up."""
        if self.saves.is_behind:  # Or a crash would bring back the world that was given up.
            await self.save(Occasion.START)
        due = saved = time.monotonic()
        is_unsaved = False
        while not await self._is_stopped_before(due := max(due + self.pace, time.monotonic())):
            async with self._between_ticks:
                if self._is_due():
                    self.stage.tick(await asyncio.to_thread(self.simulation.think, self._report_fault))
                    is_unsaved = True
            self.ticked.set()
            self.ticked = asyncio.Event()
            if is_unsaved and self._save_every and time.monotonic() >= saved + self._save_every:
                with suppress(EmurailError):  # It is in the log, and the next may succeed.
                    await self.save(Occasion.INTERVAL)
                saved, is_unsaved = time.monotonic(), False

    async def _is_stopped_before(self, moment: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), moment - time.monotonic())
        return self.stopping.is_set()

    def _is_due(self) -> bool:
        return not self._waits_for_commands or any(not visit.is_idle for visit in self.stage.visits.present.values())

    def _report_fault(self, culprit: str, fault: EmurailError) -> None:
        now = time.monotonic()
        if now >= self._faults.get(culprit, now - QUIET) + QUIET:
            self._faults[culprit] = now
            outcome = "The rule is broken off" if isinstance(fault, RuleError) else "Its elements are held"
            self.log(f"{fault}\n{outcome} while it fails. It is reported at most once a minute.")

    def _report_unsaved(self, fault: ControllerError) -> None:
        self.log(f"{fault}\nThe world is saved without that controller's state.")

    async def admit(self, name: str, tell: Callable[[str], None]) -> Visit:
        async with self._between_ticks:
            visit = self.stage.admit(name, tell)
        self.log(f"{visit.person.title} has come, at tick {self.world.tick}.")
        return visit

    async def dismiss(self, visit: Visit) -> None:
        visit.waiting.clear()
        async with self._between_ticks:
            self.stage.dismiss(visit)
        self.log(f"{visit.person.title} has gone, at tick {self.world.tick}.")

    async def between_ticks(self, change: Callable[[Visit], None], visit: Visit) -> None:
        async with self._between_ticks:
            change(visit)

    async def save_on_command(self) -> Path:
        recent, now = self._commanded_saves, time.monotonic()
        if len(recent) == SAVES_A_MINUTE and now < recent[0] + 60:
            raise EmurailError(f"There have been {SAVES_A_MINUTE} saves in the last minute. Try again later.")
        recent.append(now)
        try:
            return await self.save(Occasion.COMMAND)
        except EmurailError:
            raise EmurailError("The world could not be saved. The server's log says why.") from None

    async def save(self, occasion: Occasion) -> Path:
        async with self._between_ticks:
            try:
                files = await asyncio.to_thread(self.simulation.files, self._report_unsaved)
                path = await asyncio.to_thread(self.saves.write, files, occasion)
            except EmurailError as error:
                if occasion is not Occasion.SHUTDOWN:
                    self.log(f"Tick {self.world.tick} was not saved: {error}")
                raise
        self.log(f"Saved tick {self.world.tick} in {path}.")
        return path
