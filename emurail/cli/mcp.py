"""`emurail mcp`."""

import os
import secrets
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emurail.cli import options
from emurail.cli.console import announce_compiling, tell
from emurail.errors import EmurailError

if TYPE_CHECKING:
    from emurail.mcp.backend import Backend

PASSWORD_VARIABLE = "EMURAIL_PASSWORD"


def mcp(
    world: Annotated[
        str | None, typer.Argument(metavar="[WORLD]", help="A world's file or folder, or the name of a bundled world.")
    ] = None,
    player: Annotated[
        str | None, typer.Option(metavar="NAME", help="The element, train or seat to play, or dispatcher.")
    ] = None,
    controllers: options.Controllers = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    parameters: options.Parameters = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Record every episode. If FILE exists, a number is added.")
    ] = None,
    connect: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Join a running server, at its --json-port.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help=f"The visitor's name. A password is read from {PASSWORD_VARIABLE}."
        ),
    ] = None,
    tls: Annotated[bool, typer.Option("--tls", help="Speak TLS to the server.")] = False,
    tls_ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Speak TLS, and trust only these PEM certificates.")
    ] = None,
    allow_plaintext: Annotated[
        bool, typer.Option("--allow-plaintext", help="Send the password to another machine without TLS.")
    ] = False,
) -> None:
    """Let a language model play, as an MCP server on standard input and output."""
    if (world is None) == (connect is None):
        raise typer.BadParameter("give either a WORLD, such as branch, or --connect HOST:PORT")
    options.only_with(
        "--connect", connect, name=name, tls=tls or None, tls_ca=tls_ca, allow_plaintext=allow_plaintext or None
    )
    options.only_with(
        "a WORLD",
        world,
        player=player,
        controller=controllers,
        seed=seed,
        set=settings,
        param=parameters,
        record=record,
    )
    if not (find_spec("mcp") and find_spec("mcp_types")):  # Version 1 of mcp came without the second.
        raise EmurailError("emurail mcp needs the mcp package. In emurail's source folder, run: pip install '.[mcp]'")
    from emurail.mcp.stdio import serve

    backend: Backend
    if world is None:
        backend = _shared_world(connect or "", name, tls, tls_ca, allow_plaintext)
    else:
        from emurail.mcp.own_world import OwnWorld

        announce_compiling()
        arguments = {
            "world": world,
            "player": player,
            "settings": options.settings_of(settings),
            "controller": options.choices_of(controllers) or None,
            "parameters": options.settings_of(parameters, "--param"),
        }
        backend = OwnWorld(arguments, seed, record, tell)
    if sys.stdin.isatty():
        tell("This waits for an MCP client to speak on standard input. See docs/mcp.md. Ctrl-C stops it.")
    serve(backend, tell)


def _shared_world(connect: str, name: str | None, tls: bool, tls_ca: Path | None, allow_plaintext: bool) -> "Backend":
    from emurail.mcp.connection import Address, tls_context
    from emurail.mcp.shared_world import SharedWorld
    from emurail.server.accounts.store import checked_name

    password = os.environ.get(PASSWORD_VARIABLE) or None
    if password and name is None:
        raise EmurailError(f"{PASSWORD_VARIABLE} is set, so give the account's name with --name.")
    address = Address.parse(connect, tls_context(tls_ca) if tls or tls_ca else None)
    guest = f"Model{1000 + secrets.randbelow(9000)}"  # Several clients may join with the same settings.
    return SharedWorld(address, checked_name(guest if name is None else name), password, allow_plaintext, tell)
