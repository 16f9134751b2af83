"""CSV files that are safe to open: users choose their names, those of their files, and the words of their errors."""

import csv
import io
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from pathlib import Path

from emurail.world.perception import printable


def csv_of(rows: Sequence[Mapping[str, object]]) -> bytes:
    """A table with a heading row, in UTF-8 with a byte-order mark. Without the mark, Excel garbles accents."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(rows[0])
    writer.writerows([_inert(value) if isinstance(value, str) else value for value in row.values()] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def starts_with_columns(path: Path, *columns: str) -> bool:
    """Whether a file is a table that `csv_of` wrote with these first columns, with or without its byte-order mark."""
    heading = ",".join(f'"{column}"' for column in columns).encode()
    with path.open("rb") as file:
        return file.read(len(BOM_UTF8 + heading)).removeprefix(BOM_UTF8).startswith(heading)


def _inert(text: str) -> str:
    """A spreadsheet takes what starts with one of these for a formula, quoted or not."""
    text = printable(text)
    return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text
