"""`emurail serve`."""

import gc
import math
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli import options
from emurail.cli.console import announce_compiling, show, warn

DEFAULT_WORLD = "junction"


def _seconds(value: float) -> float:
    if not math.isfinite(value):
        raise typer.BadParameter(f"{value} is not a number of seconds")
    return value


def serve(
    world: Annotated[
        str | None,
        typer.Argument(metavar="[WORLD]", help=f"A path, or the name of a bundled world. Default: {DEFAULT_WORLD}."),
    ] = None,
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="0 takes any free port.")] = 4000,
    tick: Annotated[float, typer.Option(metavar="SECONDS", min=0.001, callback=_seconds, help="A tick's length.")] = 1,
    turns: Annotated[bool, typer.Option("--turns", help="Let time pass only when someone gives a command.")] = False,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of numbered saves. Default: saves/ and the world.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start from the world's files. Saves are kept.")] = False,
    save_every: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, callback=_seconds, help="0 saves only on command and at the end.")
    ] = 300,
    keep: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many of the saves made at intervals to keep.")
    ] = 20,
    controllers: options.Controllers = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    parameters: options.Parameters = None,
    learnt: options.Learnt = None,
    frozen: options.Frozen = False,
) -> None:
    """Run a world for telnet, from its newest save if it has one."""
    gc.disable()  # Starting makes many objects and little garbage. Looking for it would add a sixth to the wait.
    import asyncio

    from emurail.control.simulation import Simulation
    from emurail.server.host import Host
    from emurail.server.rehearsal import rehearse
    from emurail.server.saves import Saves
    from emurail.server.serving import serve_until_signal

    choices, changes = options.choices_of(controllers), options.settings_of(settings)
    given = options.settings_of(parameters, "--param")
    saves = Saves(world or DEFAULT_WORLD, state, keep, show)
    with saves.claimed():
        blueprint = saves.opening(changes, fresh, named=world is not None)
        announce_compiling()
        simulation = Simulation(blueprint, seed, choices, parameters=given, learnt=learnt, frozen=frozen)
        warn(blueprint.warnings[:3])
        rehearse(blueprint, choices)
        gc.enable()
        asyncio.run(serve_until_signal(Host(simulation, saves, tick, save_every, show, turns), host, port))
