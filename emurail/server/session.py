"""The conversation with one visitor, from their name to their leaving."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from emurail.errors import EmurailError
from emurail.laws.prose import table
from emurail.server import help
from emurail.server.host import Host
from emurail.server.visits import Visit
from emurail.world.actions import Refusal, Screen, split_command
from emurail.world.parts import Element
from emurail.world.perception import printable
from emurail.world.world import World

PROMPT = "> "
MOST_WAITING = 100  # Commands typed ahead.
BRISK = 2  # The longest tick, in seconds, for which it is better to answer in order than at once.
SHORT_WALK = 3


class Terminal(Protocol):
    colour: bool
    ascii: bool

    @property
    def screen(self) -> Screen: ...

    @property
    def is_open(self) -> bool: ...

    async def read_line(self) -> str | None:
        """None when there will be no more."""

    def show(self, text: str, drawn: bool = False) -> None: ...

    def prompt(self, text: str) -> None:
        """Keep this below whatever is shown, until a line is read."""


async def converse(host: Host, terminal: Terminal) -> None:
    terminal.show("\n".join(filter(None, [host.world.name or "emurail", host.world.description])) + "\n")
    if visit := await _sign_in(host, terminal):
        try:
            await Session(host, terminal, visit).run()
        finally:
            if not host.stopping.is_set():
                await host.dismiss(visit)


async def _sign_in(host: Host, terminal: Terminal) -> Visit | None:
    while True:
        terminal.prompt("What is your name? ")
        name = await terminal.read_line()
        if name is None or name.casefold() == "quit":
            return None
        try:
            if name:
                return await host.admit(name, terminal.show)
        except EmurailError as error:
            terminal.show(str(error))


class Session:
    def __init__(self, host: Host, terminal: Terminal, visit: Visit) -> None:
        self.host = host
        self.terminal = terminal
        self.visit = visit
        self._replies: dict[str, Callable[[str], Awaitable[None]]] = {
            "play": lambda said: host.between_ticks(host.stage.play, visit),
            "watch": lambda said: host.between_ticks(host.stage.watch, visit),
            "say": self._say,
            "who": self._who,
            "save": self._save,
            "colour": self._colour,
            "ascii": self._ascii,
            "help": self._help,
        }

    @property
    def world(self) -> World:
        return self.host.world

    @property
    def element(self) -> Element:
        return self.visit.element

    async def run(self) -> None:
        terminal = self.terminal
        terminal.show(f"Welcome, {self.visit.person.title}. {self._role()}Type help for the commands.\n")
        terminal.show(self.host.stage.view(self.visit))
        terminal.prompt(PROMPT)
        while (line := await terminal.read_line()) is not None and split_command(line)[0] != "quit":
            try:
                await self._take(line)
            except EmurailError as error:
                terminal.show(str(error))
            terminal.prompt(PROMPT)
        await self._catch_up()
        terminal.show("Goodbye.")

    def _role(self) -> str:
        role = ""
        if playing := self.host.stage.playing:
            role = "You play" if playing is self.visit else f"You watch {playing.person.title} play"
            role += f" {self.element.title}. "
        elif self.visit and self.visit.is_watching:
            role = "This trial is kept for the person who was playing it. Type play to start your own. "
        return role + "Time passes only with commands. " * self.host.stage.by_turns

    async def _take(self, line: str) -> None:
        verb, said = split_command(line)
        if aside := help.asides(self.world, self.element).get(verb):
            await self._catch_up()
            await self._replies[aside.verb](said)
        elif question := self.world.questions.get(verb):
            await self._catch_up()
            self.terminal.show(question.answer(self.element, said, self.terminal.screen), question.drawn)
        elif verb:
            await self._command(line)

    async def _command(self, line: str) -> None:
        visit = self.visit
        if visit.is_idle:
            visit.read(line)  # What cannot be done is refused now, and costs no tick.
        while len(visit.waiting) >= MOST_WAITING:
            if not await self._wait_a_tick():
                raise Refusal(f"You have {MOST_WAITING} commands waiting for their ticks, so this one is dropped.")
        visit.waiting.append(line)
        if self.host.pace > BRISK:
            self.terminal.show(f"Noted. A tick passes every {self.host.pace:g} seconds.")

    async def _catch_up(self) -> None:
        """Let the commands that were typed earlier have their ticks, so that answers come in order."""
        while not self.visit.is_idle and await self._wait_a_tick():
            pass

    async def _wait_a_tick(self) -> bool:
        """False if that would take long, or if nobody is there to wait."""
        pace, ticked = self.host.pace, self.host.ticked
        walk = (self.element.busy_until - self.world.tick) * pace
        if pace <= BRISK and walk <= SHORT_WALK and self.terminal.is_open:
            with suppress(TimeoutError):
                await asyncio.wait_for(ticked.wait(), pace + 1)
        return ticked.is_set()

    async def _who(self, said: str) -> None:
        rows = [[visit.person.title, _whereabouts(visit)] for visit in self.host.stage.visits.present.values()]
        self.terminal.show("\n".join(table([["Who", "Where"], *rows])), drawn=True)

    async def _say(self, said: str) -> None:
        if not (words := printable(said)):
            raise Refusal("Say what?")
        self.terminal.show(f'You say, "{words}"')
        self.host.stage.tell_all(f'{self.visit.person.title} says, "{words}"', but=self.visit)

    async def _save(self, said: str) -> None:
        path = await self.host.save_on_command()
        self.terminal.show(f"Saved tick {self.world.tick} as save {int(path.name)}.")

    async def _colour(self, said: str) -> None:
        self.terminal.colour = _switched(said, self.terminal.colour)
        self.terminal.show(f"Colour is {'on' if self.terminal.colour else 'off'}.")

    async def _ascii(self, said: str) -> None:
        self.terminal.ascii = _switched(said, self.terminal.ascii)
        self.terminal.show(f"Maps are drawn in {'ASCII' if self.terminal.ascii else 'Unicode'}.")

    async def _help(self, said: str) -> None:
        if said:
            self.terminal.show(help.explain(self.world, self.element, said))
        else:
            self.terminal.show(help.overview(self.world, self.element), drawn=True)


def _whereabouts(visit: Visit) -> str:
    if visit.element is not visit.person:
        return "watching" if visit.is_watching else "playing"
    return visit.person.held_by.title if visit.person.held_by else "the void"


def _switched(said: str, now: bool) -> bool:
    settings = {"on": True, "off": False, "": not now}
    if said.casefold() not in settings:
        raise Refusal("Say on or off.")
    return settings[said.casefold()]
