"""What a controller has learnt, in a form for people."""

import json
from typing import Any, NamedTuple

from emurail.control.bindings import ControllerKey
from emurail.control.controller import BaseController
from emurail.control.persistence.learned_state import UNSAVABLE, LearnedState, split_state, whose
from emurail.errors import ControllerError
from emurail.failures import describe_failure
from emurail.laws.text import counted, in_words, table
from emurail.world.perception import printable

USUAL_ROWS = 20
WIDE = 40  # A column of more characters goes last, so that it pushes no other off the screen.


class Description(NamedTuple):
    post: ControllerKey
    rows: list[dict[str, Any]] | None  # None if the controller has no way to tell.


def described(lesson: LearnedState, kind: type[BaseController]) -> Description:
    cannot = f"{whose(lesson.post)} cannot describe what was learnt"
    try:
        given = kind.describe_learning(lesson.contents())
        rows = None if given is None else [dict(row) for row in given]
    except Exception as error:
        raise ControllerError(f"{cannot}: {describe_failure(error)}") from error
    try:
        return Description(lesson.post, json.loads(split_state({"rows": rows})[0])["rows"])
    except UNSAVABLE as error:
        raise ControllerError(f"{cannot}: {error}") from error


def as_text(description: Description, most: int | None) -> str:
    post, rows = description
    element = post.label or post.id  # A policy from a training has none.
    who = printable(f"{element}, under {post.controller}" if element else post.controller)
    if rows is None:
        return f"{who}: it has no describe_learning method, so what it has learnt cannot be listed."
    if not rows:
        return f"{who}: nothing has been learnt yet."
    shown = rows[:most]
    headings = list(dict.fromkeys(heading for row in shown for heading in row))
    headings.sort(key=lambda heading: any(len(_cell(row.get(heading, ""))) > WIDE for row in shown))
    cells = [headings, *([_cell(row.get(heading, "")) for heading in headings] for row in shown)]
    extent = f"the first {len(shown):,} of " * (len(shown) < len(rows)) + counted(len(rows), "row")
    return "\n".join([f"{who}: {extent}.", *table([[printable(cell) for cell in row] for row in cells])])


def _cell(value: object) -> str:
    return f"{value:.{6 if abs(value) >= 1000 else 4}g}" if isinstance(value, float) else in_words(value)
