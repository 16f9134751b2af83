"""`emurail check`."""

from emurail.cli import options
from emurail.cli.console import show, warn
from emurail.cli.world_summary import set_up, summary


def check(world: options.World, settings: options.Settings = None) -> None:
    """List every problem in a world's files, and say whether environments can compile its laws."""
    from emurail.control.controller_assignment import check_controllers
    from emurail.envs.backends.factory import compiling_note
    from emurail.language.blueprint import Blueprint
    from emurail.laws.text import counted
    from emurail.laws.written.laws import written_laws

    blueprint = Blueprint.read(world, options.settings_of(settings))
    built = set_up(blueprint)
    check_controllers(blueprint, built)
    warn(blueprint.warnings)
    verdict = f"No errors, {counted(len(blueprint.warnings), 'warning')}." if blueprint.warnings else "No problems."
    show(f"{built.name or world}: {summary(built)}. {verdict}")
    if written_laws(built).definitions and (note := compiling_note(blueprint)):
        show(note)
