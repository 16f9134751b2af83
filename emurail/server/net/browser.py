"""Browser clients: who may view the page, and the console in it, which works like any other connection."""

import asyncio
from collections.abc import Mapping
from typing import Any

from emurail.server.accounts.store import Role
from emurail.server.connection_interface import NARROWEST, WIDEST
from emurail.server.net import telnet_layout
from emurail.server.net.line_reader import LONGEST_LINE, typed
from emurail.server.net.listener import Connection, Dropped, Listener
from emurail.server.net.login import Claim, Login, run_dialogue
from emurail.server.session import Session
from emurail.server.visitor_status import controls
from emurail.views.page_frames import encode
from emurail.web.page_connections import Page
from emurail.world.actions import Refusal, Screen
from emurail.world.perception import harmless


class PageTransport(asyncio.Transport):
    """An asyncio transport that carries a console over its page's WebSocket. Closing it leaves the page open."""

    def __init__(self, page: Page) -> None:
        super().__init__({"peername": (page.address,)})
        self.can_read = asyncio.Event()
        self.can_read.set()
        self._page, self._is_closed = page, False

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._page.letters += bytes(data).decode().splitlines()
        self._page.is_wanted.set()

    def get_write_buffer_size(self) -> int:
        return sum(map(len, self._page.letters))

    def pause_reading(self) -> None:
        self.can_read.clear()

    def resume_reading(self) -> None:
        self.can_read.set()

    def is_closing(self) -> bool:
        return self._is_closed

    def close(self) -> None:
        if not self._is_closed:
            self.write(encode({"you": None, "prompt": ""}).encode())
        self._is_closed = True
        self.can_read.set()

    def abort(self) -> None:
        if not self._is_closed:
            self._page.letters.clear()
            self.close()


class PageConsole(Connection):
    """The command console of a browser page."""

    def __init__(self, listener: Listener, login: Login, page: Page, claim: Claim | None = None) -> None:
        super().__init__(listener)
        self.session: Session | None = None
        self.columns = 80
        self.page_transport = PageTransport(page)
        self._login, self._claim = login, claim
        self._you: object = None
        self._token = ""  # The resume token that the page was sent last.
        self.connection_made(self.page_transport)

    @property
    def screen(self) -> Screen:
        wanted = self.preferences
        return Screen(wanted.width or self.columns, ascii=bool(wanted.ascii), spoken=wanted.reader)

    async def handle(self) -> None:
        await run_dialogue(self._login, self, self._claim)

    def _say(self, **fields: object) -> None:
        self.post(f"{encode(fields)}\n".encode())
        if not self.is_open:
            self._end()

    def tell(self, text: str) -> None:
        text = telnet_layout.in_charset(text, "ascii") if self.preferences.ascii else text
        self._say(text=harmless(text).strip("\n"))

    async def read_line(self, prompt: str, above: str = "", is_secret: bool = False) -> str | None:
        while True:
            if above:
                self.tell(above)
            self._say(prompt=prompt, is_secret=is_secret)
            self.after_tick()
            try:
                line = await self.next_line()
                return None if line is None else typed(line)
            except Dropped as dropped:
                above = str(dropped)

    async def read_secret(self, prompt: str, above: str = "") -> str | None:
        return await self.read_line(prompt, above, is_secret=True)

    async def ask_secret(self, question: str) -> str:
        if (secret := await self.read_secret(question)) is None:
            raise Refusal("No password was given.")
        return secret

    def after_tick(self) -> None:
        if self.session:
            visit = self.session.visit
            if visit.token != self._token:
                self._token = visit.token
                self._say(resume={"name": visit.name, "token": visit.token})
            if (you := {"name": visit.name, **controls(visit)}) != self._you:
                self._you = you
                self._say(you=you)

    def close(self, farewell: str = "") -> None:
        if farewell:
            self.tell(farewell)
        if self.session and not self._login.tick_loop.clock.is_stopped:
            self._say(resume=None)
        super().close()


def _claim_in(request: Mapping[str, Any]) -> Claim | None:
    match request.get("resume"):
        case {"name": str(name), "token": str(token)}:
            return Claim(typed(name[:LONGEST_LINE]), token)
    return None


class VisitorPage(Page):
    """One open browser page. Typing a line in it, or giving a resume token, opens a console.

    If the server takes guests, anyone may view the world. Otherwise they must sign in first.
    """

    def __init__(self, listener: Listener, login: Login, address: str) -> None:
        super().__init__(address)
        login.auth.check_ban(address)
        self._listener, self._login = listener, login
        self._console: PageConsole | None = None

    @property
    def _session(self) -> Session | None:
        return self._console.session if self._console and self._console.is_open else None

    @property
    def may_look(self) -> bool:
        return self._login.auth.takes_guests or self._session is not None

    @property
    def sees_all(self) -> bool:
        return self._session is not None and self._session.role is Role.OPERATOR

    async def take(self, request: Mapping[str, Any]) -> None:
        await super().take(request)
        line, claim = request.get("line"), _claim_in(request)
        if not (isinstance(line, str) or claim):
            return
        if not (self._console and self._console.is_open):
            self._console = PageConsole(self._listener, self._login, self, claim)
        if type(columns := request.get("columns")) is int:
            self._console.columns = max(NARROWEST, min(columns, WIDEST))
        if isinstance(line, str):
            self._console.receive(f"{line}\n".encode(errors="replace"))
            await self._console.page_transport.can_read.wait()

    def close(self) -> None:
        if self._console:
            self._console.close()
