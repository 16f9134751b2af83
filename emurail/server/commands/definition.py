"""Declaring server commands, the context that they are called with, and helpers for parsing their arguments."""

import sys
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from emurail.errors import suggestion
from emurail.laws.name_matching import best_matches, closeness, likeliest_first, name_key, splits, unquoted
from emurail.laws.text import some
from emurail.server.accounts.authenticator import Authenticator
from emurail.server.accounts.store import Role
from emurail.server.connected_visitors import Visit
from emurail.server.tick_loop import TickLoop
from emurail.world.actions import Refusal
from emurail.world.parts import Element, Part
from emurail.world.scheduler import Queued
from emurail.world.world import World


class CommandContext:
    """What a command can reach: the server, the visitor who typed it, and the state of their connection."""

    def __init__(self, tick_loop: TickLoop, auth: Authenticator, visit: Visit) -> None:
        self.tick_loop, self.auth, self.visit, self.client = tick_loop, auth, visit, visit.client
        self.has_quit = False
        self.listed: dict[str, Queued] = {}  # The actions that `queue` showed last, by number, for `cancel`.

    @property
    def world(self) -> World:
        return self.visit.world

    @property
    def element(self) -> Element:
        return self.visit.element

    @property
    def role(self) -> Role:
        """The visitor's role. It is read from their account each time, so that a change applies at once."""
        if mine := self.visit.account:
            known = self.auth.accounts.get(mine.name)
            self.visit.account = mine._replace(role=known.role if known and known.hash == mine.hash else Role.VISITOR)
        return self.visit.role


Handler = Callable[[CommandContext, str], str | Awaitable[str]]
T = TypeVar("T")
A = TypeVar("A", bound=Handler)


@dataclass(frozen=True)
class ServerCommand:
    """A command that the server handles itself.

    `answer` is called with the context and the text after the verb, and returns the reply. The command exists only in
    worlds for which `applies` is true.
    """

    usage: str
    help: str
    answer: Handler
    role: Role = Role.VISITOR
    aliases: tuple[str, ...] = ()
    applies: Callable[[World], object] = bool
    needs_full_name: bool = False  # It cannot be abbreviated.
    is_urgent: bool = False  # It does not wait for the commands that were typed before it.
    is_logged: bool = True  # Whether its use is logged. Only commands that need a role ever are.
    is_slow: bool = False  # It may wait for the current tick. Commands that need a role are assumed to.

    @property
    def verb(self) -> str:
        return self.usage.split()[0]


@dataclass
class CommandGroup:
    """The commands of one help topic, which all need the same role."""

    name: str
    text: str
    role: Role = Role.VISITOR
    commands: list[ServerCommand] = field(default_factory=list)

    def command(
        self,
        usage: str,
        *aliases: str,
        applies: Callable[[World], object] = bool,
        full_name: bool = False,
        urgent: bool = False,
        logged: bool = True,
        slow: bool = False,
    ) -> Callable[[A], A]:
        """Return a decorator that adds a function to this group as a command. Its docstring is shown as its help."""

        def declare(answer: A) -> A:
            told = " ".join((answer.__doc__ or "").split())
            self.commands.append(
                ServerCommand(usage, told, answer, self.role, aliases, applies, full_name, urgent, logged, slow)
            )
            return answer

        return declare


def leading_name(said: str, known: Mapping[str, T]) -> tuple[T | None, str]:
    """Find the longest known name that `said` starts with. Returns its value, or None, and the rest of the line.

    The keys of `known` come from `name_key`, and may contain spaces.
    """
    for name, rest in reversed(splits(said)):
        if named := known.get(name_key(name)) or known.get(name_key(unquoted(name))):
            return named, rest
    return None, said


def visit_named(context: CommandContext, said: str, exactly: bool = False) -> tuple[Visit, str]:
    """Return the connected visitor whose name `said` starts with, and the rest of the line.

    Unless `exactly` is set, part of a name will do. Raises `Refusal` if nobody matches, or several do.
    """
    present = context.tick_loop.served.visits.present
    visit, rest = leading_name(said, present)
    if visit:
        return visit, rest
    # Only the names may match. A person's element may have a label, and has no identifier until the next tick.
    people = {Part(each.person.id or sys.maxsize, name=each.name): each for each in present.values()}
    divided = splits(said)
    for name, rest in likeliest_first(divided, lambda name: closeness(name, [*people]))[:1]:
        found = [people[each] for each in best_matches(name, [*people])]
        if len(found) == 1 and not exactly:
            return found[0], rest
        raise Refusal(f"Give the whole name of whom you mean: {some([each.name for each in found], last='or')}.")
    if not divided:
        raise Refusal("Name someone. Type who for a list.")
    first = unquoted(divided[0][0])
    hint = suggestion(first, (each.name for each in present.values()), most=0) or "Type who for a list."
    raise Refusal(f"Nobody called {first[:40]} is here. {hint}")


def whole_number(said: str, least: int, most: int, what: str) -> int:
    """Parse an integer from `least` to `most`, or raise a `Refusal` that asks for `what`."""
    if not (said.isascii() and said.isdigit() and least <= int(said) <= most):
        raise Refusal(f"Give {what}, from {least:,} to {most:,}.")
    return int(said)
