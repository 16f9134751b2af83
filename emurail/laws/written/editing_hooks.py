"""Editing support for written laws: grid squares, reloaded grids, and rules that name removed elements."""

from collections.abc import Collection
from typing import ClassVar

from emurail.language.doors import align_doors
from emurail.language.editable_world import Clause, DraftProblem, WorldDraft, text_clause
from emurail.language.editing_hooks import Editor, ReloadPolicy
from emurail.language.lookalike_characters import capitals
from emurail.language.value_formatting import quoted
from emurail.laws.written.laws import written_laws
from emurail.laws.written.room_grids import Square
from emurail.world.parts import Element, Part
from emurail.world.world import World


def _attributes(definition: Clause | None) -> list[Clause]:
    block = definition.get("ATTRIBUTES") if definition else None
    return list(block.children or ()) if block else []


class _SquareAttributes(Clause):
    """The ATTRIBUTES of a square that a builder is changing, with those that it has from its legend."""

    @classmethod
    def showing(cls, legend: Clause, square: Clause) -> "_SquareAttributes":
        merged = {each.name: each for each in (*_attributes(legend), *_attributes(square))}
        return cls("ATTRIBUTES", children=list(merged.values()))

    def unset(self, *names: str) -> None:
        """Set attributes to none. Merely removing one would bring back the legend's value."""
        for name in names:
            self.set(name, "none")


class WrittenEditor(Editor):
    """The hooks that keep grids and rules valid when a running world is edited or reloaded."""

    kinds: ClassVar = {"WORLD": ReloadPolicy(always_kept=("GONE",)), "GRID": ReloadPolicy(match_keys=((),))}
    reserved = ("GONE", "FILLED")

    def attributes_set(self, world: World) -> Collection[str]:
        return written_laws(world).context.written

    def define(self, draft: WorldDraft, part: Part) -> Clause | None:
        if not isinstance(part, Square):
            return None
        (grid,), at = draft.zone_of(part).all("GRID"), draft.reference(part)
        square = next((each for each in grid.all("SQUARE") if each.value("AT") == at), None)
        if square is None:
            grid.add(square := Clause("SQUARE", children=[Clause("AT", [at])]))
        (legend,) = (each for each in grid.all("LEGEND") if each.value("KEY") == quoted(part.key))
        square.put("ATTRIBUTES", [_SquareAttributes.showing(legend, square)])
        return square

    def changing(self, definition: Clause, names: Collection[str]) -> None:
        definition.is_edited = True

    def carry(self, draft: WorldDraft, old: Clause, new: Clause) -> None:
        """On a reload that leaves the map unchanged, keep the squares' attributes that rules have set or removed."""
        if new.name != "GRID" or not draft.world.is_set_up or old.value("MAP") != new.value("MAP"):
            return
        written = {capitals(name) for name in self.attributes_set(draft.world)}
        live, from_files = ({each.value("AT"): each for each in grid.all("SQUARE")} for grid in (old, new))
        for at in live | from_files:
            kept = [each for each in _attributes(live.get(at)) if each.name in written]
            kept += [each for each in _attributes(from_files.get(at)) if each.name not in written]
            if at not in from_files and kept:
                new.add(from_files.setdefault(at, Clause("SQUARE", children=live[at].all("AT"))))
            if at in from_files:
                from_files[at].put("ATTRIBUTES", [Clause("ATTRIBUTES", children=kept)] if kept else [])

    def is_spent(self, live: Clause, from_files: Clause, definition: Clause) -> bool:
        """Whether a definition is of something that an unchanged map lays out, such as food. It is not made again."""
        old, new = live.get("GRID"), from_files.get("GRID")
        if not (old and new and old.value("MAP") == new.value("MAP")) or definition.label:
            return False
        return any(
            definition.value("MADE-LIKE") in holds.atoms for key in old.all("LEGEND") for holds in key.all("HOLDS")
        )

    def prepare(self, draft: WorldDraft) -> None:
        align_doors(draft)
        self._note_gone(draft)

    def _note_gone(self, draft: WorldDraft) -> None:
        """List in GONE the removed elements that rules still name, so that those names evaluate to none."""
        labels = {
            spelling
            for zone, clause in draft.definitions()
            if clause.get("ID") or clause.is_requested
            for spelling in (clause.label, f"{zone.label}.{clause.label}")
        }
        gone = []
        for name, part in written_laws(draft.world).context.mentions.items():
            if name not in labels and (part is None or isinstance(part, Element)):
                gone += text_clause("GONE", name).atoms
                note = f"Where the laws name {name}, it now stands for none."
                if part and draft.world.parts.holds(part) and note not in draft.notes:
                    draft.notes.append(note)
        draft.settings.put("GONE", [Clause("GONE", gone)] if gone else [])

    def review(self, draft: WorldDraft, built: World) -> bool:
        """Drop the queued blocks of rules that have gained or lost a THEN, since blocks are known by their numbers."""
        before, after = (written_laws(world).context.effect_runner.block_counts for world in (draft.world, built))
        stems = ((queued, queued.value("DO").strip('"').rpartition("/")[0]) for queued in draft.queue.all("SCHEDULE"))
        stale = [queued for queued, stem in stems if before[stem] != after[stem] and not queued.is_requested]
        for queued in stale:
            draft.drop(draft.queue, queued, "as its rule has other delayed blocks now")
        return bool(stale)

    def repair_state(self, draft: WorldDraft, error: DraftProblem) -> bool:
        if error.names[:2] != ("GRID", "SQUARE"):
            return False
        error.definition.remove(error.path[0])
        draft.notes.append(f"Dropped square {error.path[0].value('AT')}, which is off the grid.")
        return True
