"""The texts that a player reads: the introduction, and the situation at each turn."""

from collections.abc import Collection, Sequence

from emurail.laws.rooms.descriptions import surroundings
from emurail.laws.text import figure, in_words, sentence
from emurail.world.actions import Screen
from emurail.world.perception import SIGHT
from emurail.world.roles import Role

MAP_SCREEN = Screen(columns=40, rows=19, shows_hidden=False)  # Shows 20 by 15 squares.
LONGEST_SENSE = 200  # Characters.
NO_TIME_PASSED = "No time has passed. Give more commands, or type wait."


def introduction(role: Role) -> list[str]:
    """Return what the world is, who the player is, what the score counts, and how turns go."""
    world, element = role.world, role.element
    briefing = role.briefing()
    if not briefing:
        briefing = [
            "You are a visitor." if element.visitor else f"You play {element.title}. {element.description}".strip(),
            "Your score is the sum of the rewards that this world gives you. Make it as high as you can.",
        ]
    limit = "" if world.last_tick is None else f" The episode ends by {world.when(world.last_tick)}."
    if role.is_paced:
        turns = "Time waits for you, and you are asked only when there is something to decide."
        turns += " Answer with a command, or with several separated by semicolons."
    else:
        turns = "Time waits for you. Answer with one command."
    return [*filter(None, [world.name, world.description.strip()]), *briefing, turns + limit]


def situation(role: Role, score: float, known: Collection[str] = ()) -> list[str]:
    """Return the time, the score and what the player perceives. `known` are the lines that they have just read."""
    heading = f"{sentence(role.world.when())}. Score {figure(score)}."
    view = role.view()
    return [heading, *(_perceived(role, known) if view is None else view)]


def _perceived(role: Role, known: Collection[str]) -> list[str]:
    """What an element sees and feels, a map if there is anything on it, and the senses that its controller gets."""
    world, actor = role.world, role.actor
    picture = [line for laws in world.laws.values() for line in laws.local_map(actor, MAP_SCREEN)]
    sees = SIGHT in actor.channels and actor.held_by
    described = surroundings(world, actor).splitlines() if sees else world.feelings(actor)
    senses = [
        f"{name}: {_shortened(in_words(value))}"
        for name, value in world.senses(actor).items()
        if name in actor.channels
    ]
    return [
        *(line for line in described if line not in known),
        *picture,
        *([f"Senses: {'; '.join(senses)}."] if senses else []),
    ]


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_SENSE else f"{text[:LONGEST_SENSE]}... (type status for all)"


def bounded(lines: Sequence[str], most: int) -> list[str]:
    """Return the first few of some lines, and a line that counts the rest."""
    return list(lines) if len(lines) <= most else [*lines[:most], f"And {len(lines) - most:,} more of the kind."]


def final_score(score: float) -> str:
    return f"The episode is over. Final score {figure(score)}."
