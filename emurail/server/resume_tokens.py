"""Resume tokens: the secrets with which visitors get their places back after losing a connection.

They are no part of the world, so no save or recording holds them. The state folder has only their hashes, and only
those of people who hold a train or a seat.
"""

import hashlib
import hmac
import json
import os
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from emurail.server.accounts import passwords
from emurail.server.accounts.store import Account

FILE = "resume.json"


@dataclass
class _Issued:
    hash: str
    unused_since: float | None = None  # By `time.monotonic`. None while its owner is connected.


def _hashed(token: str, account: Account | None) -> str:
    """Hash a token with its account's password hash, so that a new password, or a new account, makes it invalid."""
    text = f"{token.strip().casefold()}\n{account.hash if account else ''}"
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


class ResumeTokens:
    """The valid tokens, at most one for each `name_key`.

    An account's token stands in for its password, so it lapses `lifetime` seconds after its connection has ended, or
    after the server has started. A guest's is valid until it is revoked or replaced. `warn` is told if the
    file cannot be written.
    """

    def __init__(self, folder: Path, lifetime: float, warn: Callable[[str], None]) -> None:
        self._path, self._lifetime, self._warn = folder / FILE, lifetime, warn
        self._stored = self._read()
        self._issued = {key: _Issued(hashed, time.monotonic()) for key, hashed in self._stored.items()}

    def __contains__(self, key: str) -> bool:
        return key in self._issued

    def issue(self, key: str, account: Account | None) -> str:
        """Return a new token, which replaces any earlier one."""
        token = passwords.made_up()
        self._issued[key] = _Issued(_hashed(token, account))
        return token

    def redeem(self, key: str, token: str, account: Account | None) -> bool:
        """Whether a token is valid. If so, it counts as in use again."""
        issued = self._issued.get(key)
        if issued is None or not hmac.compare_digest(issued.hash.encode(), _hashed(token, account).encode()):
            return False
        if account and issued.unused_since is not None and time.monotonic() > issued.unused_since + self._lifetime:
            return False
        issued.unused_since = None
        return True

    def mark_unused(self, key: str) -> None:
        """Note that a token's owner has lost the connection."""
        if issued := self._issued.get(key):
            issued.unused_since = time.monotonic()

    def revoke(self, key: str) -> None:
        self._issued.pop(key, None)

    def _read(self) -> dict[str, str]:
        """Read the stored hashes. A damaged file counts as empty, which only hands the trains back early."""
        try:
            stored = dict(json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError, RecursionError):
            return {}
        return {key: hashed for key, hashed in stored.items() if isinstance(hashed, str) and hashed.isascii()}

    def store(self, keys: Collection[str]) -> None:
        """Make the tokens of these names, and no others, outlast a restart."""
        wanted = {key: self._issued[key].hash for key in keys if key in self._issued}
        if wanted == self._stored:
            return
        # Not synced: this runs in a tick, and a power cut would only hand the trains back early.
        scratch = self._path.with_name(f".{FILE}")
        try:
            with open(scratch, "w", encoding="ascii", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                json.dump(wanted, file)
            scratch.replace(self._path)
        except OSError as error:
            self._warn(f"{self._path} cannot be written: {error.strerror}. A restart would hand trains and seats back.")
        else:
            self._stored = wanted
