"""Putting another world in the place of the one that is served, with everyone still connected.

The new one is built in a thread, while questions are answered from the old.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path

from emurail.control.interventions import Rebuild
from emurail.control.simulation import Simulation
from emurail.language.blueprint import Blueprint
from emurail.server.storage.state_folder import SaveReason, origin_of
from emurail.server.tick_loop import TickLoop
from emurail.world.world import World

MOST_WARNINGS = 3
EDIT_AS_TICKS = 1000  # What an edit costs a recovery.


async def restore(tick_loop: TickLoop, save: Path) -> Path:
    """Go back to a save. Gives the one that has the world as it was until now."""
    persistence = tick_loop.persistence

    def swap() -> tuple[Simulation, Path]:
        simulation = tick_loop.simulation.twin_of(Blueprint.read(save))
        origin = origin_of(save, persistence.origin)._replace(flags=persistence.origin.flags)
        left = persistence.write(persistence.snapshot(), SaveReason.COMMAND)
        persistence.adopt(simulation, SaveReason.RESTORE, origin)
        return simulation, left

    async def go_back() -> Path:
        async with tick_loop.saving, tick_loop.interval():
            simulation, left = await asyncio.to_thread(swap)
            tick_loop.served.replace(simulation, f"The world goes back to tick {simulation.tick}.")
        return left

    return await tick_loop.run_to_completion(go_back())


async def revise(tick_loop: TickLoop, edit: Callable[[World], tuple[dict[str, str], str]]) -> str:
    """`edit` takes the world, and gives the texts of a revision and a report. If either fails, nothing changes."""

    def rebuild() -> str:
        simulation = tick_loop.simulation
        texts, report = edit(simulation.draft())
        revision, known = Rebuild(texts), {warning.message for warning in simulation.draft_warnings}
        simulation.twin_of(revision.blueprint)  # Its controllers may refuse what its laws take.
        tick_loop.served.intervene(revision)
        new = [warning for warning in revision.blueprint.warnings if warning.message not in known]
        return "\n".join([report, *(f"Warning: {each.message}. {each.hint}".strip() for each in new[:MOST_WARNINGS])])

    async def change() -> str:
        async with tick_loop.interval():
            report = await asyncio.to_thread(rebuild)
            tick_loop.served.apply_revision()
        tick_loop.note_change(EDIT_AS_TICKS)
        return report

    return await tick_loop.run_to_completion(change())
