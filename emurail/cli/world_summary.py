"""Building a world in order to inspect it, and summarising what it holds."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from emurail.cli.console import tell

if TYPE_CHECKING:
    from emurail.language.blueprint import Blueprint
    from emurail.world.world import World


def set_up(blueprint: "Blueprint") -> "World":
    """Build a world and run its SETUP rules, without making its controllers."""
    from emurail.control.controller_registry import registered

    world = blueprint.build(controllers=registered())
    world.set_up()
    return world


def summary(world: "World") -> str:
    """Count a world's parts by kind, in a phrase."""
    from emurail.laws.text import listed

    counts = [count for laws in reversed(world.laws.values()) for count in laws.summary()]
    return listed(counts) if counts else "no parts"


def tell_of_warnings(blueprint: "Blueprint", folder: Path) -> None:
    """Say how many warnings a world has that was just written, if any."""
    from emurail.laws.text import counted

    if blueprint.warnings:
        tell(f"emurail check {shlex.quote(str(folder))} lists {counted(len(blueprint.warnings), 'warning')}.")
