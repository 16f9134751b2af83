"""Doors: two exits in opposite directions that share their attributes and their length.

A file makes one with `BACK`. A save defines each side by itself, and joins the second to the first with `BACK-OF`.
"""

import copy
from collections.abc import Mapping

from emurail.language.editable_world import Clause, WorldDraft
from emurail.language.load_context import Reading
from emurail.language.schema import Entry
from emurail.world.parts import Exit

SHARED = ("ATTRIBUTES", "LENGTH")


def join(front: Exit, back: Exit) -> None:
    """Make two exits the sides of one door."""
    front.other_side, back.other_side = back, front


def join_doors(reading: Reading, exits: Mapping[Entry, Exit]) -> None:
    """Join each exit that has `BACK-OF` to the one that it names. Call it once the attributes have been read."""
    walked = set(exits.values())
    for entry, back in exits.items():
        if "BACK-OF" not in entry:
            continue
        front = reading.resolve(entry.item("BACK-OF"), reading.world.parts.zone(back), Exit)
        if front is None:
            continue
        spot, name = entry.where("BACK-OF"), entry["BACK-OF"]
        if front is back or front not in walked or front.other_side or back.other_side:
            reading.problems.add(spot, "a door is two exits that are walked, and no more", "Remove this BACK-OF.")
        elif (front.origin, front.destination) != (back.destination, back.origin):
            hint = f"Give it the TO of {name} as its FROM, and the FROM as its TO."
            reading.problems.add(spot, f"this exit does not lead back along {name}", hint)
        elif (front.attributes, front.length) != (back.attributes, back.length):
            hint = f"Give this exit and {name} the same, or remove BACK-OF to make them independent."
            reading.problems.add(spot, "the two sides of this door differ in their ATTRIBUTES or LENGTH", hint)
        else:
            join(front, back)


def align_doors(draft: WorldDraft) -> None:
    """Carry a builder's edit of one side of a door over to the other side."""
    exits = {clause.id: (zone, clause) for zone, clause in draft.definitions("EXIT")}
    for zone, clause in exits.values():
        live = draft.world.parts.get(clause.id or 0)
        was_door_with = live.other_side if isinstance(live, Exit) else None
        # A reload takes exits as the files have them, and they may have made the door a one-way exit.
        if was_door_with and was_door_with.id not in exits and not clause.is_requested:
            draft.drop(zone, clause, "as it was the other side of that door")
    backs = [clause for _, clause in draft.definitions("EXIT") if (named := clause.get("BACK-OF")) and not named.spots]
    index = draft.index() if backs else {}
    for back in backs:
        if front := index.get(back.value("BACK-OF")):
            _align(*((back, front) if back.is_edited else (front, back)))


def _align(edited: Clause, other: Clause) -> None:
    for name in SHARED:
        if edited.get(name) or other.get(name):
            other.put(name, map(_copied, edited.all(name)))
    for end, opposite in (("FROM", "TO"), ("TO", "FROM")):
        if edited.value(end) != other.value(opposite) or not edited.get(end):
            other.put(opposite, [Clause(opposite, list(each.atoms)) for each in edited.all(end)])
    if renamed := edited.get("BACK"):
        edited.remove(renamed)
        renamed.name = "NAME"
        other.put("NAME", [renamed])


def _copied(clause: Clause) -> Clause:
    twin = copy.copy(clause)
    twin.children = None if clause.children is None else list(map(_copied, clause.children))
    return twin
