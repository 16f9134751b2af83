"""One client's connection, as a place to read lines from and show text on."""

import asyncio
import textwrap
from collections import deque

from telnetlib3 import TelnetReaderUnicode, TelnetWriterUnicode
from telnetlib3.telopt import NAWS, TTYPE

from emurail.server.telnet.lines import LONGEST_LINE, Lines
from emurail.world.actions import Screen

MOST_UNSENT = 2**20  # Bytes. A client that falls further behind is cut off.
LINGER = 5  # Seconds for a client to take its last output.
NARROWEST, LARGEST = 20, 500
CHUNK = 2**20  # More than the reader ever holds: it decodes a part of its buffer byte by byte.


class TelnetTerminal:
    def __init__(self, reader: TelnetReaderUnicode, writer: TelnetWriterUnicode, transport: asyncio.Transport) -> None:
        self._reader = reader
        self._writer = writer
        self._transport = transport
        self._lines = Lines()
        self._unread: deque[str | None] = deque()
        self._prompt = ""
        kind = str(writer.get_extra_info("TERM", "dumb")).casefold()
        self._has_cursor = writer.remote_option.enabled(TTYPE) and kind not in ("dumb", "unknown")
        self.colour = self._has_cursor
        self.ascii = "utf" not in str(writer.fn_encoding(outgoing=True)).casefold()

    @property
    def screen(self) -> Screen:
        columns, rows = self._writer.get_extra_info("cols") or 80, self._writer.get_extra_info("rows") or 24
        return Screen(max(NARROWEST, min(columns, LARGEST)), min(rows, LARGEST), self.colour, self.ascii)

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    async def read_line(self) -> str | None:
        await asyncio.sleep(0)  # A client that sends many lines at once must not keep the others waiting.
        while not self._unread and self.is_open:
            try:
                text = await self._reader.read(CHUNK)
            except OSError:
                return None
            self._unread += self._lines.feed(text) if text else self._lines.finish()
            if not text:
                break
        if not (self._unread and self.is_open):
            return None
        line = self._unread.popleft()
        self._prompt = ""
        if line is None:
            self.show(f"That line is dropped: it has more than {LONGEST_LINE:,} characters.")
        return line or ""

    def show(self, text: str, drawn: bool = False) -> None:
        lines = text.split("\n")
        if not drawn and self._writer.remote_option.enabled(NAWS):
            lines = [part for line in lines for part in textwrap.wrap(line, self.screen.columns - 1) or [""]]
        over_prompt = "" if not self._prompt else "\r\x1b[K" if self._has_cursor else f"\r{' ' * len(self._prompt)}\r"
        self._send(over_prompt + "\r\n".join([*lines, self._prompt]))

    def prompt(self, text: str) -> None:
        if not self._unread:  # No Enter would follow it, and the answer would start on its line.
            self._prompt = text
            self._send(text)

    def _send(self, text: str) -> None:
        if self.is_open:
            self._writer.write(text)
            if self._transport.get_write_buffer_size() > MOST_UNSENT:
                self._transport.abort()

    def close(self, last_words: str = "") -> None:
        if last_words:
            self._send("\r\n" * bool(self._prompt))
            self._prompt = ""
            self.show(last_words)
        self._transport.close()
        asyncio.get_running_loop().call_later(LINGER, self._transport.abort)
