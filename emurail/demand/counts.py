"""Reading the counts of a demand file, which may have thousands separators or a decimal comma."""

import re
from collections.abc import Collection

from emurail.errors import EmurailError
from emurail.laws.name_matching import name_key
from emurail.laws.rail.language.schema import LARGEST_GROUP

OTHER_MARK = {".": ",", ",": "."}
NUMBERS = {  # By decimal mark.
    mark: re.compile(rf"\+?([1-9]\d{{0,2}}(?:[{other}\s'’]\d{{3}})+|\d*)(?:[{mark}](\d*))?([eE][+-]?\d\d?)?", re.ASCII)
    for mark, other in OTHER_MARK.items()
}


def _number(text: str, mark: str) -> float | None:
    """What a text means with one decimal mark, if anything."""
    found = NUMBERS[mark].fullmatch(name_key(text))
    if not found or not (found[1] or found[2]):
        return None
    return float(f"{re.sub('[^0-9]', '', found[1])}.{found[2] or 0}{found[3] or ''}")


class CountReader:
    """Reads the counts of one file. What `1,234` and `1.234` mean is told by its other counts, or by its separator."""

    def __init__(self, texts: Collection[str], separator: str) -> None:
        shown = {mark for text in texts for mark in NUMBERS if self._shows(text, mark)}
        self._marks = [*shown] if len(shown) == 1 else ["."] if separator == "," and not shown else [*NUMBERS]
        self._has_bare_numbers = any(map(str.isdecimal, texts))

    @staticmethod
    def _shows(text: str, mark: str) -> bool:
        return _number(text, mark) is not None and _number(text, OTHER_MARK[mark]) is None

    def read(self, text: str, is_whole: bool) -> float:
        """The passengers of a row. Those of a group must be a whole number, and a flow's are a mean."""
        counts = sorted({count for mark in self._marks if (count := _number(text, mark)) is not None})
        if len(counts) > 1 and is_whole and (self._has_bare_numbers or not counts[0].is_integer()):
            del counts[0]  # A sheet that writes 25 does not write one passenger as 1.000.
        if len(counts) > 1:
            raise EmurailError(
                f"{text[:40]!r} could be {counts[0]:g} or {counts[1]:.0f}. "
                "Save the counts without thousands separators, and with at most two decimals."
            )
        if not counts or counts[0] > LARGEST_GROUP:
            raise EmurailError(f"a count is a number from 0 to {LARGEST_GROUP:,}, not {text[:40]!r}")
        if is_whole and not counts[0].is_integer():
            raise EmurailError(
                f"{text[:40]!r} is not a whole number. Only the count of a period, such as 06:00-07:00, can be a mean."
            )
        return counts[0]
