"""The commands and questions of a world: finding them by word, deciding who may use them, and reading answers."""

import reprlib
from collections.abc import Iterable

from emurail.errors import suggestion
from emurail.world.actions import Action, Command, Question, UnknownCommand, split_command
from emurail.world.laws import Laws
from emurail.world.parts import COMMON, Element

MOST_REMEMBERED = 10_000  # Actions.


class CommandTable:
    """All the commands and questions that a world's laws offer. `World` documents the methods that it passes on."""

    def __init__(self) -> None:
        self.commands: dict[str, Command] = {}  # By verb and by alias.
        self.questions: dict[str, Question] = {}
        self._by_skills: dict[frozenset[str], dict[str, Command]] = {}
        self._open: dict[tuple[type, frozenset[str]], tuple[str, ...]] = {}
        self._actions: dict[object, Action] = {}  # Lines that have been read, by the element, its skills and the line.

    def add(self, laws: Laws) -> None:
        """Register what a set of laws offers. A command replaces an earlier one of its verb, and keeps its aliases."""
        self.questions |= {word: asked for asked in laws.questions for word in (asked.verb, *asked.aliases)}
        for command in laws.commands:
            replaced = self.commands.get(command.verb)
            inherited = replaced.aliases if replaced and replaced.verb == command.verb else ()
            for word in (command.verb, *command.aliases, *inherited):
                self.commands[word] = command
                self.questions.pop(word, None)
        self._by_skills.clear()
        self._open.clear()
        self._actions.clear()

    def _allowed_by(self, skills: frozenset[str]) -> dict[str, Command]:
        """The commands that a set of skills allows, by verb. The caller must also check `Command.skilled`."""
        if skills not in self._by_skills:
            self._by_skills[skills] = {
                verb: command
                for verb, command in self.commands.items()
                if verb == command.verb
                and (verb in skills or command.innate or (COMMON in skills and not command.special))
            }
        return self._by_skills[skills]

    def skills(self, element: Element) -> list[Command]:
        return [command for command in self._allowed_by(element.skills).values() if command.skilled(element)]

    def skills_without(self, element: Element, lost: frozenset[str]) -> frozenset[str]:
        common = {each.verb for each in self._allowed_by(element.skills & {COMMON}).values() if each.skilled(element)}
        if common & lost:
            return (element.skills - {COMMON} | common) - lost
        return element.skills - lost

    def can(self, element: Element, verb: str) -> bool:
        command = self._allowed_by(element.skills).get(verb)
        return command is not None and command.skilled(element)

    def read(self, element: Element, answer: object, interpreters: Iterable[Laws]) -> Action:
        """Read an answer as a command. If it is none that the element can give, each of the laws may interpret it."""
        key = (element.id, element.skills, answer) if type(answer) is str else None
        if known := self._actions.get(key):
            return known
        verb, rest = split_command(answer) if isinstance(answer, str) else ("", "")
        command = self.commands.get(verb)
        is_able = command is not None and self.can(element, command.verb)
        if command and is_able and not command.secondary:
            action = command.read(element, rest)
            if key and command.is_read_alike:
                if len(self._actions) >= MOST_REMEMBERED:
                    self._actions.clear()
                self._actions[key] = action
            return action
        for laws in interpreters:
            if meant := laws.interpret(element, answer):
                return meant
        if command and is_able:
            return command.read(element, rest)
        hint = suggestion(verb, (command.verb for command in self.skills(element)))
        if command:
            raise UnknownCommand(f"{element.title} lacks the skill {command.verb}. {hint}".strip())
        raise UnknownCommand(f"unknown command {reprlib.repr(answer)}. {hint}".strip())

    def open_commands(self, element: Element) -> tuple[str, ...]:
        if (known := self._open.get((type(element), element.skills))) is not None:
            return known
        commands = tuple(line for command in self.skills(element) for line in command.lines(element))
        if all(command.steady for command in self._allowed_by(element.skills).values()):
            self._open[type(element), element.skills] = commands
        return commands
