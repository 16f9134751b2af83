"""A world's time of day: converting between ticks and clock times, and writing both for people."""

import re
from fractions import Fraction
from typing import NamedTuple

MINUTE, HOUR, DAY = 60, 3600, 86_400
# Until then, or until the time of the clock's start if that is earlier, hours go on past 24:00 as in timetables.
NIGHT_ENDS = 6 * HOUR

_CLOCK_TIME = re.compile(r"([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9]))? ?([ap]m)?")
_AMOUNT = r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([a-z]+) ?"
_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
}


class Time(NamedTuple):
    """A clock time such as `06:05`, in seconds since midnight, or a duration such as `4min`."""

    seconds: Fraction
    is_clock_time: bool


def parse_time(text: str) -> Time | None:
    """Read `06:05`, `25:10:30`, `6:05pm`, `90s`, `4min` or `1h30min`. Returns None for anything else."""
    text = text.lower()
    if found := _CLOCK_TIME.fullmatch(text):
        hours, minutes, seconds = (int(part or 0) for part in found.groups()[:3])
        if found[4]:
            if not 1 <= hours <= 12:
                return None
            hours = hours % 12 + (12 if found[4] == "pm" else 0)
        return Time(Fraction(hours * HOUR + minutes * MINUTE + seconds), True)
    if not re.fullmatch(f"(?:{_AMOUNT}){{1,3}}", text):
        return None
    amounts = re.findall(_AMOUNT, text)
    if any(unit not in _SECONDS_IN for _, unit in amounts):
        return None
    return Time(sum((Fraction(number) * _SECONDS_IN[unit] for number, unit in amounts), Fraction(0)), False)


def clock_text(seconds: int, with_seconds: bool = False) -> str:
    """Write seconds since midnight as `06:05`, or `06:05:30` if they are no whole minute. Hours go on past 24."""
    text = f"{seconds // HOUR:02}:{seconds // MINUTE % 60:02}"
    return f"{text}:{seconds % MINUTE:02}" if with_seconds or seconds % MINUTE else text


def duration_text(seconds: int, gap: str = " ") -> str:
    """Write a duration as `1 h 5 min 30 s`. With an empty `gap`, that is how a file spells it."""
    amounts = ((seconds // HOUR, "h"), (seconds // MINUTE % 60, "min"), (seconds % MINUTE, "s"))
    return gap.join(f"{amount}{gap}{unit}" for amount, unit in amounts if amount) or f"0{gap}s"


class Clock(NamedTuple):
    """A world's `CLOCK`: the time of day at tick 0, and the length of a tick. Both are in seconds."""

    start: int = 0
    tick: int = 10

    def ticks_in(self, seconds: Fraction | int) -> int:
        """The ticks in a duration, rounded up."""
        return -(-seconds.numerator // (seconds.denominator * self.tick))

    def tick_of(self, time: Time) -> int:
        """The first tick that is not before a time. A duration counts from the start."""
        seconds = time.seconds.numerator if time.seconds.denominator == 1 else time.seconds  # That is much quicker.
        return self.ticks_in(seconds - self.start if time.is_clock_time else seconds)

    def seconds_at(self, tick: int) -> int:
        """The time at a tick, in seconds since the midnight before the start."""
        return self.start + tick * self.tick

    def time_of_day(self, tick: int) -> str:
        """The time at a tick, as people read it. On later days the hours begin again."""
        seconds = self.seconds_at(tick)
        return clock_text(seconds - max(0, (seconds - min(self.start, NIGHT_ENDS)) // DAY) * DAY)


def typed_ticks(text: str, clock: Clock | None) -> int | None:
    """The ticks that someone means by a whole number or, with a clock, by a duration. None if it is neither."""
    if text.isdecimal():
        return int(text) if len(text) < 20 else None
    time = parse_time(text)
    return clock.ticks_in(time.seconds) if clock and time and not time.is_clock_time else None
