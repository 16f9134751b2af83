"""The arguments that several commands share."""

import math
from pathlib import Path
from typing import Annotated

import typer

from emurail.server.settings import DEFAULT_WORLD

World = Annotated[
    str,
    typer.Argument(
        metavar="WORLD", help="A world's file or folder, a save, a Flatland file, or the name of a bundled world."
    ),
]
Controllers = Annotated[
    list[str] | None,
    typer.Option(
        "--controller",
        metavar="[ELEMENT=]C",
        help="Replace the world's controllers, or one element's, with a registered name or FILE.py:Class. May repeat.",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Replace a value in the files, such as limit=200, breakdowns.rate=1/100 or down.speed=1/2. May repeat.",
    ),
]
Parameters = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        metavar="[ELEMENT.]NAME=VALUE",
        help="Give a parameter to each controller that takes it, or to one element's, such as rate=0.1. May repeat.",
    ),
]
Learnt = Annotated[
    Path | None,
    typer.Option("--load-learning", metavar="PATH", help="Start learners from what an export or a save holds."),
]
Frozen = Annotated[
    bool | None,
    typer.Option("--freeze/--no-freeze", help="Have learners neither learn nor explore. Default: as in the save."),
]
Seed = Annotated[int | None, typer.Option(metavar="N", min=0, max=2**62, help="In place of the world's SEED.")]
View = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Which of the world's maps to draw, such as rooms. Default: the first."),
]
WebPort = Annotated[
    int | None,
    typer.Option(metavar="P", min=0, max=65535, help="The page's port. Default: 4080, or else any free one."),
]
Watch = Annotated[bool, typer.Option("--watch", help="Show it as it runs, in a page whose address is printed.")]
State = Annotated[
    Path, typer.Option(metavar="DIR", help="The server's state folder: saves/ and its world, unless it has --state.")
]
NewFolder = Annotated[Path, typer.Option(metavar="DIR", help="A folder that is empty or not there yet.")]
USUAL_STATE = Path("saves", DEFAULT_WORLD)
PACE = 0.2


def seconds(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter(f"{value} is not a number of seconds")
    return value


Pace = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS", min=0.001, max=60, callback=seconds, help=f"A watched tick's length. Default: {PACE}."
    ),
]


def refuse(reason: str, **given: object) -> None:
    """Raise a usage error that names the first of these flags that was given, if any was."""
    for name, value in given.items():
        if value:
            raise typer.BadParameter(f"--{name.replace('_', '-').rstrip('-')} {reason}")


def only_with(flag: str, is_given: object, **options: object) -> None:
    """Raise a usage error if any of these options was given without `flag`."""
    if not is_given:
        refuse(f"needs {flag}", **{name: value is not None for name, value in options.items()})


def settings_of(flags: list[str] | None, option: str = "--set") -> dict[str, str]:
    """Parse repeated KEY=VALUE flags into a dict."""
    settings = {}
    for flag in flags or ():
        key, _, value = flag.partition("=")
        if not (key.strip() and value.strip()):
            raise typer.BadParameter(f"{flag!r} is not KEY=VALUE", param_hint=option)
        settings[key] = value
    return settings


def choices_of(flags: list[str] | None) -> dict[str, str]:
    """Parse the --controller flags into a dict of controllers by element."""
    from emurail.control.controller_assignment import EVERY

    choices: dict[str, str] = {}
    for flag in flags or ():
        element, equals, choice = flag.partition("=")
        if not equals or "/" in element:  # A path may hold an equals sign.
            element, choice = EVERY, flag
        element, choice = element.strip().casefold(), choice.strip()
        if not (element and choice):
            raise typer.BadParameter(f"{flag!r} is neither C nor ELEMENT=C", param_hint="--controller")
        if choices.setdefault(element, choice) != choice:
            whom = "every element" if element == EVERY else element
            message = f"both {choices[element]} and {choice} are given for {whom}. ELEMENT=C names one element."
            raise typer.BadParameter(message, param_hint="--controller")
    return choices
