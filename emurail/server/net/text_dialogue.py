"""The login prompts and the command loop for people, shared by telnet and the browser console."""

import asyncio
from typing import Protocol

from emurail.errors import EmurailError
from emurail.laws.name_matching import name_key
from emurail.server.accounts.authenticator import AccessDenied, WrongPassword
from emurail.server.accounts.passwords import SHORTEST
from emurail.server.client import Client
from emurail.server.net.login import SIGN_IN_TIMEOUT, Login
from emurail.server.session import Session

PROMPT, ASK_NAME, ASK_PASSWORD = "> ", "What is your name? ", "Password: "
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


async def run_dialogue(login: Login, terminal: TextClient) -> None:
    """Sign a person in, then answer their lines until they quit or disconnect."""
    login.auth.check_ban(terminal.address)
    try:
        async with asyncio.timeout(SIGN_IN_TIMEOUT):
            session = await _sign_in(login, terminal)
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


def _credentials(login: Login, words: list[str]) -> tuple[str, str | None]:
    """Split words into a name and a password, or None. Both may contain spaces, so the longest account name wins."""
    counts = range(min(len(words), MOST_WORDS), 0, -1)
    count = next((count for count in counts if login.auth.accounts.get(" ".join(words[:count]))), 1)
    return " ".join(words[:count]), " ".join(words[count:]) or None


async def _sign_in(login: Login, terminal: TextClient) -> Session | None:
    """Ask for a name, and then for its password until that is right. Returns None if the person leaves.

    A second attempt at a password is never treated as a name.
    """
    world, wrong = login.tick_loop.world, 0
    above = "\n".join(filter(None, [world.name or "emurail", world.description])) + "\n"
    name: str | None = None  # Whose password is being asked for.
    while True:
        line = await (terminal.read_secret(ASK_PASSWORD, above) if name else terminal.read_line(ASK_NAME, above))
        if line is None:
            return None
        verb, *words = line.casefold().split() or [""]
        password, above = None, ""
        is_connect = verb == "connect" and words and not login.auth.accounts.get(line)
        if is_connect and (not name or _is_connecting(login, line)):
            name, password = _credentials(login, line.split()[1:])  # As on other MUDs, and from their clients.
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
    name, password = _credentials(login, line.split()[1:])
    return bool(password and login.auth.accounts.get(name))


def _may_hold_a_password(login: Login, line: str) -> bool:
    """Whether a line is an account's name, perhaps after a mistyped `connect`, and then enough for a password."""
    words = line.split()
    readings = (_credentials(login, words[skipped:]) for skipped in (0, 1))
    return any(len(rest or "") >= SHORTEST and login.auth.accounts.get(name) for name, rest in readings)


def _explanation(login: Login) -> str:
    lines = ["Type only your name. If it has an account, you are then asked for its password."]
    if login.auth.takes_guests:
        lines.append("Any other name lets you in as a guest. Everyone sees it, and register then makes it an account.")
    else:
        lines.append("This server takes no guests. Its operator makes the accounts.")
    return "\n".join([*lines, "Once you are in, help lists the commands. To leave now, type quit."])
