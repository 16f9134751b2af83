"""The tools that a world gives its builders."""

from collections.abc import Callable, Sequence
from functools import partial

from emurail.editing import changing, creating, reloading
from emurail.editing.drafting import draft_of, editors_of
from emurail.editing.phrasing import one_line
from emurail.editing.settling import settle
from emurail.editing.sites import Revision, Site, Tool, zone_at
from emurail.language.document import WorldDraft
from emurail.language.editor import Edit
from emurail.world.world import World

Revise = Callable[[Site, WorldDraft, str], None]


def _use(revise: Revise, site: Site, said: str) -> Revision:
    said = one_line(said)
    draft = draft_of(site.world)
    revise(site, draft, said)
    return settle(site, draft)


def _apply(edit: Edit, site: Site, draft: WorldDraft, said: str) -> None:
    edit.apply(draft, zone_at(site.world, site.here), said)


def tools(world: World) -> Sequence[Tool]:
    edits = [edit for editor in editors_of(world) for edit in editor.edits]
    return [
        Tool("dig", creating.DIG, "Make a room, or join one, with exits both ways.", partial(_use, creating.dig)),
        Tool("create", creating.CREATE, "Add a thing, or any definition.", partial(_use, creating.create)),
        Tool("change", changing.CHANGE, "Set or remove couples of a definition.", partial(_use, changing.change)),
        Tool("destroy", changing.DESTROY, "Remove a part or a law.", partial(_use, changing.destroy)),
        *(Tool(edit.verb, edit.usage, edit.help, partial(_use, partial(_apply, edit))) for edit in edits),
        Tool("reload", reloading.RELOAD, "Read zones or the laws from the files again.", reloading.reload),
    ]
