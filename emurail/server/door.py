"""Listening for clients, and seeing them off."""

import asyncio
import socket
import ssl
from collections import Counter, deque
from collections.abc import Callable
from ipaddress import ip_address
from pathlib import Path

from emurail.errors import EmurailError
from emurail.failures import why_not_listening
from emurail.server.connection import Connection
from emurail.server.settings import Settings

MOST_FROM_AFAR = 200  # Connections from one address that is not this machine's.
ROUND = 16  # Connections that are sent their news between two looks for commands.
HANDSHAKE = 10  # Seconds, for TLS.


def is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return False


def check_encryption(settings: Settings) -> None:
    """Refuse to take passwords from other machines without TLS, unless that is asked for."""
    hosts = {"--host": settings.host} | ({"--web-host": settings.web_host} if settings.web else {})
    for flag, host in () if settings.tls_cert or settings.allow_plaintext else hosts.items():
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


class Door:
    def __init__(self, settings: Settings, log: Callable[[str], None]) -> None:
        self.rate, self.log = settings.rate, log
        self._settings = settings
        self.tls = tls_context(settings.tls_cert, settings.tls_key)
        self._servers: list[asyncio.Server] = []
        self._conversations: dict[Connection, asyncio.Task[None]] = {}
        self._addresses = Counter[str]()
        self._with_post: deque[Connection] = deque()

    async def bind(self, port: int, connect: Callable[[], Connection]) -> int:
        """Returns the port, which matters if 0 was asked for. Nobody comes in before `open`."""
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

    def let_in(self, connection: Connection) -> None:
        most, address = self._settings.connections, connection.address
        if len(self._conversations) >= most:
            connection.close(f"The server takes no more connections now. Its limit is {most:,}.")
        elif self._addresses[address] >= MOST_FROM_AFAR and not is_loopback(address):
            connection.close(f"The server takes at most {MOST_FROM_AFAR} connections from one address.")
        else:
            self._addresses[address] += 1
            self._conversations[connection] = asyncio.create_task(self._attend(connection))

    async def _attend(self, connection: Connection) -> None:
        try:
            await connection.attend()
        except EmurailError as error:
            connection.close(str(error))
        finally:
            connection.close()
            del self._conversations[connection]
            self._addresses[connection.address] -= 1
            if not self._addresses[connection.address]:
                del self._addresses[connection.address]

    def post(self, connection: Connection) -> None:
        if not self._with_post:
            asyncio.get_running_loop().call_soon(self._deliver)
        self._with_post.append(connection)

    def _deliver(self) -> None:
        for _ in range(min(ROUND, len(self._with_post))):
            self._with_post.popleft().send()
        if self._with_post:
            asyncio.get_running_loop().call_soon(self._deliver)

    def disconnect_address(self, address: str, last_words: str) -> None:
        """Close every connection from an address, whether or not it has signed in."""
        for connection in list(self._conversations):
            if connection.address == address:
                connection.close(last_words)

    def stop_listening(self) -> None:
        for server in self._servers:
            server.close()

    async def close(self, last_words: str) -> None:
        self.stop_listening()
        for connection, conversation in self._conversations.items():
            connection.close(last_words)
            conversation.cancel()
        await asyncio.gather(*self._conversations.values(), return_exceptions=True)


def _cannot_listen(address: str, port: int, error: OSError | UnicodeError) -> EmurailError:
    reason = why_not_listening(error)
    return EmurailError(f"cannot listen on {address} port {port}. {reason}. Try another --port or --host.")
