"""What a set of laws has to say when a running world is edited."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import ClassVar, NamedTuple

from emurail.language.document import Clause, DraftError, WorldDraft
from emurail.language.values import Reader
from emurail.world.parts import Part, Zone
from emurail.world.world import World


class Edit(NamedTuple):
    """A builder's tool. `apply` takes the zone where the builder stands, and the words after the verb."""

    verb: str
    usage: str
    help: str
    apply: Callable[[WorldDraft, Zone, str], None]


class CreatableKind(NamedTuple):
    """How a reload treats the definitions of one name."""

    traits: Sequence[Sequence[str]] = (("NAME",),)  # Sets of couples that identify one without a label; surest first.
    state: Collection[str] = ()  # The couples that a run changes, which the files do not override.
    given: Collection[str] = ()  # Those that stay even in a world that has not begun.
    is_view: bool = False  # The part is there whether it is defined or not, and is known by its AT.


class Editor:
    """Each method has a default that does nothing."""

    edits: Sequence[Edit] = ()
    sorts: ClassVar[Mapping[str, CreatableKind]] = {}
    references: Collection[Reader] = ()  # The readers of their own whose values name parts.
    reserved: Collection[str] = ()  # The couples that no builder may give.

    def attributes_set(self, world: World) -> Collection[str]:
        """The attributes that the laws change as the world runs."""
        return ()

    def define(self, draft: WorldDraft, part: Part) -> Clause | None:
        """The definition of a part that has no ID in the files. It is added to the draft if there is none."""
        return None

    def changing(self, definition: Clause, names: Collection[str]) -> None:
        """A builder is about to give these couples. Take away what was worked out from the old ones."""

    def carry(self, draft: WorldDraft, old: Clause, new: Clause) -> None:
        """Take over what state a reloaded definition keeps besides that of its `CreatableKind`."""

    def is_spent(self, live: Clause, filed: Clause, definition: Clause) -> bool:
        """Given a zone as it is and as the files have it: whether a part that only they have has been used up."""
        return False

    def prepare(self, draft: WorldDraft) -> None:
        """Bring a draft into order before it is built."""

    def mend_definition(self, draft: WorldDraft, flaw: DraftError) -> bool:
        """Cut back or drop a definition that refers to what is gone. False if this is not theirs to mend."""
        return False

    def mend_state(self, draft: WorldDraft, flaw: DraftError) -> bool:
        """The same for how a part stands. Raises `EmurailError` if the edit is to be refused instead."""
        return False

    def review(self, draft: WorldDraft, built: World) -> bool:
        """The same for what builds but could not go on. True if the draft was changed."""
        return False
