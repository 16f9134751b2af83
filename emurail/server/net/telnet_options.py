"""Telnet option negotiation, through telnetlib3. Only input that may contain a telnet command is passed to it."""

import asyncio
import logging
import re
from collections import deque
from collections.abc import Callable
from typing import cast

from telnetlib3 import TelnetReaderUnicode, TelnetServer, TelnetWriterUnicode
from telnetlib3.telopt import (
    BINARY,
    CHARSET,
    CMD_EOR,
    DO,
    DONT,
    ECHO,
    EOR,
    GA,
    GMCP,
    IAC,
    LOGOUT,
    NAWS,
    NEW_ENVIRON,
    SB,
    SE,
    SGA,
    TM,
    TTYPE,
    WILL,
    WONT,
)

NEGOTIATION = 0.5  # Seconds. A client that is no telnet, such as nc, waits this long for its first line.
CHARSETS = ("UTF-8", "ISO-8859-1", "LATIN1", "WINDOWS-1252", "CP1252", "ISO-8859-15", "CP437", "US-ASCII")

# The options that each side may turn on. With the server's SGA, or with LINEMODE, telnet would stop editing lines.
# With MXP or MSP, a client would take what others type for markup.
SERVERS = {BINARY, CHARSET, EOR, GMCP, LOGOUT, TM}
CLIENTS = {BINARY, CHARSET, NAWS, NEW_ENVIRON, SGA, TTYPE}

logging.getLogger("telnetlib3").setLevel(logging.CRITICAL)  # It warns of every odd client.


class WindowSizes:
    """Escapes the byte 255 in a window's size. RFC 1073 requires that, and some clients forget it."""

    WHOLE = re.compile(rb"\xff\xff|\xff\xfa\x1f(....)\xff\xf0", re.DOTALL)
    BEGUN = re.compile(rb"\xff(?:\xfa(?:\x1f(?:(?!\xff\xf0).){0,5})?)?\Z", re.DOTALL)

    def __init__(self) -> None:
        self._begun = b""  # What may be the start of one, from the end of the last packet.

    def repaired(self, data: bytes) -> bytes:
        if not (self._begun or IAC in data):
            return data
        data = self._begun + data
        begun = self.BEGUN.search(data, max(0, len(data) - 8))
        data, self._begun = (data[: begun.start()], begun[0]) if begun else (data, b"")
        return self.WHOLE.sub(self._escaped, data)

    @staticmethod
    def _escaped(found: re.Match[bytes]) -> bytes:
        return found[0] if found[1] is None else IAC + SB + NAWS + found[1].replace(IAC, IAC + IAC) + IAC + SE


class _Forwarder(TelnetReaderUnicode):
    """A reader that passes text straight to a callback."""

    forward: Callable[[bytes], None]

    def feed_data(self, data: bytes) -> None:
        if data:
            self.forward(data)


class _Options(TelnetWriterUnicode):
    """A writer that accepts only the options that this server supports.

    By itself, telnetlib3 agrees to options that nothing here implements, and omits replies that RFC 1143 requires.
    """

    is_hiding = False
    _has_offered_charsets = False

    def hide_typing(self, is_hiding: bool) -> None:
        """Turn the client's echo off or on, by offering or declining to echo. Its reply may come late, or never."""
        self.is_hiding = is_hiding
        self.send_iac(IAC + (WILL if is_hiding else WONT) + ECHO)

    def handle_do(self, opt: bytes) -> bool:
        if opt == CHARSET:
            self.local_option[opt] = super().handle_do(opt)
            self.request_charset()
            return True
        if opt in SERVERS:
            return super().handle_do(opt)
        if not (opt == ECHO and self.is_hiding):
            self.iac(WONT, opt)
        return False

    def request_charset(self) -> bool:
        """Offer the character sets once, and only after the client has said DO, as RFC 2066 requires."""
        if self._has_offered_charsets or not self.local_option.enabled(CHARSET):
            return False
        self._has_offered_charsets = True
        return super().request_charset()

    def handle_will(self, opt: bytes) -> None:
        if opt not in CLIENTS:
            self.send_iac(IAC + DONT + opt)
        elif not self.remote_option.enabled(opt):
            self.iac(DO, opt)  # Which sends nothing if the server has asked.
            if opt == CHARSET:  # telnetlib3 would take this as permission to send its own request.
                self.remote_option[opt] = True
            else:
                super().handle_will(opt)

    def handle_dont(self, opt: bytes) -> None:
        if self.local_option.enabled(opt):
            self.iac(WONT, opt)

    def handle_wont(self, opt: bytes) -> None:
        if self.remote_option.enabled(opt):
            self.iac(DONT, opt)
        super().handle_wont(opt)

    def handle_subnegotiation(self, buf: deque[bytes]) -> None:
        """Handle the three subnegotiations that are used. The rest are ignored, as one would turn compression on."""
        if buf[0] in (CHARSET, NAWS, TTYPE):
            super().handle_subnegotiation(buf)


class Negotiation(TelnetServer):
    """One connection's telnet negotiation. Echoing and line editing are left to the client."""

    writer: _Options

    def __init__(self, transport: asyncio.Transport, on_text: Callable[[bytes], None]) -> None:
        super().__init__(
            line_mode=True,
            force_binary=True,
            connect_maxwait=NEGOTIATION,
            timeout=0,
            compression=False,
            reader_factory_encoding=_Forwarder,
            writer_factory_encoding=_Options,
        )
        self.settled = asyncio.Event()
        self._has_asked = False
        self.connection_made(transport)
        cast(_Forwarder, self.reader).forward = on_text
        self.writer.slc_simulated = False  # It would scan every byte in Python.
        self.writer.set_ext_send_callback(CHARSET, self._choose_charset)

    def begin_negotiation(self) -> None:
        if not self.writer.is_closing():  # As it is for a client that is turned away.
            super().begin_negotiation()
            self.writer.iac(WILL, GMCP)

    def begin_advanced_negotiation(self) -> None:
        """Do nothing. The usual offer of BINARY would make telnet echo Enter without a carriage return."""

    def data_received(self, data: bytes) -> None:
        if not self._has_asked:  # Not before, as nc shows each question as junk.
            self._has_asked = True
            for option in (NAWS, CHARSET):
                self.writer.iac(DO, option)
            for option in (CHARSET, EOR):
                self.writer.iac(WILL, option)
        super().data_received(data)

    def on_request_environ(self) -> list[str | bytes]:
        return []

    def on_request_charset(self) -> list[str]:
        return list(CHARSETS)

    def _choose_charset(self, offers: list[str]) -> str | None:
        """Pick one of the character sets that a client offers, or return None to refuse them all."""
        if chosen := next((offer for offer in offers if offer.upper() in CHARSETS), None):
            self.on_charset(chosen)
        return chosen

    def begin_shell(self, future: asyncio.Future[None]) -> None:
        self.settled.set()

    @property
    def prompt_marker(self) -> bytes:
        """End of Record if that is agreed, or else Go Ahead (RFC 858). Nothing for a client that speaks no telnet."""
        if self.writer.local_option.enabled(EOR):
            return IAC + CMD_EOR
        return IAC + GA if self._has_asked else b""

    @property
    def charset(self) -> str:
        chosen = str(self.get_extra_info("charset", "")).upper()
        return chosen if chosen in CHARSETS else CHARSETS[0]
