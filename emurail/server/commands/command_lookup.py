"""Finding the command that a typed word means: aliases, abbreviations, roles and name clashes."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from emurail.control import typed_commands
from emurail.control.help_pages import help_text
from emurail.control.typed_commands import FORCE, Entry, exit_names
from emurail.server.accounts.store import Role
from emurail.server.commands import (
    account_and_preferences,
    chat,
    clock_queue_and_shutdown,
    moderation,
    saves,
    world_editing,
)
from emurail.server.commands.definition import CommandContext, CommandGroup, ServerCommand
from emurail.server.connected_visitors import Visit
from emurail.world.actions import Command, Refusal, split_command
from emurail.world.world import World

HELP = CommandGroup("help", "")


@HELP.command("help [TOPIC|COMMAND|all]", "?", "commands")
def _help(context: CommandContext, said: str) -> str:
    """List the commands, or explain some."""
    return help_text(context.world, command_groups(context.world), entries(context.visit, context.role), said)


@lru_cache(2)
def command_groups(world: World) -> list[CommandGroup]:
    """Return the groups of server commands that apply to a world, in the order in which `help` lists them."""

    def fitted(group: CommandGroup, *more: ServerCommand) -> CommandGroup:
        commands = [command for command in group.commands if command.applies(world)]
        return CommandGroup(group.name, group.text, group.role, [*commands, *more])

    return [
        *map(
            fitted,
            (
                chat.PLAYING,
                chat.TALKING,
                account_and_preferences.SCREEN,
                account_and_preferences.ACCOUNT,
                saves.SAVING,
                HELP,
            ),
        ),
        fitted(world_editing.BUILDING, *world_editing.tools(world)),
        fitted(clock_queue_and_shutdown.QUEUEING, *clock_queue_and_shutdown.powers(world)),
        *map(fitted, (clock_queue_and_shutdown.OPERATING, saves.HISTORY, moderation.PEOPLE)),
    ]


@lru_cache(2)
def _commands_by_word(world: World) -> dict[str, ServerCommand]:
    commands = (command for group in command_groups(world) for command in group.commands)
    return {word: command for command in commands for word in (command.verb, *command.aliases)}


def _is_the_worlds(word: str, visit: Visit) -> bool:
    command = visit.world.commands.get(word)
    return command is not None and visit.world.can(visit.element, command.verb)


def find_server_command(word: str, visit: Visit, role: Callable[[], Role]) -> ServerCommand | None:
    """Return the server command that `word` names.

    Returns None if there is none, if the visitor lacks the role, or if the world has its own command of that name.
    """
    command = _commands_by_word(visit.world).get(word.removeprefix(FORCE))
    if command is None or _is_the_worlds(word, visit) or (command.role and command.role > role()):
        return None
    return command


def check_role(word: str, visit: Visit) -> None:
    """Raise `Refusal` if `word` names a server command. Call it once `find_server_command` has found none."""
    if command := _commands_by_word(visit.world).get(word.removeprefix(FORCE)):
        raise Refusal(f"{command.verb} is for {command.role}s.")


def entries(visit: Visit, role: Role) -> dict[str, Entry]:
    """Return every command and question that a visitor can use, under each of its words."""
    world = visit.world
    words = typed_commands.world_entries(world, visit.element)
    for word, command in _commands_by_word(world).items():
        if command.role <= role:
            words[FORCE + word if _is_the_worlds(word, visit) else word] = command
    return words


def completed(word: str, visit: Visit) -> str | None:
    """Return the one command or exit that `word` abbreviates, or None.

    Raises `Refusal` if there are several, or if the command must be spelt out. A direction such as `s` is never treated
    as an abbreviation.
    """
    if word in _commands_by_word(visit.world):
        return None
    known = entries(visit, visit.role)
    whole = typed_commands.completed(word, known, exit_names(visit.world, visit.element))
    if whole and isinstance(entry := known.get(whole), ServerCommand) and entry.needs_full_name:
        raise Refusal(f"If you mean {whole}, spell it out.")
    return whole


def urgent_command(visit: Visit, line: str) -> Command | None:
    """Return the command that a line gives, by its word or an abbreviation, if that is urgent. Otherwise None."""
    word, commands = split_command(line)[0], visit.world.commands
    if (
        word
        and word not in commands
        and any(each.overrides and verb.startswith(word) for verb, each in commands.items())
    ):
        with suppress(Refusal):
            word = completed(word, visit) or word
    command = commands.get(word)
    return command if command and command.overrides else None


def not_understood(visit: Visit, line: str) -> str:
    """Return the error message for an unknown command, with a suggestion."""
    return typed_commands.not_understood(line, entries(visit, visit.role), exit_names(visit.world, visit.element))
