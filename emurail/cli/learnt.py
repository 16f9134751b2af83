"""`emurail learnt`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli.console import show
from emurail.errors import ControllerError, EmurailError


def learnt(
    path: Annotated[Path, typer.Argument(metavar="SAVE|FILE", help="A save, or what --export-learning wrote.")],
    top: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="List N rows for each learner, or 0 for all. Without --json, 20."),
    ] = None,
    own: Annotated[
        list[str] | None,
        typer.Option("--controller", metavar="FILE.py:Class", help="A learner that is not registered. May repeat."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rows as JSON, and nothing else.")] = False,
) -> None:
    """List what controllers have learnt."""
    from emurail.control import controller_registry
    from emurail.control.learning_report import USUAL_ROWS, as_text, described
    from emurail.control.persistence.learned_state import read_learned_states

    with redirect_stdout(sys.stderr):  # Whatever their files print must not get into the JSON.
        given = {plugin.name: plugin for plugin in map(controller_registry.find, own or ()) if plugin}
    descriptions = []
    for learned in read_learned_states(path):
        name = learned.key.controller
        # Only the user may name a file of code to load.
        plugin = given.get(name) or (
            controller_registry.find(name) if name in controller_registry.registered() else None
        )
        if plugin is None:
            hint = f"Add --controller {name}, with the path to that file" if ":" in name else "Install its package"
            raise ControllerError(f"{path} holds what {name} learnt, and that controller is not registered. {hint}.")
        with redirect_stdout(sys.stderr):
            descriptions.append(described(learned, plugin.kind))
    if not descriptions:
        raise EmurailError(f"{path}: nothing learnt is saved here")
    most = (USUAL_ROWS if top is None and not as_json else top) or None
    if as_json:
        learners = [
            {"element": key.label or str(key.id), "controller": key.controller, "rows": rows and rows[:most]}
            for key, rows in descriptions
        ]
        print(json.dumps({"learners": learners}, indent=1))
    else:
        show("\n\n".join(as_text(description, most) for description in descriptions))
