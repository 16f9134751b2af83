"""The commands that make and check worlds."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emurail.cli import options
from emurail.cli.console import show, warn

if TYPE_CHECKING:
    from emurail.language.blueprint import Blueprint
    from emurail.world.world import World

TEMPLATE = "first"


def set_up(blueprint: "Blueprint") -> "World":
    from emurail.control.registry import registered

    world = blueprint.build(controllers=registered())
    world.set_up()
    return world


def summary(world: "World") -> str:
    from emurail.laws.text import listed

    counts = [count for laws in reversed(world.laws.values()) for count in laws.summary()]
    return listed(counts) if counts else "no parts"


def check(world: options.World, settings: options.Settings = None) -> None:
    """List every problem in a world's files."""
    from emurail.control.assignment import check_controllers
    from emurail.language.blueprint import Blueprint
    from emurail.laws.text import counted

    blueprint = Blueprint.read(world, options.settings_of(settings))
    built = set_up(blueprint)
    check_controllers(blueprint, built)
    warn(blueprint.warnings)
    verdict = f"No errors, {counted(len(blueprint.warnings), 'warning')}." if blueprint.warnings else "No problems."
    show(f"{built.name or world}: {summary(built)}. {verdict}")


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that is empty or not there yet.")],
    like: Annotated[str, typer.Option(metavar="WORLD", help="The world to start from.")] = TEMPLATE,
) -> None:
    """Start a world of your own, as a copy of a small one."""
    from emurail.language.save_folder import write_world
    from emurail.language.sources import MANIFEST, STATES, locate, read_sources

    path = locate(like)
    # A save's controllers start afresh: their arrays are not world files.
    sources = [each for each in read_sources(path) if not (path / MANIFEST).exists() or Path(each.name).name != STATES]
    write_world(folder, {Path(*each.folder, Path(each.name).name).as_posix(): each.text for each in sources})
    quoted = shlex.quote(str(folder))
    show(f"Started a world in {folder}. Edit its files, then:")
    show("\n".join(f"  emurail {command} {quoted}" for command in ("check", "run", "serve")))


def catalogue() -> None:
    """List the bundled worlds, trainings and sweeps, and the registered controllers."""
    from emurail.configs import bundled_configs, description_of
    from emurail.control import registry
    from emurail.language.blueprint import Blueprint
    from emurail.language.sources import bundled_worlds
    from emurail.laws.text import padded, width

    worlds = {name: Blueprint.read(path).blocks("WORLD")[0] for name, path in bundled_worlds().items()}
    sections = {
        "Worlds": {name: entry.get("DESCRIPTION", entry.get("NAME", "")) for name, entry in worlds.items()},
        "Controllers": {name: registry.describe(name) for name in registry.registered()},
    }
    for shelf in ("trainings", "sweeps"):
        sections[shelf.title()] = {name: description_of(path) for name, path in bundled_configs(shelf).items()}
    widest = max(width(name) for rows in sections.values() for name in rows)
    for heading, rows in sections.items():
        show(heading)
        for name, text in rows.items():
            show(f"  {padded(name, widest)}  {' '.join(text.split()).partition('. ')[0].removesuffix('.')}")
