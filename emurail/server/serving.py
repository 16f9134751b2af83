"""A server's life, from its first line to its last save."""

import asyncio
import signal
from functools import partial

from emurail.server.host import Host
from emurail.server.saves import Occasion
from emurail.server.session import converse
from emurail.server.telnet.door import Door

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
DEAF = 5  # Seconds in which further signals are ignored: they often come in pairs.


async def serve_until_signal(host: Host, address: str, port: int) -> None:
    loop = asyncio.get_running_loop()

    def stop() -> None:
        if not host.stopping.is_set():
            host.stopping.set()
            loop.call_later(DEAF, lose_patience)

    def lose_patience() -> None:
        host.log("The last tick or its save is still under way. Another Ctrl-C will stop the server without it.")
        for number in SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    door = Door(partial(converse, host))
    port = await door.open(address, port)
    for number in SIGNALS:
        if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            loop.add_signal_handler(number, stop)
    name = host.world.name or "The world"
    host.log(f"{name} is open, at tick {host.world.tick}. Ctrl-C saves it and stops. To visit:")
    host.log(f"  telnet {address} {port}")
    last_words = "The server is stopping."
    try:
        await host.run()
        await host.save(Occasion.SHUTDOWN)
        last_words += f" The world is saved at tick {host.world.tick}."
    finally:
        await door.close(last_words)
