"""Builders' commands: inspecting the world, teleporting, and the editing tools."""

import asyncio
from functools import partial

from emurail import editing
from emurail.control import controller_registry
from emurail.control.controller import BaseController
from emurail.control.controller_bindings import ControllerKey
from emurail.control.interventions import Teleport
from emurail.control.learning_report import USUAL_ROWS, as_text, described
from emurail.control.persistence import learned_state
from emurail.control.visitor_elements import locus_id
from emurail.language.source_files import read_sources
from emurail.laws.name_matching import read_pair, splits
from emurail.laws.text import sentence
from emurail.server.accounts.store import Role
from emurail.server.commands.definition import CommandContext, CommandGroup, ServerCommand, whole_number
from emurail.server.storage.startup import checksum_of, files_of
from emurail.server.world_swap import revise
from emurail.world.actions import Refusal
from emurail.world.parts import Element, Exit, Inside, Locus, Part, Zone
from emurail.world.world import World

MOST_ROWS = 500
IDENTIFIER_DIGITS = 8  # No element's identifier has fewer.

BUILDING = CommandGroup(
    "building", "An edit is made whole or not at all, between two ticks, and is kept.", Role.BUILDER
)


def _here(context: CommandContext) -> int | None:
    return context.element.held_by.id if context.element.held_by else None


@BUILDING.command("examine [PART]", "ex", logged=False)
def examine(context: CommandContext, said: str) -> str:
    """Show any part as the text that defines it."""
    return editing.definition(context.world, _here(context), _meant(context, said or "here"))


@BUILDING.command("learnt [ELEMENT] [ROWS]", logged=False)
async def learnt(context: CommandContext, said: str) -> str:
    """List what the controllers have learnt, or one element's: the first 20 rows, or as many as you say."""
    whom, _, last = said.rpartition(" ")
    divided = [(whom, last)] if last.isdigit() and len(last) < IDENTIFIER_DIGITS else []
    if whom or not divided:  # The number may be the end of a name, as in "Robot 2".
        divided.append((said, str(USUAL_ROWS)))

    def copy_learned_states() -> tuple[list[tuple[learned_state.LearnedState, type[BaseController]]], int]:
        element, rows = read_pair(divided, lambda name: _part_named(context, name) if name else None, str)
        most = whole_number(rows, 1, MOST_ROWS, "a number of rows")
        bindings = [
            binding
            for binding in context.tick_loop.simulation.bindings
            if element is None or element in binding.elements
        ]
        if not (bindings := [binding for binding in bindings if learned_state.learns(binding.controller)]):
            raise Refusal(f"No controller {f'of {element.title}' if element else 'here'} learns.")
        return [
            (
                learned_state.learned_state_of(ControllerKey.of(binding.name, binding.elements[0]), binding.controller),
                type(binding.controller),
            )
            for binding in bindings
        ], most

    copies, most = await context.tick_loop.between_ticks(copy_learned_states)
    return await asyncio.to_thread(lambda: "\n\n".join(as_text(described(*copy), most) for copy in copies))


def _meant(context: CommandContext, said: str) -> str:
    """The line, with the builder's identifier in place of a leading "me"."""
    first, space, rest = said.partition(" ")
    return f"{context.element.id}{space}{rest}" if first.casefold() == "me" else said


def _part_named(context: CommandContext, said: str) -> Part:
    """The part that a builder means, from where they stand."""
    return editing.find_part(context.tick_loop.world, _here(context), _meant(context, said))


def _place_for(world: World, part: Part) -> Locus:
    """Return where a teleport to `part` arrives: the part itself if it is a place, or else a place in or at it."""
    if isinstance(part, Zone):
        place: Locus | None = next(iter(world.parts.rooms(part)), None)
    elif isinstance(part, Element):
        place = part.inside if part.enterable else part.location
        while isinstance(place, Inside) and not place.container.enterable:
            place = place.container.location
    else:
        place = part.destination if isinstance(part, Exit) else part if isinstance(part, Locus) else None
    if place is None or not (place.open_to_all or place.has_standing_room):
        raise Refusal(f"There is nowhere to stand at {part.title}.")
    return place


@BUILDING.command("teleport [THING to] PLACE", "tp", "goto")
async def teleport(context: CommandContext, said: str) -> str:
    """Go at once to a room, a station, a cell or wherever something is. Or send a thing or a person there."""
    if not said:
        raise Refusal("Teleport where?")
    served = context.tick_loop.served
    divided = [("", said), *splits(said, ["to"])]  # A name may have "to" in it too.
    if said.casefold().startswith("to "):
        divided.insert(1, ("", said[len("to ") :]))

    def move() -> str:
        element, destination = read_pair(
            divided,
            lambda what: _part_named(context, what) if what else context.element,
            lambda where: _part_named(context, where),
        )
        place = _place_for(served.world, destination)
        if type(element) is not Element or element.is_away:
            raise Refusal(sentence(f"{element.title} cannot be teleported."))
        if place.container and element.encloses(place.container):
            raise Refusal(sentence(f"{element.title} cannot go inside itself."))
        served.intervene(Teleport(element.id, locus_id(place)))
        for visit in served.visits.in_world.values():
            if visit.element is element and visit is not context.visit:
                visit.waiting.clear()
                visit.tell(f"{context.visit.name} teleports you.\n{served.view(visit)}")
        if element is context.element:
            return served.view(context.visit)
        return sentence(f"{element.title} is now in {place.title}.")

    return await context.tick_loop.between_ticks(move)


def tools(world: World) -> list[ServerCommand]:
    """Return the editing tools that the world's laws allow, as server commands."""
    return [
        ServerCommand(each.usage, each.help, partial(_use, each), Role.BUILDER, needs_full_name=True)
        for each in editing.tools(world)
    ]


async def _use(tool: editing.Tool, context: CommandContext, said: str) -> str:
    files = files_of(context.tick_loop.persistence.origin)

    def edit(world: World) -> editing.Revision:
        return tool.use(
            editing.EditContext(world, _here(context), files, controller_registry.registered()), _meant(context, said)
        )

    report = await revise(context.tick_loop, edit)
    if files and (tool.verb, said.casefold()) == ("reload", "all"):
        persistence = context.tick_loop.persistence
        persistence.origin = persistence.origin._replace(sha256=checksum_of(read_sources(files, draws_faults=True)))
    return report
