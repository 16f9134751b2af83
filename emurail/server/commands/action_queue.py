"""Operators' commands that list, cancel and add actions in the scheduler's queue."""

from functools import partial

from emurail.control.interventions import Cancel, Schedule, plain_action
from emurail.laws.name_matching import name_key, unquoted
from emurail.laws.text import table
from emurail.server.accounts.store import Role
from emurail.server.commands.context import CommandContext
from emurail.server.commands.definition import CommandGroup, ServerCommand
from emurail.views.queue_table import told, waiting
from emurail.world.actions import Refusal
from emurail.world.world import World

MOST_ROWS = 40

QUEUEING = CommandGroup("events", "All that is to happen waits in a queue, random breakdowns too.", Role.OPERATOR)


@QUEUEING.command("queue [WORD]", logged=False)
def queue(context: CommandContext, said: str) -> str:
    """List the actions that wait in the scheduler, or those with a word in them."""
    world = context.tick_loop.world
    listed = [(each, told(world, each.action)) for each in waiting(world)]
    if not (listed := [(each, text) for each, text in listed if name_key(unquoted(said)) in name_key(text)]):
        return f"Tick {world.tick}. Nothing {'like that ' if said else ''}is queued."
    context.listed = {str(number): each for number, (each, _) in enumerate(listed[:MOST_ROWS], start=1)}
    rows = [[number, str(each.due), text] for number, (each, text) in zip(context.listed, listed, strict=False)]
    more = [f"And {len(listed) - MOST_ROWS:,} more."] if len(listed) > MOST_ROWS else []
    return "\n".join([f"Tick {world.tick}.", *table([["Number", "Tick", "Action"], *rows]), *more])


@QUEUEING.command("cancel NUMBER", full_name=True)
async def cancel(context: CommandContext, said: str) -> str:
    """Drop an action, by its number in the list that you saw last."""
    if said not in context.listed:
        raise Refusal("Type queue for a list, and then cancel and a number in it.")
    due, _, _, action = context.listed[said]

    def drop() -> str:
        world = context.tick_loop.world
        if not any((each.due, each.action) == (due, action) for each in waiting(world)):
            raise Refusal("That is not queued any more.")
        outcome = context.tick_loop.served.intervene(Cancel(due, plain_action(action)))
        return f"Cancelled: {told(world, action)}, which was due at tick {due}. {outcome}".strip()

    return await context.tick_loop.between_ticks(drop)


def powers(world: World) -> list[ServerCommand]:
    """Return the operators' commands that the world's laws add. Each schedules an action."""
    commands = (command for laws in world.laws.values() for command in laws.powers)
    return [ServerCommand(each.usage, each.help, partial(_use_power, each.verb), Role.OPERATOR) for each in commands]


async def _use_power(verb: str, context: CommandContext, said: str) -> str:
    tick_loop = context.tick_loop

    def use() -> str:
        power = next(each for laws in tick_loop.world.laws.values() for each in laws.powers if each.verb == verb)
        action = power.read(context.element, said)
        tick_loop.served.intervene(Schedule(plain_action(action)))
        return f"At tick {tick_loop.world.tick + 1}: {told(tick_loop.world, action)}."

    return await tick_loop.between_ticks(use)
