"""The table of builders' commands."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from emurail.editing import change_commands, create_commands, reload
from emurail.editing.command_context import EditContext, Revision, Tool, zone_at
from emurail.editing.couple_parser import one_line
from emurail.editing.draft_builder import draft_of, editors_of
from emurail.editing.validation import repair_and_build
from emurail.language.editable_world import WorldDraft
from emurail.language.editing_hooks import Edit
from emurail.world.world import World

Revise = Callable[[EditContext, WorldDraft, str], None]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """An edit makes very many objects that live until it ends, and searching them for garbage would only slow it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def _use(revise: Revise, context: EditContext, said: str) -> Revision:
    said = one_line(said)
    draft = draft_of(context.world)
    revise(context, draft, said)
    return repair_and_build(context, draft)


def _apply(edit: Edit, context: EditContext, draft: WorldDraft, said: str) -> None:
    edit.apply(draft, zone_at(context.world, context.here), said)


def tools(world: World) -> Sequence[Tool]:
    """The editing commands for a world: the general ones, and those that its laws add."""
    edits = [edit for editor in editors_of(world) for edit in editor.edits]
    return [
        Tool(
            "dig",
            create_commands.DIG,
            "Make a room, or join one, with exits both ways.",
            partial(_use, create_commands.dig),
        ),
        Tool(
            "create", create_commands.CREATE, "Add a thing, or any definition.", partial(_use, create_commands.create)
        ),
        Tool(
            "change",
            change_commands.CHANGE,
            "Set or remove couples of a definition.",
            partial(_use, change_commands.change),
        ),
        Tool("destroy", change_commands.DESTROY, "Remove a part or a law.", partial(_use, change_commands.destroy)),
        *(Tool(edit.verb, edit.usage, edit.help, partial(_use, partial(_apply, edit))) for edit in edits),
        Tool("reload", reload.RELOAD, "Read zones or the laws from the files again.", reload.reload),
    ]
