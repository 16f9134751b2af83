"""Signing in, for all protocols, and the prompts and command loop that telnet and the browser console share."""

import asyncio
from dataclasses import fields
from typing import NamedTuple, Protocol

from emurail.errors import EmurailError
from emurail.laws.name_matching import name_key
from emurail.server.accounts.authenticator import AccessDenied, Authenticator, WrongPassword
from emurail.server.accounts.passwords import MADE_UP, SHORTEST
from emurail.server.accounts.store import Account, checked_name
from emurail.server.commands.command_lookup import not_understood
from emurail.server.connected_visitors import Visit
from emurail.server.connection_interface import Client, Preferences
from emurail.server.kept_places import keepable, titles
from emurail.server.session import Session
from emurail.server.tick_loop import TickLoop

SIGN_IN_TIMEOUT = 300  # Seconds that a new connection has to sign in.


class NameInUse(EmurailError):
    """A guest's name is that of someone who holds a train or a seat. Only their resume token gets it."""


class Claim(NamedTuple):
    """A name and a resume token, with which a client asks to go on where it left off."""

    name: str
    token: str


class Login:
    """Turns a name, with a password or a resume token, into a `Session`."""

    def __init__(self, tick_loop: TickLoop, auth: Authenticator) -> None:
        self.tick_loop, self.auth = tick_loop, auth

    def needs_password(self, name: str) -> bool:
        return not self.auth.is_guest(checked_name(name))

    async def sign_in(self, client: Client, name: str, password: str | None) -> Session:
        """Check the credentials and start a session. An account that is connected already moves to the new client.

        A name that comes with a password is never admitted as a new guest: it may be a typing mistake, and a guest's
        name is shown to everyone. A guest's resume token serves as a password.
        """
        name, account = checked_name(name), None
        if (
            password is not None
            and self.auth.is_guest(name)
            and (session := self.resume(client, Claim(name, password)))
        ):
            return session
        if password is not None:
            account = await self.auth.verify(name, password, client.address)
            name = account.name
        elif self.needs_password(name):
            raise EmurailError("That name needs a password.")
        self.auth.check_ban(name)
        if not account:
            self._check_free(name_key(name))
        session = self._start(client, name, account)
        self.tick_loop.renew_token(session.visit)
        return session

    def resume(self, client: Client, claim: Claim) -> Session | None:
        """Start a session by a resume token, in place of any that is connected. None if the token is not valid."""
        name = checked_name(claim.name)
        account = self.auth.accounts.get(name)
        self.auth.check_ban(name)
        tokens = self.tick_loop.served.visits.tokens
        if not ((account or self.auth.takes_guests) and tokens.redeem(name_key(name), claim.token, account)):
            return None
        session = self._start(client, account.name if account else name, account)
        session.visit.token = claim.token.strip().casefold()
        session.visit.knows_token |= bool(session.visit.held_elements)
        return session

    def _check_free(self, key: str) -> None:
        """Raise `EmurailError` if a guest's name is in use, or has a train or a seat kept for it."""
        visits = self.tick_loop.served.visits
        if visit := visits.present.get(key):
            could_be_them = visit.token and visit.knows_token
            raise (NameInUse if could_be_them else EmurailError)(f"Someone called {visit.name} is here already.")
        if person := visits.absent_holder(key):
            held = titles(keepable(visits.world, person)) or "a place"
            raise NameInUse(f"Someone called {person.title} was cut off a moment ago, and still has {held}.")

    def _start(self, client: Client, name: str, account: Account | None) -> Session:
        if account:
            known = {each.name for each in fields(Preferences)}
            client.preferences = Preferences(**{key: kept for key, kept in account.preferences.items() if key in known})
        if visit := self.tick_loop.served.visits.present.get(name_key(name)):
            # The old connection may have died unnoticed.
            visit.client.close(f"{'Your account has' if account else 'You have'} signed in from elsewhere.")
            if not account:
                client.preferences = visit.client.preferences
            visit.news = f"You still have {titles(held)}." if (held := visit.held_elements) else ""
            visit.client, visit.account, visit.is_awaited = client, account, False
            return Session(self.tick_loop, self.auth, visit)
        visit = Visit(name, account, client, not_understood)
        return Session(self.tick_loop, self.auth, visit, self.tick_loop.admit(visit))


PROMPT, ASK_NAME, ASK_PASSWORD = "> ", "What is your name? ", "Password: "
ASK_CODE = "Resume code: "
LEAVING = ("quit", "exit", "logout")
# Commands that people try at the prompt for a name. On other MUDs, a password follows some of them.
MISTAKEN = ("help", "?", "who", "look", "connect", "create", "register", "login")
MOST_WORDS = 6  # The most words in a name that follows `connect`.
TRIES = 3  # Wrong passwords on one connection.


class TextClient(Client, Protocol):
    """A client that a person types at."""

    session: Session | None

    async def read_line(self, prompt: str, above: str = "") -> str | None: ...

    async def read_secret(self, prompt: str, above: str = "") -> str | None:
        """As `read_line`, without showing what is typed."""


async def run_dialogue(login: Login, terminal: TextClient, claim: Claim | None = None) -> None:
    """Sign a person in, then answer their lines until they quit or disconnect.

    With a `claim` that is no longer valid, they sign in as if they had typed its name.
    """
    login.auth.check_ban(terminal.address)
    try:
        async with asyncio.timeout(SIGN_IN_TIMEOUT):
            session = (claim and login.resume(terminal, claim)) or await _sign_in(login, terminal, claim)
    except TimeoutError:
        raise AccessDenied(f"\nNobody has signed in for {SIGN_IN_TIMEOUT} seconds. Goodbye.") from None
    if session is None:
        return
    async with session.running():
        terminal.session = session
        answer = session.welcome()
        terminal.after_tick()
        while not session.has_quit and (line := await terminal.read_line(PROMPT, answer)) is not None:
            answer = (await session.answer(line)).text
        await session.catch_up()
        terminal.close("Goodbye.")


def _credentials(login: Login, line: str, skipped: int = 1) -> tuple[str, str | None]:
    """Split a line, after its first `skipped` words, into a name and a password or None.

    Both may contain spaces, so the longest account name wins. A guest's name is all that comes before a resume code.
    """
    words = line.split()[skipped:]
    counts = range(min(len(words), MOST_WORDS), 0, -1)
    guests = len(words) - 1 if len(words) > 1 and MADE_UP.fullmatch(words[-1]) else 1
    count = next((count for count in counts if login.auth.accounts.get(" ".join(words[:count]))), guests)
    return " ".join(words[:count]), line.split(maxsplit=skipped + count)[-1] if words[count:] else None


async def _ask_for_code(login: Login, terminal: TextClient, name: str, why: str) -> Session | None:
    """Ask a guest for their resume code. Returns None if they give none, and raises after too many wrong ones."""
    above = f"{why} If that is you, give your resume code. Otherwise press Enter, and give another name."
    for _ in range(TRIES):
        if not (code := await terminal.read_secret(ASK_CODE, above)):
            return None
        if session := login.resume(terminal, Claim(name, code)):
            return session
        above = "That is not the code. Try again, or press Enter to give another name."
    raise AccessDenied("That is not the code.")


async def _sign_in(login: Login, terminal: TextClient, claim: Claim | None) -> Session | None:
    """Ask for a name, and then for its password until that is right. Returns None if the person leaves.

    A second attempt at a password is never treated as a name.
    """
    world, wrong = login.tick_loop.world, 0
    above = "\n".join(filter(None, [world.name or "emurail", world.description])) + "\n"
    name: str | None = None  # Whose password is being asked for.
    line: str | None
    while True:
        if claim:
            line, claim = claim.name, None
        else:
            line = await (terminal.read_secret(ASK_PASSWORD, above) if name else terminal.read_line(ASK_NAME, above))
        if line is None:
            return None
        verb, *words = line.casefold().split() or [""]
        password, above = None, ""
        is_connect = verb == "connect" and words and not login.auth.accounts.get(line)
        if is_connect and (not name or _is_connecting(login, line)):
            name, password = _credentials(login, line)  # As on other MUDs, and from their clients.
        elif name and line:
            password = None if name_key(line) == name_key(name) else line  # Some start again with their name.
        elif name:
            name = None
        elif login.auth.accounts.get(line):
            name = line
        elif verb in LEAVING and not words:
            return None
        elif verb in MISTAKEN or _may_hold_a_password(login, line):
            above = _explanation(login)
        else:
            name = line
        try:
            if name and (password is not None or not login.needs_password(name)):
                return await login.sign_in(terminal, name, password)
        except NameInUse as error:
            if session := await _ask_for_code(login, terminal, name or "", str(error)):
                return session
            name = None
        except EmurailError as error:
            if password is not None:
                wrong += 1
            if isinstance(error, AccessDenied) or wrong >= TRIES:
                raise
            if isinstance(error, WrongPassword):
                above = f"{error} Try again, or press Enter to give another name."
            else:
                name, above = None, str(error)


def _is_connecting(login: Login, line: str) -> bool:
    """Whether a line at the prompt for a password is a client's `connect NAME PASSWORD`."""
    name, password = _credentials(login, line)
    return bool(password and login.auth.accounts.get(name))


def _may_hold_a_password(login: Login, line: str) -> bool:
    """Whether a line holds a resume code, or an account's name and then enough for a password.

    The name may come after a mistyped `connect`.
    """
    if MADE_UP.search(line):
        return True
    readings = (_credentials(login, line, skipped) for skipped in (0, 1))
    return any(len(rest or "") >= SHORTEST and login.auth.accounts.get(name) for name, rest in readings)


def _explanation(login: Login) -> str:
    lines = ["Type only your name. If it has an account, you are then asked for its password."]
    if login.auth.takes_guests:
        lines.append("Any other name lets you in as a guest. Everyone sees it, and register then makes it an account.")
    else:
        lines.append("This server takes no guests. Its operator makes the accounts.")
    return "\n".join([*lines, "Once you are in, help lists the commands. To leave now, type quit."])
