"""What a visitor is told of the commands."""

from typing import NamedTuple

from emurail.errors import closest
from emurail.laws.text import SHORT_WAYS, listed, table
from emurail.server.accounts.store import Role
from emurail.server.commands.lookup import FORCE, Entry, chapters, entries, exit_names
from emurail.server.visits import Visit
from emurail.world.actions import split_command

OWN = "world"  # The topic of the commands that no other has.


class HelpPage(NamedTuple):
    texts: list[str]
    entries: dict[str, Entry]  # By the word that they type.


def _pages(visit: Visit, role: Role) -> dict[str, HelpPage]:
    world = visit.world
    left = {word: entry for word, entry in entries(visit, role).items() if word.lstrip(FORCE) == entry.verb}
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
    for chapter in chapters(world):
        add(
            chapter.name,
            chapter.text,
            [word for aside in chapter.asides for word in (aside.verb, FORCE + aside.verb) if left.get(word) is aside],
        )
    pages[OWN].entries.update(left)
    return {name: page for name, page in pages.items() if page.entries and name != "help"}


def _page(name: str, page: HelpPage) -> str:
    rows = [[FORCE * word.startswith(FORCE) + entry.usage, entry.help] for word, entry in page.entries.items()]
    return "\n".join([f"{name}: {' '.join(page.texts)}", *(f"  {line}" for line in table(rows))])


def answer(visit: Visit, role: Role, said: str) -> str:
    pages, known, word = _pages(visit, role), entries(visit, role), split_command(said)[0]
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
        (each.role for each in chapters(visit.world) if word in (each.name, *(one.verb for one in each.asides))), None
    ):
        return f"{word} is for {needed}s."
    match = listed(begun[:8], "or") if begun else closest(word, [*pages, *known])
    return f'There is no help on "{word[:40]}". {f"Did you mean {match}?" if match else "Type help for a list."}'


def not_understood(visit: Visit, line: str) -> str:
    verb, exits = split_command(line)[0][:40], exit_names(visit)
    if (way := SHORT_WAYS.get(verb, verb)) in SHORT_WAYS.values():
        return f"There is no way {way}. " + (
            f"You can go: {', '.join(exits)}." if exits else "Type help for the commands."
        )
    match = closest(verb, [*(word for word in entries(visit, visit.role) if len(word) > 1), *exits])
    return f'There is no command "{verb}". {f"Did you mean {match}?" if match else "Type help for a list."}'
