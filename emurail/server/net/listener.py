"""Accepting connections, and the limits on each that keep one client from slowing down the others."""

import asyncio
import socket
import ssl
import time
from collections import Counter, deque
from collections.abc import Callable
from ipaddress import ip_address
from pathlib import Path
from typing import cast

from emurail.errors import EmurailError
from emurail.failures import why_not_listening
from emurail.server.connection_interface import Preferences
from emurail.server.net.line_reader import LONGEST_LINE, LineReader
from emurail.server.settings import ServerSettings

MOST_UNSENT = 2**20  # Bytes. A client that falls further behind is cut off.
MOST_UNREAD = 200  # Lines. Past this, the rest waits in the socket.
BURST = 10  # Seconds' worth of commands that may come at once.
LINGER = 5  # Seconds for a client to take its last output.
CHUNK = 2**14
TYPED = 512  # Bytes. A smaller chunk is taken to be typed, and is never throttled.
OVERHEAD = 0.0003  # Seconds that the system and the event loop spend on a chunk.
SHARE = 0.05  # The fraction of the server's time that reading one client's bytes may take.
SLICE = 0.002  # Seconds of such reading after which the client is throttled.


class Dropped(Exception):
    """A line was rejected. The message tells the client why."""


class Connection(asyncio.BufferedProtocol):
    """One client's socket: line-based input with rate limits, and buffered output.

    Each protocol is a subclass that implements `handle`.
    """

    encoding = "utf-8"
    can_resume = True

    def __init__(self, listener: "Listener") -> None:
        self.listener = listener
        self.preferences = Preferences()
        self.address = ""
        self.unread: deque[tuple[bytes | None, float]] = deque()  # Lines, each with the time at which it came.
        self.line_came_at = 0.0
        self.on_line: Callable[[str], None] | None = None
        self._loop = asyncio.get_running_loop()
        self._buffer = bytearray(CHUNK)
        self._lines = LineReader()
        self._posted: list[bytes] = []
        self._arrival: asyncio.Future[None] | None = None
        self._has_ended = self._is_throttled = False
        self._spent = 0.0  # Seconds spent on reading since it was last throttled.
        self._allowance, self._counted = float(BURST * listener.rate), time.monotonic()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.address = str((transport.get_extra_info("peername") or ["unknown"])[0]).removeprefix("::ffff:")
        if own_socket := transport.get_extra_info("socket"):
            own_socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self.listener.accept(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end()

    def eof_received(self) -> bool:
        """Keep the socket open for output, so that commands already sent are answered. TLS cannot do that."""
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
            if self._spent >= SLICE and not self._is_throttled:
                self._throttle(min(1, self._spent / SHARE))

    def _throttle(self, seconds: float) -> None:
        """Stop reading from the socket for `seconds`."""
        self._spent, self._is_throttled = 0, True
        self.transport.pause_reading()
        self._loop.call_later(seconds, self._resume_reading, True)

    def _resume_reading(self, throttle_over: bool = False) -> None:
        if throttle_over:
            self._is_throttled = False
        if not (self._is_throttled or self._has_ended or self.unread) and self.is_open:
            self.transport.resume_reading()

    def receive(self, data: bytes) -> None:
        if lines := self._lines.feed(data):
            now = time.monotonic()
            self.unread += ((line, now) for line in lines)
            if len(self.unread) > MOST_UNREAD:
                self.transport.pause_reading()
            if self.on_line:
                for line in filter(None, lines):
                    self.on_line(line.decode(self.encoding, "replace"))
            self._wake()

    @property
    def has_unread(self) -> bool:
        return bool(self.unread)

    @property
    def is_open(self) -> bool:
        return not self.transport.is_closing()

    async def next_line(self) -> str | None:
        """Wait for the next line, or return None at the end of the input.

        Raises `Dropped` if the line is too long, or if the client is over its rate limit.
        """
        if self.unread:
            await asyncio.sleep(0)  # A client that sends many lines at once must not keep the others waiting.
        while not self.unread and not self._has_ended:
            self._resume_reading()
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
        """Charge one line to the rate limit, which is a token bucket."""
        rate, now = self.listener.rate, time.monotonic()
        self._allowance, self._counted = min(BURST * rate, self._allowance + (now - self._counted) * rate), now
        if self._allowance < 1:
            count = len(self.unread)
            self.unread.clear()
            self._throttle(1)
            raise Dropped(f"That is more than {rate:,} commands a second. Dropped: {count:,}.")
        self._allowance -= 1

    def uncount_line(self) -> None:
        """Exempt the last line from the rate limit, because the server asked for it."""
        self._allowance += 1

    def post(self, data: bytes) -> None:
        """Queue data to be sent soon. Writing to hundreds of clients at once would delay every answer."""
        if not self._posted:
            self.listener.post(self)
        self._posted.append(data)

    def send(self, data: bytes = b"") -> None:
        """Write any queued data and then `data`. A client that has fallen too far behind is cut off."""
        if self._posted:
            data, self._posted = b"".join([*self._posted, data]), []
        if not self.transport.is_closing():
            self.transport.write(data)
            if self.transport.get_write_buffer_size() > MOST_UNSENT:
                self.listener.log(
                    f"A client at {self.address} has left {MOST_UNSENT // 2**20} MB unread, and is cut off."
                )
                self.transport.abort()

    def close(self, farewell: str = "") -> None:
        self.send()
        if self.is_open:
            self.transport.close()
            self._loop.call_later(LINGER, self.transport.abort)
        self._end()

    async def handle(self) -> None:
        """Talk to the client, from signing in until it leaves."""
        raise NotImplementedError


MOST_PER_ADDRESS = 200  # Connections from one address that is not this machine's.
SEND_BATCH = 16  # Connections whose queued output is sent in one turn of the event loop.
HANDSHAKE = 10  # Seconds, for TLS.


def is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return False


def check_encryption(settings: ServerSettings) -> None:
    """Raise `EmurailError` if other machines could send passwords without TLS, unless `--allow-plaintext` is set."""
    if settings.tls_cert or settings.allow_plaintext:
        return
    hosts = {"--host": settings.host} | ({"--web-host": settings.web_host} if settings.web else {})
    for flag, host in hosts.items():
        try:
            addresses = socket.getaddrinfo(host or None, 0, flags=socket.AI_PASSIVE)
        except (OSError, UnicodeError):  # Listening will say what is wrong with it.
            continue
        if not all(is_loopback(str(address[4][0])) for address in addresses):
            raise EmurailError(
                f"with {flag} {host}, passwords would cross the network unencrypted. Give --tls-cert and --tls-key, "
                "or --allow-plaintext if you trust the network."
            )


def tls_context(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    """Load a certificate and its key. Returns None if there is no certificate."""
    if certificate is None:
        if key:
            raise EmurailError("--tls-key needs --tls-cert")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        cause = "Both must be PEM files that belong together, without a passphrase"
        files = f"{certificate} and {key}" if key else f"{certificate}, which without --tls-key must hold the key too"
        raise EmurailError(
            f"TLS cannot be set up from {files}. {cause if isinstance(error, ssl.SSLError) else error.strerror}."
        ) from None
    return context


class Listener:
    """Owns the listening sockets and the open connections, and limits how many there are."""

    def __init__(self, settings: ServerSettings, log: Callable[[str], None]) -> None:
        self.rate, self.log = settings.rate, log
        self._settings = settings
        self.tls = tls_context(settings.tls_cert, settings.tls_key)
        self._servers: list[asyncio.Server] = []
        self._conversations: dict[Connection, asyncio.Task[None]] = {}
        self._addresses = Counter[str]()
        self._send_queue: deque[Connection] = deque()

    async def bind(self, port: int, connect: Callable[[], Connection]) -> int:
        """Bind a port and return its number, which matters if `port` is 0. Clients are not accepted until `open`."""
        address = self._settings.host
        try:
            server = await asyncio.get_running_loop().create_server(
                connect,
                address,
                port,
                backlog=self._settings.connections,
                ssl=self.tls,
                ssl_handshake_timeout=HANDSHAKE if self.tls else None,
                start_serving=False,
            )
        except (OSError, UnicodeError) as error:
            raise _cannot_listen(address, port, error) from None
        self._servers.append(server)
        return int(server.sockets[0].getsockname()[1])

    async def open(self) -> None:
        for server in self._servers:
            try:
                await server.start_serving()
            except OSError as error:
                raise _cannot_listen(self._settings.host, server.sockets[0].getsockname()[1], error) from None

    @property
    def is_private(self) -> bool:
        """Whether only this machine can reach it."""
        return all(is_loopback(each.getsockname()[0]) for server in self._servers for each in server.sockets)

    def accept(self, connection: Connection) -> None:
        """Start handling a new connection, or close it if a limit has been reached."""
        most, address = self._settings.connections, connection.address
        if len(self._conversations) >= most:
            connection.close(f"The server takes no more connections now. Its limit is {most:,}.")
        elif self._addresses[address] >= MOST_PER_ADDRESS and not is_loopback(address):
            connection.close(f"The server takes at most {MOST_PER_ADDRESS} connections from one address.")
        else:
            self._addresses[address] += 1
            self._conversations[connection] = asyncio.create_task(self._handle(connection))

    async def _handle(self, connection: Connection) -> None:
        try:
            await connection.handle()
        except EmurailError as error:
            connection.close(str(error))
        finally:
            connection.close()
            del self._conversations[connection]
            self._addresses[connection.address] -= 1
            if not self._addresses[connection.address]:
                del self._addresses[connection.address]

    def post(self, connection: Connection) -> None:
        """Add a connection to the queue of those with output to send."""
        if not self._send_queue:
            asyncio.get_running_loop().call_soon(self._deliver)
        self._send_queue.append(connection)

    def _deliver(self) -> None:
        for _ in range(min(SEND_BATCH, len(self._send_queue))):
            self._send_queue.popleft().send()
        if self._send_queue:
            asyncio.get_running_loop().call_soon(self._deliver)

    def disconnect_address(self, address: str, farewell: str) -> None:
        """Close every connection from an address, whether or not it has signed in."""
        for connection in list(self._conversations):
            if connection.address == address:
                connection.close(farewell)

    def stop_listening(self) -> None:
        for server in self._servers:
            server.close()

    async def close(self, farewell: str) -> None:
        self.stop_listening()
        for connection, conversation in self._conversations.items():
            connection.close(farewell)
            conversation.cancel()
        await asyncio.gather(*self._conversations.values(), return_exceptions=True)


def _cannot_listen(address: str, port: int, error: OSError | UnicodeError) -> EmurailError:
    reason = why_not_listening(error)
    return EmurailError(f"cannot listen on {address} port {port}. {reason}. Try another --port or --host.")
