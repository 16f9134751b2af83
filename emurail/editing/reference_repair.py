"""Repairing elements, exits and queued actions when something that they refer to is gone."""

from collections.abc import Iterator

from emurail.editing.draft_builder import KEPT_PART, POSITION, kept_values
from emurail.language.editable_world import Clause, DraftProblem, WorldDraft
from emurail.language.editing_hooks import Editor
from emurail.world.parts import Element
from emurail.world.world import World

VISITOR_ATTRIBUTES = ("AWAY-FROM", "OPERATED")  # A visitor's attributes, which the server checks when they come back.


class ReferenceFixer(Editor):
    """The repairs that every world gets. It remembers where it has moved elements, so each edit needs a new one."""

    def __init__(self) -> None:
        self._fallback_places: dict[Clause, Iterator[str]] = {}  # The places left to try for each displaced element.
        self._moves: dict[Clause, str] = {}  # The note that says where each has gone.

    def repair_definition(self, draft: WorldDraft, fault: DraftProblem) -> bool:
        match fault.names:
            case ("EXIT", "FROM" | "TO" | "HEADING"):
                draft.drop(fault.zone, fault.definition, f"as {fault.problem.message}")
            case ("ROOM", "WITHIN") | ("WORLD", "ENTRANCE" | "VISITORS") | ("ELEMENT", "MADE-LIKE") | (_, "CONTROL"):
                _remove_couple(draft, fault)
            case (_, "SKILLS" | "PERCEIVES"):
                return _remove_lost_words(draft, fault)
            case _:
                return False
        return True

    def repair_state(self, draft: WorldDraft, fault: DraftProblem) -> bool:
        match fault.names:
            case ("SCHEDULE", *_):
                draft.drop(draft.queue, fault.definition, f"as {fault.problem.message}")
            case ("ELEMENT", "LOCATION"):
                self._move(draft, fault.definition)
            case ("ELEMENT", "POSITION" | "PLAYED-BY"):
                _remove_couple(draft, fault)
            case _:
                return False
        return True

    def _move(self, draft: WorldDraft, element: Clause) -> None:
        fallback = next(self._fallback_places.setdefault(element, _fallback_places(draft, element)), None)
        element.unset("LOCATION", "POSITION")
        if fallback:
            element.set("LOCATION", fallback)
        if element in self._moves:
            draft.notes.remove(self._moves[element])
        where = f"to {draft.place(fallback)}" if fallback else "into the void"
        self._moves[element] = f"Moved {draft.called(element)} {where}."
        draft.notes.append(self._moves[element])

    def review(self, draft: WorldDraft, built: World) -> bool:
        """Remove references to destroyed parts from attributes and other values, which the loader does not check."""

        def is_gone(atom: str) -> bool:
            found = KEPT_PART.fullmatch(atom)
            return bool(found and draft.world.parts.get(int(found[1])) and not built.parts.get(int(found[1])))

        if all(built.parts.get(part.id) for part in draft.world.parts) and not draft.world.parts.views:
            return False
        owners = [draft.settings, *(clause for _, clause in draft.definitions()), *draft.queue.all("SCHEDULE")]
        values = [(owner, *pair) for owner in owners for pair in kept_values(owner)]
        values += [
            (zone, *pair)
            for zone in draft.zones.values()
            for own in zone.all("ATTRIBUTES")
            for pair in kept_values(own)
        ]
        repaired = False
        for owner, block, value in values:
            gone = [atom for atom in value.atoms if is_gone(atom)]
            if not gone or (owner.get("VISITOR") and value.name in VISITOR_ATTRIBUTES):
                continue
            repaired = True
            names = ", ".join(draft.place(found[1]) for found in map(KEPT_PART.fullmatch, gone) if found)
            # An action ON a part that is still there may be the end of a temporary change, which has to come.
            if block.name == "WITH" and len(value.atoms) == 1 and not owner.get("ON") and "[" not in gone[0]:
                draft.drop(draft.queue, owner, f"as {names} is gone")
                continue
            remove_parts(block, value, gone)
            draft.notes.append(f"Took {names} from the {value.name.lower()} of {draft.called(owner)}.")
        return repaired


def remove_parts(block: Clause, value: Clause, gone: list[str]) -> None:
    """Take parts out of a named value. A list stays a list."""
    is_list, left = len(value.atoms) > 1 or "[" in gone[0], [atom for atom in value.atoms if atom not in gone]
    if not is_list:
        block.remove(value)
    elif len(left) > 1:
        value.atoms = left
    else:  # Within brackets, a text would take its braces for a placeholder.
        value.atoms = [f"([{''.join(left).replace('{', '{{').replace('}', '}}')}])"]


def _remove_couple(draft: WorldDraft, fault: DraftProblem) -> None:
    """Remove the faulty clause (a keyword and its value or block) from its definition, and note why."""
    fault.definition.remove(fault.path[0])
    draft.notes.append(f"Took {fault.path[0]} from {draft.called(fault.definition)}, as {fault.problem.message}.")


def _remove_lost_words(draft: WorldDraft, fault: DraftProblem) -> bool:
    """Remove a skill or a sense that no law defines any more. Returns whether there was one."""
    clause = fault.path[0]
    lost = [word for word in clause.atoms if fault.problem.message.endswith(f" {word}")]
    clause.atoms = [word for word in clause.atoms if word not in lost]
    if not clause.atoms and clause.name == "SKILLS":
        clause.atoms = ["wait"]  # With no SKILLS it would have all the common ones.
    elif not clause.atoms:
        fault.definition.remove(clause)
    draft.notes += [f"Took {word} from the {clause.name} of {draft.called(fault.definition)}." for word in lost]
    return bool(lost)


def _fallback_places(draft: WorldDraft, element: Clause) -> Iterator[str]:
    """Where an element may go, best first: out of a container, back to where the files put it, or to the entrance."""
    places = []
    live = draft.world.parts.get(element.id or 0)
    if isinstance(live, Element) and not live.visitor:
        while live.held_by and (container := live.held_by.container) and container.held_by:
            places.append(draft.reference(container.held_by))
            live = container
    places += [draft.homes.get(element, ""), draft.settings.value("ENTRANCE")]
    rooms = (room for _, room in draft.definitions() if room.name in ("ROOM", "STATION") and not room.get("WITHIN"))
    places += [str(room.id) for room in sorted(rooms, key=lambda room: room.id or 0)[:1]]
    for place in dict.fromkeys(places):
        if place and (POSITION.fullmatch(place) or draft.find(place)):
            yield place
