"""Which definition in the author's files is which in the running world."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial

from emurail.editing.drafting import KEPT_PART, editors_of, kept_values, references
from emurail.editing.mending import strike_parts
from emurail.language.document import Clause, WorldDraft
from emurail.language.editor import CreatableKind
from emurail.world.parts import INSIDE, NUMBERS, identifier, kind_of, zone_of
from emurail.world.world import World

SORTS = {
    "WORLD": CreatableKind(given=("SEED", "TICK", "SET-UP", "ENDED")),
    "ROOM": CreatableKind(traits=(("NAME", "DESCRIPTION"), ("NAME",))),
    "EXIT": CreatableKind(traits=(("FROM", "NAME", "TO"), ("FROM", "NAME"), ("FROM", "TO"))),
    "ELEMENT": CreatableKind(
        traits=(("NAME", "MADE-LIKE", "LOCATION"), ("NAME", "MADE-LIKE")),
        state=("LOCATION", "POSITION", "SCORE", "FINISHED", "BUSY-UNTIL", "PERCEIVED", "PLAYED-BY"),
        given=("CONTROL",),
    ),
}


def sorts_of(*worlds: World) -> Mapping[str, CreatableKind]:
    """What the laws say of each sort of definition, taken together."""
    sorts = defaultdict(CreatableKind, SORTS)
    for editor in (editor for world in worlds for editor in editors_of(world)):
        for name, more in editor.sorts.items():
            first = sorts.setdefault(name, more)
            sorts[name] = first._replace(state={*first.state, *more.state}, given={*first.given, *more.given})
    return sorts


def _traits(names: Sequence[str], clause: Clause) -> Hashable:
    return tuple(tuple(map(str, clause.all(name))) for name in names)


def match(old: Clause, new: Clause, sorts: Mapping[str, CreatableKind]) -> dict[Clause, Clause]:
    """The live definition of each in a zone of the files that has one. A number in the files says nothing."""
    pairs: dict[Clause, Clause] = {}
    for name in dict.fromkeys(clause.name for clause in new.children or () if clause.is_definition):
        live, filed = [each for each in old.all(name) if not each.get("VISITOR")], new.all(name)
        if sorts[name].is_view:
            _pair(live, filed, partial(_traits, ["AT"]), pairs)
            continue
        _pair(live, [clause for clause in filed if clause.label], lambda clause: clause.label, pairs)
        for traits in sorts[name].traits:
            # A part may have gained or lost a label, but one with another label is another part.
            _pair([clause for clause in live if not clause.label], filed, partial(_traits, traits), pairs)
            _pair(live, [clause for clause in filed if not clause.label], partial(_traits, traits), pairs)
    return pairs


def _pair(
    live: Sequence[Clause], filed: Sequence[Clause], key: Callable[[Clause], Hashable], pairs: dict[Clause, Clause]
) -> None:
    taken = set(pairs.values())
    waiting: defaultdict[Hashable, list[Clause]] = defaultdict(list)
    for clause in reversed(live):
        if clause not in taken:
            waiting[key(clause)].append(clause)
    for clause in filed:
        if clause not in pairs and (alike := waiting[key(clause)]):
            pairs[clause] = alike.pop()


def renumber(draft: WorldDraft, filed: WorldDraft, pairs: Mapping[Clause, Clause], labels: Sequence[str]) -> None:
    """Give the files' definitions, and what refers to them, the identifiers of the running world."""
    ids: dict[int, int | None] = {}
    for label, zone in filed.zones.items():
        ids[zone.id or 0] = (draft.zones[label].id or 0) if label in draft.zones else None
    for zone, clause in filed.definitions():
        if (own := clause.id) is not None:
            ids[own] = pairs[clause].id if clause in pairs else None
            if ids[own] is None and zone.label in labels:
                ids[own] = draft.new_id(draft.zones[zone.label], kind_of(own))
            if ids[own] is not None:
                clause.set("ID", ids[own])

    def live(part_id: int) -> int | None:
        if part_id in ids:
            return ids[part_id]
        if kind_of(part_id) > INSIDE:
            return (container := live(part_id - INSIDE * NUMBERS)) and container + INSIDE * NUMBERS
        zone = ids.get(identifier(zone_of(part_id), 0, 0))  # What a map makes is numbered by its position.
        return None if zone is None else identifier(zone_of(zone), kind_of(part_id), part_id % NUMBERS)

    tops = [filed.queue, *(filed.zones[label] for label in labels)]
    tops += [filed.settings] * (draft.void.label in labels)
    for clause in references(filed.world, tops):
        clause.atoms = [str(live(int(atom)) or "unloaded") if atom.isdecimal() else atom for atom in clause.atoms]
    for block, value in (pair for top in tops for pair in kept_values(top)):
        kept = {atom: found[1] for atom in value.atoms if (found := KEPT_PART.fullmatch(atom))}
        if lacking := [atom for atom, part_id in kept.items() if live(int(part_id)) is None]:
            names = ", ".join(filed.place(kept[atom]) for atom in lacking)
            draft.notes.append(f"Left {names} out of {value.name.lower()}, as the running world has no such part.")
        spelt = {atom: atom.replace(part_id, str(live(int(part_id)))) for atom, part_id in kept.items()}
        value.atoms = [spelt.get(atom, atom) for atom in value.atoms]
        if lacking:
            strike_parts(block, value, [spelt[atom] for atom in lacking])
