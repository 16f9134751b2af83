"""Commands for a visitor's own display settings, aliases and account."""

from dataclasses import asdict

from emurail.laws.text import table
from emurail.server.accounts import passwords
from emurail.server.accounts.store import Account, Role
from emurail.server.commands.definition import CommandContext, CommandGroup, whole_number
from emurail.server.connection_interface import NARROWEST, WIDEST
from emurail.world.actions import Refusal, split_command

MOST_ALIASES, LONGEST_ALIAS = 50, 200

SCREEN = CommandGroup(
    "screen", "Any command can be cut short, as long as no other starts the same way. An account keeps these settings."
)
ACCOUNT = CommandGroup("account", "With an account, you find your place and your things again whenever you come back.")


async def _save_preferences(context: CommandContext, answer: str) -> str:
    """Store the visitor's preferences if they have an account, and return `answer`."""
    if context.visit.account:
        preferences = asdict(context.client.preferences)
        await context.auth.in_worker(lambda: context.auth.accounts.set_preferences(context.visit.name, preferences))
    return answer


def _switched(said: str, now: bool) -> bool:
    """Parse "on" or "off". An empty string toggles the current value."""
    settings = {"on": True, "off": False, "": not now}
    if said.casefold() not in settings:
        raise Refusal("Say on or off.")
    return settings[said.casefold()]


@SCREEN.command("colour on|off", "color")
async def colour(context: CommandContext, said: str) -> str:
    """Draw maps in colour, or not."""
    is_on = context.client.preferences.colour = _switched(said, context.client.screen.colour)
    return await _save_preferences(context, f"Colour is {'on' if is_on else 'off'}.")


@SCREEN.command("ascii on|off")
async def plain_characters(context: CommandContext, said: str) -> str:
    """Show maps and text in plain characters, or not."""
    is_on = context.client.preferences.ascii = _switched(said, context.client.screen.ascii)
    return await _save_preferences(context, f"Maps are drawn in {'ASCII' if is_on else 'Unicode'}.")


@SCREEN.command("reader on|off", "screenreader")
async def reader(context: CommandContext, said: str) -> str:
    """For a screen reader: maps in words, tables without gaps, and no colour or cursor codes."""
    is_on = context.client.preferences.reader = _switched(said, context.client.preferences.reader)
    return await _save_preferences(context, f"Screen reader mode is {'on' if is_on else 'off'}.")


@SCREEN.command("width COLUMNS|auto")
async def width(context: CommandContext, said: str) -> str:
    """Wrap text at a width of your own, or at that of the window."""
    if said:
        columns = None if said.casefold() == "auto" else whole_number(said, NARROWEST, WIDEST, "auto, or the columns")
        context.client.preferences.width = columns
    return await _save_preferences(context, f"The width is {context.client.screen.columns}.")


@SCREEN.command("alias [WORD COMMAND]")
async def alias(context: CommandContext, said: str) -> str:
    """Let a word stand for the start of a command, as in: alias ap approach. Alone, it lists yours."""
    aliases, (word, command) = context.client.preferences.aliases, split_command(said.replace(" = ", " ", 1))
    if not command:
        rows = [[each, meaning] for each, meaning in sorted(aliases.items()) if word in ("", each)]
        return "\n".join(table(rows)) or f"You have no alias{f' {word}' if word else 'es'}."
    if word in ("alias", "unalias", "help", "quit"):
        raise Refusal(f"{word} cannot be an alias.")
    if len(said) > LONGEST_ALIAS or len({*aliases, word}) > MOST_ALIASES:
        raise Refusal(f"You can have {MOST_ALIASES} aliases, of up to {LONGEST_ALIAS} characters.")
    aliases[word] = command
    return await _save_preferences(context, f"{word} now stands for: {command}")


@SCREEN.command("unalias WORD")
async def unalias(context: CommandContext, said: str) -> str:
    """Remove an alias."""
    if context.client.preferences.aliases.pop(said.casefold(), None) is None:
        raise Refusal("You have no such alias. Type alias for a list.")
    return await _save_preferences(context, f"{said} is no alias any more.")


def _refuse_visible_password(said: str, verb: str) -> None:
    if said:
        raise Refusal(f"Type {verb} alone. You will be asked for the password, which is then not shown.")


async def _new_hash(context: CommandContext) -> str:
    password = await context.client.ask_secret("New password: ")
    passwords.check_password(password)
    if password != await context.client.ask_secret("Once more: "):
        raise Refusal("The two differ. Nothing has changed.")
    return await context.auth.in_worker(lambda: passwords.hashed(password))


@ACCOUNT.command("register", full_name=True)
async def register(context: CommandContext, said: str) -> str:
    """Make an account of your guest's name."""
    visit, auth = context.visit, context.auth
    _refuse_visible_password(said, "register")
    if visit.account:
        raise Refusal("You have an account. Type password to change its password.")
    auth.count_guess("", context.client.address)  # Limits how many accounts one address can make.
    account = Account(visit.name, Role.VISITOR, await _new_hash(context), asdict(context.client.preferences))
    await auth.in_worker(lambda: auth.accounts.add(account))
    visit.account = account
    context.tick_loop.register(visit)
    context.tick_loop.renew_token(visit)
    context.tick_loop.log(f"{visit.name} has registered.")
    return f"The name {visit.name} is yours now."


@ACCOUNT.command("password", full_name=True)
async def change_password(context: CommandContext, said: str) -> str:
    """Change your password."""
    visit, auth = context.visit, context.auth
    _refuse_visible_password(said, "password")
    if not visit.account:
        raise Refusal("You are a guest. Type register to make an account.")
    await auth.verify(visit.name, await context.client.ask_secret("Present password: "), context.client.address)
    hashed = await _new_hash(context)
    if auth.is_revoked(visit.account):
        raise Refusal("Your account has been changed meanwhile. Sign in again.")
    visit.is_changing_password = True
    try:
        await auth.in_worker(lambda: auth.accounts.set_hash(visit.name, hashed))
        visit.account = visit.account._replace(hash=hashed)
        context.tick_loop.renew_token(visit)
    finally:
        visit.is_changing_password = False
    return "Your password is changed."


@ACCOUNT.command("quit", "logout", full_name=True)
def leave(context: CommandContext, said: str) -> str:
    """Disconnect. A guest's things stay behind."""
    context.has_quit = True
    return ""
