"""One-line descriptions of exceptions that come from plug-ins or from the operating system."""

import importlib
import os
import traceback
from importlib.resources import files
from pathlib import Path

from emurail.errors import EmurailError


def describe_failure(error: BaseException) -> str:
    """Describe an exception in one line, with the file and line of the plug-in's own code that led to it."""
    loaders = {Path(__file__).parent, Path(importlib.__file__).parent}
    if isinstance(error, EmurailError):  # A bundled controller refuses the user's input, and its own line is no help.
        loaders.add(Path(str(files("emurail.controllers"))))
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        frame for frame in frames if loaders.isdisjoint(Path(frame.filename).parents) and frame.filename[0] != "<"
    ]
    own = [frame for frame in theirs if frame.filename == theirs[0].filename]
    kind = "" if isinstance(error, EmurailError) else f"{type(error).__name__}: "
    return f"{kind}{error}" + (f" ({own[-1].filename}:{own[-1].lineno})" if own else "")


def why_not_listening(error: OSError | UnicodeError) -> str:
    """Explain why a socket could not be bound. A failed host name lookup has a negative `errno`, or none."""
    number = getattr(error, "errno", None) or 0
    return os.strerror(number) if number > 0 else "That is no address of this machine"
