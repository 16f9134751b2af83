"""Accounts and bans, in a database in the state folder. The command line can change it while a server runs."""

import json
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from emurail.errors import EmurailError, suggestion
from emurail.language.atomic_writes import make_folder
from emurail.laws.name_matching import name_key
from emurail.server.settings import PRIVATE
from emurail.world.perception import printable

FILE = "accounts.sqlite"
FORMAT = 1
LONGEST_NAME = 30
MOST_ACCOUNTS = 10_000
SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS accounts (key TEXT PRIMARY KEY, name TEXT, role TEXT, hash TEXT, preferences TEXT);
    CREATE TABLE IF NOT EXISTS bans (key TEXT PRIMARY KEY, name TEXT, reason TEXT);
    PRAGMA user_version = {FORMAT};
"""


class Role(IntEnum):
    """What an account may do. Each role includes those before it. An operator is an administrator."""

    VISITOR = 0
    BUILDER = 1
    OPERATOR = 2

    def __str__(self) -> str:
        return self.name.lower()


class Account(NamedTuple):
    """A registered user."""

    name: str
    role: Role
    hash: str  # Of the password.
    preferences: Mapping[str, Any] = {}


def role_called(word: str) -> Role:
    roles = {str(role): role for role in Role}
    if name_key(word) not in roles:
        raise EmurailError(f"There is no role called {word[:40]}. {suggestion(word, roles)}")
    return roles[name_key(word)]


def checked_name(name: str) -> str:
    """Return a user name in normal form, or raise `EmurailError` if it is not valid."""
    name = unicodedata.normalize("NFC", printable(name))
    if len(name) > LONGEST_NAME or not any(letter.isalnum() for letter in name):
        raise EmurailError(f"A name has a letter or digit in it, and at most {LONGEST_NAME} characters.")
    return name


class Accounts:
    """The SQLite database of accounts and bans. Names are compared by `name_key`."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """Open a new connection for one transaction, so that any thread may call this."""
        try:
            with closing(sqlite3.connect(self.path)) as database, database:
                if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                    raise EmurailError(f"{self.path} is in format {version}, newer than this emurail. Upgrade emurail.")
                if not version:
                    database.executescript(SCHEMA)
                yield database
        except sqlite3.Error as error:
            advice = " Put its backup in its place, or remove it and make the accounts again."
            is_damaged = not isinstance(error, sqlite3.OperationalError)
            raise EmurailError(f"{self.path} cannot be used: {error}.{advice if is_damaged else ''}") from error

    def _read(self, query: str, *values: str) -> list[Any]:
        if not self.path.exists():
            return []
        with self._database() as database:
            return database.execute(query, values).fetchall()

    def _write(self, statement: str, rows: Iterable[tuple[str, ...]]) -> int:
        try:
            make_folder(self.path.parent, PRIVATE)
            self.path.touch(mode=0o600)
        except OSError as error:
            raise EmurailError(f"{self.path} cannot be written: {error.strerror}") from error
        with self._database() as database:
            database.execute("PRAGMA synchronous = EXTRA")  # Only this level syncs the folder after a commit.
            try:
                return database.executemany(statement, rows).rowcount
            except sqlite3.IntegrityError:
                raise EmurailError("That name has an account already.") from None

    def _accounts(self, condition: str, *values: str) -> list[Account]:
        rows = self._read(f"SELECT name, role, hash, preferences FROM accounts {condition}", *values)
        return [Account(name, role_called(role), hashed, json.loads(kept)) for name, role, hashed, kept in rows]

    def all(self) -> list[Account]:
        return self._accounts("ORDER BY key")

    def changed_at(self) -> int:
        """Return the file's modification time in nanoseconds, or 0. This is much cheaper than reading an account."""
        try:
            return self.path.stat().st_mtime_ns
        except OSError:
            return 0

    def get(self, name: str) -> Account | None:
        return next(iter(self._accounts("WHERE key = ?", name_key(name))), None)

    def find(self, name: str) -> Account:
        """As `get`, but raise `EmurailError` with a suggestion if there is no such account."""
        if account := self.get(name):
            return account
        hint = suggestion(name, (each.name for each in self.all()))
        raise EmurailError(f"There is no account called {printable(name)[:LONGEST_NAME]}. {hint}".strip())

    def has_an_operator(self) -> bool:
        return bool(self._read("SELECT 1 FROM accounts WHERE role = ? LIMIT 1", str(Role.OPERATOR)))

    def add(self, *accounts: Account) -> None:
        """Add accounts in one transaction: all of them, or none."""
        if len(self._read("SELECT 1 FROM accounts")) + len(accounts) > MOST_ACCOUNTS:
            raise EmurailError(f"A server can have at most {MOST_ACCOUNTS:,} accounts.")
        rows = [
            (name_key(each.name), each.name, str(each.role), each.hash, json.dumps(each.preferences))
            for each in accounts
        ]
        self._write("INSERT INTO accounts VALUES (?, ?, ?, ?, ?)", rows)

    def remove(self, name: str) -> None:
        self._write("DELETE FROM accounts WHERE key = ?", [(name_key(name),)])

    def set_role(self, name: str, role: Role) -> None:
        self._write("UPDATE accounts SET role = ? WHERE key = ?", [(str(role), name_key(name))])

    def set_hash(self, name: str, hashed: str) -> None:
        self._write("UPDATE accounts SET hash = ? WHERE key = ?", [(hashed, name_key(name))])

    def set_preferences(self, name: str, preferences: Mapping[str, Any]) -> None:
        self._write("UPDATE accounts SET preferences = ? WHERE key = ?", [(json.dumps(preferences), name_key(name))])

    def bans(self) -> dict[str, str]:
        """Return the reason for each banned name or address."""
        return dict(self._read("SELECT name, reason FROM bans ORDER BY key"))

    def ban_on(self, name: str) -> str | None:
        """Return the reason for a ban, which may be empty, or None if there is no ban."""
        return next((reason for (reason,) in self._read("SELECT reason FROM bans WHERE key = ?", name_key(name))), None)

    def ban(self, name: str, reason: str) -> None:
        self._write("INSERT OR REPLACE INTO bans VALUES (?, ?, ?)", [(name_key(name), name, reason)])

    def unban(self, name: str) -> None:
        if not self._write("DELETE FROM bans WHERE key = ?", [(name_key(name),)]):
            raise EmurailError(f"{printable(name)[:60]} is not banned. {suggestion(name, self.bans())}".strip())
