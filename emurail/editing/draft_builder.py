"""Making an editable draft of a world, and finding the references in it."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial

from emurail.language import values
from emurail.language.dialect import dialect_of
from emurail.language.editable_world import Clause, WorldDraft, written_clauses
from emurail.language.editing_hooks import Editor
from emurail.language.schema import Field
from emurail.language.serializer import world_texts
from emurail.language.world_fields import file_form
from emurail.world.part_registry import NoSuchPart
from emurail.world.parts import Zone
from emurail.world.world import World

POSITION = re.compile(r"(.+\.)?[0-9]+,[0-9]+")
VALUES = ("ATTRIBUTES", "PARAMETERS", "WITH")  # The blocks in which a part is kept as a value.
KEPT_PART = re.compile(r"\(\[?part\(([0-9]+)\)\]?\)")  # As a save writes one.


def editors_of(world: World) -> list[Editor]:
    return [dialect_of(name).editor for name in world.laws]


def forms_of(world: World) -> dict[str, Field]:
    """The blocks that a builder may define or change, by name."""
    forms = file_form(dialect_of(name).additions for name in world.laws)
    return {form.name: form for form in forms if form.name != "CONTROLLER"}


def fields_of(form: Field) -> dict[str, Field]:
    return {each.name: each for each in form.fields or ()}


def references(world: World, tops: Sequence[Clause]) -> Iterator[Clause]:
    """The couples within these blocks whose values name parts."""
    readers = {values.reference, *(reader for editor in editors_of(world) for reader in editor.references)}

    def within(clauses: Sequence[Clause], fields: dict[str, Field]) -> Iterator[Clause]:
        for clause in clauses:
            if form := fields.get(clause.name):
                if clause.children:
                    yield from within(clause.children, fields_of(form))
                elif form.reader in readers:
                    yield clause

    return within(tops, forms_of(world))


def kept_values(top: Clause) -> Iterator[tuple[Clause, Clause]]:
    """Each named value within a definition, such as an attribute, as its block and itself."""
    for block in top.walk():
        if block.name in VALUES:
            yield from ((block, value) for value in block.children or ())


def draft_of(world: World) -> WorldDraft:
    """A draft of a world's present state. Each reference in it names its zone, so that no edit changes its meaning."""
    texts = world_texts(world)
    draft = WorldDraft(world, [clause for name in sorted(texts) for clause in written_clauses(texts[name])])
    in_full = cache(partial(_in_full, world))
    for top in (draft.settings, draft.queue, *draft.zones.values()):
        home = None if top in (draft.settings, draft.queue) else world.parts.find_zone(top.label)
        for clause in references(world, [top]):
            whole = ",".join(clause.atoms)
            atoms = [whole] if POSITION.fullmatch(whole) and len(clause.atoms) == 2 else clause.atoms
            clause.atoms = [in_full(home, atom) for atom in atoms]
    return draft


def _in_full(world: World, home: Zone | None, reference: str) -> str:
    """A reference with its zone in front. An edit may add the same label elsewhere, or remove the nearer of two."""
    for attempt in (f"{home.label}.{reference}", reference) if home else (reference,):
        try:
            part = world.parts.find(attempt, home)
        except NoSuchPart:
            continue
        is_whole = "." in reference or reference == str(part.id)
        return reference if is_whole else f"{world.parts.zone(part).label}.{reference}"
    return reference
