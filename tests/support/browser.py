"""A real browser, and the page's socket without one."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import aiohttp
from live_server import PATIENCE

from emurail.world.view import Entry, Figure

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<img src=x onerror=alert(1)></script><b>$a$ & b"


@contextmanager
def watching(*words):
    """A command with --watch. Gives its process and its page's address."""
    words = [sys.executable, "-m", "emurail", *map(str, words), "--watch", "--web-port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            said = ""
            while not (found := re.search(r"http://\S+", said)):
                said += (line := process.stderr.readline())
                assert line, said
            yield process, found[0]
        finally:
            process.kill()


class Socket:
    """What a page would know. Like a browser, it answers the server's pings while the test does something else."""

    def __init__(self, address, **options):
        self.scene, self.details, self.you, self.prompt, self.text, self.messages = {}, {}, None, "", "", []
        self._loop, self._received = asyncio.new_event_loop(), asyncio.Queue()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._run(self._open(address, options))
        except aiohttp.ClientError:
            self.close()
            raise

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _open(self, address, options):
        self._client = aiohttp.ClientSession()
        self.socket = await self._client.ws_connect(f"{address}socket", **options)
        self._reading = asyncio.create_task(self._read())

    async def _read(self):
        while not self.socket.closed:
            self._received.put_nowait(await self.socket.receive())

    async def _close(self):
        await self._client.close()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
            await asyncio.wait([task])

    def close(self):
        if not self._loop.is_closed():
            self._run(self._close())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def send(self, **request):
        self._run(self.socket.send_json(request))

    def say(self, line, answer):
        self.text = ""
        self.send(line=line)
        self.until(lambda: re.search(answer, self.text + self.prompt))

    def receive(self):
        return self._run(asyncio.wait_for(self._received.get(), PATIENCE))

    def until(self, holds):
        deadline = time.monotonic() + PATIENCE  # A world that ticks never falls silent.
        while not holds():
            assert time.monotonic() < deadline, self.text
            received = self.receive()
            assert received.type is aiohttp.WSMsgType.TEXT, (received, self.text)
            self.messages.append(message := json.loads(received.data))
            apply(self.scene, message.get("frame", {}))
            self.text += f"{message['text']}\n" if "text" in message else ""
            for name in ("details", "you", "prompt"):
                setattr(self, name, message.get(name, getattr(self, name)))
        return self

    @property
    def tick(self):
        return self.scene.get("status", {}).get("tick", -1)

    @property
    def queue(self):
        return [cells[1] for cells, _, _ in self.scene["queue"]["0"][2]]


def apply(scene, changes):
    for name, values in changes.items():
        section = scene.setdefault(name, {})
        for key, value in values.items():
            if value is None:
                del section[key]
            elif name == "entries" and isinstance(value, dict):
                section[key] = [value.get(field, old) for field, old in zip(Entry._fields, section[key], strict=True)]
            elif name.startswith("figures") and isinstance(value, str):
                section[key] = [*Figure(*section[key])._replace(symbol=value)]
            else:
                section[key] = value + section[key][3:] if name.startswith("figures") and len(value) == 3 else value
