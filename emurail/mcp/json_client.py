"""A client of a server's JSON protocol. It reads all the time, and keeps a bounded amount of what it is told."""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel

from emurail.errors import EmurailError
from emurail.laws.text import counted
from emurail.mcp.connection import Streams
from emurail.world.perception import harmless

REPLYING = 30  # Seconds after which a server that owes a reply is taken to be lost.
LONGEST_NEWS_LINE = 500  # Characters of one line that the player did not ask for, such as another visitor's speech.
MOST_NEWS = 8000  # Characters of such lines in one answer.


class Disconnected(EmurailError):
    """The connection has ended. The message says why."""


class Trial(BaseModel):
    """The end of a trial."""

    tick: int
    score: float
    text: str


class Message(BaseModel):
    """A message of any type from the server, with the fields that this client uses."""

    type: str
    protocol: int | None = None
    id: int | str | None = None
    ok: bool = True
    text: str = ""
    token: str = ""
    role: str = ""
    tick: int | None = None
    score: float = 0
    queued: bool = False
    busy: bool = False
    paused: bool = False
    has_quit: bool = False
    last_trial: Trial | None = None


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}... ({len(text) - most:,} more characters)"


class News:
    """The lines that a player has been told and has not seen. Long ones are cut, and the oldest give way."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque()
        self._size = self._dropped = 0

    def add(self, text: str) -> None:
        for line in text.splitlines():
            self._lines.append(shortened(harmless(line), LONGEST_NEWS_LINE))
            self._size += len(self._lines[-1]) + 1
        while self._size > MOST_NEWS:
            self._size -= len(self._lines.popleft()) + 1
            self._dropped += 1

    def take(self) -> str:
        note = [f"(Left out: {counted(self._dropped, 'earlier line')}.)"] if self._dropped else []
        text = "\n".join([*note, *self._lines])
        self._lines.clear()
        self._size = self._dropped = 0
        return text


class JsonClient:
    """One connection to a server. It has one request under way at a time."""

    def __init__(self, streams: Streams) -> None:
        self._reader, self._writer = streams
        self.news = News()
        self.state = Message(type="tick", tick=0)  # The latest message that gave the tick.
        self.last_trial: Trial | None = None
        self.token = ""
        self.farewell: str | None = None  # Why the connection has ended. None while it is open.
        self._requests = 0
        self._reply: Message | None = None
        self._changed = asyncio.Event()
        self._reading = asyncio.create_task(self._read())

    async def _read(self) -> None:
        cause = "The connection was lost."
        with suppress(OSError):
            try:
                while self.farewell is None and (line := await self._reader.readline()).endswith(b"\n"):
                    self._receive(Message.model_validate_json(line))
                    self._changed.set()
            except ValueError:
                cause = "The server sent something that is not in the protocol."
        self.close(cause)

    def _receive(self, message: Message) -> None:
        if message.tick is not None:
            self.state = message
        self.last_trial = message.last_trial or self.last_trial
        if message.type == "text":
            self.news.add(message.text)
        elif message.type == "token":
            self.token = message.token
        elif message.type == "goodbye":
            self.close(shortened(harmless(message.text), LONGEST_NEWS_LINE))
        # A line that the server drops unread, as for its length, gets a reply with no id.
        elif message.type == "reply" and (message.id == self._requests or (message.id is None and self._requests > 1)):
            self._reply = message

    async def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Wait for messages until a condition holds, and return whether it does. Raises `Disconnected`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    if self.farewell is not None:
                        raise Disconnected(self.farewell)
                    self._changed.clear()
                    await self._changed.wait()
        return bool(condition())

    async def ask(self, **request: object) -> Message:
        """Send a request, and return its reply. Raises `Disconnected`."""
        self._requests, self._reply = self._requests + 1, None
        if self.farewell is None:
            line = json.dumps({**request, "id": self._requests}, ensure_ascii=False)
            self._writer.write(f"{line}\n".encode(errors="replace"))
        await self.wait_until(lambda: self._reply, REPLYING)
        if self._reply is None:
            self.close(cause := f"The server has not replied for {REPLYING} seconds.")
            raise Disconnected(cause)
        return self._reply

    def close(self, cause: str = "") -> None:
        if self.farewell is None:
            self.farewell = cause
            self._writer.close()
            self._changed.set()
