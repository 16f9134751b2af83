"""Reading what a person or a language model types: signs, abbreviations, and refusals that suggest a command."""

from collections.abc import Callable, Mapping
from typing import Protocol

from emurail.errors import closest
from emurail.laws.rooms import movement
from emurail.laws.text import SHORT_WAYS, listed
from emurail.world.actions import Action, Refusal, UnknownCommand, split_command
from emurail.world.parts import Element
from emurail.world.world import World

SIGNS = {"'": "say", '"': "say", ":": "emote"}
FORCE = "@"  # A prefix that selects the server's command when the world has one of the same name.


class Entry(Protocol):
    """Anything that can be typed: a world's `Command` or `Question`, or a command of the program that runs it."""

    @property
    def verb(self) -> str: ...

    @property
    def usage(self) -> str: ...

    @property
    def help(self) -> str: ...

    @property
    def aliases(self) -> tuple[str, ...]: ...


def world_entries(world: World, element: Element) -> dict[str, Entry]:
    """Return the world's questions, and the commands that an element can give, under each of their words."""
    words: dict[str, Entry] = dict(world.questions)
    return words | {word: command for word, command in world.commands.items() if world.can(element, command.verb)}


def unaliased(line: str, aliases: Mapping[str, str]) -> str:
    """Expand a leading quote, colon or personal alias into its command."""
    if line[:1] in SIGNS:
        rest = line[1:].removesuffix('"') if line[0] == '"' else line[1:]
        return f"{SIGNS[line[0]]} {rest}"
    verb, said = split_command(line) if aliases else ("", "")
    return unaliased(f"{aliases[verb]} {said}".strip(), {}) if verb in aliases else line


def exit_names(world: World, element: Element) -> list[str]:
    return movement.exit_names(element) if world.can(element, "go") else []


def bare_action(world: World, element: Element, line: str) -> Action | None:
    """Return the action for a command without a verb, such as the name of an exit. None if the line is not one."""
    return next(filter(None, (laws.interpret(element, line) for laws in world.laws.values())), None)


def completed(word: str, known: Mapping[str, Entry], exits: list[str]) -> str | None:
    """Return the one command or exit that `word` abbreviates, or None. Raises `Refusal` if there are several.

    A direction such as `s` is never treated as an abbreviation.
    """
    if word in SHORT_WAYS or word in known:
        return None
    begun = [each for each, entry in known.items() if each.startswith(word) and each.lstrip(FORCE) == entry.verb]
    begun = begun or [each for each in known if each.startswith(word)]
    options = sorted({*begun, *(name for name in exits if name.startswith(word) and name != word)})
    if len(options) > 1:
        raise Refusal(f'"{word}" could be {listed(options[:10], "or")}.')
    return options[0] if options else None


def not_understood(line: str, known: Mapping[str, Entry], exits: list[str]) -> str:
    """Return the error message for an unknown command, with a suggestion."""
    verb = split_command(line)[0][:40]
    if (way := SHORT_WAYS.get(verb, verb)) in SHORT_WAYS.values():
        return f"There is no way {way}. " + (
            f"You can go: {', '.join(exits)}." if exits else "Type help for the commands."
        )
    match = closest(verb, [*(word for word in known if len(word) > 1), *exits])
    return f'There is no command "{verb}". {f"Did you mean {match}?" if match else "Type help for a list."}'


def read_action(world: World, element: Element, line: str, explain: Callable[[str], str]) -> Action:
    """Parse a line into an action, or raise `Refusal`.

    If the line begins with no command's word, that is an `UnknownCommand` whose message is `explain(line)`.
    """
    try:
        return world.read(element, line)
    except UnknownCommand as unknown:
        command = world.commands.get(split_command(line)[0])
        if command is None:
            raise UnknownCommand(explain(line)) from None
        if world.can(element, command.verb):
            raise Refusal(str(unknown)) from None
        raise Refusal(f"You lack the skill to {command.verb}. Type help for what you can do.") from None
