"""An element's skills as a fixed list of actions. The first is to give no command."""

from emurail.laws.written.dialect import written_laws
from emurail.world.actions import Command, unlisted
from emurail.world.parts import Element
from emurail.world.world import World

SLOTS = 8  # For a command whose options cannot be known beforehand: its first so many, or as many as at the start.


class Skills:
    def __init__(self, world: World, element: Element) -> None:
        taught = {skill for skill, _ in written_laws(world).book.skills}
        own = {command.verb for command in world.skills(element)} | taught
        # Each is a whole command, or a verb and the index of one of the options that it has at the time.
        self._actions: list[str | tuple[str, int]] = [""]
        for verb, command in world.commands.items():
            if verb == command.verb and verb in own:
                self._actions += _actions(command, element)
        self.names = tuple(
            each or "wait" if isinstance(each, str) else f"{each[0]} #{each[1] + 1}" for each in self._actions
        )

    def commands(self, world: World, element: Element) -> list[str | None]:
        """What each action stands for now; None for one that is not open."""
        if element.is_done or world.is_busy(element):
            return ["", *[None] * (len(self._actions) - 1)]
        given = {"", *world.open_commands(element)}
        options: dict[str, list[str]] = {}
        for line in world.open_commands(element):
            options.setdefault(line.partition(" ")[0], []).append(line)
        return [
            (each if each in given else None) if isinstance(each, str) else _nth(options.get(each[0], []), each[1])
            for each in self._actions
        ]

    def command(self, world: World, element: Element, code: int) -> str | None:
        return self.commands(world, element)[code] if code else ""


def _nth(lines: list[str], index: int) -> str | None:
    return lines[index] if index < len(lines) else None


def _actions(command: Command, element: Element) -> list[str | tuple[str, int]]:
    verb = command.verb
    if command.options is None:
        return [verb]
    if command.options is unlisted or command.steady or command.every_option:
        options = command.every_option() if command.every_option else command.options(element)
        return [f"{verb} {option}".strip() for option in options]
    return [(verb, index) for index in range(max(SLOTS, len(command.options(element))))]
