"""A visitor's own screen, aliases and account."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from emurail.laws.text import table
from emurail.server.accounts import passwords
from emurail.server.accounts.store import Account, Role
from emurail.server.client import NARROWEST, WIDEST
from emurail.server.commands.definition import CommandGroup, whole_number
from emurail.world.actions import Refusal, split_command

if TYPE_CHECKING:
    from emurail.server.session import Session

MOST_ALIASES, LONGEST_ALIAS = 50, 200

SCREEN = CommandGroup(
    "screen", "Any command can be cut short, as long as no other starts the same way. An account keeps these settings."
)
ACCOUNT = CommandGroup("account", "With an account, you find your place and your things again whenever you come back.")


async def _keep(session: "Session", answer: str) -> str:
    if session.visit.account:
        preferences = asdict(session.client.preferences)
        await session.gate.in_worker(lambda: session.gate.accounts.set_preferences(session.visit.name, preferences))
    return answer


def _switched(said: str, now: bool) -> bool:
    settings = {"on": True, "off": False, "": not now}
    if said.casefold() not in settings:
        raise Refusal("Say on or off.")
    return settings[said.casefold()]


@SCREEN.command("colour on|off", "color")
async def colour(session: "Session", said: str) -> str:
    """Draw maps in colour, or not."""
    is_on = session.client.preferences.colour = _switched(said, session.client.screen.colour)
    return await _keep(session, f"Colour is {'on' if is_on else 'off'}.")


@SCREEN.command("ascii on|off")
async def plain_characters(session: "Session", said: str) -> str:
    """Show maps and text in plain characters, or not."""
    is_on = session.client.preferences.ascii = _switched(said, session.client.screen.ascii)
    return await _keep(session, f"Maps are drawn in {'ASCII' if is_on else 'Unicode'}.")


@SCREEN.command("reader on|off", "screenreader")
async def reader(session: "Session", said: str) -> str:
    """For a screen reader: maps in words, tables without gaps, and no colour or cursor codes."""
    is_on = session.client.preferences.reader = _switched(said, session.client.preferences.reader)
    return await _keep(session, f"Screen reader mode is {'on' if is_on else 'off'}.")


@SCREEN.command("width COLUMNS|auto")
async def width(session: "Session", said: str) -> str:
    """Wrap text at a width of your own, or at that of the window."""
    if said:
        columns = None if said.casefold() == "auto" else whole_number(said, NARROWEST, WIDEST, "auto, or the columns")
        session.client.preferences.width = columns
    return await _keep(session, f"The width is {session.client.screen.columns}.")


@SCREEN.command("alias [WORD COMMAND]")
async def alias(session: "Session", said: str) -> str:
    """Let a word stand for the start of a command, as in: alias ap approach. Alone, it lists yours."""
    aliases, (word, command) = session.client.preferences.aliases, split_command(said.replace(" = ", " ", 1))
    if not command:
        rows = [[each, meaning] for each, meaning in sorted(aliases.items()) if word in ("", each)]
        return "\n".join(table(rows)) or f"You have no alias{f' {word}' if word else 'es'}."
    if word in ("alias", "unalias", "help", "quit"):
        raise Refusal(f"{word} cannot be an alias.")
    if len(said) > LONGEST_ALIAS or len({*aliases, word}) > MOST_ALIASES:
        raise Refusal(f"You can have {MOST_ALIASES} aliases, of up to {LONGEST_ALIAS} characters.")
    aliases[word] = command
    return await _keep(session, f"{word} now stands for: {command}")


@SCREEN.command("unalias WORD")
async def unalias(session: "Session", said: str) -> str:
    """Remove an alias."""
    if session.client.preferences.aliases.pop(said.casefold(), None) is None:
        raise Refusal("You have no such alias. Type alias for a list.")
    return await _keep(session, f"{said} is no alias any more.")


def _refuse_in_the_open(said: str, verb: str) -> None:
    if said:
        raise Refusal(f"Type {verb} alone. You will be asked for the password, which is then not shown.")


async def _new_hash(session: "Session") -> str:
    password = await session.client.ask_secret("New password: ")
    passwords.check_password(password)
    if password != await session.client.ask_secret("Once more: "):
        raise Refusal("The two differ. Nothing has changed.")
    return await session.gate.in_worker(lambda: passwords.hashed(password))


@ACCOUNT.command("register", grave=True)
async def register(session: "Session", said: str) -> str:
    """Make an account of your guest's name."""
    visit, gate = session.visit, session.gate
    _refuse_in_the_open(said, "register")
    if visit.account:
        raise Refusal("You have an account. Type password to change its password.")
    gate.count_guess("", session.client.address)  # So that no address makes accounts without end.
    account = Account(visit.name, Role.VISITOR, await _new_hash(session), asdict(session.client.preferences))
    await gate.in_worker(lambda: gate.accounts.add(account))
    visit.account = account
    session.host.register(visit)
    session.host.log(f"{visit.name} has registered.")
    return f"The name {visit.name} is yours now."


@ACCOUNT.command("password", grave=True)
async def change_password(session: "Session", said: str) -> str:
    """Change your password."""
    visit, gate = session.visit, session.gate
    _refuse_in_the_open(said, "password")
    if not visit.account:
        raise Refusal("You are a guest. Type register to make an account.")
    await gate.verify(visit.name, await session.client.ask_secret("Present password: "), session.client.address)
    hashed = await _new_hash(session)
    if gate.is_revoked(visit.account):
        raise Refusal("Your account has been changed meanwhile. Sign in again.")
    visit.is_changing_password = True
    try:
        await gate.in_worker(lambda: gate.accounts.set_hash(visit.name, hashed))
        visit.account = visit.account._replace(hash=hashed)
    finally:
        visit.is_changing_password = False
    return "Your password is changed."


@ACCOUNT.command("quit", "logout", grave=True)
def leave(session: "Session", said: str) -> str:
    """Disconnect. A guest's things stay behind."""
    session.has_quit = True
    return ""
