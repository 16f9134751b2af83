"""Tables of what controllers have learnt, for `emurail learnt` and the server's command."""

import json
from typing import Any, NamedTuple

from emurail.control.controller import BaseController
from emurail.control.controller_bindings import ControllerKey
from emurail.control.persistence.learned_state import UNSAVABLE, LearnedState, controller_title, split_state
from emurail.errors import ControllerError
from emurail.failures import describe_failure
from emurail.laws.text import counted, in_words, table
from emurail.world.perception import printable

USUAL_ROWS = 20
WIDE = 40  # A column of more characters goes last, so that it pushes no other off the screen.


class Description(NamedTuple):
    """One controller's learning, as the rows of a table."""

    key: ControllerKey
    rows: list[dict[str, Any]] | None  # None if the controller has no way to tell.


def described(learned: LearnedState, kind: type[BaseController]) -> Description:
    """Ask a controller class to describe a learned state. Raise `ControllerError` if that fails."""
    cannot = f"{controller_title(learned.key)} cannot describe what was learnt"
    try:
        given = kind.describe_learning(learned.contents())
        rows = None if given is None else [dict(row) for row in given]
    except Exception as error:
        raise ControllerError(f"{cannot}: {describe_failure(error)}") from error
    try:
        return Description(learned.key, json.loads(split_state({"rows": rows})[0])["rows"])
    except UNSAVABLE as error:
        raise ControllerError(f"{cannot}: {error}") from error


def as_text(description: Description, most: int | None) -> str:
    """Format a description as a heading and a table of at most `most` rows."""
    key, rows = description
    element = key.label or key.id  # A policy from a training has none.
    who = printable(f"{element}, under {key.controller}" if element else key.controller)
    if rows is None:
        return f"{who}: it has no describe_learning method, so what it has learnt cannot be listed."
    if not rows:
        return f"{who}: nothing has been learnt yet."
    shown = rows[:most]
    headings = list(dict.fromkeys(heading for row in shown for heading in row))
    headings.sort(key=lambda heading: any(len(_cell(row.get(heading, ""))) > WIDE for row in shown))
    cells = [headings, *([_cell(row.get(heading, "")) for heading in headings] for row in shown)]
    extent = counted(len(rows), "row")
    if len(shown) < len(rows):
        extent = f"the first {len(shown):,} of {extent}"
    return "\n".join([f"{who}: {extent}.", *table([[printable(cell) for cell in row] for row in cells])])


def _cell(value: object) -> str:
    return f"{value:.{6 if abs(value) >= 1000 else 4}g}" if isinstance(value, float) else in_words(value)
