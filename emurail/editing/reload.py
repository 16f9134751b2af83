"""Reloading zones from the author's files while the running world keeps its state."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial

from emurail.editing.command_context import EditContext, Revision, zone_at
from emurail.editing.couple_parser import one_line
from emurail.editing.draft_builder import KEPT_PART, draft_of, editors_of, kept_values, references
from emurail.editing.reference_repair import remove_parts
from emurail.editing.validation import repair_and_build
from emurail.errors import EmurailError, suggestion
from emurail.language.blueprint import Blueprint
from emurail.language.editable_world import Clause, WorldDraft
from emurail.language.editing_hooks import ReloadPolicy
from emurail.laws.name_matching import pick
from emurail.laws.text import listed, some
from emurail.world.clock import parse_time
from emurail.world.part_registry import folded
from emurail.world.parts import INSIDE, NUMBERS, identifier, kind_of, zone_of
from emurail.world.world import World

KINDS = {
    "WORLD": ReloadPolicy(always_kept=("SEED", "CLOCK", "TICK", "SET-UP", "ENDED")),
    "ROOM": ReloadPolicy(match_keys=(("NAME", "DESCRIPTION"), ("NAME",))),
    "EXIT": ReloadPolicy(match_keys=(("FROM", "NAME", "TO"), ("FROM", "NAME"), ("FROM", "TO"))),
    "ELEMENT": ReloadPolicy(
        match_keys=(("NAME", "MADE-LIKE", "LOCATION"), ("NAME", "MADE-LIKE")),
        state=("LOCATION", "POSITION", "SCORE", "FINISHED", "BUSY-UNTIL", "PERCEIVED", "PLAYED-BY"),
        always_kept=("CONTROL",),
    ),
}


def kinds_of(*worlds: World) -> Mapping[str, ReloadPolicy]:
    """What the laws say of each sort of definition, taken together."""
    kinds = defaultdict(ReloadPolicy, KINDS)
    for editor in (editor for world in worlds for editor in editors_of(world)):
        for name, more in editor.kinds.items():
            first = kinds.setdefault(name, more)
            kinds[name] = first._replace(
                state={*first.state, *more.state}, always_kept={*first.always_kept, *more.always_kept}
            )
    return kinds


def _match_key(names: Sequence[str], clause: Clause) -> Hashable:
    return tuple(tuple(map(str, clause.all(name))) for name in names)


def match(old: Clause, new: Clause, kinds: Mapping[str, ReloadPolicy]) -> dict[Clause, Clause]:
    """Map each definition in the files' zone `new` to its counterpart in the live zone `old`, where it has one.

    They are matched by label, and then by traits such as NAME. An ID in the files is ignored.
    """
    pairs: dict[Clause, Clause] = {}
    for name in dict.fromkeys(clause.name for clause in new.children or () if clause.is_definition):
        live, from_files = [each for each in old.all(name) if not each.get("VISITOR")], new.all(name)
        if kinds[name].is_view:
            _pair(live, from_files, partial(_match_key, ["AT"]), pairs)
            continue
        _pair(live, [clause for clause in from_files if clause.label], lambda clause: clause.label, pairs)
        for match_keys in kinds[name].match_keys:
            # A part may have gained or lost a label, but one with another label is another part.
            _pair([clause for clause in live if not clause.label], from_files, partial(_match_key, match_keys), pairs)
            _pair(live, [clause for clause in from_files if not clause.label], partial(_match_key, match_keys), pairs)
    return pairs


def _pair(
    live: Sequence[Clause], from_files: Sequence[Clause], key: Callable[[Clause], Hashable], pairs: dict[Clause, Clause]
) -> None:
    taken = set(pairs.values())
    waiting: defaultdict[Hashable, list[Clause]] = defaultdict(list)
    for clause in reversed(live):
        if clause not in taken:
            waiting[key(clause)].append(clause)
    for clause in from_files:
        if clause not in pairs and (alike := waiting[key(clause)]):
            pairs[clause] = alike.pop()


def renumber(draft: WorldDraft, from_files: WorldDraft, pairs: Mapping[Clause, Clause], labels: Sequence[str]) -> None:
    """Give the files' definitions, and what refers to them, the identifiers of the running world."""
    ids: dict[int, int | None] = {}
    for label, zone in from_files.zones.items():
        ids[zone.id or 0] = (draft.zones[label].id or 0) if label in draft.zones else None
    for zone, clause in from_files.definitions():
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

    tops = [from_files.queue, *(from_files.zones[label] for label in labels)]
    if draft.void.label in labels:
        tops.append(from_files.settings)
    for clause in references(from_files.world, tops):
        clause.atoms = [str(live(int(atom)) or "unloaded") if atom.isdecimal() else atom for atom in clause.atoms]
    for block, value in (pair for top in tops for pair in kept_values(top)):
        kept = {atom: found[1] for atom in value.atoms if (found := KEPT_PART.fullmatch(atom))}
        if lacking := [atom for atom, part_id in kept.items() if live(int(part_id)) is None]:
            names = ", ".join(from_files.place(kept[atom]) for atom in lacking)
            draft.notes.append(f"Left {names} out of {value.name.lower()}, as the running world has no such part.")
        spelt = {atom: atom.replace(part_id, str(live(int(part_id)))) for atom, part_id in kept.items()}
        value.atoms = [spelt.get(atom, atom) for atom in value.atoms]
        if lacking:
            remove_parts(block, value, [spelt[atom] for atom in lacking])


RELOAD = "reload [ZONE ... | laws | all]"
VOID = ("laws", "world")  # The void holds the laws, and the settings go with it.


def reload(context: EditContext, said: str) -> Revision:
    """Replace the definitions of some zones by those in the author's files, keeping the state of the run."""
    if context.files is None:
        raise EmurailError("This world was not started from files that can be read again.")
    if not context.files.exists():
        raise EmurailError(f"{context.files} is not there any more.")
    # Building the files by themselves reports their mistakes by line, and spells them as the live draft is spelt.
    from_files = draft_of(
        Blueprint.read(context.files.absolute(), draws_faults=True).build(controllers=context.controllers)
    )
    draft = draft_of(context.world)
    labels = _labels(context, draft, from_files, one_line(said))
    _Reload(draft, from_files).take(labels)
    try:
        return repair_and_build(context, draft)
    except EmurailError as error:
        hint = "If the files changed elsewhere too, name those zones as well, or type reload all."
        raise EmurailError(f"{error}\n{hint}" if len(labels) < len(from_files.zones) else str(error)) from None


def _labels(context: EditContext, draft: WorldDraft, from_files: WorldDraft, said: str) -> list[str]:
    """The labels of the zones that the builder asks to reload."""
    zones = list(context.world.parts.zones.values())
    if folded(said) not in (*from_files.zones, *VOID, "all", "here", "zone") and (zone := pick(said, zones)):
        said = zone.label
    labels = []
    for word in folded(said).replace(",", " ").split() or ["here"]:
        if word in from_files.zones:
            labels.append(word)
        elif word == "all":
            labels += from_files.zones
        elif word in VOID:
            labels.append(draft.void.label)
        elif word == "here" or word in draft.zones:
            labels.append(zone_at(context.world, context.here).label if word == "here" else word)
            if labels[-1] not in from_files.zones:
                raise EmurailError(f"The files have no zone called {labels[-1]}. To be rid of it, destroy it.")
        elif word not in ("zone", "and") or len(said.split()) == 1:
            hint = suggestion(word, [*from_files.zones, *VOID, "all"])
            raise EmurailError(f"The files have no zone called {word[:40]}. {hint}".strip())
    return list(dict.fromkeys(labels))


class _Reload:
    """Merges zones from the files into `draft`, the running world's definitions, and reports changes."""

    def __init__(self, draft: WorldDraft, from_files: WorldDraft) -> None:
        self.draft, self.from_files = draft, from_files
        self.kinds = kinds_of(draft.world, from_files.world)
        self.editors = editors_of(draft.world)
        self.has_run = draft.world.is_set_up  # If not, there is no state to keep.
        setting = (name for editor in self.editors for name in editor.attributes_set(draft.world))
        self.running = {name.upper() for name in setting} if self.has_run else set()
        self.added: list[str] = []
        self.changed: list[str] = []
        self.kept: list[str] = []

    def take(self, labels: Sequence[str]) -> None:
        draft, from_files = self.draft, self.from_files
        draft.may_drop = True
        draft.notes.append(
            f"Reloaded {listed('the laws and settings' if each == draft.void.label else each for each in labels)}."
        )
        for label in labels:
            if label not in draft.zones:
                self.added.append(draft.called(draft.add_zone(label)))
        pairs: dict[Clause, Clause] = {}
        for label in from_files.zones.keys() & draft.zones.keys():
            pairs |= match(draft.zones[label], from_files.zones[label], self.kinds)
        renumber(draft, from_files, pairs, labels)
        for top in (from_files.settings, *from_files.zones.values()):
            for clause in top.walk():
                clause.is_requested = True
        for label in labels:
            self._zone(draft.zones[label], from_files.zones[label], pairs)
        if draft.void.label in labels:
            self._carry(draft.settings, from_files.settings)
            draft.settings = from_files.settings
        self._queue(labels)
        for heading, names in (("Added", self.added), ("Changed", self.changed)):
            if names:
                draft.notes.append(f"{heading} {some(names, 20)}.")
        if self.kept:
            draft.notes.append(f"Kept as they stand, since the laws set them: {some(self.kept, 20)}.")

    def _zone(self, zone: Clause, new: Clause, pairs: dict[Clause, Clause]) -> None:
        draft = self.draft
        from_files = [clause for clause in new.children or () if clause.is_definition]
        if self.has_run:
            from_files = [
                each
                for each in from_files
                if each in pairs or not any(editor.is_spent(zone, new, each) for editor in self.editors)
            ]
        matched = {pairs.get(clause) for clause in from_files}
        staying = []
        for clause in from_files:
            if clause in pairs:
                self._carry(pairs[clause], clause)
            else:
                self.added.append(draft.called(clause))
                clause.unset("HANDLE")  # New trains come after those that there are.
                for location in clause.all("LOCATION"):
                    location.is_requested = not self.has_run
        for old in [clause for clause in zone.children or () if clause.is_definition and clause not in matched]:
            is_made_by_the_run = old.get("VISITOR") or (old.name == "ELEMENT" and not old.label and self.has_run)
            if self.kinds[old.name].is_view:
                staying.append(bare := Clause(old.name, children=old.all("AT")))
                self._carry(old, bare)
            elif self.kinds[old.name].is_state or is_made_by_the_run:
                staying.append(old)
            else:
                draft.drop(zone, old, self._whereabouts(old))

        def own(clause: Clause) -> Clause:
            return Clause("ZONE", [], clause.label, [each for each in clause.children or () if not each.is_definition])

        couples = own(new)
        couples.put("ID", zone.all("ID"))
        self._carry(own(zone), couples)
        zone.children = [*(couples.children or ()), *from_files, *staying]

    def _whereabouts(self, old: Clause) -> str:
        holder = self.draft.find(old.value("LOCATION")) if old.get("LOCATION") else None
        carried = f", and which {self.draft.called(holder)} carried" if holder and holder.get("VISITOR") else ""
        return f"which the files do not have{carried}"

    def _carry(self, old: Clause, new: Clause) -> None:
        """Put the state of a live definition into the one from the files."""
        sort = self.kinds[new.name]
        self.draft.homes[new] = new.value("LOCATION")
        if old.value("CONTROL") != new.value("CONTROL"):  # The files' parameters are for another controller.
            new.unset("PARAMETERS")
        for name in (*sort.always_kept, *(sort.state if self.has_run else ())):
            new.put(name, old.all(name))
        self._carry_values(old, new)
        for editor in self.editors:
            editor.carry(self.draft, old, new)
        if _comparison_key(old) != _comparison_key(new) and self.draft.called(new) not in self.added:
            self.changed.append(self.draft.called(new))

    def _carry_values(self, old: Clause, new: Clause) -> None:
        """Keep the live attributes that the laws set, and the parameters that were given from outside the files."""
        live, from_files = (each.get("ATTRIBUTES") or Clause("ATTRIBUTES", children=[]) for each in (old, new))
        for name in sorted(self.running):
            if from_files.get(name) and from_files.value(name) != live.value(name):
                self.kept.append(f"the {name.lower()} of {self.draft.called(old)}")
            from_files.put(name, live.all(name))
        new.put("ATTRIBUTES", [from_files] if from_files.children else [])
        if given := old.get("PARAMETERS"):
            parameters = new.get("PARAMETERS") or Clause("PARAMETERS", children=[])
            parameters.add(*(each for each in given.children or () if not parameters.get(each.name)))
            new.put("PARAMETERS", [parameters])

    def _queue(self, labels: Sequence[str]) -> None:
        """Add what the files schedule for these zones and is yet to come."""
        draft = self.draft
        zones = {str(clause.id): zone.label for zone, clause in draft.definitions()}

        def concerns(queued: Clause) -> bool:
            subject = queued.value("BY") or queued.value("ON")
            return (zones.get(subject) or subject.rpartition(".")[0] or draft.void.label) in labels

        from_files = [queued for queued in self.from_files.queue.all("SCHEDULE") if concerns(queued)]
        wanted = Counter(map(str, from_files))
        for queued in draft.queue.all("SCHEDULE"):
            wanted[str(queued)] -= 1
            if wanted[str(queued)] < 0 and not self.has_run and concerns(queued):
                draft.drop(draft.queue, queued, "which the files do not have")
        for queued in from_files:
            if wanted[str(queued)] > 0 and _is_to_come(draft.world, queued.value("AT")):
                wanted[str(queued)] -= 1
                draft.queue.add(queued)
                self.added.append(draft.called(queued))


def _is_to_come(world: World, due: str) -> bool:
    """Whether a tick or a clock time, as a save spells it, lies after the world's present tick."""
    time = parse_time(due)
    return (world.clock.tick_of(time) if world.clock and time else int(due) if due.isdecimal() else 0) > world.tick


def _comparison_key(clause: Clause) -> object:
    """A key that is equal for definitions that differ only in the order of couples with different names."""
    children = sorted(clause.children or (), key=lambda child: child.name)
    return (
        clause.name,
        clause.label,
        ",".join(clause.atoms),
        [_comparison_key(each) for each in children if each.children != []],
    )
