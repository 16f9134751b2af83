"""Opening a connection to a server's JSON port, and explaining what is there instead if that fails."""

import asyncio
import os
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from emurail.errors import EmurailError

CONNECTING = 10  # Seconds.
SILENCE = 1.5  # Seconds after which a port that has sent nothing is asked whether it speaks HTTP.
LONGEST_MESSAGE = 2**22  # Bytes.
TELNET_COMMAND = b"\xff"
ADVICE = "Start the server with --json-port P, and give that port to --connect."

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True)
class Address:
    """Where a server listens, and how its certificate is checked if it speaks TLS."""

    host: str
    port: int
    tls: ssl.SSLContext | None = None

    @classmethod
    def parse(cls, text: str, tls: ssl.SSLContext | None = None) -> "Address":
        try:
            parts = urlsplit(f"//{text}")
            if parts.hostname and parts.port and parts.netloc == text and "@" not in text:
                return cls(parts.hostname, parts.port, tls)
        except ValueError:
            pass
        raise EmurailError("--connect takes HOST:PORT, such as 127.0.0.1:4001 or [::1]:4001.")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def tls_context(authorities: Path | None) -> ssl.SSLContext:
    """Return a context that trusts the certificates in a PEM file, or without one, those that the system trusts."""
    try:
        return ssl.create_default_context(cafile=authorities)
    except OSError as error:
        cause = "It must hold certificates in PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise EmurailError(f"--tls-ca {authorities} cannot be read. {cause}.") from None


async def connect(address: Address) -> tuple[Streams, bytes]:
    """Connect, and return the streams and the server's first line of JSON. Raises `EmurailError` with advice."""
    try:
        async with asyncio.timeout(CONNECTING):
            reader, writer = await asyncio.open_connection(
                address.host, address.port, ssl=address.tls, limit=LONGEST_MESSAGE
            )
            try:
                return (reader, writer), await _first_line(address, reader, writer)
            except BaseException:
                writer.close()
                raise
    except TimeoutError:
        cause = f"It has not answered for {CONNECTING} seconds."
    except ConnectionRefusedError:
        cause = f"Nothing listens there. {ADVICE}"
    except ssl.SSLCertVerificationError as error:
        cause = f"Its certificate is not trusted: {error.verify_message.rstrip('.')}. See --tls-ca."
    except ssl.SSLError:
        cause = "It does not seem to speak TLS. Leave out --tls and --tls-ca."
    except (OSError, ValueError) as error:
        number = getattr(error, "errno", None) or 0
        cause = f"{os.strerror(number) if number > 0 else getattr(error, 'strerror', None) or error}."
    raise EmurailError(f"Cannot join {address}. {cause}")


async def _first_line(address: Address, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bytes:
    """Read the greeting. No name or password is sent before that, as it could go to the wrong kind of port."""
    try:
        try:
            first = await asyncio.wait_for(reader.read(1), SILENCE)
        except TimeoutError:  # HTTP and TLS wait for the client. A JSON port that is only slow refuses this line.
            writer.write(b"HEAD / HTTP/1.0\r\n\r\n")
            first = await reader.read(1)
    except ConnectionResetError:
        first = b""
    if first == b"{":
        return first + await reader.readline()
    if first == TELNET_COMMAND:
        cause = f"That is a telnet port. {ADVICE}"
    elif first == b"H":
        cause = f"That is a web port. {ADVICE}"
    elif first in (b"", b"\x15") and not address.tls:  # 0x15 begins an alert in TLS.
        cause = "It hung up without a word. If the server has --tls-cert, add --tls."
    else:
        cause = f"What listens there does not speak emurail's JSON protocol. {ADVICE}"
    raise EmurailError(f"Cannot join {address}. {cause}")
