"""Parsing and checking the couples that a builder types."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from emurail.editing.command_context import EditContext, locus_at
from emurail.editing.draft_builder import VALUES, editors_of, fields_of, references
from emurail.editing.part_lookup import exact_part, find_part
from emurail.editing.validation import at_words, typing_error
from emurail.errors import EmurailError
from emurail.language.diagnostics import Problem, Source, WorldError
from emurail.language.editable_world import Clause, WorldDraft, typed_clauses
from emurail.language.parser import DEEPEST
from emurail.language.schema import Field
from emurail.language.value_formatting import quoted
from emurail.world.parts import Part
from emurail.world.perception import UNPRINTABLE

LONGEST = 2000
REMOVE = "NO"
PROSE = ("NAME", "DESCRIPTION", "HELP")  # The couples whose quotes may be left out.
RESERVED = ("ID", "USED-ID", "FORMAT", "TICK", "SET-UP", "VISITOR", "PLAYED-BY", "PERCEIVED")
PIECE = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}]|[^\s{}]+')


def one_line(said: str) -> str:
    """Normalise a typed line. Raises `EmurailError` if it is too long or has a control character."""
    if len(said) > LONGEST:
        raise EmurailError(f"A line may have at most {LONGEST:,} characters.")
    said = unicodedata.normalize("NFC", re.sub(r"\s", " ", said).strip())
    if found := UNPRINTABLE.search(said):
        raise EmurailError(f"That holds the control character U+{ord(found[0]):04X}.")
    return said


def read_couples(said: str, form: Field) -> list[Clause]:
    """Parse typed couples for a block. If they do not fit it as they are, quotes are put around names and prose."""
    if said.count("{") > LONGEST // DEEPEST * 2:
        raise EmurailError("That has too many blocks for one line.")
    mended = _with_quotes(said, {REMOVE, *_names(form)})
    if mended != said and "#" not in said:
        try:
            if _fit(clauses := typed_clauses(Source("", said)), form):
                return clauses
        except WorldError:
            pass
    try:
        return typed_clauses(Source("", mended))
    except WorldError as error:
        raise typing_error(error) from None


def _names(form: Field) -> set[str]:
    return {each.name for field in form.fields or () for each in (field, *(field.fields or ()))}


def _fit(clauses: Sequence[Clause], form: Field) -> bool:
    fields = fields_of(form)
    for clause in clauses:
        if clause.name == REMOVE:
            fits = bool(clause.atoms) and all(atom.upper() in fields for atom in clause.atoms)
        elif clause.name not in fields:
            fits = bool(form.others)
        elif clause.children is None:
            fits = len(clause.atoms) == 1 or (bool(clause.atoms) and clause.name not in PROSE)
        else:
            fits = _fit(clause.children, fields[clause.name])
        if not fits:
            return False
    return True


def _with_quotes(said: str, names: Collection[str]) -> str:
    """Quote the bare words after NAME, DESCRIPTION or HELP, up to a brace or the next name in capitals."""
    pieces, index, done, result = list(PIECE.finditer(said)), 0, 0, ""
    while index < len(pieces):
        is_prose, index = pieces[index][0].upper() in PROSE, index + 1
        if is_prose and index < len(pieces) and pieces[index][0] == "=":
            result, done, index = result + said[done : pieces[index].start()], pieces[index].end(), index + 1
        if not is_prose or index == len(pieces) or pieces[index][0][0] in '"({}' or pieces[index][0] in names:
            continue
        first = index
        while index < len(pieces) and pieces[index][0] not in ("{", "}", *names):
            index += 1
        start, end = pieces[first].start(), pieces[index - 1].end()
        result, done = f"{result}{said[done:start]}{quoted(said[start:end])}", end
    return result + said[done:]


def names_changed(clause: Clause) -> list[str]:
    """The names of the couples that a typed clause sets, or removes with NO."""
    return [atom.upper() for atom in clause.atoms] if clause.name == REMOVE else [clause.name]


def error_at(clause: Clause, message: str, hint: str = "") -> EmurailError:
    """An error that points at a typed clause."""
    return EmurailError(at_words(Problem(clause.spots[0], message, hint)))


def check_and_resolve(context: EditContext, draft: WorldDraft, block: Clause) -> None:
    """Refuse couples that only the server may set, and turn `here` and quoted names into references."""
    reserved = {*RESERVED, *(name for editor in editors_of(context.world) for name in editor.reserved)}
    _check(block, reserved)
    for clause in references(context.world, [block]):
        if [atom.casefold() for atom in clause.atoms] == ["here"]:
            clause.atoms = [place_here(context, draft)]
        elif any(" " in atom for atom in clause.atoms):  # No label has a space, so these are names.
            clause.atoms = [_reference_for(context, draft, atom) for atom in clause.atoms]
        elif clause.name == "LOCATION" and (part := exact_part(context.world, context.here, ",".join(clause.atoms))):
            clause.atoms = [_defined_reference(draft, part)] if part.is_view else clause.atoms


def _reference_for(context: EditContext, draft: WorldDraft, atom: str) -> str:
    return _defined_reference(draft, find_part(context.world, context.here, atom)) if " " in atom else atom


def _check(block: Clause, reserved: Collection[str]) -> None:
    for clause in block.children or ():
        for name in names_changed(clause):
            if name in reserved:
                raise error_at(clause, f"{name} is the server's to set")
        if clause.name == "CONTROL" and any(mark in atom for atom in clause.atoms for mark in ":\\"):
            raise error_at(clause, "CONTROL takes the name of a registered controller or a behaviour, not a file")
        if clause.name not in (*VALUES, "MEMORY"):
            _check(clause, reserved)


def place_here(context: EditContext, draft: WorldDraft) -> str:
    locus = locus_at(context.world, context.here)
    if locus is None:
        raise EmurailError("You are nowhere, so name the place that you mean.")
    return _defined_reference(draft, locus)


def _defined_reference(draft: WorldDraft, part: Part) -> str:
    """A reference to a part. One that its laws make on demand is defined first, so that it can hold an element."""
    if part.is_view:
        for editor in editors_of(draft.world):
            editor.define(draft, part)
    return draft.reference(part)
