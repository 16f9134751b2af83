"""What becomes of elements, exits and queued actions when something that they refer to is gone."""

from collections.abc import Iterator

from emurail.editing.draft_builder import KEPT_PART, POSITION, kept_values
from emurail.language.document import Clause, DraftError, WorldDraft
from emurail.language.editor import Editor
from emurail.world.parts import Element
from emurail.world.world import World

SERVERS_OWN = ("AWAY-FROM", "OPERATED")  # A visitor's attributes, which the server checks when they come back.


class ReferenceFixer(Editor):
    """For one edit."""

    def __init__(self) -> None:
        self._refuges: dict[Clause, Iterator[str]] = {}  # Those that each homeless element has yet to try.
        self._moves: dict[Clause, str] = {}  # The note on each.

    def mend_definition(self, draft: WorldDraft, flaw: DraftError) -> bool:
        match flaw.names:
            case ("EXIT", "FROM" | "TO" | "HEADING"):
                draft.drop(flaw.zone, flaw.definition, f"as {flaw.problem.message}")
            case ("ROOM", "WITHIN") | ("WORLD", "ENTRANCE" | "VISITORS") | ("ELEMENT", "MADE-LIKE") | (_, "CONTROL"):
                _strike(draft, flaw)
            case (_, "SKILLS" | "PERCEIVES"):
                return _forget(draft, flaw)
            case _:
                return False
        return True

    def mend_state(self, draft: WorldDraft, flaw: DraftError) -> bool:
        match flaw.names:
            case ("SCHEDULE", *_):
                draft.drop(draft.queue, flaw.definition, f"as {flaw.problem.message}")
            case ("ELEMENT", "LOCATION"):
                self._move(draft, flaw.definition)
            case ("ELEMENT", "POSITION" | "PLAYED-BY"):
                _strike(draft, flaw)
            case _:
                return False
        return True

    def _move(self, draft: WorldDraft, element: Clause) -> None:
        refuge = next(self._refuges.setdefault(element, _refuges(draft, element)), None)
        element.unset("LOCATION", "POSITION")
        if refuge:
            element.set("LOCATION", refuge)
        if element in self._moves:
            draft.notes.remove(self._moves[element])
        where = f"to {draft.place(refuge)}" if refuge else "into the void"
        self._moves[element] = f"Moved {draft.called(element)} {where}."
        draft.notes.append(self._moves[element])

    def review(self, draft: WorldDraft, built: World) -> bool:
        """Parts that are kept as values. The loader lets these dangle."""

        def is_gone(atom: str) -> bool:
            found = KEPT_PART.fullmatch(atom)
            return bool(found and draft.world.parts.get(int(found[1])) and not built.parts.get(int(found[1])))

        owners = [draft.settings, *(clause for _, clause in draft.definitions()), *draft.queue.all("SCHEDULE")]
        values = [(owner, *pair) for owner in owners for pair in kept_values(owner)]
        values += [
            (zone, *pair)
            for zone in draft.zones.values()
            for own in zone.all("ATTRIBUTES")
            for pair in kept_values(own)
        ]
        mended = False
        for owner, block, value in values:
            gone = [atom for atom in value.atoms if is_gone(atom)]
            if not gone or (owner.get("VISITOR") and value.name in SERVERS_OWN):
                continue
            mended = True
            names = ", ".join(draft.place(found[1]) for found in map(KEPT_PART.fullmatch, gone) if found)
            # An action ON a part that is still there may be the end of a temporary change, which has to come.
            if block.name == "WITH" and len(value.atoms) == 1 and not owner.get("ON") and "[" not in gone[0]:
                draft.drop(draft.queue, owner, f"as {names} is gone")
                continue
            strike_parts(block, value, gone)
            draft.notes.append(f"Took {names} from the {value.name.lower()} of {draft.called(owner)}.")
        return mended


def strike_parts(block: Clause, value: Clause, gone: list[str]) -> None:
    """Take parts out of a named value. A list stays a list."""
    is_list, left = len(value.atoms) > 1 or "[" in gone[0], [atom for atom in value.atoms if atom not in gone]
    if not is_list:
        block.remove(value)
    elif len(left) > 1:
        value.atoms = left
    else:  # Within brackets, a text would take its braces for a placeholder.
        value.atoms = [f"([{''.join(left).replace('{', '{{').replace('}', '}}')}])"]


def _strike(draft: WorldDraft, flaw: DraftError) -> None:
    flaw.definition.remove(flaw.path[0])
    draft.notes.append(f"Took {flaw.path[0]} from {draft.called(flaw.definition)}, as {flaw.problem.message}.")


def _forget(draft: WorldDraft, flaw: DraftError) -> bool:
    """A skill or a sense whose law is gone."""
    clause = flaw.path[0]
    lost = [word for word in clause.atoms if flaw.problem.message.endswith(f" {word}")]
    clause.atoms = [word for word in clause.atoms if word not in lost]
    if not clause.atoms and clause.name == "SKILLS":
        clause.atoms = ["wait"]  # With no SKILLS it would have all the common ones.
    elif not clause.atoms:
        flaw.definition.remove(clause)
    draft.notes += [f"Took {word} from the {clause.name} of {draft.called(flaw.definition)}." for word in lost]
    return bool(lost)


def _refuges(draft: WorldDraft, element: Clause) -> Iterator[str]:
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
