"""The HTTP server for the web page and its WebSocket. It refuses requests that come from other sites."""

import asyncio
import errno
import json
import logging
import ssl
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import WSCloseCode, WSMsgType, web

from emurail.errors import EmurailError
from emurail.failures import why_not_listening
from emurail.views.html_page import page
from emurail.web.page_connections import OpenPages, Page

LOOPBACK, USUAL_PORT = "127.0.0.1", 4080
MOST_PAGES = 200
LONGEST_REQUEST = 2**16  # Bytes.
PAUSE = 0.004  # Seconds between two requests of one page.
HEARTBEAT = 20  # Seconds of silence after which a page is pinged. It has half as long again to answer.
HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",  # The rest of the policy is in the page.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def _name_in(host: str) -> str:
    """Return the host name in a `Host` header, without the port, or "" if the header is malformed."""
    if "@" in host:
        return ""
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _local_address(request: web.Request) -> str:
    return str(request.get_extra_info("sockname", [""])[0]).removeprefix("::ffff:")


def _remote_address(request: web.Request) -> str:
    return (request.remote or "unknown").removeprefix("::ffff:")


async def _refuse(socket: web.WebSocketResponse, reason: str) -> None:
    cut = reason.encode()[:120].decode(errors="ignore")  # A WebSocket close frame holds little more.
    await socket.close(code=WSCloseCode.POLICY_VIOLATION, message=cut.encode())


class HttpServer:
    """Serves the page at `/`, and its WebSocket at `/socket`.

    `make_page` creates the `Page` for a client's address, or raises `EmurailError` to refuse the client. `names` are
    further host names under which the server may be reached.
    """

    def __init__(
        self, open_pages: OpenPages, make_page: Callable[[str], Page] = Page, names: Collection[str] = ()
    ) -> None:
        self.address = ""
        self._open_pages, self._make_page = open_pages, make_page
        self._names = {"localhost", *map(_name_in, names)} - {""}
        self._page = page("emurail", ("heartbeat", "pad", "console", "live"))
        self._sockets: dict[web.WebSocketResponse, web.Request] = {}
        self._closings: set[asyncio.Task[None]] = set()
        app = web.Application(middlewares=[self._guard], client_max_size=LONGEST_REQUEST)
        app.add_routes([web.get("/", self._serve_page), web.get("/socket", self._serve_socket)])
        silent = logging.Logger("emurail.web", logging.CRITICAL)  # Or any malformed request prints a traceback.
        self._runner = web.AppRunner(app, access_log=None, logger=silent, shutdown_timeout=0.5)

    async def open(self, port: int | None, host: str = LOOPBACK, tls: ssl.SSLContext | None = None) -> None:
        """Start listening, and set `address`. With no port, use `USUAL_PORT`, or any free one if that is taken."""
        await self._runner.setup()
        for wanted in (USUAL_PORT, 0) if port is None else (port,):
            try:
                await web.TCPSite(self._runner, host, wanted, ssl_context=tls).start()
                break
            except (OSError, UnicodeError) as error:
                if not (port is None and wanted and getattr(error, "errno", None) == errno.EADDRINUSE):
                    reason = why_not_listening(error)
                    raise EmurailError(f"the page cannot be served on {host} port {wanted}. {reason}.") from None
        self._names.add(host.casefold())
        shown = {"0.0.0.0": LOOPBACK, "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        scheme = "https" if tls else "http"
        self.address = f"{scheme}://{shown}:{self._runner.addresses[0][1]}/"

    @property
    def is_private(self) -> bool:
        """Whether the server listens on loopback addresses only."""
        return all(ip_address(each[0]).is_loopback for each in self._runner.addresses)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Check the `Host` and `Origin` headers, to stop DNS rebinding and requests from other sites' pages."""
        host = request.headers.get("Host", "")
        if _name_in(host) not in {*self._names, _local_address(request), LOOPBACK, "::1"}:
            raise web.HTTPForbidden(
                text="This server does not go by that name. Its operator can add it with --web-name."
            )
        if request.headers.get("Origin", f"://{host}").partition("://")[2].casefold() != host.casefold():
            raise web.HTTPForbidden(text="Only this server's own page may connect to it.")
        return await handler(request)

    async def _serve_page(self, request: web.Request) -> web.Response:
        return web.Response(text=self._page, content_type="text/html", headers=HEADERS)

    async def _serve_socket(self, request: web.Request) -> web.WebSocketResponse:
        # Compression would run on the simulation's thread, once for each page.
        socket = web.WebSocketResponse(timeout=1, max_msg_size=LONGEST_REQUEST, compress=False, heartbeat=HEARTBEAT)
        await socket.prepare(request)
        try:
            if len(self._sockets) >= MOST_PAGES:
                raise EmurailError(f"The server shows no more than {MOST_PAGES} pages at once.")
            shown = self._make_page(_remote_address(request))
        except EmurailError as error:
            await _refuse(socket, str(error))
            return socket
        self._sockets[socket] = request
        feeding = asyncio.create_task(self._feed(shown, socket))
        try:
            await self._listen(shown, socket)
        finally:
            del self._sockets[socket]
            feeding.cancel()
            shown.close()
            if request.transport:  # A client that has stopped reading would keep the connection open forever.
                asyncio.get_running_loop().call_later(1, request.transport.abort)
        return socket

    async def _feed(self, shown: Page, socket: web.WebSocketResponse) -> None:
        with suppress(ConnectionError):
            await self._open_pages.feed(shown, socket.send_str)

    async def _listen(self, shown: Page, socket: web.WebSocketResponse) -> None:
        async for message in socket:
            try:
                request = json.loads(message.data) if message.type is WSMsgType.TEXT else None
            except (ValueError, RecursionError):
                request = None
            if not isinstance(request, dict):
                return
            if "ping" in request:  # A script cannot send the WebSocket protocol's own pings.
                with suppress(ConnectionError):
                    await socket.send_json({"pong": True})
            await shown.take(request)
            await asyncio.sleep(PAUSE)

    def disconnect_address(self, address: str, reason: str) -> None:
        """Close every page that is open at an address."""
        for socket, request in self._sockets.items():
            if _remote_address(request) == address:
                closing = asyncio.create_task(_refuse(socket, reason))
                self._closings.add(closing)
                closing.add_done_callback(self._closings.discard)

    async def close(self) -> None:
        await asyncio.sleep(0.05 if self._sockets else 0)  # Let the last messages go out.
        for request in self._sockets.values():
            if request.transport:
                request.transport.abort()
        if self._runner.server:
            await self._runner.cleanup()
