"""The life of an MCP server's process: its standard streams, its signals and its exit."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TextIO

import anyio
from mcp.server.stdio import stdio_server

from emurail.errors import EmurailError
from emurail.failures import describe_failure
from emurail.mcp.backend import Backend
from emurail.mcp.tools import Tools

OPENING = 1  # Seconds for which the first request waits, so that a faulty world fails before it is offered.
CLOSING = 3  # Seconds. The official Python client kills a server 4 seconds after it has closed its input.


def serve(backend: Backend, log: Callable[[str], None]) -> NoReturn:
    """Serve a game on standard input and output until the input ends or a signal comes. Then exit the process."""
    asyncio.run(_serve_and_exit(backend, _take_standard_output(), log))
    raise AssertionError("The process has exited")


def _take_standard_output() -> TextIO:
    """Return standard output, and send all else that is written to it to standard error, for good.

    The `mcp` package would do so only while it serves, but a controller can print later, or leave text in a buffer.
    """
    output = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return output


async def _serve_and_exit(backend: Backend, output: TextIO, log: Callable[[str], None]) -> None:
    loop, is_over, failures = asyncio.get_running_loop(), asyncio.Event(), list[BaseException]()
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(is_over.set))

    async def open_game() -> None:
        try:
            await backend.open()
        except EmurailError as error:
            failures.append(error)
            is_over.set()

    async def answer_requests() -> None:
        try:
            async with stdio_server(stdout=anyio.wrap_file(output)) as (requests, responses):
                await asyncio.wait([asyncio.create_task(open_game())], timeout=OPENING)
                if not failures:
                    server = Tools(backend, log).server()
                    await server.run(requests, responses, server.create_initialization_options())
        except* (BrokenPipeError, anyio.BrokenResourceError):
            pass  # The client has gone.
        except* Exception as errors:
            failures.extend(errors.exceptions)
        finally:
            is_over.set()

    serving = asyncio.create_task(answer_requests())
    await is_over.wait()
    serving.cancel()
    try:
        await asyncio.wait_for(backend.close(), CLOSING)
    except TimeoutError:
        pass  # A controller or the compiler is busy. The recording has every turn that was answered.
    except EmurailError as error:
        failures.append(error)
    with suppress(OSError):
        for failure in failures:
            log(str(failure) if isinstance(failure, EmurailError) else describe_failure(failure))
        sys.stderr.flush()
    os._exit(1 if failures else 0)  # Nothing else ends the threads that read the input and run the world.
