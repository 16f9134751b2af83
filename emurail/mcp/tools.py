"""The MCP tools `reset` and `act`: their schemas, their results, and the order in which calls are played."""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from emurail.errors import EmurailError
from emurail.mcp.backend import Answer, Backend

PROGRESS_INTERVAL = 2  # Seconds.
LARGEST_SEED = 2**53 - 1  # A client in JavaScript would round a larger one.

Play = Callable[[], Coroutine[Any, Any, Answer]]


class ResetArguments(BaseModel):
    """The arguments of `reset`."""

    model_config = ConfigDict(extra="forbid")
    seed: int | None = Field(None, ge=0, le=LARGEST_SEED, description="The same seed gives the same episode.")


class ActArguments(BaseModel):
    """The arguments of `act`."""

    model_config = ConfigDict(extra="forbid")
    command: str = Field(description="One command, as you would type it, such as: look")


class Tools:
    """Answers a client's tool calls from a game, one at a time and in the order in which they came."""

    def __init__(self, backend: Backend, log: Callable[[str], None]) -> None:
        self._backend, self._log = backend, log
        self._one_at_a_time = asyncio.Lock()
        self._unseen: asyncio.Task[Answer] | None = None  # A call that was cancelled after it had begun.

    def server(self) -> Server[Any]:
        return Server(
            "emurail",
            version=version("emurail"),
            instructions=self._backend.instructions,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )

    async def _list(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        backend = self._backend
        declared: list[tuple[str, str, type[BaseModel]]] = [
            ("reset", backend.reset_help, ResetArguments),
            ("act", backend.act_help, ActArguments),
        ]
        tools = [
            types.Tool(
                name=name,
                description=description,
                input_schema=arguments.model_json_schema(),
                output_schema=Answer.model_json_schema(),
                annotations=types.ToolAnnotations(destructive_hint=False, open_world_hint=backend.is_shared),
            )
            for name, description, arguments in declared
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        progress = asyncio.create_task(self._report_progress(context))
        try:
            answer = await self._play(self._read(params))
        except EmurailError as error:
            self._log(str(error))
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        finally:
            progress.cancel()
        # Some clients show a model only the content, and others only the structured content. So each has everything.
        blocks = answer.text, answer.model_dump_json(exclude={"text"})
        return types.CallToolResult(
            content=[types.TextContent(text=block) for block in blocks], structured_content=answer.model_dump()
        )

    def _read(self, params: types.CallToolRequestParams) -> Play:
        given = params.arguments or {}
        try:
            if params.name == "reset":
                return partial(self._backend.reset, ResetArguments.model_validate(given).seed)
            if params.name == "act":
                return partial(self._backend.act, ActArguments.model_validate(given).command)
        except ValidationError as error:
            faults = " ".join(f"{str(each['loc'][0])[:40]}: {each['msg']}." for each in error.errors()[:5])
            raise EmurailError(f"The arguments of {params.name} are wrong. {faults}") from None
        raise MCPError(types.INVALID_PARAMS, f"There is no tool called {params.name[:40]}. There are reset and act.")

    async def _play(self, play: Play) -> Answer:
        """Play one call. A move cannot be undone, so if the client cancels it, its text comes with the next answer."""
        async with self._one_at_a_time:
            missed = ""
            if self._unseen:
                await asyncio.wait([self._unseen])
                told = self._unseen.exception() or self._unseen.result().text
                missed = f"An earlier call was cancelled too late to stop it. Its answer:\n{told}\n\nThis call's:\n"
            self._unseen = call = asyncio.create_task(play())
            await asyncio.wait([call])  # Unlike `await call`, this leaves it running if the request is cancelled.
            self._unseen = None
            return call.result().model_copy(update={"text": missed + call.result().text})

    async def _report_progress(self, context: ServerRequestContext[Any]) -> None:
        """Report the seconds that a call has taken, until cancelled. Nothing is sent unless the client has asked."""
        for seconds in itertools.count(PROGRESS_INTERVAL, PROGRESS_INTERVAL):
            await asyncio.sleep(PROGRESS_INTERVAL)
            await context.session.report_progress(seconds, message=self._backend.activity)
