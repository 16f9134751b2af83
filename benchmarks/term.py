"""A million ticks on a server, with visitors coming and going: its memory, and the size of its state folder."""

import argparse
import asyncio
import itertools
import random
import time
from contextlib import suppress

import psutil
from served import PASSWORD, served, ticks_of, visitor

VISITORS = 4  # At a time.
HABITS = ["look", "take lamp", "drop lamp", "drive {train}", "forward", "status", "map", "say hello", "leave", "why"]
LONGEST = 3 * 3600  # Seconds.


async def come_and_go(port: int, trains: list[str], names: itertools.count) -> None:
    """Each has a new name. Half say goodbye, and half are cut off."""
    for number in names:
        rng, client = random.Random(number), await visitor(port, f"guest{number}")
        for line in rng.choices(HABITS, k=6):
            await client.ask(line.format(train=rng.choice(trains)))
            await asyncio.sleep(0.02)
        client.transport.write(b"quit\r\n" * (number % 2))
        client.transport.close()


def size_of(server) -> int:
    size = 0
    for path in server.state.rglob("*"):
        with suppress(OSError):  # It is being thinned.
            size += path.stat().st_size * path.is_file()
    return size


async def watch(server, ticks: int) -> None:
    operator, names, began = await visitor(server.port, f"connect Root {PASSWORD}"), itertools.count(), time.time()
    trains = [line.split()[0] for line in (await operator.ask("trains")).decode().splitlines()[2:]]
    crowd = [asyncio.create_task(come_and_go(server.port, trains, names)) for _ in range(VISITORS)]
    print("    ticks  seconds  visits  memory MB  saves  folder MB")
    for goal in range(ticks // 10, ticks + 1, ticks // 10):
        while (run := (await ticks_of(operator))[0]) < goal:
            if time.time() > began + LONGEST or any(task.done() for task in crowd):
                raise SystemExit(f"Stopped at {run:,} ticks: {[task.exception() for task in crowd if task.done()]}")
            await asyncio.sleep(1)
        memory, saves = psutil.Process(server.pids[0]).memory_info().rss, len(list(server.state.glob("0*")))
        print(
            f"{run:9,} {time.time() - began:8.0f} {server.log.count(' has come'):7,} {memory / 1e6:10.1f} "
            f"{saves:6} {size_of(server) / 1e6:10.1f}",
            flush=True,
        )
    assert "Traceback" not in server.log and "has failed" not in server.log


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world", nargs="?", default="first")
    parser.add_argument("--ticks", type=int, default=1_000_000)
    asked = parser.parse_args()
    with served(asked.world, "--tick", 0.001, "--save-every", 5) as running:
        asyncio.run(watch(running, asked.ticks))
