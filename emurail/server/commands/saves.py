"""Commands that save the world, list the saves and restore one."""

import time
from datetime import datetime

from emurail.errors import EmurailError
from emurail.laws.text import table
from emurail.server import world_swap
from emurail.server.accounts.store import Role
from emurail.server.commands.definition import CommandContext, CommandGroup
from emurail.server.storage.state_folder import SaveReason, note_of
from emurail.world.actions import Refusal

SAVES_A_MINUTE = 10  # The limit on `save` commands, for all visitors together.

SAVING = CommandGroup("saving", "The server saves by itself, and its journal keeps every tick in between.")
HISTORY = CommandGroup("saving", "Old saves are thinned.", Role.OPERATOR)


@SAVING.command("save", slow=True)
async def save(context: CommandContext, said: str) -> str:
    """Save the whole world. On a server that has an operator, only operators can."""
    tick_loop, now = context.tick_loop, time.monotonic()
    if context.role is not Role.OPERATOR:
        if context.auth.accounts.has_an_operator():
            raise Refusal("On this server, save is for operators. The world saves itself.")
        recent = tick_loop.manual_saves
        while recent and recent[0] < now - 60:
            recent.popleft()
        if len(recent) >= SAVES_A_MINUTE:
            raise Refusal(f"There have been {SAVES_A_MINUTE} saves in the last minute. Try again later.")
        recent.append(now)
    try:
        path = await tick_loop.run_to_completion(tick_loop.save(SaveReason.COMMAND))
    except Refusal:
        raise
    except EmurailError:
        raise Refusal("The world could not be saved. The server's log says why.") from None
    return f"Saved {context.world.when(note_of(path).get('tick'))} as save {int(path.name)}."


@HISTORY.command("saves", logged=False)
def saves(context: CommandContext, said: str) -> str:
    """List the saves."""
    notes = {number: note_of(path) for number, path in context.tick_loop.persistence.state.saves().items()}
    rows = [
        [
            str(number),
            context.world.timestamp(note["tick"]) if "tick" in note else "",
            f"{datetime.fromtimestamp(note['time']):%Y-%m-%d %H:%M:%S}" if "time" in note else "",
            note.get("occasion", ""),
            "" if note.get("world") == context.tick_loop.persistence.origin.world else note.get("world", ""),
        ]
        for number, note in notes.items()
    ]
    return "\n".join(
        [
            *table([["Save", "Time" if context.world.clock else "Tick", "Made", "On", "Of"], *rows]),
            "Type restore and a number to go back to one.",
        ]
    )


@HISTORY.command("restore SAVE", full_name=True)
async def restore(context: CommandContext, said: str) -> str:
    """Go back to a save, with everyone still connected. The present is saved first."""
    known = context.tick_loop.persistence.state.saves()
    if not (said.isascii() and said.isdigit() and int(said) in known):
        raise Refusal("Give the number of a save. Type saves for a list.")
    left = await world_swap.restore(context.tick_loop, known[int(said)])
    return f"Save {int(said)} is restored. To undo that, type: restore {int(left.name)}"
