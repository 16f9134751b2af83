"""`emurail results`. It works while the server runs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from emurail.cli.console import tell
from emurail.cli.options import USUAL_STATE, State
from emurail.errors import EmurailError

Out = Annotated[Path | None, typer.Option(metavar="FILE", help="In place of standard output.")]


def results(state: State = USUAL_STATE, out: Out = None) -> None:
    """Write what each driver on a server has done, as CSV."""
    from emurail.control.csv_files import csv_of, starts_with_columns
    from emurail.control.persistence.replay import uncontrolled
    from emurail.language.atomic_writes import write_file
    from emurail.language.blueprint import Blueprint
    from emurail.server.accounts.store import Accounts
    from emurail.server.results_table import result_rows
    from emurail.server.storage.recovery import recover
    from emurail.server.storage.state_folder import StateFolder

    folder = StateFolder(state)
    if not folder.saves():
        raise EmurailError(f"{state} holds no saves of a server. Give its state folder with --state.")
    save, later = recover(folder, uncontrolled, tell)
    data = csv_of(result_rows((later or uncontrolled(Blueprint.read(save))).results, Accounts(state)))
    if out is None:
        sys.stdout.buffer.write(data)
    elif out.is_file() and out.stat().st_size and not starts_with_columns(out, "name", "account"):
        raise EmurailError(f"{out} exists, and is no table of results. Choose another file.")
    else:
        write_file(out, data)
