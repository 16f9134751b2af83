"""Telnet clients: reading lines, and showing text and prompts."""

import asyncio
import socket

from telnetlib3.telopt import AYT, EC, EL, GMCP, IAC, NAWS, TTYPE

from emurail.server import visitor_status
from emurail.server.connection_interface import NARROWEST, WIDEST
from emurail.server.net import telnet_layout
from emurail.server.net.line_reader import typed
from emurail.server.net.listener import Connection, Dropped, Listener
from emurail.server.net.login import Login, run_dialogue
from emurail.server.net.telnet_options import Negotiation, WindowSizes
from emurail.server.session import Session
from emurail.world.actions import Refusal, Screen

TALLEST = 500  # Rows.


class Terminal(Connection):
    """A telnet connection. It adapts output to the client's window and character set, and can send GMCP data."""

    def __init__(self, listener: Listener, login: Login) -> None:
        super().__init__(listener)
        self.session: Session | None = None
        self._login = login
        self._prompt = ""  # The prompt that the client is showing.
        self._has_cursor = False
        self._window_sizes = WindowSizes()
        self._window: tuple[int, int] | None = None  # Columns and rows.
        self._takes_data = False
        self._sent: dict[str, object] = {}  # The data last sent for each GMCP package.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._telnet = Negotiation(self.transport, super().receive)
        on_command = self._telnet.writer.set_iac_callback
        on_command(AYT, lambda _: self.tell("The server is here."))
        on_command(EC, lambda _: Connection.receive(self, b"\b"))
        on_command(EL, lambda _: self._lines.erase())
        if own_socket := transport.get_extra_info("socket"):  # Or a Synch would lose a byte, and the rest be text.
            own_socket.setsockopt(socket.SOL_SOCKET, socket.SO_OOBINLINE, 1)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._telnet.connection_lost(None)
        self._telnet.settled.set()

    def receive(self, data: bytes) -> None:
        telnet, data = self._telnet, self._window_sizes.repaired(data)
        if not data:
            return
        if IAC not in data and not telnet.writer.is_oob:
            super().receive(data)
            return
        telnet.data_received(data)
        self.send()  # Its answers count as unsent output too.
        agreed, kind = telnet.writer.remote_option.enabled, str(telnet.get_extra_info("TERM", "dumb")).casefold()
        self._has_cursor = agreed(TTYPE) and kind not in ("dumb", "unknown")
        self._window = None
        if agreed(NAWS):
            columns, rows = telnet.get_extra_info("cols") or 80, telnet.get_extra_info("rows") or 24
            self._window = max(NARROWEST, min(columns, WIDEST)), min(rows, TALLEST)
        self.encoding, self._takes_data = telnet.charset, telnet.writer.local_option.enabled(GMCP)
        if not self._takes_data:
            self._sent.clear()

    async def handle(self) -> None:
        await self._telnet.settled.wait()
        await run_dialogue(self._login, self)

    @property
    def screen(self) -> Screen:
        wanted, (columns, rows) = self.preferences, self._window or (80, 24)
        colour = self._has_cursor if wanted.colour is None else wanted.colour
        plain = self.encoding.casefold() != "utf-8" if wanted.ascii is None else wanted.ascii
        return Screen(wanted.width or columns, rows, colour and not wanted.reader, plain, wanted.reader)

    async def read_line(self, prompt: str, above: str = "") -> str | None:
        """Show `above`, then keep `prompt` below all output until a line is read. None at the end of the input."""
        while True:
            # With a line at hand, no Enter would follow the prompt, and the answer would start on its line.
            self.send(self._shown(above, "" if self.unread else prompt))
            try:
                line = await self.next_line()
                return None if line is None else typed(line)
            except Dropped as dropped:
                above = str(dropped)
            finally:
                self._prompt = ""

    async def read_secret(self, prompt: str, above: str = "") -> str | None:
        self._telnet.writer.hide_typing(True)
        try:
            return await self.read_line(prompt, above)
        finally:
            self.send()
            self._telnet.writer.hide_typing(False)
            self.send(b"\r\n")

    async def ask_secret(self, question: str) -> str:
        if (secret := await self.read_secret(question)) is None:
            raise Refusal("No password was given.")
        return secret

    def tell(self, text: str) -> None:
        self.post(self._shown(text, self._prompt))

    def _shown(self, text: str, prompt: str) -> bytes:
        """Return the bytes that erase the current prompt, and then show `text` and the new prompt."""
        over_prompt = ""
        if self._prompt:
            wipe = "\x1b[K" if self._has_cursor else f"{' ' * len(self._prompt)}\r"
            over_prompt = "\n" if self.preferences.reader else f"\r{wipe}"
        self._prompt = prompt
        whole = f"{over_prompt}{self._laid_out(text)}\n{prompt}" if text else over_prompt + prompt
        data = whole.replace("\n", "\r\n").encode(self.encoding, "replace").replace(IAC, IAC + IAC)
        return data + self._telnet.prompt_marker if prompt else data

    def _laid_out(self, text: str) -> str:
        wanted = self.preferences
        if wanted.reader:
            text = telnet_layout.spoken(text)
        text = telnet_layout.in_charset(text, "ascii" if wanted.ascii else self.encoding)
        width = wanted.width or (self._window[0] if self._window and not wanted.reader else 0)
        return telnet_layout.wrapped(text, width - 1) if width else text

    def after_tick(self) -> None:
        """Send the GMCP packages whose data has changed."""
        if self._takes_data and self.session:
            visit = self.session.visit
            packages: dict[str, object] = {
                "Char.Name": {"name": visit.name},
                "Room.Info": visitor_status.room(visit) or {},
            }
            packages |= {f"{noun.title()}.Info": data for noun, data in visitor_status.held_elements(visit).items()}
            for package, data in (dict.fromkeys(self._sent, {}) | packages).items():  # noqa: RUF024 (Nothing changes it.)
                if self._sent.get(package) != data:
                    self._sent[package] = data
                    self._telnet.writer.send_gmcp(package, data)
            self.post(b"")  # So that this counts as unsent output too.

    def close(self, farewell: str = "") -> None:
        if farewell:
            self.send(b"\r\n" if self._prompt else b"")
            self._prompt = ""
            self.tell(farewell)
        super().close()
