"""What one player can type, and what each line means. The words, abbreviations and help are those of telnet."""

from dataclasses import replace
from typing import NamedTuple

from emurail.control import typed_commands
from emurail.control.help_pages import help_text
from emurail.control.typed_commands import Entry
from emurail.laws.text import some
from emurail.world.actions import Action, Command, Question, Refusal, Screen, split_command
from emurail.world.clock import parse_time, typed_ticks
from emurail.world.parts import Element
from emurail.world.roles import Role

SCREEN = Screen(columns=100, rows=30, shows_hidden=False)
WAIT = "wait"
MOST_OFFERED = 12  # Commands that a refusal lists.


class Wait(NamedTuple):
    """A paced player's wish to let time run until there is something to decide, but not beyond the tick `until`."""

    until: int | None = None


class Answer(NamedTuple):
    """The answer to a question."""

    text: str


class OwnCommand(NamedTuple):
    """An `Entry` for a command that is not the world's."""

    verb: str
    usage: str
    help: str
    aliases: tuple[str, ...]


class Vocabulary:
    """The commands and questions of one role. No others can be reached through it."""

    def __init__(self, role: Role) -> None:
        self.role, self.world, self.actor = role, role.world, role.actor
        self._help = Question("help", "help [COMMAND|all]", "Explain the commands.", self._explain, ("?", "commands"))
        example = "10min" if self.world.clock else "10"
        self._wait = OwnCommand(
            WAIT,
            "wait [TIME]",
            f"Let time run until there is something to decide; with a time, as in wait {example}, for at most so long.",
            ("continue",),
        )

    def entries(self) -> dict[str, Entry]:
        """Return all that the player can type now, under each of its words."""
        verbs, usable = self.role.verbs, typed_commands.world_entries(self.world, self.actor)
        known: dict[str, Entry] = dict.fromkeys((self._help.verb, *self._help.aliases), self._help)
        known |= {word: entry for word, entry in usable.items() if verbs is None or entry.verb in verbs}
        if self.role.is_paced:
            known |= dict.fromkeys((WAIT, *self._wait.aliases), self._wait)
        elif self.must_act and isinstance(wait := known.get(WAIT), Command):
            known[WAIT] = replace(wait, usage=WAIT, help="Have a command chosen at random. Every tick needs one here.")
        return known

    @property
    def must_act(self) -> bool:
        """Whether the world has `WAIT-ACTION no`, and this player is an agent to whom that applies."""
        is_agent = self.actor is self.role.element and not self.actor.visitor
        return is_agent and not self.world.has_wait_action and f"own.{WAIT}" not in self.world.rules

    def _explain(self, asker: Element, said: str, screen: Screen) -> str:
        if not said:
            return "\n".join(self.listing())
        return help_text(self.world, (), self.entries(), said)

    def listing(self) -> list[str]:
        """Return lines that list the commands with their help, and then the questions."""
        entries = [entry for word, entry in self.entries().items() if word == entry.verb]
        commands = sorted(
            (each for each in entries if not isinstance(each, Question)), key=lambda each: each.verb == WAIT
        )
        questions = [each.usage for each in entries if isinstance(each, Question) and each is not self._help]
        return [
            "Commands:",
            *(f"  {each.usage}: {each.help}".removesuffix(": ") for each in commands),
            f"Questions, which take no time: {', '.join([*questions, self._help.usage])}.",
        ]

    def read(self, line: str) -> Action | Wait | Answer:
        """Return what a line asks for, or raise `Refusal`. Nothing changes."""
        world, known = self.world, self.entries()
        exits = typed_commands.exit_names(world, self.actor) if "go" in known else []
        word, said = split_command(line := typed_commands.unaliased(line, {}))
        verb = word
        if verb not in known:
            if verb in world.commands or verb in world.questions:
                if not self._is_bare_word(line):
                    raise Refusal(f"You cannot use {verb} here. {self.hint()}")
            elif not self._is_bare_word(line):
                if (whole := typed_commands.completed(verb, known, exits)) is None:
                    raise Refusal(f"{typed_commands.not_understood(line, known, exits)}\n{self.hint()}")
                verb, line = whole, f"{whole} {said}".strip()
        entry = known.get(verb)
        if isinstance(entry, Question):
            if said and word != entry.verb == entry.usage:  # Prose that begins with "I" is no call for the inventory.
                raise Refusal(f"Give only a command, without other words. {self.hint()}")
            return Answer(self.role.answer(entry, said, SCREEN))
        if entry is self._wait:
            return self._read_wait(said)
        try:
            return typed_commands.read_action(
                world, self.actor, line, lambda line: typed_commands.not_understood(line, known, exits)
            )
        except Refusal as refusal:
            usage = f"\nUsage: {entry.usage}" if entry and entry.usage not in str(refusal) else ""
            raise Refusal(f"{refusal}{usage}") from None

    def _is_bare_word(self, line: str) -> bool:
        """Whether a line is a command without its verb, such as `north`, that the role allows."""
        verbs, action = self.role.verbs, typed_commands.bare_action(self.world, self.actor, line)
        return action is not None and (verbs is None or action.verb in verbs)

    def _read_wait(self, said: str) -> Wait:
        world, clock, said = self.world, self.world.clock, said.casefold().removeprefix("for ")
        if not said:
            return Wait()
        if said.startswith("until "):
            until = self._tick_of(said.removeprefix("until ").removeprefix("tick "))
        else:
            ticks = typed_ticks(said.replace(" ", "").removesuffix("ticks").removesuffix("tick"), clock)
            until = None if ticks is None else world.tick + ticks
        if until is not None and until > world.tick:
            return Wait(until)
        if until is not None:
            cause = f"That is no later than now, {world.when()}."
        elif not clock and parse_time(said.removeprefix("until ").replace(" ", "")):
            cause = "This world has no clock, and counts time in ticks."
        else:
            cause = "That cannot be read as a time."
        forms = f"wait {'10min' if clock else 10} or wait until {world.timestamp(world.tick + 60)}"
        raise Refusal(f"{cause} Type wait alone, or with a time to come, as in {forms}.")

    def _tick_of(self, said: str) -> int | None:
        if said.isdecimal():
            return typed_ticks(said, None)
        time, clock = parse_time(said), self.world.clock
        return clock.tick_of(time) if clock and time and time.is_clock_time else None

    def hint(self) -> str:
        """Return a sentence on what the player can do now."""
        entries = [
            each for word, each in self.entries().items() if word == each.verb and not isinstance(each, Question)
        ]
        verbs = {each.verb for each in entries}
        offered = [line for line in self.world.open_commands(self.actor) if split_command(line)[0] in verbs]
        if self.role.verbs is not None or not offered:
            offered = [each.usage for each in entries]
        return f"You can type: {some(offered, MOST_OFFERED, 'or')}."
