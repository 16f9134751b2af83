"""Draws a map that has errors or warnings as it stands in its file, with a numbered mark on each problem."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from emurail.language.diagnostics import MapPosition, Problem, Source, SourceLocation
from emurail.world.perception import UNPRINTABLE
from emurail.world.view import (
    AMBER,
    FAINT,
    INK,
    RED,
    WHITE,
    Board,
    Figure,
    Label,
    Moment,
    Row,
    Scenery,
    Shape,
    Style,
    View,
    box,
    outline,
)

REACH = 100  # Rows and columns around its first problem. The rest of a larger map is left out,
NEAR = 15  # except for so many around each other problem.
MAP_KEYWORD = re.compile(r'^[^#\n]*?\bMAP\s*"', re.MULTILINE)
ARMS = {"UP": [(0, -1)], "DOWN": [(0, 1)], "LEFT": [(-1, 0)], "RIGHT": [(1, 0)]}
ARMS |= {"VERTICAL": ARMS["UP"] + ARMS["DOWN"], "HORIZONTAL": ARMS["LEFT"] + ARMS["RIGHT"]}
KEYBOARD = {"-": "─", "|": "│", "+": "┼"}


def _arms(character: str) -> list[tuple[int, int]]:
    """Return the directions in which a box-drawing character has lines, going by its Unicode name."""
    name = unicodedata.name(KEYBOARD.get(character, character), "")
    return [arm for word in name.split() if name.startswith("BOX DRAWINGS") for arm in ARMS.get(word, ())]


def _file_of(source: Source) -> str:
    """A file's path within its world."""
    return Path(*source.folder, Path(source.name).name).as_posix()


class ProblemMap(View):
    """A view of one map's source text. `marks` has the number, the problem and the position of each mark."""

    def __init__(self, marks: Sequence[tuple[int, Problem, MapPosition]]) -> None:
        self._marks = marks
        self._lines, self._start, _, _ = marks[0][2]
        self._width = max(map(len, self._lines), default=0)
        self._windows = [self._window(pin, NEAR if index else REACH) for index, (_, _, pin) in enumerate(marks)]
        self._rows, self._columns = (
            range(min(each.start for each in axis), max(each.stop for each in axis))
            for axis in zip(*self._windows, strict=True)
        )

    def _window(self, pin: MapPosition, reach: int) -> tuple[range, range]:
        """The rows and the columns around a mark. They include it even if it is off the edge of the map."""
        rows, columns = (
            range(min(at, max(0, at - reach)), max(at + 1, min(size, at + reach)))
            for at, size in ((pin.row, len(self._lines)), (pin.column, self._width))
        )
        return rows, columns

    @property
    def title(self) -> str:
        """The name of its file, and which of the file's maps it is. Unlike a line number, few edits change that."""
        source = self._start.source
        number = len(MAP_KEYWORD.findall("\n".join(source.lines[: self._start.line])))
        return _file_of(source) + (f", map {number}" if number > 1 else "")

    def _characters(self) -> Iterator[tuple[int, int, str]]:
        cells = {(row, column) for rows, columns in self._windows for row in rows for column in columns}
        for row, column in sorted(cells):
            if 0 <= row < len(self._lines) and 0 <= column < len(self._lines[row]):
                character = self._lines[row][column]
                if character != "." and not character.isspace():
                    yield row, column, UNPRINTABLE.sub("?", character)

    def _is_met(self, row: int, column: int, arm: tuple[int, int]) -> bool:
        """Whether the neighbouring character in the direction `arm` has a line that points back."""
        row, column = row + arm[1], column + arm[0]
        beside = self._lines[row][column : column + 1] if 0 <= row < len(self._lines) and column >= 0 else ""
        return bool(beside) and (-arm[0], -arm[1]) in _arms(beside)

    def scenery(self) -> Scenery:
        lines, labels, rows, columns = [], [], self._rows, self._columns
        for row, column, character in self._characters():
            x, y = column + 0.5, row + 0.5
            arms = [arm for arm in _arms(character) if character != "+" or self._is_met(row, column, arm)]
            lines += [outline("M", x + across / 2, y + down / 2, "L", x, y) for across, down in arms]
            if not arms:
                labels.append(Label(x, y, character, 28, span=0.42))
        rules = [outline("M", columns.start, row, "L", columns.stop, row) for row in rows]
        rules += [outline("M", column, rows.start, "L", column, rows.stop) for column in columns]
        labels += [Label(column + 0.5, rows.start - 0.5, str(column), 11) for column in columns if column % 5 == 0]
        labels += [Label(columns.start - 0.8, row + 0.5, str(row), 11) for row in rows if row % 5 == 0]
        shapes = [
            Shape([box(columns.start, rows.start, columns.stop, rows.stop)], [Style(WHITE), Style(FAINT, least=1)]),
            Shape(rules, [Style(FAINT, least=0.5, zoom=6)]),
            Shape([" ".join(lines)] if lines else [], [Style(INK, 0.12, 1.2)]),
        ]
        bounds = columns.start - 1.5, rows.start - 1.2, columns.stop + 1, rows.stop + 1
        return Scenery(self.title, bounds, shapes, labels, closest=48)

    def moment(self) -> Moment:
        numbers: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
        figures, title = {}, self.title
        for number, problem, (_, _, row, column) in sorted(self._marks, key=lambda mark: not mark[1].warning):
            numbers[row, column].append(str(number))
            colour, caption = AMBER if problem.warning else RED, ", ".join(numbers[row, column])
            figures[f"problem {row},{column} in {title}"] = Figure(
                column + 0.5, row + 0.5, 0, "halo", 1.3, colour, caption=caption, is_notable=True
            )
        return Moment(figures)

    def text(self, columns: int, rows: int) -> list[str]:
        """Draw the area around the first problem for a terminal. Each is marked by the last digit of its number."""
        _, _, row, column = self._marks[0][2]
        top, left = max(0, row - rows // 2), max(0, column - columns + 10)
        lines = [list(line.ljust(column + 1)) for line in self._lines[top : top + rows]]
        for number, _, pin in reversed(self._marks):
            if 0 <= pin.row - top < len(lines):
                lines[pin.row - top][pin.column : pin.column + 1] = str(number % 10)
        return [f"{number:>3}  {''.join(line)[left : left + columns - 6]}" for number, line in enumerate(lines, top)]


def problem_maps_of(problems: Sequence[Problem]) -> list[ProblemMap]:
    """Return a view of each map that has problems."""
    marks: defaultdict[SourceLocation, list[tuple[int, Problem, MapPosition]]] = defaultdict(list)
    for number, problem in enumerate(problems, 1):
        if problem.pin:
            marks[problem.pin.start].append((number, problem, problem.pin))
    return [ProblemMap(each) for each in marks.values()]


def problem_board(problems: Sequence[Problem]) -> Board:
    """Return a table of the problems, numbered like their marks."""
    rows = []
    for number, problem in enumerate(problems, 1):
        source, line, column = problem.spot
        place = f"{_file_of(source)}:{line}:{column}"
        text = f"{place}: {problem.message[:400]}. {problem.hint}".strip()
        rows.append(Row([str(number), text], colour=AMBER if problem.warning else ""))
    return Board("Problems", (), rows, is_alarm=any(not problem.warning for problem in problems))
