"""`emurail accounts`. It works while the server runs."""

import os
import stat
import sys
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emurail.cli.console import show, tell
from emurail.cli.options import USUAL_STATE, State
from emurail.errors import EmurailError

if TYPE_CHECKING:
    from emurail.server.accounts.store import Accounts

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Make and change a server's accounts.")

Name = Annotated[str, typer.Argument(metavar="NAME")]
MadeUp = Annotated[bool, typer.Option("--generate", help="Make a password up and print it.")]


def _accounts(state: Path) -> "Accounts":
    from emurail.server.accounts.store import Accounts
    from emurail.server.storage.state_folder import StateFolder

    return Accounts(StateFolder(state).path)


def _new_hash(made_up: bool) -> str:
    """Generate or read a password, and hash it. It is never a flag, which others on the machine could see."""
    from emurail.server.accounts import passwords

    if made_up:
        show(password := passwords.made_up())
    elif not sys.stdin.isatty():
        password = sys.stdin.readline()
    elif (password := getpass("Password: ")) != getpass("Once more: "):
        raise EmurailError("The two differ. Nothing has changed.")
    return passwords.hashed(password)


def _is_appending() -> bool:
    """Whether standard output is a file that has something in it already."""
    status = os.fstat(sys.stdout.fileno())
    return stat.S_ISREG(status.st_mode) and status.st_size > 0


@app.command()
def add(
    name: Name,
    role: Annotated[str, typer.Option(metavar="R", help="visitor, builder or operator.")] = "visitor",
    generate: MadeUp = False,
    state: State = USUAL_STATE,
) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    from emurail.server.accounts.store import Account, checked_name, role_called

    accounts, name, wanted = _accounts(state), checked_name(name), role_called(role)
    if known := accounts.get(name):
        raise EmurailError(f"{known.name} has an account already. emurail accounts password or role changes it.")
    accounts.add(Account(name, wanted, _new_hash(generate)))
    tell(f"Made the {wanted} {name}, for the server whose state is in {state}.")


@app.command("import")
def import_roster(file: Annotated[Path, typer.Argument(metavar="FILE")], state: State = USUAL_STATE) -> None:
    """Make accounts from a CSV with the columns name, password and role. Passwords that it makes up are printed."""
    from emurail.control.csv_files import csv_of
    from emurail.laws.text import counted, some
    from emurail.server.accounts import class_list
    from emurail.server.accounts.store import Role

    added, made_up, known = class_list.enrol(_accounts(state), class_list.read_roster(file, Role.OPERATOR))
    if made_up:
        data = csv_of([{"name": name, "password": password} for name, password in made_up.items()])
        # After `>> passwords.csv`, a second byte-order mark and heading would stand in the middle of the table.
        sys.stdout.buffer.write(data.partition(b"\n")[2] if _is_appending() else data)
    tell(f"Made {counted(len(added), 'account')} in {state}." + (f" Known already: {some(known)}." if known else ""))


@app.command("list")
def list_accounts(state: State = USUAL_STATE) -> None:
    """List the accounts and the bans."""
    from emurail.laws.text import table

    accounts = _accounts(state)
    lines = table([[each.name, str(each.role)] for each in accounts.all()]) or [f"{state} has no accounts."]
    show("\n".join([*lines, *(f"Banned: {name}  {reason}".strip() for name, reason in accounts.bans().items())]))


@app.command("password")
def set_password(name: Name, generate: MadeUp = False, state: State = USUAL_STATE) -> None:
    """Give an account a new password."""
    accounts = _accounts(state)
    accounts.set_hash(name := accounts.find(name).name, _new_hash(generate))
    tell(f"The password of {name} is changed.")


@app.command("role")
def set_role(name: Name, role: Annotated[str, typer.Argument(metavar="ROLE")], state: State = USUAL_STATE) -> None:
    """Make an account a visitor, a builder or an operator."""
    from emurail.server.accounts.store import role_called

    accounts = _accounts(state)
    accounts.set_role(name := accounts.find(name).name, wanted := role_called(role))
    tell(f"The role of {name} is now {wanted}.")


@app.command()
def remove(name: Name, state: State = USUAL_STATE) -> None:
    """Remove an account. Its results stay."""
    accounts = _accounts(state)
    accounts.remove(name := accounts.find(name).name)
    tell(f"Removed {name}.")


@app.command()
def unban(name: Name, state: State = USUAL_STATE) -> None:
    """Lift the ban on a name or an address."""
    _accounts(state).unban(name)
    tell(f"{name} may come back.")
