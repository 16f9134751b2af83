"""`emurail serve`."""

import gc
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from emurail.cli import options
from emurail.cli.console import announce_compiling, show, warn
from emurail.server.settings import DEFAULT_WORLD, SHORTEST_TICK, ServerSettings

SWITCH_INTERVAL = 0.0005  # Seconds for which a controller's thread can keep an answer waiting at a time.
GC_THRESHOLDS = 2000, 10, 20  # A full collection holds up every answer, so it is made rarer.


def _seconds(text: str, least: float = 0) -> Any:
    return typer.Option(metavar="SECONDS", min=least, callback=options.seconds, help=text)


def _take_defaults(context: typer.Context, path: Path | None) -> None:
    if path:
        from emurail.cli.settings_file import read_settings

        context.default_map = read_settings(path, context)


def _log(text: str) -> None:
    with suppress(OSError):  # The log may lie on the disk that is full.
        show(text)


def serve(
    world: Annotated[
        str | None,
        typer.Argument(metavar="[WORLD]", help=f"A path, or the name of a bundled world. Default: {DEFAULT_WORLD}."),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", is_eager=True, callback=_take_defaults, help="These settings as YAML. Flags win."),
    ] = None,
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = ServerSettings.host,
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65535, help="0 takes any free port.")
    ] = ServerSettings.port,
    json_port: Annotated[
        int | None, typer.Option(metavar="P", min=0, max=65535, help="A port for programs, which speak JSON.")
    ] = None,
    web: Annotated[bool, typer.Option("--web/--no-web", help="Serve a live page.")] = True,
    web_port: options.WebPort = None,
    web_host: Annotated[
        str, typer.Option(metavar="H", help="The address on which the page listens.")
    ] = ServerSettings.web_host,
    web_names: Annotated[
        list[str] | None,
        typer.Option("--web-name", metavar="NAME", help="A name by which browsers know this machine. May repeat."),
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="Speak only TLS, with this PEM chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    allow_plaintext: Annotated[
        bool, typer.Option("--allow-plaintext", help="Let other machines connect without TLS.")
    ] = False,
    guests: Annotated[
        bool | None,
        typer.Option("--guests/--no-guests", help="Let people in without an account. Default: on loopback."),
    ] = None,
    tick: Annotated[float, _seconds("A tick's length.", SHORTEST_TICK)] = ServerSettings.tick,
    turns: Annotated[bool, typer.Option("--turns", help="Let time pass only when someone gives a command.")] = False,
    paused: Annotated[bool, typer.Option("--paused", help="Start paused, until an operator resumes.")] = False,
    lockstep: Annotated[
        float, _seconds("How long a tick waits for programs that ask it to.")
    ] = ServerSettings.lockstep,
    idle: Annotated[float, _seconds("When a silent driver loses the train. 0 is never.")] = ServerSettings.idle,
    grace: Annotated[float, _seconds("How long a train waits for a driver who is cut off.")] = ServerSettings.grace,
    connections: Annotated[
        int, typer.Option(metavar="N", min=1, max=60_000, help="The most at once.")
    ] = ServerSettings.connections,
    rate: Annotated[
        int, typer.Option(metavar="N", min=1, max=10**9, help="The most commands a second, from each.")
    ] = ServerSettings.rate,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder of saves and accounts. Default: saves/ and the world."),
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start from the world's files. Saves are kept.")] = False,
    save_every: Annotated[float, _seconds("0 saves only on command and at the end.")] = ServerSettings.save_every,
    keep: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many of the newest saves to keep.")
    ] = ServerSettings.keep,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Add all that happens to a recording.")] = None,
    controllers: options.Controllers = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    parameters: options.Parameters = None,
    learnt: options.Learnt = None,
    frozen: options.Frozen = None,
) -> None:
    """Run a world for telnet and the browser, from where it last was."""
    gc.disable()  # Starting makes many objects and little garbage. Looking for it would add a sixth to the wait.
    import asyncio

    from emurail.server.app import serve_until_stopped
    from emurail.server.net.listener import check_encryption
    from emurail.server.storage.persistence import Persistence
    from emurail.server.storage.startup import Startup, StartupFlags
    from emurail.server.warmup import warm_up

    server_settings = ServerSettings(
        host=host,
        port=port,
        json_port=json_port,
        web=web,
        web_port=web_port,
        web_host=web_host,
        web_names=tuple(web_names or ()),
        tls_cert=tls_cert,
        tls_key=tls_key,
        allow_plaintext=allow_plaintext,
        guests=guests,
        tick=tick,
        turns=turns,
        paused=paused,
        lockstep=lockstep,
        idle=idle,
        grace=grace,
        save_every=save_every,
        keep=keep,
        connections=connections,
        rate=rate,
    )
    check_encryption(server_settings)
    changes, given = options.settings_of(settings), options.settings_of(parameters, "--param")
    flags = StartupFlags(changes, options.choices_of(controllers), given, seed, learnt)
    startup = Startup(world, state, flags, frozen, _log)
    with startup.state.claimed():
        announce_compiling()
        simulation = startup.simulation(fresh)
        persistence = Persistence(startup.state, startup.origin, server_settings.keep, record, _log)
        warn(simulation.blueprint.warnings[:3])
        if notice := simulation.runtime.pool.frozen_notice():
            _log(notice)
        warm_up(simulation.blueprint, flags.choices)
        gc.freeze()  # Or each full collection would go through the compiler's objects, and hold up every answer.
        gc.set_threshold(*GC_THRESHOLDS)
        gc.enable()
        sys.setswitchinterval(SWITCH_INTERVAL)
        asyncio.run(serve_until_stopped(simulation, persistence, server_settings))
