"""The texts that a player reads: the introduction, and the situation at each turn."""

import re
from collections.abc import Collection, Sequence

from emurail.laws.text import figure, sentence
from emurail.world.roles import Role

TYPING_HINT = re.compile(r"(?:^|(?<=\.)\s)Type [^.]*\.")
NO_TIME_PASSED = "No time has passed. Give more commands, or type wait."


def introduction(role: Role) -> list[str]:
    """Return what the world is, who the player is, what the score counts, and how turns go."""
    world = role.world
    limit = "" if world.last_tick is None else f" The episode ends by {world.when(world.last_tick)}."
    if role.is_paced:
        turns = "Time waits for you, and you are asked only when there is something to decide."
        turns += " Answer with a command, or with several separated by semicolons."
    else:
        turns = "Time waits for you. Answer with one command."
    description = world.description.strip()
    if role.verbs is not None:  # Such sentences tell a visitor how to take a part, which this player has done.
        description = TYPING_HINT.sub("", description).strip()
    return [*filter(None, [world.name, description]), *role.briefing(), turns + limit]


def situation(role: Role, score: float, known: Collection[str] = ()) -> list[str]:
    """Return the time, the score and what the player perceives. `known` are the lines that they have just read."""
    heading = f"{sentence(role.world.when())}. Score {figure(score)}."
    return [heading, *role.view(known)]


def bounded(lines: Sequence[str], most: int) -> list[str]:
    """Return the first few of some lines, and a line that counts the rest."""
    return list(lines) if len(lines) <= most else [*lines[:most], f"And {len(lines) - most:,} more of the kind."]


def final_score(score: float) -> str:
    return f"The episode is over. Final score {figure(score)}."
