"""From a draft to a world that builds. The loader finds what has lost its footing, and that is mended."""

from collections import Counter
from collections.abc import Callable, Sequence

from emurail.editing.drafting import editors_of
from emurail.editing.finding import all_laws
from emurail.editing.mending import Mender
from emurail.editing.proofs import Proof, at_fault
from emurail.editing.sites import Revision, Site
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.diagnostics import WorldError
from emurail.language.document import DraftError, WorldDraft
from emurail.language.editor import Editor
from emurail.language.serializer import world_texts
from emurail.world.parts import Element

Mend = Callable[[WorldDraft, DraftError], bool]


def settle(site: Site, draft: WorldDraft) -> Revision:
    editors: list[Editor] = [*editors_of(site.world), Mender()]
    controllers = _controllers(site)
    # A definition that is dropped may take much with it, so nothing is moved until the definitions stand.
    stages: list[list[Mend]] = [[editor.mend_definition for editor in editors]] if draft.may_drop else []
    stages.append([editor.mend_state for editor in editors])
    while True:
        for editor in editors:
            editor.prepare(draft)
        proof = Proof(draft)
        try:
            blueprint = Blueprint.from_texts(proof.texts)
            built = blueprint.build(controllers=controllers)
        except WorldError as error:
            flaws = [proof.flaw(problem) for problem in error.problems]
            if typed := [flaw for flaw in flaws if at_fault(flaw).spots]:
                raise proof.refusal(typed) from None
            if not any(_mend(draft, flaws, mends) for mends in stages) or Proof(draft).texts == proof.texts:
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


def _controllers(site: Site) -> set[str]:
    """A controller that was given from outside stays, though it is not registered."""
    own = {law.label for law in all_laws(site.world) if law.name == "BEHAVIOUR"}
    return {*site.controllers, *({element.control for element in site.world.parts.of_type(Element)} - own - {""})}
