"""Finding the commands in a player's text, without the quotes and marks that language models put around them."""

import re

from emurail.world.actions import Refusal, split_command
from emurail.world.perception import printable

LONGEST_INPUT = 2000  # Characters.
MOST_COMMANDS = 50

FENCE = re.compile(r"```[\w-]*")  # A line that opens or closes a block of code.
OPENING = re.compile(r"^(?:>+ ?|[-+*$] |\d{1,2}[.)] |\**(?:command|action)\**:(?:\*\*)? ?)", re.IGNORECASE)
PAIRS = {mark: mark for mark in "`\"'*_"} | {"<": ">", "[": "]", "\u201c": "\u201d", "\u2018": "\u2019"}
STOPS = ".!?,"


def commands_in(text: object) -> list[str]:
    """Return the commands in a text, which line breaks and semicolons separate. Raises `Refusal` if it is unfit."""
    if not isinstance(text, str):
        raise Refusal(f"Give a command as text, not as {type(text).__name__}.")
    if len(text) > LONGEST_INPUT:
        raise Refusal(f"That is longer than {LONGEST_INPUT:,} characters. Give only the command.")
    lines = (printable(line).lstrip("\ufeff") for line in text.splitlines())
    commands = [command for line in lines if not FENCE.fullmatch(line) for command in _commands_of(line) if command]
    if len(commands) > MOST_COMMANDS:
        raise Refusal(f"Give at most {MOST_COMMANDS} commands at a time.")
    return commands


def _commands_of(line: str) -> list[str]:
    commands, rest = [], unwrapped(line)
    while rest and not _is_speech(rest):
        command, _, rest = rest.partition(";")
        commands.append(unwrapped(command))
        rest = unwrapped(rest)
    return [*commands, rest]


def _is_speech(line: str) -> bool:
    """Whether the rest of the line is spoken, and so keeps its punctuation."""
    return split_command(line)[0] == "say"


def unwrapped(line: str) -> str:
    """Remove prompts, bullets, enclosing quotes or brackets and final punctuation, however they are nested."""
    before = None
    while line != before:
        before, line = line, OPENING.sub("", line.strip())
        if not _is_speech(line):
            line = _without_unpaired_marks(line.rstrip(STOPS) or line)
        inner = line[1:-1]
        closing = PAIRS.get(line[:1])
        # In `"a"; "b"` the outer quotes are no pair.
        if closing and len(line) > 1 and line[-1] == closing and f"{closing};" not in inner:
            line = inner
    return line


def _without_unpaired_marks(line: str) -> str:
    """Remove the marks at either end that have no partner, as when a label has been cut from `*Command: left*`."""
    for opening, closing in PAIRS.items():
        if opening not in line.rstrip(closing):
            line = line.rstrip(closing)
        if closing not in line.lstrip(opening):
            line = line.lstrip(opening)
    return line
