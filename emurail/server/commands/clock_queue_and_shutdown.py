"""Operators' commands for the clock, the scheduler's queue, the controllers and the server itself."""

import time
from functools import partial

from emurail.control.controller_assignment import reassigned_texts
from emurail.control.interventions import Cancel, Schedule, plain_action
from emurail.editing import Revision, find_part
from emurail.language.blueprint import Blueprint
from emurail.laws.name_matching import name_key, unquoted
from emurail.laws.text import sentence, some, table
from emurail.server.accounts.store import Role
from emurail.server.commands.definition import CommandContext, CommandGroup, ServerCommand, whole_number
from emurail.server.settings import LONGEST_TICK, SHORTEST_TICK
from emurail.server.world_swap import revise
from emurail.views.scheduled_actions_table import told, waiting
from emurail.world.actions import Refusal
from emurail.world.clock import typed_ticks
from emurail.world.parts import Element
from emurail.world.world import World

MOST_STEPS = 10_000

OPERATING = CommandGroup("operating", "What these change is written to the server's log.", Role.OPERATOR)


@OPERATING.command("pause", urgent=True)
def pause(context: CommandContext, said: str) -> str:
    """Stop the clock. Questions and talk still work, and commands wait."""
    tick_loop = context.tick_loop
    if not tick_loop.clock.is_paused:
        tick_loop.served.tell_all(f"{context.visit.name} pauses the world.", but=context.visit)
    tick_loop.pause(True)
    return f"The world is paused at {tick_loop.world.when(tick_loop.world.tick + tick_loop.is_ticking)}."


@OPERATING.command("resume", "unpause", urgent=True)
def resume(context: CommandContext, said: str) -> str:
    """Let the clock run again."""
    if not context.tick_loop.clock.is_paused:
        raise Refusal("The world is not paused.")
    context.tick_loop.pause(False)
    context.tick_loop.served.tell_all("The world goes on.", but=context.visit)
    return "The world goes on."


@OPERATING.command("step [TICKS]", urgent=True)
async def step(context: CommandContext, said: str) -> str:
    """Pause, and let one tick pass, or as many as given, or a time such as 5min."""
    tick_loop, given = context.tick_loop, typed_ticks(said or "1", context.world.clock)
    ticks = whole_number(str(given), 1, MOST_STEPS, "the number of ticks")
    await tick_loop.between_ticks(lambda: pause(context, ""))
    tick_loop.clock.steps = ticks
    tick_loop.clock.wake()
    while tick_loop.clock.steps and not tick_loop.disk_error:
        await tick_loop.next_tick(1)
    return f"The world is {'paused' if tick_loop.clock.is_paused else 'running'} at {tick_loop.world.when()}."


@OPERATING.command("pace [SECONDS]", urgent=True)
def pace(context: CommandContext, said: str) -> str:
    """Set the length of a tick, until the server stops."""
    clock = context.tick_loop.clock
    if said:
        try:
            seconds = float(said)
        except ValueError:
            seconds = 0
        if not SHORTEST_TICK <= seconds <= LONGEST_TICK:
            raise Refusal(f"Give the seconds that a tick lasts, from {SHORTEST_TICK} up, as in: pace 0.5")
        clock.set(seconds, clock.is_paused)
    return f"A tick lasts {clock.pace:g} second{'' if clock.pace == 1 else 's'}."


@OPERATING.command("server", "uptime", urgent=True, logged=False)
def server(context: CommandContext, said: str) -> str:
    """Show the tick, the uptime, the connections and the controllers' time."""
    tick_loop, clock = context.tick_loop, context.tick_loop.clock
    minutes = int(time.monotonic() - tick_loop.started) // 60
    lines = [
        f"{sentence(tick_loop.world.when())}, {'paused' if clock.is_paused else 'running'}. {pace(context, '')}",
        f"Up for {minutes // 60} h {minutes % 60} min. Ticks run: {tick_loop.ticks}. Ticks missed: {clock.missed}.",
        f"Connected: {len(tick_loop.served.visits.present)}. "
        f"The controllers last took {tick_loop.think_seconds * 1000:.0f} ms.",
    ]
    return "\n".join(filter(None, [*lines, tick_loop.disk_error]))


@OPERATING.command("control ELEMENT|all CONTROLLER")
async def control(context: CommandContext, said: str) -> str:
    """Swap a controller: for a registered one, a behaviour, one that the server was started with, or none."""
    who, _, name = said.rpartition(" ")
    if not who:
        raise Refusal("Name an element, or all, and a controller, as in: control all greedy")
    assignment, place = context.tick_loop.simulation.assignment, context.element.held_by
    here = place.id if place else None

    def swap(world: World) -> Revision:
        element = None if who.casefold() == "all" else find_part(world, here, who)
        if not isinstance(element, Element | None) or (element and element.visitor):
            raise Refusal(f"{who} can have no controller.")
        texts, elements = reassigned_texts(world, assignment, element, name)
        blueprint = Blueprint.from_texts(texts)
        report = f"The controller of {some([each.title for each in elements])} is now {name}."
        return Revision(texts, blueprint, blueprint.build(), report)

    return await revise(context.tick_loop, swap)


@OPERATING.command("shutdown", full_name=True, urgent=True)
def shutdown(context: CommandContext, said: str) -> str:
    """Save the world and stop the server."""
    if said:
        raise Refusal("To stop the server, type shutdown alone.")
    context.tick_loop.clock.stop()
    return ""


MOST_ROWS = 40

QUEUEING = CommandGroup("events", "All that is to happen waits in a queue, random breakdowns too.", Role.OPERATOR)


@QUEUEING.command("queue [WORD]", logged=False)
def queue(context: CommandContext, said: str) -> str:
    """List the actions that wait in the scheduler, or those with a word in them."""
    world = context.tick_loop.world
    listed = [(each, told(world, each.action)) for each in waiting(world)]
    if not (listed := [(each, text) for each, text in listed if name_key(unquoted(said)) in name_key(text)]):
        return f"{sentence(world.when())}. Nothing {'like that ' if said else ''}is queued."
    context.listed = {str(number): each for number, (each, _) in enumerate(listed[:MOST_ROWS], start=1)}
    rows = [
        [number, world.timestamp(each.due), text] for number, (each, text) in zip(context.listed, listed, strict=False)
    ]
    more = [f"And {len(listed) - MOST_ROWS:,} more."] if len(listed) > MOST_ROWS else []
    return "\n".join(
        [f"{sentence(world.when())}.", *table([["Number", "Time" if world.clock else "Tick", "Action"], *rows]), *more]
    )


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
        return f"Cancelled: {told(world, action)}, which was due at {world.when(due)}. {outcome}".strip()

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
        return f"At {tick_loop.world.when(tick_loop.world.tick + 1)}: {told(tick_loop.world, action)}."

    return await tick_loop.between_ticks(use)
