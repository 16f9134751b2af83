"""Validating an edited world: load it, repair the references that the edit broke, and repeat until it loads."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from emurail.editing.command_context import EditContext, Revision
from emurail.editing.draft_builder import editors_of
from emurail.editing.part_lookup import all_laws
from emurail.editing.reference_repair import ReferenceFixer
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.diagnostics import DRAFT, Problem, SourceLocation, WorldError
from emurail.language.editable_world import Clause, DraftProblem, WorldDraft
from emurail.language.editing_hooks import Editor
from emurail.laws.text import sentence
from emurail.world.parts import Element

MENTION = re.compile(rf"(at )?({DRAFT}[0-9-]+\.emud):([0-9]+):[0-9]+")  # A location, as a hint spells it.
IDS_PER_FILE = 64
MOST_SHOWN = 8
WIDTH = 72  # Of an excerpt, so that a terminal does not part it from its caret.

ClausePath = tuple[Clause, ...]  # From an outermost block down to a couple within it.


class SourceMap:
    """A draft as text for the loader, and the way back from each line to the clause that it came from.

    Each couple has a line of its own. Zones are cut into many small files, most of which an edit leaves unchanged,
    so that the next edit need not parse them again.
    """

    def __init__(self, draft: WorldDraft) -> None:
        self.draft = draft
        self.texts: dict[str, str] = {}
        self._files: dict[str, tuple[Clause, list[Clause]]] = {}  # Each one's outermost block, and its share of it.
        self._lines: dict[str, list[ClausePath]] = {}  # Worked out only for files that have a problem.
        for number, top in enumerate(draft.tops()):
            for chunk, children in enumerate(_chunks(top)):
                name = f"{DRAFT}{number:07}-{chunk:07}.emud"  # The loader reads files in the order of their names.
                self._files[name] = top, children
                self.texts[name] = _block_text(top, children)

    def _at(self, file: str, line: int) -> tuple[Clause, Clause, ClausePath]:
        if file not in self._lines:
            top, children = self._files[file]
            self._lines[file] = list(_line_paths((top,), children))
        top, *path = self._lines[file][line - 1]
        if top.name == "ZONE" and path and path[0].is_definition:
            return top, path[0], tuple(path[1:])
        return top, top, tuple(path)

    def locate(self, problem: Problem) -> DraftProblem:
        """Find the clauses that a problem is about."""
        return DraftProblem(problem, *self._at(problem.spot.source.name, problem.spot.line))

    def explain(self, fault: DraftProblem) -> str:
        """A message that points at the builder's own words if those are at fault, or else names the definition."""
        problem, clause = fault.problem, at_fault(fault)
        hint = MENTION.sub(self._mention, problem.hint)
        if clause.spots:
            return at_words(Problem(_typed_spot(clause, problem.spot.column), problem.message, hint))
        # What to write in a file is no help to someone who did not write this.
        hint = "" if problem.hint != hint or not fault.definition.spots else hint
        return f"In {self.draft.called(fault.definition)}: {problem.message}. {hint}".strip()

    def _mention(self, found: re.Match[str]) -> str:
        _, definition, path = self._at(found[2], int(found[3]))
        called = self.draft.called(definition)
        return f"in {called}" if path and found[1] else called

    def refusal(self, faults: Sequence[DraftProblem]) -> EmurailError:
        """The error that refuses an edit for these problems."""
        told = list(dict.fromkeys(map(self.explain, faults)))
        if len(told) > MOST_SHOWN:
            told[MOST_SHOWN:] = [f"And {len(told) - MOST_SHOWN} more."]
        return EmurailError("\n".join(told))


def _chunks(top: Clause) -> list[list[Clause]]:
    """Cut a zone's couples into runs. The cuts go by identifier, so adding or removing a part changes only its run."""
    if top.name != "ZONE":
        return [top.children or []]
    chunks = [[clause for clause in top.children or () if not clause.is_definition]]
    for clause in top.children or ():
        if clause.is_definition:
            given = clause.value("ID")
            if given.isdecimal() and int(given) % IDS_PER_FILE == 0:
                chunks.append([])
            chunks[-1].append(clause)
    return chunks


def _block_text(block: Clause, children: Sequence[Clause]) -> str:
    rows = [
        f"{child.name} {','.join(child.atoms)}" if child.children is None else _block_text(child, child.children)
        for child in children
    ]
    return "\n".join([f"{block.name} {block.label} {{", *rows, "}"])


def _line_paths(path: ClausePath, children: Sequence[Clause]) -> Iterator[ClausePath]:
    """For each line that `_block_text` writes, the path to its clause."""
    yield path
    for child in children:
        if child.children is None:
            yield from [(*path, child)] * (1 + sum(atom.count("\n") for atom in child.atoms))
        else:
            yield from _line_paths((*path, child), child.children)
    yield path


def at_fault(fault: DraftProblem) -> Clause:
    """The innermost clause that a problem is about."""
    return fault.path[-1] if fault.path else fault.definition


def _typed_spot(clause: Clause, column: int) -> SourceLocation:
    """Map a column of a clause's line in the draft back to the line that the builder typed."""
    spot, start = clause.spots[0], len(clause.name) + 2
    for word, typed in zip(clause.atoms or [clause.label], clause.spots[1:], strict=False):
        if column >= start:
            spot = typed._replace(column=typed.column + min(column - start, len(word)))
        start += len(word) + 1
    return spot


def at_words(problem: Problem) -> str:
    """A problem in a typed line, as its message, the line and a caret."""
    column = problem.spot.column - 1
    start = max(0, column - WIDTH // 2) if column >= WIDTH - 10 else 0
    excerpt = problem.spot.source.text[start : start + WIDTH]
    return f"{sentence(problem.message)}. {problem.hint}".strip() + f"\n    {excerpt}\n    {' ' * (column - start)}^"


def typing_error(error: WorldError) -> EmurailError:
    return EmurailError("\n".join(map(at_words, error.problems[:MOST_SHOWN])))


Repair = Callable[[WorldDraft, DraftProblem], bool]


def repair_and_build(context: EditContext, draft: WorldDraft) -> Revision:
    """Load a draft, repairing what the edit broke until it builds, and return that world with its files.

    Raises `EmurailError` if the builder's own words are at fault, or if something cannot be repaired.
    """
    editors: list[Editor] = [*editors_of(context.world), ReferenceFixer()]
    controllers = _controllers(context)
    # A definition that is dropped may take much with it, so state is repaired only after the definitions.
    stages: list[list[Repair]] = [[editor.repair_definition for editor in editors]] if draft.may_drop else []
    stages.append([editor.repair_state for editor in editors])
    while True:
        for editor in editors:
            editor.prepare(draft)
        source_map = SourceMap(draft)
        try:
            blueprint = Blueprint.from_texts(source_map.texts)
            built = blueprint.build(controllers=controllers)
        except WorldError as error:
            faults = [source_map.locate(problem) for problem in error.problems]
            if typed := [fault for fault in faults if at_fault(fault).spots]:
                raise source_map.refusal(typed) from None
            if (
                not any(_repair(draft, faults, repairs) for repairs in stages)
                or SourceMap(draft).texts == source_map.texts
            ):
                raise EmurailError(f"The edited world does not load.\n{source_map.refusal(faults)}") from None
        else:
            if not any(editor.review(draft, built) for editor in editors):
                break
    warnings = [fault for fault in map(source_map.locate, blueprint.warnings) if at_fault(fault).spots]
    notes = [*draft.notes, *(f"Warning: {fault.problem.message}." for fault in warnings)]
    told = (note if times == 1 else f"{note[:-1]} ({times} times)." for note, times in Counter(notes).items())
    return Revision(source_map.texts, blueprint, built, "\n".join(told))


def _repair(draft: WorldDraft, faults: Sequence[DraftProblem], repairs: Sequence[Repair]) -> bool:
    """Try to repair each faulty couple once, however many problems it has. Returns whether any was repaired."""
    by_clause = {at_fault(fault): fault for fault in reversed(faults)}
    repaired = False
    for clause, fault in reversed(by_clause.items()):
        is_there = fault.definition is fault.zone or fault.definition in (fault.zone.children or ())
        if is_there and not clause.is_requested:
            repaired |= any(repair(draft, fault) for repair in repairs)
    return repaired


def _controllers(context: EditContext) -> set[str]:
    """The names that CONTROL may give: the registered ones, and any given from outside that elements have now."""
    own = {law.label for law in all_laws(context.world) if law.name == "BEHAVIOUR"}
    return {*context.controllers, *({element.control for element in context.world.parts.of_type(Element)} - own - {""})}
