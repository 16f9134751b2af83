"""One client's socket, and the limits that keep it from holding up the others."""

import asyncio
import socket
import time
from collections import deque
from typing import TYPE_CHECKING, cast

from emurail.server.clients import Preferences
from emurail.server.lines import LONGEST_LINE, Lines

if TYPE_CHECKING:
    from emurail.server.door import Door

MOST_UNSENT = 2**20  # Bytes. A client that falls further behind is cut off.
MOST_UNREAD = 200  # Lines. Past this, the rest waits in the socket.
BURST = 10  # Seconds' worth of commands that may come at once.
LINGER = 5  # Seconds for a client to take its last output.
CHUNK = 2**14
TYPED = 512  # More bytes than anyone types at once.
OVERHEAD = 0.0003  # Seconds that the system and the event loop spend on a chunk.
SHARE = 0.05  # Of the server's time, that one client's bytes may take to read.
SLICE = 0.002  # Seconds of that reading between two rests.


class Dropped(Exception):
    """A line is not taken. The message tells the client why."""


class Connection(asyncio.BufferedProtocol):
    encoding = "utf-8"

    def __init__(self, door: "Door") -> None:
        self.door = door
        self.preferences = Preferences()
        self.address = ""
        self.unread: deque[tuple[bytes | None, float]] = deque()  # Lines, each with the time at which it came.
        self.line_came_at = 0.0
        self._loop = asyncio.get_running_loop()
        self._buffer = bytearray(CHUNK)
        self._lines = Lines()
        self._posted: list[bytes] = []
        self._arrival: asyncio.Future[None] | None = None
        self._has_ended = self._is_resting = False
        self._spent = 0.0  # On reading, since the last rest.
        self._allowance, self._counted = float(BURST * door.rate), time.monotonic()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.address = str((transport.get_extra_info("peername") or ["unknown"])[0]).removeprefix("::ffff:")
        if own_socket := transport.get_extra_info("socket"):
            own_socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self.door.let_in(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end()

    def eof_received(self) -> bool:
        """A client that has sent all its commands still gets their answers, but for TLS, which cannot do that."""
        self.unread += ((line, time.monotonic()) for line in self._lines.finish())
        self._end()
        return self.transport.can_write_eof()

    def _end(self) -> None:
        self._has_ended = True
        self._wake()

    def _wake(self) -> None:
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    def get_buffer(self, sizehint: int) -> bytearray:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        began = time.perf_counter()
        self.receive(bytes(self._buffer[:nbytes]))
        if nbytes > TYPED:
            self._spent += time.perf_counter() - began + OVERHEAD
            if self._spent >= SLICE and not self._is_resting:
                self._rest(min(1, self._spent / SHARE))

    def _rest(self, seconds: float) -> None:
        self._spent, self._is_resting = 0, True
        self.transport.pause_reading()
        self._loop.call_later(seconds, self._read_on, True)

    def _read_on(self, has_rested: bool = False) -> None:
        self._is_resting &= not has_rested
        if not (self._is_resting or self._has_ended or self.unread) and self.is_open:
            self.transport.resume_reading()

    def receive(self, data: bytes) -> None:
        if lines := self._lines.feed(data):
            now = time.monotonic()
            self.unread += ((line, now) for line in lines)
            if len(self.unread) > MOST_UNREAD:
                self.transport.pause_reading()
            self._wake()

    @property
    def is_open(self) -> bool:
        return not self.transport.is_closing()

    async def next_line(self) -> str | None:
        """None when there will be no more. Raises `Dropped`."""
        if self.unread:
            await asyncio.sleep(0)  # A client that sends many lines at once must not keep the others waiting.
        while not self.unread and not self._has_ended:
            self._read_on()
            self._arrival = self._loop.create_future()
            await self._arrival
        if not (self.unread and self.is_open):
            return None
        self._count_line()
        data, self.line_came_at = self.unread.popleft()
        if data is None or len(line := data.decode(self.encoding, "replace")) > LONGEST_LINE:
            raise Dropped(f"That line is dropped: it has more than {LONGEST_LINE:,} characters.")
        return line

    def _count_line(self) -> None:
        rate, now = self.door.rate, time.monotonic()
        self._allowance, self._counted = min(BURST * rate, self._allowance + (now - self._counted) * rate), now
        if self._allowance < 1:
            count = len(self.unread)
            self.unread.clear()
            self._rest(1)
            raise Dropped(f"That is more than {rate:,} commands a second. Dropped: {count:,}.")
        self._allowance -= 1

    def uncount_line(self) -> None:
        """For one that the server has asked for."""
        self._allowance += 1

    def post(self, data: bytes) -> None:
        """Send when its turn comes. News for hundreds at once would keep every answer waiting."""
        if not self._posted:
            self.door.post(self)
        self._posted.append(data)

    def send(self, data: bytes = b"") -> None:
        if self._posted:
            data, self._posted = b"".join([*self._posted, data]), []
        if not self.transport.is_closing():
            self.transport.write(data)
            if self.transport.get_write_buffer_size() > MOST_UNSENT:
                self.door.log(f"A client at {self.address} has left {MOST_UNSENT // 2**20} MB unread, and is cut off.")
                self.transport.abort()

    def close(self, last_words: str = "") -> None:
        self.send()
        if self.is_open:
            self.transport.close()
            self._loop.call_later(LINGER, self.transport.abort)
        self._end()

    async def attend(self) -> None:
        """Hold the conversation."""
        raise NotImplementedError
