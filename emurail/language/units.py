"""Readers of values with units: times, which need the world's `CLOCK`, and lengths, speeds and accelerations."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from lark import Token

from emurail.errors import suggestion
from emurail.language import values
from emurail.language.diagnostics import Source
from emurail.language.parser import BadValue
from emurail.world.clock import HOUR, Clock, Time, clock_text, duration_text, parse_time

NEEDS_CLOCK = "Add CLOCK { START 06:00  TICK 10s } to the WORLD block, or write a number of ticks."
TIME_SPELLING = "Write a time as 06:05 or 25:10:30, and a duration as 90s, 4min or 1h30min, without spaces."
MILE = Fraction(1_609_344, 1000)
METRES = {"m": Fraction(1), "km": Fraction(1000), "mi": MILE, "yd": MILE / 1760, "ft": MILE / 5280}
METRES_A_SECOND = {
    **dict.fromkeys(("km/h", "kmh", "kph"), Fraction(1000, HOUR)),
    **{"mph": MILE / HOUR, "m/s": Fraction(1)},
}
ACCELERATIONS = dict.fromkeys(("m/s2", "m/s²", "m/s^2", "m/s/s"), Fraction(1))
MISSPELT_TIME = re.compile(r"[0-9]{1,2}\.[0-5][0-9]|0[0-9][0-5][0-9]")  # 6.05 or 0605.
HOURS_OR_MINUTES = re.compile(r"[0-9]+:[0-9]+")  # As a duration, 1:30 could be either.
_QUANTITY = re.compile(r"([0-9]{1,12}(?:\.[0-9]{0,12})?|\.[0-9]{1,12}) ?(\D.*)?")


@dataclass(frozen=True)
class ClockReader:
    """A reader that also takes the world's clock, or None. The schema passes it."""

    read: Callable[[Sequence[Token], Source, Clock | None], object]

    def __call__(self, atoms: Sequence[Token], source: Source) -> object:
        return self.read(atoms, source, None)


def _is_number(atoms: Sequence[Token]) -> bool:
    return len(atoms) > 1 or atoms[0].type == "EXPRESSION" or bool(values.NUMBER.fullmatch(atoms[0]))


def time(atoms: Sequence[Token], source: Source) -> Time:
    """Read a clock time or a duration, in seconds."""
    said = values.line(atoms, source)
    if (found := parse_time(said)) is None:
        raise BadValue(f"takes a time, not {said[:40]}", TIME_SPELLING)
    return found


def _ticks(least: int, most: int, is_instant: bool, needs_unit: bool = False) -> ClockReader:
    whole = values.integer(least, most)

    def read(atoms: Sequence[Token], source: Source, clock: Clock | None) -> object:
        lacks_unit = needs_unit and _is_number(atoms) and atoms[0] != "0"
        is_unclear = MISSPELT_TIME.fullmatch(atoms[0]) or (not is_instant and HOURS_OR_MINUTES.fullmatch(atoms[0]))
        if clock and (lacks_unit or is_unclear):
            raise BadValue(f"takes a time, not {atoms[0]}", TIME_SPELLING)
        if _is_number(atoms) or not (clock or parse_time(atoms[0].strip('"'))):
            return whole(atoms, source)
        given = time(atoms, source)
        if clock is None:
            raise BadValue(f"can be {atoms[0]} only in a world with a CLOCK", NEEDS_CLOCK)
        ticks = clock.tick_of(given) if is_instant else clock.ticks_in(given.seconds)
        if ticks < least and is_instant and given.is_clock_time:
            hint = "Start the CLOCK earlier. A time after midnight is written past 24:00, as in 25:10."
            raise BadValue(f"is {atoms[0]}, and the CLOCK starts at {clock_text(clock.start)}", hint)
        if not least <= ticks <= most:
            bound = f"least {duration_text(least * clock.tick)}" if ticks < least else f"most {most} ticks"
            raise BadValue(f"must be at {bound}, not {atoms[0]}")
        return ticks

    return ClockReader(read)


def instant(least: int = 0, most: int = values.LAST_TICK) -> ClockReader:
    """Make a reader of a tick, which may be written as a clock time or as the time since the start."""
    return _ticks(least, most, is_instant=True)


def duration(least: int = 0, most: int = values.LAST_TICK, needs_unit: bool = False) -> ClockReader:
    """Make a reader of a number of ticks, which may be written as a duration such as `4min`.

    With `needs_unit` it has to be, where a bare number would mostly be meant as minutes or seconds.
    """
    return _ticks(least, most, is_instant=False, needs_unit=needs_unit)


def rate(most: int) -> ClockReader:
    """Make a reader of a rate per tick, which may be written per duration, as `2/h` or `1/30min`."""
    per_tick = values.fraction(0, most)

    def read(atoms: Sequence[Token], source: Source, clock: Clock | None) -> object:
        count, _, per = atoms[0].partition("/")
        period = parse_time(per) or parse_time(f"1{per}")
        if _is_number(atoms) or not (period and period.seconds and re.fullmatch(r"[0-9]{0,12}\.?[0-9]{1,12}", count)):
            return per_tick(atoms, source)
        if clock is None:
            raise BadValue(f"can be {atoms[0]} only in a world with a CLOCK", NEEDS_CLOCK)
        if (value := Fraction(count) * clock.tick / period.seconds) > most:
            raise BadValue(f"must be at most {most} in a tick, not {atoms[0]}")
        return value

    return ClockReader(read)


class Quantity(NamedTuple):
    """An amount in metres and seconds, and how the file spelt it."""

    value: Fraction
    text: str

    def __str__(self) -> str:
        return self.text


def quantity(factors: Mapping[str, Fraction], least: str, most: str) -> values.Reader:
    """Make a reader of a number with one of some units, such as `9km`. The bounds are spelt in the same way."""

    def amount(text: str) -> Fraction:
        found = _QUANTITY.fullmatch(text)
        if not found or not found[2]:
            examples = " or ".join(
                f"{found[1] if found else 5}{unit}" for unit in list(factors)[:: len(factors) // 2 or 1]
            )
            hint = f"Write the unit straight after the number, without a space: {examples}."
            raise BadValue(f"takes a number with a unit, not {text[:40]}", hint)
        if found[2] not in factors:
            raise BadValue(f"cannot be in {found[2][:40]}", suggestion(found[2], factors))
        return Fraction(found[1]) * factors[found[2]]

    def read(atoms: Sequence[Token], source: Source) -> Quantity:
        if len(atoms) == 2 and atoms[0].isdigit():
            raise BadValue("takes one number, not a list", "Write numbers without commas: 1.5km, 1500m.")
        said = values.word(atoms, source)
        if not amount(least) <= (value := amount(said)) <= amount(most):
            raise BadValue(f"must be from {least} to {most}, not {said}")
        return Quantity(value, said.replace(" ", ""))

    return read
