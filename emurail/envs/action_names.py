"""Finding the code of an action that an agent gives by its name or as a command."""

from collections.abc import Mapping, Sequence

from emurail.envs.backends.base import ActionError
from emurail.errors import suggestion
from emurail.laws.text import SHORT_WAYS
from emurail.world.actions import split_command


def code_of(agent: str, text: str, names: Sequence[str], commands: Sequence[str], verbs: Mapping[str, str]) -> int:
    """Return the code that a text stands for, or raise `ActionError`.

    The text may be an action's name, the command that a code stands for now, or the argument alone if only one command
    takes it, as `north` or `n` for `move north`. `verbs` has the verb of each alias.
    """
    word, said = split_command(" ".join(text.casefold().split()))
    for line in (f"{word} {said}".strip(), f"{verbs.get(word, word)} {SHORT_WAYS.get(said, said)}".strip()):
        for spellings in (names, commands):
            if line and line in (folded := [each.casefold() for each in spellings]):
                return folded.index(line)
    argument = SHORT_WAYS.get(word, word)
    takers = {
        code for each in (names, commands) for code, line in enumerate(each) if split_command(line)[1] == argument
    }
    if word and not said and len(takers) == 1:
        return takers.pop()
    hint = suggestion(text, filter(None, [*names, *commands]))
    raise ActionError(f"{agent} has no action {text[:60]!r}. {hint}".strip())
