"""A signed-in visitor's session: it routes each typed line to a server command, a question or an action."""

import asyncio
import inspect
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from emurail.control.typed_commands import bare_action, unaliased
from emurail.errors import EmurailError
from emurail.server.accounts.authenticator import Authenticator
from emurail.server.accounts.store import Role
from emurail.server.commands import command_lookup
from emurail.server.commands.definition import CommandContext, ServerCommand
from emurail.server.connected_visitors import LeaveReason, Visit
from emurail.server.net.line_reader import typed
from emurail.server.tick_loop import TickLoop
from emurail.world.actions import Command, Refusal, UnknownCommand, split_command

COARSEST_TIME = 2 * 10**9  # The coarsest timestamp resolution of any file system, in nanoseconds.
MOST_WAITING = 100  # The most commands that a visitor can type ahead.
SHORT_TICK = 2  # Seconds. With ticks up to this long, an answer waits for the commands typed before it.
SHORT_WALK = 3  # Seconds. No answer waits for an action that keeps the visitor busy for longer.
SLOW = 0.5  # Seconds. No answer waits for controllers that take longer than this.
# Seconds that a command waits for a stuck controller, and for `step`, before its answer is deferred.
STUCK, LONG_STEPS = 3, 15


class Answer(NamedTuple):
    """The reply to one line. `is_refusal` is True if the command was refused or failed."""

    text: str
    is_refusal: bool = False


def close_if_revoked(tick_loop: TickLoop, auth: Authenticator, visit: Visit) -> bool:
    """Disconnect someone whose account has been removed or given a new password. Returns whether that was so."""
    changed_at = auth.accounts.changed_at()
    # Timestamps are coarse, so a recent one may hide a second change.
    is_settled = changed_at == visit.accounts_checked and time.time_ns() - changed_at > COARSEST_TIME
    if visit.account is None or visit.is_changing_password or is_settled:
        return False
    is_revoked = auth.is_revoked(visit.account)
    visit.accounts_checked = changed_at  # Only now, as the file may have been unreadable.
    if is_revoked:
        tick_loop.dismiss(visit, LeaveReason.ON_PURPOSE)
        visit.client.close("Your account has been removed, or has a new password.")
    return is_revoked


async def watch_accounts(tick_loop: TickLoop, auth: Authenticator) -> None:
    """Every second, disconnect visitors whose accounts the command line has revoked. Runs until cancelled."""
    while True:
        await asyncio.sleep(1)
        for visit in list(tick_loop.served.visits.present.values()):
            with suppress(EmurailError):  # The file cannot be read just now.
                close_if_revoked(tick_loop, auth, visit)
            await asyncio.sleep(0)


class Session(CommandContext):
    """Handles one person's or program's commands, from signing in to leaving.

    `entering` is the task that puts a new visitor into the world. It is None after a reconnection.
    """

    def __init__(
        self, tick_loop: TickLoop, auth: Authenticator, visit: Visit, entering: "asyncio.Task[None] | None" = None
    ) -> None:
        super().__init__(tick_loop, auth, visit)
        self.answers_at_once = False  # True for programs: they are told of each tick, so answers never wait for one.
        self._entering = entering
        self._urgent_unread = 0  # How many urgent commands have arrived, and have not been read.
        self._urgent_came = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Span the session: wait briefly for the visitor to enter the world, and dismiss them on exit."""
        try:
            if self._entering:
                await asyncio.wait([self._entering], timeout=SLOW / 10 if self.tick_loop.is_slow(SLOW) else SLOW)
            self.visit.last_heard = time.monotonic()
            if not self.answers_at_once:
                self.client.on_line = self._notice
            yield
        finally:
            if self.visit.client is self.client:
                self.tick_loop.dismiss(self.visit, LeaveReason.ON_PURPOSE if self.has_quit else LeaveReason.CUT_OFF)

    def welcome(self) -> str:
        """Return the greeting, followed by a description of the visitor's surroundings."""
        visit, tick_loop, notes = self.visit, self.tick_loop, []
        if playing := tick_loop.served.playing:
            notes.append(f"You {'play' if playing is visit else f'watch {playing.name} play'} {self.element.title}.")
        elif visit.is_watching and self.world.drivers:
            notes.append("This trial is kept for the person who was playing it. Type play to start your own.")
        if tick_loop.served.by_turns:
            notes.append("Time passes only with commands.")
        if tick_loop.clock.is_paused:
            notes.append("The world is paused.")
        if visit.role is not Role.VISITOR:
            notes.append("You are a builder." if visit.role is Role.BUILDER else "You are an operator.")
        greeting = " ".join([f"Welcome, {visit.name}.", *notes, "Type help for the commands."])
        news, visit.news = visit.news, ""
        return "\n\n".join(filter(None, [greeting, tick_loop.served.view(visit), news]))

    def _urgent_command(self, line: str, came_at: float) -> Command | None:
        """Return the urgent command that a line gives, or None.

        A line that was sent before its train was taken is never urgent, so that a script runs in the order written.
        """
        return command_lookup.urgent_command(self.visit, line) if came_at >= self.visit.holding_since else None

    def _notice(self, line: str) -> None:
        """Look at a line as it arrives. If it is urgent, the lines before it stop waiting for ticks."""
        if self.visit.holding_since < math.inf:
            line = unaliased(typed(line), self.client.preferences.aliases)
            if self._urgent_command(line, time.monotonic()):
                self._urgent_unread += 1
                self._urgent_came.set()

    def _note_urgent_read(self) -> None:
        # Lines may have been dropped unread, by the rate limit.
        self._urgent_unread = max(0, self._urgent_unread - 1) if self.client.has_unread else 0
        if not self._urgent_unread:
            self._urgent_came.clear()

    async def answer(self, line: str) -> Answer:
        """Handle one typed line. An error becomes a refusal, and is not raised."""
        self.visit.last_heard = time.monotonic()
        try:
            if close_if_revoked(self.tick_loop, self.auth, self.visit):
                return Answer("", is_refusal=True)
            return Answer(await self._dispatch(unaliased(line, self.client.preferences.aliases)))
        except EmurailError as error:
            return Answer(str(error), is_refusal=True)
        except Exception as error:  # A bug in one command must not disconnect the visitor.
            self.tick_loop.alerts.tell_throttled(
                "command", f"A command of {self.visit.name} has failed: {type(error).__name__}: {error}"
            )
            return Answer("That command has failed. The server's log says why.", is_refusal=True)

    async def _dispatch(self, line: str) -> str:
        """Try the line as a server command, a question, an abbreviation and an action, in that order."""
        verb, said = split_command(line)
        if urgent := self._urgent_command(line, self.client.line_came_at):
            self._note_urgent_read()
            self.visit.read(line := f"{urgent.verb} {said}".strip())
            return "\n".join(filter(None, [self.visit.hurry(urgent, line), self._delay_note()]))
        if command := command_lookup.find_server_command(verb, self.visit, lambda: self.role):
            return await self._run_server_command(command, said)
        if question := self.world.questions.get(verb):
            if not self.visit.is_idle:
                await self.catch_up()
                question = self.world.questions.get(verb, question)  # The world may have been replaced meanwhile.
            return question.answer(self.element, said, self.client.screen)
        if not verb:
            return ""
        if verb not in self.world.commands:
            await self.catch_up()  # It may name an exit of the room that the waiting commands lead to.
            if not bare_action(self.world, self.element, line) and (
                whole := command_lookup.completed(verb, self.visit)
            ):
                return await self._dispatch(f"{whole} {said}")
        return await self._queue_command(line)

    async def _run_server_command(self, command: ServerCommand, said: str) -> str:
        if not command.is_urgent:
            await self.catch_up()
        if not (command.role or command.is_slow):
            return await self._call_handler(command, said)
        # Run it as a task, so that the visitor can type again if it waits long for a controller or for `step`.
        tick_loop, work, began = (
            self.tick_loop,
            asyncio.create_task(self._call_handler(command, said)),
            time.monotonic(),
        )
        while not (await asyncio.wait([work], timeout=1))[0]:
            if (tick_loop.is_ticking and tick_loop.is_slow(STUCK)) or (
                tick_loop.clock.steps and time.monotonic() > began + LONG_STEPS
            ):
                work.add_done_callback(self._tell_outcome)
                return "That waits for the tick under way. You will be told when it is done."
        return work.result()

    async def _call_handler(self, command: ServerCommand, said: str) -> str:
        answer = command.answer(self, said)
        text = await answer if inspect.isawaitable(answer) else answer
        if command.role and command.is_logged:
            self.tick_loop.log(f"{self.visit.name}: {command.verb} {said}".strip())
        return text

    def _tell_outcome(self, work: "asyncio.Task[str]") -> None:
        if not work.cancelled() and (outcome := str(work.exception() or work.result())):
            self.visit.tell(outcome)

    async def _queue_command(self, line: str) -> str:
        """Queue a line as an action for a coming tick. Returns a note if that tick will be long in coming."""
        visit = self.visit
        if visit.is_for_the_last_trial(line, self.client.line_came_at, is_typed=not self.answers_at_once):
            raise Refusal("That was meant for the last trial, so it is dropped.")
        if visit.is_idle:
            try:
                visit.read(line)  # An impossible command is refused now, so that it costs no tick.
            except UnknownCommand:
                command_lookup.check_role(split_command(line)[0], visit)
                raise
        while len(visit.waiting) >= MOST_WAITING:
            if not await self._wait_a_tick():
                raise Refusal(f"You have {MOST_WAITING} commands waiting for their ticks, so this one is dropped.")
        visit.waiting.append(line)
        return self._delay_note()

    def _delay_note(self) -> str:
        tick_loop = self.tick_loop
        if tick_loop.clock.is_paused or tick_loop.disk_error:
            return f"Noted. The world is {'held' if tick_loop.disk_error else 'paused'}."
        return f"Noted. A tick passes every {tick_loop.pace:g} seconds." if tick_loop.pace > SHORT_TICK else ""

    async def catch_up(self) -> None:
        """Let the commands that were typed earlier have their ticks, so that answers come in order."""
        while not self.visit.is_idle and await self._wait_a_tick():
            pass

    async def _wait_a_tick(self) -> bool:
        """Wait for the next tick. Returns False, without waiting, if it is far off or the client should not wait."""
        tick_loop, pace = self.tick_loop, self.tick_loop.pace
        walk = (self.element.busy_until - self.world.tick) * pace
        is_stalled = tick_loop.clock.is_paused or tick_loop.disk_error or tick_loop.is_slow(SLOW)
        is_soon = pace <= SHORT_TICK and walk <= SHORT_WALK and not is_stalled
        if not self.client.has_unread:
            self._note_urgent_read()
        if not (is_soon and self.client.is_open) or self.answers_at_once or self._urgent_unread:
            return False
        if self.visit.holding_since == math.inf:
            return await tick_loop.next_tick(pace + 2 * SLOW)
        tick = asyncio.create_task(tick_loop.next_tick(pace + 2 * SLOW))
        urgent = asyncio.create_task(self._urgent_came.wait())
        try:
            await asyncio.wait([tick, urgent], return_when=asyncio.FIRST_COMPLETED)
            return tick.done() and tick.result()
        finally:
            tick.cancel()
            urgent.cancel()
