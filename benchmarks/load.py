"""The server under load, on loopback: looks per CPU-second beside Evennia, and answers' delays in a busy railway."""

import argparse
import asyncio
import multiprocessing
import random
import re
import socket
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import evennia_peer
import psutil
from served import EMURAIL, HOST, PASSWORD, PROMPT, Visitor, served, ticks_of, visitor

BUSY, CROWD, TRAINS, DRIVERS = 200, 500, 100, 50
ROOM = """
WORLD { }
ROOM hall { DESCRIPTION "Sunlight falls through high windows onto a floor worn hollow at the ticket window." }
ELEMENT lamp { NAME "a brass lamp"  LOCATION hall }
"""
# Each with its weight.
ON_FOOT = {"look": 55, "status {train}": 12, "why {train}": 5, "i": 8, "map": 5, "trains": 5, "tell {other} hello": 6}
ON_FOOT |= {"help": 2, "who": 1, "say hello": 1}
IN_A_CAB = {"status": 40, "forward": 25, "straight": 10, "look": 10, "map": 10, "why": 5}


def cpu_seconds(pids: list[int]) -> float:
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def p99(delays: list[float]) -> float:
    return 1000 * statistics.quantiles(delays, n=100)[-1]


async def looks(port: int, pids: list[int], sign_in, mark: bytes, seconds: float) -> tuple[float, float]:
    """Clients in one room, each of whom looks again as soon as it is answered. Looks per CPU-second, and the p99."""
    clients = []
    for first in range(0, BUSY, 20):
        clients += await asyncio.gather(*(visitor(port, *sign_in(n), mark=mark) for n in range(first, first + 20)))
    await asyncio.sleep(3)
    delays: list[float] = []
    used, end = cpu_seconds(pids), time.perf_counter() + seconds

    async def keep_looking(client: Visitor) -> None:
        while (asked := time.perf_counter()) < end:
            answer = await client.ask("look")
            assert b"Sunlight" in answer, answer
            delays.append(time.perf_counter() - asked)

    await asyncio.gather(*map(keep_looking, clients))
    rate = len(delays) / (cpu_seconds(pids) - used)
    for client in clients:
        client.transport.close()
    return rate, p99(delays)


def compare(folder: Path, seconds: float, with_peer: bool) -> None:
    (folder / "room.emud").write_text(ROOM)
    with served(folder / "room.emud") as server:
        ours = asyncio.run(looks(server.port, server.pids, lambda n: [f"visitor{n}"], PROMPT, seconds))
    with served("junction") as server:
        restart = server.restart()
    print(f"emurail: {ours[0]:,.0f} looks per CPU-second, p99 {ours[1]:.0f} ms; junction restarts in {restart:.1f} s")
    if with_peer:
        with evennia_peer.served(BUSY) as peer:
            theirs = asyncio.run(looks(peer.port, peer.pids, peer.sign_in, peer.answer, seconds))
            again = peer.restart()
        print(f"Evennia: {theirs[0]:,.0f} looks per CPU-second, p99 {theirs[1]:.0f} ms; it restarts in {again:.1f} s")
        print(f"ratios:  {ours[0] / theirs[0]:.0f} x, {theirs[1] / ours[1]:.0f} x, {again / restart:.1f} x")


def pester(port: int, name: str, data: bytes, pause: float, until: float) -> None:
    """Send without ever reading, and come back when cut off."""
    while time.perf_counter() < until:
        with suppress(OSError), socket.create_connection((HOST, port), timeout=2) as client:
            client.sendall(f"{name}\r\n".encode())
            while time.perf_counter() < until:
                client.sendall(data)
                time.sleep(pause)
        time.sleep(0.2)


async def crowd(server, seconds: float) -> None:
    operator = await visitor(server.port, f"connect Root {PASSWORD}")
    trains = re.findall(r"^t\d+", (await operator.ask("trains")).decode(), re.MULTILINE)
    assert len(trains) == TRAINS
    clients = []
    for first in range(0, CROWD, 50):
        clients += await asyncio.gather(*(visitor(server.port, f"v{n}") for n in range(first, first + 50)))
    await asyncio.gather(
        *(client.ask(f"drive {train}") for client, train in zip(clients, trains[:DRIVERS], strict=False))
    )
    await asyncio.sleep(2)

    async def keep_typing(number: int, delays: dict[str, list[float]], end: float) -> None:
        rng, habits = random.Random(number), IN_A_CAB if number < DRIVERS else ON_FOOT
        due = time.perf_counter() + rng.random()
        while due < end:
            await asyncio.sleep(due - time.perf_counter())
            (line,) = rng.choices(list(habits), list(habits.values()))
            await clients[number].ask(line.format(train=rng.choice(trains), other=f"v{rng.randrange(CROWD)}"))
            delays[line.split()[0]].append(time.perf_counter() - due)  # From when it was due, so that no stall hides.
            due += 1

    for pests in ([], [("deaf", b"trains\r\n", 0.01), ("endless", b"x" * 2**16, 0)]):
        delays: dict[str, list[float]] = defaultdict(list)
        before, used, end = await ticks_of(operator), cpu_seconds(server.pids), time.perf_counter() + seconds
        others = [
            multiprocessing.get_context("spawn").Process(target=pester, args=(server.port, *pest, end))
            for pest in pests
        ]
        for other in others:
            other.start()
        await asyncio.gather(*(keep_typing(number, delays, end) for number in range(CROWD)))
        after, load = await ticks_of(operator), (cpu_seconds(server.pids) - used) / seconds
        every = [delay for each in delays.values() for delay in each]
        print(
            f"{CROWD} clients{', a deaf one and an endless line' * bool(pests)}: {len(every):,} commands, median "
            f"{1000 * statistics.median(every):.1f} ms, p99 {p99(every):.1f} ms, slowest {1000 * max(every):.0f} ms; "
            f"{after[0] - before[0]} ticks, {after[1] - before[1]} missed; {load:.0%} of a core"
        )
        for other in others:
            await asyncio.to_thread(other.join)
    print(f"Meanwhile: {server.log.count('Saved tick') - 1} saves; {server.log.count('unread')} cuts of the deaf one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of each measurement")
    parser.add_argument("--only", choices=["looks", "crowd"])
    parser.add_argument("--no-peer", action="store_true")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if asked.only != "crowd":
            compare(folder, asked.seconds / 3, not asked.no_peer)
        if asked.only != "looks":
            making = [*EMURAIL, "generate", "--preset", "test10", "--trains", str(TRAINS), "--out", folder / "net"]
            subprocess.run(making, check=True, capture_output=True)
            with served(folder / "net", "--tick", 0.25, "--save-every", asked.seconds * 0.75) as server:
                asyncio.run(crowd(server, asked.seconds))


if __name__ == "__main__":
    main()
