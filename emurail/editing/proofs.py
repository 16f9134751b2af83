"""A draft as text that can be built, and the way back from a problem in that text to the couple that has it."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from emurail.errors import EmurailError
from emurail.language.diagnostics import Problem, SourceLocation, WorldError
from emurail.language.document import Clause, DraftError, WorldDraft
from emurail.laws.text import sentence

NAME = "draft.emud"
MENTION = re.compile(rf"(at )?{re.escape(NAME)}:([0-9]+):[0-9]+")
MOST_SHOWN = 8
WIDTH = 72  # Of an excerpt, so that a terminal does not part it from its caret.


class Proof:
    """One couple to a line, so that a line stands for a couple."""

    def __init__(self, draft: WorldDraft) -> None:
        self.draft = draft
        self._rows: list[str] = []
        self._lines: list[int] = []  # On which each row starts.
        self._paths: list[tuple[Clause, ...]] = []
        self._next = 1
        for top in draft.tops():
            self._write((top,))
        self.texts = {NAME: "\n".join(self._rows)}

    def _write(self, path: tuple[Clause, ...]) -> None:
        clause = path[-1]
        if clause.children is None:
            self._add(f"{clause.name} {','.join(clause.atoms)}", path)
            return
        self._add(f"{clause.name} {clause.label} {{", path)
        for child in clause.children:
            self._write((*path, child))
        self._add("}", path)

    def _add(self, row: str, path: tuple[Clause, ...]) -> None:
        self._rows.append(row)
        self._lines.append(self._next)
        self._paths.append(path)
        self._next += row.count("\n") + 1

    def _at(self, line: int) -> tuple[Clause, Clause, tuple[Clause, ...]]:
        top, *path = self._paths[bisect_right(self._lines, line) - 1]
        if top.name == "ZONE" and path and path[0].is_definition:
            return top, path[0], tuple(path[1:])
        return top, top, tuple(path)

    def flaw(self, problem: Problem) -> DraftError:
        return DraftError(problem, *self._at(problem.spot.line))

    def explain(self, flaw: DraftError) -> str:
        """At the builder's own words if they are at fault, and otherwise by the definition's name."""
        problem, clause = flaw.problem, at_fault(flaw)
        hint = MENTION.sub(self._mention, problem.hint)
        if clause.spots:
            return at_words(Problem(_typed_spot(clause, problem.spot.column), problem.message, hint))
        # What to write in a file is no help to someone who did not write this.
        hint = "" if problem.hint != hint or not flaw.definition.spots else hint
        return f"In {self.draft.called(flaw.definition)}: {problem.message}. {hint}".strip()

    def _mention(self, found: re.Match[str]) -> str:
        _, definition, path = self._at(int(found[2]))
        return f"{'in ' * bool(path and found[1])}{self.draft.called(definition)}"

    def refusal(self, flaws: Sequence[DraftError]) -> EmurailError:
        told = list(dict.fromkeys(map(self.explain, flaws)))
        more = [f"And {len(told) - MOST_SHOWN} more."] * (len(told) > MOST_SHOWN)
        return EmurailError("\n".join([*told[:MOST_SHOWN], *more]))


def at_fault(flaw: DraftError) -> Clause:
    return flaw.path[-1] if flaw.path else flaw.definition


def _typed_spot(clause: Clause, column: int) -> SourceLocation:
    spot, start = clause.spots[0], len(clause.name) + 2
    for word, typed in zip(clause.atoms or [clause.label], clause.spots[1:], strict=False):
        if column >= start:
            spot = typed._replace(column=typed.column + min(column - start, len(word)))
        start += len(word) + 1
    return spot


def at_words(problem: Problem) -> str:
    """A problem in one typed line."""
    column = problem.spot.column - 1
    start = max(0, column - WIDTH // 2) if column >= WIDTH - 10 else 0
    excerpt = problem.spot.source.text[start : start + WIDTH]
    return f"{sentence(problem.message)}. {problem.hint}".strip() + f"\n    {excerpt}\n    {' ' * (column - start)}^"


def typing_error(error: WorldError) -> EmurailError:
    return EmurailError("\n".join(map(at_words, error.problems[:MOST_SHOWN])))
