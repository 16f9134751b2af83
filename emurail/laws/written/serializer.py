"""Writing rule definitions and templates: as text for a save, and as plain data for the digest."""

from collections.abc import Iterable, Iterator

from emurail.language.expressions import Expression, Node
from emurail.language.schema import Entry
from emurail.language.value_formatting import active_rows, block, couple, described_rows, quoted, row, value_text
from emurail.language.world_fields import BODY
from emurail.laws.written.schema import EFFECTS
from emurail.world.parts import Element
from emurail.world.world import World

_ORDERED = {each.name for each in EFFECTS} | {"ARGUMENT", "RULE"}
_FOR_DISPLAY = {("SENSE", "CARRIED")}  # No rule or controller can tell what these couples say.


def _couples(entry: Entry) -> list[tuple[str, object]]:
    """Return an entry's couples in canonical order.

    Those whose order does not matter come first, sorted by name. Arguments and then effects follow, as written.
    """
    ordered = {"SET"} if entry.name == "RULE" else () if entry.name == "MEMORY" else _ORDERED
    couples = [(name, item.value) for name, item in entry.in_order()]
    return sorted(couples, key=lambda pair: (1 + (pair[0] != "ARGUMENT"), "") if pair[0] in ordered else (0, pair[0]))


def entry_block(entry: Entry) -> str:
    rows = (
        entry_block(value) if isinstance(value, Entry) else f"{name} {_text(value)}" for name, value in _couples(entry)
    )
    return block(entry.name, *rows, label=entry.label)


def _text(value: object) -> str:
    if isinstance(value, Expression):
        return value.text
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return (quoted(value) or '""') if isinstance(value, str) else value_text(value)


def meaning(value: object) -> object:
    """Return a definition as plain data, without its formatting, its source location or what is only for display."""
    if isinstance(value, Entry):
        couples = ((name, inner) for name, inner in _couples(value) if (value.name, name) not in _FOR_DISPLAY)
        return [value.name, value.label, [(name, meaning(inner)) for name, inner in couples]]
    if isinstance(value, Expression):
        return meaning(value.root)
    if isinstance(value, Node):
        return [value.kind, value.word, *map(meaning, value.operands)]
    return value


def template_blocks(world: World, models: Iterable[Element]) -> Iterator[str]:
    for model in sorted(models, key=lambda each: each.template):
        body = row(
            *(
                couple(each.name, getattr(model, each.name.lower()), getattr(Element, each.name.lower()))
                for each in BODY
            )
        )
        rows = [couple("NAME", quoted(model.name)), *described_rows(model), body, *active_rows(world, model)]
        yield block("TEMPLATE", *rows, label=model.template)
