"""The errors that bad input raises. Their messages are written for the person who gave the input."""

import difflib
from collections.abc import Iterable


class EmurailError(Exception):
    """The base class of every error that emurail raises for bad input.

    It covers faulty world files, settings, arguments and commands. `str(error)` is a message for the person who gave
    the input, often with a suggestion, so a program can print it without a traceback.
    """


class EmurailWarning(UserWarning):
    """A warning that something a user gave has been left out."""


class ControllerError(EmurailError):
    """A controller could not be found, set up or run.

    For example, its name or a parameter is unknown, it raised an exception, it gave a command that does not exist, or
    its learned state could not be saved or loaded. An exception that the controller raised is described in the message,
    with its file and line.
    """


def closest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """Return the known word that `word` is most likely a typo of, ignoring case, or None if none is close.

    `likeness` is the least similarity that counts as close, from 0 to 1.
    """
    spellings = {option.casefold(): option for option in known}
    matches = difflib.get_close_matches(word.casefold()[:100], spellings, n=1, cutoff=likeness)
    return spellings[matches[0]] if matches else None


def suggestion(word: str, known: Iterable[str], most: int = 12) -> str:
    """Return a sentence to append to an error about an unknown word.

    It offers the closest known word. Failing that, it lists the known words if there are at most `most`, and otherwise
    it is empty.
    """
    options = list(dict.fromkeys(known))
    if match := closest(word, options):
        return f"Did you mean {match}?"
    return f"Choose from: {', '.join(options)}." if 0 < len(options) <= most else ""
