"""Which couples may stand where, and the check that turns couples into typed entries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from emurail.errors import closest, suggestion
from emurail.language import values
from emurail.language.diagnostics import Problems, Source, SourceLocation
from emurail.language.expressions import expression
from emurail.language.lookalike_characters import capitals
from emurail.language.parser import DEEPEST, BadValue, Couple, spot_of
from emurail.language.units import METRES, METRES_A_SECOND, ClockReader
from emurail.world.clock import Clock, parse_time

LOOPS = ("WHILE", "FOR", "FOREACH", "LOOP", "REPEAT", "UNTIL")  # As other languages call them.


class Label(Enum):
    """Whether a block takes a label, as `hall` is in `ROOM hall { ... }`."""

    NONE = "none"
    OPTIONAL = "optional"
    REQUIRED = "required"


@dataclass(frozen=True)
class Field:
    """The declaration of a couple that a block may hold.

    Attributes:
        name: The couple's name, in capitals.
        reader: Reads its value, if it takes one. The module `values` has the usual readers.
        fields: The couples that it may hold, if it takes a block.
        required: Whether it has to be given.
        repeats: Whether it may be given more than once.
        label: Whether its block takes a label.
        others: For a block in which the author chooses the names, the reader of every value.
    """

    name: str
    reader: values.Reader | None = None
    fields: "Sequence[Field] | None" = None
    required: bool = False
    repeats: bool = False
    label: Label = Label.NONE
    others: values.Reader | None = None


class Item(NamedTuple):
    """The checked value of a couple, and where it was written. The value of a block is an `Entry`."""

    value: Any
    spot: SourceLocation


@dataclass(eq=False)
class Entry:
    """A checked block. `entry["NAME"]` is the value of its first couple of that name.

    A couple that failed its check is missing from it, and makes it `flawed`.
    """

    name: str
    spot: SourceLocation
    label: str = ""
    items: dict[str, list[Item]] = field(default_factory=dict)
    flawed: bool = False

    def __contains__(self, name: str) -> bool:
        return name in self.items

    def __getitem__(self, name: str) -> Any:
        return self.items[name][0].value

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self.items else default

    def item(self, name: str) -> Item:
        return self.items[name][0]

    def all(self, name: str) -> list[Item]:
        return self.items.get(name, [])

    def block(self, name: str) -> "Entry":
        """A block within this one; an empty one if it is absent."""
        entry: Entry = self.get(name) or Entry(name, self.spot)
        return entry

    def in_order(self) -> list[tuple[str, Item]]:
        """Every couple, as the file has them."""
        couples = ((name, item) for name, items in self.items.items() for item in items)
        return sorted(couples, key=lambda couple: couple[1].spot[1:])

    def where(self, name: str) -> SourceLocation:
        """The location of a couple, or of this block if the couple is absent."""
        return self.item(name).spot if name in self.items else self.spot


def couple_name(setting: str) -> str:
    """The name in files of a Python setting: `max_delay` gives MAX-DELAY."""
    return setting.upper().replace("_", "-")


def check(
    entry: Entry,
    couples: Iterable[Couple],
    fields: Sequence[Field],
    problems: Problems,
    clock: Clock | None = None,
    depth: int = 0,
) -> Entry:
    """Check the couples of a block against its fields, put their values into `entry`, and return that."""
    known = {each.name: each for each in fields}
    attempted: dict[str, SourceLocation] = {}
    misspelt: set[str | None] = set()
    previous: Couple | None = None
    for couple in couples:
        source = couple.source or entry.spot.source
        name, spot = capitals(couple.name), spot_of(couple.name, source)
        item = None
        if name not in known:
            misspelt.add(closest(name, known))
            where = f"in {entry.name}" if entry.name else "outside a block"
            problems.add(spot, f"unknown name {couple.name[:40]} {where}", _hint(couple, previous, known, problems))
        elif name in attempted and not known[name].repeats:
            problems.add(spot, f"{name} is given twice", f"The first is at {attempted[name]}. Keep one.")
        else:
            attempted.setdefault(name, spot)
            item = _read(couple, known[name], entry.name, source, problems, clock, depth)
        if item:
            entry.items.setdefault(name, []).append(item)
        entry.flawed |= item is None or (isinstance(item.value, Entry) and item.value.flawed)
        previous = couple
    for each in fields:
        if each.required and each.name not in attempted:
            entry.flawed = True
            if each.name not in misspelt:
                problems.add(entry.spot, f"{entry.name} {entry.label}".strip() + f" has no {each.name}", "Add one.")
    return entry


def homes_in(fields: Sequence[Field]) -> dict[str, list[str]]:
    """For each name, the blocks that it may stand in, the outermost first."""
    homes: dict[str, list[str]] = {}
    holders, seen = list(fields), set()
    for holder in holders:  # It grows on the way.
        if id(holder) not in seen:
            seen.add(id(holder))
            holders += holder.fields or ()
            for each in holder.fields or ():
                homes[each.name] = list(dict.fromkeys([*homes.get(each.name, ()), holder.name]))
    return homes


def _hint(couple: Couple, previous: Couple | None, known: dict[str, Field], problems: Problems) -> str:
    if couple.name.startswith(("//", "--", "/*")):
        return "A comment starts with #."
    if couple.name.upper() == "ELSE" and previous and previous.children is not None:
        return f"Put it inside the {previous.name} block: {previous.name} {{ THAT (...)  ...  ELSE {{ ... }} }}."
    if previous and previous.atoms and previous.atoms[-1][-1].isdigit() and previous.name.line == couple.name.line:
        joined = f"{previous.atoms[-1]}{couple.name}"
        if parse_time(joined.lstrip("+")) or couple.name in (*METRES, *METRES_A_SECOND):
            return f"Write a unit without a space before it: {joined}."
    if couple.name.upper() in LOOPS and "EACH" in known:
        return "A loop runs over a list: EACH n { OF (range(1, 10))  ... }. To go on in later ticks, write a REACTION."
    if not closest(couple.name, known) and previous and previous.atoms:
        last = previous.atoms[-1]
        if last[-1].isdigit() and last.line == couple.name.line and couple.name[0] in "0123456789/%":
            return "Write a number without spaces: 1000, 1/2."
        if last.type == "WORD" and last.line == couple.name.line and not couple.name.isupper():
            return f'If this is more of the value of {previous.name}, put the whole value in "quotes".'
    for holder in known.values():
        if holder.name in ("WORLD", "ZONE") and any(each.name == couple.name.upper() for each in holder.fields or ()):
            return f"It belongs inside {holder.name} {{ ... }}."
    homes = problems.homes.get(capitals(couple.name), ())
    if homes and not closest(couple.name, known, likeness=0.85):
        return f"It belongs inside {' or '.join(f'{home} {{ ... }}' for home in homes[:3])}."
    return suggestion(couple.name, known, most=20)


def _own_fields(couples: Sequence[Couple], reader: values.Reader) -> list[Field]:
    return [Field(capitals(couple.name), reader) for couple in couples]


def _read(
    couple: Couple, wanted: Field, holder: str, source: Source, problems: Problems, clock: Clock | None, depth: int
) -> Item | None:
    spot = spot_of(couple.name, source)
    if depth > DEEPEST:
        problems.add(spot, f"blocks may nest at most {DEEPEST} deep")
        return None
    if couple.children is not None and wanted.fields is not None:
        entry = Entry(wanted.name, spot, _read_label(couple, wanted, source, problems))
        fields = _own_fields(couple.children, wanted.others) if wanted.others else wanted.fields
        return Item(check(entry, couple.children, fields, problems, clock, depth + 1), spot)
    if wanted.reader is None:
        shape = "{ ... }" if wanted.label is Label.NONE else "label { ... }"
        problems.add(spot, f"{wanted.name} takes a block", f"Write {wanted.name} {shape}.")
    elif couple.children is not None:
        problems.add(spot, f"{wanted.name} takes a value, not a block", "Remove the braces.")
    elif not couple.atoms:
        problems.add(spot, f"{wanted.name} has no value", "A value starts on the same line as its name.")
    else:
        spot = spot_of(couple.atoms[0], source)
        try:
            if isinstance(wanted.reader, ClockReader):
                return Item(wanted.reader.read(couple.atoms, source, clock), spot)
            return Item(wanted.reader(couple.atoms, source), spot)
        except BadValue as bad:
            message, hint = str(bad) if bad.spot else f"{wanted.name} {bad}", bad.hint
            if _is_list_of_singles(couple, wanted.reader, source):
                message, hint = f"{wanted.name} takes one value, not a list", _hint_for_list(couple, wanted, holder)
            problems.add(bad.spot or spot, message, hint)
    return None


def _is_list_of_singles(couple: Couple, reader: values.Reader, source: Source) -> bool:
    """Whether the value is a list of names, each of which would do by itself."""
    if len(couple.atoms) < 2 or reader is expression:
        return False
    try:
        for atom in couple.atoms:
            reader([atom], source)
    except BadValue:
        return False
    return not any(atom.isupper() or values.NUMBER.fullmatch(atom) for atom in couple.atoms)


def _hint_for_list(couple: Couple, wanted: Field, holder: str) -> str:
    singles = [f"{wanted.name} {atom[:40]}" for atom in couple.atoms[:2]]
    if wanted.repeats:
        return f"Repeat the couple: {'  '.join(singles)}."
    if holder in ("SCHEDULE", "REACTION"):
        return f"Write a {holder} for each: one with {', and one with '.join(singles)}."
    return 'Keep one. If they are all one text, put it in "quotes".'


def _read_label(couple: Couple, wanted: Field, source: Source, problems: Problems) -> str:
    if couple.label is None:
        if wanted.label is Label.REQUIRED:
            hint = f"Write one before the brace: {wanted.name} valley {{."
            problems.add(spot_of(couple.name, source), f"{wanted.name} needs a label", hint)
        return ""
    spot = spot_of(couple.label, source)
    try:
        if wanted.label is not Label.NONE:
            return values.label(couple.label)
        problems.add(spot, f"{wanted.name} takes no label", f"Remove {couple.label[:40]}.")
    except BadValue as bad:
        problems.add(spot, str(bad), bad.hint)
    return ""
