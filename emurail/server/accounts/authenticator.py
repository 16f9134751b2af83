"""Deciding who may sign in: bans, guests, passwords, and a rate limit on guesses."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from emurail.errors import EmurailError
from emurail.laws.name_matching import name_key
from emurail.laws.text import counted
from emurail.server.accounts import passwords
from emurail.server.accounts.store import Account, Accounts

T = TypeVar("T")

WINDOW = 300  # Seconds for which a wrong guess counts.
GUESSES_AT_A_NAME, GUESSES_IN_ALL = 5, 200  # From one address, which a whole class may share.


class AccessDenied(EmurailError):
    """The client is banned, over the limit on guesses or out of time, and should be disconnected."""


class WrongPassword(EmurailError):
    """A name and a password do not match."""


class Guess(NamedTuple):
    """One attempt at a password. `key` is the `name_key` of the name that was tried."""

    time: float
    key: str


def ban_notice(reason: str) -> str:
    """What someone who is banned is told."""
    return f"You are banned from this server: {reason}" if reason else "You are banned from this server."


class Authenticator:
    """Checks bans and passwords, and limits the guesses from each address."""

    def __init__(self, accounts: Accounts, takes_guests: bool, log: Callable[[str], None]) -> None:
        self.accounts, self.takes_guests, self._log = accounts, takes_guests, log
        self._guesses: dict[str, deque[Guess]] = {}  # By address.
        # Callbacks that take a banned address and the message for it.
        self.on_ban: list[Callable[[str, str], None]] = []
        self._worker = ThreadPoolExecutor(1, "accounts")

    async def in_worker(self, work: Callable[[], T]) -> T:
        """Run hashing or a database write in the one worker thread, so that it cannot starve the world of CPU."""
        return await asyncio.get_running_loop().run_in_executor(self._worker, work)

    def check_ban(self, name: str) -> None:
        """Raise `AccessDenied` if a name or an address is banned."""
        if (reason := self.accounts.ban_on(name)) is not None:
            raise AccessDenied(ban_notice(reason))

    def is_revoked(self, account: Account) -> bool:
        """Whether an account has been removed, or given another password, since it was read."""
        known = self.accounts.get(account.name)
        return known is None or known.hash != account.hash

    def is_guest(self, name: str) -> bool:
        return self.takes_guests and self.accounts.get(name) is None

    def count_guess(self, name: str, address: str) -> Guess:
        """Record a guess, or raise `AccessDenied` if there have been too many.

        With an empty name, it counts only against the address.
        """
        now = time.monotonic()
        for each, guesses in list(self._guesses.items()):
            while guesses and guesses[0].time < now - WINDOW:
                guesses.popleft()
            if not guesses:
                del self._guesses[each]
        guess, guesses = Guess(now, name_key(name)), self._guesses.setdefault(address, deque())
        at_name = deque(each for each in guesses if name and each.key == guess.key)
        for counted_guesses, most in ((at_name, GUESSES_AT_A_NAME), (guesses, GUESSES_IN_ALL)):
            if len(counted_guesses) >= most:
                wait = math.ceil(counted_guesses[0].time + WINDOW - now)
                raise AccessDenied(f"There have been too many tries. Try again in {counted(wait, 'second')}.")
        guesses.append(guess)
        return guess

    def clear_guesses(self, name: str) -> None:
        """Forget the wrong guesses at one name, from all addresses."""
        for address, guesses in self._guesses.items():
            self._guesses[address] = deque(each for each in guesses if each.key != name_key(name))

    async def verify(self, name: str, password: str, address: str) -> Account:
        """Return the account if the password is right, or raise `WrongPassword`.

        The guess is counted before it is checked, so that guessing in parallel gains nothing.
        """
        guess, account = self.count_guess(name, address), self.accounts.get(name)
        if (
            not await self.in_worker(lambda: passwords.matches(password, account.hash if account else None))
            or not account
        ):
            # A name that is no account's may be a password, typed a line too early.
            self._log(f"A wrong password for {account.name if account else 'an unknown name'}, from {address}.")
            raise WrongPassword("That name and password do not match.")
        if guess in self._guesses.get(address, ()):
            self._guesses[address].remove(guess)
        return account

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)
