"""Writing CSV files that are safe to open in a spreadsheet, although their cells hold text that users chose."""

import csv
import io
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from emurail.errors import EmurailError
from emurail.world.perception import printable


def csv_of(rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> bytes:
    """A table with a heading row, in UTF-8 with a byte-order mark. Without the mark, Excel garbles accents.

    The headings are `columns`, or else the keys of the first row.
    """
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    rows = rows if columns else list(rows)
    writer.writerow(columns or next(iter(rows)))
    writer.writerows(
        [_escape_formula(value) if isinstance(value, str) else value for value in row.values()] for row in rows
    )
    return text.getvalue().encode("utf-8-sig", errors="replace")


def starts_with_columns(path: Path, *columns: str) -> bool:
    """Whether a file is a table that `csv_of` wrote with these first columns, with or without its byte-order mark."""
    heading = ",".join(f'"{column}"' for column in columns).encode()
    with path.open("rb") as file:
        return file.read(len(BOM_UTF8 + heading)).removeprefix(BOM_UTF8).startswith(heading)


def check_table_file(file: Path, what: str, columns: Sequence[str], other_outputs: Sequence[Path | None]) -> None:
    """Refuse a file for a table if writing it would replace anything but an earlier table of the same kind."""
    if any(other and file.resolve().is_relative_to(other.resolve()) for other in other_outputs):
        raise EmurailError(f"{file} is where another output goes. Give the {what} a file of its own.")
    if file.exists() and (not file.is_file() or (file.stat().st_size and not starts_with_columns(file, *columns[:3]))):
        raise EmurailError(f"{file} exists, and is no {what} that emurail wrote. Choose another file.")


def _escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula, whether quoted or not."""
    text = printable(text)
    return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text
