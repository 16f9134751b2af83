"""The server's entry point: it opens the ports, runs the tick loop and shuts down cleanly."""

import asyncio
import os
import shlex
import signal
import sys

from emurail.control.simulation import Simulation
from emurail.server.accounts.authenticator import Authenticator
from emurail.server.accounts.store import Accounts
from emurail.server.net.browser import VisitorPage
from emurail.server.net.json_protocol import JsonClient
from emurail.server.net.listener import Listener
from emurail.server.net.login import Login
from emurail.server.net.telnet_terminal import Terminal
from emurail.server.page_refresh import refresh_pages
from emurail.server.session import watch_accounts
from emurail.server.settings import ServerSettings
from emurail.server.storage.persistence import Persistence
from emurail.server.tick_loop import TickLoop
from emurail.web.http_server import HttpServer
from emurail.web.page_connections import OpenPages

STOP_TIMEOUT = 15  # Seconds that a stopping server waits for a controller.
SPARE_FILES = 1024  # File descriptors to allow for, besides one for each connection.


async def serve_until_stopped(simulation: Simulation, persistence: Persistence, settings: ServerSettings) -> None:
    """Serve a simulation until a signal or the `shutdown` command arrives, then save it and disconnect everyone."""
    accounts = Accounts(persistence.state.path)
    tick_loop, listener = TickLoop(simulation, persistence, accounts, settings), Listener(settings, persistence.log)
    port = await listener.bind(settings.port, lambda: Terminal(listener, login))
    json_port = settings.json_port
    if json_port is not None:
        json_port = await listener.bind(json_port, lambda: JsonClient(listener, login))
    pages = OpenPages()
    site = HttpServer(pages, lambda address: VisitorPage(listener, login, address), settings.web_names)
    if settings.web:
        await site.open(settings.web_port, settings.web_host, listener.tls)
    is_private = listener.is_private and site.is_private
    auth = Authenticator(accounts, is_private if settings.guests is None else settings.guests, persistence.log)
    auth.on_ban += [listener.disconnect_address, site.disconnect_address]
    login = Login(tick_loop, auth)
    _raise_file_limit(settings.connections)
    _stop_on_signals(tick_loop)
    _warn_about_setup(tick_loop, auth, is_private)
    tick_loop.open()
    await listener.open()
    state = "paused" if tick_loop.clock.is_paused else "open"
    tick_loop.log(
        f"{tick_loop.world.name or 'The world'} is {state}, at {tick_loop.world.when()}. Ctrl-C saves it and stops."
    )
    if json_port is not None:
        tick_loop.log(f"Programs connect at: json {settings.host} {json_port}")
    if settings.web:
        tick_loop.log(f"To look on: {site.address}")
    tls_note = ", with a client that speaks TLS" if settings.tls_cert else ""
    tick_loop.log(f"To visit{tls_note}:\n  telnet {settings.host} {port}")
    farewell = "The server is stopping."
    coroutines = refresh_pages(tick_loop, pages), tick_loop.keep_synced(), watch_accounts(tick_loop, auth)
    background = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        await tick_loop.run()
        listener.stop_listening()
        await tick_loop.close()
        farewell += f" The world is saved at {tick_loop.world.when()}."
    finally:
        auth.close()
        await listener.close(farewell)
        for task in background:
            task.cancel()
        await site.close()


def _raise_file_limit(connections: int) -> None:
    """Raise the limit on open files to fit this many connections, as far as the system allows."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = connections + SPARE_FILES
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


def _warn_about_setup(tick_loop: TickLoop, auth: Authenticator, is_private: bool) -> None:
    """Log a warning if nobody can sign in, or if passwords would cross the network unencrypted."""
    if not (auth.accounts.all() or auth.takes_guests):
        tick_loop.log(
            "Nobody can come in yet: there are no accounts, and guests are not allowed. Add --guests, or run:\n"
            f"  emurail accounts add NAME --role operator --state {shlex.quote(str(tick_loop.persistence.state.path))}"
        )
    if not (is_private or tick_loop.settings.tls_cert):
        tick_loop.log(
            "Other machines can reach this server, and passwords cross the network unencrypted. See --tls-cert."
        )


def _stop_on_signals(tick_loop: TickLoop) -> None:
    """Stop the clock on Ctrl-C and similar signals. If a controller then hangs, exit without saving."""
    loop = asyncio.get_running_loop()

    def give_up() -> None:
        if binding := tick_loop.simulation.thinking:
            tick_loop.log(
                f"{binding.fault('it gives no answer')}\nThe server stops without a save. The journal has every tick."
            )
            os._exit(1)  # Nothing else ends the controller's thread.

    tick_loop.clock.on_stop = lambda: loop.call_later(STOP_TIMEOUT, give_up)
    if sys.platform == "win32":
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(tick_loop.clock.stop))
    else:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                loop.add_signal_handler(number, tick_loop.clock.stop)
