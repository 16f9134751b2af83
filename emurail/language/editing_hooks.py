"""The hooks through which a set of laws takes part in the editing of a running world."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import ClassVar, NamedTuple

from emurail.language.editable_world import Clause, DraftProblem, WorldDraft
from emurail.language.values import Reader
from emurail.world.parts import Part, Zone
from emurail.world.world import World


class Edit(NamedTuple):
    """A builder's command that laws add. `apply` takes the draft, the builder's zone and the words after the verb."""

    verb: str
    usage: str
    help: str
    apply: Callable[[WorldDraft, Zone, str], None]


class ReloadPolicy(NamedTuple):
    """How a reload treats the definitions of one name."""

    match_keys: Sequence[Sequence[str]] = (
        ("NAME",),
    )  # Sets of couples that identify one without a label; surest first.
    state: Collection[str] = ()  # The couples that a run changes, which the files do not override.
    always_kept: Collection[str] = ()  # Those that stay even in a world that has not begun.
    is_view: bool = False  # The part is there whether it is defined or not, and is known by its AT.
    is_state: bool = False  # Only a save has such a block, so a reload keeps it.


class Editor:
    """The base class of those hooks, given as `Dialect.editor`. Each default does nothing."""

    edits: Sequence[Edit] = ()
    kinds: ClassVar[Mapping[str, ReloadPolicy]] = {}
    references: Collection[Reader] = ()  # The readers of their own whose values name parts.
    reserved: Collection[str] = ()  # The couples that no builder may give.

    def attributes_set(self, world: World) -> Collection[str]:
        """The attributes that the laws change as the world runs."""
        return ()

    def define(self, draft: WorldDraft, part: Part) -> Clause | None:
        """The definition of a part that has no ID in the files, added to the draft if need be. None for other parts."""
        return None

    def changing(self, definition: Clause, names: Collection[str]) -> None:
        """Called before a builder sets these couples. Remove whatever was derived from their old values."""

    def carry(self, draft: WorldDraft, old: Clause, new: Clause) -> None:
        """Copy state from a live definition to its reloaded one, beyond what its `ReloadPolicy` lists."""

    def is_spent(self, live: Clause, from_files: Clause, definition: Clause) -> bool:
        """Whether the run has used up a part that only the files have, so that a reload must not bring it back.

        `live` is the zone in the running world, and `from_files` the zone in the files.
        """
        return False

    def prepare(self, draft: WorldDraft) -> None:
        """Make a draft consistent. Called before each attempt to build it."""

    def repair_definition(self, draft: WorldDraft, fault: DraftProblem) -> bool:
        """Trim or drop a definition that refers to something that is gone. Returns whether this editor did so."""
        return False

    def repair_state(self, draft: WorldDraft, fault: DraftProblem) -> bool:
        """Repair a part's state, such as its location, and return whether this editor did so.

        Raise `EmurailError` to refuse the edit instead.
        """
        return False

    def review(self, draft: WorldDraft, built: World) -> bool:
        """Repair what builds but could not run. Returns whether the draft was changed, and has to be built again."""
        return False
