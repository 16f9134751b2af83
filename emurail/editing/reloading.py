"""Taking zones from the author's files again, while their state stays."""

from collections import Counter
from collections.abc import Sequence

from emurail.editing.drafting import draft_of, editors_of
from emurail.editing.matching import match, renumber, sorts_of
from emurail.editing.phrasing import one_line
from emurail.editing.settling import settle
from emurail.editing.sites import Revision, Site, zone_at
from emurail.errors import EmurailError, suggestion
from emurail.language.blueprint import Blueprint
from emurail.language.document import Clause, WorldDraft
from emurail.laws.name_matching import pick
from emurail.laws.text import listed, some
from emurail.world.part_registry import folded

RELOAD = "reload [ZONE ... | laws | all]"
VOID = ("laws", "world")  # The void holds the laws, and the settings go with it.


def reload(site: Site, said: str) -> Revision:
    if site.files is None:
        raise EmurailError("This world was not started from files that can be read again.")
    if not site.files.exists():
        raise EmurailError(f"{site.files} is not there any more.")
    # Built as a world of their own, the files have their problems told by line, and come out spelt as a save is.
    filed = draft_of(Blueprint.read(site.files.absolute()).build(controllers=site.controllers))
    draft = draft_of(site.world)
    labels = _labels(site, draft, filed, one_line(said))
    _Reload(draft, filed).take(labels)
    try:
        return settle(site, draft)
    except EmurailError as error:
        hint = "If the files changed elsewhere too, name those zones as well, or type reload all."
        raise EmurailError(f"{error}\n{hint}" if len(labels) < len(filed.zones) else str(error)) from None


def _labels(site: Site, draft: WorldDraft, filed: WorldDraft, said: str) -> list[str]:
    zones = list(site.world.parts.zones.values())
    if folded(said) not in (*filed.zones, *VOID, "all", "here", "zone") and (zone := pick(said, zones)):
        said = zone.label
    labels = []
    for word in folded(said).replace(",", " ").split() or ["here"]:
        if word in filed.zones:
            labels.append(word)
        elif word == "all":
            labels += filed.zones
        elif word in VOID:
            labels.append(draft.void.label)
        elif word == "here" or word in draft.zones:
            labels.append(zone_at(site.world, site.here).label if word == "here" else word)
            if labels[-1] not in filed.zones:
                raise EmurailError(f"The files have no zone called {labels[-1]}. To be rid of it, destroy it.")
        elif word not in ("zone", "and") or len(said.split()) == 1:
            hint = suggestion(word, [*filed.zones, *VOID, "all"])
            raise EmurailError(f"The files have no zone called {word[:40]}. {hint}".strip())
    return list(dict.fromkeys(labels))


class _Reload:
    def __init__(self, draft: WorldDraft, filed: WorldDraft) -> None:
        self.draft, self.filed = draft, filed
        self.sorts = sorts_of(draft.world, filed.world)
        self.editors = editors_of(draft.world)
        self.has_run = draft.world.is_set_up  # If not, there is no state to keep.
        setting = (name for editor in self.editors for name in editor.attributes_set(draft.world))
        self.running = {name.upper() for name in setting} if self.has_run else set()
        self.added: list[str] = []
        self.changed: list[str] = []
        self.kept: list[str] = []

    def take(self, labels: Sequence[str]) -> None:
        draft, filed = self.draft, self.filed
        draft.may_drop = True
        draft.notes.append(
            f"Reloaded {listed('the laws and settings' if each == draft.void.label else each for each in labels)}."
        )
        for label in labels:
            if label not in draft.zones:
                self.added.append(draft.called(draft.add_zone(label)))
        pairs: dict[Clause, Clause] = {}
        for label in filed.zones.keys() & draft.zones.keys():
            pairs |= match(draft.zones[label], filed.zones[label], self.sorts)
        renumber(draft, filed, pairs, labels)
        for top in (filed.settings, *filed.zones.values()):
            for clause in top.walk():
                clause.firm = True
        for label in labels:
            self._zone(draft.zones[label], filed.zones[label], pairs)
        if draft.void.label in labels:
            self._carry(draft.settings, filed.settings)
            draft.settings = filed.settings
        self._queue(labels)
        for heading, names in (("Added", self.added), ("Changed", self.changed)):
            draft.notes += [f"{heading} {some(names, 20)}."] if names else []
        if self.kept:
            draft.notes.append(f"Kept as they stand, since the laws set them: {some(self.kept, 20)}.")

    def _zone(self, zone: Clause, new: Clause, pairs: dict[Clause, Clause]) -> None:
        draft = self.draft
        filed = [clause for clause in new.children or () if clause.is_definition]
        if self.has_run:
            filed = [
                each
                for each in filed
                if each in pairs or not any(editor.is_spent(zone, new, each) for editor in self.editors)
            ]
        matched = {pairs.get(clause) for clause in filed}
        staying = []
        for clause in filed:
            if clause in pairs:
                self._carry(pairs[clause], clause)
            else:
                self.added.append(draft.called(clause))
                clause.unset("HANDLE")  # New trains come after those that there are.
                for location in clause.all("LOCATION"):
                    location.firm = not self.has_run
        for old in [clause for clause in zone.children or () if clause.is_definition and clause not in matched]:
            if self.sorts[old.name].is_view:
                staying.append(bare := Clause(old.name, children=old.all("AT")))
                self._carry(old, bare)
            elif old.get("VISITOR") or (old.name == "ELEMENT" and not old.label and self.has_run):
                staying.append(old)
            else:
                draft.drop(zone, old, self._whereabouts(old))

        def own(clause: Clause) -> Clause:
            return Clause("ZONE", [], clause.label, [each for each in clause.children or () if not each.is_definition])

        couples = own(new)
        couples.put("ID", zone.all("ID"))
        self._carry(own(zone), couples)
        zone.children = [*(couples.children or ()), *filed, *staying]

    def _whereabouts(self, old: Clause) -> str:
        holder = self.draft.find(old.value("LOCATION")) if old.get("LOCATION") else None
        carried = f", and which {self.draft.called(holder)} carried" if holder and holder.get("VISITOR") else ""
        return f"which the files do not have{carried}"

    def _carry(self, old: Clause, new: Clause) -> None:
        """Put the state of a live definition into the one from the files."""
        sort = self.sorts[new.name]
        self.draft.homes[new] = new.value("LOCATION")
        for name in (*sort.given, *(sort.state if self.has_run else ())):
            new.put(name, old.all(name))
        self._carry_values(old, new)
        for editor in self.editors:
            editor.carry(self.draft, old, new)
        if _gist(old) != _gist(new) and self.draft.called(new) not in self.added:
            self.changed.append(self.draft.called(new))

    def _carry_values(self, old: Clause, new: Clause) -> None:
        """An attribute that the laws set is state. A parameter that the files lack was given from outside."""
        live, filed = (each.get("ATTRIBUTES") or Clause("ATTRIBUTES", children=[]) for each in (old, new))
        for name in sorted(self.running):
            if filed.get(name) and filed.value(name) != live.value(name):
                self.kept.append(f"the {name.lower()} of {self.draft.called(old)}")
            filed.put(name, live.all(name))
        new.put("ATTRIBUTES", [filed] if filed.children else [])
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

        filed = [queued for queued in self.filed.queue.all("SCHEDULE") if concerns(queued)]
        wanted = Counter(map(str, filed))
        for queued in draft.queue.all("SCHEDULE"):
            wanted[str(queued)] -= 1
            if wanted[str(queued)] < 0 and not self.has_run and concerns(queued):
                draft.drop(draft.queue, queued, "which the files do not have")
        for queued in filed:
            if wanted[str(queued)] > 0 and int(queued.value("AT")) > draft.world.tick:
                wanted[str(queued)] -= 1
                draft.queue.add(queued)
                self.added.append(draft.called(queued))


def _gist(clause: Clause) -> object:
    """The same for definitions that differ only in the order of couples with different names."""
    children = sorted(clause.children or (), key=lambda child: child.name)
    return clause.name, clause.label, ",".join(clause.atoms), [_gist(each) for each in children if each.children != []]
