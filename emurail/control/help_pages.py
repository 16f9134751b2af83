"""The text of the `help` command."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from emurail.control.typed_commands import FORCE, Entry
from emurail.errors import closest
from emurail.laws.text import listed, table
from emurail.world.actions import split_command
from emurail.world.world import World

OWN = "world"  # The topic for commands that belong to no other.


class HelpGroup(Protocol):
    """A topic of commands that are not the world's. `role` names those who may use them."""

    @property
    def name(self) -> str: ...

    @property
    def text(self) -> str: ...

    @property
    def role(self) -> object: ...

    @property
    def commands(self) -> Sequence[Entry]: ...


class HelpPage(NamedTuple):
    """One help topic: its introduction and its commands."""

    texts: list[str]
    entries: dict[str, Entry]  # By the word that the visitor types.


def _pages(world: World, groups: Sequence[HelpGroup], known: Mapping[str, Entry]) -> dict[str, HelpPage]:
    """Sort the visitor's commands into topics. Empty topics are left out."""
    left = {word: entry for word, entry in known.items() if word.lstrip(FORCE) == entry.verb}
    pages = {OWN: HelpPage(["These are this world's own."], {})}

    def add(name: str, text: str, words: list[str]) -> None:
        page = pages.setdefault(name, HelpPage([], {}))
        page.texts.append(text)
        page.entries.update({word: left.pop(word) for word in words})

    for topic in (topic for laws in world.laws.values() for topic in laws.topics):
        own = [
            verb
            for verb in topic.verbs
            if verb in left and left[verb] in (world.commands.get(verb), world.questions.get(verb))
        ]
        add(topic.name, topic.text, own)
    for group in groups:
        add(
            group.name,
            group.text,
            [
                word
                for command in group.commands
                for word in (command.verb, FORCE + command.verb)
                if left.get(word) is command
            ],
        )
    pages[OWN].entries.update(left)
    return {name: page for name, page in pages.items() if page.entries and name != "help"}


def _page(name: str, page: HelpPage) -> str:
    rows = [
        [FORCE + entry.usage if word.startswith(FORCE) else entry.usage, entry.help]
        for word, entry in page.entries.items()
    ]
    return "\n".join([f"{name}: {' '.join(page.texts)}", *(f"  {line}" for line in table(rows))])


def help_text(world: World, groups: Sequence[HelpGroup], known: Mapping[str, Entry], said: str) -> str:
    """Answer `help` for a topic, a command, "all" or nothing. `known` holds all that the visitor can type."""
    pages, word = _pages(world, groups, known), split_command(said)[0]
    if not word:
        rows = [[name, ", ".join(page.entries)] for name, page in pages.items()]
        return "\n".join(["Type help and a topic, a command, or all.", *(f"  {line}" for line in table(rows))])
    if word == "all":
        return "\n".join(_page(name, page) for name, page in pages.items())
    begun = [each for each in {**known, **pages} if each.startswith(word)]
    word = begun[0] if len(begun) == 1 else word
    if entry := known.get(word):
        also = f" Also: {listed(entry.aliases, 'or')}." if entry.aliases else ""
        topic = next((f" See help {name}." for name, page in pages.items() if entry in page.entries.values()), "")
        return f"{entry.usage}: {entry.help}{also}{topic}"
    if word in pages:
        return _page(word, pages[word])
    if needed := next(
        (each.role for each in groups if word in (each.name, *(one.verb for one in each.commands))), None
    ):
        return f"{word} is for {needed}s."
    match = listed(begun[:8], "or") if begun else closest(word, [*pages, *known])
    return f'There is no help on "{word[:40]}". {f"Did you mean {match}?" if match else "Type help for a list."}'
