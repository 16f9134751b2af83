"""Reading the times of a demand file, and placing them in a world's timetable."""

import re
from collections.abc import Collection
from typing import NamedTuple

from emurail.errors import EmurailError
from emurail.gtfs.csv_tables import whole_number
from emurail.language.values import LAST_TICK
from emurail.laws.name_matching import name_key
from emurail.world.clock import DAY, HOUR, Clock, clock_text, parse_time

MARGIN = HOUR  # A time so far outside the timetable still belongs to it.
NIGHT = 4 * HOUR  # A period that seems to end before it begins, and by this time, ends after midnight.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:t|,? )(?=\d)"
)
OFFSET = re.compile(r"(?<=:\d\d:\d\d)(?:\.\d+)?(z| utc|[+-](?:0\d|1[0-4]):?[0134][05])$")
DASH = re.compile(r" ?[-–—] ?| to ")
TIME = re.compile(r"(\d{1,3})(?:[:h](\d\d)(:\d\d)?(?:[.,]\d+)?|[.,]0+|h)? ?(?:([ap])\.? ?m\.?)?")


class Period(NamedTuple):
    """The time of a row, in ticks. For a group `first` and `last` are the same."""

    first: int
    last: int
    date: str = ""  # As it was written.
    is_next_day: bool = False  # It is after the midnight that ends the timetable's day.
    remark: str = ""  # What to tell the user about how it was taken.
    share: float = 1  # Of a flow's passengers: those who do not come too long before the clock starts.


class TimeReader:
    """Reads the times of one file, for a world whose last train arrives at the tick `end`.

    `texts` are all of the file's times, and `is_hours` tells whether its column is one of hours.
    """

    def __init__(self, clock: Clock | None, end: int, texts: Collection[str], is_hours: bool) -> None:
        self._clock, self._end, self._is_hours = clock, end, is_hours
        self._is_hourly = is_hours and not any(re.search(r"[:h](?!00)\d\d", text) for text in texts)

    def read(self, text: str) -> Period | None:
        """Read a time or a period. None if it is long before the world's clock starts."""
        if self._clock is None:
            return self._ticks(text)
        plain = name_key(text)
        if date := DATE.match(plain):
            if (offset := OFFSET.search(plain)) and not offset[1].strip("+-0:z utc"):
                raise EmurailError(f"{text[:40]!r} is in UTC. Write the railway's local time, without a zone.")
            plain = DATE.sub("", OFFSET.sub("", plain))
        parts = DASH.split(plain, 1)
        first, last = self._seconds(parts[0], text), self._seconds(parts[-1], text)
        if len(parts) > 1:
            if parts[1].endswith(("pm", "p.m.")) and "m" not in parts[0] and first + DAY // 2 < last:
                first += DAY // 2  # As in 4:00-5:00 PM.
            last += DAY * (last < first and (last <= NIGHT or last < first - DAY // 2))  # As in 23:00-00:00.
            if last < first:
                raise EmurailError(f"the period {text[:40]!r} ends before it begins. Write 01:00 at night as 25:00.")
        elif self._is_hourly:
            last += HOUR
        return self._placed(self._clock, first, last, date[1] if date else "")

    def _ticks(self, text: str) -> Period:
        ticks = [whole_number(part) for part in DASH.split(text, 1)]
        first, last = ticks[0], ticks[-1]
        if self._is_hours or first is None or last is None or not first <= last < LAST_TICK:
            wanted = "it has no hours. Give ticks, in a column called time" if self._is_hours else "a time is a tick"
            raise EmurailError(f"this world has no CLOCK, so {wanted}, such as 40 or 40-100, not {text[:40]!r}")
        return Period(first, last)

    def _seconds(self, part: str, text: str) -> int:
        found = TIME.fullmatch(part)
        if found and not (found[2] or found[4] or (self._is_hours and int(found[1]) < 2 * DAY // HOUR)):
            hint = "Write it as 06:05. For whole hours, call the column hour."
            raise EmurailError(f"{text[:40]!r} could be an hour, a minute or a tick. {hint}")
        time = found and parse_time(
            f"{found[1]}:{found[2] or '00'}{found[3] or ''}{f'{found[4]}m' if found[4] else ''}"
        )
        if not time and re.fullmatch(r"\d+[.,]\d{3,}", part):
            raise EmurailError(f"{text[:40]!r} is a number. In your spreadsheet, give the column a time format.")
        if not time:
            raise EmurailError(f"{text[:40]!r} is not a time such as 06:05, 6:05 PM or 06:00-07:00")
        return int(time.seconds)

    def _placed(self, clock: Clock, first: int, last: int, date: str) -> Period | None:
        """A time before the clock starts is one after midnight, if that is nearer to the timetable."""
        late, early = first + DAY - clock.seconds_at(self._end), clock.start - last
        if first < clock.start and late <= min(MARGIN, early):
            first, last = first + DAY, last + DAY
        elif early > MARGIN or (early == MARGIN and first < last):
            return None
        start, end = (max(0, clock.ticks_in(seconds - clock.start)) for seconds in (first, last))
        remark, share = "", 1.0
        if first < clock.start - MARGIN:
            remark = f"those who come over an hour before the clock starts at {clock_text(clock.start)} are left out"
            share = (last - clock.start + MARGIN) / (last - first)
        elif first < clock.start:
            remark = f"these passengers come from {clock_text(clock.start)} on, as the clock starts then"
        elif last + DAY <= clock.seconds_at(self._end):
            remark = "this time is taken as the start of the timetable's day. For its end, write it past 24:00"
        return Period(start, max(end, start + (last > first)), date, first >= DAY, remark, share)
