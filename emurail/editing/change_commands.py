"""The builder's commands `change` and `destroy`."""

from collections.abc import Sequence

from emurail.editing.command_context import EditContext
from emurail.editing.couple_parser import PIECE, REMOVE, check_and_resolve, error_at, names_changed, read_couples
from emurail.editing.draft_builder import editors_of, fields_of, forms_of
from emurail.editing.part_lookup import all_laws, find_laws, find_part, is_world
from emurail.errors import EmurailError, suggestion
from emurail.language.editable_world import Clause, WorldDraft
from emurail.language.editing_hooks import Editor
from emurail.language.schema import Field
from emurail.laws.name_matching import MOST_SPLITS
from emurail.laws.text import some
from emurail.world.parts import Zone, outward

CHANGE = "change PART NAME value ... | change PART NO NAME"
DESTROY = "destroy PART"
OF_A_PERSON = ("NAME", "CONTROL", "LIKE")


def target(context: EditContext, draft: WorldDraft, said: str) -> tuple[Clause, Clause]:
    """The definition that a builder names, as the block that holds it and itself."""
    world = context.world
    if is_world(said):
        return draft.settings, draft.settings
    laws = all_laws(world)
    if found := find_laws(world, context.here, said, laws):
        numbers = {law: [each for each in laws if each.name == law.name].index(law) for law in found}
        if len(found) > 1:
            options = [f"{law.name.lower()} {law.label or number + 1}" for law, number in numbers.items()]
            raise EmurailError(f"Say which: {some(options)}.")
        ((law, number),) = numbers.items()
        definitions = draft.definitions(law.name)
        return next((pair for pair in definitions if law.label and pair[1].label == law.label), definitions[number])
    part = outward(find_part(world, context.here, said))
    zone = draft.zone_of(part)
    if isinstance(part, Zone):
        return zone, zone
    for definition in (draft.find(str(part.id)), *(editor.define(draft, part) for editor in editors_of(world))):
        if definition:
            return zone, definition
    raise EmurailError(f"The {part.noun} {part.title} follows from the map, and has no definition of its own.")


def change(context: EditContext, draft: WorldDraft, said: str) -> None:
    forms = forms_of(context.world)
    forms |= {each.name: each for form in forms.values() for each in form.fields or () if each.name == "SQUARE"}
    subject, couples = _split(context, said, {REMOVE, *(name for form in forms.values() for name in fields_of(form))})
    _, definition = target(context, draft, subject)
    form = forms[definition.name]
    if couples.startswith("{") and couples.endswith("}"):
        couples = couples[1:-1]
    given = Clause(definition.name, children=read_couples(couples, form))
    check_and_resolve(context, draft, given)
    if not given.children:
        raise EmurailError(f"Say what to change: {CHANGE}")
    for clause in given.children:
        names = names_changed(clause)
        if definition.get("VISITOR") and (own := set(names) & {*OF_A_PERSON}):
            raise error_at(clause, f"a visitor's {min(own)} is their own")
        if definition.name == "ZONE" and {*names} & forms.keys():
            raise error_at(clause, "a zone's parts are not changed through the zone", "Use create, change or destroy.")
        if definition is draft.void and "ATTRIBUTES" in names:
            raise error_at(clause, "the void's attributes are the world's", "Use change world.")
    called = draft.called(definition)
    if definition.name == "ELEMENT" and given.get("LOCATION"):
        definition.unset("POSITION")
    _merge(definition, given, form, editors_of(context.world))
    draft.notes.append(f"Changed {called}.")


def _split(context: EditContext, said: str, names: set[str]) -> tuple[str, str]:
    """Divide a line into the name of a part and the couples, the first of which should have one of these names."""
    pieces = list(PIECE.finditer(said))
    if len(pieces) < 2:
        raise EmurailError(f"Say what to change: {CHANGE}")
    ends = pieces[1 : MOST_SPLITS + 1]
    starts = [piece for piece in ends if piece[0].upper() in names or piece[0] == "{"]
    # The longest name first, since a word such as "stop" may be in a name too. A misspelt couple is in no `starts`.
    before_couples = [piece for piece in ends if not starts or piece.start() < starts[0].start()]
    for piece in (*reversed(starts), *reversed(before_couples)):
        if _names_something(context, said[: piece.start()]):
            return said[: piece.start()], said[piece.start() :]
    start = (starts or ends)[0].start()
    return said[:start], said[start:]


def _names_something(context: EditContext, said: str) -> bool:
    world = context.world
    try:
        return bool(
            is_world(said)
            or find_laws(world, context.here, said, all_laws(world))
            or find_part(world, context.here, said)
        )
    except EmurailError:
        return False


def _merge(definition: Clause, given: Clause, form: Field, editors: Sequence[Editor]) -> None:
    """Apply typed couples. Each replaces all those of its name, but a block that cannot repeat is merged instead."""
    fields = fields_of(form)
    names = dict.fromkeys(clause.name for clause in given.children or ())
    for editor in editors:
        editor.changing(definition, names)
    for name in names:
        clauses, old = given.all(name), definition.get(name)
        if name == REMOVE:
            for clause in clauses:
                _remove(definition, clause)
        elif name in fields and not fields[name].repeats and len(clauses) == 1 and clauses[0].children and old:
            _merge(old, clauses[0], fields[name], editors)
        else:
            definition.put(name, clauses)


def _remove(definition: Clause, removal: Clause) -> None:
    there = [clause.name for clause in definition.children or ()]
    for name in map(str.upper, removal.atoms or [""]):
        if name not in there:
            raise error_at(removal, f"there is no {name[:40] or 'name'} to remove", suggestion(name, there))
        definition.unset(name)


def destroy(context: EditContext, draft: WorldDraft, said: str) -> None:
    zone, definition = target(context, draft, said)
    draft.may_drop = True
    if definition in (draft.settings, draft.void):
        raise EmurailError("The world itself cannot be destroyed.")
    if people := [clause for clause in definition.walk() if clause.value("VISITOR") == "yes" and clause.id]:
        raise EmurailError(f"{draft.called(people[0])} is a visitor, and cannot be destroyed.")
    if definition is not zone and not definition.id and definition.get("AT"):
        raise EmurailError("That is part of a map. Track is taken up with lift, and a grid is redrawn with change.")
    draft.notes.append(f"Destroyed {draft.called(definition)}.")
    if definition is zone:
        for inner in [clause for clause in zone.children or () if clause.is_definition]:
            draft.drop(zone, inner)
        del draft.zones[zone.label]
    else:
        zone.remove(definition)
