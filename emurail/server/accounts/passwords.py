"""Hashing, verifying and generating passwords."""

import re
import secrets
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from emurail.errors import EmurailError
from emurail.world.perception import printable

SHORTEST, LONGEST = 8, 200
LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # Without characters that look alike.
MADE_UP = re.compile("-".join([f"[{LETTERS}]{{4}}"] * 3), re.IGNORECASE)  # What `made_up` gives.

# Argon2id on one core and in little memory, so that a whole class can sign in at once beside a running world.
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


def _as_typed(password: str) -> str:
    """Normalise a password, so that it is the same from any keyboard and over any protocol."""
    return unicodedata.normalize("NFKC", printable(password))


def check_password(password: str) -> None:
    """Raise `EmurailError` if a password is too short or too long."""
    if not SHORTEST <= len(_as_typed(password)) <= LONGEST:
        raise EmurailError(f"A password has from {SHORTEST} to {LONGEST} characters.")


def hashed(password: str) -> str:
    check_password(password)
    return _HASHER.hash(_as_typed(password))


def matches(password: str, hash_: str | None) -> bool:
    """Whether a password matches a hash.

    With no hash it takes just as long to return False, so that timing does not reveal which names have accounts.
    """
    if hash_ is None:
        _HASHER.hash(_as_typed(password))
        return False
    try:
        return _HASHER.verify(hash_, _as_typed(password))
    except (VerificationError, InvalidHashError):
        return False


def made_up() -> str:
    """Generate a random password that is easy to type."""
    return "-".join("".join(secrets.choice(LETTERS) for _ in range(4)) for _ in range(3))
