"""The dates on which a feed's services run, from `calendar.txt` and `calendar_dates.txt`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from typing import NamedTuple

from emurail.gtfs.csv_tables import Feed, FeedError, whole_number

CALENDAR, EXCEPTIONS = "calendar.txt", "calendar_dates.txt"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MOST_DAYS = 750  # That are searched of one service. Some feeds run until the year 9999.


def parse_date(text: str) -> date | None:
    """Read a date that begins with its year: `20170719`, `2017-07-19` or `2017/7/19`. None for anything else."""
    found = re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text) or re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text)
    try:
        return date(*map(int, found.groups())) if found else None
    except ValueError:
        return None


def date_text(day: date) -> str:
    return f"{WEEKDAYS[day.weekday()].title()} {day.isoformat()}"


class Period(NamedTuple):
    """A row of the calendar. Both dates are included."""

    start: date
    end: date
    weekdays: list[bool]


class ServiceDays:
    """Says which of a feed's `service_id`s run on a date."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._periods: defaultdict[str, list[Period]] = defaultdict(list)
        self._exceptions: defaultdict[str, dict[date, bool]] = defaultdict(dict)  # Whether it runs on that date.
        if CALENDAR not in feed and EXCEPTIONS not in feed:
            raise FeedError(f"{feed.path} has neither {CALENDAR} nor {EXCEPTIONS}, and a GTFS feed needs one")
        if CALENDAR in feed:
            for line, (service, start, end, *days) in feed.rows(
                CALENDAR, ("service_id", "start_date", "end_date", *WEEKDAYS)
            ):
                flags = [*map(whole_number, days)]
                if odd := [name for name, flag in zip(WEEKDAYS, flags, strict=True) if flag not in (0, 1)]:
                    raise feed.error(CALENDAR, line, f"{odd[0]} must be 0 or 1")
                dates = self._date(CALENDAR, line, start), self._date(CALENDAR, line, end)
                self._periods[service].append(Period(*dates, [*map(bool, flags)]))
        if EXCEPTIONS in feed:
            for line, (service, day, kind) in feed.rows(EXCEPTIONS, ("service_id", "date", "exception_type")):
                if whole_number(kind) not in (1, 2):
                    raise feed.error(EXCEPTIONS, line, f"exception_type must be 1 or 2, not {kind[:40]!r}")
                self._exceptions[service][self._date(EXCEPTIONS, line, day)] = whole_number(kind) == 1

    def _date(self, table: str, line: int, text: str) -> date:
        if (day := parse_date(text.removesuffix(".0"))) is None:
            raise self._feed.error(table, line, f"{text[:40]!r} is not a date. Write it as YYYYMMDD.")
        return day

    def __contains__(self, service: str) -> bool:
        return service in self._periods or service in self._exceptions

    def runs(self, service: str, day: date) -> bool:
        periods = self._periods.get(service, ())
        is_usual = any(each.start <= day <= each.end and each.weekdays[day.weekday()] for each in periods)
        return self._exceptions.get(service, {}).get(day, is_usual)

    def _days(self, service: str) -> Iterator[date]:
        days = set(self._exceptions.get(service, ()))
        for start, end, _ in self._periods.get(service, ()):
            days.update(map(date.fromordinal, range(start.toordinal(), end.toordinal() + 1)[:MOST_DAYS]))
        return (day for day in days if self.runs(service, day))

    def trips_by_day(self, trips: Mapping[str, int]) -> Counter[date]:
        """How many trips run on each date, given how many each service has."""
        counts = Counter[date]()
        for service, count in trips.items():
            counts.update(dict.fromkeys(self._days(service), count))
        return counts


def busiest_weekday(trips_by_day: Mapping[date, int]) -> date:
    """The first of the days from Monday to Friday with the most trips. It is at a weekend only if no other has any."""
    return min(trips_by_day, key=lambda day: (day.weekday() > 4, -trips_by_day[day], day))
