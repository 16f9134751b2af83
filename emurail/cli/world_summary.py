"""Building a world in order to inspect it, and summarising what it holds."""

from typing import TYPE_CHECKING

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
