"""Reading CSV tables within limits, and those of a GTFS feed from its zip or folder."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, Self

from emurail.errors import EmurailError
from emurail.laws.text import counted

MAIN_TABLE = "stop_times.txt"
LARGE_TABLES = (MAIN_TABLE, "shapes.txt")  # Only their rows for the day's rail trips are kept.
LARGEST_TABLE, LARGEST_KEPT_TABLE = 8 * 2**30, 512 * 2**20
LARGEST_RATIO, SMALL_TABLE = 100, 4 * 2**20  # Real tables shrink by 5 to 30 times in a zip.
MOST_CHARACTERS = 100_000  # In a line.
TITLE_LINES = 10  # The most that may stand above a table's header.
SEPARATORS = ",;\t"
UNDECODED = re.compile("[\udc80-\udcff\0]")

ErrorAt = Callable[[int, str], EmurailError]  # Makes the error for a line of a file, given the cause.


def whole_number(text: str) -> int | None:
    """Read a whole number, which pandas may have saved as `2.0`. None for anything else."""
    digits = text.removesuffix(".0")
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 19 else None


class Header(NamedTuple):
    """The line that names a table's columns."""

    line: int
    separator: str
    names: list[str]


def text_lines(file: IO[bytes], error: ErrorAt) -> Iterator[str]:
    """Yield the lines of a file in UTF-8."""
    with io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="") as text:
        for number, line in enumerate(iter(partial(text.readline, MOST_CHARACTERS), ""), 1):
            if len(line) == MOST_CHARACTERS:
                raise error(number, f"a line may have at most {MOST_CHARACTERS:,} characters")
            if ("\0" in line or not line.isascii()) and UNDECODED.search(line):
                raise error(number, 'this is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".')
            yield line


def table_rows(
    lines: Iterator[str], header: Header, indices: Sequence[int], error: ErrorAt
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and some values of each row below a header, unless those values are all empty.

    `indices` are the wanted columns. For -1 the value is empty.
    """
    separator, width, line = header.separator, len(header.names), header.line + 1
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if len(row) > width and any(value.strip() for value in row[width:]):
                cause = f"this row has {len(row)} values, and the table has {width} columns"
                raise error(line, f"{cause}. Put a value with a {separator!r} in it in double quotes.")
            if reader.line_num + header.line > line and any(value.count(separator) >= width - 1 for value in row):
                raise error(line, "a double quote is opened here, and not closed")
            row += [""] * max(1, width + 1 - len(row))
            if any(values := [row[index].strip() for index in indices]):
                yield line, values
            line = header.line + reader.line_num + 1
    except csv.Error as fault:
        raise error(line, f"this is not valid CSV ({fault}). Is a double quote not closed?") from fault


def row_note(place: str, count: int, what: str) -> str:
    """Tell what was done with some rows, given the place of the first."""
    more = f" The same goes for {counted(count - 1, 'other row')}." if count > 1 else ""
    return f"{place}: {what}.{more}"


class FeedError(EmurailError):
    """A feed cannot be imported. The message names the file, and the line where there is one."""


class Feed:
    """An open feed. Use it in a `with` statement. `progress` is called with the share of it that has been read."""

    def __init__(self, path: Path, progress: Callable[[float], None] = lambda share: None) -> None:
        self.path, self._progress, self._exit = path, progress, ExitStack()
        self.notes: list[str] = []  # About rows that were left out.
        self._zip: zipfile.ZipFile | None = None
        try:
            if path.suffix == ".txt" and path.is_file():
                raise FeedError(f"{path} is at most one table of a feed. Give its folder or its zip.")
            if path.is_dir():
                files = [*path.glob("*"), *path.glob("*/*"), *path.glob("*/*/*")]
                sizes = {each.relative_to(path).as_posix(): each.stat().st_size for each in files if each.is_file()}
            else:
                self._zip = self._exit.enter_context(zipfile.ZipFile(path))
                sizes = {each.filename: each.file_size for each in self._zip.infolist()}
        except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
            raise FeedError(f"{path} is not a zip file, or is damaged: {error}") from error
        except OSError as error:
            raise FeedError(f"{path} cannot be read: {error.strerror}") from error
        self._sizes, self._read = sizes, 0
        self._names: dict[str, str] = {}  # Each table's path within the feed, by its name in lower case.

    def __enter__(self) -> Self:
        with self._exit:
            self._names = self._find_tables()
            self._exit = self._exit.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def __contains__(self, table: str) -> bool:
        return table in self._names

    def _find_tables(self) -> dict[str, str]:
        """The files of the folder that has the stop times."""
        paths = {name: PurePosixPath(name.replace("\\", "/")) for name in self._sizes}
        folders = [path.parent for path in paths.values() if path.name.lower() == MAIN_TABLE]
        if not folders:
            zips = sorted(name for name in paths if name.lower().endswith(".zip"))
            hint = f" It holds {', '.join(zips[:3])}. Unpack it, and import one of those." if zips else ""
            raise FeedError(f"{self.path} is not a GTFS feed: it has no {MAIN_TABLE}.{hint}")
        if len(folders) > 1 and PurePosixPath() not in folders:
            names = ", ".join(sorted(map(str, folders))[:5])
            raise FeedError(f"{self.path} holds several feeds: {names}. Import one of those folders.")
        return {path.name.lower(): name for name, path in paths.items() if path.parent == min(folders)}

    def where(self, table: str, line: int = 0) -> str:
        """A table's path, and a line in it."""
        return f"{self.path}/{self._names.get(table, table)}{f':{line}' if line else ''}"

    def error(self, table: str, line: int, cause: str) -> FeedError:
        return FeedError(f"{self.where(table, line)}: {cause}")

    def note(self, table: str, lines: Sequence[int], cause: str) -> None:
        """Add a note that some rows are left out, if there are any."""
        if lines:
            self.notes.append(row_note(self.where(table, min(lines)), len(lines), f"this row is left out, as {cause}"))

    def whole(self, table: str, line: int, column: str, text: str) -> int:
        """Read a value that must be a whole number."""
        if (number := whole_number(text)) is None:
            raise self.error(table, line, f"{column} must be a whole number, not {text[:40]!r}")
        return number

    def rows(self, table: str, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number of each row that is not empty, and its values for `columns` and then `optional`."""
        if table not in self:
            raise FeedError(f"{self.path} has no {table}, which a GTFS feed needs")
        try:
            with self._open(table) as file:
                lines = self._lines(table, file)
                if header := self._header(table, lines, columns):
                    indices = [
                        header.names.index(name) if name in header.names else -1 for name in (*columns, *optional)
                    ]
                    yield from table_rows(lines, header, indices, partial(self.error, table))
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise self.error(table, 0, f"the zip is damaged here: {error}") from error
        except OSError as error:
            raise self.error(table, 0, f"it cannot be read: {error.strerror}") from error

    def _open(self, table: str) -> IO[bytes]:
        name = self._names[table]
        largest = LARGEST_TABLE if table in LARGE_TABLES else LARGEST_KEPT_TABLE
        if self._sizes[name] > largest:
            raise self.error(table, 0, f"it has {self._sizes[name] >> 20:,} MB, and the limit is {largest >> 20:,} MB")
        if self._zip is None:
            return (self.path / name).open("rb")
        # zipfile stops at a member's stated size, but only inflates these two kinds piece by piece.
        member = self._zip.getinfo(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 0x61:
            raise self.error(table, 0, "it is encrypted, or packed in an unusual way. Unpack the zip yourself.")
        packed = min(member.compress_size, self.path.stat().st_size)
        if member.file_size > max(SMALL_TABLE, LARGEST_RATIO * packed):
            cause = f"it unpacks to {member.file_size >> 20:,} MB, over {LARGEST_RATIO} times its size in the zip"
            raise self.error(table, 0, f"{cause}, as a zip bomb does. If you trust it, unpack the zip yourself.")
        return self._zip.open(member)

    def _lines(self, table: str, file: IO[bytes]) -> Iterator[str]:
        total = sum(self._sizes[self._names[each]] for each in ("trips.txt", *LARGE_TABLES) if each in self)
        for number, line in enumerate(text_lines(file, partial(self.error, table)), 1):
            self._read += len(line)
            if number % 1000 == 0:
                self._progress(min(1.0, self._read / (total or 1)))
            yield line

    def _header(self, table: str, lines: Iterator[str], columns: Sequence[str]) -> Header | None:
        """Find the header. None if the file is empty."""
        best, missing = 0, list(columns)
        for number, line in enumerate(islice(lines, TITLE_LINES + 1), 1):
            for separator in SEPARATORS if line.strip() else "":
                names = [name.strip(' "\r\n\ufeff').lower() for name in line.split(separator)]
                absent = [name for name in columns if name not in names]
                if not absent:
                    return Header(number, separator, names)
                if not best or len(absent) < len(missing):
                    best, missing = number, absent
        if best:
            raise self.error(table, best, f"the header has no column {missing[0]}")
        return None
