"""The builder's commands `create` and `dig`."""

import re
from itertools import count

from emurail.editing.command_context import EditContext, locus_at, zone_at
from emurail.editing.couple_parser import PIECE, check_and_resolve, error_at, place_here, read_couples
from emurail.editing.draft_builder import fields_of, forms_of
from emurail.editing.part_lookup import all_laws, exact_part, find_part
from emurail.errors import EmurailError
from emurail.language.editable_world import Clause, WorldDraft, text_clause
from emurail.language.schema import Field
from emurail.laws.name_matching import unquoted
from emurail.laws.text import ARTICLES, SHORT_WAYS
from emurail.world.part_registry import folded
from emurail.world.parts import Element, Exit, Locus, Part

CREATE = "create a brass lamp | create ELEMENT label { NAME value ... }"
DIG = "dig WAY[/WAY-BACK] [to] [NAME OF A NEW ROOM | PLACE]"
_PAIRS = "north south, east west, northeast southwest, northwest southeast, up down, in out, inside outside"
OPPOSITES = {one: other for pair in _PAIRS.split(", ") for one, other in (pair.split(), pair.split()[::-1])}
SPECIAL = ("here", "zone", "world", "actor", "it", "tick", "me")  # Words that no label should hide.


def create(context: EditContext, draft: WorldDraft, said: str) -> None:
    if not said:
        raise EmurailError(f"Create what? {CREATE}")
    forms = {name: form for name, form in forms_of(context.world).items() if name != "WORLD"}
    home = draft.zones[zone_at(context.world, context.here).label]
    first = re.split(r"[\s{]", said)[0].upper()
    if first not in forms and "{" not in said:
        _place(context, draft, home, _thing(context, unquoted(said)))
        return
    for clause in read_couples(_with_braces(said, forms.get(first)), Field("", fields=list(forms.values()))):
        if clause.name not in forms or clause.children is None:
            raise error_at(clause, f"{clause.name[:40]} is no definition", f"Choose from: {', '.join(forms)}.")
        check_and_resolve(context, draft, clause)
        if clause.name != "ZONE":
            _place(context, draft, home, clause)
            continue
        if not clause.label:
            raise error_at(clause, "ZONE needs a label", "As in: create ZONE valley.")
        if clause.label not in draft.zones:
            draft.add_zone(clause.label).spots = clause.spots
            draft.notes.append(f"Created zone {clause.label}.")
        elif not any(inner.is_definition for inner in clause.children):
            raise error_at(clause, f"there is a zone called {clause.label} already")
        for inner in clause.children:
            _place(context, draft, draft.zones[clause.label], inner)


def _with_braces(said: str, form: Field | None) -> str:
    """Add the braces that a builder left out: `ROOM cellar NAME ...` becomes `ROOM cellar { NAME ... }`."""
    if form is None:
        return said
    pieces, names = list(PIECE.finditer(said)), fields_of(form)
    second, third, *_ = [*(piece[0] for piece in pieces[1:3]), "", ""]
    # A label may be spelt as a couple's name is, as in ROOM start.
    is_couple = second in names or (second.upper() in names and third not in ("", "{") and third.upper() not in names)
    end = pieces[0 if is_couple or second in ("", "{") else 1].end()
    return said if said[end:].lstrip().startswith("{") else f"{said[:end]} {{{said[end:]} }}"


def _thing(context: EditContext, name: str) -> Clause:
    is_template = any((law.name, law.label) == ("TEMPLATE", folded(name)) for law in all_laws(context.world))
    return Clause("ELEMENT", children=[text_clause("LIKE" if is_template else "NAME", name)], is_requested=True)


def _place(context: EditContext, draft: WorldDraft, zone: Clause, clause: Clause) -> None:
    zone.add(clause)
    if not clause.is_definition:
        return
    where = {"ELEMENT": "LOCATION", "EXIT": "FROM"}.get(clause.name)
    if where and not clause.get(where) and locus_at(context.world, context.here):
        clause.add(Clause(where, [place_here(context, draft)], is_requested=True))
    if clause.name == "ELEMENT":
        clause.set("ID", draft.new_id(zone, Element.kind))
    place = draft.place(clause.value("LOCATION")) or f"zone {zone.label}"
    is_part = "ID" in fields_of(forms_of(context.world).get(clause.name, Field("")))
    called = draft.called(clause)
    draft.notes.append(f"Created {called} in {place}." if is_part else f"Created {called}.")


def dig(context: EditContext, draft: WorldDraft, said: str) -> None:
    found = re.fullmatch(r'("[^"]+"|[^\s",/]+)(?: *[,/] *("[^"]+"|[^\s",/]+))?(?: +(to(?= |$))? *(.*))?', said, re.I)
    if not found or (found[3] and not found[4]):
        raise EmurailError(f"Dig which way? {DIG}")
    here = locus_at(context.world, context.here)
    if here is None or not here.open_to_all:
        raise EmurailError("You can dig only from a room, a station or the inside of something.")
    way, name = _way(found[1]), found[4] or ""
    back = _way(found[2]) if found[2] else OPPOSITES.get(way, "back")
    _check_free(here, way, "Choose another way, or destroy that exit first.")
    zone = draft.zones[zone_at(context.world, context.here).label]
    if there := _existing(context, name, bool(found[3])):
        _check_free(there, back, f"Name the way back: dig {way}/WAY-BACK to {name}")
        destination = draft.reference(there)
        draft.notes.append(f"Dug {way} to {there.title}. The way back is {back}.")
    else:
        name = unquoted(name) or "A new room"
        label = _label(context, name)
        zone.add(Clause("ROOM", [], label, [text_clause("NAME", name)]))
        destination = f"{zone.label}.{label}"
        draft.notes.append(f'Dug {way} to a new room, {destination}, called "{name}". The way back is {back}.')
    origin = draft.reference(here)
    for start, end, called in ((origin, destination, way), (destination, origin, back)):
        ends = Clause("FROM", [start]), Clause("TO", [end])
        zone.add(Clause("EXIT", children=[text_clause("NAME", called), *ends]))


def _way(word: str) -> str:
    word = folded(" ".join(unquoted(word).split()))
    if not word:
        raise EmurailError(f"Dig which way? {DIG}")
    return SHORT_WAYS.get(word, word)


def _check_free(locus: Locus, way: str, hint: str) -> None:
    if any(each.name == way for each in locus.exits):
        raise EmurailError(f"There is an exit called {way} from {locus.title} already. {hint}")


def _existing(context: EditContext, name: str, insists: bool) -> Locus | None:
    """The existing place to dig to, or None for a new room. `insists` means that the builder typed `to`.

    Without that, only a whole name or a reference counts, and a name in quotes always makes a new room.
    """
    if not name or (name != unquoted(name) and not insists):
        return None
    rooms = context.world.parts.rooms()
    part: Part | None = exact_part(context.world, context.here, name)
    part = part or next((room for room in rooms if folded(room.name) == folded(unquoted(name))), None)
    if insists and part is None:
        try:
            part = find_part(context.world, context.here, name)
        except EmurailError as error:
            raise EmurailError(f'{error} For a new room, leave out "to".') from None
    place = (
        part.inside if isinstance(part, Element) and insists else part.destination if isinstance(part, Exit) else part
    )
    if isinstance(place, Locus) and place.open_to_all:
        return place
    if insists and part:
        raise EmurailError(f"No exit can lead to {part.title}: it is not a room, a station or a container.")
    return None


def _label(context: EditContext, name: str) -> str:
    """A label for a new room. It is unused in every zone, so that labels in the laws keep their meaning."""
    words = [word for word in re.findall(r"[^\W_]+", folded(name).replace("'", "")) if word not in ARTICLES]
    stem = "-".join(words[:3])[:40]
    stem = stem if stem[:1].isalpha() else f"room-{stem}".rstrip("-")
    taken = {*SPECIAL, *(part.label for part in context.world.parts), *(law.label for law in all_laws(context.world))}
    if stem not in taken:
        return stem
    return next(label for number in count(2) if (label := f"{stem}-{number}") not in taken)
