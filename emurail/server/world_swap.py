"""Replacing the served world, by a restore or an edit, while everyone stays connected.

The new world is built in a thread. Meanwhile, questions are answered from the old one.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path

from emurail.control.interventions import Rebuild
from emurail.control.simulation import Simulation
from emurail.editing import Revision
from emurail.language.blueprint import Blueprint
from emurail.server.storage.state_folder import SaveReason, origin_of
from emurail.server.tick_loop import TickLoop
from emurail.world.world import World

MOST_WARNINGS = 3
EDIT_AS_TICKS = 1000  # Replaying an edit during a recovery takes about as long as this many ticks.


async def restore(tick_loop: TickLoop, save: Path) -> Path:
    """Go back to a save. The current world is saved first, and the path of that new save is returned."""
    persistence = tick_loop.persistence

    def swap() -> tuple[Simulation, Path]:
        simulation = tick_loop.simulation.with_blueprint(Blueprint.read(save))
        origin = origin_of(save, persistence.origin)._replace(flags=persistence.origin.flags)
        left = persistence.write(persistence.snapshot(), SaveReason.COMMAND)
        persistence.adopt(simulation, SaveReason.RESTORE, origin)
        return simulation, left

    async def go_back() -> Path:
        async with tick_loop.saving, tick_loop.hold_ticks():
            simulation, left = await asyncio.to_thread(swap)
            tick_loop.served.replace(simulation, f"The world goes back to {simulation.world.when()}.")
        return left

    return await tick_loop.run_to_completion(go_back())


async def revise(tick_loop: TickLoop, edit: Callable[[World], Revision]) -> str:
    """Edit the world between ticks, and return the edit's report with any new warnings.

    `edit` takes the world, and returns a revised one. If it fails, or the controllers reject that, nothing changes.
    """

    def rebuild() -> str:
        simulation = tick_loop.simulation
        known = {warning.message for warning in simulation.runtime.start.blueprint.warnings}
        texts, blueprint, world, report = edit(simulation.world_to_edit())
        simulation.runtime.try_controllers(world)
        tick_loop.served.intervene(Rebuild(texts, (blueprint, world)))
        new = [warning for warning in blueprint.warnings if warning.message not in known]
        return "\n".join([report, *(f"Warning: {each.message}. {each.hint}".strip() for each in new[:MOST_WARNINGS])])

    async def change() -> str:
        async with tick_loop.hold_ticks():
            report = await asyncio.to_thread(rebuild)
            tick_loop.served.apply_revision()
        tick_loop.note_change(EDIT_AS_TICKS)
        return report

    return await tick_loop.run_to_completion(change())
