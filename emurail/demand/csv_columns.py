"""Reading the columns of a demand file, whatever its header calls them."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from emurail.errors import EmurailError
from emurail.gtfs.csv_tables import LARGEST_KEPT_TABLE, SEPARATORS, TITLE_LINES, Header, table_rows, text_lines
from emurail.laws.name_matching import name_key
from emurail.laws.rail.model.passengers import MOST_GROUPS
from emurail.laws.text import listed

REQUIRED = ("origin", "destination", "time", "count")
HOUR_HEADINGS = ("hour", "hours", "hr", "hour of day", "departure hour", "start hour", "entry hour", "stunde")
# The headings of each column, in groups from the surest to the most doubtful. Words in `FILLERS` do not count.
HEADINGS = {
    "origin": (("origin", "from", "orig", "source", "entry", "von", "origine", "origen"), ("o", "start", "departure")),
    "destination": (
        ("destination", "to", "dest", "target", "exit", "nach", "ziel", "destino"),
        ("d", "end", "arrival"),
    ),
    "time": (
        (
            *("time", "departure time", "dep time", "depart time", "start time", "from time", "time from", "at"),
            *("entry time", "time of day", "datetime", "date time", "timestamp", "period", "time period", "interval"),
            *("time slot", "time band", "period start", "tick", "ticks", "when", "zeit", "uhrzeit", "heure", "hora"),
        ),
        HOUR_HEADINGS,
        ("departure", "depart", "start", "first", "begin"),
    ),
    "count": (
        (
            *("count", "passengers", "passenger count", "pax", "riders", "ridership", "people", "persons", "demand"),
            *("travellers", "travelers", "trips", "trip count", "journeys", "anzahl", "fahrgäste", "voyageurs"),
        ),
        ("volume", "flow", "quantity", "qty", "amount", "total", "value", "number", "n", "boardings"),
    ),
    "until": (("end time", "to time", "time to", "until", "period end", "end hour"), ("end", "last")),
    "minute": (("minute", "minutes"),),
    "date": (("date", "service date", "travel date", "datum"), ("day", "weekday", "day of week", "day type")),
}
FILLERS = re.compile(r"\b(station|stop|name|label|id|code|(number|no|num|total)( of)?(?= [a-z]))\b")
EXAMPLE = "as in: origin,destination,time,count"


def _heading(cell: str) -> str:
    """A heading as words in lower case, without a remark in brackets."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[(\[].*[)\]]", " ", cell)
    return " ".join(re.findall(r"[^\W_]+", name_key(spaced)))


def _candidates(names: Sequence[str]) -> dict[str, list[int]]:
    """By column: the indices of the headings that fit it best."""
    headings = [_heading(name) for name in names]
    left = {index: " ".join(FILLERS.sub("", heading).split()) for index, heading in enumerate(headings)}
    found = {}
    for column, groups in HEADINGS.items():
        if indices := next(
            filter(None, ([at for at, words in left.items() if words in group] for group in groups)), []
        ):
            if column in REQUIRED[:2]:  # A station may be given twice, and every world knows its name.
                indices = [at for at in indices if not {"id", "code"} & {*headings[at].split()}] or indices[:1]
            found[column], left = indices, {at: words for at, words in left.items() if at not in indices}
    return found


def _is_data(cells: Sequence[str]) -> bool:
    """Whether a row has the shape of an origin, a destination, a time and a count."""
    filled = [cell for cell in cells if cell.strip()]
    return len(filled) == len(REQUIRED) and filled == cells[:4] and all(re.search(r"\d", cell) for cell in filled[2:])


class DemandColumns:
    """The rows of a demand file, as text.

    Attributes:
        lines: The line number of each row.
        cells: By the keys of `HEADINGS`: the values of each column that the file has.
        separator: What stands between values.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.lines = path, list[int]()
        try:
            if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
                raise EmurailError(f'{path} is a workbook. In your spreadsheet, save it as "CSV UTF-8".')
            if path.stat().st_size > LARGEST_KEPT_TABLE:
                raise EmurailError(f"{path} has more than {LARGEST_KEPT_TABLE >> 20} MB")
            with path.open("rb") as file:
                self._read(text_lines(file, self.error))
        except OSError as error:
            raise EmurailError(f"{path} cannot be read: {error.strerror}") from error
        if not self.lines:
            raise EmurailError(f"{path} has no rows of passengers")

    def error(self, line: int, cause: str) -> EmurailError:
        return EmurailError(f"{self.path}:{line}: {cause}")

    def heading(self, column: str) -> str:
        """What the file calls a column, as words in lower case."""
        return _heading(self._header.names[self._indices[column]])

    def where(self, row: int, column: str) -> str:
        """The place of one cell."""
        index = self._indices[column]
        return f"{self.path}:{self.lines[row]}: column {index + 1} ({self._header.names[index].strip()[:40]})"

    def _read(self, lines: Iterator[str]) -> None:
        top = list(islice(lines, TITLE_LINES + 1))
        self._header, self._indices = self._find_header(top)
        self.separator, self.cells = self._header.separator, {column: list[str]() for column in self._indices}
        indices, columns, texts = [*self._indices.values()], [*self.cells.values()], dict[str, str]()
        headings = [self._header.names[index].strip() for index in indices]
        for line, values in table_rows(chain(top[self._header.line :], lines), self._header, indices, self.error):
            if values == headings or (not (values[0] and values[1] and values[2]) and _is_total(values[:3])):
                continue
            if len(self.lines) == MOST_GROUPS:
                raise self.error(line, f"a demand file may have at most {MOST_GROUPS:,} rows")
            self.lines.append(line)
            for column, value in zip(columns, values, strict=True):
                column.append(texts.setdefault(value, value))

    def _find_header(self, lines: Sequence[str]) -> tuple[Header, dict[str, int]]:
        """The header and the index of each column. A file without one gets one, on the line above its first row."""
        splits = [
            Header(number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            for number, line in enumerate(lines, 1)
            for separator in SEPARATORS
        ]
        if not splits:
            raise EmurailError(f"{self.path} is empty")
        header = max(splits, key=lambda split: len(_candidates(split.names).keys() & REQUIRED))
        found, first_row = _candidates(header.names), next((each for each in splits if _is_data(each.names)), None)
        missing = [column for column in REQUIRED if column not in found]
        wide = next((each for each in splits if sum(bool(name.strip()) for name in each.names) >= len(REQUIRED)), None)
        if missing and first_row and wide and wide.line == first_row.line:
            columns = {column: index for index, column in enumerate(REQUIRED)}
            return Header(first_row.line - 1, first_row.separator, [*REQUIRED]), columns
        if len(missing) == len(REQUIRED):
            raise self.error((wide or header).line, f"a header must name the columns, {EXAMPLE}")
        if missing:
            raise self.error(
                header.line, f"the header has no column for the {listed(missing, 'or')}. Name all, {EXAMPLE}"
            )
        if first_row and first_row.line < header.line and first_row.separator == header.separator:
            raise self.error(first_row.line, f"this row is above the header, which is on line {header.line}")
        for column, indices in found.items():
            if len(indices) > 1 and column != "date":
                names = listed([f"{index + 1} ({header.names[index].strip()[:40]})" for index in indices])
                raise self.error(header.line, f"the columns {names} could each be the {column}. Rename all but one.")
        return header, {column: indices[0] for column, indices in found.items()}


def _is_total(cells: Sequence[str]) -> bool:
    """Whether the stations and the time of a row are only the caption of a sum."""
    return bool(re.fullmatch(r"((grand|sub) ?)?(totals?|sum|summe|gesamt):?", name_key(" ".join(cells))))
