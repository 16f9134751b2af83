"""The live page of a large railway, on loopback: what a frame takes to draw, its size, and what pages cost the tick."""

import argparse
import asyncio
import re
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
from playwright.sync_api import sync_playwright
from served import EMURAIL, PASSWORD, Served, served, visitor

PAGES, STRETCH = 20, 25  # Ticks that one server runs before the next has its turn.
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# No timetable has all 425 trains out at once, so copies make up the number. Reading a dot back makes the browser paint
# what it would otherwise put off.
DRAW = """async ([zoom, shift]) => {
  map.fit();
  map.draw();
  map.zoomBy(zoom ? zoom / map.eye.zoom : 1);
  const times = [];
  for (let frame = 0; frame < 200; frame++) {
    await new Promise(requestAnimationFrame);
    if (shift) map.pan(frame % 40 < 20 ? shift : -shift, 0);
    const figures = [...map.figures.values()];
    for (let copy = 0; map.figures.size < 425; copy++) {
      const figure = figures[copy % figures.length];
      map.figures.set(`copy ${copy}`, { ...figure, x: figure.x + 1 + Math.floor(copy / figures.length) });
    }
    const began = performance.now();
    map.draw();
    map.canvas.getContext("2d").getImageData(0, 0, 1, 1);
    times.push(performance.now() - began);
  }
  return times;
}"""
# What a new tick costs besides the map: the lists and tables, and painting the diagram afresh.
UPDATE = """async () => {
  const times = { "the lists and tables": [], "the diagram": [] };
  for (let frame = 0; frame < 50; frame++) {
    await new Promise(requestAnimationFrame);
    const began = performance.now();
    panels.show(panels.scene);
    const shown = performance.now();
    diagram.take(diagram.data);
    diagram.draw();
    diagram.canvas.getContext("2d").getImageData(0, 0, 1, 1);
    times["the lists and tables"].push(shown - began);
    times["the diagram"].push(performance.now() - shown);
  }
  return times;
}"""


def address_of(server: Served) -> str:
    return re.search(r"http://\S+", server.log)[0]


async def run_on(server: Served, busy: int) -> None:
    operator = await visitor(server.port, f"connect Root {PASSWORD}")
    for line in (f"step {busy}", "resume"):
        await operator.ask(line)


def drawing(world: Path, busy: int) -> None:
    with served(world, "--paused", "--tick", 1) as server, ExitStack() as stack:
        asyncio.run(run_on(server, busy))
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(address_of(server))
        page.wait_for_selector("#boards tr[data-part]")
        print("Milliseconds to draw a frame, without a GPU:")
        for name, zoom in (("the whole map", 0), ("12 pixels a cell", 12), ("30 pixels a cell", 30)):
            for how, shift in (("still", 0), ("panning", 7)):
                report(f"{name}, {how}", page.evaluate(DRAW, [zoom, shift]))
        page.click("#graph-toggle")
        while not page.evaluate("Boolean(diagram.data)"):
            page.wait_for_timeout(100)
        for name, times in page.evaluate(UPDATE).items():
            report(name, times)


def report(name: str, times: list[float]) -> None:
    print(f"  {name}: median {statistics.median(times):.1f}, p95 {statistics.quantiles(times, n=20)[-1]:.1f}")


async def look(client: aiohttp.ClientSession, server: Served, sizes: list[int]) -> None:
    async with client.ws_connect(f"{address_of(server)}socket", max_msg_size=0) as page:
        async for message in page:
            if message.data.startswith('{"frame"'):
                sizes.append(len(message.data))


def deaf_page(server: Served) -> socket.socket:
    parts, deaf = urlsplit(address_of(server)), socket.socket()
    deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    deaf.connect((parts.hostname, parts.port))
    headers = f"Host: {parts.netloc}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
    deaf.sendall(f"GET /socket HTTP/1.1\r\n{headers}\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode())
    assert deaf.recv(12) == b"HTTP/1.1 101"
    return deaf


async def ticking(alone: Served, watched: Served, ignored: Served, ticks: int) -> None:
    """The three run the same ticks by turns, as fast as they go."""
    servers = alone, watched, ignored
    operators = [await visitor(server.port, f"connect Root {PASSWORD}") for server in servers]
    for operator in operators:
        await operator.ask("step 5")
    seconds, sizes = [0.0] * 3, [list[int]() for _ in range(PAGES)]
    async with aiohttp.ClientSession() as client:
        looking = [asyncio.create_task(look(client, watched, each)) for each in sizes]
        with ExitStack() as stack:
            for _ in range(PAGES):
                stack.enter_context(deaf_page(ignored))
            while not all(sizes):
                await asyncio.sleep(0.1)
            await asyncio.sleep(4)
            for _ in range(ticks // STRETCH):
                for number, operator in enumerate(operators):
                    began = time.perf_counter()
                    await operator.ask(f"step {STRETCH}")
                    seconds[number] += time.perf_counter() - began
        for each in looking:
            assert not each.done()
            each.cancel()
    whole, *changes = sizes[0]
    print(f"  a tick takes {1000 * seconds[0] / ticks:.2f} ms alone", end="")
    print(f", {seconds[1] / seconds[0] - 1:+.0%} with {PAGES} pages, {seconds[2] / seconds[0] - 1:+.0%} with deaf ones")
    print(f"  a page got {whole:,} bytes at first, then {len(changes) / seconds[1]:.1f} frames a second", end="")
    print(f" of {statistics.mean(changes):,.0f} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="a Flatland file or a GTFS feed; by default, like test 14")
    parser.add_argument("--date", help="the day of a GTFS feed")
    parser.add_argument("--busy", type=int, default=400, help="the tick from which frames are drawn")
    parser.add_argument("--only", choices=["drawing", "ticking"])
    parser.add_argument("--ticks", type=int, default=1000)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        world = Path(folder, "net")
        making = ["import", asked.file] if asked.file else ["generate", "--preset", "test14"]
        making += ["--date", asked.date] if asked.date else []
        subprocess.run([*EMURAIL, *making, "--out", world], check=True, capture_output=True)
        if asked.only != "ticking":
            drawing(world, asked.busy)
        for controller in ("planner", "greedy") * (asked.only != "drawing"):
            print(f"Under {controller}:")
            with ExitStack() as stack:
                servers = [stack.enter_context(served(world, "--paused", "--controller", controller)) for _ in range(3)]
                asyncio.run(ticking(*servers, asked.ticks))


if __name__ == "__main__":
    main()
