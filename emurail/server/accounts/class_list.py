"""Making accounts from a class list in CSV."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

from emurail.errors import EmurailError, closest
from emurail.laws.name_matching import name_key
from emurail.server.accounts import passwords
from emurail.server.accounts.store import MOST_ACCOUNTS, Account, Accounts, Role, checked_name, role_called

LARGEST_FILE = 8 * 2**20
MOST_PROBLEMS = 20
DELIMITERS = ",;\t"
NAME_COLUMNS = ("username", "user name", "name")  # In order of preference.


class Pupil(NamedTuple):
    """One row of a class list."""

    name: str
    role: Role
    password: str  # Empty if one is to be generated.


class Enrolment(NamedTuple):
    """What `enrol` did."""

    added: list[str]
    made_up: dict[str, str]  # The generated passwords, by name.
    known: list[str]  # Names that already had accounts, which are left unchanged.


def _text_of(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > LARGEST_FILE:
            raise EmurailError(f"{path}: there is no such file, or it has more than {LARGEST_FILE // 2**20} MB")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise EmurailError(f"{path}: {error.strerror}") from error
    if "\0" in text:
        raise EmurailError(f'{path}: this file is not in UTF-8. In a spreadsheet, save it as "CSV UTF-8".')
    return text


def _find_heading(path: Path, lines: list[str]) -> tuple[int, str]:
    """The index of the first line that has a column of names, and its delimiter.

    What stands above it, such as a title or Excel's `sep=;` line, is no part of the table.
    """
    for index, line in enumerate(lines):
        delimiter = max(DELIMITERS, key=line.count)
        if any(name_key(cell.strip().strip('"')) in NAME_COLUMNS for cell in line.split(delimiter)):
            return index, delimiter
    raise EmurailError(f"{path}:1: a line above the names must name the columns, as in: name,password,role")


def _has_pupil_above(lines: list[str], heading: int, delimiter: str, columns: list[str], naming: str) -> bool:
    """Whether the line above the heading is a pupil and not a title, as when a sheet is sorted with its heading."""
    cells = [cell.strip().strip('"') for cell in lines[heading - 1].split(delimiter)] if heading else []
    try:
        _pupil(dict(zip(columns, cells, strict=False)), naming, Role.OPERATOR)
    except EmurailError:
        return False
    filled = [line.casefold() for line in lines if line.strip()]
    return sum(map(bool, cells)) > 1 or filled == sorted(filled)


def read_roster(path: Path, highest: Role) -> list[Pupil]:
    """Read a class list. Its heading names the columns: name, and optionally password and role. Others are ignored."""
    text = io.StringIO(_text_of(path)).readlines()
    skipped, delimiter = _find_heading(path, text)
    reader = csv.reader(text[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [(skipped + reader.line_num, row) for row in reader if any(cell.strip() for cell in row)]
    except csv.Error as error:
        raise EmurailError(f"{path}:{skipped + reader.line_num}: this is not CSV: {error}") from None
    heading, columns = f"{path}:{skipped + 1}", [name_key(cell) for cell in rows[0][1]]
    naming = next((column for column in NAME_COLUMNS if column in columns), None)
    if naming is None:
        raise EmurailError(f"{heading}: this line must name the columns, as in: name,password,role")
    if _has_pupil_above(text, skipped, delimiter, columns, naming):
        raise EmurailError(
            f"{path}:{skipped}: this looks like a pupil, but it is above the line that names the columns. "
            "Move that line to the top, or put an empty line under a title."
        )
    for column in columns:
        if (meant := closest(column, ["password", "role"])) and meant not in columns:
            raise EmurailError(
                f"{heading}: the column {column[:40]} would be passed over. Call it {meant}, or remove it."
            )
    if len(rows) > MOST_ACCOUNTS:
        raise EmurailError(f"{path}: a server can have at most {MOST_ACCOUNTS:,} accounts")
    pupils, lines, problems = [], dict[str, int](), []
    for line, row in rows[1:]:
        try:
            if any(name_key(cell) == naming for cell in row):
                raise EmurailError(f"It names the columns, as line {skipped + 1} does. Keep only one such line.")
            if any(cell.strip() for cell in row[len(columns) :]):
                raise EmurailError(f'It has more cells than columns. Put "quotes" around one that holds "{delimiter}".')
            pupil = _pupil(dict(zip(columns, row, strict=False)), naming, highest)
            if (first := lines.setdefault(name_key(pupil.name), line)) != line:
                raise EmurailError(f"{pupil.name} is on line {first} too.")
            pupils.append(pupil)
        except EmurailError as error:
            problems.append(f"{path}:{line}: {error}")
    if problems:
        raise EmurailError("\n".join([*problems[:MOST_PROBLEMS], "No account was made."]))
    return pupils


def _pupil(cells: dict[str, str], naming: str, highest: Role) -> Pupil:
    name, role = checked_name(cells.get(naming, "")), role_called(cells.get("role", "").strip() or str(Role.VISITOR))
    if role > highest:
        raise EmurailError("Operators are made only from the command line.")
    if password := cells.get("password", "").strip():
        passwords.check_password(password)
    return Pupil(name, role, password)


def enrol(accounts: Accounts, pupils: list[Pupil]) -> Enrolment:
    """Create an account for each pupil who has none, generating any missing passwords."""
    keys = {name_key(account.name) for account in accounts.all()}
    new = [pupil for pupil in pupils if name_key(pupil.name) not in keys]
    made_up = {pupil.name: passwords.made_up() for pupil in new if not pupil.password}
    accounts.add(
        *(Account(each.name, each.role, passwords.hashed(each.password or made_up[each.name])) for each in new)
    )
    return Enrolment(
        [each.name for each in new], made_up, [each.name for each in pupils if name_key(each.name) in keys]
    )
