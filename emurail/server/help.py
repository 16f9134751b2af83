"""What a visitor is told of the commands."""

from typing import NamedTuple

from emurail.errors import closest
from emurail.laws.prose import listed, table
from emurail.world.actions import Command, Question, split_command
from emurail.world.parts import Element
from emurail.world.world import World


class Topic(NamedTuple):
    verb: str
    usage: str
    help: str
    aliases: tuple[str, ...] = ()


# What is said to the server, and not in the world.
ASIDES = (
    Topic("who", "who", "List the people who are connected."),
    Topic("save", "save", "Save the whole world."),
    Topic("colour", "colour on|off", "Draw maps in colour, or not.", ("color",)),
    Topic("ascii", "ascii on|off", "Draw maps with plain characters, or not."),
    Topic("help", "help [COMMAND]", "List the commands, or explain one.", ("?",)),
    Topic("quit", "quit", "Disconnect."),
)
# In a world with a PLAYER.
SEATING = (
    Topic("play", "play", "Take the player over, if nobody else has it."),
    Topic("watch", "watch", "Hand the player to its controller, and look on."),
    Topic("say", "say WORDS", "Speak to everyone who is connected."),
)


def asides(world: World, element: Element) -> dict[str, Topic]:
    """By each of their words. A command of the world's own goes before them."""
    topics = (*SEATING * bool(world.player), *ASIDES)
    words = ((word, topic) for topic in topics for word in (topic.verb, *topic.aliases))
    return {
        word: topic
        for word, topic in words
        if word not in world.commands or not world.can(element, world.commands[word].verb)
    }


def _sections(world: World, element: Element) -> dict[str, list[Command | Question | Topic]]:
    return {
        "Each of these takes a tick:": list(world.skills(element)),
        "These take no time:": [
            *{each.verb: each for each in world.questions.values()}.values(),
            *dict.fromkeys(asides(world, element).values()),
        ],
    }


def _topics(world: World, element: Element) -> dict[str, Command | Question | Topic]:
    topics = (topic for section in _sections(world, element).values() for topic in section)
    return {word: topic for topic in topics for word in (*topic.aliases, topic.verb)}


def overview(world: World, element: Element) -> str:
    lines = []
    for heading, topics in _sections(world, element).items():
        lines += [heading, *(f"  {line}" for line in table([[topic.usage, topic.help] for topic in topics]))]
    return "\n".join(lines)


def explain(world: World, element: Element, said: str) -> str:
    topic = _topics(world, element).get(split_command(said)[0])
    if topic is None:
        return not_understood(world, element, said)
    return f"{topic.usage}: {topic.help}" + (f" Also: {listed(topic.aliases, 'or')}." if topic.aliases else "")


def not_understood(world: World, element: Element, line: str) -> str:
    verb = split_command(line)[0][:40]
    exits = [way.name for way in element.held_by.exits] if element.held_by and world.can(element, "go") else []
    match = closest(verb, [*(word for word in _topics(world, element) if len(word) > 1), *exits])
    return f'There is no command "{verb}". {f"Did you mean {match}?" if match else "Type help for a list."}'
