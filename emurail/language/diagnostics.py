"""Errors and warnings about a world's files, with their locations."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from emurail.errors import EmurailError
from emurail.language.lookalike_characters import remark
from emurail.world.perception import UNPRINTABLE

MOST_PROBLEMS = 100
DRAFT = "draft-"  # How the names of an edited world's texts begin. They are in no folder.
EXCERPT = 160  # The most characters of a line to show.


@dataclass(frozen=True, eq=False)
class Source:
    """The text of one file."""

    name: str
    text: str = field(repr=False)
    folder: tuple[str, ...] = ()  # Where it lies within the world.

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


class SourceLocation(NamedTuple):
    """A line and a column in a file, both counted from 1."""

    source: Source
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    @property
    def rest(self) -> str:
        """The text of its line from this column on, cut short if it is long."""
        return "".join(self.source.lines[self.line - 1 : self.line])[self.column - 1 : self.column + EXCERPT]


class MapPosition(NamedTuple):
    """The cell of a map that a problem is about."""

    lines: Sequence[str]
    start: SourceLocation  # Of the map.
    row: int
    column: int


@dataclass(frozen=True)
class Problem:
    """One error or warning. As a string, it shows the location, the message, the line with a caret, and the hint."""

    spot: SourceLocation
    message: str
    hint: str = ""
    warning: bool = False
    pin: MapPosition | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        from wcwidth import wcswidth

        start = max(0, self.spot.column - 1 - EXCERPT // 2) if self.spot.column > EXCERPT else 0
        line = self.spot.source.lines[self.spot.line - 1][start : start + EXCERPT]
        lead = UNPRINTABLE.sub("?", line[: self.spot.column - 1 - start].expandtabs(4))
        message = f"{self.spot}: {'warning: ' if self.warning else ''}{self.message[:400]}"
        shown = [message, f"    {line.expandtabs(4)}", f"    {' ' * wcswidth(lead)}^", f"    {self.hint}"]
        return UNPRINTABLE.sub("?", "\n".join(shown).rstrip())


class WorldError(EmurailError):
    """A world cannot be loaded. `problems` lists every reason."""

    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        count = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
        closing = f"Stopped after {count}." if len(problems) >= MOST_PROBLEMS else f"{count}."
        super().__init__("\n".join([*map(str, problems), closing]))


class Problems:
    """Gathers problems, so that one attempt to load shows them all."""

    def __init__(self) -> None:
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        self.preferred: Collection[str] = ()  # Couples that the program has set, and the user is not to blame for.
        self.homes: Mapping[str, Sequence[str]] = {}  # For hints: the blocks in which each couple may stand.
        self.slow_checks: list[Callable[[Problems], None]] = []  # They only warn, and run if anyone asks for warnings.

    def all_warnings(self) -> list[Problem]:
        """The warnings, after running any slow checks that are left."""
        while self.slow_checks:
            self.slow_checks.pop(0)(self)
        return self.warnings

    def add(self, spot: SourceLocation, message: str, hint: str = "", pin: MapPosition | None = None) -> None:
        """Add an error. Raises `WorldError` once there are too many to go on."""
        # Of a map only the one cell is at fault. A text in quotes may hold anything.
        suspect = spot.rest[:1] if pin else re.split(r'[\s"]', spot.rest)[0]
        if (odd := remark(suspect)) not in hint and "quotes" not in message:
            hint = f"{odd} {hint}".strip()
        self.errors.append(Problem(spot, message, hint, pin=pin))
        if len(self.errors) >= MOST_PROBLEMS:
            self.raise_any()

    def warn(self, spot: SourceLocation, message: str, hint: str = "", pin: MapPosition | None = None) -> None:
        self.warnings.append(Problem(spot, message, hint, warning=True, pin=pin))

    def raise_any(self) -> None:
        """Raise `WorldError` if there are errors."""
        if self.errors:
            raise WorldError(sorted(self.errors, key=lambda problem: (problem.spot.source.name, *problem.spot[1:])))
