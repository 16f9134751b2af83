"""Operators' commands for managing people: their connections, accounts and results."""

import sys
from ipaddress import ip_address
from pathlib import Path

from emurail.control.csv_files import csv_of
from emurail.language.atomic_writes import write_file
from emurail.laws.name_matching import best_matches, name_key, splits, unquoted
from emurail.laws.text import counted, figure, some, table
from emurail.server.accounts import class_list, passwords
from emurail.server.accounts.authenticator import ban_notice
from emurail.server.accounts.store import Account, Role, checked_name, role_called
from emurail.server.commands.definition import CommandContext, CommandGroup, leading_name, visit_named
from emurail.server.connected_visitors import LeaveReason, Visit
from emurail.server.results_table import result_rows
from emurail.world.actions import Refusal
from emurail.world.parts import Part

RESULTS_FILE = "results.csv"

PEOPLE = CommandGroup("people", "Operators are made, changed and removed only from the command line.", Role.OPERATOR)


@PEOPLE.command("broadcast WORDS", "wall", "announce", urgent=True)
def broadcast(context: CommandContext, said: str) -> str:
    """Tell everyone who is connected."""
    if not said:
        raise Refusal("Broadcast what?")
    text = f"[Announcement from {context.visit.name}] {said}"
    context.tick_loop.served.tell_all(text, but=context.visit)
    return text


@PEOPLE.command("release NAME")
async def release(context: CommandContext, said: str) -> str:
    """Take a train or a seat away from someone, even if they have been cut off."""
    served = context.tick_loop.served
    if name := await _release_absent(context, unquoted(said)):
        return f"{name} is released."
    visit, _ = visit_named(context, said)
    if not visit.held_elements:
        raise Refusal(f"{visit.name} holds no train or seat.")
    await context.tick_loop.between_ticks(lambda: served.release(visit, f"by order of {context.visit.name}"))
    return f"{visit.name} is released."


async def _release_absent(context: CommandContext, name: str) -> str | None:
    """Release what is kept for someone who has been cut off. Returns their name, or None if nothing is kept."""
    visits, key = context.tick_loop.served.visits, name_key(name)
    if key in visits.present or (place := visits.kept.places.get(key)) is None:
        return None
    await context.tick_loop.between_ticks(
        lambda: visits.hand_back(key, f"by order of {context.visit.name}", may_reclaim=False)
    )
    return place.person.title


def _disconnect(context: CommandContext, visit: Visit, words: str, reason: str) -> None:
    context.tick_loop.dismiss(visit, LeaveReason.ON_PURPOSE)
    visit.client.close(f"{words}: {reason}" if reason else f"{words}.")


@PEOPLE.command("kick NAME [REASON]", "boot", full_name=True, urgent=True)
def kick(context: CommandContext, said: str) -> str:
    """Disconnect someone. They can come back."""
    visit, reason = visit_named(context, said, exactly=True)
    if visit is context.visit:
        raise Refusal("To go yourself, type quit.")
    _disconnect(context, visit, f"You are disconnected by {context.visit.name}", reason)
    return f"{visit.name} is disconnected."


def _unknown_to_ban(said: str, known: list[str]) -> tuple[str, str]:
    """Split a line into an address, or a name that nobody has, and a reason.

    Raises `Refusal` if the name is part of a known one, unless it is in quotes.
    """
    first, reason = splits(said)[0]
    name = unquoted(first)
    try:
        return str(ip_address(name)), reason
    except ValueError:
        people = [Part(sys.maxsize, name=each) for each in dict.fromkeys(known)]
        if name == first and (meant := best_matches(name, people)):
            whole = some([each.name for each in meant], last="or")
            raise Refusal(
                f"No ban is made. Give the whole name of whom you mean: {whole}. "
                f'To ban the name {name[:60]} itself, type ban "{name[:60]}".'
            ) from None
    return name, reason


@PEOPLE.command("ban [NAME|ADDRESS] [REASON]", full_name=True, urgent=True)
async def ban(context: CommandContext, said: str) -> str:
    """Disconnect a name or an address, and keep it out. Alone, it lists the bans."""
    auth, present = context.auth, [*context.tick_loop.served.visits.present.values()]
    if not said:
        return "\n".join(table([list(each) for each in auth.accounts.bans().items()])) or "Nobody is banned."
    absent = [place.person.title for place in context.tick_loop.served.visits.kept.places.values()]
    names = [*(each.name for each in present), *absent, *(each.name for each in auth.accounts.all())]
    name, reason = leading_name(said, {name_key(each): each for each in reversed(names)})
    if name is None:
        name, reason = _unknown_to_ban(said, names)
    banned = [visit for visit in present if name in (visit.name, visit.client.address)]
    account = auth.accounts.get(name)
    if (account and account.role is Role.OPERATOR) or any(visit.role is Role.OPERATOR for visit in banned):
        raise Refusal("That would ban an operator.")
    await auth.in_worker(lambda: auth.accounts.ban(name[:60], reason))
    for visit in banned:
        _disconnect(context, visit, "You are banned from this server", reason)
    context.tick_loop.served.visits.tokens.revoke(name_key(name))
    for disconnect_address in auth.on_ban:
        disconnect_address(name, ban_notice(reason))
    if await _release_absent(context, name) or banned or account:
        return f"{name[:60]} is banned."
    return f"{name[:60]} is banned. Nobody is connected or has an account as that."


@PEOPLE.command("unban NAME|ADDRESS")
async def unban(context: CommandContext, said: str) -> str:
    """Lift a ban."""
    name = said if name_key(said) in map(name_key, context.auth.accounts.bans()) else unquoted(said)
    await context.auth.in_worker(lambda: context.auth.accounts.unban(name))
    return f"{name} may come back."


@PEOPLE.command("accounts", logged=False)
def accounts(context: CommandContext, said: str) -> str:
    """List the accounts."""
    return "\n".join(table([["Name", "Role"], *([each.name, str(each.role)] for each in context.auth.accounts.all())]))


@PEOPLE.command("enrol NAME|FILE.csv", "enroll")
async def enrol(context: CommandContext, said: str) -> str:
    """Make an account, or one for each row of a class list that lies in the state folder. It shows new passwords."""
    auth, folder = context.auth, context.tick_loop.persistence.state.path
    if not said.casefold().endswith(".csv"):
        pupils = [class_list.Pupil(checked_name(unquoted(said)), Role.VISITOR, "")]
    elif Path(said).name == said and len(said) < 100:
        pupils = await auth.in_worker(lambda: class_list.read_roster(folder / said, Role.BUILDER))
    else:
        raise Refusal(f"Give only the name of a file that lies in {folder}.")
    added, made_up, known = await auth.in_worker(lambda: class_list.enrol(auth.accounts, pupils))
    lines = table([["Name", "Password"], *map(list, made_up.items())]) if made_up else []
    lines.append(f"{counted(len(added), 'account')} made." + (f" Known already: {some(known)}." if known else ""))
    return "\n".join(lines)


def _non_operator_account(context: CommandContext, name: str) -> Account:
    account = context.auth.accounts.get(name) or context.auth.accounts.find(unquoted(name))
    if account.role is Role.OPERATOR:
        raise Refusal(PEOPLE.text)
    return account


@PEOPLE.command("role NAME visitor|builder")
async def role(context: CommandContext, said: str) -> str:
    """Change an account's role."""
    name, _, word = said.rpartition(" ")
    if not name:
        raise Refusal("Give a name and a role, as in: role Ada builder")
    account, new = _non_operator_account(context, name), role_called(word)
    if new is Role.OPERATOR:
        raise Refusal(PEOPLE.text)
    await context.auth.in_worker(lambda: context.auth.accounts.set_role(account.name, new))
    for visit in context.tick_loop.served.visits.present.values():
        if visit.account and visit.name == account.name:
            visit.account = visit.account._replace(role=new)
            visit.tell(f"You are a {new} now. Type help for what you can do.")
    return f"{account.name} is a {new} now."


@PEOPLE.command("newpassword NAME", full_name=True, logged=False)
async def new_password(context: CommandContext, said: str) -> str:
    """Make up a new password for someone who has lost theirs."""
    account, password, auth = _non_operator_account(context, said), passwords.made_up(), context.auth
    await auth.in_worker(lambda: auth.accounts.set_hash(account.name, passwords.hashed(password)))
    auth.clear_guesses(account.name)
    if (visit := context.tick_loop.served.visits.present.get(name_key(account.name))) and visit.account:
        _disconnect(context, visit, "Your account has a new password", "")
    context.tick_loop.log(f"{context.visit.name}: newpassword {account.name}")
    return f"The password of {account.name} is now: {password}"


@PEOPLE.command("results [export]", logged=False)
async def results(context: CommandContext, said: str) -> str:
    """Show what each driver has done, or write that to results.csv in the state folder."""
    if said.casefold() not in ("", "export"):
        raise Refusal("Type results, or results export.")
    rows = result_rows(context.tick_loop.simulation.results, context.auth.accounts)
    if said:
        path = context.tick_loop.persistence.state.path / RESULTS_FILE
        await context.auth.in_worker(lambda: write_file(path, csv_of(rows)))
        return f"Wrote {counted(len(rows), 'row')} to {path}."
    columns = [column for column in rows[0] if column != "account" and any(row[column] for row in rows)]
    members = {name_key(row["name"]) for row in rows if row["account"] == "yes"}
    for row in rows:
        if row["account"] == "no" and name_key(row["name"]) in members:
            row["name"] += " (guest)"
    cells = [[row["name"], *(figure(row[column]) for column in columns[1:])] for row in rows]
    return "\n".join(table([columns, *cells]))
