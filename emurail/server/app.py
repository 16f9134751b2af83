"""A server's life, from its first line to its last save."""

import asyncio
import os
import shlex
import signal
import sys

from emurail.control.simulation import Simulation
from emurail.server.accounts.authenticator import Authenticator
from emurail.server.accounts.store import Accounts
from emurail.server.net.browser import VisitorPage, exhibit
from emurail.server.net.json_protocol import JsonClient
from emurail.server.net.listener import Listener
from emurail.server.net.login import Login
from emurail.server.net.telnet_terminal import Terminal
from emurail.server.session import watch_accounts
from emurail.server.settings import ServerSettings
from emurail.server.storage.persistence import Persistence
from emurail.server.tick_loop import TickLoop
from emurail.web.http_server import HttpServer
from emurail.web.open_pages import OpenPages

PATIENCE = 15  # Seconds that a stopping server waits for a controller.
SPARE_FILES = 1024  # Besides one for each connection.


async def serve_until_stopped(simulation: Simulation, keeper: Persistence, settings: ServerSettings) -> None:
    accounts = Accounts(keeper.state.path)
    host, door = TickLoop(simulation, keeper, accounts, settings), Listener(settings, keeper.log)
    port = await door.bind(settings.port, lambda: Terminal(door, reception))
    json_port = settings.json_port
    if json_port is not None:
        json_port = await door.bind(json_port, lambda: JsonClient(door, reception))
    gallery = OpenPages()
    site = HttpServer(gallery, lambda address: VisitorPage(door, reception, address), settings.web_names)
    if settings.web:
        await site.open(settings.web_port, settings.web_host, door.tls)
    is_private = door.is_private and site.is_private
    gate = Authenticator(accounts, is_private if settings.guests is None else settings.guests, keeper.log)
    gate.on_ban += [door.disconnect_address, site.disconnect_address]
    reception = Login(host, gate)
    _make_room_for(settings.connections)
    _stop_on_signals(host)
    _advise(host, gate, is_private)
    host.open()
    await door.open()
    state = "paused" if host.clock.is_paused else "open"
    host.log(f"{host.world.name or 'The world'} is {state}, at tick {host.world.tick}. Ctrl-C saves it and stops.")
    if json_port is not None:
        host.log(f"Programs connect at: json {settings.host} {json_port}")
    if settings.web:
        host.log(f"To look on: {site.address}")
    host.log(f"To visit{', with a client that speaks TLS' * bool(settings.tls_cert)}:\n  telnet {settings.host} {port}")
    last_words = "The server is stopping."
    chores = exhibit(host, gallery), host.keep_synced(), watch_accounts(host, gate)
    background = [asyncio.create_task(chore) for chore in chores]
    try:
        await host.run()
        door.stop_listening()
        await host.close()
        last_words += f" The world is saved at tick {host.world.tick}."
    finally:
        gate.close()
        await door.close(last_words)
        for task in background:
            task.cancel()
        await site.close()


def _make_room_for(connections: int) -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = connections + SPARE_FILES
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


def _advise(host: TickLoop, gate: Authenticator, is_private: bool) -> None:
    if not (gate.accounts.all() or gate.takes_guests):
        host.log(
            "Nobody can come in yet: there are no accounts, and guests are not allowed. Add --guests, or run:\n"
            f"  emurail accounts add NAME --role operator --state {shlex.quote(str(host.keeper.state.path))}"
        )
    if not (is_private or host.settings.tls_cert):
        host.log("Other machines can reach this server, and passwords cross the network unencrypted. See --tls-cert.")


def _stop_on_signals(host: TickLoop) -> None:
    loop = asyncio.get_running_loop()

    def give_up() -> None:
        if seat := host.simulation.thinking:
            host.log(
                f"{seat.fault('it gives no answer')}\nThe server stops without a save. The journal has every tick."
            )
            os._exit(1)  # Nothing else ends the controller's thread.

    host.clock.on_stop = lambda: loop.call_later(PATIENCE, give_up)
    if sys.platform == "win32":
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(host.clock.stop))
    else:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                loop.add_signal_handler(number, host.clock.stop)
