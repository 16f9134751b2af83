"""The official MCP client, with `emurail mcp` in a process of its own on real standard streams."""

import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from live_server import PATIENCE
from mcp import Client, StdioServerParameters, stdio_client

COMMAND = [sys.executable, "-m", "emurail", "mcp"]
LOG = Path("mcp.log")


class Player:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, **arguments):
        """The structured content of a call that must succeed. The client checks it against the tool's schema."""
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        assert result.content[0].text == result.structured_content["text"]
        return result.structured_content

    async def reset(self, **arguments):
        return await self.call("reset", **arguments)

    async def act(self, command):
        return await self.call("act", command=command)

    async def error(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result
        return result.content[0].text


@asynccontextmanager
async def playing(*words, mode="auto", **environment):
    """The server's standard error is added to `LOG`. Anything but the protocol on its output fails the test."""
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], *map(str, words)], env={**os.environ, **environment}
    )
    faults = []

    async def note(message):
        if isinstance(message, Exception):
            faults.append(message)

    with LOG.open("a") as log:
        transport = stdio_client(server, log)
        async with Client(transport, mode=mode, read_timeout_seconds=max(PATIENCE, 60), message_handler=note) as client:
            yield Player(client)
    assert not faults and "Traceback" not in LOG.read_text("utf-8"), LOG.read_text("utf-8")
