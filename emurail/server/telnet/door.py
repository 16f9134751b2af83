"""Listening for telnet clients, and seeing them off."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from typing import cast

from telnetlib3 import TelnetReaderUnicode, TelnetServer, TelnetWriterUnicode
from telnetlib3.telopt import CHARSET, DO, NAWS

from emurail.errors import EmurailError
from emurail.server.telnet.terminal import TelnetTerminal

MOST_CONNECTIONS = 1000
NEGOTIATION = 0.5  # Seconds. A client that is no telnet, such as nc, waits this long for its first line.


class Connection(TelnetServer):
    """Leaves echoing and the editing of lines to the client."""

    def __init__(self, door: "Door") -> None:
        super().__init__(
            line_mode=True,
            force_binary=True,
            encoding_errors="replace",
            connect_maxwait=NEGOTIATION,
            timeout=0,
            compression=False,
        )
        self._door = door

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._socket = cast(asyncio.Transport, transport)
        cast(TelnetWriterUnicode, self.writer).slc_simulated = False  # It would scan every byte in Python.

    def begin_advanced_negotiation(self) -> None:
        """The usual offer of BINARY would make telnet echo Enter without a carriage return."""
        for option in (NAWS, CHARSET):
            cast(TelnetWriterUnicode, self.writer).iac(DO, option)

    def on_request_environ(self) -> list[str | bytes]:
        return []

    def begin_shell(self, future: asyncio.Future[None]) -> None:
        if not future.cancelled():
            reader, writer = cast(TelnetReaderUnicode, self.reader), cast(TelnetWriterUnicode, self.writer)
            self._door.let_in(TelnetTerminal(reader, writer, self._socket))

    def eof_received(self) -> bool:  # type: ignore[override]
        """A client that has sent all its commands still gets their answers."""
        cast(TelnetReaderUnicode, self.reader).feed_eof()
        return True


class Door:
    def __init__(self, converse: Callable[[TelnetTerminal], Awaitable[None]]) -> None:
        self._converse = converse
        self._conversations: dict[TelnetTerminal, asyncio.Task[None]] = {}
        logging.getLogger("telnetlib3").setLevel(logging.CRITICAL)  # It warns of every odd client.

    async def open(self, address: str, port: int) -> int:
        """Returns the port, which matters if 0 was asked for."""
        try:
            loop = asyncio.get_running_loop()
            self._server = await loop.create_server(lambda: Connection(self), address, port, backlog=MOST_CONNECTIONS)
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            reason = os.strerror(number) if number > 0 else "That is no address of this machine"
            raise EmurailError(
                f"cannot listen on {address} port {port}. {reason}. Try another --port or --host."
            ) from None
        return int(self._server.sockets[0].getsockname()[1])

    def let_in(self, terminal: TelnetTerminal) -> None:
        if not self._server.is_serving() or len(self._conversations) >= MOST_CONNECTIONS:
            terminal.close(f"The server takes no more connections now. Its limit is {MOST_CONNECTIONS:,}.")
        else:
            self._conversations[terminal] = asyncio.create_task(self._attend(terminal))

    async def _attend(self, terminal: TelnetTerminal) -> None:
        try:
            await self._converse(terminal)
        finally:
            terminal.close()
            del self._conversations[terminal]

    async def close(self, last_words: str) -> None:
        self._server.close()
        for terminal, conversation in self._conversations.items():
            terminal.close(last_words)
            conversation.cancel()
        await asyncio.gather(*self._conversations.values(), return_exceptions=True)
