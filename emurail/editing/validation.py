"""Validating an edited world: load it, repair the references that the edit broke, and repeat until it loads."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence

from emurail.editing.context import EditContext, Revision
from emurail.editing.draft_builder import editors_of
from emurail.editing.lookup import all_laws
from emurail.editing.repair import ReferenceFixer
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.diagnostics import Problem, SourceLocation, WorldError
from emurail.language.document import Clause, DraftError, WorldDraft
from emurail.language.editor import Editor
from emurail.language.serializer import world_texts
from emurail.laws.text import sentence
from emurail.world.parts import Element

NAME = "draft.emud"
MENTION = re.compile(rf"(at )?{re.escape(NAME)}:([0-9]+):[0-9]+")
MOST_SHOWN = 8
WIDTH = 72  # Of an excerpt, so that a terminal does not part it from its caret.


class SourceMap:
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


Mend = Callable[[WorldDraft, DraftError], bool]


def settle(site: EditContext, draft: WorldDraft) -> Revision:
    editors: list[Editor] = [*editors_of(site.world), ReferenceFixer()]
    controllers = _controllers(site)
    # A definition that is dropped may take much with it, so nothing is moved until the definitions stand.
    stages: list[list[Mend]] = [[editor.mend_definition for editor in editors]] if draft.may_drop else []
    stages.append([editor.mend_state for editor in editors])
    while True:
        for editor in editors:
            editor.prepare(draft)
        proof = SourceMap(draft)
        try:
            blueprint = Blueprint.from_texts(proof.texts)
            built = blueprint.build(controllers=controllers)
        except WorldError as error:
            flaws = [proof.flaw(problem) for problem in error.problems]
            if typed := [flaw for flaw in flaws if at_fault(flaw).spots]:
                raise proof.refusal(typed) from None
            if not any(_mend(draft, flaws, mends) for mends in stages) or SourceMap(draft).texts == proof.texts:
                raise EmurailError(f"The world would not hold together.\n{proof.refusal(flaws)}") from None
        else:
            if not any(editor.review(draft, built) for editor in editors):
                break
    warnings = [flaw for flaw in map(proof.flaw, blueprint.warnings) if at_fault(flaw).spots]
    notes = [*draft.notes, *(f"Warning: {flaw.problem.message}." for flaw in warnings)]
    texts = world_texts(built)
    Blueprint.from_texts(texts).build(controllers=controllers)
    told = (note if times == 1 else f"{note[:-1]} ({times} times)." for note, times in Counter(notes).items())
    return Revision(texts, "\n".join(told))


def _mend(draft: WorldDraft, flaws: Sequence[DraftError], mends: Sequence[Mend]) -> bool:
    """Whether anything was mended. Each couple is mended once in a round, however many faults it has."""
    loose = {at_fault(flaw): flaw for flaw in reversed(flaws)}
    mended = False
    for clause, flaw in reversed(loose.items()):
        is_there = flaw.definition is flaw.zone or flaw.definition in (flaw.zone.children or ())
        if is_there and not clause.firm:
            mended |= any(mend(draft, flaw) for mend in mends)
    return mended


def _controllers(site: EditContext) -> set[str]:
    """A controller that was given from outside stays, though it is not registered."""
    own = {law.label for law in all_laws(site.world) if law.name == "BEHAVIOUR"}
    return {*site.controllers, *({element.control for element in site.world.parts.of_type(Element)} - own - {""})}
